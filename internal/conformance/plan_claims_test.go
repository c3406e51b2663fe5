package conformance_test

import "fmt"

var completenessCases = []planned{
	{"whole", "verified completeness", recipe{To: 3, Held: seqs(3)}, nil},
	{"only-upkeep-follows", "verified completeness", recipe{Held: seqs(17)}, nil},
	{"deeds-follow", "verified", recipe{To: 3, Held: seqs(2)}, nil},
	{"mid-chain", "verified", recipe{From: 2, To: 3, Held: seqs(3)}, nil},
	{"one-tenant-of-two", "verified", recipe{To: 3, Beside: "beta", Held: seqs(3)}, nil},
	{"checkpoint-as-mailed", "verified completeness", recipe{To: 3, Held: seqs(3)}, edits{"file checkpoint-1": then(crlf, sub("^", "\ufeff"))}},
	{"checkpoint-is-no-note", "refused", recipe{To: 3, Held: seqs(3)}, edits{"file checkpoint-1": is("hello\n")}},
	{"checkpoint-false", "failed checkpoint-sig-invalid@0", recipe{To: 3, Held: seqs(3)}, edits{"note held 3": flipAfter(`^.*acme .{30}`)}},
	{"history-rewritten", "failed log-inconsistent@2", recipe{To: 3, Held: seqs(2)}, edits{"text held 2": flip("root")}},
	{"two-checkpoints-of-one-size", "failed checkpoint-unjoined@20", recipe{From: 4, To: 6, Period: "2026-06-05", Held: seqs(20, 20)},
		edits{"text held 20": onlyOnce(flip("root"))}},
	{"tail-cut", "failed tail-truncated@4", recipe{To: 3, Held: seqs(8)}, nil},
	{"tenant-left-out", "failed tail-truncated@0", recipe{To: 3, Held: seqs(3)}, edits{"text held 3": set("origin", `"example/beta"`)}},
	{"earlier-checkpoint-unjoined", "not-established checkpoint-unjoined@2", recipe{From: 6, To: 8, Held: seqs(2)}, nil},
	{"earlier-checkpoint-joined-by-the-manifest", "verified", recipe{From: 6, To: 8, Held: seqs(2), Joined: seqs(2)}, nil},
	{"earlier-checkpoint-joined-by-a-proof", "verified", recipe{From: 6, To: 8, Held: seqs(2), Proofs: [][2]uint64{{2, 8}}}, nil},
	{"proof-false", "failed log-inconsistent@2", recipe{From: 6, To: 8, Held: seqs(2), Proofs: [][2]uint64{{2, 8}}}, edits{"file proof-1.json": flip("hashes")}},
	{"proof-without-hashes", "refused", recipe{To: 3, Proofs: [][2]uint64{{2, 3}}}, edits{"file proof-1.json": drop("hashes")}},
	{"period", "verified completeness", recipe{From: 4, To: 6, Period: "2026-06-05", Held: seqs(6)}, nil},
	{"period-from-the-first-event", "verified completeness", recipe{To: 3, Period: "2026-01-01..2026-06-03", Held: seqs(20), Joined: seqs(20)}, nil},
	{"period-without-a-checkpoint", "verified", recipe{From: 4, To: 6, Period: "2026-06-05"}, nil},
	{"period-with-a-checkpoint-within-it", "verified", recipe{From: 4, To: 6, Period: "2026-06-05", Held: seqs(5)}, nil},
	{"period-with-a-later-checkpoint-unjoined", "not-established checkpoint-unjoined@20", recipe{From: 4, To: 6, Period: "2026-06-05", Held: seqs(20)}, nil},
	{"period-without-its-start", "not-established period-incomplete@5", recipe{From: 5, To: 6, Period: "2026-06-05"}, nil},
	{"period-without-its-end", "not-established period-incomplete@3", recipe{To: 3, Period: "2026-Q2"}, nil},
	{"period-malformed", "refused", recipe{To: 3, Period: "2026-02-30"}, nil},
}

// stamped is the event before the timestamp, and the timestamp.
func stamped(authority string) recipe { return recipe{From: 17, To: 18, Authority: authority} }

// The date of event 18, and of the honest timestamp.
const noon = 1781784000

func tokenAt(seconds int) edit { return set("time", fmt.Sprint(noon+seconds)) }

var witnessed = recipe{To: 3, Authority: "p256"}

var anchorCases = []planned{
	{"all-types", "verified completeness time", recipe{Authority: "p256"}, nil},
	{"timestamp-p256", "verified time", stamped("p256"), nil},
	{"timestamp-p384", "verified time", stamped("p384"), nil},
	{"timestamp-rsa", "verified time", stamped("rsa"), nil},
	{"timestamp-in-the-manifest", "verified time", recipe{From: 2, To: 3, Authority: "p256"}, nil},
	{"timestamp-with-its-path-beside-it", "verified time", stamped("p256"), edits{"token": then(set("bare", "true"), set("beside", "true"))}},
	{"timestamp-without-its-path", "verified", stamped("p256"), edits{"token": set("bare", "true")}},
	{"timestamp-under-no-pinned-root", "verified", stamped("unpinned"), nil},
	{"timestamp-before-its-certificate", "verified", stamped("not-yet"), nil},
	{"timestamp-before-its-events", "verified", stamped("p256"), edits{"token": tokenAt(-2 * 86400)}},
	{"timestamp-after-a-later-event", "verified", recipe{From: 17, To: 19, Authority: "p256"}, edits{"token": tokenAt(2 * 86400)}},
	{"timestamp-of-another-note", "failed anchor-invalid@18", stamped("p256"), edits{"token": set("note", `"x"`)}},
	{"timestamp-too-vague", "failed anchor-invalid@18", stamped("p256"), edits{"token": set("accuracy", "301")}},
	{"timestamp-by-a-certificate-of-any-use", "failed anchor-invalid@18", stamped("any-use"), nil},
	{"timestamp-signature-false", "failed anchor-invalid@18", stamped("p256"), edits{"meta 18": flipBefore(`[^"]{12}"},"proof"`)}},
	{"timestamp-is-no-token", "failed anchor-invalid@18", stamped("p256"), edits{"meta 18": set("token", `"AAAA"`)}},
	{"unknown-type", "verified", stamped("p256"), edits{"meta 18": set("type", `"carrier-pigeon"`)}},
	{"witnesses-stand-for-a-checkpoint", "verified completeness time", witnessed, nil},
	{"witnesses-too-few", "not-established requirement-unmet@3", witnessed, edits{"keys cover": signedBy("checkpoint", "witness-a")}},
	{"one-witness-twice", "not-established requirement-unmet@3", witnessed, edits{"keys cover": signedBy("checkpoint", "witness-a", "witness-a")}},
	{"witness-not-pinned", "not-established requirement-unmet@3", witnessed, edits{"keys cover": signedBy("checkpoint", "witness-a", "witness-z")}},
	{"cosignature-false", "failed checkpoint-sig-invalid@1", witnessed, edits{"note cover": flipAfter(`witness-b.example .{30}`)}},
	{"cosignature-with-no-time", "failed checkpoint-sig-invalid@1", witnessed, edits{"cosigned cover witness-a": is("0")}},
	{"witnesses-close-a-period", "verified completeness time", recipe{From: 4, To: 6, Authority: "p256", Period: "2026-06-05"}, nil},
	{"witnesses-before-the-periods-end", "verified time", recipe{From: 4, To: 6, Authority: "p256", Period: "2026-06-05"},
		edits{"cosigned cover witness-a": is(fmt.Sprint(noon - 13*86400))}},
	{"quorum-of-none", "refused", witnessed, edits{trustFile: set("witness_quorum", "0")}},
}
