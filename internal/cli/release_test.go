package cli

import (
	"encoding/json"
	"flag"
	"fmt"
	"net"
	"net/http"
	neturl "net/url"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/deedlog/deedlog"
	"github.com/deedlog/deedlog/client"
	"github.com/deedlog/deedlog/internal/api"
	spools "github.com/deedlog/deedlog/internal/api/spool"
	"github.com/deedlog/deedlog/internal/format"
	engine "github.com/deedlog/deedlog/internal/ledger"
	"github.com/deedlog/deedlog/internal/ledger/erase"
	"github.com/deedlog/deedlog/internal/source"
	. "github.com/deedlog/deedlog/internal/testkit"
	"github.com/deedlog/deedlog/internal/testkit/fakes"
	"github.com/deedlog/deedlog/internal/testkit/scratch"
	"github.com/deedlog/deedlog/internal/testkit/services"
	"github.com/deedlog/deedlog/internal/testkit/testhost"
	"github.com/deedlog/deedlog/record"
)

const releases = "../../testdata/releases"

var freeze = flag.String("freeze", "", "add what this version stores and exports to testdata/releases, under this `name`")

// answers lists the commands whose output a release keeps, by file. Those that start with "verify" or "match" need no ledger.
var answers = map[string]string{
	"events": "events", "runs": "runs", "sessions": "sessions", "holds": "hold list", "tokens": "token list", "keys": "keys list",
	"calls": "calls", "summary": "summary --by client",
	"archive":    "verify archive --trust trust.json --checkpoint checkpoint",
	"package":    "verify package.zip --trust trust.json",
	"capsule":    "verify capsule.json --trust trust.json",
	"proof":      "verify proof.json --trust trust.json",
	"disclosure": "match disclosure.json capsule.json --trust trust.json",
}

const frozenTranscript = `{"type":"user","sessionId":"s1","uuid":"1","timestamp":"2026-06-02T10:00:00Z","cwd":"/srv/app","message":{"content":"Clean the build folder."}}
{"type":"assistant","sessionId":"s1","uuid":"2","requestId":"r1","message":{"id":"m","model":"model","content":[{"type":"tool_use","id":"t1","name":"Bash","input":{"command":"rm -r build"}}]}}
{"type":"user","sessionId":"s1","uuid":"3","message":{"content":[{"type":"tool_result","tool_use_id":"t1","content":"done"}]}}
`

func freezeRelease(t *testing.T, to string) {
	h := emptyHost(t)
	h.do("init --name release --keep nothing")
	h.Write("s1.jsonl", frozenTranscript)
	h.do("vault on " + h.do("vault keygen vault.key"))
	h.Feed(eventLine).OK("append")
	h.do("import s1.jsonl --user operator@example.com")
	ledger := Must(deedlog.Open(t.Context(), h.Ledger, deedlog.Options{}))
	for _, session := range []string{"erased", "open"} {
		OK(t, ledger.Observe(t.Context(), "default", record.RunOptions{Session: session, Suite: "sha256"}, record.Observation{Steps: []record.Step{{Kind: record.Prompt}}}))
	}
	OK(t, ledger.Observe(t.Context(), "default", record.RunOptions{Session: "scanned", Source: source.ClaudeHook}, scannedCall()))
	OK(t, ledger.Close())
	h.keepACommand()
	h.Feed(eventLine).OK("append", "--tenant", "old")
	for _, line := range []string{"erase --session erased", "hold place --session s1", "recover --retire old=new", "keys rotate", "keys add checkpoint ml-dsa-44", "keys add seal ecdsa-p256"} {
		h.do(line)
	}
	h.pruneATenant()
	h.loseAndRevokeKeys()
	h.recordThroughServer()
	h.useTheConsole()
	h.do("publish tiles")
	h.Write("ledger/keys/places.json", `[{"kind":"tiles","where":"/var/www/logs"}]`+"\n") // and no path of whoever freezes it
	OK(t, os.RemoveAll(h.Path("tiles")))
	h.freezeSpool()
	h.Write("token", h.do("token create --owner operator@example.com --scope read"))
	h.Write("trust.json", h.do("trust"))
	h.Write("checkpoint", h.do("checkpoint"))
	for _, line := range []string{
		"export archive --segment-events 8 --checkpoint checkpoint", "package package.zip --framework soc2 --period 2026-01-01..2999-01-01",
		"capsule 2 --out capsule.json", "prove 1 --out proof.json", "disclose 2 --from s1.jsonl --out disclosure.json", "backup backup --without-keys",
	} {
		h.do(line)
	}
	Equal(t, h.askWitness("--name", "witness.example.com"), http.StatusOK, "the witness's answer")
	for name, line := range answers {
		h.Write("answers/"+name+".jsonl", h.do(line+" --json"))
	}
	for _, lock := range append(Must(filepath.Glob(h.Ledger+"/*/*/*.lock")), append(Must(filepath.Glob(h.Ledger+"/*/*.lock")), h.Ledger+"/ledger.db.lock")...) {
		OK(t, os.RemoveAll(lock))
	}
	OK(t, os.CopyFS(to, os.DirFS(h.Home)))
	url := NewPostgres(t, "fsync=off").URL("postgres", "postgres")
	h.do("migrate --db " + url)
	OK(t, os.WriteFile(filepath.Join(to, "postgres.sql"), []byte(Dump(t, url)), 0o600))
}

// scannedCall has every member of a scan.
func scannedCall() record.Observation {
	start := time.Date(2026, 6, 2, 10, 0, 0, 0, time.UTC)
	end := start.Add(time.Second)
	before := source.Scan{Tree: "/srv/app", At: start}
	after := source.Scan{Tree: "/srv/app", Since: start, At: end, More: 1, Shared: true}
	after.Created, after.Modified, after.Deleted = []string{"a"}, []string{"b"}, []string{"c"}
	return record.Observation{Steps: []record.Step{
		{Kind: record.ToolCall, Name: "mcp__fs__tidy", CallID: "c", Time: start, Attrs: map[string]any{"scan": before}},
		{Kind: record.ToolResult, Name: "mcp__fs__tidy", CallID: "c", Time: end, Attrs: map[string]any{"scan": after}},
	}}
}

// keepACommand leaves the vault at the level commands, with its own key, an entry of that level, a reading of it and a review.
func (h host) keepACommand() {
	h.do("vault keep nothing")
	h.do("vault keep commands") // which makes a key in the configuration folder
	h.Write("kept.jsonl", strings.ReplaceAll(frozenTranscript, `"s1"`, `"kept"`))
	h.do("import kept.jsonl")
	token := h.Token("--owner", "operator@example.com", "--scope", "admin")
	server := h.Serve()
	// Through a server the event names no account and no host of whoever freezes it.
	remote := laptop(h.T, "DEEDLOG_SERVER="+server.URL, "DEEDLOG_TOKEN="+token)
	remote.OK("calls", "--grep", "build", "--identity", h.vaultKeys()[0])
	remote.OK("findings", "review", listed[record.Finding](remote, "findings", "--session", "kept")[0].ID, "--note", "it is generated")
	server.Stop()
	OK(h.T, os.Remove(filepath.Join(h.Ledger, "server-url")))
}

// pruneATenant leaves a pruning with a carried run and a hold that is stated again, its archive, and a policy.
// The archive is a bucket, so that no signed event has a path of whoever freezes it.
func (h host) pruneATenant() {
	past := scratch.Past{Dir: h.Ledger, Tenant: "aged", Days: 400}
	past.Record(h.T, "old", "ana@example.com", 300)
	l := Must(engine.Open(h.T.Context(), h.Ledger, engine.Options{Now: func() time.Time { return time.Now().AddDate(0, 0, -400) }}))
	aged := Must(l.Tenant("aged", engine.Host()))
	_, _, err := aged.Record(h.T.Context(), record.RunOptions{Session: "long"}, record.Step{Kind: record.Prompt})
	OK(h.T, err)
	Must(erase.PlaceHold(h.T.Context(), aged, record.Scope{Person: "bo@example.com"}, "a dispute"))
	OK(h.T, l.Close())

	testhost.Program(h.T, "deedlog-cloud")
	server := fakes.S3(h.T)
	created, err := http.DefaultClient.Do(Must(http.NewRequestWithContext(h.T.Context(), http.MethodPut, server+"/archive", nil)))
	OK(h.T, err)
	OK(h.T, created.Body.Close())
	h.Host = h.With(append(services.Fence(h.T), "AWS_ENDPOINT_URL_S3="+server)...)
	for _, line := range []string{
		"seal --all", "retention set --events 1y --archive s3://archive/deedlog --delete-due", "retention apply", "retention set --details 100y",
	} {
		h.do(line + " --tenant aged")
	}
	h.do("fetch s3://archive/deedlog pruned")
}

// prunedGoesOn joins the archive of what a release has pruned to an export of the rest.
func (h host) prunedGoesOn() {
	status := listed[record.Retention](h, "retention", "show", "--tenant", "aged")[0]
	Equal(h.T, fmt.Sprint(status.Policy.Details, status.PrunedTo, status.Holds), "100y305 1", "the policy, the last pruned event and the holds")
	h.do("export aged --tenant aged")
	OK(h.T, os.CopyFS(h.Path("aged"), os.DirFS(h.Path("pruned"))))
	Has(h.T, h.do("verify aged --trust trust.json --json"), `"from_seq":1,`)
}

func (h host) loseAndRevokeKeys() {
	OK(h.T, os.Remove(Must(filepath.Glob(h.Ledger + "/keys/event-*.pem"))[0]))
	h.do("recover --lost-key")
	h.do("keys revoke --all")
}

func (h host) recordThroughServer() {
	token := h.Token("--owner", "collector@example.com", "--scope", "relay")
	server := h.Serve()
	address := server.URL
	sender := Must(client.New(address, token, client.Options{}))
	step := record.Step{Kind: record.Prompt, User: "ana@example.com", Key: "1"}
	_, _, err := sender.Record(h.T.Context(), record.RunOptions{Session: "relayed"}, step)
	OK(h.T, err)
	server.Stop()
	OK(h.T, os.Remove(filepath.Join(h.Ledger, "server-url")))
}

// useTheConsole leaves the events of the console, a token of each origin, and what a server keeps of someone who has logged in.
func (h host) useTheConsole() {
	issuer := services.StartMockProvider(h.T)
	file := laptop(h.T).Write("sign-in.toml", fmt.Sprintf("[github]\nissuer = %q\n[[repository]]\nid = 42\n", issuer.Issuer()))
	server := h.Serve("--sign-in", file)
	h.Write("tokens/created", h.Token("--owner", "ana@example.com", "--role", "member", "--expires", "30d"))

	admin := h.signedIn(server.URL, h.Token("--owner", "operator@example.com", "--scope", "admin"))
	h.send(admin, server.URL+"/holds", neturl.Values{"person": {"bo@example.com"}, "note": {"a dispute"}})
	h.send(admin, server.URL+"/calls.csv?outcome=ok", nil)

	keepToken := func(from host, name string) {
		h.Write("tokens/"+name, string(Must(os.ReadFile(Must(filepath.Glob(from.Path(".config/deedlog/tokens/*")))[0]))))
	}
	ana := laptop(h.T)
	ana.logIn(server.URL, h.Read("tokens/created"))
	keepToken(ana, "login")
	runner := services.Serve(h.T, func(w http.ResponseWriter, r *http.Request) {
		fmt.Fprintf(w, `{"value":%q}`, issuer.JobToken(r.FormValue("audience"), nil))
	})
	job := laptop(h.T, "GITHUB_ACTIONS=true", idTokenURL+"="+runner, idTokenBearer+"=job")
	job.OK("login", server.URL)
	keepToken(job, "ci")
	server.Stop()
	OK(h.T, os.Remove(filepath.Join(h.Ledger, "server-url")))
}

// freezeSpool keeps a hook's step for a server that takes connections and answers none.
func (h host) freezeSpool() {
	silent := Must(net.Listen("tcp", "127.0.0.1:0"))
	defer silent.Close()
	ana := laptop(h.T, "DEEDLOG_SERVER=http://"+silent.Addr().String(), "DEEDLOG_TOKEN="+h.Token("--owner", "operator@example.com"))
	known := api.CommandVault(listed[record.VaultInfo](h, "vault", "status")[0].Recipients)
	address := (&call{globals: globals{serverFlags: serverFlags{server: "http://" + silent.Addr().String()}}}).serverAddress()
	spools.Folder(ana.Path(".cache/deedlog-servers/" + address)).SetVault(known)
	ana.Feed(fmt.Sprintf(remoteCall, "spooled")).OK("hook", "claude", "--timeout", "2s", "--spool")
	spool := listed[map[string]any](ana, "spool", "status")[0]["path"].(string)
	names := regexp.MustCompile(`"(user|host)":"[^"]*"`) // of whoever freezes it
	for _, file := range Must(filepath.Glob(spool + "/*.json")) {
		h.Write("spool/"+filepath.Base(file), names.ReplaceAllString(string(Must(os.ReadFile(file))), `"$1":"example"`))
	}
}

// askWitness gives the release's checkpoint to its witness, as the first of that log.
func (h host) askWitness(flags ...string) (status int) {
	serve := strings.Fields("witness serve --listen 127.0.0.1:0 --state witness --trust trust.json")
	witness := h.Start(h.Deedlog(append(serve, flags...)...))
	body := strings.NewReader("old 0\n\n" + h.Read("checkpoint"))
	request := Must(http.NewRequestWithContext(h.T.Context(), http.MethodPost, witness.URL+"/add-checkpoint", body))
	answer, err := http.DefaultClient.Do(request)
	OK(h.T, err)
	OK(h.T, answer.Body.Close())
	witness.Stop()
	OK(h.T, os.Remove(h.Path("witness/lock")))
	return answer.StatusCode
}

// within reports whether got has all of want. A later release may add members.
func within(want, got any) bool {
	switch want := want.(type) {
	case map[string]any:
		members, _ := got.(map[string]any)
		delete(want, "as_of") // the verifier's clock
		for name, value := range want {
			if !within(value, members[name]) {
				return false
			}
		}
		return members != nil
	case []any:
		items, _ := got.([]any)
		for i := 0; i < len(want) && len(items) == len(want); i++ {
			if !within(want[i], items[i]) {
				return false
			}
		}
		return len(items) == len(want)
	}
	return want == got
}

func jsonLines(text string) (values any) {
	if err := json.Unmarshal([]byte("["+strings.ReplaceAll(strings.TrimSpace(text), "\n", ",")+"]"), &values); err != nil {
		panic(err)
	}
	return values
}

func TestEveryReleaseStillOpens(t *testing.T) {
	if *freeze != "" {
		freezeRelease(t, filepath.Join(releases, *freeze))
	}
	found := Must(filepath.Glob(releases + "/*/answers"))
	Equal(t, len(found) > 0, true, "there is a release")
	for _, path := range found {
		for _, store := range []string{"sqlite", "postgres", "backup"} {
			release := filepath.Dir(path)
			t.Run(filepath.Base(release)+"/"+store, func(t *testing.T) {
				t.Parallel()
				h := emptyHost(t)
				OK(t, os.CopyFS(h.Home, os.DirFS(release)))
				var url string
				switch store {
				case "postgres":
					url = NewPostgres(t, "fsync=off").URL("postgres", "postgres")
					Must(Exec(url, h.Read("postgres.sql")))
					h.Write("ledger/keys/postgres", "")
					h.Env = []string{"DEEDLOG_DB=" + url}
				case "backup":
					h.Write("ledger/ledger.db", h.Read("backup/ledger.db"))
					h.do("recover --nothing-later")
				}
				for _, entry := range Must(os.ReadDir(path)) {
					name := strings.TrimSuffix(entry.Name(), ".jsonl")
					want, got := h.Read("answers/"+entry.Name()), h.do(answers[name]+" --json")
					Equal(t, want != "" && within(jsonLines(want), jsonLines(got)), true, fmt.Sprintf("the %s, %s", name, got))
				}
				if exists(h.Path("tokens")) {
					h.knowsItsTokens(url)
				}
				h.goesOn(url)
			})
		}
	}
}

// knowsItsTokens goes back to the day of the release, since those tokens have lapsed since.
func (h host) knowsItsTokens(url string) {
	then := listed[record.TokenInfo](h, "token", "list")[0].CreatedAt.Add(time.Minute)
	l := Must(engine.Open(h.T.Context(), h.Ledger, engine.Options{Postgres: url, Now: func() time.Time { return then }}))
	defer l.Close()
	for _, origin := range []string{record.OriginCreated, record.OriginLogin, record.OriginCI} {
		token := Must(l.Authenticate(h.T.Context(), strings.TrimSpace(h.Read("tokens/"+origin))))
		Equal(h.T, token.Origin, origin, "the token's origin")
		Equal(h.T, token.ExpiresAt.After(then), true, "whether it has its expiry")
	}
	people := Must(l.Store.SignIns(h.T.Context(), "person"))
	Has(h.T, string(people[0].Body), format.TokenID(h.Read("tokens/login")))
}

// goesOn uses all that a released ledger keeps beside its events, and extends its history.
func (h host) goesOn(url string) {
	Equal(h.T, h.do("trust"), h.Read("trust.json"), "the trust file")
	h.do("check")
	Equal(h.T, strings.Contains(h.do("reindex"), "No row was wrong"), true, "the derived rows are as this version would make them")
	steps := len(h.Steps())
	if listed[record.Call](h, "calls", "--session", "s1")[0].Shape == nil {
		steps++ // which has the shape
	}
	for range 2 {
		h.do("import s1.jsonl")
		Equal(h.T, len(h.Steps()), steps, "the steps after the same import")
	}
	h.do("disclose 2 --identity vault.key --out again.json")
	h.do("match again.json archive --trust trust.json")
	h.do("token revoke " + h.Read("token"))
	Equal(h.T, h.Run("erase", "--session", "s1").Code, 1, "the exit code of an erasure under the hold")
	Equal(h.T, h.Feed(eventLine).Run("append", "--tenant", "old").Code, 1, "the exit code of an append to the retired tenant")

	Equal(h.T, h.askWitness(), http.StatusConflict, "the answer of a witness that remembers the log")
	server := h.Serve().URL
	sender := Must(client.New(server, h.Token(), client.Options{Spool: h.Path("spool")}))
	Equal(h.T, Must(sender.SendSpool(h.T.Context())), 1, "the spooled steps that are sent")
	Equal(h.T, h.Steps("--session", "s")[0].CallID, "spooled", "the step")
	Equal(h.T, h.commands("--text", "--identity", "vault.key", "--session", "s1"), "rm -r build", "the kept command")
	if exists(h.Path("kept.jsonl")) {
		Equal(h.T, h.keeps(), record.KeepCommands, "what the vault keeps")
		Equal(h.T, h.commands("--grep", "rm -r", "--session", "kept"), "rm -r build", "the command that was kept alone")
		Equal(h.T, h.commands("--text", "--session", "s"), "make hush", "the spooled command")
		Has(h.T, h.findings("--session", "kept"), "(operator@example.com, true: it is generated)")
	}

	ledger := Must(deedlog.Open(h.T.Context(), h.Ledger, deedlog.Options{Postgres: url}))
	OK(h.T, ledger.Observe(h.T.Context(), "default", record.RunOptions{Session: "open"}, record.Observation{Steps: []record.Step{{Kind: record.Other}}, End: "exit"}))
	OK(h.T, ledger.Close())
	if exists(h.Path("pruned")) {
		h.prunedGoesOn()
	}
	h.erasesWhatItStored(url)
	h.do("export later --checkpoint checkpoint")
	h.do("verify later --trust trust.json --checkpoint checkpoint")
}

// erasesWhatItStored makes the first erasure after the upgrade, which must leave the other details as they were.
func (h host) erasesWhatItStored(url string) {
	h.do("hold lift " + fmt.Sprint(listed[record.Hold](h, "hold", "list")[0].ID))
	others := h.do("events --json --session open")
	nonce := h.Steps("--session", "s1")[0].Nonce
	h.do("erase --session s1")
	Equal(h.T, h.do("events --json --session open"), others, "another session's events")
	h.do("check")
	if url != "" {
		Equal(h.T, Must(Exec(url, `SELECT FROM deedlog_events WHERE meta LIKE '%nonce%'`)), 0, "the steps that are in no locker")
		return
	}
	Equal(h.T, strings.Contains(h.Read("ledger/ledger.db"), nonce), false, "whether the file has an erased step")
}
