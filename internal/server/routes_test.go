package server

import (
	"archive/zip"
	"cmp"
	"fmt"
	"io"
	"net/http"
	"slices"
	"strings"
	"testing"

	"github.com/getkin/kin-openapi/openapi3"
	"github.com/getkin/kin-openapi/openapi3filter"
	"github.com/getkin/kin-openapi/routers/legacy"

	"github.com/deedlog/deedlog/internal/api"
	"github.com/deedlog/deedlog/internal/format"
	. "github.com/deedlog/deedlog/internal/testkit"
	"github.com/deedlog/deedlog/record"
	"github.com/deedlog/deedlog/verify"
)

// examples has a request for each route. In them the session s and the token {id} are
// the tenant's, as are the sealed run {sealed} and the open run {open}.
var examples = map[string][2]string{
	"GET /v1/self":                {"/v1/self"},
	"POST /v1/events":             {"/v1/events", oneEvent},
	"POST /v1/runs":               {"/v1/runs", `{"session":"s"}`},
	"POST /v1/runs/{run}/steps":   {"/v1/runs/{open}/steps", `{"steps":[{"kind":"prompt","content":{"input":"hello"}}]}`},
	"POST /v1/runs/{run}/seal":    {"/v1/runs/{open}/seal", `{"end":"closed"}`},
	"POST /v1/steps":              {"/v1/steps", `{"session":"s","steps":[{"kind":"prompt","key":"k"}]}`},
	"POST /v1/observations":       {"/v1/observations", `{"session":"s","end":"exit","steps":[{"kind":"other"}]}`},
	"POST /v1/transitions":        {"/v1/transitions", `{"session":"t","event":"created"}`},
	"POST /v1/hooks/{client}":     {"/v1/hooks/claude", `{"session_id":"s","hook_event_name":"Stop"}`},
	"POST /v1/traces":             {"/v1/traces", span(1, 1, 0)},
	"POST /v1/logs":               {"/v1/logs", `{"resourceLogs":[{"scopeLogs":[{"logRecords":[{"eventName":"x"}]}]}]}`},
	"POST /v1/metrics":            {"/v1/metrics", `{"resourceMetrics":[]}`},
	"POST /v1/imports/find":       {"/v1/imports/find", `{"source":"codex-rollout","session":"s","keys":["k"]}`},
	"POST /v1/imports/outline":    {"/v1/imports/outline", `{"source":"codex-rollout","session":"s","to_seq":99}`},
	"GET /v1/events":              {"/v1/events?from_seq=1"},
	"GET /v1/runs":                {"/v1/runs?session=s"},
	"GET /v1/calls":               {"/v1/calls?session=s&outcome=unknown"},
	"GET /v1/calls/changed":       {"/v1/calls/changed?after=1&session=s"},
	"GET /v1/size":                {"/v1/size"},
	"GET /v1/findings":            {"/v1/findings?severity=low"},
	"GET /v1/reviews":             {"/v1/reviews"},
	"POST /v1/reviews":            {"/v1/reviews", `{"finding":"own:{step}","note":"seen"}`},
	"GET /v1/summary":             {"/v1/summary?by=tool"},
	"GET /v1/coverage":            {"/v1/coverage"},
	"GET /v1/timeline":            {"/v1/timeline?session=s&chatter=true"},
	"GET /v1/session-id":          {"/v1/session-id?prefix=hu"},
	"GET /v1/sessions":            {"/v1/sessions"},
	"GET /v1/session":             {"/v1/session?id=s"},
	"GET /v1/transitions":         {"/v1/transitions?session=s"},
	"GET /v1/trust":               {"/v1/trust"},
	"POST /v1/checkpoints":        {"/v1/checkpoints"},
	"POST /v1/proofs/inclusion":   {"/v1/proofs/inclusion", `{"seq":{sealed}}`},
	"POST /v1/proofs/consistency": {"/v1/proofs/consistency", `{"from":1,"to":{sealed}}`},
	"POST /v1/runs/{run}/capsule": {"/v1/runs/{sealed}/capsule", `{}`},
	"POST /v1/exports":            {"/v1/exports", `{}`},
	"GET /v1/runs/{run}/secrets":  {"/v1/runs/{sealed}/secrets"},
	"POST /v1/vault/readings":     {"/v1/vault/readings", `{"kind":"search","seqs":[53,54,55,56,57,58,59,60,61,62,63,64]}`},
	"GET /v1/tokens":              {"/v1/tokens"},
	"POST /v1/tokens":             {"/v1/tokens", `{"owner":"bo"}`},
	"POST /v1/tokens/{id}/revoke": {"/v1/tokens/{id}/revoke"},
}

// furnish gives the tenant of an admin token what the examples need, each with a mark
// in it, and returns a function that gives a route's example.
func (s *site) furnish(token, tenant, mark string) func(route) (string, string) {
	post := func(path, body string) uint64 {
		a := s.call(token, "POST "+path, body, api.HeaderKey, path+body)
		Equal(s.t, a.status, http.StatusOK, a.body)
		return as[api.Recorded](a.body).Run
	}
	s.keepCommands()
	// Runs get ids that no other tenant reaches.
	post("/v1/events", `{"events":[`+strings.Repeat(`{"actor":"a","actor_kind":"user","action":"`+mark+`"},`, 50)+`{"actor":"a","actor_kind":"user","action":"x"}]}`)
	steps := `","steps":[{"kind":"prompt","key":"k","name":"` + mark + `"},{"kind":"tool_call","call_id":"c","content":{"command":"ls"},` +
		`"attrs":{"program":"sudo"},"name":"` + mark + `"}]}`
	post("/v1/observations", `{"session":"s","source":"`+mark+steps)
	post("/v1/transitions", `{"session":"`+mark+`","event":"created"}`)
	sealed, open := post("/v1/steps", `{"session":"s`+steps), post("/v1/steps", `{"session":"`+mark+steps)
	post(fmt.Sprint("/v1/runs/", sealed, "/seal"), `{}`)
	post("/v1/reviews", fmt.Sprintf(`{"finding":"privilege:%d","note":%q}`, open+2, mark))
	fill := strings.NewReplacer("{step}", fmt.Sprint(open+1), "{sealed}", fmt.Sprint(sealed), "{open}", fmt.Sprint(open), "{id}", format.TokenID(s.newToken(tenant, read)))
	return func(r route) (string, string) {
		example, ok := examples[r.pattern]
		Equal(s.t, ok, true, "there is an example for "+r.pattern)
		return strings.Fields(r.pattern)[0] + " " + fill.Replace(example[0]), fill.Replace(example[1])
	}
}

func (s *site) snapshot(tenant string) string {
	var all strings.Builder
	for e, err := range s.Events(ctx, tenant, record.EventFilter{}) {
		OK(s.t, err)
		all.Write(Must(e.MarshalJSON()))
	}
	for run := range s.Runs(ctx, tenant, record.RunFilter{}) {
		fmt.Fprint(&all, run)
	}
	return fmt.Sprint(all.String(), Must(s.Tokens(ctx, tenant)))
}

func unzipped(a answer) string {
	if a.header.Get("Content-Type") != "application/zip" {
		return a.body
	}
	var all strings.Builder
	for _, file := range Must(zip.NewReader(strings.NewReader(a.body), int64(len(a.body)))).File {
		all.WriteString(file.Name)
		Must(io.Copy(&all, Must(file.Open())))
	}
	return all.String()
}

func TestATokenReachesNothingOfAnotherTenant(t *testing.T) {
	s := newSite(t, nil)
	owner := s.newToken("victim", admin)
	example := s.furnish(owner, "victim", "hush")
	OK(t, s.RotateKey(ctx)) // which names every tenant in the trust file
	before := s.snapshot("victim")
	secrets := []string{"hush", "victim", format.TokenID(owner)}
	for e := range s.Events(ctx, "victim", record.EventFilter{}) {
		secrets = append(secrets, fmt.Sprintf("%x", e.Hash))
	}
	stranger := s.newToken("acme", admin)
	for _, r := range routes {
		line, body := example(r)
		// The victim's own key brings back no reply of the victim's.
		a := s.call(stranger, line, body, api.HeaderKey, strings.Fields(line)[1]+body)
		for _, secret := range secrets {
			Equal(t, strings.Contains(unzipped(a)+fmt.Sprint(a.header), secret), false, line+" shows "+secret+" in "+a.body)
		}
		want := http.StatusOK
		namesAnEvent := r.pattern == "POST /v1/proofs/inclusion" || r.pattern == "POST /v1/reviews"
		if strings.Contains(r.pattern, "{run}") || strings.Contains(r.pattern, "{id}") || namesAnEvent {
			want = http.StatusNotFound
		} else if r.pattern == "POST /v1/proofs/consistency" {
			want = http.StatusBadRequest
		}
		Equal(t, a.status, want, "the status of "+line+", which says "+a.body)
		Equal(t, s.call(stranger, line, body, api.HeaderTenant, "victim").status, http.StatusForbidden, "the status of "+line+" for a named tenant")
		Equal(t, s.snapshot("victim"), before, "the other tenant after "+line)
	}
	archive := s.call(stranger, "POST /v1/exports", "").body
	report := Must(verify.FS(ctx, Must(zip.NewReader(strings.NewReader(archive), int64(len(archive)))), verify.Options{Trust: []byte(s.call(stranger, "GET /v1/trust", "").body)}))
	Equal(t, report.Verdict, verify.Verified, "the verdict under the tenant's own trust file")
	Equal(t, s.steps()[0].Kind, "prompt", "the step whose key the victim has too")
	for _, open := range []string{"GET /metrics", "GET /healthz"} {
		Equal(t, strings.Contains(s.call("", open, "").body, "victim"), false, open+" names a tenant")
	}
}

func TestEveryRouteNeedsItsScope(t *testing.T) {
	s := newSite(t, nil)
	example := s.furnish(s.newToken("acme", admin), "acme", "x")
	tokens := map[string]string{write: s.token, read: s.newToken("acme", read)}
	revoked := s.newToken("acme", admin)
	s.call(revoked, "GET /v1/self", "") // so that the server remembers it
	Must(s.RevokeToken(ctx, "acme", revoked))
	size := Must(s.Size(ctx, "acme"))
	for _, r := range routes {
		line, body := example(r)
		for _, wrong := range []string{"", "nonsense", s.token[:21] + strings.Repeat("A", 26), revoked} {
			a := s.call(wrong, line, body)
			Equal(t, fmt.Sprint(a.status, a.header.Get("WWW-Authenticate")), "401Bearer", line+" with the token "+wrong)
		}
		for scope, token := range tokens {
			if r.scope != scope && r.scope != "" {
				Equal(t, s.call(token, line, body).status, http.StatusForbidden, line+" with the scope "+scope)
			}
		}
	}
	Equal(t, Must(s.Size(ctx, "acme")), size, "the events")
}

func TestTheOpenAPIFileIsTrue(t *testing.T) {
	s := newSite(t, nil)
	doc := Must(openapi3.NewLoader().LoadFromData([]byte(s.ok("GET /v1/openapi.yaml", ""))))
	OK(t, doc.Validate(ctx))
	documented, served := []string{}, []string{"GET /healthz <nil>", "GET /metrics <nil>", "GET /v1/openapi.yaml <nil>"}
	for path, item := range doc.Paths.Map() {
		for method, op := range item.Operations() {
			documented = append(documented, fmt.Sprint(method, " ", path, " ", op.Extensions["x-scope"]))
		}
	}
	for _, r := range loginRoutes {
		served = append(served, r.pattern+" <nil>")
	}
	token := s.newToken("acme", admin)
	example, router := s.furnish(token, "acme", "x"), Must(legacy.NewRouter(doc))
	for _, r := range routes {
		served = append(served, r.pattern+" "+cmp.Or(r.scope, "any"))
		line, body := example(r)
		for _, token := range []string{token, "wrong"} {
			in := &openapi3filter.RequestValidationInput{
				Request: s.request(token, line, strings.NewReader(body)),
				Options: &openapi3filter.Options{AuthenticationFunc: openapi3filter.NoopAuthenticationFunc, SkipSettingDefaults: true},
			}
			var err error
			in.Route, in.PathParams, err = router.FindRoute(in.Request)
			OK(t, cmp.Or(err, openapi3filter.ValidateRequest(ctx, in)))
			a := s.call(token, line, body)
			Equal(t, a.status == http.StatusOK, token != "wrong", line+" works: "+a.body)
			OK(t, openapi3filter.ValidateResponse(ctx, &openapi3filter.ResponseValidationInput{
				RequestValidationInput: in, Status: a.status, Header: a.header, Body: io.NopCloser(strings.NewReader(a.body)),
			}))
		}
	}
	Equal(t, strings.Join(slices.Sorted(slices.Values(documented)), "\n"), strings.Join(slices.Sorted(slices.Values(served)), "\n"), "the routes")
	for e := range s.Events(ctx, "acme", record.EventFilter{}) {
		Equal(t, strings.HasPrefix(e.Actor, format.TokenID(token)+"/") || e.Actor == "deedlog", true, "the actor "+e.Actor+" of "+e.Action)
	}
	s.verifies()
}

func TestEveryWriteTakesAKey(t *testing.T) {
	s := newSite(t, nil)
	token := s.newToken("acme", admin)
	example, other := s.furnish(token, "acme", "x"), s.another(nil)
	for _, r := range routes {
		if line, body := example(r); r.class == writing && r.scope != "" {
			size := Must(s.Size(ctx, "acme"))
			first := s.call(token, line, body, api.HeaderKey, line)
			grown := Must(s.Size(ctx, "acme"))
			again := other.call(token, line, body, api.HeaderKey, line)
			want, _, _ := strings.Cut(first.body, `,"token":"deedlog_`)
			Equal(t, first.status == http.StatusOK && again.status == http.StatusOK && strings.HasPrefix(again.body, want), true, first.body+again.body)
			Equal(t, Must(s.Size(ctx, "acme")), grown, "the events after a repeat of "+line)
			Equal(t, grown > size || r.pattern == "POST /v1/steps" || r.pattern == "POST /v1/metrics", true, line+" has recorded")
		}
	}
	Equal(t, s.call(token, "POST /v1/runs", `{}`, api.HeaderKey, "POST /v1/runs").status, http.StatusUnprocessableEntity, "the status for another body")
}
