package cli

import (
	"cmp"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/deedlog/deedlog/internal/account"
	"github.com/deedlog/deedlog/internal/source"
	"github.com/deedlog/deedlog/internal/sys/lists"
	"github.com/deedlog/deedlog/internal/sys/usertext"
	"github.com/deedlog/deedlog/record"
)

func (g *globals) summaryCommand() *cobra.Command {
	var opts record.SummaryOptions
	var audit auditFlags
	cmd := &cobra.Command{
		Use:     "summary",
		Short:   "Count sessions, prompts, calls and tokens",
		Example: "  deedlog summary --since 30d --by person\n  deedlog summary --by model --evidence q2.zip --trust trust.json",
		Args:    noArgs,
		RunE: g.withAccount(&audit, &opts.Session, func(c *call, deeds accountReader) error {
			c.sayIfStepsAreLost()
			return summaryListing(opts.By).print(c, lists.Each(deeds.Summary(c.ctx, opts)))
		}),
	}
	selectionFlags(cmd, &opts.Selection, "happened")
	cmd.Flags().Var(oneOf(&opts.By, account.Groupings), "by", "a line for each `GROUP`: "+choices(account.Groupings))
	audit.add(cmd)
	return cmd
}

// summaryListing has only the columns that a group can fill.
func summaryListing(by string) listing[record.Summary] {
	columns := func(name, sessions, prompts any, ofModels, ofTools, tokens []any) []any {
		switch by {
		case "":
			return slices.Concat([]any{sessions, prompts}, ofModels, ofTools, tokens)
		case "model":
			return slices.Concat([]any{name, sessions}, ofModels, tokens)
		case "tool":
			return slices.Concat([]any{name, sessions}, ofTools)
		}
		return slices.Concat([]any{name, sessions, prompts}, ofModels, ofTools, tokens)
	}
	n := usertext.Number[uint64]
	return listing[record.Summary]{
		none: "such prompt or call",
		header: columns(strings.ToUpper(by), "SESSIONS", "PROMPTS",
			[]any{"MODEL CALLS"},
			[]any{"TOOL CALLS", "DENIED", "FAILED"},
			[]any{"TOKENS IN", "CACHE READ", "CACHE WRITTEN", "TOKENS OUT"}),
		row: func(s record.Summary) []any {
			name := cmp.Or(*account.GroupOf(&s, by), "(unknown)")
			if by == "client" {
				name = source.TitleOf(name)
			}
			return columns(name, n(s.Sessions), n(s.Prompts),
				[]any{n(s.ModelCalls)},
				[]any{n(s.ToolCalls), n(s.Denied), n(s.Failed)},
				[]any{n(s.InputTokens), n(s.CacheReadTokens), n(s.CacheCreationTokens), n(s.OutputTokens)})
		},
	}
}
