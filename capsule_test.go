package deedlog

import (
	"bytes"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/deedlog/deedlog/internal/format"
	"github.com/deedlog/deedlog/internal/merkle"
	. "github.com/deedlog/deedlog/internal/testkit"
	"github.com/deedlog/deedlog/verify"
)

func TestAPartialCapsuleConfirmsNoGuess(t *testing.T) {
	for _, suite := range merkle.Suites {
		f := newFixture(t)
		steps := []Step{{Kind: Prompt, Name: "first"}, {Kind: Approval, Status: "denied"}, {Kind: Prompt, Name: "last"}}
		run := f.sealedRun(RunOptions{Suite: suite.Name}, steps...)
		whole, partial := Must(run.Capsule(ctx, CapsuleOptions{})).File, Must(run.Capsule(ctx, CapsuleOptions{Only: "2,0"})).File
		r := f.read(partial, verify.Options{})
		Equal(t, verdict(r)+" "+format.Ranges(r.Run.Withheld).String(), "verified 1", "the verdict and the withheld steps")

		var all, shown format.Capsule
		var truth format.Step
		OK(t, format.Decode(whole, &all))
		OK(t, format.Decode(partial, &shown))
		OK(t, format.Decode(all.Steps[1].Step, &truth))
		Equal(t, bytes.Contains(partial, []byte("denied")) || bytes.Contains(partial, []byte(truth.Nonce)), false, "the withheld step is in the capsule")

		// The guess has every field right, and tries each nonce that the capsule has
		// or suggests. Only the true one confirms it.
		confirms := func(nonce string) bool {
			guess := format.Step{StepLink: format.StepLink{Run: run.ID(), Index: 1, Kind: "approval", Prev: shown.Steps[0].Leaf, Nonce: nonce}, Status: "denied"}
			return suite.Leaf(format.Encode(guess)) == shown.Steps[1].Leaf
		}
		Equal(t, confirms(truth.Nonce), true, "the guess with the true nonce")
		Equal(t, confirms("") || confirms(strings.Repeat("0", 32)), false, "the guess with no nonce")
		for i := range len(partial) - 32 {
			Equal(t, confirms(strings.ToValidUTF8(string(partial[i:i+32]), "")), false, "the guess with a nonce from the capsule")
		}

		// Nor does the same run in the same place of another ledger give it away.
		twin := Must(newFixture(t).sealedRun(RunOptions{Suite: suite.Name}, steps...).Capsule(ctx, CapsuleOptions{})).File
		Equal(t, bytes.Contains(twin, []byte(truth.Nonce)) || bytes.Contains(twin, []byte(shown.Steps[1].Leaf.String())), false, "the twin has its nonce or leaf")
	}
}

func TestACapsuleHoldsAsTheLogGrows(t *testing.T) {
	f := newFixture(t)
	f.append("acme", 3)
	run := f.sealedRun(RunOptions{}, said("a"), said("b"))
	capsule := Must(run.Capsule(ctx, CapsuleOptions{})).File
	Equal(t, bytes.Contains(capsule, []byte("invoice")), false, "another event is in the capsule")
	cover := f.read(capsule, verify.Options{}).Event.CoverSize

	f.append("acme", 100)
	OK(t, f.RotateKey(ctx))
	Must(f.Erase(ctx, "acme", EraseOptions{Scope: Scope{Run: run.ID()}}))
	later := f.checkpoint("acme")
	Equal(t, verdict(f.read(capsule, verify.Options{})), "verified", "the verdict under the new trust file")
	r := f.read(capsule, f.joined(cover, later))
	Equal(t, verdict(r) == "verified" && r.Event.Confirmed, true, "the later checkpoint confirms it")

	// One that is made for the auditor's checkpoint needs no proof.
	f.append("acme", 1)
	f.checkpoint("acme")
	ev := Must(run.Capsule(ctx, CapsuleOptions{Checkpoint: later}))
	r = f.read(ev.File, verify.Options{Checkpoints: [][]byte{later}})
	Equal(t, r.Event.Confirmed && r.Ranges["acme"].Withheld == 2 && strings.Contains(ev.Warnings[0], "erased steps 0-1"), true, "the capsule of an erased run")
}

func TestCapsulesThatCannotBeMade(t *testing.T) {
	f := newFixture(t)
	f.append("acme", 1)
	early := f.checkpoint("acme")
	run := f.sealedRun(RunOptions{}, said("a"), said("b"))
	open := Must(f.OpenRun(ctx, "acme", RunOptions{}))
	stranger := newFixture(t)
	stranger.append("acme", 9)
	for want, c := range map[string]struct {
		run  *Run
		opts CapsuleOptions
	}{
		"still open":                   {open, CapsuleOptions{}},
		"has no run 1":                 {f.Run("acme", 1), CapsuleOptions{}},
		"steps 0 to 1, and no step 2":  {run, CapsuleOptions{Only: "1-2"}},
		"not a list of step indexes":   {run, CapsuleOptions{Only: "1-0"}},
		"does not cover event":         {run, CapsuleOptions{Checkpoint: early}},
		"not as this ledger signed it": {run, CapsuleOptions{Checkpoint: stranger.checkpoint("acme")}},
	} {
		_, err := c.run.Capsule(ctx, c.opts)
		Refused(t, err, want)
	}
}

func TestDamageIsNeverHandedOverAsEvidence(t *testing.T) {
	for statement, want := range map[string]string{
		`UPDATE deedlog_events SET meta = CAST(replace(meta, 'prompt', 'other') AS BLOB) WHERE seq = 2`: "hash-mismatch at event 2",
		`UPDATE deedlog_events SET meta = NULL, meta_blind = NULL WHERE seq = 2`:                        "meta-missing",
		`UPDATE deedlog_events SET meta = NULL, meta_blind = NULL, erased_by = 4 WHERE seq = 2`:         "meta-missing",
		`DELETE FROM deedlog_events WHERE seq = 2`:                                                      "deedlog check",
	} {
		f := newFixture(t)
		run := f.sealedRun(RunOptions{}, said("a"), said("b"))
		f.checkpoint("acme")
		f.tamper(statement)
		_, err := f.Run("acme", run.ID()).Capsule(ctx, CapsuleOptions{})
		Refused(t, hinted(err), want)
		_, err = f.ProveEvent(ctx, "acme", 2, ProveOptions{})
		Equal(t, err != nil, true, "the refusal of a proof after "+statement)
	}
}

func TestEveryEventAndEveryPairOfCheckpointsIsProven(t *testing.T) {
	f := newFixture(t)
	var notes [][]byte
	for n := range 6 {
		f.append("acme", 1+n%3)
		notes = append(notes, f.checkpoint("acme"))
	}
	for i, later := range notes {
		for _, earlier := range notes[:i] {
			proof := Must(f.ProveConsistency(ctx, "acme", sizeOf(earlier), sizeOf(later), earlier, later)).File
			Equal(t, verdict(f.read(proof, verify.Options{Checkpoints: [][]byte{earlier, later}})), "verified", "the verdict")
		}
	}
	head := sizeOf(notes[5]) + 1
	for seq := uint64(1); seq <= head; seq++ {
		r := f.read(Must(f.ProveEvent(ctx, "acme", seq, ProveOptions{WithholdMeta: true})).File, verify.Options{})
		Equal(t, fmt.Sprint(r.Verdict, r.Event.Seq, r.Event.Meta != nil), fmt.Sprint(verify.Verified, seq, r.Event.Action == "audit.checkpoint"), "the verdict, the event, and its meta")
	}
	for want, sizes := range map[string][2]uint64{"need no proof": {3, 3}, "not from 0": {0, 3}, "not from 4 to 3": {4, 3}, "there is none of 99": {3, 99}} {
		_, err := f.ProveConsistency(ctx, "acme", sizes[0], sizes[1])
		Refused(t, err, want)
	}
	_, err := f.ProveEvent(ctx, "acme", 99, ProveOptions{})
	Refused(t, err, "no event 99")
}

func TestAnExportWithoutMeta(t *testing.T) {
	f := newFixture(t)
	f.append("acme", 1)
	f.sealedRun(RunOptions{}, Step{Kind: ToolCall, Name: "Secret"})
	erased := f.sealedRun(RunOptions{}, said("a"))
	Must(f.PlaceHold(ctx, "acme", Scope{Session: "Secret"}, ""))
	Must(f.Erase(ctx, "acme", EraseOptions{Scope: Scope{Run: erased.ID()}}))
	f.checkpoint("acme")
	g := f.verified(ExportOptions{WithholdMeta: true}).Ranges["acme"]
	Equal(t, [3]uint64{g.Withheld, g.Erased, g.SealedRuns}, [3]uint64{3, 1, 2}, "the withheld and erased events, and the runs")

	var withMeta []string
	text := Must(os.ReadFile(Must(filepath.Glob(filepath.Join(f.root, "export1", "acme", "*.jsonl")))[0]))
	for line := range bytes.Lines(text) {
		e, _, err := format.ParseLine(line)
		if OK(t, err); e.Meta != nil {
			withMeta = append(withMeta, e.Action)
		}
	}
	slices.Sort(withMeta)
	Equal(t, strings.Join(slices.Compact(withMeta), " "), "audit.checkpoint audit.erasure run.open run.seal", "the actions that have meta")
	Equal(t, bytes.Contains(text, []byte("Secret")), false, "a detail is in the archive")
}
