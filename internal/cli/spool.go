package cli

import (
	"errors"
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"github.com/deedlog/deedlog/internal/api/spool"
	"github.com/deedlog/deedlog/internal/sys/usertext"
)

func (g *globals) spoolCommand() *cobra.Command {
	return parent("spool", "See or send the steps that --spool has kept while the server was away",
		g.spoolStatusCommand(), g.spoolSendCommand())
}

func (g *globals) spoolStatusCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "status",
		Short: "Say how many steps wait on this account, for any server",
		Args:  noArgs,
		RunE: g.run(func(c *call) error {
			status := spoolStatus{Path: spoolRoot()}
			if token, err := c.token(); err == nil && c.server != "" {
				status.Path = string(c.spoolOf(token).Folder)
			}
			return status.print(c, false)
		}),
	}
}

func (g *globals) spoolSendCommand() *cobra.Command {
	var from string
	cmd := &cobra.Command{
		Use:   "send",
		Short: "Send them now, as the next hook would",
		Long: `Send the steps that wait for this server's ledger and the token's tenant and owner, also
those that an earlier URL or token has left behind.

Give the --server, --tenant and --token-file that the hook has. ` + "`deedlog doctor`" + ` prints them.`,
		Args: noArgs,
		RunE: g.withServer(func(c *call) error { return sendSpool(c, from) }),
	}
	cmd.Flags().Var(nonEmpty(&from), "from", "also send the steps in this `FOLDER`, whichever ledger, tenant or owner they were kept for")
	return cmd
}

func sendSpool(c *call, from string) error {
	c.spool = true
	if err := c.open(); err != nil {
		return err
	}
	status := spoolStatus{Path: string(c.ownSpool.Folder)}
	own, err := confirmSpool(c.ctx, c.client, c.ownSpool)
	if err == nil && from != "" {
		if requests, _ := spool.Folder(from).Requests(); len(requests) == 0 {
			return usage(fmt.Errorf("no step waits in %s; `deedlog spool status` lists the folders", from))
		}
		err = own.Take(c.ctx, spool.Folder(from))
	}
	if err == nil {
		status.Sent, err = c.client.SendSpool(c.ctx)
	}
	if err := errors.Join(err, status.print(c, true)); err != nil {
		return err
	}
	if status.Waiting > 0 {
		c.say("Those are not known to belong to this ledger, tenant and owner. " +
			"Send them with their own server and token, or to this one with --from FOLDER.")
	}
	return nil
}

type spoolStatus struct {
	Path string `json:"path"`
	Sent int    `json:"sent"`
	// Waiting and Refused count the steps in all of Folders.
	Waiting int           `json:"waiting"`
	Refused int           `json:"refused"`
	Folders []spoolFolder `json:"folders"`
}

type spoolFolder struct {
	Path string `json:"path"`
	spool.Sender
	Waiting int `json:"waiting"`
	Refused int `json:"refused"`
}

// print counts what is in every spool, and prints the status.
func (s *spoolStatus) print(c *call, afterSending bool) error {
	all, err := spool.All(spoolRoot())
	if err != nil {
		return err
	}
	var lines, withRefused []string
	for _, one := range all {
		waiting, refused, err := one.Count()
		if err != nil {
			return err
		}
		if waiting+refused > 0 {
			s.Waiting += waiting
			s.Refused += refused
			s.Folders = append(s.Folders, spoolFolder{string(one.Folder), one.Sender, waiting, refused})
		}
		if waiting > 0 {
			stepsWait := usertext.Count(waiting, "step waits", "steps wait")
			lines = append(lines, fmt.Sprintf("%s in %s, for %s.", stepsWait, one.Folder, one.Purpose()))
		}
		if refused > 0 {
			withRefused = append(withRefused, string(one.Folder))
		}
	}
	if len(lines) == 0 {
		lines = []string{fmt.Sprintf("0 steps wait in %s.", spoolRoot())}
	}
	if afterSending {
		lines[0] = fmt.Sprintf("Sent %s. %s", usertext.Count(s.Sent, "step", "steps"), lines[0])
	}
	if c.json {
		lines = lines[:1]
	}
	for _, line := range lines {
		if err := c.result(s, "%s", line); err != nil {
			return err
		}
	}
	if s.Refused > 0 {
		return fmt.Errorf("the server has refused %s for good; see the files that end in .refused in %s",
			usertext.Count(s.Refused, "step", "steps"), strings.Join(withRefused, " and "))
	}
	return nil
}
