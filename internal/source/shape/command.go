package shape

import (
	"slices"
	"strconv"
	"strings"

	"github.com/deedlog/deedlog/internal/sys/lists"
)

func (w *walker) add(c *command) *command {
	w.commandCount++
	c.Remote = w.isRemote
	w.commands = append(w.commands, c)
	return c
}

// mark adds an option that stands for another word.
func (c *command) mark(option string) {
	c.Options, c.graveOptions = lists.Union(c.Options, option), lists.Union(c.graveOptions, option)
}

func baseName(file string) string { return file[strings.LastIndexAny(file, `/\`)+1:] }

// run reads a simple command, and those that it runs. It returns its output.
func (w *walker) run(words []word, files []redirection, in stream) stream {
	if len(words) == 0 && len(files) == 0 || !w.descend() {
		return stream{}
	}
	defer w.ascend()
	c := &command{}
	var known *entry
	if len(words) > 0 {
		known = w.name(c, words[0])
	}
	// A password may have any mark in it, and so look like a redirection.
	if c.Program == "" && w.isDoubtful {
		w.add(&command{})
		return stream{from: in.from}
	}
	for _, r := range files {
		w.addPath(c, w.dir, r.file, r.writes)
	}
	if len(words) == 0 {
		if c.Paths != nil || c.MorePaths {
			w.add(c)
		}
		return stream{}
	}
	w.add(c)
	arguments := words[1:]
	if known == nil && words[0].splits && len(arguments) > 0 && lookUp(arguments[0].text) != nil {
		c.wraps = true // as in "$SUDO rm"
		return w.run(arguments, nil, in)
	}

	var out stream
	if known != nil {
		v := invoke(w.programOf(known, arguments, c), arguments)
		out = (&runner{walker: w, invocation: v, command: c, in: in, dir: w.dir}).run()
	}
	out.from = sources(sources(in.from, c.Program), out.from...)
	for _, a := range arguments {
		out.from = sources(out.from, a.from...)
		if !c.wraps {
			w.addHost(c, withoutOptionName(a))
		}
	}
	return out
}

// withoutOptionName returns the value of "--name=value", and any other word as it is.
func withoutOptionName(a word) word {
	if _, value, found := strings.Cut(a.text, "="); found && strings.HasPrefix(a.text, "--") {
		return a.with(value)
	}
	return a
}

// name names a command's program if that is safe, and returns its entry if it is listed.
func (w *walker) name(c *command, first word) *entry {
	if w.movers[first.text] {
		w.dir = unknown
	}
	base := baseName(first.text)
	if known := lookUp(base); known != nil {
		c.Program = known.name
		return known
	}
	if !first.isLiteral() {
		if strings.HasPrefix(first.text, computed) && base == first.text && w.language == POSIX {
			c.RunsOutputOf = first.from
		}
		return nil
	}
	hasFolder := base != first.text
	file := first.text
	if hasFolder {
		file = w.resolve(w.dir, first)
		if file != "" && !strings.Contains(file, "/") {
			file = "./" + file
		}
	}
	isLocal := !w.isRemote && slices.Contains(w.Local, file)
	switch {
	case isLocal:
		c.Program = base
	case !w.isRemote && file != "" && len(w.unlisted) < maxUnlisted:
		w.unlisted = lists.Union(w.unlisted, file)
	}
	if hasFolder && (isLocal || isScript(base)) {
		w.addPath(c, w.dir, first, false)
	}
	return nil
}

// programOf follows the aliases of the shell's language. PowerShell has rm for Remove-Item on Windows
// but not elsewhere, so the options decide.
func (w *walker) programOf(known *entry, arguments []word, c *command) *program {
	switch w.language {
	case PowerShell:
		meant := lookUp(cmdletOf(known.name))
		if meant == nil {
			break
		}
		fitsNative := known.program().options != nil && len(invoke(known.program(), arguments).options) > 0
		hasSlashes := known.program().has(slashes)
		if fitsNative && (hasSlashes || invoke(meant.program(), arguments).hasUnknown) {
			break
		}
		c.Program = meant.name
		return meant.program()
	case batch:
		if meant := lookUp(builtinOf(known.name)); meant != nil {
			return meant.program()
		}
	}
	return known.program()
}

// A runner carries out what the table says of one invocation.
type runner struct {
	*walker
	*invocation
	command *command
	in, out stream

	dir    string // in which the program works
	into   string // of its operands, if that is another
	marker string // that xargs replaces
	// hasCode is set once it is known what the program runs, so that this is not its input.
	hasCode bool
}

func (r *runner) run() stream {
	c := r.command
	c.Subcommands, c.Options = r.subcommands, r.options
	c.isGrave, c.graveOptions = r.has(grave), r.graveOptions
	if r.has(inert) {
		return stream{}
	}
	if r.has(anywhere) {
		r.into = unknown
	}
	var target *word
	for _, u := range r.uses {
		if u.role == asCd {
			target = &u.words[0]
		}
		r.use(u)
	}
	c.MorePaths = c.MorePaths || r.has(morePaths) && !r.isRemote
	switch {
	case r.has(moves):
		r.changeFolder(r.program, target)
	case r.has(prints):
		r.out.text = r.printed()
	case r.has(passes) && len(r.plain) == 0:
		r.out.text = r.in.text
	case !r.hasCode && !r.has(inline) || r.has(fromStdin):
		r.runInput()
	}
	return r.out
}

func (r *runner) use(u use) {
	if len(u.words) == 0 {
		return
	}
	c, a := r.command, u.words[0]
	switch u.role {
	case asFile, asWrite, asArchive, asSource, asTarget, asData, asForm, asBlockFile, asTest:
		r.useFile(u.role, a)
	case asHost:
		if !r.addHost(c, a) && !strings.ContainsAny(a.text, "/?#") {
			r.addHostOf(c, "ssh://"+a.text)
		}
	case asRepository:
		if login, _, _ := strings.Cut(a.text, ":"); strings.Contains(login, "@") {
			r.addRemote(c, a)
		}
		r.useRefspec(a)
	case asRefspec:
		r.useRefspec(a)
	case asMode:
		if setsID(a.text) {
			c.mark("+s")
		}
	case asDir:
		r.dir = r.folder(r.dir, a)
	case asInto:
		r.addPath(c, r.dir, a, !r.has(creates) && !r.has(reads))
		r.into = r.folder(r.dir, a)
	case asVerb:
		if strings.EqualFold(a.text, "RunAs") {
			c.mark("RunAs")
		}
	case asMarker:
		r.marker = a.text
	default:
		r.useCode(u)
	}
}

func (r *runner) useRefspec(a word) {
	if strings.HasPrefix(a.text, "+") {
		r.command.mark("+")
	}
}

// setsID reports whether a mode of chmod sets the setuid or the setgid bit.
func setsID(mode string) bool {
	if bits, err := strconv.ParseUint(strings.TrimLeft(mode, "+="), 8, 32); err == nil {
		return bits&0o6000 != 0
	}
	adds := false
	for _, letter := range mode {
		switch letter {
		case '+', '=':
			adds = true
		case '-', ',':
			adds = false
		case 's':
			if adds {
				return true
			}
		}
	}
	return false
}

func (r *runner) useFile(as role, a word) {
	dir, writes := r.dir, false
	if r.into != "" && as != asArchive && !r.has(anywhere) {
		dir = r.into
	}
	switch as {
	case asFile:
		writes = r.has(edits)
	case asWrite:
		writes = !r.has(reads)
	case asArchive:
		writes = r.has(creates)
	case asSource, asTarget:
		if r.addRemote(r.command, a) {
			return
		}
		writes = as == asTarget || r.has(edits)
	case asData:
		file, isFile := strings.CutPrefix(a.text, "@")
		if !isFile {
			return
		}
		a.text = file
	case asForm:
		_, value, _ := strings.Cut(a.text, "=")
		isFile := strings.HasPrefix(value, "@") || strings.HasPrefix(value, "<") && !strings.Contains(value, ">")
		if !isFile {
			return
		}
		a.text, _, _ = strings.Cut(value[1:], ";")
	case asTest:
		a.text, _, _ = strings.Cut(a.text, "::")
	case asBlockFile:
		name, file, _ := strings.Cut(a.text, "=")
		if name != "if" && name != "of" {
			return
		}
		a.text, writes = withHome(file), name == "of"
	}
	isExpression := a.text == "(" || a.text == ")" || a.text == "!" // of find
	if !isExpression {
		r.addPath(r.command, dir, a, writes)
	}
}

// printed returns what echo or printf writes.
func (r *runner) printed() string {
	words := make([]word, len(r.plain))
	for i, a := range r.plain {
		words[i] = a.word
	}
	return strings.ReplaceAll(joined(words).text, `\n`, "\n")
}
