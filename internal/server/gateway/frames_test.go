package gateway

import (
	"errors"
	"io"
	"strings"
	"testing"
	"testing/iotest"

	"github.com/deedlog/deedlog/internal/source/modelapi"
	. "github.com/deedlog/deedlog/internal/testkit"
	"github.com/deedlog/deedlog/internal/testkit/fuzzing"
)

// framed returns all bytes of a stream's frames, and their data with a | after each.
func framed(t *testing.T, frames framer) (raw, data string) {
	for {
		moreRaw, moreData, err := frames.next()
		raw += string(moreRaw)
		if text := strings.TrimSpace(string(moreData)); text != "" {
			data += text + "|"
		}
		if errors.Is(err, io.EOF) {
			return raw, data
		}
		OK(t, err)
	}
}

func TestAnEventsNameWaitsForItsDataAndAPingDoesNot(t *testing.T) {
	for _, end := range []string{"\n", "\r\n", "\r"} {
		stream := strings.ReplaceAll(": ping\nevent: a\ndata: 1\n\n", "\n", end)
		frames := newEvents(iotest.OneByteReader(strings.NewReader(stream)), modelapi.Messages)
		var got []string
		for len(got) < 2 {
			raw, _, err := frames.next()
			OK(t, err)
			if words := strings.Fields(string(raw)); len(words) > 0 {
				got = append(got, strings.Join(words, " "))
			}
		}
		Equal(t, strings.Join(got, "|"), ": ping|event: a data: 1", "the frames")
	}
}

// FuzzFrames requires that frames keep every byte, and that their data does not depend on how the bytes arrive.
func FuzzFrames(f *testing.F) {
	seeds := []string{"\ufeffevent: a\r\ndata: 1\r\n\r\n: ping\n\nstray\n\ndata: 2", "[{\"a\":[1]}\r\n,{}\n]\n", `{"a":1} [`, "[1,]"}
	fuzzing.Text(f, seeds, func(t *testing.T, stream string) {
		for _, open := range []func(io.Reader) framer{newArray, func(in io.Reader) framer { return newEvents(in, modelapi.Chat) }} {
			raw, data := framed(t, open(strings.NewReader(stream)))
			slowRaw, slowData := framed(t, open(iotest.OneByteReader(strings.NewReader(stream))))
			Equal(t, raw+slowRaw, stream+stream, "the bytes")
			Equal(t, slowData, data, "the data")
		}
	})
}
