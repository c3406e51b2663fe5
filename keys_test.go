package deedlog

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/deedlog/deedlog/internal/ledger/rekey"
	. "github.com/deedlog/deedlog/internal/testkit"
	"github.com/deedlog/deedlog/verify"
)

func (f *fixture) eventKeyFiles() []string {
	var files []string
	for _, entry := range Must(os.ReadDir(string(f.engine.Keyring))) {
		if Must(filepath.Match("event-*.pem", entry.Name())) {
			files = append(files, filepath.Join(string(f.engine.Keyring), entry.Name()))
		}
	}
	return files
}

func TestRotationWithARunOpenInAnotherProcess(t *testing.T) {
	f := newFixture(t)
	other := f.open()
	defer other.Close()
	run := Must(other.OpenRun(ctx, "acme", RunOptions{}))
	Must(run.Add(ctx, Step{Kind: Prompt}))
	f.append("beta", 3)
	oldTrust, oldArchive := Must(f.Trust(ctx)), f.newPath()
	Must(f.Export(ctx, oldArchive, ExportOptions{}))

	OK(t, f.RotateKey(ctx))
	OK(t, f.RotateKey(ctx))
	Must(run.Add(ctx, Step{Kind: LLMCall}))
	Must(run.Seal(ctx, ""))
	f.append("gamma", 1)
	Equal(t, len(f.verified(ExportOptions{}).Ranges), 3, "the number of tenants")
	Equal(t, len(f.eventKeyFiles()), 1, "the number of private event keys")
	Equal(t, verdict(Must(verify.Path(ctx, oldArchive, verify.Options{Trust: Must(f.Trust(ctx))}))), "verified", "old evidence under the new trust file")

	newArchive := f.newPath()
	Must(f.Export(ctx, newArchive, ExportOptions{Tenants: []string{"acme"}}))
	Equal(t, verdict(Must(verify.Path(ctx, newArchive, verify.Options{Trust: oldTrust}))), "not-established key-not-pinned@4", "new evidence under the old trust file")
}

func TestRotationResumesAfterACrashAtAnyPoint(t *testing.T) {
	for crashAfter := range 5 {
		f := newFixture(t)
		f.append("acme", 2)
		f.append("beta", 3)
		old := f.eventKeyFiles()[0]
		public := Must(f.engine.Keyring.BeginRotation())
		for _, step := range []func(){
			func() { OK(t, f.engine.Store.StartTenantsWith(ctx, public.Current(), public.Next)) },
			func() { Must(rekey.RotateLog(ctx, f.engine.Log("acme"), public)) },
			func() { Must(rekey.RotateLog(ctx, f.engine.Log("beta"), public)) },
			func() { OK(t, os.Remove(old)) },
		}[:crashAfter] {
			step()
		}
		f.closed(func() {})

		_, err := f.Trust(ctx)
		Refused(t, err, "has not finished")
		for _, tenant := range []string{"acme", "beta", "gamma"} {
			f.append(tenant, 1)
			f.checkpoint(tenant)
		}
		Equal(t, f.check(), "verified", "the check meanwhile")
		OK(t, f.RotateKey(ctx))
		Equal(t, len(Must(f.engine.Keyring.Read()).Trust.EventKeys), 2, "the number of keys")
		f.verified(ExportOptions{})
	}
}

func TestAWriterWithoutTheCurrentKeyRefuses(t *testing.T) {
	f := newFixture(t)
	f.append("acme", 1)
	oldKeys := filepath.Join(f.root, "old-keys")
	OK(t, os.CopyFS(oldKeys, os.DirFS(string(f.engine.Keyring))))
	OK(t, f.RotateKey(ctx))

	f.closed(func() { OK(t, os.Remove(f.eventKeyFiles()[0])) })
	_, err := f.Append(ctx, "acme", event("a"))
	Refused(t, err, "is lost, so nothing is signed")
	f.closed(func() {
		OK(t, os.RemoveAll(string(f.engine.Keyring)))
		OK(t, os.Rename(oldKeys, string(f.engine.Keyring)))
	})
	_, err = f.Append(ctx, "acme", event("a"))
	Refused(t, err, "does not have")
	Equal(t, f.actions(), "invoice.approve audit.key_rotation", "the events")
}
