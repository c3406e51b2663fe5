package cli

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"

	"github.com/spf13/cobra"

	"github.com/deedlog/deedlog/internal/format"
	"github.com/deedlog/deedlog/internal/ledger"
	"github.com/deedlog/deedlog/record"
)

type initFlags struct {
	name, keep string
	recipients []string
}

func (g *globals) initCommand() *cobra.Command {
	var f initFlags
	cmd := &cobra.Command{
		Use:   "init",
		Short: "Make a ledger and its keys",
		Long: `Make a ledger and its keys. Unless told otherwise, it keeps the text of shell commands,
encrypted to a new key in your configuration folder, outside the ledger and its backups.`,
		Args: noArgs,
		RunE: g.run(func(c *call) error { return runInit(c, f) }),
	}
	flags := cmd.Flags()
	flags.StringVar(&f.name, "name", "", "the ledger's public, permanent `NAME` (default a unique one)")
	flags.Var(oneOf(&f.keep, keepLevels()), "keep",
		"`WHAT` the vault keeps: nothing, commands or all (default commands, or all with --vault-recipient)")
	flags.StringArrayVar(&f.recipients, "vault-recipient", nil,
		"encrypt the vault to this age public `KEY`, and make none; may be repeated")
	return cmd
}

// check refuses, before anything is made, what was asked for and cannot be done.
func (f initFlags) check(c *call) error {
	if f.name != "" {
		if err := format.CheckName("ledger", f.name); err != nil {
			return usage(err)
		}
	}
	if len(f.recipients) > 0 {
		if f.keep == record.KeepNothing {
			return usage(errors.New("--keep nothing takes no --vault-recipient"))
		}
		return checkRecipients(f.recipients)
	}
	if f.keep == record.KeepCommands || f.keep == record.KeepAll {
		if _, err := c.readyVaultKeyFolder(); err != nil {
			return fmt.Errorf("no ledger was made, since %w with --vault-recipient", errNoVaultKey(err))
		}
	}
	return nil
}

// setUpVault returns what the new ledger keeps, and the file of the key if it has made one.
func (f initFlags) setUpVault(c *call) (keep, keyFile string, err error) {
	switch {
	case len(f.recipients) > 0:
		keep = cmp.Or(f.keep, record.KeepAll)
		return keep, "", c.ledger.SetVault(c.ctx, keep, f.recipients...)
	case f.keep == record.KeepNothing:
		return f.keep, "", c.ledger.SetVault(c.ctx, f.keep)
	}
	keep = cmp.Or(f.keep, record.KeepCommands)
	keyFile, err = c.keepUnderNewKey(keep)
	// A service's account may have no home. Text that no key opens would be of no use.
	if err != nil && keyFile == "" && f.keep == "" {
		c.say("Warning: the text of commands is NOT kept, since %s.", firstLine(err))
		c.say("To keep it, make a key elsewhere with `deedlog vault keygen FILE`, and run `%s`.",
			c.suggest("vault keep commands PUBLIC-KEY"))
		return record.KeepNothing, "", c.ledger.SetVault(c.ctx, record.KeepNothing)
	}
	return keep, keyFile, err
}

func runInit(c *call, f initFlags) error {
	if err := f.check(c); err != nil {
		return err
	}
	err := c.create(f.name)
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
	c.ledger = l
	keep, keyFile, err := f.setUpVault(c)
	if err != nil {
		return fmt.Errorf("the ledger was made, but its vault is not set up: %w\nThen run `%s`", err, c.suggest("vault keep "+keep))
	}

	made := map[string]any{"ledger": l.Name(), "dir": c.dir, "vault": keep != record.KeepNothing, "keep": keep}
	if keyFile != "" {
		made["vault_key"] = keyFile
	}
	err = c.result(made, "Made the ledger %s in %s.", l.Name(), c.dir)
	c.sayAfterInit(keep, keyFile)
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

func (c *call) sayAfterInit(keep, keyFile string) {
	c.say("That folder holds the private keys: keep it from the agents, and back it up as a whole.")
	switch keep {
	case record.KeepCommands:
		c.say("The vault keeps the text of shell commands, encrypted. Of prompts and outputs the ledger has only hashes.")
	case record.KeepAll:
		c.say("The vault is on: prompts, commands and outputs are kept, and only a recipient's secret key opens them.")
	default:
		c.say("The vault is off: the ledger keeps only hashes of prompts, commands and outputs. To show one later you need")
		c.say("the agent's transcript, which Claude Code deletes after 30 days. See `deedlog vault --help`.")
	}
	if keyFile != "" {
		c.sayWhereKeyIs(keyFile)
	}
	if c.config.path != "" {
		c.say("Next: %s, and start the server.", c.suggest("token create --owner NAME --scope admin"))
		return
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
