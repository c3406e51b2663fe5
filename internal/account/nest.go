package account

import "github.com/deedlog/deedlog/internal/source"

// nest counts the agents above each step of a session. A trace has done so by its spans.
func (sc *scene) nest() {
	starter := map[string]string{} // by subagent
	for _, s := range sc.steps {
		if _, known := starter[s.subagent]; s.subagent != "" && !known {
			starter[s.subagent] = s.Agent
		}
	}
	const deepest = 8 // which also ends a cycle
	for _, s := range sc.steps {
		if s.Source == source.OTLP {
			continue
		}
		s.StartedBy = starter[s.Agent]
		for agent := s.Agent; agent != "" && s.Depth < deepest; agent = starter[agent] {
			s.Depth++
		}
	}
}
