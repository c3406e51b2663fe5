package e2e

import (
	"archive/zip"
	"bytes"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/deedlog/deedlog"
	. "github.com/deedlog/deedlog/internal/testkit"
	"github.com/deedlog/deedlog/internal/testkit/browser"
	"github.com/deedlog/deedlog/record"
)

func unzipped(t *testing.T, path string) string {
	zipped, dir := Must(zip.OpenReader(path)), t.TempDir()
	defer zipped.Close()
	OK(t, os.CopyFS(dir, zipped))
	return dir
}

func TestTheReportInABrowser(t *testing.T) {
	t.Parallel()
	tab, pdftotext := browser.Start(t), Tool(t, "pdftotext")
	h := imported(t)
	ledger := Must(deedlog.Open(t.Context(), h.Path(".local/share/deedlog"), deedlog.Options{}))
	const picture = `"><img src=x.png onerror=alert(1)>`
	for _, text := range []string{"<script>", "=cmd()", picture, "</style></table>{{.}}", "exe.\u202etxt", strings.Repeat("W", 900)} {
		run := Must(ledger.OpenRun(t.Context(), "default", deedlog.RunOptions{Session: text}))
		Must(run.Add(t.Context(), deedlog.Step{Kind: deedlog.ToolCall, Name: text, User: text, Agent: text, Status: "error",
			Attrs: map[string]any{"paths": []string{text}, "decided_by": text, "decision": "allow"}}))
		Must(ledger.Append(t.Context(), "default", deedlog.Event{Actor: text, ActorKind: "agent", Action: text}))
	}
	OK(t, ledger.Close())
	h.OK("report", "report.html", "--csv", "tables")
	for _, name := range []string{"calls.csv", "events.csv", "steps.csv"} {
		table := h.Read("tables/" + name)
		Equal(t, strings.Contains(table, ",'=cmd(),") && !strings.Contains(table, ",="), true, "a formula stays text in "+name)
	}

	tab.Open(h.Path("report.html"))
	const texts = `[...document.querySelectorAll('%')].map(e => e.textContent.trim()).join('|')`
	text := func(selector string) string { return tab.Eval(strings.Replace(texts, "%", selector, 1)) }
	Equal(t, tab.Eval(`[...document.querySelectorAll('main > section')].map(s => s.id)`),
		"verdict,activity,findings,agents,tools,approvals,failures,doubts,unsealed,anchors,controls,timelines,evidence", "the sections")
	Has(t, text(".headline"), "VERIFIED")
	Equal(t, text("#verdict h3"), "What is proven|What is not proven", "the verdict's parts")
	var sum record.Summary
	OK(t, json.Unmarshal([]byte(h.OK("summary", "--json")), &sum))
	Equal(t, text(".figures dd"), fmt.Sprintf("%d|%d|%d|35|6|1|0|6", sum.Sessions, sum.Prompts, sum.ModelCalls), "the figures")
	Equal(t, fmt.Sprint(sum.ToolCalls, sum.Failed, sum.Denied), "35 6 1", "the summary's calls, failures and denials")
	for _, tool := range []string{"|<script>|", "|=cmd()|", picture, `|exe.\u202etxt|`} {
		Has(t, "|"+text("#tools td")+"|", tool)
	}
	Equal(t, tab.Eval(`document.querySelectorAll('script, img, link, iframe, object, [src], [onerror]').length`), "0", "the elements that load or run")
	Equal(t, tab.Eval(`[...document.links].filter(a => !document.getElementById(a.hash.slice(1))).length`), "0", "the links that lead nowhere, or outside")
	Equal(t, tab.Eval(`[...document.querySelectorAll('svg')].map(s => s.querySelector('rect').getBoundingClientRect().height > 1)`), "true,true", "the charts have bars")
	Equal(t, tab.Eval(`document.querySelectorAll('[id^=run-]').length`), "13", "the runs in the timelines")
	for _, width := range []int64{1200, 390} {
		tab.Resize(width)
		Equal(t, tab.Eval(`document.documentElement.scrollWidth <= innerWidth`), "true", "the page fits the window")
	}

	convert := exec.CommandContext(t.Context(), pdftotext, "-", "-")
	convert.Stdin = bytes.NewReader(tab.Print())
	pages := strings.Split(string(Must(convert.Output())), "\f")
	Has(t, pages[0], "What is not proven")
	for _, late := range []string{"AU-9(3)", "no legal advice", "model-labelled", "Run 1, from", "manifest-sha256"} {
		Has(t, strings.Join(pages, " "), late)
	}
	Equal(t, strings.Join(tab.Requests(), " "), "file://"+h.Path("report.html"), "the requests")

	damaged := h.tampered()
	damaged.Says(1, "hash-mismatch", "report", "damaged.html")
	tab.Open(damaged.Path("damaged.html"))
	Has(t, text(".headline"), "FAILED")
	Equal(t, tab.Eval(`document.querySelectorAll('#activity, .session, tr[id] .satisfied, tr[id] .partial').length`), "0", "what a damaged ledger shows")
}

// The auditor's host has no ledger, and gets only what the guide says.
func TestTheAuditorsGuide(t *testing.T) {
	t.Parallel()
	operator, auditor := imported(t), newHost(t)
	blocks := regexp.MustCompile("(?s)```sh\n(.*?)```").FindAllStringSubmatch(string(Must(os.ReadFile("../../../docs/guides/verify-as-an-auditor.md"))), -1)
	Equal(t, len(blocks), 2, "the examples")
	OK(t, os.WriteFile(operator.Path("trust.json"), []byte(operator.OK("trust")), 0o600))
	OK(t, os.WriteFile(operator.Path("end.checkpoint"), []byte(operator.OK("checkpoint")), 0o600))
	operator.Exits(0, operator.Command("sh", "-ec", strings.ReplaceAll(blocks[0][1], "2026-Q2", ongoing())))
	for _, name := range []string{"trust.json", "end.checkpoint", "q2.zip"} {
		OK(t, os.Link(operator.Path(name), auditor.Path(name)))
	}
	out := auditor.Exits(0, auditor.Command("sh", "-ec", strings.NewReplacer(" --period 2026-Q2", "", "RUN", "1").Replace(blocks[1][1]))).Stdout
	Has(t, out, "VERIFIED: these records and the documents about them")
	Equal(t, len(Must(filepath.Glob(auditor.Path("deedlog-evidence-*"))))+len(Must(filepath.Glob(auditor.Path(".local")))), 0, "what the auditor's host was left with")
	theirs := filepath.Join(unzipped(t, auditor.Path("q2.zip")), "oscal")
	Equal(t, states(auditor.Path("mine"))["au-9.3_obj"], states(theirs)["au-9.3_obj"], "the auditor's own finding")

	for name, edit := range map[string][2]string{"oscal/assessment-results.json": {`"not-satisfied"`, `"satisfied"`}, "report.html": {"Denials", "Praises"}} {
		dir := unzipped(t, auditor.Path("q2.zip"))
		file := filepath.Join(dir, name)
		auditor.verdict("verified", dir, "trust.json")
		OK(t, os.WriteFile(file, bytes.Replace(Must(os.ReadFile(file)), []byte(edit[0]), []byte(edit[1]), 1), 0o600))
		auditor.verdict("failed package-file-mismatch", dir, "trust.json")
		out := auditor.Exits(1, auditor.Deedlog("runs", "--evidence", dir, "--trust", "trust.json")).Stdout
		Equal(t, out, "", "what is listed from it")
	}
}
