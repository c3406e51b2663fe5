package browser

import (
	"fmt"
	"os"
	"path/filepath"

	"github.com/chromedp/cdproto/emulation"
	"github.com/chromedp/chromedp"

	. "github.com/deedlog/deedlog/internal/testkit"
)

const runAxe = `axe.run({resultTypes: ["violations"]}).then((result) => result.violations
	.map((v) => v.id + ": " + v.nodes[0].html + " " + v.nodes[0].failureSummary).join("\n"))`

// Audit fails the test unless the page passes axe-core and fits its window, wide and at 390 px, in light and in dark.
// If DEEDLOG_SCREENSHOTS names a folder, it saves a picture of each there, under this name.
func (tab *Tab) Audit(name string) {
	tab.t.Helper()
	if tab.Eval("typeof axe") == "undefined" {
		axe := Must(os.ReadFile(filepath.Join(NodeModules(tab.t, ".ci/tools"), "axe-core", "axe.min.js")))
		Must(chromedp.Run(tab.ctx, chromedp.Evaluate[bool](string(axe)+";true")))
	}
	for _, width := range []int64{390, wide} {
		tab.Resize(width)
		for _, scheme := range []string{"dark", "light"} {
			look := fmt.Sprintf("%s-%d-%s", name, width, scheme)
			prefers := []*emulation.MediaFeature{{Name: "prefers-color-scheme", Value: scheme}}
			Must(chromedp.Call(tab.ctx, emulation.SetEmulatedMedia, emulation.SetEmulatedMediaParams{Features: prefers}))
			tab.saveScreenshot(look)
			if violations := Must(chromedp.Run(tab.ctx, chromedp.Evaluate[string](runAxe, chromedp.EvalAwaitPromise))); violations != "" {
				tab.t.Errorf("%s fails axe-core:\n%s", look, violations)
			}
			if over := tab.Eval("document.documentElement.scrollWidth - document.documentElement.clientWidth"); over != "0" {
				tab.t.Errorf("%s is %s px wider than its window", look, over)
			}
		}
	}
}

func (tab *Tab) saveScreenshot(name string) {
	folder := os.Getenv("DEEDLOG_SCREENSHOTS")
	if folder == "" {
		return
	}
	const asPNG = 100
	picture := Must(chromedp.Run(tab.ctx, chromedp.FullScreenshot(asPNG)))
	OK(tab.t, os.WriteFile(filepath.Join(folder, name+".png"), picture, 0o600))
}
