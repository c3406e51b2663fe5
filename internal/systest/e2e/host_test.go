// Package e2e tests the three programs together, against real servers on loopback. It is
// apart from package cli so that the tests there link none of the clouds' SDKs.
package e2e

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/deedlog/deedlog/internal/cli"
	"github.com/deedlog/deedlog/internal/cli/cloudcmd"
	"github.com/deedlog/deedlog/internal/cli/command"
	"github.com/deedlog/deedlog/internal/cli/verifycmd"
	"github.com/deedlog/deedlog/internal/format"
	. "github.com/deedlog/deedlog/internal/testkit"
	"github.com/deedlog/deedlog/internal/testkit/services"
	"github.com/deedlog/deedlog/internal/testkit/testhost"
	"github.com/deedlog/deedlog/record"
	"github.com/deedlog/deedlog/verify"
)

func TestMain(m *testing.M) {
	testhost.Main(m, map[string]func(){
		"deedlog":        func() { os.Exit(cli.Main()) },
		"deedlog-verify": func() { os.Exit(command.Main(verifycmd.Program())) },
		"deedlog-cloud":  func() { os.Exit(cloudcmd.Main()) },
	})
}

type host struct{ testhost.Host }

// newHost returns a host from which no SDK reaches beyond loopback.
func newHost(t *testing.T, env ...string) host {
	testhost.Program(t, "deedlog-cloud")
	return host{testhost.New(t, services.Fence(t)...).With(env...)}
}

// newLedger returns a host with the ledger "example", which has one event.
func newLedger(t *testing.T, env ...string) host {
	h := newHost(t, env...)
	h.OK("init", "--name", "example")
	h.record("start")
	return h
}

func (h host) clone() host { return host{h.Clone()} }

func (h host) with(env ...string) host { return host{h.With(env...)} }

func (h host) record(actions ...string) {
	h.T.Helper()
	var lines strings.Builder
	for _, action := range actions {
		fmt.Fprintf(&lines, `{"actor":"a","actor_kind":"agent","meta":{"n":1},"action":%q}`+"\n", action)
	}
	h.Feed(lines.String()).OK("append")
}

// hook returns the command of a hook of Claude Code's.
func (h host) hook(session, event string) *exec.Cmd {
	payload := fmt.Sprintf(`{"session_id":%q,"prompt":"hello","hook_event_name":%q}`, session, event)
	return h.Feed(payload).Deedlog("hook", "claude")
}

// witness starts a witness of the logs in a trust file, and returns its public key.
func (h host) witness(name, trust string) (server *testhost.Server, key string) {
	server = h.Start(h.Deedlog("witness", "serve", "--listen", "127.0.0.1:0", "--state", "witness", "--name", name, "--trust", trust))
	return server, strings.Fields(server.Line)[1]
}

// session records and seals a run of five steps, and returns its number.
func (h host) session() string {
	for _, event := range []string{"SessionStart", "UserPromptSubmit", "UserPromptSubmit", "UserPromptSubmit", "SessionEnd"} {
		h.Exits(0, h.hook("s", event))
	}
	runs := testhost.Listed[record.RunInfo](h.Host, "runs")
	Equal(h.T, len(runs), 1, "the number of runs")
	return fmt.Sprint(runs[0].ID)
}

func (h host) count(action string) int {
	return strings.Count(h.OK("events", "--json", "--action", action), "\n")
}

func (h host) trust() string { return h.Save(h.OK("trust")) }

func (h host) export(args ...string) string {
	h.T.Helper()
	path := filepath.Join(h.T.TempDir(), "evidence")
	h.OK(append([]string{"export", path}, args...)...)
	return path
}

// verify returns the report, and its verdict with the reason of its first finding.
func (h host) verify(evidence, trust string, args ...string) (r verify.Report, verdict string) {
	h.T.Helper()
	out, _ := h.Command("deedlog-verify", append([]string{evidence, "--json", "--trust", trust}, args...)...).Output()
	OK(h.T, format.DecodeMeta(out, &r))
	verdict = string(r.Verdict)
	if len(r.Findings) > 0 {
		verdict += " " + r.Findings[0].Reason
	}
	return r, verdict
}

func (h host) verdict(want, evidence, trust string, args ...string) verify.Report {
	h.T.Helper()
	r, verdict := h.verify(evidence, trust, args...)
	Equal(h.T, verdict, want, fmt.Sprintf("the verdict, with %+v,", r.Findings))
	return r
}

func TestOnlyTheHelperLinksAnSDK(t *testing.T) {
	DependOn(".")
	deps := string(Must(exec.CommandContext(t.Context(), "go", "list", "-deps", "../../../cmd/deedlog").Output()))
	Has(t, deps, "deedlog/internal/cloud")
	for _, banned := range []string{"github.com/aws/", "cloud.google.com/", "github.com/Azure/", "pkcs11", "go-ethereum"} {
		Equal(t, strings.Contains(deps, banned), false, "deedlog links "+banned)
	}
}
