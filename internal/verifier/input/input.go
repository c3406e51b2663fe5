// Package input opens evidence, and tells by its content whether it is a folder, a
// zip file or one JSON file.
//
// Most of it is about zip files. An auditor verifies a zip file, and then reads it with
// another program. If the two found different files in it, the verdict would be about
// something that the auditor never sees. So a zip file is refused unless it can be read
// in one way only: zip.go checks its layout, names.go its entries' names, and unpack.go
// that each entry's data are exactly what the directory states.
package input

import (
	"archive/zip"
	"bufio"
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"

	"github.com/deedlog/deedlog/internal/sys/remedy"
	"github.com/deedlog/deedlog/internal/sys/usertext"
)

// A Container has either Files or JSON.
type Container struct {
	Files fs.FS
	JSON  io.Reader

	file        *os.File
	done, total int64
	progress    func(done, total int64)
}

// Open opens the evidence at path. progress, if set, is told how much of JSON has been read.
func Open(path string, progress func(done, total int64)) (*Container, error) {
	info, err := os.Stat(path)
	if err != nil {
		return nil, err
	}
	if info.IsDir() {
		return &Container{Files: os.DirFS(path)}, nil
	}
	c := &Container{total: info.Size(), progress: progress}
	c.file, err = os.Open(path)
	if err != nil {
		return nil, err
	}
	if err := c.identify(path, c.file, info.Mode().IsRegular()); err != nil {
		c.Close()
		return nil, err
	}
	return c, nil
}

// Of is [Open] for a file that has no path, as in a browser. The name is for messages.
func Of(name string, file *io.SectionReader, progress func(done, total int64)) (*Container, error) {
	c := &Container{total: file.Size(), progress: progress}
	if err := c.identify(name, file, true); err != nil {
		return nil, err
	}
	return c, nil
}

type readable interface {
	io.Reader
	io.ReaderAt
}

// identify sets JSON or Files.
func (c *Container) identify(path string, file readable, isRegular bool) error {
	// The start decides, so that nobody reads a capsule while a zip behind it is checked.
	text := bufio.NewReader(usertext.NewReader(io.TeeReader(file, c)))
	start, err := text.Peek(1)
	if err != nil && !errors.Is(err, io.EOF) {
		return err
	}
	if len(start) == 0 {
		return fmt.Errorf("%s is empty; the command that wrote it may have failed, so get it again", path)
	}
	if bytes.ContainsAny(start, "{ \t\r\n") {
		c.JSON = text
		return nil
	}

	zipped, err := zip.NewReader(file, c.total)
	if errors.Is(err, zip.ErrFormat) || !isRegular {
		return remedy.GiveEvidence.For(fmt.Errorf("%s is not a folder, a whole zip file or a JSON object", path))
	}
	if err != nil {
		return err
	}
	if err := checkZip(file, c.total, zipped); err != nil {
		return fmt.Errorf("%s %w; unpack it, and check the folder", path, err)
	}
	c.Files = newUnpacker(zipped)
	return nil
}

// CheckRest refuses a zip file that is damaged in what has not been read. A verdict stands only after it.
func (c *Container) CheckRest(ctx context.Context) error {
	if u, ok := c.Files.(*unpacker); ok {
		return u.checkRest(ctx)
	}
	return nil
}

// Write counts the bytes that have been read.
func (c *Container) Write(p []byte) (int, error) {
	c.done += int64(len(p))
	if c.progress != nil {
		c.progress(c.done, c.total)
	}
	return len(p), nil
}

// Close ends the reading.
func (c *Container) Close() {
	if c.file != nil {
		_ = c.file.Close() // it was only read
	}
}

// Drain reads r to its end, or until ctx ends, and returns how many bytes that was.
func Drain(ctx context.Context, r io.Reader) (size int64, err error) {
	for {
		n, err := io.Copy(io.Discard, io.LimitReader(r, 1<<20))
		if err != nil {
			return 0, err
		}
		if err := ctx.Err(); err != nil {
			return 0, err
		}
		if n == 0 {
			return size, nil
		}
		size += n
	}
}
