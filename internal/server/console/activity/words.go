package activity

import (
	"cmp"
	"fmt"
	"html/template"
	"slices"
	"strings"
	"time"

	"github.com/deedlog/deedlog/internal/account"
	"github.com/deedlog/deedlog/internal/account/finding"
	"github.com/deedlog/deedlog/internal/account/timeline"
	"github.com/deedlog/deedlog/internal/server/console/page"
	"github.com/deedlog/deedlog/internal/source"
	"github.com/deedlog/deedlog/record"
)

// functions are those of this package's templates.
func functions() template.FuncMap {
	return template.FuncMap{
		"person":       func(who record.Who) string { return cmp.Or(timeline.Person(who), "Unknown") },
		"client":       source.TitleOf,
		"tool":         toolTitle,
		"seenBy":       func(name string) string { return timeline.SeenBy([]string{name}) },
		"seenByAll":    timeline.SeenBy,
		"short":        timeline.ShortID,
		"lost":         timeline.Lost,
		"decision":     timeline.Decision,
		"approval":     timeline.ObservedApproval,
		"doubts":       timeline.Doubts,
		"command":      timeline.Command,
		"clipped":      clipped,
		"work":         workIn,
		"changes":      changesText,
		"happenedAt":   whatHappenedAt,
		"fromFolder":   timeline.FromTree,
		"outcome":      outcomeOf,
		"rule":         finding.TitleOf,
		"rules":        finding.BuiltIn,
		"outcomes":     func() []string { return account.Outcomes },
		"findingLink":  linkToFinding,
		"severityLook": func(severity string) string { return severityLevels[severity] },
		"spaced":       func(code any) string { return strings.ReplaceAll(fmt.Sprint(code), "_", " ") },
		"lastName":     lastName,
		"brief":        brief,
		"lasted":       lasted,
		"minus":        func(a, b float64) float64 { return a - b },
		"scaled":       func(whole, percent float64) string { return fmt.Sprintf("%.0f", whole*percent/100) },
		"with2":        func(first, second any) pair { return pair{first, second} },
	}
}

// A pair hands two values to a template.
type pair struct{ First, Second any }

var severityLevels = map[string]string{record.SeverityHigh: "bad", record.SeverityMedium: "warn"}

// levelOf says how much attention an outcome needs.
func levelOf(outcome string) string {
	switch {
	case outcome == record.OutcomeDenied:
		return "bad"
	case outcome == record.OutcomeError, outcome == record.OutcomeInterrupted, strings.HasPrefix(outcome, "failed"):
		return "warn"
	}
	return ""
}

// An outcome is how something ended, in the console's words.
type outcome struct{ Text, Level string }

func outcomeOf(code string, exitCode *int) outcome {
	words := map[string]string{record.OutcomeError: "failed", record.OutcomeUnknown: timeline.NotObserved}
	return outcome{timeline.Result(cmp.Or(words[code], code), exitCode), levelOf(code)}
}

// toolTitle writes an MCP tool as "github: create_issue".
func toolTitle(name string) string {
	qualified, isMCP := strings.CutPrefix(name, "mcp__")
	server, tool, hasServer := strings.Cut(qualified, "__")
	if isMCP && hasServer {
		return server + ": " + tool
	}
	return cmp.Or(name, "Unknown tool")
}

// workIn says what a call ran or named. It spells the paths within a folder from there.
func workIn(folder string, c *record.Call) string {
	spelled := func(paths []string) (from []string) {
		for _, path := range paths {
			from = append(from, timeline.FromTree(path, folder))
		}
		return from
	}
	short := *c
	short.Paths = spelled(c.Paths)
	if c.Shape != nil {
		short.Shape = new(*c.Shape)
		short.Shape.Commands = slices.Clone(c.Shape.Commands)
		for i, command := range c.Shape.Commands {
			short.Shape.Commands[i].Paths = spelled(command.Paths)
			short.Shape.Commands[i].Writes = spelled(command.Writes)
		}
	}
	return clipped(timeline.Work(&short))
}

// clipped keeps a text short enough for a row. The call's own page has all of it.
func clipped(text string) string {
	if start := fmt.Sprintf("%.500s", text); start != text {
		return start + "…"
	}
	return text
}

// changesText says what changed while a call ran, starting with what is at a path.
func changesText(path string, c *record.Call) string {
	if path != "" {
		c = new(timeline.WithChangesFirstAt(path, *c))
	}
	return strings.TrimSuffix(strings.TrimPrefix(timeline.Changes(c), "["), "]")
}

func capital(phrase string) string { return strings.TrimSuffix(page.Sentence(phrase), ".") }

// lastName returns the name of a file or a folder of any system, without the folders above it.
func lastName(path string) string {
	trimmed := strings.TrimRight(path, `/\`)
	return cmp.Or(trimmed[strings.LastIndexAny(trimmed, `/\`)+1:], path)
}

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
