package source

import (
	_ "embed"
	"os"
	"os/exec"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"
)

// A pasted secret stands in the same place in a command as a program does. So the first
// word is stored only if it is on the list in programs.txt, or is a file on the host.

//go:embed programs.txt
var programList string

var listedPrograms = sync.OnceValue(func() []string {
	names := strings.Fields(programList)
	slices.Sort(names)
	return names
})

// firstWordPattern takes a first word only if it is plain, after plain variable assignments.
var firstWordPattern = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`^\s*(?:\w+=[\w./:,@%+=-]+[ \t]+)*([\w./+-]+)(?:[\s;&|]|$)`)
})

// noteProgram names the program that a shell command starts with, if it is on the list.
func (s *Step) noteProgram(command string) {
	match := firstWordPattern().FindStringSubmatch(command)
	if match == nil {
		return
	}
	word := match[1]
	name := path.Base(word)
	if _, listed := slices.BinarySearch(listedPrograms(), name); listed {
		s.Attrs["program"] = name
	} else {
		s.unlistedProgram = word
	}
}

// NameLocalProgram names a program that is not on the list, if this host has it. A server
// must not call this, since its files say nothing of the sender's.
func (s *Step) NameLocalProgram() {
	cwd, _ := s.Attrs["cwd"].(string)
	if s.unlistedProgram != "" && isLocalProgram(s.unlistedProgram, cwd) {
		s.Attrs["program"] = path.Base(s.unlistedProgram)
	}
}

func isLocalProgram(word, cwd string) bool {
	if !strings.Contains(word, "/") {
		_, err := exec.LookPath(word)
		return err == nil
	}
	file := word
	if !path.IsAbs(word) {
		if !filepath.IsAbs(cwd) {
			return false
		}
		file = filepath.Join(cwd, word)
	}
	// Windows would connect to the host in such a path, and offer it the account's credentials.
	if strings.HasPrefix(filepath.ToSlash(file), "//") {
		return false
	}
	info, err := os.Stat(file)
	return err == nil && info.Mode().IsRegular()
}
