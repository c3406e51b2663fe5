package activity

import (
	"cmp"
	"slices"

	"github.com/deedlog/deedlog/internal/account/filter"
	"github.com/deedlog/deedlog/internal/audit/present"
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

// seenRows returns those of a session's rows that the viewer may see. A row that names nobody, such as a session's
// start or an erased step, goes by its token.
func (v *visit) seenRows(rows []*present.Row) []*present.Row {
	if v.seesAll() {
		return rows
	}
	sentTheirDeed := map[string]bool{} // by token, with "" for the ledger's host
	for _, r := range rows {
		if r.IsDeed() && v.sees(r.Person) {
			sentTheirDeed[r.Deed.Steps[0].Token] = true
		}
	}
	isSeen := func(r *present.Row) bool {
		switch {
		case r.IsLedgersOwn():
			return false
		case r.Person != "" || r.IsDeed():
			return v.sees(r.Person)
		case r.Owners != nil:
			return slices.ContainsFunc(r.Owners, v.sees)
		}
		return sentTheirDeed[cmp.Or(r.Tokens...)]
	}
	return slices.DeleteFunc(rows, func(r *present.Row) bool { return !isSeen(r) })
}

// seenPartOf returns what the viewer may know of a session.
func (v *visit) seenPartOf(s record.SessionInfo) (record.SessionInfo, error) {
	if v.seesAll() {
		return s, nil
	}
	if !v.sees(s.Person) {
		s = record.SessionInfo{ID: s.ID}
		s.Person = v.Viewer.Name
	}
	s.People = nil
	s.Sources = nil // of which some may be another's
	// Even a session of one person can have deeds that are nobody's.
	own, err := v.total(v.narrowed(record.Selection{Session: s.ID}))
	s.Counts = own.Counts
	return s, err
}

// findSession returns the session that a parameter names. It takes the start of an id, but not from a member, who could
// so learn the ids of others. It keeps the spaces around an id, by which one session could else hide behind another.
func (v *visit) findSession(parameter string) (string, error) {
	name := v.Form.Get(parameter)
	if name == "" || !v.seesAll() {
		return name, nil
	}
	return v.account.FindSession(v.ctx, name)
}

// revisionOf is empty for a member, since a session's revision also tells when others have added to it.
func (v *visit) revisionOf(session string) (string, error) {
	if !v.seesAll() {
		return "", nil
	}
	return v.account.Revision(v.ctx, session)
}

// withoutNote hides from a member what a reviewer wrote about them.
func (v *visit) withoutNote(f record.Finding) record.Finding {
	if f.Review != nil && !v.seesAll() {
		f.Review = &record.Review{By: f.Review.By, Time: f.Review.Time}
	}
	return f
}
