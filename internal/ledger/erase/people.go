package erase

import (
	"slices"

	"github.com/deedlog/deedlog/internal/account/filter"
	"github.com/deedlog/deedlog/internal/format"
	"github.com/deedlog/deedlog/internal/source"
	"github.com/deedlog/deedlog/internal/sys/errkind"
	"github.com/deedlog/deedlog/internal/sys/remedy"
)

// people is what the steps say about people other than the one who is being erased.
type people struct {
	// isNamed says, by run, whether it has any user or is an owner's own.
	isNamed map[uint64]bool
	// otherUsers has, by token, the other users in the steps that the person sent.
	// accounts has those that are only the account which an agent ran as.
	otherUsers, accounts map[string][]string
	// fromBeforeRelays has the tokens with a step that names no owner, which nobody could mark at the time.
	fromBeforeRelays map[string]bool
}

func newPeople() people {
	return people{
		isNamed:          map[uint64]bool{},
		otherUsers:       map[string][]string{},
		accounts:         map[string][]string{},
		fromBeforeRelays: map[string]bool{},
	}
}

// note takes a step, and how it fits the person's selection.
func (p people) note(wanted *selection, e *format.Event, fit fit) {
	step := stepOf(e)
	user := filter.Folded(step.User)
	if fit != inside {
		sender := wanted.owners.OfStep(e.Actor, step)
		isOwned := sender.Owner != "" && !sender.Relay
		p.isNamed[e.Run()] = p.isNamed[e.Run()] || user != "" || isOwned
		return
	}
	if user == "" || user == wanted.person {
		return
	}
	token := format.TokenOf(e.Actor)
	if step.Owner == "" {
		p.fromBeforeRelays[token] = true
	}
	users := p.otherUsers
	if source.UserIsAccount(e.Actor) {
		users = p.accounts
	}
	const enough = 2 // to know that there are several
	if len(users[token]) < enough && !slices.Contains(users[token], user) {
		users[token] = append(users[token], user)
	}
}

func (p people) unnamedRuns() []uint64 {
	unnamed := idSet{}
	for run, isNamed := range p.isNamed {
		if !isNamed {
			unnamed.add(run)
		}
	}
	return unnamed.sorted()
}

// likeRelays returns the tokens whose steps name at least this many other users, or several accounts.
func (p people) likeRelays(users int) (tokens []string) {
	for token, others := range p.otherUsers {
		if len(others) >= users {
			tokens = append(tokens, token)
		}
	}
	for token, accounts := range p.accounts {
		if len(accounts) > 1 {
			tokens = append(tokens, token)
		}
	}
	slices.Sort(tokens)
	return slices.Compact(tokens)
}

// checkNoRelay refuses to take other people's steps with those of a collector's owner.
func (p people) checkNoRelay(callerSaysNone bool) error {
	if callerSaysNone {
		return nil
	}
	for _, token := range p.likeRelays(2) {
		if p.fromBeforeRelays[token] {
			const text = "nothing is erased, since the steps that this owner sent with %s name several other users"
			return remedy.MarkRelayOrDeny.For(errkind.Conflict.Errorf(text, token), token)
		}
	}
	return nil
}
