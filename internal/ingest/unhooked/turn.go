package unhooked

import (
	"context"
	"errors"
	"io"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/deedlog/deedlog/internal/source"
	"github.com/deedlog/deedlog/internal/source/copilot"
	"github.com/deedlog/deedlog/internal/source/gemini"
	"github.com/deedlog/deedlog/internal/source/history"
	"github.com/deedlog/deedlog/internal/sys/usertext"
	"github.com/deedlog/deedlog/record"
)

// Copilot CLI and Gemini CLI tell their hooks no call's id, no refusal and no request to a model.

// turnPatience bounds one hook's reading and writing. The next hook tries again.
const turnPatience = 10 * time.Second

// A Writer records steps.
type Writer func(context.Context, source.Observation) error

// RecordTurn writes what the transcript's new part says of model calls, of decisions and of how each call ended. The
// steps are the observation's source's, and have no content. After a failure, their keys let the next hook try again.
func (t Transcript) RecordTurn(ctx context.Context, o source.Observation, ended time.Time, write Writer) error {
	patience := turnPatience
	if deadline, limited := ctx.Deadline(); limited {
		patience = min(patience, time.Until(deadline)/2) // the rest is for the hook's own step
	}
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	var late error
	if o.Source == source.CopilotHook && copilot.IsTranscript(t.Path) {
		late = t.await(ctx, ended)
	}
	for _, t.Path = range t.withSubagents(o) {
		if err := t.recordNewPart(ctx, o, write); err != nil && !errors.Is(err, errNoTranscript) {
			return err
		}
	}
	return late
}

// recordNewPart reads from the last line at which nothing was under way, and writes the steps after the last that was written.
func (t Transcript) recordNewPart(ctx context.Context, o source.Observation, write Writer) error {
	before := t.loadMark()
	steps, rest, readErr := t.readFrom(ctx, before.Offset, o.Session)
	if errors.Is(readErr, errNoTranscript) {
		return readErr
	}
	after := mark{Offset: rest, LastKey: before.LastKey}
	if len(steps) > 0 {
		after.LastKey = steps[len(steps)-1].Key
	}
	written := slices.IndexFunc(steps, func(s source.Step) bool { return s.Key == before.LastKey })
	for some := range slices.Chunk(steps[written+1:], maxSteps) {
		if err := write(ctx, source.Observation{Source: o.Source, Session: o.Session, Steps: some}); err != nil {
			return err
		}
	}
	t.saveMark(after)
	return readErr
}

// await gives Copilot CLI a moment to write what it still holds, which after a short first turn is the whole file.
func (t Transcript) await(ctx context.Context, ended time.Time) error {
	const patience, pause = 2 * time.Second, 20 * time.Millisecond
	for start := time.Now(); time.Since(start) < patience && ctx.Err() == nil; time.Sleep(pause) {
		if copilot.ReachesTime(t.tail(), ended) {
			return nil
		}
	}
	return errors.New("the client has not written the end of the turn")
}

// tail returns the last bytes of the file, or none.
func (t Transcript) tail() []byte {
	const size = 1 << 20
	info, err := os.Stat(t.Path)
	if err != nil || !info.Mode().IsRegular() {
		return nil
	}
	f, err := os.Open(t.Path)
	if err != nil {
		return nil
	}
	defer f.Close()
	last, _ := io.ReadAll(io.NewSectionReader(f, max(info.Size()-size, 0), size)) // a part will do
	return last
}

// withSubagents returns the transcript's path, after those of the files that Gemini CLI has for each subagent.
func (t Transcript) withSubagents(o source.Observation) (paths []string) {
	if o.Source == source.GeminiHook && filepath.IsLocal(o.Session) {
		folder := filepath.Join(filepath.Dir(t.Path), o.Session)
		files, _ := os.ReadDir(folder) // most sessions have none
		for _, file := range files {
			paths = append(paths, filepath.Join(folder, file.Name()))
		}
	}
	return append(paths, t.Path)
}

// readFrom returns the steps from an offset on. rest is the end of the last line after which no call, request or
// command in the background was under way, since only from there can a reader tell how those end.
func (t Transcript) readFrom(ctx context.Context, offset int64, session string) (_ []source.Step, rest int64, err error) {
	kept := turn{session: session, calls: map[string]source.Step{}}
	var reader source.FileReader
	number := 0
	read := func(line []byte) error {
		number++
		return reader.Line(usertext.Line{Number: number, Text: slices.Clone(line)})
	}
	// The first line names the session.
	_, err = t.eachLine(ctx, 0, func(line []byte, _ int64) error {
		if reader = t.readerFor(line, kept.take); reader == nil {
			return errNoTranscript
		}
		return errors.Join(read(line), errEnough)
	})
	if !errors.Is(err, errEnough) {
		return nil, 0, errNoTranscript
	}
	isAtRest := func() bool {
		knowing, knows := reader.(interface{ IsAtRest() bool })
		return len(kept.calls) == 0 && (!knows || knowing.IsAtRest())
	}
	end, err := t.eachLine(ctx, offset, func(line []byte, start int64) error {
		if isAtRest() {
			rest = start
		}
		if start == 0 {
			return nil
		}
		return read(line)
	})
	if isAtRest() {
		rest = end
	}
	_, endErr := reader.End()
	return kept.steps, rest, errors.Join(err, endErr)
}

func (t Transcript) readerFor(firstLine []byte, emit func(source.Step) error) source.FileReader {
	switch {
	case copilot.IsHeader(firstLine):
		return copilot.NewReader(emit)
	case gemini.IsChat(firstLine):
		return gemini.NewReader(emit, gemini.PlaceOf(t.Path))
	}
	return nil
}

// A turn collects the steps that are worth a hook's recording.
type turn struct {
	session string
	calls   map[string]source.Step // that have had no result, by id
	steps   []source.Step
}

func (t *turn) take(s source.Step) error {
	switch {
	case s.Session != t.session:
	case s.Kind == record.ToolCall:
		t.calls[s.CallID] = s
	case s.Kind == record.ToolResult:
		t.keep(t.withItsCall(s))
	case s.Kind == record.LLMCall, s.Kind == record.Approval, s.Kind == record.Other && s.Name == history.TokenUsage:
		t.keep(s)
	}
	return nil
}

// withItsCall makes one step of a result and its call, which says what the hooks' own steps can be matched by.
func (t *turn) withItsCall(result source.Step) source.Step {
	whole, isKnown := t.calls[result.CallID]
	if !isKnown {
		return result
	}
	delete(t.calls, result.CallID)
	maps.Copy(result.Attrs, whole.Attrs)
	if took := result.Time.Sub(whole.Time); took > 0 && !whole.Time.IsZero() {
		result.Attrs["duration_ms"] = took.Milliseconds()
	}
	whole.Step = result.Step
	return whole
}

func (t *turn) keep(s source.Step) {
	s.Key = "transcript/" + s.Key
	s.Content = map[string][]byte{}
	s.Attrs["from_transcript"] = true
	t.steps = append(t.steps, s)
}
