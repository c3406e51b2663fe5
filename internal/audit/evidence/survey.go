package evidence

import (
	"cmp"
	"context"
	"maps"
	"sync"
	"time"

	"github.com/deedlog/deedlog/internal/account"
	"github.com/deedlog/deedlog/record"
)

// A lazy is a value that is worked out when it is first needed. Unlike [sync.OnceValues] it keeps no
// error, since that may be only one caller's cancellation.
type lazy[T any] struct {
	mu      sync.Mutex
	value   T
	isKnown bool
}

func (l *lazy[T]) get(workOut func() (T, error)) (_ T, err error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if !l.isKnown {
		l.value, err = workOut()
		l.isKnown = err == nil
	}
	return l.value, err
}

// A survey is what one pass over the account keeps. It grows with the sessions, and not with their deeds.
type survey struct {
	sessions  map[string]*account.Session
	cells     []account.Cell
	presences []account.Presence
	findings  []record.Finding // in order of time
}

func (a *Account) surveyed(ctx context.Context) (*survey, error) {
	return a.survey.get(func() (*survey, error) { return a.newSurvey(ctx) })
}

func (a *Account) newSurvey(ctx context.Context) (*survey, error) {
	s := &survey{sessions: map[string]*account.Session{}}
	list, err := a.NewFindings(record.FindingFilter{})
	if err != nil {
		return nil, err
	}
	for group, err := range a.Accounts(ctx) {
		if err != nil {
			return nil, err
		}
		maps.Copy(s.sessions, group.Sessions)
		list.AddAccount(group)
		s.presences = append(s.presences, group.Presences...)
		for _, deeds := range group.DeedsBySession() {
			s.cells = append(s.cells, account.CellsOf(account.MarksOf(deeds))...)
		}
	}
	s.findings = list.Finish(a.AsOf())
	for id, recorded := range a.recorded {
		s.sessions[id] = cmp.Or(s.sessions[id], &account.Session{ID: id})
		s.sessions[id].FirstSeq = recorded.FirstSeq
	}
	return s, nil
}

// Summary counts what is selected. Unless that is whole days of all sessions, it reads all steps again.
func (a *Account) Summary(ctx context.Context, opts record.SummaryOptions) ([]record.Summary, error) {
	if !isInCells(opts.Selection) {
		return a.Pile.Summary(ctx, opts)
	}
	sum, err := account.NewSummarizer(opts)
	if err != nil {
		return nil, err
	}
	all, err := a.surveyed(ctx)
	if err != nil {
		return nil, err
	}
	all.count(opts.Selection, sum)
	return sum.Summaries(), nil
}

// Coverage returns a line for each person and host, as of the period's last event. It reads what [Account.Summary] does.
func (a *Account) Coverage(ctx context.Context, s record.Selection) ([]record.Coverage, error) {
	if !isInCells(s) {
		return a.Pile.Coverage(ctx, s, a.AsOf())
	}
	all, err := a.surveyed(ctx)
	if err != nil {
		return nil, err
	}
	coverage := account.NewCoverage(s)
	coverage.AddPresences(all.presences)
	all.count(s, coverage)
	return coverage.Lines(a.AsOf()), nil
}

func isInCells(s record.Selection) bool {
	return s.Session == "" && isMidnight(s.Since) && isMidnight(s.Until)
}

// count gives a counter the cells of the selected days.
func (s *survey) count(days record.Selection, counter account.Counter) {
	first := account.DayOf(days.Since)
	after := account.DayOf(days.Until)
	for _, c := range s.cells {
		isLateEnough := days.Since.IsZero() || c.Day >= first
		isEarlyEnough := days.Until.IsZero() || c.Day < after
		if isLateEnough && isEarlyEnough {
			counter.AddCell(c)
		}
	}
}

// isMidnight also requires a year of four digits, since days are compared as text.
func isMidnight(t time.Time) bool { return t.Truncate(24*time.Hour).Equal(t) && t.UTC().Year() <= 9999 }
