package console

import (
	"bytes"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	. "github.com/deedlog/deedlog/internal/testkit"
	"github.com/deedlog/deedlog/internal/testkit/browser"
	"github.com/deedlog/deedlog/internal/testkit/testhost"
	"github.com/deedlog/deedlog/record"
)

// These tests use the screens about what agents did. Package clients does so on sessions of the real clients.

func TestTheScreensOfAnEmptyLedgerSayWhatToDo(t *testing.T) {
	tab := browser.Start(t)
	h := newLedger(t)
	ui := h.Start(h.Deedlog("ui", "--no-open"))
	tab.Visit(ui.URL)
	for _, screen := range [][2]string{
		{"Overview", "deedlog hook install claude"},
		{"Sessions", "deedlog hook install claude"},
		{"Search", "No call is recorded yet"},
		{"Findings", "No finding is open"},
		{"Coverage", "deedlog hook install claude"},
	} {
		tab.Follow(screen[0])
		tab.Shows(screen[1])
		tab.Audit(strings.ToLower(screen[0]) + "-empty")
	}
	Equal(t, tab.Visit(ui.URL+"session?id=none"), 404, "the status of a session that is not there")
	tab.Audit("not-found")
}

func TestTheDemosIncidentIsFoundFromTheOverview(t *testing.T) {
	tab := browser.Start(t)
	h := testhost.New(t)
	tab.Visit(h.Start(h.Deedlog("ui", "--demo", "--no-open")).URL)
	awaitWork(t, tab)
	tab.Shows("made up", "The ledger is intact", "ana@example.com", "Claude Code", "Codex")
	tab.Audit("overview")
	tab.Follow("30 days")
	tab.Audit("overview-month")

	tab.Follow("Access to credentials")
	tab.Follow("Show content")
	tab.Shows("chloe@example.com", "curl -s -T", "Signed, unchanged and in the log")
	tab.Audit("call")
	tab.Follow("session ")
	Has(t, tab.Eval(`document.querySelector(".sought").innerText`), "curl")
	tab.Audit("session")
	tab.Back()
	tab.Shows("curl -s -T")

	for _, screen := range []string{"Sessions", "Search", "Findings", "Coverage"} {
		tab.Follow(screen)
		tab.Audit(strings.ToLower(screen))
	}
	tab.Shows("grace-mba", "silent since", "not known")
	tab.Follow("Unhooked")
	tab.Shows("kubectl rollout", "NO HOOK SAW IT")
	tab.Follow("Bash")
	tab.Shows("No hook saw it")
	tab.Audit("call-unhooked")
}

func TestASessionOfTenThousandCallsStaysUsableAndLive(t *testing.T) {
	tab := browser.Start(t)
	h := newLedger(t)
	tenant, closeLedger := openTenant(h)
	defer closeLedger()
	run := Must(tenant.OpenRun(t.Context(), record.RunOptions{Session: "long"}))
	add := func(from, to int) {
		var steps []record.Step
		for i := from; i <= to; i++ {
			steps = append(steps, record.Step{Kind: record.ToolCall, Name: fmt.Sprint("tool-", i, "."), CallID: fmt.Sprint(i)})
		}
		Must(tenant.Add(t.Context(), run, steps...))
	}
	for from := 1; from < 10_000; from += 1000 {
		add(from, from+999)
	}
	add(10_001, 10_001)

	tab.Visit(h.Start(h.Deedlog("ui", "--no-open")).URL + "session?id=long")
	tab.Shows("10,001 tool calls", "tool-1.", "Rows 1 to 200")
	tab.Follow("Go to the end")
	tab.Toggle("Previous") // which gives that link the focus
	add(10_002, 10_002)
	Eventually(t, "the new call", func() bool { return strings.Contains(tab.Text(), "tool-10002.") })
	Equal(t, tab.Eval("document.activeElement.textContent"), "Previous", "what has the focus after the page has changed")
}

func TestEvidenceThatFailsOpensNoConsole(t *testing.T) {
	h := newLedger(t)
	recordWork(h)
	h.OK("export", "evidence")
	trust := h.Save(h.OK("trust"))
	segment := Must(filepath.Glob(h.Path("evidence/default/*.jsonl")))[0]
	OK(t, os.WriteFile(segment, bytes.ReplaceAll(Must(os.ReadFile(segment)), []byte("ana@"), []byte("eve@")), 0o600))
	failed := h.Run("ui", "--no-open", "--evidence", "evidence", "--trust", trust)
	failed.Says(t, 1, "`deedlog verify`")
	Equal(t, failed.Stdout, "", "the address")
}

func TestEvidenceWithoutDetailsDoesNotSayThatNothingHappened(t *testing.T) {
	tab := browser.Start(t)
	h := newLedger(t)
	recordWork(h)
	h.OK("export", "evidence", "--withhold-meta")
	tab.Visit(h.Start(h.Deedlog("ui", "--no-open", "--evidence", "evidence", "--trust", h.Save(h.OK("trust")))).URL)
	for _, screen := range [][2]string{
		{"Overview", "This evidence shows no prompts or calls"},
		{"Search", "This evidence shows no calls"},
		{"Findings", "cannot look at a call whose details are erased or withheld"},
		{"Coverage", "This evidence shows no prompts or calls"},
	} {
		tab.Follow(screen[0])
		tab.Shows(screen[1])
	}
	tab.Follow("Sessions")
	Equal(t, tab.Eval(`document.querySelector("td .badge")?.textContent ?? ""`), "withheld", "the mark of a session")
}

func TestLongNamesWidenNoScreen(t *testing.T) {
	tab := browser.Start(t)
	h := newLedger(t)
	tenant, closeLedger := openTenant(h)
	defer closeLedger()
	long := strings.Repeat("W", 250)
	attrs := map[string]any{"host": long, "cwd": "/" + long, "service": long, "program": "sudo", "paths": []string{"/" + long}}
	var steps []record.Step
	for _, kind := range []record.Kind{record.ToolCall, record.LLMCall, record.Approval, record.Subagent, record.Guardrail} {
		steps = append(steps, record.Step{Kind: kind, Name: long, CallID: long, Agent: long, User: long, Status: "failed" + long, Attrs: attrs})
	}
	run := Must(tenant.OpenRun(t.Context(), record.RunOptions{Session: long, Source: "otlp"}))
	receipts := Must(tenant.Add(t.Context(), run, steps...))

	url := h.Start(h.Deedlog("ui", "--no-open")).URL
	tab.Visit(url)
	links := []string{"", "sessions", "session?show=all&id=W", "search?path=/" + long, "findings", fmt.Sprint("call?seq=", receipts[0].Seq)}
	links = append(links, "coverage")
	for _, width := range []int64{390, 1280} {
		tab.Resize(width)
		for _, link := range links {
			tab.Visit(url + link)
			tab.Shows(long)
			over := tab.Eval("document.documentElement.scrollWidth - document.documentElement.clientWidth")
			if over != "0" {
				t.Errorf("%.20s is %s px wider than %d", link, over, width)
			}
		}
	}
}
