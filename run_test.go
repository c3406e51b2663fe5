package deedlog

import (
	"bytes"
	"errors"
	"strings"
	"sync"
	"testing"

	"github.com/deedlog/deedlog/internal/format"
	. "github.com/deedlog/deedlog/internal/testkit"
)

func (f *fixture) runs(tenant string) (runs []RunInfo) {
	for r, err := range f.Runs(ctx, tenant, RunFilter{}) {
		OK(f.t, err)
		runs = append(runs, r)
	}
	return runs
}

func TestARunsLife(t *testing.T) {
	for _, suite := range []string{"", "sha256"} {
		f := newFixture(t)
		run := Must(f.OpenRun(ctx, "acme", RunOptions{Session: "s1", Suite: suite}))
		_, err := run.Seal(ctx, "")
		Refused(t, err, "no step yet")
		Must(run.Add(ctx, Step{Kind: Prompt}, Step{Kind: ToolCall, Name: "Bash"}))
		f.closed(func() {})
		run = f.Run("acme", run.ID())
		Must(run.Add(ctx, Step{Kind: ToolResult}))
		Equal(t, f.verified(ExportOptions{}).Ranges["acme"].PartialRuns, 1, "the open runs")

		Must(run.Seal(ctx, "idle"))
		_, addErr := run.Add(ctx, Step{Kind: Other})
		_, sealErr := run.Seal(ctx, "")
		Equal(t, errors.Is(addErr, ErrSealed) && errors.Is(sealErr, ErrSealed), true, "ErrSealed")
		_, err = f.Run("beta", run.ID()).Add(ctx, Step{Kind: Other})
		Refused(t, err, "has no run 1")
		Equal(t, f.verified(ExportOptions{}).Ranges["acme"].SealedRuns, 1, "the sealed runs")
		info := f.runs("acme")[0]
		Equal(t, info.Sealed && info.Steps == 3 && info.End == "idle", true, "the listing")
	}
}

func TestContentIsCommittedToAndNotStored(t *testing.T) {
	f := newFixture(t)
	content := map[string][]byte{"output": []byte("the secret \xff plan"), "input": []byte("the secret \xff plan")}
	_, receipts, err := f.Record(ctx, "acme", RunOptions{Session: "s"}, Step{Kind: LLMCall, Content: content})
	OK(t, err)
	row := Must(f.engine.Log("acme").Event(ctx, receipts[0].Seq))
	meta, salts := row.Meta, row.Salts
	var step format.Step
	OK(t, format.Decode(meta, &step))
	Equal(t, step.Content["input"], format.Commit(format.Hash(salts[:32]), content["input"]), "the input's commitment")
	Equal(t, step.Content["output"], format.Commit(format.Hash(salts[32:]), content["output"]), "the output's commitment")
	Equal(t, step.Content["input"] == step.Content["output"] || bytes.Contains(meta, []byte("secret")), false, "a leak")
}

func TestRecordSkipsWhatItHas(t *testing.T) {
	f := newFixture(t)
	record := func(tenant, session string, steps ...Step) (run *Run, added int) {
		run, receipts, err := f.Record(ctx, tenant, RunOptions{Session: session}, steps...)
		OK(t, err)
		for _, r := range receipts {
			added += int(min(r.Seq, 1))
		}
		return run, added
	}
	a, b := Step{Kind: Prompt, Key: "a", Covers: []string{"b"}}, Step{Kind: Prompt, Key: "b"}
	first, added := record("acme", "s1", a, a, b)
	Equal(t, added, 1, "the steps added")
	Must(first.Seal(ctx, ""))
	run, added := record("acme", "s1", b, a)
	Equal(t, run == nil && added == 0, true, "a repeat opens no run")

	second, added := record("acme", "s1", a, Step{Kind: Other}, Step{Kind: Other})
	Equal(t, added, 2, "the steps with no key")
	Equal(t, f.runs("acme")[1].Previous, first.ID(), "the run that is continued")
	Equal(t, Must(second.Add(ctx, a))[0], Receipt{}, "the receipt of a repeat")
	_, otherSession := record("acme", "s2", a)
	_, otherTenant := record("beta", "s1", a)
	Equal(t, otherSession+otherTenant, 2, "the steps added elsewhere")
	f.verified(ExportOptions{})
}

// Steps that fail under the lock share commits with steps that do not.
func TestARefusedStepHarmsNoOther(t *testing.T) {
	f := newFixture(t)
	tooLarge := Step{Kind: Other, Attrs: map[string]any{"a": strings.Repeat("x", format.MaxMeta-100)}}
	var writers sync.WaitGroup
	for i := range 40 {
		writers.Go(func() {
			steps := []Step{{Kind: Prompt, Key: string(rune('a' + i/2))}}
			if i%2 == 0 {
				steps = append(steps, tooLarge)
			}
			if _, _, err := f.Record(ctx, "acme", RunOptions{Session: "s"}, steps...); (err != nil) != (i%2 == 0) {
				t.Errorf("writer %d: %v", i, err)
			}
		})
	}
	writers.Wait()
	runs := f.runs("acme")
	Equal(t, len(runs) == 1 && runs[0].Steps == 20, true, "one run of the 20 good steps")
	Must(f.Run("acme", runs[0].ID).Seal(ctx, ""))
	f.verified(ExportOptions{})
}

func TestBadRunsAndSteps(t *testing.T) {
	f := newFixture(t)
	for want, step := range map[string]Step{
		"not a kind":      {Kind: "seal"},
		"not a role":      {Kind: Prompt, Content: map[string][]byte{"prompt": nil}},
		"not valid UTF-8": {Kind: Prompt, Name: "\xff"},
		"invalid UTF-8":   {Kind: Prompt, Attrs: map[string]any{"a": "\xff"}},
		"beyond 2^53":     {Kind: Prompt, Attrs: map[string]any{"a": int64(1) << 60}},
	} {
		_, _, err := f.Record(ctx, "acme", RunOptions{Session: "s"}, step)
		Refused(t, err, want)
	}
	_, err := f.OpenRun(ctx, "acme", RunOptions{Suite: "sha3"})
	Refused(t, err, "not a hash suite")
	Equal(t, f.actions(), "", "the events")
}

func TestAnEditedRunIsNeverSealed(t *testing.T) {
	f := newFixture(t)
	run, _, err := f.Record(ctx, "acme", RunOptions{Session: "s"}, Step{Kind: Prompt})
	OK(t, err)
	f.tamper(`UPDATE deedlog_runs SET head = zeroblob(32), peaks = zeroblob(32)`)
	_, err = f.Run("acme", run.ID()).Seal(ctx, "")
	Refused(t, err, "changed outside deedlog")
}
