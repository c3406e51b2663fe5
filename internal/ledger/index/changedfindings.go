package index

import (
	"context"
	"maps"
	"slices"

	"github.com/deedlog/deedlog/internal/account/finding"
	"github.com/deedlog/deedlog/internal/format"
	"github.com/deedlog/deedlog/internal/ledger/store"
	"github.com/deedlog/deedlog/record"
)

// addGroup adds the calls and the findings that differ in one group of sessions.
func (all changesBySeq) addGroup(ctx context.Context, c comparison, own OwnRules) error {
	ofGroup := c.calls()
	isReviewed := c.newlyReviewed()
	// A team's rules are asked only about the calls whose findings may differ.
	var earlier, later []*record.Call
	for seq, change := range ofGroup {
		callDiffers := change.Call.Differ()
		if callDiffers {
			all[seq] = change
		}
		if callDiffers || isReviewed[seq] {
			earlier = append(earlier, change.Call.Before)
			later = append(later, change.Call.After)
		}
	}
	before, err := c.before.findings(ctx, own, earlier)
	if err != nil {
		return err
	}
	after, err := c.after.findings(ctx, own, later)
	if err != nil {
		return err
	}
	for _, versions := range differing(before, after) {
		change := ofGroup.at(versions.Latest().Seqs)
		change.Findings = append(change.Findings, versions)
		all[change.Seq] = change
	}
	return nil
}

// newlyReviewed has the seq in the id of each finding that the span reviews.
func (c comparison) newlyReviewed() map[uint64]bool {
	seqs := map[uint64]bool{}
	for id, review := range c.after.reviews {
		_, seq, err := finding.ParseID(id)
		if err == nil && review.Seq != c.before.reviews[id].Seq {
			seqs[seq] = true
		}
	}
	return seqs
}

// findings returns those of the built-in rules, and those of a team's rules about some calls, of which any may be nil.
func (m moment) findings(ctx context.Context, own OwnRules, calls []*record.Call) (_ []record.Finding, err error) {
	var all finding.Found
	calls = slices.DeleteFunc(calls, func(c *record.Call) bool { return c == nil })
	if own != nil && len(calls) > 0 {
		all.Findings, err = own(ctx, calls)
		if err != nil {
			return nil, err
		}
	}
	for _, a := range m.accounts {
		for _, found := range finding.In(a) {
			all.Findings = append(all.Findings, found.Findings...)
		}
	}
	m.reviews.Attach(&all)
	return all.Findings, nil
}

// differing pairs findings by id, and returns the pairs that differ in that order.
func differing(before, after []record.Finding) (pairs []Versions[record.Finding]) {
	byID := map[string]Versions[record.Finding]{}
	for _, f := range before {
		byID[f.ID] = Versions[record.Finding]{Before: &f}
	}
	for _, f := range after {
		byID[f.ID] = Versions[record.Finding]{Before: byID[f.ID].Before, After: &f}
	}
	for _, id := range slices.Sorted(maps.Keys(byID)) {
		if byID[id].Differ() {
			pairs = append(pairs, byID[id])
		}
	}
	return pairs
}

// addAcrossSessions adds the findings that no one session shows. The index has those only as they are now,
// so a host that has reported again is left out, and is not withdrawn.
func (all changesBySeq) addAcrossSessions(ctx context.Context, x *Index, span format.Span) error {
	list, err := finding.NewList(record.FindingFilter{}, nil)
	if err != nil {
		return err
	}
	lines, err := x.findingsAcrossSessions(ctx, list)
	if err != nil || lines == nil {
		return err
	}
	present := make([]record.Finding, len(lines))
	for i, line := range lines {
		if err := decode(line, &present[i]); err != nil {
			return err
		}
	}
	start, err := x.store.StampFrom(ctx, x.name, span.From-1)
	if err != nil {
		return err
	}
	start.Seq = span.From - 1 // which need not be stored
	end, err := x.store.StampFrom(ctx, x.name, span.To)
	if err != nil {
		return err
	}
	for _, versions := range differing(asOf(start, present), asOf(end, present)) {
		change := all.at(versions.Latest().Seqs)
		change.Findings = append(change.Findings, versions)
	}
	return nil
}

// asOf returns those of the findings across sessions that had arisen by an event, with the reviews that they had then.
func asOf(event store.Stamp, present []record.Finding) (then []record.Finding) {
	for _, f := range present {
		isRecorded := f.Seqs[0] <= event.Seq
		isDue := f.Rule != finding.SilentHost || f.Time.Before(event.RecordedAt)
		if !isRecorded || !isDue {
			continue
		}
		if f.Review != nil && f.Review.Seq > event.Seq {
			f.Review = nil
		}
		then = append(then, f)
	}
	return then
}
