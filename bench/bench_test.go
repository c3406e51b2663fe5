// Package bench measures the library and the installed programs. `make bench`
// runs it, and docs/performance.md has the figures.
package bench

import (
	"bufio"
	"crypto/ed25519"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/deedlog/deedlog"
	. "github.com/deedlog/deedlog/internal/testkit"
)

// With this note an event is about 400 bytes, before hashes and signature.
var note = strings.Repeat("x", 250)

// rate times work that handles n things.
func rate(b *testing.B, n int, unit string, work func()) {
	start := time.Now()
	work()
	b.ReportMetric(float64(n)/time.Since(start).Seconds(), unit+"/s")
	b.ReportMetric(0, "ns/op")
}

// spread calls f n times in all, from so many goroutines.
func spread(goroutines, n int, f func()) {
	var wg sync.WaitGroup
	for range goroutines {
		wg.Go(func() {
			for range n / goroutines {
				f()
			}
		})
	}
	wg.Wait()
}

// BenchmarkEd25519 is the bound on signing and verifying every event.
func BenchmarkEd25519(b *testing.B) {
	const n = 1 << 16
	public, private, _ := ed25519.GenerateKey(nil)
	message := make([]byte, 80)
	sig := ed25519.Sign(private, message)
	rate(b, n, "signs", func() { spread(runtime.GOMAXPROCS(0), n, func() { ed25519.Sign(private, message) }) })
	rate(b, n, "verifies", func() { spread(runtime.GOMAXPROCS(0), n, func() { ed25519.Verify(public, message, sig) }) })
}

// BenchmarkWriters has each writer wait for its event to be durable.
func BenchmarkWriters(b *testing.B) {
	for _, c := range []struct{ writers, events int }{{1, 1 << 12}, {64, 1 << 16}, {1024, 1 << 16}} {
		b.Run(strconv.Itoa(c.writers), func(b *testing.B) {
			dir := b.TempDir()
			OK(b, deedlog.Init(b.Context(), dir, ""))
			ledger := Must(deedlog.Open(b.Context(), dir, deedlog.Options{}))
			defer ledger.Close()
			event := deedlog.Event{
				Actor: "agent-7", ActorKind: "agent", Action: "invoice.approve", TargetKind: "invoice", TargetID: "17",
				Meta: map[string]any{"note": note, "total": 12.5},
			}
			rate(b, c.events, "events", func() {
				spread(c.writers, c.events, func() { Must(ledger.Append(b.Context(), "default", event)) })
			})
		})
	}
}

// built returns a folder with the programs, built as the README installs them.
func built(b *testing.B) (bin string) {
	bin = b.TempDir()
	build := exec.CommandContext(b.Context(), "go", "build", "-o", bin, "../cmd/...")
	build.Env = append(os.Environ(), "CGO_ENABLED=0")
	OK(b, build.Run())
	return bin
}

func programs(b *testing.B, bin, home string) func(line string) *exec.Cmd {
	return func(line string) *exec.Cmd {
		words := strings.Fields(line)
		cmd := exec.CommandContext(b.Context(), filepath.Join(bin, words[0]), words[1:]...)
		cmd.Dir, cmd.Env = home, []string{"HOME=" + home}
		return cmd
	}
}

// newLedger makes a ledger and its trust.json in home, and returns the command that appends n events.
func newLedger(b *testing.B, program func(string) *exec.Cmd, home string, n int) (appendAll *exec.Cmd) {
	OK(b, program("deedlog init").Run())
	OK(b, os.WriteFile(filepath.Join(home, "trust.json"), Must(program("deedlog trust").Output()), 0o600))
	appendAll = program("deedlog append")
	appendAll.Stdin = eventLines(b, n)
	return appendAll
}

// BenchmarkPrograms runs the main job from start to end, as processes.
func BenchmarkPrograms(b *testing.B) {
	bin := built(b)
	for _, n := range []int{100_000, 1_000_000} {
		b.Run(strconv.Itoa(n), func(b *testing.B) {
			home := b.TempDir()
			program := programs(b, bin, home)
			appendAll := newLedger(b, program, home, n)
			rate(b, n, "appended", func() { OK(b, appendAll.Run()) })
			rate(b, n, "checkpointed", func() { OK(b, program("deedlog checkpoint").Run()) })
			rate(b, n, "exported", func() { OK(b, program("deedlog export evidence").Run()) })
			rate(b, n, "verified", func() { runWatchingMemory(b, program("deedlog-verify evidence --trust trust.json"), "verifier-MiB") })
		})
	}
}

// fill records n steps, in sealed runs of 100, and signs a checkpoint.
func fill(b *testing.B, ledger *deedlog.Ledger, n int) {
	ctx := b.Context()
	step := deedlog.Step{Kind: deedlog.ToolCall, Name: "Bash", User: "ana", Attrs: map[string]any{"cwd": "/srv/app"}, Content: map[string][]byte{"command": []byte(note)}}
	spread(8, n/100, func() {
		run := Must(ledger.OpenRun(ctx, "default", deedlog.RunOptions{}))
		Must(run.Add(ctx, slices.Repeat([]deedlog.Step{step}, 100)...))
		Must(run.Seal(ctx, ""))
	})
	Must(ledger.Checkpoint(ctx, "default", deedlog.CheckpointOptions{}))
}

// BenchmarkErasure erases one run of 100 steps from a ledger of such runs, and
// times what else is asked about one run.
func BenchmarkErasure(b *testing.B) {
	for _, n := range []int{100_000, 1_000_000} {
		b.Run(strconv.Itoa(n), func(b *testing.B) {
			ctx, dir := b.Context(), b.TempDir()
			OK(b, deedlog.Init(ctx, dir, ""))
			ledger := Must(deedlog.Open(ctx, dir, deedlog.Options{}))
			defer ledger.Close()
			fill(b, ledger, n)
			took := func(unit string, work func()) {
				start := time.Now()
				work()
				b.ReportMetric(float64(time.Since(start).Microseconds())/1000, unit+"-ms")
			}
			took("capsule", func() { Must(ledger.Run("default", 1).Capsule(ctx, deedlog.CapsuleOptions{})) })
			took("consistency", func() { Must(ledger.ProveConsistency(ctx, "default", uint64(n/3), uint64(n))) })
			took("search", func() {
				Must(ledger.Erase(ctx, "default", deedlog.EraseOptions{Scope: deedlog.Scope{Person: "bo"}, DryRun: true}))
			})
			took("erase", func() {
				Must(ledger.Erase(ctx, "default", deedlog.EraseOptions{Scope: deedlog.Scope{Run: 1}, DeferScrub: true}))
			})
			took("scrub", func() { Must(ledger.Scrub(ctx)) })
			b.ReportMetric(float64(Must(os.Stat(filepath.Join(dir, "ledger.db"))).Size()>>20), "database-MiB")
			b.ReportMetric(0, "ns/op")
		})
	}
}

func eventLines(b *testing.B, n int) *os.File {
	f := Must(os.Create(filepath.Join(b.TempDir(), "events.jsonl")))
	b.Cleanup(func() { f.Close() })
	w := bufio.NewWriter(f)
	for i := range n {
		fmt.Fprintf(w, `{"actor":"agent-7","actor_kind":"agent","action":"invoice.approve","target_kind":"invoice",`+
			`"target_id":"%d","meta":{"note":"%s","total":12.5}}`+"\n", i, note)
	}
	OK(b, w.Flush())
	Must(f.Seek(0, 0))
	return f
}

var peakMemory = regexp.MustCompile(`VmHWM:\s*(\d+) kB`)

// runWatchingMemory reports a program's peak resident memory, on Linux. The
// figure in its rusage would include this process, from which it was forked.
func runWatchingMemory(b *testing.B, cmd *exec.Cmd, unit string) {
	OK(b, cmd.Start())
	done := make(chan error)
	go func() { done <- cmd.Wait() }()
	for {
		select {
		case err := <-done:
			OK(b, err)
			return
		case <-time.After(50 * time.Millisecond):
		}
		status, _ := os.ReadFile(fmt.Sprintf("/proc/%d/status", cmd.Process.Pid))
		if m := peakMemory.FindSubmatch(status); m != nil {
			b.ReportMetric(Must(strconv.ParseFloat(string(m[1]), 64))/1024, unit)
		}
	}
}
