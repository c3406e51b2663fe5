package account

import (
	"iter"
	"maps"
	"math"
	"slices"
	"time"

	"github.com/deedlog/deedlog/record"
)

// This file has what the listings share that run from the latest backwards, a page at a time.

// End is after every deed.
var End = Position{Micros: math.MaxInt64}

// An Activity selects sessions by what was done in them: those that a summary with this selection counts.
//
// A session with no deed, such as one whose steps are all erased, is in no summary. It is selected only by
// the zero Activity and by its id. The id of a part selects the session that it is part of.
type Activity struct {
	// Selection's Since and Until are widened to whole days in UTC.
	record.Selection
	// Model selects the sessions that a summary by model counts under this name.
	Model string
}

// An ActiveSession is a session with the place of its latest deed among those that were selected.
type ActiveSession struct {
	record.SessionInfo
	Latest Position
	// LastStepAt is when its newest step was recorded.
	LastStepAt time.Time
}

// A Stint stands for the deeds of one session, day and role: its calls of one model, or else all its other deeds.
type Stint struct {
	Role
	Model  string `json:",omitzero"`
	Latest Position
}

// stintsOf returns the stints of a session's deeds, the latest first.
func stintsOf(deeds []*Deed) (stints []Stint) {
	type key struct {
		role  Role
		model string
		day   time.Time
	}
	latest := map[key]Position{}
	for _, d := range deeds {
		k := key{role: d.role(), day: startOfDay(d.Time)}
		if d.Kind == record.LLMCall {
			k.model = d.Name
		}
		if at, exists := latest[k]; !exists || at.Compare(d.Position()) < 0 {
			latest[k] = d.Position()
		}
	}
	for k, at := range latest {
		stints = append(stints, Stint{Role: k.role, Model: k.model, Latest: at})
	}
	slices.SortFunc(stints, func(a, b Stint) int { return b.Latest.Compare(a.Latest) })
	return stints
}

const day = 24 * time.Hour

func startOfDay(t time.Time) time.Time { return t.UTC().Truncate(day) }

// InWholeDays returns the activity with the times that it really selects.
func (f Activity) InWholeDays() Activity {
	f.Since = startOfDay(f.Since)
	f.Until = startOfDay(f.Until.Add(day - 1))
	return f
}

// AsksForDeeds reports whether only a session with a deed can be selected.
func (f Activity) AsksForDeeds() bool {
	asksWho := f.Person != "" || f.Client != "" || f.Host != "" || f.Model != ""
	return asksWho || !f.Since.IsZero() || !f.Until.IsZero()
}

// An ActivitySelector applies an [Activity].
type ActivitySelector struct {
	activity Activity
	deeds    Selector
}

// NewActivitySelector spells the activity's names as they are compared.
func NewActivitySelector(f Activity) ActivitySelector {
	return ActivitySelector{f, NewSelector(f.InWholeDays().Selection)}
}

// SelectsStint reports whether a stint is selected. The caller sees to its session.
func (s ActivitySelector) SelectsStint(stint Stint) bool {
	modelFits := s.activity.Model == "" || s.activity.Model == stint.Model
	return modelFits && s.deeds.selectsTime(time.UnixMicro(stint.Latest.Micros)) && s.deeds.selectsWho(stint.Who, stint.Approver)
}

// Latest returns a session's place in the listing, if it is selected.
func (s ActivitySelector) Latest(session *Session) (_ Position, isSelected bool) {
	if !s.deeds.selectsSession(session.ID, session.Parts) {
		return Position{}, false
	}
	if session.IsListedWithoutDeeds() {
		return session.LastLoose, !s.activity.AsksForDeeds()
	}
	i := slices.IndexFunc(session.Stints, s.SelectsStint)
	if i < 0 {
		return Position{}, false
	}
	return session.Stints[i].Latest, true
}

// LatestFirst yields the selected sessions whose place is before a position, each with that place.
func (s ActivitySelector) LatestFirst(sessions map[string]*Session, before Position) iter.Seq2[*Session, Position] {
	places := map[*Session]Position{}
	for _, session := range sessions {
		if at, isSelected := s.Latest(session); isSelected && at.Compare(before) < 0 {
			places[session] = at
		}
	}
	order := slices.SortedFunc(maps.Keys(places), func(a, b *Session) int { return places[b].Compare(places[a]) })
	return func(yield func(*Session, Position) bool) {
		for _, session := range order {
			if !yield(session, places[session]) {
				return
			}
		}
	}
}

// IsListedWithoutDeeds reports whether a session has no deed, and yet has more than chatter and is no part of another.
func (session *Session) IsListedWithoutDeeds() bool {
	return len(session.Stints) == 0 && session.PartOf == "" && session.LastLoose != Position{}
}
