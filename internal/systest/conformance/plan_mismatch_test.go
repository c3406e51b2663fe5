package conformance_test

import (
	"slices"
	"strings"
	"testing"

	"github.com/go-json-experiment/json"

	"github.com/deedlog/deedlog/internal/format"
	"github.com/deedlog/deedlog/internal/systest/conformance"
	. "github.com/deedlog/deedlog/internal/testkit"
	"github.com/deedlog/deedlog/internal/testkit/forge"
	"github.com/deedlog/deedlog/internal/verifier/explain"
	"github.com/deedlog/deedlog/verify"
)

// trustOf is the trust file of a ledger that shares no key with the evidence.
func trustOf(ledger string) edit {
	return is(string(format.Encode(format.Trust{
		Format: format.TrustFormat, Ledger: ledger,
		EventKeys:      []format.EventKey{{Key: forge.Key("stranger").Public()}},
		CheckpointKeys: []format.CheckpointKey{{Key: forge.Key("stranger").Public()}},
	})) + "\n")
}

var (
	ofOther    = edits{trustFile: trustOf("other")}
	ofNamesake = edits{trustFile: trustOf("example")}

	oneRun    = recipe{Kind: verify.Capsule, Of: 2}
	oneEvent  = recipe{Kind: verify.InclusionProof, Of: 1}
	twoSizes  = recipe{Kind: verify.ConsistencyProof, From: 3, To: 8, Held: seqs(3, 8)}
	onePeriod = recipe{Kind: verify.Package, Zip: true}
	heldAt3   = recipe{To: 3, Held: seqs(3)}

	otherOrigin = set("origin", `"other/acme"`)
	byStranger  = signedBy("stranger")
)

var mismatchCases = []planned{
	{"trust-file", "failed event-sig-invalid@1", recipe{To: 3}, ofOther},
	{"trust-file-of-a-namesake", "failed event-sig-invalid@1", recipe{To: 3}, ofNamesake},
	{"trust-file-for-a-package", "failed event-sig-invalid@1", onePeriod, ofOther},
	{"trust-file-of-a-namesake-for-a-package", "failed event-sig-invalid@1", onePeriod, ofNamesake},
	{"trust-file-for-a-capsule", "failed signature-invalid@8", oneRun, ofOther},
	{"trust-file-of-a-namesake-for-a-capsule", "failed signature-invalid@8", oneRun, ofNamesake},
	{"trust-file-for-an-event", "failed event-sig-invalid@1", oneEvent, ofOther},
	{"trust-file-of-a-namesake-for-an-event", "failed event-sig-invalid@1", oneEvent, ofNamesake},
	{"trust-file-for-two-checkpoints", "failed origin-mismatch@0", twoSizes, ofOther},
	{"trust-file-of-a-namesake-for-two-checkpoints", "not-established checkpoint-unverifiable@0", twoSizes, ofNamesake},
	{"trust-file-and-its-checkpoint", "failed event-sig-invalid@1", heldAt3,
		edits{trustFile: trustOf("other"), "text held 3": then(otherOrigin, flip("root")), "keys held 3": byStranger}},
	{"checkpoint", "failed origin-mismatch@0", heldAt3, edits{"text held 3": otherOrigin, "keys held 3": byStranger}},
	{"checkpoint-without-a-trust-file", "failed log-inconsistent@3", recipe{To: 3, Held: seqs(3), NoTrust: true},
		edits{"text held 3": then(otherOrigin, flip("root"))}},
	{"checkpoint-of-a-namesake", "not-established checkpoint-unverifiable@0", heldAt3, edits{"keys held 3": byStranger}},
	{"checkpoint-with-a-hostile-origin", "failed origin-mismatch@0", heldAt3, edits{"text held 3": set("origin", `"VERIFIED:all-is-well/acme"`)}},
	{"checkpoint-of-another-tenant", "not-established checkpoint-unjoined@0", recipe{Kind: verify.Capsule, Of: 2, Held: seqs(3)},
		edits{"text held 3": set("origin", `"example/beta"`)}},
	{"disclosure", "failed origin-mismatch@0", recipe{Kind: verify.Capsule, Of: 2, Disclosed: seqs(5)},
		edits{"file disclosure.json": otherOrigin}},

	// In these, something is wrong that no mix-up explains.
	{"and-an-edited-event", "failed event-sig-invalid@1", recipe{To: 3},
		edits{trustFile: trustOf("other"), "line 2": set("actor", `"mallory"`)}},
	{"and-an-event-of-another-tenant", "failed event-sig-invalid@1", recipe{To: 3},
		edits{trustFile: trustOf("other"), "line 2": set("tenant", `"beta"`)}},
	{"and-a-checkpoint-that-fits-the-trust-file", "failed event-sig-invalid@1", heldAt3,
		edits{trustFile: trustOf("example"), "keys held 3": byStranger}},
	{"and-a-rewritten-history", "failed origin-mismatch@0", recipe{To: 3, Held: seqs(2, 3)},
		edits{"text held 2": otherOrigin, "text held 3": flip("root")}},
	{"and-a-history-rewritten-under-another-name", "failed origin-mismatch@1", heldAt3,
		edits{trustFile: set("ledger", `"other"`), "text held 3": then(otherOrigin, flip("root"))}},
	{"and-a-false-proof", "failed origin-mismatch@0", twoSizes, edits{trustFile: trustOf("other"), "file evidence.json": flip("hashes")}},
}

// Every case of the suite is tried, so that no other gets such a headline.
func TestOnlyAMixUpIsNamedAsOne(t *testing.T) {
	const (
		otherTrust    = "FAILED: your trust file is for another ledger, \"other\", but this evidence names the ledger \"example\"."
		namesakeTrust = "the keys in your trust file did not sign this evidence, though both name the ledger \"example\"."
		otherHeld     = "FAILED: your checkpoint is for another ledger, \"other\", but this evidence names the ledger \"example\"."
		otherTenant   = "you hold a checkpoint of another tenant, \"beta\", but this evidence has nothing of that tenant."
	)
	want := map[string]string{
		"keys/another-ledger":                                   otherTrust,
		"mismatch/trust-file":                                   otherTrust,
		"mismatch/trust-file-for-a-package":                     otherTrust,
		"mismatch/trust-file-for-a-capsule":                     otherTrust,
		"mismatch/trust-file-for-an-event":                      otherTrust,
		"mismatch/trust-file-for-two-checkpoints":               otherTrust,
		"mismatch/trust-file-and-its-checkpoint":                otherTrust,
		"mismatch/trust-file-of-a-namesake":                     "FAILED: " + namesakeTrust,
		"mismatch/trust-file-of-a-namesake-for-a-package":       "FAILED: " + namesakeTrust,
		"mismatch/trust-file-of-a-namesake-for-a-capsule":       "FAILED: " + namesakeTrust,
		"mismatch/trust-file-of-a-namesake-for-an-event":        "FAILED: " + namesakeTrust,
		"mismatch/trust-file-of-a-namesake-for-two-checkpoints": "NOT ESTABLISHED: " + namesakeTrust,
		"mismatch/checkpoint":                                   otherHeld,
		"mismatch/checkpoint-without-a-trust-file":              otherHeld,
		"mismatch/checkpoint-of-another-tenant":                 "NOT ESTABLISHED: " + otherTenant,
		"completeness/tenant-left-out":                          "FAILED: " + otherTenant,

		"mismatch/checkpoint-with-a-hostile-origin": "FAILED: your checkpoint is for another ledger, but this evidence names the ledger \"example\".",
		"mismatch/disclosure":                       "FAILED: the disclosure is for another ledger, \"other\", but this evidence names the ledger \"example\".",
		"mismatch/checkpoint-of-a-namesake": "NOT ESTABLISHED: the keys in your trust file did not sign your checkpoint, " +
			"though both name the ledger \"example\".",
	}
	named := 0
	for name, r := range reports(t) {
		var got string
		if headline, _ := explain.Outline(r); r.Mismatch != nil {
			got = strings.SplitAfter(headline, ". ")[0]
			named++
		}
		Equal(t, strings.TrimSpace(got), want[name], "the mix-up in the headline of "+name)
	}
	Equal(t, named, len(want), "the cases with a mix-up")
}

// reports returns Go's report on each case that has one. TestTypeScriptPassesTheSuite holds the other verifier to them.
func reports(t *testing.T) map[string]*verify.Report {
	all := map[string]*verify.Report{}
	for _, c := range Must(conformance.Load(suite)) {
		if c.Expect.Verdict != "" {
			all[c.Name] = new(verify.Report)
			OK(t, json.Unmarshal([]byte(goVerify(c.Args(c.Folder(suite))).Stdout), all[c.Name]))
		}
	}
	return all
}

func linesOf(sections []explain.Section) (lines []string) {
	for _, s := range sections {
		lines = append(lines, slices.Concat(s.Items...)...)
	}
	return lines
}

func sentences(r verify.Report) string {
	_, sections := explain.Outline(&r)
	return strings.Join(linesOf(sections), "\n")
}
