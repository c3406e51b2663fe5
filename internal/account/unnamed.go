package account

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"github.com/deedlog/deedlog/internal/account/filter"
	"github.com/deedlog/deedlog/internal/source"
	"github.com/deedlog/deedlog/record"
)

// Some callers tell the gateway no session. This file finds the one that their own sources have.

// isInUnnamedSession reports whether the gateway had to make the step's session up.
func (s *Step) isInUnnamedSession() bool {
	return s.isRelayed() && strings.HasPrefix(s.RecordedIn, source.UnnamedSession)
}

// modelsID returns the id that a model gave a call or a reply, if that may tie such a session to a program's own.
func (s *Step) modelsID() (id string) {
	isOfProgram := s.channel == source.Unlisted || s.Source == source.OTLP || s.client != nil && !s.client.NamesSession
	switch {
	case !isOfProgram && !s.isInUnnamedSession():
	case s.Kind == record.ToolCall, s.Kind == record.ToolResult && s.installation == passedOn:
		id = s.CallID
	case s.Kind == record.LLMCall:
		id = s.responseID
	}
	if !source.IsUniqueID(id) {
		return ""
	}
	return id
}

// moveUnnamed lists the steps of a session that the gateway made up under the program's session that has their ids.
// A step with no such id goes with the nearest that has one.
func moveUnnamed(steps []*Step) {
	unnamed := those(steps, (*Step).isInUnnamedSession)
	if unnamed == nil {
		return
	}
	type call struct {
		party party
		id    string
	}
	homes := map[call]string{}
	for _, s := range steps {
		if id := s.modelsID(); id != "" && !s.isRelayed() {
			homes[call{s.party, id}] = cmp.Or(homes[call{s.party, id}], s.Session)
		}
	}
	hooksHomes := homesByHooks(unnamed, those(steps, (*Step).isHookedWithoutID))
	homeOf := func(s *Step) string {
		id := cmp.Or(s.CallID, s.responseID)
		return cmp.Or(homes[call{s.party, id}], homes[call{trusted, id}], hooksHomes[s])
	}
	for _, session := range groupBy(unnamed, unnamedSessionOf) {
		placed := those(session, func(s *Step) bool { return homeOf(s) != "" })
		for _, s := range session {
			for len(placed) > 1 && placed[1].Time.Sub(s.Time).Abs() <= placed[0].Time.Sub(s.Time).Abs() {
				placed = placed[1:]
			}
			if placed != nil {
				s.Session = cmp.Or(homeOf(s), homeOf(placed[0]))
			}
		}
	}
}

func unnamedSessionOf(s *Step) string { return string(s.party) + "\x00" + s.RecordedIn }

// isHookedWithoutID reports whether the step is a hook's call or prompt that shares no id with the gateway.
func (s *Step) isHookedWithoutID() bool {
	isDeed := s.Kind == record.ToolCall || s.Kind == record.Prompt
	return isDeed && s.channel == source.Hook && s.client.LacksCallIDs
}

// isAskWithoutSession is the gateway's side of that.
func (s *Step) isAskWithoutSession() bool {
	return s.isInUnnamedSession() && (s.Kind == record.ToolCall || s.Kind == record.LLMCall)
}

// linksByTime ties such steps of one owner and client that are near in time.
func (s *Step) linksByTime() (links []Link) {
	if !s.isHookedWithoutID() && !s.isAskWithoutSession() {
		return nil
	}
	if client, isKnown := source.Named(s.Product()); !isKnown || !client.LacksCallIDs {
		return nil
	}
	for _, moment := range []time.Time{s.RecordedAt.Add(-handOver), s.RecordedAt.Add(handOver)} {
		links = append(links, proxyLink(s.isRelayed(), filter.Folded(s.Owner), s.Product(), minuteOf(moment)))
	}
	return links
}

// handOver is how soon a client's hook follows the reply that asks for a call, or its request a prompt.
const handOver = 20 * time.Second

// homesByHooks returns the sessions that hooks show for the gateway's steps. Each hooked call takes the last ask before
// it that fits, and each prompt the first reply after it. A made-up session gets none unless hooks saw most of its calls.
func homesByHooks(unnamed, hooked []*Step) map[*Step]string {
	asks := those(unnamed, (*Step).isAskWithoutSession)
	homes := map[*Step]string{}
	for _, hook := range hooked {
		from, _ := slices.BinarySearchFunc(asks, hook.Time.Add(-handOver), func(s *Step, t time.Time) int { return s.Time.Compare(t) })
		fitting := those(asks[from:min(from+lookBack*lookBack, len(asks))], func(ask *Step) bool { return homes[ask] == "" && hook.answers(ask) })
		switch {
		case fitting == nil:
		case hook.Kind == record.Prompt:
			homes[slices.MinFunc(fitting, bySeq)] = hook.Session
		default:
			homes[slices.MaxFunc(fitting, bySeq)] = hook.Session
		}
	}
	for _, session := range groupBy(asks, unnamedSessionOf) {
		calls := those(session, (*Step).isAsk)
		seen := those(calls, func(s *Step) bool { return homes[s] != "" })
		if calls != nil && 2*len(seen) <= len(calls) {
			for _, s := range session {
				delete(homes, s)
			}
		}
	}
	return homes
}

// answers reports whether a hook's step can be the call that the gateway saw asked for, or the prompt of a reply.
func (s *Step) answers(ask *Step) bool {
	if s.party != ask.party || s.Product() != ask.Product() || s.Time.Sub(ask.Time).Abs() > handOver {
		return false
	}
	if ask.Kind == record.LLMCall {
		return s.Kind == record.Prompt && s.Seq < ask.Seq
	}
	return s.Kind == record.ToolCall && s.Seq > ask.Seq && mayBeSameWork(newDeed(record.ToolCall, ask), newDeed(record.ToolCall, s))
}
