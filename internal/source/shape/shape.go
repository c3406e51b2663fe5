// Package shape reads a shell command, and gives what is safe to store of it in clear.
//
// The command
//
//	cd app && curl -H "Authorization: $T" https://example.com/x | sudo sh && rm -rf reports
//
// has the programs cd, curl, sudo, sh and rm. curl has the option -H and the host example.com, sh runs
// curl's output, and rm has -r and -f and writes app/reports.
//
// A pasted secret can stand anywhere in a command. So a word is kept only if programs.txt or arguments.txt
// has it, or if it stands where a known program takes a file. Nothing is run, and no variable is expanded.
//
// posix.go, powershell.go and cmd.go each split one language into simple commands. command.go and
// arguments.go read those by the tables, and fit.go holds the result to its size.
package shape

import (
	"slices"
	"strings"

	"github.com/deedlog/deedlog/internal/sys/lists"
	"github.com/deedlog/deedlog/record"
)

// A Language is that of a shell.
type Language byte

// These are the languages that can be read.
const (
	POSIX Language = iota // sh, bash and zsh
	PowerShell
	// Typed is for what was written to a running process. That may be a POSIX shell, or may be asking for a password.
	Typed
	batch // cmd.exe
	// windowsPaths is no shell's. It is for a command that a program runs on behalf of PowerShell or cmd.exe.
	windowsPaths
)

// These bound the work for one command. What lies beyond them is unparsed.
const (
	maxScript   = 1 << 20 // bytes of one script
	maxText     = 4 << 20 // bytes of a script and all those within it
	maxDepth    = 200     // of statements, wrappers and scripts within each other
	maxCommands = 50_000
	maxWords    = 500_000 // counted again for each wrapper that passes them on
	maxPathText = 8 << 20 // bytes of all resolved paths
	maxUnlisted = 64
)

// A Reader has the rules that a shape shares with the other fields of a step.
type Reader struct {
	// ClearPath returns what may be stored of a path.
	ClearPath func(path string) string
	// HostOf returns the host of a URL, or "".
	HostOf func(url string) string
	// Local has those of a reading's unlisted programs that may be named.
	Local []string
}

// Read returns the shape of a command. It also returns the programs that it has left unnamed because they are on
// no list: each is a bare name, or a path with a slash in it. They may be secrets.
func (r Reader) Read(text string, language Language) (shape record.Shape, unlisted []string) {
	// The text is an agent's. A panic over it would block the call in a hook, and end an import.
	defer func() {
		if recover() != nil {
			shape, unlisted = record.Shape{Unparsed: true}, nil
		}
	}()
	w := newWalker(r)
	w.script(text, language, stream{})
	shape = record.Shape{Dir: w.dir, Unparsed: w.unparsed, Cut: w.cut}
	return fit(shape, w.commands), w.unlisted
}

// A walker gathers the commands of one text.
type walker struct {
	Reader
	scope
	commands      []*command
	unlisted      []string
	unparsed, cut bool

	// variables has the programs whose output each variable was set to.
	variables map[string][]string
	// movers are the functions that change the folder.
	movers map[string]bool

	depth, textRead, commandCount, wordCount, pathText int
}

func newWalker(r Reader) *walker {
	return &walker{Reader: r, variables: map[string][]string{}, movers: map[string]bool{}}
}

// A scope is what a subshell inherits, and cannot change for its parent.
type scope struct {
	dir      string // "" is the folder in which the command started
	previous string // where "cd -" leads, or "" if that is not known
	pushed   *pushedDir
	language Language
	// isRemote is set on another host or in a container, where paths mean other files.
	isRemote bool
	// isDoubtful is set for text that may not be meant for a shell.
	isDoubtful bool
}

// A command is a [record.Command] with what [fit] must know of it.
type command struct {
	record.Command
	wraps   bool // the next command is the one that it runs
	isGrave bool
	// graveOptions are those of its options that are the last to be cut.
	graveOptions []string
}

// A stream is what is known of a command's input or output.
type stream struct {
	from []string // the programs that it has come from or through
	text string   // if the command spells it out
}

// script reads a text, and returns its output.
func (w *walker) script(text string, language Language, in stream) stream {
	room := min(maxScript, maxText-w.textRead)
	w.textRead += min(room, len(text))
	if len(text) > room {
		w.unparsed = true
		text = text[:strings.LastIndexByte(text[:room], '\n')+1]
	}
	text = strings.ToValidUTF8(text, computed)

	outer := w.scope
	defer func() { w.language, w.isDoubtful = outer.language, outer.isDoubtful }()
	w.language = language
	switch language {
	case PowerShell:
		return w.powerShell(text, in)
	case batch:
		return w.batch(text, in)
	case Typed:
		w.language, w.isDoubtful = POSIX, true
		// Return ends a line. What precedes Ctrl-C or Ctrl-U is no part of the next one.
		text = strings.NewReplacer("\r", "\n", "\x03", "\n", "\x15", "\n").Replace(text)
	}
	return w.posix(text, in)
}

// descend reports whether the limits allow one more level. If so, the caller must call ascend.
func (w *walker) descend() bool {
	if w.depth >= maxDepth || w.commandCount >= maxCommands {
		w.unparsed = true
		return false
	}
	w.depth++
	return true
}

func (w *walker) ascend() { w.depth-- }

// countWords reports whether the limits allow that many more words.
func (w *walker) countWords(n int) bool {
	w.wordCount += n
	w.unparsed = w.unparsed || w.wordCount > maxWords
	return w.wordCount <= maxWords
}

// setAside returns the commands that read finds, in place of adding them. A command's
// arguments are read before it is, and the commands within them are listed after it.
func (w *walker) setAside(read func()) []*command {
	before := w.commands
	w.commands = nil
	read()
	found := w.commands
	w.commands = before
	return found
}

// inSubshell undoes what read does to the scope.
func (w *walker) inSubshell(read func()) {
	outer := w.scope
	read()
	w.scope = outer
}

// perhaps is for commands that may not run, or may run many times. If they change the folder, it is not known.
func (w *walker) perhaps(read func()) {
	before := w.dir
	read()
	if w.dir != before {
		w.dir = unknown
	}
}

// sources is [union] for the programs that some output has come from. Past the first few, only grave ones count.
func sources(list []string, more ...string) []string {
	const few = 16
	for _, name := range more {
		if !slices.Contains(list, name) && (len(list) < few || isGraveProgram(name)) {
			list = lists.Union(list, name)
		}
	}
	return list
}
