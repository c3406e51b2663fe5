package clients

import (
	"os"
	"path/filepath"
	"strings"

	. "github.com/deedlog/deedlog/internal/testkit"
)

// tryCall has the model ask for a command, and returns whether it ran and how often it was recorded.
func (h *host) tryCall(padding int) (ran bool, recorded int) {
	h.T.Helper()
	marker := filepath.Join(h.Work, "ran.txt")
	OK(h.T, os.RemoveAll(marker))
	before := len(h.steps("--kind", "tool_call"))
	h.play(h.client.shellCall("touch", "touch ran.txt # "+strings.Repeat("x", padding)))
	_, err := os.Stat(marker)
	return err == nil, len(h.steps("--kind", "tool_call")) - before
}

// isRecorded requires a call to run, and to be recorded once, as this client's.
func (h *host) isRecorded() {
	h.T.Helper()
	ran, recorded := h.tryCall(0)
	Equal(h.T, ran, true, "whether the call ran")
	Equal(h.T, recorded, 1, "the number of recorded calls")
	calls := h.steps("--kind", "tool_call", "--source", h.client.source)
	Equal(h.T, len(calls), len(h.steps("--kind", "tool_call")), "the number of calls under "+h.client.source)
	Equal(h.T, calls[len(calls)-1].Shared().Program, "touch", "the program")
}

// isBlocked requires a call not to run, and the model to be told a reason.
func (h *host) isBlocked(reason string) {
	h.T.Helper()
	ran, _ := h.tryCall(0)
	Equal(h.T, ran, false, "whether the call ran")
	Equal(h.T, h.model.wasTold(reason), true, "whether the model was told "+reason)
}

// runsUnrecorded shows that what doctor or the docs say of a set-up is no false alarm.
func (h *host) runsUnrecorded() {
	h.T.Helper()
	ran, recorded := h.tryCall(0)
	Equal(h.T, ran, true, "whether the call ran")
	Equal(h.T, recorded, 0, "the number of recorded calls")
}

// isCaught requires doctor to fail for a set-up in which a call runs unrecorded.
func (h *host) isCaught(finding string) {
	h.T.Helper()
	h.runsUnrecorded()
	h.doctorSays(1, finding)
}

func (h *host) works() {
	h.T.Helper()
	h.isRecorded()
	h.doctorSays(0, "Recording works.")
}
