package cli

import (
	"bytes"
	"fmt"
	"io/fs"
	"math/rand/v2"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/go-json-experiment/json"

	. "github.com/deedlog/deedlog/internal/testkit"
)

// In these forms, SECRET stands for a planted secret.
var (
	commandsWithSecrets = []string{
		"SECRET", "SECRET\n", "  SECRET | sh", "./SECRET", "key/SECRET", "SECRET/SECRET --now", "AUTH=Bearer SECRET curl x", "A=SECRET B= SECRET make",
		"TOKEN=SECRET", "export TOKEN=SECRET", "curl -u ana:SECRET https://example.com/?key=SECRET", "echo SECRET; SECRET", "$(SECRET)",
		"apply_patch <<E\n*** Begin Patch\n*** Add File: https://example.com/a?key=SECRET\n+SECRET\n*** End Patch\nE",
		"cd https://ana:SECRET@example.com && apply_patch <<E\n*** Begin Patch\n*** Add File: a\n*** End Patch\nE",
		// Arguments and subcommands.
		"unlisted SECRET", "git SECRET SECRET", "aws s3 SECRET", "npm run SECRET", "make SECRET KEY=SECRET", "printf %s SECRET > out", "chmod SECRET a",
		"python3 a.py SECRET", "bash a.sh SECRET", "bash -s SECRET", "python3 -m SECRET SECRET", "kubectl get secret/SECRET", "git push SECRET +SECRET:SECRET",
		"vault login SECRET", "op read op://SECRET/SECRET", "sqlite3 a.db 'select SECRET'", "yq w a.yml key SECRET", "git commit -m a SECRET", "git log SECRET",
		// Options.
		"mysql -pSECRET", "mysql -p SECRET", "rm -SECRET", "ls -laSECRET", "cat --SECRET", "cat --key SECRET", "cat --key=SECRET", "cat -K SECRET", "-SECRET",
		"curl -HSECRET -d SECRET -F a=SECRET -b SECRET SECRET", "zip -P SECRET a.zip b", "tar SECRET", "tar cf a --key SECRET", "cp a b --key SECRET",
		"git -c a=SECRET commit -m SECRET", "docker run -e A=SECRET SECRET SECRET", "jq --arg a SECRET SECRET", "python3 --key SECRET SECRET",
		"sqlite3 -novel a.db SECRET", "find . -name SECRET -novel SECRET", "ssh -o SECRET host SECRET", "sshpass -p SECRET ssh host", "go test -SECRET",
		// Patterns and code.
		"grep SECRET a", "grep -e SECRET -A 3 a", "grep --novel a SECRET b", "grep $OPTIONS SECRET a", `grep "$@" SECRET a`, "rg -g SECRET SECRET",
		"sed s/a/SECRET/ a", "sed -i '' s/a/SECRET/ a", "sed -i .bak s/a/SECRET/ a", "awk -v a=SECRET /SECRET/ b=SECRET", "less +/SECRET a",
		"perl -pi -e s/a/SECRET/ a", "python3 -c SECRET SECRET", "node -e SECRET SECRET", "bash 'echo SECRET'", "case SECRET in SECRET) ls;; esac",
		// Wrappers, here-documents and assignments.
		"sudo SECRET", "sudo -u SECRET env A=SECRET SECRET", "timeout SECRET SECRET", "xargs -I SECRET SECRET", "sh -c SECRET SECRET", "eval SECRET",
		"npx SECRET@SECRET", "cat <<SECRET\nSECRET\nSECRET_", "cat >a <<E\ncat SECRET\nE", "python3 <<E\ncat SECRET\nE", "sh <<E\nSECRET\nE", "cat <<<SECRET",
		"echo 'a>SECRET' | sudo -S sh", "A=SECRET; cat $A", "A=(SECRET); for a in SECRET; do rm $a; done", "SECRET() { ls; }; SECRET", "cat ${A:-SECRET}",
		"ls # SECRET", "cat $BASE/SECRET", "ssh host cat SECRET",
		// URLs.
		"git clone https://SECRET@example.com/a", "curl https://ana:$A@example.com/SECRET", "curl https://SECRET:$A", "cat https://example.com/SECRET",
		"psql postgres://ana:SECRET@db/SECRET", "scp ana:SECRET@example.com a", "scp SECRET:a@example.com a", "scp a example.com:SECRET",
		"cd https://example.com/SECRET; ls a", "ls > 'a?key=SECRET'", "git -C ana:SECRET@example.com add a", "aws s3 cp a s3://bucket/SECRET",
		// What cannot be parsed.
		"cat 'SECRET", "cat SECRET )", "if SECRET", "sh -c 'cat \"SECRET'",
		// Other shells.
		"pwsh -Command 'Set-Content a SECRET'", "pwsh -EncodedCommand SECRET", "cmd /c 'set A=SECRET & SECRET /SECRET & rd /SECRET'",
	}
	powerShellWithSecrets = []string{
		"SECRET", "'SECRET'", "& 'SECRET'", "$env:KEY = 'SECRET'", "$a = SECRET", "Set-Content a SECRET", "Set-Content -Path a SECRET,SECRET",
		"Set-Content -PSPath:a SECRET", "Set-Content -Novel a SECRET", "Set-Content @a SECRET", "Add-Content -Value SECRET a", "sls SECRET,SECRET a",
		"'SECRET' | Out-File a", "Remove-Item -SECRET", "Remove-Item -Filter:SECRET", "@{ del = 'SECRET'; type='SECRET' }", "@'\ncat SECRET\n'@",
		"iwr https://example.com/SECRET -Headers @{Key='SECRET'}", "ConvertTo-SecureString SECRET", "cat Env:SECRET", "<# cat SECRET #>", "cat 'SECRET",
		"[Convert]::FromBase64String('SECRET')", "mysql -pSECRET",
	}
	typedWithSecrets = []string{
		"SECRET\n", "a>SECRET\r", ">SECRET\n", "a/SECRET.sh\n", "a https://SECRET\n", "sudo ls\nSECRET\n", "key = 'SECRET'\n", "cat (SECRET)\n",
		"if a > SECRET:\n", "select * from a where b > 'SECRET';\n", "SECRET SECRET",
	}
	urlsWithSecrets = []string{
		"https://ana:SECRET@example.com/a", "https://SECRET@example.com/a", "https://SECRET:1/2@example.com", "https://example.com/a?key=SECRET",
		"HTTPS://example.com/hooks/SECRET", "https://example.com/#token=SECRET", "postgres://ana:SECRET@db/app", "ana:SECRET@example.com/a",
		"example.com/a?key=SECRET", "//ana:SECRET@example.com/a", "/srv/app/https:/ana:SECRET@example.com/a?key=SECRET", "file:///a?key=SECRET",
		" https://example.com/SECRET", "jdbc:sqlserver://db;password=SECRET", "host=db user=ana password=SECRET", "Authorization: Bearer SECRET",
	}
	spanNamesWithSecrets = []string{
		"SECRET", "GET https://example.com/a?key=SECRET", "POST /reset/SECRET", "SELECT * FROM users WHERE email = 'SECRET@example.com'",
		"chat SECRET", "execute_tool SECRET", "RunnableParallel<SECRET>", "Log in with SECRET", "GET SECRET",
	}
	spanKinds = []string{"", "TOOL", "LLM", "CHAIN", "RETRIEVER", "GUARDRAIL", "SECRET", "SECRET.tool"}
)

// A planter fills forms with secrets of the usual shapes, and remembers them.
type planter struct {
	*rand.Rand
	planted map[string]string // the form of each secret
	ids     int
}

func (p *planter) pick(forms []string) string { return forms[p.IntN(len(forms))] }

func (p *planter) plant(form string) string {
	alphabet := p.pick([]string{"0123456789abcdef", "ABCDEFGHJKMNPQRSTVWXYZ0123456789", "ABCDEFGHJKMNPQRSTVWXYZabcdefghjkmnpqrstvwxyz0123456789"})
	random := make([]byte, 24+p.IntN(16))
	for i := range random {
		random[i] = alphabet[p.IntN(len(alphabet))]
	}
	p.planted[string(random[:12])] = form
	return strings.ReplaceAll(form, "SECRET", p.pick([]string{"", "ghp_", "sk-live-", "AKIA"})+string(random))
}

func (p *planter) id() string {
	p.ids++
	return fmt.Sprintf("%016x", p.ids)
}

type object = map[string]any

func jsonOf(v any) string { return string(Must(json.Marshal(v))) }

type toolUse struct {
	tool  string
	input object
}

// toolUses has each command and each URL once, with secrets of its own.
func (p *planter) toolUses() (uses []toolUse) {
	for _, command := range commandsWithSecrets {
		uses = append(uses, toolUse{p.pick([]string{"Bash", "Monitor"}), object{"command": p.plant(command)}})
	}
	for _, command := range powerShellWithSecrets {
		uses = append(uses, toolUse{"PowerShell", object{"command": p.plant(command)}})
	}
	for _, url := range urlsWithSecrets {
		tool := p.pick([]string{"Read", "Write", "Grep", "NotebookEdit", "view_image"})
		uses = append(uses, toolUse{tool, object{p.pick([]string{"file_path", "path", "notebook_path"}): p.plant(url)}})
	}
	return uses
}

func (p *planter) hookPayloads() (payloads []string) {
	for _, use := range p.toolUses() {
		event := p.pick([]string{"PreToolUse", "PostToolUse", "PermissionRequest"})
		payloads = append(payloads, jsonOf(object{"session_id": "hooks", "cwd": "/", "hook_event_name": event, "tool_name": use.tool, "tool_input": use.input}))
	}
	return payloads
}

func (p *planter) transcript() (lines string) {
	for _, use := range p.toolUses() {
		block := object{"type": "tool_use", "id": p.id(), "name": use.tool, "input": use.input}
		lines += jsonOf(object{"type": "assistant", "sessionId": "transcript", "uuid": p.id(), "message": object{"content": []any{block}}}) + "\n"
	}
	return lines
}

func (p *planter) rollout() string {
	lines := jsonOf(object{"type": "session_meta", "payload": object{"id": "rollout"}}) + "\n"
	add := func(lineType string, payload object) {
		payload["call_id"] = p.id()
		lines += jsonOf(object{"type": lineType, "payload": payload}) + "\n"
	}
	for _, command := range commandsWithSecrets {
		arguments := jsonOf(object{"cmd": p.plant(command), "workdir": p.plant(p.pick(urlsWithSecrets))})
		add("response_item", object{"type": "function_call", "name": "exec_command", "arguments": arguments})
		add("response_item", object{"type": "custom_tool_call", "name": "exec", "input": "tools.exec_command(" + arguments + ")"})
		// Split at its spaces, a command with quotes or several parts would be another one.
		argv := []string{"bash", "-lc", p.plant(command)}
		if !strings.ContainsAny(command, "'\"\n;#)$<") {
			argv = strings.Fields(argv[2])
		}
		add("event_msg", object{"type": "exec_command_end", "command": argv})
	}
	for _, line := range typedWithSecrets {
		arguments := jsonOf(object{"session_id": 1, "chars": p.plant(line)})
		add("response_item", object{"type": "function_call", "name": "write_stdin", "arguments": arguments})
		add("response_item", object{"type": "custom_tool_call", "name": "exec", "input": "tools.write_stdin(" + arguments + ")"})
	}
	for _, url := range urlsWithSecrets {
		add("event_msg", object{"type": "patch_apply_end", "changes": object{p.plant(url): object{}}})
	}
	return lines
}

func otlpAttributes(pairs ...string) (list []any) {
	for i := 0; i < len(pairs); i += 2 {
		list = append(list, object{"key": pairs[i], "value": object{"stringValue": pairs[i+1]}})
	}
	return list
}

func (p *planter) traces() string {
	var spans []any
	add := func(name string, pairs ...string) {
		spans = append(spans, object{"traceId": strings.Repeat("1", 32), "spanId": p.id(), "name": name, "attributes": otlpAttributes(pairs...)})
	}
	for _, name := range spanNamesWithSecrets {
		for _, kind := range spanKinds {
			add(p.plant(name), "openinference.span.kind", p.plant(kind), "url.full", p.plant(p.pick(urlsWithSecrets)))
		}
	}
	for _, use := range p.toolUses() {
		add("call", "gen_ai.tool.name", use.tool, "gen_ai.tool.call.arguments", jsonOf(use.input))
	}
	for _, url := range urlsWithSecrets {
		add("call", "gen_ai.tool.name", p.plant(url), "gen_ai.agent.name", p.plant(url))
		add("chat", "gen_ai.operation.name", "chat", "gen_ai.request.model", p.plant(url), "gen_ai.system", p.plant(url))
	}
	url := p.plant("https://ana:SECRET@example.com/?key=SECRET")
	add("call", "gen_ai.tool.name", "t", "gen_ai.tool.call.id", url, "user.id", url, "session.id", url)
	resource := object{"attributes": otlpAttributes("service.name", url, "host.name", url)}
	return jsonOf(object{"resourceSpans": []any{object{"resource": resource, "scopeSpans": []any{object{"spans": spans}}}}})
}

func (p *planter) logs() string {
	var records []any
	for _, text := range spanNamesWithSecrets {
		records = append(records, object{"eventName": p.plant(text)}, object{"body": object{"stringValue": "claude_code." + p.plant(text)}})
	}
	return jsonOf(object{"resourceLogs": []any{object{"scopeLogs": []any{object{"logRecords": records}}}}})
}

func (p *planter) mcpMessages() (lines string) {
	for _, url := range urlsWithSecrets {
		params := object{"name": p.plant(url), "arguments": object{"path": p.plant(url)}}
		lines += jsonOf(object{"jsonrpc": "2.0", "id": p.id(), "method": "tools/call", "params": params}) + "\n"
		lines += jsonOf(object{"jsonrpc": "2.0", "method": p.plant(url)}) + "\n"
	}
	return lines
}

func TestNoPlantedSecretReachesAnExport(t *testing.T) {
	t.Parallel()
	for seed := range uint64(3) {
		h := newHost(t)
		p := &planter{Rand: rand.New(rand.NewPCG(seed, 0)), planted: map[string]string{}}
		url := h.Serve().URL
		token := h.Token()
		h.hooks("claude", p.hookPayloads()...)
		for _, payload := range p.hookPayloads() {
			Equal(t, post(url+"/v1/hooks/codex", token, payload), http.StatusOK, "the status for a hook")
		}
		Equal(t, post(url+"/v1/traces", token, p.traces()), http.StatusOK, "the status for spans")
		Equal(t, post(url+"/v1/logs", token, p.logs()), http.StatusOK, "the status for log records")
		h.OK("import", h.Write("t.jsonl", p.transcript()), h.Write("r.jsonl", p.rollout()), h.Write("spans.json", p.traces()))
		h.Feed(p.mcpMessages()).OK("mcp", "--", "sh", "-c", "cat >/dev/null")

		h.OK("export", "evidence", "--idle", "0")
		exported := contentsOf(t, h.Path("evidence"))
		for _, expected := range []string{"claude-hook", "codex-hook", "claude-transcript", "codex-rollout", `"mcp"`, "GET example.com", `"program":"curl"`,
			`"program":"Set-Content"`, `"hosts":["example.com"]`} {
			Equal(t, bytes.Contains(exported, []byte(expected)), true, "whether the export has "+expected)
		}
		for secret, form := range p.planted {
			if bytes.Contains(exported, []byte(secret)) {
				t.Errorf("with seed %d, the export has the secret %s of %q", seed, secret, form)
			}
		}
	}
}

func contentsOf(t *testing.T, folder string) (all []byte) {
	OK(t, filepath.WalkDir(folder, func(path string, entry fs.DirEntry, err error) error {
		if err == nil && !entry.IsDir() {
			all = append(all, Must(os.ReadFile(path))...)
		}
		return err
	}))
	return all
}

func TestJSONEscapesWhatATerminalActsOnExceptInSignedLines(t *testing.T) {
	t.Parallel()
	const session, escaped = "a\u009b\u202e\u007f\U000e0041é", `a\u009b\u202e\u007f\udb40\udc41é`
	h := newHost(t)
	h.hooks("claude", jsonOf(object{"session_id": session, "hook_event_name": "Stop", "cwd": session}))
	for _, listing := range []string{"sessions", "runs"} {
		printed := h.OK(listing, "--json")
		Equal(t, strings.Contains(printed, escaped) && !strings.Contains(printed, "\u202e"), true, printed)
	}
	for _, signed := range []string{"events", "steps"} {
		printed := h.OK(signed, "--json")
		Equal(t, strings.Contains(printed, session), true, printed)
	}
}
