// Package browser opens pages in headless Chromium, for tests.
package browser

import (
	"context"
	"net/url"
	"sync"
	"testing"

	"github.com/chromedp/cdproto/network"
	"github.com/chromedp/chromedp"

	. "github.com/deedlog/deedlog/internal/testkit"
)

// A Tab is one page of a browser that reaches no host but loopback.
type Tab struct {
	t   testing.TB
	ctx context.Context

	mu       sync.Mutex
	requests []string
}

// wide is the width of a window at its start, in pixels.
const wide = 1200

// Start starts a browser, which ends with the test.
func Start(t testing.TB) *Tab {
	options := append(chromedp.DefaultExecAllocatorOptions[:],
		chromedp.ExecPath(Tool(t, "chromium")),
		chromedp.Env("HOME="+t.TempDir()),
		chromedp.DisableGPU,
		chromedp.Flag("disable-component-update", true),
		chromedp.Flag("disable-quic", true),
		chromedp.Flag("host-resolver-rules", "MAP * ~NOTFOUND, EXCLUDE 127.0.0.1, EXCLUDE localhost"),
	)
	ctx, stopTimer := context.WithTimeout(context.WithoutCancel(t.Context()), Patience)
	ctx, stopBrowser := chromedp.NewExecAllocator(ctx, options...)
	ctx, closeTab := chromedp.NewContext(ctx)
	t.Cleanup(func() {
		closeTab()
		stopBrowser()
		stopTimer()
	})
	tab := &Tab{t: t, ctx: ctx}
	OK(t, chromedp.Do(ctx, chromedp.EmulateViewport(wide, 800)))
	requests := chromedp.Events(ctx, network.RequestWillBeSent)
	go func() {
		for r, err := range requests {
			if err != nil {
				return
			}
			tab.mu.Lock()
			tab.requests = append(tab.requests, r.Request.URL)
			tab.mu.Unlock()
		}
	}()
	return tab
}

// Open returns once a file is loaded and painted.
func (tab *Tab) Open(path string) {
	OK(tab.t, chromedp.Do(tab.ctx, chromedp.Navigate((&url.URL{Scheme: "file", Path: path}).String())))
	Must(chromedp.Run(tab.ctx, chromedp.CaptureScreenshot()))
}

// Requests lists the addresses that the pages so far have asked for.
func (tab *Tab) Requests() []string {
	tab.mu.Lock()
	defer tab.mu.Unlock()
	return append([]string{}, tab.requests...)
}

// Eval returns the value of a JavaScript expression, as text.
func (tab *Tab) Eval(expression string) string {
	return Must(chromedp.Run(tab.ctx, chromedp.Evaluate[string]("String("+expression+")")))
}

// Choose gives a file or a folder to a file input.
func (tab *Tab) Choose(selector, path string) {
	OK(tab.t, chromedp.Do(tab.ctx, chromedp.SetUploadFiles(chromedp.CSS(selector), []string{path})))
}

// WaitFor returns once an element is visible.
func (tab *Tab) WaitFor(selector string) {
	OK(tab.t, chromedp.Do(tab.ctx, chromedp.WaitVisible(chromedp.CSS(selector))))
}

// Resize gives the window a width in pixels.
func (tab *Tab) Resize(width int64) {
	OK(tab.t, chromedp.Do(tab.ctx, chromedp.EmulateViewport(width, 800)))
}

// Print returns the page as a PDF on A4.
func (tab *Tab) Print() []byte {
	return Must(chromedp.Run(tab.ctx, chromedp.PrintToPDF(chromedp.PDFPaper(chromedp.PaperA4))))
}
