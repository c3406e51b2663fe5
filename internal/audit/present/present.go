// Package present has the words and the look that the console and the report share, so that a call
// reads and looks the same in both. It knows no links and no requests.
package present

import (
	_ "embed" // for the style
	"strings"

	"github.com/deedlog/deedlog/internal/account"
	"github.com/deedlog/deedlog/internal/audit/assess"
	"github.com/deedlog/deedlog/record"
)

// Style has the colours, the type, and the look of badges, tables and timelines. A page's own style follows it.
//
//go:embed look.css
var Style string

// A level says how much attention something needs, and is a class in the [Style]. Most things have the level "".
const (
	Good = "good"
	Warn = "warn"
	Bad  = "bad"
)

// LevelOfSeverity returns the level of a finding.
func LevelOfSeverity(severity string) string {
	return map[string]string{record.SeverityHigh: Bad, record.SeverityMedium: Warn}[severity]
}

// LevelOfStatus returns the level of a control or a capability.
func LevelOfStatus(status assess.Status) string {
	return map[assess.Status]string{assess.Satisfied: Good, assess.Gap: Warn}[status]
}

// levelOfOutcome also takes a source's own word, such as "blocked".
func levelOfOutcome(code string) string {
	switch outcome := account.OutcomeOf(code); {
	case outcome == record.OutcomeDenied:
		return Bad
	case outcome == record.OutcomeError, outcome == record.OutcomeInterrupted, strings.HasPrefix(code, "failed"):
		return Warn
	}
	return ""
}
