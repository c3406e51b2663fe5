package clients

import (
	"os"
	"strings"
	"syscall"
	"testing"

	"golang.org/x/sys/unix"

	. "github.com/deedlog/deedlog/internal/testkit"
)

// These are how the hook itself and the gate around it say how to stop recording.
const (
	hooksWayOut = "deedlog hook uninstall"
	gatesWayOut = "remove the hooks that name it"
)

func TestACallIsRecordedOrBlockedWhateverBecomesOfTheServer(t *testing.T) {
	forClients(t, everyClient, func(h *host) {
		h.install()
		h.works()

		address := strings.TrimPrefix(h.url, "http://")
		h.server.Stop()
		h.isBlocked(hooksWayOut)
		h.doctorSays(1, "not available")

		h.listen(address)
		h.OK("token", "revoke", "--dir", h.ledger, h.token())
		h.isBlocked(hooksWayOut)
		h.doctorSays(1, "revoked")
	})
}

func TestACallIsBlockedWhileTheServerHangs(t *testing.T) {
	forClients(t, everyClient, func(h *host) {
		h.install("--log-events", "off")
		// Every hook waits so long, and not only the one before the call.
		h.replace(h.settings(), "25s", "1s")
		h.trustHooks()
		OK(h.T, h.server.Process.Signal(syscall.SIGSTOP))
		h.isBlocked(hooksWayOut)
	})
}

func TestACallIsRecordedOrBlockedOnALocalLedger(t *testing.T) {
	forClients(t, everyClient, func(h *host) {
		h.installOnly("--dir", h.ledger)
		h.trustHooks()
		h.works()

		OK(h.T, unix.Mount(h.ledger, h.ledger, "", unix.MS_BIND, ""))
		OK(h.T, unix.MountSetattr(unix.AT_FDCWD, h.ledger, 0, &unix.MountAttr{Attr_set: unix.MOUNT_ATTR_RDONLY}))
		h.play(h.client.shellCall("touch", "touch blocked.txt"))
		_, err := os.Stat(h.Work + "/blocked.txt")
		Refused(h.T, err, "no such file")
		h.doctorSays(1, "ledger")
	})
}

func TestACallIsSpooledWhileTheServerIsDown(t *testing.T) {
	forClients(t, everyClient, func(h *host) {
		h.install("--spool", "--log-events", "off")
		h.server.Stop()
		h.runsUnrecorded()
		h.doctorSays(3, "on this host alone")

		// The server comes back under another URL.
		h.listen("127.0.0.2:0")
		h.install("--spool", "--log-events", "off")
		Equal(h.T, len(h.steps("--kind", "tool_call", "--source", h.client.source)), 1, "the number of recorded calls")
		h.doctorSays(0, "Recording works.")
	})
}

func TestACallIsBlockedIfTheProgramIsBroken(t *testing.T) {
	forClients(t, everyClient, func(h *host) {
		h.install()
		for _, program := range []string{"", "#!/bin/sh\nkill -9 $$\n"} {
			h.replaceProgram(program)
			h.isBlocked(gatesWayOut)
			h.doctorSays(1, "no longer deedlog")
		}
		OK(h.T, os.Remove(h.program))
		h.isBlocked(gatesWayOut)
		h.doctorSays(1, "cannot be run")

		// The client cannot write this much to a hook that does not read it.
		ran, _ := h.tryCall(100_000)
		Equal(h.T, ran, false, "whether a large call ran")
	})
}

const hangsBeforeACall = "#!/bin/sh\ngrep -Eqi 'PreToolUse|BeforeTool|execute.before|toolArgs' && exec sleep 600\nexit 0\n"

func TestACallIsBlockedIfTheProgramHangs(t *testing.T) {
	forClients(t, everyClient, func(h *host) {
		h.install("--log-events", "off")
		h.replaceProgram(hangsBeforeACall)
		h.isBlocked(gatesWayOut)
	})
}

func TestDoctorFailsIfTheProgramOnlyPretends(t *testing.T) {
	forClients(t, everyClient, func(h *host) {
		h.install("--log-events", "off")
		h.replaceProgram("#!/bin/sh\ncat >/dev/null\n")
		h.isCaught("no longer deedlog")
	})
}

func TestFailOpenLetsACallRun(t *testing.T) {
	forClients(t, everyClient, func(h *host) {
		h.install("--fail-open", "--log-events", "off")
		h.OK("token", "revoke", "--dir", h.ledger, h.token())
		h.isCaught("--fail-open")
	})
}

func TestCopilotIsRecordedAsItselfByClaudeCodesHooks(t *testing.T) {
	forClients(t, []client{copilotOnClaudesHooks}, func(h *host) {
		h.install()
		h.isRecorded()
		Equal(h.T, len(h.steps("--source", copilot.source)), len(h.steps()), "the number of Copilot's steps")
		Equal(h.T, strings.Count(h.OK("sessions", "--json", "--dir", h.ledger), "\n"), 1, "the number of sessions")

		// With hooks of its own too it runs both, and the account has each call once.
		h.use(copilot)
		h.install()
		h.play(h.client.shellCall("twice", "touch twice.txt"))
		Equal(h.T, len(h.steps("--kind", "tool_call")), 3, "the number of recorded calls")
		calls := h.calls([]string{"--dir", h.ledger})
		Equal(h.T, len(calls), 2, "the number of calls")
		Equal(h.T, calls[1].Outcome+jsonOf(calls[1].Changed), `ok[{"path":"`+h.Work+`/twice.txt","change":"created"}]`, "the call")
		Has(h.T, h.OK("summary", "--json", "--dir", h.ledger), `"prompts":2,`)

		OK(h.T, os.Remove(h.settings()))
		h.server.Stop()
		h.isBlocked(hooksWayOut)
		OK(h.T, os.Remove(h.program))
		h.isBlocked(gatesWayOut)
	})
}
