package manage

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/deedlog/deedlog/internal/audit"
	"github.com/deedlog/deedlog/internal/audit/evidence"
	"github.com/deedlog/deedlog/internal/format"
	"github.com/deedlog/deedlog/internal/ledger/erase"
	"github.com/deedlog/deedlog/internal/server/console/page"
	. "github.com/deedlog/deedlog/internal/testkit"
	"github.com/deedlog/deedlog/record"
	"github.com/deedlog/deedlog/verify"
)

// makePackage returns the link to its download.
func (u user) makePackage(more ...string) string {
	made := u.post("evidence", append([]string{"period", always, "framework", "soc2"}, more...)...)
	return made.shows(200, "Download the package").find(`href="(package[^"]+)"`)
}

func opened(t *testing.T, path string, trust []byte) *audit.Records {
	records := Must(audit.OpenFile(t.Context(), path, evidence.Options{Options: verify.Options{Trust: trust}}))
	t.Cleanup(records.Close)
	return records
}

func saved(t *testing.T, r reply) string {
	Equal(t, r.Code, 200, "the status of the download")
	path := filepath.Join(t.TempDir(), "package.zip")
	OK(t, os.WriteFile(path, r.Body.Bytes(), 0o600))
	return path
}

func TestAPackageVerifiesAndNamesWhoMadeAndTookIt(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	f.work(f.host, "ana", "s1", 3)
	link := f.as(hostile, page.Reviewer).makePackage()
	bo := f.as("bo@example.com", page.Reviewer)
	records := opened(t, saved(t, bo.get(link)), bo.get("trust.json").Body.Bytes())
	Equal(t, records.Report.Verdict, verify.Verified, "the verdict")
	bo.get("evidence").shows(200, records.Report.TrustFingerprint, hostile, "SOC 2", "CC7.2")

	author := f.event(records.Report.Package.Seq - 1)
	Equal(t, author.Subject, format.Upkeep(format.ActionAuthor), "the event before the seal")
	f.admin().get("access?kind=exports").shows(200, "bo@example.com Downloaded a package", hostile+" Made a package for "+always)
}

func TestAPackageIsJoinedToAPastedCheckpoint(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	f.work(f.host, "ana", "s1", 3)
	held := Must(f.host.Log().Checkpoint(t.Context(), record.CheckpointOptions{}))
	f.admin().post("evidence", "period", always, "framework", "soc2", "checkpoint", hostile).shows(200, "cannot be used")

	// The period ends before the checkpoint, so the archive itself does not have that one.
	asPasted := strings.ReplaceAll(strings.TrimSpace(held.Note), "\n", "\r\n")
	link := f.admin().post("evidence", "period", "2020", "framework", "soc2", "checkpoint", asPasted).find(`href="(package[^"]+)"`)
	opts := verify.Options{Trust: f.admin().get("trust.json").Body.Bytes(), Checkpoints: [][]byte{[]byte(held.Note)}}
	records := Must(audit.OpenFile(t.Context(), saved(t, f.admin().get(link)), evidence.Options{Options: opts}))
	defer records.Close()
	Equal(t, records.Report.Claims.Completeness, verify.Proven, "the claim of completeness")
}

func TestADownloadThatIsNotRecordedGivesNothing(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	f.work(f.host, "ana", "s1", 3)
	link := f.admin().makePackage()
	size := f.size()

	lured := f.admin()
	lured.header.Set("Sec-Fetch-Site", "cross-site")
	lured.get(link).shows(403, "Do you want to open this?")
	mend := FailInserts(t, f.database, "deedlog_events")
	f.admin().get(link).shows(503)
	mend()
	Equal(t, f.size(), size, "the number of events")
}

func TestAnErasureTakesEarlierPackages(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	f.work(f.host, "ana", "s1", 3)
	link := f.admin().makePackage()
	Must(erase.Erase(t.Context(), f.host, record.EraseOptions{Scope: record.Scope{Person: "ana"}}))
	f.admin().get(link).shows(404, "make it again")
	saved(t, f.admin().get(f.admin().makePackage()))
}

func TestJobsAreBoundedAndLeaveNoFiles(t *testing.T) {
	f := newFixture(t)
	temp := t.TempDir()
	t.Setenv("TMPDIR", temp)
	root := f.admin()
	root.post("evidence", "period", always, "framework", "soc2").shows(400, "Nothing is recorded yet")
	f.work(f.host, "ana", "s1", 3)
	root.post("evidence", "period", hostile, "framework", "soc2").shows(400, "is not a period")
	root.post("evidence", "period", always, "framework", "../mine.toml").shows(400, "none of the frameworks")

	first := root.makePackage()
	for range jobsKept {
		root.makePackage("withhold", "on")
	}
	root.get(first).shows(404)
	kept := f.screens.jobs.of("acme", packageJob)
	Equal(t, len(kept), jobsKept, "the packages that are kept")
	kept[0].expiry.Reset(time.Nanosecond)
	Eventually(t, "the expiry", func() bool { return root.get("package?job="+kept[0].ID).Code == 404 })
	root.post("evidence", "period", always, "framework", "soc2", "make", "assessment").shows(200, "Assessment of", "CC7.2")

	// With every place taken, a job waits, and its tenant gets no second one.
	for range jobsAtOnce {
		f.screens.jobs.queue <- struct{}{}
	}
	start := httptest.NewRequestWithContext(t.Context(), http.MethodPost, "/evidence?framework=soc2&period="+always, nil)
	Equal(t, root.serve(f.screens.Routes(), start).Code, 303, "the status")
	waiting := root.post("evidence", "period", always, "framework", "soc2").shows(400, "is under way", "Waiting for other work").job()
	root.get("package?job=" + waiting).shows(409)
	root.post("evidence-discard", "job", waiting).shows(200).lacks("Waiting")

	f.screens.Close()
	Equal(t, fmt.Sprint(Must(os.ReadDir(temp))), "[]", "the temporary files")
	_, err := kept[1].Package.file.Stat()
	Refused(t, err, "closed")
}

func TestAnotherTenantsAdminReachesNothingOfOurs(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	root, eve := f.admin(), f.stranger()
	f.work(f.host, "ana", "s1", 3)
	f.work(f.host, "bo", "s2", 3)
	hold := root.post("holds", "person", "bo", "note", "our-case").find(`holds\?release=(\d+)`)
	_, token, err := f.host.CreateToken(t.Context(), "our-owner", record.ScopeWrite)
	OK(t, err)
	link := root.makePackage()
	made := root.get("evidence").job()
	dryRun := root.post("erasure", "person", "ana").lacks("rival").job()
	size := f.size()

	eve.get(link).shows(404)
	eve.post("evidence-discard", "job", made).shows(404)
	eve.get("erasure?job="+dryRun).shows(400, "no longer here")
	eve.post("erasure-confirm", "job", dryRun).shows(400, "no longer here")
	eve.post("holds-release", "hold", hold).shows(400, "has no hold")
	eve.post("holds", "session", "s1").shows(400)
	eve.post("tokens-revoke", "token", token.ID).shows(400, "has no token")
	eve.post("erasure", "person", "ana").shows(200, "There is nothing to erase").lacks("acme")
	for _, screen := range []string{"evidence", "trust.json", "tokens?revoke=" + token.ID, "holds?release=" + hold, "erasure", "access"} {
		eve.settled(screen).shows(200).lacks("acme", "our-", "root@", always)
	}
	Equal(t, f.size(), size, "the number of our events")
	saved(t, root.get(link))
}
