package deedlog

import (
	"bytes"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/deedlog/deedlog/internal/format"
	"github.com/deedlog/deedlog/internal/ledger"
	"github.com/deedlog/deedlog/internal/ledger/rekey"
	. "github.com/deedlog/deedlog/internal/testkit"
	"github.com/deedlog/deedlog/verify"
)

// lose deletes the key files that match a pattern.
func (f *fixture) lose(pattern string) {
	f.closed(func() {
		entries := Must(os.ReadDir(filepath.Join(f.dir, "keys")))
		lost := 0
		for _, entry := range entries {
			if Must(filepath.Match(pattern, entry.Name())) {
				OK(f.t, os.Remove(filepath.Join(f.dir, "keys", entry.Name())))
				lost++
			}
		}
		Equal(f.t, lost > 0, true, "a key file matches "+pattern)
	})
}

func (f *fixture) verdictOn(archive string) string {
	return verdict(Must(verify.Path(ctx, archive, verify.Options{Trust: Must(f.Trust(ctx))})))
}

// goesOn requires all that a ledger does with its keys to work.
func (f *fixture) goesOn(tenant string) {
	f.t.Helper()
	Equal(f.t, f.reindexed(), 0, "the wrong rows")
	f.append(tenant, 1)
	f.append("later", 1)
	f.holds()
	OK(f.t, f.RotateKey(ctx))
	f.append(tenant, 1)
	f.holds()
	Must(f.Backup(ctx, f.newPath(), BackupOptions{}))
}

func TestALostEventKeyIsReplaced(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	f.sealedRun(RunOptions{Session: "s"}, said("a"))
	before, note := f.export(ExportOptions{}), f.checkpoint("acme")
	open := Must(f.OpenRun(ctx, "acme", RunOptions{}))
	Must(open.Add(ctx, said("b")))
	lost := Must(f.engine.Keyring.Read()).Current()
	f.lose("event-*")

	_, err := f.Append(ctx, "acme", event("a"))
	Refused(t, hinted(err), "recover --lost-key")
	_, err = f.Backup(ctx, f.newPath(), BackupOptions{})
	Refused(t, err, "would lack the event key")
	Must(f.Backup(ctx, f.newPath(), BackupOptions{WithoutKeys: true}))
	done := Must(f.Recover(ctx, RecoverOptions{}))
	Equal(t, fmt.Sprint(done.Recording, done.LostKeys), "false [event "+lost.ID()+"]", "the recovery without the operator's word")

	Equal(t, f.recover(RecoverOptions{LostKey: true}), "recording acme:whole", "the recovery")
	last := Must(f.engine.Store.Event(ctx, "acme", Must(f.Size(ctx, "acme"))))
	want := format.KeyLossMeta{Key: Must(f.engine.Keyring.Read()).Current(), Lost: lost}
	Equal(t, last.Action+" "+string(last.Meta), "audit.key_loss "+string(format.Encode(want)), "the newest event")
	Equal(t, f.verdictOn(before), "verified", "the earlier export")
	open = f.Run("acme", open.ID())
	Must(open.Seal(ctx, ""))
	Must(open.Capsule(ctx, CapsuleOptions{}))
	Equal(t, Must(f.Erase(ctx, "acme", EraseOptions{Scope: Scope{Session: "s"}})).Events, 1, "the erased events")
	f.holds(note)
	Equal(t, f.verified(ExportOptions{}).Ranges["acme"].KeyLostAt, last.Seq, "the event that the verifier reports")
	f.goesOn("acme")
}

func TestEveryLostKeyHasAWayForward(t *testing.T) {
	t.Parallel()
	for name, lose := range map[string]func(*fixture){
		"all private keys": func(f *fixture) {
			Must(f.AddKey(ctx, "seal", "ecdsa-p256"))
			Must(f.AddKey(ctx, "checkpoint", "ml-dsa-44"))
			f.lose("*.pem")
		},
		"a key that has signed nothing": func(f *fixture) {
			OK(t, f.RotateKey(ctx))
			f.lose("event-*")
		},
		"both keys of a rotation that was cut short": func(f *fixture) {
			public := Must(f.engine.Keyring.BeginRotation())
			OK(t, f.engine.Store.StartTenantsWith(ctx, public.Current(), public.Next))
			Must(rekey.RotateLog(ctx, f.engine.Log("acme"), public))
			f.append("acme", 1)
			f.lose("event-*")
		},
		"a key that replaced a lost one": func(f *fixture) {
			f.lose("event-*")
			f.recover(RecoverOptions{LostKey: true})
			f.lose("event-*")
		},
		"two keys that are newer than the folder": func(f *fixture) {
			restoreKeys := f.backUpKeys()
			for range 2 {
				OK(t, f.RotateKey(ctx))
				f.append("acme", 1)
			}
			restoreKeys()
		},
	} {
		f := newFixture(t)
		f.append("acme", 2)
		f.append("beta", 1)
		note := f.checkpoint("acme")
		lose(f)
		Equal(t, f.recover(RecoverOptions{LostKey: true}), "recording acme:whole beta:whole", "the recovery from losing "+name)
		f.holds(note)
		f.sealedRun(RunOptions{}, said("a"))
		f.goesOn("beta")
	}
}

func TestALostKeyIsNoWayAroundALoss(t *testing.T) {
	f := newFixture(t)
	f.append("acme", 2)
	restore := f.backUp()
	f.append("acme", 2)
	restore()
	f.lose("event-*")
	Equal(t, f.recover(RecoverOptions{LostKey: true}), "halted acme:behind", "the recovery")
	Equal(t, f.recover(RecoverOptions{LostKey: true, Retire: map[string]string{"acme": "acme2"}}), "recording acme:retired", "the retirement")
	Equal(t, f.verified(ExportOptions{Tenants: []string{"acme"}}).Ranges["acme"].ToSeq, 2, "the end of its evidence")
	f.goesOn("acme2")
}

func TestABackupFromBeforeAChangeOfKeys(t *testing.T) {
	t.Parallel()
	for want, replay := range map[string]bool{"recording acme:whole": true, "recording acme:retired": false} {
		f := newFixture(t)
		f.append("acme", 2)
		restore, restoreKeys := f.backUp(), f.backUpKeys()
		old := Must(f.engine.Keyring.Read()).Current()
		OK(t, f.RotateKey(ctx))
		Must(f.ReplaceKey(ctx, "checkpoint", "ed25519"))
		OK(t, f.RevokeKeys(ctx, old.ID()))
		f.append("acme", 2)
		archive, note, trust := f.export(ExportOptions{}), f.checkpoint("acme"), Must(f.Trust(ctx))
		restore()
		restoreKeys()

		opts := RecoverOptions{Archives: []string{archive}}
		_, err := f.Recover(ctx, opts)
		Refused(t, hinted(err), "add --trust")
		live := "acme"
		if !replay {
			live = "acme2"
			opts = RecoverOptions{Checkpoints: [][]byte{note}, Retire: map[string]string{"acme": live}}
		}
		opts.Trust = trust
		done := Must(f.Recover(ctx, opts))
		Equal(t, fmt.Sprint(done.Recording, len(done.LostKeys)), "false 2", "the recovery that learns of the keys")
		opts.LostKey = true
		Equal(t, f.recover(opts), want, "the recovery")

		newest := Must(f.engine.Store.Event(ctx, live, 1))
		Equal(t, ledger.SignedBy(old, newest), replay, "the retired key has signed the first event of "+live)
		Equal(t, Must(f.engine.Keyring.Read()).Trust.Revokes(old), true, "the key is still revoked")
		Equal(t, f.verdictOn(archive), "verified", "the archive from before the loss")
		f.verified(ExportOptions{Tenants: []string{"acme"}})
		f.goesOn(live)
	}
}

func TestTheTrustFileOfOtherKeysIsRefused(t *testing.T) {
	f := newFixture(t)
	f.append("acme", 1)
	_, err := f.Recover(ctx, RecoverOptions{Trust: Must(newFixture(t).Trust(ctx))})
	Refused(t, err, "other event keys")
	done := Must(f.Recover(ctx, RecoverOptions{Trust: Must(f.Trust(ctx)), LostKey: true}))
	Equal(t, fmt.Sprint(done.Recording, done.TrustChanged), "true false", "a recovery with nothing to learn or replace")
}

func TestALostSecretIsReplacedAsItsErrorSays(t *testing.T) {
	f := newFixture(t)
	run := Must(f.OpenRun(ctx, "acme", RunOptions{}))
	Must(run.Add(ctx, said("a")))
	f.closed(func() {
		secret := filepath.Join(f.dir, "keys", "secret")
		OK(t, os.Remove(secret))
		_, err := Open(ctx, f.dir, Options{Postgres: f.url})
		Refused(t, hinted(err), "write 32 random bytes to it, rebuild the indexes, and make new tokens\n`deedlog reindex`")
		OK(t, os.WriteFile(secret, []byte(strings.Repeat("n", 32)), 0o600))
	})
	Equal(t, f.reindexed(), 1, "the rows that are mended")
	Must(f.Run("acme", run.ID()).Seal(ctx, ""))
	f.holds()
}

func TestKeysFromBeforeALostKeysReplacementSaySo(t *testing.T) {
	f := newFixture(t)
	f.append("acme", 2)
	restoreKeys := f.backUpKeys()
	f.lose("event-*")
	f.recover(RecoverOptions{LostKey: true})
	trust := Must(f.Trust(ctx))
	restoreKeys()
	Equal(t, strings.Contains(f.check(), "key-not-pinned"), true, f.check())
	_, err := f.Recover(ctx, RecoverOptions{LostKey: true})
	Refused(t, err, "a lost event key was replaced")
	Equal(t, f.recover(RecoverOptions{LostKey: true, Trust: trust}), "recording acme:whole", "the recovery")
	f.holds()
}

func TestOneTenantsTrustFileRecoversNoLedger(t *testing.T) {
	f := newFixture(t)
	f.append("acme", 1)
	f.append("beta", 1)
	restore := f.backUpAll()
	OK(t, f.RotateKey(ctx))
	partial := Must(f.TenantTrust(ctx, "acme"))
	restore()
	_, err := f.Recover(ctx, RecoverOptions{Trust: partial, LostKey: true})
	Refused(t, err, "does not name tenant beta")
}

func TestALostKeyFolderIsRebuiltFromTheTrustFile(t *testing.T) {
	t.Parallel()
	f, w := oneWitness(t, true)
	f.sealedRun(RunOptions{Session: "s"}, said("a"))
	Must(f.AddKey(ctx, "seal", "ecdsa-p256"))
	before := f.export(ExportOptions{})
	Must(f.RevokeAllKeys(ctx))
	note, trust := f.checkpoint("acme"), Must(f.Trust(ctx))
	f.closed(func() {
		OK(t, os.RemoveAll(filepath.Join(f.dir, "keys")))
		another := bytes.ReplaceAll(trust, []byte(f.Name()), []byte("another"))
		Refused(t, RebuildKeys(ctx, f.dir, another, Options{Postgres: f.url}), "no key folder is made")
		OK(t, RebuildKeys(ctx, f.dir, trust, Options{Postgres: f.url}))
	})
	opts := RecoverOptions{LostKey: true, Trust: trust, Checkpoints: [][]byte{note}, NothingLater: true}
	Equal(t, f.recover(opts), "recording acme:whole", "the recovery")
	Equal(t, Must(f.engine.Keyring.Read()).Trust.WitnessQuorum, 1, "the quorum")
	Equal(t, strings.Contains(f.verdictOn(before), "key-revoked"), true, f.verdictOn(before))
	OK(t, f.Unpin(ctx, w.Key))
	Equal(t, Must(f.Erase(ctx, "acme", EraseOptions{Scope: Scope{Session: "s"}})).Events, 1, "the erased events")
	f.holds(note)
}
