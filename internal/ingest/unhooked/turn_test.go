package unhooked

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/deedlog/deedlog/internal/source"
	"github.com/deedlog/deedlog/internal/source/sourcetest"
	. "github.com/deedlog/deedlog/internal/testkit"
)

// A copilotSession has a transcript that grows, by a second with each event.
type copilotSession struct {
	t *testing.T
	Transcript
	text string
	now  time.Time
}

func newCopilotSession(t *testing.T) *copilotSession {
	s := &copilotSession{t: t, now: time.Date(2026, 6, 2, 10, 0, 0, 0, time.UTC)}
	s.Transcript = Transcript{Path: filepath.Join(t.TempDir(), "events.jsonl"), Marks: t.TempDir()}
	s.add(`session.start {"sessionId":"s","context":{"cwd":"/w"}}`)
	return s
}

// add takes events as "TYPE DATA".
func (s *copilotSession) add(events ...string) {
	for _, event := range events {
		kind, data, _ := strings.Cut(event, " ")
		s.now = s.now.Add(time.Second)
		s.text += fmt.Sprintf(`{"type":%q,"data":%s,"id":"%d","timestamp":%q}`+"\n", kind, data, s.now.Unix(), s.now.Format(time.RFC3339))
	}
	OK(s.t, os.WriteFile(s.Path, []byte(s.text), 0o600))
}

// endTurn returns what a hook writes, if the ledger answers so.
func (s *copilotSession) endTurn(answer error) (string, error) {
	var steps []source.Step
	err := s.RecordTurn(s.t.Context(), source.Observation{Source: source.CopilotHook, Session: "s"}, s.now,
		func(_ context.Context, o source.Observation) error {
			steps = append(steps, o.Steps...)
			return answer
		})
	for _, step := range steps {
		Equal(s.t, len(step.Content), 0, "the number of a step's contents")
	}
	return sourcetest.Outline(steps, "program", "exit_code", "duration_ms"), err
}

func starts(id, command string) string {
	return fmt.Sprintf(`tool.execution_start {"toolCallId":%q,"toolName":"bash","arguments":{"command":%q}}`, id, command)
}

func exits(id string, code int) string {
	return fmt.Sprintf(`tool.execution_complete {"toolCallId":%q,"success":true,"shellExecution":{"exitCode":%d}}`, id, code)
}

func TestACallThatOutlastsATurnIsPassedOnWholeAndOnce(t *testing.T) {
	s := newCopilotSession(t)
	s.add(starts("a", "make"), starts("b", "ls"), exits("b", 0))
	Equal(t, Must(s.endTurn(nil)), "tool_result bash ok program=ls exit_code=0 duration_ms=1000", "the first turn")
	s.add(exits("a", 2))
	Equal(t, Must(s.endTurn(nil)), "tool_result bash error program=make exit_code=2 duration_ms=3000", "the second")
	Equal(t, Must(s.endTurn(nil)), "", "the session's end")
}

func TestATurnThatWasNotWrittenIsTriedAgain(t *testing.T) {
	s := newCopilotSession(t)
	s.add(starts("a", "ls"), exits("a", 0))
	tried, err := s.endTurn(errors.New("the disk is full"))
	Refused(t, err, "the disk is full")
	Equal(t, Must(s.endTurn(nil)), tried, "the steps of the next hook")
}

func TestATranscriptThatLagsIsReported(t *testing.T) {
	t.Parallel()
	s := newCopilotSession(t)
	s.add(starts("a", "ls"), exits("a", 0))
	s.now = s.now.Add(time.Second)
	written, err := s.endTurn(nil)
	Has(t, written, "program=ls")
	Refused(t, err, "has not written the end of the turn")
}
