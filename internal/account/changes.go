package account

import (
	"cmp"
	"slices"
	"time"

	"github.com/deedlog/deedlog/internal/account/filter"
	"github.com/deedlog/deedlog/internal/source"
	"github.com/deedlog/deedlog/record"
)

// A hook's scan says what has changed since the scan before. This file gives those changes to the
// calls that ran in that time. Only the account can, since no hook learns that a call was refused.

// maxChanged bounds the list of a call that runs through many scans.
const maxChanged = 2000

// An Unexplained is a change of files while no call ran, which no file tool named.
type Unexplained struct {
	// Step has the scan that found it, at Time.
	Step    *Step
	Time    time.Time
	Who     record.Who
	Changes []record.FileChange
	// More counts further files, which the scan does not list.
	More int
}

// creditChanges fills in what changed while each call ran, and returns the other changes.
func (sc *scene) creditChanges() (unexplained []*Unexplained) {
	lists := scanListsIn(sc.steps)
	if lists == nil {
		return nil
	}
	casts := sc.casts()
	// An erased step may have been the call that made a change.
	mayLackCalls := sc.erased[string(record.ToolCall)]+sc.withheld[string(record.ToolCall)] > 0
	for _, scans := range lists {
		for _, u := range sc.creditScans(scans) {
			u.Who = sc.whoDid(newDeed(record.Other, u.Step), casts)
			if !mayLackCalls {
				unexplained = append(unexplained, u)
			}
		}
	}
	return unexplained
}

func (sc *scene) creditScans(scans scanList) (unexplained []*Unexplained) {
	var spells []*spell
	for _, d := range sc.deeds {
		if d.Call == nil {
			continue
		}
		if sp := scans.spellOf(d); sp != nil {
			scans.noteScanned(sp)
			spells = append(spells, sp)
		}
	}
	slices.SortStableFunc(spells, func(a, b *spell) int { return a.start.Compare(b.start) })
	markOverlaps(spells)

	// A scan reaches back to the one before it in its tree, so each tree is gone through alone.
	for _, ofTree := range groupBy(scans, func(s *Step) string { return s.Scan.Tree }) {
		for _, in := range intervalsOf(ofTree, spells) {
			if u := in.credit(sc.typedBetween(in)); u != nil {
				unexplained = append(unexplained, u)
			}
		}
	}
	for _, sp := range spells {
		sp.call.finishChanges()
	}
	for _, d := range sc.typed {
		d.finishChanges()
	}
	return unexplained
}

// noteScanned says of a call where its hooks looked for changes, or why they did not.
func (scans scanList) noteScanned(sp *spell) {
	c := sp.call.Call
	for _, s := range sp.call.Steps {
		switch {
		case !scans.isOwn(s), s.Scan == nil:
		case s.Scan.Skipped != "":
			c.NotScanned = skipText(s.Scan.Skipped)
		case s.Kind == record.ToolResult && s.Scan.Since.IsZero():
			c.NotScanned = cmp.Or(c.NotScanned, "the scan before it is missing")
		}
	}
	if c.NotScanned == "" && len(scans.after(sp.start)) > 0 {
		c.Scanned = sp.tree
	}
}

// An interval is the time between two scans of a tree, with the calls that ran in it.
type interval struct {
	step *Step
	// running has the shell and MCP calls, and named the files of the file tools.
	running []*spell
	named   map[string]bool
}

// intervalsOf returns the intervals between a tree's scans.
func intervalsOf(scans []*Step, spells []*spell) (intervals []interval) {
	var begun []*spell
	for _, s := range scans {
		if s.Scan.Skipped != "" || s.Scan.Since.IsZero() {
			continue
		}
		for len(spells) > 0 && spells[0].start.Before(s.Scan.At) {
			begun = append(begun, spells[0])
			spells = spells[1:]
		}
		begun = slices.DeleteFunc(begun, func(sp *spell) bool { return !sp.end.After(s.Scan.Since) })
		in := interval{step: s, named: map[string]bool{}}
		for _, sp := range begun {
			switch {
			case source.WritesItsPaths(sp.call.Name):
				for _, path := range sp.call.Call.Paths {
					in.named[filter.Located("", path)] = true
				}
			case sp.tree == s.Scan.Tree || sp.call.Call.NotScanned != "":
				in.running = append(in.running, sp)
			}
		}
		// So that the account takes linear time, however many calls never end.
		in.running = in.running[max(len(in.running)-4*lookBack, 0):]
		begun = begun[max(len(begun)-4*lookBack, 0):]
		intervals = append(intervals, in)
	}
	return intervals
}

// credit gives the interval's changes to its calls. If there is none, it returns what no file tool named.
func (in interval) credit(typed []*Deed) *Unexplained {
	scan := in.step.Scan
	all := changesIn(scan)
	unnamed := those(all, func(c record.FileChange) bool { return !in.named[filter.Located("", c.Path)] })
	for _, sp := range in.running {
		changes := all
		if sp.isBackground || sp.endIsGuessed {
			changes = unnamed
		}
		sp.call.addChanges(in.step, changes, scan.More)
		isWider := scan.Since.Before(sp.start) || scan.At.After(sp.end) || sp.endIsGuessed
		if scan.Shared || isWider && len(changes) > 0 {
			sp.call.Call.Overlapped = true
		}
	}
	for _, line := range typed {
		in.creditTyped(line, unnamed, len(typed) == 1)
	}
	if in.running != nil || typed != nil || unnamed == nil && scan.More == 0 {
		return nil
	}
	return &Unexplained{Step: in.step, Time: scan.At, Changes: unnamed, More: scan.More}
}

// creditTyped gives a line that was typed into a shell all changes if it is the only one, and else those to the files that it names.
func (in interval) creditTyped(line *Deed, changes []record.FileChange, isOnlyLine bool) {
	more := in.step.Scan.More
	if !isOnlyLine {
		more = 0
		changes = those(changes, func(c record.FileChange) bool {
			return slices.ContainsFunc(line.Call.Paths, func(p string) bool { return filter.IsAt(c.Path, p) })
		})
	}
	line.addChanges(in.step, changes, more)
	line.Call.Scanned = in.step.Scan.Tree
	hasCompany := slices.ContainsFunc(in.running, func(sp *spell) bool { return sp.call != line.shell })
	line.Call.Overlapped = !isOnlyLine || hasCompany || in.step.Scan.Shared
}

// typedBetween returns the lines that the interval's sender typed into a shell in that time.
func (sc *scene) typedBetween(in interval) []*Deed {
	from := func(moment time.Time) int {
		i, _ := slices.BinarySearchFunc(sc.typed, moment, func(d *Deed, t time.Time) int { return d.began().Compare(t) })
		return i
	}
	start := from(in.step.Scan.Since)
	end := max(start, from(in.step.Scan.At))
	return those(sc.typed[start:end], func(d *Deed) bool {
		isOwn := d.party == in.step.party || d.party == trusted
		isInTree := d.folder == "" || filter.IsAt(filter.Located("", d.folder), filter.Located("", in.step.Scan.Tree))
		return isOwn && isInTree
	})
}

// addChanges adds what a further scan has found while the call ran.
func (d *Deed) addChanges(found *Step, changes []record.FileChange, more int) {
	if len(changes)+more == 0 {
		return
	}
	if d.changed == nil {
		d.changed = map[string]string{}
	}
	for _, c := range changes {
		before, isListed := d.changed[c.Path]
		switch {
		case !isListed && len(d.changed) >= maxChanged:
			more++
		case before == record.Created && c.Change == record.Modified:
		case before == record.Deleted && c.Change == record.Created:
			d.changed[c.Path] = record.Modified
		default:
			d.changed[c.Path] = c.Change
		}
	}
	d.Call.MoreChanged += more
	if !slices.Contains(d.Steps, found) && len(d.Call.ScanSeqs) < maxChanged {
		d.Call.ScanSeqs = append(d.Call.ScanSeqs, found.Seq)
	}
}

func (d *Deed) finishChanges() {
	if d.changed == nil {
		return
	}
	d.Call.Changed = nil
	for path, change := range d.changed {
		d.Call.Changed = append(d.Call.Changed, record.FileChange{Path: path, Change: change})
	}
	order := []string{record.Deleted, record.Modified, record.Created}
	slices.SortFunc(d.Call.Changed, func(a, b record.FileChange) int {
		return cmp.Or(slices.Index(order, a.Change)-slices.Index(order, b.Change), cmp.Compare(a.Path, b.Path))
	})
}
