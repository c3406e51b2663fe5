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
	p.item("Run %d of tenant %s: %s from %s, in the session %s.",
		run.ID, e.Tenant, usertext.Count(run.Steps, "step", "steps"), run.Source, run.Session)
	if run.Previous != 0 {
		p.more("It continues run %d, which is not here.", run.Previous)
	}
	withheld := format.Ranges(run.Withheld)
	if len(withheld) > 0 {
		p.more("Withheld: %s (%s). A capsule does not say if such a step was erased; an archive does.",
			usertext.Count(withheld.Count(), "step", "steps"), withheld)
	} else {
		p.more("No step is withheld.")
	}
	p.more("Sealed (%s) as event %d, on %s UTC.", run.End, e.Seq, minute(e.OccurredAt))
	if len(run.SealKeys) > 0 {
		p.more("The seal is also signed by %s.", strings.Join(run.SealKeys, ", "))
	}
	p.cover(e)

	if len(run.Shown) > 0 {
		p.item("Its steps, with their source's own times:")
	}
	for _, text := range run.Shown {
		p.quote([]byte(stepLine(text)))
	}
	notShown := run.Steps - withheld.Count() - uint64(len(run.Shown))
	if notShown > 0 {
		p.more("And %s more, in the file.", usertext.Number(notShown))
	}
}

// stepLine sums up a step on one line, whatever line feeds it holds.
func stepLine(text []byte) string {
	var step format.Step
	_ = format.DecodeMeta(text, &step) // what cannot be read is left out of the line
	var when string
	if t, err := time.Parse(time.RFC3339, step.Time); err == nil {
		when = t.UTC().Format(time.RFC3339)
	}
	index := strconv.FormatUint(step.Index, 10)
	return usertext.Printable(joined("  ", index, when, step.Kind, step.Name, step.Status, step.Detail()))
}

func (p *page) checkedEvent(r *verify.Report) {
	e := r.Event
	p.item("Event %d of tenant %s, recorded on %s UTC: %s by the %s %s.",
		e.Seq, e.Tenant, minute(e.OccurredAt), e.Action, e.ActorKind, e.Actor)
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
	p.more("It is under a checkpoint of %s%s.", events(e.CoverSize), signers)
}

// claimsOfEvent is for a capsule, whose event is its seal, or an inclusion proof.
func (p *page) claimsOfEvent(r *verify.Report) {
	what := "this event"
	if r.Run != nil {
		what = "this run"
	}
	g := r.Ranges[r.Event.Tenant]

	p.section(Proven)
	if r.Run != nil {
		p.item("Integrity: no step was changed, added, removed or reordered since the run was sealed.")
		p.item("Authenticity: the seal was signed with this ledger's keys, and is in its log.")
	} else {
		p.item("Integrity: the event is unchanged since it was signed.")
		p.item("Authenticity: it was signed with this ledger's keys, and is in its log.")
	}
	if r.Event.Confirmed {
		p.item("Your checkpoint covers %s: nobody has rewritten it since you received that, even with the keys.", what)
	}
	p.provenByAnchors(what, r.Event, g)
	p.provenContent(r)

	p.section(NotProven)
	if !r.Event.Confirmed && g.Witnessed == nil {
		lacking := "Only a checkpoint that you kept, and that covers it, shows that."
		if len(r.Checkpoints) > 0 {
			lacking = "Your checkpoint is too early to cover it."
		}
		p.item("That %s is in the log that others were shown: whoever holds the ledger's keys could have made it afterwards. %s",
			what, lacking)
	}
	if r.Run != nil && len(r.Run.Withheld) > 0 {
		p.item("What the withheld steps were%s. Only their number and their places are known.", unlessDisclosed(r))
	}
	if r.Run != nil {
		p.item("Completeness: the session may have other runs, and only an archive shows that this is the run's one seal.")
	} else {
		p.item("Completeness, or anything about other events.")
	}
	p.neverProven(r)
}

func (p *page) claimsOfConsistency(c *verify.Consistency) {
	p.section(Proven)
	p.item("The first %s of tenant %s stayed as they were while its log grew to %s: none was changed, removed or reordered.",
		events(c.From), c.Tenant, usertext.Number(c.To))
	p.section(NotProven)
	p.item("What the events are: this proof holds none. An archive or a capsule does.")
}
