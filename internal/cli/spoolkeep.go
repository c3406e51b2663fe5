package cli

import (
	"context"
	"path/filepath"
	"time"

	"github.com/adrg/xdg"

	"github.com/deedlog/deedlog/client"
	"github.com/deedlog/deedlog/internal/api/spool"
	"github.com/deedlog/deedlog/internal/format"
)

func spoolRoot() string { return filepath.Join(xdg.StateHome, "deedlog", "spool") }

// spoolOf returns the spool of a token at the call's server.
func (c *call) spoolOf(token string) spool.Spool {
	tenant := ""
	if c.tenantNamed {
		tenant = c.tenant
	}
	return spool.Of(spoolRoot(), c.serverAddress(), c.server, tenant, format.TokenID(token))
}

// gather stores a spool's sender, and takes over the steps that earlier URLs, tokens and tenants
// have left behind, as far as that is safe.
func gather(ctx context.Context, own spool.Spool) error {
	others, err := spool.All(spoolRoot())
	if err != nil {
		return err
	}
	if err := own.Save(); err != nil {
		return err
	}
	for _, other := range others {
		// A new token can encrypt content before it has first reached the server.
		if !own.IsConfirmed() && own.SharesTenant(other) && len(own.Vault()) == 0 {
			own.SetVault(other.Vault())
		}
		if !own.MayTake(other) {
			continue
		}
		if err := own.Take(ctx, other.Folder); err != nil {
			return err
		}
	}
	return nil
}

// confirmSpool asks the server whose the token is, and gathers what that allows.
func confirmSpool(ctx context.Context, c *client.Client, own spool.Spool) (spool.Spool, error) {
	info, err := c.Info(ctx)
	if err != nil {
		return own, err
	}
	own.Confirm(info.Ledger, info.Token.Tenant, info.Token.Owner, info.Replaces)
	return own, gather(ctx, own)
}

// spoolUpkeep is the time that a live step may spend on other steps, before it is recorded and after.
const spoolUpkeep = time.Second

// withSpoolUpkeep records a live step between the chores of its spool. They must not cost the
// step, so their failures are left for the next step to try again, and for doctor to report.
func (c *call) withSpoolUpkeep(ctx context.Context, record func() error) error {
	own := spool.Open(string(c.ownSpool.Folder))
	if !own.IsConfirmed() {
		own = c.ownSpool
	}
	before, cancel := context.WithTimeout(ctx, spoolUpkeep)
	defer cancel()
	_ = gather(before, own)

	if err := record(); err != nil {
		return err
	}
	if own.IsConfirmed() {
		return nil
	}
	if waiting, _, _ := own.Count(); waiting > 0 {
		return nil // the server is away
	}
	after, cancel := context.WithTimeout(ctx, spoolUpkeep)
	defer cancel()
	if _, err := confirmSpool(after, c.client, own); err == nil {
		_, _ = c.client.SendSpool(after)
	}
	return nil
}
