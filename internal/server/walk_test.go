package server

import (
	"fmt"
	"net/http"
	"net/url"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/deedlog/deedlog/internal/format"
	. "github.com/deedlog/deedlog/internal/testkit"
	"github.com/deedlog/deedlog/record"
)

// roles are in order, from the least.
var roles = []string{"anyone", "member", "reviewer", "investigator", "admin"}

// A pageExample is a request to a route, with the least role that may send it. That is stated here
// apart from the route, so that a slip in either fails the test.
type pageExample struct{ least, values string }

var pageExamples = map[string][]pageExample{
	"GET /console.css":      {{"anyone", ""}},
	"GET /console.js":       {{"anyone", ""}},
	"GET /icon.svg":         {{"anyone", ""}},
	"GET /sign-in":          {{"anyone", ""}},
	"POST /sign-in":         {{"anyone", "token=none"}},
	"POST /sign-out":        {{"anyone", ""}},
	"GET /sign-in-provider": {{"anyone", ""}},
	"GET /sign-in-callback": {{"anyone", "code=x&state=x"}},
	"GET /login":            {{"member", ""}},
	"POST /login":           {{"member", "code=x"}},

	"GET /{$}":       {{"member", ""}},
	"GET /standing":  {{"member", ""}},
	"GET /sessions":  {{"member", ""}},
	"GET /session":   {{"member", "id=s"}, {"investigator", "id=s&content=1"}},
	"GET /search":    {{"member", ""}, {"investigator", "content=1"}, {"investigator", "text=sudo"}},
	"GET /calls.csv": {{"member", ""}, {"investigator", "text=sudo"}},
	"GET /call":      {{"member", "seq={step}"}, {"investigator", "seq={step}&content=1"}},
	"GET /capsule":   {{"member", "seq={step}"}},
	"GET /proof":     {{"member", "seq={step}"}},
	"GET /findings":  {{"member", "show=all"}},
	"GET /coverage":  {{"member", ""}},
	"POST /review":   {{"reviewer", "finding=privilege:{step}&note=seen"}},

	"GET /evidence":          {{"reviewer", ""}},
	"POST /evidence":         {{"reviewer", "period={year}&framework=soc2&make=assessment"}},
	"POST /evidence-discard": {{"reviewer", "job={spare}"}},
	"GET /package":           {{"reviewer", "job={package}"}},
	"GET /trust.json":        {{"reviewer", ""}},

	"GET /tokens":           {{"admin", ""}, {"admin", "revoke={token}"}},
	"POST /tokens":          {{"admin", "owner=new&use=write"}},
	"POST /tokens-revoke":   {{"admin", "token={token}"}},
	"GET /holds":            {{"admin", ""}, {"admin", "release={hold}"}},
	"POST /holds":           {{"admin", "person=nobody"}},
	"POST /holds-release":   {{"admin", "hold={hold}"}},
	"GET /retention":        {{"admin", ""}},
	"GET /erasure":          {{"admin", ""}, {"admin", "job={dry run}"}},
	"POST /erasure":         {{"admin", "person=nobody&reason=request"}},
	"POST /erasure-confirm": {{"admin", "job={dry run}"}},
	"GET /access":           {{"admin", ""}},
}

// furnishConsole gives the tenant acme something for each route to show, with "hush" in it. It returns what fills in the examples.
func (s *site) furnishConsole() *strings.Replacer {
	t := s.t
	anas := s.tokenOf("ana", write)
	for range 20 { // so that its events have numbers which the other tenant does not reach
		s.ok("POST /v1/events", `{"events":[`+strings.Repeat(`{"actor":"a","actor_kind":"user","action":"x"},`, 9)+
			`{"actor":"a","actor_kind":"user","action":"x"}]}`)
	}
	step := s.record(anas, "s", shellCall("hush", "sudo", "/srv/hush"))
	s.record(anas, "hush-to-erase", shellCall("gone", "ls", "/srv/gone"))
	for run := range s.Runs(ctx, "acme", record.RunFilter{}) {
		s.call(anas, fmt.Sprint("POST /v1/runs/", run.ID, "/seal"), `{}`)
	}
	boss := s.as("hush-boss", admin)
	post := func(path, values string) {
		a := boss.ask("POST /"+path, Must(url.ParseQuery(values)))
		Equal(t, a.status, http.StatusSeeOther, "the status of "+path+", which says "+textOf(a.body))
	}
	// await returns a part of a page, once that is there.
	await := func(link, pattern string) (found string) {
		Eventually(t, pattern+" in "+link, func() bool {
			match := regexp.MustCompile(pattern).FindStringSubmatch(boss.open(t, link).html)
			if match != nil {
				found = match[1]
			}
			return match != nil
		})
		return found
	}
	year := fmt.Sprint(s.engine.Now().UTC().Year())
	post("holds", "person=hush-held&note=hush")
	post("evidence", "framework=soc2&make=assessment&period="+year)
	spare := await("evidence", `(?s)name="job" value="([^"]+)".{1,200}Discard`)
	post("evidence", "framework=soc2&make=package&period="+year)
	made := await("evidence", `package\?job=([^"]+)`)
	post("erasure", "session=hush-to-erase&reason=request")
	dryRun := await("erasure", `erasure\?job=([^"]+)`)
	await("erasure?job="+dryRun, "(for good)")
	return strings.NewReplacer(
		"{step}", fmt.Sprint(step), "{year}", year, "{spare}", spare, "{package}", made, "{dry run}", dryRun,
		"{token}", format.TokenID(s.tokenOf("hush-owner", read)), "{hold}", await("holds", `release=(\d+)`),
	)
}

// send sends an example to a route.
func (v visitor) send(pattern, values string, headers ...string) answer {
	line := strings.TrimSuffix(pattern, "{$}")
	if strings.HasPrefix(line, "POST") {
		return v.ask(line, Must(url.ParseQuery(values)), headers...)
	}
	return v.ask(line+"?"+values, nil, headers...)
}

func (v visitor) seesWorkUnderWay(t *testing.T) bool {
	pages := v.open(t, "evidence").html
	for _, l := range v.open(t, "erasure").links() {
		if strings.HasPrefix(l.to, "erasure?job=") {
			pages += v.ask("GET /"+l.to, nil).body // which is gone if its erasure has just ended
		}
	}
	return strings.Contains(pages, "<progress")
}

// changes lists the events of acme, apart from sign-ins and what the ledger does by itself.
func (s *site) changes() string {
	var all []string
	for e, err := range s.Events(ctx, "acme", record.EventFilter{}) {
		OK(s.t, err)
		isUpkeep := e.Action == format.ActionCheckpoint || e.Action == format.ActionHeartbeat
		if !isUpkeep && !strings.Contains(string(e.Meta), `"kind":"sign-in"`) {
			all = append(all, fmt.Sprint(e.Seq, e.Action, e.ErasedBy))
		}
	}
	return strings.Join(all, " ")
}

func TestEveryRouteWithEveryRoleWithNoneAndWithAnotherTenants(t *testing.T) {
	s := newSiteWithKey(t)
	fill := s.furnishConsole()
	tokens := map[string]string{"stranger": s.roleToken("other", "ana", admin), "reader": s.tokenOf("ana", read)}
	for _, role := range roles[1:] {
		tokens[role] = s.roleToken("acme", "ana", role)
	}
	revoked := s.roleToken("acme", "ana", admin)
	dismissed := s.signedIn(revoked)
	Must(s.RevokeToken(ctx, "acme", format.TokenID(revoked)))

	routes := s.consoleRoutes()
	for _, route := range routes {
		Equal(t, pageExamples[route.Pattern] != nil, true, "whether there is an example for "+route.Pattern)
		for _, example := range pageExamples[route.Pattern] {
			values := fill.Replace(example.values)
			what := route.Pattern + " " + values
			isPost := strings.HasPrefix(route.Pattern, "POST")
			before := s.changes()
			// getsNothing requires an answer with nothing of the tenant in it, and, unless status is 0, with that status.
			getsNothing := func(who string, a answer, status int) {
				t.Helper()
				whole := unzipped(a) + fmt.Sprint(a.header)
				Equal(t, strings.Contains(whole, "hush"), false, "whether "+what+" shows the tenant's to "+who+": "+textOf(whole))
				Equal(t, status == 0 || a.status == status, true, fmt.Sprint("whether ", who, " gets ", status, " for ", what, ": ", a.status))
				Equal(t, a.status < 500, true, "whether "+what+" answers "+who)
				Equal(t, s.changes(), before, "the tenant after "+what+" by "+who)
				Has(t, a.header.Get("Content-Security-Policy"), "default-src 'none'")
			}

			signedOut := http.StatusSeeOther
			if example.least == "anyone" {
				signedOut = 0
			}
			getsNothing("nobody", s.stranger().send(route.Pattern, values), signedOut)
			getsNothing("a revoked token", dismissed.send(route.Pattern, values), signedOut)
			getsNothing("a token in a header", s.stranger().send(route.Pattern, values, "Authorization", "Bearer "+s.token), signedOut)
			getsNothing("another tenant's admin", s.signedIn(tokens["stranger"]).send(route.Pattern, values, "Deedlog-Tenant", "acme"), 0)
			boss := s.signedIn(tokens[admin])
			getsNothing("another host", boss.send(route.Pattern, values, "Host", "rebound.example"), http.StatusMisdirectedRequest)
			if isPost {
				getsNothing("another site", boss.send(route.Pattern, values, "Sec-Fetch-Site", "cross-site"), http.StatusForbidden)
				getsNothing("another origin", boss.send(route.Pattern, values, "Origin", "https://other.example"), http.StatusForbidden)
			}
			if example.least == "anyone" {
				continue
			}
			least := slices.Index(roles, example.least)
			if isPost || least > slices.Index(roles, "reviewer") {
				getsNothing("a read token", s.signedIn(tokens["reader"]).send(route.Pattern, values), http.StatusForbidden)
			}
			for _, role := range roles[1:least] {
				getsNothing(role, s.signedIn(tokens[role]).send(route.Pattern, values), http.StatusForbidden)
			}
			for _, role := range roles[least:] {
				a := s.signedIn(tokens[role]).send(route.Pattern, values)
				// A change that the least role has made may leave nothing for the others to do.
				mayFindNothing := isPost && role != example.least || strings.HasSuffix(route.Pattern, "/login")
				isServed := a.status < 400 || mayFindNothing && a.status != http.StatusForbidden && a.status < 500
				Equal(t, isServed, true, fmt.Sprint("whether ", role, " is served ", what, ": ", a.status, " ", textOf(a.body)))
			}
			Eventually(t, "the end of what "+what+" has started", func() bool {
				return !boss.seesWorkUnderWay(t)
			})
		}
	}
	Equal(t, len(routes), len(pageExamples), "the number of routes")
	s.verifies()
}
