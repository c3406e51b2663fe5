package mcpproxy

import (
	"bufio"
	"bytes"
	"errors"
	"io"

	"github.com/deedlog/deedlog/internal/source"
)

var errLongMessage = errors.New("the server's message is over the limit of 256 MiB")

// That transport's first event has an address, with the session's id in it, at
// which the client would go past the proxy.
var errOlderTransport = errors.New("the server speaks HTTP+SSE, which is not supported; " +
	"give --upstream its Streamable HTTP endpoint")

// An eventStream passes server-sent events on byte for byte, each once admit has
// taken its data. Parsers of that format do not keep the bytes.
type eventStream struct {
	io.Closer
	in    *bufio.Reader
	admit func(data []byte) error
	warn  func(error)

	ready   []byte
	err     error
	afterCR bool
	begun   bool
}

func (s *eventStream) Read(p []byte) (int, error) {
	for len(s.ready) == 0 && s.err == nil {
		s.ready, s.err = s.next()
		if errors.Is(s.err, errOlderTransport) || errors.Is(s.err, errLongMessage) {
			s.warn(s.err)
		}
	}
	if len(s.ready) == 0 {
		return 0, s.err
	}
	n := copy(p, s.ready)
	s.ready = s.ready[n:]
	return n, nil
}

// next returns a whole event, or at once a line that comes before any data.
func (s *eventStream) next() (raw []byte, err error) {
	var data []byte
	for {
		start := len(raw)
		raw, err = s.appendLine(raw)
		if errors.Is(err, errLongMessage) {
			return nil, err
		}
		line := raw[start:]
		endsCRLF := s.afterCR && string(line) == "\n"
		s.afterCR = bytes.HasSuffix(line, []byte("\r"))
		line = bytes.TrimRight(line, "\r\n")
		if !s.begun {
			line = bytes.TrimPrefix(line, []byte("\ufeff"))
			s.begun = true
		}
		field, value, _ := bytes.Cut(line, []byte(":"))
		if string(field) == "data" {
			data = append(append(data, bytes.TrimPrefix(value, []byte(" "))...), '\n')
		}
		if string(field) == "event" && string(bytes.TrimSpace(value)) == "endpoint" {
			return nil, errOlderTransport
		}
		if data == nil {
			return raw, err
		}
		isBlank := len(line) == 0 && !endsCRLF
		if err != nil || isBlank {
			if err := s.admit(data); err != nil {
				return nil, err
			}
			return raw, err
		}
	}
}

// appendLine reads through the next CR or LF, and waits for no byte after it.
func (s *eventStream) appendLine(raw []byte) ([]byte, error) {
	for len(raw) <= source.MaxLine {
		if _, err := s.in.Peek(1); err != nil {
			return raw, err
		}
		chunk, _ := s.in.Peek(s.in.Buffered())
		end := bytes.IndexAny(chunk, "\r\n")
		if end >= 0 {
			chunk = chunk[:end+1]
		}
		raw = append(raw, chunk...)
		if _, err := s.in.Discard(len(chunk)); err != nil || end >= 0 {
			return raw, err
		}
	}
	return nil, errLongMessage
}
