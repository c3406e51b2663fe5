package activity

import (
	"fmt"
	"html/template"
	"strings"
	"time"

	"github.com/deedlog/deedlog/internal/account"
	"github.com/deedlog/deedlog/internal/account/finding"
	"github.com/deedlog/deedlog/internal/account/timeline"
	"github.com/deedlog/deedlog/internal/audit/present"
	"github.com/deedlog/deedlog/internal/source"
)

// functions are those of this package's templates.
func functions() template.FuncMap {
	return template.FuncMap{
		"person":        present.Person,
		"client":        source.TitleOf,
		"tool":          present.ToolTitle,
		"seenBy":        present.SeenBy,
		"seenByAll":     timeline.SeenBy,
		"short":         timeline.ShortID,
		"lost":          timeline.Lost,
		"decision":      timeline.DecisionAsSent,
		"approval":      timeline.ObservedApproval,
		"doubts":        timeline.Doubts,
		"witness":       witnessOf,
		"witnessed":     timeline.Witnessed,
		"clients":       timeline.Clients,
		"hooks":         timeline.Hooks,
		"percent":       timeline.ConfirmedPercent,
		"confirmations": func() []string { return account.Confirmations },
		"command":       timeline.Command,
		"clipped":       present.Clipped,
		"work":          present.WorkIn,
		"changes":       present.Changes,
		"happenedAt":    whatHappenedAt,
		"fromFolder":    timeline.FromTree,
		"outcome":       present.OutcomeOf,
		"rule":          finding.TitleOf,
		"rules":         finding.BuiltIn,
		"outcomes":      func() []string { return account.Outcomes },
		"findingLink":   LinkToFinding,
		"severityLook":  present.LevelOfSeverity,
		"spaced":        func(code any) string { return strings.ReplaceAll(fmt.Sprint(code), "_", " ") },
		"lastName":      present.LastName,
		"brief":         brief,
		"lasted":        lasted,
		"minus":         func(a, b float64) float64 { return a - b },
		"scaled":        func(whole, percent float64) string { return fmt.Sprintf("%.0f", whole*percent/100) },
		"with2":         func(first, second any) pair { return pair{first, second} },
	}
}

// A pair hands two values to a template.
type pair struct{ First, Second any }

// brief writes a large number roughly, as in "1.2M".
func brief(n uint64) string {
	switch {
	case n >= 1e9:
		return fmt.Sprintf("%.1fB", float64(n)/1e9)
	case n >= 1e6:
		return fmt.Sprintf("%.1fM", float64(n)/1e6)
	case n >= 1e3:
		return fmt.Sprintf("%.1fk", float64(n)/1e3)
	}
	return fmt.Sprint(n)
}

// lasted says roughly how long something took, as in "2 h 5 min".
func lasted(from, to time.Time) string {
	took := to.Sub(from) // which ends at 292 years
	switch {
	case took < time.Minute:
		return fmt.Sprintf("%d s", took/time.Second)
	case took < time.Hour:
		return fmt.Sprintf("%d min", took/time.Minute)
	case took < 2*day:
		return fmt.Sprintf("%d h %d min", took/time.Hour, took%time.Hour/time.Minute)
	}
	return fmt.Sprintf("%d days", (to.Unix()-from.Unix())/int64(day.Seconds()))
}
