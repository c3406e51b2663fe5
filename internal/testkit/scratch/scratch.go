// Package scratch lends ledgers to tests and fuzzers. It is apart from package testkit, which the ledger's own parts import.
package scratch

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/deedlog/deedlog/internal/ledger"
	. "github.com/deedlog/deedlog/internal/testkit"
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
