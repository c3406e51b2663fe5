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
	h.Says(1, "none of deedlog's are installed", "doctor")
	token := h.Token()
	h.Says(3, "no server has noted its URL", "doctor")

	process := h.Serve()
	address := process.URL
	h.Says(0, address+" answers, and can record", "doctor")
	h.Says(0, "The server works. No agent", "doctor")
	h.Says(1, "none of deedlog's are installed", "doctor", "claude", "--scope", "user")
	withHooks := h
	withHooks.Home = t.TempDir()
	withHooks.OK("hook", "install", "--server", address, "--token-file", h.Write("token", token))
	withHooks.Says(0, address+" answers, and can record", "doctor")

	process.Stop()
	h.Says(1, "nothing answers at "+address, "doctor")
	h.Serve()
	FailInserts(t, h.Ledger, "deedlog_events")
	h.Says(1, "cannot be written to", "doctor")
}

func TestPlainHTTPToAnotherHost(t *testing.T) {
	t.Parallel()
	h := newHost(t)
	address := h.Serve().URL
	// The other host is only a name, which a proxy on loopback leads to the server.
	const server = "http://deedlog.example"
	requests := make(chan struct{}, 100)
	relay := httputil.NewSingleHostReverseProxy(Must(url.Parse(address)))
	proxy := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		requests <- struct{}{}
		relay.ServeHTTP(w, r)
	}))
	defer proxy.Close()
	ana := laptop(t, "HTTP_PROXY="+proxy.URL, "DEEDLOG_TOKEN="+h.Token())

	for _, command := range []string{"hook install", "append", "runs", "token save", "spool send"} {
		ana.Says(2, "give --allow-http", append(strings.Fields(command), "--server", server)...)
	}
	Equal(t, len(requests), 0, "the requests so far")

	ana.OK("hook", "install", "--server", server, "--allow-http")
	ana.doctor("--scope", "user").Says(t, 0, "as --allow-http permits")

	// Hooks that were installed with no consent go on.
	settings := ana.Read(".claude/settings.json")
	ana.Write(".claude/settings.json", strings.ReplaceAll(settings, " --allow-http", ""))
	ana.Feed(fmt.Sprintf(remoteCall, "c")).Says(0, "in clear", "hook", "claude", "--server", server)
	Equal(t, callIDs(h), "c", "the calls")
	ana.doctor("--scope", "user").Says(t, 1, "the token crosses the network")
	ana.doctor("--scope", "user").Says(t, 1, "New tool calls are recorded, but")
}

func TestATokenInSettingsIsPrivateAndIsRemovedAgain(t *testing.T) {
	t.Parallel()
	h := newHost(t)
	address := h.Serve().URL
	token := h.Token()
	for client, file := range map[string][2]string{
		"claude": {".claude/settings.json", `{"env":{"CLAUDE_CODE_ENABLE_TELEMETRY":"1","OTEL_METRICS_EXPORTER":"otlp"}}`},
		"codex":  {".codex/config.toml", "model = 'm'\n"},
	} {
		ana := laptop(t, "DEEDLOG_TOKEN="+token)
		path := ana.Write(file[0], file[1])
		OK(t, os.Chmod(path, 0o644))
		install := []string{"hook", "install", client, "--server", address, "--log-events", "on"}
		shown := ana.OK(append(install, "--dry-run")...)
		Equal(t, strings.Contains(shown, "<tok-") && !strings.Contains(shown, token), true, shown)
		ana.Says(1, "--scope user", append(install, "--scope", "project", "--file", path+".other")...)

		ana.OK(install...)
		ana.Says(0, "already", install...)
		Equal(t, strings.Contains(string(Must(os.ReadFile(path))), token), true, "whether the settings have the token")
		Equal(t, Must(os.Stat(path)).Mode().Perm(), 0o600, "their mode")

		ana.Env = append(ana.Env, "DEEDLOG_TOKEN="+h.Token())
		ana.OK("token", "save", "--server", address)
		Equal(t, strings.Contains(string(Must(os.ReadFile(path))), token), false, "whether the settings keep the replaced token")
		if client == "claude" {
			saved := Must(filepath.Glob(ana.Path(".config/deedlog/tokens/*")))[0]
			ana.Write(saved, token)
			ana.doctor("--scope", "user").Says(t, 1, "another token than its hooks")
		}
		ana.OK("hook", "uninstall", "--scope", "user")
		Equal(t, string(Must(os.ReadFile(path))), file[1], "the settings at the end")
	}
}

func TestUnderPowerShellCodexIsAnsweredInJSON(t *testing.T) {
	t.Parallel()
	ana := laptop(t, "DEEDLOG_UNDER_POWERSHELL=1")
	for _, command := range []string{"hook codex", "hook codex --bogus"} {
		o := ana.Feed(fmt.Sprintf(remoteCall, "c")).Run(strings.Fields(command)...)
		o.Says(t, 0, `{"hookSpecificOutput":{"hookEventName":"PreToolUse","permissionDecision":"deny",`)
	}
	ana.Feed(`{"hook_event_name":"Stop"}`).Says(1, "blocks nothing", "hook", "codex")
	ana.Feed(fmt.Sprintf(remoteCall, "c")).Says(2, "is blocked", "hook", "claude")
}

func TestATokenFromAPipeIsReadOnce(t *testing.T) {
	t.Parallel()
	h := newHost(t)
	address := h.Serve().URL
	token := h.Token()
	for command, want := range map[string]string{
		"token save":                         "Saved the write token",
		"hook install":                       "Added the hooks",
		"hook install --dry-run":             "PreToolUse",
		"hook install codex --log-events on": "holds the token",
	} {
		args := append(strings.Fields(command), "--server", address, "--token-file", "/dev/stdin")
		laptop(t).Feed(token).Says(0, want, args...)
	}
}
