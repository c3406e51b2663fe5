package cli

import (
	"crypto/x509"
	"encoding/pem"
	"fmt"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/kballard/go-shellquote"

	"github.com/deedlog/deedlog/internal/format"
	. "github.com/deedlog/deedlog/internal/testkit"
	"github.com/deedlog/deedlog/internal/testkit/testhost"
	"github.com/deedlog/deedlog/record"
)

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
	first, second := emptyHost(t, "DEEDLOG_DB="+database), emptyHost(t, "DEEDLOG_DB="+database)
	first.OK("init")
	OK(t, os.CopyFS(second.Ledger, os.DirFS(first.Ledger)))
	token := first.Token()
	survivor := first.Serve("--grace", "300ms", "--checkpoint-every", "100ms").URL
	process := second.Serve("--grace", "300ms", "--checkpoint-every", "100ms")
	doomed := process.URL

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
	Equal(t, kinds(first.Steps()), "[llm_call:30 other:12 tool_call:12]", "the steps")
	Eventually(t, "the traces are sealed", func() bool { return len(listed[record.RunInfo](first, "runs", "--open")) == 0 })
	Equal(t, len(listed[record.SessionInfo](second, "sessions")), 18, "the traces")
	again := laptop(t, "DEEDLOG_SERVER="+survivor, "DEEDLOG_TOKEN="+token).OK("import", file)
	Equal(t, strings.Contains(again, "Nothing was new"), true, "the file adds nothing for the same owner")
	second.verifies()
}

func TestEveryOTLPFileImports(t *testing.T) {
	h, files := newHost(t), Shared(t, "agents/otlp")
	want := map[string]string{
		"rag-agent.array.json":            "[llm_call:1 other:16 retrieval:1]",
		"smolagents.array.json":           "[llm_call:6 other:2]",
		"spec-trace.json":                 "[other:1]",
		"tempo-kagent-batches.json":       "[llm_call:6 other:79 tool_call:1]",
		"vercel-ai-legacy.requests.jsonl": "[llm_call:30 other:12 tool_call:12]",
	}
	Equal(t, len(Must(os.ReadDir(files))), len(want), "the files")
	for name, want := range want {
		h.OK("import", filepath.Join(files, name), "--tenant", name)
		Equal(t, kinds(h.Steps("--tenant", name)), want, name)
	}
	Equal(t, strings.Contains(h.OK("import", files), "Recorded 167 steps"), true, "the folder imports")
	Equal(t, h.stores("London"), false, "content is stored")
	h.verifies()
	run := fmt.Sprint(h.Steps("--kind", "retrieval")[0].Run)
	h.OK("disclose", run, "--from", files, "--out", "disclosure.json")
	h.OK("capsule", run, "--out", "capsule.json")
	Equal(t, strings.Contains(h.OK("match", "disclosure.json", "capsule.json", "--trust", "trust.json"), "what was meta"), true, "the content matches")
}

const remoteCall = `{"session_id":"s","hook_event_name":"PreToolUse","tool_name":"Bash","tool_use_id":"%s","tool_input":{"command":"make hush"}}`

func TestARemoteHooksContentOutlivesItsHost(t *testing.T) {
	h := newHost(t)
	h.OK("vault", "on", strings.TrimSpace(h.OK("vault", "keygen", "vault.key")))
	process := h.Serve()
	url := process.URL
	token := h.Token("--owner", "ana")
	ana := laptop(t, "DEEDLOG_TOKEN="+token)
	ana.Feed(fmt.Sprintf(remoteCall, "c1")).OK("hook", "claude", "--server", url)
	ana.Feed(fmt.Sprintf(remoteCall, "c2")).OK("hook", "claude", "--server", url)
	Equal(t, post(url+"/v1/logs", token, `{"resourceLogs":[{"scopeLogs":[{"logRecords":[{"eventName":"tool_decision","attributes":[
		{"key":"session.id","value":{"stringValue":"s"}},{"key":"tool_use_id","value":{"stringValue":"c2"}},
		{"key":"decision","value":{"stringValue":"accept"}},{"key":"source","value":{"stringValue":"user_permanent"}}]}]}]}]}`), http.StatusOK, "the status")
	ana.Feed(`{"session_id":"s","hook_event_name":"SessionEnd"}`).OK("hook", "claude", "--server", url)
	OK(t, os.RemoveAll(ana.Path(".cache"))) // which has the vault's public key
	OK(t, filepath.WalkDir(ana.Home, func(path string, entry os.DirEntry, err error) error {
		Equal(t, err == nil && entry.IsDir(), true, "whether "+path+" on the laptop is only a folder")
		return err
	}))
	OK(t, os.RemoveAll(ana.Home))
	Equal(t, h.stores("make hush") || h.stores(token), false, "the content or the token is stored in clear")

	var approvals []string
	for _, row := range listed[record.Row](h, "sessions", "s") {
		if row.Kind == "tool_call" {
			approvals = append(approvals, row.Approval)
		}
	}
	Equal(t, strings.Join(approvals, ", "), "approval not observed, allowed by ana (user permanent)", "the approvals")

	run := fmt.Sprint(h.Steps()[0].Run)
	admin := laptop(t, "DEEDLOG_SERVER="+url, "DEEDLOG_TOKEN="+h.Token("--scope", "admin"))
	for _, on := range []host{h, admin} {
		on.OK("disclose", run, "--identity", h.Path("vault.key"), "--out", "disclosure.json")
		on.OK("capsule", run, "--out", "capsule.json")
		shown := on.OK("match", "disclosure.json", "capsule.json", "--trust", on.Write("trust.json", on.OK("trust")))
		Has(t, shown, "make hush")
	}
	process.Stop()
}

func TestAHookWhoseServerIsAway(t *testing.T) {
	t.Parallel()
	h := newHost(t)
	// It takes connections and answers none, as a host that has hung.
	silent := Must(net.Listen("tcp", "127.0.0.1:0"))
	address := silent.Addr().String()
	ana := laptop(t, "DEEDLOG_SERVER=http://"+address, "DEEDLOG_TOKEN="+h.Token())
	for _, why := range []string{"did not answer in time", "connection refused"} {
		start := time.Now()
		o := ana.Feed(fmt.Sprintf(remoteCall, "blocked")).Run("hook", "claude", "--timeout", "1s")
		Equal(t, o.Code == 2 && strings.Contains(o.Stderr, why) && time.Since(start) < 5*time.Second, true, fmt.Sprint(o))
		Equal(t, ana.Feed(`{"hook_event_name":"Stop"}`).Run("hook", "claude", "--timeout", "200ms").Code, 1, "the code of another event")
		ana.Feed(fmt.Sprintf(remoteCall, why)).OK("hook", "claude", "--timeout", "2s", "--spool")
		silent.Close()
	}
	Equal(t, strings.HasPrefix(ana.OK("spool", "status"), "2 steps wait"), true, "the spool's status")
	h.Serve("--listen", address)
	ana.Feed(fmt.Sprintf(remoteCall, "on time")).OK("hook", "claude", "--spool")
	var steps []string
	for _, step := range h.Steps() {
		steps = append(steps, fmt.Sprint(step.CallID, " ", format.Attr[bool](step.AllAttrs(), "late")))
	}
	Equal(t, strings.Join(steps, ", "), "did not answer in time true, connection refused true, on time false", "the steps")
	Equal(t, strings.HasPrefix(ana.OK("spool", "send"), "Sent 0 steps. 0 steps wait"), true, "the spool is empty")
}

func TestCommandsGiveTheSameThroughAServer(t *testing.T) {
	t.Parallel()
	h, transcripts := newHost(t), Shared(t, "agents/claude-transcripts")
	url := h.Serve("--checkpoint-every", "1h").URL
	writer := func() host { return laptop(t, "DEEDLOG_SERVER="+url, "DEEDLOG_TOKEN="+h.Token("--owner", "ana")) }
	ana, reader := writer(), laptop(t, "DEEDLOG_SERVER="+url, "DEEDLOG_TOKEN="+h.Token("--scope", "read"))
	Equal(t, strings.Contains(ana.OK("import", transcripts), "12 prompts, 40 model calls, 29 tool calls, 29 tool results"), true, "the import")
	Equal(t, strings.Contains(writer().OK("import", transcripts), "Nothing was new"), true, "an import with her next token")
	Equal(t, strings.Count(ana.Feed(eventLine+eventLine).OK("append"), `"hash"`), 2, "the receipts")
	ana.OK("session", "create", "job")
	ana.Feed(`{"jsonrpc":"2.0","id":1,"method":"tools/call","params":{"name":"t"}}`+"\n").OK("mcp", "--", "sh", "-c", "cat >/dev/null")
	Equal(t, len(h.Steps("--source", "mcp", "--kind", "tool_call")), 1, "the calls through the proxy")

	first := listed[record.RunInfo](h, "runs")[0]
	saved := h.Path("saved.checkpoint")
	OK(t, os.WriteFile(saved, []byte(h.OK("checkpoint")), 0o600))
	for _, line := range []string{
		"runs", "runs --json --source mcp", fmt.Sprint("runs ", first.ID), "sessions", "sessions --json " + first.Session, "session history", "tools",
		"steps --kind tool_call --since 2020-01-01", "steps --tool bash --json", "events --json", "events --from-seq 9 --to-seq 12", "trust", "checkpoint",
		fmt.Sprint("capsule --only 1 ", first.ID), "prove 7 --checkpoint " + saved, "prove --from 3 --to " + saved,
	} {
		Equal(t, reader.OK(strings.Fields(line)...), h.OK(strings.Fields(line)...), "the output of "+line)
	}
	reader.OK("export", "evidence")
	reader.OK("verify", "evidence", "--checkpoint", saved, "--trust", reader.Write("trust.json", reader.OK("trust")))
	for want, o := range map[string]testhost.Result{
		"scope read":          ana.Run("steps"),
		"scope write":         reader.Feed(eventLine).Run("append"),
		"the tenant default":  reader.Run("runs", "--tenant", "other"),
		"on the server's":     reader.Run("check"),
		"needs a token":       laptop(t).Run("runs", "--server", url),
		"and not both":        h.Run("runs", "--server", url, "--dir", h.Ledger),
		"does not know it":    newHost(t).Run("runs", "--server", url, "--token-file", h.Write("foreign", newHost(t).Token())),
		"are not for --serve": reader.Run("export", "all", "--all-tenants"),
	} {
		Equal(t, o.Code != 0 && strings.Contains(o.Stderr, want), true, fmt.Sprint(o, " says ", want))
	}
}

// writeCertificate writes cert.pem and key.pem for loopback, and returns their paths.
func (h host) writeCertificate() (cert, key string) {
	sample := httptest.NewTLSServer(nil)
	sample.Close()
	write := func(name, kind string, der []byte) string {
		return h.Write(name, string(pem.EncodeToMemory(&pem.Block{Type: kind, Bytes: der})))
	}
	private := Must(x509.MarshalPKCS8PrivateKey(sample.TLS.Certificates[0].PrivateKey))
	return write("cert.pem", "CERTIFICATE", sample.Certificate().Raw), write("key.pem", "PRIVATE KEY", private)
}

func TestInstallingHooksForAServerWithTLS(t *testing.T) {
	t.Parallel()
	h, ana := newHost(t), laptop(t)
	cert, key := h.writeCertificate()
	url := h.Serve("--tls-cert", cert, "--tls-key", key).URL
	token := h.Token("--tenant", "acme")
	const before = "{\n  \"env\": {\n    \"EDITOR\": \"vi\"\n  }\n}\n"
	path := ana.Write(".claude/settings.json", before)
	install := []string{"hook", "install", "--server", url, "--token-file", ana.Write("given", "\ufeff"+token+"\r\n"), "--spool"}
	Equal(t, strings.Contains(ana.Run(install...).Stderr, "not trusted"), true, "an unknown certificate is refused")
	install = append(install, "--server-ca", cert)
	ana.OK(install...)
	Equal(t, strings.Contains(ana.OK(install...), "already"), true, "a second run changes nothing")
	OK(t, os.Remove(ana.Path("given")))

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
	Equal(t, ana.Finish(ana.plain().Command("sh", "-c", settings.Helper)).Stdout, `{"Authorization":"Bearer `+token+`"}`+"\n", "the helper's output")
	ana.Feed(fmt.Sprintf(remoteCall, "c")).OK(args...)
	Equal(t, len(h.Steps("--tenant", "acme")), 1, "the steps")
	Equal(t, listed[record.TokenInfo](h, "token", "list", "--tenant", "acme")[0].UsedAt.IsZero(), false, "the token has never been used")

	// A token for reading is saved beside the hooks' own, and each command finds its own.
	ana.OK("token", "save", "--server", url, "--server-ca", cert, "--token-file", ana.Write("reader", h.Token("--tenant", "acme", "--scope", "read")))
	ana.Feed(fmt.Sprintf(remoteCall, "d")).OK(args...)
	ana.Feed(eventLine).OK("append", "--server", url, "--server-ca", cert)
	Equal(t, len(ana.Steps("--server", url, "--server-ca", cert)), 2, "the steps that she reads")
	// With one for the default tenant, of any scope, that tenant is meant.
	ana.OK("token", "save", "--server", url, "--server-ca", cert, "--token-file", ana.Write("admin", h.Token("--scope", "admin")))
	ana.Feed(fmt.Sprintf(remoteCall, "e")).OK("hook", "claude", "--server", url, "--server-ca", cert)
	Equal(t, len(h.Steps()), 1, "the default tenant's steps")

	Equal(t, ana.doctor().Code == 0 && strings.Contains(ana.doctor().Stdout, "need no key"), true, ana.doctor().Stdout)
	h.OK("token", "revoke", format.TokenID(token), "--tenant", "acme")
	Equal(t, [2]int{ana.doctor().Code, ana.Feed(fmt.Sprintf(remoteCall, "c")).Run(args...).Code}, [2]int{1, 2}, "the codes of doctor and the hook with a revoked token")
	ana.OK("hook", "uninstall")
	Equal(t, string(Must(os.ReadFile(path))), before, "the settings")

	// Telemetry of the user's own is respected.
	ana.Write("given", h.Token())
	for env, want := range map[string]string{
		`"OTEL_METRICS_EXPORTER":"otlp"`:   "that collector",
		`"OTEL_LOGS_EXPORTER":"otlp"`:      "sends them to another collector",
		`"CLAUDE_CODE_ENABLE_TELEMETRY":0`: "turns them off",
		`"OTEL_LOG_USER_PROMPTS":"1"`:      "in clear",
	} {
		ana.Write(".claude/settings.json", `{"env":{`+env+`}}`)
		o := ana.Run(install...)
		Equal(t, o.Code == 0 && strings.Contains(o.Stderr, want), true, o.Stderr)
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
	h.Feed(fmt.Sprintf(remoteCall, "before")).OK("hook", "claude")
	before := h.OK("events", "--json")
	h.OK("migrate", "--db", owner)
	Must(Exec(owner, blocks[1][1]))
	Equal(t, strings.Contains(h.Run("events").Stderr, "--db"), true, "the folder asks for its database")

	h.Env = []string{"DEEDLOG_DB=" + app}
	Equal(t, h.OK("events", "--json"), before, "the events")
	url := h.Serve().URL
	laptop(t, "DEEDLOG_TOKEN="+h.Token()).Feed(fmt.Sprintf(remoteCall, "after")).OK("hook", "claude", "--server", url)
	h.OK("keys", "rotate")
	h.verifies()
	Equal(t, len(listed[record.Call](h, "calls")), 2, "the calls")
	Equal(t, Must(Exec(app, `SELECT FROM deedlog_account_sessions`)), 1, "the sessions that the server's role has indexed")
	for _, statement := range []string{`UPDATE deedlog_events SET meta = NULL`, `DROP TRIGGER deedlog_events_are_kept ON deedlog_events`, `DELETE FROM deedlog_replies`} {
		_, err := Exec(app, statement)
		Refused(t, err, "42501")
	}
	Equal(t, h.Run("erase", "--session", "s").Code, 1, "the code of an erasure by the server's role")
	h.OK("erase", "--session", "s", "--defer-scrub", "--db", owner)
	Equal(t, strings.Contains(h.Run("scrub").Stderr, "role that owns"), true, "a scrub by the server's role says why it fails")
	h.OK("scrub", "--db", owner)
	h.verifies()
}
