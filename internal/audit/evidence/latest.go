package evidence

import (
	"context"
	"iter"
	"slices"

	"github.com/deedlog/deedlog/internal/account"
	"github.com/deedlog/deedlog/internal/account/finding"
	"github.com/deedlog/deedlog/record"
)

// LatestCalls yields the selected calls that come before a position, the latest first. From then on all calls are held in memory.
func (a *Account) LatestCalls(ctx context.Context, f record.CallFilter, before account.Position) iter.Seq2[record.Call, error] {
	return func(yield func(record.Call, error) bool) {
		selects, err := account.CallTest(f)
		if err != nil {
			yield(record.Call{}, err)
			return
		}
		calls, err := a.calls.get(func() ([]*record.Call, error) { return a.SelectCalls(ctx, record.CallFilter{}, account.Start) })
		if err != nil {
			yield(record.Call{}, err)
			return
		}
		end, _ := slices.BinarySearchFunc(calls, before, func(c *record.Call, at account.Position) int {
			return account.PositionOf(c).Compare(at)
		})
		for _, c := range slices.Backward(calls[:end]) {
			if selects(c) && !yield(*c, nil) {
				return
			}
		}
	}
}

// LatestSessions yields the selected sessions whose latest selected deed comes before a position, the latest first.
func (a *Account) LatestSessions(ctx context.Context, f account.Activity, before account.Position) iter.Seq2[account.ActiveSession, error] {
	return func(yield func(account.ActiveSession, error) bool) {
		all, err := a.surveyed(ctx)
		if err != nil {
			yield(account.ActiveSession{}, err)
			return
		}
		for s, at := range account.NewActivitySelector(f).LatestFirst(all.sessions, before) {
			if !yield(account.ActiveSession{SessionInfo: a.describe(s), Latest: at, LastStepAt: s.LastAt}, nil) {
				return
			}
		}
	}
}

// LatestFindings yields the selected findings, the latest first. If before is set, it starts after the finding with that Time and ID.
func (a *Account) LatestFindings(ctx context.Context, f record.FindingFilter, before *record.Finding) iter.Seq2[record.Finding, error] {
	return func(yield func(record.Finding, error) bool) {
		findings, err := a.Findings(ctx, f)
		if err != nil {
			yield(record.Finding{}, err)
			return
		}
		for _, found := range slices.Backward(findings) {
			if finding.IsBefore(&found, before) && !yield(found, nil) {
				return
			}
		}
	}
}
