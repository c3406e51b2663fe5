package unhooked

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/deedlog/deedlog/internal/source"
	"github.com/deedlog/deedlog/internal/source/claude"
)

// The limits on one hook's reading. The next one goes on from there.
const (
	decisionPatience = 500 * time.Millisecond
	maxSteps         = 500
)

var errEnough = errors.New("that is enough for one hook")

// WithDecisions has an observation of Claude Code's written with a step for each decision in the transcript's new part.
// It returns only the error of write: a transcript that cannot be read must not cost the hook's own step.
func (t Transcript) WithDecisions(ctx context.Context, o source.Observation, write func(source.Observation) error) error {
	limited, cancel := context.WithTimeout(ctx, decisionPatience)
	defer cancel()
	var decisions []source.Step
	end, err := t.eachLine(limited, t.loadMark().Offset, func(line []byte, _ int64) error {
		if len(decisions) >= maxSteps {
			return errEnough
		}
		decisions = append(decisions, claude.DecisionsIn(line, o.Session)...)
		return nil
	})
	if errors.Is(err, errNoTranscript) {
		return write(o)
	}
	o.Steps = slices.Concat(decisions, o.Steps)
	if err := write(o); err != nil {
		return err
	}
	// After a crash before this, the steps' keys keep them from being recorded twice.
	t.saveMark(mark{Offset: end})
	return nil
}
