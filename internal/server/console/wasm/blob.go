//go:build js

package main

import (
	"errors"
	"io"
	"io/fs"
	"sync"
	"syscall/js"
)

// A blob is a file that the browser holds.
type blob struct {
	name  string
	value js.Value
	size  int64

	// Each call into the browser is slow, so the last block is kept.
	mu         sync.Mutex
	block      []byte
	blockStart int64
}

const blockSize = 1 << 20

var errUnreadable = errors.New("it cannot be read; if it has changed or moved, choose it again")

func newBlob(name string, value js.Value) *blob {
	return &blob{name: name, value: value, size: int64(value.Get("size").Float())}
}

func (b *blob) ReadAt(p []byte, offset int64) (n int, err error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	for n < len(p) {
		at := offset + int64(n)
		if at >= b.size {
			return n, io.EOF
		}
		start := at - at%blockSize
		if b.block == nil || b.blockStart != start {
			if err := b.load(start); err != nil {
				return n, &fs.PathError{Op: "read", Path: b.name, Err: err}
			}
		}
		n += copy(p[n:], b.block[at-start:])
	}
	return n, nil
}

func (b *blob) load(start int64) (err error) {
	defer func() {
		if recover() != nil { // the browser has thrown
			err = errUnreadable
		}
	}()
	end := min(start+blockSize, b.size)
	buffer := js.Global().Get("FileReaderSync").New().Call("readAsArrayBuffer", b.value.Call("slice", start, end))
	block := bytesOf(js.Global().Get("Uint8Array").New(buffer))
	if int64(len(block)) != end-start {
		return errUnreadable
	}
	b.block, b.blockStart = block, start
	return nil
}
