package index

import (
	"hash/fnv"
	"slices"

	"github.com/deedlog/deedlog/internal/account"
	"github.com/deedlog/deedlog/internal/account/filter"
	"github.com/deedlog/deedlog/internal/source"
	"github.com/deedlog/deedlog/record"
)

// A kind is what the lines of a block are.
type kind string

const (
	callLines     kind = "call"
	markLines     kind = "mark"
	stintLines    kind = "stint"
	findingLines  kind = "finding"
	toolLines     kind = "tools"
	presenceLines kind = "presence"
	hookLines     kind = "hook"
)

// A term narrows a search. The filter itself then decides, so two terms may share a hash.
func (k kind) term(field, value string) int64 {
	h := fnv.New64a()
	h.Write([]byte(string(k) + " " + field + "\x00" + value))
	return int64(h.Sum64())
}

// every is the term that all lines of the kind have.
func (k kind) every() int64 { return k.term("", "") }

// terms gathers those of a line, or those that a search asks for.
type terms struct {
	kind kind
	list []int64
}

// termsOfLine starts the terms of a line.
func (k kind) termsOfLine() *terms { return &terms{kind: k, list: []int64{k.every()}} }

// add leaves out the values that are empty.
func (t *terms) add(field string, values ...string) {
	for _, value := range values {
		if value != "" {
			t.list = append(t.list, t.kind.term(field, value))
		}
	}
}

// addIf adds a term that has no value.
func (t *terms) addIf(holds bool, field string) {
	if holds {
		t.list = append(t.list, t.kind.term(field, ""))
	}
}

func (t *terms) addFolded(field string, values ...string) {
	for _, value := range values {
		t.add(field, filter.Folded(value))
	}
}

// addWho adds the terms by which [terms.askWho] finds a line.
func (t *terms) addWho(who record.Who, approver string) {
	t.addFolded("person", account.PeopleOf(who, approver)...)
	t.addFolded("own", who.Person)
	t.addFolded("host", who.Host)
	t.addFolded("client", who.Client)
}

func (t *terms) askWho(s record.Selection) {
	if s.Own {
		t.addFolded("own", s.Person)
	} else {
		t.addFolded("person", s.Person)
	}
	t.addFolded("host", s.Host)
	t.addFolded("client", source.ProductNamed(s.Client))
}

// addPaths adds the terms by which [terms.searchesAt] finds a line. The folders stand for all that is in them.
func (t *terms) addPaths(files, folders []string) {
	for _, path := range files {
		t.add("path", filter.NamesIn(path)...)
	}
	for _, folder := range folders {
		t.list = append(t.list, t.kind.term("folder", filter.Anchor(folder)))
	}
}

// searchesAt returns lists of terms. Every line that has t's terms and is about the path, if there is one, has all of one list.
func (t *terms) searchesAt(path string) [][]int64 {
	if path == "" {
		return [][]int64{t.after()}
	}
	place := filter.NewPlace(path)
	const enough = 3
	names := place.Names()
	named := terms{kind: t.kind}
	for _, name := range slices.Backward(names[max(len(names)-enough, 0):]) {
		named.add("path", name)
	}
	searches := [][]int64{t.after(named.list...)}
	for _, anchor := range place.Anchors() {
		searches = append(searches, t.after(t.kind.term("folder", anchor)))
	}
	return searches
}

// after returns the terms of a search, with some that are likely to be rarer first.
func (t *terms) after(rarer ...int64) []int64 {
	if len(rarer)+len(t.list) == 0 {
		return []int64{t.kind.every()}
	}
	return slices.Concat(rarer, t.list)
}
