package conformance_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/go-json-experiment/json"

	"github.com/deedlog/deedlog/internal/systest/conformance"
	. "github.com/deedlog/deedlog/internal/testkit"
	"github.com/deedlog/deedlog/internal/verifier/explain"
	"github.com/deedlog/deedlog/verify"
)

var (
	eventKey      = []string{"next"}
	checkpointKey = []string{"checkpoint"}
	bothKeys      = []string{"next", "checkpoint"}
)

// stolen is a recipe under a trust file that revokes both of the keys that signed its end.
func stolen(r recipe) recipe {
	r.Revoked = bothKeys
	return r
}

// renewed is stolen, with these checkpoints of the auditor's by the key in use.
func renewed(r recipe, sizes ...uint64) recipe {
	r.Held, r.Renewed = append(r.Held, sizes...), sizes
	return stolen(r)
}

var (
	lastThree   = recipe{From: 15, To: 17}
	lateCapsule = recipe{Kind: verify.Capsule, Of: 4, Cover: 13}
	latePackage = recipe{Kind: verify.Package, From: 15, To: 17}
	lateEvent   = recipe{Kind: verify.InclusionProof, Of: 15, Cover: 15}
	twoNotes    = recipe{Kind: verify.ConsistencyProof, From: 8, To: 17, Held: seqs(8, 17)}
	byNewKey    = signedBy("new-checkpoint")
)

func withProof(r recipe, from, to uint64) recipe {
	r.Proofs = [][2]uint64{{from, to}}
	return r
}

func under(r recipe, retired, revoked []string) recipe {
	r.Retired, r.Revoked = retired, revoked
	return r
}

var retiredCases = []planned{
	{"both-keys", "verified", under(lastThree, bothKeys, nil), nil},
	{"event-key", "verified", under(lastThree, eventKey, nil), nil},
	{"checkpoint-key", "verified", under(lastThree, checkpointKey, nil), nil},
	{"with-a-new-checkpoint", "verified", recipe{From: 15, To: 17, Retired: bothKeys, Held: seqs(17), Renewed: seqs(17)}, nil},
	{"beside-a-required-key", "verified", recipe{From: 15, To: 17, Retired: bothKeys, Algorithm: "ecdsa-p256"}, nil},
	{"after-a-revoked-key", "verified", under(recipe{From: 10, To: 12}, bothKeys, []string{"old"}), nil},
	{"capsule", "verified", under(lateCapsule, bothKeys, nil), nil},
	{"package", "verified", under(latePackage, bothKeys, nil), nil},
	{"consistency-proof", "verified", under(twoNotes, checkpointKey, nil), nil},
}

var revokedCases = []planned{
	{"both-keys", "not-established key-revoked@17", stolen(lastThree), nil},
	{"event-key", "not-established key-revoked@17", under(lastThree, checkpointKey, eventKey), nil},
	{"checkpoint-key", "not-established key-revoked@17", under(lastThree, nil, checkpointKey), nil},
	{"event-key-under-a-checkpoint-key-in-use", "verified", under(lastThree, nil, eventKey), nil},
	{"exported-anew", "verified", stolen(lastThree), edits{"keys cover": byNewKey}},
	{"key-of-the-manifest-alone", "not-established key-revoked@3", under(recipe{To: 3}, checkpointKey, eventKey), nil},
	{"key-that-signed-nothing-here", "verified", under(recipe{To: 3}, checkpointKey, eventKey),
		edits{"keys manifest 1": signedBy("old")}},
	{"first-manifest-by-the-key-in-use", "not-established key-revoked@17", under(recipe{From: 9, To: 17}, checkpointKey, eventKey),
		edits{"keys manifest 9": signedBy("new-event")}},
	{"beside-a-required-key", "verified", stolen(recipe{From: 15, To: 17, Algorithm: "ecdsa-p256"}), nil},
	{"beside-a-retired-key", "not-established key-revoked@17",
		under(recipe{From: 15, To: 17, Algorithm: "ecdsa-p256"}, []string{"ecdsa-p256"}, checkpointKey), nil},
	{"witnessed", "not-established key-revoked@3", stolen(witnessed), nil},
	{"your-checkpoint-by-it", "not-established key-revoked@3", stolen(recipe{To: 3, Held: seqs(3)}), nil},
	{"your-checkpoint-still-binds", "failed log-inconsistent@2", stolen(recipe{To: 3, Held: seqs(2)}),
		edits{"keys cover": byNewKey, "text held 2": flip("root")}},
	{"new-checkpoint", "verified completeness", renewed(recipe{To: 3}, 3), nil},
	{"new-checkpoint-and-proof", "verified", renewed(withProof(lastThree, 17, 20), 20), nil},
	{"new-checkpoint-too-small", "not-established key-revoked@17", renewed(lastThree, 16), nil},
	{"new-checkpoint-of-another-history", "failed log-inconsistent@17", renewed(lastThree, 17), edits{"text held 17": flip("root")}},
	{"capsule", "not-established key-revoked@13", stolen(lateCapsule), nil},
	{"capsule-with-a-new-checkpoint", "verified", renewed(withProof(lateCapsule, 13, 20), 20), nil},
	{"disclosure", "not-established key-revoked@13", stolen(recipe{Kind: verify.Capsule, Of: 4, Disclosed: seqs(12)}), nil},
	{"inclusion-proof", "not-established key-revoked@15", stolen(lateEvent), nil},
	{"inclusion-proof-with-a-new-checkpoint", "verified", renewed(lateEvent, 15), nil},
	{"key-of-an-erasure", "not-established key-revoked@14", under(recipe{Kind: verify.InclusionProof, Of: 9}, checkpointKey, eventKey), nil},
	{"consistency-proof", "not-established key-revoked@17", stolen(twoNotes), nil},
	{"consistency-proof-to-a-new-checkpoint", "verified", stolen(twoNotes), edits{"keys held 17": byNewKey}},
	{"consistency-proof-from-a-new-checkpoint", "not-established key-revoked@17", stolen(twoNotes), edits{"keys held 8": byNewKey}},
	{"package", "not-established key-revoked@21", stolen(latePackage), nil},
	{"package-around-a-new-archive", "not-established key-revoked@21", stolen(latePackage), edits{"keys cover": byNewKey}},
	{"package-with-a-checkpoint-of-its-archive", "not-established key-revoked@21", renewed(latePackage, 17), nil},
	{"package-with-a-new-checkpoint", "verified completeness", renewed(latePackage, 21), nil},
	{"seal-key", "verified", recipe{Kind: verify.Capsule, Algorithm: "ecdsa-p256", Revoked: []string{"ecdsa-p256"}}, nil},
	{"in-version-1", "refused", stolen(lastThree), edits{trustFile: set("format", `"deedlog.trust.v1"`)}},
	{"as-false-in-version-1", "refused", lastThree, edits{trustFile: sub(`"last_seq"`, `"revoked":false,"last_seq"`)}},
	{"and-not-retired", "refused", stolen(lastThree), edits{trustFile: drop("retired")}},
	{"with-no-last-seq", "refused", stolen(lastThree), edits{trustFile: sub(`"last_seq":\{"acme":21\},`, "")}},
	{"and-required", "refused", stolen(lastThree), edits{trustFile: sub(`"retired"`, `"required":true,"retired"`)}},
}

// reportOn returns Go's report on a case. TestTypeScriptPassesTheSuite holds the other verifier to it.
func reportOn(t *testing.T, name string) (r verify.Report) {
	for _, c := range Must(conformance.Load(suite)) {
		if c.Name == name {
			OK(t, json.Unmarshal([]byte(goVerify(c.Args(c.Folder(suite))).Stdout), &r))
			return r
		}
	}
	t.Fatalf("there is no case %s", name)
	return r
}

func TestWhatRestsOnlyOnRetiredKeysIsNoted(t *testing.T) {
	for name, want := range map[string]string{
		"retired/both-keys":             "[acme]",
		"retired/after-a-revoked-key":   "[acme]",
		"retired/capsule":               "[acme]",
		"retired/package":               "[acme]",
		"retired/consistency-proof":     "[acme]",
		"retired/event-key":             "[]",
		"retired/checkpoint-key":        "[]",
		"retired/with-a-new-checkpoint": "[]",
		"retired/beside-a-required-key": "[]",
		"archive/whole":                 "[]",
	} {
		r := reportOn(t, name)
		Equal(t, fmt.Sprint(r.OnlyRetiredKeys), want, name)
		text := strings.Join(strings.Fields(explain.Text(&r)), " ")
		Equal(t, strings.Contains(text, "rests only on retired keys"), want != "[]", "whether the text says so of "+name)
	}
}

func TestARevokedSealKeyIsNotNamed(t *testing.T) {
	Equal(t, len(reportOn(t, "capsule/anchored").Run.SealKeys), 1, "the seal keys")
	Equal(t, len(reportOn(t, "revoked/seal-key").Run.SealKeys), 0, "the seal keys once it is revoked")
}
