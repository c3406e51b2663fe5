package evidence

import (
	"cmp"
	"context"
	"iter"
	"slices"

	"github.com/deedlog/deedlog/internal/account"
	"github.com/deedlog/deedlog/internal/account/timeline"
	"github.com/deedlog/deedlog/internal/sys/errkind"
	"github.com/deedlog/deedlog/internal/sys/lists"
	"github.com/deedlog/deedlog/record"
)

// sideEvents is what stories need besides the account.
type sideEvents struct {
	bySession map[string][]record.Entry // those that target it
	steps     []stepOfRun               // in order
	toolLists lazy[[]record.Entry]
}

type stepOfRun struct{ seq, run uint64 }

func (side *sideEvents) note(r *Record) {
	switch {
	case !r.InPeriod:
	case r.IsStep():
		side.steps = append(side.steps, stepOfRun{r.Seq, r.Run()})
	case r.Session() != "":
		side.bySession[r.Session()] = append(side.bySession[r.Session()], r.Entry())
	}
}

// listHistory reads the MCP servers' lists of tools once, when the first story needs them.
func (a *Account) listHistory(ctx context.Context) timeline.ListHistory {
	readAll := func() (all []record.Entry, err error) {
		for list, err := range timeline.ToolLists(ctx, a.evidence, 0) {
			if err != nil {
				return nil, err
			}
			all = append(all, list)
		}
		return all, nil
	}
	return func([]*account.Step) iter.Seq2[record.Entry, error] { return lists.Each(a.side.toolLists.get(readAll)) }
}

func (a *Account) groupOf(session string) (*timeline.Group, error) {
	return a.stories.Group(session, timeline.Version{}, func() (*account.Account, error) { return a.AccountOf(session) })
}

// Story returns a session's timeline with its account.
func (a *Account) Story(ctx context.Context, session string, opts record.TimelineOptions) (timeline.Story, error) {
	group, err := a.groupOf(session)
	if err != nil {
		return timeline.Story{}, err
	}
	return group.Story(timeline.Telling{Session: session, TimelineOptions: opts}, func() ([]record.Row, error) {
		return timeline.Of(a.listHistory(ctx), group.Account, session, a.side.bySession[session], opts)
	})
}

// Timeline returns a session's rows, in order of time.
func (a *Account) Timeline(ctx context.Context, session string, opts record.TimelineOptions) ([]record.Row, error) {
	story, err := a.Story(ctx, session, opts)
	return story.Rows, err
}

// AccountAround returns the account of the group of sessions that has a step. It is shared, and must not be changed.
func (a *Account) AccountAround(_ context.Context, seq uint64) (*account.Account, error) {
	i, exists := slices.BinarySearchFunc(a.side.steps, seq, func(s stepOfRun, seq uint64) int { return cmp.Compare(s.seq, seq) })
	if !exists {
		return nil, errkind.NotFound.Errorf("the evidence shows no step in event %d", seq)
	}
	group, err := a.groupOf(a.SessionOf(a.side.steps[i].run))
	if err != nil {
		return nil, err
	}
	return group.Account, nil
}

// Revision is always the same, since evidence does not change.
func (a *Account) Revision(context.Context, string) (string, error) { return "evidence", nil }
