package verify_test

import (
	"bytes"
	"maps"
	"os"
	"testing"
	"testing/fstest"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/deedlog/deedlog/internal/format"
	"github.com/deedlog/deedlog/internal/merkle"
	. "github.com/deedlog/deedlog/internal/testkit"
	"github.com/deedlog/deedlog/verify"
)

func TestDesignVectors(t *testing.T) {
	v := SharedJSON[struct {
		Checkpoint string
		Trust      jsontext.Value
		Files      map[string]string
	}](t, "design-vectors.json")
	whole := fstest.MapFS{}
	for name, text := range v.Files {
		whole[name] = &fstest.MapFile{Data: []byte(text)}
	}
	for from, files := range map[uint64]fstest.MapFS{1: whole, 4: without(whole, names(segmentFiles(1, 3))...)} {
		for _, checkpoints := range [][][]byte{nil, {[]byte(v.Checkpoint)}} {
			r := run(t, files, verify.Options{Trust: v.Trust, Checkpoints: checkpoints})
			Equal(t, string(r.Verdict)+found(r), "verified", "the verdict")
			g := r.Ranges["acme"]
			Equal(t, [4]uint64{g.FromSeq, g.ToSeq, g.Erased, g.LaterEvents}, [4]uint64{from, 9, 1, 1}, "the range")
		}
	}
}

func names(list ...string) []string { return list }

func TestEveryRangeOfAnHonestHistoryVerifies(t *testing.T) {
	for _, suite := range merkle.Suites {
		// With a step withheld, a range can start where the suite is unknown.
		f := forge{suite: suite, signed: func(e *format.Event) {
			if e.Seq == 4 {
				withhold(e)
			}
		}}.build()
		for from := uint64(1); from <= 12; from++ {
			for to := from; to <= 12; to++ {
				r := run(t, f.export(from, to, 12), trusting(f.checkpoint(12), f.checkpoint(max(from-1, 1))))
				Equal(t, string(r.Verdict)+found(r), "verified", "the verdict")
				holds := func(seq uint64) uint64 { return map[bool]uint64{true: 1}[from <= seq && seq <= to] }
				want := verify.Range{
					FromSeq: from, ToSeq: to, StartsMidChain: from > 1, FirstAt: f.events[from-1].OccurredAt, LastAt: f.events[to-1].OccurredAt,
					Erased: holds(7) * holds(11), Withheld: holds(4) + holds(7)*(1-holds(11)), SealedRuns: holds(2) * holds(6),
					Complete: from == 1 && to == 12, HeldToSeq: to, CompleteToSeq: holds(1) * to, LaterEvents: 12 - to,
				}
				if from == 1 {
					want.CompleteBy = verify.ByCheckpoint
				}
				if from <= 6 && to >= 2 {
					want.PartialRuns = 1 - want.SealedRuns
				}
				Equal(t, r.Ranges["acme"], want, "the range")
			}
		}
	}
}

func TestOutsideCheckpoints(t *testing.T) {
	f, fork := honest(), eventAt(7, func(e *format.Event) { e.TargetID = "18" }).build()
	during := func(period string, opts verify.Options) verify.Options { opts.Period = period; return opts }
	beta := forge{tenant: "beta"}.build()
	both := f.whole()
	maps.Copy(both, beta.whole())
	forged := bytes.Replace(f.checkpoint(12), []byte("\n12\n"), []byte("\n99\n"), 1)
	saved := append([]byte("\ufeff"), bytes.ReplaceAll(f.checkpoint(12), []byte("\n"), []byte(" \r\n"))...)

	for _, c := range []struct {
		name       string
		files      fstest.MapFS
		opts       verify.Options
		want       string
		complete   bool
		completeTo uint64
	}{
		{"none: the cover does not count", f.whole(), trusting(), "verified", false, 0},
		{"at the end", f.whole(), trusting(f.checkpoint(12)), "verified", true, 12},
		{"as mail and Windows save it", f.whole(), trusting(append(saved, "\r\n"...)), "verified", true, 12},
		{"only a heartbeat follows", f.whole(), trusting(f.checkpoint(11)), "verified", true, 11},
		{"an erasure follows", f.whole(), trusting(f.checkpoint(10)), "verified", false, 10},
		{"mid-chain", f.export(5, 12, 12), trusting(f.checkpoint(12)), "verified", false, 0},
		{"past the range, at the cover", f.export(1, 8, 12), trusting(f.checkpoint(8), f.checkpoint(12)), "verified", false, 8},
		{"one tenant of two", both, trusting(f.checkpoint(12)), "verified", false, 12},
		{"both tenants", both, trusting(f.checkpoint(12), beta.checkpoint(12)), "verified", true, 12},

		{"a fork alone", fork.whole(), trusting(), "verified", false, 0},
		{"a fork after the checkpoint", fork.whole(), trusting(f.checkpoint(6)), "verified", false, 6},
		{"a fork under the checkpoint", fork.whole(), trusting(f.checkpoint(7)), "failed log-inconsistent@7", false, 0},
		{"a fork under one of two", fork.whole(), trusting(fork.checkpoint(12), f.checkpoint(7)), "failed log-inconsistent@7", false, 0},
		{"a fork before the range", fork.export(9, 12, 12), trusting(f.checkpoint(8)), "failed log-inconsistent@8", false, 0},
		{"a fork after the range", fork.export(1, 4, 12), trusting(f.checkpoint(12)), "failed log-inconsistent@12", false, 0},
		{"a fork with its own proof", fork.export(1, 8, 8), joining(trusting(f.checkpoint(12)), fork.proof(8, 12)), "failed log-inconsistent@12", false, 0},
		{"a forged checkpoint", f.whole(), trusting(forged), "failed checkpoint-sig-invalid@0", false, 0},

		{"a cut tail", f.export(1, 8, 8), trusting(f.checkpoint(12)), "failed tail-truncated@9", false, 0},
		{"an absent tenant", f.whole(), trusting(beta.checkpoint(12)), "failed tail-truncated@0", false, 0},
		{"a proof to the range's end", f.export(1, 8, 9), joining(trusting(f.checkpoint(12)), f.proof(8, 12)), "verified", false, 8},
		{"a proof to the cover", f.export(1, 8, 9), joining(trusting(f.checkpoint(12)), f.proof(9, 12)), "verified", false, 8},
		{"between range and cover", f.export(1, 8, 12), trusting(f.checkpoint(10)), "not-established checkpoint-unjoined@10", false, 0},
		{"before the range", f.export(9, 12, 12), trusting(f.checkpoint(3)), "not-established checkpoint-unjoined@3", false, 0},
		{"before the range, with a proof", f.export(9, 12, 12), joining(trusting(f.checkpoint(3)), f.proof(3, 12)), "verified", false, 0},

		{"a whole period", f.export(4, 8, 12), during("2026-06-05..2026-06-08", trusting()), "verified", false, 0},
		{"a covered period", f.export(4, 8, 12), during("2026-06-05..2026-06-08", trusting(f.checkpoint(8))), "verified", true, 8},
		{"a period from seq 1", f.export(1, 8, 12), during("2026-01-01..2026-06-08", trusting(f.checkpoint(12))), "verified", true, 8},
		{"a period whose end is not covered", f.export(4, 8, 12), during("2026-06-05..2026-06-08", trusting(f.checkpoint(7))), "verified", false, 0},
		{"a period with no start", f.export(5, 8, 12), during("2026-06-05..2026-06-08", trusting()), "not-established period-incomplete@5", false, 0},
		{"a period with no end", f.export(4, 7, 12), during("2026-06-05..2026-06-08", trusting()), "not-established period-incomplete@7", false, 0},
		{"a period and a later checkpoint", f.export(4, 8, 8), during("2026-06-05", trusting(f.checkpoint(12))), "not-established checkpoint-unjoined@12", false, 0},
		{"a period and an absent tenant", f.whole(), during("2026-06-05", trusting(beta.checkpoint(12))), "not-established checkpoint-unjoined@0", false, 0},
	} {
		t.Run(c.name, func(t *testing.T) {
			r := run(t, c.files, c.opts)
			Equal(t, string(bytes.TrimSpace([]byte(string(r.Verdict)+" "+found(r)))), c.want, "the verdict")
			Equal(t, r.Claims.Completeness == verify.Proven, c.complete, "completeness")
			Equal(t, r.Ranges["acme"].CompleteToSeq, c.completeTo, "complete_to_seq")
			Equal(t, r.Claims.Time, verify.Unproven, "time")
		})
	}
}

// These examples are frozen: evidence that was once exported must verify for good.
const recorded = "../conformance/cases/recorded/"

func TestTheWorkedExample(t *testing.T) {
	read := func(name string) []byte { return Must(os.ReadFile(recorded + "archive/" + name)) }
	r := Must(verify.Path(t.Context(), recorded+"archive/evidence", verify.Options{Trust: read("trust.json"), Checkpoints: [][]byte{read("checkpoint")}}))
	Equal(t, string(r.Verdict)+found(r), "verified", "the verdict")
	Equal(t, r.Claims.Completeness, verify.Proven, "completeness")
	Equal(t, r.Ranges["default"].SealedRuns, 2, "the sealed runs")
}

// The ledger's own tests change packages in every way.
func TestTheWorkedPackage(t *testing.T) {
	read := func(name string) []byte { return Must(os.ReadFile(recorded + "package/" + name)) }
	r := Must(verify.Path(t.Context(), recorded+"package/package.zip", verify.Options{Trust: read("trust.json"), Checkpoints: [][]byte{read("checkpoint")}}))
	Equal(t, string(r.Verdict)+found(r)+" "+r.Period, "verified 2026-04-02..2026-04-03", "the verdict")
	Equal(t, r.Claims, verify.Claims{Integrity: verify.Proven, Authenticity: verify.Proven, Completeness: verify.Proven, Time: verify.Proven}, "the claims")
	Equal(t, len(r.Package.Files), 10, "the documents")
}
