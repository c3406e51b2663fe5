package bench

import (
	"os/exec"
	"path/filepath"
	"strconv"
	"testing"

	. "github.com/deedlog/deedlog/internal/testkit"
	"github.com/deedlog/deedlog/internal/testkit/browser"
)

// watchPauses keeps the longest time between two ticks of a 10 ms timer.
const watchPauses = `(() => {
	let last = performance.now();
	window.pause = 0;
	return setInterval(() => { pause = Math.max(pause, performance.now() - last); last = performance.now(); }, 10);
})()`

// BenchmarkTypeScript gives one archive to the Go verifier, to the TypeScript one, and to the page.
func BenchmarkTypeScript(b *testing.B) {
	bin, sdk := built(b), Must(filepath.Abs("../sdk/typescript"))
	OK(b, exec.CommandContext(b.Context(), Tool(b, "npm"), "--prefix", sdk, "run", "build").Run())
	for _, n := range []int{100_000, 1_000_000} {
		b.Run(strconv.Itoa(n), func(b *testing.B) {
			home := b.TempDir()
			program, trust, evidence := programs(b, bin, home), filepath.Join(home, "trust.json"), filepath.Join(home, "evidence")
			OK(b, newLedger(b, program, home, n).Run())
			OK(b, program("deedlog export evidence").Run())

			rate(b, n, "go", func() { OK(b, program("deedlog-verify evidence --trust trust.json").Run()) })
			node := exec.CommandContext(b.Context(), Tool(b, "node"), filepath.Join(sdk, "dist/node/bin.js"), evidence, "--trust", trust)
			rate(b, n, "node", func() { runWatchingMemory(b, node, "node-MiB") })
			if n > 100_000 {
				return // the tab would not live so long
			}
			tab := browser.Start(b)
			tab.Open(filepath.Join(sdk, "dist/deedlog-verify.html"))
			tab.Choose("#trust input", trust)
			tab.Eval(watchPauses)
			rate(b, n, "page", func() {
				tab.Choose("#evidence input[webkitdirectory]", evidence)
				tab.WaitFor("#verdict.headline")
			})
			Equal(b, tab.Eval(`document.querySelector("#verdict").className`), "headline verified", "the page's verdict")
			b.ReportMetric(Must(strconv.ParseFloat(tab.Eval("pause"), 64)), "pause-ms")
		})
	}
}
