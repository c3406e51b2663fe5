// Package timeline joins what several sources saw of one session into rows for a
// person to read. The ledger keeps each observation apart; they meet only here.
package timeline

import (
	"cmp"
	"context"
	"fmt"
	"iter"
	"slices"
	"strings"
	"time"

	"github.com/deedlog/deedlog/internal/format"
	"github.com/deedlog/deedlog/record"
)

// NotObserved is the outcome of a call for which no source has a result.
const NotObserved = "outcome not observed"

// NoApproval stands for the approval of a call for which no source has a decision.
const NoApproval = "approval not observed"

// A Row is one thing that happened.
type Row struct {
	Time time.Time `json:"time"`
	// Kind is a step's, "session" for a transition, "workspace" for a file
	// operation, or "event" for anything else.
	Kind    string `json:"kind"`
	Name    string `json:"name,omitzero"`
	Detail  string `json:"detail,omitzero"`
	Outcome string `json:"outcome,omitzero"`
	// Approval says, for a tool call, who allowed or denied it.
	Approval string   `json:"approval,omitzero"`
	ExitCode *int     `json:"exit_code,omitzero"`
	CallID   string   `json:"call_id,omitzero"`
	Agent    string   `json:"agent,omitzero"`
	User     string   `json:"user,omitzero"`
	Host     string   `json:"host,omitzero"`
	Sources  []string `json:"sources"`
	Tokens   []string `json:"tokens,omitempty"` // that sent those events
	Owners   []string `json:"owners,omitempty"` // of those tokens, where the steps name them
	Seqs     []uint64 `json:"seqs"`             // of the events that it rests on

	sortAt           time.Time
	sortSeq          uint64
	erased           bool
	programs, paths  []string
	results, interim []string // statuses
	call             seen     // the first source's step
	decisions        []string
	listsTools       bool
}

// What names the row's kind and its tool or model.
func (row *Row) What() string {
	return strings.TrimSpace(strings.ReplaceAll(strings.TrimPrefix(row.Kind, "other"), "_", " ") + " " + row.Name)
}

// Result is the outcome, with an exit code that is not 0.
func (row *Row) Result() string {
	if row.ExitCode != nil && *row.ExitCode != 0 {
		return fmt.Sprintf("%s (exit %d)", row.Outcome, *row.ExitCode)
	}
	return row.Outcome
}

type builder struct {
	rows    []*Row
	sources map[string]string // by run id
	clocks  map[[2]string]time.Time
	joined  map[occurrence]*Row
	counts  map[identity]int
	// followers are steps about a call. They wait until every call is known.
	followers []seen
	fileOps   map[uint64]*Row
	// spans holds the calls that name a conversation, by that and their id.
	spans map[string]map[string][]*Row
}

// A Lister is a tenant of a ledger, or of evidence.
type Lister interface {
	Events(context.Context, record.EventFilter) iter.Seq2[record.Entry, error]
}

// Of returns a session's rows, in the order of their times.
func Of(ctx context.Context, ledger Lister, session string) ([]*Row, error) {
	b := &builder{
		sources: map[string]string{},
		clocks:  map[[2]string]time.Time{},
		joined:  map[occurrence]*Row{},
		counts:  map[identity]int{},
		fileOps: map[uint64]*Row{},
		spans:   map[string]map[string][]*Row{},
	}
	for e, err := range ledger.Events(ctx, record.EventFilter{Session: session}) {
		if err != nil {
			return nil, err
		}
		b.event(e)
	}
	if err := b.approvalsElsewhere(ctx, ledger, session); err != nil {
		return nil, err
	}
	for _, s := range b.followers {
		b.follow(s)
	}
	for _, row := range b.rows {
		row.finish()
	}
	slices.SortFunc(b.rows, func(x, y *Row) int {
		return cmp.Or(x.sortAt.Compare(y.sortAt), cmp.Compare(x.sortSeq, y.sortSeq))
	})
	return b.rows, markChangedTools(ctx, ledger, b.rows)
}

// actorOf returns an event's actor without the token that sent it.
func actorOf(e record.Entry) string {
	if token := format.TokenOf(e.Actor); token != "" {
		return e.Actor[len(token)+1:]
	}
	return e.Actor
}

// place keeps the order in which a source gave one agent's steps, though their
// times may go backwards or be missing.
func (b *builder) place(source, agent string, own, recorded time.Time) time.Time {
	lane := [2]string{source, agent}
	if last := b.clocks[lane]; own.After(last) || last.IsZero() {
		b.clocks[lane] = cmp.Or(own, recorded)
	}
	return b.clocks[lane]
}

func (b *builder) event(e record.Entry) {
	family, name, _ := strings.Cut(e.Action, ".")
	switch {
	case e.Action == format.ActionRunOpen:
		var run format.RunMeta
		_ = format.DecodeMeta(e.Meta, &run) // check reports a damaged one
		b.sources[e.TargetID] = run.Source
	case e.Action == format.ActionRunSeal:
	case e.Meta == nil && family == "run":
		b.add(e, b.sources[e.TargetID], name, "").Detail = Lack(e)
	case family == "run":
		b.step(e)
	case family == "session":
		var t format.Transition
		_ = format.DecodeMeta(e.Meta, &t) // an erased one has no detail
		b.add(e, actorOf(e), family, name).Detail = strings.ReplaceAll(t.Detail, "-", " ")
	case family == "workspace":
		b.fileOp(e, name)
	default:
		b.add(e, actorOf(e), "event", e.Action)
	}
}

func (b *builder) add(e record.Entry, source, kind, name string) *Row {
	row := &Row{
		Time:    e.OccurredAt,
		Kind:    kind,
		Name:    name,
		Sources: []string{source},
		Tokens:  union(nil, format.TokenOf(e.Actor)),
		Seqs:    []uint64{e.Seq},
		sortAt:  e.OccurredAt,
		sortSeq: e.Seq,
		erased:  e.Meta == nil,
	}
	if kind == "session" {
		// A live step is dated a moment before the transitions that precede it.
		row.sortAt = b.place(source, "", e.OccurredAt, e.OccurredAt)
	}
	b.rows = append(b.rows, row)
	return row
}

func (b *builder) fileOp(e record.Entry, name string) {
	var op format.FileOp
	if format.DecodeMeta(e.Meta, &op) != nil {
		b.add(e, actorOf(e), "workspace", name).Detail = Lack(e)
		return
	}
	if failed := b.fileOps[op.Of]; failed != nil {
		failed.Outcome = "failed: " + op.Error
		failed.Seqs = append(failed.Seqs, e.Seq)
		return
	}
	row := b.add(e, actorOf(e), "workspace", name)
	row.Detail, row.User, row.Host = op.Detail(), op.User, op.Host
	b.fileOps[e.Seq] = row
}

// Lack says why an event has no details to show.
func Lack(e record.Entry) string {
	if e.ErasedBy == format.MaxSeq {
		return "(erased after the tenant was retired)"
	}
	if e.ErasedBy != 0 {
		return fmt.Sprintf("(erased by event %d)", e.ErasedBy)
	}
	return "(details withheld or missing)"
}
