package e2e

import (
	"bytes"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"golang.org/x/text/unicode/norm"

	"github.com/deedlog/deedlog"
	"github.com/deedlog/deedlog/internal/cli/demo/team"
	. "github.com/deedlog/deedlog/internal/testkit"
	"github.com/deedlog/deedlog/internal/testkit/browser"
	"github.com/deedlog/deedlog/record"
)

// A reportTab shows a report.
type reportTab struct {
	*browser.Tab
	t       *testing.T
	path    string
	firefox *browser.Firefox
}

func newReportTab(t *testing.T) *reportTab {
	return &reportTab{Tab: browser.Start(t), t: t, firefox: browser.StartFirefox(t)}
}

func (r *reportTab) open(path string) {
	r.path = path
	r.Open(path)
}

// texts joins the texts of the elements that a selector finds.
func (r *reportTab) texts(selector string) string {
	return r.Eval(fmt.Sprintf(`[...document.querySelectorAll(%q)].map(e => e.textContent.trim()).join('|')`, selector))
}

func (r *reportTab) hasNone(selector, what string) {
	r.t.Helper()
	Equal(r.t, r.Eval(fmt.Sprintf(`document.querySelector(%q)?.outerHTML ?? ''`, selector)), "", what)
}

func (r *reportTab) checkLinks() {
	r.t.Helper()
	Equal(r.t, r.Eval(`[...document.links].filter(a => !document.getElementById(a.hash.slice(1)))`), "", "the links that lead nowhere, or outside")
}

// cutOff gives the first table, cell, word or part of a chart that reaches out of its card, or the first cell that is too small for its text.
const cutOff = `[...document.querySelectorAll('.card :is(table, td, .w, svg, svg text), .totals a')].find((e) => {
	const own = e.getBoundingClientRect(), card = e.closest('.card, .totals').getBoundingClientRect();
	const sticksOut = own.width > 0 && (own.left < card.left || own.right > Math.min(card.right, innerWidth));
	return sticksOut || e.matches('td, a') && e.scrollWidth > e.clientWidth + 1;
})?.outerHTML.slice(0, 500) ?? ''`

// checkFit looks at a phone, at the narrowest window in which tables have columns, and at a wide one.
func (r *reportTab) checkFit() {
	r.t.Helper()
	for _, width := range []int64{390, 900, 1200} {
		r.Resize(width)
		Equal(r.t, r.Eval(cutOff), "", fmt.Sprint("what is cut off at ", width))
		Equal(r.t, r.Eval(`document.documentElement.scrollWidth <= innerWidth`), "true", fmt.Sprint("the page fits at ", width))
	}
}

// printed returns the text of each page, by browser. If DEEDLOG_SCREENSHOTS names a folder, it saves the PDFs there.
func (r *reportTab) printed() map[string][]string {
	pages := map[string][]string{}
	for name, pdf := range map[string][]byte{"Chromium": r.Print(), "Firefox": r.firefox.Print(r.path)} {
		if folder := os.Getenv("DEEDLOG_SCREENSHOTS"); folder != "" {
			OK(r.t, os.WriteFile(filepath.Join(folder, filepath.Base(r.path)+"-"+name+".pdf"), pdf, 0o600))
		}
		convert := exec.CommandContext(r.t.Context(), Tool(r.t, "pdftotext"), "-raw", "-", "-") // which leaves a broken word broken
		convert.Stdin = bytes.NewReader(pdf)
		text := norm.NFKC.String(string(Must(convert.Output()))) // which takes ligatures apart
		pages[name] = strings.Split(strings.TrimSuffix(text, "\f"), "\f")
	}
	return pages
}

// printedWords gives the words of the printed tables and headings, but for those that may be longer than their line.
const printedWords = `(() => {
	const words = [], texts = document.createTreeWalker(document.body, NodeFilter.SHOW_TEXT);
	while (texts.nextNode()) {
		const parent = texts.currentNode.parentElement;
		if (parent.closest('.unprinted') || !parent.closest('td, h3, .about')) continue;
		if (parent.closest('.detail') && parent.closest('table').textContent.includes('WWWW')) continue; // the other columns leave it little
		const longest = parent.closest('.id') ? 22 : 32;
		words.push(...texts.currentNode.data.split(/\s+/).filter((word) => word.length <= longest));
	}
	return words.join(' ');
})()`

func (r *reportTab) checkWordsAreWhole(printed map[string][]string) {
	r.t.Helper()
	counts := map[string]int{}
	for word := range strings.FieldsSeq(norm.NFKC.String(r.Eval(printedWords))) {
		counts[word]++
	}
	Equal(r.t, len(counts) > 300, true, "over 300 words are looked for")
	for name, pages := range printed {
		text := strings.Join(pages, "\n")
		for word, want := range counts {
			if got := strings.Count(text, word); got < want {
				r.t.Errorf("%s prints %q whole %d of %d times", name, word, got, want)
			}
		}
	}
}

func TestAReportOfAwkwardNames(t *testing.T) {
	t.Parallel()
	r := newReportTab(t)
	h := imported(t)
	ledger := Must(deedlog.Open(t.Context(), h.Path(".local/share/deedlog"), deedlog.Options{}))
	const picture = `"><img src=x.png onerror=alert(1)>`
	for _, text := range []string{"<script>", "=cmd()", picture, "</style></table>{{.}}", "exe.\u202etxt", strings.Repeat("W", 900)} {
		run := Must(ledger.OpenRun(t.Context(), "default", deedlog.RunOptions{Session: text}))
		Must(run.Add(t.Context(), deedlog.Step{Kind: deedlog.ToolCall, Name: text, User: text, Agent: text, Status: "error",
			Attrs: map[string]any{"paths": []string{text}, "decided_by": text, "decision": "allow"}}))
		Must(ledger.Append(t.Context(), "default", deedlog.Event{Actor: text, ActorKind: "agent", Action: text}))
	}
	const person = "mary-jane.okafor@sub-example.com"
	run := Must(ledger.OpenRun(t.Context(), "default", deedlog.RunOptions{Session: "support-chat-20260601"}))
	Must(run.Add(t.Context(),
		deedlog.Step{Kind: deedlog.ToolCall, CallID: "1", Name: "mcp__github__add_pull_request_review_comment", User: person},
		deedlog.Step{Kind: deedlog.Approval, CallID: "1", Status: "denied", User: person}))
	OK(t, ledger.Close())
	h.OK("report", "report.html", "--csv", "tables", "--newest", "9", "--framework", "aiuc-1")
	for _, name := range []string{"calls.csv", "events.csv", "steps.csv"} {
		table := h.Read("tables/" + name)
		Equal(t, strings.Contains(table, ",'=cmd(),") && !strings.Contains(table, ",="), true, "a formula stays text in "+name)
	}

	r.open(h.Path("report.html"))
	Equal(t, r.Eval(`[...document.querySelectorAll('main > section')].map(s => s.id)`),
		"verdict,people,coverage,findings,denials,approvals,readers,failures,doubts,activity,controls,evidence,sessions,timelines,further", "the sections")
	Has(t, r.texts(".headline"), "VERIFIED")
	Equal(t, strings.HasPrefix(r.Eval("document.title"), "What AI agents did"), true, "the title has no warning")
	Equal(t, r.texts("#verdict h3"), "What is proven|What is not proven", "the verdict's parts")
	var sum record.Summary
	OK(t, json.Unmarshal([]byte(h.OK("summary", "--json")), &sum))
	Equal(t, r.texts(".totals b"), fmt.Sprintf("%d|36|0|2|6|0", sum.Sessions), "the figures")
	Equal(t, fmt.Sprint(sum.ToolCalls, sum.Denied, sum.Failed), "36 2 6", "the summary's calls, denials and failures")
	for _, tool := range []string{"|<script>|", "|=cmd()|", picture, `|exe.\u202etxt|`, "|github: add_pull_request_review_comment|"} {
		Has(t, "|"+r.texts("#tools td")+"|", tool)
	}
	r.hasNone("script, img, link, iframe, object, [src], [onerror], .warning", "what loads, runs or warns")
	Equal(t, r.Eval(`[...document.querySelectorAll('svg')].map(s => s.querySelector('rect').getBoundingClientRect().height > 1)`), "true,true", "the charts have bars")
	Equal(t, r.Eval(`document.querySelectorAll('[id^=run-]').length`), "9", "the runs in the timelines")
	r.checkLinks()
	r.checkFit()
	r.Audit("report")

	printed := r.printed()
	r.checkWordsAreWhole(printed)
	for _, pages := range printed {
		Has(t, pages[0], "What is not proven")
		Has(t, pages[0], person)
		for _, late := range []string{"E015.4", "no legal advice", "Run ", "manifest-sha256"} {
			Has(t, strings.Join(strings.Fields(strings.Join(pages, " ")), " "), late)
		}
	}
	Equal(t, strings.Join(r.Requests(), " "), "file://"+r.path, "the requests")
}

func TestATeamsReport(t *testing.T) {
	t.Parallel()
	r := newReportTab(t)
	h := newHost(t)
	Must(team.Fill(t.Context(), h.Path("team"), time.Date(2026, 6, 1, 16, 30, 0, 0, time.UTC)))
	h.OK("report", "team.html", "--dir", h.Path("team"), "--newest", "37")
	r.open(h.Path("team.html"))
	Has(t, r.texts("#people td"), "ana@example.com|Claude Code")
	Has(t, r.texts("#readers td"), team.SecurityLead)
	r.checkLinks()
	r.hasNone(":is(#people, #findings, #denials, #approvals, #readers .list, #failures, #sessions) tbody tr:not(:has(a))", "a row without a link")
	r.hasNone(":is(#coverage, #denials, #approvals, #readers, #failures) td a:not([href^='#event-'])", "a link that leads to no call")
	callless := slices.Compact(strings.Split(r.texts("#findings td a:not([href^='#event-'])"), "|"))
	Equal(t, fmt.Sprint(callless), "[Host has gone quiet]", "the findings that lead to no call")
	Has(t, r.texts("#coverage td"), "kubectl rollout")
	r.hasNone("#further [id^=run-]", "a run outside the selection")
	r.checkFit()

	// The oldest denial is far outside the selection.
	r.Eval(`[...document.querySelectorAll('#denials td a')].at(-1).click()`)
	Eventually(t, "the denied call in sight", func() bool {
		return r.Eval(`(box => box.top >= 0 && box.bottom <= innerHeight)(document.querySelector('#further tr:target').getBoundingClientRect())`) == "true"
	})
	Equal(t, r.texts("tr:target .outcome"), "denied", "its outcome")
	const weight = `getComputedStyle(document.querySelector('.timeline %s .what')).fontWeight`
	for row, want := range map[string]string{"tr.bad": "700", "tr.warn": "700", "tr[class=in-0]": "400"} {
		Equal(t, r.Eval(fmt.Sprintf(weight, row)), want, "the weight of the type in "+row)
	}

	printed := r.printed()
	r.checkWordsAreWhole(printed)
	for name, pages := range printed {
		Equal(t, len(pages) <= 20, true, fmt.Sprintf("%s prints 37 runs on %d pages, and so on at most 20", name, len(pages)))
	}
}

func TestAReportThatIsNotVerified(t *testing.T) {
	t.Parallel()
	r := newReportTab(t)
	damaged, empty := imported(t).tampered(), newHost(t)
	damaged.Says(1, "hash-mismatch", "report", "damaged.html")
	empty.OK("init")
	empty.OK("report", "empty.html")
	for warning, path := range map[string]string{"FAILED": damaged.Path("damaged.html"), "NOT ESTABLISHED": empty.Path("empty.html")} {
		r.open(path)
		Has(t, r.texts(".headline"), warning)
		Equal(t, strings.HasPrefix(r.Eval("document.title"), warning), true, "the title starts with "+warning)
		r.hasNone("#activity, .session, tr[id] .good", "what records show that are not verified")
		r.checkLinks()
		r.checkFit()
		if warning == "FAILED" {
			r.Audit("report-failed")
		}
		r.Eval(`scrollTo(0, document.body.scrollHeight)`)
		Has(t, r.Eval(`scrollY > 0 && document.elementFromPoint(innerWidth / 2, 10).textContent`), warning)
		for name, pages := range r.printed() {
			Equal(t, len(pages) > 1, true, name+" prints several pages")
			for _, page := range pages {
				Has(t, page, warning+": do not rely on this report")
			}
		}
	}
}
