package snapshot

import (
	"encoding/binary"
	"errors"
	"hash/crc32"
)

// A stored snapshot is the header, the root folder and a CRC-32 of both. Numbers are little-endian.
//
//	folder = stamp:8 rules:8 index:8 count:4 entry...
//	entry  = length:2 name flags:1 (0 | 1 stamp:8 | 2 folder)
const header = "deedlog snapshot 1\n"

// What follows an entry's flags.
const (
	thenNothing = iota
	thenStamp
	thenListing
)

const checksumSize = 4

var errDamaged = errors.New("the snapshot is damaged")

// Encode returns the bytes that [Decode] reads. sizeHint is about how many they will be.
func (f *Folder) Encode(sizeHint int) []byte {
	data := f.appendTo(append(make([]byte, 0, sizeHint+4<<10), header...))
	return binary.LittleEndian.AppendUint32(data, crc32.ChecksumIEEE(data))
}

func (f *Folder) appendTo(data []byte) []byte {
	for _, s := range []stamp{f.stamp, f.rules, f.index} {
		data = binary.LittleEndian.AppendUint64(data, uint64(s))
	}
	data = binary.LittleEndian.AppendUint32(data, uint32(len(f.entries)))
	for _, e := range f.entries {
		data = binary.LittleEndian.AppendUint16(data, uint16(len(e.name)))
		data = append(data, e.name...)
		data = append(data, byte(e.flags))
		switch {
		case e.listing != nil:
			data = e.listing.appendTo(append(data, thenListing))
		case e.stamp != noStamp:
			data = binary.LittleEndian.AppendUint64(append(data, thenStamp), uint64(e.stamp))
		default:
			data = append(data, thenNothing)
		}
	}
	return data
}

// Decode reads a stored snapshot.
func Decode(data []byte) (*Folder, error) {
	end := len(data) - checksumSize
	if end < 0 || crc32.ChecksumIEEE(data[:end]) != binary.LittleEndian.Uint32(data[end:]) {
		return nil, errDamaged
	}
	d := decoder{rest: string(data[:end])}
	d.require(d.text(len(header)) == header)
	f := d.folder(0)
	d.require(d.rest == "")
	if d.failed {
		return nil, errDamaged
	}
	return f, nil
}

// A decoder reads from a string, so that names need no copies. Once it has failed, it reads zeros.
type decoder struct {
	rest   string
	failed bool
}

func (d *decoder) require(holds bool) {
	if !holds {
		d.rest, d.failed = "", true
	}
}

func (d *decoder) text(size int) string {
	d.require(size <= len(d.rest))
	if d.failed {
		return ""
	}
	text := d.rest[:size]
	d.rest = d.rest[size:]
	return text
}

func (d *decoder) number(size int) uint64 {
	var bytes [8]byte
	copy(bytes[:], d.text(size))
	return binary.LittleEndian.Uint64(bytes[:])
}

func (d *decoder) folder(depth int) *Folder {
	const smallestEntry = 5
	f := &Folder{stamp: stamp(d.number(8)), rules: stamp(d.number(8)), index: stamp(d.number(8))}
	count := d.number(4)
	d.require(depth <= maxDepth && count <= uint64(len(d.rest)/smallestEntry))
	if d.failed {
		return f
	}
	f.entries = make([]entry, count)
	previous := ""
	for i := 0; i < len(f.entries) && !d.failed; i++ {
		e := &f.entries[i]
		e.name = d.text(int(d.number(2)))
		e.flags = flags(d.number(1))
		d.require(e.name > previous)
		previous = e.name
		switch follows := d.number(1); follows {
		case thenStamp:
			e.stamp = stamp(d.number(8))
			d.require(e.stamp != noStamp)
		case thenListing:
			e.listing = d.folder(depth + 1)
		default:
			d.require(follows == thenNothing)
		}
	}
	return f
}
