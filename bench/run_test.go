package bench

import (
	"bytes"

	"github.com/deedlog/deedlog"
	"github.com/deedlog/deedlog/internal/merkle"
	. "github.com/deedlog/deedlog/internal/testkit"
	"github.com/deedlog/deedlog/verify"
)

func oneRun(b *bench) {
	b.Method = "A run of 102 steps, through the library, on SQLite with the vault off. A sample is the median of 10 runs. " +
		"The suites take turns, run by run, within each of 5 repeats, after a warm-up."
	ctx, ledger, all := b.Context(), b.home(b.TempDir()).init().open(), steps(0, 102)
	defer ledger.Close()
	t, trust := b.table("run"), Must(ledger.Trust(ctx))
	rows := []string{
		"recording it a step at a time, each one durable", "recording it in one call", "sealing it",
		"making its capsule, with a new checkpoint", "verifying the capsule", "only hashing its steps and their tree",
	}
	sizes := map[string]int{}
	measure := func(suite *merkle.Suite) []float64 {
		open := func() *deedlog.Run { return Must(ledger.OpenRun(ctx, tenant, deedlog.RunOptions{Suite: suite.Name})) }
		var capsule []byte
		var metas [][]byte
		run := open()
		singly := millis(func() {
			for _, step := range all {
				Must(run.Add(ctx, step))
			}
		})
		Must(run.Seal(ctx, ""))
		for entry, err := range ledger.Events(ctx, tenant, deedlog.EventFilter{Run: run.ID(), StepsOnly: true}) {
			metas = append(metas, Must(entry, err).Meta)
		}
		Must(ledger.Checkpoint(ctx, tenant, deedlog.CheckpointOptions{}))
		run = open()
		took := []float64{
			singly,
			millis(func() { Must(run.Add(ctx, all...)) }),
			millis(func() { Must(run.Seal(ctx, "")) }),
			millis(func() { capsule = Must(run.Capsule(ctx, deedlog.CapsuleOptions{})).File }),
			millis(func() {
				Equal(b, Must(verify.Reader(ctx, bytes.NewReader(capsule), verify.Options{Trust: trust})).Verdict, verify.Verified, "the verdict")
			}),
			millis(func() {
				tree := suite.Empty()
				for _, meta := range metas {
					tree, _ = tree.Append(suite.Leaf(meta))
				}
				tree.Root()
			}),
		}
		sizes[suite.Name] = len(capsule)
		return took
	}
	b.repeat(func() {
		took := map[[2]string][]float64{}
		for range pick(10, 1) {
			for _, suite := range merkle.Suites {
				for row, sample := range measure(suite) {
					took[[2]string{rows[row], suite.Name}] = append(took[[2]string{rows[row], suite.Name}], sample)
				}
			}
		}
		for _, row := range rows {
			for _, suite := range merkle.Suites {
				t.add(row, "`"+suite.Name+"`", ms, median(took[[2]string{row, suite.Name}]))
			}
		}
	})
	for _, suite := range merkle.Suites {
		t.count("the capsule", "`"+suite.Name+"`", "KiB", float64(sizes[suite.Name])/1024)
	}
}
