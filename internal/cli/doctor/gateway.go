package doctor

import (
	"context"
	"slices"
	"strings"
	"time"

	"github.com/deedlog/deedlog/internal/ingest/hookconfig"
	"github.com/deedlog/deedlog/internal/sys/here"
	"github.com/deedlog/deedlog/record"
)

// GatewayNames lists a server's gateways for a message.
func GatewayNames(gateways []record.Gateway) string {
	var names []string
	for _, g := range gateways {
		names = append(names, g.Name)
	}
	return strings.Join(names, ", ")
}

func (s *setup) claudeRoute() hookconfig.Route { return hookconfig.ClaudeRoute(s.jsonFiles()...) }

// codexRoute leaves out a project's settings, in which Codex ignores providers.
func (s *setup) codexRoute() hookconfig.Route {
	var paths []string
	for _, file := range s.files {
		switch {
		case file.Scope == hookconfig.Managed:
			paths = slices.Insert(paths, 0, file.ConfigPath())
			paths = append(paths, file.ManagedConfigPath())
		case !file.InProject():
			paths = append(paths, file.ConfigPath())
		}
	}
	var configs []*hookconfig.TOML
	for _, path := range paths {
		if config, err := hookconfig.LoadTOML(path); err == nil { // codexTurnsOff reports a broken one
			configs = append(configs, config)
		}
	}
	return hookconfig.CodexRoute(configs...)
}

// gateway says whether a client's model calls go through a gateway. The hooks' servers have been asked by then.
func (d *doctor) gateway(ctx context.Context, s *setup) {
	if s.own.route == nil {
		return
	}
	route := s.own.route(s)
	isOfHooksServer := route.Name != "" && slices.ContainsFunc(s.commands, func(c Command) bool { return c.Server == route.Server })
	switch {
	case route.InstalledIn != "" && route.Override != "":
		d.findBesideCalls(s.Name, "it does not go through the gateway as %s has it, because %s. "+
			"Undo that, or install the hooks with --gateway or --no-gateway", route.InstalledIn, route.Override)
		if route.LeaksToken {
			d.findBesideCalls(s.Name, "its token may have gone to that other place. Revoke it, and install the hooks with a new one")
		}
	case route.InstalledIn != "", isOfHooksServer:
		d.tryGateway(ctx, s, route)
	default:
		for _, command := range s.commands {
			if len(d.gateways[command.Server]) > 0 {
				d.find(Warning, s.Name, "it does not go through the server's gateway, so no second source confirms its calls; "+
					"install the hooks with --gateway")
			}
		}
	}
}

// tryGateway asks the server with the token that the client would send. It calls no model.
func (d *doctor) tryGateway(ctx context.Context, s *setup, route hookconfig.Route) {
	// A helper prints the token that hooks would read.
	target := Target{Server: route.Server, Tenant: d.Tenant}
	if i := slices.IndexFunc(s.commands, func(c Command) bool { return c.Server == route.Server }); i >= 0 {
		target = s.commands[i].Target
	}
	target.Token = route.Token
	connection, err := d.Connect(target)
	if err != nil {
		d.find(Problem, s.Name, "it cannot use the gateway %s: %v", route.URL(), err)
		return
	}
	ctx, cancel := context.WithTimeout(ctx, 10*time.Second)
	defer cancel()
	info, err := connection.Client.Info(ctx)
	at := slices.IndexFunc(info.Gateways, func(g record.Gateway) bool { return g.Name == route.Name })
	const advice = "Install the hooks again, with --gateway or --no-gateway"
	switch {
	case err != nil:
		d.find(Problem, s.Name, "it cannot use the gateway %s with the token in its settings: %v", route.URL(), err)
	case !info.Token.MayRecord():
		d.find(Problem, s.Name, "its token for the gateway has the scope %s, and cannot record. %s", info.Token.Scope, advice)
	case at < 0:
		d.find(Problem, s.Name, "its settings name the gateway %s, which %s does not have. %s", route.Name, route.Server, advice)
	case route.NeedsNoKey && !info.Gateways[at].HoldsKey:
		d.find(Problem, s.Name, "it sends no provider's key, and the gateway %s holds none. %s", route.Name, advice)
	case info.Gateways[at].HoldsKey:
		d.find(OK, s.Name, "it goes through the gateway %s, which holds the provider's key", route.URL())
	default:
		d.find(OK, s.Name, "it goes through the gateway %s with its own API key; a subscription's login is not relayed", route.URL())
	}
	d.gatewayCaller(s, route, target)
}

// gatewayCaller checks that the gateway and the hooks hear of the same caller.
func (d *doctor) gatewayCaller(s *setup, route hookconfig.Route, target Target) {
	target.Token = ""
	if hooks, err := d.Connect(target); err == nil && route.Token != "" && route.Token != hooks.Token {
		d.findBesideCalls(s.Name, "it has another token for the gateway than its hooks have, "+
			"so its calls may not be confirmed; install the hooks again")
	}
	if _, host := here.Names(); route.Host != "" && route.Host != host {
		d.find(Warning, s.Name, "it tells the gateway that it runs on %s, and this host is %s; install the hooks again", route.Host, host)
	}
}
