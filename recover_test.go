package deedlog

import (
	"cmp"
	"errors"
	"fmt"
	"strings"
	"testing"

	"github.com/deedlog/deedlog/internal/format"
	"github.com/deedlog/deedlog/internal/ledger/erase"
	. "github.com/deedlog/deedlog/internal/testkit"
	"github.com/deedlog/deedlog/verify"
)

func (f *fixture) recover(opts RecoverOptions) string {
	f.t.Helper()
	done, err := f.Recover(ctx, opts)
	OK(f.t, err)
	text := map[bool]string{true: "recording", false: "halted"}[done.Recording]
	for _, t := range done.Tenants {
		text += " " + t.Tenant + ":" + t.State
	}
	if !done.Recording {
		f.refusesToSign()
	}
	return text
}

// refusesToSign tries each way to a signature, in this process and in a new one.
func (f *fixture) refusesToSign() {
	f.t.Helper()
	other := f.open()
	defer other.Close()
	for _, l := range []*Ledger{f.Ledger, other} {
		_, appendErr := l.Append(ctx, "unseen", event("a"))
		_, checkpointErr := l.Checkpoint(ctx, "acme", CheckpointOptions{})
		_, exportErr := l.Export(ctx, f.newPath(), ExportOptions{Tenants: []string{"acme"}})
		_, backupErr := l.Backup(ctx, f.newPath(), BackupOptions{})
		for _, err := range []error{appendErr, checkpointErr, exportErr, backupErr, l.RotateKey(ctx)} {
			Equal(f.t, errors.Is(err, ErrStale), true, "ErrStale, in "+cmp.Or(err, errors.New("no error")).Error())
		}
	}
}

func (f *fixture) export(opts ExportOptions) string {
	path := f.newPath() + ".zip"
	Must(f.Export(ctx, path, opts))
	return path
}

// holds requires a new export to be one history with checkpoints that were handed out.
func (f *fixture) holds(notes ...[]byte) {
	f.t.Helper()
	Equal(f.t, f.check(), "verified", "the check")
	var tenants []string
	if len(notes) > 0 {
		tenants = Must(f.Tenants(ctx))
	}
	f.verified(ExportOptions{Checkpoints: notes, Tenants: tenants})
}

func TestReplayAfterAStaleRestore(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	first := f.busy().ID()
	restore := f.backUp()
	Must(f.Run("acme", first).Add(ctx, said("more")))
	f.busy()
	f.append("gamma", 1001)
	early := f.export(ExportOptions{SegmentEvents: 100})
	Must(f.Erase(ctx, "acme", EraseOptions{Scope: Scope{Session: "s1"}}))
	OK(t, f.RotateKey(ctx))
	open := f.busy().ID()
	want, note := f.listings(), f.checkpoint("acme")
	acme, others := f.export(ExportOptions{Tenants: []string{"acme"}, FromSeq: 30, SegmentEvents: 7}), f.export(ExportOptions{Tenants: []string{"beta", "gamma"}})
	restore()

	Equal(t, f.recover(RecoverOptions{}), "halted acme:behind beta:behind gamma:behind", "with nothing")
	Equal(t, f.recover(RecoverOptions{Archives: []string{acme, others}}), "halted acme:behind beta:whole gamma:whole", "across a gap")
	Equal(t, f.recover(RecoverOptions{Archives: []string{acme, early}}), "recording acme:whole beta:whole gamma:whole", "with all")
	Equal(t, f.listings(), want, "the listings")
	Equal(t, Must(erase.NeedsScrub(ctx, f.engine)), false, "erased bytes are left")
	Equal(t, f.recover(RecoverOptions{Archives: []string{early}}), "recording acme:whole beta:whole gamma:whole", "once more")

	Must(f.Run("acme", open).Add(ctx, said("after")))
	Must(f.Run("acme", open).Seal(ctx, ""))
	Must(f.Run("acme", open).Capsule(ctx, CapsuleOptions{}))
	f.append("delta", 1)
	OK(t, f.RotateKey(ctx))
	f.holds(note)
}

func TestReplayTakesOnlyWholeEventsOfThisHistory(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	f.append("acme", 2)
	restore := f.backUp()
	f.sealedRun(RunOptions{}, said("a"))
	withheld := f.export(ExportOptions{WithholdMeta: true})
	Must(f.Erase(ctx, "acme", EraseOptions{Scope: Scope{Run: 3}}))
	erasedLater, tail := f.export(ExportOptions{ToSeq: 5}), f.export(ExportOptions{FromSeq: 7, ToSeq: 7})
	whole := f.export(ExportOptions{})
	stranger := newFixture(t)
	stranger.append("acme", 9)
	restore()

	_, err := f.Recover(ctx, RecoverOptions{Archives: []string{stranger.export(ExportOptions{})}})
	Refused(t, err, "does not verify")
	_, err = f.Recover(ctx, RecoverOptions{Checkpoints: [][]byte{stranger.checkpoint("acme")}})
	Refused(t, err, "not this ledger's")
	for _, archive := range []string{withheld, erasedLater} {
		Equal(t, f.recover(RecoverOptions{Archives: []string{archive}}), "halted acme:behind", "the recovery")
		Equal(t, f.actions(), "invoice.approve invoice.approve run.open", "the events")
	}
	done := Must(f.Recover(ctx, RecoverOptions{Archives: []string{erasedLater, withheld, tail}}))
	Equal(t, strings.Contains(done.Warnings[0], "erased event 4, and is not replayed"), true, done.Warnings[0])
	done = Must(f.Recover(ctx, RecoverOptions{Archives: []string{withheld, erasedLater, whole}}))
	Equal(t, done.Recording && len(done.Warnings) == 1 && strings.Contains(done.Warnings[0], "do not import"), true, fmt.Sprint(done))
	Equal(t, f.verified(ExportOptions{}).Ranges["acme"].Erased, 1, "the erased events")
}

// The keys came back with the database, so nothing but the auditor's checkpoint shows the loss.
func TestACheckpointThatWasGivenIsNotForgotten(t *testing.T) {
	for want, written := range map[string]int{"behind": 1, "forked": 9} {
		f := newFixture(t)
		f.append("acme", 2)
		restore := f.backUp()
		f.append("acme", 3)
		note, archive := f.checkpoint("acme"), f.export(ExportOptions{})
		restore()
		f.forgetMarks()
		f.append("acme", written)
		f.forgetMarks()

		Equal(t, f.recover(RecoverOptions{Checkpoints: [][]byte{note}}), "halted acme:"+want, "the recovery")
		restore()
		f.refusesToSign()
		Equal(t, f.recover(RecoverOptions{NothingLater: true}), "halted acme:behind", "without the checkpoint")
		Equal(t, f.recover(RecoverOptions{Archives: []string{archive}}), "recording acme:whole", "with the archive")
		f.holds(note)
	}
}

func TestAnArchiveOfAnotherBranchIsNotReplayed(t *testing.T) {
	f := newFixture(t)
	f.append("acme", 2)
	toBranch := f.branchOff(1)
	f.append("acme", 5)
	archive := f.export(ExportOptions{})
	toBranch()
	Equal(t, f.recover(RecoverOptions{Archives: []string{archive}}), "halted acme:behind", "the recovery")
	Equal(t, Must(f.Size(ctx, "acme")), 3, "the events")
}

func TestRetiringATenantThatLostEvents(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	f.busy()
	token, _, err := f.CreateToken(ctx, "acme", "ana", ScopeRead)
	OK(t, err)
	kept := f.checkpoint("acme")
	f.append("acme", 1)
	f.checkpoint("beta")
	restore := f.backUp()
	f.append("acme", 4)
	f.append("gone", 1)
	OK(t, f.RotateKey(ctx))
	lost := f.export(ExportOptions{})
	note := Must(format.ParseNote(string(f.checkpoint("acme"))))
	restore()

	for _, wrong := range []map[string]string{{"acme": "beta"}, {"acme": "gone"}, {"acme": "A"}, {"nobody": "x"}, {"acme": "x", "beta": "x"}} {
		_, err := f.Recover(ctx, RecoverOptions{Retire: wrong})
		Refused(t, err, "tenant")
	}
	Equal(t, f.recover(RecoverOptions{Retire: map[string]string{"beta": "beta2", "gone": "gone2"}}), "halted acme:behind beta:retired gone:retired", "two of three")
	Equal(t, f.recover(RecoverOptions{Retire: map[string]string{"acme": "acme2"}}), "recording acme:retired beta:retired beta2:whole gone:retired gone2:whole", "all")

	first := Must(f.engine.Store.Event(ctx, "acme2", 1))
	want := format.Succession{Size: note.Size, Root: note.Root, LastSeq: note.Size, KeptSeq: sizeOf(kept) + 2, KeptHash: Must(f.engine.Store.Head(ctx, "acme")).Hash, Checkpoint: string(kept)}
	Equal(t, first.Action+" "+first.TargetID+" "+string(first.Meta), "audit.succession acme "+string(format.Encode(want)), "the successor's first event")

	// Nothing more is signed for it, by a rotation or by a day that passes.
	f.setClock("2026-07-01")
	for range 2 {
		OK(t, f.RotateKey(ctx))
		_, err = f.Append(ctx, "acme", event("a"))
		Refused(t, err, "record to tenant acme2")
		Equal(t, sizeOf(f.checkpoint("acme")), want.KeptSeq, "the size of its checkpoint")
		f.append("acme2", 1)
		f.holds(kept)
		Equal(t, verdict(Must(verify.Path(ctx, lost, verify.Options{Trust: Must(f.Trust(ctx))}))), "verified", "the archive of the lost events")
	}
	Equal(t, Must(f.Size(ctx, "acme")), want.KeptSeq, "its size")
	Must(f.Run("acme", 3).Capsule(ctx, CapsuleOptions{}))
	Must(f.ProveConsistency(ctx, "acme", 2, sizeOf(kept)))
	_, err = f.engine.Authenticate(ctx, token)
	Refused(t, err, "get a token for tenant acme2")

	hold := Must(f.PlaceHold(ctx, "acme", Scope{Session: "s1"}, ""))
	_, err = f.Erase(ctx, "acme", EraseOptions{Scope: Scope{Session: "s1"}})
	Equal(t, errors.Is(err, ErrHeld) && len(Must(f.Holds(ctx, "acme2"))) == 0, true, "the hold is the retired tenant's")
	Must(f.LiftHold(ctx, "acme", hold, ""))
	erased := Must(f.Erase(ctx, "acme", EraseOptions{Scope: Scope{Session: "s1"}}))
	Equal(t, erased.RecordedIn, "acme2", "where its erasure is recorded")
	Equal(t, strings.Contains(f.listings(), "Bash"), false, "a step is left")
	Equal(t, f.verified(ExportOptions{Tenants: []string{"acme"}}).Ranges["acme"].Withheld, erased.Events, "what the auditor sees as withheld")
	Equal(t, verdict(f.read(Must(f.ProveEvent(ctx, "acme", erased.Seqs[0][0], ProveOptions{})).File, verify.Options{})), "verified", "the proof of an erased event")
	Equal(t, f.reindexed(), 0, "the wrong rows")
	Equal(t, f.check(), "verified", "the check")

	// A restore from before the retirement does not bring the tenant back.
	restore()
	f.refusesToSign()
}

func TestOnlyASignedEventExcusesALoss(t *testing.T) {
	for statement, want := range map[string]string{
		`UPDATE deedlog_events SET sig = zeroblob(64) WHERE action = 'audit.succession'`:      "failed tail-truncated@5",
		`UPDATE deedlog_events SET sig = zeroblob(64) WHERE action = 'audit.retired_erasure'`: "failed meta-missing@2",
		`DELETE FROM deedlog_events WHERE tenant = 'acme' AND seq >= 3`:                       "failed tail-truncated@3",
	} {
		f := newFixture(t)
		f.sealedRun(RunOptions{}, said("a"))
		f.checkpoint("acme")
		restore := f.backUp()
		f.append("acme", 2)
		f.checkpoint("acme")
		restore()
		f.recover(RecoverOptions{Retire: map[string]string{"acme": "acme2"}})
		Must(f.Erase(ctx, "acme", EraseOptions{Scope: Scope{Run: 1}}))
		f.tamper(statement)
		Equal(t, strings.HasPrefix(verdict(Must(f.Check(ctx, CheckOptions{Tenants: []string{"acme"}}))), want), true, want+" after "+statement)
		_, err := f.Export(ctx, f.newPath(), ExportOptions{Tenants: []string{"acme"}})
		Equal(t, err != nil, true, "the export is refused after "+statement)
	}
}

func TestReplayAcrossARetirement(t *testing.T) {
	t.Parallel()
	for _, successor := range []string{"a", "z"} {
		f := newFixture(t)
		f.sealedRun(RunOptions{}, said("a"))
		restore := f.backUp()
		f.sealedRun(RunOptions{}, said("b"))
		hold := Must(f.PlaceHold(ctx, "acme", Scope{}, ""))
		f.recover(RecoverOptions{Retire: map[string]string{"acme": successor}})
		Must(f.LiftHold(ctx, "acme", hold, ""))
		Equal(t, Must(f.Erase(ctx, "acme", EraseOptions{Before: f.engine.Now().AddDate(0, 0, 1)})).Events, 3, "the erased events")
		want, archives := f.listings(), []string{f.export(ExportOptions{}), f.export(ExportOptions{Tenants: []string{"acme"}})}
		restore()
		Equal(t, strings.HasPrefix(f.recover(RecoverOptions{Archives: archives}), "recording"), true, "it records")
		Equal(t, f.listings(), want, "the listings")
		f.holds(f.checkpoint("acme"))
	}
}

func TestARetiredTenantKeepsTheEvidenceThatWasReplayed(t *testing.T) {
	f := newFixture(t)
	f.append("acme", 2)
	restore := f.backUp()
	f.append("acme", 5)
	archive := f.export(ExportOptions{})
	f.append("acme", 1)
	f.checkpoint("acme")
	restore()
	f.recover(RecoverOptions{Archives: []string{archive}, Retire: map[string]string{"acme": "acme2"}})
	Equal(t, f.verified(ExportOptions{Tenants: []string{"acme"}}).Ranges["acme"].ToSeq, 7, "the end of its evidence")
}
