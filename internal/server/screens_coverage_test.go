package server

import (
	"fmt"
	"net/http"
	"net/url"
	"regexp"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/deedlog/deedlog/internal/ledger"
	"github.com/deedlog/deedlog/internal/source"
	. "github.com/deedlog/deedlog/internal/testkit"
	"github.com/deedlog/deedlog/record"
)

// sendAs records steps through a source, as the server's gateway does if that is its name.
func (s *site) sendAs(token, from, session string, steps ...record.Step) {
	tenant := Must(s.engine.Tenant("acme", ledger.Bearer(Must(s.engine.Authenticate(ctx, token)))))
	if from == source.ModelGateway {
		OK(s.t, tenant.Gateway("anthropic").Record(ctx, session, steps))
		return
	}
	_, _, err := tenant.Record(ctx, record.RunOptions{Source: from, Session: session}, steps...)
	OK(s.t, err)
}

// oddHost is markup, which a page must show as text.
const oddHost = `<img src=x>`

// commandSteps is a shell command and its result, as one of Claude Code's sources has them.
func commandSteps(id, command string) []record.Step {
	call := source.NewStep(record.ToolCall, "Bash")
	call.CallID = id
	call.Runs(command)
	call.DigestCommand("s", nil)
	call.Set("host", oddHost)
	call.Set("client", "claude-code")
	return []record.Step{call.Recordable(), {Kind: record.ToolResult, Name: "Bash", CallID: id, Status: "ok"}}
}

func TestEachNumberOfCoverageLeadsToThatManyRows(t *testing.T) {
	s := newSite(t, nil)
	anas, bos := s.tokenOf("ana", write), s.tokenOf("bo", write)
	s.sendAs(anas, "claude-hook", "s", commandSteps("agreed", "ls")...)
	s.recordFrom("gateway", bos, "hush", shellCall("hush", "ls", "/srv/hush"))
	sam := s.as("sam", "reviewer")
	sam.open(t, "coverage").shows("No call of these days is known to have passed a gateway", "deedlog serve --gateway", "Unhooked not known")
	sam.open(t, "session?id=hush").shows("gateway (mark not shown)").follow("Bash").shows("Not confirmed", "self-named-gateway")

	s.sendAs(anas, "gateway", "s", commandSteps("agreed", "ls")...)
	s.sendAs(anas, "gateway", "s", commandSteps("changed", "cat one")...)
	s.sendAs(anas, "claude-hook", "s", commandSteps("changed", "cat other")...)
	s.sendAs(anas, "gateway", "s", record.Step{Kind: record.ToolCall, Name: "Write", CallID: "swapped"})
	s.sendAs(anas, "claude-hook", "s", record.Step{Kind: record.ToolCall, Name: "Read", CallID: "swapped"})
	s.sendAs(anas, "gateway", "s", commandSteps("missed", "make")...)
	remote := record.Step{Kind: record.ToolCall, Name: "web_search", CallID: "remote", Attrs: map[string]any{source.AtProvider: true}}
	s.sendAs(anas, "gateway", "no-host", remote)
	_, _, err := s.Record(ctx, "acme", record.RunOptions{Session: "nobodys"}, record.Step{Kind: record.ToolCall, Name: "hush"})
	OK(t, err)

	ana := s.as("ana", "member")
	ana.open(t, "coverage").shows("Tool calls 5", "Confirmed 1 20%", "Contradicted 2", "Unhooked 1").lacks("hush", ">bo<", ">Unknown<")
	all := sam.open(t, "coverage").shows("Tool calls 7", "Unknown host unknown", oddHost, "What it does not prove")
	Equal(t, strings.Contains(all.html, oddHost), false, "whether a host's name is markup")
	for viewer, want := range map[visitor]int{sam: 17, ana: 13} {
		checked := 0
		for _, l := range viewer.open(t, "coverage").links() {
			if number := regexp.MustCompile(`\d+`).FindString(l.text); number != "" && !strings.HasPrefix(l.to, "coverage") {
				Equal(t, strconv.Itoa(viewer.open(t, l.to).rows()), number, "the rows behind "+l.text+" at "+l.to)
				checked++
			}
		}
		Equal(t, checked, want, "the numbers that are links")
	}
	Equal(t, strings.Count(sam.open(t, sam.open(t, "search?unhooked=1").linkNamed("Download CSV")).html, "\n"), 2, "the lines of a CSV file")

	sam.open(t, "search?confirmation=confirmed").follow("Bash").shows("Confirmed The gateway saw")
	sam.open(t, "search?unhooked=1").follow("Bash").shows("No hook saw it", "Only the gateway saw it")
	sam.open(t, "search?confirmation=contradicted").follow("Bash").shows("Contradicted", "another command than the model asked for")
	sam.open(t, "search?no_host=1&person=ana").follow("web_search").shows("It ran at the model's provider")
	sam.open(t, "search?confirmation=sure").shows(`"sure" is no confirmation`)
	sam.open(t, "session?id=s").shows("(gateway confirms)", "NO HOOK SAW IT", "Gateway says Write", "another command than the model asked for")
}

func TestASilentHostIsShownAndCountedUntilItIsReviewed(t *testing.T) {
	s := newSite(t, nil)
	s.awaitMetric("deedlog_silent_hosts", 0)
	for _, owner := range []string{"ana", "bo"} {
		end := record.Step{Kind: record.Other, Name: "Stop", Time: time.Now().Add(-8 * 24 * time.Hour), Attrs: map[string]any{"host": "old"}}
		prompt := end
		prompt.Kind = record.Prompt
		s.sendAs(s.tokenOf(owner, write), "claude-hook", "of-"+owner, prompt, end)
	}
	s.another(nil).awaitMetric("deedlog_silent_hosts", 2)

	sam := s.as("sam", "reviewer")
	since := "silent since " + time.Now().UTC().AddDate(0, 0, -8).Format(time.DateOnly)
	found := sam.open(t, "coverage").shows("Silent hosts 2").follow(since).shows("no hook on old has reported since")
	Equal(t, found.rows(), 1, "the findings of one person's host")
	Has(t, found.follow("Host has gone quiet").html, `id="sought"`)
	id := regexp.MustCompile(`silent-host:\d+`).FindString(found.html)
	review := sam.ask("POST /review", url.Values{"finding": {id}, "note": {"retired"}})
	Equal(t, review.status, http.StatusSeeOther, fmt.Sprint("the status of a review of ", id))
	sam.open(t, "coverage").follow(since).shows("reviewed by sam")
	s.another(nil).awaitMetric("deedlog_silent_hosts", 1)
}
