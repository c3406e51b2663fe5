package deedlog

import (
	"context"
	"iter"

	"github.com/deedlog/deedlog/internal/ledger/index"
)

// Calls yields a tenant's tool calls in order of time, each once. It ends at the first error.
//
// This call and the others that read the account first bring its index up to date, which takes a moment
// after many new steps.
func (l *Ledger) Calls(ctx context.Context, tenant string, f CallFilter) iter.Seq2[Call, error] {
	t, err := l.tenant(tenant)
	if err != nil {
		return onlyError[Call](err)
	}
	return index.Of(t).Calls(ctx, f)
}

// Summary counts a tenant's sessions, prompts, calls and tokens. Without opts.By it returns exactly one summary.
func (l *Ledger) Summary(ctx context.Context, tenant string, opts SummaryOptions) ([]Summary, error) {
	t, err := l.tenant(tenant)
	if err != nil {
		return nil, err
	}
	return index.Of(t).Summary(ctx, opts)
}

// Coverage says, for each person and host, how many of the selected calls a second witness confirms.
func (l *Ledger) Coverage(ctx context.Context, tenant string, s Selection) ([]Coverage, error) {
	t, err := l.tenant(tenant)
	if err != nil {
		return nil, err
	}
	return index.Of(t).Coverage(ctx, s)
}

// Timeline returns what happened in a session, in order of time. It is empty if there is no such session.
func (l *Ledger) Timeline(ctx context.Context, tenant, session string, opts TimelineOptions) ([]Row, error) {
	t, err := l.tenant(tenant)
	if err != nil {
		return nil, err
	}
	return index.Of(t).Timeline(ctx, session, opts)
}

// Session describes a session that has a run or a history, or a conversation under which traces are listed.
func (l *Ledger) Session(ctx context.Context, tenant, id string) (SessionInfo, error) {
	t, err := l.tenant(tenant)
	if err != nil {
		return SessionInfo{}, err
	}
	return index.Of(t).Session(ctx, id)
}

// Sessions yields a tenant's sessions, oldest first. It ends at the first error.
func (l *Ledger) Sessions(ctx context.Context, tenant string, f SessionFilter) iter.Seq2[SessionInfo, error] {
	t, err := l.tenant(tenant)
	if err != nil {
		return onlyError[SessionInfo](err)
	}
	return index.Of(t).Sessions(ctx, f)
}

// FindSession returns the id of the session that has this id, or else of the one whose id starts with it.
// If several do, that is [ErrInvalid]. If none does, it returns the name.
func (l *Ledger) FindSession(ctx context.Context, tenant, name string) (string, error) {
	t, err := l.tenant(tenant)
	if err != nil {
		return "", err
	}
	return index.Of(t).FindSession(ctx, name)
}

// Findings returns what the built-in rules find in a tenant's account, in order of time.
func (l *Ledger) Findings(ctx context.Context, tenant string, f FindingFilter) ([]Finding, error) {
	t, err := l.tenant(tenant)
	if err != nil {
		return nil, err
	}
	return index.Of(t).Findings(ctx, f)
}

// Review marks the finding with this id as reviewed, by a signed event.
func (l *Ledger) Review(ctx context.Context, tenant, id string, opts ReviewOptions) (Receipt, error) {
	t, err := l.tenant(tenant)
	if err != nil {
		return Receipt{}, err
	}
	return t.Review(ctx, id, opts)
}
