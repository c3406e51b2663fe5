package client

import (
	"errors"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/go-json-experiment/json"

	"github.com/deedlog/deedlog/internal/api"
	. "github.com/deedlog/deedlog/internal/testkit"
	"github.com/deedlog/deedlog/record"
)

var june = time.Date(2026, 6, 1, 0, 0, 0, 0, time.UTC)

func (l *link) clientOf(owner, scope string) *Client {
	token, _, err := l.ledger.CreateToken(ctx, "acme", owner, scope)
	OK(l.t, err)
	return Must(New(l.url, token, Options{}))
}

func callsOf(c *Client, f record.CallFilter) (calls []record.Call, _ error) {
	for call, err := range c.Calls(ctx, f) {
		if err != nil {
			return nil, err
		}
		calls = append(calls, call)
	}
	return calls, nil
}

func jsonOf(v any) string { return string(Must(json.Marshal(v))) }

func TestTheAccountIsTheLedgers(t *testing.T) {
	l := newLink(t)
	c := l.client(Options{})
	const many = api.MaxPage + 5
	var steps []record.Step
	for i := range many {
		at := june.Add(time.Duration(i) * time.Second)
		steps = append(steps, record.Step{Kind: record.ToolCall, Time: at, Name: "read", CallID: fmt.Sprint(i)})
	}
	Must(Must(c.OpenRun(ctx, record.RunOptions{Session: "long"})).Add(ctx, steps...))
	attrs := map[string]any{"host": "builder", "program": "rm", "paths": []string{"/srv/a b&c"}}
	later := june.AddDate(0, 0, 1)
	Must(Must(l.clientOf("bo", record.ScopeWrite).OpenRun(ctx, record.RunOptions{Session: "short", Source: "bot"})).Add(ctx,
		record.Step{Kind: record.ToolCall, Time: later, Name: "shell", CallID: "rm", Attrs: attrs},
		record.Step{Kind: record.ToolResult, Time: later, Name: "shell", CallID: "rm", Status: "error"}))

	for f, want := range map[record.CallFilter]int{
		{}: many + 1,
		{Selection: record.Selection{Session: "long"}}: many,
		{Selection: record.Selection{Person: "bo"}}:    1,
		{Selection: record.Selection{Client: "bot"}}:   1,
		{Selection: record.Selection{Host: "builder"}}: 1,
		{Selection: record.Selection{Since: later}}:    1,
		{Selection: record.Selection{Until: later}}:    many,
		{Tool: "shell"}:      1,
		{Program: "rm"}:      1,
		{Path: "/srv/a b&c"}: 1,
		{Outcome: "error"}:   1,
		{Tool: "absent"}:     0,
	} {
		var local []record.Call
		for call, err := range l.ledger.Calls(ctx, "acme", f) {
			OK(t, err)
			local = append(local, call)
		}
		Equal(t, len(local), want, fmt.Sprintf("the number of calls for %+v", f))
		Equal(t, jsonOf(Must(callsOf(c, f))), jsonOf(local), fmt.Sprintf("the calls for %+v", f))
	}

	byPerson := record.SummaryOptions{By: "person"}
	Equal(t, jsonOf(Must(c.Summary(ctx, byPerson))), jsonOf([]record.Summary{
		{Person: "ana", Sessions: 1, Counts: record.Counts{ToolCalls: many}},
		{Person: "bo", Sessions: 1, Counts: record.Counts{ToolCalls: 1, Failed: 1}},
	}), "the summary")

	rows := Must(c.Timeline(ctx, "long", record.TimelineOptions{}))
	Equal(t, len(rows), many, "the number of rows")
	Equal(t, jsonOf(rows), jsonOf(Must(l.ledger.Timeline(ctx, "acme", "long", record.TimelineOptions{}))), "the timeline")
	Equal(t, Must(c.FindSession(ctx, "sh")), "short", "the session that starts so")
	Equal(t, jsonOf(Must(c.Session(ctx, "short"))), jsonOf(Must(l.ledger.Session(ctx, "acme", "short"))), "the session")
	var failing []string
	for info, err := range c.Sessions(ctx, record.SessionFilter{MinFailed: 1}) {
		OK(t, err)
		failing = append(failing, info.ID+" of "+info.Person)
	}
	Equal(t, fmt.Sprint(failing), "[short of bo]", "the sessions with a failure")
}

func TestTheAccountsRefusalsKeepTheirKind(t *testing.T) {
	l := newLink(t)
	_, err := callsOf(l.client(Options{}), record.CallFilter{Outcome: "failed"})
	Equal(t, errors.Is(err, record.ErrInvalid), true, fmt.Sprint("whether this is invalid: ", err))
	_, err = l.client(Options{}).Summary(ctx, record.SummaryOptions{By: "host"})
	Equal(t, errors.Is(err, record.ErrInvalid), true, fmt.Sprint("whether this is invalid: ", err))
	_, err = l.clientOf("bo", record.ScopeWrite).Timeline(ctx, "s", record.TimelineOptions{})
	Refused(t, err, "read")
}

func TestDecideRecordsWhoDecided(t *testing.T) {
	l := newLink(t)
	c := l.client(Options{})
	run := Must(c.OpenRun(ctx, record.RunOptions{Session: "s"}))
	for _, ruling := range []record.Ruling{
		{CallID: "1", Tool: "refund", Allowed: true, By: "cy"},
		{CallID: "2", By: "cy", How: "chat"},
		{CallID: "3", Allowed: true, How: "config"},
	} {
		Must(run.Add(ctx, record.Step{Kind: record.ToolCall, Name: "refund", CallID: ruling.CallID}))
		Equal(t, Must(run.Decide(ctx, ruling)).Seq, Must(l.ledger.Size(ctx, "acme")), "the receipt's seq")
	}
	// Another sender's denial stands beside the call, and changes nothing.
	theirs := Must(l.clientOf("bo", record.ScopeWrite).OpenRun(ctx, record.RunOptions{Session: "s"}))
	Must(theirs.Decide(ctx, record.Ruling{CallID: "1", Tool: "refund", By: "bo"}))

	calls := Must(callsOf(c, record.CallFilter{}))
	var said []string
	for _, call := range calls {
		said = append(said, fmt.Sprint(call.Person, " ", call.Outcome, " ", *call.Approval))
	}
	want := "ana unknown {allow cy user ana}, ana denied {deny cy chat ana}, ana unknown {allow config config ana}"
	Equal(t, strings.Join(said, ", "), want, "the calls")
	Equal(t, fmt.Sprint(len(calls[0].Others), *calls[0].Others[0].Approval), "1 {deny bo user bo}", "what others say")
	Equal(t, len(Must(callsOf(c, record.CallFilter{Selection: record.Selection{Person: "cy"}}))), 2, "the number of calls that cy decided")

	Must(run.Seal(ctx, ""))
	_, err := run.Decide(ctx, record.Ruling{CallID: "1"})
	Equal(t, errors.Is(err, record.ErrSealed), true, fmt.Sprint("whether the run is sealed: ", err))
}

func TestARulingFromAnotherProgramKeepsTheCallsClient(t *testing.T) {
	c := newLink(t).client(Options{})
	call := record.Step{Kind: record.ToolCall, Name: "Bash", CallID: "1"}
	OK(t, c.Observe(ctx, record.RunOptions{Session: "s", Source: "claude-hook"}, record.Observation{Steps: []record.Step{call}}))
	bot := Must(c.OpenRun(ctx, record.RunOptions{Session: "s", Source: "chat-bot"}))
	Must(bot.Decide(ctx, record.Ruling{CallID: "1", Allowed: true, By: "cy"}))
	listed := Must(callsOf(c, record.CallFilter{}))[0]
	Equal(t, listed.Client+", allowed by "+listed.Approval.By, "claude-code, allowed by cy", "the call")
}
