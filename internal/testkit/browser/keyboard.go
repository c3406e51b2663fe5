package browser

import (
	"os"
	"path/filepath"
	"strings"

	"github.com/chromedp/cdproto/browser"
	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"

	. "github.com/deedlog/deedlog/internal/testkit"
)

// This file uses a page by the keyboard alone. A control is named by the start of its label or its text.

// Visit loads a URL, and returns the status of the reply.
func (tab *Tab) Visit(url string) int {
	reply, err := chromedp.RunResponse(tab.ctx, chromedp.Navigate(url))
	OK(tab.t, err)
	return int(reply.Status)
}

// URL returns the address of the page.
func (tab *Tab) URL() string { return tab.Eval("location.href") }

// Text returns the text that the page shows, with each run of white space as one space.
func (tab *Tab) Text() string {
	return strings.Join(strings.Fields(tab.Eval("document.body.innerText")), " ")
}

// Shows ends the test unless the page shows each of the texts.
func (tab *Tab) Shows(texts ...string) {
	tab.t.Helper()
	for _, text := range texts {
		Has(tab.t, tab.Text(), text)
	}
}

func (tab *Tab) press(keys string) { OK(tab.t, chromedp.Do(tab.ctx, chromedp.KeyEvent(keys))) }

// focusedName gives the name of the control that has the focus, or "again" once Tab has come round to one twice.
const focusedName = `(() => {
	const e = document.activeElement;
	if (e === document.body) return "";
	if (window.seenByTab.has(e)) return "again";
	window.seenByTab.add(e);
	const label = e.labels?.[0];
	const ownText = label && [...label.childNodes].filter((n) => n !== e).map((n) => n.textContent).join("");
	return (e.ariaLabel ?? ownText ?? e.textContent).trim().replace(/\s+/g, " ");
})()`

// reach presses Tab until a control has the focus, which must be seen.
func (tab *Tab) reach(name string) {
	tab.t.Helper()
	tab.Eval("window.seenByTab = new Set()")
	for {
		tab.press(kb.Tab)
		focused := tab.Eval(focusedName)
		if strings.HasPrefix(focused, name) {
			break
		}
		isInsideDate := tab.Eval(`/date|time|month/.test(document.activeElement.type)`) == "true"
		if focused == "again" && !isInsideDate {
			tab.t.Fatalf("the keyboard reaches no %q on %s, which shows: %s", name, tab.URL(), tab.Text())
		}
	}
	Equal(tab.t, tab.Eval("getComputedStyle(document.activeElement).outlineStyle"), "solid", "the outline of "+name)
}

// Follow presses Enter on a link or a button, and returns the status of the page to which that leads.
func (tab *Tab) Follow(name string) int {
	tab.t.Helper()
	tab.reach(name)
	reply, err := chromedp.RunResponse(tab.ctx, chromedp.KeyEvent(kb.Enter))
	OK(tab.t, err)
	return int(reply.Status)
}

// Submit sends the first form of a page that is not ours, and returns once the next page is there.
func (tab *Tab) Submit() {
	tab.Eval(`document.querySelector("form button").focus()`)
	Must(chromedp.RunResponse(tab.ctx, chromedp.KeyEvent(kb.Enter)))
}

// Toggle presses the space bar on a check box or a fold.
func (tab *Tab) Toggle(name string) {
	tab.t.Helper()
	tab.reach(name)
	tab.press(" ")
}

// Fill types over what a field has. In a list, typing chooses the entry that starts so.
func (tab *Tab) Fill(name, text string) {
	tab.t.Helper()
	tab.reach(name)
	tab.press(text)
}

// Back presses the browser's back button.
func (tab *Tab) Back() {
	from := tab.URL()
	tab.Eval("history.back()")
	Eventually(tab.t, "the page before", func() bool {
		state, err := chromedp.Run(tab.ctx, chromedp.Evaluate[[]string]("[location.href, document.readyState]"))
		return err == nil && state[0] != from && state[1] == "complete"
	})
}

// Download presses Enter on a link, and returns the path of the file that the browser saves.
func (tab *Tab) Download(name string) (path string) {
	tab.t.Helper()
	folder := tab.t.TempDir()
	saving := browser.SetDownloadBehaviorParams{Behavior: browser.SetDownloadBehaviorBehaviorAllow, DownloadPath: folder}
	Must(chromedp.CallBrowser(tab.ctx, browser.SetDownloadBehavior, saving))
	tab.reach(name)
	tab.press(kb.Enter)
	Eventually(tab.t, "the download of "+name, func() bool {
		files := Must(os.ReadDir(folder))
		if len(files) != 1 {
			return false
		}
		path = filepath.Join(folder, files[0].Name())
		return !strings.HasSuffix(path, ".crdownload") && !strings.HasPrefix(files[0].Name(), ".")
	})
	return path
}
