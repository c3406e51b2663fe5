package ledger

import (
	"cmp"
	"context"
	"iter"
	"time"

	"github.com/deedlog/deedlog/internal/account/filter"
	"github.com/deedlog/deedlog/internal/format"
	"github.com/deedlog/deedlog/internal/ledger/store"
	rec "github.com/deedlog/deedlog/record"
)

// Tenants returns the tenants that have events, sorted.
func (l *Ledger) Tenants(ctx context.Context) ([]string, error) { return l.store.Tenants(ctx) }

// Size returns the number of a tenant's events, which is also the newest seq.
func (l *Ledger) Size(ctx context.Context, tenant string) (uint64, error) {
	head, err := l.store.Head(ctx, tenant)
	return head.Seq, cmp.Or(format.CheckName("tenant", tenant), err)
}

// Events yields a tenant's events in order. It ends at the first error.
func (l *Ledger) Events(ctx context.Context, tenant string, f EventFilter) iter.Seq2[Entry, error] {
	return func(yield func(Entry, error) bool) {
		span, err := l.filterSpan(ctx, tenant, f)
		parts := []format.Span{span}
		if err == nil && (!f.Since.IsZero() || !f.Until.IsZero()) {
			parts, err = l.store.SpansAround(ctx, tenant, format.Period{Start: f.Since, End: f.Until}, span.To)
		}
		var owners filter.Owners
		if err == nil && f.User != "" {
			owners, err = l.tokenOwners(ctx, tenant)
		}
		if err != nil {
			yield(Entry{}, err)
			return
		}
		query := store.Query{Action: f.Action, Actor: f.Actor, Run: f.Run, Session: f.Session, Source: f.Source, StepsOnly: f.StepsOnly}
		for _, part := range parts {
			query.Span = format.Span{From: max(part.From, span.From), To: min(part.To, span.To)}
			for row, err := range l.store.Events(ctx, tenant, query) {
				if err != nil {
					yield(Entry{}, err)
					return
				}
				if matches(f, row, owners) && !yield(rec.EntryOf(&row.Event), nil) {
					return
				}
			}
		}
	}
}

func matches(f EventFilter, row *store.Row, owners filter.Owners) bool {
	m := filter.Filter{Since: f.Since, Until: f.Until, Path: f.Path, User: f.User, Name: f.Name, CallID: f.CallID}
	m.Owners = owners
	if f.Command != "" {
		m.Content = func(content map[string]format.Hash) bool {
			_, has := content["command"]
			return has && salted(content, row.Salts)["command"].opensWith([]byte(f.Command))
		}
	}
	return m.Matches(&row.Event)
}

// filterSpan ends at the present head, so that a listing ends while writers run.
func (l *Ledger) filterSpan(ctx context.Context, tenant string, f EventFilter) (format.Span, error) {
	head, err := l.store.Head(ctx, tenant)
	span := format.Span{From: f.FromSeq, To: min(cmp.Or(f.ToSeq, head.Seq), head.Seq)}
	if err := cmp.Or(format.CheckName("tenant", tenant), err); err != nil || f.Period == "" {
		return span, err
	}
	period, err := format.ParsePeriod(f.Period)
	if err != nil {
		return span, err
	}
	first, after, err := l.store.Bounds(ctx, tenant, period, head.Seq)
	return format.Span{From: max(span.From, first), To: min(span.To, after-1)}, err
}

// storedTime gives the zero time for a damaged row, which Check reports.
func storedTime(text string) time.Time {
	t, _ := format.ParseTimestamp(text)
	return t
}

// Runs yields a tenant's runs, oldest first. It ends at the first error.
func (l *Ledger) Runs(ctx context.Context, tenant string, f RunFilter) iter.Seq2[RunInfo, error] {
	return func(yield func(RunInfo, error) bool) {
		if err := format.CheckName("tenant", tenant); err != nil {
			yield(RunInfo{}, err)
			return
		}
		for r, err := range l.store.Runs(ctx, tenant, store.RunQuery(f)) {
			info := RunInfo{
				ID: r.ID, Session: r.Session, Source: r.Source, Suite: r.Suite, Previous: r.Previous, Steps: r.Steps, Token: r.Token(),
				Sealed: r.SealSeq != 0, End: r.End, OpenedAt: storedTime(r.OpenedAt), LastAt: storedTime(r.LastAt),
			}
			if !info.Sealed {
				info.End, info.Finished = "", r.End == endFinished
			}
			if !yield(info, err) {
				return
			}
		}
	}
}
