package conformance_test

import (
	"bytes"
	"fmt"
	"slices"
	"strings"

	"github.com/deedlog/deedlog/internal/testkit/forge"
)

const (
	events1, manifest1 = "acme/seg-000000000001-000000000008.jsonl", "acme/seg-000000000001-000000000008.manifest.json"
	events2, manifest2 = "acme/seg-000000000009-000000000016.jsonl", "acme/seg-000000000009-000000000016.manifest.json"
	events3, manifest3 = "acme/seg-000000000017-000000000020.jsonl", "acme/seg-000000000017-000000000020.manifest.json"
	trustFile          = "file trust.json"
)

// Most cases need only a part of the history.
var (
	start  = recipe{To: 3}
	first  = recipe{To: 8}
	second = recipe{From: 9, To: 16}
)

func seqs(all ...uint64) []uint64 { return all }

var archiveCases = []planned{
	{"whole", "verified", recipe{}, nil},
	{"one-event", "verified", recipe{To: 1}, nil},
	{"mid-chain-and-mid-run", "verified", recipe{From: 6, To: 13}, nil},
	{"under-a-later-cover", "verified", recipe{To: 5, Cover: 20}, nil},
	{"two-tenants", "verified", recipe{To: 3, Beside: "constructor"}, nil},
	{"withheld", "verified", recipe{To: 8, Withheld: seqs(1, 5)}, nil},
	{"erasure-past-the-range", "verified", recipe{From: 9, To: 10}, nil},
	{"wrapped-in-folders", "verified", recipe{To: 3, Files: moved("acme", "a/b/c/acme")}, nil},
	{"with-other-files", "verified", recipe{To: 3, Files: with("acme/notes.txt", "hello\n")}, nil},
	{"no-trust-file", "not-established", recipe{To: 3, NoTrust: true}, nil},
	{"no-trust-file-and-edited", "failed hash-mismatch@1", recipe{To: 3, NoTrust: true}, edits{"line 1": sub("12.5", "1250")}},
	{"no-events", "failed no-events@0", recipe{To: 3, Files: func(f files) { clear(f); f["notes.txt"] = []byte("hello\n") }}, nil},
	{"manifest-removed", "failed manifest-missing@1", recipe{To: 8, Files: without(manifest1)}, nil},
	{"events-removed", "failed events-missing@1", recipe{To: 8, Files: without(events1)}, nil},
	{"middle-segment-removed", "failed seq-gap@9", recipe{Files: without(events2, manifest2)}, nil},
	{"last-segment-removed", "failed checkpoint-missing@9", recipe{Files: without(events3, manifest3)}, nil},
	{"stray-events-file", "failed manifest-missing@0", recipe{To: 3, Files: with("acme/more.JSONL", "{}\n")}, nil},
	{"folder-renamed", "failed origin-mismatch@1", recipe{To: 3, Files: moved("acme", "beta")}, nil},
	{"segments-at-the-top", "refused", recipe{To: 3, Files: moved("acme/", "")}, nil},
	{"two-archives", "refused", recipe{To: 3, Beside: "beta", Files: moved("beta", "old/beta")}, nil},
	{"file-changed-under-its-manifest", "failed events-sha256-mismatch@1", first, edits{"manifest 1": flip("events_sha256")}},
}

var lineCases = []planned{
	{"not-json", "failed bad-line@2", start, edits{"line 2": is("garbage\n")}},
	{"blank", "failed bad-line@2", start, edits{"line 2": sub("^", "\n")}},
	{"byte-order-mark", "failed bad-line@1", start, edits{"line 1": sub("^", "\ufeff")}},
	{"field-missing", "failed bad-line@1", start, edits{"line 1": drop("target_id")}},
	{"field-of-another-type", "failed bad-line@1", start, edits{"line 1": set("seq", `"1"`)}},
	{"field-repeated", "failed bad-line@1", start, edits{"line 1": set("seq", `1,"seq":1`)}},
	{"key-repeated-in-meta", "failed bad-line@1", start, edits{"meta 1": is(`{"total":1,"total":2}`)}},
	{"lone-surrogate", "failed bad-line@1", start, edits{"meta 1": is(`{"note":"\ud800"}`)}},
	{"invalid-utf-8", "failed bad-line@1", start, edits{"meta 1": is("{\"note\":\"\xff\"}")}},
	{"hash-in-capitals", "failed bad-line@1", start, edits{"line 1": sub(`"prev_hash":"0`, `"prev_hash":"A`)}},
	{"signature-unpadded", "failed bad-line@1", start, edits{"line 1": sub(`=="`, `"`)}},
	{"signature-with-spare-bits", "failed bad-line@1", start, edits{"line 1": func(b []byte) []byte { b[bytes.Index(b, []byte(`=="`))-1]++; return b }}},
	{"no-such-day", "failed bad-line@3", start, edits{"event 3": sub("06-03", "06-31")}},
	{"unknown-actor-kind", "failed bad-line@1", start, edits{"event 1": set("actor_kind", `"robot"`)}},
	{"erased-by-itself", "failed bad-line@9", second, edits{"line 9": set("erased_by", "9")}},
	{"field-added", "failed line-not-canonical@1", start, edits{"line 1": sub(`}\n`, `,"z":1}`+"\n")}},
	{"number-respelled", "failed line-not-canonical@1", start, edits{"line 1": sub("12.5", "12.50")}},
	{"negative-zero", "failed line-not-canonical@1", start, edits{"meta 1": is(`{"total":-0}`)}},
	{"needless-escape", "failed line-not-canonical@1", start, edits{"line 1": sub("ë", `\u00eb`)}},
	{"keys-by-code-point", "failed line-not-canonical@1", start, edits{"meta 1": is("{\"\ufb33\":2,\"😀\":1}")}},
	{"cr-lf", "failed line-not-canonical@1", start, edits{"line 1": crlf}},
	{"last-lf-removed", "failed line-not-canonical@3", start, edits{"line 3": bytes.TrimSpace}},
	{"removed", "failed seq-gap@2", start, edits{"line 2": is("")}},
	{"doubled", "failed seq-gap@2", start, edits{"line 1": func(b []byte) []byte { return slices.Concat(b, b) }}},
	{"last-removed", "failed count-mismatch@1", start, edits{"line 3": is("")}},
	{"wrong-link", "failed prev-mismatch@2", start, edits{"event 2": flip("prev_hash")}},
	{"first-link-not-zero", "failed prev-mismatch@1", start, edits{"event 1": flip("prev_hash")}},
	{"meta-edited", "failed hash-mismatch@1", start, edits{"line 1": sub("12.5", "1250")}},
	{"actor-edited", "failed hash-mismatch@1", start, edits{"line 1": set("actor", `"agent-8"`)}},
	{"unsigned", "failed event-sig-missing@2", start, edits{"keys event 2": is("[]")}},
	{"signed-by-a-stranger", "failed event-sig-invalid@2", start, edits{"keys event 2": signedBy("stranger")}},
	{"signed-by-the-checkpoint-key", "failed event-sig-invalid@2", start, edits{"keys event 2": signedBy("checkpoint")}},
	{"of-another-tenant", "failed origin-mismatch@2", start, edits{"event 2": set("tenant", `"beta"`)}},
	{"a-nanosecond-back", "failed time-regressed@2", start, edits{"event 1": sub(`01T12:00:00.000000000`, `02T12:00:00.000000001`)}},
	{"at-the-same-time", "verified", start, edits{"event 1": sub("06-01", "06-02")}},
	{"opening-withheld", "failed meta-missing@2", recipe{To: 3, Withheld: seqs(2)}, nil},
	{"checkpoint-withheld", "failed meta-missing@10", recipe{From: 10, To: 10, Withheld: seqs(10)}, nil},
	{"erased-and-not-listed", "failed meta-missing@9", second, edits{"meta 14": sub("9,9", "1,1")}},
	{"erased-by-no-erasure", "failed meta-missing@9", second, edits{"line 9": set("erased_by", "15")}},
}

var keyCases = []planned{
	{"retired-key-signs-on", "failed event-sig-invalid@12", second, edits{"keys event 12": signedBy("old")}},
	{"key-before-its-time", "failed event-sig-invalid@11", second, edits{"keys event 11": signedBy("next")}},
	{"ed25519-valid-only-with-the-cofactor", "failed event-sig-invalid@2", start, edits{"keys event 2": signedBy("old+torsion")}},
	{"ed25519-with-s-too-large", "failed event-sig-invalid@2", start, edits{"keys event 2": signedBy("old+large-s")}},
	{"another-successor", "failed event-sig-invalid@11", second, edits{"meta 11": set("key", fmt.Sprintf("%q", forge.Key("stranger").Public()))}},
	{"retired-at-another-seq", "failed event-sig-invalid@11", second, edits{trustFile: set("acme", "12")}},
	{"tenant-not-listed", "failed event-sig-invalid@1", start, edits{trustFile: sub("acme", "beta")}},
	{"key-that-was-lost", "verified", recipe{LostAfter: 18}, nil},
	{"key-that-was-lost-before-it-signed", "verified", recipe{LostAfter: 11}, nil},
	{"rotation-to-a-key-that-had-ended", "failed event-sig-invalid@11", recipe{LostAfter: 11}, edits{trustFile: sub(`(.*"acme":)11`, "${1}10")}},
	{"trust-file-older-than-the-rotation", "not-established key-not-pinned@11", recipe{From: 9, To: 16, OldTrust: true}, nil},
	{"another-ledger", "failed origin-mismatch@1", start, edits{trustFile: set("ledger", `"other"`)}},
	{"no-checkpoint-key", "not-established checkpoint-unverifiable@1", start, edits{trustFile: set("checkpoint_keys", "[]")}},
	{"ecdsa-p256", "verified", recipe{To: 8, Algorithm: "ecdsa-p256"}, nil},
	{"ml-dsa-44", "verified", recipe{From: 8, To: 8, Algorithm: "ml-dsa-44"}, nil},
	{"ml-dsa-65", "verified", recipe{To: 1, Algorithm: "ml-dsa-65"}, nil},
	{"ml-dsa-87", "verified", recipe{To: 1, Algorithm: "ml-dsa-87"}, nil},
	{"ecdsa-signature-false", "failed checkpoint-sig-invalid@1", recipe{To: 1, Algorithm: "ecdsa-p256"}, edits{"note cover": flipAfter(`^.*acme .{30}`)}},
	{"ml-dsa-signature-false", "failed checkpoint-sig-invalid@1", recipe{To: 1, Algorithm: "ml-dsa-44"}, edits{"note cover": flipAfter(`^.*acme .{30}`)}},
	{"required-key-absent", "not-established requirement-unmet@3", recipe{To: 3, Algorithm: "ecdsa-p256"}, edits{"keys cover": signedBy("checkpoint")}},
	{"required-key-on-yours", "verified completeness", recipe{To: 3, Algorithm: "ecdsa-p256", Held: seqs(3)}, edits{"keys cover": signedBy("checkpoint")}},
	{"trust-file-in-utf-16", "verified", start, edits{trustFile: then(sub(",", ",\n  "), crlf, inUTF16)}},
	{"trust-file-with-an-unknown-field", "refused", start, edits{trustFile: sub("{", `{"skip":true,`)}},
	{"trust-file-with-an-unknown-algorithm", "refused", start, edits{trustFile: sub("ed25519", "ed448")}},
	{"trust-file-with-a-key-repeated", "refused", start, edits{trustFile: sub("{", `{"ledger":"other",`)}},
	{"trust-file-of-a-later-format", "refused", start, edits{trustFile: sub(`\.v1`, ".v2")}},
}

var manifestCases = []planned{
	{"not-json", "failed bad-manifest@1", first, edits{"file " + manifest1: is("garbage\n")}},
	{"without-its-lf", "failed bad-manifest@1", first, edits{"file " + manifest1: bytes.TrimSpace}},
	{"unknown-member", "failed bad-manifest@1", start, edits{"manifest 1": sub("{", `{"a":1,`)}},
	{"of-a-later-format", "failed bad-manifest@1", start, edits{"manifest 1": sub(`\.v1`, ".v2")}},
	{"of-another-range", "failed bad-manifest@1", start, edits{"manifest 1": set("to_seq", "4")}},
	{"signed-by-a-stranger", "failed manifest-sig-invalid@1", start, edits{"keys manifest 1": signedBy("stranger")}},
	{"signed-by-the-key-of-its-time", "verified", start, edits{"keys manifest 1": signedBy("old")}},
	{"signed-by-a-key-retired-within-it", "failed manifest-sig-invalid@9", second, edits{"keys manifest 9": signedBy("old")}},
	{"origin", "failed origin-mismatch@1", start, edits{"manifest 1": set("origin", `"other/acme"`)}},
	{"count", "failed count-mismatch@1", start, edits{"manifest 1": set("count", "4")}},
	{"first-hash", "failed segment-link-mismatch@1", start, edits{"manifest 1": flip("first_hash")}},
	{"last-hash", "failed segment-link-mismatch@1", start, edits{"manifest 1": flip("last_hash")}},
	{"link", "failed segment-link-mismatch@9", recipe{To: 9}, edits{"manifest 9": flip("prev_segment_last_hash")}},
	{"frontier", "failed log-inconsistent@9", recipe{To: 9}, edits{"manifest 9": flip("frontier")}},
	{"frontier-mid-chain", "failed log-inconsistent@9", recipe{From: 9, To: 9}, edits{"manifest 9": flip("frontier")}},
	{"cover-too-short", "failed checkpoint-missing@1", recipe{To: 3, Cover: 2}, nil},
	{"cover-of-a-fork", "failed log-inconsistent@1", start, edits{"text cover": flip("root")}},
	{"cover-of-another-origin", "failed origin-mismatch@1", start, edits{"text cover": set("origin", `"example/beta"`)}},
	{"cover-without-its-proof", "failed log-inconsistent@1", recipe{To: 3, Cover: 20}, edits{"manifest 1": sub(`"proofs":\[.*\]`, `"proofs":[]`)}},
	{"cover-with-a-false-proof", "failed log-inconsistent@1", recipe{To: 3, Cover: 20}, edits{"manifest 1": flip("hashes")}},
	{"cover-is-no-note", "failed checkpoint-sig-invalid@1", start, edits{"note cover": is(`"x"`)}},
	{"cover-with-one-false-line", "failed checkpoint-sig-invalid@1", start, edits{"note cover": flipAfter(`^.*acme .{30}`)}},
	{"cover-with-only-the-standard-line", "verified", start, edits{"note cover": sub(`—[^—]*`, "")}},
	{"cover-with-a-strangers-line", "verified", start, edits{"keys cover": signedBy("stranger", "checkpoint")}},
	{"cover-with-spare-bits-in-a-strangers-line", "failed checkpoint-sig-invalid@1", start, edits{"note cover": sub(`"$`, `— other AAAAAAB=\n"`)}},
	{"cover-by-a-stranger", "not-established checkpoint-unverifiable@1", start, edits{"keys cover": signedBy("stranger")}},
	{"checkpoint-event-of-a-fork", "failed log-inconsistent@10", recipe{From: 10, To: 10}, edits{"text 10": flip("root")}},
	{"checkpoint-event-without-its-proof", "failed log-inconsistent@10", recipe{From: 10, To: 10}, edits{"meta 10": set("proof", "[]")}},
	{"null-in-a-proof", "failed checkpoint-sig-invalid@10", recipe{From: 10, To: 10}, edits{"meta 10": set("proof", "[null]")}},
}

var runCases = []planned{
	{"step-of-an-unknown-kind", "verified", first, edits{"step 5": set("kind", `"dream"`), "event 5": set("action", `"run.dream"`)}},
	{"step-with-an-unknown-member", "verified", first, edits{"step 5": sub("{", `{"a":[1],`)}},
	{"seal-with-101-signatures", "failed run-invalid@8", first, edits{"meta 8": sub(`"signatures":\[`, `"signatures":[`+strings.Repeat(`{"keyid":"","sig":""},`, 100))}},
	{"step-is-not-its-leaf", "failed leaf-hash-mismatch@5", first, edits{"meta 5": set("name", `"Read"`)}},
	{"step-is-not-its-leaf-mid-run", "failed leaf-hash-mismatch@5", recipe{From: 5, To: 5}, edits{"meta 5": set("name", `"Read"`)}},
	{"suite-swapped", "failed leaf-hash-mismatch@3", start, edits{"open 2": set("suite", `"sha256"`)}},
	{"suite-unknown", "failed run-invalid@2", start, edits{"open 2": set("suite", `"sha3-256"`)}},
	{"step-prev", "failed chain-break@5", first, edits{"step 5": flip("prev")}},
	{"step-index", "failed chain-break@5", first, edits{"step 5": set("index", "5")}},
	{"step-run", "failed run-invalid@5", first, edits{"step 5": set("run", "4")}},
	{"step-kind", "failed run-invalid@5", first, edits{"step 5": set("kind", `"other"`)}},
	{"seal-count", "failed event-count-mismatch@8", first, edits{"statement 8": set("count", "2")}},
	{"seal-head", "failed chain-head-mismatch@8", first, edits{"statement 8": flip("head")}},
	{"seal-root", "failed root-mismatch@8", first, edits{"statement 8": flip("deedlogRunRoot")}},
	{"seal-session", "failed run-invalid@8", first, edits{"statement 8": set("session", `"s2"`)}},
	{"seal-not-canonical", "failed run-invalid@8", first, edits{"statement 8": sub("{", "{ ")}},
	{"seal-origin", "failed origin-mismatch@8", first, edits{"statement 8": then(sub("acme", "beta"), sub("acme", "beta"))}},
	{"seal-payload-hash", "failed run-invalid@8", first, edits{"event 8": flip("payload_hash")}},
	{"seal-by-a-later-key", "failed signature-invalid@8", first, edits{"keys seal 8": signedBy("next")}},
	{"seal-by-a-seal-key-alone", "failed signature-invalid@8", recipe{To: 8, Algorithm: "ecdsa-p256"}, edits{"keys seal 8": signedBy("ecdsa-p256")}},
	{"seal-key-false", "failed signature-invalid@8", recipe{To: 8, Algorithm: "ecdsa-p256"}, edits{"meta 8": flipAfter(`^.*"sig":".{30}`)}},
	{"never-opened", "failed run-invalid@3", start, edits{"event 2": set("action", `"invoice.open"`)}},
	{"opened-under-another-id", "failed run-invalid@4", recipe{To: 4}, edits{"event 4": set("target_id", `"2"`)}},
	{"step-after-the-seal", "failed run-invalid@12", recipe{From: 8, To: 12}, edits{"event 12": set("target_id", `"2"`), "step 12": set("run", "2")}},
	{"second-seal", "failed run-invalid@13", recipe{From: 8, To: 13}, edits{"event 13": set("target_id", `"2"`)}},
}

const zipFile = "file evidence.zip"

var zipped = recipe{To: 3, Zip: true}

var zipCases = []planned{
	{"plain", "verified", zipped, nil},
	{"backslashes", "verified", recipe{To: 3, Zip: true, Files: moved("/", `\`)}, nil},
	{"edited", "failed hash-mismatch@1", zipped, edits{"line 1": sub("12.5", "1250")}},
	{"rotten-entry", "refused", zipped, edits{zipFile: flip("sig")}},
	{"bomb-of-lines", "refused", recipe{To: 3, Zip: true, Files: with("other.jsonl", strings.Repeat("\n", 100_000))}, nil},
	{"bomb-that-is-never-read", "refused", recipe{To: 3, Zip: true, Files: func(f files) { f[".h/a"] = make([]byte, 80<<20) }}, nil},
	{"large-entry-within-the-limit", "verified", recipe{To: 3, Zip: true, Files: func(f files) { f[".h/a"] = make([]byte, 68<<20) }}, nil},
	{"two-entries-in-a-folder-that-is-not-read", "refused", recipe{To: 3, Zip: true, Files: func(f files) { f[".h/a"], f[".h//a"] = nil, nil }}, nil},
	{"entry-within-a-stored-entry", "refused", recipe{To: 3, Zip: true, Files: with("x.json", "PK\x07\x08")}, nil},
	{"entries-before-an-empty-directory", "refused", zipped, edits{zipFile: func(b []byte) []byte { return append(b, forge.Zip(nil)...) }}},
	{"cut-short", "refused", zipped, edits{zipFile: func(b []byte) []byte { return b[:len(b)/2] }}},
	{"two-entries-of-one-name", "refused", recipe{To: 8, Zip: true, Files: with(strings.Replace(events1, "acme", "acmf", 1), "forged\n")},
		edits{zipFile: then(sub("acmf", "acme"), sub("acmf", "acme"))}},
	{"name-that-leads-out", "refused", recipe{To: 3, Zip: true, Files: with("../x", "x")}, nil},
	{"control-character-in-a-name", "refused", recipe{To: 3, Zip: true, Files: with("x\x00y", "x")}, nil},
	{"another-name-in-the-local-header", "refused", zipped, edits{zipFile: sub("acme", "acmf")}},
	{"another-zip-before-it", "refused", zipped, edits{zipFile: func(b []byte) []byte { return append(forge.Zip(files{"x": nil}), b...) }}},
}
