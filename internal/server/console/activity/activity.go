// Package activity has the console's screens about what agents did. They read only the account, so
// they are the same for a ledger and for evidence.
package activity

import (
	"context"
	"iter"

	"github.com/deedlog/deedlog/internal/account"
	"github.com/deedlog/deedlog/internal/account/timeline"
	"github.com/deedlog/deedlog/record"
)

// An Account is that of a ledger's tenant, or of verified evidence. It is safe for concurrent use.
type Account interface {
	Summary(context.Context, record.SummaryOptions) ([]record.Summary, error)
	LatestCalls(ctx context.Context, f record.CallFilter, before account.Position) iter.Seq2[record.Call, error]
	LatestSessions(ctx context.Context, f account.Activity, before account.Position) iter.Seq2[account.ActiveSession, error]
	LatestFindings(ctx context.Context, f record.FindingFilter, before *record.Finding) iter.Seq2[record.Finding, error]
	FindSession(ctx context.Context, name string) (string, error)
	Session(ctx context.Context, id string) (record.SessionInfo, error)
	Story(ctx context.Context, session string, opts record.TimelineOptions) (timeline.Story, error)
	AccountAround(ctx context.Context, seq uint64) (*account.Account, error)
	Revision(ctx context.Context, session string) (string, error)
}
