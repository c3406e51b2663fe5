package server

import (
	"context"
	"io"
	"net/http"
	"net/http/cookiejar"
	"net/url"
	"strings"

	"github.com/deedlog/deedlog/internal/server/console/page"
	. "github.com/deedlog/deedlog/internal/testkit"
	"github.com/deedlog/deedlog/record"
)

// consoleRoutes lists all the routes of the server's console, those for signing in too.
func (s *site) consoleRoutes() []page.Route {
	ended, end := context.WithCancel(ctx)
	end()
	twin := newServer(ended, s.engine, Defaults())
	twin.console.Close()
	return twin.console.Routes
}

// roleToken returns a new token that signs in with a role: member, reviewer, investigator or admin.
func (s *site) roleToken(tenant, owner, role string) string {
	opts := record.TokenOptions{Owner: owner, Role: role}
	if role == admin {
		opts = record.TokenOptions{Owner: owner, Scope: admin}
	}
	return s.issue(tenant, opts)
}

// A visitor is a browser's HTTP client. It keeps cookies, and follows no redirect.
type visitor struct {
	*http.Client
	url string
}

// stranger returns a visitor who has not signed in.
func (s *site) stranger() visitor {
	stay := func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }
	return visitor{&http.Client{Jar: Must(cookiejar.New(nil)), CheckRedirect: stay}, s.url}
}

// signedIn returns a visitor who has signed in with a token.
func (s *site) signedIn(token string) visitor {
	s.t.Helper()
	v := s.stranger()
	a := v.ask("POST /sign-in", url.Values{"token": {token}})
	Equal(s.t, a.status, http.StatusSeeOther, "the status of the sign-in, which says "+a.body)
	return v
}

// ask sends a request such as "GET /sessions?person=ana", with a form if that is not nil. headers are names and values.
func (v visitor) ask(line string, form url.Values, headers ...string) answer {
	method, target, _ := strings.Cut(line, " ")
	if strings.HasPrefix(target, "/") {
		target = v.url + target
	}
	r := Must(http.NewRequestWithContext(ctx, method, target, strings.NewReader(form.Encode())))
	r.Header.Set("Accept", "text/html")
	if form != nil {
		r.Header.Set("Content-Type", "application/x-www-form-urlencoded")
	}
	for i := 0; i < len(headers); i += 2 {
		r.Header.Set(headers[i], headers[i+1])
	}
	r.Host = r.Header.Get("Host")
	response, err := v.Do(r)
	if err != nil {
		panic(err)
	}
	defer response.Body.Close()
	return answer{response.StatusCode, string(Must(io.ReadAll(response.Body))), response.Header}
}
