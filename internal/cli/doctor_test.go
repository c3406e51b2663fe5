package cli

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"testing"

	. "github.com/deedlog/deedlog/internal/testkit"
)

func TestDoctorOnAServersOwnHost(t *testing.T) {
	t.Parallel()
	h := newHost(t)
	says(t, h.run("", "doctor"), 1, "none of deedlog's are installed")
	token := h.token()
	says(t, h.run("", "doctor"), 3, "no server has noted its URL")

	address, process := h.serving()
	says(t, h.run("", "doctor"), 0, address+" answers, and can record")
	says(t, h.run("", "doctor"), 0, "The server works. No agent")
	says(t, h.run("", "doctor", "claude", "--scope", "user"), 1, "none of deedlog's are installed")
	withHooks := h
	withHooks.home = t.TempDir()
	withHooks.ok("", "hook", "install", "--server", address, "--token-file", h.write("token", token))
	says(t, withHooks.run("", "doctor"), 0, address+" answers, and can record")

	OK(t, process.Process.Signal(os.Interrupt))
	OK(t, process.Wait())
	says(t, h.run("", "doctor"), 1, "nothing answers at "+address)
	h.serving()
	FailInserts(t, h.dir, "deedlog_events")
	says(t, h.run("", "doctor"), 1, "cannot be written to")
}

func TestPlainHTTPToAnotherHost(t *testing.T) {
	t.Parallel()
	h := newHost(t)
	address, _ := h.serving()
	// The other host is only a name, which a proxy on loopback leads to the server.
	const server = "http://deedlog.example"
	requests := make(chan struct{}, 100)
	relay := httputil.NewSingleHostReverseProxy(Must(url.Parse(address)))
	proxy := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		requests <- struct{}{}
		relay.ServeHTTP(w, r)
	}))
	defer proxy.Close()
	ana := laptop(t, "HTTP_PROXY="+proxy.URL, "DEEDLOG_TOKEN="+h.token())

	for _, command := range []string{"hook install", "append", "runs", "token save", "spool send"} {
		says(t, ana.run("", append(strings.Fields(command), "--server", server)...), 2, "give --allow-http")
	}
	Equal(t, len(requests), 0, "the requests so far")

	ana.ok("", "hook", "install", "--server", server, "--allow-http")
	says(t, ana.doctor("--scope", "user"), 0, "as --allow-http permits")

	// Hooks that were installed with no consent go on.
	settings := string(Must(os.ReadFile(filepath.Join(ana.home, ".claude/settings.json"))))
	ana.write(".claude/settings.json", strings.ReplaceAll(settings, " --allow-http", ""))
	says(t, ana.run(fmt.Sprintf(remoteCall, "c"), "hook", "claude", "--server", server), 0, "in clear")
	Equal(t, callIDs(h), "c", "the calls")
	says(t, ana.doctor("--scope", "user"), 1, "the token crosses the network")
	says(t, ana.doctor("--scope", "user"), 1, "New tool calls are recorded, but")
}

func TestATokenInSettingsIsPrivateAndIsRemovedAgain(t *testing.T) {
	t.Parallel()
	h := newHost(t)
	address, _ := h.serving()
	token := h.token()
	for client, file := range map[string][2]string{
		"claude": {".claude/settings.json", `{"env":{"CLAUDE_CODE_ENABLE_TELEMETRY":"1","OTEL_METRICS_EXPORTER":"otlp"}}`},
		"codex":  {".codex/config.toml", "model = 'm'\n"},
	} {
		ana := laptop(t, "DEEDLOG_TOKEN="+token)
		path := ana.write(file[0], file[1])
		OK(t, os.Chmod(path, 0o644))
		install := []string{"hook", "install", client, "--server", address, "--log-events", "on"}
		shown := ana.ok("", append(install, "--dry-run")...)
		Equal(t, strings.Contains(shown, "<tok-") && !strings.Contains(shown, token), true, shown)
		says(t, ana.run("", append(install, "--scope", "project", "--file", path+".other")...), 1, "--scope user")

		ana.ok("", install...)
		says(t, ana.run("", install...), 0, "already")
		Equal(t, strings.Contains(string(Must(os.ReadFile(path))), token), true, "whether the settings have the token")
		Equal(t, Must(os.Stat(path)).Mode().Perm(), 0o600, "their mode")

		ana.env = append(ana.env, "DEEDLOG_TOKEN="+h.token())
		ana.ok("", "token", "save", "--server", address)
		if client == "claude" {
			says(t, ana.doctor("--scope", "user"), 1, "another token than its hooks")
		}
		ana.ok("", "hook", "uninstall", "--scope", "user")
		Equal(t, string(Must(os.ReadFile(path))), file[1], "the settings at the end")
	}
}

func TestUnderPowerShellCodexIsAnsweredInJSON(t *testing.T) {
	t.Parallel()
	ana := laptop(t, "DEEDLOG_UNDER_POWERSHELL=1")
	for _, command := range []string{"hook codex", "hook codex --bogus"} {
		o := ana.run(fmt.Sprintf(remoteCall, "c"), strings.Fields(command)...)
		says(t, o, 0, `{"hookSpecificOutput":{"hookEventName":"PreToolUse","permissionDecision":"deny",`)
	}
	says(t, ana.run(`{"hook_event_name":"Stop"}`, "hook", "codex"), 1, "blocks nothing")
	says(t, ana.run(fmt.Sprintf(remoteCall, "c"), "hook", "claude"), 2, "is blocked")
}

func TestATokenFromAPipeIsReadOnce(t *testing.T) {
	t.Parallel()
	h := newHost(t)
	address, _ := h.serving()
	token := h.token()
	for command, want := range map[string]string{
		"token save":                         "Saved the write token",
		"hook install":                       "Added the hooks",
		"hook install --dry-run":             "PreToolUse",
		"hook install codex --log-events on": "holds the token",
	} {
		args := append(strings.Fields(command), "--server", address, "--token-file", "/dev/stdin")
		says(t, laptop(t).run(token, args...), 0, want)
	}
}
