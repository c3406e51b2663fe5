package audit

import (
	"fmt"
	"slices"

	"github.com/deedlog/deedlog/internal/audit/evidence"
	"github.com/deedlog/deedlog/internal/audit/report"
	"github.com/deedlog/deedlog/internal/sys/errkind"
	"github.com/deedlog/deedlog/internal/sys/remedy"
)

// DefaultNewest is how many runs have a timeline unless a report is told otherwise.
const DefaultNewest = 100

// A Selection says which runs have a timeline in a report. The zero value is the [DefaultNewest] newest.
type Selection struct {
	newPicker func() *evidence.Picker
	how       string // for the report's reader
	named     []uint64
}

// NewestRuns selects the n runs that were opened last.
func NewestRuns(n int) Selection {
	return Selection{newPicker: func() *evidence.Picker { return evidence.Newest(n) }, how: "the newest"}
}

// SampledRuns selects n runs by the rule of [evidence.Sample].
func SampledRuns(n int, seed string) Selection {
	return Selection{
		newPicker: func() *evidence.Picker { return evidence.Sample(n, seed) },
		how:       fmt.Sprintf("drawn with the seed %q", seed),
	}
}

// NamedRuns selects these runs. Verified records must have them all.
func NamedRuns(ids []uint64) Selection {
	return Selection{newPicker: func() *evidence.Picker { return evidence.Named(ids) }, how: "as named", named: ids}
}

func (s Selection) orDefault() Selection {
	if s.newPicker == nil {
		return NewestRuns(DefaultNewest)
	}
	return s
}

// Check refuses more runs than a report holds. A caller can ask before the long work begins.
func (s Selection) Check() error {
	n := s.orDefault().newPicker().N
	if n < 0 || n > report.MaxRuns {
		return errkind.Invalid.Errorf("a report has the timelines of 0 to 1,000 runs; the CSV has every step")
	}
	return nil
}

// checkFound refuses a named run that is not among those picked.
func (s Selection) checkFound(picked []evidence.Run) error {
	for _, id := range s.named {
		if !slices.ContainsFunc(picked, func(run evidence.Run) bool { return run.ID == id }) {
			return remedy.ListRunsOfPeriod.For(errkind.NotFound.Errorf("run %d is not among these records", id))
		}
	}
	return nil
}
