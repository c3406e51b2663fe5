package source

import (
	"cmp"
	"path"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"

	"github.com/deedlog/deedlog/internal/source/shape"
	"github.com/deedlog/deedlog/record"
)

// fileTools are the tools whose "path" is known to be a file's. Another tool's
// may be anything, such as a URL with a secret in it.
var fileTools = []Text{
	"Read", "Write", "Edit", "MultiEdit", "NotebookRead", "NotebookEdit", "Glob", "Grep", "LS", "view_image",
}

// writingTools are the tools that change the files which they name.
var writingTools = []string{"Write", "Edit", "MultiEdit", "NotebookEdit", "apply_patch", "Delete"}

// WritesItsPaths reports whether a tool changes the files that it names.
func WritesItsPaths(tool string) bool { return slices.Contains(writingTools, UsualName(tool)) }

// Uses notes a tool's input, and the command or the files in it. The tools are
// named as in Claude Code, and in the hooks of Codex.
func (s *Step) Uses(tool Text, input []byte) {
	s.Commit("input", input)
	in := As[struct {
		Command      Text `json:"command"`
		FilePath     Text `json:"file_path"`
		NotebookPath Text `json:"notebook_path"`
		Path         Text `json:"path"`
	}](input)
	file := strings.TrimSpace(string(cmp.Or(in.FilePath, in.NotebookPath, in.Path))) // as Claude Code does
	switch {
	case tool == "Bash", tool == "Monitor":
		s.Runs(in.Command.Plain())
	case tool == "PowerShell":
		s.RunsIn(shape.PowerShell, in.Command.Plain())
	case tool == "apply_patch":
		s.Patches(in.Command.Plain())
	case file != "" && slices.Contains(fileTools, tool):
		s.Attrs["paths"] = []string{file}
	}
}

// Runs notes a command for a POSIX shell.
func (s *Step) Runs(command string) { s.RunsIn(shape.POSIX, command) }

// RunsIn notes a shell command.
func (s *Step) RunsIn(language shape.Language, command string) {
	c := shellCommand{language: language}
	if language == shape.Typed {
		c.isUnfinished = !strings.HasSuffix(command, "\n") && !strings.HasSuffix(command, "\r")
		command = strings.TrimSpace(command)
	}
	if command == "" {
		return
	}
	c.text = command
	s.Commit("command", []byte(command))
	if c.unlisted = s.noteShape(c, nil); c.unlisted != nil {
		s.unnamed = c
	}
	if dir, applies := patchFolder(command, language); applies {
		s.patches(dir, command)
	}
}

// ForgetFolder leaves a command's paths to its shape, since the step's folder may not be the one where it started.
func (s *Step) ForgetFolder() {
	if s.Attrs["shape"] != nil {
		delete(s.Attrs, "paths")
		s.unnamed.lacksFolder = true
	}
}

// patchFolder returns where a command applies a patch, if it does so and does not only have it in a here-document.
// It reads no further than the program's name: Codex applies a patch itself, even one that a shell could not parse.
func patchFolder(command string, language shape.Language) (dir string, applies bool) {
	before, _, hasPatch := strings.Cut(command, "*** Begin Patch")
	end := strings.LastIndex(before, "patch")
	if !hasPatch || end < 0 {
		return "", false
	}
	start := before[:end+len("patch")]
	found, _ := readShape(start, language, nil)
	isPatcher := func(name string) bool { return name == "apply_patch" || name == "applypatch" }
	if found.Unparsed {
		// It is within a loop or a subshell, whose folder is not known if there is a cd.
		words := strings.Fields(start)
		if strings.Contains(start, "cd ") {
			dir = omitted
		}
		return dir, isPatcher(words[len(words)-1]) && !strings.ContainsAny(start, `<'"`)
	}
	return found.Dir, slices.ContainsFunc(found.Commands, func(c record.Command) bool { return isPatcher(c.Program) })
}

// addPaths adds those that the attr "paths" lacks.
func (s *Step) addPaths(more []string) {
	paths, _ := s.Attrs["paths"].([]string)
	seen := map[string]bool{}
	var all []string
	for _, file := range slices.Concat(paths, more) {
		if !seen[file] {
			seen[file] = true
			all = append(all, file)
		}
	}
	if all != nil {
		s.Attrs["paths"] = all
	}
}

// Patches notes the files that a patch in the format of Codex changes.
func (s *Step) Patches(patch string) { s.patches("", patch) }

// fileHeaders start the lines of a patch that name a file.
var fileHeaders = []string{"*** Add File", "*** Update File", "*** Delete File", "*** Move to"}

func (s *Step) patches(dir, text string) {
	var paths []string
	var inPatch, inHunks bool
	for line := range strings.Lines(text) {
		// Among a file's hunks, a line that starts with a space is the file's own.
		if inHunks && line[0] == ' ' {
			continue
		}
		header, file, _ := strings.Cut(strings.TrimSpace(line), ": ")
		switch {
		case !inPatch:
			inPatch = strings.HasSuffix(strings.TrimSpace(line), "*** Begin Patch")
		case strings.HasPrefix(header, "*** End Patch"):
			inPatch, inHunks = false, false
		case file != "" && slices.Contains(fileHeaders, header):
			inHunks = header == "*** Update File" || header == "*** Move to"
			if dir != "" && !path.IsAbs(file) {
				file = path.Join(dir, file)
			}
			paths = append(paths, file)
		}
	}
	s.addPaths(paths)
}

// Exited notes a program's exit code, and the status that follows from it.
func (s *Step) Exited(code int) {
	s.Attrs["exit_code"] = code
	s.Status = "ok"
	if code != 0 {
		s.Status = "error"
	}
}

// Allowed makes an approval say that a call was let through, and by whom.
func (s *Step) Allowed(by string) {
	s.Status = "approved"
	s.Attrs["decision"] = "allow"
	s.Attrs["decided_by"] = by
}

// Denied notes that a call was refused, and by whom.
func (s *Step) Denied(by string) {
	s.Status = "denied"
	s.Attrs["decision"] = "deny"
	s.Attrs["decided_by"] = by
}

// Claude Code and Codex start a result so.
var exitCodePattern = sync.OnceValue(func() *regexp.Regexp {
	const (
		short = `Exit code:? `
		long  = `(?:Chunk ID: \w+\n)?Wall time: [\d.]+ seconds\nProcess exited with code `
	)
	return regexp.MustCompile(`^(?:` + short + `|` + long + `)(-?\d{1,9})\b`)
})

// ExitedAsIn calls [Step.Exited] if a client's text starts with an exit code. The
// text must not be a program's own output, which could say anything.
func (s *Step) ExitedAsIn(text string) {
	if m := exitCodePattern().FindStringSubmatch(text); m != nil {
		code, _ := strconv.Atoi(m[1])
		s.Exited(code)
	}
}
