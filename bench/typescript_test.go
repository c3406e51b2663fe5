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
		"Then the page on an archive of sessions, from the verdict to the report. " +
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

	sessions, steps := b.sealed(small()), b.table("page")
	b.repeatLong(func() {
		b.inBrowser(func(tab *browser.Tab) { auditInPage(tab, filepath.Join(sdk, "deedlog-verify.html"), sessions, steps) })
	})
}

// auditInPage times each step of an auditor.
func auditInPage(tab *browser.Tab, page string, h home, t table) {
	step := func(name, done string, begin func()) {
		t.add(name, counted(small(), "events"), "s", seconds(func() {
			begin()
			tab.WaitFor(done)
		}))
	}
	click := func(selector string) func() {
		return func() { tab.Eval("document.querySelector(" + strconv.Quote(selector) + ").click() ?? true") }
	}
	tab.Open(page)
	tab.Choose("#trust input", h.Path("trust.json"))
	step("the verdict of both verifiers", "#verdict.verified", func() { tab.Choose("#evidence input[webkitdirectory]", h.Path("evidence")) })
	step("then the overview", "#overview", click("#actions a"))
	step("the list of sessions", "#screen form[action=sessions]", click("#tabs a[href='#/sessions']"))
	step("a session", "#session", click("#screen tbody a"))
	step("the first search", "#screen table.found", click("#tabs a[href='#/search']"))
	step("a sample of 25", "#drawn", func() { tab.Eval(`location.hash = "/sample?sample=25&seed=1"`) })
	t.add("the report, saved", counted(small(), "events"), "s", seconds(func() { tab.Download("Save the report") }))
}
