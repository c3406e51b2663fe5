package ledger

import (
	"github.com/deedlog/deedlog/internal/account/lifecycle"
	"github.com/deedlog/deedlog/internal/format"
	"github.com/deedlog/deedlog/internal/ledger/store"
)

// A standing is where one sender stands in a session.
type standing struct {
	// next is the seq of the session's next transition, whoever makes it.
	next uint64
	// own is the sender's life cycle, and leading is the session's. Either may be nil.
	own, leading *lifecycle.Cycle
}

// standingIn returns the standing of a token's owner, or with "" that of the host.
func standingIn(tx *store.Tx, session, token string) (standing, error) {
	newest, err := tx.NewestTransition(session)
	if err != nil || newest.Seq == 0 {
		return standing{next: 1}, err
	}
	// Mostly a session has one sender, and then its history need not be read.
	isOwn := lifecycle.Token(newest.Actor) == token
	if isOwn && token == "" {
		creator, err := tx.Creator(session)
		if err != nil {
			return standing{}, err
		}
		isOwn = lifecycle.Token(creator) == ""
	}
	if isOwn {
		return standing{next: newest.Seq + 1, own: &lifecycle.Cycle{Last: newest.Transition, Actor: newest.Actor}}, nil
	}

	history, err := tx.History(session)
	if err != nil {
		return standing{}, err
	}
	cycles, err := lifeCyclesIn(history, tx.Owner)
	if err != nil {
		return standing{}, err
	}
	sender, err := tx.Owner(token)
	return standing{next: newest.Seq + 1, own: cycles.Of(sender), leading: cycles.Leading()}, err
}

// lifeCyclesIn sorts a session's history by sender. It asks once for each token's owner.
func lifeCyclesIn(history []store.Transition, ownerOf func(token string) (string, error)) (*lifecycle.Session, error) {
	cycles := new(lifecycle.Session)
	owners := map[string]string{}
	for _, t := range history {
		token := lifecycle.Token(t.Actor)
		if _, known := owners[token]; !known {
			owner, err := ownerOf(token)
			if err != nil {
				return nil, err
			}
			owners[token] = owner
		}
		cycles.Add(owners[token], t.Actor, t.Transition)
	}
	return cycles, nil
}

// lastOf returns a life cycle's newest transition, or for nil the zero one.
func lastOf(cycle *lifecycle.Cycle) format.Transition {
	if cycle == nil {
		return format.Transition{}
	}
	return cycle.Last
}
