package deedlog

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"regexp"
	"strings"

	"github.com/go-json-experiment/json/jsontext"
	"golang.org/x/text/cases"
	"golang.org/x/text/unicode/norm"

	"github.com/deedlog/deedlog/internal/format"
	"github.com/deedlog/deedlog/internal/store"
)

// A Scope selects events for an erasure or a hold. An event must fit every field
// that is set.
type Scope struct {
	Run     uint64 `json:"run,omitzero"`     // the steps of this run
	Session string `json:"session,omitzero"` // the steps of this session's runs
	// Person selects the steps whose User this is, and the steps with no User in
	// the same runs. It selects any other event whose actor or target this is, or
	// whose meta has it as a whole string. Case does not matter.
	Person string `json:"person,omitzero"`
}

func (s Scope) check() error {
	if s.Person != "" && strings.TrimSpace(s.Person) == "" {
		return errors.New("the person's name is blank")
	}
	return errors.Join(format.CheckField("session", s.Session), format.CheckField("person", s.Person))
}

// A selection is a scope, looked up in the ledger.
type selection struct {
	Scope
	sessionRuns map[uint64]bool
	person      string
	personRuns  map[uint64]bool
	mention     *regexp.Regexp
}

// selections looks scopes up among the events up to head.
func (l *Ledger) selections(ctx context.Context, tenant string, head uint64, scopes ...Scope) ([]*selection, error) {
	var all []*selection
	runsOf := map[string]map[uint64]bool{} // by person
	for _, scope := range scopes {
		s := &selection{Scope: scope, sessionRuns: map[uint64]bool{}, person: folded(scope.Person)}
		if s.Session != "" {
			for run, err := range l.store.Runs(ctx, tenant, store.RunQuery{Session: s.Session}) {
				if err != nil {
					return nil, err
				}
				s.sessionRuns[run.ID] = true
			}
		}
		if s.person != "" {
			if runsOf[s.person] == nil {
				runsOf[s.person] = map[uint64]bool{}
			}
			s.personRuns, s.mention = runsOf[s.person], wholeWord(s.person)
		}
		all = append(all, s)
	}
	if len(runsOf) == 0 {
		return all, nil
	}
	for row, err := range l.store.Events(ctx, tenant, store.Query{Span: format.Span{From: 1, To: head}, StepsOnly: true}) {
		if err != nil {
			return nil, err
		}
		if runs := runsOf[userOf(row.Meta)]; runs != nil {
			runs[row.Run()] = true
		}
	}
	return all, nil
}

func folded(name string) string {
	return norm.NFC.String(cases.Fold().String(strings.TrimSpace(name)))
}

func wholeWord(word string) *regexp.Regexp {
	return regexp.MustCompile(fmt.Sprintf(`(?:^|[^\pL\pN])%s(?:$|[^\pL\pN])`, regexp.QuoteMeta(word)))
}

func userOf(meta []byte) string {
	var step struct {
		User string `json:"user"`
	}
	_ = format.DecodeMeta(meta, &step) // an erased step has no user
	return folded(step.User)
}

// A fit says how an event relates to a selection.
type fit int

const (
	outside   fit = iota
	mentioned     // it is not the person's, and the name is a word in its meta, as in a path
	inside
)

func (s *selection) fit(e *format.Event) fit {
	run := listedRun(e)
	switch {
	case s.Run != 0 && run != s.Run, s.Session != "" && !s.sessionRuns[run]:
		return outside
	case s.person == "":
		return inside
	case run != 0:
		if user := userOf(e.Meta); user == s.person || user == "" && s.personRuns[run] {
			return inside
		}
	case folded(e.Actor) == s.person, folded(e.TargetID) == s.person:
		return inside
	}
	result := outside
	dec := jsontext.NewDecoder(bytes.NewBuffer(e.Meta))
	for token, err := dec.ReadToken(); err == nil; token, err = dec.ReadToken() {
		within, index := dec.StackIndex(dec.StackDepth())
		isKey := within == '{' && index%2 == 1
		if token.Kind() != '"' || isKey && run != 0 && dec.StackDepth() == 1 {
			continue
		}
		switch text := folded(token.String()); {
		case text == s.person && run == 0 && !isKey:
			return inside
		case strings.Contains(text, s.person) && s.mention.MatchString(text):
			result = mentioned
		}
	}
	return result
}
