package mcpproxy

import (
	"errors"
	"io"

	"github.com/deedlog/deedlog/internal/sys/sse"
)

var errLongMessage = errors.New("the server's message is over the limit of 256 MiB")

// That transport's first event has an address, with the session's id in it, at
// which the client would go past the proxy.
var errOlderTransport = errors.New("the server speaks HTTP+SSE, which is not supported; " +
	"give --upstream its Streamable HTTP endpoint")

// An eventStream passes server-sent events on byte for byte, each once admit has taken its data.
type eventStream struct {
	io.Closer
	in    *sse.Reader
	admit func(data []byte) error
	warn  func(error)

	ready []byte
	err   error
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

func (s *eventStream) next() (raw []byte, err error) {
	piece, err := s.in.Next()
	switch {
	case errors.Is(err, sse.ErrTooLong):
		return nil, errLongMessage
	case piece.Event == "endpoint":
		return nil, errOlderTransport
	case piece.Data == nil:
		return piece.Raw, err
	}
	if err := s.admit(piece.Data); err != nil {
		return nil, err
	}
	return piece.Raw, err
}
