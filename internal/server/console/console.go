// Package console puts a ledger's screens together, as package given does those of evidence.
// docs/reference/console.md describes them.
package console

import (
	"context"
	"log/slog"
	"slices"

	"github.com/deedlog/deedlog/internal/ledger"
	"github.com/deedlog/deedlog/internal/ledger/index"
	"github.com/deedlog/deedlog/internal/server/console/activity"
	"github.com/deedlog/deedlog/internal/server/console/manage"
	"github.com/deedlog/deedlog/internal/server/console/page"
	"github.com/deedlog/deedlog/internal/vault"
)

// A Console is the routes of all screens. It must be closed.
type Console struct {
	Routes []page.Route
	Close  func()
}

// LedgerOptions says how a console uses its ledger.
type LedgerOptions struct {
	// Caller returns a viewer as the ledger's events name them.
	Caller func(page.Viewer) ledger.Caller
	// Identities open the vault. Without any, no content is shown.
	Identities vault.Identities
	Log        *slog.Logger
}

// OfLedger returns the console of a ledger. Its work in the background ends with ctx.
func OfLedger(ctx context.Context, l *ledger.Ledger, opts LedgerOptions) Console {
	tenantOf := func(v page.Viewer) (*ledger.Tenant, error) { return l.Tenant(v.Tenant, opts.Caller(v)) }
	managing := manage.New(ctx, tenantOf, opts.Log)
	open := func(v page.Viewer) (activity.Account, activity.Ledger, error) {
		t, err := tenantOf(v)
		if err != nil {
			return nil, nil, err
		}
		return index.Of(t), tenant{t}, nil
	}
	deeds := &activity.Screens{Open: open, Standing: managing.Standing, Identities: opts.Identities, Now: l.Now}
	return Console{Routes: slices.Concat(page.Assets(), deeds.Routes(), managing.Routes()), Close: managing.Close}
}

// SignedIn is the Caller of a server's console.
func SignedIn(v page.Viewer) ledger.Caller { return ledger.Person(v.Tenant, v.Name, v.Token) }
