package account

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"github.com/deedlog/deedlog/internal/source"
	"github.com/deedlog/deedlog/record"
)

// This file finds the session under which a step is listed, where that is not the one in which it was recorded.

// deepest is how far a line of parents is followed, which also ends a cycle.
const deepest = 16

// firstLines are the names of the lines, other than prompts, with which a conversation or its compacted form starts.
var firstLines = []string{"slash_command", "client_input", "notification", "compact_summary", "compact_boundary"}

// startsCopy reports whether the history that a fork or a resume copies can start with this step.
func (s *Step) startsCopy() bool {
	isInput := s.Kind == record.Prompt || s.Author != "" || s.Kind == record.Other && slices.Contains(firstLines, s.Name)
	return s.isLine() && isInput
}

// isLine reports whether the step is from a line whose id stays the same in a copy.
func (s *Step) isLine() bool {
	return s.isOf(source.Claude) && s.isFromTranscript() && s.sourceID != ""
}

func (s *Step) copiedFrom() string {
	if s.isLine() {
		return s.forkedFrom
	}
	return ""
}

// restoreCopies gives a line that a fork has copied under a new id, and perhaps a new time, those of its original.
func restoreCopies(steps []*Step) {
	copies := those(steps, func(s *Step) bool { return s.isLine() && s.copyOf != "" })
	if copies == nil {
		return
	}
	type place struct {
		party       party
		session, id string
	}
	lines := map[place]*Step{}
	for _, s := range those(steps, (*Step).isLine) {
		lines[place{s.party, s.RecordedIn, s.sourceID}] = s
	}
	for _, s := range copies {
		for range deepest {
			s.sourceID = cmp.Or(s.copyOf, s.sourceID)
			original := lines[place{s.party, s.forkedFrom, s.copyOf}]
			if original == nil {
				break
			}
			s.Time = original.Time
			s.sourceID = original.sourceID
			s.copyOf = original.copyOf
			s.forkedFrom = cmp.Or(original.forkedFrom, s.forkedFrom)
		}
	}
	slices.SortFunc(steps, byTime)
}

// moveCopies lists the lines that several sessions have under the one that had them first.
func moveCopies(steps []*Step) {
	type lineKey struct {
		party party
		id    string
		time  int64
	}
	lines := groupBy(those(steps, (*Step).isLine), func(s *Step) lineKey { return lineKey{s.party, s.sourceID, s.Time.UnixNano()} })
	isShared := func(line []*Step) bool {
		return slices.ContainsFunc(line, func(s *Step) bool { return s.RecordedIn != line[0].RecordedIn })
	}

	// Where no line says so, the copy is the session whose own lines begin later.
	type owned struct {
		party   party
		session string
	}
	ownSince := map[owned]time.Time{}
	for _, line := range slices.Backward(lines) {
		if s := line[0]; !isShared(line) && s.forkedFrom == "" {
			ownSince[owned{s.party, s.RecordedIn}] = s.Time
		}
	}
	byAge := func(a, b *Step) int {
		return cmp.Or(
			cmp.Compare(len(a.forkedFrom), len(b.forkedFrom)),
			ownSince[owned{a.party, a.RecordedIn}].Compare(ownSince[owned{b.party, b.RecordedIn}]),
			cmp.Compare(a.RecordedIn, b.RecordedIn))
	}
	for _, line := range lines {
		oldest := slices.MinFunc(line, byAge)
		home := cmp.Or(oldest.forkedFrom, oldest.RecordedIn)
		for _, s := range line {
			s.Session = home
			s.IsCopy = s.RecordedIn != home
		}
	}
}

// childSession returns the session under which a client may have the steps of this subagent.
func (s *Step) childSession() string {
	if s.mayBeOfThread() && s.Kind == record.Subagent {
		return s.Agent
	}
	return ""
}

// mayBeOfThread reports whether the step's client may give a subagent's id in the place of its session.
func (s *Step) mayBeOfThread() bool {
	return s.isOf(source.Codex) || s.isOf(source.Copilot) || s.isOf(source.Cursor)
}

// moveSubagents lists a thread that has a session of its own under the session that started it.
func moveSubagents(steps []*Step) {
	type thread struct {
		party party
		id    string
	}
	parents := map[thread]string{}
	for _, s := range steps {
		if s.channel == source.Proxy && s.conversation != "" {
			s.Session = s.conversation // which may be a subagent's
		}
		if s.parentSession != "" && s.parentSession != s.RecordedIn {
			parents[thread{s.party, s.RecordedIn}] = s.parentSession
		}
		if child := s.childSession(); child != "" && child != s.RecordedIn {
			parents[thread{s.party, child}] = s.RecordedIn
		}
	}
	if len(parents) == 0 {
		return
	}
	for _, s := range those(steps, func(s *Step) bool { return s.mayBeOfThread() || s.channel == source.Proxy }) {
		for range deepest {
			parent := cmp.Or(parents[thread{s.party, s.Session}], parents[thread{trusted, s.Session}])
			if parent == "" {
				break
			}
			s.Agent = cmp.Or(s.Agent, s.Session)
			s.Session = parent
		}
	}
}

// hasProxyID reports whether the proxy had to make the step's call id up.
func (s *Step) hasProxyID() bool {
	return strings.HasPrefix(s.CallID, "mcp-") && strings.Contains(s.CallID, "/")
}

// moveProxiedCalls lists a proxy's steps under the client's session that has their call id.
func moveProxiedCalls(steps []*Step) {
	carriesClientID := func(s *Step) bool { return s.channel == source.Proxy && s.CallID != "" && !s.hasProxyID() }
	proxied := those(steps, carriesClientID)
	if len(proxied) == 0 {
		return
	}
	byID := map[string][]*Step{}
	for _, s := range steps {
		if s.channel != source.Proxy && s.isAboutCall() && isMCPTool(s.Name) {
			byID[s.CallID] = append(byID[s.CallID], s)
		}
	}
	for _, p := range proxied {
		candidates := those(byID[p.CallID], func(s *Step) bool { return s.party == p.party })
		if candidates == nil {
			candidates = those(byID[p.CallID], func(s *Step) bool { return s.party == trusted || p.party == trusted })
		}
		if candidates == nil {
			continue
		}
		// A gateway may give the calls of several sessions one id.
		nearest := slices.MinFunc(candidates, func(a, b *Step) int {
			return cmp.Compare(a.Time.Sub(p.Time).Abs(), b.Time.Sub(p.Time).Abs())
		})
		p.Session = nearest.Session
	}
}

// moveBare lists the steps that have lost their details with the others of their session, if all of those have moved to one.
func moveBare(steps []*Step) {
	bare := those(steps, func(s *Step) bool { return s.Bare })
	if bare == nil {
		return
	}
	homes := map[string]agreed{}
	for _, s := range those(steps, func(s *Step) bool { return !s.Bare && !s.IsCopy }) {
		home := homes[s.RecordedIn]
		home.add(s.Session)
		homes[s.RecordedIn] = home
	}
	for _, s := range bare {
		s.Session = cmp.Or(homes[s.RecordedIn].value(), s.Session)
	}
}
