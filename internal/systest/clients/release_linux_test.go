package clients

import (
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	. "github.com/deedlog/deedlog/internal/testkit"
)

// installAsRelease1 writes the settings that `hook install --server` wrote in the first release.
func (h *host) installAsRelease1(server string) {
	// The files have no quotes around the program.
	h.program = filepath.Join(h.root, "deedlog")
	h.Install(h.program)
	frozen := readFile(h.T, filepath.Join("testdata/release-1", filepath.Base(h.client.file)))
	writeFile(h.T, h.settings(), strings.NewReplacer("PROGRAM", h.program, "SERVER", server, "TOKEN_FILE", h.tokenFile).Replace(frozen))
	h.trustHooks()
}

// followDoctorsAdvice runs the command that doctor gives for installing the hooks again.
func (h *host) followDoctorsAdvice() {
	advice := regexp.MustCompile("Install them again: `deedlog (.*)`").FindStringSubmatch(h.Run("doctor").Stdout)
	Equal(h.T, len(advice), 2, "the parts of the advice")
	h.Exits(0, h.Command("sh", "-c", h.program+" "+advice[1]))
	h.trustHooks()
}

func TestHooksOfTheFirstReleaseStillWork(t *testing.T) {
	forClients(t, []client{claude, codex}, func(h *host) {
		h.serve()
		h.installAsRelease1(h.url)
		h.works()
		h.doctorSays(0, "Install them again")

		h.followDoctorsAdvice()
		h.works()
		Equal(h.T, strings.Contains(h.OK("doctor"), "again"), false, "whether doctor still advises to install")
	})
}

func TestHooksOfTheFirstReleaseBlockOrAreCaught(t *testing.T) {
	forClients(t, []client{claude, codex}, func(h *host) {
		h.serve()
		h.installAsRelease1(h.url)
		h.OK("token", "revoke", "--dir", h.ledger, h.token())
		h.isBlocked(hooksWayOut)
		OK(h.T, os.Remove(h.program))
		h.isCaught("lets every call go ahead unrecorded")
	})
}

// These clients drop the hooks' arguments, so such hooks never recorded anything.
func TestAHookThatHasLostItsArgumentsBlocks(t *testing.T) {
	forClients(t, []client{oldClaude, copilotOnClaudesHooks}, func(h *host) {
		h.serve()
		h.installAsRelease1(h.url)
		h.isBlocked("writes hooks that need none")
		h.followDoctorsAdvice()
		h.isRecorded()
	})
}

func TestHooksOfTheFirstReleaseGoOnOverPlainHTTP(t *testing.T) {
	forClients(t, []client{claude, codex}, func(h *host) {
		h.serve()
		h.installAsRelease1(strings.Replace(h.url, "127.0.0.1", anotherHost, 1))
		h.isRecorded()
		h.doctorSays(1, "the token crosses the network")
	})
}

func TestCodexsHooksOfTheFirstReleaseUnderPowerShell(t *testing.T) {
	forClients(t, []client{codex}, func(h *host) {
		h.setLoginShell(Must(exec.LookPath("pwsh")))
		h.serve()
		h.installAsRelease1(h.url)
		h.isRecorded()
		h.server.Stop()
		h.isBlocked(hooksWayOut)

		// So it wrote a path with a space in it.
		h.listen(strings.TrimPrefix(h.url, "http://"))
		h.replace(h.settings(), h.program, "'"+h.program+"'")
		h.trustHooks()
		h.runsUnrecorded()
		o := h.Finish(h.Command("pwsh", "-NoProfile", "-Command", h.built+" doctor"))
		Equal(h.T, o.Code == 1 && strings.Contains(o.Stdout, "PowerShell cannot run the hooks"), true, o.String())
	}, "pwsh")
}
