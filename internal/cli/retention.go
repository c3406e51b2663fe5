package cli

import (
	"errors"
	"fmt"
	"strings"
	"text/tabwriter"
	"time"

	"github.com/spf13/cobra"

	"github.com/deedlog/deedlog/internal/cli/command"
	"github.com/deedlog/deedlog/internal/cloud"
	"github.com/deedlog/deedlog/internal/ledger"
	"github.com/deedlog/deedlog/internal/ledger/erase"
	"github.com/deedlog/deedlog/internal/ledger/retention"
	"github.com/deedlog/deedlog/internal/sys/errkind"
	"github.com/deedlog/deedlog/internal/sys/ospath"
	"github.com/deedlog/deedlog/internal/sys/usertext"
	"github.com/deedlog/deedlog/record"
)

func (g *globals) retentionCommand() *cobra.Command {
	return parent("retention", "Say how long a tenant keeps its records, and delete the older ones",
		g.retentionSetCommand(), g.retentionClearCommand(), g.retentionShowCommand(), g.retentionApplyCommand())
}

func (g *globals) retentionSetCommand() *cobra.Command {
	var policy record.Policy
	var deletesDue bool
	cmd := &cobra.Command{
		Use:   "set",
		Short: "Record a policy, in place of the last one",
		Long: `Record how long the tenant keeps content, details and whole events, as a signed event.
A time is in days, months or years: 90d, 13mo, 7y. What has no time of its own lasts as
long as the next of those three.

A server applies the policy each day, and obeys legal holds. Without a server, run
deedlog retention apply.`,
		Example: `  deedlog retention set --content 90d --events 13mo --archive /var/lib/deedlog/archive
  deedlog retention set --details 1y --events 7y --archive s3://audit/deedlog`,
		Args: noArgs,
		RunE: g.withLedger(func(c *call) error { return setPolicy(c, policy, deletesDue) }),
	}
	flags := cmd.Flags()
	flags.Var(nonEmpty(&policy.Content), "content", "keep commands, prompts and outputs in the vault for this `TIME`")
	flags.Var(nonEmpty(&policy.Details), "details", "keep names, paths and other details for this `TIME`")
	flags.Var(nonEmpty(&policy.Events), "events", "keep events in the database for this `TIME`")
	flags.Var(nonEmpty(&policy.Archive), "archive", "the `PLACE` for older events, without their details: a folder, or s3://BUCKET/PREFIX")
	flags.BoolVar(&deletesDue, "delete-due", false, "agree that what is already older than that is deleted")
	cmd.MarkFlagsOneRequired("content", "details", "events")
	return cmd
}

func setPolicy(c *call, policy record.Policy, deletesDue bool) (err error) {
	isInFolder := policy.Archive != "" && !cloud.IsBucket(policy.Archive)
	if isInFolder {
		policy.Archive, err = ospath.Abs(policy.Archive)
		if err != nil {
			return err
		}
	}
	preview, err := retention.Preview(c.ctx, c.local, policy)
	if errkind.Of(err) == errkind.Invalid {
		return usage(err)
	}
	if err != nil {
		return err
	}
	if isDue(preview) && !deletesDue {
		return fmt.Errorf("no policy is set, since it would delete records at once, and that cannot be undone:\n%s\n"+
			"If that is meant, add --delete-due", partsText(preview))
	}
	if err := rewriteIfOld(c); err != nil {
		return err
	}
	if _, err := retention.Set(c.ctx, c.local, policy); err != nil {
		return err
	}
	if err := showPolicy(c); err != nil {
		return err
	}
	c.say("A server applies it within a minute, and then each day. Without one, run `%s`.", c.suggest("retention apply"))
	if c.db != "" {
		c.say("A server whose role does not own the tables needs --owner-db for that.")
	}
	if c.db != "" && isInFolder {
		c.say("Warning: every server with that right must have the same folder at %s.", policy.Archive)
	}
	return nil
}

func isDue(r record.Retention) bool { return r.Content.Due+r.Details.Due+r.Events.Due > 0 }

// rewriteIfOld spares a server the rewrite, which it would make at a time that nobody has chosen.
func rewriteIfOld(c *call) error {
	isOld, err := erase.NeedsRewrite(c.ctx, c.ledger)
	if err != nil || !isOld {
		return err
	}
	c.say("This ledger has events of an earlier release, so it is first rewritten once, while writers wait.")
	return erase.Rewrite(c.ctx, c.ledger)
}

func (g *globals) retentionClearCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "clear",
		Short: "Record that from now on everything is kept",
		Args:  noArgs,
		RunE: g.withLedger(func(c *call) error {
			if _, err := retention.Set(c.ctx, c.local, record.Policy{}); err != nil {
				return err
			}
			return showPolicy(c)
		}),
	}
}

func (g *globals) retentionShowCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "show",
		Short: "Show the policy, and what is due under it",
		Args:  noArgs,
		RunE:  g.withLedger(showPolicy),
	}
}

func showPolicy(c *call) error {
	status, err := retention.Status(c.ctx, c.local)
	if err != nil {
		return err
	}
	lines := []string{fmt.Sprintf("Tenant %s has no retention policy, so nothing is deleted.", c.tenant)}
	if status.Policy != (record.Policy{}) {
		const text = "The retention policy of tenant %s, set on %s and signed in event %d:"
		lines = []string{fmt.Sprintf(text, status.SetIn, status.SetAt.Format("2006-01-02 15:04 UTC"), status.Seq)}
		lines = append(lines, strings.Split(partsText(status), "\n")...)
	}
	if status.Policy.Archive != "" {
		lines = append(lines, fmt.Sprintf("Older events go to %s.", status.Policy.Archive))
	}
	if status.PrunedTo > 0 {
		lines = append(lines, fmt.Sprintf("Events 1 to %d, up to %s, are pruned.", status.PrunedTo, status.PrunedAt.Format(time.DateOnly)))
	}
	if status.Holds > 0 {
		lines = append(lines, usertext.Count(status.Holds, "legal hold keeps what it covers.", "legal holds keep what they cover."))
	}
	return c.resultLines(status, lines)
}

func partsText(r record.Retention) string {
	var text strings.Builder
	columns := tabwriter.NewWriter(&text, 0, 0, 2, ' ', 0)
	for _, part := range retention.Parts(r) {
		due := "nothing is due"
		if part.Due > 0 {
			due = fmt.Sprintf("due: %s from %s on", usertext.Count(part.Due, "event", "events"), part.DueSince.Format(time.DateOnly))
		}
		fmt.Fprintf(columns, "  %s\t%s\t%s\n", part.Name, part.Kept, due)
	}
	_ = columns.Flush() // into memory
	return strings.TrimSuffix(text.String(), "\n")
}

func (g *globals) retentionApplyCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "apply",
		Short: "Delete what the policy no longer keeps, as a server does each day",
		Long: `Erase the content and the details that are past their time, and prune the events that are
into the archive. It obeys legal holds, and cannot be undone. Recording goes on meanwhile.`,
		Args: noArgs,
		RunE: g.withLedger(applyPolicy),
	}
}

func applyPolicy(c *call) error {
	status, err := retention.Status(c.ctx, c.local)
	if err != nil {
		return err
	}
	if status.Policy == (record.Policy{}) {
		return c.result(record.Retained{PrunedTo: status.PrunedTo}, "Tenant %s has no retention policy, so nothing is deleted.", c.tenant)
	}
	bar := command.NewBar(c.cmd, "Applying")
	done, err := retention.Apply(c.ctx, c.local, record.RetentionOptions{Progress: bar.Set})
	bar.Close()
	lines := retainedLines(done, status.Policy)
	if len(lines) == 0 && err != nil {
		return err
	}
	if len(lines) == 0 {
		lines = []string{"There was nothing to delete."}
	}
	err = errors.Join(err, c.resultLines(done, lines))
	c.warn(done.Warnings)
	return err
}

func retainedLines(done record.Retained, policy record.Policy) (lines []string) {
	if done.Content > 0 {
		lines = append(lines, fmt.Sprintf("Erased the content of %s.", usertext.Count(done.Content, "step", "steps")))
	}
	if done.Details > 0 {
		lines = append(lines, fmt.Sprintf("Erased the details of %s.", usertext.Count(done.Details, "event", "events")))
	}
	if done.Pruned == 0 {
		return lines
	}
	const text = "Pruned %s, up to event %d, after verifying their archive in %s."
	lines = append(lines, fmt.Sprintf(text, usertext.Count(done.Pruned, "event", "events"), done.PrunedTo, policy.Archive))
	if done.Carried > 0 {
		const text = "Of all that are pruned, %s without details, for the keys, tokens, sessions and runs that go on."
		lines = append(lines, fmt.Sprintf(text, usertext.Count(done.Carried, "stays", "stay")))
	}
	return lines
}

// openAsOwner opens the ledger a second time, for a server's retention.
func openAsOwner(c *call, url string) (*ledger.Ledger, error) {
	if c.db == "" {
		return nil, errors.New("this ledger is in SQLite, which has no roles")
	}
	owner, err := ledger.Open(c.ctx, c.dir, ledger.Options{Postgres: url})
	if err != nil {
		return nil, err
	}
	if owner.Store.CheckMayErase(c.ctx) != nil {
		return nil, errors.Join(errors.New("its role does not own the ledger's tables"), owner.Close())
	}
	return owner, nil
}
