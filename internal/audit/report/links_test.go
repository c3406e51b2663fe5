package report

import (
	"fmt"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/deedlog/deedlog/internal/audit/evidence"
	"github.com/deedlog/deedlog/internal/format"
	"github.com/deedlog/deedlog/internal/ledger/erase"
	"github.com/deedlog/deedlog/internal/source"
	. "github.com/deedlog/deedlog/internal/testkit"
	"github.com/deedlog/deedlog/record"
)

// checkLinks requires each link to have just one target.
func checkLinks(t *testing.T, page string) {
	t.Helper()
	ids := map[string]int{}
	for _, id := range regexp.MustCompile(` id="([^"]*)"`).FindAllStringSubmatch(page, -1) {
		ids[id[1]]++
	}
	for _, link := range regexp.MustCompile(` href="([^"]*)"`).FindAllStringSubmatch(page, -1) {
		Equal(t, ids[strings.TrimPrefix(link[1], "#")], 1, "the targets of the link "+link[1])
	}
}

// section returns the HTML of a part of the report.
func (d documents) section(id string) string {
	_, from, _ := strings.Cut(d.page, `<section id="`+id+`"`)
	section, _, _ := strings.Cut(from, "</section>")
	return section
}

// targets returns, for each link in a part of the report, the text of the row or of the heading to which it leads.
func (d documents) targets(section string) (texts []string) {
	for _, link := range regexp.MustCompile(` href="#([^"]*)"`).FindAllStringSubmatch(d.section(section), -1) {
		target := regexp.MustCompile(` id="` + link[1] + `"[^>]*>(?:\n<div class="head">\n)?(.*)`).FindStringSubmatch(d.page)
		texts = append(texts, regexp.MustCompile(`^\|\d\d:\d\d:\d\d|\|\d+$`).ReplaceAllString(textOf(target[1]), ""))
	}
	return texts
}

func decision(id, status, by string) record.Step {
	return record.Step{Kind: record.Approval, CallID: id, Status: status, User: by}
}

func calls(first, n int, tool string) (calls []record.Step) {
	for i := range n {
		calls = append(calls, call(fmt.Sprint(first+i), tool))
	}
	return calls
}

func TestPeopleAreListedByClient(t *testing.T) {
	host := newHost(t)
	ana, bo := host.as("ana@example.com"), host.as("bo@example.com")
	bo.run("first", source.ClaudeHook, calls(0, 3, "Bash")...)
	ana.run("second", source.CodexHook, calls(0, 1, "Bash")...)
	ana.run("third", source.ClaudeHook, calls(0, 1, "Bash")...)
	ana.run("fourth", source.ClaudeHook, calls(0, 1, "Bash")...)

	got := host.read(evidence.Newest(1))
	for _, row := range []string{"|ana@example.com|Claude Code|2|0|0|2|", "|ana@example.com|Codex|1|0|0|1|", "|bo@example.com|Claude Code|1|0|0|3|"} {
		Has(t, textOf(got.section("people")), row)
	}
	Equal(t, strings.Join(got.targets("people"), "; "),
		"ana@example.com with Claude Code fourth; ana@example.com with Codex second; bo@example.com with Claude Code first", "the latest sessions")
	Equal(t, strings.Contains(got.page, "tok-") || strings.Contains(got.page, source.ClaudeHook), false, "a token or a source's code is shown")
}

func TestARowLeadsToItsCallOutsideTheSelection(t *testing.T) {
	host := newHost(t)
	const share = maxFurtherLines / minFurtherShares
	steps := append(calls(0, 2*share, "Early"), call("no", "Drop"), decision("no", "denied", "cy"))
	steps = append(steps, call("yes", "Deploy"), decision("yes", "approved", "cy"), result("yes", "ok"))
	host.run("long", "sdk", append(steps, calls(1000, 10, "Late")...)...)
	host.run("unnamed", "sdk", record.Step{Kind: record.Prompt})
	picked := host.run("picked", "sdk", record.Step{Kind: record.Prompt})

	got := host.read(evidence.Newest(1))
	Equal(t, strings.Join(got.targets("denials"), "; "), "|Drop||denied|denied by cy", "the denied call")
	Equal(t, strings.Join(got.targets("approvals"), "; "),
		"|Deploy||ok|allowed by cy; |Drop||denied|denied by cy; |Deploy||ok|allowed by cy", "each decision's latest call, and the allowed call")
	selected, further := got.timelines.Selected, got.timelines.Further
	Equal(t, fmt.Sprint(len(selected), len(further)), "1 1", "the selected and the further timelines")
	Equal(t, selected[0].ID+" "+further[0].ID, "picked long", "their sessions")
	Equal(t, len(further[0].Lines), share+2+2*around, "the rows of the further one")
	Has(t, got.text, fmt.Sprintf("… %d rows left out", share-around))
	Equal(t, strings.Count(got.page, `id="run-`), 1, "the runs that are named")

	for asked, pick := range map[string]*evidence.Picker{"none": evidence.Newest(0), "a named run": evidence.Named([]uint64{picked})} {
		got := host.read(pick)
		Has(t, textOf(got.section("denials")), "|Drop")
		Equal(t, len(got.targets("denials")), 0, "the links, where "+asked+" is asked for")
		Equal(t, strings.Contains(got.section("further"), "Early"), false, "another timeline is shown, where "+asked+" is asked for")
	}
}

func TestACutTimelineKeepsWhatWentWrong(t *testing.T) {
	host := newHost(t)
	steps := calls(0, 2*maxFurtherLines/minFurtherShares, "Fine")
	for i := range 2 * listed {
		id := fmt.Sprint("bad", i)
		steps = append(steps, call(id, "Broken"), result(id, "error"))
	}
	host.run("long", "sdk", steps...)
	host.run("picked", "sdk", record.Step{Kind: record.Prompt})
	got := host.read(evidence.Newest(1))
	Equal(t, strings.Count(got.page, `<tr class="in-0 warn"`), 2*listed, "the failed calls in the timeline")
	Has(t, textOf(got.section("failures")), "Shown are the latest 25. calls.csv has them all.")
}

func TestAFindingLeadsToItsCall(t *testing.T) {
	host := newHost(t)
	ana, bo := host.as("ana@example.com"), host.as("bo@example.com")
	ana.run("s", "sdk", call("1", "Deploy"), call("2", "Drop"))
	bo.run("s", "approver", decision("1", "denied", ""), decision("2", "denied", ""))
	ana.run("s", "sdk", result("1", "ok"))
	got := host.read(evidence.Newest(1))
	Has(t, strings.Join(got.targets("findings"), "; "), "|Deploy| Ran after it was denied|ok|denied")
	Has(t, got.section("denials"), "<h3>Tool calls that ran despite a denial: 1</h3>")
	Has(t, got.section("denials"), "<h3>Tool calls that another sender denied, with no outcome seen: 1</h3>")
}

func TestAnExportLeadsToWhatItIsOf(t *testing.T) {
	host := newHost(t)
	ctx := t.Context()
	run := host.run("read", "sdk", call("1", "Grep"), call("2", "Bash"))
	host.run("picked", "sdk", record.Step{Kind: record.Prompt})
	secondCall := run + 2
	sam, gone := host.as("sam@example.com"), host.as("gone@example.com")
	OK(t, sam.RecordAccess(ctx, format.AccessCapsule, map[string]string{"run": fmt.Sprint(run)}))
	OK(t, sam.RecordAccess(ctx, format.AccessProof, map[string]string{"seq": fmt.Sprint(secondCall)}))
	OK(t, sam.RecordAccess(ctx, format.AccessProof, map[string]string{"seq": "9999"}))
	OK(t, sam.RecordAccess(ctx, format.AccessCSV, map[string]string{"session": "no such"}))
	OK(t, sam.RecordAccess(ctx, format.AccessSignIn, nil))
	OK(t, gone.RecordAccess(ctx, format.AccessArchive, nil))
	Must(erase.Erase(ctx, host.Tenant, record.EraseOptions{Scope: record.Scope{Person: "gone@example.com"}, DeferScrub: true}))

	got := host.read(evidence.Newest(1))
	text := textOf(got.section("readers"))
	for _, want := range []string{"|sam@example.com|0|4", "Exports: 5", "Downloaded a capsule Of run", "or signed in (erased by event", "and number 1."} {
		Has(t, text, want)
	}
	Equal(t, strings.Contains(text, "gone@"), false, "an erased name is shown")
	Equal(t, strings.Join(got.targets("readers"), "; "), "|Bash||outcome not observed|; Unknown with sdk read", "what the proof and the capsule are of")
}

func TestNoDecisionIsLostOrLentToAnother(t *testing.T) {
	ben := newHost(t).as("ben")
	at := func(second int, s record.Step) record.Step {
		s.Time = time.Date(2026, 6, 1, 0, 0, second, 0, time.UTC)
		return s
	}
	secret := record.Step{Kind: record.ToolCall, CallID: "1", Name: "Read", Attrs: map[string]any{"paths": []string{"/home/ben/.aws/credentials"}}}
	ben.run("claimed", "sdk", secret, decision("1", "approved", "cy"), result("1", "ok"))
	ben.run("again", "sdk", at(0, call("2", "Retry")), at(1, decision("2", "denied", "cy")), at(2, decision("2", "approved", "cy")))
	ben.run("defied", "sdk", call("3", "Apply"), decision("3", "denied", "cy"), result("3", "ok"))
	ben.run("alone", "sdk", decision("4", "approved", "di"))

	got := ben.read(evidence.Newest(10))
	Has(t, textOf(got.section("findings")), "allowed by cy (says ben)")
	Has(t, textOf(got.section("denials")), "denied, and then allowed: 1")
	Has(t, textOf(got.section("approvals")), "Approvals that belong to no known tool call: 1")
	standingOut := regexp.MustCompile(`<tr class="in-0 bad".*`).FindAllString(got.page, -1)
	Equal(t, len(standingOut), 1, "the rows that stand out")
	Has(t, standingOut[0], "Apply")
}
