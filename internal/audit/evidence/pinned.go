package evidence

import (
	"crypto/sha256"
	"errors"
	"io"
	"io/fs"
)

// pinned is a file system whose files cannot change unnoticed. It keeps the hash of each block
// that is read, and hands a block out again only if that is the same.
type pinned struct {
	files  fs.FS
	blocks map[string][][sha256.Size]byte
	// frozen refuses blocks that have not been read before.
	frozen bool
}

const blockSize = 64 << 10

var errChanged = errors.New("it changed while it was being read; copy the evidence to where nothing else writes")

func pin(files fs.FS) *pinned { return &pinned{files: files, blocks: map[string][][sha256.Size]byte{}} }

func (p *pinned) ReadDir(name string) ([]fs.DirEntry, error) { return fs.ReadDir(p.files, name) }
func (p *pinned) Stat(name string) (fs.FileInfo, error)      { return fs.Stat(p.files, name) }
func (p *pinned) Lstat(name string) (fs.FileInfo, error)     { return fs.Lstat(p.files, name) }
func (p *pinned) ReadLink(name string) (string, error)       { return fs.ReadLink(p.files, name) }

func (p *pinned) Open(name string) (fs.File, error) {
	file, err := p.files.Open(name)
	if err != nil {
		return nil, err
	}
	return &pinnedFile{File: file, of: p, name: name, buffer: make([]byte, blockSize)}, nil
}

// start returns up to limit bytes of a file.
func (p *pinned) start(name string, limit int64) ([]byte, error) {
	file, err := p.Open(name)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	return io.ReadAll(io.LimitReader(file, limit))
}

type pinnedFile struct {
	fs.File
	of           *pinned
	name         string
	next         int
	buffer, rest []byte
	err          error // which follows rest
}

func (f *pinnedFile) Read(p []byte) (int, error) {
	if len(f.rest) == 0 && f.err == nil {
		f.fill()
	}
	if len(f.rest) == 0 {
		return 0, f.err
	}
	n := copy(p, f.rest)
	f.rest = f.rest[n:]
	return n, nil
}

func (f *pinnedFile) fill() {
	// Not io.ReadFull, whose error for a short block is also that of a zip entry that is cut off.
	n := 0
	for n < len(f.buffer) && f.err == nil {
		var read int
		read, f.err = f.File.Read(f.buffer[n:])
		n += read
	}
	if n == len(f.buffer) && errors.Is(f.err, io.EOF) {
		f.err = nil // so that a file always ends with a short block, however it is read
	}
	digest := sha256.Sum256(f.buffer[:n])
	known := f.of.blocks[f.name]
	switch {
	case f.next < len(known) && known[f.next] == digest: // it is as it was
	case f.next == len(known) && !f.of.frozen:
		f.of.blocks[f.name] = append(known, digest)
	default:
		f.err = &fs.PathError{Op: "read", Path: f.name, Err: errChanged}
		return
	}
	f.rest = f.buffer[:n]
	f.next++
}
