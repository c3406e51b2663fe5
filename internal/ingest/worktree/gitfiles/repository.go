// Package gitfiles reads the files by which Git decides what belongs to a work tree: its settings,
// its ignore files and its index. It runs nothing, and takes a file that it cannot read for an empty one.
package gitfiles

import (
	"cmp"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"
)

const (
	maxTextFile  = 1 << 20
	maxIndexFile = 128 << 20
	// maxIncludes bounds the files that one file of settings brings in, since they may include each other.
	maxIncludes = 16
)

// A Repository says where the rules of one work tree are.
type Repository struct {
	// IgnoreFiles hold for the whole tree. A later one outranks an earlier one, and a .gitignore outranks both.
	IgnoreFiles []string
	Index       string
	IgnoresCase bool
	hashSize    int
}

// Open reads the settings of the work tree at root, whose .git is a folder, or a file that names one.
func Open(root string) Repository {
	own := filepath.Join(root, ".git")
	if named, isLink := strings.CutPrefix(readLine(own), "gitdir: "); isLink {
		own = resolve(root, named)
	}
	common := resolve(own, readLine(filepath.Join(own, "commondir")))

	home, _ := os.UserHomeDir()
	home = cmp.Or(os.Getenv("HOME"), home) // Git for Windows prefers it too
	userFolder := filepath.Join(cmp.Or(os.Getenv("XDG_CONFIG_HOME"), filepath.Join(home, ".config")), "git")
	userFiles := []string{filepath.Join(userFolder, "config"), filepath.Join(home, ".gitconfig")}
	if file, isSet := os.LookupEnv("GIT_CONFIG_GLOBAL"); isSet {
		userFiles = []string{file}
	}
	s := settings{home: home, values: map[string]string{"core.excludesfile": filepath.Join(userFolder, "ignore")}}
	for _, file := range append(userFiles, filepath.Join(common, "config")) {
		s.read(file)
	}

	r := Repository{
		IgnoreFiles: []string{s.path(root, s.values["core.excludesfile"]), filepath.Join(common, "info", "exclude")},
		Index:       filepath.Join(own, "index"),
		IgnoresCase: slices.Contains([]string{"true", "yes", "on", "1"}, strings.ToLower(s.values["core.ignorecase"])),
		hashSize:    20,
	}
	if s.values["extensions.objectformat"] == "sha256" {
		r.hashSize = 32
	}
	return r
}

// settings has Git's settings by their names in lower case. Conditional includes are not followed.
type settings struct {
	home     string
	values   map[string]string
	includes int
}

func (s *settings) read(file string) {
	section := ""
	for line := range strings.Lines(string(readFile(file, maxTextFile))) {
		line = strings.TrimSpace(line)
		if header, isHeader := strings.CutPrefix(line, "["); isHeader {
			section, line, _ = strings.Cut(header, "]")
		}
		key, text, hasValue := strings.Cut(line, "=")
		name := strings.ToLower(section + "." + strings.TrimSpace(key))
		switch {
		case !hasValue:
			s.values[name] = "true"
		case name == "include.path" && s.includes < maxIncludes:
			s.includes++
			s.read(s.path(filepath.Dir(file), valueOf(text)))
		default:
			s.values[name] = valueOf(text)
		}
	}
}

// valueOf takes the quotes or the comment off a setting's value.
func valueOf(text string) string {
	text = strings.TrimSpace(text)
	if quoted, err := strconv.QuotedPrefix(text); err == nil && text[0] == '"' {
		text, _ = strconv.Unquote(quoted) // the prefix is known to be valid
		return text
	}
	if comment := strings.IndexAny(text, "#;"); comment >= 0 {
		text = text[:comment]
	}
	return strings.ReplaceAll(strings.TrimSpace(text), `\\`, `\`)
}

func (s *settings) path(base, value string) string {
	if rest, isInHome := strings.CutPrefix(value, "~/"); isInHome {
		return filepath.Join(s.home, rest)
	}
	return resolve(base, value)
}

func resolve(base, path string) string {
	if filepath.IsAbs(path) {
		return path
	}
	return filepath.Join(base, path)
}

func readLine(path string) string { return strings.TrimSpace(string(readFile(path, maxTextFile))) }

// readFile returns nil for anything but a regular file within the limit. It does not wait for a pipe.
func readFile(path string, limit int64) []byte {
	info, err := os.Stat(path)
	if err != nil || !info.Mode().IsRegular() || info.Size() > limit {
		return nil
	}
	f, err := os.OpenFile(path, os.O_RDONLY|syscall.O_NONBLOCK, 0)
	if err != nil {
		return nil
	}
	defer f.Close()
	data := make([]byte, info.Size())
	n, _ := io.ReadFull(f, data) // it may have been replaced by a shorter one
	return data[:n]
}
