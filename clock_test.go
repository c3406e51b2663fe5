package deedlog

import (
	"strings"
	"testing"
	"time"

	. "github.com/deedlog/deedlog/internal/testkit"
	"github.com/deedlog/deedlog/internal/testkit/services"
)

func TestAClockThatJumpsBackLosesNothing(t *testing.T) {
	f := newFixture(t)
	authority, _ := f.newTSA(t)
	run := Must(f.OpenRun(ctx, "acme", RunOptions{}))
	f.setClock("1999-01-01")
	Must(run.Add(ctx, said("a")))
	Must(run.Seal(ctx, ""))
	Equal(t, f.verified(ExportOptions{}).Ranges["acme"].LastAt[:10], "2026-06-02", "the date of the last event")
	_, err := f.Anchor(ctx, "acme", authority, AnchorOptions{})
	Refused(t, err, "this one is behind")
	f.setClock("2026-06-02")
	f.anchor(authority)
	Equal(t, f.verified(ExportOptions{}).Claims.Time, "proven", "the claim on time")
}

func TestNothingIsAnchoredByAClockThatIsYearsAhead(t *testing.T) {
	t.Parallel()
	chain := Chain{URL: services.Anvil(t), Key: []byte(services.AnvilKeys[0]), Deploy: true}
	// The services keep the true time, which is that of the other fixture.
	f, right := newFixture(t), newFixture(t)
	right.clock.Store(time.Now().UnixNano())
	f.clock.Store(time.Now().AddDate(7, 0, 0).UnixNano())
	f.append("acme", 2)
	authority, _ := right.newTSA(t)
	witness := newWitness(t, f)
	all := []Service{authority, Witnesses{Add: []Witness{witness.Witness}}, chain}
	for _, want := range []string{"check this host's clock", "by a clock that was ahead"} {
		for _, service := range all {
			_, err := f.Anchor(ctx, "acme", service, AnchorOptions{})
			Refused(t, err, want)
		}
		f.clock.Store(right.clock.Load())
	}
	Equal(t, strings.Contains(f.actions(), "anchor"), false, "an anchor is recorded")

	// A new tenant has a new clock, and the old one keeps all its evidence.
	Equal(t, f.recover(RecoverOptions{Retire: map[string]string{"acme": "acme2"}}), "recording acme:retired", "the recovery")
	Equal(t, f.verified(ExportOptions{Tenants: []string{"acme"}}).Ranges["acme"].ToSeq >= 2, true, "its events are exported")
	Must(f.Anchor(ctx, "acme2", authority, AnchorOptions{}))
	Equal(t, f.verified(ExportOptions{Tenants: []string{"acme2"}}).Claims.Time, "proven", "the claim on time")
}
