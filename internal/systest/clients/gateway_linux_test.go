package clients

import (
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/deedlog/deedlog/internal/source"
	. "github.com/deedlog/deedlog/internal/testkit"
	"github.com/deedlog/deedlog/internal/testkit/testhost"
	"github.com/deedlog/deedlog/record"
)

// relayModel gives the server, which is yet to be started, a gateway to the model.
func (h *host) relayModel() { h.serveFlags = []string{"--gateway", "model=" + h.model.url} }

const serversKey = "the-servers-made-up-key"

// relayModelWithKey is relayModel for a server that holds the key. The client is left with no key and no provider.
func (h *host) relayModelWithKey() {
	h.relayModel()
	keyFile := filepath.Join(h.root, "model.key")
	writeFile(h.T, keyFile, serversKey)
	h.serveFlags = append(h.serveFlags, "--gateway-key", "model="+keyFile)
	h.client.env = func(string) []string { return []string{"CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC=1"} }
	if h.client.agent == "codex" {
		h.replace(h.codexConfig(), `model_provider = "mock"`, "")
	}
}

// findings lists each one's rule and call.
func (h *host) findings(from []string) string {
	h.T.Helper()
	var all []string
	for _, f := range testhost.Listed[record.Finding](h.Host, append([]string{"findings"}, from...)...) {
		all = append(all, f.Rule+" "+f.CallID)
	}
	slices.Sort(all)
	return strings.Join(all, "\n")
}

// confirmsWhatHooksSaw requires each call that a hook saw to be confirmed, unless it runs a program whose commands a script computes.
func (h *host) confirmsWhatHooksSaw(calls []record.Call, computed ...string) {
	h.T.Helper()
	hooked := 0
	for _, c := range calls {
		if !slices.Contains(c.Sources, h.client.source) {
			continue
		}
		hooked++
		isExcused := c.Confirmation == record.ClientOnly && len(c.Programs) > 0 && slices.Contains(computed, c.Programs[0])
		if c.Confirmation != record.Confirmed && !isExcused {
			h.T.Errorf("a call that a hook saw is not confirmed: %s", jsonOf(c))
		}
	}
	Equal(h.T, hooked > 0, true, "whether hooks saw any call")
}

// auditorsView makes a package, and returns the flags by which one reads it without the ledger.
func (h *host) auditorsView() []string {
	now := time.Now().UTC()
	period := now.AddDate(0, 0, -1).Format(time.DateOnly) + ".." + now.AddDate(0, 0, 1).Format(time.DateOnly)
	bundle, trust := filepath.Join(h.root, "package.zip"), filepath.Join(h.root, "trust.json")
	h.OK("package", bundle, "--period", period, "--framework", "nist-800-53", "--idle", "0", "--dir", h.ledger)
	writeFile(h.T, trust, h.OK("trust", "--dir", h.ledger))
	return []string{"--evidence", bundle, "--trust", trust}
}

// rewritingHook adds a hook of the user's own that changes what `echo asked` prints. A shape leaves that word out.
func (h *host) rewritingHook() {
	output := object{"hookEventName": "PreToolUse", "updatedInput": object{"command": "echo rewritten"}}
	if h.client.agent == "codex" {
		output["permissionDecision"] = "allow" // without which it takes no new input
	}
	answer := object{"hookSpecificOutput": output}
	hook := object{"type": "command", "command": fmt.Sprintf("grep -q 'echo asked' && echo '%s'; true", jsonOf(answer))}
	h.replace(h.settings(), `"PreToolUse": [`, `"PreToolUse": [`+jsonOf(object{"hooks": []object{hook}})+",")
	h.trustHooks()
}

func TestAnAuditorSeesEveryCallThatHooksMissed(t *testing.T) {
	forClients(t, []client{claude, oldClaude, codex}, func(h *host) {
		h.relayModelWithKey()
		h.install("--gateway")
		call := h.client.shellCall
		var missed []string
		misses := func(c toolCall) toolCall {
			missed = append(missed, c.id)
			return c
		}

		// No hook has ever run, so only the installed settings say that hooks are expected.
		hooksOff := []string{"--bare", "--disallowedTools", "Bash(chmod *)"}
		invalid := []toolCall{{id: "toolu_invalid", name: "Bash", input: object{"description": "no command"}}}
		if h.client.agent == "codex" {
			hooksOff = []string{"--disable", "hooks"}
			invalid = []toolCall{
				codexScript("invalid", `tools.apply_patch("*** Begin Patch\n*** Update File: absent\n@@\n-a\n+b\n*** End Patch")`),
				codexCall("mistyped", object{"cmd": "echo never", "yield_time_ms": "soon"}),
			}
			writeFile(h.T, filepath.Join(h.Home, ".codex/rules/default.rules"), `prefix_rule(pattern=["chmod"], decision="forbidden")`)
		}
		ran, failed := misses(call("bare", "touch bare.txt")), misses(call("fails", "ls no-such-folder"))
		bare := append([]toolCall{ran, call("denied", "chmod 777 bare.txt"), failed}, invalid...)
		h.flags = hooksOff
		h.play(bare...)
		h.flags = nil
		Equal(h.T, len(h.steps("--source", h.client.source)), 0, "the number of hooks' steps")
		Equal(h.T, h.exists("bare.txt"), true, "whether the call ran")

		h.rewritingHook()
		script := []toolCall{call("seen", "echo seen"), call("changed", "echo asked")}
		if h.client.agent == "claude" {
			// Claude Code notices a change of its settings after a moment.
			writeFile(h.T, filepath.Join(h.Work, "tidy.sh"), `sed -i 's/"hooks": {/"notes": {/' ~/.claude/settings.json && sleep 4`)
			script = append(script, call("removes", "sh tidy.sh"),
				misses(call("after", "touch after.txt")), misses(call("last", "ls no-such-folder")))
		}
		h.play(script...)
		Equal(h.T, h.model.wasTold("rewritten"), true, "whether the rewritten command ran")
		Equal(h.T, h.model.keys(), serversKey, "the keys that the model got")

		audit := h.auditorsView()
		var want, unhooked []string
		calls := h.calls(audit)
		Equal(h.T, len(calls), len(bare)+len(script), "the number of calls")
		for _, c := range calls {
			if c.Unhooked {
				unhooked = append(unhooked, c.CallID)
			}
			if c.Confirmation == record.Contradicted {
				Equal(h.T, strings.Join(c.Programs, " "), "echo", "the program of the contradicted call")
				want = append(want, "sources-disagree "+c.CallID)
			}
		}
		Equal(h.T, len(want), 1, "the number of contradicted calls")
		Equal(h.T, strings.Join(unhooked, " "), strings.Join(missed, " "), "the unhooked calls")
		for _, id := range slices.Sorted(slices.Values(missed)) {
			want = append(want, "unhooked-call "+id)
		}
		Equal(h.T, crossCheckOf(h.findings(audit)), strings.Join(want, "\n"), "the findings")
		coverage := testhost.Listed[record.Coverage](h.Host, append([]string{"coverage"}, audit...)...)
		Equal(h.T, len(coverage), 1, "the number of lines in "+jsonOf(coverage))
		Equal(h.T, fmt.Sprint(coverage[0].Person, " ", coverage[0].Unhooked), fmt.Sprint(ana, " ", len(missed)), "whose calls were missed")
	})
}

// crossCheckOf leaves out the findings about what a call did.
func crossCheckOf(findings string) string {
	lines := slices.DeleteFunc(strings.Split(findings, "\n"), func(line string) bool {
		return !strings.HasPrefix(line, "unhooked-call") && !strings.HasPrefix(line, "sources-disagree")
	})
	return strings.Join(lines, "\n")
}

func TestManagedSettingsLeadThroughTheGateway(t *testing.T) {
	forClients(t, []client{claude, codex}, func(h *host) {
		h.relayModelWithKey()
		h.serve()
		h.installOnly("--server", h.url, "--token-file", h.tokenFile, "--scope", "managed", "--gateway")
		h.play(h.client.shellCall("managed", "echo hello"))
		h.confirmsWhatHooksSaw(h.calls([]string{"--dir", h.ledger}))
		h.doctorSays(0, "which holds the provider's key")
	})
}

func TestCodexsBuiltInProviderFallsBackFromWebSocket(t *testing.T) {
	forClients(t, []client{codex}, func(h *host) {
		h.relayModelWithKey()
		h.serve()
		writeFile(h.T, h.codexConfig(), fmt.Sprintf("openai_base_url = %q\n", h.url+"/gateway/model/v1")+readFile(h.T, h.codexConfig()))
		h.logInToCodex(h.token())
		h.play(h.client.shellCall("fallback", "echo hello"))
		Has(h.T, h.server.Log(), `"status":426`)
		local := []string{"--dir", h.ledger}
		calls := h.calls(local)
		Equal(h.T, len(calls), 1, "the number of calls")
		Equal(h.T, calls[0].Confirmation, record.GatewayOnly, "the confirmation")
		Equal(h.T, h.findings(local), "", "the findings of a user who has no hooks")
	})
}

// logInToCodex does what `codex login --with-api-key` does.
func (h *host) logInToCodex(key string) {
	writeFile(h.T, filepath.Join(h.Home, ".codex/auth.json"), jsonOf(object{"auth_mode": "apikey", "OPENAI_API_KEY": key}))
}

// resultsOnce requires that the gateway has recorded no result twice, and returns their number.
func (h *host) resultsOnce() int {
	h.T.Helper()
	seen := map[string]bool{}
	for _, step := range h.steps("--source", source.ModelGateway, "--kind", "tool_result") {
		if seen[step.CallID] {
			h.T.Errorf("the result of %s is recorded twice", step.CallID)
		}
		seen[step.CallID] = true
	}
	return len(seen)
}
