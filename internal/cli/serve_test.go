package cli

import (
	"bufio"
	"crypto/x509"
	"encoding/pem"
	"fmt"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/kballard/go-shellquote"

	"github.com/deedlog/deedlog/internal/account/timeline"
	"github.com/deedlog/deedlog/internal/format"
	. "github.com/deedlog/deedlog/internal/testkit"
	"github.com/deedlog/deedlog/record"
)

// serving starts `deedlog serve`, and returns its URL.
func (h host) serving(args ...string) (string, *exec.Cmd) {
	return h.started(append([]string{"serve", "--listen", "127.0.0.1:0"}, args...)...)
}

// started returns a program that listens, and the address that it prints.
func (h host) started(args ...string) (string, *exec.Cmd) {
	cmd := h.command(args...)
	out := bufio.NewReader(Must(cmd.StdoutPipe()))
	OK(h.t, cmd.Start())
	h.t.Cleanup(func() { _ = cmd.Wait() })
	return strings.TrimSpace(Must(out.ReadString('\n'))), cmd
}

func (h host) token(args ...string) string {
	return strings.TrimSuffix(h.ok("", append([]string{"token", "create"}, args...)...), "\n")
}

// laptop returns a host with no ledger.
func laptop(t *testing.T, env ...string) host {
	home := t.TempDir()
	return host{t: t, home: home, dir: home, env: env}
}

func hostOn(t *testing.T, database string) host {
	h := laptop(t, "DEEDLOG_DB="+database)
	h.dir = filepath.Join(h.home, "ledger")
	return h
}

func kinds(steps []format.Step) string {
	counts := map[string]int{}
	for _, step := range steps {
		counts[step.Kind]++
	}
	return strings.TrimPrefix(fmt.Sprint(counts), "map")
}

func post(url, token, body string) int {
	request := Must(http.NewRequest(http.MethodPost, url, strings.NewReader(body)))
	request.Header = http.Header{"Authorization": {"Bearer " + token}, "Content-Type": {"application/json"}}
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return 0
	}
	response.Body.Close()
	return response.StatusCode
}

func TestTwoServersOnOnePostgreSQLAndOneIsKilled(t *testing.T) {
	file := Shared(t, "agents/otlp/vercel-ai-legacy.requests.jsonl")
	database := NewPostgres(t).URL("postgres", "postgres")
	first, second := hostOn(t, database), hostOn(t, database)
	first.ok("", "init")
	OK(t, os.CopyFS(second.dir, os.DirFS(first.dir)))
	token := first.token()
	survivor, _ := first.serving("--grace", "300ms", "--checkpoint-every", "100ms")
	doomed, process := second.serving("--grace", "300ms", "--checkpoint-every", "100ms")

	var senders sync.WaitGroup
	var taken atomic.Int32
	for request := range strings.Lines(string(Must(os.ReadFile(file)))) {
		senders.Go(func() {
			if post(survivor+"/v1/traces", token, request) == http.StatusOK {
				taken.Add(1)
			}
		})
		// It is killed as it answers its first request, with the others under way.
		senders.Go(func() { post(doomed+"/v1/traces", token, request); _ = process.Process.Kill() })
	}
	senders.Wait()
	Equal(t, taken.Load(), 9, "the requests that the survivor took")
	Equal(t, kinds(first.steps()), "[llm_call:21 other:21 tool_call:12]", "the steps")
	for deadline := time.Now().Add(time.Minute); len(listed[record.RunInfo](first, "runs", "--open")) > 0; time.Sleep(50 * time.Millisecond) {
		Equal(t, time.Now().Before(deadline), true, "the traces were sealed in time")
	}
	Equal(t, len(listed[record.SessionInfo](second, "sessions")), 18, "the traces")
	again := laptop(t, "DEEDLOG_SERVER="+survivor, "DEEDLOG_TOKEN="+token).ok("", "import", file)
	Equal(t, strings.Contains(again, "Nothing was new"), true, "the file adds nothing for the same owner")
	second.verifies()
}

func TestEveryOTLPFileImports(t *testing.T) {
	h, files := newHost(t), Shared(t, "agents/otlp")
	want := map[string]string{
		"rag-agent.array.json":            "[llm_call:1 other:16 retrieval:1]",
		"smolagents.array.json":           "[llm_call:6 other:2]",
		"spec-trace.json":                 "[other:1]",
		"tempo-kagent-batches.json":       "[llm_call:4 other:81 tool_call:1]",
		"vercel-ai-legacy.requests.jsonl": "[llm_call:21 other:21 tool_call:12]",
	}
	Equal(t, len(Must(os.ReadDir(files))), len(want), "the files")
	for name, want := range want {
		h.ok("", "import", filepath.Join(files, name), "--tenant", name)
		Equal(t, kinds(h.steps("--tenant", name)), want, name)
	}
	Equal(t, strings.Contains(h.ok("", "import", files), "Recorded 167 steps"), true, "the folder imports")
	Equal(t, h.stores("London"), false, "content is stored")
	h.verifies()
	run := fmt.Sprint(h.steps("--kind", "retrieval")[0].Run)
	h.ok("", "disclose", run, "--from", files, "--out", "disclosure.json")
	h.ok("", "capsule", run, "--out", "capsule.json")
	Equal(t, strings.Contains(h.ok("", "match", "disclosure.json", "capsule.json", "--trust", "trust.json"), "what was meta"), true, "the content matches")
}

const remoteCall = `{"session_id":"s","hook_event_name":"PreToolUse","tool_name":"Bash","tool_use_id":"%s","tool_input":{"command":"make hush"}}`

func TestARemoteHooksContentOutlivesItsHost(t *testing.T) {
	h := newHost(t)
	h.ok("", "vault", "on", strings.TrimSpace(h.ok("", "vault", "keygen", "vault.key")))
	url, process := h.serving()
	token := h.token("--owner", "ana")
	ana := laptop(t, "DEEDLOG_TOKEN="+token)
	ana.ok(fmt.Sprintf(remoteCall, "c1"), "hook", "claude", "--server", url)
	ana.ok(fmt.Sprintf(remoteCall, "c2"), "hook", "claude", "--server", url)
	Equal(t, post(url+"/v1/logs", token, `{"resourceLogs":[{"scopeLogs":[{"logRecords":[{"eventName":"tool_decision","attributes":[
		{"key":"session.id","value":{"stringValue":"s"}},{"key":"tool_use_id","value":{"stringValue":"c2"}},
		{"key":"decision","value":{"stringValue":"accept"}},{"key":"source","value":{"stringValue":"user_permanent"}}]}]}]}]}`), http.StatusOK, "the status")
	ana.ok(`{"session_id":"s","hook_event_name":"SessionEnd"}`, "hook", "claude", "--server", url)
	Equal(t, len(Must(os.ReadDir(ana.home))), 0, "the files on the laptop")
	OK(t, os.RemoveAll(ana.home))
	Equal(t, h.stores("make hush") || h.stores(token), false, "the content or the token is stored in clear")

	var approvals []string
	for _, row := range listed[timeline.Row](h, "sessions", "s") {
		if row.Kind == "tool_call" {
			approvals = append(approvals, row.Approval)
		}
	}
	Equal(t, strings.Join(approvals, ", "), "approval not observed, allowed by user permanent", "the approvals")

	run := fmt.Sprint(h.steps()[0].Run)
	admin := laptop(t, "DEEDLOG_SERVER="+url, "DEEDLOG_TOKEN="+h.token("--scope", "admin"))
	for _, on := range []host{h, admin} {
		on.ok("", "disclose", run, "--identity", filepath.Join(h.home, "vault.key"), "--out", "disclosure.json")
		on.ok("", "capsule", run, "--out", "capsule.json")
		shown := on.ok("", "match", "disclosure.json", "capsule.json", "--trust", on.write("trust.json", on.ok("", "trust")))
		Equal(t, strings.Contains(shown, "make hush"), true, shown)
	}
	OK(t, process.Process.Signal(os.Interrupt))
	OK(t, process.Wait())
}

func TestAHookWhoseServerIsAway(t *testing.T) {
	t.Parallel()
	h := newHost(t)
	// It takes connections and answers none, as a host that has hung.
	silent := Must(net.Listen("tcp", "127.0.0.1:0"))
	address := silent.Addr().String()
	ana := laptop(t, "DEEDLOG_SERVER=http://"+address, "DEEDLOG_TOKEN="+h.token())
	for _, why := range []string{"did not answer in time", "connection refused"} {
		start := time.Now()
		o := ana.run(fmt.Sprintf(remoteCall, "blocked"), "hook", "claude", "--timeout", "1s")
		Equal(t, o.code == 2 && strings.Contains(o.stderr, why) && time.Since(start) < 5*time.Second, true, fmt.Sprint(o))
		Equal(t, ana.run(`{"hook_event_name":"Stop"}`, "hook", "claude", "--timeout", "200ms").code, 1, "the code of another event")
		ana.ok(fmt.Sprintf(remoteCall, why), "hook", "claude", "--timeout", "2s", "--spool")
		silent.Close()
	}
	Equal(t, strings.HasPrefix(ana.ok("", "spool", "status"), "2 steps wait"), true, "the spool's status")
	h.serving("--listen", address)
	ana.ok(fmt.Sprintf(remoteCall, "on time"), "hook", "claude", "--spool")
	var steps []string
	for _, step := range h.steps() {
		steps = append(steps, fmt.Sprint(step.CallID, " ", format.Attr[bool](step.AllAttrs(), "late")))
	}
	Equal(t, strings.Join(steps, ", "), "did not answer in time true, connection refused true, on time false", "the steps")
	Equal(t, strings.HasPrefix(ana.ok("", "spool", "send"), "Sent 0 steps. 0 steps wait"), true, "the spool is empty")
}

func TestCommandsGiveTheSameThroughAServer(t *testing.T) {
	t.Parallel()
	h, transcripts := newHost(t), Shared(t, "agents/claude-transcripts")
	url, _ := h.serving("--checkpoint-every", "1h")
	writer := func() host { return laptop(t, "DEEDLOG_SERVER="+url, "DEEDLOG_TOKEN="+h.token("--owner", "ana")) }
	ana, reader := writer(), laptop(t, "DEEDLOG_SERVER="+url, "DEEDLOG_TOKEN="+h.token("--scope", "read"))
	Equal(t, strings.Contains(ana.ok("", "import", transcripts), "12 prompts, 40 model calls, 29 tool calls, 29 tool results"), true, "the import")
	Equal(t, strings.Contains(writer().ok("", "import", transcripts), "Nothing was new"), true, "an import with her next token")
	Equal(t, strings.Count(ana.ok(eventLine+eventLine, "append"), `"hash"`), 2, "the receipts")
	ana.ok("", "session", "create", "job")
	ana.ok(`{"jsonrpc":"2.0","id":1,"method":"tools/call","params":{"name":"t"}}`+"\n", "mcp", "--", "sh", "-c", "cat >/dev/null")
	Equal(t, len(h.steps("--source", "mcp", "--kind", "tool_call")), 1, "the calls through the proxy")

	first := listed[record.RunInfo](h, "runs")[0]
	saved := filepath.Join(h.home, "saved.checkpoint")
	OK(t, os.WriteFile(saved, []byte(h.ok("", "checkpoint")), 0o600))
	for _, line := range []string{
		"runs", "runs --json --source mcp", fmt.Sprint("runs ", first.ID), "sessions", "sessions --json " + first.Session, "session history", "tools",
		"steps --kind tool_call --since 2020-01-01", "steps --tool bash --json", "events --json", "events --from-seq 9 --to-seq 12", "trust", "checkpoint",
		fmt.Sprint("capsule --only 1 ", first.ID), "prove 7 --checkpoint " + saved, "prove --from 3 --to " + saved,
	} {
		Equal(t, reader.ok("", strings.Fields(line)...), h.ok("", strings.Fields(line)...), "the output of "+line)
	}
	reader.ok("", "export", "evidence")
	reader.ok("", "verify", "evidence", "--checkpoint", saved, "--trust", reader.write("trust.json", reader.ok("", "trust")))
	for want, o := range map[string]outcome{
		"scope read":          ana.run("", "steps"),
		"scope write":         reader.run(eventLine, "append"),
		"the tenant default":  reader.run("", "runs", "--tenant", "other"),
		"on the server's":     reader.run("", "check"),
		"needs a token":       laptop(t).run("", "runs", "--server", url),
		"and not both":        h.run("", "runs", "--server", url, "--dir", h.dir),
		"does not know it":    newHost(t).run("", "runs", "--server", url, "--token-file", h.write("foreign", newHost(t).token())),
		"are not for --serve": reader.run("", "export", "all", "--all-tenants"),
	} {
		Equal(t, o.code != 0 && strings.Contains(o.stderr, want), true, fmt.Sprint(o, " says ", want))
	}
}

func TestInstallingHooksForAServerWithTLS(t *testing.T) {
	t.Parallel()
	h, ana := newHost(t), laptop(t)
	sample := httptest.NewTLSServer(nil)
	sample.Close()
	write := func(name, kind string, der []byte) string {
		return h.write(name, string(pem.EncodeToMemory(&pem.Block{Type: kind, Bytes: der})))
	}
	cert := write("cert.pem", "CERTIFICATE", sample.Certificate().Raw)
	url, _ := h.serving("--tls-cert", cert, "--tls-key", write("key.pem", "PRIVATE KEY", Must(x509.MarshalPKCS8PrivateKey(sample.TLS.Certificates[0].PrivateKey))))
	token := h.token("--tenant", "acme")
	const before = "{\n  \"env\": {\n    \"EDITOR\": \"vi\"\n  }\n}\n"
	path := ana.write(".claude/settings.json", before)
	install := []string{"hook", "install", "--server", url, "--token-file", ana.write("given", "\ufeff"+token+"\r\n"), "--spool"}
	Equal(t, strings.Contains(ana.run("", install...).stderr, "not trusted"), true, "an unknown certificate is refused")
	install = append(install, "--server-ca", cert)
	ana.ok("", install...)
	Equal(t, strings.Contains(ana.ok("", install...), "already"), true, "a second run changes nothing")
	OK(t, os.Remove(filepath.Join(ana.home, "given")))

	text := Must(os.ReadFile(path))
	var settings struct {
		Env    map[string]string `json:"env"`
		Helper string            `json:"otelHeadersHelper"`
		Hooks  map[string][]struct {
			Hooks []struct {
				Command string `json:"command"`
			} `json:"hooks"`
		} `json:"hooks"`
	}
	OK(t, format.DecodeMeta(text, &settings))
	args := Must(shellquote.Split(settings.Hooks["Stop"][0].Hooks[0].Command))[1:]
	Equal(t, strings.Contains(string(text), token), false, "the settings have the token")
	Equal(t, Must(os.Stat(args[slices.Index(args, "--token-file")+1])).Mode().Perm(), 0o600, "the token file's mode")
	Equal(t, settings.Env["CLAUDE_CODE_ENABLE_TELEMETRY"]+" "+settings.Env["OTEL_EXPORTER_OTLP_LOGS_ENDPOINT"], "1 "+url+"/v1/logs", "the telemetry")
	Equal(t, finish(program(t, ana.home, "sh", "-c", settings.Helper), "").stdout, `{"Authorization":"Bearer `+token+`"}`+"\n", "the helper's output")
	ana.ok(fmt.Sprintf(remoteCall, "c"), args...)
	Equal(t, len(h.steps("--tenant", "acme")), 1, "the steps")
	Equal(t, listed[record.TokenInfo](h, "token", "list", "--tenant", "acme")[0].UsedAt.IsZero(), false, "the token has never been used")

	// A token for reading is saved beside the hooks' own, and each command finds its own.
	ana.ok("", "token", "save", "--server", url, "--server-ca", cert, "--token-file", ana.write("reader", h.token("--tenant", "acme", "--scope", "read")))
	ana.ok(fmt.Sprintf(remoteCall, "d"), args...)
	ana.ok(eventLine, "append", "--server", url, "--server-ca", cert)
	Equal(t, len(ana.steps("--server", url, "--server-ca", cert)), 2, "the steps that she reads")
	// With one for the default tenant, of any scope, that tenant is meant.
	ana.ok("", "token", "save", "--server", url, "--server-ca", cert, "--token-file", ana.write("admin", h.token("--scope", "admin")))
	ana.ok(fmt.Sprintf(remoteCall, "e"), "hook", "claude", "--server", url, "--server-ca", cert)
	Equal(t, len(h.steps()), 1, "the default tenant's steps")

	doctor := func() outcome { return finish(program(t, ana.home, "deedlog", "doctor"), "") }
	Equal(t, doctor().code == 0 && strings.Contains(doctor().stdout, "need no key"), true, doctor().stdout)
	h.ok("", "token", "revoke", format.TokenID(token), "--tenant", "acme")
	Equal(t, [2]int{doctor().code, ana.run(fmt.Sprintf(remoteCall, "c"), args...).code}, [2]int{1, 2}, "the codes of doctor and the hook with a revoked token")
	ana.ok("", "hook", "uninstall")
	Equal(t, string(Must(os.ReadFile(path))), before, "the settings")

	// Telemetry of the user's own is respected.
	ana.write("given", h.token())
	for env, want := range map[string]string{
		`"OTEL_METRICS_EXPORTER":"otlp"`:   "that collector",
		`"OTEL_LOGS_EXPORTER":"otlp"`:      "sends them to another collector",
		`"CLAUDE_CODE_ENABLE_TELEMETRY":0`: "turns them off",
		`"OTEL_LOG_USER_PROMPTS":"1"`:      "in clear",
	} {
		ana.write(".claude/settings.json", `{"env":{`+env+`}}`)
		o := ana.run("", install...)
		Equal(t, o.code == 0 && strings.Contains(o.stderr, want), true, o.stderr)
		Equal(t, strings.Contains(string(Must(os.ReadFile(path))), "Helper"), want == "in clear", "log events are on with "+env)
	}
}

func TestTheRolesOfTheDeploymentPage(t *testing.T) {
	postgres := NewPostgres(t, "fsync=off")
	blocks := regexp.MustCompile("(?s)```sql\n(.*?)```").FindAllStringSubmatch(string(Must(os.ReadFile("../../docs/guides/run-on-postgresql.md"))), -1)
	Equal(t, len(blocks), 2, "the blocks of SQL")
	for statement := range strings.Lines(blocks[0][1]) {
		Must(Exec(postgres.URL("postgres", "postgres"), statement))
	}
	owner, app := postgres.URL("deedlog_owner", "deedlog"), postgres.URL("deedlog_server", "deedlog")
	h := newHost(t)
	h.ok(fmt.Sprintf(remoteCall, "before"), "hook", "claude")
	before := h.ok("", "events", "--json")
	h.ok("", "migrate", "--db", owner)
	Must(Exec(owner, blocks[1][1]))
	Equal(t, strings.Contains(h.run("", "events").stderr, "--db"), true, "the folder asks for its database")

	h.env = []string{"DEEDLOG_DB=" + app}
	Equal(t, h.ok("", "events", "--json"), before, "the events")
	url, _ := h.serving()
	laptop(t, "DEEDLOG_TOKEN="+h.token()).ok(fmt.Sprintf(remoteCall, "after"), "hook", "claude", "--server", url)
	h.ok("", "keys", "rotate")
	h.verifies()
	for _, statement := range []string{`UPDATE deedlog_events SET meta = NULL`, `DROP TRIGGER deedlog_events_are_kept ON deedlog_events`, `DELETE FROM deedlog_replies`} {
		_, err := Exec(app, statement)
		Refused(t, err, "42501")
	}
	Equal(t, h.run("", "erase", "--session", "s").code, 1, "the code of an erasure by the server's role")
	h.ok("", "erase", "--session", "s", "--defer-scrub", "--db", owner)
	Equal(t, strings.Contains(h.run("", "scrub").stderr, "role that owns"), true, "a scrub by the server's role says why it fails")
	h.ok("", "scrub", "--db", owner)
	h.verifies()
}
