package main

import (
	"bytes"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
)

var (
	noticeName = regexp.MustCompile(`(?i)^(\w+[-_])?(licen[cs]e|copying|copyright|notice|patents|unlicense)([-_][\w.-]+|\.md|\.txt)?$`)
	// gplTitle is in capitals. Other licences, such as Mozilla's, name the GPL in their sentences.
	gplTitle = regexp.MustCompile(`GNU (AFFERO |LESSER |LIBRARY )?GENERAL PUBLIC LICENSE`)
)

// A dependency is a module that the programs link.
type dependency struct {
	root     string
	packages []string // their folders
}

// notices returns the licences and notices of Go and of each module that a target's programs link.
func (r release) notices(t target) ([]byte, error) {
	const format = "{{with .Module}}{{if not .Main}}{{.Path}} {{.Version}}\t{{.Dir}}\t{{$.Dir}}{{end}}{{end}}"
	list, err := output(r.checkout, t.env(), "go", "list", "-deps", "-f", format, allPrograms)
	if err != nil {
		return nil, err
	}
	all := map[string]dependency{}
	for line := range strings.SplitSeq(list, "\n") {
		if fields := strings.Split(line, "\t"); len(fields) == 3 {
			all[fields[0]] = dependency{fields[1], append(all[fields[0]].packages, fields[2])}
		}
	}
	toolchain, err := output(r.checkout, t.env(), "go", "env", "GOVERSION", "GOROOT")
	if err != nil {
		return nil, err
	}
	version, root, _ := strings.Cut(toolchain, "\n")
	all["Go "+strings.TrimPrefix(version, "go")] = dependency{root: root}
	return noticesOf(all)
}

func noticesOf(all map[string]dependency) ([]byte, error) {
	text := []byte("deedlog's programs contain the following software, each under its own terms.\n" +
		"The source of a module is that of its path and version, as `go mod download PATH@VERSION` gets it.\n")
	for _, name := range slices.Sorted(maps.Keys(all)) {
		paths, err := all[name].noticeFiles()
		if err != nil {
			return nil, err
		}
		if len(paths) == 0 {
			return nil, fmt.Errorf("%s has no licence file in %s, so it cannot be handed on", name, all[name].root)
		}
		for _, path := range paths {
			notice, err := os.ReadFile(filepath.Join(all[name].root, path))
			if err != nil {
				return nil, err
			}
			if gplTitle.Match(notice) {
				return nil, fmt.Errorf("%s has a licence of the GPL family in %s, and deedlog links none of those", name, path)
			}
			text = fmt.Appendf(text, "\n%s\n%s: %s\n\n%s\n", strings.Repeat("=", 80), name, path, bytes.TrimRight(notice, "\r\n"))
		}
	}
	return text, nil
}

// noticeFiles looks in each linked package's folder and those above it, since a module may have others' code under other terms.
func (d dependency) noticeFiles() (paths []string, err error) {
	folders := map[string]bool{".": true}
	for _, absolute := range d.packages {
		folder, err := filepath.Rel(d.root, absolute)
		if err != nil {
			return nil, err
		}
		for ; folder != "."; folder = filepath.Dir(folder) {
			folders[folder] = true
		}
	}
	for folder := range folders {
		entries, err := os.ReadDir(filepath.Join(d.root, folder))
		if err != nil {
			return nil, err
		}
		for _, entry := range entries {
			if !entry.IsDir() && noticeName.MatchString(entry.Name()) && filepath.Ext(entry.Name()) != ".go" {
				paths = append(paths, filepath.ToSlash(filepath.Join(folder, entry.Name())))
			}
		}
	}
	slices.Sort(paths)
	return paths, nil
}
