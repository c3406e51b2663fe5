package cli

import (
	"os"
	"regexp"
	"strconv"
	"strings"
	"testing"

	. "github.com/deedlog/deedlog/internal/testkit"
	"github.com/deedlog/deedlog/internal/testkit/scratch"
	"github.com/deedlog/deedlog/record"
)

func (h host) retention() record.Retention {
	return listed[record.Retention](h, "retention", "show")[0]
}

func TestAPolicyThatWouldDeleteAtOnceNeedsConsent(t *testing.T) {
	t.Parallel()
	h := newHost(t)
	scratch.Past{Dir: h.Ledger, Tenant: "default", Days: 20}.Record(t, "old", "ana", 3)
	h.Says(0, "no retention policy, so nothing is deleted", "retention", "apply")
	h.Says(2, "such as 90d, 13mo or 7y", "retention", "set", "--details", "13m")
	h.Says(1, "due: 5 events", "retention", "set", "--events", "13d", "--archive", "old")
	Equal(t, h.retention().Seq, 0, "the event of the policy")

	h.Says(0, "13 days", "retention", "set", "--events", "13d", "--archive", "old", "--delete-due")
	Equal(t, h.retention().Policy.Archive, h.Path("old"), "the archive")
	h.Says(0, "Pruned 5 events, up to event 5", "retention", "apply")
	h.Says(0, "Events 1 to 5 are pruned", "check")
	h.Says(0, "add the segments in "+h.Path("old"), "export", "evidence")
	h.Says(1, "which are pruned into", "capsule", "1")
	h.Says(0, "no retention policy", "retention", "clear")
}

func TestAServerAppliesANewPolicyAndObeysHolds(t *testing.T) {
	t.Parallel()
	h := newHost(t)
	past := scratch.Past{Dir: h.Ledger, Tenant: "default", Days: 5}
	past.Record(t, "due", "ana", 3)
	past.Record(t, "held", "bo", 1)
	hold := listed[record.Hold](h, "hold", "place", "--session", "held")[0].ID
	server := h.Serve("--checkpoint-every", "50ms")
	h.do("retention set --events 2d --archive old --delete-due")
	Eventually(t, "the first pruning", func() bool { return strings.Contains(server.Log(), "Pruning stops before event 6") })
	Equal(t, h.retention().PrunedTo, 5, "the last pruned event")
	Equal(t, h.Steps()[0].User, "bo", "the held step's user")

	h.OK("hold", "lift", strconv.FormatUint(hold, 10))
	Eventually(t, "the second pruning", func() bool { return h.retention().PrunedTo == 8 })
	server.Stop()
	Equal(t, strings.Contains(server.Log(), `"ERROR"`), false, "whether the log has an error: "+server.Log())
	h.do("check")
}

func TestAServerWhoseClockMayBeAheadDeletesNothing(t *testing.T) {
	t.Parallel()
	h := newHost(t)
	scratch.Past{Dir: h.Ledger, Tenant: "default", Days: 800}.Record(t, "old", "ana", 1)
	h.do("retention set --details 13mo --delete-due")
	server := h.Serve()
	Eventually(t, "the refusal", func() bool { return strings.Contains(server.Log(), "this clock may be ahead") })
	Equal(t, h.Steps()[0].User, "ana", "the step's user")
	h.Says(0, "Erased the details of 1 event", "retention", "apply")
}

func TestOnlyTheOwnersRoleAppliesAPolicy(t *testing.T) {
	t.Parallel()
	postgres := NewPostgres(t, "fsync=off")
	owner, app := postgres.URL("postgres", "postgres"), postgres.URL("deedlog_server", "postgres")
	h := emptyHost(t, "DEEDLOG_DB="+app)
	h.OK("init", "--db", owner)
	guide := string(Must(os.ReadFile("../../docs/guides/run-on-postgresql.md")))
	grants := regexp.MustCompile("GRANT SELECT[^`]*").FindString(guide)
	Must(Exec(owner, "CREATE ROLE deedlog_server LOGIN;"+grants))
	scratch.Past{Dir: h.Ledger, URL: app, Tenant: "default", Days: 5}.Record(t, "due", "ana", 3)
	h.do("retention set --events 2d --archive old --delete-due")

	without := h.Serve()
	Eventually(t, "the refusal", func() bool { return strings.Contains(without.Log(), "--owner-db") })
	h.Says(2, "does not own", "serve", "--owner-db", app)
	with := h.Serve("--owner-db", owner)
	Eventually(t, "the pruning", func() bool { return strings.Contains(with.Log(), `"pruned":5`) })
	h.do("check")
}
