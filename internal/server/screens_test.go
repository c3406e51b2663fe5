package server

import (
	"bytes"
	"encoding/csv"
	"fmt"
	"html"
	"math/rand/v2"
	"net/http"
	"net/url"
	"regexp"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/deedlog/deedlog/internal/format"
	. "github.com/deedlog/deedlog/internal/testkit"
	"github.com/deedlog/deedlog/record"
	"github.com/deedlog/deedlog/verify"
)

func TestEachNumberOfTheOverviewLeadsToThatManyRows(t *testing.T) {
	s := newSite(t, nil)
	random := rand.New(rand.NewPCG(1, 2))
	people := []string{s.tokenOf("ana", write), s.tokenOf("bo", write)}
	for i := range 130 {
		// Sessions span days, and some have deeds of both people. A third of the deeds are older than a week.
		at := time.Now().Add(-time.Duration(random.IntN(10*24)) * time.Hour)
		id := fmt.Sprint("c", i)
		steps := []object{
			shellCall(id, "ls", "/srv/a"),
			result(id, []string{"ok", "error", "denied"}[random.IntN(3)]),
			{"kind": "llm_call", "call_id": "m" + id, "name": fmt.Sprint("model-", i%2)},
		}
		for _, step := range steps {
			step["time"] = at
		}
		s.record(people[random.IntN(2)], fmt.Sprint("s", random.IntN(60)), steps...)
	}
	for _, viewer := range []visitor{s.as("sam", "reviewer"), s.as("ana", "member")} {
		checked := 0
		seen := map[string]bool{}
		for _, l := range viewer.open(t, "./").links() {
			number := regexp.MustCompile(`(\d+)( calls?)?$`).FindStringSubmatch(l.text)
			// The first link to a listing has its number of rows. Later ones have sums of its columns.
			if number == nil || !strings.Contains(l.to, "since=") || seen[l.to] {
				continue
			}
			seen[l.to] = true
			Equal(t, strconv.Itoa(viewer.open(t, l.to).rows()), number[1], "the rows behind "+l.text+" at "+l.to)
			checked++
		}
		Equal(t, checked >= 20, true, fmt.Sprint("whether enough numbers were checked: ", checked))
	}
	Equal(t, s.as("sam", "reviewer").open(t, "search").rows(), 130, "the calls on all pages")
}

func TestTheOverviewGoesBackToTheLatestActivity(t *testing.T) {
	s := newSite(t, nil)
	sam := s.as("sam", "reviewer")
	sam.open(t, "./").shows("Nothing is recorded yet", "deedlog login "+s.url)
	old := shellCall("c", "ls", "/srv/a")
	old["time"] = "2026-03-04T10:00:00Z"
	s.record(s.token, "s", old)
	week := sam.open(t, "./").shows("26 Feb 2026 to 4 Mar 2026, the latest days with any activity", "Tool calls 1")
	week.follow("Earlier").shows("19 Feb 2026 to 25 Feb 2026", "Nothing happened on these days")
	week.follow("30 days").shows("3 Feb 2026 to 4 Mar 2026")
}

func TestALinkForAnotherTenantShowsNoCallOfTheViewers(t *testing.T) {
	s := newSite(t, nil)
	call := fmt.Sprint("call?seq=", s.record(s.token, "s", shellCall("c", "ls", "/srv/ours")))
	sam := s.as("sam", "reviewer")
	sam.open(t, call+"&tenant=acme").shows("/srv/ours")

	foreign := call + "&tenant=other"
	signIn := "sign-in?next=" + url.QueryEscape(foreign) + "&tenant=other"
	refused := sam.ask("GET /"+foreign, nil)
	Equal(t, refused.status, http.StatusConflict, "the status")
	Has(t, html.UnescapeString(refused.body), `href="`+signIn+`">Sign in to that tenant`)
	Equal(t, strings.Contains(refused.body, "/srv/ours"), false, "whether her own tenant's call is shown")
}

func TestAMemberSeesOnlyWhatTheyDidThemselves(t *testing.T) {
	s := newSiteWithKey(t)
	anas, bos := s.tokenOf("Ana", write), s.tokenOf("bo", write)
	own := s.record(anas, "hers", shellCall("mine", "sudo", "/srv/mine"))
	hidden := s.record(bos, "his-alone", shellCall("hush1", "sudo", "/srv/hush"))
	// Each adds a call to a session of the other, and she approves one of his.
	s.record(bos, "hers", shellCall("hush2", "sudo", "/srv/hush"))
	approved := s.record(bos, "shared", shellCall("hush3", "sudo", "/srv/hush"))
	approval := s.record(anas, "shared", object{"kind": "approval", "call_id": "hush3", "status": "approved", "user": "Ana"})
	s.record(anas, "shared", shellCall("guest", "ls", "/srv/guest"))
	review := url.Values{"finding": {fmt.Sprint("privilege:", own)}, "note": {"hush, a suspect"}}
	Equal(t, s.as("sam", "reviewer").ask("POST /review", review).status, http.StatusSeeOther, "the status of a review")

	ana := s.as("ana", "member")
	// She follows every link, from pages that also ask for his.
	waiting := []string{"./", "sessions?person=bo", "search?person=bo", "findings?person=bo&show=all", "calls.csv?person=bo"}
	visited := map[string]bool{}
	for len(waiting) > 0 {
		link := waiting[0]
		waiting = waiting[1:]
		if visited[link] || strings.Contains(link, "until=") || strings.HasPrefix(link, "capsule") {
			continue
		}
		visited[link] = true
		for _, l := range ana.open(t, link).lacks("hush", "his-alone", ">bo<", " bo ").links() {
			waiting = append(waiting, l.to)
		}
	}
	Equal(t, visited["session?id=shared"] && visited[fmt.Sprint("call?seq=", own)], true, "whether she has reached her own")
	ana.open(t, "./").shows("Sessions 2", "Tool calls 2")
	ana.open(t, "session?id=hers").shows("/srv/mine", "1 tool call")

	none := ana.ask("GET /session?id=none", nil)
	Equal(t, none.status, http.StatusNotFound, "the status for no session")
	for _, id := range []string{"his-alone", "his-a", "h"} {
		Equal(t, ana.ask("GET /session?id="+id, nil).body, none.body, "the answer for "+id)
	}
	for _, seq := range []uint64{hidden, approved, approval, 1, 99999} {
		for _, name := range []string{"call", "proof", "capsule"} {
			link := fmt.Sprint("GET /", name, "?seq=", seq)
			Equal(t, ana.ask(link, nil).status, http.StatusNotFound, "the status of "+link)
		}
	}
}

func TestContentIsForInvestigatorsAndEachOpeningIsRecorded(t *testing.T) {
	s := newSiteWithKey(t)
	seq := s.record(s.token, "s", object{"kind": "prompt", "content": object{"input": "text-of-prompt"}}, shellCall("c", "ls", "/srv/a"))
	call := fmt.Sprint("call?seq=", seq)
	opening := []string{call + "&content=1", "session?id=s&content=1", "search?content=1", "search?text=OF-C", "calls.csv?text=OF-C"}

	reviewer, investigator := s.as("sam", "reviewer"), s.as("ida", "investigator")
	reviewer.open(t, call).shows("Only investigators and admins open content").lacks("text-of", "Show content")
	for _, link := range []string{call, "session?id=s", "search"} {
		investigator.open(t, link).shows("Show content").lacks("text-of")
	}
	for _, link := range opening {
		Equal(t, reviewer.ask("GET /"+link, nil).status, http.StatusForbidden, "a reviewer's status for "+link)
		led := investigator.ask("GET /"+link, nil, "Sec-Fetch-Site", "cross-site")
		Has(t, fmt.Sprint(led.status, textOf(led.body)), "Do you want to open this?")
	}
	Equal(t, s.metaOf(format.ActionVaultRead), "", "the readings so far")
	for i, link := range opening {
		Has(t, investigator.open(t, link).html, "text-of-c")
		Equal(t, strings.Count(s.metaOf(format.ActionVaultRead), `"owner":"ida"`), i+1, "the readings after "+link)
	}
	investigator.open(t, "session?id=s&content=1").shows("text-of-prompt").lacks("data-refresh")
	investigator.open(t, "search?text=absent").shows("No call matches", "Searched 1 command.")
	recorded := s.metaOf(format.ActionVaultRead) + s.metaOf(format.ActionAccess)
	Equal(t, strings.Contains(recorded, "OF-C") || s.log.has("OF-C"), false, "whether the text that was searched for is kept")

	defer FailInserts(t, s.where(), "deedlog_events")()
	for _, link := range append(opening, "calls.csv", fmt.Sprint("proof?seq=", seq)) {
		a := investigator.ask("GET /"+link, nil)
		Equal(t, fmt.Sprint(a.status, strings.Contains(a.body, "/srv/a")), "503 false", "the answer to "+link+", which cannot be recorded")
	}
}

func TestASearchForTextGoesOnWhereItStopped(t *testing.T) {
	s := newSiteWithKey(t)
	var steps []object
	for i := range 120 {
		steps = append(steps, shellCall(fmt.Sprint("c", i), []string{"ls", "cat"}[i%2], "/srv/a"))
	}
	s.record(s.token, "s", steps...)
	ida := s.as("ida", "investigator")
	Equal(t, ida.open(t, "search?text=cat+").shows("The search stopped at").rows(), 60, "the matches")
	table := Must(csv.NewReader(strings.NewReader(ida.open(t, "search?text=cat+").follow("Download CSV").html)).ReadAll())
	Equal(t, len(table), 61, "the lines of the file")
	Equal(t, table[1][len(table[1])-1], "cat /srv/a # text-of-c119", "the latest command")
	Has(t, s.metaOf(format.ActionAccess), `"kind":"csv"`)
}

func TestWhatAgentsWroteStaysText(t *testing.T) {
	s := newSiteWithKey(t)
	const markup = `"'><img src=x onerror=alert(1)>{{.}}`
	const hostile = "=" + markup + "\u202egnp.exe"
	owner := s.tokenOf("="+markup, write)
	step := shellCall(hostile, "sudo", "/"+hostile)
	step["name"], step["agent"] = hostile, hostile
	step["content"] = object{"command": "</pre>" + hostile + "\x1b[2J", "output": hostile}
	approval := object{"kind": "approval", "call_id": hostile, "status": "approved", "user": hostile}
	seq := s.record(owner, "s", object{"kind": "llm_call", "name": hostile}, object{"kind": "other", "name": hostile}, approval, step)
	ida := s.as("ida", admin)
	ida.ask("POST /review", url.Values{"finding": {fmt.Sprint("privilege:", seq-1)}, "note": {markup}})

	asked := url.QueryEscape(hostile)
	for _, link := range []string{
		"./", "sessions", "sessions?model=" + asked, "session?id=s&show=all&content=1", "search?content=1", "search?path=" + asked,
		"search?text=" + asked, "search?since=" + asked, fmt.Sprint("call?content=1&seq=", seq), "findings?show=all", "tokens", "access",
	} {
		page := ida.open(t, link).html
		Has(t, page, "&lt;img src=x")
		Equal(t, strings.Contains(page, "<img src=x") || strings.ContainsAny(page, "\u202e\x1b"), false, "whether "+link+" has it raw")
	}
	for _, line := range Must(csv.NewReader(strings.NewReader(ida.open(t, "calls.csv?text=img").html)).ReadAll()) {
		for _, cell := range line {
			Equal(t, strings.HasPrefix(cell, "="), false, "whether a cell is a formula: "+cell)
		}
	}
}

func TestACallIsProvenAndItsCapsuleShowsNoOther(t *testing.T) {
	s := newSite(t, nil)
	s.record(s.token, "s", shellCall("before", "ls", "/srv/other"))
	seq := s.record(s.token, "s", shellCall("c", "ls", "/srv/a"), result("c", "ok"))
	sam := s.as("sam", "reviewer")
	link := fmt.Sprint("call?seq=", seq)
	before := s.actions()
	open := sam.open(t, link).shows("Signed and unchanged", "2 events", "This run is still open").lacks("Download capsule")
	Equal(t, s.actions(), before, "the events after a look")

	verified := func(file string) *verify.Report {
		report := Must(verify.Reader(ctx, bytes.NewReader([]byte(file)), verify.Options{Trust: Must(s.Trust(ctx))}))
		Equal(t, report.Verdict, verify.Verified, "the verdict")
		return report
	}
	Equal(t, verified(open.follow(fmt.Sprint("Proof of event ", seq)).html).Event.Seq, seq, "the proven event")
	for run := range s.Runs(ctx, "acme", record.RunFilter{}) {
		s.ok(fmt.Sprint("POST /v1/runs/", run.ID, "/seal"), `{}`)
	}
	capsule := sam.open(t, link).shows("Signed, unchanged and in the log").follow("Download capsule").lacks("/srv/other")
	Equal(t, len(verified(capsule.html).Run.Shown), 2, "the steps that the capsule shows")
	for _, kind := range []string{"proof", "capsule"} {
		Equal(t, regexp.MustCompile(`"kind":"`+kind+`".*"owner":"sam"`).MatchString(s.metaOf(format.ActionAccess)), true, "whether it is recorded")
	}
}

func TestACallThatWasChangedInTheDatabaseFailsItsCheck(t *testing.T) {
	for _, isCovered := range []bool{false, true} {
		for _, change := range []string{"meta = 'META'", "sig = (SELECT sig FROM deedlog_events WHERE tenant = 'acme' AND seq = 1)"} {
			s := newSite(t, nil)
			seq := s.record(s.token, "s", shellCall("c", "rm", "/srv/a"))
			if isCovered {
				Must(s.Checkpoint(ctx, "acme", record.CheckpointOptions{}))
			}
			forged := strings.TrimSpace(strings.ReplaceAll(s.metaOf("run.tool_call"), `"rm"`, `"ls"`))
			s.tamper(fmt.Sprintf("UPDATE deedlog_events SET %s WHERE tenant = 'acme' AND seq = %d", strings.ReplaceAll(change, "META", forged), seq))
			s.as("sam", "reviewer").open(t, fmt.Sprint("call?seq=", seq)).shows("Failed its check").lacks("Signed")
		}
	}
}

func TestAFindingIsReviewedInThePersonsName(t *testing.T) {
	s := newSite(t, nil)
	var steps []object
	for i := range 60 {
		steps = append(steps, shellCall(fmt.Sprint("c", i), "sudo", "/srv/a"))
	}
	id := fmt.Sprint("privilege:", s.record(s.token, "s", steps...))
	sam := s.as("sam", "reviewer")
	Equal(t, sam.open(t, "findings").rows(), 60, "the open findings")
	for _, wrong := range []struct {
		id, note string
		status   int
	}{{id, " ", 400}, {"force-push" + strings.TrimPrefix(id, "privilege"), "x", 404}, {"privilege:99999", "x", 404}, {"x", "x", 400}} {
		Equal(t, sam.ask("POST /review", url.Values{"finding": {wrong.id}, "note": {wrong.note}}).status, wrong.status, "the status for "+wrong.id)
	}
	sam.open(t, "findings?reviewed="+id).lacks("is marked as reviewed")
	next := sam.ask("POST /review", url.Values{"finding": {id}, "note": {"It was asked for."}, "next": {"findings?reviewed=" + id}})
	Equal(t, sam.open(t, next.header.Get("Location")).shows("Raised privileges is marked as reviewed by sam").rows(), 59, "the open findings")
	sam.open(t, "findings?show=all").shows("It was asked for.")
	Has(t, s.metaOf(format.ActionReview), `"owner":"sam"`)
}

func TestALongSessionIsPagedAndFollowed(t *testing.T) {
	s := newSite(t, nil)
	var steps []object
	for i := range 450 {
		steps = append(steps, shellCall(fmt.Sprint("c", i), "ls", fmt.Sprint("/srv/file-", i, ".txt")))
	}
	last := s.record(s.token, "long-session", steps...)
	sam := s.as("sam", "reviewer")
	first := sam.open(t, "session?id=long").shows("Rows 1 to 200 of 451", "file-0.txt").lacks("file-199.txt")
	first.follow("Next").shows("Rows 201 to 400 of 451", "file-199.txt")
	sam.open(t, fmt.Sprint("call?seq=", last-200)).follow("session long-session").shows("Rows 201 to 400 of 451")

	end := first.follow("Go to the end").shows("Rows 401 to 451 of 451")
	refresh := "GET /" + textOf(regexp.MustCompile(`data-refresh="([^"]+)"`).FindStringSubmatch(end.html)[1])
	Equal(t, sam.ask(refresh, nil, "Deedlog-Refresh", "1").status, http.StatusNoContent, "the status while nothing is new")
	s.record(s.token, "long-session", result("c449", "error"))
	Has(t, textOf(sam.ask(refresh, nil, "Deedlog-Refresh", "1").body), "file-449.txt failed")
}

func TestSubagentsThatWorkAtOnceAreNested(t *testing.T) {
	s := newSite(t, nil)
	by := func(agent, id string) object {
		step := shellCall(id, "ls", "/srv/"+id)
		step["agent"] = agent
		return step
	}
	startsInner := result("left1", "ok")
	startsInner["agent"], startsInner["attrs"] = "left", object{"subagent": "inner"}
	s.record(s.token, "s", by("", "main1"), by("left", "left1"), by("right", "right1"), by("inner", "inner1"), by("right", "right2"),
		startsInner, by("left", "left2"), by("", "main2"))
	page := s.as("sam", "reviewer").open(t, "session?id=s").html
	var order []string
	for _, row := range regexp.MustCompile(`(?s)<tr class="in-(\d).*?/srv/(\w+)`).FindAllStringSubmatch(page, -1) {
		order = append(order, row[1]+":"+row[2])
	}
	Equal(t, strings.Join(order, " "), "0:main1 1:left1 2:inner1 1:left2 1:right1 1:right2 0:main2", "the rows with their depths")
}

func TestAWrongFilterIsNamedBesideItsForm(t *testing.T) {
	sam := newSite(t, nil).as("sam", "reviewer")
	for link, want := range map[string]string{
		"search?since=yesterday":   `"yesterday" is no time`,
		"search?outcome=fine":      `"fine" is no outcome`,
		"search?before=x":          "cannot be read",
		"search?person=nobody":     "No call matches",
		"sessions?since=90m":       "whole days",
		"sessions?client=none":     "No session matches",
		"findings?severity=severe": `"severe" is no severity`,
		"findings?rule=none":       "No finding matches",
	} {
		sam.open(t, link).shows(want)
	}
	for link, want := range map[string]int{"session?id=%00": 400, "search?host=%FF": 400, "call?seq=x": 400, "call?seq=0": 404} {
		Equal(t, sam.ask("GET /"+link, nil).status, want, "the status of "+link)
	}
}
