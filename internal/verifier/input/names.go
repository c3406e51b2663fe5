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

// cleanNames gives each entry the path and the sort that it has once it is unpacked, and refuses
// those on which programs differ. The top folder, for which tar writes an entry, becomes "./".
func cleanNames(entries []*zip.File) error {
	isFolder := map[string]bool{}
	for _, f := range entries {
		name := strings.ReplaceAll(f.Name, `\`, "/") // as Windows PowerShell writes them
		clean, folder := path.Clean("./"+name), strings.HasSuffix(name, "/")
		_, taken := isFolder[clean+"/"]
		if taken || !utf8.ValidString(name) || strings.ContainsFunc(name, unicode.IsControl) || strings.Contains("/"+name+"/", "/../") ||
			!folder && (path.Base(name) == "." || hasFolderBits(f)) {
			return fmt.Errorf("has the entry %.200q, which is %w", name, errNames)
		}
		isFolder[clean+"/"] = folder
		switch sort := f.ExternalAttrs >> sortShift; {
		case folder:
			f.Name = clean + "/"
			f.SetMode(fs.ModeDir)
		case sort == 0 || sort == unixFile:
			f.Name = clean
			f.SetMode(0)
		default:
			f.Name = clean
			f.SetMode(fs.ModeSymlink)
		}
	}
	// With a slash behind it, a file's name sorts just before any name below it.
	names := slices.Sorted(maps.Keys(isFolder))
	for i, name := range names[min(1, len(names)):] {
		if !isFolder[names[i]] && strings.HasPrefix(name, names[i]) {
			return fmt.Errorf("has the entry %.200q, which is %w", path.Clean(names[i]), errNames)
		}
	}
	return nil
}

// Programs heed the sort in a Unix mode for more host systems than package zip does.
const sortShift, unixFolder, unixFile, dosFolder = 28, 0o4, 0o10, 0x10

func hasFolderBits(f *zip.File) bool {
	return f.ExternalAttrs>>sortShift == unixFolder || f.ExternalAttrs&dosFolder != 0
}
