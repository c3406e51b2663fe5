// Package scratch lends ledgers to tests and fuzzers. It is apart from package testkit, which the ledger's own parts import.
package scratch

import (
	"os"
	"path/filepath"
	"slices"
	"testing"
	"time"

	"github.com/deedlog/deedlog/internal/ledger"
	. "github.com/deedlog/deedlog/internal/testkit"
	"github.com/deedlog/deedlog/record"
)

// Ledgers returns a function that gives each input a ledger. One serves a hundred inputs,
// so that a long run neither slows down nor fills the disk.
func Ledgers(f *testing.F) func(*testing.T) *ledger.Ledger {
	var lent *ledger.Ledger
	dir := filepath.Join(f.TempDir(), "ledger")
	inputs := 0
	discard := func(t testing.TB) {
		if lent != nil {
			OK(t, lent.Close())
			OK(t, os.RemoveAll(dir))
		}
	}
	f.Cleanup(func() { discard(f) })
	return func(t *testing.T) *ledger.Ledger {
		inputs++
		if inputs%100 == 1 {
			discard(t)
			OK(t, ledger.Init(t.Context(), dir, "example"))
			lent = Must(ledger.Open(t.Context(), dir, ledger.Options{}))
		}
		return lent
	}
}

// Engine opens the ledger in dir for as long as the test lasts. url is that of its PostgreSQL database, or "".
func Engine(t testing.TB, dir, url string) *ledger.Ledger {
	l := Must(ledger.Open(t.Context(), dir, ledger.Options{Postgres: url}))
	t.Cleanup(func() { OK(t, l.Close()) })
	return l
}

// Tenant is [Engine] for one tenant, as the host uses it.
func Tenant(t testing.TB, dir, url, name string) *ledger.Tenant {
	return Must(Engine(t, dir, url).Tenant(name, ledger.Host()))
}

// NewTenant makes a ledger named "example" in a temporary folder, and returns its tenant "acme" as the host uses it.
func NewTenant(t testing.TB) *ledger.Tenant {
	dir := t.TempDir()
	OK(t, ledger.Init(t.Context(), dir, "example"))
	return Tenant(t, dir, "", "acme")
}

// Tenants is [Ledgers] for the tenant "default" of each, as the host uses it.
func Tenants(f *testing.F) func(*testing.T) *ledger.Tenant {
	lend := Ledgers(f)
	return func(t *testing.T) *ledger.Tenant { return Must(lend(t).Tenant("default", ledger.Host())) }
}

// A Past records in a ledger as it was some days ago, which no program can be made to do.
// A tenant's time never goes back, so this must come before its other events.
type Past struct {
	Dir, URL, Tenant string
	Days             int
}

// Record adds one sealed run of a user's prompts.
func (p Past) Record(t testing.TB, session, user string, steps int) {
	then := func() time.Time { return time.Now().AddDate(0, 0, -p.Days) }
	l := Must(ledger.Open(t.Context(), p.Dir, ledger.Options{Postgres: p.URL, Now: then}))
	defer l.Close()
	tenant := Must(l.Tenant(p.Tenant, ledger.Host()))
	prompts := slices.Repeat([]record.Step{{Kind: record.Prompt, User: user}}, steps)
	run, _, err := tenant.Record(t.Context(), record.RunOptions{Session: session}, prompts...)
	OK(t, err)
	Must(tenant.Seal(t.Context(), run, ""))
}
