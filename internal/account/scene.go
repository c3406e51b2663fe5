package account

import (
	"cmp"
	"slices"

	"github.com/deedlog/deedlog/internal/source"
	"github.com/deedlog/deedlog/record"
)

// A scene is the steps that are listed under one session, and the deeds that they make.
type scene struct {
	id    string
	steps []*Step // that have their details, in order of time
	// erased and withheld count the other steps by kind.
	erased, withheld map[string]uint64
	deeds            []*Deed
	// typed are the calls among them that typed a line into a shell, in the order in which they began.
	typed []*Deed
	// heldBy has the calls that the client's own sources show inside each script, by its id.
	heldBy map[string][]*Deed
	// lostHooks are the hooks' steps that have lost their details.
	lostHooks []*Step
	// installations are those that have a lane of their own. They are few, so that joining the lanes takes linear time.
	installations []string

	// active has the parties that sent a prompt or a model call, and so do more than speak of calls.
	active map[party]bool
	// prompted has those of them that sent a prompt.
	prompted map[party]bool
	// patron is the owner whose session the trusted steps are about, and patronStep is one of that owner's.
	patron     party
	patronStep *Step
	// patronShares is set once one of the patron's deeds has been found among the trusted steps.
	patronShares bool
}

func scenesOf(steps []*Step) (scenes []*scene) {
	for _, members := range groupBy(steps, func(s *Step) string { return s.Session }) {
		sc := &scene{id: members[0].Session, active: map[party]bool{}, prompted: map[party]bool{}}
		for _, s := range members {
			sc.take(s)
		}
		scenes = append(scenes, sc)
	}
	return scenes
}

func (sc *scene) take(s *Step) {
	if s.Bare {
		lost := &sc.withheld
		if s.ErasedBy != 0 {
			lost = &sc.erased
		}
		if *lost == nil {
			*lost = map[string]uint64{}
		}
		(*lost)[string(s.Kind)]++
		if s.channel == source.Hook {
			sc.lostHooks = append(sc.lostHooks, s)
		}
		return
	}
	sc.steps = append(sc.steps, s)
	sc.takeInstallation(s)
	if s.Kind == record.Prompt || s.Kind == record.LLMCall {
		sc.active[s.party] = true
	}
	if s.Kind == record.Prompt {
		sc.prompted[s.party] = true
	}
}

func (sc *scene) takeInstallation(s *Step) {
	switch {
	case s.installation == "", s.installation == passedOn, slices.Contains(sc.installations, s.installation):
	case len(sc.installations) < lookBack:
		sc.installations = append(sc.installations, s.installation)
	default:
		s.installation = ""
	}
}

func (sc *scene) join() {
	sc.nest()
	sc.dropSubstitutes()
	sc.endProcesses()
	sc.findPatron()
	calls := sc.crossCheck(sc.withoutWrappers(sc.joinCalls()))
	sc.deeds = slices.Concat(calls, sc.joinPrompts(), sc.joinModelCalls())
}

// findPatron picks the owner who shares the most ids with the trusted steps, and of equals the one who came first.
func (sc *scene) findPatron() {
	idOf := func(s *Step) string { return cmp.Or(s.CallID, s.requestID, s.promptID) }
	parties := groupBy(sc.steps, func(s *Step) party { return s.party })
	if len(parties) < 2 {
		return
	}
	trustedIDs := map[string]bool{}
	for _, s := range sc.steps {
		if s.party == trusted && idOf(s) != "" {
			trustedIDs[idOf(s)] = true
		}
	}
	most := -1
	for _, steps := range parties {
		owner := steps[0].party
		if owner == trusted {
			continue
		}
		var shared []string
		for _, s := range steps {
			if trustedIDs[idOf(s)] && (s.Kind == record.ToolCall || sc.active[owner]) {
				shared = append(shared, idOf(s))
			}
		}
		n := len(distinct(shared))
		earliest := slices.MinFunc(steps, func(a, b *Step) int { return cmp.Compare(a.Seq, b.Seq) })
		if n > most || n == most && earliest.Seq < sc.patronStep.Seq {
			most = n
			sc.patron = owner
			sc.patronStep = earliest
		}
	}
}

// dropSubstitutes leaves out the steps that count only in place of better ones, where those are there.
func (sc *scene) dropSubstitutes() {
	if !slices.ContainsFunc(sc.steps, func(s *Step) bool { return s.isStandIn || s.isFromProgress }) {
		return
	}
	type original struct {
		party party
		id    string
	}
	hasLogs := map[party]bool{}
	mayHavePrompts := map[party]bool{} // which the gateway has not
	originals := map[original]bool{}
	for _, s := range sc.steps {
		if !s.IsSpan() && s.Kind != record.Other && s.channel != source.Proxy {
			hasLogs[s.party] = true
			mayHavePrompts[s.party] = mayHavePrompts[s.party] || !s.isRelayed()
		}
		if s.isLine() && !s.isFromProgress {
			originals[original{s.party, s.sourceID}] = true
			originals[original{s.party, s.responseID}] = s.responseID != ""
		}
	}
	sc.steps = slices.DeleteFunc(sc.steps, func(s *Step) bool {
		hasOriginal := originals[original{s.party, s.sourceID}] || originals[original{s.party, s.responseID}]
		hasBetter := hasLogs
		if s.Kind == record.Prompt {
			hasBetter = mayHavePrompts
		}
		s.isSecond = s.isFromProgress && hasOriginal || s.isStandIn && (hasBetter[s.party] || hasBetter[trusted])
		return s.isSecond
	})
}
