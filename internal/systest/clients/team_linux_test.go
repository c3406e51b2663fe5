package clients

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/deedlog/deedlog/internal/source"
	. "github.com/deedlog/deedlog/internal/testkit"
	"github.com/deedlog/deedlog/internal/testkit/testhost"
	"github.com/deedlog/deedlog/record"
)

// pythons has an environment for each framework.
var pythons = InCheckout(".ci/tools/python")

func TestOneLedgerHasEveryClientAndFramework(t *testing.T) {
	if _, err := os.Stat(pythons); err != nil {
		t.Skip("this test needs Python's agent frameworks; .ci/install provides them")
	}
	inBox(t, func(h *host) {
		team := []client{claude, codex, copilot, openCode, gemini}
		for _, c := range team {
			h.use(c)
			OK(t, os.MkdirAll(filepath.Join(h.Home, strings.TrimSuffix(filepath.Dir(c.file), "/plugins")), 0o700))
		}
		h.serve()
		installed := h.Exits(0, h.Command(h.program, "hook", "install", "--all", "--server", h.url, "--token-file", h.tokenFile))
		Equal(t, strings.Count(installed.Stdout, "Added the hooks"), len(team), "the number of clients that got hooks")
		Has(t, installed.Stderr, "Not found: Cursor.")

		want := map[string]record.Counts{}
		for _, h.client = range team {
			h.trustHooks()
			h.runWithItsDefaultTelemetry(h.client.shellCall(h.client.name+"_works", "echo hello"), h.client.shellCall(h.client.name+"_fails", "ls none"))
			want[source.ProductNamed(h.client.agent)] = h.model.countsOfOnePrompt()
		}
		for _, framework := range []string{"openai-agents", "langgraph"} {
			h.runFramework(framework)
			want[framework] = h.model.countsOfOnePrompt()
		}
		for name, counts := range want {
			counts.ToolCalls, counts.Failed = 2, 1
			want[name] = counts
		}
		h.doctorSays(0, "Recording works.")
		Equal(t, len(h.steps("--source", source.GeminiTelemetry)) > 0, true, "whether Gemini CLI's telemetry came over gRPC")

		local := []string{"--dir", h.ledger}
		importFrom := func(folders ...string) {
			for _, folder := range folders {
				h.OK("import", filepath.Join(h.Home, folder), "--server", h.url, "--token-file", h.tokenFile)
			}
		}
		importFrom(".codex/sessions") // which alone tells its hooks no counts, and no exit codes
		h.hasByClient(want, "the ledger", local)
		importFrom(".claude/projects", ".copilot", ".local/share/opencode", ".gemini")
		h.hasByClient(want, "the ledger with every history", local)
		Equal(t, h.findings(local), "", "the findings")

		evidence, trust := filepath.Join(h.root, "evidence.zip"), filepath.Join(h.root, "trust.json")
		h.OK("export", evidence, "--idle", "0", "--dir", h.ledger)
		writeFile(t, trust, h.OK("trust", "--dir", h.ledger))
		h.Exits(0, h.Command(testhost.Program(t, "deedlog-verify"), evidence, "--trust", trust))
		h.hasByClient(want, "evidence", []string{"--evidence", evidence, "--trust", trust})
	})
}

// runWithItsDefaultTelemetry is play. It turns on that of Gemini CLI, which is gRPC unless it is told otherwise.
func (h *host) runWithItsDefaultTelemetry(script ...toolCall) {
	if h.client.name != gemini.name {
		h.play(script...)
		return
	}
	h.set(h.settings(), jsonOf(object{"telemetry": object{"enabled": true, "otlpEndpoint": h.url}}))
	h.withVariable("OTEL_EXPORTER_OTLP_HEADERS=Authorization=Bearer%20"+h.token(), func() { h.play(script...) })
}

// runFramework runs the example that the manual has for it, with a call that works and one that fails.
func (h *host) runFramework(name string) {
	find := func(order string) toolCall {
		return toolCall{id: "call_" + order, name: "find_order", input: object{"order": order}}
	}
	h.model.play(find("A-1042"), find("none"))
	example := InCheckout("sdk/python/examples/" + strings.ReplaceAll(name, "-", "_") + "_refund.py")
	cmd := h.Command(filepath.Join(pythons, name, "bin/python"), "-B", example, prompt)
	cmd.Env = append(cmd.Env, "PYTHONPATH="+InCheckout("sdk/python/src"), "DEEDLOG_SERVER="+h.url, "DEEDLOG_TOKEN="+h.token(),
		"OPENAI_BASE_URL="+h.model.url+"/whole", "OPENAI_API_KEY="+madeUpKey)
	Has(h.T, h.Exits(0, cmd).Stdout, lastWords)
}

// hasByClient requires one session of each client, with these counts.
func (h *host) hasByClient(want map[string]record.Counts, where string, from []string) {
	h.T.Helper()
	lines := testhost.Listed[record.Summary](h.Host, append([]string{"summary", "--by", "client"}, from...)...)
	Equal(h.T, len(lines), len(want), "the number of clients in "+where)
	for _, line := range lines {
		Equal(h.T, line.Sessions, 1, "the sessions of "+line.Client+" in "+where)
		Equal(h.T, line.Counts, want[line.Client], "the counts of "+line.Client+" in "+where)
	}
}

// OpenCode asks for a title, renames a tool that it does not have, and answers its own questions when nobody is there.
func TestOpenCodesOwnDoingsAreToldAsTheyAre(t *testing.T) {
	forClients(t, []client{openCode}, func(h *host) {
		h.relayModel()
		h.install()
		h.throughGateway()
		h.set(filepath.Join(h.Home, ".config/opencode/opencode.json"), jsonOf(object{
			"provider":   object{"anthropic": object{"options": object{"headers": object{"Deedlog-Token": h.token()}}}},
			"permission": object{"bash": object{"mv *": "ask"}},
		}))
		h.model.play(toolCall{id: "toolu_unknown", name: "no_such_tool", input: object{}}, h.client.shellCall("asks", "mv README.md old.md"))
		h.Exits(0, h.clientCommand("run", prompt))

		local := []string{"--dir", h.ledger}
		h.OK("import", filepath.Join(h.Home, ".local/share/opencode"), "--server", h.url, "--token-file", h.tokenFile)
		want := h.model.countsOfOnePrompt()
		Equal(h.T, want.ModelCalls, 3, "the number of requests, with that for the title")
		want.ToolCalls, want.Failed, want.Denied = 2, 1, 1
		h.hasByClient(map[string]record.Counts{"opencode": want}, "the ledger", local)
		Equal(h.T, len(h.steps("--kind", "llm_call", "--source", openCode.source)), 3, "the model calls that the plugin saw")
		Equal(h.T, h.calls(local)[1].Approval.By, "auto_mode", "who refused")
		Equal(h.T, h.findings(local), "", "the findings")
	})
}

func TestGeminisCallsAreConfirmedThoughTheModelGivesNoIDs(t *testing.T) {
	forClients(t, []client{gemini}, func(h *host) {
		h.relayModel()
		h.install()
		h.throughGateway("GEMINI_CLI_CUSTOM_HEADERS=Deedlog-Token:" + h.token())
		run := func(id, command string) toolCall {
			return toolCall{id: id, name: "run_shell_command", input: object{"command": command, "description": id}, lacksID: true}
		}
		h.model.playTurns([]turn{{run("the_first", "echo a")}, {run("the_second", "ls none"), run("the_third", "echo b")}}, nil)
		h.runClient()

		local := []string{"--dir", h.ledger}
		want := h.model.countsOfOnePrompt()
		want.ToolCalls, want.Failed = 3, 1
		h.hasByClient(map[string]record.Counts{"gemini": want}, "the ledger", local)
		h.confirmsWhatHooksSaw(h.calls(local))
		Equal(h.T, h.findings(local), "", "the findings")
	})
}

func TestAPersonAllowsOneCallAndRefusesAnother(t *testing.T) {
	forClients(t, []client{copilot, openCode, gemini}, func(h *host) {
		h.install()
		h.model.play(h.client.shellCall("yes", "touch allowed.txt"), h.client.shellCall("no", "rm README.md"))
		allowedBy := ana
		switch h.client.name {
		case copilot.name:
			h.askAboutTrust()
			screen := h.openTerminal()
			screen.on("trust", "Enter")
			screen.on("commands", prompt, "Enter")
			screen.on("Do you want", "Enter")
			screen.on("rm README.md", "Escape", "/exit", "Enter")
		case openCode.name:
			h.set(filepath.Join(h.Home, ".config/opencode/opencode.json"), `{"permission":{"bash":"ask"},"agent":{"title":{"disable":true}}}`)
			screen := h.openTerminal()
			screen.on("Ask anything", prompt, "Enter")
			screen.on("Allow once", "Enter")
			screen.on("rm README.md", "Escape", "!", "touch mine.txt", "Enter", "/exit", "Enter")
		case gemini.name:
			allowedBy = "" // only its telemetry tells of an approval
			screen := h.openTerminal("--model", "gemini-2.5-pro")
			screen.on("Type your message", prompt, "Enter")
			screen.on("Allow once", "Enter")
			screen.on("rm README.md", "Escape", "/quit", "Enter")
		}
		local := []string{"--dir", h.ledger}
		Eventually(h.T, "the session's end", func() bool { return strings.Contains(h.OK("sessions", "--dir", h.ledger), "stopped") })

		want := h.model.countsOfOnePrompt()
		want.ToolCalls, want.Denied = 2, 1
		h.hasByClient(map[string]record.Counts{h.client.agent: want}, "the ledger", local)
		calls := h.calls(local)
		Equal(h.T, cmp.Or(calls[0].Approval, new(record.Decision)).By, allowedBy, "who allowed the first call")
		Equal(h.T, calls[1].Approval.By, ana, "who refused the second")
		Equal(h.T, h.exists("allowed.txt") && h.exists("README.md"), true, "whether only the first ran")
	}, "tmux")
}

// The main agent's turn ends while its subagent's commands run, and a second turn follows at once.
func TestCopilotsWorkThatOutlastsATurnIsToldAsItEnded(t *testing.T) {
	forClients(t, []client{copilot}, func(h *host) {
		h.installOnly("--dir", h.ledger)
		start := object{"description": "a part", "prompt": subprompt, "agent_type": "general-purpose", "name": "part", "mode": "background"}
		part := turn{h.client.shellCall("slow", "sleep 2; ls none"), h.client.shellCall("quick", "sleep 1")}
		h.model.playTurns([]turn{{{id: "toolu_start", name: "task", input: start}}}, []turn{part})
		h.runClient()
		first := h.model.countsOfOnePrompt()

		h.flags = []string{"--continue", "--deny-tool", "shell(chmod)"}
		h.play(h.client.shellCall("forbidden", "chmod 777 README.md"))
		local := []string{"--dir", h.ledger}
		outcomes := map[string]string{}
		for _, c := range h.calls(local) {
			outcomes[c.CallID] = c.Outcome
		}
		Equal(h.T, fmt.Sprint(outcomes), "map[toolu_forbidden:denied toolu_quick:ok toolu_slow:error toolu_start:ok]", "the calls")
		modelCalls := first.ModelCalls + h.model.countsOfOnePrompt().ModelCalls
		Has(h.T, h.OK("summary", "--json", "--dir", h.ledger), fmt.Sprintf(`"prompts":2,"model_calls":%d,`, modelCalls))
		Equal(h.T, h.findings(local), "", "the findings")
	})
}
