package manage

import (
	"time"

	"github.com/deedlog/deedlog/internal/audit/assess"
)

// controls are what a screen keeps of an assessment. They hold on to no evidence.
type controls struct {
	Framework *assess.Framework
	Scope     string
	At        time.Time
	UpTo      uint64
	Tally     []tally
	Findings  []assess.Finding
}

type tally struct {
	Status assess.Status
	Count  int
}

func controlsOf(a *assess.Assessment) *controls {
	c := &controls{Framework: a.Framework, Scope: a.Scope(), At: a.At, UpTo: a.Evidence.Range.ToSeq, Findings: a.Findings}
	for _, status := range assess.Statuses {
		c.Tally = append(c.Tally, tally{status, a.Count(status)})
	}
	return c
}

func (*controls) Disclaimer() string { return assess.Disclaimer }
