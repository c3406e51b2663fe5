package cli

import (
	"cmp"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/deedlog/deedlog/internal/usertext"
)

func (g *globals) spoolCommand() *cobra.Command {
	command := func(verb, short string, send bool) *cobra.Command {
		return &cobra.Command{Use: verb, Short: short, Args: noArgs, RunE: g.withServer(func(c *call) error { return spool(c, send) })}
	}
	cmd := parent("spool", "See or send the steps that --spool has kept while the server was away",
		command("status", "Say how many steps wait", false), command("send", "Send them now, as the next hook would", true))
	cmd.Long = cmd.Short + ".\n\nGive the --server, --tenant and --token-file that the hook has. `deedlog doctor` prints them."
	return cmd
}

func spool(c *call, send bool) (err error) {
	c.spool = true
	if err := c.open(); err != nil {
		return err
	}
	// Installed hooks name their tenant, and a user who leaves it out means theirs too.
	if waits, aside, _ := c.client.Spooled(); waits+aside == 0 && !c.tenantNamed {
		if send {
			if _, err := c.introduce(); err != nil {
				return err
			}
		}
		c.tenantNamed = true
		if err := c.open(); err != nil {
			return err
		}
	}
	sent := 0
	if send {
		sent, err = c.client.SendSpool(c.ctx)
	}
	waits, aside, listErr := c.client.Spooled()
	text := fmt.Sprintf("%s in %s.", usertext.Count(waits, "step waits", "steps wait"), c.spoolDir)
	if send {
		text = fmt.Sprintf("Sent %s. %s", usertext.Count(sent, "step", "steps"), text)
	}
	err = cmp.Or(err, listErr, c.result(map[string]any{"path": c.spoolDir, "sent": sent, "waiting": waits, "refused": aside}, "%s", text))
	if aside > 0 && err == nil {
		err = fmt.Errorf("the server has refused %s for good; see the files there that end in .refused", usertext.Count(aside, "step", "steps"))
	}
	return err
}
