// Package account says what happened. It turns the record, in which each source has its own steps,
// into deeds: prompts, model calls and tool calls, each once. docs/reference/account.md has the rules.
//
// These five steps of one session
//
//	sender  source             kind         call  status
//	ana     claude-hook        tool_call    c1
//	ana     claude-otel        approval     c1    approved
//	ana     claude-hook        tool_result  c1    error
//	host    claude-transcript  tool_call    c1
//	bo      sdk                tool_result  c1    ok
//
// are one call of ana's, which was allowed and failed. What bo says stands beside it.
//
// The account is a pure function of steps. A caller makes them with [Parse], sorts their sessions into
// groups with [Groups], and gives each group to [Build]. A ledger and evidence both do just that.
package account

import (
	"cmp"
	"slices"

	"github.com/deedlog/deedlog/internal/account/filter"
)

// Rules changes whenever the same steps would give another account. A stored index is then built anew.
const Rules = 5

// An Account is what happened in one group of sessions.
type Account struct {
	// Deeds are in order of time.
	Deeds []*Deed
	// Loose are the steps that are part of no deed, in order of time.
	Loose []*Step
	// Unexplained are the changes of files that belong to no call.
	Unexplained []*Unexplained
	// Sessions has each session that has a step, or under which a step is listed.
	Sessions map[string]*Session
	// Presences say who was last at work where, and with what, in each session.
	Presences []Presence
}

// Build returns the account of a group's steps, which may be in any order. It changes the steps and keeps them.
func Build(steps []*Step, owners filter.Owners) *Account {
	slices.SortFunc(steps, byTime)
	identifySenders(steps, owners)
	a := new(Account)

	current := withoutReplaced(steps)
	readTraces(current)
	restoreCopies(current)
	moveCopies(current)
	moveSubagents(current)
	moveProxiedCalls(current)
	moveUnnamed(current)
	moveBare(current)

	scenes := scenesOf(current)
	for _, scene := range scenes {
		scene.join()
	}
	joinProxiesByTime(scenes)
	for _, scene := range scenes {
		scene.describe()
		a.Unexplained = append(a.Unexplained, scene.creditChanges()...)
		a.Deeds = append(a.Deeds, scene.deeds...)
		a.Presences = append(a.Presences, scene.presences()...)
	}
	slices.SortFunc(a.Deeds, func(x, y *Deed) int { return x.Position().Compare(y.Position()) })
	a.Loose = slices.DeleteFunc(current, func(s *Step) bool { return s.joined })
	a.Sessions = describeSessions(steps, scenes, a.Loose)
	return a
}

// DeedsBySession returns each session's deeds, in order of time.
func (a *Account) DeedsBySession() map[string][]*Deed {
	deeds := map[string][]*Deed{}
	for _, d := range a.Deeds {
		deeds[d.Session] = append(deeds[d.Session], d)
	}
	return deeds
}

func byTime(a, b *Step) int { return cmp.Or(a.Time.Compare(b.Time), cmp.Compare(a.Seq, b.Seq)) }

// groupBy sorts items into groups, in the order of their first items. Each group keeps its order.
func groupBy[T any, K comparable](items []T, key func(T) K) [][]T {
	if len(items) == 1 {
		return [][]T{items[:1:1]}
	}
	var groups [][]T
	places := map[K]int{}
	for _, item := range items {
		k := key(item)
		place, exists := places[k]
		if !exists {
			place = len(groups)
			places[k] = place
			groups = append(groups, nil)
		}
		groups[place] = append(groups[place], item)
	}
	return groups
}

// those returns the items that are wanted, in a new slice.
func those[T any](items []T, wanted func(T) bool) (kept []T) {
	for _, item := range items {
		if wanted(item) {
			kept = append(kept, item)
		}
	}
	return kept
}

// distinct returns the texts that are not empty, sorted and each once.
func distinct(texts []string) []string {
	texts = slices.DeleteFunc(texts, func(text string) bool { return text == "" })
	slices.Sort(texts)
	return slices.Compact(texts)
}
