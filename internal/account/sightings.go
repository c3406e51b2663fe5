package account

import (
	"slices"
	"time"

	"github.com/deedlog/deedlog/internal/source"
	"github.com/deedlog/deedlog/record"
)

// The hooks of Copilot CLI and Gemini CLI name no call, and nor do Cursor's transcripts. This file gives what such a
// source saw to the calls that other sources have. All of them list calls in the order in which the model asked.

// withSightings returns the calls, with those of the sightings that are not among them.
func (sc *scene) withSightings(calls, sightings []*Deed) []*Deed {
	isOfSuchClient := func(d *Deed) bool {
		first := d.Steps[0]
		lacksIDs := first.client != nil && (first.client.LacksCallIDs || first.isOf(source.Cursor))
		return lacksIDs && d.hasKind(record.ToolCall)
	}
	calls = append(calls, those(sightings, func(d *Deed) bool { return !isOfSuchClient(d) })...)
	gone := map[*Deed]bool{}
	for _, seen := range groupBy(those(sightings, isOfSuchClient), func(d *Deed) lane { return d.Steps[0].lane() }) {
		speaker := seen[0].Steps[0]
		sortByAsk(seen)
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
	return those(calls, func(d *Deed) bool { return !gone[d] })
}

func (d *Deed) isOfProduct(product string) bool {
	return d.has(func(s *Step) bool { return s.Product() == product })
}

// sortByAsk goes by the record where a source gives the calls of one reply the same time.
func sortByAsk(calls []*Deed) {
	slices.SortStableFunc(calls, func(a, b *Deed) int { return byTime(a.Steps[0], b.Steps[0]) })
}

// A placed call has the time in which another source can have seen it begin.
type placed struct {
	*Deed
	from, until time.Time
	isDated     bool
}

func place(calls []*Deed) (all []placed) {
	for _, d := range calls {
		p := placed{Deed: d, isDated: d.has(func(s *Step) bool { return s.StatedTime != "" })}
		p.from, p.until = d.Span()
		// A hook is run as soon as the call is taken up. Any other source may have been read while the call waited.
		if !d.has((*Step).endsCall) && d.firstHook() == nil {
			p.until = p.until.Add(longestWait)
		}
		all = append(all, p)
	}
	return all
}

func (p placed) overlaps(other placed, slack time.Duration) bool {
	return !p.isDated || !other.isDated || p.from.Sub(other.until) <= slack && other.from.Sub(p.until) <= slack
}

// align returns the call of each sighting that has one. That is the first which is free, was under way, and did the same.
// It goes through them several times, since equal inputs and times count for more than ones that only could be equal.
func align(calls, seen []*Deed) map[*Deed]*Deed {
	if len(calls) == 0 || len(seen) == 0 {
		return nil
	}
	sortByAsk(calls)
	known, sightings := place(calls), place(seen)
	pairs := map[*Deed]*Deed{}
	taken := map[*Deed]bool{}
	for _, isSame := range []func(call, sighting *Deed) bool{haveSameInput, mayBeSameWork} {
		for _, slack := range []time.Duration{0, clockSlack} {
			free := slices.DeleteFunc(slices.Clone(known), func(p placed) bool { return taken[p.Deed] })
			for _, sighting := range sightings {
				free = withoutOver(free, sighting, taken)
				near := free[:min(len(free), lookBack*lookBack)]
				at := slices.IndexFunc(near, func(p placed) bool {
					return pairs[sighting.Deed] == nil && !taken[p.Deed] && p.overlaps(sighting, slack) && isSame(p.Deed, sighting.Deed)
				})
				if at >= 0 {
					pairs[sighting.Deed] = near[at].Deed
					taken[near[at].Deed] = true
				}
			}
		}
	}
	return pairs
}

// withoutOver drops from the first few calls those that are taken, or that were over before a sighting and so before all later ones.
func withoutOver(calls []placed, sighting placed, taken map[*Deed]bool) []placed {
	start := min(len(calls), lookBack*lookBack)
	for _, p := range slices.Backward(calls[:start]) {
		isOver := p.isDated && sighting.isDated && sighting.from.Sub(p.until) > clockSlack
		if !isOver && !taken[p.Deed] {
			start--
			calls[start] = p
		}
	}
	return calls[start:]
}

func haveSameInput(call, sighting *Deed) bool {
	return sameTool(call.Name, sighting.Name) && sighting.Steps[0].hasInputOf(call)
}

// mayBeSameWork is false if two calls have other tools, or if one names a program or a file that the other should and does not.
func mayBeSameWork(a, b *Deed) bool {
	if !sameTool(a.Name, b.Name) {
		return false
	}
	folder := folderOf(slices.Concat(a.Steps, b.Steps))
	return !workOf(a.Steps, folder).spelledAlike().contradicts(workOf(b.Steps, folder).spelledAlike())
}
