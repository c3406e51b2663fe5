package api

import (
	"net/url"
	"testing"

	. "github.com/deedlog/deedlog/internal/testkit"
	"github.com/deedlog/deedlog/internal/testkit/fuzzing"
	"github.com/deedlog/deedlog/record"
)

func FuzzQuery(f *testing.F) {
	fuzzing.Text(f, []string{"from_seq=3&steps_only=true&since=2026-06-02T10:00:00.5%2B02:00&path=a+b&command=%FF", "run=1&run=2"}, func(t *testing.T, text string) {
		first, second := EventQuery(new(record.EventFilter)), EventQuery(new(record.EventFilter))
		if first.Parse(text) != nil {
			return
		}
		for name, given := range Must(url.ParseQuery(text)) {
			Equal(t, first[name] != nil && len(given) == 1, true, "the parameter "+name+" is heeded")
		}
		// A time may leave the years 0 to 9999 as it is turned into UTC.
		if sent := first.Values(); second.Parse(sent.Encode()) == nil || !sent.Has("since") && !sent.Has("until") {
			Equal(t, second.Values().Encode(), sent.Encode(), "the query, as a client sends it on,")
		}
	})
}
