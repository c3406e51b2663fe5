package activity

import (
	"slices"

	"github.com/deedlog/deedlog/internal/account/filter"
	"github.com/deedlog/deedlog/internal/server/console/page"
	"github.com/deedlog/deedlog/record"
)

// This file keeps a member to what they did themselves. Anyone with a token can add steps to any
// session, so it goes by each deed's person, and never by who has a part in a session.

func (v *visit) seesAll() bool { return v.Viewer.Role >= page.Reviewer }

// sees reports whether the viewer may see what a person did.
func (v *visit) sees(person string) bool {
	return v.seesAll() || filter.Folded(person) == filter.Folded(v.Viewer.Name)
}

func (v *visit) narrowed(s record.Selection) record.Selection {
	if !v.seesAll() {
		s.Person = v.Viewer.Name
		s.Own = true
	}
	return s
}

// seesRow reports whether the viewer may see a row of a session that a person began.
func (v *visit) seesRow(row *record.Row, opener string) bool {
	switch {
	case row.Person != "":
		return v.sees(row.Person)
	case row.Owners != nil:
		return slices.ContainsFunc(row.Owners, v.sees)
	}
	return v.sees(opener)
}

// seenPartOf returns what the viewer may know of a session.
func (v *visit) seenPartOf(s record.SessionInfo) (record.SessionInfo, error) {
	if v.seesAll() || v.sees(s.Person) && s.People == nil {
		return s, nil
	}
	if !v.sees(s.Person) {
		s = record.SessionInfo{ID: s.ID}
		s.Person = v.Viewer.Name
	}
	s.People = nil
	own, err := v.total(v.narrowed(record.Selection{Session: s.ID}))
	s.Counts = own.Counts
	return s, err
}

// findSession takes the start of an id, but not from a member, who could so learn the ids of others.
func (v *visit) findSession(name string) (string, error) {
	if name == "" || !v.seesAll() {
		return name, nil
	}
	return v.account.FindSession(v.ctx, name)
}

// withoutNote hides from a member what a reviewer wrote about them.
func (v *visit) withoutNote(f record.Finding) record.Finding {
	if f.Review != nil && !v.seesAll() {
		f.Review = &record.Review{By: f.Review.By, Time: f.Review.Time}
	}
	return f
}
