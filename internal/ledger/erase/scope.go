package erase

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"regexp"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/deedlog/deedlog/internal/account/filter"
	"github.com/deedlog/deedlog/internal/format"
	"github.com/deedlog/deedlog/internal/ledger"
	"github.com/deedlog/deedlog/internal/ledger/store"
	"github.com/deedlog/deedlog/record"
)

func checkScope(s record.Scope) error {
	if s.Person != "" && strings.TrimSpace(s.Person) == "" {
		return errors.New("the person's name is blank")
	}
	return errors.Join(format.CheckField("session", s.Session), format.CheckField("person", s.Person))
}

// A selection is a scope, looked up in the ledger.
type selection struct {
	record.Scope
	sessionRuns map[uint64]bool
	person      string
	personRuns  personRuns
	owners      filter.Owners
	mention     *regexp.Regexp
}

// selections looks scopes up. They are right for the events within reach.
func selections(ctx context.Context, log ledger.Log, within reach, scopes []record.Scope) ([]*selection, error) {
	var all []*selection
	runsOf := map[string]personRuns{} // by person
	for _, scope := range scopes {
		s := &selection{Scope: scope, sessionRuns: map[uint64]bool{}, person: filter.Folded(scope.Person)}
		if s.Session != "" {
			for run, err := range log.Ledger.Store.Runs(ctx, log.Tenant, store.RunQuery{Session: s.Session}) {
				if err != nil {
					return nil, err
				}
				s.sessionRuns[run.ID] = true
			}
		}
		if s.person != "" {
			if _, known := runsOf[s.person]; !known {
				runsOf[s.person] = personRuns{own: map[uint64]bool{}, unclaimed: map[uint64]bool{}}
			}
			s.personRuns = runsOf[s.person]
			s.mention = wholeName(s.person)
		}
		all = append(all, s)
	}
	if len(runsOf) == 0 {
		return all, nil
	}
	owners, err := log.AllTokenOwners(ctx, within.head)
	if err != nil {
		return nil, err
	}
	for _, s := range all {
		s.owners = owners
	}
	return all, findRuns(ctx, log, within, owners, runsOf)
}

// wholeName matches a name as a word, and an address unless it is part of a longer one.
func wholeName(name string) *regexp.Regexp {
	pattern := `(?:^|[^\pL\pN])%s(?:$|[^\pL\pN])`
	if strings.Contains(name, "@") {
		pattern = `(?:^|[^\pL\pN._+-])%s[._-]*(?:$|[^\pL\pN._-])`
	}
	return regexp.MustCompile(fmt.Sprintf(pattern, regexp.QuoteMeta(name)))
}

// A fit says how an event relates to a selection. An erasure takes what is inside, and a
// hold covers all that is not outside.
type fit int

const (
	outside   fit = iota
	unclaimed     // it is in one of the person's unclaimed runs
	relayed       // a relay of the person's sent it for someone else
	mentioned     // it is not the person's, and the name is a word in its meta, as in a path
	inside
)

func (s *selection) fit(e *format.Event) fit {
	run := store.RunOf(e)
	isOfOtherRun := s.Run != 0 && run != s.Run
	isOfOtherSession := s.Session != "" && !s.sessionRuns[run] && e.Session() != s.Session
	switch {
	case isOfOtherRun, isOfOtherSession:
		return outside
	case s.person == "":
		return inside
	case run != 0:
		step := stepOf(e)
		return max(s.fitSender(s.owners.OfStep(e.Actor, step)), s.fitStep(run, step))
	case filter.Folded(e.Actor) == s.person, filter.Folded(e.TargetID) == s.person:
		return inside
	}
	return max(s.fitSender(s.owners.OfEvent(e)), s.search(e.Meta))
}

func (s *selection) fitSender(sender format.Sender) fit {
	switch {
	case sender.Owner == "" || filter.Folded(sender.Owner) != s.person:
		return outside
	case sender.Relay:
		return relayed
	}
	return inside
}

// fitStep looks for mentions only where a person's name can be: another user with
// a similar name is none, nor is a model.
func (s *selection) fitStep(run uint64, step format.Step) fit {
	user := filter.Folded(step.User)
	namesModel := step.Kind == string(record.LLMCall)
	switch {
	case user == s.person, user == "" && s.personRuns.own[run]:
		return inside
	case s.search(step.Attrs) != outside, s.isIn(step.Agent), !namesModel && s.isIn(step.Name):
		return mentioned
	case s.personRuns.unclaimed[run]:
		return unclaimed
	}
	return outside
}

// search finds the person in a JSON text: as a whole value, or in any string.
func (s *selection) search(text []byte) fit {
	result := outside
	dec := jsontext.NewDecoder(bytes.NewBuffer(text))
	for token, err := dec.ReadToken(); err == nil; token, err = dec.ReadToken() {
		if token.Kind() != '"' || !s.isIn(token.String()) {
			continue
		}
		within, index := dec.StackIndex(dec.StackDepth())
		isKey := within == '{' && index%2 == 1
		if !isKey && filter.Folded(token.String()) == s.person {
			return inside
		}
		result = mentioned
	}
	return result
}

func (s *selection) isIn(text string) bool {
	text = filter.Folded(text)
	return strings.Contains(text, s.person) && s.mention.MatchString(text)
}
