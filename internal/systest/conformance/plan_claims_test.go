package conformance_test

import (
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/go-json-experiment/json"

	"github.com/deedlog/deedlog/internal/systest/conformance"
	. "github.com/deedlog/deedlog/internal/testkit"
	"github.com/deedlog/deedlog/internal/testkit/forge"
	"github.com/deedlog/deedlog/verify"
)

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
	{"period-closed-on-the-day-of-the-checkpoint", "verified completeness", receivedOn("2026-06-06"), nil},
	{"period-closed-after-the-day-of-the-checkpoint", "verified", receivedOn("2026-06-05"), nil},
	{"period-closed-five-minutes-ahead", "verified completeness", receivedOn("2026-06-06T11:55:00Z"), nil},
	{"period-closed-over-five-minutes-ahead", "verified", receivedOn("2026-06-06T11:54:59.999999999Z"), nil},
	{"period-closed-years-ahead", "verified", receivedOn("2026-07-01"), edits{"event 6": datedIn("2028")}},
	{"period-closed-before-an-event-ahead", "verified completeness", recipe{From: 4, To: 7, Period: "2026-06-05", Held: seqs(7)},
		edits{"event 7": datedIn("2028")}},
	{"package-closed-ahead", "verified", recipe{Kind: verify.Package, From: 4, To: 6, Held: seqs(6), AsOf: "2026-06-05"}, nil},
	{"whole-with-an-event-ahead", "verified completeness", recipe{To: 3, Held: seqs(3), AsOf: "2026-06-01"}, nil},
	{"as-of-no-day", "refused", receivedOn("2026-06-31"), nil},
	{"as-of-another-zone", "refused", receivedOn("2026-06-06T14:00:00+02:00"), nil},
}

// receivedOn is a period whose closing event is dated 2026-06-06T12:00:00Z, with a checkpoint over that.
func receivedOn(day string) recipe {
	return recipe{From: 4, To: 6, Period: "2026-06-05", Held: seqs(6), AsOf: day}
}

func datedIn(year string) edit { return sub(`"occurred_at":"2026`, `"occurred_at":"`+year) }

// Without a time of the caller's, the verifier goes by its clock, and says what that was.
func TestTheClockIsTheDefault(t *testing.T) {
	node, work := startNode(t), t.TempDir()
	in, files := planned{recipe: receivedOn("2026-07-01"), edits: edits{"event 6": datedIn("9000")}}.build(forge.NewKeys())
	write(t, work, files)
	for _, in.AsOf = range []string{"", time.Now().UTC().Format(time.DateOnly)} {
		for _, a := range []answer{goVerify(in.Args(work)), node.verify(in.Args(work))} {
			var r verify.Report
			OK(t, json.Unmarshal([]byte(a.Stdout), &r))
			Equal(t, r.Verdict, verify.Verified, "the verdict")
			Equal(t, r.Claims.Completeness, verify.Unproven, "completeness")
			Equal(t, a.stable()["as_of"], any("now"), "the report's own time")
			want := verify.ClosingEvent{Seq: 6, OccurredAt: "9000-06-06T12:00:00.000000000Z", Ahead: true}
			Equal(t, *r.Ranges["acme"].ClosingEvent, want, "the closing event")
		}
	}
}

func TestNoCaseDependsOnTheClock(t *testing.T) {
	for _, c := range Must(conformance.Load(suite)) {
		if slices.Contains(c.Expect.Proven, "completeness") && reportOn(t, c.Name).Period != "" {
			Equal(t, c.AsOf != "", true, c.Name+" gives its time")
		}
	}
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
	{"timestamp-rsa-pss", "verified time", stamped("pss"), nil},
	{"timestamp-rsa-pss-with-a-long-salt", "verified time", stamped("pss-long-salt"), nil},
	{"timestamp-rsa-pss-that-states-no-salt", "failed anchor-invalid@18", stamped("pss"), edits{"meta 18": statingNoSalt}},
	{"timestamp-rsa-pss-false", "failed anchor-invalid@18", stamped("pss"), edits{"meta 18": flipBefore(`[^"]{12}"},"proof"`)}},
	{"timestamp-with-an-attribute-certificate", "verified time", stamped("attribute-certificate"), nil},
	{"timestamp-with-an-ocsp-response", "verified time", stamped("ocsp-response"), nil},
	{"timestamp-with-an-unreadable-certificate", "verified time", stamped("odd-certificate"), nil},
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
	{"witnesses-before-the-closing-event", "verified time", recipe{From: 4, To: 6, Authority: "p256", Period: "2026-06-05"},
		edits{"cosigned cover witness-a": is(fmt.Sprint(noon - 12*86400 - 301))}},
	{"witnesses-and-a-period-closed-ahead", "verified time",
		recipe{From: 4, To: 6, Authority: "p256", Period: "2026-06-05", AsOf: "2026-06-05"}, nil},
	{"quorum-of-none", "refused", witnessed, edits{trustFile: set("witness_quorum", "0")}},
}
