package erase

import (
	"context"
	"maps"
	"slices"

	"github.com/deedlog/deedlog/internal/account/filter"
	"github.com/deedlog/deedlog/internal/format"
	"github.com/deedlog/deedlog/internal/ledger"
	"github.com/deedlog/deedlog/internal/ledger/store"
	"github.com/deedlog/deedlog/internal/source"
	"github.com/deedlog/deedlog/record"
)

// runPeople is what a run's steps say about people.
type runPeople struct {
	// sender has the folded name of the token's owner, or the token's id if no owner is
	// known. It is zero for the ledger's own host.
	sender    format.Sender
	owned     bool // whether the run is its sender's own work, as a relay's is not
	namesUser bool // whether any step has a user
}

// personRuns are the runs in which a step that names no user may be a person's.
type personRuns struct {
	own map[uint64]bool
	// unclaimed runs are in the person's sessions, are from another sender, and say nothing
	// of whose they are. Anyone can add a step to any session, so that proves nothing. Nor does
	// it that the person has decided on one of a run's calls.
	unclaimed map[uint64]bool
}

// A reach is the events that a search will look at. Whose a run is depends only on its session,
// so a small erasure need not read the whole tenant to obey a hold on a person.
type reach struct {
	head    uint64
	run     *store.Run
	session string
	isAll   bool
	span    format.Span // which counts if none of the three is set
}

// runs returns all runs of the sessions that are within reach, by session.
func (r reach) runs(ctx context.Context, log ledger.Log) (map[string][]uint64, error) {
	var sessions []string
	switch {
	case r.run != nil:
		sessions = []string{r.run.Session}
	case r.session != "":
		sessions = []string{r.session}
	case r.isAll:
		return allRuns(ctx, log)
	default:
		touched, err := log.Ledger.Store.SessionsIn(ctx, log.Tenant, r.span)
		if err != nil {
			return nil, err
		}
		for _, t := range touched {
			sessions = append(sessions, t.Session)
		}
	}
	runs, err := log.Ledger.Store.RunsOf(ctx, log.Tenant, sessions)
	bySession := map[string][]uint64{}
	for _, run := range runs {
		bySession[run.Session] = append(bySession[run.Session], run.ID)
	}
	return bySession, err
}

func allRuns(ctx context.Context, log ledger.Log) (map[string][]uint64, error) {
	bySession := map[string][]uint64{}
	for run, err := range log.Ledger.Store.Runs(ctx, log.Tenant, store.RunQuery{}) {
		if err != nil {
			return nil, err
		}
		bySession[run.Session] = append(bySession[run.Session], run.ID)
	}
	return bySession, nil
}

// findRuns fills in the runs of each person.
func findRuns(ctx context.Context, log ledger.Log, within reach, owners filter.Owners, runsOf map[string]personRuns) error {
	sessions, err := within.runs(ctx, log)
	if err != nil {
		return err
	}
	peopleOf := map[uint64]runPeople{}
	note := func(row store.StepRow) {
		step := stepOf(&format.Event{Meta: row.Meta})
		run := peopleOf[row.Run]
		run.addSender(row.Actor, owners.OfStep(row.Actor, step))
		user := filter.Folded(step.User)
		isApprover := source.UserIsApprover(record.Kind(step.Kind), source.KindOf(filter.WithoutToken(row.Actor)))
		run.namesUser = run.namesUser || user != "" && !isApprover
		peopleOf[row.Run] = run
		runs, wanted := runsOf[user]
		switch {
		case wanted && isApprover:
			runs.unclaimed[row.Run] = true
		case wanted:
			runs.own[row.Run] = true
		}
	}
	ids := slices.Sorted(slices.Values(slices.Concat(slices.Collect(maps.Values(sessions))...)))
	if err := log.Ledger.Store.StepsOf(ctx, log.Tenant, ids, within.head, note); err != nil {
		return err
	}
	for person, runs := range runsOf {
		for _, session := range sessions {
			runs.addSession(person, session, peopleOf)
		}
	}
	return nil
}

// stepOf returns the zero step for one that is erased.
func stepOf(e *format.Event) (step format.Step) {
	_ = format.DecodeMeta(e.Meta, &step) // check reports a damaged one
	return step
}

func (r *runPeople) addSender(actor string, sender format.Sender) {
	if sender.Owner != "" {
		r.sender = format.Sender{Owner: filter.Folded(sender.Owner), Relay: sender.Relay}
		r.owned = !sender.Relay
	} else if r.sender.Owner == "" {
		r.sender.Owner = format.TokenOf(actor)
	}
}

// addSession adds runs of one session to those that name the person. What a sender
// says of a person reaches only that sender's runs.
func (p personRuns) addSession(person string, session []uint64, peopleOf map[uint64]runPeople) {
	senders := map[format.Sender]bool{}
	for _, id := range session {
		run := peopleOf[id]
		if p.own[id] || run.owned && run.sender.Owner == person {
			senders[run.sender] = true
		}
	}
	if len(senders) == 0 {
		return
	}
	for _, id := range session {
		switch run := peopleOf[id]; {
		case run.namesUser:
		case senders[run.sender]:
			p.own[id] = true
		case !run.owned:
			p.unclaimed[id] = true
		}
	}
}
