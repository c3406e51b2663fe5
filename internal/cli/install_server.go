package cli

import (
	"errors"
	"fmt"
	"path/filepath"
	"strings"

	"github.com/deedlog/deedlog"
	"github.com/deedlog/deedlog/internal/hookconfig"
)

// serverArgs checks the token and returns the arguments by which a hook reaches the
// server. The token goes into a private file, and never into settings, which get shared.
func serverArgs(c *call, scope string, dryRun bool) (args []string, err error) {
	managed := scope == hookconfig.Managed
	if err := c.open(); managed && errors.Is(err, errNoToken) {
		c.say("Warning: with no token, neither the server nor the tenant %s was tried.", c.tenant)
	} else if err != nil {
		return nil, err
	} else if err := c.mayRecord(); err != nil {
		return nil, fmt.Errorf("no hook was installed, because it would block every tool call: %w", err)
	}
	switch {
	case managed && c.tokenFile == "":
		c.say("Warning: each account is blocked until it has run `deedlog token save --server %s` with a token of tenant %s.", shellQuote(c.server), c.tenant)
	case managed:
	case dryRun:
		c.tokenFile = c.savedToken(writers)
	default:
		if err := c.saveToken(c.savedToken(writers)); err != nil {
			return nil, err
		}
		c.tokenFile = c.savedToken(writers)
		c.say("The token is in %s, which only you can read.", c.tokenFile)
	}
	if c.spool && c.client != nil && !dryRun && !managed {
		// So that the spool knows the vault's recipients before the server is first away.
		c.tenantNamed = true
		if err := errors.Join(c.connect(), c.mayRecord()); err != nil {
			return nil, err
		}
	}
	args = []string{"--server", c.server}
	if sendsTokenInClear(c.server) {
		args = append(args, "--allow-http")
	}
	for _, file := range [][2]string{{"--token-file", c.tokenFile}, {"--server-ca", c.ca}} {
		if path, err := filepath.Abs(file[1]); err != nil {
			return nil, err
		} else if file[1] != "" {
			args = append(args, file[0], path)
		}
	}
	return args, nil
}

func (c *call) mayRecord() error {
	info, err := c.introduce()
	if err == nil && info.Token.Scope == deedlog.ScopeRead {
		err = fmt.Errorf("the token %s has the scope read, and cannot record", info.Token.ID)
	}
	return err
}

// setTelemetry has Claude Code send its log events, which say who approved a call, to
// the server that its hooks use. With none it takes that back.
func setTelemetry(c *call, agent hookconfig.Agent, file *hookconfig.File, helper []string) error {
	if !agent.HasLogEvents() {
		return nil
	}
	if c.server == "" {
		file.DropTelemetry()
		return nil
	}
	why, content := agent.TelemetryConflicts(file)
	if why != "" {
		file.DropTelemetry()
		c.say("Warning: Claude Code's log events were not turned on, so approvals are not recorded: %s.", why)
		return nil
	}
	if len(content) > 0 {
		c.say("Warning: with %s set, Claude Code's log events carry content, which reaches the server in clear.", strings.Join(content, " and "))
	}
	if c.ca != "" {
		c.say("Warning: Claude Code sends its log events only if it trusts the server's certificate too, as through NODE_EXTRA_CA_CERTS.")
	}
	return file.SetTelemetry(c.server+"/v1/logs", helper)
}
