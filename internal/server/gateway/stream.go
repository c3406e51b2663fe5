package gateway

import (
	"errors"
	"io"
	"net/http"

	"github.com/deedlog/deedlog/internal/source"
)

// A stream passes a reply on as it comes. From the first event that makes a step, it holds back what has
// arrived until those steps are durable. Events that arrive together so share one write.
type stream struct {
	io.Closer
	*Exchange
	frames framer

	ready, held []byte
	steps       []source.Step
	// err follows what is ready.
	err error
}

func (x *Exchange) stream(response *http.Response, frames framer) {
	response.Body = &stream{Closer: response.Body, Exchange: x, frames: frames}
	// An error may take the place of the rest.
	response.ContentLength = -1
	response.Header.Del("Content-Length")
}

func (s *stream) Read(p []byte) (int, error) {
	for len(s.ready) == 0 && s.err == nil {
		s.advance()
	}
	if len(s.ready) == 0 {
		return 0, s.err
	}
	n := copy(p, s.ready)
	s.ready = s.ready[n:]
	return n, nil
}

// Close keeps the steps whose bytes the client has not waited for.
func (s *stream) Close() error {
	if err := s.recorder.record(s.steps); err != nil {
		s.fail(err)
	}
	s.steps = nil
	return s.Closer.Close()
}

func (s *stream) mustHold() bool { return s.steps != nil || s.reply.IsMidCall() }

// advance reads what has arrived, or waits for one frame. What is ready leaves before any write.
func (s *stream) advance() {
	const enough = 32 << 10
	isDue := s.steps != nil && !s.reply.IsMidCall() && (!s.frames.hasMore() || len(s.held) > enough)
	if isDue {
		s.release()
		return
	}
	for s.err == nil {
		s.takeFrame()
		if !s.frames.hasMore() || len(s.ready)+len(s.held) > enough {
			return
		}
	}
}

func (s *stream) takeFrame() {
	raw, data, err := s.frames.next()
	if data != nil {
		s.steps = append(s.steps, s.reply.Event(data)...)
	}
	if s.mustHold() {
		s.held = append(s.held, raw...)
	} else {
		s.ready = append(append(s.ready, s.held...), raw...)
		s.held = nil
	}
	if err != nil {
		s.end(err)
		return
	}
	kept := int64(len(s.held) + s.reply.Size())
	if kept > maxReply {
		s.end(errLongReply)
	} else if err := s.server.Hold(2 * kept); err != nil {
		s.stop(err)
	}
}

// release records the steps, and then lets their bytes go.
func (s *stream) release() {
	err := s.recorder.record(s.steps)
	s.steps = nil
	if err != nil {
		s.stop(err)
		return
	}
	s.ready = append(s.ready, s.held...)
	s.held = nil
}

// end takes the end of the provider's stream. If that has broken off, so does the client's.
func (s *stream) end(cause error) {
	s.steps = append(s.steps, s.endReply()...)
	s.release()
	switch {
	case s.err != nil:
	case errors.Is(cause, io.EOF):
		s.err = io.EOF
	case errors.Is(cause, errLongReply):
		s.stop(s.blame(cause))
	default:
		s.fail(s.blame(cause))
		s.err = cause
	}
}

// stop ends the stream with an error in the place of what was held.
func (s *stream) stop(err error) {
	s.fail(err)
	s.held = nil
	s.ready = append(s.ready, s.frames.failure(s.server.Explain(err))...)
	s.err = io.EOF
}
