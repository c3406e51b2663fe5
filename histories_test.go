package deedlog

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/deedlog/deedlog/internal/ledger"
	. "github.com/deedlog/deedlog/internal/testkit"
)

// This file sets up restores, forks and further hosts.

// backUp returns a function that puts the database back as it is now.
func (f *fixture) backUp() (restore func()) {
	if f.url != "" {
		var save, load string
		for _, table := range strings.Fields("ledger tenants events runs step_keys vault session_history tokens replies lockers cabinets expiry pruned pruned_hashes") {
			save += fmt.Sprintf("CREATE TABLE backup%d_%s AS TABLE deedlog_%[2]s;", f.exports.Load(), table)
			load += fmt.Sprintf("DELETE FROM deedlog_%[2]s; INSERT INTO deedlog_%[2]s TABLE backup%[1]d_%[2]s;", f.exports.Load(), table)
		}
		f.exports.Add(1)
		Must(Exec(f.url, save))
		return func() { f.closed(func() { Must(Exec(f.url+"&session_replication_role=replica", load)) }) }
	}
	var backup []byte
	f.closed(func() { backup = Must(os.ReadFile(ledger.DatabasePath(f.dir))) })
	return func() { f.closed(func() { OK(f.t, os.WriteFile(ledger.DatabasePath(f.dir), backup, 0o600)) }) }
}

// backUpKeys returns a function that puts the key folder back as it is now.
func (f *fixture) backUpKeys() (restore func()) {
	keys, copied := filepath.Join(f.dir, "keys"), f.newPath()
	OK(f.t, os.CopyFS(copied, os.DirFS(keys)))
	return func() {
		f.closed(func() {
			OK(f.t, os.RemoveAll(keys))
			OK(f.t, os.CopyFS(keys, os.DirFS(copied)))
		})
	}
}

// backUpAll returns a function that puts back the database and the keys as they are now.
func (f *fixture) backUpAll() (restore func()) {
	restoreDatabase, restoreKeys := f.backUp(), f.backUpKeys()
	return func() {
		restoreDatabase()
		restoreKeys()
	}
}

// forgetMarks makes the key folder as old as any database.
func (f *fixture) forgetMarks() {
	f.closed(func() { OK(f.t, os.RemoveAll(filepath.Join(f.dir, "keys", "marks"))) })
}

// branchOff makes a branch with n more events of tenant acme, and then goes back to where it began, leaving no
// trace of it. The returned function puts that branch's database in place of whatever has happened since.
func (f *fixture) branchOff(n int) (toBranch func()) {
	toStart := f.backUp()
	f.append("acme", n)
	toBranch = f.backUp()
	toStart()
	f.forgetMarks()
	return toBranch
}

// beside opens another folder as a host with the same clock. url is that of its PostgreSQL database, or "".
func (f *fixture) beside(t *testing.T, dir, url string) *fixture {
	g := &fixture{t: t, root: t.TempDir(), dir: dir, url: url}
	g.clock.Store(f.clock.Load())
	g.Ledger = g.open()
	t.Cleanup(func() { OK(t, g.Close()) })
	return g
}

// restored opens a backup where it is.
func (f *fixture) restored(t *testing.T, dir string) *fixture { return f.beside(t, dir, "") }

// lagging returns a host with a copy of the folder as it is now. On SQLite that has the database too.
func (f *fixture) lagging(t *testing.T) *fixture {
	dir := t.TempDir()
	f.closed(func() { OK(t, os.CopyFS(dir, os.DirFS(f.dir))) })
	return f.beside(t, dir, f.url)
}

// shareDatabase gives another host the database that f has. On PostgreSQL both have the same one already.
func (f *fixture) shareDatabase(other *fixture) {
	if f.url != "" {
		return
	}
	f.closed(func() {
		database := Must(os.ReadFile(ledger.DatabasePath(f.dir)))
		other.closed(func() { OK(f.t, os.WriteFile(ledger.DatabasePath(other.dir), database, 0o600)) })
	})
}

// host opens the ledger from a copy of its keys, as another host would. On SQLite
// it is another process.
func (f *fixture) host(t *testing.T) *Ledger {
	dir := f.dir
	if f.url != "" {
		dir = t.TempDir()
		OK(t, os.CopyFS(dir, os.DirFS(f.dir)))
	}
	l := Must(Open(ctx, dir, Options{Postgres: f.url, now: f.engine.Now}))
	t.Cleanup(func() { OK(t, l.Close()) })
	return l
}
