package importer

import (
	"bytes"
	"os"
	"path/filepath"
	"strings"
	"testing"

	. "github.com/deedlog/deedlog/internal/testkit"
	"github.com/deedlog/deedlog/internal/vault"
	"github.com/deedlog/deedlog/record"
	"github.com/deedlog/deedlog/verify"
)

var everyRole = []string{"input", "output", "command", "source"}

// vaultOn returns the identities that open it.
func (f *fixture) vaultOn() [][]byte {
	key, recipient, err := vault.NewIdentity(false)
	OK(f.t, err)
	OK(f.t, f.ledger.SetVault(f.t.Context(), recipient))
	return [][]byte{key}
}

// discloseAll discloses every run, and counts the steps that match an archive.
func (f *fixture) discloseAll(opts record.DiscloseOptions) (files []byte, steps int) {
	ctx, archive := f.t.Context(), f.t.TempDir()
	Must(f.ledger.Export(ctx, archive, record.ExportOptions{WithholdMeta: true}))
	for run, err := range f.ledger.Runs(ctx, "default", record.RunFilter{}) {
		OK(f.t, err)
		ev, err := f.ledger.Run("default", run.ID).Disclose(ctx, opts)
		OK(f.t, err)
		r := Must(verify.Path(ctx, archive, verify.Options{Trust: Must(f.ledger.Trust(ctx)), Disclosure: ev.File}))
		Equal(f.t, r.Verdict, verify.Verified, "the verdict")
		files, steps = append(files, ev.File...), steps+len(r.Disclosed)
	}
	return files, steps
}

func TestRealTranscriptsAreDisclosedAndErased(t *testing.T) {
	f, folder, ctx := newFixture(t), Shared(t, "agents/claude-transcripts"), t.Context()
	Must(Import(ctx, f.local(), []string{folder}, Options{User: "ana@example.com"}))
	fromTranscripts, steps := f.discloseAll(record.DiscloseOptions{Roles: everyRole, Originals: Originals([]string{folder}, Options{})})
	Equal(t, steps, len(f.steps()), "the steps that match")

	keys := f.vaultOn()
	Equal(t, f.paths(folder).Steps, 0, "the steps of a second import")
	fromVault, _ := f.discloseAll(record.DiscloseOptions{Roles: everyRole, Identities: keys})
	Equal(t, bytes.Equal(fromVault, fromTranscripts), true, "the vault gives what the transcripts gave")

	details := []string{"ana@example.com", `"cwd"`, "age-encryption.org"}
	for _, step := range f.steps() {
		details = append(details, step.Nonce)
	}
	erased := Must(f.ledger.Erase(ctx, "default", record.EraseOptions{Scope: record.Scope{Person: "ana@example.com"}}))
	Equal(t, [2]int{int(erased.Events), int(erased.VaultSteps)}, [2]int{steps, steps}, "the erased steps and vault entries")
	OK(t, f.ledger.RotateKey(ctx))
	Equal(t, f.paths(folder).Steps, 0, "the steps of an import after that")
	for _, suffix := range []string{"", "-wal"} {
		stored := string(Must(os.ReadFile(filepath.Join(f.dir, "ledger.db"+suffix))))
		for _, detail := range details {
			Equal(t, strings.Contains(stored, detail), false, "the presence of "+detail)
		}
	}
	f.verifies()
}

func TestDisclosingFromATranscriptThatGrewBetweenImports(t *testing.T) {
	f, lines := newFixture(t), strings.SplitAfter(session, "\n")
	for n := 1; n < len(lines); n++ {
		f.text(strings.Join(lines[:n], ""))
	}
	path := filepath.Join(t.TempDir(), "session.jsonl")
	OK(t, os.WriteFile(path, []byte(session), 0o600))
	_, steps := f.discloseAll(record.DiscloseOptions{Roles: everyRole, Originals: Originals([]string{path}, Options{})})
	Equal(t, [2]int{steps, len(f.steps())}, [2]int{5, 5}, "the steps that match, and all steps")

	keys := f.vaultOn()
	Equal(t, f.paths(path).Steps, 0, "the steps of an import with the vault on")
	_, steps = f.discloseAll(record.DiscloseOptions{Roles: everyRole, Identities: keys})
	Equal(t, [2]int{steps, len(f.steps())}, [2]int{5, 5}, "the steps that the vault gives, and all steps")
}
