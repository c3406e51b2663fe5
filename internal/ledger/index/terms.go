package index

import (
	"hash/fnv"
	"slices"
	"strings"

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

// namesIn returns the names of the folders and the file in a path.
func namesIn(path string) []string {
	return strings.FieldsFunc(filter.Located("", path), func(r rune) bool { return r == '/' })
}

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
		for _, name := range namesIn(path) {
			terms = append(terms, term("path", name))
		}
	}
	return terms
}

// termsFor returns terms that every selected call has, those that are usually rare first.
func termsFor(f record.CallFilter) (terms []int64) {
	add := func(field, value string) {
		if value != "" {
			terms = append(terms, term(field, value))
		}
	}
	add("session", f.Session)
	if f.Path != "" {
		const enough = 3
		names := namesIn(f.Path)
		for _, name := range slices.Backward(names[max(len(names)-enough, 0):]) {
			add("path", name)
		}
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
