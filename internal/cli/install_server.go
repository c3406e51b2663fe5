package cli

import (
	"errors"
	"fmt"

	"github.com/deedlog/deedlog/internal/ingest/hookconfig"
	"github.com/deedlog/deedlog/internal/sys/ospath"
	"github.com/deedlog/deedlog/internal/sys/usertext"
	"github.com/deedlog/deedlog/record"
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
	if c.client != nil && !dryRun && !managed {
		if err := c.readySpool(); err != nil {
			return nil, err
		}
	}
	args = []string{"--server", c.server}
	if sendsTokenInClear(c.server) {
		args = append(args, "--allow-http")
	}
	for _, file := range [][2]string{{"--token-file", c.tokenFile}, {"--server-ca", c.ca}} {
		if path, err := ospath.Abs(file[1]); err != nil {
			return nil, err
		} else if file[1] != "" {
			args = append(args, file[0], path)
		}
	}
	return args, nil
}

func (c *call) mayRecord() error {
	info, err := c.introduce()
	if err == nil && info.Token.Scope == record.ScopeRead {
		err = fmt.Errorf("the token %s has the scope read, and cannot record", info.Token.ID)
	}
	return err
}

// readySpool notes whose the spool is, so that its steps can follow a later change of the URL or
// the token, and sends what an earlier one has left behind.
func (c *call) readySpool() error {
	if !c.spool {
		return nil
	}
	if _, err := confirmSpool(c.ctx, c.client, c.ownSpool); err != nil {
		return err
	}
	sent, err := c.client.SendSpool(c.ctx)
	if sent > 0 {
		c.say("Sent %s that had waited in the spool.", usertext.Count(sent, "step", "steps"))
	}
	return err
}
