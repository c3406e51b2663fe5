package deedlog

import (
	"fmt"
	"math/rand/v2"
	"testing"
	"time"

	"github.com/deedlog/deedlog/internal/account/filter"
	"github.com/deedlog/deedlog/internal/ledger/store"
	. "github.com/deedlog/deedlog/internal/testkit"
)

func TestListingByTimeSkipsNothing(t *testing.T) {
	t.Parallel()
	f, random := newFixture(t), rand.New(rand.NewPCG(1, 2))
	start := f.engine.Now()
	sometime := func() time.Time { return start.Add(time.Duration(random.IntN(60)-10) * 6 * time.Hour) }
	for range 40 {
		f.pass(time.Duration(random.IntN(3)) * 6 * time.Hour)
		f.sealedRun(RunOptions{}, Step{Kind: Other, Time: sometime()}, Step{Kind: Other, Time: f.engine.Now()}, Step{Kind: Other})
	}
	Must(f.Erase(ctx, "acme", EraseOptions{Scope: Scope{Run: 51}}))
	times := []time.Time{{}, time.Date(-5, 1, 1, 0, 0, 0, 0, time.UTC), time.Date(12000, 1, 1, 0, 0, 0, 0, time.UTC)}
	for range 12 {
		times = append(times, sometime().In(time.FixedZone("", 3600*(random.IntN(24)-12))))
	}
	var all []*store.Row
	for seq := range Must(f.Size(ctx, "acme")) {
		all = append(all, Must(f.engine.Store.Event(ctx, "acme", seq+1)))
	}
	found := 0
	for _, since := range times {
		for _, until := range times {
			wanted := EventFilter{Since: since, Until: until, FromSeq: uint64(random.IntN(30))}
			byTime := filter.Filter{Since: since, Until: until}
			var got, want []uint64
			for e, err := range f.Events(ctx, "acme", wanted) {
				OK(t, err)
				got = append(got, e.Seq)
			}
			for _, row := range all {
				if row.Seq >= wanted.FromSeq && byTime.Matches(&row.Event) {
					want = append(want, row.Seq)
				}
			}
			Equal(t, fmt.Sprint(got), fmt.Sprint(want), fmt.Sprint("the events from ", since, " until ", until))
			found += len(got)
		}
	}
	Equal(t, found > 1000, true, "enough was found")
}
