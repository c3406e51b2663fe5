package deedlog

import (
	"cmp"
	"context"
	"iter"
	"time"

	"github.com/deedlog/deedlog/internal/account/filter"
	"github.com/deedlog/deedlog/internal/format"
	"github.com/deedlog/deedlog/internal/ledger/store"
)

// Tenants returns the tenants that have events, sorted.
func (l *Ledger) Tenants(ctx context.Context) ([]string, error) { return l.store.Tenants(ctx) }

// Size returns the number of a tenant's events, which is also the newest seq.
func (l *Ledger) Size(ctx context.Context, tenant string) (uint64, error) {
	head, err := l.store.Head(ctx, tenant)
	return head.Seq, cmp.Or(format.CheckName("tenant", tenant), err)
}

// An Entry is a recorded event, as stored. Listing does not verify it.
type Entry struct {
	Receipt
	OccurredAt time.Time
	Actor      string
	ActorKind  string
	Action     string
	TargetKind string
	TargetID   string
	// Meta is canonical JSON, or nil if it was erased. For a step it is the step.
	Meta []byte
	// ErasedBy is the seq of the erasure that took Meta, or 2^53 if the tenant was
	// retired by then. If it is 0 and Meta is nil, the ledger is damaged.
	ErasedBy uint64

	event *format.Event
}

// MarshalJSON returns the event as it stands in an archive.
func (e Entry) MarshalJSON() ([]byte, error) {
	if e.event == nil {
		return []byte("null"), nil
	}
	line := e.event.AppendLine(nil)
	return line[:len(line)-1], nil
}

// UnmarshalJSON reads what [Entry.MarshalJSON] writes. It verifies nothing.
func (e *Entry) UnmarshalJSON(line []byte) error {
	event, _, err := format.ParseLine(line)
	if err == nil {
		*e = entryOf(event)
	}
	return err
}

func entryOf(e *format.Event) Entry {
	return Entry{
		Receipt: Receipt{e.Seq, e.Hash}, OccurredAt: storedTime(e.OccurredAt), Actor: e.Actor, ActorKind: e.ActorKind, Action: e.Action,
		TargetKind: e.TargetKind, TargetID: e.TargetID, Meta: e.Meta, ErasedBy: e.ErasedBy, event: e,
	}
}

// An EventFilter selects events. A zero field selects all.
type EventFilter struct {
	FromSeq, ToSeq uint64 // both included
	Period         string // when it was recorded, as in [ExportOptions]
	Action, Actor  string
	Run            uint64
	Session        string // the events of its runs, and those that target it
	Source         string // of the run
	StepsOnly      bool

	// Since and Until go by a step's own time, where it has one, and else by when
	// the event was recorded. Until itself is left out.
	Since, Until time.Time
	// Path selects the steps and workspace operations that name this file, or
	// something in this folder. A relative path matches whole names anywhere.
	Path string
	// User selects the steps and workspace operations with this user, and the steps and
	// callers' events that a token of this owner sent. Case does not matter.
	User   string
	Name   string // of a step's tool or model, in any case
	CallID string
	// Command selects the steps that commit to exactly this command.
	Command string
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
				if f.matches(row, owners) && !yield(entryOf(&row.Event), nil) {
					return
				}
			}
		}
	}
}

func (f EventFilter) matches(row *store.Row, owners filter.Owners) bool {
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

// RunInfo describes a run.
type RunInfo struct {
	ID       uint64 `json:"run"`
	Session  string `json:"session"`
	Source   string `json:"source"`
	Suite    string `json:"suite"`
	Previous uint64 `json:"previous,omitzero"` // the run that it continues
	Steps    uint64 `json:"steps"`
	Sealed   bool   `json:"sealed"`
	End      string `json:"end,omitzero"` // why it was sealed
	// Finished is set for an open run that has had a [Step.Final], or that
	// continues one which had.
	Finished bool      `json:"finished,omitzero"`
	Token    string    `json:"token,omitzero"` // the id of the token that opened it
	OpenedAt time.Time `json:"opened_at"`
	LastAt   time.Time `json:"last_at"` // when its newest event was recorded
}

// A RunFilter selects runs. A zero field selects all.
type RunFilter struct {
	Session, Source string
	OpenOnly        bool
	FromID          uint64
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
