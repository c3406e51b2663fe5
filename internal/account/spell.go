package account

import (
	"slices"
	"time"

	"github.com/deedlog/deedlog/internal/source"
	"github.com/deedlog/deedlog/record"
)

// A spell is the time in which a call may have changed files.
type spell struct {
	call       *Deed
	start, end time.Time
	// tree is the work tree that its hook looked at as it began. A file tool has none.
	tree string
	// isBackground is set if the agent went on while it ran, and endIsGuessed if no source says when it ended.
	isBackground, endIsGuessed bool
}

// moment is when a hook's step looked at the work tree, or else its time.
func (s *Step) moment() time.Time {
	if s.Scan != nil && !s.Scan.At.IsZero() {
		return s.Scan.At
	}
	return s.Time
}

// spellOf returns when a call ran, as far as the scans of its sender can tell. It is nil for a call that
// did not run, and for one that neither was scanned nor is of a file tool.
func (scans scanList) spellOf(d *Deed) *spell {
	hooked := those(d.Steps, scans.isOwn)
	isScanned := slices.ContainsFunc(hooked, func(s *Step) bool { return s.Scan != nil })
	if hooked == nil || d.Outcome == record.OutcomeDenied || !isScanned && !source.WritesItsPaths(d.Name) {
		return nil
	}
	first := hooked[0]
	sp := &spell{call: d, start: first.moment()}
	if first.Scan != nil {
		sp.tree = first.Scan.Tree
		// The call's own step is missing, as where evidence begins after it.
		if first.Kind == record.ToolResult && !first.Scan.Since.IsZero() {
			sp.start = first.Scan.Since
			d.Call.Overlapped = true
		}
	}
	sp.isBackground = d.has((*Step).IsInterim)

	isResult := func(s *Step) bool { return s.Kind == record.ToolResult && !s.IsInterim() }
	if results := those(hooked, isResult); results != nil {
		sp.end = scans.momentOf(results[len(results)-1])
		return sp
	}
	ending := lastWord(d.Steps)
	hasRun := ending != nil && (ending.showsRun() || ending.outcome() == record.OutcomeInterrupted)
	// Codex's hooks get no result for a process that goes on, though its log events do.
	goesOn := sp.isBackground || ending == nil && d.hasKind(record.ToolResult) && first.isOf(source.Codex) || d.wasTypedInto
	isUndecided := d.has(func(s *Step) bool { return s.Status == "asked" }) && d.Call.Approval == nil
	switch {
	case hasRun && (!sp.isBackground || ending.isBackground || !first.isOf(source.Claude)):
		sp.end = ending.Time
	case goesOn:
		sp.end = scans.endOfRun(first.Run)
		sp.isBackground = true
	case ending != nil, isUndecided:
		return nil
	default:
		// It was refused or cut off. All that can be said is what changed right after it began.
		sp.end = scans.next(sp.start)
		sp.endIsGuessed = true
	}
	return sp
}

// markOverlaps marks the scanned calls that ran at the same time as another call. The spells are in order of their starts.
func markOverlaps(spells []*spell) {
	var longest *spell
	for _, sp := range spells {
		if longest != nil && sp.start.Before(longest.end) {
			sp.markOverlapped()
			longest.markOverlapped()
		}
		if longest == nil || sp.end.After(longest.end) {
			longest = sp
		}
	}
}

func (sp *spell) markOverlapped() {
	if sp.call.Call.Scanned != "" {
		sp.call.Call.Overlapped = true
	}
}
