package deedlog

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/deedlog/deedlog/internal/format"
	. "github.com/deedlog/deedlog/internal/testkit"
	"github.com/deedlog/deedlog/verify"
)

func TestPeriods(t *testing.T) {
	f := newFixture(t)
	for _, day := range []string{"2026-03-30", "2026-03-31", "2026-04-01", "2026-06-30"} {
		f.setClock(day)
		f.append("acme", 1)
	}
	exported := Must(f.Export(ctx, f.newPath(), ExportOptions{Period: "2026-Q2"}))
	Equal(t, strings.Contains(exported[0].Warnings[0], "has not ended"), true, "the warning")

	f.setClock("2026-09-01") // event 5 is that export's checkpoint, and 6 a heartbeat
	for period, want := range map[string][2]uint64{
		"2026-Q2": {2, 6}, "2026-03": {1, 3}, "2026-05": {3, 4}, "2026-08": {5, 6}, "2025": {1, 1}, "2026-03-31..2026-04-02": {1, 4},
	} {
		r := f.verified(ExportOptions{Period: period, Checkpoints: [][]byte{f.checkpoint("acme")}})
		Equal(t, [2]uint64{r.Ranges["acme"].FromSeq, r.Ranges["acme"].ToSeq}, want, "the range of "+period)
		Equal(t, r.Claims.Completeness, verify.Proven, "the completeness of "+period)
	}
}

func TestWarningsAboutStepsOfOtherPeriods(t *testing.T) {
	f := newFixture(t)
	on := func(day string) Step { return Step{Kind: Prompt, Time: Must(time.Parse(time.DateOnly, day))} }
	_, _, err := f.Record(ctx, "acme", RunOptions{Session: "s"}, on("2026-03-01"), on("2026-05-01"), on("2026-06-01"), on("2026-06-02"), Step{Kind: Other})
	OK(t, err)
	f.setClock("2026-08-01")
	for period, want := range map[string]string{
		"":        "2 steps were recorded in another month",
		"2026-Q2": "1 step was recorded in the period 2026-Q2, though",
		"2026-Q1": "1 step was recorded in another period, though",
	} {
		warnings := Must(f.Export(ctx, f.newPath(), ExportOptions{Period: period}))[0].Warnings
		Equal(t, strings.HasPrefix(warnings[len(warnings)-1], want), true, fmt.Sprint(warnings))
	}
	Equal(t, len(Must(f.Export(ctx, f.newPath(), ExportOptions{Period: "2026-01-01..2026-07-01"}))[0].Warnings), 0, "the warnings")
}

func TestExportOverwritesNothing(t *testing.T) {
	f := newFixture(t)
	f.append("acme", 1)
	f.append("beta", 1)
	acme, beta := ExportOptions{Tenants: []string{"acme"}}, ExportOptions{Tenants: []string{"beta"}}
	for _, path := range []string{f.newPath(), f.newPath() + ".zip"} {
		Must(f.Export(ctx, path, acme))
		_, err := f.Export(ctx, path, acme)
		Refused(t, err, "already exists")
		tenants := 1
		if filepath.Ext(path) == "" {
			Must(f.Export(ctx, path, beta))
			tenants++
		}
		r := Must(verify.Path(ctx, path, verify.Options{Trust: Must(f.Trust(ctx))}))
		Equal(t, fmt.Sprint(verdict(r), len(r.Ranges), r.Unchecked), fmt.Sprint("verified", tenants, []string{}), "the report")
	}
}

func TestExportRefusesWhatCannotVerify(t *testing.T) {
	f, twin := newFixture(t), newFixture(t)
	f.append("acme", 3)
	twin.append("acme", 2)
	twin.append("beta", 1)
	otherHistory := twin.checkpoint("acme")
	twin.append("acme", 20)
	for want, opts := range map[string]ExportOptions{
		"no range from 9":    {FromSeq: 9},
		"to 99":              {ToSeq: 99},
		"not both":           {FromSeq: 1, Period: "2026"},
		"has no events":      {Tenants: []string{"acme", "beta"}},
		"not a signed note":  {Checkpoints: [][]byte{[]byte("{}")}},
		"another history":    {Checkpoints: [][]byte{otherHistory}},
		"has lost events":    {Checkpoints: [][]byte{twin.checkpoint("acme")}},
		"not being exported": {Checkpoints: [][]byte{twin.checkpoint("beta")}},
	} {
		_, err := f.Export(ctx, f.newPath(), opts)
		Refused(t, err, want)
		Equal(t, len(Must(os.ReadDir(f.root))), 1, "the entries beside the ledger")
	}
}

func TestAThousandCheckpoints(t *testing.T) {
	f := newFixture(t)
	f.append("acme", 2000)
	key, tree := Must(f.engine.Keyring.Signers("checkpoint"))[0], f.engine.Store.Tree(ctx, "acme")
	var held [][]byte
	for size := uint64(1); size < 1000; size++ {
		held = append(held, []byte(format.Checkpoint{Origin: "example/acme", Size: size, Root: Must(tree.Frontier(size)).Root()}.Sign(key)))
	}
	f.verified(ExportOptions{Checkpoints: held})
	_, err := f.Export(ctx, f.newPath(), ExportOptions{Checkpoints: held, FromSeq: 1500})
	Refused(t, err, "name fewer")
}

func TestExportsWhileFiftyWritersAppend(t *testing.T) {
	f := newFixture(t)
	other := f.open()
	defer other.Close()
	var stop atomic.Bool
	var writers sync.WaitGroup
	defer writers.Wait()
	defer stop.Store(true)
	f.append("acme", 1)
	for i := range 50 {
		writers.Go(func() {
			for ledger := []*Ledger{f.Ledger, other}[i%2]; !stop.Load(); time.Sleep(40 * time.Millisecond) {
				run := Must(ledger.OpenRun(ctx, "acme", RunOptions{}))
				Must(ledger.Append(ctx, "acme", event("a")))
				Must(run.Add(ctx, Step{Kind: Prompt}))
				Must(run.Seal(ctx, ""))
			}
		})
	}
	var last uint64
	for range 4 {
		saved := f.checkpoint("acme")
		rotated := make(chan error)
		go func() { rotated <- other.RotateKey(ctx) }()
		path := f.newPath()
		exported := Must(f.Export(ctx, path, ExportOptions{SegmentEvents: 300}))
		OK(t, <-rotated)
		r := Must(verify.Path(ctx, path, verify.Options{Trust: Must(f.Trust(ctx)), Checkpoints: [][]byte{saved}}))
		Equal(t, verdict(r), "verified", "the verdict")
		last = exported[0].ToSeq
	}
	Equal(t, f.check(), "verified", "the check")
	Equal(t, last > 50, true, "the writers wrote")
}

// Whatever an honest ledger does, and however it is cut, the evidence verifies.
func TestHonestEvidenceNeverFails(t *testing.T) {
	outer := t
	newDir := t.TempDir
	rapid.Check(t, func(t *rapid.T) {
		f := fixtureIn(outer, t, newDir())
		defer func() { OK(t, f.Close()) }()
		tenant := func() string { return rapid.SampledFrom([]string{"acme", "acme", "beta"}).Draw(t, "tenant") }
		f.append("acme", 1)
		f.append("beta", 1)
		var open []*Run
		saved := map[string][][]byte{}
		addStep := func() {
			opts := RunOptions{Session: rapid.SampledFrom([]string{"a", "b"}).Draw(t, "session"), Suite: rapid.SampledFrom([]string{"", "sha256"}).Draw(t, "suite")}
			step := Step{Kind: ToolCall, Attrs: map[string]any{rapid.String().Draw(t, "attr"): rapid.Float64().Draw(t, "value")}}
			run, _, err := f.Record(ctx, tenant(), opts, step)
			OK(t, err)
			open = append(open, run)
		}
		actions := []func(){
			addStep, addStep, addStep,
			func() { f.append(tenant(), rapid.IntRange(1, 9).Draw(t, "events")) },
			func() { Must(f.OpenRun(ctx, tenant(), RunOptions{})) },
			func() {
				if len(open) > 0 {
					_, _ = rapid.SampledFrom(open).Draw(t, "run").Seal(ctx, "") // it may be sealed already
				}
			},
			func() { OK(t, f.RotateKey(ctx)) },
			func() { name := tenant(); saved[name] = append(saved[name], f.checkpoint(name)) },
			func() { f.clock.Add(int64(time.Hour) * rapid.Int64Range(-30, 100).Draw(t, "hours")) },
			func() { f.closed(func() {}); open = nil },
		}
		for range rapid.IntRange(5, 30).Draw(t, "actions") {
			actions[rapid.IntRange(0, len(actions)-1).Draw(t, "action")]()
		}

		name := tenant()
		opts := ExportOptions{Tenants: []string{name}, Checkpoints: saved[name], SegmentEvents: rapid.Uint64Range(2, 20).Draw(t, "segment")}
		opts.ToSeq = rapid.Uint64Range(1, Must(f.engine.Store.Head(ctx, name)).Seq).Draw(t, "to")
		opts.FromSeq = rapid.Uint64Range(1, opts.ToSeq).Draw(t, "from")
		f.verified(opts)

		f.setClock("2027-01-01")
		opts.FromSeq, opts.ToSeq, opts.Period = 0, 0, fmt.Sprintf("2026-06-%02d", rapid.IntRange(1, 9).Draw(t, "day"))
		opts.Checkpoints = append(opts.Checkpoints, f.checkpoint(name))
		Equal(t, f.verified(opts).Claims.Completeness, verify.Proven, "the period's completeness")
		Equal(t, f.check(), "verified", "the check")
	})
}

func TestAPeriodIsNotClosedByAnEventThatIsDatedAhead(t *testing.T) {
	f := newFixture(t)
	f.append("acme", 1)
	f.setClock("2028-06-02")
	f.append("acme", 1)
	f.setClock("2026-06-02")
	f.append("acme", 3)
	_, exportErr := f.Export(ctx, f.newPath(), ExportOptions{Period: "2026"})
	documents := func(string, bool, string) error { return nil }
	_, packageErr := f.Package(ctx, "acme", f.newPath()+".zip", PackageOptions{Period: "2026", Framework: "soc2", Documents: documents})
	for _, err := range []error{exportErr, packageErr} {
		Refused(t, err, "the period 2026 cannot be closed: event 2 is dated 2028-06-02")
	}
	Equal(t, f.verified(ExportOptions{}).Ranges["acme"].ToSeq, 5, "the end of an export without a period")
	f.verified(ExportOptions{Period: "2026-05"})
	read := Must(f.Export(ctx, f.newPath(), ExportOptions{Period: "2026", ForReading: true}))[0]
	Equal(t, read.Warnings[0], "Event 2 and all later ones are dated ahead, so some that were recorded in the period 2026 may be left out.", "the warning")
}
