package explain

import (
	"fmt"
	"strings"
	"time"

	"github.com/deedlog/deedlog/internal/format"
	"github.com/deedlog/deedlog/internal/sys/usertext"
	"github.com/deedlog/deedlog/internal/verifier/sequence"
	"github.com/deedlog/deedlog/verify"
)

// This file words what timestamps, witnesses and chains show.

// Anchor says what one anchor shows of the events under its checkpoint.
func Anchor(attested sequence.Attestation, witnesses []format.Cosignature) string {
	switch {
	case !attested.At.IsZero():
		return fmt.Sprintf("They existed by %s, on the word of %s.", attested.At.UTC().Format(time.DateTime), attested.Authority)
	case attested.Cosigned:
		var seen []string
		for _, w := range witnesses {
			seen = append(seen, w.Witness.Name()+" on "+w.At.UTC().Format(time.DateTime))
		}
		return "Cosigned by " + strings.Join(seen, ", ") + "."
	case attested.Claimed != nil:
		return fmt.Sprintf("Unconfirmed: said to be in block %d of chain %d.", attested.Claimed.Block, attested.Claimed.ChainID)
	}
	return "Nothing: the trust file does not have its authority or witness."
}

// moment rounds up, so that "existed by" stays true.
func moment(timestamp string) string {
	t, _ := format.ParseTimestamp(timestamp) // the verifier has written it
	return t.Add(time.Second-1).Format(time.DateTime) + " UTC"
}

func witnessed(at string, g verify.Range) string {
	return moment(at) + " (cosigned by " + strings.Join(g.Witnessed.By, ", ") + ")"
}

func authorities(g verify.Range) string {
	return `"` + strings.Join(g.Timed.Authorities, `" and "`) + `"`
}

func longestWait(g verify.Range) time.Duration {
	return time.Duration(g.Timed.LongestWaitSeconds) * time.Second
}

func (p *page) provenTime(r *verify.Report) {
	for tenant, g := range byTenant(r.Ranges) {
		if g.Timed != nil {
			p.item("Time: the events of tenant %s up to %d existed by %s, on the word of %s. "+
				"The longest that one waited for its first timestamp is %s.",
				tenant, g.TimedToSeq, moment(g.Timed.At), authorities(g), longestWait(g))
		}
	}
}

// provenByAnchors is for a capsule or an inclusion proof, which what names.
func (p *page) provenByAnchors(what string, e *verify.Event, g verify.Range) {
	if g.Witnessed != nil {
		p.item("The witnesses had seen %s by %s: nobody has rewritten it since, even with the keys.",
			what, witnessed(g.Witnessed.At, g))
	}
	if g.Timed != nil {
		var after string
		if !format.OnlyAttests(e.Action) { // the wait of such an event is not counted
			after = " That is " + longestWait(g).String() + " after the date that the ledger gives."
		}
		p.item("Time: %s existed by %s, on the word of %s.%s", what, moment(g.Timed.At), authorities(g), after)
	}
}

func (p *page) unprovenTime(r *verify.Report) {
	const imported = "Imported history is protected only from when it was imported."
	timedTenants := 0
	for tenant, g := range byTenant(r.Ranges) {
		p.unprovenTimeOfRange(tenant, g)
		if g.TimedToSeq > 0 {
			timedTenants++
		}
	}
	if timedTenants == 0 {
		p.item("Time: the dates are the ledger's own word. " + imported)
		return
	}
	p.item("That an event is as old as its date, a step's own time, or that no authority's certificate was revoked. " + imported)
	if timedTenants < len(r.Ranges) {
		p.item("Time of the other tenants: their dates are the ledger's own word.")
	}
}

func (p *page) unprovenTimeOfRange(tenant string, g verify.Range) {
	if g.TimeDoubt != "" {
		p.item("Time of tenant %s: %s. The ledger's clock was wrong, or its dates are false.", tenant, g.TimeDoubt)
	}
	if g.TimedToSeq > 0 && g.TimedToSeq < g.ToSeq {
		p.item("When the events of tenant %s after %d existed: no timestamp here covers them.", tenant, g.TimedToSeq)
	}
	if g.UncheckedAnchors > 0 {
		p.item("Anything from %s of tenant %s on a chain, or by an authority or a witness that your trust file does not have.",
			usertext.Count(g.UncheckedAnchors, "anchor", "anchors"), tenant)
	}
}
