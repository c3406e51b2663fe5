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

// A zip file is its entries, each a local header, data and perhaps a descriptor with the sizes.
// Then come the directory, with a record for each entry, and the records that end the file.
// The offsets in this file are those of PKWARE's APPNOTE.TXT, section 4.3.
const (
	headerMark     = "PK\x03\x04"
	descriptorMark = "PK\x07\x08"
	directoryMark  = "PK\x01\x02"
	end64Mark      = "PK\x06\x06"
	endMark        = "PK\x05\x06"

	// The sizes of the fixed parts.
	headerSize  = 30
	recordSize  = 46
	end64Size   = 56
	locatorSize = 20
	endSize     = 22

	// An entry's flags.
	isEncrypted   = 1
	hasDescriptor = 8

	// The ids of extra fields.
	zip64Field       = 1
	unicodePathField = 0x7075
)

const (
	// MaxGrowth is how many times its size a zip file may unpack to, beyond freeBytes. Deflate
	// lets a byte stand for a thousand. Events shrink to about a fifth.
	MaxGrowth = 100
	freeBytes = 64 << 20

	// Small is the size up to which a stored entry is known to hide no other.
	Small = 1 << 20
)

var (
	errAmbiguous = errors.New("is laid out so that another program might unpack other files from it than these")
	errGrowth    = errors.New("is over the limit for a zip file: it would unpack to more than 64 MiB and 100 times its size")
)

var le = binary.LittleEndian

// checkZip refuses ways in which a zip file shows one program other files than another.
// Package zip reads the directory at its end; others go by the entries' own headers, or their extras.
func checkZip(file io.ReaderAt, size int64, zipped *zip.Reader) error {
	dataOffsets := map[*zip.File]int64{}
	for _, f := range zipped.File {
		knownMethod := f.Method == zip.Store || f.Method == zip.Deflate
		if f.Flags&isEncrypted != 0 || !knownMethod {
			return errors.New("is encrypted, or compressed in an unusual way")
		}
		offset, err := f.DataOffset()
		if err != nil || contradictsItself(f) {
			return errAmbiguous
		}
		dataOffsets[f] = offset
	}

	// The entries must follow each other from the first byte on, with nothing between them.
	byOffset := func(a, b *zip.File) int { return cmp.Compare(dataOffsets[a], dataOffsets[b]) }
	var at int64
	for _, f := range slices.SortedFunc(slices.Values(zipped.File), byOffset) {
		header := readAt(file, at, dataOffsets[f]-at)
		if !isHeaderOf(f, header) || endsEarly(f) {
			return errAmbiguous
		}
		at = dataOffsets[f] + int64(f.CompressedSize64)
		if f.Flags&hasDescriptor != 0 {
			at += descriptorSizeAt(file, at)
		}
	}
	if !isOnlyDirectory(file, at, size, len(zipped.File)) {
		return errAmbiguous
	}

	if err := cleanNames(zipped.File); err != nil {
		return err
	}
	return checkGrowth(zipped.File, size)
}

// contradictsItself reports whether an entry's record in the directory has two names, or impossible sizes.
func contradictsItself(f *zip.File) bool {
	isFolder := strings.HasSuffix(f.Name, "/") || strings.HasSuffix(f.Name, `\`)
	folderWithData := isFolder && f.UncompressedSize64 > 0
	storedWithTwoSizes := f.Method == zip.Store && f.CompressedSize64 != f.UncompressedSize64
	overflows := f.CompressedSize64 > math.MaxInt64/2
	return hasOtherName(f.Extra, f.Name) || folderWithData || storedWithTwoSizes || overflows
}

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
	at := start
	for range n {
		record := readAt(file, at, recordSize)
		if !bytes.HasPrefix(record, []byte(directoryMark)) {
			return false
		}
		nameSize := int64(le.Uint16(record[28:]))
		extraSize := int64(le.Uint16(record[30:]))
		commentSize := int64(le.Uint16(record[32:]))
		at += recordSize + nameSize + extraSize + commentSize
	}
	return isEndOf(readAt(file, at, size-at), uint64(start), uint64(at-start))
}

// isEndOf reports whether end, which is all that follows a directory, points to that directory and no other.
func isEndOf(end []byte, start, length uint64) bool {
	isZip64 := bytes.HasPrefix(end, []byte(end64Mark)) && len(end) >= end64Size+locatorSize
	if isZip64 {
		statedLength := le.Uint64(end[40:])
		statedStart := le.Uint64(end[48:])
		statedEnd := le.Uint64(end[end64Size+8:]) // in the locator
		if statedLength != length || statedStart != start || statedEnd != start+length {
			return false
		}
		end = end[end64Size+locatorSize:]
	}
	if len(end) < endSize || bytes.LastIndex(end, []byte(endMark)) != 0 {
		return false
	}
	// The largest value leaves the matter to the zip64 record.
	fits := func(stated uint32, want uint64) bool { return uint64(stated) == want || stated == math.MaxUint32 }
	statedLength := le.Uint32(end[12:])
	statedStart := le.Uint32(end[16:])
	return fits(statedLength, length) && fits(statedStart, start)
}

// endsEarly reports whether a program that unpacks a stream would find the end of a small stored
// entry before its stated end, and so perhaps another entry there.
func endsEarly(f *zip.File) bool {
	endsAtMark := f.Method == zip.Store && f.Flags&hasDescriptor != 0
	if !endsAtMark || f.UncompressedSize64 > Small {
		return false
	}
	raw, err := f.OpenRaw()
	if err != nil {
		return false
	}
	data, _ := io.ReadAll(raw) // what cannot be read fails when it is unpacked
	return bytes.Contains(data, []byte(descriptorMark))
}

// readAt returns nil unless there are n bytes, and no more than a header can have.
func readAt(file io.ReaderAt, at, n int64) []byte {
	if n < 0 || n > headerSize+2*math.MaxUint16 {
		return nil
	}
	b := make([]byte, n)
	if _, err := file.ReadAt(b, at); err != nil {
		return nil
	}
	return b
}

// isHeaderOf reports whether header is exactly one local header, which agrees with the directory.
func isHeaderOf(f *zip.File, header []byte) bool {
	if len(header) < headerSize || !bytes.HasPrefix(header, []byte(headerMark)) {
		return false
	}
	flags := le.Uint16(header[6:])
	method := le.Uint16(header[8:])
	nameSize := int(le.Uint16(header[26:]))
	extraSize := int(le.Uint16(header[28:]))
	extra, hasName := bytes.CutPrefix(header[headerSize:], []byte(f.Name))

	sameName := hasName && nameSize == len(f.Name) && !hasOtherName(extra, f.Name)
	sameForm := method == f.Method && flags&hasDescriptor == f.Flags&hasDescriptor
	return sameName && sameForm && extraSize == len(extra) && hasSizesOf(f, header, extra)
}

// hasSizesOf reports whether a local header states the directory's sizes, or leaves them to a descriptor.
func hasSizesOf(f *zip.File, header, extra []byte) bool {
	packed := uint64(le.Uint32(header[18:]))
	unpacked := uint64(le.Uint32(header[22:]))
	if packed == math.MaxUint32 || unpacked == math.MaxUint32 {
		// Both sizes must then be in the one zip64 field.
		zip64 := slices.Collect(extraFields(extra, zip64Field))
		if packed != unpacked || len(zip64) != 1 || len(zip64[0]) < 16 {
			return false
		}
		unpacked = le.Uint64(zip64[0])
		packed = le.Uint64(zip64[0][8:])
	}
	fits := func(stated, want uint64) bool {
		leftToDescriptor := stated == 0 && f.Flags&hasDescriptor != 0
		return stated == want || leftToDescriptor
	}
	return fits(packed, f.CompressedSize64) && fits(unpacked, f.UncompressedSize64)
}

// descriptorSizeAt returns the length of the sizes that follow an entry's data, in any of their forms.
func descriptorSizeAt(file io.ReaderAt, at int64) int64 {
	for _, n := range []int64{16, 24, 12, 20} {
		next := string(readAt(file, at+n, 4))
		if next == headerMark || next == directoryMark {
			return n
		}
	}
	return 0
}

// hasOtherName reports whether the extras have Info-ZIP's Unicode path, with another name.
func hasOtherName(extra []byte, name string) bool {
	const versionAndCRC = 5
	for field := range extraFields(extra, unicodePathField) {
		if string(field[min(versionAndCRC, len(field)):]) != name {
			return true
		}
	}
	return false
}

// extraFields yields the data of each extra field with that id.
func extraFields(extra []byte, id uint16) iter.Seq[[]byte] {
	return func(yield func([]byte) bool) {
		for rest := extra; len(rest) >= 4; {
			fieldID := le.Uint16(rest)
			end := min(4+int(le.Uint16(rest[2:])), len(rest))
			if fieldID == id && !yield(rest[4:end]) {
				return
			}
			rest = rest[end:]
		}
	}
}
