package importer

import (
	"math"
	"slices"

	"github.com/deedlog/deedlog/internal/api/imported"
	"github.com/deedlog/deedlog/internal/source"
	"github.com/deedlog/deedlog/internal/source/codex"
)

// The ways in which a file can differ from a recorded step. Each is also an attr.
const (
	changed  = "changed"
	removed  = "removed"
	inserted = "inserted"
)

// A difference is one sign that a file was edited.
type difference struct {
	how string
	seenStep
}

// A comparison sets one reading against the ledger, after all files have been recorded.
// So a second import of the same files finds the same differences.
type comparison struct {
	*reading
	// expected is what the ledger holds of the reading's thread.
	expected []imported.Entry
	// others are this import's further readings of the thread.
	others []*reading
	// sizeAtStart is the tenant's from before any file was read. A later step may be from
	// another import, which has seen more of a growing file.
	sizeAtStart uint64
}

func (c comparison) differences() []difference {
	if c.source == source.OpenCodeTranscript {
		return c.changedSteps() // it deletes what a person reverts, and calls end in any order
	}
	isMigrated := c.source == source.CodexTranscript && slices.ContainsFunc(c.steps, func(s seenStep) bool {
		return s.likeness == migrated
	})
	if c.source == source.CodexTranscript {
		c.expected = withoutProvisional(c.partOfRollout())
	}
	var found []difference
	if isMigrated {
		// Codex has rewritten, dropped and added lines. Of those from before, only content counts.
		var before []imported.Entry
		before, c.expected = c.splitAtMigration()
		for _, s := range c.stepsAmong(before) {
			if s.likeness == different {
				found = append(found, difference{changed, s})
			}
		}
	}
	return slices.Concat(found, c.changedSteps(), c.removedSteps(), c.insertedSteps())
}

// partOfRollout returns the steps from the file's header to the next header. Codex may go on
// with a thread in a further file.
func (c comparison) partOfRollout() []imported.Entry {
	part := c.expected
	if len(c.steps) > 0 {
		part = entriesFrom(part, c.steps[0].seq)
	}
	for i, e := range part {
		if i > 0 && codex.IsHeaderLabel(e.Label) {
			return part[:i]
		}
	}
	return part
}

func entriesFrom(entries []imported.Entry, seq uint64) []imported.Entry {
	for len(entries) > 0 && entries[0].Seq < seq {
		entries = entries[1:]
	}
	return entries
}

// withoutProvisional leaves out a message at which an import ended. The next line may have
// shown it to be the copy of a prompt, which makes no step.
func withoutProvisional(entries []imported.Entry) []imported.Entry {
	var kept []imported.Entry
	for i, e := range entries {
		endsRun := i == len(entries)-1 || entries[i+1].Run != e.Run
		if !endsRun || e.Label != "client_input" {
			kept = append(kept, e)
		}
	}
	return kept
}

// splitAtMigration splits the expected steps at the first that was recorded from the new layout.
func (c comparison) splitAtMigration() (before, since []imported.Entry) {
	first := uint64(math.MaxUint64)
	for _, s := range c.steps {
		if s.likeness == sameLine {
			first = min(first, s.seq)
		}
	}
	since = entriesFrom(c.expected, first)
	return c.expected[:len(c.expected)-len(since)], since
}

// stepsAmong returns the file's first step for each of the entries, in the order of the file.
// It leaves out those that were, or may have been, recorded from a copy in another file.
func (c comparison) stepsAmong(entries []imported.Entry) []seenStep {
	wanted := map[uint64]bool{}
	for _, e := range entries {
		wanted[e.Seq] = true
	}
	for _, other := range c.others {
		for _, s := range other.steps {
			if other.isCopy && s.likeness == sameLine {
				delete(wanted, s.seq)
			}
		}
	}
	var steps []seenStep
	for _, s := range c.steps {
		if wanted[s.seq] {
			steps = append(steps, s)
			delete(wanted, s.seq)
		}
	}
	return steps
}

func (c comparison) changedSteps() []difference {
	var found []difference
	for _, s := range c.stepsAmong(c.expected) {
		if s.likeness != sameLine {
			found = append(found, difference{changed, s})
		}
	}
	return found
}

// removedSteps finds the steps that the file lacks. Another file of the thread may account for
// them: the rest of the thread, or a later state of this file.
func (c comparison) removedSteps() []difference {
	if c.incomplete {
		return nil
	}
	present := seqsOf(c.steps)
	for _, other := range c.others {
		if !other.isCopy && c.isCompletedBy(other) {
			for _, s := range other.steps {
				present[s.seq] = true
			}
		}
	}
	var found []difference
	for _, e := range c.expected {
		isRewound := slices.ContainsFunc(c.rewound, func(g gap) bool { return g.after < e.Seq && e.Seq < g.before })
		if !present[e.Seq] && !isRewound && e.Seq <= c.sizeAtStart {
			found = append(found, difference{removed, seenStep{seq: e.Seq}})
		}
	}
	return found
}

// isCompletedBy is false for a file that has this one's steps with others between them, as
// the backup has that an editor leaves behind.
func (c comparison) isCompletedBy(other *reading) bool {
	startsElsewhere := len(c.steps) > 0 && len(other.steps) > 0 && c.steps[0].seq != other.steps[0].seq
	if c.source == source.CodexTranscript && startsElsewhere {
		return true // it has another header, and shares a step only where both say the same
	}
	own := seqsOf(c.steps)
	expected := map[uint64]bool{}
	for _, e := range c.expected {
		expected[e.Seq] = true
	}
	var started, gap bool
	for _, s := range other.steps {
		switch {
		case !expected[s.seq]:
		case !own[s.seq]:
			gap = started
		case gap:
			return false
		default:
			started = true
			delete(expected, s.seq) // a line may be repeated
		}
	}
	return true
}

func seqsOf(steps []seenStep) map[uint64]bool {
	seqs := map[uint64]bool{}
	for _, s := range steps {
		seqs[s.seq] = true
	}
	return seqs
}

// insertedSteps finds the steps that stand before one that was recorded earlier. In a file that
// has only grown, there is none.
func (c comparison) insertedSteps() []difference {
	// Counts may be recorded late, by the first release that can read them.
	ordered := slices.DeleteFunc(slices.Clone(c.expected), func(e imported.Entry) bool {
		return e.Label == "token_usage"
	})
	var found []difference
	earliestBelow := uint64(math.MaxUint64)
	for _, s := range slices.Backward(c.stepsAmong(ordered)) {
		if s.seq > earliestBelow {
			found = append(found, difference{inserted, seenStep{seq: s.seq}})
		}
		earliestBelow = min(earliestBelow, s.seq)
	}
	slices.Reverse(found)
	return found
}
