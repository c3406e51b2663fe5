package cli

import (
	"cmp"
	"slices"

	"github.com/spf13/cobra"

	"github.com/deedlog/deedlog/internal/account/timeline"
	"github.com/deedlog/deedlog/internal/sys/lists"
	"github.com/deedlog/deedlog/internal/sys/usertext"
	"github.com/deedlog/deedlog/record"
)

func (g *globals) coverageCommand() *cobra.Command {
	var selection record.Selection
	var audit auditFlags
	cmd := &cobra.Command{
		Use:   "coverage",
		Short: "Show, for each person and host, how many calls a second witness confirms",
		Long: `Show each person and host: their clients, when they were last seen, and how many of their tool calls
are confirmed. A call is confirmed if the server's gateway saw the model ask for it, and the client
reported the same call. An unhooked call ran with no hook to see it.

A host whose hooks have sent nothing for seven days before the record's last event is silent.`,
		Example: "  deedlog coverage --since 30d\n  deedlog coverage --evidence q2.zip --trust trust.json",
		Args:    noArgs,
		RunE: g.withAccount(&audit, &selection.Session, func(c *call, deeds accountReader) error {
			c.sayIfStepsAreLost()
			lines, err := deeds.Coverage(c.ctx, selection)
			if err := coverageListing.print(c, lists.Each(lines, err)); err != nil {
				return err
			}
			c.adviseOnCoverage(lines)
			return nil
		}),
	}
	selectionFlags(cmd, &selection, "happened")
	cmd.Flags().Lookup("person").Usage = "only the person or the account with this `NAME`"
	audit.add(cmd)
	return cmd
}

var coverageListing = listing[record.Coverage]{
	none: "such activity",
	header: []any{
		"PERSON", "HOST", "CLIENTS", "LAST SEEN", "HOOKS",
		"CALLS", "CONFIRMED", "CLIENT ONLY", "GATEWAY ONLY", "CONTRADICTED", "UNHOOKED",
	},
	row: func(line record.Coverage) []any {
		n := usertext.Number[uint64]
		return []any{
			cmp.Or(line.Person, "(unknown)"), cmp.Or(line.Host, "(unknown)"), timeline.Clients(line), line.LastSeen, timeline.Hooks(line),
			n(line.Calls), timeline.ConfirmedShare(line.CallChecks),
			n(line.ClientOnly), n(line.GatewayOnly), n(line.Contradicted), n(line.Unhooked),
		}
	},
}

func (c *call) adviseOnCoverage(lines []record.Coverage) {
	has := func(test func(record.Coverage) bool) bool { return !c.json && slices.ContainsFunc(lines, test) }
	switch {
	case has(func(line record.Coverage) bool { return line.Unhooked+line.Contradicted > 0 || line.Silent }):
		c.say("`deedlog findings` has the details, under the rules unhooked-call, sources-disagree and silent-host.")
	case has(func(line record.Coverage) bool { return line.Confirmed+line.GatewayOnly > 0 }):
	case has(func(line record.Coverage) bool { return line.Calls > 0 }):
		c.say("No call has a second witness. `deedlog serve --gateway` is one.")
	}
}
