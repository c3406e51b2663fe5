package account

import (
	"strconv"

	"github.com/deedlog/deedlog/internal/source"
	"github.com/deedlog/deedlog/record"
)

// The steps that add to the model call before them. An import makes them when it reads the rest of a reply.
const (
	tokenUsage    = "token_usage"
	callContinued = "llm_call_continued"
)

func (s *Step) addsToModelCall() bool {
	return s.isFromTranscript() && s.Kind == record.Other && (s.Name == tokenUsage || s.Name == callContinued)
}

func (sc *scene) joinModelCalls() []*Deed {
	steps := those(sc.steps, func(s *Step) bool {
		return s.Kind == record.LLMCall && (!s.isWrapper || s.foldsIn != nil) || s.addsToModelCall()
	})
	return sc.joinRequests(steps, modelCallsInLane, pairing{
		ids: []func(*Step) string{
			func(s *Step) string { return s.requestID },
			func(s *Step) string { return s.responseID },
			(*Step).openCodesReply,
		},
		likenesses: []func(*Deed) string{inputSizeOf, clientOf},
		mayBeOne:   mayBeOneModelCall,
	})
}

// openCodesReply returns the id that both OpenCode's plugin and its history have for a request.
func (s *Step) openCodesReply() string {
	if s.isOf(source.OpenCode) {
		return s.sourceID
	}
	return ""
}

func tokensOf(d *Deed) (t tokens) {
	for _, s := range d.Steps {
		t = t.largest(s.tokens)
	}
	return t
}

func inputSizeOf(d *Deed) string {
	if input := tokensOf(d).input; input > 0 {
		return strconv.FormatUint(input, 10)
	}
	return ""
}

func mayBeOneModelCall(a, b *Deed) bool {
	hasFailed := func(d *Deed) bool { return outcomeOf(d.Steps) == record.OutcomeError }
	inputA, inputB := tokensOf(a).input, tokensOf(b).input
	sizesFit := inputA == inputB || inputA == 0 || inputB == 0
	bothOfClients := clientOf(a) != "" && clientOf(b) != ""
	return sizesFit && hasFailed(a) == hasFailed(b) && (a.party == b.party || bothOfClients)
}

func modelCallsInLane(steps []*Step) (calls []*Deed) {
	callOf := map[*Step]*Deed{}
	byName := map[string]*Deed{} // by anything that a second record of a call would share
	latest := map[string]*Deed{} // by agent
	for _, s := range steps {
		if s.foldsIn != nil {
			continue
		}
		call := callAddedTo(latest[s.Agent], s)
		if reply := byName["response "+s.responseID]; reply != nil && s.Name == callContinued {
			call = reply
		}
		names := s.modelCallNames()
		for _, name := range names {
			if earlier := byName[name]; call == nil && earlier != nil && repeatsModelCall(s, earlier) {
				call = earlier
			}
		}
		switch {
		case call != nil:
			call.add(s)
		case s.Name == callContinued && s.Kind == record.Other:
			continue
		default:
			call = newDeed(record.LLMCall, s)
			calls = append(calls, call)
		}
		for _, name := range names {
			byName[name] = call
		}
		callOf[s] = call
		latest[s.Agent] = call
	}
	for _, s := range steps {
		if call := callOf[s.foldsIn]; call != nil {
			call.add(s)
		}
	}
	return calls
}

// callAddedTo returns the latest call if the step only adds to it. Counts that follow a call
// which has its own are of a call that left no other trace, as a compaction does.
func callAddedTo(latest *Deed, s *Step) *Deed {
	if latest == nil || !s.addsToModelCall() {
		return nil
	}
	if s.Name == callContinued || tokensOf(latest).isZero() {
		return latest
	}
	return nil
}

// modelCallNames returns what a copy of the step would have in common with it.
func (s *Step) modelCallNames() (names []string) {
	if s.responseID != "" {
		names = append(names, "response "+s.responseID)
	}
	if s.requestID != "" {
		names = append(names, "request "+s.requestID)
	}
	if s.IsSpan() {
		names = append(names, "span "+s.RecordedIn+" "+s.sourceID)
	}
	if s.isLine() && s.Kind == record.LLMCall {
		names = append(names, "line "+s.Name+" "+strconv.FormatInt(s.Time.UnixNano(), 10))
	}
	return names
}

// repeatsModelCall reports whether a step is a second record of a call with which it shares a name. A
// gateway may give every reply one id, so that alone proves nothing.
func repeatsModelCall(s *Step, call *Deed) bool {
	first := call.Steps[0]
	input := tokensOf(call).input
	sizesFit := input == s.tokens.input || input == 0 || s.tokens.input == 0
	hasOtherResponse := s.responseID != "" && first.responseID != "" && s.responseID != first.responseID
	switch {
	case s.isRelayed():
		return false
	case s.IsSpan() && s.sourceID == first.sourceID:
		return true
	case !sizesFit, hasOtherResponse:
		return false
	case s.requestID != "" && s.requestID == first.requestID:
		return true
	case s.channel == source.Telemetry:
		return overlaps(s, first)
	case s.isFromTranscript():
		// A tool's result may stand between two lines of a reply. A later request would have more input.
		const shortestRandomID = 20
		isRestOfReply := len(s.responseID) >= shortestRandomID && s.requestID == "" && input > 0 && input == s.tokens.input
		return isRestOfReply || s.sourceID == first.sourceID || s.Agent != first.Agent || s.addsToModelCall()
	}
	return false
}
