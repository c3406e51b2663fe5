package source

import (
	"cmp"
	"path"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"
)

// fileTools are the tools whose "path" is known to be a file's. Another tool's
// may be anything, such as a URL with a secret in it.
var fileTools = []Text{
	"Read", "Write", "Edit", "MultiEdit", "NotebookRead", "NotebookEdit", "Glob", "Grep", "LS", "view_image",
}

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
	file := cmp.Or(in.FilePath, in.NotebookPath, in.Path)
	switch {
	case tool == "Bash", tool == "PowerShell":
		s.Runs(in.Command.Plain())
	case tool == "apply_patch":
		s.Patches(in.Command.Plain())
	case file != "" && slices.Contains(fileTools, tool):
		s.Attrs["paths"] = []string{string(file)}
	}
}

// Runs notes a shell command.
func (s *Step) Runs(command string) {
	if command == "" {
		return
	}
	s.Commit("command", []byte(command))
	s.noteProgram(command)
	before, _, hasPatch := strings.Cut(command, "*** Begin Patch")
	if !hasPatch {
		return
	}
	if m := shellPatch().FindStringSubmatch(before); m != nil {
		s.patches(strings.Trim(m[1], `'"`), command)
	}
}

// shellPatch starts a command that applies a patch, and not one that only has it in a here-document.
var shellPatch = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`^(?:[^<]*?[;&\n])??\s*(?:cd\s+('[^']*'|"[^"]*"|\S+)\s*&&\s*)?apply_?patch[\s<]`)
})

// Patches notes the files that a patch in the format of Codex changes.
func (s *Step) Patches(patch string) { s.patches("", patch) }

// fileHeaders start the lines of a patch that name a file.
var fileHeaders = []string{"*** Add File", "*** Update File", "*** Delete File", "*** Move to"}

func (s *Step) patches(dir, text string) {
	paths, _ := s.Attrs["paths"].([]string)
	seen := map[string]bool{}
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
			if !seen[file] {
				seen[file] = true
				paths = append(paths, file)
			}
		}
	}
	if len(paths) > 0 {
		s.Attrs["paths"] = paths
	}
}

// Exited notes a program's exit code, and the status that follows from it.
func (s *Step) Exited(code int) {
	s.Attrs["exit_code"] = code
	s.Status = "ok"
	if code != 0 {
		s.Status = "error"
	}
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
