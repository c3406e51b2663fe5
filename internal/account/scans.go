package account

import (
	"slices"
	"time"

	"github.com/deedlog/deedlog/internal/account/filter"
	"github.com/deedlog/deedlog/internal/source"
	"github.com/deedlog/deedlog/record"
)

// A scanList is the steps of one lane and host that have looked at a work tree, in order of time.
type scanList []*Step

// scanListsIn returns the scans among a session's steps.
func scanListsIn(steps []*Step) (lists []scanList) {
	type recorder struct {
		lane lane
		host string
	}
	scans := those(steps, func(s *Step) bool { return s.Scan != nil })
	for _, list := range groupBy(scans, func(s *Step) recorder { return recorder{s.lane(), s.Host} }) {
		slices.SortStableFunc(list, func(a, b *Step) int { return a.moment().Compare(b.moment()) })
		lists = append(lists, list)
	}
	return lists
}

// isOwn reports whether a step is of the same recorder, and so of the same clock. No other's call gets its changes.
func (scans scanList) isOwn(s *Step) bool {
	return s.lane() == scans[0].lane() && s.Host == scans[0].Host
}

// after returns the scans that are later than a moment.
func (scans scanList) after(moment time.Time) scanList {
	i, _ := slices.BinarySearchFunc(scans, moment.Add(1), func(s *Step, t time.Time) int { return s.moment().Compare(t) })
	return scans[i:]
}

// next returns the time of the first scan after a moment, or else that moment.
func (scans scanList) next(moment time.Time) time.Time {
	if later := scans.after(moment); len(later) > 0 {
		return later[0].moment()
	}
	return moment
}

// momentOf returns the time of a result's scan. One hook can tell of the end of several tasks, and scans once.
func (scans scanList) momentOf(result *Step) time.Time {
	if result.Scan != nil || !result.isBackground {
		return result.moment()
	}
	earlier := scans[:len(scans)-len(scans.after(result.Time))]
	if len(earlier) > 0 && result.Time.Sub(earlier[len(earlier)-1].Time).Abs() < time.Second {
		return earlier[len(earlier)-1].moment()
	}
	return result.Time
}

// endOfRun returns the time of a run's last scan. No process of a client outlives its session.
func (scans scanList) endOfRun(run uint64) time.Time {
	i, _ := slices.BinarySearchFunc(scans, run, func(s *Step, run uint64) int {
		if s.Run <= run {
			return -1
		}
		return 1
	})
	return scans[max(i-1, 0)].moment()
}

// changesIn returns the files that a scan lists.
func changesIn(scan *source.Scan) (changes []record.FileChange) {
	add := func(change string, paths []string) {
		for _, path := range paths {
			// The name of a file may start with ~ too.
			whole := filter.Resolved(scan.Tree, "./"+path)
			if IsWholeFolder(path) {
				whole += "/"
			}
			changes = append(changes, record.FileChange{Path: whole, Change: change})
		}
	}
	add(record.Deleted, scan.Deleted)
	add(record.Modified, scan.Modified)
	add(record.Created, scan.Created)
	return changes
}

// skipText words why a hook made no scan.
func skipText(reason string) string {
	switch reason {
	case source.NoRepository:
		return "outside a repository"
	case source.TooManyFiles:
		return "too many files"
	case source.TooSlow:
		return "it took too long"
	}
	return "the scan failed"
}
