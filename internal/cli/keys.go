package cli

import (
	"errors"

	"github.com/spf13/cobra"

	"github.com/deedlog/deedlog/internal/format"
)

func (g *globals) trustCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "trust",
		Short: "Print the trust file: the public keys for an auditor",
		Args:  noArgs,
		RunE: g.withLedger(func(c *call) error {
			text, trust, fingerprint, err := c.trust()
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
}

func (c *call) trust() (text []byte, trust *format.Trust, fingerprint format.Hash, err error) {
	if text, err = c.ledger.Trust(c.ctx); err == nil {
		trust, fingerprint, err = format.ParseTrust(text)
	}
	return text, trust, fingerprint, err
}

func (g *globals) keysCommand() *cobra.Command {
	keys := &cobra.Command{
		Use:   "keys",
		Short: "Manage the ledger's keys",
		Args:  noArgs,
		RunE:  func(*cobra.Command, []string) error { return errors.New("name what to do: rotate") },
	}
	keys.AddCommand(&cobra.Command{
		Use:   "rotate",
		Short: "Replace the event key in every tenant",
		Long: `Replace the event key in every tenant, and delete the old one. Recording goes on
meanwhile. If a rotation was interrupted, this finishes it.`,
		Args: noArgs,
		RunE: g.withLedger(func(c *call) error {
			if err := c.ledger.RotateKey(c.ctx); err != nil {
				return err
			}
			_, trust, fingerprint, err := c.trust()
			if err != nil {
				return err
			}
			key := trust.EventKeys[len(trust.EventKeys)-1].Key
			err = c.result(map[string]any{"key": key, "trust_fingerprint": fingerprint}, "The event key is now %s.", key)
			c.say("Back up the ledger's folder again. Auditors need the new trust file: %s > trust.json", c.suggest("trust"))
			return err
		}),
	})
	return keys
}
