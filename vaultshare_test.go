package deedlog

import (
	"context"
	"database/sql"
	"fmt"
	"os"
	"path/filepath"
	"sync"
	"testing"

	"github.com/deedlog/deedlog/internal/ledger"
	. "github.com/deedlog/deedlog/internal/testkit"
	"github.com/deedlog/deedlog/internal/vault"
)

func newRecipient(t *testing.T) string {
	_, recipient, err := vault.NewIdentity(false)
	OK(t, err)
	return recipient
}

// vaultOf words the setting under which a host records.
func vaultOf(host *Ledger) string {
	info := Must(host.Vault(ctx, "acme"))
	return fmt.Sprint(info.Keep, info.Recipients)
}

func keeps(keep string, recipients ...string) string { return fmt.Sprint(keep, recipients) }

func sharingOf(host *Ledger) ledger.VaultSharing { return Must(host.engine.TakeUpVault(ctx)) }

// saveVaultSetting returns a function that puts the database's setting back as it is now.
func (f *fixture) saveVaultSetting() (restore func()) {
	db := Must(sql.Open("pgx", f.url))
	defer db.Close()
	var saved string
	OK(f.t, db.QueryRowContext(ctx, `SELECT vault_setting FROM deedlog_ledger`).Scan(&saved))
	return func() { Must(Exec(f.url, `UPDATE deedlog_ledger SET vault_setting = $1`, saved)) }
}

func TestEachWayOfRecordingTakesUpAnotherHostsVault(t *testing.T) {
	f := postgresFixture(t)
	run := Must(f.OpenRun(ctx, "acme", RunOptions{}))
	ways := map[*Ledger]func(*Ledger) error{
		f.host(t): func(host *Ledger) error {
			_, err := host.Run("acme", run.ID()).Add(ctx, said("added"))
			return err
		},
		f.host(t): func(host *Ledger) error {
			_, _, err := host.Record(ctx, "acme", RunOptions{Session: "s"}, said("recorded"))
			return err
		},
		f.host(t): func(host *Ledger) error {
			return host.Mutate(ctx, "acme", func(_ context.Context, tx *Tx) error {
				_, err := tx.Add(host.Run("acme", run.ID()), said("mutated"))
				return err
			})
		},
	}
	f.vaultOn()
	for host, record := range ways {
		OK(t, record(host))
	}
	kept := func() uint64 { return Must(f.Vault(ctx, "acme")).Steps }
	Equal(t, kept(), 3, "the entries")

	OK(t, f.SetVault(ctx))
	for host, record := range ways {
		Eventually(t, "a host that is open keeps no more", func() bool {
			before := kept()
			OK(t, record(host))
			return kept() == before
		})
	}
}

func TestSomeoneWithTheDatabaseCannotChangeTheVault(t *testing.T) {
	f := postgresFixture(t)
	ours, theirs := newRecipient(t), newRecipient(t)
	OK(t, f.KeepInVault(ctx, KeepCommands, ours))
	other, restore := f.host(t), f.saveVaultSetting()
	for _, edit := range [][2]string{{ours, theirs}, {ours, ours + `","` + theirs}, {"commands", "all"}, {`"version":`, `"version":1`}, {"{", ""}} {
		Must(Exec(f.url, `UPDATE deedlog_ledger SET vault_setting = replace(vault_setting, $1, $2)`, edit[0], edit[1]))
		OK(t, other.engine.PutBackVault(ctx))
		Equal(t, sharingOf(other), ledger.VaultForged, "the standing of "+edit[1])
		Equal(t, vaultOf(other), keeps(KeepCommands, ours), "the setting")
		restore()
	}
	Must(Exec(f.url, `UPDATE deedlog_ledger SET vault_setting = 'damaged'`))
	OK(t, f.KeepInVault(ctx, KeepAll, ours))
	Equal(t, vaultOf(other), keeps(KeepAll, ours), "the setting once it is set again")
}

func TestAnOlderVaultSettingIsRefusedAndReplaced(t *testing.T) {
	f := postgresFixture(t)
	removed, current := newRecipient(t), newRecipient(t)
	toNone := f.saveVaultSetting()
	OK(t, f.SetVault(ctx, removed))
	toOlder := f.saveVaultSetting()
	hostsThatWereDown := []*Ledger{f.host(t), f.host(t)}
	OK(t, f.SetVault(ctx, current))
	for i, rollBack := range []func(){toOlder, toNone} {
		rollBack()
		Equal(t, sharingOf(f.Ledger), ledger.VaultRolledBack, "the standing")
		Equal(t, vaultOf(f.Ledger), keeps(KeepAll, current), "the setting")
		OK(t, f.engine.PutBackVault(ctx))
		Equal(t, vaultOf(hostsThatWereDown[i]), keeps(KeepAll, current), "the setting of a host that was down")
	}
}

func TestAChangeAfterARestoreOutranksThoseThatWereLost(t *testing.T) {
	f := postgresFixture(t)
	wasDown, restore := f.host(t), f.saveVaultSetting()
	f.vaultOn()
	f.vaultOn()
	restore()
	f.setClock("2026-06-03")
	latest := newRecipient(t)
	OK(t, wasDown.SetVault(ctx, latest))
	OK(t, f.engine.PutBackVault(ctx))
	Equal(t, vaultOf(f.Ledger), keeps(KeepAll, latest), "the setting")
}

func TestHostsThatSetTheVaultAtOnceAgree(t *testing.T) {
	f := postgresFixture(t)
	hosts := []*Ledger{f.host(t), f.host(t), f.host(t)}
	var wg sync.WaitGroup
	for _, host := range hosts {
		wg.Go(func() { OK(t, host.SetVault(ctx, newRecipient(t))) })
	}
	wg.Wait()
	for _, host := range hosts {
		Equal(t, sharingOf(host), ledger.VaultInStep, "the standing")
		Equal(t, vaultOf(host), vaultOf(f.Ledger), "the setting")
	}
}

func TestHostsWhoseOldFilesDisagreeKeepThemUntilTheVaultIsSet(t *testing.T) {
	f := postgresFixture(t)
	other := f.host(t)
	write := func(host *Ledger, name, text string) {
		OK(t, os.WriteFile(filepath.Join(string(host.engine.Keyring), name), []byte(text), 0o600))
	}
	right, stale := newRecipient(t), newRecipient(t)
	write(f.Ledger, "vault-commands", right)
	write(other, "vault-recipients", stale)
	Equal(t, sharingOf(other), ledger.VaultUnshared, "the standing")
	Equal(t, vaultOf(other)+vaultOf(f.Ledger), keeps(KeepAll, stale)+keeps(KeepCommands, right), "their settings")

	OK(t, f.KeepInVault(ctx, KeepCommands, right))
	Equal(t, vaultOf(other), keeps(KeepCommands, right), "the shared setting")
	for name, text := range map[string]string{"vault-recipients": stale, "vault-commands": "damaged", "vault-version": "damaged"} {
		write(other, name, text)
		Equal(t, vaultOf(other), keeps(KeepCommands, right), "the setting after an edit of "+name)
	}
	Equal(t, Must(other.engine.Keyring.VaultVersion()), Must(f.engine.Keyring.VaultVersion()), "the version")
}

func TestTheVaultSettingGoesThroughABackupAndBack(t *testing.T) {
	f := postgresFixture(t)
	f.append("acme", 1)
	idle := f.host(t)
	backedUp, later := newRecipient(t), newRecipient(t)
	OK(t, f.SetVault(ctx, backedUp))
	dir := f.newPath()
	Must(idle.Backup(ctx, dir, BackupOptions{}))
	OK(t, f.SetVault(ctx, later))

	restored := Must(Open(ctx, dir, Options{}))
	defer restored.Close()
	Equal(t, vaultOf(restored), keeps(KeepAll, backedUp), "the backup's setting")
	Must(restored.Recover(ctx, RecoverOptions{NothingLater: true}))
	f.closed(func() {
		f.url = f.postgres.Empty()
		Must(restored.Migrate(ctx, f.url, MigrateOptions{}))
	})
	Equal(t, vaultOf(f.Ledger), keeps(KeepAll, later), "the setting of a host that has survived")
}

func TestMigratingSharesTheVaultSetting(t *testing.T) {
	url := SharedPostgres(t).Empty()
	f := sqliteFixture(t)
	recipient := newRecipient(t)
	OK(t, f.KeepInVault(ctx, KeepCommands, recipient))
	Must(f.Migrate(ctx, url, MigrateOptions{}))
	Refused(t, f.SetVault(ctx), "moved to PostgreSQL")
	f.closed(func() {
		f.url = url
		OK(t, os.Remove(filepath.Join(f.dir, "keys", "vault-commands")))
	})
	Equal(t, vaultOf(f.Ledger), keeps(KeepCommands, recipient), "the setting")
}
