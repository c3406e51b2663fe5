package cli

import (
	"errors"
	"fmt"
	"time"

	"github.com/spf13/cobra"

	"github.com/deedlog/deedlog/internal/account/filter"
	"github.com/deedlog/deedlog/internal/cli/command"
	"github.com/deedlog/deedlog/internal/format"
	"github.com/deedlog/deedlog/internal/ledger/erase"
	"github.com/deedlog/deedlog/internal/sys/usertext"
	"github.com/deedlog/deedlog/record"
)

// scopeFlags adds the flags that select events. None takes an empty value, which
// would select more than was meant.
func scopeFlags(cmd *cobra.Command, scope *record.Scope) {
	flags := cmd.Flags()
	flags.Var(checkedFlag{new(string), func(text string) (err error) {
		scope.Run, err = parseRunID(text)
		return errors.Unwrap(err)
	}}, "run", "the steps of this `RUN`")
	flags.Var(nonEmpty(&scope.Session), "session", "the steps of the session with this whole `ID`")
	flags.Var(nonEmpty(&scope.Person), "person", "the steps and events of the user or token's owner with this `NAME`")
}

func (g *globals) eraseCommand() *cobra.Command {
	var opts record.EraseOptions
	cmd := &cobra.Command{
		Use:   "erase",
		Short: "Remove details and content for good, and keep every proof valid",
		Long: `Remove the details, salts and vault content of the selected events from the ledger's
files, and record that as an event. It cannot be undone, so try --dry-run first.
An event must fit every selector that is given. Recording goes on meanwhile.`,
		Example: `  deedlog erase --person ana@example.com --dry-run
  deedlog erase --run 12 --reason leaked-secret
  deedlog erase --older-than 400d --skip-held`,
		Args: noArgs,
		RunE: g.withLedger(func(c *call) error {
			c.sayReach(opts.Session)
			return runErasure(c, opts)
		}),
	}
	scopeFlags(cmd, &opts.Scope)
	flags := cmd.Flags()
	flags.Var(checkedFlag{new(string), func(text string) (err error) {
		opts.Before, err = filter.Ago(text, time.Now())
		return err
	}}, "older-than", "the events recorded more than this `AGE` ago, such as 90d or 7y")
	flags.Var(checkedFlag{new(string), func(text string) (err error) {
		opts.Before, err = time.Parse(time.DateOnly, text)
		if err != nil || opts.Before.Year() < 1970 {
			return errors.New("write a date such as 2026-01-31")
		}
		if opts.Before.After(time.Now().AddDate(0, 0, 2)) {
			return errors.New("it is in the future, and would select every event")
		}
		return nil
	}}, "before", "the events recorded before this `DATE`, in UTC")
	flags.BoolVar(&opts.Mentions, "mentions", false, "also the events in which the person's name only occurs, as in a path")
	flags.BoolVar(&opts.NoRelay, "no-relay", false,
		"state that no token of the person was a collector's, though its steps name several users")
	flags.Var(checkedFlag{&opts.Reason, format.CheckReason}, "reason",
		"a `CODE` that stays in the ledger (default request, or retention for an age)")
	flags.BoolVar(&opts.DryRun, "dry-run", false, "say what would be erased, and change nothing")
	flags.BoolVar(&opts.SkipHeld, "skip-held", false, "erase what no legal hold covers, and keep the rest")
	flags.BoolVar(&opts.DeferScrub, "defer-scrub", false, "leave the bytes in the database's files to a later deedlog scrub")
	cmd.MarkFlagsOneRequired("run", "session", "person", "older-than", "before")
	cmd.MarkFlagsMutuallyExclusive("older-than", "before")
	return cmd
}

func runErasure(c *call, opts record.EraseOptions) error {
	if opts.Mentions && opts.Person == "" {
		return usage(errors.New("--mentions needs --person"))
	}
	rewrites, err := erase.NeedsRewrite(c.ctx, c.ledger)
	if err != nil {
		return err
	}
	if rewrites && !opts.DeferScrub {
		c.say("%s", firstScrubRewrites)
	}
	bar := command.NewBar(c.cmd, "Searching")
	opts.Progress = bar.Set
	erased, err := erase.Erase(c.ctx, c.local, opts)
	bar.Close()
	text := erasedText(erased, c.tenant, opts.DryRun)
	switch {
	case errors.Is(err, record.ErrHeld):
		err = fmt.Errorf("%w\nNothing was erased. See `%s`, and lift the hold or add --skip-held", err, c.suggest("hold list"))
		if !opts.DryRun {
			return err
		}
		text = "With --skip-held: " + text
	case err != nil && !errors.Is(err, record.ErrUnscrubbed):
		return err
	}
	scrubbed := err == nil && !opts.DryRun && !opts.DeferScrub
	result := struct {
		record.Erased `json:",inline"`
		Unreached     []string `json:"unreached"`
		DryRun        bool     `json:"dry_run"`
		Scrubbed      bool     `json:"scrubbed"`
	}{erased, erase.Unreached(), opts.DryRun, scrubbed}
	err = errors.Join(err, c.result(result, "%s", text))
	c.warn(erased.Warnings)
	if erased.Events > 0 {
		c.say("An erasure does not reach:")
		for _, what := range result.Unreached {
			c.say("  - %s", what)
		}
		if opts.DryRun {
			c.say("Nothing was changed.")
		}
	}
	if opts.DryRun || opts.DeferScrub {
		c.warnUnscrubbed()
	}
	return err
}

const firstScrubRewrites = "This ledger has events of an earlier release, so its first erasure rewrites the database while writers wait."

func (c *call) warnUnscrubbed() {
	if pending, _ := erase.NeedsScrub(c.ctx, c.ledger); pending {
		c.say("Warning: erased bytes stay in the ledger's files until you run `%s`.", c.suggest("scrub"))
	}
}

func erasedText(e record.Erased, tenant string, dryRun bool) string {
	switch {
	case e.Events == 0 && e.Held > 0:
		return "All that could be erased is under a legal hold."
	case e.Events == 0:
		return "There is nothing to erase."
	}
	where := format.Ranges(e.Seqs).Named("seq")
	if len(e.Runs) > 0 {
		where += "; " + format.RangesOf(e.Runs).Named("run")
	}
	what := fmt.Sprintf("the details of %s (%s)", usertext.Count(e.Events, "event", "events"), where)
	if e.VaultSteps > 0 {
		what += " and the vault's content of " + usertext.Count(e.VaultSteps, "step", "steps")
	}
	if dryRun {
		return "Would erase " + what + "."
	}
	record := format.RangesOf(e.Erasures).Named("event")
	if e.RecordedIn != tenant {
		record += " of tenant " + e.RecordedIn
	}
	return fmt.Sprintf("Erased %s, as recorded in %s.", what, record)
}

func (g *globals) scrubCommand() *cobra.Command {
	var rewrites bool
	cmd := &cobra.Command{
		Use:   "scrub",
		Short: "Finish erasures by removing their bytes from the database's files",
		Long: `Remove what an erasure has left in the database's files, as after erase --defer-scrub
or a crash. Recording goes on meanwhile.

A ledger of an earlier release must be rewritten once, while writers wait. Its first
scrub does that, or --rewrite at a time of your choice.`,
		Args: noArgs,
		RunE: g.withLedger(func(c *call) error { return runScrub(c, rewrites) }),
	}
	cmd.Flags().BoolVar(&rewrites, "rewrite", false, "write the whole database anew, which also gives its free space back")
	return cmd
}

func runScrub(c *call, rewrites bool) (err error) {
	scrubbed := true
	if rewrites {
		err = erase.Rewrite(c.ctx, c.ledger)
	} else {
		scrubbed, err = erase.Scrub(c.ctx, c.ledger)
	}
	if err != nil {
		return err
	}
	var text string
	switch {
	case !scrubbed:
		text = "No erasure is waiting for a scrub."
	case rewrites:
		text = "Rewrote the database."
	case c.db != "":
		text = "Scrubbed the tables. PostgreSQL's write-ahead log keeps the erased bytes until it is reused."
	default:
		text = "Scrubbed the database. The erased bytes are in none of the ledger's files."
	}
	return c.result(map[string]bool{"scrubbed": scrubbed}, "%s", text)
}
