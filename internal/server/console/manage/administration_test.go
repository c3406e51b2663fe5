package manage

import (
	"fmt"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/deedlog/deedlog/internal/audit/present"
	"github.com/deedlog/deedlog/internal/format"
	"github.com/deedlog/deedlog/internal/ledger"
	"github.com/deedlog/deedlog/internal/ledger/erase"
	"github.com/deedlog/deedlog/internal/ledger/retention"
	"github.com/deedlog/deedlog/internal/server/console/page"
	"github.com/deedlog/deedlog/internal/sys/here"
	. "github.com/deedlog/deedlog/internal/testkit"
	"github.com/deedlog/deedlog/internal/testkit/scratch"
	"github.com/deedlog/deedlog/record"
)

func TestATokenIsShownOnceAndRevoked(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	root := f.admin()
	once := root.get("tokens").shows(200, "No token is in use").find(`name="once" value="(\w+)"`)
	form := []string{"once", once, "owner", hostile, "use", "reviewer", "days", "30"}
	secret := root.post("tokens", form...).shows(200, "Copy it now", hostile).find(`id="secret">(\w+)<`)
	token := Must(f.ledger.Authenticate(t.Context(), secret))
	Equal(t, token.Role, "reviewer", "the role")
	Equal(t, time.Until(token.ExpiresAt).Round(24*time.Hour), 30*24*time.Hour, "the time until it expires")

	root.post("tokens", form...).shows(200, "was shown once", "In use 1").lacks(secret)
	root.post("tokens", "owner", " ", "use", "write").shows(400, "owner is missing")
	root.post("tokens", "owner", "ana", "use", "write", "days", "-1").shows(400, "not a number of days")
	root.post("tokens", "owner", "ana").shows(400, "what the token is for")

	root.get("tokens?revoke="+token.ID).shows(200, "Revoke the token of "+hostile)
	root.post("tokens-revoke", "token", token.ID).shows(200, "is revoked", "In use 0", "Ended 1")
	_, err := f.ledger.Authenticate(t.Context(), secret)
	Refused(t, err, "revoked")
	root.get("access?kind=tokens").shows(200, "root@example.com Revoked a token of "+hostile, "root@example.com Made a token for "+hostile)
}

func TestTokensArePagedAndFound(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	for i := range tokensShown + 1 {
		_, _, err := f.host.CreateToken(t.Context(), fmt.Sprintf("dev-%03d", i), record.ScopeWrite)
		OK(t, err)
	}
	older := f.admin().get("tokens").shows(200, "dev-100", "dev-001").lacks("dev-000").find(`href="(tokens\?from=[^"]+)"`)
	f.admin().get(older).shows(200, "dev-000").lacks("dev-001", "Older")
	f.admin().get("tokens?find=DEV-09").shows(200, "In use 10", "dev-095").lacks("dev-100")
}

func TestAHoldIsPlacedOnlyOnWhatWasMeant(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	root := f.admin()
	f.work(f.host, "ana", "session-of-ana", 3)
	root.post("holds", "note", "nothing named").shows(400, "or choose to hold everything")
	root.post("holds", "person", "ana", "everything", "on").shows(400)
	root.post("holds", "session", "a-slip").shows(400, "a-slip")
	root.post("holds", "run", "x").shows(400, "must be a number")
	Equal(t, len(Must(erase.Holds(t.Context(), f.host))), 0, "the holds")

	id := root.post("holds", "session", "session-of", "note", hostile).shows(200, "is in force", hostile).find(`holds\?release=(\d+)`)
	Equal(t, Must(erase.Holds(t.Context(), f.host))[0].Session, "session-of-ana", "the session that is held")
	root.post("erasure", "session", "session-of").shows(200, "All that could be erased is under a legal hold", "hold "+id).lacks("for good")
	root.post("holds-release", "hold", id, "why", "settled").shows(200, "No hold is in force", "Latest released")
	root.post("holds-release", "hold", id).shows(400, "lifted already")

	root.post("holds", "person", "anna").shows(200, "If the name is misspelled")
	root.post("holds", "person", "Ana").shows(200, "is in force").lacks("misspelled")
}

func TestAnErasureTakesExactlyWhatItsDryRunShowed(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	root := f.admin()
	first := f.work(f.host, "ana@example.com", "s1", 3)
	held := f.work(f.host, "ana@example.com", "s2", 2)
	root.post("holds", "session", "s2")
	root.post("erasure").shows(400, "Say what to erase")
	root.post("erasure", "person", "ana@example.com", "reason", "for-ana").shows(400, "must not name the person")
	root.post("erasure", "before", "2999-01-01").shows(400, "is in the future")
	root.post("erasure", "person", hostile).shows(200, "There is nothing to erase", hostile)

	size := f.size()
	dryRun := root.post("erasure", "person", "ana@example.com", "reason", "dsar-7").
		shows(200, "would erase the details of 3 events", "Kept by holds 2 events").job()
	Equal(t, f.size(), size, "the number of events after a dry run")
	later := f.work(f.host, "ana@example.com", "s3", 1)
	root.post("erasure-confirm", "job", dryRun, "person", "another").
		shows(200, "Erased the details of 3 events", "1 event that the dry run did not list").lacks("deedlog scrub")
	Equal(t, fmt.Sprint(f.event(first).Meta == nil, f.event(held).Meta == nil, f.event(later).Meta == nil), "true false false", "what is erased")
	Equal(t, Must(erase.NeedsScrub(t.Context(), f.ledger)), false, "whether bytes are left")
	root.post("erasure-confirm", "job", dryRun).shows(400, "no longer here")
	root.get("access?kind=erasures").shows(200, "root@example.com Erased the details of 3 events Reason: dsar-7")

	dryRun = root.post("erasure", "session", "s3").job()
	root.post("holds", "everything", "on")
	root.post("erasure-confirm", "job", dryRun).shows(200, "Nothing is erased", "make another dry run")
	Equal(t, f.event(later).Meta == nil, false, "whether what a later hold covers is erased")
	says(t, root.standing()[0], present.Good, "The ledger is intact")
}

func TestOneTenantsAdminDoesNotStopTheOthersWriters(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	f.stranger()
	f.work(f.host, "ana", "s1", 3)
	f.work(f.host, "bo", "s2", 2)
	dryRun := f.admin().post("erasure", "person", "bo").shows(200, "Agents go on meanwhile").job()
	f.admin().post("erasure-confirm", "job", dryRun).shows(200, "Erased the details of 2 events").lacks("deedlog scrub")
	Equal(t, Must(erase.NeedsScrub(t.Context(), f.ledger)), false, "whether bytes are left")

	OK(t, ExecIn(f.database, `UPDATE deedlog_ledger SET needs_rewrite = 1`))
	dryRun = f.admin().post("erasure", "person", "ana").shows(200, "deedlog scrub").job()
	f.admin().post("erasure-confirm", "job", dryRun).shows(200, "Erased the details of 3 events", "deedlog scrub")
	Equal(t, Must(erase.NeedsScrub(t.Context(), f.ledger)), true, "whether the rewrite is left to the operator")
}

func TestTheRetentionScreen(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	past := scratch.Past{Dir: f.ledger.Dir(), Tenant: "acme", Days: 100}
	if OnPostgres() {
		past.URL = f.database
	}
	past.Record(t, "old", "ana", 3)
	f.admin().get("retention").shows(200, "No policy is set")

	archive := filepath.Join(t.TempDir(), "<b>&")
	Must(retention.Set(t.Context(), f.host, record.Policy{Content: "30d", Events: "2mo", Archive: archive}))
	f.admin().get("retention").shows(200, "The policy is behind", "30 days", "2 months", "5 events", "Nothing yet", archive)
	Must(retention.Apply(t.Context(), f.host, record.RetentionOptions{}))
	f.admin().get("retention").shows(200, "Events 1 to 5").lacks("is behind")
	says(t, f.admin().standing()[0], present.Good, "The ledger is intact")
	f.admin().get("access").shows(200, "Erased the details of 3 events")
}

func TestTheWarningsOfADryRunNameTheFormsFields(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	f.work(f.host, "", "nobodys", 1)
	_, _, err := f.host.Record(t.Context(), record.RunOptions{Session: "s1"}, record.Step{Kind: record.ToolCall, Name: "ask ana", User: "bo"})
	OK(t, err)
	f.admin().post("erasure", "person", "ana").shows(200, `Choose "Also mentions"`, "by run or session").lacks("--mentions", "--run")
}

// changeEverything makes each kind of change and reading as the viewer.
func (u user) changeEverything(step uint64) {
	t := u.t
	tenant := Must(u.screens.tenantOf(u.viewer))
	token := u.post("tokens", "owner", "ci", "use", "write").find(`tokens\?revoke=([\w-]+)`)
	u.post("tokens-revoke", "token", token).shows(200)
	hold := u.post("holds", "person", "bo").find(`holds\?release=(\d+)`)
	u.post("holds-release", "hold", hold).shows(200)
	Must(tenant.Review(t.Context(), fmt.Sprint("force-push:", step), record.ReviewOptions{Note: hostile}))
	account, host := here.Names()
	OK(t, tenant.ReadVault(format.ReadCalls, account, host).Record(t.Context(), []uint64{step}))
	OK(t, tenant.RecordAccess(t.Context(), format.AccessCapsule, map[string]string{"run": "1"}))
	saved(t, u.get(u.makePackage()))
	u.post("erasure-confirm", "job", u.post("erasure", "person", "gone").job()).shows(200, "Erased the details")
}

const changesMade = 10

func TestEachChangeNamesThePersonWhereAnErasureReaches(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	step := f.work(f.host, "ana", "s1", 1)
	f.work(f.host, "gone", "s2", 1)
	const name = "zelda@example.com"
	f.as(name, page.Admin).changeEverything(step)

	log := f.admin().get("access?person=ZELDA@example.com").shows(200, hostile, "Opened the content of 1 step", "Placed hold", "on bo")
	Equal(t, strings.Count(log.text(), name), changesMade, "the entries of the person")
	log.find(fmt.Sprintf(`href="(call\?seq=%d)"`, step))
	log.find(`href="(session\?id=s1)"`)

	Must(erase.Erase(t.Context(), f.host, record.EraseOptions{Scope: record.Scope{Person: name}}))
	for seq := range f.size() {
		if e := f.event(seq + 1); strings.Contains(fmt.Sprint(e.Subject, string(e.Meta)), "zelda") {
			t.Errorf("event %d, %s, still has the name", e.Seq, e.Action)
		}
	}
	log = f.admin().get("access").shows(200, "on bo", "A command on the ledger's host Erased").lacks("zelda")
	Equal(t, strings.Count(log.text(), "Name erased"), changesMade, "the entries that have lost their name")
}

func TestTheHostsOwnConsoleNamesItsAccount(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	f.asHost = true
	step := f.work(f.host, "ana", "s1", 1)
	f.work(f.host, "gone", "s2", 1)
	f.admin().changeEverything(step)
	account, _ := here.Names()
	log := f.admin().get(page.Link("access", "person", account)).shows(200)
	Equal(t, strings.Count(log.Body.String(), `data-label="Event"`), changesMade, "the entries of the account")
}

func TestWhatCannotBeRecordedIsNotDone(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	step := f.work(f.host, "ana", "s1", 1)
	_, token, err := f.host.CreateToken(t.Context(), "root@example.com", record.ScopeAdmin)
	OK(t, err)
	root := f.admin()
	root.viewer.Token = token.ID
	dryRun := root.post("erasure", "person", "ana").job()

	mend := FailInserts(t, f.database, "deedlog_events")
	person := Must(f.ledger.Tenant("acme", ledger.Person("acme", "bo", "")))
	Refused(t, person.ReadVault(format.ReadCalls, "", "").Record(t.Context(), []uint64{step}), "the disk is full")
	root.post("erasure-confirm", "job", dryRun).shows(200, "Its log has the cause").lacks("the disk is full")
	mend()

	// Nothing of a token follows its revocation, also where its holder is still signed in.
	Must(f.host.RevokeToken(t.Context(), token.ID))
	size := f.size()
	root.post("holds", "person", "ana").shows(401)
	root.post("erasure-confirm", "job", dryRun).shows(200).lacks("Erased the details")
	Equal(t, f.size(), size, "the number of events")
	Equal(t, f.event(step).Meta != nil, true, "whether the step has its details")
}

func TestTheAccessLogIsPagedWithoutAGap(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	f.admin().get("access").shows(200, "Nobody has read")
	f.admin().get("access?kind=other").shows(400)
	f.work(f.host, "ana", "s1", 1)
	note := func(name, kind string, times int) {
		person := Must(f.ledger.Tenant("acme", ledger.Person("acme", name, "")))
		var writers sync.WaitGroup
		for range times {
			writers.Go(func() { OK(t, person.RecordAccess(t.Context(), kind, nil)) })
		}
		writers.Wait()
	}
	note("ana", format.AccessCSV, accessesShown+10)
	note("bo", format.AccessSignIn, accessesSearched+10)
	note("ana", format.AccessCSV, 5)

	for link, want := range map[string]int{"access?person=ana": 65, "access?kind=exports": 65, "access?kind=sign-ins": 1010, "access": 1075} {
		entries := 0
		for r := f.admin().get(link); ; r = f.admin().get(r.find(`href="([^"]+)">Older`)) {
			entries += strings.Count(r.Body.String(), `data-label="Event"`)
			if !strings.Contains(r.Body.String(), ">Older") {
				break
			}
		}
		Equal(t, entries, want, "the entries of "+link)
	}
	f.admin().get("access?person=ana").shows(200, "Searched back to")
}
