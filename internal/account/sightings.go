package account

import (
	"cmp"
	"slices"
	"time"

	"github.com/deedlog/deedlog/internal/source"
)

// The hooks of Copilot CLI and Gemini CLI name no call. Nor do Gemini CLI's log events and Cursor's transcripts. This file
// gives what such a source saw to the calls that other sources have.

// withSightings returns the calls, with those of the sightings that are not among them.
func (sc *scene) withSightings(calls, sightings []*Deed) []*Deed {
	isOfSuchClient := func(d *Deed) bool {
		first := d.Steps[0]
		return first.client != nil && (first.client.LacksCallIDs || first.isOf(source.Cursor))
	}
	calls = append(calls, those(sightings, func(d *Deed) bool { return !isOfSuchClient(d) })...)
	gone := map[*Deed]bool{}
	for _, seen := range groupBy(those(sightings, isOfSuchClient), func(d *Deed) lane { return d.Steps[0].lane() }) {
		speaker := seen[0].Steps[0]
		sortByStart(seen)
		// Its own party's calls come first. Only then may the host speak of an owner's, or an owner take up the host's.
		own := those(calls, func(d *Deed) bool { return !gone[d] && d.party == speaker.party && d.isOfProduct(speaker.Product()) })
		for sighting, call := range align(own, seen) {
			call.absorb(sighting)
			gone[sighting] = true
		}
		others := those(calls, func(d *Deed) bool {
			mayMeet := d.party != speaker.party && (d.party == trusted || speaker.party == trusted)
			return !gone[d] && mayMeet && d.isOfProduct(speaker.Product())
		})
		for sighting, call := range align(others, those(seen, func(d *Deed) bool { return !gone[d] })) {
			if call.party == trusted {
				sc.meet(sighting, call, gone)
			} else {
				sc.meet(call, sighting, gone)
			}
		}
		calls = append(calls, seen...)
	}
	return withAsksWithoutID(those(calls, func(d *Deed) bool { return !gone[d] }))
}

// withAsksWithoutID joins the calls to which a model gave no id, so that the gateway and the client each made one up.
func withAsksWithoutID(calls []*Deed) []*Deed {
	asked := those(calls, func(d *Deed) bool {
		ask := askedIn(d.Steps)
		return ask != nil && ask.isInUnnamedSession() && !source.IsUniqueID(ask.CallID) && !d.isReported()
	})
	gone := map[*Deed]bool{}
	for _, own := range groupBy(asked, func(d *Deed) party { return d.party }) {
		client, isKnown := source.Named(own[0].Steps[0].Product())
		if !isKnown || !client.LacksCallIDs {
			continue
		}
		reported := those(calls, func(d *Deed) bool {
			return d.party == own[0].party && askedIn(d.Steps) == nil && d.isOfProduct(client.Product)
		})
		sortByStart(reported)
		for call, ask := range align(own, reported) {
			call.absorb(ask)
			gone[ask] = true
		}
	}
	return those(calls, func(d *Deed) bool { return !gone[d] })
}

func (d *Deed) isOfProduct(product string) bool {
	return d.has(func(s *Step) bool { return s.Product() == product })
}

// sortByStart goes by the record where a source gives the calls of one reply the same time.
func sortByStart(calls []*Deed) {
	slices.SortStableFunc(calls, func(a, b *Deed) int { return cmp.Or(a.began().Compare(b.began()), bySeq(a.Steps[0], b.Steps[0])) })
}

// A stretch is a time with both its ends.
type stretch struct{ from, until time.Time }

func (i stretch) overlaps(other stretch, slack time.Duration) bool {
	return i.from.Sub(other.until) <= slack && other.from.Sub(i.until) <= slack
}

// A placed call has the time in which it was under way.
type placed struct {
	*Deed
	// stated is by its own steps, if they have times, and recorded by the ledger's clock.
	stated, recorded stretch
	isDated          bool
	// isOnlyAsked is set if the gateway alone has it, whose clock is the ledger's.
	isOnlyAsked bool
	outcome     string
}

func place(calls []*Deed) (all []placed) {
	for _, d := range calls {
		p := placed{Deed: d, isOnlyAsked: !d.isReported(), outcome: outcomeOf(d.Steps)}
		// Cursor's transcripts give a call the minute of its prompt.
		p.isDated = d.has(func(s *Step) bool { return s.StatedTime != "" && (!s.isOf(source.Cursor) || !s.isFromTranscript()) })
		_, end := d.Span()
		p.stated = stretch{d.began(), end}
		p.recorded = stretch{slices.MinFunc(d.Steps, bySeq).RecordedAt, slices.MaxFunc(d.Steps, bySeq).RecordedAt}
		// A hook is run as soon as the call is taken up. Any other source may have been read while the call waited.
		if !d.has((*Step).endsCall) && d.firstHook() == nil {
			p.stated.until = p.stated.until.Add(longestWait)
			p.recorded.until = p.recorded.until.Add(longestWait)
		}
		all = append(all, p)
	}
	return all
}

func (p placed) wasUnderWayWith(sighting placed, slack time.Duration) bool {
	if !p.isDated || !sighting.isDated {
		return true
	}
	return p.stated.overlaps(sighting.stated, slack) || p.isOnlyAsked && p.recorded.overlaps(sighting.recorded, slack)
}

// A likeness says how alike a call and a sighting must be.
type likeness struct {
	isSame func(call, sighting placed) bool
	slack  time.Duration
}

// likenesses are tried in turn, the surest first. Order alone decides last, since a client may run the hooks of parallel calls at once.
var likenesses = []likeness{
	{haveSameInputAndEnd, 0},
	{haveSameInput, 0},
	{haveSameInput, clockSlack},
	{endedAlike, 0},
	{didAlike, 0},
	{endedAlike, clockSlack},
	{didAlike, clockSlack},
}

// align returns the call of each sighting that has one. That is the first which is free, was under way, and is like it.
func align(calls, seen []*Deed) map[*Deed]*Deed {
	if len(calls) == 0 || len(seen) == 0 {
		return nil
	}
	sortByStart(calls)
	known, sightings := place(calls), place(seen)
	pairs := map[*Deed]*Deed{}
	taken := map[*Deed]bool{}
	for _, like := range likenesses {
		free := slices.DeleteFunc(slices.Clone(known), func(p placed) bool { return taken[p.Deed] })
		for _, sighting := range those(sightings, func(p placed) bool { return pairs[p.Deed] == nil }) {
			free = withoutOver(free, sighting, taken)
			near := free[:min(len(free), lookBack*lookBack)]
			at := slices.IndexFunc(near, func(p placed) bool {
				return !taken[p.Deed] && p.wasUnderWayWith(sighting, like.slack) && like.isSame(p, sighting)
			})
			if at >= 0 {
				pairs[sighting.Deed] = near[at].Deed
				taken[near[at].Deed] = true
			}
		}
	}
	return pairs
}

// withoutOver drops from the first few calls those that are taken, or that were over before a sighting and so before all later ones.
func withoutOver(calls []placed, sighting placed, taken map[*Deed]bool) []placed {
	start := min(len(calls), lookBack*lookBack)
	for _, p := range slices.Backward(calls[:start]) {
		isOver := p.stated.until.Before(sighting.stated.from) && !p.wasUnderWayWith(sighting, clockSlack)
		if p.isOnlyAsked {
			isOver = isOver && p.recorded.until.Before(sighting.recorded.from)
		}
		if !isOver && !taken[p.Deed] {
			start--
			calls[start] = p
		}
	}
	return calls[start:]
}

func haveSameInput(call, sighting placed) bool {
	return sameTool(call.Name, sighting.Name) && sighting.Steps[0].hasInputOf(call.Deed)
}

func haveSameInputAndEnd(call, sighting placed) bool {
	return call.outcome == sighting.outcome && haveSameInput(call, sighting)
}

func endedAlike(call, sighting placed) bool {
	return call.outcome == sighting.outcome && didAlike(call, sighting)
}

func didAlike(call, sighting placed) bool { return mayBeSameWork(call.Deed, sighting.Deed) }

// mayBeSameWork is false if two calls have other tools, or if one names a program or a file that the other should and does not.
func mayBeSameWork(a, b *Deed) bool {
	if !sameTool(a.Name, b.Name) {
		return false
	}
	folder := folderOf(slices.Concat(a.Steps, b.Steps))
	return !workOf(a.Steps, folder).spelledAlike().contradicts(workOf(b.Steps, folder).spelledAlike())
}
