package cli

import (
	"cmp"
	"crypto/rand"
	"errors"
	"fmt"
	"path/filepath"
	"strings"

	"github.com/spf13/cobra"

	"github.com/deedlog/deedlog/internal/cli/command"
	"github.com/deedlog/deedlog/internal/ledger"
	"github.com/deedlog/deedlog/internal/ledger/recovery"
	"github.com/deedlog/deedlog/internal/sys/errkind"
	"github.com/deedlog/deedlog/internal/sys/lists"
	"github.com/deedlog/deedlog/record"
)

func (g *globals) recoverCommand() *cobra.Command {
	var opts record.RecoverOptions
	var checkpoints, retire []string
	var trust string
	cmd := &cobra.Command{
		Use:   "recover [ARCHIVE...]",
		Short: "Go on after a restore, without signing a second history",
		Long: `Verify a restored ledger, put back the events that archives have beyond it, and compare each
tenant with every checkpoint that is known. It asks the ledger's witnesses, and reads its published
tiles and its buckets. The ledger records again once all tenants are whole or retired. Stop all
writers first. It can be run again.

A retired tenant takes no more events, for good. The first event of a new one records the size
and root that it had reached.`,
		Example: `  deedlog recover
  deedlog recover evidence.zip --checkpoint newest.checkpoint
  deedlog recover --checkpoint newest.checkpoint --trust trust.json --nothing-later --retire default
  deedlog recover --lost-key`,
		RunE: g.run(func(c *call) (err error) {
			if c.cmd.Flags().Changed("tenant") {
				return usage(errors.New("a recovery is of all tenants, so leave out --tenant"))
			}
			if trust != "" {
				opts.Trust, _, err = readTrust(trust)
				if err != nil {
					return err
				}
			}
			if err := c.rebuildLostKeys(opts); err != nil {
				return err
			}
			// A file that cannot be read is passed on as an empty note. Recover refuses that, and remembers the others.
			var unreadable error
			for _, path := range checkpoints {
				note, err := command.ReadFile("checkpoint", path, command.Small)
				if unreadable == nil {
					unreadable = err
				}
				opts.Checkpoints = append(opts.Checkpoints, note)
			}
			opts.Archives = c.args
			opts.Retire = parseRetirements(retire)
			return c.opened(func(c *call) error { return runRecovery(c, opts, unreadable) })
		}),
	}
	flags := cmd.Flags()
	flags.StringArrayVar(&checkpoints, "checkpoint", nil, "a checkpoint `FILE` that was handed out; may be repeated")
	flags.StringArrayVar(&opts.Tiles, "tiles", nil,
		"also read the tiles in this `PLACE`: a folder, s3://BUCKET/PREFIX or a URL; may be repeated")
	flags.Var(nonEmpty(&trust), "trust", "the newest trust `FILE` that was handed out, from which older keys learn of later ones")
	flags.BoolVar(&opts.LostKey, "lost-key", false, "state that no copy is left of the private keys that are missing, and replace them")
	flags.BoolVar(&opts.Snapshot, "snapshot", false,
		"state that the ledger is a copy that deedlog did not make, so that it is treated as a backup; give it once")
	flags.BoolVar(&opts.NothingLater, "nothing-later", false,
		"state that no checkpoint and no key exists beyond those that you give and the keys know")
	flags.BoolVar(&opts.NoOtherTenant, "no-other-tenant", false, "with --retire of every tenant, state that the ledger never had another")
	flags.StringArrayVar(&retire, "retire", nil, "end this `TENANT[=SUCCESSOR]` for good, and start a new one; may be repeated")
	return cmd
}

// parseRetirements returns the successor of each tenant that --retire names.
func parseRetirements(values []string) map[string]string {
	successors := map[string]string{}
	for _, text := range values {
		tenant, successor, named := strings.Cut(text, "=")
		if !named {
			// A random name, since a tenant that was lost may have had any other.
			successor = fmt.Sprintf("%.56s-%s", tenant, strings.ToLower(rand.Text()[:6]))
		}
		successors[tenant] = successor
	}
	return successors
}

// rebuildLostKeys makes a key folder for a database that has none, if the flags ask for that.
func (c *call) rebuildLostKeys(opts record.RecoverOptions) error {
	hasDatabase := c.db != "" || exists(filepath.Join(c.dir, "ledger.db"))
	hasKeys := exists(filepath.Join(c.dir, "keys"))
	asked := opts.LostKey && opts.Trust != nil
	if !asked || !hasDatabase || hasKeys {
		return nil
	}
	if err := recovery.RebuildKeys(c.ctx, c.dir, opts.Trust, ledger.Options{Postgres: c.db}); err != nil {
		return err
	}
	c.say("Made a new key folder from the trust file. No earlier token works with it.")
	c.say("Its vault keeps nothing of later steps until you run `%s`.", c.suggest("vault keep commands"))
	return nil
}

// runRecovery gives unreadable as the reason if the ledger refuses its input.
func runRecovery(c *call, opts record.RecoverOptions, unreadable error) error {
	bar := command.NewBar(c.cmd, "Recovering")
	opts.Progress = bar.Set
	done, err := recovery.Recover(c.ctx, c.ledger, opts)
	bar.Close()
	c.warn(done.Warnings)
	if errkind.Of(err) == errkind.Invalid {
		if unreadable != nil {
			return unreadable
		}
		return usage(err)
	}
	if err != nil {
		return err
	}
	return c.printRecovered(done)
}

var recoveryAdvice = map[string]string{
	"behind":  "Tenant %[1]s has lost events. Name archives that have them, restore a newer backup, or add --retire %[1]s",
	"forked":  "Tenant %[1]s has other events than it once had. Restore another backup, or add --retire %[1]s",
	"damaged": "Tenant %[1]s is damaged. Restore another backup, or add --retire %[1]s",
	"unsure": "Tenant %[1]s may have signed more since the backup. Unless keys/ is the original and no copy, " +
		"give the newest checkpoint that the auditor or anyone else has, and the newest trust file with --trust. " +
		"Then add --nothing-later. " +
		"If you cannot be sure, --retire every tenant, as --retire %[1]s, and add --no-other-tenant",
}

func (c *call) printRecovered(done record.Recovered) (err error) {
	if c.json {
		err = command.JSON(c.cmd.OutOrStdout(), done)
	} else {
		err = listing[record.RecoveredTenant]{
			none:   "events",
			header: []any{"TENANT", "STATE", "EVENTS", "REPLAYED", "REACHED", "SUCCESSOR"},
			row: func(t record.RecoveredTenant) []any {
				return []any{t.Tenant, t.State, t.Events, t.Replayed, t.Reached, t.Successor}
			},
		}.print(c, lists.Each(done.Tenants, nil))
	}
	var advice string
	for _, t := range done.Tenants {
		if t.Successor != "" {
			c.say("Tenant %s is retired. Give its hooks and commands --tenant %s, make new tokens, and tell the auditor.",
				t.Tenant, t.Successor)
			continue
		}
		if text, ok := recoveryAdvice[t.State]; ok {
			advice += "\n" + fmt.Sprintf(text, t.Tenant)
		}
	}
	if done.TrustChanged && len(done.LostKeys) == 0 {
		c.keysChanged()
	}
	if len(done.LostKeys) > 0 {
		lost := fmt.Errorf("the key folder lacks the private half of: %s\n"+
			"Restore the files from a newer backup or another host. If no copy is left, add --lost-key%s",
			strings.Join(done.LostKeys, ", "), advice)
		return errors.Join(err, lost)
	}
	if !done.Recording {
		advice = cmp.Or(advice, "\nIf it started no tenant after the backup, add --nothing-later")
		return errors.Join(err, errors.New("the ledger takes no event yet"+advice))
	}
	if advice != "" {
		return errors.Join(err, errors.New("the ledger goes on recording, and is not whole"+advice))
	}
	c.say("The ledger records again. Repeat any erasure, hold or revocation of a token that is not among its events.")
	return err
}
