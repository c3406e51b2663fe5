package bench

import (
	"bufio"
	"fmt"
	"os/exec"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/deedlog/deedlog"
	. "github.com/deedlog/deedlog/internal/testkit"
)

// latency does the work n times, and reports the median and, of many, the 99th percentile.
func latency(b *testing.B, unit string, n int, work func(i int)) {
	times := make([]float64, n)
	for i := range times {
		start := time.Now()
		work(i)
		times[i] = float64(time.Since(start).Microseconds()) / 1000
	}
	slices.Sort(times)
	if b.ReportMetric(times[n/2], unit+"-ms"); n >= 100 {
		b.ReportMetric(times[n*99/100], unit+"-p99-ms")
	}
	b.ReportMetric(0, "ns/op")
}

// BenchmarkLive times hooks as a client sees them, from the start of the process to
// its exit, in a ledger that has so many steps already.
func BenchmarkLive(b *testing.B) {
	bin := built(b)
	for _, n := range []int{800, 1_000_000} {
		b.Run(strconv.Itoa(n), func(b *testing.B) {
			home := b.TempDir()
			OK(b, deedlog.Init(b.Context(), home, ""))
			ledger := Must(deedlog.Open(b.Context(), home, deedlog.Options{}))
			fill(b, ledger, n)
			OK(b, ledger.Close())
			program := programs(b, bin, home)
			hook := func(event, members string) func(int) {
				return func(i int) {
					cmd := program("deedlog hook claude --dir .")
					cmd.Stdin = strings.NewReader(fmt.Sprintf(`{"session_id":"s","cwd":"/srv/app","hook_event_name":%q,`+
						`"tool_name":"Bash","tool_use_id":"t%d","tool_input":{"command":"go test ./..."}%s}`, event, i, members))
					OK(b, cmd.Run())
				}
			}
			response := func(size int) string { return `,"tool_response":{"stdout":"` + strings.Repeat("x", size) + `"}` }
			latency(b, "start", 50, func(int) { OK(b, program("deedlog --version").Run()) })
			latency(b, "pre", 300, hook("PreToolUse", ""))
			latency(b, "post", 300, hook("PostToolUse", response(4<<10)))
			latency(b, "post-20MB", 5, hook("PostToolUse", response(20<<20)))
			latency(b, "end", 1, hook("SessionEnd", ""))
			latency(b, "timeline", 5, func(int) { OK(b, program("deedlog sessions s --dir .").Run()) })
			latency(b, "search", 1, func(int) { OK(b, program("deedlog steps --command ls --dir .").Run()) })

			proxy := program("deedlog mcp --dir . -- " + Must(exec.LookPath("sh")) + " -c")
			proxy.Args = append(proxy.Args, `while read line; do echo '{"id":1,"result":{}}'; done`)
			in, out := Must(proxy.StdinPipe()), bufio.NewReader(Must(proxy.StdoutPipe()))
			OK(b, proxy.Start())
			latency(b, "mcp", 1000, func(int) {
				Must(fmt.Fprintln(in, `{"id":1,"method":"tools/call","params":{"name":"echo","arguments":{}}}`))
				Must(out.ReadString('\n'))
			})
			OK(b, in.Close())
			OK(b, proxy.Wait())
		})
	}
}
