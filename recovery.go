package deedlog

import (
	"context"

	"github.com/deedlog/deedlog/internal/ledger"
	"github.com/deedlog/deedlog/internal/ledger/recovery"
	"github.com/deedlog/deedlog/verify"
)

// Check verifies the database against the ledger's own keys, the checkpoints that it
// has signed and the events that it has acknowledged. It writes nothing, but halts all hosts if events
// are lost. It serves the operator: an auditor, who does not trust this folder, verifies an export.
func (l *Ledger) Check(ctx context.Context, opts CheckOptions) (*verify.Report, error) {
	return recovery.Check(ctx, l.engine, opts)
}

// Reindex rebuilds from the events all that is derived from them: the database's indexes, the
// log tree, the runs, the sessions' histories and each tenant's current key. It returns how
// many rows were wrong, by tenant. It derives nothing from an event that does not verify.
//
// Writers wait while the database rebuilds its indexes, and go on during the rest.
func (l *Ledger) Reindex(ctx context.Context, opts ReindexOptions) (wrong map[string]uint64, err error) {
	return recovery.Reindex(ctx, l.engine, opts)
}

// Backup copies the ledger, as it is at one moment, to a new folder, and verifies the copy.
// Writers go on meanwhile, and the folder appears whole or not at all. Its database is SQLite,
// also for a ledger in PostgreSQL. It can be opened and read, and takes no event until
// [Ledger.Recover] has run on it.
func (l *Ledger) Backup(ctx context.Context, dir string, opts BackupOptions) (BackedUp, error) {
	return recovery.Backup(ctx, l.engine, dir, opts)
}

// Recover is the way back from a restore. It verifies the database, puts back what archives have
// beyond it, and compares each tenant with every checkpoint that is known. It asks the ledger's witnesses,
// and reads the places to which it has published or exported. Until all tenants are whole
// or retired the ledger takes no event, so it never signs a second history. It can be called again.
//
// Stop all writers first. docs/reference/recovery.md says what a replay does not bring back.
func (l *Ledger) Recover(ctx context.Context, opts RecoverOptions) (Recovered, error) {
	return recovery.Recover(ctx, l.engine, opts)
}

// RebuildKeys makes a key folder in dir for a ledger that has lost all of its own, from the newest
// trust file of the whole ledger. It has only public keys, so [Ledger.Recover] must follow, with
// [RecoverOptions.LostKey]. Tokens stop working, and steps that are imported again are recorded twice.
func RebuildKeys(ctx context.Context, dir string, trust []byte, opts Options) error {
	return recovery.RebuildKeys(ctx, dir, trust, ledger.Options{Postgres: opts.Postgres})
}

// Migrate moves a SQLite ledger into the PostgreSQL database at a URL, which must
// hold no ledger. Every value is read back and compared, so every hash and proof
// stays as it was. Writers wait meanwhile, and the SQLite database takes no event
// afterwards: close the ledger, and open it with [Options.Postgres].
//
// It returns the caller's own tables, which it does not move. If it is interrupted,
// calling it again finishes the move.
func (l *Ledger) Migrate(ctx context.Context, url string, opts MigrateOptions) (left []string, err error) {
	return l.engine.Migrate(ctx, url, opts)
}
