// Package report writes what verified evidence holds for people: one HTML file, and CSV.
package report

import (
	"cmp"
	"context"
	"strings"
	"time"

	"github.com/deedlog/deedlog/internal/audit/assess"
	"github.com/deedlog/deedlog/internal/audit/evidence"
	"github.com/deedlog/deedlog/internal/format"
)

// listed is how many incidents, runs or anchors the report lists at most.
const listed = 25

// A Survey is what one reading of the evidence gathers, in bounded memory.
type Survey struct {
	*assess.Assessment

	recorded, stated  histogram
	failures, denials newest[incident]
	anchors           newest[anchor]
	checkpoints       uint64
	unsealed, picked  *evidence.Picker
}

type incident struct {
	At       time.Time
	Seq, Run uint64
	Name     string
	User     string
	Detail   string
	By       string // who denied it
}

type anchor struct {
	format.Anchor
	seq uint64 // 0 if it was recorded after the evidence
}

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
// chooses the runs that get a timeline. tables may be nil.
func Read(ctx context.Context, a *assess.Assessment, pick *evidence.Picker, tables *CSV) (*Survey, error) {
	s := &Survey{Assessment: a, unsealed: evidence.Newest(listed), picked: pick}
	a.Activity = new(assess.Activity)
	if !a.Evidence.Verified() {
		a.Judge()
		return s, nil
	}
	visit := func(r *evidence.Record, run *evidence.Run) error {
		s.record(r, run)
		if tables == nil || !r.InPeriod {
			return nil
		}
		return tables.add(r, run)
	}
	done := func(run *evidence.Run) {
		a.Activity.Run(run)
		s.picked.Offer(run)
		if !run.Sealed {
			s.unsealed.Offer(run)
		}
	}
	if err := a.Evidence.Walk(ctx, visit, done); err != nil {
		return nil, err
	}
	for _, later := range a.Evidence.LaterAnchors() {
		s.anchors.add(anchor{Anchor: later})
	}
	a.Judge()
	return s, nil
}

func (s *Survey) record(r *evidence.Record, run *evidence.Run) {
	// What vouches for a period comes after it, too.
	switch r.Action {
	case format.ActionCheckpoint:
		s.checkpoints++
	case format.ActionAnchor:
		found := anchor{seq: r.Seq}
		_ = format.DecodeMeta(r.Meta, &found.Anchor) // the verifier has read it
		s.anchors.add(found)
	}
	happened := s.Activity.Record(r, run)
	isDeed := s.Activity.LastDeed == r.Seq
	if !isDeed {
		return
	}
	at := s.Activity.LastDeedAt
	s.recorded.add(at, happened != nil)
	if r.Step != nil {
		if own, err := time.Parse(time.RFC3339, r.Step.Time); err == nil {
			at = own
			s.stated.add(at, happened != nil)
		}
	}
	if happened != nil {
		s.addIncident(r, run, happened, at)
	}
}

func (s *Survey) addIncident(r *evidence.Record, run *evidence.Run, happened *assess.Incident, at time.Time) {
	i := incident{At: at, Seq: r.Seq, Name: assess.Short(happened.Name)}
	if r.Step != nil {
		i.Run = run.ID
		i.User = assess.Short(r.Step.User)
		i.Detail = cmp.Or(assess.Short(r.Step.Detail()), happened.Detail)
		if happened.Denied {
			by := format.Attr[string](r.Attrs, "decided_by")
			i.By = assess.Short(strings.ReplaceAll(by, "_", " "))
		}
	}
	if happened.Denied {
		s.denials.add(i)
	} else {
		s.failures.add(i)
	}
}
