package account

import (
	"slices"

	"github.com/deedlog/deedlog/internal/source"
)

// endProcesses gives a command that went on the exit code that a later call has fetched. Log events come one
// at a time, so their reader cannot.
func (sc *scene) endProcesses() {
	type process struct {
		lane      lane
		agent, id string
	}
	started := map[process]*Step{}
	for _, s := range those(sc.steps, func(s *Step) bool { return s.process != "" && s.channel == source.Telemetry }) {
		key := process{s.lane(), s.Agent, s.process}
		start := started[key]
		switch {
		case s.IsInterim():
			started[key] = s
		case start != nil && s.ExitCode != nil:
			end := *s
			end.Name, end.CallID, end.joinID = start.Name, start.CallID, start.joinID
			end.Status = "" // so that the exit code tells
			end.Program, end.Paths, end.Shape = "", nil, nil
			s.ExitCode = nil
			sc.steps = append(sc.steps, &end)
			delete(started, key)
		}
	}
	slices.SortStableFunc(sc.steps, byTime)
}
