package index

import (
	"context"
	"iter"
	"slices"

	"github.com/deedlog/deedlog/internal/account"
	"github.com/deedlog/deedlog/internal/account/finding"
	"github.com/deedlog/deedlog/internal/account/timeline"
	"github.com/deedlog/deedlog/internal/sys/errkind"
	"github.com/deedlog/deedlog/record"
)

// LatestCalls yields the selected calls that come before a position, the latest first.
func (x *Index) LatestCalls(ctx context.Context, f record.CallFilter, before account.Position) iter.Seq2[record.Call, error] {
	return listing(func(emit func(record.Call) error) error {
		var all []record.Call
		for c, err := range x.Calls(ctx, f) {
			if err != nil {
				return err
			}
			if account.PositionOf(&c).Compare(before) < 0 {
				all = append(all, c)
			}
		}
		return backward(all, emit)
	})
}

func backward[T any](all []T, emit func(T) error) error {
	for _, item := range slices.Backward(all) {
		if err := emit(item); err != nil {
			return err
		}
	}
	return nil
}

// LatestSessions yields the selected sessions whose latest deed comes before a position, the latest first.
func (x *Index) LatestSessions(ctx context.Context, f account.Activity, before account.Position) iter.Seq2[account.ActiveSession, error] {
	return listing(func(emit func(account.ActiveSession) error) error {
		var all []account.ActiveSession
		filter := record.SessionFilter{Session: f.Session, Person: f.Person, Client: f.Client, Host: f.Host, Since: f.Since, Until: f.Until}
		for s, err := range x.Sessions(ctx, filter) {
			if err != nil {
				return err
			}
			at := account.Position{Micros: s.StartedAt.UnixMicro(), Seq: s.FirstSeq}
			if at.Compare(before) < 0 && s.PartOf == "" {
				all = append(all, account.ActiveSession{SessionInfo: s, Latest: at})
			}
		}
		slices.SortFunc(all, func(a, b account.ActiveSession) int { return a.Latest.Compare(b.Latest) })
		return backward(all, emit)
	})
}

// LatestFindings yields the selected findings, the latest first. If before is set, it starts after the finding with that Time and ID.
func (x *Index) LatestFindings(ctx context.Context, f record.FindingFilter, before *record.Finding) iter.Seq2[record.Finding, error] {
	return listing(func(emit func(record.Finding) error) error {
		all, err := x.Findings(ctx, f)
		if err != nil {
			return err
		}
		all = slices.DeleteFunc(all, func(found record.Finding) bool { return before != nil && finding.Compare(found, *before) >= 0 })
		return backward(all, emit)
	})
}

// Story returns a session's timeline with its account.
func (x *Index) Story(ctx context.Context, session string, opts record.TimelineOptions) (timeline.Story, error) {
	a, err := x.accountOf(ctx, session)
	if err != nil {
		return timeline.Story{}, err
	}
	rows, err := x.Timeline(ctx, session, opts)
	return timeline.Story{Rows: rows, Account: a}, err
}

// AccountAround returns the account of the group of sessions that has a step.
func (x *Index) AccountAround(ctx context.Context, seq uint64) (*account.Account, error) {
	row, err := x.tenant.Log().Event(ctx, seq)
	if err != nil || !row.IsStep() {
		return nil, errkind.NotFound.Errorf("event %d is no step", seq)
	}
	run, err := x.tenant.Log().Run(ctx, row.Run())
	if err != nil {
		return nil, err
	}
	return x.accountOf(ctx, run.Session)
}

// Revision returns a text that changes whenever a session's story may have changed. It is quick.
func (x *Index) Revision(ctx context.Context, session string) (string, error) {
	info, err := x.tenant.Session(ctx, session)
	return info.LastAt.String(), err
}
