package cli

import (
	"context"
	"errors"
	"strings"

	"github.com/spf13/cobra"

	"github.com/deedlog/deedlog/internal/cli/command"
	"github.com/deedlog/deedlog/internal/format"
	"github.com/deedlog/deedlog/internal/ledger"
	"github.com/deedlog/deedlog/internal/ledger/keyring"
	"github.com/deedlog/deedlog/internal/ledger/rekey"
	"github.com/deedlog/deedlog/internal/sys/lists"
	"github.com/deedlog/deedlog/record"
)

func (g *globals) trustCommand() *cobra.Command {
	var only bool
	cmd := &cobra.Command{
		Use:   "trust",
		Short: "Print the trust file: the public keys for an auditor",
		Args:  noArgs,
		RunE: g.withLedger(func(c *call) error {
			text, trust, fingerprint, err := c.trust(only)
			if err != nil {
				return err
			}
			if c.json {
				text = append(format.Encode(trust), '\n')
			}
			if _, err := c.cmd.OutOrStdout().Write(text); err != nil {
				return err
			}
			c.say("Fingerprint: %s", fingerprint)
			c.say("Give the auditor this file apart from the evidence, and confirm the fingerprint with them.")
			return nil
		}),
	}
	cmd.Flags().BoolVar(&only, "only-tenant", false,
		"name no other tenant, as the server's trust file does not; it then serves this tenant alone")
	return cmd
}

func (c *call) trust(onlyTenant bool) (text []byte, trust *format.Trust, fingerprint format.Hash, err error) {
	if onlyTenant && c.ledger != nil {
		text, err = c.local.Log().Trust(c.ctx)
	} else {
		text, err = c.to.Trust(c.ctx)
	}
	if err == nil {
		trust, fingerprint, err = format.ParseTrust(text)
	}
	return text, trust, fingerprint, err
}

func (g *globals) keysCommand() *cobra.Command {
	return parent("keys", "Manage the ledger's keys", g.keysListCommand(), g.keysLogCommand(), g.keysRotateCommand(),
		g.keyChangeCommand("add", "Add a key that signs every later checkpoint or seal", "Added the %s key %s.", rekey.Add),
		g.keyChangeCommand("replace", "Retire a checkpoint or seal key, and add a new one in its place",
			"The new %s key is %s.", rekey.Replace),
		g.keyChangeCommand("retire", "Stop using a checkpoint or seal key, and delete it", "Retired the %s key %s.", rekey.Retire),
		g.keysRevokeCommand())
}

func (g *globals) keysListCommand() *cobra.Command {
	keys := listing[record.KeyInfo]{
		header: []any{"ROLE", "KEY", "STATE", "URI"},
		row: func(k record.KeyInfo) []any {
			state := "in use"
			switch {
			case k.Revoked:
				state = "revoked"
			case k.Retired:
				state = "retired"
			case k.Required:
				state = "in use, required"
			}
			return []any{k.Role, k.ID, state, k.URI}
		},
	}
	return &cobra.Command{
		Use:   "list",
		Short: "List the keys that the trust file has",
		Args:  noArgs,
		RunE:  g.withLedger(func(c *call) error { return keys.print(c, lists.Each(c.ledger.Keys())) }),
	}
}

func (g *globals) keysLogCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "log",
		Short: "Print the tenant's log key, as witnesses and other C2SP tools take it",
		Args:  noArgs,
		RunE: g.withLedger(func(c *call) error {
			key, err := c.local.Log().VerifierKey()
			if err != nil {
				return err
			}
			return c.result(map[string]string{"origin": format.Origin(c.ledger.Name(), c.tenant), "key": key}, "%s", key)
		}),
	}
}

type keyChange func(ctx context.Context, l *ledger.Ledger, role, algorithm string) (id string, err error)

func (g *globals) keyChangeCommand(verb, short, done string, change keyChange) *cobra.Command {
	algorithms := strings.Join(format.Algorithms, ", ")
	return &cobra.Command{
		Use:   verb + " (checkpoint | seal) (ALGORITHM | URI)",
		Short: short,
		Long: short + ".\n\nALGORITHM, for a key in a file, is one of " + algorithms + `.
A checkpoint key in a KMS or an HSM is named by its URI, and is never made or deleted:

  awskms:///ARN-OR-ALIAS
  gcpkms://projects/P/locations/L/keyRings/R/cryptoKeys/K/cryptoKeyVersions/N
  azurekms://VAULT.vault.azure.net/KEY[/VERSION]
  pkcs11:token=TOKEN;object=KEY?module-path=MODULE&pin-source=FILE

The trust file requires each checkpoint key in use that is ML-DSA or has a URI.`,
		Example: "  deedlog keys " + verb + " checkpoint ml-dsa-65",
		Args:    command.Args(2, 2, "the role, checkpoint or seal, and a key's URI or the algorithm: one of "+algorithms),
		RunE: g.withLedger(func(c *call) error {
			role, algorithm := c.args[0], strings.TrimSpace(c.args[1])
			if !keyring.IsOffHost(algorithm) {
				algorithm = strings.ToLower(algorithm)
			}
			if err := keyring.CheckChange(role, algorithm); err != nil {
				return usage(err)
			}
			id, err := change(c.ctx, c.ledger, role, algorithm)
			if err != nil {
				return err
			}
			err = c.result(map[string]any{"role": role, "id": id}, done, role, id)
			c.keysChanged()
			isStronger := strings.HasPrefix(algorithm, "ml-dsa") || keyring.IsOffHost(algorithm)
			isRequiredKind := role == string(keyring.Checkpoint) && isStronger
			switch {
			case isRequiredKind && verb == "retire":
				c.say("It no longer requires this key.")
			case isRequiredKind:
				c.say("It requires this key. " +
					"Evidence made earlier verifies under it with a later checkpoint and a proof: see `deedlog prove --help`.")
			}
			return err
		}),
	}
}

func (c *call) keysChanged() {
	c.say("Back up the ledger's folder again. Auditors need the new trust file: %s > trust.json", c.suggest("trust"))
}

func (g *globals) keysRotateCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "rotate",
		Short: "Replace the event key in every tenant",
		Long: `Replace the event key in every tenant, and delete the old one. Recording goes on
meanwhile. If a rotation was interrupted, this finishes it.`,
		Args: noArgs,
		RunE: g.withLedger(func(c *call) error {
			if err := rekey.Rotate(c.ctx, c.ledger); err != nil {
				return err
			}
			_, trust, fingerprint, err := c.trust(false)
			if err != nil {
				return err
			}
			key := trust.EventKeys[len(trust.EventKeys)-1].Key
			err = c.result(map[string]any{"key": key, "trust_fingerprint": fingerprint}, "The event key is now %s.", key)
			c.keysChanged()
			return err
		}),
	}
}

func (g *globals) keysRevokeCommand() *cobra.Command {
	var all bool
	cmd := &cobra.Command{
		Use:   "revoke (--all | KEY...)",
		Short: "Mark keys as stolen",
		Long: `Mark keys as stolen, for good. Under the new trust file, what rests only on a revoked key is not
established until a checkpoint by a key in use covers it.

If the key folder was copied, give --all. It replaces every key that is a file, and revokes the old
ones. A single key is named as in keys list, and must have been replaced.`,
		Example: "  deedlog keys revoke --all\n  deedlog keys revoke ed25519:1f0c9a6e5d3b8c27",
		RunE: g.withLedger(func(c *call) (err error) {
			ids := c.args
			switch {
			case all == (len(ids) > 0):
				return usage(errors.New("give --all if the key folder was copied, or else name keys as `deedlog keys list` does"))
			case all:
				ids, err = rekey.RevokeAll(c.ctx, c.ledger)
			default:
				err = rekey.Revoke(c.ctx, c.ledger, ids...)
			}
			if err != nil {
				return err
			}
			err = c.result(map[string]any{"revoked": ids}, "Revoked %s.", strings.Join(ids, ", "))
			if !all {
				c.say("A thief who also has a checkpoint key in use is not stopped. If the key folder was copied, run `%s`.",
					c.suggest("keys revoke --all"))
			}
			c.keysChanged()
			c.say("Auditors also need this release's verifier or a later one. Give your witnesses the new file too.")
			c.say("Evidence made earlier verifies under it with a later checkpoint and a proof: see `deedlog prove --help`.")
			return err
		}),
	}
	cmd.Flags().BoolVar(&all, "all", false, "replace every key that is a file, and revoke all earlier ones")
	return cmd
}
