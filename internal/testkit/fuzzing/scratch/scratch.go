// Package scratch lends ledgers to fuzzers. It is apart from package fuzzing, which the ledger's own parts import.
package scratch

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/deedlog/deedlog"
	. "github.com/deedlog/deedlog/internal/testkit"
)

// Ledgers returns a function that gives each input a ledger. One serves a hundred inputs,
// so that a long run neither slows down nor fills the disk.
func Ledgers(f *testing.F) func(*testing.T) *deedlog.Ledger {
	var ledger *deedlog.Ledger
	dir, inputs := filepath.Join(f.TempDir(), "ledger"), 0
	discard := func(t testing.TB) {
		if ledger != nil {
			OK(t, ledger.Close())
			OK(t, os.RemoveAll(dir))
		}
	}
	f.Cleanup(func() { discard(f) })
	return func(t *testing.T) *deedlog.Ledger {
		if inputs++; inputs%100 == 1 {
			discard(t)
			OK(t, deedlog.Init(t.Context(), dir, "example"))
			ledger = Must(deedlog.Open(t.Context(), dir, deedlog.Options{}))
		}
		return ledger
	}
}
