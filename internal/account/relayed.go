package account

import (
	"slices"

	"github.com/deedlog/deedlog/internal/source"
	"github.com/deedlog/deedlog/record"
)

// The gateway is the one source that the agent does not control. This file tells its steps from others, and
// joins those that their ids alone do not.

// relayed has the attrs that only the gateway writes. The package source says what each means.
type relayed struct {
	AtProvider    source.Flag `json:"at_provider"`
	NotRun        source.Flag `json:"not_run"`
	HooksExpected source.Flag `json:"hooks_expected"`
	Internal      source.Flag `json:"internal"`
	Script        source.Text `json:"script"`
	Straight      source.Flag `json:"straight"`
	Computed      source.Flag `json:"computed"`
}

// unmarkedGateway is the source of a step whose sender has only called itself the gateway.
const unmarkedGateway = "self-named-gateway"

// takeMark makes a step the gateway's only if the server has marked it.
func (s *Step) takeMark(isMarked bool, attrs *storedAttrs) {
	switch {
	case isMarked:
		s.Source = source.ModelGateway
		s.channel = source.Gateway
		s.relayed = new(attrs.relayed)
	case s.channel == source.Gateway:
		s.Source = unmarkedGateway
		s.channel = source.Unlisted
	}
}

func (s *Step) isRelayed() bool { return s.relayed != nil }

// isAsk reports whether the step is a model's request for a call, as the gateway saw it.
func (s *Step) isAsk() bool { return s.isRelayed() && s.Kind == record.ToolCall }

// askedIn returns the first ask among a call's steps, or nil.
func askedIn(steps []*Step) *Step {
	if i := slices.IndexFunc(steps, (*Step).isAsk); i >= 0 {
		return steps[i]
	}
	return nil
}

// clientsSteps returns those that are not the gateway's.
func (d *Deed) clientsSteps() []*Step {
	if !d.has((*Step).isRelayed) {
		return d.Steps
	}
	return those(d.Steps, func(s *Step) bool { return !s.isRelayed() })
}

// isReported reports whether a source other than the gateway has the call.
func (d *Deed) isReported() bool {
	return d.has(func(s *Step) bool { return !s.isRelayed() && s.Kind != record.Other || s.Name == scriptCommand })
}

// withOtherTool makes one call of the two that a party has under one id, if the model asked for another tool than the client reports.
func withOtherTool(calls []*Deed) []*Deed {
	if len(calls) != 2 {
		return calls
	}
	for i, asked := range calls {
		reported := calls[1-i]
		if !asked.isReported() && !reported.has((*Step).isRelayed) {
			reported.absorb(asked)
			return []*Deed{reported}
		}
	}
	return calls
}

// withProvidersCalls joins the calls that ran at the provider with a transcript's, which has no id for them.
func withProvidersCalls(calls []*Deed) []*Deed {
	asked := those(calls, func(d *Deed) bool {
		ask := askedIn(d.Steps)
		return ask != nil && bool(ask.relayed.AtProvider) && !d.isReported()
	})
	reported := those(calls, func(d *Deed) bool {
		return !d.has(func(s *Step) bool { return s.CallID != "" || !s.isFromTranscript() })
	})
	sortDeeds(asked)
	sortDeeds(reported)
	pairs := pairing{
		likenesses: []func(*Deed) string{func(d *Deed) string { return d.Name }},
		mayBeOne:   func(a, b *Deed) bool { return a.party == b.party || b.party == trusted },
	}.pair(asked, reported)
	for _, d := range reported {
		if pairs[d] != nil {
			pairs[d].absorb(d)
		}
	}
	return those(calls, func(d *Deed) bool { return pairs[d] == nil })
}
