package server

import (
	"fmt"
	"maps"
	"net/http"
	"net/url"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/getkin/kin-openapi/openapi3"

	"github.com/deedlog/deedlog/internal/api"
	"github.com/deedlog/deedlog/internal/api/imported"
	. "github.com/deedlog/deedlog/internal/testkit"
	"github.com/deedlog/deedlog/record"
)

// post records steps, which are given as the members of a JSON list.
func (s *site) post(token, session, source string, steps ...string) {
	s.t.Helper()
	a := s.call(token, "POST /v1/steps", fmt.Sprintf(`{"session":%q,"source":%q,"steps":[%s]}`, session, source, strings.Join(steps, ",")))
	Equal(s.t, a.status, http.StatusOK, a.body)
}

// callSteps returns a call on a day of June 2026, and its result.
func callSteps(day int, id, tool, status, attrs string) string {
	const step = `{"kind":%q,"time":"2026-06-%02dT10:00:00Z","call_id":%q,"name":%q,"status":%q,"attrs":{%s}}`
	return fmt.Sprintf(step, "tool_call", day, id, tool, "", attrs) + "," + fmt.Sprintf(step, "tool_result", day, id, tool, status, "")
}

// newTeam returns a site with a session of ana's and one of bo's, whose calls arrive out of order. Its token reads.
func newTeam(t *testing.T) *site {
	s := newSite(t, nil)
	const laptop, builder = `"host":"laptop","cwd":"/srv/shop",`, `"host":"builder","cwd":"/srv/blog",`
	s.post(s.tokenOf("bo", write), "talk-bo", "codex-hook",
		callSteps(3, "c3", "Bash", "error", builder+`"program":"make"`),
		callSteps(4, "c4", "apply_patch", "ok", builder+`"paths":["/srv/blog/src/post.md"]`))
	ana := s.tokenOf("ana", write)
	s.post(ana, "talk-ana", "claude-hook",
		`{"kind":"prompt","time":"2026-06-01T09:00:00Z","attrs":{"host":"laptop","cwd":"/srv/shop"}}`,
		callSteps(1, "c1", "Bash", "ok", laptop+`"program":"git"`),
		callSteps(2, "c2", "Edit", "ok", laptop+`"paths":["/srv/shop/src/main.go"]`),
		callSteps(5, "c5", "Bash", "denied", laptop+`"program":"rm"`))
	s.post(ana, "talk-ana", "claude-transcript",
		`{"kind":"llm_call","time":"2026-06-01T09:30:00Z","name":"m","attrs":{"input_tokens":100,"output_tokens":10}}`,
		callSteps(1, "c1", "Bash", "ok", `"program":"git"`))
	s.token = s.newToken("acme", read)
	return s
}

// paged follows a listing's cursors, and returns a word for each item, with a bar after each page but the last.
func paged[T any](s *site, path string, word func(T) string) string {
	s.t.Helper()
	var words []string
	for cursor := ""; ; words = append(words, "|") {
		page := as[api.Page[T]](s.ok("GET "+path+cursor, ""))
		for _, item := range page.Items {
			words = append(words, word(item))
		}
		if page.Next == "" {
			return strings.Join(words, " ")
		}
		cursor = "&cursor=" + url.QueryEscape(page.Next)
	}
}

func callID(c record.Call) string { return c.CallID }

func TestCallsAreFilteredAndPaged(t *testing.T) {
	s := newTeam(t)
	for query, want := range map[string]string{
		"":                            "c1 c2 c3 c4 c5",
		"limit=2":                     "c1 c2 | c3 c4 | c5",
		"limit=5":                     "c1 c2 c3 c4 c5",
		"limit=1&tool=bash":           "c1 | c3 | c5",
		"session=talk-bo":             "c3 c4",
		"session=talk-b":              "",
		"person=ANA":                  "c1 c2 c5",
		"person=cy":                   "",
		"client=codex":                "c3 c4",
		"client=claude-code":          "c1 c2 c5",
		"host=builder":                "c3 c4",
		"since=2026-06-04T10:00:00Z":  "c4 c5",
		"until=2026-06-02T10:00:00Z":  "c1",
		"program=rm":                  "c5",
		"path=/srv/shop":              "c2",
		"path=src":                    "c2 c4",
		"path=/srv/sho":               "",
		"outcome=error":               "c3",
		"outcome=denied":              "c5",
		"outcome=ok&person=ana":       "c1 c2",
		"outcome=denied&host=builder": "",
		"confirmation=client_only":    "c1 c2 c3 c4 c5",
		"confirmation=confirmed":      "",
		"unhooked=true":               "",
		"no_host=true":                "",
		"no_person=true":              "",
	} {
		Equal(t, paged(s, "/v1/calls?"+query, callID), want, "the calls for "+query)
	}
	first := as[api.Page[record.Call]](s.ok("GET /v1/calls", "")).Items[0]
	Equal(t, first.Who, record.Who{Person: "ana", PersonProven: true, Host: "laptop", Client: "claude-code"}, "who made the first call")
	Equal(t, fmt.Sprint(first.Sources), "[claude-hook claude-transcript]", "its sources")
}

func TestPagesSplitCallsOfOneInstant(t *testing.T) {
	s := newSite(t, nil)
	for _, id := range []string{"a", "b", "c"} {
		s.post(s.token, id, "sdk", callSteps(1, id+"1", "t", "ok", ""), callSteps(1, id+"2", "t", "ok", ""))
	}
	// Its cursor is negative.
	early := `{"kind":"tool_call","time":"1960-01-01T00:00:00Z","name":"t","call_id":"x%d"}`
	s.post(s.token, "x", "sdk", fmt.Sprintf(early, 1), fmt.Sprintf(early, 2))
	s.token = s.newToken("acme", read)
	Equal(t, paged(s, "/v1/calls?limit=1", callID), "x1 | x2 | a1 | a2 | b1 | b2 | c1 | c2", "the calls")
	Equal(t, paged(s, "/v1/timeline?session=b&limit=1", func(r record.Row) string { return r.CallID }), "b1 | b2", "the rows")
}

func TestACursorOutlastsNewSteps(t *testing.T) {
	s := newTeam(t)
	next := as[api.Page[record.Call]](s.ok("GET /v1/calls?limit=2", "")).Next
	s.post(s.tokenOf("ana", write), "talk-ana", "claude-hook", callSteps(1, "before", "t", "ok", ""), callSteps(9, "after", "t", "ok", ""))
	Equal(t, paged(s, "/v1/calls?cursor="+next, callID), "c3 c4 c5 after", "the rest")
}

func TestSummariesAreFilteredAndGrouped(t *testing.T) {
	s := newTeam(t)
	all := record.Counts{Prompts: 1, ModelCalls: 1, ToolCalls: 5, Denied: 1, Failed: 1, InputTokens: 100, OutputTokens: 10}
	Equal(t, as[api.Page[record.Summary]](s.ok("GET /v1/summary", "")).Items[0], record.Summary{Sessions: 2, Counts: all}, "the summary")
	toolCalls := func(g record.Summary) string {
		return fmt.Sprint(g.Person, g.Client, g.Model, g.Tool, g.Day, ":", g.ToolCalls)
	}
	for query, want := range map[string]string{
		"by=person":                         "ana:3 bo:2",
		"by=client":                         "claude-code:3 codex:2",
		"by=tool&person=bo":                 "Bash:1 apply_patch:1",
		"by=day&since=2026-06-04T00:00:00Z": "2026-06-04:1 2026-06-05:1",
		"until=2026-06-03T10:00:00Z":        ":2",
		"session=talk-bo":                   ":2",
		"client=claude-code":                ":3",
		"host=builder":                      ":2",
		"person=cy":                         ":0",
		"by=person&person=cy":               "",
	} {
		Equal(t, paged(s, "/v1/summary?"+query, toolCalls), want, "the tool calls for "+query)
	}
	Has(t, paged(s, "/v1/summary?by=model", func(g record.Summary) string { return fmt.Sprint(g.Model, ":", g.InputTokens) }), "m:100")
}

func TestSessionsAreFilteredAndPaged(t *testing.T) {
	s := newTeam(t)
	for query, want := range map[string]string{
		"":                           "talk-bo talk-ana",
		"limit=1":                    "talk-bo | talk-ana",
		"session=talk-ana":           "talk-ana",
		"person=ana":                 "talk-ana",
		"client=codex":               "talk-bo",
		"host=laptop":                "talk-ana",
		"since=2026-06-02T00:00:00Z": "talk-bo",
		"until=2026-06-02T00:00:00Z": "talk-ana",
		"project=/srv/blog":          "talk-bo",
		"min_calls=3":                "talk-ana",
		"min_denied=1":               "talk-ana",
		"min_failed=1":               "talk-bo",
		"min_failed=2":               "",
	} {
		Equal(t, paged(s, "/v1/sessions?"+query, func(info record.SessionInfo) string { return info.ID }), want, "the sessions for "+query)
	}
	info := as[record.SessionInfo](s.ok("GET /v1/session?id=talk-ana", ""))
	Equal(t, fmt.Sprintln(info.Person, info.Project, info.ToolCalls, info.Steps), "ana /srv/shop 3 10\n", "the session")
	for prefix, want := range map[string]string{"talk-a": "talk-ana", "talk-bo": "talk-bo", "other": "other"} {
		Equal(t, as[api.SessionID](s.ok("GET /v1/session-id?prefix="+prefix, "")).Session, want, "the id for "+prefix)
	}
}

func TestATimelineIsPagedAndHidesChatter(t *testing.T) {
	s := newTeam(t)
	const chatter = `{"kind":"other","time":"2026-06-03T00:00:00Z","name":"hook_execution_start"}`
	s.post(s.tokenOf("ana", write), "talk-ana", "claude-otel", chatter)
	for query, want := range map[string]string{
		"session=talk-ana":              "prompt llm_call tool_call tool_call tool_call",
		"session=talk-ana&limit=3":      "prompt llm_call tool_call | tool_call tool_call",
		"session=talk-ana&chatter=true": "prompt llm_call tool_call tool_call other tool_call",
		"session=other":                 "",
	} {
		Equal(t, paged(s, "/v1/timeline?"+query, func(r record.Row) string { return r.Kind }), want, "the rows for "+query)
	}
}

func TestEventsAreFoundByClientHostAndActor(t *testing.T) {
	s := newTeam(t)
	for query, want := range map[string]int{"client=codex": 2, "host=laptop": 3, "actor=codex-hook": 2} {
		page := as[api.Page[map[string]any]](s.ok("GET /v1/events?action=run.tool_call&"+query, ""))
		Equal(t, len(page.Items), want, "the number of steps for "+query)
	}
}

func TestTheAccountRefusesBadInput(t *testing.T) {
	s := newTeam(t)
	for path, want := range map[string]string{
		"calls?outcome=failed":           "is no outcome",
		"calls?limit=0":                  "from 1 to 1000",
		"calls?limit=1001":               "from 1 to 1000",
		"calls?cursor=x":                 "the cursor is not",
		"calls?cursor=1-5":               "the cursor is not",
		"calls?since=yesterday":          "must be a time",
		"calls?user=ana":                 "has no parameter",
		"calls?tool=a&tool=b":            "given twice",
		"calls?person=%00":               "person",
		"summary?by=host":                "host",
		"summary?limit=1":                "has no parameter",
		"sessions?min_calls=-1":          "a whole number",
		"timeline?session=s&chatter=yes": "true or false",
		"timeline?session=s&limit=50001": "from 1 to 50000",
		"session-id?prefix=talk":         "several sessions start with",
		"session-id?id=talk":             "has no parameter",
	} {
		a := s.call(s.token, "GET /v1/"+path, "")
		if a.status != http.StatusBadRequest || !strings.Contains(a.body, want) {
			t.Errorf("%s gets %d %s, want 400 and %q", path, a.status, a.body, want)
		}
	}
	Equal(t, s.call(s.token, "GET /v1/session?id=other", "").status, http.StatusNotFound, "the status for no such session")
}

func TestTenantsWithTheSameIDsHaveTheirOwnAccounts(t *testing.T) {
	s := newTeam(t)
	before := s.ok("GET /v1/calls", "")
	theirs := *s
	theirs.token = s.newToken("other", admin)
	Equal(t, paged(&theirs, "/v1/calls?", callID), "", "the calls of a new tenant")
	s.post(theirs.token, "talk-ana", "claude-hook", callSteps(1, "c1", "Read", "denied", ""))
	Equal(t, paged(&theirs, "/v1/calls?", func(c record.Call) string { return c.Tool + " " + c.Outcome }), "Read denied", "their calls")
	Equal(t, paged(&theirs, "/v1/summary?by=person", func(g record.Summary) string { return g.Person }), "owner of other", "their people")
	Equal(t, theirs.ok("GET /v1/session-id?prefix=talk", ""), s.ok("GET /v1/session-id?prefix=talk-a", ""), "their one session")
	Equal(t, s.ok("GET /v1/calls", ""), before, "our calls")
}

func TestTheServerKeepsTheIndex(t *testing.T) {
	s := newTeam(t).another(nil)
	Eventually(t, "the job", func() bool {
		return strings.Contains(s.call("", "GET /metrics", "").body, `last_success_timestamp_seconds{job="index"}`)
	})
	row := Must(s.engine.Store.SessionRow(ctx, "acme", "talk-ana"))
	Equal(t, row != nil, true, "whether the index had the session before anyone read it")
}

func TestFindingTelemetryGivesNoSalt(t *testing.T) {
	s := newSite(t, nil)
	const step = `{"kind":"llm_call","key":"k","content":{"source":"a line"},"attrs":{"output_tokens":5}}`
	find := func(token, source string) []imported.Step {
		a := s.call(token, "POST /v1/imports/find", fmt.Sprintf(`{"source":%q,"session":"s","keys":["k","absent"]}`, source))
		Equal(t, a.status, http.StatusOK, a.body)
		return as[imported.Found](a.body).Steps
	}
	for _, source := range []string{"claude-otel", "codex-otel", "otlp"} {
		s.post(s.token, "s", source, step)
		want := []imported.Step{{Seq: Must(s.Size(ctx, "acme")), Commitments: map[string]imported.Commitment{"source": {}}}, {}}
		Equal(t, fmt.Sprint(find(s.token, source)), fmt.Sprint(want), "the steps of "+source)
		Equal(t, find(s.tokenOf("bo", write), source)[0].Seq, 0, "the seq for another owner")
	}
	hooks := s.call(s.token, "POST /v1/imports/find", `{"source":"claude-hook","session":"s","keys":["k"]}`)
	Equal(t, hooks.status, http.StatusBadRequest, "the status for a source of hooks")
}

func TestTheOpenAPIFileHasEveryParameterAndMemberOfTheAccount(t *testing.T) {
	doc := Must(openapi3.NewLoader().LoadFromData(api.OpenAPI))
	for path, query := range map[string]api.Query{
		"/v1/events":   api.EventQuery(new(record.EventFilter)),
		"/v1/calls":    api.CallQuery(new(record.CallFilter)),
		"/v1/findings": api.FindingQuery(new(record.FindingFilter)),
		"/v1/summary":  api.SummaryQuery(new(record.SummaryOptions)),
		"/v1/coverage": api.SelectionQuery(new(record.Selection)),
		"/v1/sessions": api.SessionQuery(new(record.SessionFilter)),
		"/v1/timeline": api.TimelineQuery(new(string), new(record.TimelineOptions)),
	} {
		var documented []string
		for _, p := range doc.Paths.Value(path).Get.Parameters {
			if name := p.Value.Name; name != "cursor" && name != "limit" {
				documented = append(documented, name)
			}
		}
		slices.Sort(documented)
		Equal(t, fmt.Sprint(documented), fmt.Sprint(slices.Sorted(maps.Keys(query))), "the parameters of "+path)
	}
	for name, value := range map[string]any{
		"Call": record.Call{}, "Decision": record.Decision{}, "Statement": record.Statement{},
		"Summary": record.Summary{}, "Session": record.SessionInfo{}, "Row": record.Row{},
		"Finding": record.Finding{}, "Review": record.Review{}, "Shape": record.Shape{}, "Coverage": record.Coverage{},
	} {
		Equal(t, fmt.Sprint(propertiesOf(doc.Components.Schemas[name].Value)), fmt.Sprint(membersOf(value)), "the members of "+name)
	}
}

func propertiesOf(schema *openapi3.Schema) []string {
	names := slices.Collect(maps.Keys(schema.Properties))
	for _, part := range schema.AllOf {
		names = append(names, propertiesOf(part.Value)...)
	}
	slices.Sort(names)
	return names
}

func membersOf(value any) (names []string) {
	for _, field := range reflect.VisibleFields(reflect.TypeOf(value)) {
		if name, _, _ := strings.Cut(field.Tag.Get("json"), ","); name != "" {
			names = append(names, name)
		}
	}
	slices.Sort(names)
	return names
}
