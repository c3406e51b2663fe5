package assess

import (
	"cmp"

	"github.com/deedlog/deedlog/internal/account"
	"github.com/deedlog/deedlog/record"
)

type agentKey struct{ session, agent string }

// A subagent is an agent that another has started.
type subagent struct {
	// kind is its type, such as "Explore", which only its start or its end names.
	kind     string
	madeCall bool
	// isTraced is set if its start, its end or the agent that started it is recorded.
	isTraced bool
}

func subagentsIn(group *account.Account) map[agentKey]subagent {
	subagents := map[agentKey]subagent{}
	for _, s := range group.Loose {
		if s.Kind == record.Subagent && s.Agent != "" {
			key := agentKey{s.Session, s.Agent}
			subagents[key] = subagent{kind: cmp.Or(subagents[key].kind, s.Name), isTraced: true}
		}
	}
	for _, d := range group.Deeds {
		key := agentKey{d.Session, d.Agent}
		for _, s := range d.Steps {
			agent, isKnown := subagents[key]
			isOfSubagent := s.Agent == d.Agent && (isKnown || s.Depth > 0)
			if !isOfSubagent || d.Kind == record.Prompt {
				continue
			}
			agent.madeCall = true
			agent.isTraced = agent.isTraced || s.StartedBy != ""
			subagents[key] = agent
		}
	}
	return subagents
}
