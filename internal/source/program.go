package source

import (
	"os"
	"os/exec"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/deedlog/deedlog/internal/source/shape"
	"github.com/deedlog/deedlog/record"
)

// A pasted secret stands in the same place in a command as a program does. So a program
// is named only if it is on the lists of the package shape, or is a file on the host.

// A shellCommand is kept while it has programs that only its host can name.
type shellCommand struct {
	text     string
	language shape.Language
	// unlisted may be secrets.
	unlisted []string
	// lacksFolder is set if it is not known where the command started.
	lacksFolder bool
	// isUnfinished is set if it was typed without the end of its line.
	isUnfinished bool
}

func readShape(command string, language shape.Language, local []string) (record.Shape, []string) {
	return shape.Reader{ClearPath: clearPath, HostOf: HostOf, Local: local}.Read(command, language)
}

// noteShape sets the attrs "shape", "program" and "paths". It returns the programs that it could not name.
func (s *Step) noteShape(c shellCommand, local []string) (unlisted []string) {
	found, unlisted := readShape(c.text, c.language, local)
	found.Unfinished = c.isUnfinished
	s.Attrs["shape"] = found
	program, word := "", firstWord(c.text)
	switch name := path.Base(word); {
	case word == "":
	case shape.IsListed(name), slices.Contains(local, word):
		program = name
	default:
		unlisted = append(unlisted, word)
	}
	var paths []string
	for _, command := range found.Commands {
		if program == "" {
			program = command.Program
		}
		paths = append(paths, command.Paths...)
	}
	s.Set("program", Text(program))
	if !c.lacksFolder {
		s.addPaths(paths)
	}
	return unlisted
}

// firstWordPattern takes a first word only if it is plain, after plain variable assignments.
var firstWordPattern = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`^\s*(?:\w+=[\w./:,@%+=-]+[ \t]+)*([\w./+-]+)(?:[\s;&|]|$)`)
})

// firstWord returns the word that a command plainly starts with, or "". Stored steps have that as their program,
// and are joined on it. So it counts even if it is a keyword or an alias, or if the rest cannot be parsed.
func firstWord(command string) string {
	const maxStart = 1 << 20
	match := firstWordPattern().FindStringSubmatch(command[:min(len(command), maxStart)])
	if match == nil {
		return ""
	}
	return match[1]
}

// NameLocalProgram names the programs that are not on the list, if this host has them. A server
// must not call this, since its files say nothing of the sender's.
func (s *Step) NameLocalProgram() {
	c := s.unnamed
	s.unnamed = shellCommand{}
	var local []string
	for _, word := range c.unlisted {
		if isLocalProgram(word, s.cwd()) {
			local = append(local, word)
		}
	}
	if local != nil {
		s.noteShape(c, local)
	}
}

// NoteHome adds the attr "home" if the shape has a path in the home folder. It is for a hook, which runs under the agent's account.
func (s *Step) NoteHome() {
	found, _ := s.Attrs["shape"].(record.Shape)
	isInHome := func(p string) bool { return strings.HasPrefix(p, "~") }
	namesHome := isInHome(found.Dir) || slices.ContainsFunc(found.Commands, func(c record.Command) bool {
		return slices.ContainsFunc(c.Paths, isInHome)
	})
	if home, err := os.UserHomeDir(); namesHome && err == nil {
		s.Set("home", Text(home))
	}
}

// ShapeSaysMore reports whether the step has a shape that says more than a command's first word does.
func (s *Step) ShapeSaysMore() bool {
	found, hasShape := s.Attrs["shape"].(record.Shape)
	if !hasShape {
		return false
	}
	first := path.Base(firstWord(string(s.Content["command"])))
	return found.Dir != "" || slices.ContainsFunc(found.Commands, func(c record.Command) bool {
		details := len(c.Subcommands) + len(c.Options) + len(c.Paths) + len(c.Hosts) + len(c.RunsOutputOf)
		return details > 0 || c.Program != "" && c.Program != first
	})
}

func isLocalProgram(word, cwd string) bool {
	if !strings.Contains(word, "/") {
		return isOnPath(word)
	}
	file := word
	switch inHome, isInHome := strings.CutPrefix(word, "~/"); {
	case isInHome:
		home, err := os.UserHomeDir()
		if err != nil {
			return false
		}
		file = filepath.Join(home, inHome)
	case path.IsAbs(word), filepath.IsAbs(word):
	case filepath.IsAbs(cwd):
		file = filepath.Join(cwd, word)
	default:
		return false
	}
	// Windows would connect to the host in such a path, and offer it the account's credentials.
	if strings.HasPrefix(filepath.ToSlash(file), "//") {
		return false
	}
	info, err := os.Stat(file)
	return err == nil && info.Mode().IsRegular()
}

// onPath has the answers of [isOnPath], by PATH and name. An import asks after the same few names many times.
var onPath struct {
	sync.Mutex
	answers map[[2]string]bool
}

func isOnPath(name string) bool {
	const maxAnswers, maxName = 4096, 255
	if len(name) > maxName {
		return false
	}
	onPath.Lock()
	defer onPath.Unlock()
	question := [2]string{os.Getenv("PATH"), name}
	found, isKnown := onPath.answers[question]
	if isKnown {
		return found
	}
	if onPath.answers == nil || len(onPath.answers) >= maxAnswers {
		onPath.answers = map[[2]string]bool{}
	}
	_, err := exec.LookPath(name)
	onPath.answers[question] = err == nil
	return err == nil
}
