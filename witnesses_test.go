package deedlog

import (
	"crypto/rand"
	"fmt"
	"log/slog"
	"net/http"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/deedlog/deedlog/internal/format"
	. "github.com/deedlog/deedlog/internal/testkit"
	"github.com/deedlog/deedlog/internal/testkit/services"
	"github.com/deedlog/deedlog/internal/witness"
	"github.com/deedlog/deedlog/verify"
)

type testWitness struct {
	Witness
	down atomic.Bool
}

func newWitness(t *testing.T, f *fixture) *testWitness {
	state, logs := Must(witness.Open(t.TempDir(), rand.Text())), new(witness.Logs)
	t.Cleanup(func() { state.Close() })
	OK(t, logs.AddLedger(&Must(f.keys.Read()).Trust))
	w, handler := new(testWitness), witness.Handler(state, logs, slog.New(slog.DiscardHandler))
	w.Key, w.URL = state.Key.String(), services.Serve(t, func(out http.ResponseWriter, r *http.Request) {
		if w.down.Load() {
			panic(http.ErrAbortHandler)
		}
		handler.ServeHTTP(out, r)
	})
	return w
}

// witnessed returns a ledger with three witnesses, by whose clock it runs.
func witnessed(t *testing.T) (f *fixture, witnesses []*testWitness) {
	t.Parallel()
	f = newFixture(t)
	f.clock.Store(time.Now().UnixNano())
	f.append("acme", 3)
	var all Witnesses
	for range 3 {
		witnesses = append(witnesses, newWitness(t, f))
		all.Add = append(all.Add, witnesses[len(witnesses)-1].Witness)
	}
	Equal(t, f.anchor(all).TrustChanged, true, "the trust file has changed")
	return f, witnesses
}

func completeness(r *verify.Report) string {
	g := r.Ranges["acme"]
	return strings.TrimSpace(fmt.Sprint(r.Claims.Completeness, " ", g.CompleteToSeq, " ", g.CompleteBy))
}

func TestAQuorumProvesCompleteness(t *testing.T) {
	f, witnesses := witnessed(t)
	r := f.verified(ExportOptions{})
	Equal(t, completeness(r), "proven 5 witnesses", "with no checkpoint of the auditor's")
	Equal(t, len(r.Ranges["acme"].Witnessed.By) == 3 && time.Since(storedTime(r.Ranges["acme"].Witnessed.At)) < time.Minute, true, "who and when")
	Equal(t, completeness(f.verified(ExportOptions{ToSeq: 2})), "not-established 2 witnesses", "a range that stops short")
	Equal(t, completeness(f.verified(ExportOptions{FromSeq: 2})), "not-established 0", "a range that starts late")
	Equal(t, completeness(f.verified(ExportOptions{Checkpoints: [][]byte{f.checkpoint("acme")}})), "proven 9 checkpoint", "with the auditor's own")

	old := f.newPath()
	end := Must(f.Export(ctx, old, ExportOptions{}))[0].ToSeq
	run := f.sealedRun(RunOptions{}, said("later"))
	opts := f.joined(end, f.checkpoint("acme"))
	opts.Trust = Must(f.Trust(ctx))
	Equal(t, Must(verify.Path(ctx, old, opts)).Claims.Completeness, verify.Unproven, "where the auditor knows of later events")

	witnesses[0].down.Store(true)
	Equal(t, len(f.anchor(Witnesses{}).Warnings), 1, "the warnings with one down")
	witnesses[1].down.Store(true)
	Equal(t, len(f.read(Must(run.Capsule(ctx, CapsuleOptions{})).File, verify.Options{}).Ranges["acme"].Witnessed.By), 2, "a capsule of what is cosigned already")
	_, err := f.Export(ctx, f.newPath(), ExportOptions{})
	Refused(t, err, "1 of the witnesses cosigned, and the trust file needs 2")
	witnesses[0].down.Store(false)
	f.verified(ExportOptions{})
}

func TestAQuorumProvesAPeriod(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	f.append("acme", 3)
	_, err := f.Anchor(ctx, "acme", Witnesses{Add: []Witness{newWitness(t, f).Witness}}, AnchorOptions{})
	Refused(t, err, "check this host's clock")
	f.clock.Store(time.Now().UnixNano())
	f.append("acme", 3)
	f.anchor(Witnesses{Add: []Witness{newWitness(t, f).Witness}})
	Equal(t, completeness(f.verified(ExportOptions{Period: "2026-06"})), "proven 5 witnesses", "the period")
}

func TestEvidenceNeedsTheQuorum(t *testing.T) {
	f, _ := witnessed(t)
	var capsule format.Capsule
	OK(t, format.Decode(Must(f.sealedRun(RunOptions{}, said("hello")).Capsule(ctx, CapsuleOptions{})).File, &capsule))
	lines := strings.SplitAfter(capsule.Log.Checkpoint, "\n")
	signed, cosignatures := strings.Join(lines[:6], ""), lines[6:9]
	other := strings.SplitAfter(f.anchor(Witnesses{}).Checkpoint, "\n")[6]
	capsule.Log.Anchors = nil
	for cover, want := range map[string]string{
		signed + cosignatures[1] + cosignatures[2]:         "verified",
		signed + cosignatures[1]:                           "not-established requirement-unmet@8",
		signed + cosignatures[1] + cosignatures[1]:         "not-established requirement-unmet@8",
		signed + cosignatures[1] + cosignatures[2] + other: "failed checkpoint-sig-invalid@8 requirement-unmet@8",
	} {
		capsule.Log.Checkpoint = cover
		r := f.read(capsule.File(), verify.Options{})
		Equal(t, verdict(r), want, cover)
		Equal(t, r.Ranges["acme"].Witnessed != nil, want == "verified", "it is said to be witnessed")
	}
	capsule.Log.Checkpoint = signed
	Equal(t, verdict(f.read(capsule.File(), f.joined(8, f.checkpoint("acme")))), "not-established requirement-unmet@8", "joined to a plain checkpoint")
	cosigned := Must(f.Checkpoint(ctx, "acme", CheckpointOptions{Witnessed: true}))
	Equal(t, verdict(f.read(capsule.File(), f.joined(8, cosigned))), "verified", "joined to a cosigned one")
}

func TestChangingTheWitnesses(t *testing.T) {
	f, witnesses := witnessed(t)
	quorum := func() string { return Must(f.Pins(ctx))[0].About[:6] }
	refused := func(to Witnesses, want string) {
		t.Helper()
		_, err := f.Anchor(ctx, "acme", to, AnchorOptions{})
		Refused(t, err, want)
		Equal(t, quorum(), "2 of 3", "the quorum")
	}
	fourth := newWitness(t, f)
	fourth.down.Store(true)
	refused(Witnesses{Add: []Witness{fourth.Witness}}, "did not cosign")
	refused(Witnesses{Quorum: 4}, "must be from 1 to the number of witnesses")
	witnesses[0].down.Store(true)
	refused(Witnesses{Quorum: 3}, "needs 3")
	witnesses[0].down.Store(false)
	f.anchor(Witnesses{Quorum: 3})
	OK(t, f.Unpin(ctx, witnesses[2].Key))
	Equal(t, quorum(), "2 of 2", "the quorum with one removed")
	f.verified(ExportOptions{})
}
