package evidence

import (
	"cmp"
	"context"
	"iter"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/deedlog/deedlog/internal/account"
	"github.com/deedlog/deedlog/internal/account/filter"
	"github.com/deedlog/deedlog/internal/account/finding"
	"github.com/deedlog/deedlog/internal/account/lifecycle"
	"github.com/deedlog/deedlog/internal/account/pile"
	"github.com/deedlog/deedlog/internal/account/timeline"
	"github.com/deedlog/deedlog/internal/format"
	"github.com/deedlog/deedlog/internal/sys/errkind"
	"github.com/deedlog/deedlog/record"
)

// An Account is the account of the steps that were recorded in the evidence's period. It must be closed.
//
// Once it has all records, it is safe for concurrent use. It works out what a question needs when that is first asked, and keeps it.
type Account struct {
	pile.Pile

	evidence *Evidence
	recorded map[string]*recordedSession
	reviews  finding.Reviews
	runs     []*Run // of the population
	side     sideEvents
	lastAt   string // when the period's last event was recorded

	survey  lazy[*survey]
	calls   lazy[[]*record.Call] // in order of time
	stories timeline.Keeper
}

// A recordedSession is what runs and transitions say of a session.
type recordedSession struct {
	record.SessionInfo
	cycles lifecycle.Session
}

// NewAccount returns an empty account. Give it every record and every run of [Evidence.Walk].
// Unlike that of [Evidence.Account], it tells no stories and picks no runs.
func (e *Evidence) NewAccount() *Account {
	return &Account{
		Pile:     pile.Pile{Owners: filter.Owners{}},
		evidence: e,
		recorded: map[string]*recordedSession{},
		reviews:  finding.Reviews{},
		side:     sideEvents{bySession: map[string][]record.Entry{}},
	}
}

// Account reads the evidence into an account.
func (e *Evidence) Account(ctx context.Context) (*Account, error) {
	a := e.NewAccount()
	visit := func(r *Record, run *Run) error {
		_, err := a.Take(r, run)
		a.noteTransition(r)
		a.side.note(r)
		return err
	}
	done := func(run *Run) {
		a.TakeRun(run)
		a.noteRun(run)
	}
	if err := e.Walk(ctx, visit, done); err != nil {
		a.Close()
		return nil, err
	}
	return a, nil
}

// Take adds a record. For a step of the period, it returns that step as it is read.
func (a *Account) Take(r *Record, run *Run) (*account.Step, error) {
	a.noteToken(r)
	if r.InPeriod {
		a.lastAt = r.OccurredAt
	}
	if r.Action == format.ActionReview {
		a.reviews.Add(r.Entry()) // which may well come after the period
	}
	if !r.IsStep() || !r.InPeriod {
		return nil, nil
	}
	a.Name(run.ID, run.Session, run.Source)
	return a.Add(account.Event{
		Seq:        r.Seq,
		Run:        run.ID,
		RecordedAt: run.LastAt,
		Actor:      r.Actor,
		Action:     r.Action,
		Meta:       r.Meta,
		ErasedBy:   r.ErasedBy,
	})
}

// AsOf returns the time of the last event in the evidence's period.
func (a *Account) AsOf() time.Time {
	at, _ := format.ParseTimestamp(a.lastAt) // the verifier has read it, if there is one
	return at
}

// TakeRun notes the session of a run that began before the evidence, which only its seal tells.
func (a *Account) TakeRun(run *Run) { a.Name(run.ID, run.Session, run.Source) }

// noteToken learns whose a token is, for the steps that are too old to say so.
func (a *Account) noteToken(r *Record) {
	switch r.Action {
	case format.ActionTokenCreate:
		var token format.TokenMeta
		_ = format.DecodeMeta(r.Meta, &token) // one that is withheld leaves the owner unknown
		a.Owners[r.TargetID] = format.Sender{Owner: token.Owner, Relay: token.Scope == record.ScopeRelay}
	case format.ActionTokenRelay:
		a.Owners[r.TargetID] = format.Sender{Owner: a.Owners[r.TargetID].Owner, Relay: true}
	}
}

func (a *Account) recordedSession(id string, seq uint64, at time.Time) *recordedSession {
	s := a.recorded[id]
	if s == nil {
		s = &recordedSession{SessionInfo: record.SessionInfo{ID: id, FirstSeq: seq}}
		a.recorded[id] = s
	}
	s.FirstSeq = min(s.FirstSeq, seq)
	if at.After(s.LastAt) {
		s.LastAt = at
	}
	return s
}

// noteTransition tells senders apart by their tokens.
func (a *Account) noteTransition(r *Record) {
	var t format.Transition
	if !r.InPeriod || !strings.HasPrefix(r.Action, format.SessionPrefix) || format.DecodeMeta(r.Meta, &t) != nil {
		return
	}
	at, _ := format.ParseTimestamp(r.OccurredAt) // the verifier has read it
	token := lifecycle.Token(r.Actor)
	a.recordedSession(r.Session(), r.Seq, at).cycles.Add(cmp.Or(a.Owners[token].Owner, token), r.Actor, t)
}

func (a *Account) noteRun(run *Run) {
	a.runs = append(a.runs, run)
	s := a.recordedSession(cmp.Or(run.Session, pile.SessionOfRun(run.ID)), run.Here.From, run.LastAt)
	s.Runs = append(s.Runs, run.ID)
	s.Steps += run.Steps
	if run.Source != "" && !slices.Contains(s.Sources, run.Source) {
		s.Sources = append(s.Sources, run.Source)
	}
}

// Pick returns the runs that a picker takes, as [Evidence.Runs] does, without reading the evidence again.
func (a *Account) Pick(pick *Picker) []Run {
	for _, run := range a.runs {
		pick.Offer(run)
	}
	return pick.Runs()
}

// Calls yields the selected calls in order of time.
func (a *Account) Calls(ctx context.Context, f record.CallFilter) iter.Seq2[record.Call, error] {
	return a.Pile.Calls(ctx, f, account.Start)
}

// NewFindings returns an empty list of findings that knows the evidence's reviews.
func (a *Account) NewFindings(f record.FindingFilter) (*finding.List, error) {
	return finding.NewList(f, a.reviews)
}

// Findings returns what the built-in rules find, in order of time.
func (a *Account) Findings(ctx context.Context, f record.FindingFilter) ([]record.Finding, error) {
	list, err := a.NewFindings(f)
	if err != nil {
		return nil, err
	}
	s, err := a.surveyed(ctx)
	if err != nil {
		return nil, err
	}
	var selected []record.Finding
	for i := range s.findings {
		if list.Selects(&s.findings[i]) {
			selected = append(selected, s.findings[i])
		}
	}
	return selected, nil
}

// Reviews returns the latest review of each finding, by the finding's id.
func (a *Account) Reviews(context.Context) (map[string]record.Review, error) { return a.reviews, nil }

// Sessions yields the selected sessions, oldest first.
func (a *Account) Sessions(ctx context.Context, f record.SessionFilter) iter.Seq2[record.SessionInfo, error] {
	return func(yield func(record.SessionInfo, error) bool) {
		all, err := a.surveyed(ctx)
		if err != nil {
			yield(record.SessionInfo{}, err)
			return
		}
		selects := account.SessionTest(f)
		for _, s := range account.OldestFirst(all.sessions) {
			if selects(s) && s.FirstSeq >= f.FromSeq && !yield(a.describe(s), nil) {
				return
			}
		}
	}
}

func (a *Account) describe(s *account.Session) record.SessionInfo {
	info := record.SessionInfo{ID: s.ID, Sources: s.Sources, LastAt: s.LastAt}
	if recorded := a.recorded[s.ID]; recorded != nil {
		info = recorded.cycles.Info(s.ID)
		info.Sources = recorded.Sources
		info.Runs = slices.Sorted(slices.Values(recorded.Runs))
		info.Steps = recorded.Steps
		info.LastAt = recorded.LastAt
	}
	info.FirstSeq = s.FirstSeq
	info.SessionAccount = s.SessionAccount
	return info
}

// Session describes one session.
func (a *Account) Session(ctx context.Context, id string) (record.SessionInfo, error) {
	all, err := a.surveyed(ctx)
	if err != nil {
		return record.SessionInfo{}, err
	}
	if all.sessions[id] == nil || id == "" {
		return record.SessionInfo{}, errkind.NotFound.Errorf("the evidence shows no session %.80q", id)
	}
	return a.describe(all.sessions[id]), nil
}

// FindSession returns the id of the one session that has this id or starts with it. If there is none, it returns the name.
func (a *Account) FindSession(ctx context.Context, name string) (string, error) {
	if a.recorded[name] != nil || name == "" {
		return name, nil
	}
	all, err := a.surveyed(ctx)
	if err != nil {
		return "", err
	}
	return account.OneSession(name, slices.Sorted(maps.Keys(all.sessions)))
}
