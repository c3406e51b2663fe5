package cli

import (
	"context"
	"errors"
	"path/filepath"
	"time"

	"github.com/adrg/xdg"
	"github.com/spf13/cobra"

	"github.com/deedlog/deedlog/internal/ingest/importer"
	"github.com/deedlog/deedlog/internal/ingest/unhooked"
	"github.com/deedlog/deedlog/internal/ingest/worktree"
	"github.com/deedlog/deedlog/internal/merkle"
	"github.com/deedlog/deedlog/internal/source"
	"github.com/deedlog/deedlog/internal/sys/here"
	"github.com/deedlog/deedlog/internal/sys/hint"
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

func (c *call) transcript(path string) unhooked.Transcript {
	return unhooked.Transcript{Path: path, Marks: filepath.Join(cacheRoot(), "transcripts"), Ledger: c.ledgerName()}
}

// importTypedLines records what Codex has typed into an open shell. The hook's own step is recorded, so it only warns.
func (c *call) importTypedLines(ctx context.Context, o source.Observation, path string) {
	hasShellOpenSince := func(t time.Time) bool { return c.scanner().HasShellOpenSince(o, t) }
	opts := importer.Options{Suite: merkle.Blake3Keccak256.Name, LedgerDir: c.dir}
	// A server names the token's owner, and would take the account for someone on whose behalf they act.
	if c.server == "" {
		opts.User, _ = here.Names()
	}
	if err := c.transcript(path).ImportIfTyped(ctx, c.to, opts, hasShellOpenSince); err != nil {
		c.say("Warning: what Codex typed into an open shell may not be recorded until its rollout is imported: %s", hint.Text(err))
	}
}

// recordTurn records what a client that names no call has told no hook. That is not the hook's own step, so it only warns.
func (c *call) recordTurn(ctx context.Context, o source.Observation, path string, ended time.Time) {
	tagger := savedTagger()
	err := c.transcript(path).RecordTurn(ctx, o, ended, func(ctx context.Context, read source.Observation) error {
		for i := range read.Steps {
			tagger.Tag(&read.Steps[i], read.Session)
		}
		return c.observer(ctx)(read)
	})
	if err != nil {
		c.say("Warning: this turn's refusals and model calls may not be recorded until the transcript is imported: %s", hint.Text(err))
	}
}
