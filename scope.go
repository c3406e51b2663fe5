package deedlog

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/deedlog/deedlog/internal/format"
	"github.com/deedlog/deedlog/internal/match"
	"github.com/deedlog/deedlog/internal/store"
)

// A Scope selects events for an erasure or a hold. An event must fit every field
// that is set.
type Scope struct {
	Run     uint64 `json:"run,omitzero"`     // the steps of this run
	Session string `json:"session,omitzero"` // the steps of this session's runs, and the events that target it
	// Person selects the steps whose User this is. It selects steps with no User in
	// the same runs, and in those runs of the same sessions that name nobody. It
	// selects any other event whose actor or target this is, or whose meta has it
	// as a whole string. Case does not matter.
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
		s := &selection{Scope: scope, sessionRuns: map[uint64]bool{}, person: match.Folded(scope.Person)}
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
			s.personRuns, s.mention = runsOf[s.person], wholeName(s.person)
		}
		all = append(all, s)
	}
	if len(runsOf) == 0 {
		return all, nil
	}
	return all, l.findRuns(ctx, tenant, head, runsOf)
}

// findRuns fills in the runs of each person.
func (l *Ledger) findRuns(ctx context.Context, tenant string, head uint64, runsOf map[string]map[uint64]bool) error {
	named := map[uint64]bool{}
	for row, err := range l.store.Events(ctx, tenant, store.Query{Span: format.Span{From: 1, To: head}, StepsOnly: true}) {
		if err != nil {
			return err
		}
		user := userOf(row.Meta)
		named[row.Run()] = named[row.Run()] || user != ""
		if runs := runsOf[user]; runs != nil {
			runs[row.Run()] = true
		}
	}
	sessions := map[string][]uint64{}
	for run, err := range l.store.Runs(ctx, tenant, store.RunQuery{}) {
		if err != nil {
			return err
		}
		sessions[run.Session] = append(sessions[run.Session], run.ID)
	}
	for _, runs := range runsOf {
		for _, session := range sessions {
			if slices.ContainsFunc(session, func(run uint64) bool { return runs[run] }) {
				for _, run := range session {
					runs[run] = runs[run] || !named[run]
				}
			}
		}
	}
	return nil
}

// wholeName matches a name as a word, and an address unless it is part of a longer one.
func wholeName(name string) *regexp.Regexp {
	pattern := `(?:^|[^\pL\pN])%s(?:$|[^\pL\pN])`
	if strings.Contains(name, "@") {
		pattern = `(?:^|[^\pL\pN._+-])%s[._-]*(?:$|[^\pL\pN._-])`
	}
	return regexp.MustCompile(fmt.Sprintf(pattern, regexp.QuoteMeta(name)))
}

func userOf(meta []byte) string {
	var step struct {
		User string `json:"user"`
	}
	_ = format.DecodeMeta(meta, &step) // an erased step has no user
	return match.Folded(step.User)
}

// A fit says how an event relates to a selection.
type fit int

const (
	outside   fit = iota
	mentioned     // it is not the person's, and the name is a word in its meta, as in a path
	inside
)

func (s *selection) fit(e *format.Event) fit {
	run := store.RunOf(e)
	switch {
	case s.Run != 0 && run != s.Run, s.Session != "" && !s.sessionRuns[run] && e.Session() != s.Session:
		return outside
	case s.person == "":
		return inside
	case run != 0:
		return s.fitStep(run, e.Meta)
	case match.Folded(e.Actor) == s.person, match.Folded(e.TargetID) == s.person:
		return inside
	}
	return s.search(e.Meta)
}

// fitStep looks for mentions only where a person's name can be: another user with
// a similar name is none, nor is a model.
func (s *selection) fitStep(run uint64, meta []byte) fit {
	var step format.Step
	_ = format.DecodeMeta(meta, &step) // an erased step has no user, and mentions nobody
	if user := match.Folded(step.User); user == s.person || user == "" && s.personRuns[run] {
		return inside
	}
	if s.search(step.Attrs) != outside || s.isIn(step.Agent) || step.Kind != string(LLMCall) && s.isIn(step.Name) {
		return mentioned
	}
	return outside
}

// search finds the person in a JSON text: as a whole value, or in any string.
func (s *selection) search(text []byte) fit {
	result := outside
	dec := jsontext.NewDecoder(bytes.NewBuffer(text))
	for token, err := dec.ReadToken(); err == nil; token, err = dec.ReadToken() {
		within, index := dec.StackIndex(dec.StackDepth())
		switch isKey := within == '{' && index%2 == 1; {
		case token.Kind() != '"' || !s.isIn(token.String()):
		case match.Folded(token.String()) == s.person && !isKey:
			return inside
		default:
			result = mentioned
		}
	}
	return result
}

func (s *selection) isIn(text string) bool {
	text = match.Folded(text)
	return strings.Contains(text, s.person) && s.mention.MatchString(text)
}
