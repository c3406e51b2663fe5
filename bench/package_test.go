package bench

import (
	"archive/zip"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strconv"
	"testing"
	"time"

	"github.com/deedlog/deedlog"
	. "github.com/deedlog/deedlog/internal/testkit"
	"github.com/deedlog/deedlog/internal/testkit/browser"
)

// BenchmarkPackage packages a period of sealed runs of 500 steps each, which is more than the
// report's timelines hold, and opens its report.
func BenchmarkPackage(b *testing.B) {
	bin := built(b)
	for _, n := range []int{100_000, 1_000_000} {
		b.Run(strconv.Itoa(n), func(b *testing.B) {
			ctx, home := b.Context(), b.TempDir()
			program, dir := programs(b, bin, home), filepath.Join(home, ".local/share/deedlog")
			OK(b, deedlog.Init(ctx, dir, ""))
			ledger := Must(deedlog.Open(ctx, dir, deedlog.Options{}))
			var steps []deedlog.Step
			for i := range 250 {
				call := deedlog.Step{Kind: deedlog.ToolCall, Name: "Bash", CallID: fmt.Sprint("call", i), User: "ana", Attrs: map[string]any{"cwd": "/srv/app", "program": "make"}}
				result := call
				call.Content, result.Kind, result.Status = map[string][]byte{"command": []byte(note)}, deedlog.ToolResult, "ok"
				steps = append(steps, call, result)
			}
			spread(8, n/len(steps), func() {
				run := Must(ledger.OpenRun(ctx, "default", deedlog.RunOptions{}))
				Must(run.Add(ctx, steps...))
				Must(run.Seal(ctx, ""))
			})
			Must(ledger.Checkpoint(ctx, "default", deedlog.CheckpointOptions{}))
			OK(b, os.WriteFile(filepath.Join(home, "trust.json"), Must(ledger.Trust(ctx)), 0o600))
			OK(b, ledger.Close())

			for _, c := range [][2]string{
				{"package", "deedlog package p.zip --framework nist-800-53 --period 2020-01-01..2999-01-01"},
				{"verify", "deedlog-verify p.zip --trust trust.json"},
				{"sample", "deedlog runs --sample 25 --seed 1 --evidence p.zip --trust trust.json"},
			} {
				start := time.Now()
				runWatchingMemory(b, program(c[1]), c[0]+"-MiB")
				b.ReportMetric(time.Since(start).Seconds(), c[0]+"-s")
			}
			zipped := Must(zip.OpenReader(filepath.Join(home, "p.zip")))
			defer zipped.Close()
			report, path := Must(fs.ReadFile(zipped, "report.html")), filepath.Join(home, "report.html")
			OK(b, os.WriteFile(path, report, 0o600))
			tab := browser.Start(b)
			start := time.Now()
			tab.Open(path)
			b.ReportMetric(float64(time.Since(start).Milliseconds()), "open-ms")
			b.ReportMetric(float64(len(report))/(1<<20), "report-MiB")
			b.ReportMetric(float64(Must(os.Stat(filepath.Join(home, "p.zip"))).Size()>>20), "zip-MiB")
			b.ReportMetric(0, "ns/op")
		})
	}
}
