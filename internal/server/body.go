package server

import (
	"bytes"
	"compress/gzip"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/deedlog/deedlog/internal/api"
	"github.com/deedlog/deedlog/internal/format"
	"github.com/deedlog/deedlog/internal/sys/errkind"
	"github.com/deedlog/deedlog/internal/sys/usertext"
)

// What a request is taken to need of memory, on its way to the database.
const (
	costOfByte   = 6
	costOfPart   = 256
	costOfRecord = 4 << 10
)

var errBodyTooLarge = tooLarge("the request is over the limit of 64 MiB after decompression; send less at a time")

func (r *request) readBody() error {
	if r.isGRPC {
		return r.readMessage()
	}
	if r.ContentLength > api.MaxBody {
		return errBodyTooLarge
	}
	if err := r.expect(r.ContentLength * costOfByte); err != nil {
		return err
	}
	return r.readEncoded(http.MaxBytesReader(r.w, r.Body, api.MaxBody), r.Header.Get("Content-Encoding"))
}

// readEncoded gives the request its body, without compression.
func (r *request) readEncoded(in io.Reader, encoding string) (err error) {
	switch strings.ToLower(encoding) {
	case "", "identity":
	case "gzip":
		unpacked, err := gzip.NewReader(in)
		if errors.Is(err, io.EOF) {
			return nil
		}
		if err != nil {
			return unreadable(err)
		}
		in = unpacked
	default:
		return unsupported("the encoding %.40q is not supported; use gzip or none", encoding)
	}
	r.body, err = r.readAll(in, costOfByte)
	return err
}

// readAll reserves memory as a body comes, so that a slow sender holds little.
func (r *request) readAll(in io.Reader, costOfByte int64) ([]byte, error) {
	var body bytes.Buffer
	for {
		// Once a sender has shown that it sends, room for the rest spares copies.
		if rest := r.ContentLength - int64(body.Len()); body.Len() > 0 && 0 < rest && rest <= 16*int64(body.Len()) {
			body.Grow(int(rest) + bytes.MinRead)
		}
		n, err := io.CopyN(&body, in, 32<<10)
		if body.Len() > api.MaxBody {
			return nil, errBodyTooLarge
		}
		if err := r.reserve(n * costOfByte); err != nil {
			return nil, err
		}
		if errors.Is(err, io.EOF) {
			return body.Bytes(), nil
		}
		if err != nil {
			return nil, unreadable(err)
		}
	}
}

func unsupported(text string, args ...any) error {
	return refusal{http.StatusUnsupportedMediaType, "unsupported", fmt.Errorf(text, args...)}
}

func unreadable(err error) error {
	if _, over := errors.AsType[*http.MaxBytesError](err); over {
		return errBodyTooLarge
	}
	if errors.Is(err, os.ErrDeadlineExceeded) {
		// Not 408, which exporters do not retry.
		return refusal{http.StatusTooManyRequests, "too-slow", fmt.Errorf("the body did not come within %v; send it again", bodyTimeout)}
	}
	return errkind.Invalid.Errorf("the body cannot be read to its end: %w", err)
}

// decode parses a request of the API. No body is the empty object.
func decode[T any](r *request) (v T, err error) {
	const maxValues = 1_000_000
	text := usertext.Decode(r.body)
	if len(bytes.TrimSpace(text)) == 0 {
		return v, nil
	}
	values, err := countValues(text, maxValues)
	if err != nil {
		return v, err
	}
	if values > maxValues {
		return v, tooLarge("the request is over the limit of %s JSON values; send less at a time", usertext.Number(maxValues))
	}
	if err := r.reserve(int64(values) * costOfPart); err != nil {
		return v, err
	}
	return v, errkind.Invalid.Mark(format.Decode(text, &v))
}

// countValues leaves out what is within an event's meta, which is kept as text. It
// refuses meta or attrs that would take long to be found too large.
func countValues(text []byte, limit int) (n int, err error) {
	if atMost, areFew := fewValues(text); areFew {
		return atMost, nil
	}
	dec := jsontext.NewDecoder(bytes.NewBuffer(text), jsontext.AllowDuplicateNames(true))
	for n <= limit {
		token, err := dec.ReadToken()
		if errors.Is(err, io.EOF) {
			break
		}
		if err != nil {
			return n, errkind.Invalid.Mark(format.Plain(err))
		}
		if token.Kind() == '}' || token.Kind() == ']' {
			continue
		}
		within, index := dec.StackIndex(dec.StackDepth())
		isMemberName := within == '{' && index%2 == 1
		if !isMemberName {
			n++
			continue
		}
		const itemDepth = 3 // the request, its list, and an event or step in that
		if dec.StackDepth() != itemDepth {
			continue
		}
		name := token.String()
		if name != "meta" && name != "attrs" {
			continue
		}
		value, _ := dec.ReadValue() // decode reports a value that is malformed
		if len(value) > format.MaxLine {
			return n, errkind.Invalid.Errorf("%s is %d bytes, over the limit of 64 KiB; record a hash of large data instead",
				name, len(value))
		}
		if name == "attrs" {
			n += countTokens(value) / 2 // a member is two tokens, and each member is decoded
		}
	}
	return n, nil
}

// fewValues spares a hook's step from being parsed twice. Each value but the outermost follows a comma, or is the first
// in a list or an object.
func fewValues(text []byte) (atMost int, areFew bool) {
	if len(text) > 4<<10 {
		return 0, false
	}
	atMost = 1 + bytes.Count(text, []byte(",")) + bytes.Count(text, []byte("[")) + bytes.Count(text, []byte("{"))
	return atMost, atMost <= 64
}

func countTokens(text []byte) (n int) {
	dec := jsontext.NewDecoder(bytes.NewBuffer(text), jsontext.AllowDuplicateNames(true))
	for {
		if _, err := dec.ReadToken(); err != nil {
			return n
		}
		n++
	}
}

// admit refuses a batch that is too long, and reserves memory for it.
func (r *request) admit(n int, what string) error {
	if n > api.MaxBatch {
		return tooLarge("the request is over the limit of %s %s; send fewer at a time", usertext.Number(api.MaxBatch), what)
	}
	return r.reserve(int64(n) * costOfRecord)
}
