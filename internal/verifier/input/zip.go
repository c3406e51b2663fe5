package input

import (
	"archive/zip"
	"bytes"
	"cmp"
	"encoding/binary"
	"errors"
	"io"
	"iter"
	"math"
	"slices"
	"strings"
)

var errAmbiguous = errors.New("is laid out so that another program might unpack other files from it than these")

// checkZip refuses ways in which a zip file shows one program other files than another.
// Package zip reads the directory at its end; others go by the entries' own headers, or their extras.
func checkZip(file io.ReaderAt, size int64, zipped *zip.Reader) error {
	offsets := map[*zip.File]int64{}
	for _, f := range zipped.File {
		const encrypted = 1
		if f.Flags&encrypted != 0 || f.Method != zip.Store && f.Method != zip.Deflate {
			return errors.New("is encrypted, or compressed in an unusual way")
		}
		folder := strings.HasSuffix(f.Name, "/") || strings.HasSuffix(f.Name, `\`)
		offset, err := f.DataOffset()
		if err != nil || renames(f.Extra, f.Name) || folder && f.UncompressedSize64 > 0 || f.CompressedSize64 > math.MaxInt64/2 ||
			f.Method == zip.Store && f.CompressedSize64 != f.UncompressedSize64 {
			return errAmbiguous
		}
		offsets[f] = offset
	}
	var at int64
	for _, f := range slices.SortedFunc(slices.Values(zipped.File), func(a, b *zip.File) int { return cmp.Compare(offsets[a], offsets[b]) }) {
		if !isHeaderOf(f, read(file, at, offsets[f]-at)) || endsEarly(f) {
			return errAmbiguous
		}
		if at = offsets[f] + int64(f.CompressedSize64); f.Flags&hasDescriptor != 0 {
			at += descriptorAt(file, at)
		}
	}
	if !isOnlyDirectory(file, at, size, len(zipped.File)) {
		return errAmbiguous
	}
	return cmp.Or(cleanNames(zipped.File), checkGrowth(zipped.File, size))
}

// MaxGrowth is how many times its size a zip file may unpack to, beyond freeBytes. Deflate
// lets a byte stand for a thousand. Events shrink to about a fifth.
const MaxGrowth = 100

const freeBytes = 64 << 20

var errGrowth = errors.New("is over the limit for a zip file: it would unpack to more than 64 MiB and 100 times its size")

// checkGrowth goes by the directory, since no entry is unpacked past the size that it states.
func checkGrowth(entries []*zip.File, size int64) error {
	room := freeBytes + MaxGrowth*uint64(size)
	for _, f := range entries {
		if f.UncompressedSize64 > room {
			return errGrowth
		}
		room -= f.UncompressedSize64
	}
	return nil
}

// isOnlyDirectory reports whether the file ends with one directory, of n entries, that starts at start.
func isOnlyDirectory(file io.ReaderAt, start, size int64, n int) bool {
	const recordSize, end64Size, locatorSize, endSize = 46, 56, 20, 22
	le, at := binary.LittleEndian, start
	for range n {
		b := read(file, at, recordSize)
		if !bytes.HasPrefix(b, []byte(directoryMark)) {
			return false
		}
		at += recordSize + int64(le.Uint16(b[28:])) + int64(le.Uint16(b[30:])) + int64(le.Uint16(b[32:]))
	}
	end, length := read(file, at, size-at), uint64(at-start)
	if bytes.HasPrefix(end, []byte("PK\x06\x06")) && len(end) >= end64Size+locatorSize {
		if le.Uint64(end[40:]) != length || le.Uint64(end[48:]) != uint64(start) || le.Uint64(end[end64Size+8:]) != uint64(at) {
			return false
		}
		end = end[end64Size+locatorSize:]
	}
	is := func(at int, want uint64) bool {
		return uint64(le.Uint32(end[at:])) == want || le.Uint32(end[at:]) == math.MaxUint32
	}
	return len(end) >= endSize && bytes.LastIndex(end, []byte("PK\x05\x06")) == 0 && is(12, length) && is(16, uint64(start))
}

// Small is the size up to which a stored entry is known to hide no other.
const Small = 1 << 20

// endsEarly reports whether a program that unpacks a stream would find the end of a small stored
// entry before its stated end, and so perhaps another entry there.
func endsEarly(f *zip.File) bool {
	raw, err := f.OpenRaw()
	if err != nil || f.Method != zip.Store || f.Flags&hasDescriptor == 0 || f.UncompressedSize64 > Small {
		return false
	}
	data, _ := io.ReadAll(raw)
	return bytes.Contains(data, []byte("PK\x07\x08"))
}

const (
	headerMark, directoryMark = "PK\x03\x04", "PK\x01\x02"
	headerSize                = 30
	hasDescriptor             = 8
)

// read returns nil unless there are n bytes, and no more than a header can have.
func read(file io.ReaderAt, at, n int64) []byte {
	if n < 0 || n > headerSize+2*math.MaxUint16 {
		return nil
	}
	b := make([]byte, n)
	if _, err := file.ReadAt(b, at); err != nil {
		return nil
	}
	return b
}

// isHeaderOf reports whether b is exactly one local header, which agrees with the directory.
func isHeaderOf(f *zip.File, b []byte) bool {
	if len(b) < headerSize || string(b[:4]) != headerMark {
		return false
	}
	u16 := func(at int) uint16 { return binary.LittleEndian.Uint16(b[at:]) }
	extra, named := bytes.CutPrefix(b[headerSize:], []byte(f.Name))
	return named && int(u16(26)) == len(f.Name) && int(u16(28)) == len(extra) && !renames(extra, f.Name) &&
		u16(8) == f.Method && u16(6)&hasDescriptor == f.Flags&hasDescriptor && hasSizesOf(f, b, extra)
}

// hasSizesOf reports whether a local header states the directory's sizes, or leaves them to a descriptor.
func hasSizesOf(f *zip.File, header, extra []byte) bool {
	const zip64 = 1
	le := binary.LittleEndian
	agree := func(packed, size uint64) bool {
		later := f.Flags&hasDescriptor != 0
		return (packed == f.CompressedSize64 || later && packed == 0) && (size == f.UncompressedSize64 || later && size == 0)
	}
	packed, size := le.Uint32(header[18:]), le.Uint32(header[22:])
	if packed != math.MaxUint32 && size != math.MaxUint32 {
		return agree(uint64(packed), uint64(size))
	}
	long := slices.Collect(fields(extra, zip64))
	return packed == size && len(long) == 1 && len(long[0]) >= 16 && agree(le.Uint64(long[0][8:]), le.Uint64(long[0]))
}

// descriptorAt returns the length of the sizes that follow an entry's data, in any of their forms.
func descriptorAt(file io.ReaderAt, at int64) int64 {
	for _, n := range []int64{16, 24, 12, 20} {
		if mark := string(read(file, at+n, 4)); mark == headerMark || mark == directoryMark {
			return n
		}
	}
	return 0
}

// renames reports whether the extras have Info-ZIP's Unicode path, with another name.
func renames(extra []byte, name string) bool {
	const unicodePath, versionAndCRC = 0x7075, 5
	for field := range fields(extra, unicodePath) {
		if string(field[min(versionAndCRC, len(field)):]) != name {
			return true
		}
	}
	return false
}

// fields yields the data of each extra field with that id.
func fields(extra []byte, id uint16) iter.Seq[[]byte] {
	return func(yield func([]byte) bool) {
		for rest := extra; len(rest) >= 4; {
			end := min(4+int(binary.LittleEndian.Uint16(rest[2:])), len(rest))
			if binary.LittleEndian.Uint16(rest) == id && !yield(rest[4:end]) {
				return
			}
			rest = rest[end:]
		}
	}
}
