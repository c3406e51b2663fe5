package deedlog

import (
	"errors"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/deedlog/deedlog/internal/format"
	"github.com/deedlog/deedlog/internal/ledger/store"
	. "github.com/deedlog/deedlog/internal/testkit"
)

func TestCheckpointsAreSignedOnlyWhenNeeded(t *testing.T) {
	f := newFixture(t)
	_, err := f.Checkpoint(ctx, "acme", CheckpointOptions{})
	Refused(t, err, "no events")
	f.append("acme", 1)
	Equal(t, string(f.checkpoint("acme")), string(f.checkpoint("acme")), "a repeated checkpoint")
	f.setClock("2026-06-03")
	Equal(t, Must(format.ParseNote(string(f.checkpoint("acme")))).Size, 3, "the size on the next day")
	Equal(t, f.actions(), "invoice.approve audit.checkpoint audit.heartbeat audit.checkpoint", "the events")
}

func TestCheckpointsOnAnInterval(t *testing.T) {
	f := newFixture(t)
	failures := make(chan error, 1)
	timed := Must(Open(ctx, f.dir, Options{Postgres: f.url, now: f.engine.Now, CheckpointInterval: time.Millisecond, CheckpointFailed: func(err error) {
		select {
		case failures <- err:
		default:
		}
	}}))
	defer timed.Close()
	f.append("acme", 1)
	Eventually(t, "a checkpoint comes", func() bool { return f.actions() == "invoice.approve audit.checkpoint" })
	Equal(t, len(failures), 0, "the failures")
	OK(t, os.Rename(string(f.engine.Keyring), string(f.engine.Keyring)+".away"))
	Refused(t, <-failures, string(f.engine.Keyring)) // which of its files depends on the moment
}

func TestARestoredDatabaseRefusesToWrite(t *testing.T) {
	for name, after := range map[string]func(*fixture){
		"a checkpoint": func(f *fixture) { f.append("acme", 2); f.checkpoint("acme") },
		"a rotation":   func(f *fixture) { OK(t, f.RotateKey(ctx)) },
	} {
		f := newFixture(t)
		f.append("acme", 2)
		restore := f.backUp()
		after(f)
		restore()
		_, appendErr := f.Append(ctx, "acme", event("a"))
		_, otherTenantErr := f.Append(ctx, "beta", event("a"))
		_, checkpointErr := f.Checkpoint(ctx, "acme", CheckpointOptions{})
		_, exportErr := f.Export(ctx, f.newPath(), ExportOptions{})
		for _, err := range []error{appendErr, otherTenantErr, checkpointErr, exportErr, f.RotateKey(ctx), f.Mutate(ctx, "acme", nil)} {
			Equal(t, errors.Is(err, ErrStale), true, "ErrStale after "+name)
			Refused(t, err, "old backup")
		}
		Must(f.Trust(ctx))
		Equal(t, f.actions(), "invoice.approve invoice.approve", "the events")
		Equal(t, f.check(), "failed tail-truncated@3", "the check")
	}
}

func TestAForkedDatabaseRefusesToWrite(t *testing.T) {
	f := newFixture(t)
	f.append("acme", 1)
	toFork := f.branchOff(5)
	f.append("acme", 2)
	f.checkpoint("acme")
	toFork()
	_, err := f.Append(ctx, "acme", event("a"))
	Refused(t, err, "not those for which a checkpoint was signed")
	Equal(t, f.check(), "failed log-inconsistent@3", "the check")
}

func TestDamageIsNeverSignedOrExported(t *testing.T) {
	for statement, want := range map[string]string{
		`UPDATE deedlog_events SET meta = '{"total":1}' WHERE seq = 3`: "hash-mismatch@3",
		`UPDATE deedlog_events SET actor = x'ff' WHERE seq = 3`:        "hash-mismatch@3",
		`UPDATE deedlog_events SET sig = zeroblob(64) WHERE seq = 3`:   "event-sig-invalid@3",
		`UPDATE deedlog_events SET nodes = zeroblob(32) WHERE seq = 2`: "log-inconsistent@2",
		`DELETE FROM deedlog_events WHERE seq = 3`:                     "seq-gap@3",
	} {
		f := newFixture(t)
		f.append("acme", 5)
		f.tamper(statement)
		Equal(t, f.check(), "failed "+want, "the check")
		reason, _, _ := strings.Cut(want, "@")
		_, err := f.Checkpoint(ctx, "acme", CheckpointOptions{})
		Refused(t, err, reason)
		Equal(t, Must(f.engine.Keyring.Mark("acme")).Tree.Size(), 0, "the mark")
		path := f.newPath()
		_, err = f.Export(ctx, path, ExportOptions{})
		Refused(t, err, reason)
		Equal(t, len(Must(os.ReadDir(f.root))), 1, "the entries beside the ledger")
	}
}

func TestDamageUnderACheckpointIsNotExported(t *testing.T) {
	f := newFixture(t)
	f.append("acme", 5)
	f.checkpoint("acme")
	f.tamper(`UPDATE deedlog_events SET action = 'invoice.reject' WHERE seq = 2`)
	_, err := f.Export(ctx, f.newPath(), ExportOptions{})
	Refused(t, err, "hash-mismatch at event 2")
	f.verified(ExportOptions{FromSeq: 3})
	f.tamper(`UPDATE deedlog_events SET sig = zeroblob(64) WHERE seq = 4`)
	_, err = f.Export(ctx, f.newPath(), ExportOptions{FromSeq: 3})
	Refused(t, err, "event-sig-invalid at event 4")
}

func TestTheEventsBeforeNewDamageCanBeExported(t *testing.T) {
	f := newFixture(t)
	f.append("acme", 9)
	f.tamper(`UPDATE deedlog_events SET action = 'invoice.reject' WHERE seq = 5`)
	f.verified(ExportOptions{ToSeq: 4})
	_, err := f.Export(ctx, f.newPath(), ExportOptions{FromSeq: 6})
	Refused(t, err, "hash-mismatch at event 5")
	Equal(t, Must(f.engine.Keyring.Mark("acme")).Tree.Size(), 4, "the mark")
}

func TestCheckFindsRecordsHiddenFromTheListings(t *testing.T) {
	for statement, want := range map[string]string{
		`UPDATE deedlog_events SET run = NULL WHERE seq = 2`: "index-mismatch@2",
		`UPDATE deedlog_runs SET session = 'other'`:          "index-mismatch@1",
		`DELETE FROM deedlog_runs`:                           "index-mismatch@0",
		`DELETE FROM deedlog_tenants`:                        "index-mismatch@0",
	} {
		f := newFixture(t)
		_, _, err := f.Record(ctx, "acme", RunOptions{Session: "s"}, Step{Kind: Prompt})
		OK(t, err)
		f.tamper(statement)
		Equal(t, f.check(), "failed "+want, "the check after "+statement)
	}
}

func TestATenantThatLostItsKeyRowIsNotPassedOver(t *testing.T) {
	f := newFixture(t)
	f.append("acme", 1)
	f.tamper(`DELETE FROM deedlog_tenants`)
	_, appendErr := f.Append(ctx, "acme", event("a"))
	_, exportErr := f.Export(ctx, f.newPath(), ExportOptions{})
	for _, err := range []error{appendErr, exportErr, f.RotateKey(ctx)} {
		Refused(t, err, "which key")
	}
	Must(f.Trust(ctx))
}

func TestLostMetaNeedsAnErasure(t *testing.T) {
	f := newFixture(t)
	f.append("acme", 3)
	OK(t, f.engine.Log("acme").Write(ctx, func(tx *store.Tx) error {
		tx.Append(store.Draft{Subject: format.Upkeep(format.ActionErasure), Meta: format.Encode(format.Erasure{Seqs: [][2]uint64{{1, 1}}, Reason: "request"})})
		return nil
	}))
	const erase = `UPDATE deedlog_events SET meta = NULL, meta_blind = NULL, erased_by = $1 WHERE seq = $2`
	f.tamper(erase, 4, 1)
	Equal(t, f.verified(ExportOptions{}).Ranges["acme"].Erased, 1, "the erased events")
	Equal(t, f.verified(ExportOptions{ToSeq: 3}).Ranges["acme"].Withheld, 1, "the withheld events")
	Equal(t, f.check(), "verified", "the check")
	for _, by := range []any{nil, 3, 4, 99} {
		f.tamper(erase, by, 2)
		Equal(t, f.check(), "failed meta-missing@2", "the check")
		_, err := f.Export(ctx, f.newPath(), ExportOptions{ToSeq: 2})
		Refused(t, err, "meta-missing at event 2")
	}
}
