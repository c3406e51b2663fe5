package account

import (
	"cmp"
	"maps"
	"slices"
	"time"

	"github.com/deedlog/deedlog/record"
)

// A Session is the account of one session.
type Session struct {
	ID string
	record.SessionAccount
	// Cast has everyone who did something in it.
	Cast []record.Who
	// Approvers have decided on another's call in it.
	Approvers []string `json:",omitempty"`
	// FirstSeq is the least seq of the steps that are recorded in it or listed under it.
	FirstSeq uint64
	// LastAt is when the newest of those was recorded.
	LastAt time.Time
	// Sources are those of the steps that are listed under it.
	Sources []string
	// Stints say who was at work in it on which day, the latest first.
	Stints []Stint `json:",omitempty"`
	// LastLoose is the place of its latest step that is part of no deed, and neither chatter nor a copy.
	LastLoose Position `json:",omitzero"`
}

// describeSessions returns the sessions of all steps.
func describeSessions(steps []*Step, scenes []*scene, loose []*Step) map[string]*Session {
	sessions := map[string]*Session{}
	for _, s := range steps {
		for _, id := range []string{s.RecordedIn, s.Session} {
			if sessions[id] == nil {
				sessions[id] = &Session{ID: id, FirstSeq: s.Seq}
			}
			sessions[id].note(s)
		}
	}
	for _, s := range loose {
		switch {
		case s.IsCopy:
		case !s.Bare && s.IsChatter():
			sessions[s.Session].Chatter++
		default:
			sessions[s.Session].LastLoose = Position{s.Time.UnixMicro(), s.Seq}
		}
	}
	for _, sc := range scenes {
		sessions[sc.id].describe(sc)
	}
	linkParts(sessions, scenes)
	return sessions
}

func (session *Session) note(s *Step) {
	session.FirstSeq = min(session.FirstSeq, s.Seq)
	if s.RecordedAt.After(session.LastAt) {
		session.LastAt = s.RecordedAt
	}
	if !slices.Contains(session.Sources, s.Source) {
		session.Sources = append(session.Sources, s.Source)
	}
	isInherited := s.IsCopy && s.RecordedIn == session.ID
	if session.StartedAt.IsZero() && !isInherited {
		session.StartedAt = s.Time
	}
}

func (session *Session) describe(sc *scene) {
	session.Erased = sc.erased
	session.Withheld = sc.withheld
	session.Stints = stintsOf(sc.deeds)
	seen := map[record.Who]bool{}
	for _, d := range sc.deeds {
		AddCounts(&session.Counts, d.Counts)
		session.Approvers = append(session.Approvers, ApproverOf(d.Call))
		if !seen[d.Who] {
			seen[d.Who] = true
			session.Cast = append(session.Cast, d.Who)
			session.People = append(session.People, d.Who.Person)
		}
	}
	session.Approvers = distinct(session.Approvers)
	session.People = distinct(session.People)
	if len(session.People) < 2 {
		session.People = nil
	}
	if len(sc.steps) == 0 {
		return
	}

	opener := sc.opener()
	ownDeeds := those(sc.deeds, func(d *Deed) bool { return d.has(func(s *Step) bool { return s.party == opener.party }) })
	if ownDeeds == nil {
		session.Who = sc.whoDid(newDeed(record.Other, opener), sc.casts())
		session.Cast = append(session.Cast, session.Who)
	} else {
		session.Who = slices.MinFunc(ownDeeds, func(a, b *Deed) int { return a.Position().Compare(b.Position()) }).Who
	}
	own := those(sc.steps, func(s *Step) bool { return s.party == opener.party || s.party == trusted })
	for _, s := range own {
		session.Project = cmp.Or(session.Project, s.Cwd)
	}
	if own[0] != sc.steps[0] {
		session.StartedAt = own[0].Time
	}
}

// opener returns the first recorded step of those who did something, or else of all. Its sender gives
// the session its name, folder and start, since any sender can claim an early time.
func (sc *scene) opener() *Step {
	didSomething := map[party]bool{}
	for _, d := range sc.deeds {
		for _, s := range d.Steps {
			didSomething[s.party] = true
		}
	}
	steps := those(sc.steps, func(s *Step) bool { return didSomething[s.party] || len(sc.deeds) == 0 })
	return slices.MinFunc(steps, bySeq)
}

// linkParts finds the sessions that have no deed of their own, and gave steps to just one other.
func linkParts(sessions map[string]*Session, scenes []*scene) {
	wholes := map[string]*agreed{}
	give := func(part, whole string, who record.Who) {
		if part == whole {
			return
		}
		if wholes[part] == nil {
			wholes[part] = new(agreed)
		}
		wholes[part].add(whole)
		if p := sessions[part]; p.Cast == nil {
			p.Who = who
			p.Cast = []record.Who{who}
		}
	}
	for _, sc := range scenes {
		for _, s := range sc.steps {
			if !s.IsCopy {
				give(s.RecordedIn, sc.id, sessions[sc.id].Who)
			}
		}
		for _, d := range sc.deeds {
			for _, part := range d.Parts() {
				give(part, sc.id, d.Who)
			}
		}
	}
	for _, id := range slices.Sorted(maps.Keys(wholes)) {
		part, whole := sessions[id], sessions[wholes[id].value()]
		if whole != nil && wholes[id].value() != "" && part.Counts == (record.Counts{}) {
			part.PartOf = whole.ID
			whole.Parts = append(whole.Parts, id)
		}
	}
}

// OldestFirst returns sessions in the order in which they were first recorded.
func OldestFirst(sessions map[string]*Session) []*Session {
	return slices.SortedFunc(maps.Values(sessions), func(a, b *Session) int { return cmp.Compare(a.FirstSeq, b.FirstSeq) })
}
