package timeline

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/deedlog/deedlog/internal/format"
	"github.com/deedlog/deedlog/internal/source"
	"github.com/deedlog/deedlog/internal/sys/lists"
	"github.com/deedlog/deedlog/internal/sys/usertext"
	"github.com/deedlog/deedlog/record"
)

// NotObserved is the outcome of a call for which no source has a result.
const NotObserved = "outcome not observed"

// NoApproval stands for the approval of a call for which no source has a decision.
const NoApproval = "approval not observed"

func spaced(code string) string { return strings.ReplaceAll(code, "_", " ") }

// What names a row's kind and its tool or model, set in by its depth.
func What(row record.Row) string {
	kind := spaced(strings.TrimPrefix(row.Kind, "other"))
	if row.Kind == string(record.LLMCall) {
		kind = "model call"
	}
	return strings.Repeat("| ", row.Depth) + strings.TrimSpace(kind+" "+row.Name)
}

// Result is an outcome, with an exit code that is not 0.
func Result(outcome string, exitCode *int) string {
	if exitCode != nil && *exitCode != 0 {
		return fmt.Sprintf("%s (exit %d)", outcome, *exitCode)
	}
	return outcome
}

// Person names who did something, for whom, or else says what is known.
func Person(who record.Who) string {
	name := who.Person
	if who.UnknownOwnerOf != "" {
		name = "owner unknown (" + who.UnknownOwnerOf + ")"
	}
	if who.OnBehalfOf != "" {
		name += " for " + who.OnBehalfOf
	}
	return name
}

// SeenBy names sources as people do, as in "Claude Code (hooks, transcript), MCP proxy".
func SeenBy(sources []string) string {
	var names []string
	channels := map[string][]string{}
	for _, name := range slices.Sorted(slices.Values(sources)) {
		title, channel := source.Describe(name)
		names = lists.Union(names, title)
		channels[title] = lists.Union(channels[title], channel)
	}
	for i, title := range names {
		if channels[title] != nil {
			names[i] += " (" + strings.Join(channels[title], ", ") + ")"
		}
	}
	return strings.Join(names, ", ")
}

// Decision says who allowed or denied a call, as in "denied by ana (user reject)".
func Decision(d *record.Decision) string {
	text := "denied"
	if d.Decision == record.Allow {
		text = "allowed"
	}
	switch {
	case d.By == "":
		return text
	case d.By == d.How:
		return text + " by " + spaced(d.How)
	case d.How == "user":
		return text + " by " + d.By
	}
	return text + " by " + d.By + " (" + spaced(d.How) + ")"
}

// DecisionAsSent is [Decision], and adds on whose word an approver is named.
func DecisionAsSent(d *record.Decision) string {
	namesAnother := d.By != d.How && d.SentBy != "" && d.SentBy != d.By
	if namesAnother {
		return Decision(d) + " (says " + d.SentBy + ")"
	}
	return Decision(d)
}

// Approval says who allowed or denied a call, and what other senders have decided.
func Approval(c *record.Call) string {
	var parts []string
	if c.Approval != nil {
		parts = append(parts, DecisionAsSent(c.Approval))
	}
	for _, said := range c.Others {
		switch {
		case said.Approval == nil:
		case said.Approval.By == said.Sender:
			parts = lists.Union(parts, Decision(said.Approval))
		default:
			parts = lists.Union(parts, Decision(said.Approval)+" (says "+said.Sender+")")
		}
	}
	if shell := c.TypedInto; shell != nil && shell.Approval != nil && parts == nil {
		parts = append(parts, "its shell was "+DecisionAsSent(shell.Approval))
	}
	switch {
	case slices.Contains(c.Erased, string(record.Approval)):
		parts = append(parts, "approval may be erased")
	case parts == nil:
		return NoApproval
	}
	return strings.Join(parts, "; ")
}

// ObservedApproval is [Approval], or "" if no source saw a decision.
func ObservedApproval(c *record.Call) string {
	if text := Approval(c); text != NoApproval {
		return text
	}
	return ""
}

// Detail says what a call worked on, and what is in doubt about it.
func Detail(c *record.Call) string {
	var notes []string
	for _, part := range []string{Work(c), Changes(c)} {
		notes = lists.Union(notes, part)
	}
	return strings.Join(append(notes, Doubts(c)...), " ")
}

// Doubts says what is in doubt about a call, and what other senders say of it.
func Doubts(c *record.Call) (notes []string) {
	if c.Disputed != nil {
		notes = append(notes, "SOURCES DISAGREE: "+Dispute(c))
	}
	if c.Unhooked {
		notes = append(notes, "NO HOOK SAW IT")
	}
	for _, said := range c.Others {
		if said.Approval != nil && said.Outcome == record.OutcomeDenied {
			said.Outcome = "" // the approval says so
		}
		if text := statementText(said, false); text != "" {
			notes = append(notes, "("+said.Sender+" says "+text+")")
		}
	}
	if c.Unsure {
		notes = append(notes, "(some steps fit this call and another, and were kept apart)")
	}
	return notes
}

// Dispute gives each source's word on a call.
func Dispute(c *record.Call) string {
	var words []string
	for _, said := range c.Disputed {
		text := statementText(said, true)
		if c.ToolAliases != nil {
			text = strings.TrimSpace(said.Tool + " " + text)
		}
		if said.OtherCommand {
			text = strings.TrimSpace(text + " (another command than the model asked for)")
		}
		words = append(words, SeenBy([]string{said.Source})+" says "+cmp.Or(text, "nothing"))
	}
	return strings.Join(words, "; ")
}

func statementText(said record.Statement, withDecision bool) string {
	words := lists.Union(slices.Concat(said.Programs, said.Paths), said.Outcome)
	if withDecision && said.Approval != nil {
		words = lists.Union(words, Decision(said.Approval))
	}
	return strings.Join(words, ", ")
}

// Lack says why an event has no details to show, given the seq of its erasure.
func Lack(erasedBy uint64) string {
	if erasedBy == format.MaxSeq {
		return "(erased after the tenant was retired)"
	}
	if erasedBy != 0 {
		return fmt.Sprintf("(erased by event %d)", erasedBy)
	}
	return "(details withheld or missing)"
}

// Lost says which kinds of step in a session have lost their details, as in "erased: 1 approval".
func Lost(s record.SessionAccount) string {
	var parts []string
	describe := func(how string, kinds map[string]uint64) {
		var counts []string
		for _, kind := range slices.Sorted(maps.Keys(kinds)) {
			counts = append(counts, usertext.Count(kinds[kind], kind+" step", kind+" steps"))
		}
		if counts != nil {
			parts = append(parts, how+": "+strings.Join(counts, ", "))
		}
	}
	describe("erased", s.Erased)
	describe("withheld", s.Withheld)
	return strings.Join(parts, "; ")
}

// ShortID returns enough of a random id to name it. Thirteen characters of a UUID have all of the time that Codex starts one with.
func ShortID(id string) string {
	const enough, shortestRandom = 13, 17
	if len(id) >= shortestRandom && strings.Trim(id, "0123456789abcdef-") == "" {
		return id[:enough]
	}
	return id
}
