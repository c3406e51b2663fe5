package input

import (
	"archive/zip"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"path"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"
)

var errNames = errors.New("a duplicate, is not UTF-8, or is one that programs unpack differently")

func badName(name string) error {
	return fmt.Errorf("has the entry %.200q, which is %w", name, errNames)
}

// An entry's external attributes may hold a Unix file type. Programs heed it for more host
// systems than package zip does.
const (
	unixTypeShift = 28
	unixFolder    = 0o4
	unixFile      = 0o10
	dosFolderBit  = 0x10
)

// cleanNames gives each entry the path and the type that it has once it is unpacked, and refuses
// those on which programs differ. The top folder, for which tar writes an entry, becomes "./".
func cleanNames(entries []*zip.File) error {
	isFolder := map[string]bool{} // by clean name, with a slash behind it
	for _, f := range entries {
		name := strings.ReplaceAll(f.Name, `\`, "/") // as Windows PowerShell writes them
		clean := path.Clean("./" + name)
		folder := strings.HasSuffix(name, "/")
		_, duplicate := isFolder[clean+"/"]
		mayPassForFolder := path.Base(name) == "." || hasFolderBits(f)
		if duplicate || !isPlainName(name) || (!folder && mayPassForFolder) {
			return badName(name)
		}
		isFolder[clean+"/"] = folder
		f.Name = clean
		if folder {
			f.Name += "/"
		}
		f.SetMode(unpackedMode(f, folder))
	}
	return checkNothingBelowFiles(isFolder)
}

func isPlainName(name string) bool {
	leadsUp := strings.Contains("/"+name+"/", "/../")
	return utf8.ValidString(name) && !strings.ContainsFunc(name, unicode.IsControl) && !leadsUp
}

func hasFolderBits(f *zip.File) bool {
	return f.ExternalAttrs>>unixTypeShift == unixFolder || f.ExternalAttrs&dosFolderBit != 0
}

// unpackedMode takes all that is neither a folder nor a regular file for a link, which the verifier does not open.
func unpackedMode(f *zip.File, folder bool) fs.FileMode {
	unixType := f.ExternalAttrs >> unixTypeShift
	switch {
	case folder:
		return fs.ModeDir
	case unixType == 0 || unixType == unixFile:
		return 0
	}
	return fs.ModeSymlink
}

// checkNothingBelowFiles refuses a file whose name is also the folder of another entry.
func checkNothingBelowFiles(isFolder map[string]bool) error {
	// With a slash behind it, a file's name sorts just before any name below it.
	names := slices.Sorted(maps.Keys(isFolder))
	for i := 1; i < len(names); i++ {
		before := names[i-1]
		if !isFolder[before] && strings.HasPrefix(names[i], before) {
			return badName(path.Clean(before))
		}
	}
	return nil
}
