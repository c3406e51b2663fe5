package cli

import (
	"errors"
	"path/filepath"
	"strings"

	"github.com/spf13/cobra"

	"github.com/deedlog/deedlog/internal/cli/command"
	"github.com/deedlog/deedlog/internal/ledger/keyring"
	"github.com/deedlog/deedlog/record"
)

func (g *globals) migrateCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "migrate --db URL",
		Short: "Move the ledger from SQLite into PostgreSQL",
		Long: `Move the ledger in --dir from SQLite into the empty PostgreSQL database at --db. Every
hash stays as it is, and so do the trust file, checkpoints and tokens.

Writers wait meanwhile, and the SQLite database takes no event afterwards. If it is
interrupted, run it again.`,
		Args: noArgs,
		RunE: g.run(func(c *call) error {
			url := c.db
			c.db = "" // so that the SQLite ledger is opened
			if url == "" {
				return usage(errors.New("give the PostgreSQL database's URL with --db or DEEDLOG_DB"))
			}
			if keyring.Keyring(filepath.Join(c.dir, "keys")).InPostgres() {
				return errors.New("the ledger is in PostgreSQL already, and was left as it is")
			}
			if err := c.open(); err != nil {
				return err
			}
			defer c.close()
			bar := command.NewBar(c.cmd, "Copying")
			left, err := c.ledger.Migrate(c.ctx, url, record.MigrateOptions{Progress: bar.Set})
			bar.Close()
			if err != nil {
				return err
			}
			err = c.result(map[string]any{"ledger": c.ledger.Name(), "left_tables": left},
				"Moved the ledger %s into PostgreSQL, and compared every row.", c.ledger.Name())
			if len(left) > 0 {
				c.say("Warning: your own tables were not moved: %s.", strings.Join(left, ", "))
			}
			c.say("Every command now needs --db or DEEDLOG_DB, and hooks need --server. Restart what has the ledger open.")
			c.say("Next: %s, and then delete %s, which later erasures will not reach",
				c.suggest("check"), filepath.Join(c.dir, "ledger.db*"))
			return err
		}),
	}
}
