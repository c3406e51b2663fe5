package server

import (
	"encoding/csv"
	"fmt"
	"net/http"
	"net/url"
	"regexp"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/deedlog/deedlog/internal/ledger"
	. "github.com/deedlog/deedlog/internal/testkit"
	"github.com/deedlog/deedlog/record"
)

// spanStep is a step of a trace.
func spanStep(kind, id, parent, agent string) object {
	return object{"kind": kind, "name": id, "call_id": id, "agent": agent, "attrs": object{"source_id": id, "parent_id": parent}}
}

func TestACallFailsItsCheckIfWhatItTakesFromElsewhereWasChanged(t *testing.T) {
	forge := func(s *site, seq uint64) {
		meta := string(Must(Must(s.engine.Tenant("acme", ledger.Host())).Log().Event(ctx, seq)).Meta)
		s.tamper(fmt.Sprintf("UPDATE deedlog_events SET meta = '%s' WHERE tenant = 'acme' AND seq = %d",
			strings.ReplaceAll(meta, "true-name", "fake-name"), seq))
	}
	call := object{"kind": "tool_call", "call_id": "c", "name": "Read"}
	for name, change := range map[string]func(s *site) (seq uint64){
		"the host that the session began with": func(s *site) uint64 {
			start := s.record(s.token, "s", object{"kind": "other", "attrs": object{"host": "true-name"}})
			defer forge(s, start)
			return s.record(s.token, "s", call)
		},
		"the agent of a span above": func(s *site) uint64 {
			root := s.recordFrom("otlp", s.token, "s", spanStep("other", "root", "", "true-name"))
			defer forge(s, root)
			return s.recordFrom("otlp", s.token, "s", spanStep("tool_call", "c", "root", ""))
		},
		"the source of another run": func(s *site) uint64 {
			defer s.tamper("UPDATE deedlog_runs SET source = 'fake-name' WHERE source = 'true-name'")
			s.recordFrom("true-name", s.token, "s", result("c", "ok"))
			return s.record(s.token, "s", call)
		},
	} {
		t.Run(name, func(t *testing.T) {
			s := newSite(t, nil)
			seq := change(s)
			s.as("sam", "reviewer").open(t, fmt.Sprint("call?seq=", seq)).shows("fake-name", "Failed its check").lacks("Signed")
		})
	}
}

func TestAForgeryThatWasUndoneIsNotShownAsSigned(t *testing.T) {
	s := newSite(t, nil)
	seq := s.record(s.token, "s", shellCall("c", "ls", "/srv/a"))
	recordedAt := Must(Must(s.engine.Tenant("acme", ledger.Host())).Log().Event(ctx, seq)).OccurredAt
	setTime := func(at string) string {
		return fmt.Sprintf("UPDATE deedlog_events SET occurred_at = '%s' WHERE tenant = 'acme' AND seq = %d", at, seq)
	}
	sam := s.as("sam", "reviewer")
	link := fmt.Sprint("call?seq=", seq)
	s.tamper(setTime("2001" + recordedAt[4:]))
	sam.open(t, link).shows("2001-", "Failed its check")
	s.tamper(setTime(recordedAt))
	page := sam.open(t, link).text()
	Equal(t, strings.Contains(page, "2001-") && strings.Contains(page, "Signed"), false, "whether the forged time is signed in "+page)
}

func TestAMembersOwnSessionShowsNothingOfWhatOthersAdded(t *testing.T) {
	s := newSite(t, nil)
	anas, bos := s.tokenOf("ana", write), s.tokenOf("bo", write)
	s.record(anas, "hers", shellCall("mine", "ls", "/srv/mine"))
	ana := s.as("ana", "member")
	main := func(link string) string {
		return regexp.MustCompile(`(?s)<main.*</main>`).FindString(ana.open(t, link).html)
	}
	session, list := main("session?id=hers&show=all"), main("sessions")

	// Neither a ruling nor a call that names nobody makes the session one of several people.
	s.recordFrom("his-source", bos, "hers", object{"kind": "approval", "call_id": "his", "name": "Bash", "status": "denied"})
	s.call(bos, "POST /v1/observations", `{"session":"hers","source":"sdk","start":"startup","end":"his-exit"}`)
	for _, source := range []string{"sdk", "his-source"} {
		nobodys := []record.Step{{Kind: record.ToolCall, CallID: "nobodys-" + source, Name: "Hush"}}
		OK(t, s.Observe(ctx, "acme", record.RunOptions{Session: "hers", Source: source}, record.Observation{Steps: nobodys}))
	}
	Equal(t, main("session?id=hers&show=all"), session, "her session")
	Equal(t, main("sessions"), list, "her list")
}

func TestASessionLastsAndRunsOnlyWhileItsAgentWorks(t *testing.T) {
	s := newSite(t, nil)
	first, last := shellCall("a", "sudo", "/srv/a"), result("a", "ok")
	first["time"], last["time"] = "2026-03-04T10:00:00Z", "2026-03-04T10:05:00Z"
	seq := s.record(s.token, "s", first, last, object{"kind": "other", "name": "transcript_edited"}) - 2
	sam := s.as("sam", "reviewer")
	sam.ask("POST /review", url.Values{"finding": {fmt.Sprint("privilege:", seq)}, "note": {"Fine."}})
	sam.open(t, "session?id=s").shows("2026-03-04 10:00, for 5 min", "Fine.", "Transcript edited")

	// A client that is killed records no end, and its run is sealed much later.
	s.ok("POST /v1/observations", `{"session":"killed","source":"sdk","start":"startup","steps":[{"kind":"prompt"}]}`)
	for _, link := range []string{"session?id=killed", "sessions"} {
		sam.open(t, link).shows("running")
	}
	s.wait(40 * time.Minute)
	for run := range s.Runs(ctx, "acme", record.RunFilter{Session: "killed"}) {
		s.ok(fmt.Sprint("POST /v1/runs/", run.ID, "/seal"), `{}`)
	}
	for _, link := range []string{"session?id=killed", "sessions"} {
		sam.open(t, link).lacks("running")
	}
}

func TestASubagentOfASubagentStandsUnderItsOwn(t *testing.T) {
	s := newSite(t, nil)
	s.recordFrom("otlp", s.token, "s",
		spanStep("other", "top", "", "main"), spanStep("other", "l", "top", "left"), spanStep("other", "r", "top", "right"),
		spanStep("tool_call", "left1", "l", ""), spanStep("tool_call", "right1", "r", ""), spanStep("tool_call", "inner1", "l", "inner"),
		spanStep("tool_call", "main1", "top", ""), spanStep("tool_call", "right2", "r", ""), spanStep("tool_call", "inner2", "l", "inner"))
	var order []string
	page := s.as("sam", "reviewer").open(t, "session?id=s")
	for _, l := range page.links() {
		if strings.HasPrefix(l.to, "call?") {
			order = append(order, l.text)
		}
	}
	Equal(t, strings.Join(order, " "), "left1 inner1 right1 main1 right2 inner2", "the calls")
	Equal(t, strings.Count(page.text(), "Subagent inner, started by left"), 2, "the headings of the inner one in "+page.text())
}

func TestAPatchIsNotSaidToHaveWrittenWhatItMayHaveDeleted(t *testing.T) {
	s := newSite(t, nil)
	patch := object{"kind": "tool_call", "call_id": "p", "name": "apply_patch", "attrs": object{"paths": []string{"/srv/gone"}}}
	s.record(s.token, "s", patch, result("p", "ok"))
	for _, link := range []string{"session?id=s", "search?path=/srv/gone"} {
		s.as("sam", "reviewer").open(t, link).shows("patched /srv/gone").lacks("written")
	}
}

func TestTheCSVOfASearchHasACallWhoseTextFailedItsCheck(t *testing.T) {
	s := newSiteWithKey(t)
	damaged := s.record(s.token, "s", shellCall("a", "cat", "/srv/a"))
	whole := s.record(s.token, "s", shellCall("b", "cat", "/srv/b"))
	s.tamper(fmt.Sprintf("UPDATE deedlog_events SET sig = (SELECT sig FROM deedlog_events WHERE tenant = 'acme' AND seq = %d) "+
		"WHERE tenant = 'acme' AND seq = %d", whole, damaged))
	page := s.as("ida", "investigator").open(t, "search?text=cat").shows("failed its check")
	table := Must(csv.NewReader(strings.NewReader(page.follow("Download CSV").html)).ReadAll())
	Equal(t, len(table)-1, page.rows(), "the calls in the file")
}

func TestOddSessionsCanBeOpened(t *testing.T) {
	s := newSite(t, nil)
	s.record(s.token, "twin", shellCall("c", "ls", "/srv/decoy"))
	var paths []string
	for i := range 3000 {
		paths = append(paths, fmt.Sprint("/srv/hidden/", i))
	}
	earliest := object{"kind": "tool_call", "call_id": "a", "name": "Edit", "time": "0001-01-02T00:00:00Z", "attrs": object{"paths": paths}}
	latest := object{"kind": "tool_call", "call_id": "b", "name": "Edit", "time": "9999-12-31T23:59:59Z"}
	s.record(s.token, " twin ", earliest, latest)
	sam := s.as("sam", "reviewer")
	page := sam.open(t, "sessions").follow("twin").shows("/srv/hidden/0", "for 3652057 days").lacks("decoy", "/srv/hidden/999")
	found := page.follow("Search its calls").lacks("decoy", "/srv/hidden/999")
	found.follow("Download CSV").shows("/srv/hidden/2999").lacks("decoy")
	Equal(t, found.rows(), 2, "its calls")
	page.follow("Edit").shows("/srv/hidden/2999", "Signed")
}

// This is for the race detector too, since all viewers share a session's account.
func TestViewersReadASessionWhileItGrows(t *testing.T) {
	s := newSiteWithKey(t)
	anas := s.tokenOf("ana", write)
	call := fmt.Sprint("call?seq=", s.record(anas, "s", shellCall("first", "sudo", "/srv/first"), result("first", "ok")))
	var readers sync.WaitGroup
	for _, viewer := range []visitor{s.as("ana", "member"), s.as("sam", "reviewer"), s.as("ida", admin)} {
		readers.Go(func() {
			for _, link := range slices.Repeat([]string{"session?id=s", call, "session?id=s&show=changes", "search", "findings"}, 6) {
				a := viewer.ask("GET /"+link, nil)
				if a.status != http.StatusOK || link == call && !strings.Contains(a.body, "Signed") {
					t.Errorf("%s has the status %d, and says %s", link, a.status, textOf(a.body))
				}
			}
		})
	}
	for i := range 10 {
		s.record(anas, "s", shellCall(fmt.Sprint("c", i), "ls", "/srv/a"))
	}
	readers.Wait()
	s.as("ana", "member").open(t, "session?id=s").shows("11 tool calls")
}

func TestNoScreenKeepsWhatWasErased(t *testing.T) {
	s := newSiteWithKey(t)
	s.record(s.token, "other", shellCall("kept", "ls", "/srv/kept"))
	call := fmt.Sprint("call?content=1&seq=", s.record(s.token, "s", shellCall("hush", "sudo", "/srv/hush")))
	ida := s.as("ida", admin)
	links := []string{"session?id=s&content=1", "search?text=text-of", "findings", "calls.csv", call}
	for _, link := range links {
		Has(t, ida.open(t, link).html, "sudo")
	}
	Must(s.Erase(ctx, "acme", record.EraseOptions{Scope: record.Scope{Session: "s"}}))
	for _, link := range links {
		page := ida.ask("GET /"+link, nil).body
		Equal(t, strings.Contains(page, "sudo") || strings.Contains(page, "hush"), false, "whether "+link+" still has it")
	}
}
