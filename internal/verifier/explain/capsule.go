package explain

import (
	"strconv"
	"strings"
	"time"

	"github.com/deedlog/deedlog/internal/format"
	"github.com/deedlog/deedlog/internal/sys/usertext"
	"github.com/deedlog/deedlog/verify"
)

// This file words what is particular to capsules and proofs.

func (p *page) checkedRun(r *verify.Report) {
	run, e := r.Run, r.Event
	p.item("Run %d of tenant %s: %s from %s, in the session %s.", run.ID, e.Tenant, usertext.Count(run.Steps, "step", "steps"), run.Source, run.Session)
	if run.Previous != 0 {
		p.more("It continues run %d, which is not here.", run.Previous)
	}
	if withheld := format.Ranges(run.Withheld); len(withheld) > 0 {
		p.more("Withheld: %s (%s). A capsule does not say if such a step was erased; an archive does.", usertext.Count(withheld.Count(), "step", "steps"), withheld)
	} else {
		p.more("No step is withheld.")
	}
	p.more("Sealed (%s) as event %d, on %s UTC.", run.End, e.Seq, minute(e.OccurredAt))
	if len(run.SealKeys) > 0 {
		p.more("The seal is also signed by %s.", strings.Join(run.SealKeys, ", "))
	}
	p.cover(e)
	p.itemIf(len(run.Shown) > 0, "Its steps, with their source's own times:")
	for _, text := range run.Shown {
		var step format.Step
		_ = format.DecodeMeta(text, &step) // what cannot be read is left out of the line
		var when string
		if t, err := time.Parse(time.RFC3339, step.Time); err == nil {
			when = t.UTC().Format(time.RFC3339)
		}
		line := joined("  ", strconv.FormatUint(step.Index, 10), when, step.Kind, step.Name, step.Status, step.Detail())
		p.quote([]byte(usertext.Printable(line)))
	}
	if rest := run.Steps - format.Ranges(run.Withheld).Count() - uint64(len(run.Shown)); rest > 0 {
		p.more("And %s more, in the file.", usertext.Number(rest))
	}
}

func (p *page) checkedEvent(r *verify.Report) {
	e := r.Event
	p.item("Event %d of tenant %s, recorded on %s UTC: %s by the %s %s.", e.Seq, e.Tenant, minute(e.OccurredAt), e.Action, e.ActorKind, e.Actor)
	if e.TargetKind != "" || e.TargetID != "" {
		p.more("Its target: %s %s.", e.TargetKind, e.TargetID)
	}
	if e.PayloadHash != (format.Hash{}).String() {
		p.more("Its payload hash: %s.", e.PayloadHash)
	}
	p.cover(e)
	switch {
	case e.Meta != nil:
		p.more("Its details:")
		p.quote(e.Meta)
	case r.Ranges[e.Tenant].Erased > 0:
		p.more("Its details were erased, and that erasure is recorded.")
	default:
		p.more("Its details are withheld.")
	}
}

func (p *page) cover(e *verify.Event) {
	signers := ""
	if len(e.CoverKeys) > 0 {
		signers = ", signed by " + strings.Join(e.CoverKeys, ", ")
	}
	p.more("It is under a checkpoint of %s%s.", usertext.Count(e.CoverSize, "event", "events"), signers)
}

// claimsOfOne is for a capsule or an inclusion proof.
func (p *page) claimsOfOne(r *verify.Report) {
	what := "this event"
	p.section(Proven)
	if r.Run != nil {
		what = "this run"
		p.item("Integrity: no step was changed, added, removed or reordered since the run was sealed.")
		p.item("Authenticity: the seal was signed with this ledger's keys, and is in its log.")
	} else {
		p.item("Integrity: the event is unchanged since it was signed.")
		p.item("Authenticity: it was signed with this ledger's keys, and is in its log.")
	}
	p.itemIf(r.Event.Confirmed, "Your checkpoint covers %s: nobody has rewritten it since you received that, even with the keys.", what)
	g := r.Ranges[r.Event.Tenant]
	p.provenOfOne(what, r.Event, g)
	p.provenContent(r)

	p.section(NotProven)
	p.itemIf(!r.Event.Confirmed && g.Witnessed == nil, "That %s is in the log that others were shown: whoever holds the ledger's keys could have made it afterwards. "+
		"Only a checkpoint that you kept, and that covers it, shows that.", what)
	if r.Run != nil {
		p.itemIf(len(r.Run.Withheld) > 0, "What the withheld steps were%s. Only their number and their places are known.", unlessDisclosed(r))
		p.item("Completeness: the session may have other runs, and only an archive shows that this is the run's one seal.")
	} else {
		p.item("Completeness, or anything about other events.")
	}
	p.neverProven(r)
}

func (p *page) claimsOfConsistency(c *verify.Consistency) {
	p.section(Proven)
	p.item("The first %s of tenant %s stayed as they were while its log grew to %s: none was changed, removed or reordered.",
		usertext.Count(c.From, "event", "events"), c.Tenant, usertext.Number(c.To))
	p.section(NotProven)
	p.item("What the events are: this proof holds none. An archive or a capsule does.")
}
