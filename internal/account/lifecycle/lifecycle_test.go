package lifecycle

import (
	"fmt"
	"strings"
	"testing"

	"github.com/deedlog/deedlog/internal/format"
	. "github.com/deedlog/deedlog/internal/testkit"
)

const anasToken = "tok-aaaaaaaaaaaa"

func TestWhoseLifeCycleATransitionJoins(t *testing.T) {
	for _, c := range []struct {
		name string
		// history has transitions as "sender:event". The host's have no sender.
		history string
		// want has the newest event of each life cycle, with a star at the one that leads.
		want string
	}{
		{"no transition", "", "[]"},
		{"one sender", "ana:created ana:launched", "[launched*]"},
		{"none has launched", "bo:created ana:created", "[created* created]"},
		{"another took the id first", "bo:created ana:created ana:launched", "[created launched*]"},
		{"the first to launch stays in the lead", "bo:created ana:created ana:launched bo:launched ana:stopped", "[launched stopped*]"},
		{"the host has none of its own", "bo:created ana:created ana:launched :stopped", "[created stopped*]"},
		{"the host has its own", "ana:created ana:launched :created :failed", "[launched* failed]"},
		{"the creation is missing", "ana:stopped", "[stopped*]"},
	} {
		var s Session
		for _, transition := range strings.Fields(c.history) {
			sender, event, _ := strings.Cut(transition, ":")
			s.Add(sender, "app", format.Transition{Event: event})
		}
		var got []string
		for _, cycle := range s.Cycles {
			if cycle == s.Leading() {
				got = append(got, cycle.Last.Event+"*")
			} else {
				got = append(got, cycle.Last.Event)
			}
		}
		Equal(t, fmt.Sprint(got), c.want, "the life cycles where "+c.name)
	}
}

func TestALifeCycleKeepsTheTokenThatCreatedIt(t *testing.T) {
	var s Session
	Equal(t, s.Leading(), nil, "the leading life cycle of an empty session")
	s.Add("ana", anasToken+"/app", format.Transition{Event: "created"})
	launched := format.Transition{Event: "launched"}
	s.Add("ana", "tok-bbbbbbbbbbbb/app", launched)
	Equal(t, *s.Of("ana"), Cycle{Token: anasToken, Last: launched, Actor: "tok-bbbbbbbbbbbb/app"}, "ana's life cycle")
	Equal(t, s.Of("bo"), nil, "bo's life cycle")
}

func TestTheTokenOfAnActor(t *testing.T) {
	for actor, want := range map[string]string{
		anasToken + "/app":     anasToken,
		UpkeepActor(anasToken): anasToken,
		UpkeepActor(""):        "",
		"deedlog/other":        "",
		anasToken:              "",
	} {
		Equal(t, Token(actor), want, "the token of "+actor)
	}
	Equal(t, UpkeepActor("")+" "+UpkeepActor(anasToken), "deedlog deedlog/"+anasToken, "the ledger's own actors")
}
