// Package sse splits a stream of server-sent events for a relay. Unlike the parsers of that format, it keeps the bytes.
package sse

import (
	"bufio"
	"bytes"
	"errors"
	"io"
)

// ErrTooLong is the error for an event that is over a reader's limit.
var ErrTooLong = errors.New("an event is too long")

// A Piece is an event from its first line of data through its end, or else one line that stands before any data.
type Piece struct {
	Raw []byte
	// Data has a line feed after each line. It is nil for a piece that has none.
	Data []byte
	// Event is the value of the field of that name, if the piece has one.
	Event string
	// EndsLineBreak is set for the LF of a line that was returned at its CR. It is no blank line.
	EndsLineBreak bool
}

// A Reader returns pieces which together are the whole stream.
type Reader struct {
	in      *bufio.Reader
	limit   int
	afterCR bool
	begun   bool
}

// NewReader returns a reader of events that have about limit bytes at most.
func NewReader(in io.Reader, limit int) *Reader {
	return &Reader{in: bufio.NewReaderSize(in, 16<<10), limit: limit}
}

// HasMore reports whether bytes have arrived that are in no piece yet.
func (r *Reader) HasMore() bool { return r.in.Buffered() > 0 }

// Next waits for no byte after its piece. With an error it returns what has come of the last one.
func (r *Reader) Next() (p Piece, err error) {
	for {
		start := len(p.Raw)
		p.Raw, err = r.appendLine(p.Raw)
		if errors.Is(err, ErrTooLong) {
			return Piece{}, err
		}
		line := p.Raw[start:]
		endsCRLF := r.afterCR && string(line) == "\n"
		r.afterCR = bytes.HasSuffix(line, []byte("\r"))
		line = bytes.TrimRight(line, "\r\n")
		if !r.begun {
			line = bytes.TrimPrefix(line, []byte("\ufeff"))
			r.begun = true
		}
		switch field, value, _ := bytes.Cut(line, []byte(":")); string(field) {
		case "data":
			p.Data = append(p.Data, bytes.TrimPrefix(value, []byte(" "))...)
			p.Data = append(p.Data, '\n')
		case "event":
			p.Event = string(bytes.TrimSpace(value))
		}
		isBlank := len(line) == 0 && !endsCRLF
		if p.Data == nil || isBlank || err != nil {
			p.EndsLineBreak = endsCRLF && p.Data == nil
			return p, err
		}
	}
}

// appendLine reads through the next CR or LF.
func (r *Reader) appendLine(raw []byte) ([]byte, error) {
	for len(raw) <= r.limit {
		if _, err := r.in.Peek(1); err != nil {
			return raw, err
		}
		chunk, _ := r.in.Peek(r.in.Buffered())
		end := bytes.IndexAny(chunk, "\r\n")
		if end >= 0 {
			chunk = chunk[:end+1]
		}
		raw = append(raw, chunk...)
		if _, err := r.in.Discard(len(chunk)); err != nil || end >= 0 {
			return raw, err
		}
	}
	return nil, ErrTooLong
}
