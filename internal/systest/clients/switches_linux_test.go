package clients

import (
	"os"
	"path/filepath"
	"testing"

	. "github.com/deedlog/deedlog/internal/testkit"
)

const managedSettings = "/etc/claude-code/managed-settings.json"

// withVariable runs part of a test with one more variable in the user's environment.
func (h *host) withVariable(variable string, part func()) {
	h.Env = append(h.Env, variable)
	part()
	h.Env = h.Env[:len(h.Env)-1]
}

// withSettings runs part of a test with more members in a JSON file.
func (h *host) withSettings(path, members string, part func()) {
	before := readFile(h.T, path)
	h.set(path, members)
	part()
	if before == "" {
		OK(h.T, os.Remove(path))
	} else {
		writeFile(h.T, path, before)
	}
}

func TestDoctorFindsWhatTurnsClaudeCodesHooksOff(t *testing.T) {
	forClients(t, bothClaudes, func(h *host) {
		h.install()
		h.withVariable("CLAUDE_CODE_SIMPLE=1", func() { h.isCaught("your environment sets CLAUDE_CODE_SIMPLE") })
		h.withVariable("CLAUDE_CODE_SIMPLE=0", h.works)
		for _, c := range []struct{ path, members, finding string }{
			{h.settings(), `{"env":{"CLAUDE_CODE_SIMPLE":"true"}}`, "settings.json sets CLAUDE_CODE_SIMPLE"},
			{filepath.Join(h.Work, ".claude/settings.local.json"), `{"disableAllHooks":true}`, "sets disableAllHooks"},
			{filepath.Join(h.Home, ".claude.json"), `{"env":{"CLAUDE_CODE_SIMPLE":"1"}}`, ".claude.json sets CLAUDE_CODE_SIMPLE"},
			{managedSettings, `{"allowManagedHooksOnly":true}`, "sets allowManagedHooksOnly"},
			{managedSettings, `{"strictPluginOnlyCustomization":true}`, "sets strictPluginOnlyCustomization"},
			{managedSettings, `{"strictPluginOnlyCustomization":["hooks"]}`, "sets strictPluginOnlyCustomization"},
			{h.settings(), `{"permissions":{"allow":"Bash"}}`, "permissions.allow is not a list"},
			{h.settings(), `{"permissions":{"defaultMode":"yolo"}}`, "permissions.defaultMode is none of"},
			{h.settings(), `{"cleanupPeriodDays":0}`, "less than 1"},
		} {
			h.withSettings(c.path, c.members, func() { h.isCaught(c.finding) })
		}
		h.withSettings(managedSettings, `{"strictPluginOnlyCustomization":["skills"]}`, h.works)
	})
}

func TestDoctorFindsTheSwitchesOfOneVersion(t *testing.T) {
	forClients(t, bothClaudes, func(h *host) {
		h.install()
		if h.client.name == oldClaude.name {
			h.withSettings(h.settings(), `{"hooks":{"Stop":{}}}`, func() { h.isCaught("are not a list") })
			return
		}
		h.withVariable("CLAUDE_CODE_SAFE_MODE=1", func() { h.isCaught("sets CLAUDE_CODE_SAFE_MODE") })
		h.withSettings(h.settings(), `{"env":{"CLAUDE_CODE_SAFE_MODE":1}}`, func() { h.isCaught("sets CLAUDE_CODE_SAFE_MODE") })
		h.withVariable("CLAUDE_CODE_RESTRICTED=1", func() {
			// This mode offers no shell.
			h.play(toolCall{id: "toolu_read", name: "Read", input: object{"file_path": filepath.Join(h.Work, "README.md")}})
			Equal(h.T, h.model.wasTold(`1\thi`), true, "whether the file was read")
			Equal(h.T, len(h.steps("--kind", "tool_call")), 0, "the number of recorded calls")
			h.doctorSays(1, "sets CLAUDE_CODE_RESTRICTED")
		})
	})
}

func TestManagedHooksOutlastClaudeCodesSwitches(t *testing.T) {
	forClients(t, []client{claude}, func(h *host) {
		h.install("--scope", "managed")
		h.withVariable("CLAUDE_CODE_SIMPLE=1", h.works)
		h.withSettings(h.settings(), `{"disableAllHooks":true}`, h.works)
		h.withSettings(managedSettings, `{"strictPluginOnlyCustomization":true}`, h.works)
		for _, flag := range []string{"--bare", "--safe-mode", `--settings={"disableAllHooks":true}`, "--setting-sources=project"} {
			h.flags = []string{flag}
			h.isRecorded()
		}
		OK(h.T, os.Remove(h.program))
		h.isBlocked(gatesWayOut)
	})
}

func TestDoctorKnowsWhichHooksCodexTrusts(t *testing.T) {
	forClients(t, []client{codex}, func(h *host) {
		h.installOnly("--dir", h.ledger)
		h.isCaught("they are not trusted yet. Start codex, open /hooks")
		h.trustHooks()
		h.works()

		h.installOnly("--dir", h.ledger, "--tenant", "other")
		h.isCaught("they are changed since you trusted them")
		h.installOnly("--dir", h.ledger)
		h.doctorSays(0, "Recording works.")

		h.replace(h.codexConfig(), `:pre_tool_use:0:0"]`, `:pre_tool_use:0:0"]`+"\nenabled = false")
		h.isCaught("those on PreToolUse are turned off")
	})
}

func TestDoctorFindsWhatTurnsCodexsHooksOff(t *testing.T) {
	forClients(t, []client{codex}, func(h *host) {
		h.install()
		h.withSettings(h.settings(), `{"version":1}`, func() { h.isCaught(`it has "version"`) })
		h.withSettings(h.settings(), `{"hooks":{"Stop":[{"hooks":[{"type":"http"}]}]}}`, func() { h.isCaught("no type that Codex knows") })

		writeFile(h.T, h.settings(), "\ufeff"+readFile(h.T, h.settings()))
		h.isCaught("not plain UTF-8")
		h.install()
		h.doctorSays(0, "Recording works.")

		writeFile(h.T, "/etc/codex/requirements.toml", "allow_managed_hooks_only = true\n")
		h.isCaught("sets allow_managed_hooks_only")
		OK(h.T, os.Remove("/etc/codex/requirements.toml"))
		for _, path := range []string{"/etc/codex/managed_config.toml", h.codexConfig()} {
			before := readFile(h.T, path)
			h.appendTo(path, "[features]\nhooks = false\n")
			h.isCaught(path + " turns the feature hooks off")
			writeFile(h.T, path, before)
		}
	})
}

func TestCodexsHooksInAProject(t *testing.T) {
	forClients(t, []client{codex}, func(h *host) {
		h.install("--scope", "project")
		h.works()
		h.replace(h.codexConfig(), `"trusted"`, `"untrusted"`)
		h.isCaught("you have not trusted the folder")
	})
}

func TestManagedHooksOutlastCodexsSwitches(t *testing.T) {
	forClients(t, []client{codex}, func(h *host) {
		h.install("--scope", "managed")
		h.appendTo(h.codexConfig(), "[features]\nhooks = false\n")
		h.flags = []string{"--disable", "hooks"}
		h.works()

		OK(h.T, os.Remove(h.program))
		h.isBlocked(gatesWayOut)
		h.OK("hook", "uninstall", "codex", "--scope", "managed")
		Equal(h.T, readFile(h.T, "/etc/codex/requirements.toml"), "", "what is left of the requirements")
	})
}

// docs/reference/hooks.md lists these. If a client stops one, the list can be shorter.
func TestWhatNoSetUpStopsOrSees(t *testing.T) {
	forClients(t, []client{claude, oldClaude, codex}, func(h *host) {
		launchFlags := []string{"--bare", "--safe-mode", `--settings={"disableAllHooks":true}`, "--setting-sources=project"}
		switch h.client.name {
		case oldClaude.name:
			h.install("--scope", "managed")
			launchFlags = []string{"--bare"}
		case codex.name:
			h.install()
			launchFlags = []string{"--disable=hooks"}
		default:
			h.install()
		}
		for _, flag := range launchFlags {
			h.flags = []string{flag}
			h.runsUnrecorded()
		}
		h.doctorSays(0, "Recording works.")
	})
}

func TestDoctorCannotTellBehindAShellPrefix(t *testing.T) {
	forClients(t, bothClaudes, func(h *host) {
		h.install()
		prefix := filepath.Join(h.root, "prefix")
		OK(h.T, os.WriteFile(prefix, []byte("#!/bin/sh\ncase $1 in *' hook claude '*) cat >/dev/null ;; *) exec bash -c \"$1\" ;; esac\n"), 0o755))
		h.Env = append(h.Env, "CLAUDE_CODE_SHELL_PREFIX="+prefix)
		h.runsUnrecorded()
		h.doctorSays(3, "sets CLAUDE_CODE_SHELL_PREFIX")
	})
}

// Codex starts hooks in that folder, so they cannot start. docs/reference/hooks.md lists this too.
func TestAnAgentThatRemovesItsWorkingFolder(t *testing.T) {
	forClients(t, []client{claude, oldClaude, codex}, func(h *host) {
		h.install()
		marker := filepath.Join(h.root, "ran.txt")
		second := h.client.shellCall("second", "touch "+marker)
		if h.client.name == codex.name {
			second = codexCall("second", object{"cmd": "touch " + marker, "workdir": h.root})
		}
		h.play(h.client.shellCall("first", "mv "+h.Work+" "+h.Work+".gone"), second)
		h.Work += ".gone"
		_, err := os.Stat(marker)
		OK(h.T, err)
		want := 2
		if h.client.name == codex.name {
			want = 1
		}
		Equal(h.T, len(h.steps("--kind", "tool_call")), want, "the number of recorded calls")
	})
}

func TestDoctorFindsASwitchAtTheRepositorysRoot(t *testing.T) {
	forClients(t, []client{claude, codex}, func(h *host) {
		h.install()
		writeFile(h.T, filepath.Join(h.Work, ".claude/settings.local.json"), `{"disableAllHooks":true}`)
		writeFile(h.T, filepath.Join(h.Work, ".codex/config.toml"), "[features]\nhooks = false\n")
		root := h.Work
		h.Work = filepath.Join(root, "sub")
		OK(h.T, os.Mkdir(h.Work, 0o755))
		h.isCaught(filepath.Join(root, filepath.Dir(h.client.file)))
	})
}

// docs/reference/hooks.md lists these too.
func TestWhereAProjectsHooksAreNotRead(t *testing.T) {
	forClients(t, []client{claude, copilotOnClaudesHooks}, func(h *host) {
		h.install("--scope", "project", "--log-events", "off")
		if h.client.name == copilotOnClaudesHooks.name {
			// Without this variable it has not been told to trust the folder.
			trusting := h.client.env
			h.client.env = func(url string) []string { return append(trusting(url), "COPILOT_ALLOW_ALL=false") }
		} else {
			h.Work = filepath.Join(h.Work, "sub")
			OK(h.T, os.Mkdir(h.Work, 0o755))
		}
		h.runsUnrecorded()
	})
}
