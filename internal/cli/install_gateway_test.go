package cli

import (
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/BurntSushi/toml"
	"github.com/go-json-experiment/json"

	. "github.com/deedlog/deedlog/internal/testkit"
	"github.com/deedlog/deedlog/internal/testkit/testhost"
)

const claudeSettings, codexConfig = ".claude/settings.json", ".codex/config.toml"

// A gatewayTeam is a server with gateways, and a user with a token for it.
type gatewayTeam struct {
	server     host
	process    *testhost.Server
	ana        host
	url, token string
}

// newGatewayTeam serves these gateways, of which one named "held" has a key. No test here calls a model.
func newGatewayTeam(t *testing.T, names ...string) *gatewayTeam {
	t.Parallel()
	team := &gatewayTeam{server: newHost(t), ana: laptop(t)}
	team.token = strings.TrimSpace(team.server.Token())
	team.serve("127.0.0.1:0", names...)
	team.ana.With("DEEDLOG_TOKEN="+team.token).OK("token", "save", "--server", team.url)
	return team
}

func (team *gatewayTeam) serve(address string, names ...string) {
	flags := []string{"--listen", address}
	for _, name := range names {
		flags = append(flags, "--gateway", name+"=https://provider.invalid")
		if name == "held" {
			flags = append(flags, "--gateway-key", "held="+team.server.Write("key", "made-up"))
		}
	}
	team.process = team.server.Serve(flags...)
	team.url = team.process.URL
}

func (team *gatewayTeam) install(args string) testhost.Result {
	return team.ana.Run(append([]string{"hook", "install", "--server", team.url}, strings.Fields(args)...)...)
}

func (team *gatewayTeam) claudeEnv() map[string]string {
	var settings struct {
		Env map[string]string `json:"env"`
	}
	OK(team.ana.T, json.Unmarshal([]byte(team.ana.Read(claudeSettings)), &settings))
	return settings.Env
}

// codexProvider returns the settings of the provider that Codex would use.
func (team *gatewayTeam) codexProvider(path string) map[string]any {
	var config struct {
		Chosen    string                    `toml:"model_provider"`
		Providers map[string]map[string]any `toml:"model_providers"`
	}
	Must(toml.Decode(team.ana.Read(path), &config))
	return config.Providers[config.Chosen]
}

func (team *gatewayTeam) isPrivate(path string) {
	team.ana.T.Helper()
	Equal(team.ana.T, Must(os.Stat(team.ana.Path(path))).Mode().Perm(), 0o600, "the mode of "+path)
}

func TestChoosingAGateway(t *testing.T) {
	team := newGatewayTeam(t, "anthropic", "claude", "held")
	for args, want := range map[string]string{
		"--gateway":                      "anthropic",
		"--gateway claude":               "anthropic",
		"claude --gateway":               "anthropic",
		"claude --gateway claude":        "claude",
		"--gateway claude codex":         "claude",
		"--gateway held":                 "held",
		"--gateway=held codex":           "held",
		"codex --gateway held --dry-run": "held",
	} {
		shown := team.install(args + " --dry-run")
		shown.Says(t, 0, team.url+"/gateway/"+want)
		Equal(t, strings.Contains(shown.Stdout, "config.toml"), strings.Contains(args, "codex"), "whether Codex is set up by "+args)
		Equal(t, strings.Contains(shown.String(), team.token), false, "whether the token is shown for "+args)
	}
	team.install("codex --gateway").Says(t, 1, "give --gateway with one of anthropic, claude, held")
	team.install("--gateway other").Says(t, 1, "has no gateway named other")
	team.install("claude held --gateway").Says(t, 2, `unexpected argument "held"`)
	team.install("--gateway --no-gateway").Says(t, 2, "not both")
	team.install("--gateway --scope project").Says(t, 2, "give --scope user")
	team.install("--gateway --scope local").Says(t, 2, "give --scope user")
	team.ana.Work = t.TempDir()
	team.install("--gateway --file .claude/settings.json").Says(t, 2, "no project's --file")
	team.server.Says(2, "--gateway needs a server", "hook", "install", "--gateway")
	_, err := os.Stat(team.ana.Path(claudeSettings))
	Equal(t, os.IsNotExist(err), true, "whether the settings are still missing")
}

func TestClaudeCodeIsPointedAtTheGatewayAndBack(t *testing.T) {
	team := newGatewayTeam(t, "anthropic", "held")
	const own = `{
  "env": {
    "ANTHROPIC_BASE_URL": "https://llm.example",
    "ANTHROPIC_CUSTOM_HEADERS": "X-Team: a\nX-Cost: b"
  }
}
`
	OK(t, os.Chmod(team.ana.Write(claudeSettings, own), 0o644))
	first := team.install("--gateway held")
	first.Says(t, 0, "takes the place of your own ANTHROPIC_BASE_URL")
	first.Says(t, 0, "a subscription's login is not relayed")
	team.isPrivate(claudeSettings)
	env := team.claudeEnv()
	Equal(t, env["ANTHROPIC_BASE_URL"], team.url+"/gateway/held", "the base URL")
	Equal(t, env["ANTHROPIC_AUTH_TOKEN"], team.token, "the key")
	hostName := Must(os.Hostname())
	headers := fmt.Sprintf("X-Team: a\nX-Cost: b\nDeedlog-Hooks: installed\nDeedlog-Host: %s\nDeedlog-Token: %s", hostName, team.token)
	Equal(t, env["ANTHROPIC_CUSTOM_HEADERS"], headers, "the headers")
	team.ana.doctor("--scope", "user").Says(t, 0, "goes through the gateway "+team.url+"/gateway/held")

	team.install("--gateway held").Says(t, 0, "has these hooks already")
	team.install("").Says(t, 0, "has these hooks already")
	team.ana.OK("init", "--dir", team.ana.Path("own"))
	team.ana.Says(1, "--no-gateway to turn it off", "hook", "install", "--dir", team.ana.Path("own"))

	team.install("--gateway").Says(t, 0, "needs an API key")
	Equal(t, team.claudeEnv()["ANTHROPIC_AUTH_TOKEN"], "", "the key where the server holds none")
	team.install("--no-gateway").Says(t, 0, "no longer goes through the gateway")
	Equal(t, team.claudeEnv()["ANTHROPIC_BASE_URL"], "https://llm.example", "the base URL without the gateway")
	team.ana.doctor("--scope", "user").Says(t, 0, "does not go through the server's gateway")

	team.install("--gateway held").Says(t, 0, "Added")
	team.ana.OK("hook", "uninstall")
	Equal(t, team.ana.Read(claudeSettings), own, "the settings after uninstalling")
}

func TestHeadersFromTheEnvironmentAreKept(t *testing.T) {
	team := newGatewayTeam(t, "only")
	plain := team.ana
	team.ana.Host = plain.With("ANTHROPIC_CUSTOM_HEADERS=X-Team: a", "ANTHROPIC_BASE_URL=https://llm.example")
	team.install("--gateway").Says(t, 0, "outranks the ANTHROPIC_BASE_URL in your environment")
	team.ana = plain
	team.install("--gateway").Says(t, 0, "has these hooks already")
	Has(t, team.claudeEnv()["ANTHROPIC_CUSTOM_HEADERS"], "X-Team: a\nDeedlog-Hooks")
	team.ana.OK("hook", "uninstall")
	Equal(t, team.ana.Read(claudeSettings), "{}\n", "the settings after uninstalling")
}

func TestCodexIsPointedAtTheGatewayAndBack(t *testing.T) {
	team := newGatewayTeam(t, "openai", "held")
	const ownProvider = `# Mine.
  model_provider = 'corp' # since May

[model_providers.corp]
base_url = "https://llm.example/v1"
env_key = "CORP_KEY"
http_headers = { "X.Team" = "a" }

[profiles.other]
model_provider = "corp"
`
	for _, own := range []string{"", ownProvider, strings.ReplaceAll(ownProvider, "\n", "\r\n"), "model_providers.corp.name = 'c'\n"} {
		OK(t, os.Chmod(team.ana.Write(codexConfig, own), 0o644))
		said := team.install("codex --gateway --log-events on")
		said.Says(t, 0, "Changed")
		team.isPrivate(codexConfig)
		provider := team.codexProvider(codexConfig)
		Equal(t, fmt.Sprint(provider["base_url"], " ", provider["supports_websockets"]), team.url+"/gateway/openai/v1 false", "the provider")
		headers := fmt.Sprint(provider["http_headers"])
		Has(t, headers, fmt.Sprintf("Deedlog-Hooks:installed Deedlog-Host:%s Deedlog-Token:%s", Must(os.Hostname()), team.token))
		if strings.Contains(own, "Mine") {
			said.Says(t, 0, "takes the place of your own model_provider")
			Has(t, headers, "X.Team:a")
			Equal(t, provider["env_key"], "CORP_KEY", "the variable with the key")
		} else {
			Equal(t, provider["requires_openai_auth"], true, "whether Codex's own login is used")
		}

		// Codex adds to the file too.
		const added = "[notice]\nseen = true\n"
		team.ana.Write(codexConfig, team.ana.Read(codexConfig)+added)
		team.install("codex --log-events on").Says(t, 0, "has these hooks already")
		team.install("codex --gateway held").Says(t, 0, "Changed")
		provider = team.codexProvider(codexConfig)
		Equal(t, fmt.Sprint(provider["env_key"], provider["requires_openai_auth"]), "<nil> <nil>", "the login where the server holds the key")
		team.ana.OK("hook", "uninstall")
		Equal(t, team.ana.Read(codexConfig), own+added, "the settings after uninstalling")
	}

	team.ana.Write(codexConfig, "")
	team.ana.With("OPENAI_API_KEY=made-up").OK("hook", "install", "codex", "--gateway", "--server", team.url)
	team.install("codex").Says(t, 0, "has these hooks already")
	Equal(t, team.codexProvider(codexConfig)["env_key"], "OPENAI_API_KEY", "the variable with the key")
	team.ana.Write(codexConfig, strings.Replace(team.ana.Read(codexConfig), `model_provider = "deedlog"`, `model_provider = "openai"`, 1))
	team.ana.doctor("codex", "--scope", "user").Says(t, 1, `sets model_provider to "openai"`)

	team.ana.Write(codexConfig, "[model_providers.deedlog]\nname = 'mine'\n")
	team.install("codex --gateway").Says(t, 1, "a provider of your own named deedlog")
}

func TestManagedSettingsGetAHelperAndNoToken(t *testing.T) {
	team := newGatewayTeam(t, "own-keys", "held")
	const own = "{\n  \"apiKeyHelper\": \"vault read key\"\n}\n"
	for agent, path := range map[string]string{"claude": "claude/managed.json", "codex": "codex/managed_config.toml"} {
		team.ana.Write("claude/managed.json", own)
		hooks := team.ana.Path(strings.Replace(path, "managed_config.toml", "hooks.json", 1))
		managed := agent + " --scope managed --file " + hooks
		team.install(managed+" --gateway own-keys").Says(t, 1, "`deedlog serve --gateway-key`")
		team.install(managed+" --gateway held").Says(t, 0, "Added")
		team.install(managed).Says(t, 0, "has these hooks already")
		text := team.ana.Read(path)
		Has(t, text, "--plain")
		Has(t, text, "Deedlog-Hooks")
		Equal(t, strings.Contains(text, team.token) || strings.Contains(text, "Deedlog-Host"), false, "whether "+path+" has a token or a host")
		team.ana.OK(append([]string{"hook", "uninstall"}, strings.Fields(managed)...)...)
		Equal(t, strings.Contains(team.ana.Read(path), "deedlog"), false, "whether "+path+" keeps anything")
		Equal(t, team.ana.Read("claude/managed.json"), own, "the administrator's own settings")
	}
	Equal(t, team.ana.OK("token", "header", "--plain", "--server", team.url), team.token+"\n", "what the helper prints")
}

func TestANewTokenReachesTheSettings(t *testing.T) {
	team := newGatewayTeam(t, "held")
	team.install("claude --gateway").Says(t, 0, "Added")
	team.install("codex --gateway --log-events on").Says(t, 0, "Added")
	reading := strings.TrimSpace(team.server.Token("--scope", "read"))
	token := strings.TrimSpace(team.server.Token())
	for _, saved := range []string{token, reading} {
		team.ana.With("DEEDLOG_TOKEN="+saved).OK("token", "save", "--server", team.url)
	}
	for _, path := range []string{claudeSettings, codexConfig} {
		text := team.ana.Read(path)
		Equal(t, fmt.Sprint(strings.Count(text, team.token), strings.Count(text, token)), "0 2", "the old and new tokens in "+path)
		team.isPrivate(path)
	}
}

func TestDoctorFindsWhatBreaksTheGateway(t *testing.T) {
	team := newGatewayTeam(t, "held")
	team.install("--gateway").Says(t, 0, "Added")
	team.ana.Work = "project"
	team.ana.Write("project/.claude/settings.json", "{}")
	doctor := func() testhost.Result { return team.ana.doctor("claude") }
	doctor().Says(t, 0, "which holds the provider's key")

	onBedrock := host{team.ana.With("CLAUDE_CODE_USE_BEDROCK=1")}
	onBedrock.doctor("claude").Says(t, 1, "because your environment sets CLAUDE_CODE_USE_BEDROCK")
	team.ana.Write("project/.claude/settings.json", `{"env": {"ANTHROPIC_BASE_URL": "https://llm.example"}}`)
	doctor().Says(t, 1, "sets ANTHROPIC_BASE_URL to another URL")
	doctor().Says(t, 1, "its token may have gone to that other place")
	team.ana.Write("project/.claude/settings.json", `{"env": {"ANTHROPIC_CUSTOM_HEADERS": "X-Team: a"}}`)
	doctor().Says(t, 1, "without deedlog's headers")
	team.ana.Write("project/.claude/settings.json", "{}")

	installed := team.ana.Read(claudeSettings)
	unknown := strings.TrimSpace(newHost(t).Token())
	team.ana.Write(claudeSettings, strings.ReplaceAll(installed, team.token, unknown))
	doctor().Says(t, 1, "with the token in its settings")
	team.ana.Write(claudeSettings, installed)

	team.process.Stop()
	team.serve(strings.TrimPrefix(team.url, "http://"), "other")
	doctor().Says(t, 1, "its settings name the gateway held, which "+team.url+" does not have")
	team.install("").Says(t, 1, "give --gateway with one of other. --no-gateway turns it off")
	team.ana.Write(claudeSettings, strings.ReplaceAll(installed, "/gateway/held", "/gateway/other"))
	doctor().Says(t, 1, "the gateway other holds none")
}
