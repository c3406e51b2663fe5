package index

import (
	"context"
	"fmt"

	"github.com/deedlog/deedlog/internal/account"
	"github.com/deedlog/deedlog/internal/account/pile"
	"github.com/deedlog/deedlog/internal/account/timeline"
	"github.com/deedlog/deedlog/internal/ledger/store"
	"github.com/deedlog/deedlog/internal/sys/errkind"
	"github.com/deedlog/deedlog/record"
)

// Timeline returns a session's rows, in order of time. There are none if there is no such session.
func (x *Index) Timeline(ctx context.Context, session string, opts record.TimelineOptions) ([]record.Row, error) {
	story, err := x.Story(ctx, session, opts)
	return story.Rows, err
}

// Story returns a session's timeline with its account. The process keeps the last few until their sessions change.
func (x *Index) Story(ctx context.Context, session string, opts record.TimelineOptions) (story timeline.Story, err error) {
	err = x.withGroup(ctx, session, func(group *timeline.Group, history timeline.ListHistory) error {
		lastEvent, err := x.store.LastTargeting(ctx, x.name, session)
		if err != nil {
			return err
		}
		telling := timeline.Telling{Session: session, LastEvent: lastEvent, TimelineOptions: opts}
		story, err = group.Story(telling, func() ([]record.Row, error) {
			events, err := x.eventsTargeting(ctx, session)
			if err != nil {
				return nil, err
			}
			return timeline.Of(history, group.Account, session, events, opts)
		})
		return err
	})
	if err != nil {
		return timeline.Story{}, err
	}
	return story, nil
}

func (x *Index) eventsTargeting(ctx context.Context, session string) (events []record.Entry, err error) {
	for row, err := range x.store.EventsTargeting(ctx, x.name, session) {
		if err != nil {
			return nil, err
		}
		events = append(events, record.EntryOf(&row.Event))
	}
	return events, nil
}

// AccountAround returns the account of the group of sessions that has a step. It is shared, and must not be changed.
func (x *Index) AccountAround(ctx context.Context, seq uint64) (a *account.Account, err error) {
	session, err := x.sessionOfStep(ctx, seq)
	if err != nil {
		return nil, err
	}
	err = x.withGroup(ctx, session, func(group *timeline.Group, _ timeline.ListHistory) error {
		a = group.Account
		return nil
	})
	if err != nil {
		return nil, err
	}
	return a, nil
}

func (x *Index) sessionOfStep(ctx context.Context, seq uint64) (string, error) {
	log := x.tenant.Log()
	row, err := log.Step(ctx, seq)
	if err != nil {
		return "", err
	}
	if row == nil {
		return "", errkind.NotFound.Errorf("event %d is no step", seq)
	}
	run, err := log.Run(ctx, row.Run())
	return run.Session, err
}

// withGroup builds a session's group from its steps, unless it is kept. That needs the tables only for their links.
func (x *Index) withGroup(ctx context.Context, session string, use func(*timeline.Group, timeline.ListHistory) error) error {
	fromTables := func(state store.AccountState) error {
		version, err := x.versionOf(ctx, state, session)
		if err != nil {
			return err
		}
		group, err := x.memory.stories.Group(session, version, func() (*account.Account, error) { return x.buildGroup(ctx, state, session) })
		if err != nil {
			return err
		}
		return use(group, x.listHistory(ctx))
	}
	return x.read(ctx, fromTables, func(steps *pile.Pile) error {
		a, err := steps.AccountOf(session)
		if err != nil {
			return err
		}
		return use(&timeline.Group{Account: a}, timeline.WholeHistory(ctx, x.tenant))
	})
}

func (x *Index) buildGroup(ctx context.Context, state store.AccountState, session string) (*account.Account, error) {
	l, err := x.newLoader(ctx, state)
	if err != nil {
		return nil, err
	}
	groups, err := l.loadGroups(ctx, []string{session})
	if err != nil {
		return nil, err
	}
	return l.build(groups[0]), nil
}

// versionOf rests on the session's row, which is written anew whenever its group has a new event.
func (x *Index) versionOf(ctx context.Context, state store.AccountState, session string) (timeline.Version, error) {
	version := timeline.Version{Erasures: state.Epoch()}
	row, err := x.store.SessionRow(ctx, x.name, session)
	if row != nil {
		version.Seq = row.UpTo
	}
	return version, err
}

// Revision returns a text that changes whenever a session's story may have changed. It reads only the steps that the index lacks.
func (x *Index) Revision(ctx context.Context, session string) (string, error) {
	state, err := x.catchUp(ctx, nil)
	if isUnwritable(ctx, err) {
		size, err := x.tenant.Size(ctx)
		return fmt.Sprint(state.Epoch(), "-", size), err
	}
	if err != nil {
		return "", err
	}
	version, err := x.versionOf(ctx, state, session)
	if err != nil {
		return "", err
	}
	lastEvent, err := x.store.LastTargeting(ctx, x.name, session)
	return fmt.Sprint(version.Erasures, "-", version.Seq, "-", lastEvent), err
}
