package oscal

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/deedlog/deedlog/internal/account/timeline"
	"github.com/deedlog/deedlog/internal/audit/assess"
	"github.com/deedlog/deedlog/internal/sys/usertext"
	"github.com/deedlog/deedlog/record"
)

// coverage has the report's table of that name in Markdown, and says what it proves.
func (w writer) coverage() string {
	blocks := []string{prose(w.WitnessLimits()...), coverageTable(w.Activity.Coverage())}
	if w.Activity.GatewaySteps > 0 {
		blocks = append(blocks, "What this proves:", list(assess.WitnessProves))
	}
	blocks = append(blocks, "What it does not prove:", list(assess.WitnessCannotProve))
	return strings.Join(blocks, "\n\n")
}

func list(items []string) string {
	var lines []string
	for _, item := range items {
		lines = append(lines, "- "+prose(item))
	}
	return strings.Join(lines, "\n")
}

func coverageTable(lines []record.Coverage) string {
	if len(lines) == 0 {
		return "The evidence shows no person or host."
	}
	columns := []string{
		"Person", "Host", "Clients", "Last seen", "Hooks", "Calls", "Confirmed", "Client only", "Gateway only", "Contradicted", "Unhooked",
	}
	rows := []string{tableRow(columns...), tableRow(slices.Repeat([]string{"---"}, len(columns))...)}
	const most = 200
	for _, line := range assess.AttentionFirst(lines)[:min(len(lines), most)] {
		n := usertext.Number[uint64]
		unhooked := n(line.Unhooked)
		if assess.IsUnwatched(line.CallChecks) {
			unhooked = "not known"
		}
		rows = append(rows, tableRow(
			cmp.Or(line.Person, "(unknown)"), cmp.Or(line.Host, "(unknown)"), timeline.Clients(line),
			line.LastSeen.UTC().Format("2006-01-02 15:04 UTC"), cmp.Or(timeline.Hooks(line), "not enrolled"),
			n(line.Calls), timeline.ConfirmedShare(line.CallChecks), n(line.ClientOnly), n(line.GatewayOnly), n(line.Contradicted), unhooked,
		))
	}
	if len(lines) > most {
		rows = append(rows, "", fmt.Sprintf("Shown are %d of %d, first those that need attention.", most, len(lines)))
	}
	return strings.Join(rows, "\n")
}

// tableRow keeps text from the evidence within its cell, and from being read as Markdown.
func tableRow(cells ...string) string {
	escape := strings.NewReplacer("|", `\|`, "`", "\\`", "_", `\_`, "&", `\&`, `"`, `\"`)
	row := "|"
	for _, cell := range cells {
		row += " " + escape.Replace(prose(usertext.Printable(assess.Short(cell)))) + " |"
	}
	return row
}
