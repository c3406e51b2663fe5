package clients

import (
	"os/exec"
	"path/filepath"
	"strings"
	"time"
)

// A terminal has a client in it, and the test stands in for a person.
type terminal struct{ h *host }

func (h *host) openTerminal(args ...string) terminal {
	screen := terminal{h}
	client := h.clientCommand(args...)
	// The sleep keeps the client's last words on the screen.
	start := screen.tmux(append([]string{"new", "-d", "-x", "130", "-y", "45", "sh", "-c", `"$@"; sleep 600`, "sh"}, client.Args...)...)
	start.Env = client.Env
	h.succeeds(start)
	h.t.Cleanup(func() {
		if h.t.Failed() {
			out, _ := exec.Command("tmux", "-S", screen.socket(), "capture-pane", "-p").Output()
			h.t.Logf("the screen:\n%s", out)
		}
	})
	return screen
}

func (t terminal) socket() string { return filepath.Join(t.h.root, "tmux") }

func (t terminal) tmux(args ...string) *exec.Cmd {
	return t.h.command("tmux", append([]string{"-S", t.socket()}, args...)...)
}

// on waits until the screen shows a text, and then presses keys or types words.
func (t terminal) on(text string, keys ...string) {
	t.h.t.Helper()
	t.h.eventually("the text "+text, func() bool {
		return strings.Contains(t.h.succeeds(t.tmux("capture-pane", "-p")).stdout, text)
	})
	for _, key := range keys {
		// Clients take keys that come at once for a paste, and ignore them in a dialog that has just opened.
		time.Sleep(1500 * time.Millisecond)
		t.h.succeeds(t.tmux("send-keys", key))
	}
}

// trustFolderInClaude answers the questions of Claude Code's first start.
func (h *host) trustFolderInClaude() {
	writeFile(h.t, filepath.Join(h.home, ".claude.json"), jsonOf(object{
		"hasCompletedOnboarding": true,
		"customApiKeyResponses":  object{"approved": []string{madeUpKey}},
		"projects":               object{h.project: object{"hasTrustDialogAccepted": true}},
	}))
}
