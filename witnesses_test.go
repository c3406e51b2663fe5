package deedlog

import (
	"crypto/ed25519"
	"crypto/rand"
	"encoding/base64"
	"encoding/binary"
	"encoding/hex"
	"fmt"
	"log/slog"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/deedlog/deedlog/internal/anchor/witness"
	"github.com/deedlog/deedlog/internal/archive"
	"github.com/deedlog/deedlog/internal/format"
	"github.com/deedlog/deedlog/internal/ledger"
	. "github.com/deedlog/deedlog/internal/testkit"
	"github.com/deedlog/deedlog/internal/testkit/services"
	"github.com/deedlog/deedlog/verify"
)

type testWitness struct {
	Witness
	down atomic.Bool
	dir  string
}

func newWitness(t *testing.T, f *fixture) *testWitness {
	dir := t.TempDir()
	state, logs := Must(witness.Open(dir, rand.Text())), new(witness.Logs)
	t.Cleanup(func() { state.Close() })
	OK(t, logs.AddLedger(&Must(f.engine.Keyring.Read()).Trust))
	w, handler := &testWitness{dir: dir}, witness.Handler(state, logs, slog.New(slog.DiscardHandler))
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
	Equal(t, len(r.Ranges["acme"].Witnessed.By) == 3 && time.Since(ledger.StoredTime(r.Ranges["acme"].Witnessed.At)) < time.Minute, true, "who and when")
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
	reach := Must(f.AnchorState(ctx, "acme", format.AnchorWitness)).Size
	Refused(t, hinted(err), fmt.Sprint("--to-seq ", reach))
	f.verified(ExportOptions{ToSeq: reach})
	witnesses[0].down.Store(false)
	f.verified(ExportOptions{})
}

func TestWhoeverAsksTheWitnessesIsToldWhoFailed(t *testing.T) {
	f, witnesses := witnessed(t)
	witnesses[2].down.Store(true)
	for name, ask := range map[string]func(*Run) []string{
		"export":  func(*Run) []string { return Must(f.Export(ctx, f.newPath(), ExportOptions{}))[0].Warnings },
		"capsule": func(run *Run) []string { return Must(run.Capsule(ctx, CapsuleOptions{})).Warnings },
		"prove":   func(run *Run) []string { return Must(f.ProveEvent(ctx, "acme", run.ID(), ProveOptions{})).Warnings },
		"publish": func(*Run) []string { return Must(f.Publish(ctx, "acme", t.TempDir(), PublishOptions{})).Warnings },
		"checkpoint": func(*Run) (warnings []string) {
			Must(f.Checkpoint(ctx, "acme", CheckpointOptions{Witnessed: true, Warn: func(w string) { warnings = append(warnings, w) }}))
			return warnings
		},
	} {
		Equal(t, strings.Count(strings.Join(ask(f.sealedRun(RunOptions{}, said("hello"))), "\n"), "did not cosign"), 1, name)
	}
	Equal(t, f.anchor(Witnesses{}).Disputed, false, "a witness that is down disputes it")
}

func TestWitnessesCosignAnExportOfEventsThatAreDatedAhead(t *testing.T) {
	f, _ := witnessed(t)
	authority, _ := f.newTSA(t)
	f.pass(24 * time.Hour)
	f.append("acme", 1)
	f.pass(-24 * time.Hour)
	f.verified(ExportOptions{})
	for _, service := range []Service{authority, Witnesses{}} {
		_, err := f.Anchor(ctx, "acme", service, AnchorOptions{})
		Refused(t, err, "nothing is anchored: event")
	}
}

// cosignedAt returns a witness's line for a note, as it would have made it at another time.
func (w *testWitness) cosignedAt(note *format.Note, at time.Time) string {
	private := strings.SplitN(strings.Fields(string(Must(os.ReadFile(filepath.Join(w.dir, "key")))))[0], "+", 5)[4]
	body, _, _ := strings.Cut(note.Text, "\n\n")
	sig := ed25519.Sign(ed25519.NewKeyFromSeed(Must(base64.StdEncoding.DecodeString(private))[1:]), fmt.Appendf(nil, "cosignature/v1\ntime %d\n%s\n", at.Unix(), body))
	key := strings.Split(w.Key, "+")
	line := slices.Concat(binary.BigEndian.AppendUint64(Must(hex.DecodeString(key[1])), uint64(at.Unix())), sig)
	return "— " + key[0] + " " + base64.StdEncoding.EncodeToString(line) + "\n"
}

// withCosignatures exports with a cover that each witness in turn cosigned at these times.
func (f *fixture) withCosignatures(opts ExportOptions, witnesses []*testWitness, times ...time.Time) *verify.Report {
	log := f.engine.Log("acme")
	head, _, err := log.EvidenceHead(ctx)
	OK(f.t, err)
	span := format.Span{From: 1, To: head.Seq}
	if opts.Period != "" {
		first, after, err := f.engine.Store.Bounds(ctx, "acme", Must(format.ParsePeriod(opts.Period)), head.Seq)
		OK(f.t, err)
		span = format.Span{From: first - 1, To: after}
	}
	cover := Must(log.CoverUpTo(ctx, span.To, nil)).Note
	note := Must(format.ParseNote(cover))
	for i, at := range times {
		cover += witnesses[i].cosignedAt(note, at)
	}
	path := f.newPath()
	f.writeUnder(Must(archive.Create(path, []string{"acme"})), span, cover)
	held := verify.Options{Trust: Must(f.Trust(ctx)), Period: opts.Period, AsOf: format.Timestamp(f.engine.Now())}
	return Must(verify.Path(ctx, path, held))
}

// An operator who cuts the tail keeps an old cosignature, and gets a fresh one from a
// witness that was never shown the rest.
func TestCompletenessIsNoNewerThanTheQuorum(t *testing.T) {
	f, witnesses := witnessed(t)
	day := func(n int) time.Time { return time.Date(2030, 1, n, 0, 0, 0, 0, time.UTC) }
	for want, times := range map[string][]time.Time{
		"seen 09, newest 01": {day(1), day(9)},
		"seen 02, newest 02": {day(1), day(9), day(2)},
	} {
		r := f.withCosignatures(ExportOptions{}, witnesses, times...)
		w := r.Ranges["acme"].Witnessed
		Equal(t, fmt.Sprint(r.Claims.Completeness, " seen ", w.At[8:10], ", newest ", w.NewestAt[8:10]), "proven "+want, "the dates")
	}
}

func TestWitnessesDoNotCloseAPeriodBeforeItsEnd(t *testing.T) {
	f, witnesses := witnessed(t)
	f.setClock("2100-02-01")
	f.append("acme", 1)
	end := f.engine.Now()
	for early, want := range map[time.Duration]verify.Claim{5 * time.Minute: verify.Proven, time.Hour: verify.Unproven} {
		Equal(t, f.withCosignatures(ExportOptions{Period: "2100-01"}, witnesses, end.Add(-early), end).Claims.Completeness, want, early.String())
	}
}

func TestAnExportEndsAtItsCoverWhileWritersGoOn(t *testing.T) {
	f, _ := witnessed(t)
	unlock := Must(f.engine.Exclude(ctx, format.AnchorWitness+"@acme"))
	size := Must(f.Size(ctx, "acme"))
	var exporting sync.WaitGroup
	var r *verify.Report
	exporting.Go(func() { r = f.verified(ExportOptions{}) })
	time.Sleep(200 * time.Millisecond) // it has read the head, or else the test is only weaker
	OK(t, f.RotateKey(ctx))
	f.append("acme", 2)
	unlock()
	exporting.Wait()
	Equal(t, completeness(r), fmt.Sprint("proven ", size+3, " witnesses"), "the export")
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
	refused(Witnesses{Add: []Witness{{fourth.URL, witnesses[0].Key}}}, "did not cosign")
	refused(Witnesses{Quorum: 4}, "must be from 1 to the number of witnesses")
	witnesses[0].down.Store(true)
	refused(Witnesses{Quorum: 3}, "needs 3")
	witnesses[0].down.Store(false)
	f.anchor(Witnesses{Quorum: 3})
	OK(t, f.Unpin(ctx, witnesses[2].Key))
	Equal(t, quorum(), "2 of 2", "the quorum with one removed")
	f.verified(ExportOptions{})
}
