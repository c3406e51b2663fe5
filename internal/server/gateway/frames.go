package gateway

import (
	"bytes"
	"errors"
	"io"
	"net/http"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/deedlog/deedlog/internal/source/modelapi"
	"github.com/deedlog/deedlog/internal/sys/sse"
)

// A framer splits a stream into frames, which together are all of its bytes.
type framer interface {
	// next returns a frame, and its data if it has any. With an error it returns what came last.
	next() (raw, data []byte, err error)
	// hasMore reports whether a further frame has begun to arrive.
	hasMore() bool
	// failure returns what ends the stream with an error, after the frames that the client has got.
	failure(message string) []byte
}

// events are server-sent events.
type events struct {
	in  *sse.Reader
	api modelapi.API
}

func newEvents(in io.Reader, api modelapi.API) framer {
	return events{sse.NewReader(in, maxReply), api}
}

func (e events) hasMore() bool                 { return e.in.HasMore() }
func (e events) failure(message string) []byte { return e.api.ErrorEvent(message) }

// next keeps an event's name with its data. A comment, which may be a ping, is a frame of its own.
func (e events) next() (raw, data []byte, err error) {
	for len(raw) <= maxReply {
		piece, err := e.in.Next()
		if errors.Is(err, sse.ErrTooLong) {
			break
		}
		line := bytes.TrimSpace(piece.Raw)
		isLoneComment := raw == nil && bytes.HasPrefix(line, []byte(":"))
		raw = append(raw, piece.Raw...)
		switch {
		case piece.Data != nil:
			return raw, piece.Data, err
		case isLoneComment:
			return raw, nil, err
		case len(line) == 0 && piece.EndsLineBreak && len(raw) > len(piece.Raw):
		case len(line) == 0 || err != nil:
			return raw, strayText(raw), err
		}
	}
	return nil, nil, errLongReply
}

// strayText returns lines that have no data, unless they are fields of an event. They may be a reply in another form.
func strayText(lines []byte) []byte {
	for line := range bytes.FieldsFuncSeq(bytes.TrimPrefix(lines, []byte("\ufeff")), isLineBreak) {
		switch field, _, _ := bytes.Cut(line, []byte(":")); string(field) {
		case "", "event", "id", "retry":
		default:
			return lines
		}
	}
	return nil
}

func isLineBreak(r rune) bool { return r == '\r' || r == '\n' }

// An array is a JSON array whose items come one by one, as Gemini's do unless it is asked for events.
type array struct {
	dec *jsontext.Decoder
	// read has what the decoder has read and is in no frame yet, from the offset start on.
	read    bytes.Buffer
	start   int64
	in      io.Reader
	inError error
}

func newArray(in io.Reader) framer {
	a := &array{in: in}
	a.dec = jsontext.NewDecoder(a, jsontext.AllowInvalidUTF8(true), jsontext.AllowDuplicateNames(true))
	return a
}

// Read is for the decoder.
func (a *array) Read(p []byte) (int, error) {
	if a.read.Len() > maxReply {
		a.inError = errLongReply
	}
	if a.inError != nil {
		return 0, a.inError
	}
	n, err := a.in.Read(p)
	a.read.Write(p[:n])
	a.inError = err
	return n, err
}

func (a *array) hasMore() bool { return len(bytes.Trim(a.dec.UnreadBuffer(), ", \t\r\n")) > 0 }

func (a *array) next() (raw, data []byte, err error) {
	for {
		kind := a.dec.PeekKind()
		isBracket := kind == '[' && a.dec.StackDepth() == 0 || kind == ']'
		if !isBracket {
			break
		}
		// The first bracket goes with the first item, and the last with the end.
		if _, err := a.dec.ReadToken(); err != nil {
			return a.rest(err)
		}
	}
	value, err := a.dec.ReadValue()
	if err != nil {
		return a.rest(err)
	}
	end := a.dec.InputOffset()
	raw = bytes.Clone(a.read.Next(int(end - a.start)))
	a.start = end
	return raw, raw[len(raw)-len(value):], nil
}

// rest returns all that is left as one frame, which has data if it is not the array's end.
func (a *array) rest(cause error) (raw, data []byte, err error) {
	_, _ = io.Copy(io.Discard, a) // which keeps its error
	if errors.Is(a.inError, errLongReply) {
		return nil, nil, errLongReply
	}
	raw = a.read.Bytes()
	if !errors.Is(cause, io.EOF) && len(bytes.Trim(raw, "[], \t\r\n")) > 0 {
		data = raw
	}
	return raw, data, a.inError
}

// failure does not close the array, so that no client takes it for whole.
func (a *array) failure(message string) []byte {
	return append([]byte("\n,"), modelapi.Gemini.Error(http.StatusServiceUnavailable, message)...)
}
