package index

import (
	"hash/fnv"
	"slices"

	"github.com/deedlog/deedlog/internal/account"
	"github.com/deedlog/deedlog/internal/account/filter"
	"github.com/deedlog/deedlog/internal/source"
	"github.com/deedlog/deedlog/record"
)

// A term narrows a search. The filter itself then decides, so two terms may share a hash.
func term(field, value string) int64 {
	h := fnv.New64a()
	h.Write([]byte(field + "\x00" + value))
	return int64(h.Sum64())
}

// marksTerm finds the marks of a session, or with "" those of all.
func marksTerm(session string) int64 { return term("marks", session) }

var everyCall = term("calls", "")

func termsOf(c *record.Call) []int64 {
	terms := []int64{everyCall, term("session", c.Session), term("outcome", c.Outcome)}
	addFolded := func(field string, values ...string) {
		for _, value := range values {
			if value != "" {
				terms = append(terms, term(field, filter.Folded(value)))
			}
		}
	}
	addFolded("person", account.PeopleOf(c.Who, account.ApproverOf(c))...)
	addFolded("client", c.Client)
	addFolded("host", c.Host)
	addFolded("tool", c.Tool)
	addFolded("tool", c.ToolAliases...)
	addFolded("program", c.Programs...)
	for _, part := range c.Parts {
		terms = append(terms, term("session", part))
	}
	for _, path := range account.FilesOf(c) {
		for _, name := range filter.NamesIn(path) {
			terms = append(terms, term("path", name))
		}
	}
	for _, folder := range account.FoldersOf(c) {
		terms = append(terms, term("folder", filter.Anchor(folder)))
	}
	return terms
}

// searchesFor returns lists of terms. Every selected call has all the terms of one list.
func searchesFor(f record.CallFilter) [][]int64 {
	if f.Path == "" {
		return [][]int64{termsFor(f, nil)}
	}
	place := filter.NewPlace(f.Path)
	searches := [][]int64{termsFor(f, place.Names())}
	for _, anchor := range place.Anchors() {
		searches = append(searches, []int64{term("folder", anchor)})
	}
	return searches
}

// termsFor returns the terms of a call that the filter selects by a path with these names, those that are usually rare first.
func termsFor(f record.CallFilter, names []string) (terms []int64) {
	add := func(field, value string) {
		if value != "" {
			terms = append(terms, term(field, value))
		}
	}
	add("session", f.Session)
	const enough = 3
	for _, name := range slices.Backward(names[max(len(names)-enough, 0):]) {
		add("path", name)
	}
	add("program", filter.Folded(f.Program))
	if f.Outcome != record.OutcomeOK {
		add("outcome", f.Outcome)
	}
	add("person", filter.Folded(f.Person))
	add("host", filter.Folded(f.Host))
	add("tool", filter.Folded(f.Tool))
	add("client", filter.Folded(source.ProductNamed(f.Client)))
	if f.Outcome == record.OutcomeOK {
		add("outcome", f.Outcome)
	}
	if terms == nil {
		return []int64{everyCall}
	}
	return terms
}
