package clients

import (
	"os/exec"
	"path/filepath"
	"strings"
	"time"

	. "github.com/deedlog/deedlog/internal/testkit"
)

// A terminal has a client in it, and the test stands in for a person.
type terminal struct{ h *host }

func (h *host) openTerminal(args ...string) terminal {
	screen := terminal{h}
	client := h.clientCommand(args...)
	// The sleep keeps the client's last words on the screen.
	start := screen.tmux(append([]string{"new", "-d", "-x", "130", "-y", "45", "sh", "-c", `"$@"; sleep 600`, "sh"}, client.Args...)...)
	start.Env = client.Env
	h.Exits(0, start)
	h.T.Cleanup(func() {
		if h.T.Failed() {
			out, _ := exec.Command("tmux", "-S", screen.socket(), "capture-pane", "-p").Output()
			h.T.Logf("the screen:\n%s", out)
		}
	})
	return screen
}

func (t terminal) socket() string { return filepath.Join(t.h.root, "tmux") }

func (t terminal) tmux(args ...string) *exec.Cmd {
	return t.h.Command("tmux", append([]string{"-S", t.socket()}, args...)...)
}

// on waits until the screen shows a text, and then presses keys or types words.
func (t terminal) on(text string, keys ...string) {
	t.h.T.Helper()
	Eventually(t.h.T, "the text "+text, func() bool {
		return strings.Contains(t.h.Exits(0, t.tmux("capture-pane", "-p")).Stdout, text)
	})
	for _, key := range keys {
		// Clients take keys that come at once for a paste, and ignore them in a dialog that has just opened.
		time.Sleep(1500 * time.Millisecond)
		t.h.Exits(0, t.tmux("send-keys", key))
	}
}

// trustFolderInClaude answers the questions of Claude Code's first start.
func (h *host) trustFolderInClaude() {
	writeFile(h.T, filepath.Join(h.Home, ".claude.json"), jsonOf(object{
		"hasCompletedOnboarding": true,
		"customApiKeyResponses":  object{"approved": []string{madeUpKey}},
		"projects":               object{h.Work: object{"hasTrustDialogAccepted": true}},
	}))
}
