// Package report writes what verified evidence holds for people: one HTML file, and CSV.
//
// The evidence is read once. Each event is counted, and each step goes onto a pile, from which
// the account of one group of sessions after another is then built. All that is said of prompts,
// model calls and tool calls comes from those accounts. The sessions that get a timeline are known
// only then, so their accounts are built a second time.
package report

import (
	"context"
	"slices"

	"github.com/deedlog/deedlog/internal/account"
	"github.com/deedlog/deedlog/internal/audit/assess"
	"github.com/deedlog/deedlog/internal/audit/evidence"
	"github.com/deedlog/deedlog/internal/audit/rules"
	"github.com/deedlog/deedlog/internal/format"
	"github.com/deedlog/deedlog/internal/verifier/explain"
	"github.com/deedlog/deedlog/record"
)

// listed is how many incidents, runs or anchors the report lists at most.
const listed = 25

// A Survey is what one reading of the evidence gathers. Its memory grows only with the findings.
type Survey struct {
	*assess.Assessment

	recorded, stated histogram // of actions, and of tool calls
	incidents        incidents
	findings         findings
	losses           losses
	anchors          newest[anchor]
	checkpoints      uint64
	unsealed         *evidence.Picker
	readers          readers
	people           ranking
	decisions        ranking
	timelines        *timelines
}

type anchor struct {
	format.Anchor
	seq uint64 // 0 if it was recorded after the evidence
}

// An AnchorRow says what an anchor shows of the events up to Size. Seq is 0 if it was recorded after the evidence.
type AnchorRow struct {
	Type      string
	Seq, Size uint64
	Shows     string
}

// LatestAnchors returns the last few anchors of the evidence, in order.
func (s *Survey) LatestAnchors() (rows []AnchorRow) {
	for _, a := range s.anchors.Items {
		size, attested, witnesses := s.Evidence.Attested(a.Anchor)
		rows = append(rows, AnchorRow{Type: a.Type, Seq: a.seq, Size: size, Shows: explain.Anchor(attested, witnesses)})
	}
	return rows
}

// Checkpoints counts those that the evidence has as events.
func (s *Survey) Checkpoints() uint64 { return s.checkpoints }

// newest keeps the last items of a stream, and counts them all.
type newest[T any] struct {
	Items []T
	Of    uint64
}

func (n *newest[T]) add(item T) {
	if len(n.Items) == listed {
		n.Items = n.Items[1:]
	}
	n.Items = append(n.Items, item)
	n.Of++
}

// Read reads the assessment's evidence, if that is verified, and judges the assessment. pick
// chooses the runs whose sessions get a timeline. Unless it asks for none or names its runs, so do the
// sessions that the report's lists name. tables and team may be nil.
func Read(ctx context.Context, a *assess.Assessment, pick *evidence.Picker, tables *CSV, team *rules.Engine) (*Survey, error) {
	s := &Survey{Assessment: a, unsealed: evidence.Newest(listed), timelines: new(timelines)}
	a.Activity = new(assess.Activity)
	if a.Evidence.Verified() {
		if err := s.read(ctx, pick, tables, team); err != nil {
			return nil, err
		}
	}
	a.Judge()
	return s, nil
}

func (s *Survey) read(ctx context.Context, pick *evidence.Picker, tables *CSV, team *rules.Engine) error {
	steps := s.Evidence.NewAccount()
	defer steps.Close()
	if err := s.readRecord(ctx, steps, pick, tables); err != nil {
		return err
	}
	list, err := steps.NewFindings(record.FindingFilter{})
	if err != nil {
		return err
	}
	found := finder{list, team, steps.AsOf()}
	if err := s.readAccount(ctx, steps, tables, found); err != nil {
		return err
	}
	findings, err := s.takeFindings(ctx, found, tables)
	if err != nil {
		return err
	}
	if tables != nil {
		if err := tables.addCoverage(s.Evidence.Tenant, s.Activity.Coverage()); err != nil {
			return err
		}
	}
	s.people = s.rankPeople()
	s.decisions = s.rankDecisions()
	if pick.N == 0 {
		return nil
	}
	s.timelines = newTimelines(pick, s.places(), findings, s.Activity)
	return s.timelines.read(ctx, steps)
}

// places returns all that the lists lead to.
func (s *Survey) places() (places []*place) {
	for _, list := range append(s.incidents.lists(), &s.readers.Readings, &s.readers.Exports) {
		for _, l := range list.Items {
			places = append(places, l.At)
		}
	}
	for _, l := range s.findings.Lines {
		places = append(places, l.At)
	}
	for _, l := range s.losses.Items {
		places = append(places, l.At)
	}
	for _, row := range slices.Concat(s.people.Rows, s.decisions.Rows) {
		if row.Latest != nil {
			places = append(places, row.Latest.At)
		}
	}
	return places
}

// readRecord is the pass over the evidence.
func (s *Survey) readRecord(ctx context.Context, steps *evidence.Account, pick *evidence.Picker, tables *CSV) error {
	visit := func(r *evidence.Record, run *evidence.Run) error {
		step, err := steps.Take(r, run)
		if err != nil {
			return err
		}
		s.record(r, run, step)
		if tables == nil || !r.InPeriod {
			return nil
		}
		return tables.addEvent(r, run, step)
	}
	done := func(run *evidence.Run) {
		s.Activity.Run(run)
		steps.TakeRun(run)
		pick.Offer(run)
		if !run.Sealed {
			s.unsealed.Offer(run)
		}
	}
	if err := s.Evidence.Walk(ctx, visit, done); err != nil {
		return err
	}
	for _, later := range s.Evidence.LaterAnchors() {
		s.anchors.add(anchor{Anchor: later})
	}
	return nil
}

func (s *Survey) record(r *evidence.Record, run *evidence.Run, step *account.Step) {
	// What vouches for a period comes after it, too.
	switch r.Action {
	case format.ActionCheckpoint:
		s.checkpoints++
	case format.ActionAnchor:
		found := anchor{seq: r.Seq}
		_ = format.DecodeMeta(r.Meta, &found.Anchor) // the verifier has read it
		s.anchors.add(found)
	}
	s.readers.takeEvent(r)
	if isAction := s.Activity.Record(r, run, step); isAction {
		s.recorded.add(s.Activity.LastActionAt, tally{all: 1})
		s.incidents.takeEvent(r, s.Activity.LastActionAt)
	}
}

func (s *Survey) readAccount(ctx context.Context, steps *evidence.Account, tables *CSV, found finder) error {
	for group, err := range steps.Accounts(ctx) {
		if err != nil {
			return err
		}
		if err := found.take(ctx, group); err != nil {
			return err
		}
		if err := s.takeGroup(group, tables); err != nil {
			return err
		}
	}
	return nil
}

func (s *Survey) takeGroup(group *account.Account, tables *CSV) error {
	s.Activity.Account(group)
	s.incidents.take(group)
	s.losses.take(group)
	s.readers.findSessions(group)
	for _, d := range group.Deeds {
		if d.Call == nil {
			continue
		}
		s.chartCall(d)
		if tables == nil {
			continue
		}
		if err := tables.calls.Add(s.Evidence.Tenant, d.Call); err != nil {
			return err
		}
	}
	return nil
}

func (s *Survey) takeFindings(ctx context.Context, found finder, tables *CSV) ([]record.Finding, error) {
	all, err := found.finish(ctx)
	if err != nil {
		return nil, err
	}
	s.findings = newFindings(all, found.team)
	for _, f := range all {
		s.Activity.Reviews.Add(f)
		if tables == nil {
			continue
		}
		if err := tables.addFinding(s.Evidence.Tenant, f); err != nil {
			return nil, err
		}
	}
	return all, nil
}

func (s *Survey) chartCall(d *account.Deed) {
	wentWrong := d.Counts.Failed + d.Counts.Denied
	s.stated.add(d.Time, tally{all: 1, incidents: wentWrong})
	if wentWrong > 0 {
		s.recorded.add(d.Steps[0].RecordedAt, tally{incidents: wentWrong})
	}
}
