package verify_test

import (
	"maps"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/deedlog/deedlog/internal/format"
	"github.com/deedlog/deedlog/internal/merkle"
	. "github.com/deedlog/deedlog/internal/testkit"
	"github.com/deedlog/deedlog/verify"
)

// A damage changes one thing, and names every finding that it must give.
type damage struct {
	name  string
	files fstest.MapFS
	want  string
}

func expect(t *testing.T, verdict verify.Verdict, opts verify.Options, cases ...damage) {
	t.Helper()
	for _, c := range cases {
		t.Run(c.name, func(t *testing.T) {
			r := run(t, c.files, opts)
			Equal(t, found(r), c.want, "the findings")
			Equal(t, r.Verdict, verdict, "the verdict")
			if verdict != verify.Verified {
				Equal(t, r.Claims, verify.Claims{Integrity: verify.Unproven, Authenticity: verify.Unproven, Completeness: verify.Unproven, Time: verify.Unproven}, "the claims")
			}
		})
	}
}

func TestDamageByAnyoneHoldingTheExport(t *testing.T) {
	f := honest()
	files := f.whole()
	line := func(seq int) string { return string(f.events[seq-1].AppendLine(nil)) }
	const digest1, digest2, digest3 = " events-sha256-mismatch@1", " events-sha256-mismatch@5", " events-sha256-mismatch@9"
	renamed := fstest.MapFS{}
	for name, file := range files {
		renamed[strings.Replace(name, "acme", "beta", 1)] = file
	}
	withheld := *f.events[9]
	withhold(&withheld)
	spliced := maps.Clone(files)
	fork := eventAt(1, func(e *format.Event) { e.TargetID = "18" }).build().whole()
	spliced[events1], spliced[manifest1] = fork[events1], fork[manifest1]
	added := func(name string) fstest.MapFS {
		more := maps.Clone(files)
		more[name] = files[events1]
		return more
	}

	expect(t, verify.Failed, trusting(),
		damage{"events added", added("acme/seg-13-16.jsonl"), "manifest-missing@0"},
		damage{"manifest added", added("acme/more.manifest.json"), "events-missing@0"},
		damage{"no files", fstest.MapFS{}, "no-events@0"},
		damage{"manifest removed", without(files, manifest2), "manifest-missing@5"},
		damage{"events removed", without(files, events1), "seq-gap@1 events-missing@1"},
		damage{"middle segment removed", without(files, events2, manifest2), "seq-gap@5 segment-link-mismatch@9"},
		damage{"last segment removed", without(files, events3, manifest3), "checkpoint-missing@5"},
		damage{"folder renamed", renamed, "origin-mismatch@1-4 origin-mismatch@1 origin-mismatch@5-8 origin-mismatch@5 " +
			"origin-mismatch@9-12 origin-mismatch@9 origin-mismatch@9"},
		damage{"segment of a fork", spliced, "prev-mismatch@5 log-inconsistent@5 segment-link-mismatch@5"},

		damage{"manifest not JSON", edited(files, manifest2, "{", "["), "bad-manifest@5"},
		damage{"manifest with a new field", edited(files, manifest2, "{", `{"a":1,`), "bad-manifest@5"},
		damage{"manifest of a later format", edited(files, manifest2, ".v1", ".v2"), "bad-manifest@5"},
		damage{"manifest of another range", edited(files, manifest2, `"to_seq":8`, `"to_seq":9`), "bad-manifest@5"},
		damage{"manifest edited", edited(files, manifest2, `"count":4`, `"count":3`), "count-mismatch@5 manifest-sig-invalid@5"},

		damage{"line not JSON", edited(files, events1, line(3), "garbage\n"), "bad-line@3" + digest1},
		damage{"line too long", edited(files, events1, line(3), strings.Repeat(" ", 3<<20)+line(3)), "bad-line@3" + digest1},
		damage{"blank line", edited(files, events1, line(3), "\n"+line(3)), "bad-line@3 count-mismatch@1" + digest1},
		damage{"field removed", edited(files, events1, `"target_id":"17",`, ""), "bad-line@1" + digest1},
		damage{"field of another type", edited(files, events1, `"seq":3`, `"seq":"3"`), "bad-line@3" + digest1},
		damage{"field repeated", edited(files, events1, `"seq":3`, `"seq":3,"seq":3`), "bad-line@3" + digest1},
		damage{"erased_by points back", edited(files, events2, `"erased_by":11`, `"erased_by":7`), "bad-line@7" + digest2},
		damage{"field added", edited(files, events1, `"seq":3`, `"seq":3,"seq2":1`), "line-not-canonical@3" + digest1},
		damage{"number respelled", edited(files, events1, "12.5", "12.50"), "line-not-canonical@1" + digest1},
		damage{"CR LF", edited(files, events1, "\n", "\r\n"), "line-not-canonical@1" + digest1},
		damage{"last LF removed", edited(files, events3, line(12), strings.TrimSpace(line(12))), "line-not-canonical@12" + digest3},

		damage{"line removed", edited(files, events1, line(3), ""), "seq-gap@3 count-mismatch@1" + digest1},
		damage{"last line removed", edited(files, events3, line(12), ""), "count-mismatch@9" + digest3 + " segment-link-mismatch@9"},
		damage{"lines swapped", edited(files, events3, line(10)+line(11), line(11)+line(10)), "seq-gap@10-12" + digest3},
		damage{"meta edited", edited(files, events1, "12.5", "1250"), "hash-mismatch@1" + digest1},
		damage{"step edited", edited(files, events1, `"kind":"prompt"`, `"kind":"other"`), "hash-mismatch@3" + digest1},
		damage{"time edited", edited(files, events1, "2026-06-02", "2027-06-02"), "hash-mismatch@2" + digest1},
		damage{"meta withheld after export", edited(files, events3, line(10), string(withheld.AppendLine(nil))), digest3[1:]},
		damage{"two separate edits", edited(edited(files, events1, "12.5", "1250"), events3, "invoice.pay", "invoice.void"),
			"hash-mismatch@1" + digest1 + " hash-mismatch@10" + digest3},
		damage{"two separate removals", edited(edited(files, events1, line(3), ""), events3, line(10), ""),
			"seq-gap@3 count-mismatch@1" + digest1 + " seq-gap@10 count-mismatch@9" + digest3},
	)
}

func TestDamageUnderValidManifests(t *testing.T) {
	signedAt := func(seq uint64, change func(*format.Event)) fstest.MapFS {
		return forge{signed: func(e *format.Event) {
			if e.Seq == seq {
				change(e)
			}
		}}.build().whole()
	}
	signedBy := func(seq uint64, key format.PrivateKey) fstest.MapFS {
		return forge{event: at(seq, func(_ *format.Event, k *format.PrivateKey) { *k = key })}.build().whole()
	}
	event := func(seq uint64, change func(*format.Event)) fstest.MapFS { return eventAt(seq, change).build().whole() }
	note := func(change func(*format.CheckpointMeta)) fstest.MapFS { return forge{note: change}.build().whole() }
	f := honest()
	otherRoot, otherOrigin := f.state(6), f.state(6)
	otherRoot.Root, otherOrigin.Origin = format.Hash{1}, "other/acme"

	expect(t, verify.Failed, trusting(),
		damage{"wrong link", event(10, func(e *format.Event) { e.PrevHash = format.Hash{1} }), "prev-mismatch@10"},
		damage{"first link not zero", event(1, func(e *format.Event) { e.PrevHash = format.Hash{1} }), "prev-mismatch@1"},
		damage{"no signature", signedAt(4, func(e *format.Event) { e.Sig = nil }), "event-sig-missing@4"},
		damage{"short signature", signedAt(4, func(e *format.Event) { e.Sig = e.Sig[1:] }), "event-sig-invalid@4"},
		damage{"stranger's key", signedBy(4, strangerKey), "event-sig-invalid@4"},
		damage{"checkpoint key", signedBy(4, checkpointKey), "event-sig-invalid@4"},
		damage{"retired key", signedBy(10, oldKey), "event-sig-invalid@10"},
		damage{"key before its time", signedBy(9, nextKey), "event-sig-invalid@9"},
		damage{"backdated", event(10, func(e *format.Event) { e.OccurredAt = f.events[0].OccurredAt }), "time-regressed@10"},
		damage{"another tenant's event", event(10, func(e *format.Event) { e.Tenant = "beta" }), "origin-mismatch@10"},

		damage{"opening withheld", signedAt(2, withhold), "meta-missing@2"},
		damage{"seal withheld", signedAt(6, withhold), "meta-missing@6"},
		damage{"checkpoint withheld", signedAt(8, withhold), "meta-missing@8"},
		damage{"erased and not listed", signedAt(1, func(e *format.Event) { withhold(e); e.ErasedBy = 11 }), "meta-missing@1"},
		damage{"erased by no erasure", signedAt(7, func(e *format.Event) { e.ErasedBy = 10 }), "meta-missing@7"},

		damage{"checkpoint text edited", note(func(m *format.CheckpointMeta) {
			m.Checkpoint = strings.Replace(string(f.checkpoint(7)), "\n7\n", "\n6\n", 1)
		}), "checkpoint-sig-invalid@8 log-inconsistent@8"},
		damage{"checkpoint with one false line", note(func(m *format.CheckpointMeta) {
			m.Checkpoint += strings.SplitAfter(string(f.checkpoint(5)), "\n")[4]
		}), "checkpoint-sig-invalid@8"},
		damage{"checkpoint unsigned", note(func(m *format.CheckpointMeta) { m.Checkpoint, _, _ = strings.Cut(m.Checkpoint, "—") }), "checkpoint-sig-invalid@8"},
		damage{"checkpoint of another root", note(func(m *format.CheckpointMeta) { m.Checkpoint = otherRoot.Sign(checkpointKey) }), "log-inconsistent@8"},
		damage{"checkpoint of another ledger", note(func(m *format.CheckpointMeta) { m.Checkpoint = otherOrigin.Sign(checkpointKey) }), "origin-mismatch@8"},
		damage{"checkpoint without its proof", note(func(m *format.CheckpointMeta) { m.Proof = nil }), "log-inconsistent@8"},
	)
}

func TestFalseManifests(t *testing.T) {
	manifest := func(from uint64, change func(*format.Manifest)) *forge {
		return forge{manifest: func(m *format.Manifest, _ *format.PrivateKey) {
			if m.FromSeq == from {
				change(m)
			}
		}}.build()
	}
	signedBy := func(key format.PrivateKey) fstest.MapFS {
		return forge{manifest: func(_ *format.Manifest, k *format.PrivateKey) { *k = key }}.build().whole()
	}
	f, fork := honest(), eventAt(10, func(e *format.Event) { e.TargetID = "18" }).build()
	expect(t, verify.Failed, trusting(),
		damage{"stranger's key", signedBy(strangerKey), "manifest-sig-invalid@1 manifest-sig-invalid@5 manifest-sig-invalid@9"},
		damage{"key retired within it", signedBy(oldKey), "manifest-sig-invalid@9"},
		damage{"origin", manifest(5, func(m *format.Manifest) { m.Origin = "other/acme" }).whole(), "origin-mismatch@5"},
		damage{"tenant", manifest(5, func(m *format.Manifest) { m.Tenant = "beta" }).whole(), "origin-mismatch@5"},
		damage{"count", manifest(5, func(m *format.Manifest) { m.Count++ }).whole(), "count-mismatch@5"},
		damage{"digest", manifest(5, func(m *format.Manifest) { m.EventsSHA256[0]++ }).whole(), "events-sha256-mismatch@5"},
		damage{"first hash", manifest(5, func(m *format.Manifest) { m.FirstHash[0]++ }).whole(), "segment-link-mismatch@5"},
		damage{"last hash", manifest(9, func(m *format.Manifest) { m.LastHash[0]++ }).whole(), "segment-link-mismatch@9"},
		damage{"link", manifest(1, func(m *format.Manifest) { m.PrevLastHash[0]++ }).whole(), "segment-link-mismatch@1"},
		damage{"frontier", manifest(5, func(m *format.Manifest) { m.Frontier[0][0]++ }).whole(), "log-inconsistent@5"},
		damage{"frontier mid-chain", manifest(9, func(m *format.Manifest) { m.Frontier[0][0]++ }).export(9, 12, 12), "log-inconsistent@9"},
		damage{"no frontier mid-chain", manifest(9, func(m *format.Manifest) { m.Frontier = nil }).export(9, 12, 12), "log-inconsistent@9"},
		damage{"no cover", manifest(9, func(m *format.Manifest) { m.Cover = "" }).whole(), "checkpoint-missing@9"},
		damage{"short cover", f.export(1, 12, 11), "checkpoint-missing@9"},
		damage{"cover is no note", manifest(9, func(m *format.Manifest) { m.Cover = "x" }).whole(), "checkpoint-sig-invalid@9"},
		damage{"cover of a fork", manifest(9, func(m *format.Manifest) { m.Cover = string(fork.checkpoint(12)) }).whole(), "log-inconsistent@9"},
		damage{"cover without its proof", manifest(9, func(m *format.Manifest) { m.Proofs = nil }).export(1, 10, 12), "log-inconsistent@9"},
	)
}

func TestFalseRuns(t *testing.T) {
	for _, suite := range merkle.Suites {
		step := func(change func(*format.Step)) fstest.MapFS { return forge{suite: suite, step: change}.build().whole() }
		seal := func(change func(*format.Seal)) *forge {
			return forge{suite: suite, seal: func(s *format.Seal, _ *format.PrivateKey) { change(s) }}.build()
		}
		event := func(seq uint64, change func(*format.Event)) *forge {
			f := eventAt(seq, change)
			f.suite = suite
			return f.build()
		}
		copyOf := func(seq int) func(*format.Event) {
			original := forge{suite: suite}.build().events[seq-1]
			return func(e *format.Event) {
				e.Subject, e.Meta, e.PayloadHash = original.Subject, original.Meta, original.PayloadHash
			}
		}
		replace := func(old, replacement string) func(*format.Event) {
			return func(e *format.Event) { e.Meta = []byte(strings.Replace(string(e.Meta), old, replacement, 1)) }
		}
		other := map[string]string{"sha256": "blake3-keccak256", "blake3-keccak256": "sha256"}[suite.Name]

		expect(t, verify.Failed, trusting(),
			damage{"step is not its leaf", event(4, replace("b0", "b1")).whole(), "leaf-hash-mismatch@4"},
			damage{"step is not its leaf, mid-run", event(4, replace("b0", "b1")).export(4, 12, 12), "leaf-hash-mismatch@4"},
			damage{"suite swapped", event(2, replace(suite.Name, other)).whole(), "leaf-hash-mismatch@3-5 run-invalid@6"},
			damage{"suite unknown", event(2, replace(suite.Name, "sha3")).whole(), "run-invalid@2"},
			damage{"step's prev", step(func(s *format.Step) { s.Prev[0]++ }), "chain-break@4"},
			damage{"step's index", step(func(s *format.Step) { s.Index = 5 }), "chain-break@4-5"},
			damage{"step's run", step(func(s *format.Step) { s.Run = 1 }), "run-invalid@4"},
			damage{"step's kind", step(func(s *format.Step) { s.Kind = "other" }), "run-invalid@4"},
			damage{"seal's count", seal(func(s *format.Seal) { s.Count = 2 }).whole(), "event-count-mismatch@6"},
			damage{"seal's count, mid-run", seal(func(s *format.Seal) { s.Count = 4 }).export(5, 12, 12), "event-count-mismatch@6"},
			damage{"seal's head", seal(func(s *format.Seal) { s.Head[0]++ }).whole(), "chain-head-mismatch@6"},
			damage{"seal's root", seal(func(s *format.Seal) { s.Root[0]++ }).whole(), "root-mismatch@6"},
			damage{"seal's root, opened earlier", seal(func(s *format.Seal) { s.Root[0]++ }).export(3, 12, 12), "root-mismatch@6"},
			damage{"seal's session", seal(func(s *format.Seal) { s.Session = "s2" }).whole(), "run-invalid@6"},
			damage{"seal's run", seal(func(s *format.Seal) { s.Run = 3 }).whole(), "run-invalid@6"},
			damage{"seal's origin", seal(func(s *format.Seal) { s.Origin = "example/beta" }).whole(), "origin-mismatch@6"},
			damage{"seal's payload hash", event(6, func(e *format.Event) { e.PayloadHash[0]++ }).whole(), "run-invalid@6"},
			damage{"seal's key", forge{suite: suite, seal: func(_ *format.Seal, k *format.PrivateKey) { *k = nextKey }}.build().whole(), "signature-invalid@6"},
			damage{"second seal", event(10, copyOf(6)).whole(), "run-invalid@10"},
			damage{"second seal, mid-run", event(10, copyOf(6)).export(5, 12, 12), "run-invalid@10"},
			damage{"step after the seal", event(10, copyOf(5)).whole(), "run-invalid@10"},
			damage{"never opened", event(2, copyOf(1)).whole(), "run-invalid@3-6"},
			damage{"opened under another id", event(10, copyOf(2)).whole(), "run-invalid@10"},
		)
	}
}

func TestTrustFileAgainstTheEvidence(t *testing.T) {
	f := honest()
	try := func(verdict verify.Verdict, c damage, change func(*format.Trust)) {
		t.Helper()
		expect(t, verdict, verify.Options{Trust: trustFile(change)}, c)
	}
	beforeRotation := func(t *format.Trust) { t.EventKeys = []format.EventKey{{Key: oldKey.Public()}} }
	try(verify.NotEstablished, damage{"older than the rotation", f.whole(), "key-not-pinned@9"}, beforeRotation)
	try(verify.Failed, damage{"older, and damage after it", edited(f.whole(), events3, "invoice.pay", "invoice.void"),
		"key-not-pinned@9 hash-mismatch@10 events-sha256-mismatch@9"}, beforeRotation)
	try(verify.Failed, damage{"older, and the old key signs on",
		forge{event: at(10, func(_ *format.Event, k *format.PrivateKey) { *k = oldKey })}.build().whole(),
		"key-not-pinned@9 event-sig-invalid@10"}, beforeRotation)
	try(verify.Failed, damage{"retires the key later", f.whole(), "event-sig-invalid@9"},
		func(t *format.Trust) { t.EventKeys[0].LastSeq["acme"] = 10 })
	try(verify.Failed, damage{"pins another successor", f.whole(), "event-sig-invalid@9"},
		func(t *format.Trust) { t.EventKeys[1].Key = strangerKey.Public() })
	try(verify.Failed, damage{"does not list the tenant", f.export(1, 4, 4), "event-sig-invalid@1-4"},
		func(t *format.Trust) { delete(t.EventKeys[0].LastSeq, "acme") })
	try(verify.Failed, damage{"of another name", f.export(1, 4, 4), "origin-mismatch@1 origin-mismatch@1"},
		func(t *format.Trust) { t.Ledger = "other" })
	try(verify.NotEstablished, damage{"no checkpoint key", f.whole(), "checkpoint-unverifiable@8 checkpoint-unverifiable@9"},
		func(t *format.Trust) { t.CheckpointKeys = nil })
	try(verify.NotEstablished, damage{"another checkpoint key", f.whole(), "checkpoint-unverifiable@8 checkpoint-unverifiable@9"},
		func(t *format.Trust) { t.CheckpointKeys[0].Key = strangerKey.Public() })

	requires := func(t *format.Trust) {
		t.CheckpointKeys = append(t.CheckpointKeys, format.CheckpointKey{Key: strangerKey.Public(), Required: true})
	}
	try(verify.NotEstablished, damage{"required key absent", f.whole(), "requirement-unmet@12"}, requires)
	for size, want := range map[uint64]string{11: "requirement-unmet@12", 12: ""} {
		opts := verify.Options{Trust: trustFile(requires), Checkpoints: [][]byte{[]byte(f.state(size).Sign(strangerKey))}}
		Equal(t, found(run(t, f.whole(), opts)), want, "the findings where an outside checkpoint has the required key")
	}

	wrong := run(t, f.whole(), verify.Options{Trust: trustFile(func(t *format.Trust) { t.EventKeys = []format.EventKey{{Key: strangerKey.Public()}} })})
	Equal(t, wrong.TrustMayBeWrong && wrong.Verdict == verify.Failed, true, "the hint at a wrong trust file")
}

func TestWithoutATrustFile(t *testing.T) {
	anyKey := forge{event: func(_ *format.Event, k *format.PrivateKey) { *k = strangerKey }}.build()
	expect(t, verify.NotEstablished, verify.Options{}, damage{"honest", honest().whole(), ""}, damage{"signed by anyone", anyKey.whole(), ""})
	expect(t, verify.Failed, verify.Options{}, damage{"edited", edited(honest().whole(), events1, "12.5", "1250"), "hash-mismatch@1 events-sha256-mismatch@1"})
}
