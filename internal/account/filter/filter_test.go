package filter

import (
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/deedlog/deedlog/internal/format"
	. "github.com/deedlog/deedlog/internal/testkit"
)

const anasToken = "tok-aaaaaaaaaaaa"

func day(n int) time.Time { return time.Date(2026, 6, n, 0, 0, 0, 0, time.UTC) }

// event returns one that was recorded on day 10. With no meta it is erased.
func event(actor, action, meta string) *format.Event {
	e := &format.Event{OccurredAt: format.Timestamp(day(10))}
	e.Subject = format.Subject{Actor: actor, ActorKind: "agent", Action: action}
	if strings.HasPrefix(action, format.RunPrefix) {
		e.TargetKind, e.TargetID = "run", "1"
	}
	if meta != "" {
		e.Meta = []byte(meta)
	}
	return e
}

func TestWhatAFilterSelects(t *testing.T) {
	const step, byToken = "run.tool_call", anasToken + "/app"
	hash := strings.Repeat("0", 64)
	events := map[string]*format.Event{
		"read":     event("app", step, `{"name":"Read","call_id":"c","user":"Bo","attrs":{"cwd":"/srv/app","paths":["src/é.go"]}}`),
		"windows":  event("app", step, `{"attrs":{"cwd":"C:\\app","paths":["src\\a.go"]}}`),
		"early":    event("app", step, `{"time":"`+format.Timestamp(day(1))+`","content":{"command":"`+hash+`"}}`),
		"owned":    event("app", step, `{"owner":"ana"}`),
		"sent":     event(byToken, step, `{}`),
		"erased":   event(byToken, step, ""),
		"deploy":   event(byToken, "app.deploy", `{"user":"bo"}`),
		"launched": event(byToken, "session.launched", `{}`),
		"write":    event("app", "workspace.write", `{"op":"write","root":"/w","path":"a","user":"bo","resolved":["real/a"]}`),
		"move":     event("app", "workspace.move", `{"op":"move","root":"/w","path":"old","to":"new"}`),
	}
	owners := Owners{anasToken: {Owner: "ana"}}
	hasCommand := func(content map[string]format.Hash) bool { return len(content) > 0 }
	for _, c := range []struct {
		name   string
		filter Filter
		want   string
	}{
		{"nothing", Filter{}, "deploy early erased launched move owned read sent windows write"},
		{"a step's own time", Filter{Until: day(10)}, "early"},
		{"the time of recording", Filter{Since: day(10), Until: day(11)}, "deploy erased launched move owned read sent windows write"},
		{"a name in any case", Filter{Name: "read"}, "read"},
		{"a call", Filter{CallID: "c"}, "read"},
		{"a name and another call", Filter{Name: "Read", CallID: "C"}, ""},
		{"content", Filter{Content: hasCommand}, "early"},
		{"a user in any case", Filter{User: " BO "}, "read write"},
		{"an owner in evidence", Filter{User: "ana"}, "owned"},
		{"an owner in a ledger", Filter{User: "ana", Owners: owners}, "deploy owned sent"},
		{"an owner and a path", Filter{User: "ana", Owners: owners, Path: "/"}, ""},
		{"a folder", Filter{Path: "/srv/app/"}, "read"},
		{"the start of a folder's name", Filter{Path: "/srv/ap"}, ""},
		{"a name anywhere", Filter{Path: "src"}, "read windows"},
		{"a decomposed name", Filter{Path: "e\u0301.go"}, "read"},
		{"a path on Windows", Filter{Path: `C:\app\src\a.go`}, "windows"},
		{"a path behind a link", Filter{Path: "/w/real/a"}, "write"},
		{"a file in a moved folder", Filter{Path: "/w/old/x"}, "move"},
		{"a path below a written file", Filter{Path: "/w/a/x"}, ""},
	} {
		var selected []string
		for name, e := range events {
			if c.filter.Matches(e) {
				selected = append(selected, name)
			}
		}
		slices.Sort(selected)
		Equal(t, strings.Join(selected, " "), c.want, "what is selected by "+c.name)
	}
}

func TestWhoSentAStep(t *testing.T) {
	owners := Owners{anasToken: {Owner: "ana", Relay: true}}
	for _, c := range []struct {
		actor      string
		meta, want format.Sender
	}{
		{"app", format.Sender{}, format.Sender{}},
		{"app", format.Sender{Owner: "bo", Relay: true}, format.Sender{Owner: "bo", Relay: true}},
		{anasToken + "/app", format.Sender{}, format.Sender{Owner: "ana", Relay: true}},
		{anasToken + "/app", format.Sender{Owner: "bo"}, format.Sender{Owner: "bo", Relay: true}},
	} {
		Equal(t, owners.OfStep(c.actor, format.Step{Sender: c.meta}), c.want, "the sender of a step by "+c.actor)
	}
}
