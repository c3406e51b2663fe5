// Package record takes what a source has read into a ledger.
package record

import (
	"context"
	"fmt"
	"os"
	"os/user"
	"strconv"
	"time"

	"github.com/deedlog/deedlog"
	"github.com/deedlog/deedlog/internal/source"
)

// Step returns a source's step, which is fit, as one of the ledger's.
func Step(s source.Step, user string) deedlog.Step {
	return deedlog.Step{
		Kind: deedlog.Kind(s.Kind), Time: s.Time, Name: s.Name, CallID: s.CallID, Status: s.Status, Agent: s.Agent, User: user,
		Attrs: s.Attrs, Content: s.Content, Key: s.Key, Covers: s.Covers,
	}
}

// Here names the account and the host that this process runs on.
func Here() (account, host string) {
	// A container may run under an id that has no name.
	account = "uid " + strconv.Itoa(os.Getuid())
	if u, err := user.Current(); err == nil {
		account = u.Username
	}
	host, _ = os.Hostname()
	return account, host
}

// A Live records sessions as they happen on this host.
type Live struct {
	ledger                *deedlog.Ledger
	tenant, account, host string
}

// NewLive returns a recorder for a tenant.
func NewLive(ledger *deedlog.Ledger, tenant string) Live {
	account, host := Here()
	return Live{ledger, tenant, account, host}
}

// Observe makes an observation durable, and needs at least one step in it. If the
// session ends, it then signs a checkpoint.
func (l Live) Observe(ctx context.Context, o source.Observation) error {
	seen := deedlog.Observation{Start: o.Start, End: o.End, Failed: o.Failed}
	opts := deedlog.RunOptions{Source: o.Source}
	for _, s := range o.Steps {
		s.Session, s.Time = o.Session, time.Now()
		s.Set("host", source.Text(l.host))
		for _, fit := range s.Fit() {
			opts.Session, seen.Steps = fit.Session, append(seen.Steps, Step(fit, l.account))
		}
	}
	if err := l.ledger.Observe(ctx, l.tenant, opts, seen); err != nil || o.End == "" {
		return err
	}
	if _, err := l.ledger.Checkpoint(ctx, l.tenant, deedlog.CheckpointOptions{}); err != nil {
		return fmt.Errorf("the session's end is recorded and sealed, but it has no checkpoint yet: %w", err)
	}
	return nil
}
