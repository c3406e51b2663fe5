package cli

import (
	"errors"
	"path/filepath"

	"github.com/adrg/xdg"
	"github.com/spf13/cobra"

	"github.com/deedlog/deedlog/internal/ingest/worktree"
)

const scanOff = "off"

func addScanFlag(cmd *cobra.Command, choice *string) {
	cmd.Flags().Var(checkedFlag{choice, func(value string) error {
		if value != "on" && value != scanOff {
			return errors.New("use on or off")
		}
		return nil
	}}, "scan", "`on|off`: record which files of the Git work tree change around each shell or MCP call (default on)")
}

func cacheRoot() string { return filepath.Join(xdg.CacheHome, "deedlog") }

// ledgerName tells the tenant that the call records to from any other.
func (c *call) ledgerName() string {
	if c.server != "" {
		return c.server + " " + c.tenant
	}
	dir, _ := filepath.Abs(c.dir) // it has been opened
	return dir + " " + c.tenant
}

func (c *call) scanner() worktree.Scanner {
	own := []string{cacheRoot(), spoolRoot(), c.dir}
	// The ledger's folder may be the root of the tree.
	for _, name := range []string{"ledger.db", "ledger.db-wal", "ledger.db-shm", "ledger.db.lock", "keys"} {
		own = append(own, filepath.Join(c.dir, name))
	}
	return worktree.Scanner{Folder: filepath.Join(cacheRoot(), "scans"), Ledger: c.ledgerName(), LeaveOut: own}
}
