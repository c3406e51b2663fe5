package cli

import (
	"errors"
	"fmt"
	"io/fs"

	"github.com/spf13/cobra"

	"github.com/deedlog/deedlog/internal/cli/command"
	"github.com/deedlog/deedlog/internal/ledger/recovery"
	"github.com/deedlog/deedlog/internal/sys/usertext"
	"github.com/deedlog/deedlog/record"
)

func (g *globals) backupCommand() *cobra.Command {
	var opts record.BackupOptions
	cmd := &cobra.Command{
		Use:   "backup FOLDER",
		Short: "Copy the ledger and its keys to a new folder, and verify the copy",
		Long: `Copy all tenants, as they are at one moment, to a new folder, and verify the copy.
Recording goes on meanwhile. The copy is SQLite, also of a ledger in PostgreSQL.

Commands read it with --dir. It takes no event until deedlog recover has run on it.`,
		Example: "  deedlog backup /mnt/backups/deedlog-2026-07-01",
		Args:    command.Args(1, 1, "the folder to make"),
		RunE: g.withLedger(func(c *call) error {
			dir := c.args[0]
			if dir == "" {
				return usage(errors.New("the folder's name is empty"))
			}
			bar := command.NewBar(c.cmd, "Verifying")
			opts.Progress = bar.Set
			done, err := recovery.Backup(c.ctx, c.ledger, dir, opts)
			bar.Close()
			if errors.Is(err, fs.ErrExist) {
				return fmt.Errorf("%s exists, and a backup overwrites nothing; name a new folder", dir)
			}
			if err != nil {
				return err
			}
			c.warn(done.Warnings)
			err = c.result(map[string]any{"path": dir, "events": done.Events, "warnings": done.Warnings},
				"Backed up and verified %s of %s in %s.",
				usertext.Count(sum(done.Events), "event", "events"), usertext.Count(len(done.Events), "tenant", "tenants"), dir)
			if opts.WithoutKeys {
				c.say("It has no keys, without which it cannot be opened. Keep a copy of those elsewhere.")
			} else {
				c.say("It has the private keys, so guard it as you do the ledger.")
			}
			for _, path := range c.ownVaultKeys() {
				c.say("It does not have the vault's secret key, %s. Keep a copy of that elsewhere.", path)
			}
			return err
		}),
	}
	cmd.Flags().BoolVar(&opts.WithoutKeys, "without-keys", false, "copy only the database")
	return cmd
}

func sum(byTenant map[string]uint64) (total uint64) {
	for _, n := range byTenant {
		total += n
	}
	return total
}

func (g *globals) reindexCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "reindex",
		Short: "Rebuild the indexes, the log tree, runs and sessions from the events",
		Long: `Verify every tenant's events, and rebuild all that is derived from them. It changes no event.
Writers wait while the database rebuilds its own indexes, and go on during the rest.`,
		Args: noArgs,
		RunE: g.withLedger(func(c *call) error {
			bar := command.NewBar(c.cmd, "Reindexing")
			wrong, err := recovery.Reindex(c.ctx, c.ledger, record.ReindexOptions{Progress: bar.Set})
			bar.Close()
			if err != nil {
				return err
			}
			text := "No row was wrong."
			if n := sum(wrong); n > 0 {
				text = "Mended " + usertext.Count(n, "row", "rows") + "."
			}
			err = c.result(map[string]any{"mended": wrong}, "Reindexed %s. %s", usertext.Count(len(wrong), "tenant", "tenants"), text)
			c.say("Next: %s", c.suggest("check"))
			return err
		}),
	}
}
