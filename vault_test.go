package deedlog

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/deedlog/deedlog/internal/format"
	"github.com/deedlog/deedlog/internal/ledger"
	. "github.com/deedlog/deedlog/internal/testkit"
	"github.com/deedlog/deedlog/internal/vault"
	"github.com/deedlog/deedlog/internal/vault/reading"
)

// keepCommands returns the file of the secret key.
func (f *fixture) keepCommands() []byte {
	key, recipient, err := vault.NewIdentity(false)
	OK(f.t, errors.Join(err, f.KeepInVault(ctx, KeepCommands, recipient)))
	return key
}

func ran(command string) Step {
	return Step{Kind: ToolCall, Key: command, CallID: command, Content: map[string][]byte{"command": []byte(command), "input": []byte("hush")}}
}

// texts reads the steps at seqs as one reading, and lists what it gives of each.
func (f *fixture) texts(key []byte, search string, seqs ...uint64) string {
	from := Must(f.engine.Tenant("acme", ledger.Host())).ReadVault(format.ReadSearch, "ana", "pc")
	opts := reading.Options{Identities: Must(vault.ParseIdentities(key)), Roles: []string{"command", "input"}, Search: reading.NewNeedle(search)}
	items := func(yield func(uint64, error) bool) {
		for _, seq := range seqs {
			if !yield(seq, nil) {
				return
			}
		}
	}
	var all []string
	for item, err := range reading.Each(ctx, from, opts, items, func(seq uint64) []uint64 { return []uint64{seq} }) {
		OK(f.t, err)
		for _, text := range item.Texts {
			all = append(all, text.Text)
		}
		if item.Failed != nil {
			all = append(all, "FAILED")
		}
		if item.OtherKey != nil {
			all = append(all, "OTHER")
		}
	}
	return strings.Join(all, " ")
}

func (f *fixture) readings() (metas string) {
	for e, err := range f.Events(ctx, "acme", EventFilter{Action: format.ActionVaultRead}) {
		OK(f.t, err)
		metas += e.TargetKind + string(e.Meta)
	}
	return metas
}

func TestTheLevelsOfTheVault(t *testing.T) {
	f := newFixture(t)
	Equal(t, Must(f.Vault(ctx, "acme")).Keep, KeepNothing, "the level of a new ledger")
	key := f.keepCommands()
	recipients := Must(f.Vault(ctx, "acme")).Recipients
	_, err := os.Stat(filepath.Join(f.dir, "keys", "vault-recipients"))
	Equal(t, os.IsNotExist(err), true, "whether the file that means all content is absent")
	Refused(t, f.KeepInVault(ctx, KeepAll), "needs a recipient")
	Refused(t, f.KeepInVault(ctx, KeepNothing, recipients...), "takes no recipient")
	Refused(t, f.KeepInVault(ctx, "some", recipients...), "use nothing, commands or all")

	run := Must(f.OpenRun(ctx, "acme", RunOptions{}))
	for _, level := range []string{KeepCommands, KeepAll, KeepCommands} {
		OK(t, f.KeepInVault(ctx, level, recipients...))
		Equal(t, Must(f.Vault(ctx, "acme")).Keep, level, "the level")
		step := ran(level)
		step.Key = ""
		Must(run.Add(ctx, said("prompt"), step))
	}
	OK(t, f.SetVault(ctx))
	Must(run.Add(ctx, ran("unkept")))
	Equal(t, f.texts(key, "", 2, 3, 4, 5, 6, 7, 8), "commands prompt all hush commands", "what the vault has")
}

func TestRecordingAgainFillsTheVaultUpToItsLevel(t *testing.T) {
	f := newFixture(t)
	again := func(steps ...Step) {
		_, _, err := f.Record(ctx, "acme", RunOptions{Session: "s"}, steps...)
		OK(t, err)
	}
	long := strings.Repeat("x", 64<<10)
	steps := []Step{ran("one"), ran("two")}
	steps[1].Content["command"] = []byte(long)
	again(steps...)
	key := f.keepCommands()
	edited := ran("other")
	edited.Key = "one"
	again(edited)
	Equal(t, f.texts(key, "", 2, 3), "", "the vault after an edited step")
	again(steps...)
	Equal(t, f.texts(key, "", 2, 3), "one "+long, "the vault of commands")

	OK(t, f.SetVault(ctx, Must(f.Vault(ctx, "acme")).Recipients...))
	again(steps...)
	Equal(t, f.texts(key, "", 2, 3), "one hush "+long+" hush", "the vault of all content")
	f.vaultOn()
	again(steps...)
	f.keepCommands()
	again(steps...)
	Equal(t, f.texts(key, "ONE", 2, 3), "one hush", "whole entries, after other recipients and another level")
}

func TestDisclosingWhatAVaultOfCommandsHas(t *testing.T) {
	f := newFixture(t)
	keys := [][]byte{f.keepCommands()}
	run := f.sealedRun(RunOptions{}, said("prompt"), ran("ls"))
	refusedDisclosure(t, run, DiscloseOptions{Identities: keys, Only: "0-1"}, "step 0 is not in the vault")
	refusedDisclosure(t, run, DiscloseOptions{Identities: keys, Only: "1", Roles: []string{"input"}}, "has only the command")
	Equal(t, f.matched(run, DiscloseOptions{Only: "0", Identities: keys, Originals: originals(said("prompt"))}), `0 input "prompt"`, "a prompt")
	Equal(t, f.readings(), "", "the readings so far")

	Has(t, Must(run.Disclose(ctx, DiscloseOptions{Identities: keys})).Warnings[0], "steps 0-1 that the vault has not kept")
	Has(t, f.readings(), `"kind":"disclosure","seqs":[[3,3]],"steps":1}`)
	Equal(t, f.matched(run, DiscloseOptions{Identities: keys}), `1 command "ls"`, "the whole run")
	both := DiscloseOptions{Identities: keys, Originals: originals(said("prompt"), ran("ls"))}
	Equal(t, f.matched(run, both), `0 input "prompt", 1 command "ls", 1 input "hush"`, "the run with its originals")
}

func TestAReadingIsOneEventWhateverItFinds(t *testing.T) {
	f := newFixture(t)
	key := f.keepCommands()
	f.sealedRun(RunOptions{}, ran("one"), said("prompt"), ran("two"))
	other, _, err := vault.NewIdentity(false)
	OK(t, err)
	Equal(t, f.texts(other, "", 2, 3, 4)+f.texts(key, "", 1, 3), "OTHER OTHER", "what is read without opening anything")
	Equal(t, f.readings(), "", "the readings")

	const meta = `{"account":"ana","host":"pc","kind":"search","seqs":[[2,2],[4,4]],"steps":2}`
	Equal(t, f.texts(append(other, key...), "TWO", 4, 3, 2), "two", "what a search finds")
	Equal(t, f.texts(key, "absent", 2, 3, 4), "", "what another finds")
	Equal(t, f.readings(), meta+meta, "the readings")

	many := make([]uint64, 25_000)
	many[0], many[24_999] = 2, 4
	head := Must(f.Size(ctx, "acme"))
	Equal(t, f.texts(key, "", many...), "one two", "what a long reading gives")
	Equal(t, f.readings(), meta+meta+fmt.Sprintf(`{"account":"ana","host":"pc","kind":"search","seqs":[[1,%d]]}`, head), "the readings")
	Equal(t, verdict(f.verified(ExportOptions{})), "verified", "the verdict")
}

func TestTheDatabaseAloneCannotPlantAText(t *testing.T) {
	for _, rewrites := range []string{"entry", "meta", "hash"} {
		t.Run(rewrites, func(t *testing.T) {
			f := newFixture(t)
			key := f.keepCommands()
			f.sealedRun(RunOptions{}, ran("one"), ran("two"))
			recipients := Must(vault.ParseRecipients([]byte(Must(f.Vault(ctx, "acme")).Recipients[0])))
			row := Must(f.engine.Log("acme").Event(ctx, 2))
			planted := []byte("planted")
			f.tamper(fmt.Sprintf("UPDATE deedlog_vault SET entry = %s WHERE seq = 2", blob(Must(recipients.Encrypt(map[string][]byte{"command": planted})))))
			if rewrites != "entry" {
				old := vault.CommitmentsOf(row.Meta, row.Salts)["command"]
				row.Meta = []byte(strings.Replace(string(row.Meta), fmt.Sprintf("%x", old.Hash[:]), hexOf(format.Commit(old.Salt, planted)), 1))
				Equal(t, vault.CommitmentsOf(row.Meta, row.Salts)["command"].OpensWith(planted), true, "whether the new meta commits to the text")
				f.tamper(fmt.Sprintf("UPDATE deedlog_events SET meta = '%s' WHERE seq = 2", row.Meta))
			}
			if rewrites == "hash" {
				hash, digest := row.ComputeHash(), row.MetaDigest()
				f.tamper(fmt.Sprintf("UPDATE deedlog_events SET hash = %s, meta_digest = %s WHERE seq = 2", blob(hash[:]), blob(digest[:])))
			}
			Equal(t, f.texts(key, "", 2, 3), "FAILED two", "what is shown")
			Equal(t, f.texts(key, "planted", 2, 3), "FAILED", "what a search finds")
		})
	}
}

func hexOf(h format.Hash) string { return fmt.Sprintf("%x", h[:]) }

func blob(data []byte) string {
	if OnPostgres() {
		return fmt.Sprintf("decode('%x', 'hex')", data)
	}
	return fmt.Sprintf("unhex('%x')", data)
}

func TestTextOutlastsARotationAndNotAnErasure(t *testing.T) {
	f := newFixture(t)
	key := f.keepCommands()
	first := f.sealedRun(RunOptions{}, ran("one"))
	OK(t, f.RotateKey(ctx))
	second := f.sealedRun(RunOptions{}, ran("two"))
	Equal(t, f.texts(key, "", first.ID()+1, second.ID()+1), "one two", "the texts")
	Must(f.Erase(ctx, "acme", EraseOptions{Scope: Scope{Run: first.ID()}}))
	Equal(t, f.texts(key, "", first.ID()+1, second.ID()+1), "two", "the texts after the erasure")
	Equal(t, Must(f.Vault(ctx, "acme")).Steps, 1, "the entries")
}
