package cli

import (
	"iter"
	"strings"

	"github.com/spf13/cobra"

	"github.com/deedlog/deedlog/internal/account"
	"github.com/deedlog/deedlog/internal/account/timeline"
	"github.com/deedlog/deedlog/internal/format"
	"github.com/deedlog/deedlog/internal/source"
	"github.com/deedlog/deedlog/record"
)

func callListing() listing[record.Call] {
	return listing[record.Call]{
		none:   "such call",
		header: []any{"TIME", "SESSION", "PERSON", "CLIENT", "TOOL", "OUTCOME", "APPROVAL", "DETAIL"},
		row:    callRow,
	}
}

func (g *globals) callsCommand() *cobra.Command {
	var filter record.CallFilter
	var audit auditFlags
	var limit uint
	var text callTextFlags
	cmd := &cobra.Command{
		Use:   "calls",
		Short: "List tool calls, each once, with who made it and how it ended",
		Example: `  deedlog calls --outcome denied --since 7d
  deedlog calls --person ana@example.com --path src/main.go
  deedlog calls --path reports --text
  deedlog calls --grep 'rm -rf' --since 7d
  deedlog calls --program rm --evidence q2.zip --trust trust.json`,
		Args:    noArgs,
		PreRunE: func(*cobra.Command, []string) error { return text.check(audit, g.vaultFlags) },
		RunE: g.withAccount(&audit, &filter.Session, func(c *call, deeds accountReader) error {
			c.sayIfStepsAreLost()
			calls := deeds.Calls(c.ctx, filter)
			if text.opensVault() {
				return text.print(c, calls, limit)
			}
			return callListing().print(c, atMost(limit, calls))
		}),
	}
	selectionFlags(cmd, &filter.Selection, "happened")
	flags := cmd.Flags()
	flags.Var(nonEmpty(&filter.Tool), "tool", "only the calls of the tool with this `NAME`")
	flags.Var(nonEmpty(&filter.Program), "program", "only the commands of which any program has this `NAME`")
	flags.Var(pathFlag(&filter.Path), "path", pathUsage)
	flags.Var(oneOf(&filter.Outcome, account.Outcomes), "outcome", "only the calls with this `OUTCOME`: "+choices(account.Outcomes))
	flags.UintVar(&limit, "limit", 0, "only the first `N` calls")
	text.add(cmd)
	g.vaultFlags.addIdentity(cmd)
	audit.add(cmd)
	return cmd
}

func callRow(c record.Call) []any {
	approval := timeline.Approval(&c)
	if approval == timeline.NoApproval {
		approval = ""
	}
	return []any{
		c.Time,
		shortID(c.Session),
		timeline.Person(c.Who),
		source.TitleOf(c.Client),
		c.Tool,
		timeline.Result(c.Outcome, c.ExitCode),
		approval,
		format.WithAgent(timeline.Detail(&c), shortID(c.Agent)),
	}
}

// shortID returns enough of a random id to name it. Thirteen characters of a UUID have all of the time that Codex starts one with.
func shortID(id string) string {
	const enough, shortestRandom = 13, 17
	if len(id) >= shortestRandom && strings.Trim(id, "0123456789abcdef-") == "" {
		return id[:enough]
	}
	return id
}

// atMost ends a listing after n items, unless n is 0.
func atMost[T any](n uint, items iter.Seq2[T, error]) iter.Seq2[T, error] {
	return func(yield func(T, error) bool) {
		var done uint
		for item, err := range items {
			done++
			if !yield(item, err) || done == n {
				return
			}
		}
	}
}
