package verify

import (
	"bufio"
	"bytes"
	"cmp"
	"context"
	"crypto/sha256"
	"errors"
	"io"
	"io/fs"
	"iter"
	"path"

	"github.com/deedlog/deedlog/internal/format"
)

// files reads the evidence in bounded memory.
type files struct {
	fs          fs.FS
	done, total int64
	progress    func(done, total int64)
	buffer      *bufio.Reader
}

// unreadable tells a file that cannot be read or unpacked, about which there is
// no verdict, from one whose content is wrong.
func unreadable(err error) bool {
	_, fromSystem := errors.AsType[*fs.PathError](err)
	return fromSystem || errors.Is(err, context.Canceled) || errors.Is(err, context.DeadlineExceeded)
}

func (f *files) manifest(name string) (*format.Manifest, error) {
	text, err := f.small(name)
	if err != nil {
		return nil, err
	}
	return format.ParseManifest(text)
}

// open refuses what could block, or lead elsewhere once it is unpacked.
func (f *files) open(name string) (fs.File, error) {
	if info, err := fs.Lstat(f.fs, name); err != nil {
		return nil, err
	} else if folder, err := fs.Lstat(f.fs, path.Dir(name)); err != nil {
		return nil, err
	} else if !info.Mode().IsRegular() || !folder.IsDir() {
		return nil, errors.New("it is not a regular file")
	}
	return f.fs.Open(name)
}

func (f *files) small(name string) ([]byte, error) {
	file, err := f.open(name)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	text, err := io.ReadAll(io.LimitReader(file, format.MaxLine+1))
	if err == nil && len(text) > format.MaxLine {
		err = errors.New("it is over the limit of 1 MiB")
	}
	return text, err
}

// document reports whether a package's file is as listed. It returns the start of the report,
// and the whole of an OSCAL document, from the one reading that was hashed.
func (f *files) document(ctx context.Context, name string, listed format.PackageFile) (head []byte, same bool, err error) {
	file, err := f.open(name)
	if err != nil {
		return nil, false, err
	}
	defer file.Close()
	keep := int64(1 << 10)
	if path.Dir(listed.Name) == format.PackageOSCAL {
		keep = format.MaxOSCAL
	}
	digest := sha256.New()
	in := io.TeeReader(io.LimitReader(file, listed.Size+1), digest)
	head, err = io.ReadAll(io.LimitReader(in, keep))
	size := int64(len(head))
	for n := size; err == nil && n > 0; size += n {
		n, err = io.Copy(io.Discard, io.LimitReader(in, 1<<20))
		err = cmp.Or(err, ctx.Err())
	}
	return head, size == listed.Size && format.Hash(digest.Sum(nil)) == listed.SHA256, err
}

// lines yields a file's lines with their LF, and copies every byte to digest. Of
// a line past the limit it yields just enough to show that. It sets *failure if
// it cannot read to the end.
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
			line, err = f.buffer.ReadSlice('\n')
			line = bytes.Clone(line)
			for errors.Is(err, bufio.ErrBufferFull) {
				_, err = f.buffer.ReadSlice('\n')
			}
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

// Write counts the bytes that have been read.
func (f *files) Write(p []byte) (int, error) {
	if f.done += int64(len(p)); f.progress != nil {
		f.progress(f.done, f.total)
	}
	return len(p), nil
}
