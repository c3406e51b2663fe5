package verify

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"io"
	"io/fs"
	"iter"

	"github.com/deedlog/deedlog/internal/format"
)

// files reads the evidence in bounded memory.
type files struct {
	fs          fs.FS
	done, total int64
	progress    func(done, total int64)
	buffer      *bufio.Reader
}

// unreadable tells a file that the system would not let us read, about which
// there is no verdict, from a zip entry that does not unpack, which is damage.
func unreadable(err error) bool {
	_, fromSystem := errors.AsType[*fs.PathError](err)
	return fromSystem || errors.Is(err, context.Canceled) || errors.Is(err, context.DeadlineExceeded)
}

func (f *files) manifest(name string) (*format.Manifest, error) {
	file, err := f.fs.Open(name)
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
	return format.ParseManifest(text)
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
