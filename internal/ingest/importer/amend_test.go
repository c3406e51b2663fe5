package importer

import (
	"fmt"
	"maps"
	"strings"
	"testing"

	"github.com/deedlog/deedlog/internal/source"
	. "github.com/deedlog/deedlog/internal/testkit"
	"github.com/deedlog/deedlog/record"
)

// readings returns three lines as the first release read them, and as they should be read.
func readings(from string) (first, right []source.Step) {
	step := func(key string, kind record.Kind) source.Step {
		s := source.NewStep(kind, "")
		s.Source, s.Session, s.Key = from, "s", key
		s.Commit("source", []byte(key))
		return s
	}
	added, corrected := step("added", record.ToolCall), step("b", record.Other)
	added.IsAddition = true
	corrected.Was = record.Prompt
	first = []source.Step{step("a", record.Prompt), step("b", record.Prompt), step("c", record.LLMCall)}
	return first, []source.Step{first[0], added, corrected, first[2]}
}

// offer imports the steps as those of one file.
func (f *fixture) offer(to Target, steps []source.Step) *importer {
	im := newImporter(to, Options{})
	OK(f.t, im.startComparing(f.t.Context()))
	im.file = fileReadings{path: "a.jsonl", byThread: map[thread]*reading{}}
	for _, s := range steps {
		OK(f.t, im.add(f.t.Context(), s))
	}
	OK(f.t, im.flush(f.t.Context()))
	im.readings = im.file.all
	OK(f.t, im.recordEdits(f.t.Context()))
	Equal(f.t, fmt.Sprint(im.summary.Edited), "[]", "the edited files")
	return im
}

func TestAnEarlierReadingIsAmendedOnce(t *testing.T) {
	for _, c := range []struct {
		from   string
		served bool
	}{{source.ClaudeTranscript, false}, {source.ClaudeTranscript, true}, {"otlp", false}} {
		f := newFixture(t)
		to := f.local()
		if c.served {
			to = f.serve()("ana")
		}
		first, right := readings(c.from)
		for _, steps := range [][]source.Step{first, right, right, first} {
			f.offer(to, steps)
		}
		Equal(t, f.outline(), "prompt, prompt, llm_call, tool_call, other", fmt.Sprint("the steps of ", c))
		Equal(t, string(f.steps()[4].Attrs), `{"replaces":"prompt"}`, "the correction's attrs")
	}
}

func TestARightReadingNeedsNoCorrection(t *testing.T) {
	f := newFixture(t)
	_, right := readings(source.ClaudeTranscript)
	f.offer(f.local(), right)
	f.offer(f.local(), right)
	Equal(t, f.outline(), "prompt, tool_call, other, llm_call", "the steps")
}

func TestAnErasedSessionIsNotAmended(t *testing.T) {
	for _, from := range []string{source.ClaudeTranscript, "otlp"} {
		f := newFixture(t)
		ana := f.serve()("ana")
		first, right := readings(from)
		f.offer(ana, first)
		Must(f.ledger.Erase(t.Context(), "default", record.EraseOptions{Scope: record.Scope{Session: "s"}}))
		Equal(t, f.offer(ana, right).summary.Steps, 0, "the new steps")
		Equal(t, f.offer(ana, right[1:]).summary.Steps, 0, "the new steps of a file that starts with an addition")
	}
}

func TestAnEarlierImportGetsTheShapesOfItsCommands(t *testing.T) {
	var first, right []source.Step
	for _, command := range []string{"cd app && rm -r reports", "pwd"} {
		old := source.NewStep(record.ToolCall, "Bash")
		old.Source, old.Session, old.Key = source.ClaudeTranscript, "s", command
		old.Commit("source", []byte(command))
		s := old
		s.Attrs, s.Content = map[string]any{}, maps.Clone(old.Content)
		s.Runs(command)
		first, right = append(first, old), append(right, s)
	}
	f := newFixture(t)
	f.offer(f.local(), first)
	Equal(t, f.offer(f.local(), right).summary.Steps, 1, "the corrections")
	Equal(t, f.steps()[2].Detail(), "cd, rm: app/reports", "what the correction says")
	Equal(t, f.offer(f.local(), right).summary.Steps, 0, "the steps of a further import")

	fresh := newFixture(t)
	fresh.offer(fresh.local(), right)
	Equal(t, fresh.offer(fresh.local(), right).summary.Steps, 0, "the corrections of steps that have their shapes")

	erased := newFixture(t)
	erased.offer(erased.local(), first)
	Must(erased.ledger.Erase(t.Context(), "default", record.EraseOptions{Scope: record.Scope{Session: "s"}}))
	Equal(t, erased.offer(erased.local(), right).summary.Steps, 0, "the corrections in an erased session")
}

func TestNewTelemetryGetsItsAdditionsThroughAServer(t *testing.T) {
	f := newFixture(t)
	_, right := readings("otlp")
	im := f.offer(f.serve()("ana"), right)
	Equal(t, fmt.Sprint(im.summary.Steps, im.unamended), "4 false", "the steps, and whether any was left out")
}

func TestLinesOfUnknownTypesAreCounted(t *testing.T) {
	sum := newFixture(t).text(session + strings.Repeat(`{"type":"novel","sessionId":"s"}`+"\n", 2) + line("newer", "5", `"a":1`))
	Equal(t, sum.UnknownText(), "3 lines were of a type that this release does not know: newer (1), novel (2).", "the text")
}

func TestAnEditIsNoCorrection(t *testing.T) {
	f := newFixture(t)
	f.text(session)
	sum := f.text(swap(session, `Exit code 2\nno file`, "Permission to use Bash has been denied."))
	Equal(t, len(sum.Edited), 1, "the edited files")
	Equal(t, f.outline(), "prompt, llm_call model, tool_call Bash, tool_result Bash error, other transcript_edited", "the steps")
}
