package clients

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"github.com/deedlog/deedlog/internal/format"
	. "github.com/deedlog/deedlog/internal/testkit"
	"github.com/deedlog/deedlog/internal/testkit/testhost"
	"github.com/deedlog/deedlog/record"
)

// decisions lists the recorded approvals that say who decided.
func (h *host) decisions() string {
	var all []string
	for _, step := range h.steps("--kind", "approval") {
		if by := format.Attr[string](step.AllAttrs(), "decided_by"); by != "" {
			all = append(all, step.Status+" by "+by)
		}
	}
	return strings.Join(all, ", ")
}

// TestTheAccountIsWhatTheModelServed shows the same for a user's hooks.
func TestClaudeCodesApprovalsAreRecordedByManagedHooks(t *testing.T) {
	forClients(t, bothClaudes, func(h *host) {
		h.install("--scope", "managed")
		h.works()
		Equal(h.T, h.decisions(), "approved by config", "the decisions")
	})
}

func TestDoctorFailsForApprovalsThatOnlyAProjectAsksFor(t *testing.T) {
	forClients(t, []client{claude}, func(h *host) {
		h.client.scope = "project"
		h.trustFolderInClaude()
		h.serve()
		h.installAsRelease1(h.url) // which did try to turn them on there
		h.isRecorded()
		Equal(h.T, h.decisions(), "", "the decisions")
		h.doctorSays(1, "Install them with --scope user")
		h.install("--log-events", "off")
		h.works()
	})
}

// A collector is someone else's, and notes the headers that it gets.
type collector struct {
	mu      sync.Mutex
	headers []string
}

// exportMetrics sends Claude Code's metrics to a new collector, which has a key of its own.
func (h *host) exportMetrics() *collector {
	c := new(collector)
	server := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		c.mu.Lock()
		defer c.mu.Unlock()
		c.headers = append(c.headers, fmt.Sprint(r.Header))
	}))
	h.set(h.settings(), jsonOf(object{"env": object{
		"CLAUDE_CODE_ENABLE_TELEMETRY": "1",
		"OTEL_METRICS_EXPORTER":        "otlp",
		"OTEL_EXPORTER_OTLP_PROTOCOL":  "http/json",
		"OTEL_EXPORTER_OTLP_ENDPOINT":  server.URL,
		"OTEL_EXPORTER_OTLP_HEADERS":   "Authorization=Bearer their-key",
	}}))
	return c
}

// gotOnlyItsOwnKey requires that metrics have come, and no token with them.
func (c *collector) gotOnlyItsOwnKey(h *host) {
	h.T.Helper()
	c.mu.Lock()
	defer c.mu.Unlock()
	all := strings.Join(c.headers, "\n")
	Equal(h.T, strings.Contains(all, "Bearer their-key"), true, "whether the collector got its key in "+all)
	Equal(h.T, strings.Contains(all, h.token()), false, "whether the collector got the token")
}

func TestApprovalsBesideAnotherCollector(t *testing.T) {
	forClients(t, bothClaudes, func(h *host) {
		theirs := h.exportMetrics()
		said := h.install().Stderr
		Equal(h.T, strings.Contains(said, "approvals are not recorded"), true, said)
		h.doctorSays(1, "Install the hooks with --log-events on")

		h.install("--log-events", "on")
		h.works()
		Equal(h.T, h.decisions(), "approved by config", "the decisions")
		theirs.gotOnlyItsOwnKey(h)
	})
}

func TestACollectorThatComesLaterGetsNoToken(t *testing.T) {
	forClients(t, bothClaudes, func(h *host) {
		h.install()
		theirs := h.exportMetrics()
		h.isRecorded()
		theirs.gotOnlyItsOwnKey(h)
		Equal(h.T, h.decisions(), "", "the decisions")
		h.doctorSays(1, "Install the hooks with --log-events on")
	})
}

func TestDoctorFindsLogEventsThatAreLedElsewhere(t *testing.T) {
	forClients(t, bothClaudes, func(h *host) {
		h.exportMetrics()
		h.install("--log-events", "on")
		for finding, env := range map[string]object{
			"sets BETA_TRACING_ENDPOINT": {"ENABLE_BETA_TRACING_DETAILED": "1", "BETA_TRACING_ENDPOINT": h.model.url},
			"Revoke the token":           {"OTEL_EXPORTER_OTLP_LOGS_ENDPOINT": h.model.url + "/v1/logs"},
		} {
			h.withSettings(managedSettings, jsonOf(object{"env": env}), func() {
				h.isRecorded()
				Equal(h.T, h.decisions(), "", "the decisions")
				h.doctorSays(1, finding)
			})
		}
	})
}

func TestAnExporterThatSendsNoHeadersIsNoObstacle(t *testing.T) {
	forClients(t, []client{claude}, func(h *host) {
		h.set(h.settings(), `{"env":{"CLAUDE_CODE_ENABLE_TELEMETRY":"1","OTEL_METRICS_EXPORTER":"prometheus"}}`)
		h.install()
		h.works()
		Equal(h.T, h.decisions(), "approved by config", "the decisions")
	})
}

func TestCodexsLogEventsAreOffUnlessAskedFor(t *testing.T) {
	forClients(t, []client{codex}, func(h *host) {
		said := h.install().Stderr
		Equal(h.T, strings.Contains(said, "--log-events on"), true, said)
		h.isRecorded()
		Equal(h.T, len(h.steps("--source", "codex-otel")), 0, "the number of log events")
		h.doctorSays(0, "who approved a call is not recorded")

		h.install("--log-events", "on")
		h.works()
		Equal(h.T, h.decisions(), "approved by config", "the decisions")
	})
}

// This is why they are off. If it fails, Codex may have gained a way to leave content out.
func TestCodexsLogEventsHaveArgumentsAndNoOutput(t *testing.T) {
	forClients(t, []client{codex}, func(h *host) {
		identity := filepath.Join(h.root, "vault.key")
		h.OK("vault", "on", "--dir", h.ledger, strings.TrimSpace(h.OK("vault", "keygen", identity)))
		h.install("--log-events", "on")
		h.play(h.client.shellCall("echo", "echo ARGUMENT | tr A-Z a-z"))
		h.server.Stop()
		h.OK("export", "--dir", h.ledger, "--idle", "0", filepath.Join(h.root, "evidence"))

		run := fmt.Sprint(h.steps("--source", "codex-otel", "--kind", "approval")[0].Run)
		var disclosure format.Disclosure
		OK(h.T, format.DecodeMeta([]byte(h.OK("disclose", "--dir", h.ledger, run, "--identity", identity, "--role", "source")), &disclosure))
		sent := ""
		for _, step := range disclosure.Steps {
			sent += string(step.Content["source"].Data)
		}
		Equal(h.T, strings.Contains(sent, "echo ARGUMENT"), true, "whether the command was sent")
		Equal(h.T, strings.Contains(sent, `argument\n`), false, "whether its output was sent")
	})
}

// approvals lists the calls in the timeline of the one session, each with its approval.
func (h *host) approvals() string {
	run := fmt.Sprint(h.steps("--kind", "tool_call")[0].Run)
	var calls []string
	for _, row := range testhost.Listed[record.Row](h.Host, "runs", run, "--dir", h.ledger) {
		if row.Kind == "tool_call" {
			program, _, _ := strings.Cut(row.Detail, " ")
			calls = append(calls, program+": "+row.Approval)
		}
	}
	return strings.Join(calls, ", ")
}

func (h *host) exists(name string) bool {
	_, err := os.Stat(filepath.Join(h.Work, name))
	return err == nil
}

func TestAPersonApprovesOneCallAndRefusesAnotherInClaudeCode(t *testing.T) {
	forClients(t, []client{claude}, func(h *host) {
		h.trustFolderInClaude()
		h.install()
		h.model.play(h.client.shellCall("yes", "touch approved.txt"), h.client.shellCall("no", "rm README.md"))
		screen := h.openTerminal("--permission-mode", "manual")
		screen.on("manual mode", prompt, "Enter")
		screen.on("Do you want", "Enter")
		screen.on("rm README.md")
		screen.on("Do you want", "Escape")
		screen.on("Interrupted", "/exit", "Enter")
		Eventually(h.T, "both decisions", func() bool { return strings.Count(h.decisions(), " by ") == 2 })
		want := "touch: allowed by " + ana + " (user temporary), rm: denied by " + ana + " (user reject)"
		Equal(h.T, h.approvals(), want, "the calls")
		Equal(h.T, h.exists("approved.txt") && h.exists("README.md"), true, "whether only the first call ran")
	}, "tmux")
}

func TestAPersonTrustsTheHooksAndApprovesOneCallInCodex(t *testing.T) {
	forClients(t, []client{codex}, func(h *host) {
		h.serve()
		h.installOnly("--server", h.url, "--token-file", h.tokenFile, "--log-events", "on")
		h.doctorSays(1, "not trusted yet")
		ask := func(id, command string) toolCall {
			return codexCall(id, object{"cmd": command, "sandbox_permissions": "require_escalated", "justification": "a test"})
		}
		h.model.play(ask("yes", "touch approved.txt"), ask("no", "rm README.md"))
		screen := h.openTerminal()
		screen.on("Hooks need review", "2", "Enter")
		screen.on("Ask Codex", prompt, "Enter")
		screen.on("$ touch approved.txt", "y")
		screen.on("$ rm README.md", "Escape")
		screen.on("interrupted", "/quit", "Enter")
		Eventually(h.T, "a decision", func() bool { return h.decisions() != "" })
		// A refusal interrupts the turn, and Codex then logs no decision.
		Equal(h.T, h.approvals(), "touch: allowed by "+ana+", rm: approval not observed", "the calls")
		Equal(h.T, len(h.steps("--tool", "Interrupt")), 1, "the number of interrupts")
		Equal(h.T, h.exists("approved.txt") && h.exists("README.md"), true, "whether only the first call ran")
		h.doctorSays(0, "Recording works.")
	}, "tmux")
}
