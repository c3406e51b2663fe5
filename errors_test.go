package deedlog

import (
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"

	. "github.com/deedlog/deedlog/internal/testkit"
	"github.com/deedlog/deedlog/verify"
)

func errorOf[T any](_ T, err error) error { return err }

func TestErrorsAreTyped(t *testing.T) {
	f := newFixture(t)
	open := Must(f.OpenRun(ctx, "acme", RunOptions{}))
	hold := Must(f.PlaceHold(ctx, "acme", Scope{}, ""))
	Must(f.LiftHold(ctx, "acme", hold, ""))
	archive := f.newPath()
	Must(f.Export(ctx, archive, ExportOptions{}))
	reportOf := func(path string, trust []byte, period string) error {
		return errorOf(ReportEvidence(ctx, "", path, verify.Options{Trust: trust}, io.Discard, ReportOptions{Period: period}))
	}
	trust := Must(f.Trust(ctx))
	kinds := map[error]map[string]error{
		ErrNotFound: {
			"a tenant":           errorOf(f.Checkpoint(ctx, "beta", CheckpointOptions{})),
			"an event":           errorOf(f.ProveEvent(ctx, "acme", 99, ProveOptions{})),
			"a run":              errorOf(f.Run("acme", 99).Add(ctx, said("a"))),
			"a run to prove":     errorOf(f.Run("acme", 99).Capsule(ctx, CapsuleOptions{})),
			"a session":          errorOf(f.Session(ctx, "acme", "none")),
			"a session to erase": errorOf(f.Erase(ctx, "acme", EraseOptions{Scope: Scope{Session: "none"}})),
			"a hold":             errorOf(f.LiftHold(ctx, "acme", 99, "")),
			"a token":            errorOf(f.RevokeToken(ctx, "acme", "tok-none")),
			"a key":              f.RevokeKeys(ctx, "ed25519:00"),
			"a key of this sort": errorOf(f.RetireKey(ctx, "seal", "ml-dsa-44")),
			"a pin":              f.Unpin(ctx, "none"),
		},
		ErrInvalid: {
			"a trust file":        reportOf(archive, []byte("text"), ""),
			"a report's period":   reportOf(archive, trust, "June"),
			"what is no evidence": reportOf("LICENSE", trust, ""),
			"a tenant's name":     errorOf(f.Size(ctx, "../acme")),
			"an event":            errorOf(f.Append(ctx, "acme", Event{})),
			"a step":              errorOf(open.Add(ctx, Step{Kind: "none"})),
			"a period":            errorOf(f.Export(ctx, f.newPath(), ExportOptions{Period: "June"})),
			"an erasure":          errorOf(f.Erase(ctx, "acme", EraseOptions{})),
			"a service":           TSA{}.Check(),
			"a recipient":         f.SetVault(ctx, "none"),
			"an algorithm":        errorOf(f.AddKey(ctx, "seal", "rsa")),
		},
		ErrConflict: {
			"a path that is taken":   errorOf(f.Export(ctx, archive, ExportOptions{})),
			"the seal of no step":    errorOf(open.Seal(ctx, "")),
			"an open run's capsule":  errorOf(open.Capsule(ctx, CapsuleOptions{})),
			"a hold that was lifted": errorOf(f.LiftHold(ctx, "acme", hold, "")),
			"a key that is there":    errorOf(f.AddKey(ctx, "checkpoint", "ed25519")),
		},
	}
	for want, failures := range kinds {
		for name, err := range failures {
			for kind := range kinds {
				if errors.Is(err, kind) != errors.Is(want, kind) {
					t.Errorf("the error for %s is %v, want only %q", name, err, want)
				}
			}
		}
	}
}

// The way out must not get lost where an error becomes a sentence in a result.
func TestWarningsAndFindingsKeepTheirHints(t *testing.T) {
	says := func(sentences any, want string) {
		t.Helper()
		if text := fmt.Sprint(sentences); !strings.Contains(text, want) {
			t.Errorf("%s does not say %q", text, want)
		}
	}
	f := newFixture(t)
	f.append("acme", 1)
	f.tamper(`DELETE FROM deedlog_tenants`)
	says(Must(f.Check(ctx, CheckOptions{})).Findings, "run `deedlog reindex`")

	f = newFixture(t)
	f.sealedRun(RunOptions{}, said("a"))
	f.tamper(`DELETE FROM deedlog_events WHERE seq > 1`)
	says(Must(f.Recover(ctx, RecoverOptions{})).Warnings, "or retire the tenant with `deedlog recover`")

	f = newFixture(t)
	f.append("acme", 1)
	OK(t, os.Remove(Must(filepath.Glob(filepath.Join(f.root, "*", "keys", "checkpoint-*.pem")))[0]))
	says(Must(f.Backup(ctx, f.newPath(), BackupOptions{WithoutKeys: true})).Warnings, "run `deedlog recover --lost-key`")
}
