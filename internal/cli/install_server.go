package cli

import (
	"errors"
	"fmt"

	"github.com/deedlog/deedlog/internal/ingest/hookconfig"
	"github.com/deedlog/deedlog/internal/sys/ospath"
	"github.com/deedlog/deedlog/internal/sys/usertext"
)

// serverArgs checks the token and returns the arguments by which a hook reaches the
// server. The token goes into a private file, and never into settings, which get shared.
func serverArgs(c *call, scope string, dryRun bool) ([]string, error) {
	managed := scope == hookconfig.Managed
	if err := tryHooksToken(c, managed); err != nil {
		return nil, err
	}
	if managed && c.tokenFile == "" {
		c.say("Warning: each account is blocked until it has run `deedlog login %[1]s --tenant %[2]s`, "+
			"or `deedlog token save --server %[1]s` with a token of tenant %[2]s.", shellQuote(c.server), c.tenant)
	}
	if !managed {
		if err := keepHooksToken(c, dryRun); err != nil {
			return nil, err
		}
	}
	args := []string{"--server", c.server}
	if sendsTokenInClear(c.server) {
		args = append(args, "--allow-http")
	}
	for _, file := range []struct{ flag, path string }{{"--token-file", c.tokenFile}, {"--server-ca", c.ca}} {
		path, err := ospath.Abs(file.path)
		if err != nil {
			return nil, err
		}
		if file.path != "" {
			args = append(args, file.flag, path)
		}
	}
	return args, nil
}

// tryHooksToken checks that the token may record. Managed hooks need none yet, since each account has its own.
func tryHooksToken(c *call, managed bool) error {
	err := c.open()
	if managed && errors.Is(err, errNoToken) {
		c.say("Warning: with no token, neither the server nor the tenant %s was tried.", c.tenant)
		return nil
	}
	if err != nil {
		return err
	}
	if err := c.mayRecord(); err != nil {
		return fmt.Errorf("no hook was installed, because it would block every tool call: %w", err)
	}
	return nil
}

// keepHooksToken saves the token where the hooks will read it, and readies its spool. A dry run only names the file.
func keepHooksToken(c *call, dryRun bool) error {
	saved := c.savedToken(writers)
	if dryRun {
		c.tokenFile = saved
		return nil
	}
	if err := c.saveToken(saved); err != nil {
		return err
	}
	c.tokenFile = saved
	c.say("The token is in %s, which only you can read.", saved)
	return c.readySpool()
}

func (c *call) mayRecord() error {
	info, err := c.introduce()
	if err != nil {
		return err
	}
	if !info.Token.MayRecord() {
		return fmt.Errorf("the token %s has the scope %s, and cannot record", info.Token.ID, info.Token.Scope)
	}
	return nil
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
