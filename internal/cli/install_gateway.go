package cli

import (
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/deedlog/deedlog/internal/cli/doctor"
	"github.com/deedlog/deedlog/internal/ingest/hookconfig"
	"github.com/deedlog/deedlog/internal/source"
	"github.com/deedlog/deedlog/internal/sys/here"
	"github.com/deedlog/deedlog/record"
)

// gatewayFlag is --gateway, whose value may be left out.
type gatewayFlag struct {
	cmd   *cobra.Command
	isSet bool
	name  string
	// argsBefore counts the arguments that stand before the flag.
	argsBefore int
	// isOff is set by --no-gateway.
	isOff bool
}

// noName is the value of the flag alone. The help shows no such value for a switch.
const noName = "true"

func (f *gatewayFlag) String() string { return f.name }
func (f *gatewayFlag) Type() string   { return "bool" }

func (f *gatewayFlag) Set(name string) error {
	if name == "" {
		return errors.New("it must not be empty")
	}
	f.isSet = true
	f.argsBefore = f.cmd.Flags().NArg()
	if name != noName {
		f.name = name
	}
	return nil
}

// add comes after the command has got its check of the arguments.
func (f *gatewayFlag) add(cmd *cobra.Command) {
	f.cmd = cmd
	const help = "send model calls through the gateway of this `[NAME]` (default the only one, or anthropic or openai)"
	cmd.Flags().VarPF(f, "gateway", "", help).NoOptDefVal = noName
	cmd.Flags().BoolVar(&f.isOff, "no-gateway", false, "take the client off the gateway")
	checkArgs := cmd.Args
	cmd.Args = func(cmd *cobra.Command, args []string) error {
		_, rest := f.split(args)
		return checkArgs(cmd, rest)
	}
}

// split returns the gateway's name, and the other arguments. In "--gateway NAME" the parser takes the name for an
// argument. It is one only if it is a client's name, and no other argument is.
func (f *gatewayFlag) split(args []string) (name string, rest []string) {
	at := f.argsBefore
	if !f.isSet || f.name != "" || at >= len(args) {
		return f.name, args
	}
	if len(args) == 1 && slices.Contains(source.ClientNames(), args[at]) {
		return "", args
	}
	return args[at], slices.Delete(slices.Clone(args), at, at+1)
}

// checkGatewayFlags refuses what cannot work, before anything is saved.
func (in *installation) checkGatewayFlags(c *call) error {
	switch {
	case !in.gateway.isSet:
		return nil
	case in.gateway.isOff:
		return errors.New("give --gateway or --no-gateway, and not both")
	case c.server == "":
		return errors.New("--gateway needs a server; run `deedlog login` with its URL, or give --server")
	case in.isForProject():
		return errors.New("--gateway puts the token into the settings, and a project's get shared; give --scope user, and no project's --file")
	}
	return nil
}

// isForProject reports whether the settings are a project's, by their scope or by the file that was named.
func (in installation) isForProject() bool {
	path, _ := filepath.Abs(in.place.Path) // without a working folder there is no project
	isTheFile := func(p hookconfig.Place) bool { return p.InProject() && p.Path == path }
	isUsersOwn := in.place.Scope == hookconfig.User && !slices.ContainsFunc(in.agent.Places(), isTheFile)
	return !isUsersOwn && in.place.Scope != hookconfig.Managed
}

// usualGateways are the names that --gateway alone looks for, by client.
var usualGateways = map[string][]string{source.Claude: {"anthropic", "claude"}, source.Codex: {"openai", "codex"}}

// chooseGateway returns the server's gateway of that name. With no name it returns the one that suits the client.
func (in installation) chooseGateway(c *call, name string) (record.Gateway, error) {
	offered := c.remoteInfo.Gateways
	wanted := []string{name}
	switch {
	case c.tokenID == "":
		return record.Gateway{}, errors.New("--gateway needs a token with which to ask the server for its gateways; " +
			"put one in DEEDLOG_TOKEN, and it is not saved")
	case len(offered) == 0:
		return record.Gateway{}, fmt.Errorf("%s has no gateway; its operator adds one with `deedlog serve --gateway NAME=URL`", c.server)
	case name == "" && len(offered) == 1:
		return offered[0], nil
	case name == "":
		wanted = usualGateways[in.agent.Name]
	}
	for _, name := range wanted {
		if i := slices.IndexFunc(offered, func(g record.Gateway) bool { return strings.EqualFold(g.Name, name) }); i >= 0 {
			return offered[i], nil
		}
	}
	return record.Gateway{}, fmt.Errorf("%s has no gateway named %s; give --gateway with one of %s",
		c.server, strings.Join(wanted, " or "), doctor.GatewayNames(offered))
}

// wantedGateway returns how the settings at path must reach the gateway, or nil if they must not. present is what they
// have now, which stays unless a flag says otherwise.
func (in installation) wantedGateway(c *call, path string, present hookconfig.Gateway) (*hookconfig.Gateway, error) {
	if in.gateway.isOff || !in.gateway.isSet && present.Name == "" {
		return nil, nil
	}
	name := in.gateway.name
	if !in.gateway.isSet {
		name = present.Name
	}
	if !in.gateway.isSet && c.tokenID == "" {
		return nil, fmt.Errorf("%s sends model calls through the gateway %s; "+
			"give that server and a token to keep it, or --no-gateway to turn it off", path, present.URL())
	}
	chosen, err := in.chooseGateway(c, name)
	if err != nil && !in.gateway.isSet {
		return nil, fmt.Errorf("%s sends model calls through the gateway %s, but %w. --no-gateway turns it off", path, name, err)
	}
	if err != nil {
		return nil, err
	}
	g := &hookconfig.Gateway{Server: c.server, Name: chosen.Name, NeedsNoKey: chosen.HoldsKey}
	switch {
	case in.place.Scope == hookconfig.User:
		g.Token = c.bearer
		_, g.Host = here.Names()
	case in.place.Scope == hookconfig.Managed && chosen.HoldsKey:
		g.Helper = in.keyHelper
	default:
		return nil, fmt.Errorf("the gateway %s takes each caller's own key, so the token needs a header, and everyone can read %s. "+
			"Have the server hold the key with `deedlog serve --gateway-key`, or have each user run "+
			"`deedlog hook install %s --gateway`", chosen.Name, path, in.agent.Name)
	}
	return g, nil
}

// setClaudeGateway points Claude Code at the gateway, keeps it there, or takes it off.
func (in installation) setClaudeGateway(c *call, file *hookconfig.File) error {
	if in.isForProject() {
		return nil // whatever it says of a gateway is the project's own
	}
	present, wasInstalled := file.Gateway()
	wanted, err := in.wantedGateway(c, file.Path, present)
	if err != nil {
		return err
	}
	if wanted == nil {
		file.DropGateway()
		in.sayGatewayIsOff(c, wasInstalled)
		return nil
	}
	setAside, err := file.UseGateway(in.agent, *wanted)
	if err != nil {
		return err
	}
	in.sayGatewayIsOn(c, *wanted, file.Path, setAside)
	if variable := hookconfig.InheritedBaseURL(); variable != "" {
		c.say("The gateway outranks the %s in your environment.", variable)
	}
	if override := hookconfig.ClaudeRoute(file).Override; override != "" {
		c.say("Warning: %s, so Claude Code goes round the gateway until you undo that.", override)
	}
	if c.ca != "" {
		c.say("Warning: Claude Code reaches the gateway only if it trusts the server's certificate too, as through NODE_EXTRA_CA_CERTS.")
	}
	return nil
}

// setCodexGateway is setClaudeGateway for Codex. It starts by dropping all of deedlog's lines from the file.
func (in installation) setCodexGateway(c *call, config *hookconfig.TOML) error {
	present, wasInstalled := config.Gateway()
	config.DropOurs()
	wanted, err := in.wantedGateway(c, config.Path, present)
	if err != nil {
		return err
	}
	if isOn := wanted != nil; isOn != wasInstalled {
		c.say("Warning: this changes Codex's provider, so it cannot resume an earlier session. `codex fork ID` goes on from one.")
	}
	if wanted == nil {
		in.sayGatewayIsOff(c, wasInstalled)
		return nil
	}
	setAside, err := config.UseGateway(*wanted)
	if err != nil {
		return err
	}
	if wasInstalled {
		setAside = nil // it was said then
	}
	in.sayGatewayIsOn(c, *wanted, config.Path, setAside)
	if c.ca != "" {
		c.say("Warning: Codex reaches the gateway only if it trusts the server's certificate too, as through CODEX_CA_CERTIFICATE.")
	}
	return nil
}

func (in installation) sayGatewayIsOff(c *call, wasInstalled bool) {
	if wasInstalled {
		c.say("With these settings %s no longer goes through the gateway.", in.agent.Title)
	}
}

func (in installation) sayGatewayIsOn(c *call, g hookconfig.Gateway, path string, setAside []string) {
	c.say("With these settings %s goes through the gateway %s, and cannot work while the server is down. --no-gateway turns that off.",
		in.agent.Title, g.URL())
	if setAside != nil {
		c.say("That takes the place of your own %s in %s, which `deedlog hook uninstall` puts back.", strings.Join(setAside, " and "), path)
	}
	if g.NeedsNoKey {
		c.say("Warning: a subscription's login is not relayed. The server's own API key is used, so %s needs none.", in.agent.Title)
	} else {
		c.say("Warning: a subscription's login is not relayed, so %s needs an API key, which passes through the server.", in.agent.Title)
	}
	if g.Token != "" {
		warnOfTokenIn(c, path)
	}
	if sendsTokenInClear(c.server) {
		c.say("Warning: prompts, replies and keys go to %s in clear.", c.server)
	}
}

// refreshSettings follows a change of the hooks' token, of which the clients' settings may hold a copy.
func (c *call) refreshSettings(tokenFile string) {
	for _, agent := range hookconfig.Agents() {
		for _, edit := range changing(agent.TokenEdits(c.server, tokenFile, c.bearer)) {
			if err := edit.Save(); err != nil {
				c.say("Warning: %s still has the old token: %v. Mend that, and run `deedlog hook install %s`.", edit.Path, err, agent.Name)
			} else {
				c.say("Put the new token into %s too. %s uses it once it is restarted.", edit.Path, agent.Title)
			}
		}
	}
}
