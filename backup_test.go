package deedlog

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"sync"
	"sync/atomic"
	"testing"

	. "github.com/deedlog/deedlog/internal/testkit"
	"github.com/deedlog/deedlog/verify"
)

func TestBackupsWhileRecordingAndRotating(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	f.busy()
	var stop atomic.Bool
	var writing sync.WaitGroup
	writing.Go(func() {
		for i := 0; !stop.Load(); i++ {
			if f.busy(); i < 3 {
				OK(t, f.RotateKey(ctx))
			}
			f.checkpoint("acme")
		}
	})
	var dirs []string
	for range 3 {
		acknowledged, dir := Must(f.Size(ctx, "acme")), f.newPath()
		Equal(t, Must(f.Backup(ctx, dir, BackupOptions{})).Events["acme"] >= acknowledged, true, "the backup has what was acknowledged")
		dirs = append(dirs, dir)
	}
	stop.Store(true)
	writing.Wait()
	for _, dir := range dirs {
		Equal(t, f.restored(t, dir).check(), "verified", "the check of a backup")
	}
}

func TestABackupRecordsOnlyOnceItIsRecovered(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	key, open := f.vaultOn(), f.busy().ID()
	token, _, err := f.CreateToken(ctx, "acme", "ana", "")
	OK(t, err)
	dir := f.newPath()
	Must(f.Backup(ctx, dir, BackupOptions{}))
	_, err = f.Backup(ctx, dir, BackupOptions{})
	Equal(t, errors.Is(err, fs.ErrExist), true, "a second backup there is refused")
	want := f.listings()
	f.append("acme", 2)
	note, archive := f.checkpoint("acme"), f.export(ExportOptions{})

	g := f.restored(t, dir)
	Equal(t, g.listings(), want, "the listings")
	g.refusesToSign()
	Equal(t, g.recover(RecoverOptions{}), "halted acme:unsure beta:unsure", "with nothing")
	Equal(t, g.recover(RecoverOptions{Checkpoints: [][]byte{note}, NothingLater: true}), "halted acme:behind beta:whole", "with a checkpoint")
	Equal(t, g.recover(RecoverOptions{Archives: []string{archive}}), "halted acme:unsure beta:unsure", "with the archive")
	Equal(t, g.recover(RecoverOptions{NothingLater: true}), "recording acme:whole beta:whole", "with the operator's word")

	// What no archive has came with the backup: tokens, salts, the vault and the keys of steps.
	Must(g.engine.Authenticate(ctx, token))
	Must(g.Run("acme", open).Seal(ctx, ""))
	Must(g.Run("acme", open).Disclose(ctx, DiscloseOptions{Identities: [][]byte{key}}))
	_, receipts, err := g.Record(ctx, "acme", RunOptions{Session: "s1"}, Step{Kind: ToolCall, Key: "k"})
	Equal(t, err == nil && receipts[0].Seq == 0, true, "a step is known again")
	g.holds(note)
}

func TestABackupWithoutKeys(t *testing.T) {
	f := newFixture(t)
	f.busy()
	dir := f.newPath()
	Must(f.Backup(ctx, dir, BackupOptions{WithoutKeys: true}))
	Equal(t, len(Must(os.ReadDir(dir))), 1, "the files")
	OK(t, os.CopyFS(filepath.Join(dir, "keys"), os.DirFS(string(f.engine.Keyring))))
	OK(t, os.RemoveAll(filepath.Join(dir, "keys", "postgres")))
	g := f.restored(t, dir)
	_, err := g.Append(ctx, "acme", event("a"))
	Refused(t, hinted(err), "deedlog recover")
	Equal(t, g.recover(RecoverOptions{}), "halted acme:unsure beta:unsure", "with keys of any age")
	Equal(t, g.recover(RecoverOptions{NothingLater: true}), "recording acme:whole beta:whole", "with the operator's word")
}

func TestWhatCameAfterABackupIsNotForkedOrDisowned(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	empty, dir := f.newPath(), f.newPath()
	Must(f.Backup(ctx, empty, BackupOptions{}))
	f.append("acme", 3)
	Must(f.Backup(ctx, dir, BackupOptions{}))
	f.append("acme", 10)
	f.append("later", 1)
	archive := f.export(ExportOptions{})
	Equal(t, Must(f.restored(t, empty).Recover(ctx, RecoverOptions{})).Recording, false, "an empty backup records")

	g, opts := f.restored(t, dir), RecoverOptions{Retire: map[string]string{"acme": "acme2", "later": "later2"}}
	restore := g.backUp()
	_, err := g.Recover(ctx, opts)
	Refused(t, hinted(err), "--no-other-tenant")
	opts.NoOtherTenant = true
	Equal(t, g.recover(opts), "recording acme:retired later:retired", "the recovery")
	_, err = g.Append(ctx, "later", event("a"))
	Refused(t, err, "is retired")
	OK(t, g.RotateKey(ctx))
	Equal(t, verdict(Must(verify.Path(ctx, archive, verify.Options{Trust: Must(g.Trust(ctx))}))), "verified", "the archive that the recovery never saw")
	g.holds()

	// The keys now know that acme went on for an unknown time, and the database is lost again.
	restore()
	again := Must(g.Recover(ctx, RecoverOptions{NothingLater: true})).Tenants[0]
	Equal(t, fmt.Sprintln(again.Tenant, again.State, again.Reached), "acme behind 4\n", "the tenant, after a second restore,")
	opts = RecoverOptions{NothingLater: true, Retire: map[string]string{"acme": "a", "acme2": "b", "later": "c", "later2": "d"}}
	Equal(t, Must(g.Recover(ctx, opts)).Recording, true, "it records")
	OK(t, g.RotateKey(ctx))
	Equal(t, verdict(Must(verify.Path(ctx, archive, verify.Options{Trust: Must(g.Trust(ctx))}))), "verified", "the archive, after that,")
}

func TestDamageIsNotBackedUp(t *testing.T) {
	f := newFixture(t)
	f.append("acme", 3)
	f.checkpoint("acme")
	f.tamper(`UPDATE deedlog_events SET actor = 'other' WHERE seq = 2`)
	parent := f.newPath()
	_, err := f.Backup(ctx, filepath.Join(parent, "backup"), BackupOptions{})
	Refused(t, err, "no backup is made: hash-mismatch at event 2")
	Equal(t, len(Must(os.ReadDir(parent))), 0, "the files left")

	// Asking does not stop the ledger, and retiring the tenant is a way on.
	Equal(t, f.recover(RecoverOptions{}), "recording acme:damaged", "the recovery")
	f.append("acme", 1)
	Equal(t, f.recover(RecoverOptions{Retire: map[string]string{"acme": "acme2"}}), "recording acme:retired", "the retirement")
	Equal(t, len(Must(f.Backup(ctx, f.newPath(), BackupOptions{})).Warnings), 1, "the warnings of the next backup")
	f.reindexed()
	f.holds()
	Equal(t, verdict(Must(f.Check(ctx, CheckOptions{Tenants: []string{"acme"}}))), "failed hash-mismatch@2", "its own check")
}
