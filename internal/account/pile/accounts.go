package pile

import (
	"context"
	"iter"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/deedlog/deedlog/internal/account"
	"github.com/deedlog/deedlog/internal/account/finding"
	"github.com/deedlog/deedlog/internal/sys/parallel"
	"github.com/deedlog/deedlog/record"
)

// groups returns the runs of each group of sessions, oldest first.
func (p *Pile) groups() (groups [][]*run) {
	var sessions [][]*run
	var links [][]account.Link
	places := map[string]int{}
	for _, id := range slices.Sorted(maps.Keys(p.runs)) {
		r := p.runs[id]
		i, exists := places[r.sessionID()]
		if !exists {
			i = len(sessions)
			places[r.sessionID()] = i
			sessions = append(sessions, nil)
			links = append(links, []account.Link{account.SessionLink(r.sessionID())})
		}
		sessions[i] = append(sessions[i], r)
		links[i] = append(links[i], r.links...)
	}
	for _, members := range account.Groups(links) {
		var runs []*run
		for _, i := range members {
			runs = append(runs, sessions[i]...)
		}
		groups = append(groups, runs)
	}
	return groups
}

func (p *Pile) build(runs []*run) (*account.Account, error) {
	var steps []*account.Step
	for _, r := range runs {
		for _, e := range r.extents {
			data := make([]byte, e.size)
			if _, err := p.file.ReadAt(data, e.offset); err != nil {
				return nil, err
			}
			steps = append(steps, r.parseSteps(data)...)
		}
		steps = append(steps, r.parseSteps(r.steps)...)
	}
	return account.Build(steps, p.Owners), nil
}

// Accounts yields the account of each group of sessions. It ends at the first error.
func (p *Pile) Accounts(ctx context.Context) iter.Seq2[*account.Account, error] {
	return p.accounts(ctx, p.groups())
}

// AccountsOf is [Pile.Accounts] for only the groups that have one of these sessions.
func (p *Pile) AccountsOf(ctx context.Context, sessions []string) iter.Seq2[*account.Account, error] {
	wanted := map[account.Link]bool{}
	for _, session := range sessions {
		wanted[account.SessionLink(session)] = true
	}
	isWanted := func(link account.Link) bool { return wanted[link] }
	hasWanted := func(r *run) bool {
		return isWanted(account.SessionLink(r.sessionID())) || slices.ContainsFunc(r.links, isWanted)
	}
	return p.accounts(ctx, slices.DeleteFunc(p.groups(), func(runs []*run) bool { return !slices.ContainsFunc(runs, hasWanted) }))
}

func (p *Pile) accounts(ctx context.Context, groups [][]*run) iter.Seq2[*account.Account, error] {
	type build = func() (*account.Account, error)
	prepare := func(runs []*run) build {
		once := sync.OnceValues(func() (*account.Account, error) {
			if err := ctx.Err(); err != nil {
				return nil, err
			}
			return p.build(runs)
		})
		if sizeOf(runs) <= maxAhead {
			_, _ = once() // which keeps its result
		}
		return once
	}
	return func(yield func(*account.Account, error) bool) {
		for built := range parallel.Map(slices.Values(groups), prepare) {
			a, err := built()
			if !yield(a, err) || err != nil {
				return
			}
		}
	}
}

// maxAhead is the size in bytes of the largest group that is built before its turn, so that memory holds only one large group.
const maxAhead = 2 << 20

func sizeOf(runs []*run) (size int64) {
	for _, r := range runs {
		size += int64(len(r.steps))
		for _, e := range r.extents {
			size += e.size
		}
	}
	return size
}

// AccountOf returns the account of the group that has a session. It is empty if there is none.
func (p *Pile) AccountOf(session string) (*account.Account, error) {
	link := account.SessionLink(session)
	for _, runs := range p.groups() {
		if slices.ContainsFunc(runs, func(r *run) bool { return r.sessionID() == session || slices.Contains(r.links, link) }) {
			return p.build(runs)
		}
	}
	return p.build(nil)
}

// SessionOf returns the session in which a run's steps are recorded.
func (p *Pile) SessionOf(run uint64) string { return p.runs[run].sessionID() }

// Calls yields the selected calls from a position on, in order of time. It holds them all in memory to sort them.
func (p *Pile) Calls(ctx context.Context, f record.CallFilter, from account.Position) iter.Seq2[record.Call, error] {
	return func(yield func(record.Call, error) bool) {
		calls, err := p.SelectCalls(ctx, f, from)
		if err != nil {
			yield(record.Call{}, err)
			return
		}
		for _, c := range calls {
			if !yield(*c, nil) {
				return
			}
		}
	}
}

// SelectCalls returns what [Pile.Calls] yields.
func (p *Pile) SelectCalls(ctx context.Context, f record.CallFilter, from account.Position) (calls []*record.Call, err error) {
	selects, err := account.CallTest(f)
	if err != nil {
		return nil, err
	}
	for a, err := range p.Accounts(ctx) {
		if err != nil {
			return nil, err
		}
		for _, d := range a.Deeds {
			if d.Call != nil && selects(d.Call) && d.Position().Compare(from) >= 0 {
				calls = append(calls, d.Call)
			}
		}
	}
	slices.SortFunc(calls, func(a, b *record.Call) int { return account.PositionOf(a).Compare(account.PositionOf(b)) })
	return calls, nil
}

// Summary counts what is selected.
func (p *Pile) Summary(ctx context.Context, opts record.SummaryOptions) ([]record.Summary, error) {
	sum, err := account.NewSummarizer(opts)
	if err != nil {
		return nil, err
	}
	for a, err := range p.Accounts(ctx) {
		if err != nil {
			return nil, err
		}
		for _, d := range a.Deeds {
			sum.AddMark(d.Mark())
		}
	}
	return sum.Summaries(), nil
}

// Coverage returns a line for each person and host. asOf is the time of the record's last event.
func (p *Pile) Coverage(ctx context.Context, s record.Selection, asOf time.Time) ([]record.Coverage, error) {
	coverage := account.NewCoverage(s)
	for a, err := range p.Accounts(ctx) {
		if err != nil {
			return nil, err
		}
		coverage.AddAccount(a)
	}
	return coverage.Lines(asOf), nil
}

// AddFindings applies the built-in rules to every session.
func (p *Pile) AddFindings(ctx context.Context, list *finding.List) error {
	for a, err := range p.Accounts(ctx) {
		if err != nil {
			return err
		}
		list.AddAccount(a)
	}
	return nil
}

// Sessions returns every session that has a step, by its id.
func (p *Pile) Sessions(ctx context.Context) (map[string]*account.Session, error) {
	sessions := map[string]*account.Session{}
	for a, err := range p.Accounts(ctx) {
		if err != nil {
			return nil, err
		}
		maps.Copy(sessions, a.Sessions)
	}
	return sessions, nil
}
