package verdict

import (
	"embed"
	"time"

	"github.com/deedlog/deedlog/internal/audit/assess"
	"github.com/deedlog/deedlog/internal/audit/present"
)

// Files defines the template "controls", which shows [Controls].
//
//go:embed controls.html
var Files embed.FS

// Controls are what a screen keeps of an assessment. They hold on to no evidence.
type Controls struct {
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

// ControlsOf returns the controls of an assessment.
func ControlsOf(a *assess.Assessment) *Controls {
	c := &Controls{Framework: a.Framework, Scope: a.Scope(), At: a.At, UpTo: a.Evidence.Range.ToSeq, Findings: a.Findings}
	for _, status := range assess.Statuses {
		c.Tally = append(c.Tally, tally{status, a.Count(status)})
	}
	return c
}

// Disclaimer says what a status is not.
func (*Controls) Disclaimer() string { return assess.Disclaimer }

// Badge returns the class of a status's badge.
func (*Controls) Badge(status assess.Status) string { return present.LevelOfStatus(status) }
