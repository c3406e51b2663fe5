package account

import (
	"slices"
	"strings"
	"time"

	"github.com/deedlog/deedlog/internal/account/filter"
	"github.com/deedlog/deedlog/internal/source"
	"github.com/deedlog/deedlog/internal/sys/errkind"
	"github.com/deedlog/deedlog/record"
)

// A Selector applies a [record.Selection].
type Selector struct {
	session, person, client, host string
	since, until                  time.Time
	own                           bool
}

// NewSelector spells the selection's names as they are compared.
func NewSelector(s record.Selection) Selector {
	return Selector{
		session: s.Session,
		person:  filter.Folded(s.Person),
		client:  filter.Folded(source.ProductNamed(s.Client)),
		host:    filter.Folded(s.Host),
		own:     s.Own,
		since:   s.Since,
		until:   s.Until,
	}
}

func isNamed(wanted string, names ...string) bool {
	return wanted == "" || slices.ContainsFunc(names, func(name string) bool { return name != "" && filter.Folded(name) == wanted })
}

// PeopleOf returns the names by which a search for a person finds a deed.
func PeopleOf(who record.Who, approvers ...string) []string {
	return append([]string{who.Person, who.OnBehalfOf, who.Account}, approvers...)
}

// ApproverOf returns the person who decided on a call, if that is not its maker. Without one, it is
// the first whom another sender names.
func ApproverOf(c *record.Call) string {
	if c == nil {
		return ""
	}
	decisions := []*record.Decision{c.Approval}
	for _, said := range c.Others {
		decisions = append(decisions, said.Approval)
	}
	for _, d := range decisions {
		if d != nil && d.By != d.How && d.By != c.Person {
			return d.By
		}
	}
	return ""
}

// ApproverIn is [ApproverOf] for the call that a finding is about.
func ApproverIn(f *record.Finding) string {
	return ApproverOf(&record.Call{Who: f.Who, Approval: f.Approval})
}

func (s Selector) selectsWho(who record.Who, approvers ...string) bool {
	return s.selectsPerson(who, approvers) && isNamed(s.client, who.Client) && isNamed(s.host, who.Host)
}

func (s Selector) selectsPerson(who record.Who, approvers []string) bool {
	if s.own {
		return isNamed(s.person, who.Person)
	}
	return isNamed(s.person, PeopleOf(who, approvers...)...)
}

func (s Selector) selectsTime(t time.Time) bool {
	return (s.since.IsZero() || !t.Before(s.since)) && (s.until.IsZero() || t.Before(s.until))
}

func (s Selector) selectsSession(id string, parts []string) bool {
	return s.session == "" || s.session == id || slices.Contains(parts, s.session)
}

// SelectsFinding reports whether a finding is selected.
func (s Selector) SelectsFinding(f *record.Finding) bool {
	return s.selectsTime(f.Time) && s.selectsSession(f.Session, f.Parts) && s.selectsWho(f.Who, ApproverIn(f))
}

// Outcomes lists the outcomes of a call.
var Outcomes = []string{record.OutcomeOK, record.OutcomeError, record.OutcomeDenied, record.OutcomeInterrupted, record.OutcomeUnknown}

// Confirmations lists the confirmations of a call.
var Confirmations = []string{record.Confirmed, record.ClientOnly, record.GatewayOnly, record.Contradicted}

// CallTest returns a function that reports whether a filter selects a call.
func CallTest(f record.CallFilter) (func(*record.Call) bool, error) {
	if f.Outcome != "" && !slices.Contains(Outcomes, f.Outcome) {
		return nil, errkind.Invalid.Errorf("%.40q is no outcome: use one of %s", f.Outcome, strings.Join(Outcomes, ", "))
	}
	if f.Confirmation != "" && !slices.Contains(Confirmations, f.Confirmation) {
		return nil, errkind.Invalid.Errorf("%.40q is no confirmation: use one of %s", f.Confirmation, strings.Join(Confirmations, ", "))
	}
	s := NewSelector(f.Selection)
	tool := filter.Folded(f.Tool)
	program := filter.Folded(f.Program)
	place := filter.NewPlace(f.Path)
	return func(c *record.Call) bool {
		return s.selectsTime(c.Time) &&
			s.selectsSession(c.Session, c.Parts) &&
			s.selectsWho(c.Who, ApproverOf(c)) &&
			(f.Outcome == "" || f.Outcome == c.Outcome) &&
			(f.Confirmation == "" || f.Confirmation == c.Confirmation) &&
			(!f.Unhooked || c.Unhooked) &&
			(!f.NoPerson || c.Person == "") &&
			(!f.NoHost || c.Host == "") &&
			(isNamed(tool, c.Tool) || isNamed(tool, c.ToolAliases...)) &&
			isNamed(program, c.Programs...) &&
			(f.Path == "" || isAbout(c, place))
	}, nil
}

// SessionTest returns a function that reports whether a filter selects a session. It does not look at FromSeq.
func SessionTest(f record.SessionFilter) func(*Session) bool {
	s := NewSelector(record.Selection{Session: f.Session, Person: f.Person, Client: f.Client, Host: f.Host, Since: f.Since, Until: f.Until})
	project := filter.Located("", f.Project)
	return func(session *Session) bool {
		asksWho := f.Person != "" || f.Client != "" || f.Host != ""
		hasWho := !asksWho || slices.ContainsFunc(session.Cast, func(who record.Who) bool { return s.selectsWho(who, session.Approvers...) })
		isInProject := f.Project == "" || session.Project != "" && filter.IsAt(filter.Located("", session.Project), project)
		hasEnough := session.ToolCalls >= f.MinCalls && session.Denied >= f.MinDenied && session.Failed >= f.MinFailed
		return hasWho && isInProject && hasEnough && s.selectsTime(session.StartedAt) && s.selectsSession(session.ID, nil)
	}
}

// OneSession returns the one of the ids that is a name, or else that starts with it. If there is none, it returns the name.
func OneSession(name string, ids []string) (string, error) {
	ids = those(ids, func(id string) bool { return strings.HasPrefix(id, name) })
	switch {
	case len(ids) == 0 || slices.Contains(ids, name):
		return name, nil
	case len(ids) == 1:
		return ids[0], nil
	}
	return "", errkind.Invalid.Errorf("several sessions start with %.80q, such as %.80q and %.80q; give more of the id", name, ids[0], ids[1])
}
