package clients

import (
	"bufio"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"testing"

	"github.com/go-json-experiment/json"

	. "github.com/deedlog/deedlog/internal/testkit"
)

// modules has the clients, in the versions of .ci/clients/package.json.
var modules = InCheckout(".ci/clients/node_modules")

// A client is an agent's program.
type client struct {
	name string
	// agent is what `hook install` calls it, and source what its steps are filed under.
	agent, source string
	// file has its hooks, under the home folder, or under the project if scope says so.
	file, scope string
	// program is run with env, and with batch before the prompt unless a person is at it.
	program string
	env     func(modelURL string) []string
	batch   []string
	// shellCall is how its model asks for a shell command.
	shellCall func(id, command string) toolCall
}

var (
	claude = client{
		name: "claude", agent: "claude", source: "claude-hook", file: ".claude/settings.json",
		program: "@anthropic-ai/claude-code-linux-" + strings.Replace(runtime.GOARCH, "amd64", "x64", 1) + "/claude",
		env: func(modelURL string) []string {
			return []string{"ANTHROPIC_BASE_URL=" + modelURL, "ANTHROPIC_API_KEY=" + madeUpKey, "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC=1"}
		},
		batch:     []string{"--permission-mode", "default", "--allowedTools=Bash", "-p"},
		shellCall: bashCall("Bash"),
	}
	oldClaude = func() client {
		old := claude
		old.name, old.program = "old-claude", "claude-code-old/cli.js"
		return old
	}()
	codex = client{
		name: "codex", agent: "codex", source: "codex-hook", file: ".codex/hooks.json",
		program:   "@openai/codex/bin/codex.js",
		env:       func(string) []string { return []string{"MOCK_KEY=" + madeUpKey} },
		batch:     []string{"exec", "--sandbox", "danger-full-access"},
		shellCall: func(id, command string) toolCall { return codexCall(id, object{"cmd": command}) },
	}
	copilot = client{
		name: "copilot", agent: "copilot", source: "copilot-hook", file: ".copilot/hooks/deedlog.json",
		program: "@github/copilot/npm-loader.js",
		env: func(modelURL string) []string {
			return []string{
				"COPILOT_OFFLINE=true", "COPILOT_AUTO_UPDATE=false", "COPILOT_ALLOW_ALL=true", "COPILOT_MODEL=claude-sonnet-4.5",
				"COPILOT_PROVIDER_BASE_URL=" + modelURL, "COPILOT_PROVIDER_TYPE=anthropic", "COPILOT_PROVIDER_API_KEY=" + madeUpKey,
			}
		},
		batch:     []string{"--allow-all-tools", "-p"},
		shellCall: bashCall("bash"),
	}
	// Copilot also runs the hooks that a project has for Claude Code.
	copilotOnClaudesHooks = func() client {
		c := copilot
		c.name, c.agent, c.file, c.scope = "copilot-on-claudes-hooks", "claude", ".claude/settings.json", "project"
		return c
	}()
	openCode = client{
		name: "opencode", agent: "opencode", source: "opencode-hook", file: ".config/opencode/plugins/deedlog.js",
		program: "opencode-linux-" + strings.Replace(runtime.GOARCH, "amd64", "x64", 1) + "/bin/opencode",
		env: func(modelURL string) []string {
			provider := object{"anthropic": object{"options": object{"baseURL": modelURL + "/v1", "apiKey": "{env:MOCK_KEY}"}}}
			return []string{
				"OPENCODE_CONFIG_CONTENT=" + jsonOf(object{"model": "anthropic/claude-sonnet-4-5", "provider": provider, "snapshot": false}),
				"MOCK_KEY=" + madeUpKey, "OPENCODE_DISABLE_AUTOUPDATE=1", "OPENCODE_DISABLE_MODELS_FETCH=1",
				"npm_config_offline=true", // or it would wait a minute for a package that no plugin here needs
			}
		},
		batch:     []string{"run", "--title", "a test"},
		shellCall: bashCall("bash"),
	}
	gemini = client{
		name: "gemini", agent: "gemini", source: "gemini-hook", file: ".gemini/settings.json",
		program: "@google/gemini-cli/bundle/gemini.js",
		env: func(modelURL string) []string {
			return []string{"GOOGLE_GEMINI_BASE_URL=" + modelURL, "GEMINI_API_KEY=" + madeUpKey, "GEMINI_CLI_NO_RELAUNCH=true"}
		},
		batch:     []string{"--model", "gemini-2.5-pro", "--yolo", "-p"},
		shellCall: bashCall("run_shell_command"),
	}

	bothClaudes = []client{claude, oldClaude}
	everyClient = []client{claude, oldClaude, codex, copilot, openCode, gemini}
)

const madeUpKey = "sk-ant-made-up"

func bashCall(tool string) func(id, command string) toolCall {
	return func(id, command string) toolCall {
		return toolCall{id: "toolu_" + id, name: tool, input: object{"command": command, "description": "a test"}}
	}
}

// codexCall asks for a command through the one tool that Codex offers, which runs JavaScript.
func codexCall(id string, arguments object) toolCall {
	return codexScript(id, fmt.Sprintf("tools.exec_command(%s)", jsonOf(arguments)))
}

// codexScript asks for a script that waits for a promise, and prints its value.
func codexScript(id, promise string) toolCall {
	return toolCall{id: "call_" + id, name: "exec", input: "text(await " + promise + ");"}
}

// forClients runs a test in a box for each of some clients.
func forClients(t *testing.T, clients []client, body func(*host), tools ...string) {
	if os.Getenv(boxVariable) == "" {
		t.Parallel()
	}
	for _, c := range clients {
		t.Run(c.name, func(t *testing.T) {
			inBox(t, func(h *host) {
				h.use(c)
				body(h)
			}, tools...)
		})
	}
}

// use gives a client the settings without which it would not start.
func (h *host) use(c client) {
	h.client = c
	switch c.agent {
	case "codex":
		h.configureCodex()
	case "gemini":
		h.set(h.settings(), `{"security": {"auth": {"selectedType": "gemini-api-key"}},
			"privacy": {"usageStatisticsEnabled": false}, "general": {"enableAutoUpdate": false}}`)
		h.set(h.geminiTrust(), jsonOf(object{h.Work: "TRUST_FOLDER"}))
	}
}

func (h *host) geminiTrust() string { return filepath.Join(h.Home, ".gemini/trustedFolders.json") }

func (h *host) clientCommand(args ...string) *exec.Cmd {
	cmd := h.Command(filepath.Join(modules, h.client.program), args...)
	cmd.Env = append(cmd.Env, h.client.env(h.model.url)...)
	return cmd
}

// play has the client run with nobody at it, while the model asks for these calls.
func (h *host) play(script ...toolCall) {
	h.T.Helper()
	h.model.play(script...)
	h.runClient()
}

// runClient gives the client the prompt, and waits until it has got to the end of the model's script.
func (h *host) runClient() {
	h.T.Helper()
	args := append(append([]string{}, h.client.batch...), prompt)
	o := h.Exits(0, h.clientCommand(append(args, h.flags...)...))
	if !strings.Contains(o.Stdout, lastWords) {
		h.T.Fatalf("the client did not get to the end: %s", o)
	}
	h.T.Logf("the client gave %.2000s", o)
}

func (h *host) codexConfig() string { return filepath.Join(h.Home, ".codex/config.toml") }

func (h *host) configureCodex() {
	writeFile(h.T, h.codexConfig(), fmt.Sprintf(`model_provider = "mock"
check_for_update_on_startup = false

[model_providers.mock]
name = "mock"
base_url = "%s/v1"
env_key = "MOCK_KEY"
wire_api = "responses"

[projects.%q]
trust_level = "trusted"
`, h.model.url, h.Work))
}

// trustHooks does what a person does in Codex's /hooks. The keys and hashes are Codex's own.
func (h *host) trustHooks() {
	if h.client.agent != "codex" {
		return
	}
	for _, hook := range h.codexHooks() {
		header := fmt.Sprintf("[hooks.state.%q]\n", hook.Key)
		switch hook.Status {
		case "untrusted":
			h.appendTo(h.codexConfig(), fmt.Sprintf("\n%strusted_hash = %q\n", header, hook.Hash))
		case "modified":
			_, after, _ := strings.Cut(readFile(h.T, h.codexConfig()), header)
			oldLine, _, _ := strings.Cut(after, "\n")
			h.replace(h.codexConfig(), header+oldLine, fmt.Sprintf("%strusted_hash = %q", header, hook.Hash))
		}
	}
}

type codexHook struct {
	Key    string `json:"key"`
	Hash   string `json:"currentHash"`
	Status string `json:"trustStatus"`
}

// codexHooks asks Codex's app server which hooks it finds.
func (h *host) codexHooks() []codexHook {
	cmd := h.clientCommand("app-server")
	in, out := Must(cmd.StdinPipe()), bufio.NewReader(Must(cmd.StdoutPipe()))
	OK(h.T, cmd.Start())
	defer func() {
		in.Close()
		go cmd.Wait() //nolint:errcheck // it takes seconds to leave, and ends with the box
	}()
	Must(io.WriteString(in, `{"id":1,"method":"initialize","params":{"clientInfo":{"name":"test","version":"1"}}}`+"\n"))
	Must(io.WriteString(in, `{"id":2,"method":"hooks/list","params":{}}`+"\n"))
	for {
		var reply struct {
			ID     int `json:"id"`
			Result struct {
				Data []struct {
					Hooks []codexHook `json:"hooks"`
				} `json:"data"`
			} `json:"result"`
		}
		OK(h.T, json.Unmarshal(Must(out.ReadBytes('\n')), &reply))
		if reply.ID == 2 {
			return reply.Result.Data[0].Hooks
		}
	}
}
