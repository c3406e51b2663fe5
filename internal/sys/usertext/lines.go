package usertext

import (
	"bufio"
	"bytes"
	"errors"
	"io"
	"iter"
)

// A Line is a line of a file that is not blank.
type Line struct {
	Number int    // from 1, blank lines included
	Text   []byte // without its LF or CR LF; the caller may keep it
	// Unterminated is set on a last line with no LF, which may still be growing.
	Unterminated bool
	// TooLong is set, and Text is nil, for a line past the limit.
	TooLong bool
}

// Lines yields the lines of r, decoded as by [NewReader], as soon as each has
// arrived. A line over limit bytes is yielded at once, and its rest is skipped.
func Lines(r io.Reader, limit int) iter.Seq2[Line, error] {
	return func(yield func(Line, error) bool) {
		in := bufio.NewReaderSize(NewReader(r), 64<<10)
		for number := 1; ; number++ {
			number += skipLineFeeds(in)
			text, err := ReadLine(in, limit+len("\r\n"))
			atEnd := errors.Is(err, io.EOF)
			cut := errors.Is(err, bufio.ErrBufferFull)
			if err != nil && !atEnd && !cut {
				yield(Line{}, err)
				return
			}
			text = bytes.TrimPrefix(text, []byte("\ufeff")) // as where two files were joined
			line := Line{Number: number, Text: bytes.TrimRight(text, "\r\n"), Unterminated: atEnd}
			if cut || len(line.Text) > limit {
				line.Text, line.TooLong = nil, true
			}
			isBlank := !line.TooLong && len(bytes.TrimSpace(line.Text)) == 0
			if !isBlank && !yield(line, nil) {
				return
			}
			if atEnd {
				return
			}
			if cut {
				err = SkipLine(in)
			}
			if err != nil && !errors.Is(err, io.EOF) {
				yield(Line{}, err)
				return
			}
		}
	}
}

// skipLineFeeds passes over the empty lines that have arrived, and counts them.
func skipLineFeeds(in *bufio.Reader) int {
	arrived, _ := in.Peek(in.Buffered())
	n, _ := in.Discard(len(arrived) - len(bytes.TrimLeft(arrived, "\n")))
	return n
}

// ReadLine reads through the next LF, or stops with [bufio.ErrBufferFull] and no text
// once it has more than limit bytes.
func ReadLine(in *bufio.Reader, limit int) (text []byte, err error) {
	var parts [][]byte // joined once, for a slice that grows is copied five times over
	for size := 0; size <= limit; {
		part, err := in.ReadSlice('\n')
		if !errors.Is(err, bufio.ErrBufferFull) {
			return bytes.Join(append(parts, part), nil), err
		}
		parts = append(parts, bytes.Clone(part))
		size += len(part)
	}
	return nil, bufio.ErrBufferFull
}

// SkipLine discards the rest of a line at which [ReadLine] stopped.
func SkipLine(in *bufio.Reader) error {
	for {
		if _, err := in.ReadSlice('\n'); !errors.Is(err, bufio.ErrBufferFull) {
			return err
		}
	}
}
