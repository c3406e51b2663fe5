package doctor

import (
	"context"
	"errors"
	"time"

	"github.com/deedlog/deedlog"
	"github.com/deedlog/deedlog/client"
	"github.com/deedlog/deedlog/internal/usertext"
)

// server asks the server what a hook would find. It cannot see a full disk there.
func (d *doctor) server(ctx context.Context, target Target) {
	c, err := d.Connect(target)
	if err != nil {
		d.find(Problem, "server", "%v", err)
		return
	}
	ctx, cancel := context.WithTimeout(ctx, 10*time.Second)
	defer cancel()
	switch info, err := c.Info(ctx); {
	case target.Spool && errors.Is(err, client.ErrUnavailable):
		d.find(Unknown, "server", "%v. Steps are kept on this host meanwhile", err)
	case err != nil:
		d.find(Problem, "server", "%v", err)
	case info.Token.Scope == deedlog.ScopeRead:
		d.find(Problem, "server", "the token %s has the scope read, and cannot record", info.Token.ID)
	default:
		d.find(OK, "server", "%s takes the token %s of %s, for tenant %s. Its hooks need no key on this host", target.Server, info.Token.ID, info.Token.Owner, info.Token.Tenant)
		if info.Token.Scope == deedlog.ScopeAdmin {
			d.find(Warning, "server", "that is an admin token, and an agent can read it; give hooks one with the scope write")
		}
	}
	if !target.Spool {
		return
	}
	waits, aside, err := c.Spooled()
	switch {
	case err != nil:
		d.find(Problem, "spool", "%v", err)
	case aside > 0:
		d.find(Problem, "spool", "%s refused for good, and so not recorded; `%s` says where", usertext.Count(aside, "step was", "steps were"), d.SendSpool(target))
	case waits > 0:
		d.find(Warning, "spool", "%s on this host alone; run `%s`", usertext.Count(waits, "step is", "steps are"), d.SendSpool(target))
	}
}
