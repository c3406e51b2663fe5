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

// RecordTurn writes what the transcript's new part says of model calls, of decisions and of how each call ended. The
// steps are the observation's source's, and have no content. After a failure, their keys let the next hook try again.
func (t Transcript) RecordTurn(ctx context.Context, o source.Observation, write func(context.Context, source.Observation) error) error {
	patience := turnPatience
	if deadline, limited := ctx.Deadline(); limited {
		patience = min(patience, time.Until(deadline)/2) // the rest is for the hook's own step
	}
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	if o.Source == source.CopilotHook && copilot.IsTranscript(t.Path) {
		t.awaitEndOfTurn(ctx)
	}
	for _, t.Path = range t.withSubagents(o) {
		steps, end, err := t.readTurn(ctx, o)
		if errors.Is(err, errNoTranscript) {
			continue
		}
		for some := range slices.Chunk(steps, maxSteps) {
			if err := write(ctx, source.Observation{Source: o.Source, Session: o.Session, Steps: some}); err != nil {
				return err
			}
		}
		t.saveMark(mark{Offset: end})
		if err != nil {
			return err
		}
	}
	return nil
}

// awaitEndOfTurn gives Copilot CLI a moment to write what it still holds, which after a short first turn is
// the whole file. What comes later is for the next hook.
func (t Transcript) awaitEndOfTurn(ctx context.Context) {
	const patience, pause = 2 * time.Second, 20 * time.Millisecond
	for start := time.Now(); time.Since(start) < patience && ctx.Err() == nil; time.Sleep(pause) {
		if copilot.HasEndOfTurn(t.tail()) {
			return
		}
	}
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

// readTurn returns the steps of the part that no hook has read, and where that ends.
func (t Transcript) readTurn(ctx context.Context, o source.Observation) (_ []source.Step, end int64, err error) {
	kept := turn{session: o.Session, calls: map[string]source.Step{}}
	var reader source.FileReader
	number := 0
	read := func(line []byte) error {
		number++
		return reader.Line(usertext.Line{Number: number, Text: slices.Clone(line)})
	}
	// The first line names the session.
	_, err = t.eachLine(ctx, 0, func(line []byte, _ bool) error {
		if reader = t.readerFor(line, kept.take); reader == nil {
			return errNoTranscript
		}
		return errors.Join(read(line), errEnough)
	})
	if !errors.Is(err, errEnough) {
		return nil, 0, errNoTranscript
	}
	end, err = t.eachLine(ctx, t.loadMark().Offset, func(line []byte, isFirst bool) error {
		if isFirst {
			return nil
		}
		return read(line)
	})
	_, endErr := reader.End()
	return kept.steps, end, errors.Join(err, endErr)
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
