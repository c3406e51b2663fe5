package cli

import (
	"errors"
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/dustin/go-humanize"
	"github.com/spf13/cobra"

	"github.com/deedlog/deedlog/internal/cli/command"
	"github.com/deedlog/deedlog/internal/ledger"
	"github.com/deedlog/deedlog/internal/sys/usertext"
	"github.com/deedlog/deedlog/internal/vault"
	"github.com/deedlog/deedlog/record"
)

func (g *globals) vaultCommand() *cobra.Command {
	cmd := parent("vault", "Keep content, encrypted, so that it can be read and disclosed later",
		g.vaultKeepCommand(), g.vaultKeygenCommand(), g.vaultOnCommand(),
		&cobra.Command{
			Use:   "off",
			Short: "Keep no more content; what the vault has stays",
			Args:  noArgs,
			RunE:  g.withLedger(func(c *call) error { return setVault(c, record.KeepNothing) }),
		},
		&cobra.Command{
			Use:   "status",
			Short: "Say what the vault keeps, for whom, and how much it holds",
			Args:  noArgs,
			RunE:  g.withLedger(vaultStatus),
		})
	cmd.Long = `The ledger has only salted hashes of prompts, commands and outputs, and agents delete
their own transcripts. The vault keeps the commands or all of that content, encrypted to
age public keys and outside the chain. Recording needs no secret key, and reading does.

On PostgreSQL, every host takes up a change within seconds.`
	return cmd
}

func keepLevels() []string { return []string{record.KeepNothing, record.KeepCommands, record.KeepAll} }

func (g *globals) vaultKeepCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "keep nothing|commands|all [RECIPIENT...]",
		Short: "Choose what the vault keeps of later steps",
		Long: `Choose what the vault keeps of later steps, in every tenant. It is encrypted to the given
age public keys, or else to the vault's present ones. If it has none, a key is made in your
configuration folder. What the vault has so far stays.`,
		Args: command.Args(1, math.MaxInt, "what to keep: nothing, commands or all"),
		RunE: g.withLedger(func(c *call) error { return keepInVault(c, c.args[0], c.args[1:]) }),
	}
}

func keepInVault(c *call, keep string, recipients []string) error {
	switch {
	case !slices.Contains(keepLevels(), keep):
		return usage(fmt.Errorf("%.40q is not what the vault can keep: use %s", keep, choices(keepLevels())))
	case keep == record.KeepNothing && len(recipients) > 0:
		return usage(errors.New("a vault that keeps nothing takes no recipient"))
	case keep == record.KeepNothing:
		return setVault(c, keep)
	case len(recipients) > 0:
		if err := checkRecipients(recipients); err != nil {
			return err
		}
		return setVault(c, keep, recipients...)
	}
	before, err := c.ledger.VaultSetting(c.ctx)
	if err != nil {
		return err
	}
	if len(before.Recipients) > 0 {
		return setVault(c, keep, before.Recipients.Strings()...)
	}
	keyFile, err := c.keepUnderNewKey(keep)
	if err != nil {
		return err
	}
	c.sayWhereKeyIs(keyFile)
	return vaultStatus(c)
}

func (g *globals) vaultKeygenCommand() *cobra.Command {
	var postQuantum bool
	cmd := &cobra.Command{
		Use:   "keygen FILE",
		Short: "Write a new secret key to FILE, and print its public key",
		Args:  command.Args(1, 1, "the file to write the secret key to"),
		RunE: g.run(func(c *call) error {
			file, recipient, err := vault.NewIdentity(postQuantum)
			if err != nil {
				return err
			}
			if err := writeNew(c.args[0], file, 0o600); err != nil {
				return err
			}
			err = c.result(map[string]string{"path": c.args[0], "recipient": recipient}, "%s", recipient)
			c.say("Wrote the secret key to %s. Keep it off the recording host, and back it up: nothing else opens the vault.", c.args[0])
			c.say("Next: %s", c.suggest("vault on PUBLIC-KEY"))
			return err
		}),
	}
	cmd.Flags().BoolVar(&postQuantum, "post-quantum", false, "make a hybrid ML-KEM-768 and X25519 key")
	return cmd
}

func (g *globals) vaultOnCommand() *cobra.Command {
	var files []string
	cmd := &cobra.Command{
		Use:   "on (RECIPIENT... | --recipients-file FILE)",
		Short: "Keep all content of later steps, encrypted to these age public keys",
		Long: `Keep all content of later steps in every tenant, encrypted to these age public keys,
which replace any from before. Importing transcripts again adds the content of the
steps that are recorded already.`,
		RunE: g.withLedger(func(c *call) error {
			lists, err := command.ReadSmall("recipients file", files...)
			if err != nil {
				return err
			}
			lines := c.args
			for _, list := range lists {
				lines = append(lines, usertext.Note(list))
			}
			if len(lines) == 0 {
				return usage(errors.New("name a recipient, age1…; `deedlog vault keygen FILE` makes one"))
			}
			if err := checkRecipients(lines); err != nil {
				return err
			}
			return setVault(c, record.KeepAll, lines...)
		}),
	}
	cmd.Flags().StringArrayVar(&files, "recipients-file", nil, "a `FILE` with one recipient on a line; may be repeated")
	return cmd
}

func checkRecipients(lines []string) error {
	if _, err := vault.CheckRecipients([]byte(strings.Join(lines, "\n"))); err != nil {
		return usage(err)
	}
	return nil
}

func setVault(c *call, keep string, recipients ...string) error {
	before, _ := c.local.Vault(c.ctx) // a damaged list is replaced like any other
	if err := c.ledger.SetVault(c.ctx, keep, recipients...); err != nil {
		return err
	}
	for _, old := range before.Recipients {
		if !strings.Contains(strings.Join(recipients, "\n"), old) {
			c.say("No longer a recipient: %.80s. Keep its secret key for what the vault has so far.", old)
		}
	}
	return vaultStatus(c)
}

func vaultStatus(c *call) error {
	info, err := c.local.Vault(c.ctx)
	if err != nil {
		return err
	}
	if err := c.warnOfVaultSharing(info.Keep); err != nil {
		return err
	}
	state := "off"
	if info.Keep != record.KeepNothing {
		state = "on"
	}
	err = c.result(info, "The vault is %s, and has the content of %s of tenant %s (%s).",
		state, usertext.Count(info.Steps, "step", "steps"), c.tenant, humanize.IBytes(info.Bytes))
	if err != nil || c.json {
		return err
	}
	lines := []string{"It keeps " + vault.Describe(info.Keep) + "."}
	for _, recipient := range info.Recipients {
		lines = append(lines, "Recipient: "+recipient)
	}
	for _, path := range c.ownVaultKeys() {
		lines = append(lines, "Secret key on this host: "+path)
	}
	for _, line := range lines {
		if err := c.result(nil, "%s", line); err != nil {
			return err
		}
	}
	return nil
}

func (c *call) warnOfVaultSharing(keep string) error {
	sharing, err := c.ledger.TakeUpVault(c.ctx)
	switch {
	case err != nil:
		return err
	case sharing == ledger.VaultUnshared:
		c.say("This setting is this host's own, and other hosts may have another. To give it to all, run `%s`.", c.suggest("vault keep "+keep))
	case sharing != ledger.VaultInStep:
		c.say("Warning: %v", sharing.Err())
	}
	return nil
}
