package conformance_test

import (
	"bytes"
	"slices"

	"github.com/deedlog/deedlog/verify"
)

const document = "file evidence.json"

var capsule = recipe{Kind: verify.Capsule}

// inLines changes a capsule by its lines, of which the last but one are its steps.
func inLines(order ...int) edit {
	return func(text []byte) []byte {
		lines := bytes.Split(text, []byte("\n"))
		var steps [][]byte
		for _, i := range order {
			steps = append(steps, bytes.TrimSuffix(lines[4+i], []byte(",")))
		}
		return slices.Concat(bytes.Join(lines[:4], []byte("\n")), bytes.Join(steps, []byte(",\n")), []byte("]}\n"))
	}
}

var capsuleCases = []planned{
	{"whole", "verified", capsule, nil},
	{"sha256-after-a-rotation", "verified", recipe{Kind: verify.Capsule, Of: 4}, nil},
	{"steps-withheld", "verified", recipe{Kind: verify.Capsule, Withheld: seqs(3, 7)}, nil},
	{"anchored", "verified time", recipe{Kind: verify.Capsule, Authority: "p256", Algorithm: "ecdsa-p256"}, nil},
	{"never-complete", "verified", recipe{Kind: verify.Capsule, Held: seqs(20)}, nil},
	{"laid-out-anew", "verified", capsule, edits{document: then(sub("Bash", `\u0042ash`), sub(",", " ,\t"), crlf, inUTF16)}},
	{"steps-first", "verified", capsule, edits{document: sub(`(?s)^\{(.*),\n("steps":.*)\}`, "{$2,$1}")}},
	{"no-trust-file", "not-established", recipe{Kind: verify.Capsule, NoTrust: true}, nil},
	{"cut-short", "failed bad-capsule@0", capsule, edits{document: sub(`\]\}\n$`, "")}},
	{"more-behind-it", "failed bad-capsule@0", capsule, edits{document: sub(`$`, "{}")}},
	{"unknown-member", "failed bad-capsule@0", capsule, edits{document: sub(`\]\}\n$`, `],"approved":true}`)}},
	{"steps-twice", "failed bad-capsule@0", capsule, edits{document: sub(`\]\}\n$`, `],"steps":[]}`)}},
	{"number-respelled", "failed bad-capsule@0", capsule, edits{document: set("index", "0.0")}},
	{"step-edited", "failed leaf-hash-mismatch@8", capsule, edits{document: set("name", `"Read"`)}},
	{"step-of-another-run", "failed run-invalid@8", capsule, edits{"step 5": set("run", "4")}},
	{"last-step-removed", "failed chain-head-mismatch@8", capsule, edits{document: inLines(0, 1)}},
	{"step-removed", "failed event-count-mismatch@8", capsule, edits{document: inLines(0, 2)}},
	{"steps-swapped", "failed chain-break@8", capsule, edits{document: inLines(1, 0, 2)}},
	{"withheld-leaf-replaced", "failed root-mismatch@8", recipe{Kind: verify.Capsule, Withheld: seqs(3, 5, 7)}, edits{document: flip("leaf")}},
	{"suite-unknown", "failed run-invalid@8", capsule, edits{"open 2": set("suite", `"sha3-256"`)}},
	{"sealed-by-a-stranger", "failed signature-invalid@8", capsule, edits{"keys seal 8": signedBy("stranger")}},
	{"sealed-by-a-retired-key", "failed signature-invalid@13", recipe{Kind: verify.Capsule, Of: 4}, edits{"keys seal 13": signedBy("old")}},
	{"event-is-no-seal", "failed inclusion-invalid@8", capsule, edits{"event 8": set("action", `"run.other"`)}},
	{"event-by-a-stranger", "failed inclusion-invalid@8", capsule, edits{"keys event 8": signedBy("stranger")}},
	{"another-envelope-in-the-log", "failed inclusion-invalid@8", capsule, edits{document: set("keyid", `"other"`)}},
	{"proof-false", "failed inclusion-invalid@8", capsule, edits{document: flip("proof")}},
	{"cover-of-a-fork", "failed inclusion-invalid@8", capsule, edits{"text cover": flip("root")}},
	{"your-checkpoint-differs", "failed log-inconsistent@20", recipe{Kind: verify.Capsule, Held: seqs(20)}, edits{"text held 20": flip("root")}},
	{"your-checkpoint-unjoined", "not-established checkpoint-unjoined@15", recipe{Kind: verify.Capsule, Held: seqs(15)}, nil},
	{"your-checkpoint-joined", "verified", recipe{Kind: verify.Capsule, Held: seqs(15), Proofs: [][2]uint64{{15, 20}}}, nil},
	{"with-a-period", "not-established period-incomplete@0", recipe{Kind: verify.Capsule, Period: "2026-06"}, nil},
}

func inclusion(seq uint64) recipe { return recipe{Kind: verify.InclusionProof, Of: seq} }

var consistency = recipe{Kind: verify.ConsistencyProof, From: 6, To: 13, Held: seqs(6, 13)}

var proofCases = []planned{
	{"inclusion", "verified", inclusion(15), nil},
	{"inclusion-of-the-only-event", "verified", recipe{Kind: verify.InclusionProof, Of: 1, Cover: 1}, nil},
	{"inclusion-withheld", "verified", recipe{Kind: verify.InclusionProof, Of: 5, Withheld: seqs(5)}, nil},
	{"inclusion-erased", "verified", inclusion(9), nil},
	{"inclusion-erased-and-not-listed", "failed meta-missing@9", inclusion(9), edits{"meta 14": sub("9,9", "1,1")}},
	{"inclusion-edited", "failed hash-mismatch@1", inclusion(1), edits{document: sub("12.5", "1250")}},
	{"inclusion-false", "failed inclusion-invalid@1", inclusion(1), edits{document: flip("proof")}},
	{"inclusion-too-short", "failed inclusion-invalid@1", inclusion(1), edits{document: sub(`,"\w{64}"\]`, "]")}},
	{"inclusion-with-an-unknown-member", "failed bad-proof@0", inclusion(1), edits{document: sub("{", `{"approved":true,`)}},
	{"consistency", "verified", consistency, nil},
	{"consistency-false", "failed log-inconsistent@6", consistency, edits{document: flip("hashes")}},
	{"consistency-of-a-fork", "failed log-inconsistent@6", consistency, edits{"text held 6": flip("root")}},
}

const disclosure = "file disclosure.json"

var disclosed = recipe{Kind: verify.Capsule, Withheld: seqs(3, 5, 7), Disclosed: seqs(5)}

var disclosureCases = []planned{
	{"against-a-capsule", "verified", disclosed, nil},
	{"against-an-archive", "verified", recipe{To: 8, Withheld: seqs(5), Disclosed: seqs(3, 5)}, nil},
	{"against-an-inclusion-proof", "verified", recipe{Kind: verify.InclusionProof, Of: 6, Disclosed: seqs(6)}, nil},
	{"content-changed", "failed disclosure-mismatch@0", disclosed, edits{disclosure: flip("data")}},
	{"salt-changed", "failed disclosure-mismatch@0", disclosed, edits{disclosure: flip("salt")}},
	{"step-changed", "failed disclosure-mismatch@0", disclosed, edits{disclosure: set("name", `"Read"`)}},
	{"role-renamed", "failed disclosure-mismatch@0", disclosed, edits{disclosure: sub(`"input"`, `"output"`)}},
	{"of-another-run", "not-established disclosure-unmatched@0", recipe{Kind: verify.Capsule, Disclosed: seqs(6)}, nil},
	{"with-no-run", "refused", disclosed, edits{disclosure: sub(`"run":\d+,`, "")}},
	{"with-a-null-commitment", "refused", disclosed, edits{disclosure: sub(`"input":"[0-9a-f]{64}"`, `"input":null`)}},
	{"with-no-step", "refused", disclosed, edits{disclosure: sub(`(?s)\[.*\]`, "[]")}},
}

var sealed = recipe{Kind: verify.Package, From: 4, To: 6}

func sealedWith(change func(*recipe)) recipe {
	r := sealed
	change(&r)
	return r
}

func sealedFiles(change func(files)) recipe { return sealedWith(func(r *recipe) { r.Files = change }) }

var packageCases = []planned{
	{"folder", "verified", sealed, nil},
	{"zip-with-your-checkpoint", "verified completeness", sealedWith(func(r *recipe) { r.Zip, r.Held = true, seqs(6) }), nil},
	{"interim", "verified", sealedWith(func(r *recipe) { r.Interim = true }), nil},
	{"with-a-file-managers-file", "verified", sealedFiles(with("._report.html", "x")), nil},
	{"document-changed", "failed package-file-mismatch@0", sealed, edits{"file runs.csv": sub("2,3", "2,4")}},
	{"document-removed", "failed package-file-mismatch@0", sealedFiles(without("runs.csv")), nil},
	{"document-added", "not-established package-file-unlisted@0", sealedFiles(with("summary.txt", "all is well\n")), nil},
	{"report-of-another-archive", "failed package-mismatch@0", sealed, edits{"document report.html": flipAfter(`ledger-hash" content="`)}},
	{"oscal-of-another-archive", "failed package-mismatch@0", sealed, edits{"document oscal/results.json": flip("value")}},
	{"another-archive", "failed package-mismatch@0", sealed, edits{"package": flip("manifests_sha256")}},
	{"manifest-removed", "failed bad-package@0", sealedFiles(without("deedlog-package.json")), nil},
	{"manifest-with-an-unknown-member", "failed bad-package@0", sealed, edits{"package": sub("{", `{"approved":true,`)}},
	{"manifest-with-a-name-that-leads-out", "failed bad-package@0", sealed, edits{"package": sub("oscal/results.json", "../results.json")}},
	{"manifest-edited", "failed package-seal-invalid@0", sealed, edits{"file deedlog-package.json": set("framework", `"iso-27001"`)}},
	{"sealed-by-a-stranger", "failed package-seal-invalid@0", sealed, edits{"keys event 21": signedBy("stranger")}},
	{"sealed-by-a-callers-event", "failed package-seal-invalid@0", sealed, edits{"event 21": set("action", `"invoice.pay"`)}},
	{"seal-not-in-the-log", "failed inclusion-invalid@21", sealed, edits{"file deedlog-package.json": flip("proof")}},
	{"seal-in-another-log", "failed log-inconsistent@0", sealed, edits{"file deedlog-package.json": flip("consistency")}},
	{"for-another-period", "not-established period-incomplete@0", sealedWith(func(r *recipe) { r.Period = "2026-06-04" }), nil},
}
