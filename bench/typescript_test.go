package bench

import (
	"os/exec"
	"path/filepath"
	"strconv"

	. "github.com/deedlog/deedlog/internal/testkit"
	"github.com/deedlog/deedlog/internal/testkit/browser"
)

// watchPauses keeps the longest time between two ticks of a 10 ms timer.
const watchPauses = `(() => {
	let last = performance.now();
	window.pause = 0;
	return setInterval(() => { pause = Math.max(pause, performance.now() - last); last = performance.now(); }, 10);
})()`

func typescript(b *bench) {
	b.Method = "One archive of plain events, as a folder, for the Go verifier, the TypeScript program and the page in headless Chromium, in turn. " +
		"3 repeats with no warm-up. The larger size, which is there for its memory, runs once."
	t, sdk := b.table("typescript"), b.sdk()
	programs := func(h home, n int) {
		column := counted(n, "events")
		t.add("the Go verifier", column, perSecond, rate(n, func() { h.run("deedlog-verify evidence --trust trust.json") }))
		took, memory := b.peak(exec.CommandContext(b.Context(), Tool(b, "node"), filepath.Join(sdk, "node/bin.js"), h.Path("evidence"), "--trust", h.Path("trust.json")))
		t.add("the TypeScript program", column, perSecond, float64(n)/took)
		t.add("its peak resident memory", column, mib, memory)
	}
	h, column := b.plain(small()), counted(small(), "events")
	b.repeatLong(func() {
		programs(h, small())
		b.inBrowser(func(tab *browser.Tab) {
			tab.Open(filepath.Join(sdk, "deedlog-verify.html"))
			tab.Choose("#trust input", h.Path("trust.json"))
			tab.Eval(watchPauses)
			t.add("the page", column, perSecond, rate(small(), func() {
				tab.Choose("#evidence input[webkitdirectory]", h.Path("evidence"))
				tab.WaitFor("#verdict.headline")
			}))
			Equal(b, tab.Eval(`document.querySelector("#verdict").className`), "headline verified", "the page's verdict")
			t.add("the longest gap of a 10 ms timer on the page meanwhile", column, ms, Must(strconv.ParseFloat(tab.Eval("pause"), 64)))
		})
	})
	programs(b.plain(large()), large())
}
