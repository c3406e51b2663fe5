package server

import (
	"cmp"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/deedlog/deedlog/internal/api"
	"github.com/deedlog/deedlog/internal/server/gateway"
	. "github.com/deedlog/deedlog/internal/testkit"
	"github.com/deedlog/deedlog/internal/testkit/models"
	"github.com/deedlog/deedlog/record"
)

const callersKey, serversKey = "sk-of-the-caller", "sk-of-the-server"

// A relaySite is a site with two gateways to one provider: "open" passes keys through, and "keyed" has the server's.
type relaySite struct {
	*site
	tune        func(*Config)
	providerURL string

	mu       sync.Mutex
	answer   http.HandlerFunc
	received []received
}

// received is a request as the provider got it.
type received struct {
	uri, body string
	header    http.Header
}

func newRelaySite(t *testing.T) *relaySite {
	s := new(relaySite)
	provider := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body) // a test sees if it is cut
		s.mu.Lock()
		s.received = append(s.received, received{r.URL.RequestURI(), string(body), r.Header})
		answer := s.answer
		s.mu.Unlock()
		answer(w, r)
	}))
	t.Cleanup(provider.Close)
	s.providerURL = provider.URL
	keyed := Must(gateway.ParseProvider("keyed=" + provider.URL + "/v1/"))
	keyed.Key = serversKey
	s.tune = func(c *Config) {
		c.Providers = []gateway.Provider{Must(gateway.ParseProvider("open=" + provider.URL)), keyed}
	}
	s.site = newSite(t, s.tune)
	return s
}

// answers sets what the provider does from now on.
func (s *relaySite) answers(answer http.HandlerFunc) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.answer = answer
}

func (s *relaySite) says(form models.Form, reply models.Reply) {
	s.answers(func(w http.ResponseWriter, _ *http.Request) { form.Serve(w, reply, nil) })
}

func (s *relaySite) answersWith(body string) {
	s.answers(func(w http.ResponseWriter, _ *http.Request) { _, _ = io.WriteString(w, body) })
}

func (s *relaySite) requests() []received {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Clone(s.received)
}

func (s *relaySite) lastRequest() received { return s.requests()[len(s.requests())-1] }

func (s *relaySite) modelRequest(form models.Form, body string, headers ...string) *http.Request {
	headers = append([]string{api.HeaderToken, s.token}, headers...)
	return s.request(callersKey, "POST /gateway/open"+form.Path, strings.NewReader(body), headers...)
}

// converse sends a history, to which the model gives a reply. That must pass as it is.
func (s *relaySite) converse(form models.Form, body string, reply models.Reply, headers ...string) {
	s.t.Helper()
	s.says(form, reply)
	a := do(s.modelRequest(form, body, headers...))
	Equal(s.t, a.body, strings.Join(form.Frames(reply), ""), "the reply of "+form.Name)
	Equal(s.t, fmt.Sprint(a.status, a.header.Get("Content-Type")), "200"+form.ContentType, "the status and the type of "+form.Name)
	Equal(s.t, s.lastRequest().uri+s.lastRequest().body, form.Path+body, "what the provider got of "+form.Name)
}

// kinds counts the steps of each kind.
func (s *site) kinds() string {
	counts := map[string]int{}
	for _, step := range s.steps() {
		counts[step.Kind]++
	}
	return fmt.Sprint(counts)
}

func (s *site) calls(f record.CallFilter) (calls []record.Call) {
	for c, err := range s.Calls(ctx, "acme", f) {
		OK(s.t, err)
		calls = append(calls, c)
	}
	return calls
}

// checked gives each call's programs, its number of steps and its confirmation.
func (s *site) checked(f record.CallFilter) string {
	var lines []string
	for _, c := range s.calls(f) {
		lines = append(lines, fmt.Sprint(c.Programs, " ", len(c.Seqs), " ", c.Confirmation))
	}
	return strings.Join(lines, ", ")
}

func (s *site) rulesFound() string {
	var found []string
	for _, f := range Must(s.Findings(ctx, "acme", record.FindingFilter{})) {
		found = append(found, f.Rule+" "+f.CallID)
	}
	return strings.Join(found, ", ")
}

func (s *site) failWrites() (mend func()) {
	return FailInserts(s.t, cmp.Or(s.database, s.dir), "deedlog_events")
}

func asking(id string, commands ...string) models.Reply {
	reply := models.Reply{ID: "reply_number_" + id, Words: "Let me look."}
	for i, command := range commands {
		reply.Calls = append(reply.Calls, models.Call{ID: fmt.Sprint("call_number_", id, "_", i), Command: command})
	}
	return reply
}
