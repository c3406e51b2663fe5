package source

import (
	"slices"

	"github.com/go-json-experiment/json/jsontext"
)

// ScanRoom is how many bytes of JSON the lists of a [Scan] may take. That leaves
// room in the step's meta for a command's shape and its paths.
const ScanRoom = 24 << 10

// RoomInScan returns how much of [ScanRoom] a path takes.
func RoomInScan(path string) int {
	quoted, _ := jsontext.AppendQuote(nil, clearPath(path)) // it has been cleaned
	return len(quoted) + len(",")
}

// Scanned sets the attr "scan", with its paths as they may be stored in clear.
func (s *Step) Scanned(scan Scan) {
	scan.Tree = clearPath(scan.Tree)
	for _, list := range []*[]string{&scan.Created, &scan.Modified, &scan.Deleted} {
		cleaned := make([]string, len(*list))
		for i, path := range *list {
			cleaned[i] = clearPath(path)
		}
		slices.Sort(cleaned)
		// Names that are cut at the same place have become one.
		cleaned = slices.Compact(cleaned)
		scan.More += len(*list) - len(cleaned)
		*list = cleaned
	}
	s.Attrs["scan"] = scan
}
