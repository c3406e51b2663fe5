package account

import (
	"cmp"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/deedlog/deedlog/internal/format"
	"github.com/deedlog/deedlog/internal/source"
	"github.com/deedlog/deedlog/internal/testkit/stories"
	"github.com/deedlog/deedlog/record"
)

const (
	hook       = source.ClaudeHook
	transcript = source.ClaudeTranscript
	logs       = source.ClaudeTelemetry
	host       = stories.Host
	// relay is the owner of the one token that is a relay.
	relay = "collector"
)

var start = time.Date(2026, 6, 2, 10, 0, 0, 0, time.UTC)

func tokenOf(owner string) string { return "tok-" + (owner + "aaaaaaaaaaaa")[:12] }

// recorded returns the steps as a ledger has them, if they arrive in this order. One with no kind of its own is an erased approval.
func recorded(told []stories.Told) (steps []*Step) {
	for i, t := range told {
		e := Event{Seq: uint64(i + 1), RecordedAt: start.AddDate(1, 0, 0), Actor: t.Source, Session: t.Session, Source: t.Source}
		e.Action = format.RunPrefix + string(cmp.Or(t.Kind, record.Approval))
		meta := format.Step{Time: format.Timestamp(t.Time), Name: t.Name, CallID: t.CallID, Status: t.Status, Agent: t.Agent, User: t.User}
		meta.Attrs = format.Encode(t.Attrs)
		meta.CommandMAC, _ = t.Attrs["mac"].(string)
		if mac, isGiven := t.Attrs["cd_mac"].(string); isGiven {
			meta.CdMACs = []string{mac}
		}
		meta.CI = t.Attrs["ci"] != nil
		if t.Source == source.ModelGateway && t.Attrs["unmarked"] == nil {
			meta.Gateway = "provider"
		}
		if t.Sender != host {
			e.Actor = tokenOf(t.Sender) + "/" + t.Source
			meta.Sender = format.Sender{Owner: t.Sender, Relay: t.Sender == relay}
		}
		e.Meta = format.Encode(meta)
		if t.Kind == "" || t.Attrs["erased"] != nil {
			e.Meta, e.ErasedBy = nil, 999
		}
		steps = append(steps, Parse(e))
	}
	return steps
}

// buildAll groups the sessions by their links, as every caller of Build does.
func buildAll(steps []*Step) *Account {
	sessions := groupBy(steps, func(s *Step) string { return s.RecordedIn })
	links := make([][]Link, len(sessions))
	for i, own := range sessions {
		links[i] = []Link{SessionLink(own[0].RecordedIn)}
		for _, s := range own {
			links[i] = append(links[i], s.Links()...)
		}
	}
	all := &Account{Sessions: map[string]*Session{}}
	for _, members := range Groups(links) {
		var group []*Step
		for _, i := range members {
			group = append(group, sessions[i]...)
		}
		a := Build(group, nil)
		all.Deeds = append(all.Deeds, a.Deeds...)
		all.Loose = append(all.Loose, a.Loose...)
		all.Presences = append(all.Presences, a.Presences...)
		all.Unexplained = append(all.Unexplained, a.Unexplained...)
		maps.Copy(all.Sessions, a.Sessions)
	}
	slices.SortFunc(all.Deeds, func(x, y *Deed) int { return x.Position().Compare(y.Position()) })
	return all
}

// parseScript reads a step from each line, as "sender source kind member=value...". Lines are a second apart,
// unless at=SECONDS says otherwise. What is no member of a step is an attr.
func parseScript(script string) (told []stories.Told) {
	for i, line := range strings.Split(strings.TrimSpace(script), "\n") {
		words := strings.Fields(line)
		t := stories.Told{Sender: strings.TrimPrefix(words[0], "host"), Source: words[1], Session: "s"}
		t.Kind = record.Kind(strings.TrimPrefix(words[2], "erased"))
		t.Time = start.Add(time.Duration(i) * time.Second)
		t.Attrs = map[string]any{}
		members := map[string]*string{"name": &t.Name, "id": &t.CallID, "status": &t.Status, "agent": &t.Agent, "user": &t.User, "in": &t.Session}
		for _, word := range words[3:] {
			name, value, _ := strings.Cut(word, "=")
			number, err := strconv.ParseFloat(value, 64)
			switch {
			case members[name] != nil:
				*members[name] = value
			case name == "at":
				t.Time = start.Add(time.Duration(number * float64(time.Second)))
			case name == "paths":
				t.Attrs[name] = []string{value}
			case name == "runs":
				t.Attrs["shape"] = parseShape(value)
			case value == "":
				t.Attrs[name] = true
			case err == nil:
				t.Attrs[name] = number
			default:
				t.Attrs[name] = value
			}
		}
		told = append(told, t)
	}
	return told
}

// parseShape reads commands such as "cd>app;rm,app/x": a program, with its options and paths, or the folder to which it moves.
func parseShape(text string) (shape record.Shape) {
	for command := range strings.SplitSeq(text, ";") {
		command, dir, _ := strings.Cut(command, ">")
		words := strings.Split(command, ",")
		shape.Dir = cmp.Or(dir, shape.Dir)
		isOption := func(word string) bool { return strings.HasPrefix(word, "-") }
		c := record.Command{Program: words[0], Options: those(words[1:], isOption)}
		c.Paths = slices.DeleteFunc(words[1:], isOption)
		shape.Commands = append(shape.Commands, c)
	}
	return shape
}

// outline has a text for each deed: the lines that it rests on, and what is known of it.
func outline(a *Account) string {
	var deeds []string
	for _, d := range a.Deeds {
		var lines []uint64
		for _, s := range d.Steps {
			lines = append(lines, s.Seq)
		}
		slices.Sort(lines)
		words := []string{fmt.Sprint(lines), cmp.Or(d.Name, string(d.Kind)), d.Who.Person}
		say := func(holds bool, text string, args ...any) {
			if holds {
				words = append(words, fmt.Sprintf(text, args...))
			}
		}
		say(d.Who.OnBehalfOf != "", "for %s", d.Who.OnBehalfOf)
		say(d.Session != "s", "in %s", d.Session)
		say(d.Agent != "", "agent %s", d.Agent)
		say(d.Kind == record.LLMCall, "%d/%d", d.Counts.InputTokens, d.Counts.OutputTokens)
		if c := d.Call; c != nil {
			words = append(words, slices.Concat(c.Programs, c.Paths, []string{c.Outcome})...)
			if c.Approval != nil {
				words = append(words, c.Approval.Decision, c.Approval.By)
			}
			say(c.Disputed != nil, "disputed")
			say(c.Confirmation == record.Confirmed, "confirmed")
			say(c.Unhooked, "unhooked")
			say(c.Unsure, "unsure")
			say(c.Erased != nil, "erased %v", c.Erased)
			for _, said := range c.Others {
				say(true, "(%s %v)", said.Sender, said.Seqs)
			}
		}
		deeds = append(deeds, strings.Join(strings.Fields(strings.Join(words, " ")), " "))
	}
	return strings.Join(deeds, "; ")
}

type example struct{ name, script, want string }

// check also gives the steps to Build in reverse, which must make no difference. Building their clones must not change them.
func check(t *testing.T, examples []example) {
	t.Helper()
	for _, e := range examples {
		steps := recorded(parseScript(e.script))
		var clones []*Step
		for _, s := range steps {
			clones = append(clones, s.Clone())
		}
		buildAll(clones)
		if !reflect.DeepEqual(steps, recorded(parseScript(e.script))) {
			t.Errorf("%s: the steps have changed with their clones", e.name)
		}
		slices.Reverse(steps)
		if got := outline(buildAll(steps)); got != e.want {
			t.Errorf("%s:\n got %s\nwant %s", e.name, got, e.want)
		}
	}
}
