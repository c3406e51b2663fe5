package account

import (
	"slices"

	"github.com/deedlog/deedlog/internal/source"
	"github.com/deedlog/deedlog/record"
)

// This file is the rule that no one speaks for another. An owner's call takes steps from the host
// and the relays, and from nobody else. What other owners say stands beside it.

// callsAcrossParties returns the calls among those that several parties have under one id.
func (sc *scene) callsAcrossParties(byParty [][]*Deed) []*Deed {
	if len(byParty) == 1 {
		return byParty[0]
	}
	var ofTrusted []*Deed
	var ofOwners [][]*Deed
	for _, calls := range byParty {
		if calls[0].party == trusted {
			ofTrusted = calls
		} else {
			ofOwners = append(ofOwners, calls)
		}
	}

	gone := map[*Deed]bool{}
	for _, own := range ofOwners {
		for i, match := range matchCalls(own, ofTrusted) {
			if match.call != nil {
				sc.meet(match.call, ofTrusted[i], gone)
			}
		}
	}
	for _, speaker := range ofOwners[:min(len(ofOwners), lookBack)] {
		for _, listener := range byParty {
			if listener[0].party != speaker[0].party {
				sc.placeBeside(listener, speaker, gone)
			}
		}
	}
	return those(slices.Concat(byParty...), func(d *Deed) bool { return !gone[d] })
}

// meet settles which of an owner's deed and a trusted one stands for both. It marks the other as gone.
func (sc *scene) meet(own, ofTrusted *Deed, gone map[*Deed]bool) {
	onlySpeaksOfIt := own.Kind == record.ToolCall && !sc.isMadeBySender(own)
	switch {
	case onlySpeaksOfIt && ofTrusted.showsCall(), ofTrusted.isSomeoneElses(own):
		gone[own] = true
	case own.party == sc.patron:
		own.absorb(ofTrusted)
		gone[ofTrusted] = true
		sc.patronShares = true
	default:
		// Another owner takes nothing from the patron by claiming it too.
		own.absorb(ofTrusted)
		ofTrusted.takenBy = append(ofTrusted.takenBy, own.party)
		gone[ofTrusted] = gone[ofTrusted] || !ofTrusted.has((*Step).isFromTranscript)
	}
}

func (s *Step) isFromTranscript() bool { return s.channel == source.Transcript }

// isSomeoneElses reports whether a trusted deed has a maker who is not the owner that claims it too.
func (d *Deed) isSomeoneElses(claim *Deed) bool {
	if !d.hasKind(d.Kind) {
		return false
	}
	if user := d.first((*Step).namedUser); user != "" {
		return partyOf(user) != claim.party
	}
	if claim.has(func(s *Step) bool { return s.isRelayed() && s.Kind == d.Kind }) {
		return false // the server itself saw the model answer that owner
	}
	isFirstHand := func(s *Step) bool {
		return s.Kind == d.Kind && (s.channel == source.Hook || s.channel == source.Unlisted)
	}
	claimIsOfClient := claim.has(func(s *Step) bool { return s.channel != source.Unlisted })
	isSpanOfProgram := func(s *Step) bool { return s.Kind == record.ToolCall && s.Source == source.OTLP && !s.namesAClient() }
	return d.has(isFirstHand) || d.has((*Step).isFromTranscript) && !claimIsOfClient || d.has(isSpanOfProgram) && claim.rewrites(d)
}

// rewrites reports whether a call would read otherwise with the steps of this one.
func (d *Deed) rewrites(other *Deed) bool {
	joined := slices.Concat(d.Steps, other.Steps)
	outcome := outcomeOf(other.Steps)
	changesOutcome := outcome != record.OutcomeUnknown && outcome != outcomeOf(joined)
	deniesIt := outcome != record.OutcomeDenied && d.has(func(s *Step) bool { return s.verdict() == record.Deny })
	return changesOutcome || deniesIt || disagreeOnWorkOrDecision(joined, folderOf(joined))
}

// isMadeBySender reports whether a call's sender made it, and does not just speak of it. A client's log
// events have only decisions and results, so there the sender's other deeds tell.
func (sc *scene) isMadeBySender(call *Deed) bool {
	return call.has(func(s *Step) bool {
		isCall := s.Kind == record.ToolCall || s.Kind == record.ToolResult && s.installation == passedOn
		return s.party == call.party && (isCall || s.channel == source.Telemetry && sc.active[s.party])
	})
}

// placeBeside shows what one owner says beside the calls of another party.
func (sc *scene) placeBeside(calls, said []*Deed, gone map[*Deed]bool) {
	for i, match := range matchCalls(calls, said) {
		if match.call == nil {
			continue
		}
		statement := said[i]
		match.call.beside = append(match.call.beside, those(statement.Steps, func(s *Step) bool { return s.party == statement.party })...)
		// Whoever was prompted in the session may have recorded only the end of a call, and keeps it.
		if !sc.isMadeBySender(statement) && !sc.prompted[statement.party] && sc.isMadeBySender(match.call) {
			gone[statement] = true
		}
	}
}
