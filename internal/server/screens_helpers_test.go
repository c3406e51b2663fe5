package server

import (
	"fmt"
	"html"
	"net/http"
	"net/url"
	"regexp"
	"strings"
	"testing"

	"github.com/go-json-experiment/json"

	. "github.com/deedlog/deedlog/internal/testkit"
	"github.com/deedlog/deedlog/internal/vault"
	"github.com/deedlog/deedlog/record"
)

type object = map[string]any

// newSiteWithKey returns a site whose vault keeps all content, and whose console has the key.
func newSiteWithKey(t *testing.T) *site {
	key, recipient, err := vault.NewIdentity(false)
	OK(t, err)
	s := newSite(t, func(c *Config) { c.Identities = Must(vault.ParseIdentities(key)) })
	OK(t, s.KeepInVault(ctx, record.KeepAll, recipient))
	return s
}

// record sends steps with a token, and returns the seq of the last.
func (s *site) record(token, session string, steps ...object) (last uint64) {
	s.t.Helper()
	return s.recordFrom("sdk", token, session, steps...)
}

func (s *site) recordFrom(source, token, session string, steps ...object) (last uint64) {
	s.t.Helper()
	a := s.call(token, "POST /v1/observations", string(Must(json.Marshal(object{"session": session, "source": source, "steps": steps}))))
	Equal(s.t, a.status, http.StatusOK, "the status of a recording, which says "+a.body)
	for e, err := range s.Events(ctx, Must(s.engine.Authenticate(ctx, token)).Tenant, record.EventFilter{StepsOnly: true, Session: session}) {
		OK(s.t, err)
		last = e.Seq
	}
	return last
}

// shellCall is the step of a command that names a file.
func shellCall(id, program, path string) object {
	return object{
		"kind": "tool_call", "call_id": id, "name": "Bash",
		"attrs":   object{"program": program, "paths": []string{path}, "host": "host-of-" + id, "cwd": "/work/" + id},
		"content": object{"command": program + " " + path + " # text-of-" + id},
	}
}

func result(id, status string) object {
	return object{"kind": "tool_result", "call_id": id, "status": status}
}

func (s *site) as(owner, role string) visitor { return s.signedIn(s.roleToken("acme", owner, role)) }

// A screen is a page that was served with the status 200.
type screen struct {
	t    *testing.T
	by   visitor
	html string
}

func (v visitor) open(t *testing.T, link string) screen {
	t.Helper()
	a := v.ask("GET /"+strings.TrimPrefix(link, "./"), nil)
	Equal(t, a.status, http.StatusOK, "the status of "+link+", which says "+textOf(a.body))
	return screen{t, v, a.body}
}

func textOf(page string) string {
	withoutTags := regexp.MustCompile(`<[^>]*>`).ReplaceAllString(page, " ")
	return strings.Join(strings.Fields(html.UnescapeString(withoutTags)), " ")
}

func (s screen) text() string { return textOf(s.html) }

func (s screen) shows(texts ...string) screen {
	s.t.Helper()
	for _, text := range texts {
		Has(s.t, s.text(), text)
	}
	return s
}

func (s screen) lacks(texts ...string) screen {
	s.t.Helper()
	for _, text := range texts {
		isThere := strings.Contains(s.html, text) || strings.Contains(s.html, url.QueryEscape(text)) || strings.Contains(s.text(), text)
		Equal(s.t, isThere, false, fmt.Sprintf("whether %q is in %s", text, s.text()))
	}
	return s
}

type link struct{ to, text string }

func (s screen) links() (links []link) {
	for _, match := range regexp.MustCompile(`(?s)<a [^>]*?href="([^"#][^"]*)[^>]*>(.*?)</a>`).FindAllStringSubmatch(s.html, -1) {
		to, _, _ := strings.Cut(html.UnescapeString(match[1]), "#")
		links = append(links, link{to, textOf(match[2])})
	}
	return links
}

// linkNamed returns "" if the page has none.
func (s screen) linkNamed(text string) string {
	for _, l := range s.links() {
		if l.text == text {
			return l.to
		}
	}
	return ""
}

func (s screen) follow(text string) screen {
	s.t.Helper()
	Equal(s.t, s.linkNamed(text) != "", true, "whether there is a link "+text+" in "+s.text())
	return s.by.open(s.t, s.linkNamed(text))
}

// rows counts those of a listing, on this page and all older ones.
func (s screen) rows() int {
	n := strings.Count(s.html, "<tr>") - strings.Count(s.html, "<thead>") + strings.Count(s.html, "<article")
	if s.linkNamed("Older") != "" {
		n += s.follow("Older").rows()
	}
	return n
}

// where is the ledger as the test kit's faults take it.
func (s *site) where() string {
	if s.database != "" {
		return s.database
	}
	return s.dir
}

// tamper does what someone with the database can: it edits events in spite of their triggers.
func (s *site) tamper(statement string) {
	if s.database != "" {
		OK(s.t, ExecIn(s.database+"&session_replication_role=replica", statement))
		return
	}
	const unguard = "DROP TRIGGER IF EXISTS deedlog_events_are_fixed; DROP TRIGGER IF EXISTS deedlog_meta_is_only_erased; "
	OK(s.t, ExecIn(s.dir, unguard+statement))
}
