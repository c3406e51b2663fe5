package timeline

import (
	"slices"
	"sync"
	"time"

	"github.com/deedlog/deedlog/internal/account"
	"github.com/deedlog/deedlog/record"
)

// What a keeper holds at most. It always has room for the group that was read last.
const (
	keptGroups = 8
	keptDeeds  = 50_000 // with loose steps
	keptFor    = 5 * time.Minute
)

// A Keeper holds the groups of sessions that were read last, since a screen pages through one and asks for it
// again and again. The zero Keeper is empty. It is safe for concurrent use.
type Keeper struct {
	mu     sync.Mutex
	groups []*Group // the one that was read last comes first
}

// A Version tells the accounts of one group apart. Evidence has only the zero Version.
type Version struct {
	// Erasures changes with each erasure.
	Erasures int64
	// Seq changes with the group's steps.
	Seq uint64
}

// A Group is the account of a group of sessions, and the rows that were last made from it.
type Group struct {
	Account *account.Account

	version Version
	readAt  time.Time // under the keeper's lock

	mu   sync.Mutex
	told Telling
	rows []record.Row
}

// A Telling is all that a story's rows depend on, besides the account.
type Telling struct {
	Session string
	// LastEvent is the seq of the latest event that targets the session.
	LastEvent uint64
	record.TimelineOptions
}

// Group returns the group of a session. It calls build unless it holds that version.
func (k *Keeper) Group(session string, version Version, build func() (*account.Account, error)) (*Group, error) {
	g := k.find(session, version)
	if g == nil {
		a, err := build()
		if err != nil {
			return nil, err
		}
		g = &Group{Account: a, version: version}
	}
	k.keep(g)
	return g, nil
}

func (k *Keeper) find(session string, version Version) *Group {
	k.mu.Lock()
	defer k.mu.Unlock()
	for _, g := range k.groups {
		if g.version == version && g.Account.Sessions[session] != nil {
			return g
		}
	}
	return nil
}

func (k *Keeper) keep(g *Group) {
	k.mu.Lock()
	defer k.mu.Unlock()
	g.readAt = time.Now()
	k.groups = slices.DeleteFunc(k.groups, func(old *Group) bool { return old == g || old.sharesSessionWith(g.Account) })
	k.groups = slices.Insert(k.groups, 0, g)
	deeds := 0
	for i, kept := range k.groups {
		deeds += len(kept.Account.Deeds) + len(kept.Account.Loose)
		if i == keptGroups || i > 0 && deeds > keptDeeds {
			k.groups = slices.Delete(k.groups, i, len(k.groups))
			return
		}
	}
}

func (g *Group) sharesSessionWith(a *account.Account) bool {
	for id := range a.Sessions {
		if g.Account.Sessions[id] != nil {
			return true
		}
	}
	return false
}

// Refresh takes an account that was built for another purpose, if it is a newer one of a group that is held.
func (k *Keeper) Refresh(version Version, a *account.Account) {
	k.mu.Lock()
	defer k.mu.Unlock()
	for i, old := range k.groups {
		if old.sharesSessionWith(a) {
			k.groups[i] = &Group{Account: a, version: version, readAt: old.readAt}
			return
		}
	}
}

// Expire drops what was read before the latest erasure, and what nobody has read for some minutes.
func (k *Keeper) Expire(erasures int64) {
	k.mu.Lock()
	defer k.mu.Unlock()
	k.groups = slices.DeleteFunc(k.groups, func(g *Group) bool { return g.version.Erasures != erasures || time.Since(g.readAt) > keptFor })
}

// Story returns a story of the group. It calls makeRows unless that is the one that was told last.
func (g *Group) Story(t Telling, makeRows func() ([]record.Row, error)) (Story, error) {
	g.mu.Lock()
	defer g.mu.Unlock()
	if g.rows == nil || g.told != t {
		rows, err := makeRows()
		if err != nil {
			return Story{}, err
		}
		g.told = t
		g.rows = rows
	}
	return Story{Rows: slices.Clone(g.rows), Account: g.Account}, nil
}
