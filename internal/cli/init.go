package cli

import (
	"errors"
	"fmt"
	"io/fs"

	"github.com/spf13/cobra"

	"github.com/deedlog/deedlog/internal/format"
	"github.com/deedlog/deedlog/internal/ledger"
)

func (g *globals) initCommand() *cobra.Command {
	var name string
	var recipients []string
	cmd := &cobra.Command{
		Use:   "init",
		Short: "Make a ledger and its keys",
		Args:  noArgs,
		RunE:  g.run(func(c *call) error { return runInit(c, name, recipients) }),
	}
	cmd.Flags().StringVar(&name, "name", "", "the ledger's public, permanent `NAME` (default a unique one)")
	cmd.Flags().StringArrayVar(&recipients, "vault-recipient", nil, "turn the vault on, with this age public `KEY`; may be repeated")
	return cmd
}

func runInit(c *call, name string, recipients []string) error {
	if name != "" {
		if err := format.CheckName("ledger", name); err != nil {
			return usage(err)
		}
	}
	withVault := len(recipients) > 0
	if withVault {
		if err := checkRecipients(recipients); err != nil {
			return err
		}
	}

	err := c.create(name)
	existed := errors.Is(err, fs.ErrExist)
	if err != nil && !existed {
		return c.explainNoLedgerMade(err)
	}
	l, err := ledger.Open(c.ctx, c.dir, ledger.Options{Postgres: c.db})
	if err != nil {
		return fmt.Errorf("%s holds a keys folder or a database already, and was left as it is: %w\n"+
			"Choose another folder with --dir", c.dir, err)
	}
	defer l.Close()
	if existed {
		return fmt.Errorf("%s already holds the ledger %s, which was left as it is\n"+
			"Record to it with `%s`, or choose another folder with --dir", c.dir, l.Name(), c.suggest("import PATH"))
	}
	if err := l.SetVault(recipients...); err != nil {
		return fmt.Errorf("the ledger was made, but its vault is off: %w", err)
	}

	made := map[string]any{"ledger": l.Name(), "dir": c.dir, "vault": withVault}
	err = c.result(made, "Made the ledger %s in %s.", l.Name(), c.dir)
	c.sayAfterInit(withVault)
	return err
}

func (c *call) explainNoLedgerMade(err error) error {
	next := "Choose a folder that you can write to with --dir"
	_, ofFolder := errors.AsType[*fs.PathError](err)
	if c.db != "" && !ofFolder {
		next = "Give a database that exists and is empty. A further host needs no init, only a copy of the ledger's folder"
	}
	return fmt.Errorf("no ledger was made: %w\n%s", err, next)
}

func (c *call) sayAfterInit(withVault bool) {
	c.say("That folder holds the private keys: keep it from the agents, and back it up as a whole.")
	if withVault {
		c.say("The vault is on: prompts, commands and outputs are kept, and only a recipient's secret key opens them.")
	} else {
		c.say("The vault is off: the ledger keeps only hashes of prompts, commands and outputs. To show one later you need")
		c.say("the agent's transcript, which Claude Code deletes after 30 days. See `deedlog vault --help`.")
	}
	if c.db != "" {
		c.say("Next: %s && %s", c.suggest("token create"), c.suggest("serve"))
		return
	}
	c.say("Next: %s, or to record agents as they act, %s", c.suggest("import ~/.claude/projects"), c.suggest("hook install"))
}

func (c *call) create(name string) error {
	if c.db != "" {
		return ledger.InitPostgres(c.ctx, c.dir, name, c.db)
	}
	return ledger.Init(c.ctx, c.dir, name)
}
