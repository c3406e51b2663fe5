package cli

import (
	"fmt"
	"os"
	"os/signal"
	"path/filepath"
	"syscall"
	"time"

	"github.com/deedlog/deedlog/internal/cli/demo/team"
	"github.com/deedlog/deedlog/internal/ledger"
	"github.com/deedlog/deedlog/internal/server/console"
	"github.com/deedlog/deedlog/internal/server/console/page"
	"github.com/deedlog/deedlog/internal/vault"
)

const demoBanner = "This is a demo: the team and all that it did are made up. What you change here is gone when you stop it."

// showDemo opens nothing of the user's.
func (f *uiFlags) showDemo(c *call) error {
	for _, name := range []string{"dir", "db", "tenant", "identity", "evidence", "trust", "checkpoint", "proof", "as-of", "period"} {
		if c.cmd.Flags().Changed(name) {
			return usage(fmt.Errorf("--demo makes a ledger of its own, and takes no --%s", name))
		}
	}
	// A terminal that is closed must not leave the folder behind.
	if !signal.Ignored(syscall.SIGHUP) {
		ctx, stop := signal.NotifyContext(c.ctx, syscall.SIGHUP)
		defer stop()
		c.ctx = ctx
	}
	folder, err := os.MkdirTemp("", "deedlog-demo-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(folder)
	dir := filepath.Join(folder, "ledger")
	identity, err := team.Fill(c.ctx, dir, time.Now())
	if err != nil {
		return err
	}
	identities, err := vault.ParseIdentities(identity)
	if err != nil {
		return err
	}
	l, err := ledger.Open(c.ctx, dir, ledger.Options{})
	if err != nil {
		return err
	}
	defer l.Close()

	viewer := page.Viewer{Name: team.SecurityLead, Tenant: team.Tenant, Role: page.Admin}
	opts := console.LedgerOptions{Caller: console.SignedIn, Identities: identities}
	return f.serveLedger(c, l, opts, viewer, &page.Site{Banner: demoBanner})
}
