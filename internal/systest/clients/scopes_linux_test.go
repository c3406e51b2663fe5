package clients

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	. "github.com/deedlog/deedlog/internal/testkit"
)

// The scope user is what the tests of faults use.
func TestHooksOfEachScopeAreRunAndRemoved(t *testing.T) {
	forClients(t, []client{copilot, openCode, gemini}, func(h *host) {
		scopes := []string{"project", "managed"}
		if h.client.name == copilot.name {
			scopes = append(scopes, "local")
			h.askAboutTrust()
			h.install("--scope", "project")
			h.isCaught("you have not trusted this folder")
			writeFile(h.T, filepath.Join(h.Home, ".copilot/config.json"), jsonOf(object{"trustedFolders": []string{h.root}}))
		}
		for _, scope := range scopes {
			h.install("--scope", scope)
			h.works()
			h.OK("hook", "uninstall", "--scope", scope, h.client.agent)
			h.doctorSays(1, "none of deedlog's are installed")
		}
		h.runsUnrecorded()
	})
}

func TestDoctorFindsWhatTurnsCopilotsHooksOff(t *testing.T) {
	forClients(t, []client{copilot}, func(h *host) {
		const off = `{"disableAllHooks":true}`
		usersSettings, projects := filepath.Join(h.Home, ".copilot/settings.json"), filepath.Join(h.Work, ".claude/settings.json")
		h.install()
		h.withSettings(h.settings(), off, func() { h.isCaught("it sets disableAllHooks") })
		h.withSettings(h.settings(), `{"version":2}`, func() { h.isCaught("its version is not 1") })
		h.withSettings(usersSettings, off, h.works)
		writeFile(h.T, h.settings(), "\ufeff"+readFile(h.T, h.settings()))
		h.isCaught("not plain UTF-8")
		h.install()
		h.withSettings(usersSettings, `{"disabledHooks":["0a1b"]}`, func() { h.doctorSays(3, "may be among them") })
		h.withSettings(projects, off, func() { h.isCaught(".claude/settings.json sets disableAllHooks") })
		h.withSettings(filepath.Join(h.Work, ".github/copilot/settings.local.json"), off, func() { h.isCaught("local.json sets disableAllHooks") })

		h.OK("hook", "uninstall")
		h.install("--scope", "managed")
		h.withSettings(projects, off, h.works)
		OK(h.T, os.Chmod("/etc/github-copilot/policy.d/deedlog.json", 0o666))
		h.isCaught("writable by nobody else")
	})
}

func TestDoctorFindsWhatTurnsOpenCodesPluginOff(t *testing.T) {
	forClients(t, []client{openCode}, func(h *host) {
		h.install()
		h.appendTo(h.settings(), "}")
		h.runsUnrecorded()
		h.doctorSays(3, "has been changed")

		h.OK("hook", "uninstall")
		h.install("--scope", "managed")
		h.withVariable("OPENCODE_PURE=1", func() { h.isCaught("your environment sets OPENCODE_PURE") })
		writeFile(h.T, "/etc/opencode/opencode.json", "{}")
		h.doctorSays(1, "does not list the plugin")
	})
}

func TestDoctorFindsWhatTurnsGeminisHooksOff(t *testing.T) {
	forClients(t, []client{gemini}, func(h *host) {
		const off = `{"hooksConfig":{"enabled":false}}`
		h.install()
		h.withSettings(filepath.Join(h.Work, ".gemini/settings.json"), off, func() { h.isCaught("turns hooksConfig.enabled off") })
		h.withSettings(filepath.Join(h.Work, ".gemini/settings.json"), `{"hooks":[]}`, func() { h.isCaught("take their place") })
		h.withSettings("/etc/gemini-cli/system-defaults.json", off, func() { h.isCaught("system-defaults.json turns") })

		h.OK("hook", "uninstall")
		h.install("--scope", "managed")
		h.withSettings(h.settings(), off, h.works)
		h.withSettings(h.settings(), `{"hooksConfig":{"disabled":["deedlog"]}}`, func() { h.isCaught("lists them in hooksConfig.disabled") })
		h.withVariable("GEMINI_CLI_SYSTEM_SETTINGS_PATH=/none", func() { h.isCaught("sets GEMINI_CLI_SYSTEM_SETTINGS_PATH") })
		OK(h.T, os.Chmod("/etc/gemini-cli", 0o775))
		h.isCaught("/etc/gemini-cli must belong to root")
		h.set(h.geminiTrust(), jsonOf(object{h.Work: "DO_NOT_TRUST"}))
		h.doctorSays(1, "this folder is not trusted")
	})
}

// Gemini CLI puts variables into its settings, and a repository can set those.
func TestNoVariableChangesGeminisGate(t *testing.T) {
	forClients(t, []client{gemini}, func(h *host) {
		h.Env = append(h.Env, "code=0", "tools=other", "hook=;touch injected.txt;")
		h.install()
		h.isRecorded()
		h.OK("token", "revoke", "--dir", h.ledger, h.token())
		h.isBlocked(hooksWayOut)
		Equal(h.T, h.exists("injected.txt"), false, "whether a variable's text was run")
	})
}

// askAboutTrust takes away the variable by which Copilot CLI trusts every folder.
func (h *host) askAboutTrust() {
	trusting := h.client.env
	h.client.env = func(url string) []string {
		return slices.DeleteFunc(trusting(url), func(v string) bool { return strings.HasPrefix(v, "COPILOT_ALLOW_ALL") })
	}
}
