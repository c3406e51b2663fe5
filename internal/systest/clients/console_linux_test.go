package clients

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"golang.org/x/sys/unix"

	"github.com/deedlog/deedlog/internal/format"
	. "github.com/deedlog/deedlog/internal/testkit"
	"github.com/deedlog/deedlog/internal/testkit/browser"
	"github.com/deedlog/deedlog/internal/testkit/testhost"
)

const sam = "sam@example.com"

// A lead is the security lead at the console, who uses only the keyboard.
type lead struct {
	*browser.Tab
	h *host
}

// signIn gives the box what Chromium needs of /etc, and signs in to the server with a new admin token.
func (h *host) signIn() lead {
	writeFile(h.T, "/etc/chromium.d/README", "")
	writeFile(h.T, "/etc/fonts/fonts.conf", `<fontconfig><dir>/usr/share/fonts/truetype/dejavu</dir><cachedir>`+h.root+`</cachedir>
		<match><edit name="family" mode="append"><string>DejaVu Sans</string></edit></match></fontconfig>`)
	l := lead{browser.Start(h.T), h}
	l.Visit(h.url)
	l.Fill("Token", strings.TrimSpace(h.OK("token", "create", "--dir", h.ledger, "--owner", sam, "--scope", "admin")))
	l.Follow("Sign in")
	return l
}

func (l lead) audit(name string) { l.Audit(l.h.client.name + "-" + name) }

// awaits returns once the page shows a text, without being reloaded.
func (l lead) awaits(text string) {
	l.h.T.Helper()
	Eventually(l.h.T, text+" on "+l.URL(), func() bool { return Mentions(l.Text(), text) })
}

func (l lead) rows() string { return l.Eval(`document.querySelectorAll("tbody tr").length`) }

func TestTheConsoleTellsWhatTheModelServed(t *testing.T) {
	forClients(t, []client{claude, codex}, func(h *host) {
		setUp, title := h.claudeStory, "Claude Code"
		if h.client.agent == "codex" {
			setUp, title = h.codexStory, "Codex"
		}
		h.relayModel()
		h.serve()
		story := setUp()
		h.model.playTurns(story.script, story.subscript)
		h.runClient()
		h.OK("import", story.transcripts, "--server", h.url, "--token-file", h.tokenFile)
		calls := h.calls([]string{"--dir", h.ledger})

		l := h.signIn()
		l.awaits("The ledger is intact")
		l.Shows("Sessions 1", "Prompts 1", fmt.Sprint("Tool calls ", len(calls)), "Denied 2", ana, title, "No finding is open")
		l.audit("overview")
		l.Follow("Denied")
		Equal(h.T, l.rows(), "2", "the denied calls")
		l.Shows("chmod", "mv", "denied by config")
		l.Back()

		l.Follow("Sessions")
		l.audit("sessions")
		l.Follow("project")
		l.Shows("Prompt by "+ana, "proven by their token", "calc: add", "allowed by config", "new.txt", "Subagent")
		Equal(h.T, l.Eval(`document.querySelectorAll(".timeline a[href^=call]").length`), fmt.Sprint(len(calls)+1), "the calls and the prompt")
		l.Follow("Show content")
		Has(h.T, l.Eval(`[...document.querySelectorAll(".in-1")].map((row) => row.innerText)`), "echo part")
		l.audit("session")

		l.Follow("Denied, failed or flagged")
		l.Follow("calc: boom")
		l.Shows("failed", title+" (hooks)", title+" (transcript)", "MCP proxy", "Signed")
		for _, address := range l.Requests() {
			isBrowsersOwn := strings.HasPrefix(address, "data:") // the icon of a date field
			Equal(h.T, strings.HasPrefix(address, h.url+"/") || isBrowsersOwn, true, "whether the server is asked for "+address)
		}
	}, "chromium")
}

func TestAnIncidentIsFollowedInTheConsoleUpToItsProof(t *testing.T) {
	forClients(t, []client{claude, codex}, func(h *host) {
		h.install("--log-events", "on")
		l := h.signIn()
		l.watchesTheIncident()
		l.findsWhoDeletedTheFile()
		l.reviewsTheFinding()
		evidence := l.makesAPackage()

		l.Follow("Administration")
		l.Follow("Access log")
		l.Shows(sam+" Searched the content", sam+" Opened the content", sam+" Downloaded calls as CSV", sam+" Downloaded a capsule")
		l.Shows(sam+" Reviewed a finding", sam+" Made a package", sam+" Downloaded a package")

		l.holdsAndThenErases()

		local := h.Start(h.Deedlog(append([]string{"ui", "--no-open"}, evidence...)...))
		l.Visit(local.URL)
		l.Shows("Verified")
		l.Follow("Search")
		l.Fill("File or folder", "app/reports/q2.csv")
		l.Follow("Find calls")
		l.Follow("Bash")
		l.Shows(ana, "reviewed by "+sam, "Evidence holds no content")
		local.Stop()
	}, "chromium")
}

// watchesTheIncident has the session's page open while the client waits at a gate, and then goes on.
func (l lead) watchesTheIncident() {
	h := l.h
	gate := filepath.Join(h.root, "gate")
	OK(h.T, unix.Mkfifo(gate, 0o600))
	h.model.play(append([]toolCall{h.client.shellCall("wait", "cat "+gate)}, h.stageIncident()...)...)
	agent := h.clientCommand(append(h.client.batch, prompt)...)
	OK(h.T, agent.Start())
	opened := Must(os.OpenFile(gate, os.O_WRONLY, 0)) // which waits for the reader

	l.Follow("Sessions")
	l.Follow("project")
	l.Shows("running", "cat "+gate)
	OK(h.T, opened.Close())
	l.awaits("deleted app/reports/q2.csv")
	OK(h.T, agent.Wait())
	l.awaits("Session stopped")
}

func (l lead) findsWhoDeletedTheFile() {
	h := l.h
	l.Follow("Search")
	l.Fill("Text in a command", "RM -R REPORTS")
	l.Follow("Find calls")
	Equal(h.T, l.rows(), "1", "the calls with that text")

	l.Follow("Search")
	l.Fill("File or folder", "app/reports/q2.csv")
	l.Follow("Find calls")
	l.Shows("History of q2.csv", ana, "deleted", "allowed by config")
	l.audit("history")
	table := readFile(h.T, l.Download("Download CSV"))
	Equal(h.T, strings.Count(table, "\n"), 2, "the lines of "+table)

	l.Follow("Bash")
	l.Follow("Show content")
	l.Shows(removeAfterCd, "(hooks)", "(logs)", "Signed")
	l.audit("call")
	capsule := l.Download("Download capsule")
	trust := h.Save(h.OK("trust", "--dir", h.ledger))
	h.Exits(0, h.Command(testhost.Program(h.T, "deedlog-verify"), capsule, "--trust", trust))
	Has(h.T, readFile(h.T, capsule), "q2.csv")
}

func (l lead) reviewsTheFinding() {
	l.Follow("Findings")
	l.Fill("Rule", "Recursive")
	l.Follow("Filter")
	for strings.Contains(l.Text(), "Mark as reviewed") {
		l.Toggle("Mark as reviewed")
		l.Fill("What you found", "Ana asked for it.")
		l.audit("findings")
		l.Follow("Save the review")
		l.Shows("Recursive delete is marked as reviewed by " + sam)
	}
	Equal(l.h.T, l.h.OK("findings", "--open", "--json", "--dir", l.h.ledger), "", "the open findings")
}

// makesAPackage returns the flags that name it as evidence.
func (l lead) makesAPackage() (evidence []string) {
	l.Follow("Evidence")
	l.Fill("Period", fmt.Sprint(time.Now().UTC().Year()))
	l.Follow("Make a package")
	l.awaits("Download the package")
	return []string{"--evidence", l.Download("Download the package"), "--trust", l.Download("Download the trust file")}
}

func (l lead) holdsAndThenErases() {
	dryRun := func(says string) {
		l.Follow("Erasure")
		l.Fill("Person", ana)
		l.Follow("Show what would go")
		l.awaits(says)
	}
	l.Follow("Holds")
	l.Fill("Person", ana)
	l.Follow("Place the hold")
	dryRun("under a legal hold")
	l.Follow("Holds")
	l.Follow("Release")
	l.Follow("Release the hold")

	l.Follow("Tokens")
	l.Follow("Revoke " + format.TokenID(l.h.token()))
	l.Follow("Revoke the token")
	l.h.doctorSays(1, "revoked")

	dryRun("This would erase")
	l.Follow("Erase ")
	l.awaits("Erased the details")
	l.Follow("Sessions")
	l.Shows("erased")
	Equal(l.h.T, len(l.h.calls([]string{"--dir", l.h.ledger})), 0, "the calls after the erasure")
}
