package cli

import (
	"iter"

	"github.com/spf13/cobra"

	"github.com/deedlog/deedlog/internal/account"
	"github.com/deedlog/deedlog/internal/account/timeline"
	"github.com/deedlog/deedlog/internal/format"
	"github.com/deedlog/deedlog/internal/source"
	"github.com/deedlog/deedlog/record"
)

// callListing puts first, among a call's changes, those at the path that was asked for.
func callListing(path string) listing[record.Call] {
	none := "such call"
	if path != "" {
		none += ". One that was not scanned may have changed the path unnamed, and `deedlog findings --path` has changes between calls"
	}
	return listing[record.Call]{
		none:   none,
		header: []any{"TIME", "SESSION", "PERSON", "CLIENT", "TOOL", "OUTCOME", "APPROVAL", "DETAIL"},
		row:    func(c record.Call) []any { return callRow(timeline.WithChangesFirstAt(path, c)) },
	}
}

func (g *globals) callsCommand() *cobra.Command {
	var filter record.CallFilter
	var audit auditFlags
	var limit uint
	var follow bool
	var text callTextFlags
	cmd := &cobra.Command{
		Use:   "calls",
		Short: "List tool calls, each once, with who made it and how it ended",
		Example: `  deedlog calls --outcome denied --since 7d
  deedlog calls --person ana@example.com --path src/main.go
  deedlog calls --path reports --text
  deedlog calls --grep 'rm -rf' --since 7d
  deedlog calls --unhooked --since 30d
  deedlog calls --follow --since 10m
  deedlog calls --program rm --evidence q2.zip --trust trust.json`,
		Args:    noArgs,
		PreRunE: func(*cobra.Command, []string) error { return text.check(audit, g.vaultFlags) },
		RunE: g.withAccount(&audit, &filter.Session, func(c *call, deeds accountReader) error {
			c.sayIfStepsAreLost()
			plain := callListing(filter.Path)
			switch {
			case follow && text.opensVault():
				return text.follow(c, plain, filter, limit)
			case follow:
				out := &liveTable[record.Call]{listing: plain, call: c, limit: limit, id: firstSeqOf}
				return c.followCalls(filter, out.print)
			case text.opensVault():
				return text.print(c, plain, deeds.Calls(c.ctx, filter), limit)
			}
			return plain.print(c, atMost(limit, deeds.Calls(c.ctx, filter)))
		}),
	}
	selectionFlags(cmd, &filter.Selection, "happened")
	flags := cmd.Flags()
	flags.Var(nonEmpty(&filter.Tool), "tool", "only the calls of the tool with this `NAME`")
	flags.Var(nonEmpty(&filter.Program), "program", "only the commands of which any program has this `NAME`")
	flags.Var(pathFlag(&filter.Path), "path", pathUsage)
	flags.Var(oneOf(&filter.Outcome, account.Outcomes), "outcome", "only the calls with this `OUTCOME`: "+choices(account.Outcomes))
	flags.Var(oneOf(&filter.Confirmation, account.Confirmations), "confirmation",
		"only the calls with this `CONFIRMATION`: "+choices(account.Confirmations))
	flags.BoolVar(&filter.Unhooked, "unhooked", false, "only the calls that ran with no hook to see them")
	flags.BoolVar(&filter.NoPerson, "no-person", false, "only the calls whose person is not known")
	flags.BoolVar(&filter.NoHost, "no-host", false, "only the calls whose host is not known")
	cmd.MarkFlagsMutuallyExclusive("person", "no-person")
	cmd.MarkFlagsMutuallyExclusive("host", "no-host")
	flags.UintVar(&limit, "limit", 0, "only the first `N` calls")
	text.add(cmd)
	g.vaultFlags.addIdentity(cmd)
	audit.add(cmd)
	addFollowFlag(cmd, &follow, "each call that is new or has changed")
	return cmd
}

func callRow(c record.Call) []any {
	return []any{
		c.Time,
		timeline.ShortID(c.Session),
		timeline.Person(c.Who),
		source.TitleOf(c.Client),
		c.Tool,
		timeline.Result(c.Outcome, c.ExitCode),
		timeline.ObservedApproval(&c),
		format.WithAgent(timeline.Detail(&c), timeline.ShortID(c.Agent)),
	}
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
