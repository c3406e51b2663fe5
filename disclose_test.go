package deedlog

import (
	"bytes"
	"fmt"
	"iter"
	"maps"
	"slices"
	"strings"
	"testing"

	. "github.com/deedlog/deedlog/internal/testkit"
	"github.com/deedlog/deedlog/internal/vault"
	"github.com/deedlog/deedlog/verify"
)

var private = []Step{
	{Kind: Prompt, Key: "0", Content: map[string][]byte{"input": []byte("the password is hunter2"), "source": []byte("a whole line")}},
	{Kind: ToolCall, Key: "1", CallID: "t1", Content: map[string][]byte{"input": {0, 0xff, '\n'}, "command": {}}},
	{Kind: Other, Key: "2", Content: map[string][]byte{"source": []byte("only a line")}},
	{Kind: Approval, Key: "3"},
}

const allOfPrivate = `0 input "the password is hunter2", 1 command "", 1 input "\x00\xff\n"`

func originals(steps ...Step) iter.Seq2[Step, error] {
	return func(yield func(Step, error) bool) {
		for i := 0; i < len(steps) && yield(steps[i], nil); i++ {
			continue
		}
	}
}

// matched discloses, and lists what an auditor then sees against a capsule that
// withholds every step.
func (f *fixture) matched(run *Run, opts DiscloseOptions) string {
	f.t.Helper()
	ev, err := run.Disclose(ctx, opts)
	OK(f.t, err)
	r := f.read(Must(run.Capsule(ctx, CapsuleOptions{Only: "none"})).File, verify.Options{Disclosure: ev.File})
	Equal(f.t, verdict(r), "verified", "the verdict")
	var seen []string
	for _, step := range r.Disclosed {
		for _, role := range slices.Sorted(maps.Keys(step.Content)) {
			seen = append(seen, fmt.Sprintf("%d %s %q", step.Index, role, step.Content[role]))
		}
	}
	return strings.Join(seen, ", ")
}

func refusedDisclosure(t *testing.T, run *Run, opts DiscloseOptions, want string) {
	t.Helper()
	_, err := run.Disclose(ctx, opts)
	Refused(t, hinted(err), want)
}

func TestDisclosingFromTheVault(t *testing.T) {
	f := newFixture(t)
	key := f.vaultOn()
	run := f.sealedRun(RunOptions{}, private...)
	secretKey := bytes.Split(key, []byte("\n"))[1]
	Equal(t, f.onDisk([][]byte{[]byte("hunter2"), secretKey}), 0, "the content and secret keys in the ledger's folder")

	keys := [][]byte{key}
	Equal(t, f.matched(run, DiscloseOptions{Identities: keys}), allOfPrivate, "all of it")
	Equal(t, f.matched(run, DiscloseOptions{Identities: keys, Roles: []string{"source"}}), `0 source "a whole line", 2 source "only a line"`, "one role")

	// A disclosure has the salts of what it opens, and no others.
	salts, _, err := f.engine.Store.Secrets(ctx, "acme", 2)
	OK(t, err)
	file := string(Must(run.Disclose(ctx, DiscloseOptions{Identities: keys, Only: "0"})).File)
	Equal(t, [2]bool{strings.Contains(file, fmt.Sprintf("%x", salts[:32])), strings.Contains(file, fmt.Sprintf("%x", salts[32:]))}, [2]bool{true, false}, "its salts")

	other, _, err := vault.NewIdentity(false)
	OK(t, err)
	refusedDisclosure(t, run, DiscloseOptions{}, "steps 0-1 is in the vault, which needs its secret key\nThe vault opens with --identity")
	refusedDisclosure(t, run, DiscloseOptions{Identities: [][]byte{other}}, "under another key")
	refusedDisclosure(t, run, DiscloseOptions{Identities: keys, Only: "2-3"}, "recorded for steps 2-3; --role source")

	// An entry in the wrong place does not pass for that step's content.
	f.tamper(`UPDATE deedlog_vault SET entry = (SELECT entry FROM deedlog_vault WHERE seq = 3) WHERE seq = 2`)
	run = f.Run("acme", run.ID())
	refusedDisclosure(t, run, DiscloseOptions{Identities: keys}, "step 0 is damaged in the vault")

	f.erase(EraseOptions{Scope: Scope{Run: run.ID()}})
	refusedDisclosure(t, run, DiscloseOptions{Identities: keys, Originals: originals(private...)}, "an erasure destroys the salts")
}

func TestDisclosingFromTheOriginals(t *testing.T) {
	f := newFixture(t)
	run := f.sealedRun(RunOptions{}, private...)
	Equal(t, Must(f.Vault(ctx, "acme")).Steps, 0, "what the vault has by default")
	Equal(t, f.matched(run, DiscloseOptions{Originals: originals(said("a decoy"), private[2], private[1], private[0])}), allOfPrivate, "all of it")
	refusedDisclosure(t, run, DiscloseOptions{}, "steps 0-1 is not in the vault")
	refusedDisclosure(t, run, DiscloseOptions{Originals: originals(said("the password is hunter3"), private[1], private[2])}, "step 0 is not in the vault\nThe given transcripts do not have it")
}

func TestTheVaultIsTurnedOnLaterAndOffAgain(t *testing.T) {
	f := newFixture(t)
	opts := RunOptions{Session: "s"}
	run := f.sealedRun(opts, private...)
	keys := [][]byte{f.vaultOn()}
	held := func(steps ...Step) uint64 {
		_, _, err := f.Record(ctx, "acme", opts, steps...)
		OK(t, err)
		return Must(f.Vault(ctx, "acme")).Steps
	}
	edited := said("the password is hunter3")
	edited.Key = "0"
	Equal(t, held(edited), 0, "the entries after an edited step")
	Equal(t, held(append(private, private...)...), 3, "the entries after the true steps")
	OK(t, f.SetVault(ctx))
	Equal(t, held(said("new")), 3, "the entries with the vault off")
	Equal(t, f.matched(run, DiscloseOptions{Identities: keys}), allOfPrivate, "what it still opens")
}

func TestVaultKeys(t *testing.T) {
	f := newFixture(t)
	var keys [][]byte
	var recipients []string
	for _, postQuantum := range []bool{true, true, false} {
		key, recipient, err := vault.NewIdentity(postQuantum)
		OK(t, err)
		keys, recipients = append(keys, key), append(recipients, recipient)
	}
	Refused(t, f.SetVault(ctx, recipients...), "cannot be used")
	Refused(t, f.SetVault(ctx, string(keys[2])), "that is a secret key")
	OK(t, f.SetVault(ctx, recipients[:2]...))
	run := f.sealedRun(RunOptions{}, private...)
	for _, key := range keys[:2] {
		Equal(t, f.matched(run, DiscloseOptions{Identities: [][]byte{key}}), allOfPrivate, "what either key opens")
	}
	refusedDisclosure(t, run, DiscloseOptions{Identities: [][]byte{[]byte(recipients[2])}}, "holds a public key")
}
