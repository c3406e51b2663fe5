package container

import (
	"archive/zip"
	"bytes"
	"cmp"
	"encoding/binary"
	"errors"
	"io"
	"math"
	"slices"
	"strings"
	"unicode"
)

var errAmbiguous = errors.New("is laid out so that another program might unpack other files from it than these")

// checkZip refuses the known ways in which a zip file shows one program other files than another.
// Package zip reads the directory at its end; others go by the entries' own headers, or their extras.
func checkZip(file io.ReaderAt, zipped *zip.Reader) error {
	offsets := map[*zip.File]int64{}
	for _, f := range zipped.File {
		const encrypted = 1
		if f.Flags&encrypted != 0 || f.Method != zip.Store && f.Method != zip.Deflate {
			return errors.New("is encrypted, or compressed in an unusual way")
		}
		name := strings.ReplaceAll(f.Name, `\`, "/")
		offset, err := f.DataOffset()
		if err != nil || renames(f.Extra, f.Name) || strings.ContainsFunc(name, unicode.IsControl) || strings.Contains("/"+name+"/", "/../") ||
			strings.HasSuffix(name, "/") && f.UncompressedSize64 > 0 || f.CompressedSize64 > math.MaxInt64/2 {
			return errAmbiguous
		}
		offsets[f] = offset
	}
	var at int64
	for _, f := range slices.SortedFunc(slices.Values(zipped.File), func(a, b *zip.File) int { return cmp.Compare(offsets[a], offsets[b]) }) {
		if !isHeaderOf(f, read(file, at, offsets[f]-at)) {
			return errAmbiguous
		}
		if at = offsets[f] + int64(f.CompressedSize64); f.Flags&hasDescriptor != 0 {
			at += descriptorAt(file, at)
		}
	}
	if len(zipped.File) > 0 && string(read(file, at, 4)) != directoryMark {
		return errAmbiguous
	}
	return nil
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
	u16, size := func(at int) uint16 { return binary.LittleEndian.Uint16(b[at:]) }, binary.LittleEndian.Uint32(b[18:])
	extra, named := bytes.CutPrefix(b[headerSize:], []byte(f.Name))
	return named && int(u16(26)) == len(f.Name) && int(u16(28)) == len(extra) && !renames(extra, f.Name) &&
		u16(8) == f.Method && u16(6)&hasDescriptor == f.Flags&hasDescriptor &&
		(uint64(size) == f.CompressedSize64 || size == math.MaxUint32 || size == 0 && f.Flags&hasDescriptor != 0)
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
	for len(extra) >= 4 {
		id, end := binary.LittleEndian.Uint16(extra), min(4+int(binary.LittleEndian.Uint16(extra[2:])), len(extra))
		if id == unicodePath && string(extra[min(4+versionAndCRC, end):end]) != name {
			return true
		}
		extra = extra[end:]
	}
	return false
}
