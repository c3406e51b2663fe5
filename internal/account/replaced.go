package account

import (
	"slices"

	"github.com/deedlog/deedlog/record"
)

// withoutReplaced leaves out each step that a later import has read better. The record keeps both.
// Only a sender can replace its own step, and each replacement takes the place of one.
func withoutReplaced(steps []*Step) []*Step {
	replacements := those(steps, func(s *Step) bool { return s.replaces != "" })
	if replacements == nil {
		return slices.Clone(steps)
	}
	type line struct {
		lane                      lane
		session, sourceID, callID string
		kind                      record.Kind
		time                      int64
	}
	lineOf := func(s *Step, kind record.Kind, callID string) line {
		l := line{lane: s.lane(), session: s.RecordedIn, sourceID: s.sourceID, callID: callID, kind: kind}
		if s.StatedTime != "" {
			l.time = s.Time.UnixNano()
		}
		return l
	}
	// Where several lines share a time, one that lacks its counts is the one that was misread.
	originals := map[line][]*Step{}
	for _, lacksCounts := range []bool{true, false} {
		for _, s := range steps {
			if s.replaces == "" && s.tokens.isZero() == lacksCounts {
				key := lineOf(s, s.Kind, s.CallID)
				originals[key] = append(originals[key], s)
			}
		}
	}
	isReplaced := map[*Step]bool{}
	for _, s := range replacements {
		// The first reading may have missed the call's id, or the time.
		keys := []line{lineOf(s, s.replaces, s.CallID), lineOf(s, s.replaces, "")}
		for _, key := range keys {
			key.time = 0
			keys = append(keys, key)
		}
		i := slices.IndexFunc(keys, func(key line) bool { return len(originals[key]) > 0 })
		if i < 0 {
			continue
		}
		original := originals[keys[i]][0]
		originals[keys[i]] = originals[keys[i]][1:]
		isReplaced[original] = true
		if s.StatedTime == "" {
			s.Time = original.Time
		}
	}
	current := those(steps, func(s *Step) bool { return !isReplaced[s] })
	slices.SortFunc(current, byTime)
	return current
}
