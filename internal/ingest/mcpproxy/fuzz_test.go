package mcpproxy

import (
	"errors"
	"io"
	"regexp"
	"slices"
	"strings"
	"testing"
	"testing/iotest"

	"github.com/deedlog/deedlog/internal/sys/sse"
	. "github.com/deedlog/deedlog/internal/testkit"
	"github.com/deedlog/deedlog/internal/testkit/fuzzing"
)

// dispatched returns the data of a stream's events, by the HTML standard, and of one that is cut off.
func dispatched(stream string) (events []string) {
	data := ""
	for _, line := range append(regexp.MustCompile("\r\n|\r|\n").Split(strings.TrimPrefix(stream, "\ufeff"), -1), "") {
		if field, value, _ := strings.Cut(line, ":"); field == "data" {
			data += strings.TrimPrefix(value, " ") + "\n"
		} else if line == "" && data != "" {
			events, data = append(events, data), ""
		}
	}
	return events
}

func FuzzEventStream(f *testing.F) {
	fuzzing.Text(f, []string{"\ufeffdata: a\r\ndata:b\r\n\r\n: ping\n\nid: 1\rdata\r\revent: message\ndata: c", "event: endpoint\ndata: /x\n\n"}, func(t *testing.T, stream string) {
		for _, in := range []io.Reader{strings.NewReader(stream), iotest.OneByteReader(strings.NewReader(stream))} {
			var admitted []string
			var passed strings.Builder
			_, err := io.Copy(&passed, &eventStream{in: sse.NewReader(in, 1<<30), warn: func(error) {}, admit: func(data []byte) error {
				Equal(t, len(dispatched(passed.String())) <= len(admitted), true, "no event has passed unrecorded")
				admitted = append(admitted, string(data))
				return nil
			}})
			Equal(t, slices.Equal(admitted, dispatched(passed.String())), true, "the events that a client gets are those recorded")
			if !errors.Is(err, errOlderTransport) {
				Equal(t, passed.String(), stream, "what has passed")
			}
		}
	})
}
