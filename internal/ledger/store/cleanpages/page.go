// Package cleanpages keeps copies of rows out of the unused space of a SQLite file.
//
// With secure_delete, SQLite zeroes a row that it deletes and a page that it frees. But when it moves rows
// to another page, it leaves their bytes in the gap between the old page's cell pointers and its cells.
// Deleting such a row later does not reach that copy, and only a VACUUM of the whole file would.
//
// [VFS] zeroes that gap in each page on its way to the file. In WAL mode that is at a checkpoint. So once
// the write-ahead log is empty, a deleted row is nowhere.
package cleanpages

import "encoding/binary"

// These are the first bytes of the pages whose cells hold values. See https://www.sqlite.org/fileformat2.html.
const (
	interiorIndex = 0x02
	leafIndex     = 0x0a
	leafTable     = 0x0d
)

// growth is by how many pages a file may be shorter than its database during a checkpoint: 64 GiB at the usual size.
const growth = 1 << 24

// MaxPages is the size of the largest file in which every leaf is cleaned.
const MaxPages = leafIndex<<24 - growth - 1

// gapOf returns the unused middle of a b-tree page, and nil for any other page.
func gapOf(page []byte, pagesInFile int64) []byte {
	// Overflow and free pages have no type. They start with a page's number, which in a huge file can look like one.
	mayBeLink := int64(binary.BigEndian.Uint32(page)) <= pagesInFile+growth
	if mayBeLink {
		return nil
	}
	cells := int(binary.BigEndian.Uint16(page[3:]))
	var header int
	switch {
	case page[0] == leafIndex, page[0] == leafTable:
		header = 8
	case page[0] == interiorIndex && cells > 0: // with none it is a pointer map
		header = 12
	default:
		return nil
	}
	start := header + 2*cells
	end := int(binary.BigEndian.Uint16(page[5:]))
	if start > end || end > len(page) {
		return nil
	}
	return page[start:end]
}
