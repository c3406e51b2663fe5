package verify

import (
	"bufio"
	"bytes"
	"context"
	"crypto/sha256"
	"errors"
	"io"
	"io/fs"
	"iter"
	"path"

	"github.com/deedlog/deedlog/internal/format"
	"github.com/deedlog/deedlog/internal/verifier/input"
)

// files reads the evidence in bounded memory.
type files struct {
	fs          fs.FS
	done, total int64
	progress    func(done, total int64)
	buffer      *bufio.Reader
}

// isUnreadable tells a file that cannot be read or unpacked, about which there is
// no verdict, from one whose content is wrong.
func isUnreadable(err error) bool {
	_, fromSystem := errors.AsType[*fs.PathError](err)
	return fromSystem || errors.Is(err, context.Canceled) || errors.Is(err, context.DeadlineExceeded)
}

func (f *files) readManifest(name string) (*format.Manifest, error) {
	text, err := f.readSmall(name)
	if err != nil {
		return nil, err
	}
	return format.ParseManifest(text)
}

// open refuses what could block, or lead elsewhere once it is unpacked.
func (f *files) open(name string) (fs.File, error) {
	info, err := fs.Lstat(f.fs, name)
	if err != nil {
		return nil, err
	}
	folder, err := fs.Lstat(f.fs, path.Dir(name))
	if err != nil {
		return nil, err
	}
	if !info.Mode().IsRegular() || !folder.IsDir() {
		return nil, errors.New("it is not a regular file")
	}
	return f.fs.Open(name)
}

func (f *files) readSmall(name string) ([]byte, error) {
	file, err := f.open(name)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	text, err := io.ReadAll(io.LimitReader(file, format.MaxLine+1))
	if err != nil {
		return nil, err
	}
	if len(text) > format.MaxLine {
		return nil, errors.New("it is over the limit of 1 MiB")
	}
	return text, nil
}

// readDocument fails unless a package's file is as listed. It returns the start of the report,
// and the whole of an OSCAL document, from the one reading that was hashed.
func (f *files) readDocument(ctx context.Context, name string, listed format.PackageFile) (head []byte, err error) {
	file, err := f.open(name)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	headSize := int64(1 << 10)
	if path.Dir(listed.Name) == format.PackageOSCAL {
		headSize = format.MaxOSCAL
	}
	digest := sha256.New()
	in := io.TeeReader(io.LimitReader(file, listed.Size+1), digest)
	head, err = io.ReadAll(io.LimitReader(in, headSize))
	if err != nil {
		return nil, err
	}
	restSize, err := input.Drain(ctx, in)
	if err != nil {
		return nil, err
	}
	if int64(len(head))+restSize != listed.Size || format.Hash(digest.Sum(nil)) != listed.SHA256 {
		return nil, errors.New("its size or SHA-256 is not the one that was sealed")
	}
	return head, nil
}

// lines yields a file's lines with their LF, and copies every byte to digest. It
// sets *failure if it cannot read to the end.
func (f *files) lines(ctx context.Context, name string, digest io.Writer, failure *error) iter.Seq[[]byte] {
	return func(yield func([]byte) bool) {
		file, err := f.fs.Open(name)
		if err != nil {
			*failure = err
			return
		}
		defer file.Close()
		if f.buffer == nil {
			f.buffer = bufio.NewReaderSize(nil, format.MaxLine+1)
		}
		f.buffer.Reset(io.TeeReader(file, io.MultiWriter(digest, f)))
		for err == nil {
			var line []byte
			line, err = f.readLine()
			if len(line) > 0 && !yield(line) {
				return
			}
			if err == nil {
				err = ctx.Err()
			}
		}
		if !errors.Is(err, io.EOF) {
			*failure = err
		}
	}
}

// readLine returns the next line. Of a line past the limit it returns just enough to show that.
func (f *files) readLine() ([]byte, error) {
	line, err := f.buffer.ReadSlice('\n')
	line = bytes.Clone(line)
	for errors.Is(err, bufio.ErrBufferFull) {
		_, err = f.buffer.ReadSlice('\n')
	}
	return line, err
}

// Write counts the bytes that have been read.
func (f *files) Write(p []byte) (int, error) {
	f.done += int64(len(p))
	if f.progress != nil {
		f.progress(f.done, f.total)
	}
	return len(p), nil
}
