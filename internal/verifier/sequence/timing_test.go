package sequence

import (
	"fmt"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/deedlog/deedlog/internal/format"
	. "github.com/deedlog/deedlog/internal/testkit"
)

var start = time.Date(2026, 6, 2, 0, 0, 0, 0, time.UTC)

func see(timing *Timing, seq, second int, deed bool) {
	e := &format.Event{Seq: uint64(seq), OccurredAt: format.Timestamp(start.Add(seconds(int64(second))))}
	if !deed {
		e.Action = format.ActionHeartbeat
	}
	timing.Saw(e)
}

func TestTimingAgreesWithKeepingEveryDate(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		var timing Timing
		dates, deeds := []int{0}, []bool{false} // by seq
		timed, wait, floor, doubt := 0, 0, 0, false
		for range rapid.IntRange(1, 40).Draw(t, "events") {
			date, deed := dates[len(dates)-1]+rapid.SampledFrom([]int{0, 0, 1, 40}).Draw(t, "pause"), rapid.Bool().Draw(t, "deed")
			see(&timing, len(dates), date, deed)
			dates, deeds, doubt = append(dates, date), append(deeds, deed), doubt || date < floor-300
			if rapid.IntRange(0, 3).Draw(t, "anchor") > 0 {
				continue
			}
			size, at := rapid.IntRange(1, len(dates)-1).Draw(t, "size"), date+rapid.IntRange(-320, 320).Draw(t, "skew")
			timing.precedesNext(start.Add(seconds(int64(at))))
			timing.addTimestamp(uint64(size), Attestation{At: start.Add(seconds(int64(at)))})
			for floor, doubt = max(floor, at), doubt || dates[size] > at+300; timed < size; {
				if timed++; deeds[timed] {
					wait = max(wait, at-dates[timed])
				}
			}
		}
		Equal(t, fmt.Sprint(timing.ToSeq, timing.LongestWait, timing.Doubt != ""), fmt.Sprint(timed, seconds(int64(wait)), doubt), "the timing")
	})
}

func TestTimingForgetsOldDatesAndClaimsNoMore(t *testing.T) {
	var timing Timing
	for seq := 1; seq <= 2*maxRecent; seq++ {
		see(&timing, seq, seq, true)
	}
	Equal(t, len(timing.recent), maxRecent, "the dates that are kept")
	timing.addTimestamp(10, Attestation{At: start.Add(seconds(2 * maxRecent))})
	Equal(t, timing.LongestWait == seconds(2*maxRecent-1) && timing.Doubt == "", true, "the first event's wait is known")
	timing.addTimestamp(20, Attestation{At: start.Add(seconds(20))})
	Equal(t, timing.Doubt != "", true, "a date that is forgotten is not taken to fit")
}
