package doctor

import (
	"context"
	"errors"
	"net/url"
	"time"

	"github.com/deedlog/deedlog/client"
	"github.com/deedlog/deedlog/internal/sys/outbound"
	"github.com/deedlog/deedlog/record"
)

// server asks the server what a hook would find. It cannot see a full disk there.
func (d *doctor) server(ctx context.Context, target Target) {
	connection, err := d.Connect(target)
	if err != nil {
		d.find(Problem, "server", "%v", err)
		return
	}
	d.transport(target)
	ctx, cancel := context.WithTimeout(ctx, 10*time.Second)
	defer cancel()
	info, err := connection.Client.Info(ctx)
	if err == nil {
		connection.Spool.Confirm(info.Ledger, info.Token.Tenant, info.Token.Owner, info.Replaces)
	}
	if refusal, ok := errors.AsType[*client.Error](err); ok && refusal.Lapsed != nil {
		lapsed := refusal.Lapsed
		connection.Spool.Confirm(lapsed.Ledger, lapsed.Token.Tenant, lapsed.Token.Owner, lapsed.Replaces)
	}
	d.senders = append(d.senders, sender{target, connection.Spool})
	switch {
	case target.Spool && errors.Is(err, client.ErrUnavailable):
		d.find(Unknown, "server", "%v. Steps are kept on this host meanwhile", err)
	case err != nil:
		d.find(Problem, "server", "%v", err)
	case !info.Token.MayRecord():
		d.find(Problem, "server", "the token %s has the scope %s, and cannot record", info.Token.ID, info.Token.Scope)
	default:
		d.find(OK, "server", "%s takes the token %s of %s, for tenant %s. Its hooks need no key on this host",
			target.Server, info.Token.ID, info.Token.Owner, info.Token.Tenant)
		d.gateways[target.Server] = info.Gateways
		d.vault(target.Server, info.Keep())
		d.expiry(info.Token)
		if info.Token.Scope == record.ScopeAdmin {
			d.find(Warning, "server", "that is an admin token, and an agent can read it; give hooks one with the scope write")
		}
	}
}

// expiry warns of a token that will soon block tool calls. A login's is that close only if the server cannot renew it.
func (d *doctor) expiry(token record.TokenInfo) {
	const soon = 3 * 24 * time.Hour
	if token.Origin == record.OriginCI || token.LapsesAt.IsZero() || time.Until(token.LapsesAt) > soon {
		return
	}
	d.find(Warning, "server", "that token lapses at %s, and tool calls are then blocked. Get a new one, as with `deedlog login`",
		token.LapsesAt.UTC().Format("2006-01-02 15:04 UTC"))
}

func (d *doctor) transport(target Target) {
	address, err := url.Parse(target.Server)
	switch {
	case err != nil, !outbound.CrossesNetworkInClear(address):
	case target.AllowHTTP:
		d.find(Warning, "server", "the token goes to %s in clear, as --allow-http permits", target.Server)
	default:
		d.findBesideCalls("server", "the token crosses the network to %s in clear. "+
			"Install the hooks again with an https:// URL and a new token, "+
			"or with --allow-http if the network itself is encrypted", target.Server)
	}
}
