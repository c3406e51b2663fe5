package console

import (
	"fmt"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/deedlog/deedlog/internal/ledger"
	. "github.com/deedlog/deedlog/internal/testkit"
	"github.com/deedlog/deedlog/internal/testkit/browser"
	"github.com/deedlog/deedlog/internal/testkit/services"
	"github.com/deedlog/deedlog/internal/testkit/testhost"
	"github.com/deedlog/deedlog/record"
)

// These tests do the jobs of the Evidence and Administration screens, by keyboard.

func newLedger(t *testing.T) testhost.Host {
	h := testhost.New(t)
	h.Ledger = "ledger"
	h.OK("init", "--name", "example")
	return h
}

// openTenant opens the host's ledger in the test's own process.
func openTenant(h testhost.Host) (tenant *ledger.Tenant, closeLedger func()) {
	l := Must(ledger.Open(h.T.Context(), h.Path(h.Ledger), ledger.Options{}))
	return Must(l.Tenant("default", ledger.Host())), func() { OK(h.T, l.Close()) }
}

// recordWork gives ana and bo a sealed run each.
func recordWork(h testhost.Host) {
	ctx := h.T.Context()
	tenant, closeLedger := openTenant(h)
	defer closeLedger()
	for _, name := range []string{"ana", "bo"} {
		run := Must(tenant.OpenRun(ctx, record.RunOptions{Session: name + "-fixes-the-build"}))
		for i := range 3 {
			call := record.Step{Kind: record.ToolCall, Name: "Bash", CallID: fmt.Sprint(name, i), User: name + "@example.com"}
			Must(tenant.Add(ctx, run, call))
		}
		Must(tenant.Seal(ctx, run, "closed"))
	}
}

func awaitWork(t *testing.T, tab *browser.Tab) {
	t.Helper()
	Eventually(t, "the end of the work", func() bool { return tab.Eval(`document.querySelector("[data-refresh]")`) == "null" })
}

func TestTheManagingScreensOfAnEmptyLedgerSayWhatToDo(t *testing.T) {
	tab := browser.Start(t)
	h := newLedger(t)
	ui := h.Start(h.Deedlog("ui", "--no-open"))
	for screen, text := range map[string]string{
		"evidence":  "Nothing is recorded yet",
		"tokens":    "No token is in use",
		"holds":     "No hold is in force",
		"retention": "No policy is set",
		"erasure":   "nothing changes until you confirm",
		"access":    "Nobody has read, exported or changed anything",
	} {
		Equal(t, tab.Visit(ui.URL+screen), 200, "the status of "+screen)
		awaitWork(t, tab)
		tab.Shows(text)
		tab.Audit(screen + "-empty")
	}
}

func TestADownloadedPackageVerifiesWithTheDownloadedTrustFile(t *testing.T) {
	tab := browser.Start(t)
	h := newLedger(t)
	recordWork(h)
	authority := services.NewAuthority()
	h.OK("anchor", "--tsa", authority.Serve(t, time.Now), "--tsa-root", h.Save(string(authority.Root)))
	ui := h.Start(h.Deedlog("ui", "--no-open"))
	tab.Visit(ui.URL)
	tab.Follow("Evidence")
	awaitWork(t, tab)
	tab.Shows("The ledger is intact", "Timestamped up to")

	tab.Fill("Period", "last year")
	Equal(t, tab.Follow("Make a package"), 400, "the status")
	tab.Shows("is not a period")
	tab.Fill("Period", "2020-01-01..2999-01-01")
	tab.Fill("Controls to judge", "SOC")
	tab.Follow("Make a package")
	awaitWork(t, tab)
	tab.Shows("sealed by event", "CC7.2")
	tab.Eval(`document.querySelector("td details").open = true`)
	tab.Audit("evidence")

	zip, trust := tab.Download("Download the package"), tab.Download("Download the trust file")
	verdict := h.Exits(0, h.Command("deedlog-verify", zip, "--trust", trust)).Stdout
	Has(t, verdict, "VERIFIED")
	Has(t, verdict, tab.Eval(`document.querySelector("#trust-title ~ pre").textContent`))
	h.Says(0, "made the next event", "events", "--action", "deedlog.author")
	h.Says(0, "package by", "events", "--action", "deedlog.access")
	tab.Follow("Discard")
	tab.Shows("No controls were judged")

	auditor := testhost.New(t)
	tab.Visit(auditor.Start(auditor.Deedlog("ui", "--no-open", "--evidence", zip, "--trust", trust)).URL)
	tab.Follow("Evidence")
	tab.Shows("Verified: events 1 to", "What is not proven", "They existed by", "CC7.2")
	tab.Audit("evidence-given")

	tab.Follow("Sample and report")
	tab.Fill("Runs", "1")
	tab.Fill("Seed", "audit-7")
	tab.Follow("Draw")
	tab.Shows("Drawn with the seed “audit-7”: 1 of")
	tab.Audit("sample")
	Has(t, string(Must(os.ReadFile(tab.Download("Save the report")))), "audit-7")
}

func TestAnAdminManagesTokensHoldsAndAnErasureOnAServer(t *testing.T) {
	tab := browser.Start(t)
	h := newLedger(t)
	recordWork(h)
	token := h.Token("--owner", "root@example.com", "--scope", "admin")
	h.Token("--owner", "ana@example.com")
	server := h.Serve()
	tab.Visit(server.URL + "/tokens")
	tab.Fill("Token", token)
	tab.Follow("Sign in")

	tab.Fill("Owner", "auditor@example.org")
	tab.Fill("What it is for", "Reviewer")
	tab.Fill("Days until", "30")
	tab.Follow("Create the token")
	secret := tab.Eval(`document.getElementById("secret").textContent`)
	tab.Audit("tokens-made")
	auditor := h.With("DEEDLOG_TOKEN=" + secret)
	auditor.Ledger = ""
	auditor.OK("export", "taken.zip", "--server", server.URL)
	tab.Follow("Done")
	tab.Audit("tokens")
	tab.Follow("Revoke") // the newest
	tab.Shows("Revoke the token of auditor@example.org?")
	tab.Audit("tokens-revoke")
	tab.Follow("Revoke the token")
	Has(t, auditor.Run("runs", "--server", server.URL).Stderr, "revoked")
	Equal(t, strings.Contains(strings.Join(tab.Requests(), " ")+server.Log(), secret), false, "whether a URL or the log has the secret")

	tab.Follow("Holds")
	tab.Fill("Session id", "ana-fixes")
	tab.Fill("Note", "Matter 2026-117 <b>")
	tab.Follow("Place the hold")
	tab.Shows("is in force", "ana-fixes-the-build", "Matter 2026-117 <b>")
	tab.Audit("holds")
	dryRun := func() {
		tab.Follow("Erasure")
		tab.Fill("Person", "ana@example.com")
		tab.Fill("Reason", "dsar-1042")
		tab.Follow("Show what would go")
		awaitWork(t, tab)
	}
	dryRun()
	tab.Shows("Kept by holds 3 events")
	tab.Audit("erasure-dry-run")

	tab.Follow("Holds")
	tab.Follow("Release hold")
	tab.Fill("Why it ends", "Settled")
	tab.Audit("holds-release")
	tab.Follow("Release the hold")
	dryRun()
	tab.Shows("This would erase the details of 4 events")
	tab.Follow("Erase 4 events for good")
	awaitWork(t, tab)
	tab.Shows("Erased the details of 4 events")
	tab.Audit("erasure-done")
	h.Says(0, "4 erased", "check")

	tab.Follow("Access log")
	tab.Shows("root@example.com Erased the details of 4 events", "root@example.com Signed in", "root@example.com Released hold")
	tab.Audit("access")
	tab.Fill("Person", "auditor@example.org")
	tab.Fill("Kind", "Exports")
	tab.Follow("Filter")
	tab.Shows("auditor@example.org Exported an archive")
	Equal(t, tab.Eval(`document.querySelectorAll("tbody tr").length`), "1", "the entries that fit")
}
