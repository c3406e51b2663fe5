package input

import (
	"archive/zip"
	"bufio"
	"bytes"
	"compress/flate"
	"context"
	"errors"
	"fmt"
	"hash/crc32"
	"io"
	"io/fs"
	"strings"
	"sync"
)

var (
	errDamaged = errors.New("the zip file is damaged there; get another copy, or unpack it and check the folder")
	errSlack   = errors.New("more follows the end of its data in the zip file; unpack that, and check the folder")
	errLines   = errors.New("it has more lines than events could have in so few bytes; unpack the zip file, and check the folder")
)

// A line of events has a hash, which does not compress. So a zip file can ask for little more
// work than honest evidence of its size, and no content makes honest evidence pass the limit.
const freeLines, bytesPerLine = 100, 16

// An unpacker is a zip file whose entries unpack to exactly what its directory states, or
// give an [fs.PathError]. Inflaters give up at different places in damaged data, so no verdict rests on a part of it.
type unpacker struct {
	zipped  *zip.Reader
	all     []*zip.File
	entries map[*zip.FileHeader]*zip.File
	whole   sync.Map // the *zip.File of each entry that was read to its end
}

// A deeper entry shows only as its folder, which lies far below all that the verifier lists.
// Package zip would index every folder above it, at a cost that is the square of their number.
const maxParts = 16

func newUnpacker(zipped *zip.Reader) *unpacker {
	u := &unpacker{zipped: zipped, all: zipped.File, entries: map[*zip.FileHeader]*zip.File{}}
	zipped.File = nil
	for _, f := range u.all {
		parts := strings.SplitN(f.Name, "/", maxParts+1)
		if len(parts) > maxParts {
			folder := strings.Join(parts[:maxParts], "/") + "/"
			zipped.File = append(zipped.File, &zip.File{FileHeader: zip.FileHeader{Name: folder}})
			continue
		}
		if f.Name != "./" {
			zipped.File = append(zipped.File, f)
			u.entries[&f.FileHeader] = f
		}
	}
	return u
}

func (u *unpacker) Open(name string) (fs.File, error) {
	file, err := u.zipped.Open(name)
	if err != nil {
		return nil, err
	}
	info, err := file.Stat()
	if err != nil || info.IsDir() {
		return file, err
	}
	return &entry{File: file, of: u, stated: u.entries[info.Sys().(*zip.FileHeader)]}, nil
}

// checkRest unpacks the entries that have not been read to their end.
func (u *unpacker) checkRest(ctx context.Context) error {
	for _, f := range u.all {
		if _, whole := u.whole.Load(f); whole {
			continue
		}
		if _, err := Drain(ctx, &entry{of: u, stated: f}); err != nil {
			return err
		}
	}
	return nil
}

// An entry is an open file of an unpacker.
type entry struct {
	fs.File // for all but reading
	of      *unpacker
	stated  *zip.File

	raw  *bufio.Reader // of which package flate reads no byte too many
	data io.Reader     // nil before the first reading

	// These are of what has been unpacked so far.
	size, lines uint64
	crc         uint32
}

func (e *entry) Read(p []byte) (int, error) {
	n, err := e.unpack(p)
	if errors.Is(err, io.EOF) {
		e.of.whole.Store(e.stated, true)
		return n, err
	}
	if err != nil {
		return 0, &fs.PathError{Op: "unpack", Path: fmt.Sprintf("%q", e.stated.Name), Err: err}
	}
	return n, nil
}

func (e *entry) open() error {
	raw, err := e.stated.OpenRaw()
	if err != nil {
		return err
	}
	e.raw = bufio.NewReader(raw)
	e.data = e.raw
	if e.stated.Method == zip.Deflate && e.stated.CompressedSize64 > 0 {
		e.data = flate.NewReader(e.raw)
	}
	return nil
}

// unpack returns io.EOF only if the entry ends just as the directory states.
func (e *entry) unpack(p []byte) (int, error) {
	if e.data == nil {
		if err := e.open(); err != nil {
			return 0, err
		}
	}
	f := e.stated
	n, err := e.data.Read(p)
	e.size += uint64(n)
	e.crc = crc32.Update(e.crc, crc32.IEEETable, p[:n])
	if strings.HasSuffix(f.Name, ".jsonl") {
		e.lines += uint64(bytes.Count(p[:n], []byte("\n")))
	}
	if e.lines > freeLines+f.CompressedSize64/bytesPerLine {
		return 0, errLines
	}
	if _, fromSystem := errors.AsType[*fs.PathError](err); fromSystem {
		return n, err
	}
	if err == nil && e.size <= f.UncompressedSize64 {
		return n, nil
	}
	endsAsStated := errors.Is(err, io.EOF) && e.size == f.UncompressedSize64 && e.crc == f.CRC32
	if !endsAsStated {
		return 0, errDamaged
	}
	// A program that unpacks a stream might find another entry there.
	if rest, _ := e.raw.Peek(1); len(rest) > 0 {
		return 0, errSlack
	}
	return n, io.EOF
}
