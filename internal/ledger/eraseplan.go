package ledger

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/deedlog/deedlog/internal/account/filter"
	"github.com/deedlog/deedlog/internal/format"
	"github.com/deedlog/deedlog/internal/ledger/store"
	"github.com/deedlog/deedlog/internal/sys/errkind"
	"github.com/deedlog/deedlog/internal/sys/usertext"
)

// An erasurePlan is what an erasure would take of the events up to head.
type erasurePlan struct {
	Erased
	opts EraseOptions
	head uint64
	// recordedUpTo is the head of the tenant that records holds and erasures for this one.
	recordedUpTo uint64

	wanted *selection
	holds  map[uint64]*selection // those in force, by id

	seqs, mentions, lost, ownEvents format.Ranges
	runs, mentionRuns, blocking     map[uint64]bool
	already, inClear, relayed       uint64
	// named says, for a person's erasure, whether a run has any user or is an owner's own.
	named map[uint64]bool
	// otherUsers has, by token, the users other than the person in the steps that the person sent.
	// accounts has those that are only the account which an agent ran as.
	otherUsers, accounts map[string][]string
	// fromBeforeRelays has the tokens with a step that names no owner, which nobody could mark at the time.
	fromBeforeRelays map[string]bool
}

func (l *Ledger) planErasure(ctx context.Context, tenant string, opts EraseOptions) (p *erasurePlan, err error) {
	p = &erasurePlan{opts: opts, runs: map[uint64]bool{}, mentionRuns: map[uint64]bool{}, blocking: map[uint64]bool{}, named: map[uint64]bool{}}
	p.otherUsers, p.accounts, p.fromBeforeRelays = map[string][]string{}, map[string][]string{}, map[string]bool{}
	// The head is read before the holds, so that a hold is either seen or after it.
	if p.head, err = l.headOf(ctx, tenant); err != nil {
		return nil, err
	}
	if p.RecordedIn, err = l.heir(ctx, tenant); err != nil {
		return nil, err
	}
	if p.recordedUpTo = p.head; p.RecordedIn != tenant {
		if p.recordedUpTo, err = l.headOf(ctx, p.RecordedIn); err != nil {
			return nil, err
		}
	}
	if err := p.lookUp(ctx, l, tenant); err != nil {
		return nil, err
	}
	query := store.Query{Span: format.Span{From: 1, To: p.head}, Run: opts.Run, Session: opts.Session}
	if !opts.Before.IsZero() {
		_, after, err := l.store.Bounds(ctx, tenant, format.Period{End: opts.Before}, p.head)
		if err != nil {
			return nil, err
		}
		query.To = after - 1
	}
	erasures := erasureLookup{ledger: l}
	for row, err := range l.store.Events(ctx, tenant, query) {
		if err == nil {
			err = p.consider(ctx, row, &erasures)
		}
		if err != nil {
			return nil, err
		}
		if opts.Progress != nil && row.Seq%256 == 0 {
			opts.Progress(int64(row.Seq), int64(query.To))
		}
	}
	p.Events, p.Seqs, p.Runs, p.Holds = p.seqs.Count(), p.seqs, sortedIDs(p.runs), sortedIDs(p.blocking)
	if p.VaultSteps, _, err = l.store.VaultSize(ctx, tenant, p.seqs); err != nil {
		return nil, err
	}
	maps.DeleteFunc(p.named, func(_ uint64, named bool) bool { return named })
	p.UnnamedRuns = sortedIDs(p.named)
	return p, p.explain(ctx, l, tenant)
}

func sortedIDs(set map[uint64]bool) []uint64 { return slices.Sorted(maps.Keys(set)) }

func (p *erasurePlan) lookUp(ctx context.Context, l *Ledger, tenant string) error {
	if p.opts.Run != 0 {
		if _, err := l.Run(tenant, p.opts.Run).read(ctx); err != nil {
			return err
		}
	}
	holds, err := l.Holds(ctx, tenant)
	if err != nil {
		return err
	}
	holds = slices.DeleteFunc(holds, func(h Hold) bool { return h.LiftedBy != 0 })
	scopes := []Scope{p.opts.Scope}
	for _, h := range holds {
		scopes = append(scopes, h.Scope)
	}
	selections, err := l.selections(ctx, tenant, p.head, scopes...)
	if err != nil {
		return err
	}
	p.wanted, p.holds = selections[0], map[uint64]*selection{}
	for i, h := range holds {
		p.holds[h.ID] = selections[i+1]
	}
	if p.opts.Session == "" {
		return nil
	}
	for _, err := range l.store.Events(ctx, tenant, store.Query{Span: format.Span{From: 1, To: p.head}, Session: p.opts.Session}) {
		return err
	}
	return errUnknownSession(tenant, p.opts.Session)
}

func (p *erasurePlan) consider(ctx context.Context, row *store.Row, erasures *erasureLookup) error {
	e := &row.Event
	if p.opts.Person != "" && p.wanted.isIn(e.Actor+" "+e.TargetID) {
		p.inClear++
	}
	fit := p.wanted.fit(e)
	if p.opts.Person != "" && e.IsStep() && e.Meta != nil {
		p.notePeople(e, fit)
	}
	switch {
	case fit == outside, fit == unclaimed, format.KeepsMeta(e.Action):
	case fit == relayed:
		if e.Meta != nil {
			p.relayed++
		}
	case e.Meta == nil:
		// Listing it now would make its loss look lawful.
		listed, err := erasures.lists(ctx, e)
		if listed {
			p.already++
		} else {
			p.lost.Add(e.Seq)
		}
		return err
	case fit == mentioned && !p.opts.Mentions:
		p.mentions.Add(e.Seq)
		note(p.mentionRuns, store.RunOf(e))
	case p.holds[e.Seq] != nil:
		p.ownEvents.Add(e.Seq)
	case p.held(e):
		p.Held++
	case e.MetaDigest() != e.KeptDigest || e.ComputeHash() != e.Hash:
		// The digest is all that will be left, so it has to be right.
		return damage("nothing is erased", hashMismatch(e))
	default:
		p.seqs.Add(e.Seq)
		note(p.runs, store.RunOf(e))
	}
	return nil
}

// notePeople keeps what the warnings of a person's erasure need to know of a step.
func (p *erasurePlan) notePeople(e *format.Event, fit fit) {
	step := stepOf(e)
	user := filter.Folded(step.User)
	sender := p.wanted.owners.OfStep(e.Actor, step)
	if fit != inside {
		owned := sender.Owner != "" && !sender.Relay
		p.named[e.Run()] = p.named[e.Run()] || user != "" || owned
		return
	}
	if user == "" || user == p.wanted.person {
		return
	}
	token := format.TokenOf(e.Actor)
	if step.Owner == "" {
		p.fromBeforeRelays[token] = true
	}
	users := p.otherUsers
	if isLive := strings.HasSuffix(e.Actor, "-hook") || strings.HasSuffix(e.Actor, "/mcp"); isLive {
		users = p.accounts
	}
	if len(users[token]) < 2 { // which is all that matters
		users[token] = addOnce(users[token], user)
	}
}

// likeRelays returns the tokens whose steps name at least this many other users, or several accounts.
func (p *erasurePlan) likeRelays(users int) (tokens []string) {
	for token, others := range p.otherUsers {
		if len(others) >= users {
			tokens = append(tokens, token)
		}
	}
	for token, accounts := range p.accounts {
		if len(accounts) > 1 {
			tokens = addOnce(tokens, token)
		}
	}
	slices.Sort(tokens)
	return tokens
}

// checkNoRelay refuses to take other people's steps with those of a collector's owner.
func (p *erasurePlan) checkNoRelay() error {
	for _, token := range p.likeRelays(2) {
		if p.fromBeforeRelays[token] && !p.opts.NoRelay {
			return errkind.Conflict.Mark(fmt.Errorf("nothing is erased, since the steps that this owner sent with %s name several other users\n"+
				"If a collector had that token, run `deedlog token relay %[1]s`. If all those steps are the owner's own, add --no-relay", token))
		}
	}
	return nil
}

func note(runs map[uint64]bool, run uint64) {
	if run != 0 {
		runs[run] = true
	}
}

func (p *erasurePlan) held(e *format.Event) (held bool) {
	for id, hold := range p.holds {
		if hold.fit(e) != outside {
			held, p.blocking[id] = true, true
		}
	}
	return held
}

func (p *erasurePlan) heldText() string {
	return fmt.Sprintf("%s under %s", usertext.Count(p.Held, "of the events is", "of the events are"), format.RangesOf(p.Holds).Named("hold"))
}

// explain says what the tenant keeps that the user may have meant to erase.
func (p *erasurePlan) explain(ctx context.Context, l *Ledger, tenant string) error {
	warn := func(n uint64, text string, args ...any) {
		if n > 0 {
			p.Warnings = append(p.Warnings, fmt.Sprintf(text, args...))
		}
	}
	events := func(n uint64) string { return usertext.Count(n, "event", "events") }
	warn(p.already, "Erased already: %s.", events(p.already))
	if p.opts.SkipHeld {
		warn(p.Held, "Kept: %s.", p.heldText())
	}
	warn(p.ownEvents.Count(), "Kept: the record of %s, until it is lifted.", p.ownEvents.Named("hold"))
	warn(p.lost.Count(), "Left as it is: %s, whose details are gone with no erasure on record. Run `deedlog check`.", p.lost.Named("event"))
	where := p.mentions.Named("event")
	if len(p.mentionRuns) > 0 {
		where += "; " + format.RangesOf(sortedIDs(p.mentionRuns)).Named("run")
	}
	warn(p.mentions.Count(), "Kept: %s in which the name only occurs, as in a path (%s). Add --mentions to erase those too.", events(p.mentions.Count()), where)
	warn(uint64(len(p.UnnamedRuns)), "No person is named in %s, as after an import without --user. Erase what is this person's by --run or --session.",
		format.RangesOf(p.UnnamedRuns).Named("run"))
	warn(p.relayed, "Kept: %s that a relay of this owner sent for others. Erase those by their user, --run or --session.",
		events(p.relayed))
	likeRelays := p.likeRelays(1)
	warn(uint64(len(likeRelays)),
		"The steps that this owner sent with %.200s name other users, and are all selected. "+
			"To keep what a collector sent for others, run `deedlog token relay TOKEN` before you erase.",
		strings.Join(likeRelays, ", "))
	warn(p.inClear, "The name is in the actor or target of %s, and those fields are permanent.", events(p.inClear))

	var open []uint64
	for run, err := range l.store.Runs(ctx, tenant, store.RunQuery{OpenOnly: true}) {
		if err != nil {
			return err
		}
		if p.runs[run.ID] {
			open = append(open, run.ID)
		}
	}
	warn(uint64(len(open)), "Still open: %s. Steps that are added from now on are not erased.", format.RangesOf(open).Named("run"))
	if !p.opts.Before.IsZero() {
		_, younger, err := l.store.StepsAcross(ctx, tenant, format.Period{End: p.opts.Before})
		if err != nil {
			return err
		}
		warn(younger, "Age counts from when a step was recorded. The tenant has %s whose own time is older, and that came in later, as by an import; erase those by run or session.",
			usertext.Count(younger, "step", "steps"))
	}
	tenants, err := l.store.Tenants(ctx)
	if others := slices.DeleteFunc(tenants, func(t string) bool { return t == tenant }); p.opts.Run == 0 {
		warn(uint64(len(others)), "Not searched: the other tenants, %.200s.", strings.Join(others, ", "))
	}
	return err
}
