package report

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"github.com/deedlog/deedlog/internal/account"
	"github.com/deedlog/deedlog/internal/account/timeline"
	"github.com/deedlog/deedlog/internal/audit/assess"
	"github.com/deedlog/deedlog/internal/audit/evidence"
	"github.com/deedlog/deedlog/internal/audit/present"
	"github.com/deedlog/deedlog/internal/format"
	"github.com/deedlog/deedlog/record"
)

// incidents lists what needs a reader's attention.
type incidents struct {
	// These are tool calls. Defied ones have a denial, and an outcome that says that they ran.
	Denied, Failed, Defied, Disputed, SpokenOf latest
	// DeniedByOthers have a denial by another sender, and no outcome.
	DeniedByOthers latest
	// Overturned ones have a denial that its approver took back.
	Overturned latest
	// Unhooked ones ran with no hook to see them.
	Unhooked latest
	// Approved are the tool calls that a person allowed.
	Approved latest
	// These are no tool calls.
	FailedModelCalls, FailedSessions, FailedFileOps, FailedSteps, OtherDenials, OtherApprovals latest
}

func (in *incidents) lists() []*latest {
	return []*latest{
		&in.Denied, &in.Failed, &in.Defied, &in.Disputed, &in.SpokenOf, &in.DeniedByOthers, &in.Overturned, &in.Approved, &in.Unhooked,
		&in.FailedModelCalls, &in.FailedSessions, &in.FailedFileOps, &in.FailedSteps, &in.OtherDenials, &in.OtherApprovals,
	}
}

// latest keeps the lines with the latest times, the latest first, and counts them all.
type latest struct {
	Items []line
	Of    uint64
}

// add calls word only for a line that is kept.
func (l *latest) add(at time.Time, seq uint64, word func() line) {
	l.Of++
	latestFirst := func(a, b line) int { return cmp.Or(b.Time.Compare(a.Time), cmp.Compare(b.Seq, a.Seq)) }
	i, _ := slices.BinarySearchFunc(l.Items, line{Time: at, Seq: seq}, latestFirst)
	if i < listed {
		l.Items = slices.Insert(l.Items[:min(len(l.Items), listed-1)], i, word())
	}
}

// take goes backwards, so that few lines are worded only to be pushed out.
func (in *incidents) take(group *account.Account) {
	for _, d := range slices.Backward(group.Deeds) {
		for _, list := range in.listsFor(d) {
			list.add(d.Time, d.Steps[0].Seq, func() line { return deedLine(d) })
		}
	}
	for _, s := range slices.Backward(group.Loose) {
		if list := in.listForStep(s); list != nil {
			list.add(s.Time, s.Seq, func() line { return stepLine(group, s) })
		}
	}
}

func (in *incidents) listsFor(d *account.Deed) (lists []*latest) {
	if d.Kind == record.LLMCall && d.Outcome == record.OutcomeError {
		return []*latest{&in.FailedModelCalls}
	}
	if d.Kind == record.LLMCall && d.Outcome == record.OutcomeDenied {
		return []*latest{&in.OtherDenials}
	}
	c := d.Call
	if c == nil {
		return nil
	}
	if c.Outcome == record.OutcomeError {
		lists = append(lists, &in.Failed)
	}
	if list := in.listForDenial(d); list != nil {
		lists = append(lists, list)
	}
	if hasDecision(c, isAllowedByPerson) {
		lists = append(lists, &in.Approved)
	}
	if c.Disputed != nil {
		lists = append(lists, &in.Disputed)
	}
	if c.Unhooked {
		lists = append(lists, &in.Unhooked)
	}
	if c.Others != nil {
		lists = append(lists, &in.SpokenOf)
	}
	return lists
}

// listForDenial returns nil for a tool call that nobody has denied.
func (in *incidents) listForDenial(d *account.Deed) *latest {
	denialStands := hasDecision(d.Call, isDenial)
	wasEverDenied := slices.ContainsFunc(d.Steps, func(s *account.Step) bool { return isDenial(s.Decision("")) })
	switch {
	case d.Call.Outcome == record.OutcomeDenied:
		return &in.Denied
	case denialStands && d.Call.Outcome == record.OutcomeUnknown:
		return &in.DeniedByOthers
	case denialStands:
		return &in.Defied
	case wasEverDenied:
		return &in.Overturned
	}
	return nil
}

// hasDecision also goes by what other senders say, since an approver may have a token of their own.
func hasDecision(c *record.Call, wanted func(*record.Decision) bool) bool {
	return wanted(c.Approval) || slices.ContainsFunc(c.Others, func(said record.Statement) bool { return wanted(said.Approval) })
}

func isDenial(d *record.Decision) bool { return d != nil && d.Decision == record.Deny }

func isAllowedByPerson(d *record.Decision) bool {
	return assess.IsByPerson(d) && d.Decision == record.Allow
}

// listForStep returns the list for a step that is part of no deed, or nil.
func (in *incidents) listForStep(s *account.Step) *latest {
	switch {
	case s.IsChatter():
		return nil
	case isDenial(s.Decision("")):
		return &in.OtherDenials
	case isAllowedByPerson(s.Decision("")):
		return &in.OtherApprovals
	case account.OutcomeOf(s.Status) == record.OutcomeError:
		return &in.FailedSteps
	}
	return nil
}

// takeEvent lists a session or a file operation that failed. Neither is a step, so the account has no word on them.
func (in *incidents) takeEvent(r *evidence.Record, at time.Time) {
	if !strings.HasSuffix(r.Action, ".failed") {
		return
	}
	item := line{Time: at, Seq: r.Seq, Outcome: present.OutcomeOf(record.OutcomeError, nil), At: &place{session: r.Session()}}
	if r.Meta == nil {
		item.Remark = timeline.Lack(r.ErasedBy)
	}
	switch r.Action {
	case format.SessionPrefix + "failed":
		var t format.Transition
		_ = format.DecodeMeta(r.Meta, &t) // what cannot be read is left empty
		item.Title = "Session"
		item.Remark = cmp.Or(item.Remark, assess.Short(strings.ReplaceAll(t.Detail, "-", " ")))
		in.FailedSessions.add(at, r.Seq, func() line { return item })
	case format.ActionWorkspaceFailed:
		var op format.FileOp
		_ = format.DecodeMeta(r.Meta, &op) // the same
		item.Title = assess.Short(strings.TrimSpace("File " + op.Op))
		item.Person = assess.Short(op.User)
		item.Outcome.Text = assess.Short(cmp.Or(op.Error, item.Outcome.Text))
		item.Remark = cmp.Or(item.Remark, assess.Short(op.Detail()))
		in.FailedFileOps.add(at, r.Seq, func() line { return item })
	}
}

// losses lists the sessions in which steps have lost their details.
type losses struct {
	newest[loss]
	all record.SessionAccount // only its Erased and Withheld
}

type loss struct {
	At   *place
	Lost string
}

func (l *losses) take(group *account.Account) {
	for _, session := range account.OldestFirst(group.Sessions) {
		lost := timeline.Lost(session.SessionAccount)
		if lost == "" {
			continue
		}
		l.add(loss{At: &place{session: session.ID}, Lost: lost})
		l.all.Erased = addKinds(l.all.Erased, session.Erased)
		l.all.Withheld = addKinds(l.all.Withheld, session.Withheld)
	}
}

// Total says which kinds of step have lost their details, in all sessions.
func (l losses) Total() string { return timeline.Lost(l.all) }

func addKinds(sum, more map[string]uint64) map[string]uint64 {
	if sum == nil {
		sum = map[string]uint64{}
	}
	for kind, n := range more {
		if format.CheckStepKind(kind) != nil {
			kind = string(record.Other) // so that no evidence makes the list long
		}
		sum[kind] += n
	}
	return sum
}
