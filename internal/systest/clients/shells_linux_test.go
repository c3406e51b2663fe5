package clients

import (
	"os"
	"os/exec"
	"testing"

	"github.com/deedlog/deedlog/internal/ingest/hookconfig"
	. "github.com/deedlog/deedlog/internal/testkit"
)

// recordsOrBlocks takes the hooks through health, a refusal and the loss of their program.
func (h *host) recordsOrBlocks() {
	h.T.Helper()
	h.works()
	Equal(h.T, len(h.steps("--kind", "tool_result", "--source", h.client.source)), 1, "the number of recorded results")
	h.OK("token", "revoke", "--dir", h.ledger, h.token())
	h.isBlocked(hooksWayOut)
	OK(h.T, os.Remove(h.program))
	h.isBlocked(gatesWayOut)
}

// Codex runs hooks with the account's login shell.
func TestCodexUnderOtherShells(t *testing.T) {
	for _, shell := range []string{"zsh", "pwsh"} {
		t.Run(shell, func(t *testing.T) {
			forClients(t, []client{codex}, func(h *host) {
				h.setLoginShell(Must(exec.LookPath(shell)))
				h.install()
				h.recordsOrBlocks()
			}, shell)
		})
	}
}

// A JSON answer would not survive the greeting, so it must be kept for PowerShell itself.
func TestAShellThatPrintsAGreeting(t *testing.T) {
	forClients(t, []client{codex, copilot}, func(h *host) {
		writeFile(h.T, h.Home+"/greeting", "echo Hello\n")
		h.Env = append(h.Env, "BASH_ENV="+h.Home+"/greeting", "PSModulePath=inherited")
		h.install()
		h.OK("token", "revoke", "--dir", h.ledger, h.token())
		ran, _ := h.tryCall(0)
		Equal(h.T, ran, false, "whether the call ran")
		OK(h.T, os.Remove(h.program))
		ran, _ = h.tryCall(0)
		Equal(h.T, ran, false, "whether the call ran with no program")
	})
}

// installAsOnWindows writes the commands that `hook install` writes there.
func (h *host) installAsOnWindows() {
	h.serve()
	for _, agent := range hookconfig.Agents() {
		if agent.Name != h.client.agent {
			continue
		}
		agent.Windows = true
		where := []string{"--tenant", "default", "--server", h.url, "--token-file", h.tokenFile}
		file := Must(agent.Load(h.settings()))
		OK(h.T, file.Install(agent, append([]string{h.program, "hook", agent.Name, "--timeout", "25s", "--log-events", "off"}, where...)))
		OK(h.T, file.Edit().Save())
	}
	h.trustHooks()
}

func TestTheHooksOfWindowsUnderPowerShell(t *testing.T) {
	forClients(t, []client{claude, oldClaude, codex}, func(h *host) {
		h.setLoginShell(Must(exec.LookPath("pwsh")))
		h.installAsOnWindows()
		h.recordsOrBlocks()
	}, "pwsh")
}

func TestTheHeadersHelperUnderPowerShell(t *testing.T) {
	forClients(t, []client{claude}, func(h *host) {
		h.install()
		want := `{"Authorization":"Bearer ` + h.token() + `"}` + "\n"
		runHelper := func(file *hookconfig.File) string {
			helper := hookconfig.EnvironmentOf(file)["otelHeadersHelper"].Value
			return h.Exits(0, h.Command("pwsh", "-NoProfile", "-Command", helper)).Stdout
		}
		file := Must(hookconfig.Load(h.settings()))
		Equal(h.T, runHelper(file), want, "the headers")

		program := h.root + "/Program Files (x86)/deedlog"
		writeFile(h.T, program, "")
		OK(h.T, os.Remove(program))
		h.Install(program)
		helper := []string{program, "token", "header", "--tenant", "default", "--server", h.url, "--token-file", h.tokenFile}
		OK(h.T, file.SendLogsWithHelper(hookconfig.Agent{Windows: true}, h.url, helper))
		Equal(h.T, runHelper(file), want, "the headers by the command of Windows")
	}, "pwsh")
}
