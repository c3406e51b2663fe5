package cli

import (
	"encoding/json"
	"errors"
	"flag"
	"fmt"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/deedlog/deedlog"
	"github.com/deedlog/deedlog/client"
	. "github.com/deedlog/deedlog/internal/testkit"
	"github.com/deedlog/deedlog/record"
)

const releases = "../../testdata/releases"

var freeze = flag.String("freeze", "", "add what this version stores and exports to testdata/releases, under this `name`")

// answers lists the commands whose output a release keeps, by file. Those that start with "verify" or "match" need no ledger.
var answers = map[string]string{
	"events": "events", "runs": "runs", "sessions": "sessions", "holds": "hold list", "tokens": "token list", "keys": "keys list",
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

func (h host) do(line string) string { return h.ok("", strings.Fields(line)...) }

func freezeRelease(t *testing.T, to string) {
	h := host{t: t, home: t.TempDir()}
	h.dir = filepath.Join(h.home, "ledger")
	h.do("init --name release")
	h.write("s1.jsonl", frozenTranscript)
	h.do("vault on " + h.do("vault keygen vault.key"))
	h.ok(eventLine, "append")
	h.do("import s1.jsonl --user operator@example.com")
	ledger := Must(deedlog.Open(t.Context(), h.dir, deedlog.Options{}))
	for _, session := range []string{"erased", "open"} {
		OK(t, ledger.Observe(t.Context(), "default", record.RunOptions{Session: session, Suite: "sha256"}, record.Observation{Steps: []record.Step{{Kind: record.Prompt}}}))
	}
	OK(t, ledger.Close())
	h.ok(eventLine, "append", "--tenant", "old")
	for _, line := range []string{"erase --session erased", "hold place --session s1", "recover --retire old=new", "keys rotate", "keys add checkpoint ml-dsa-44", "keys add seal ecdsa-p256"} {
		h.do(line)
	}
	h.loseAndRevokeKeys()
	h.recordThroughServer()
	h.do("publish tiles")
	h.write("ledger/keys/places.json", `[{"kind":"tiles","where":"/var/www/logs"}]`+"\n") // and no path of whoever freezes it
	OK(t, os.RemoveAll(filepath.Join(h.home, "tiles")))
	h.freezeSpool()
	h.write("token", h.do("token create --owner operator@example.com --scope read"))
	h.write("trust.json", h.do("trust"))
	h.write("checkpoint", h.do("checkpoint"))
	for _, line := range []string{
		"export archive --segment-events 8 --checkpoint checkpoint", "package package.zip --framework soc2 --period 2026-01-01..2999-01-01",
		"capsule 2 --out capsule.json", "prove 1 --out proof.json", "disclose 2 --identity vault.key --out disclosure.json", "backup backup --without-keys",
	} {
		h.do(line)
	}
	Equal(t, h.askWitness("--name", "witness.example.com"), http.StatusOK, "the witness's answer")
	for name, line := range answers {
		h.write("answers/"+name+".jsonl", h.do(line+" --json"))
	}
	for _, lock := range append(Must(filepath.Glob(h.dir+"/*/*/*.lock")), append(Must(filepath.Glob(h.dir+"/*/*.lock")), h.dir+"/ledger.db.lock")...) {
		OK(t, os.RemoveAll(lock))
	}
	OK(t, os.CopyFS(to, os.DirFS(h.home)))
	url := NewPostgres(t, "fsync=off").URL("postgres", "postgres")
	h.do("migrate --db " + url)
	OK(t, os.WriteFile(filepath.Join(to, "postgres.sql"), []byte(Dump(t, url)), 0o600))
}

func (h host) loseAndRevokeKeys() {
	OK(h.t, os.Remove(Must(filepath.Glob(h.dir + "/keys/event-*.pem"))[0]))
	h.do("recover --lost-key")
	h.do("keys revoke --all")
}

func (h host) recordThroughServer() {
	token := h.token("--owner", "collector@example.com", "--scope", "relay")
	address, server := h.serving()
	sender := Must(client.New(address, token, client.Options{}))
	step := record.Step{Kind: record.Prompt, User: "ana@example.com", Key: "1"}
	_, _, err := sender.Record(h.t.Context(), record.RunOptions{Session: "relayed"}, step)
	OK(h.t, errors.Join(err, server.Process.Signal(os.Interrupt), server.Wait()))
	OK(h.t, os.Remove(filepath.Join(h.dir, "server-url")))
}

// freezeSpool keeps a hook's step for a server that takes connections and answers none.
func (h host) freezeSpool() {
	silent := Must(net.Listen("tcp", "127.0.0.1:0"))
	defer silent.Close()
	ana := laptop(h.t, "DEEDLOG_SERVER=http://"+silent.Addr().String(), "DEEDLOG_TOKEN="+h.token("--owner", "operator@example.com"))
	ana.ok(fmt.Sprintf(remoteCall, "spooled"), "hook", "claude", "--timeout", "2s", "--spool")
	spool := listed[map[string]any](ana, "spool", "status")[0]["path"].(string)
	names := regexp.MustCompile(`"(user|host)":"[^"]*"`) // of whoever freezes it
	for _, file := range Must(filepath.Glob(spool + "/*.json")) {
		h.write("spool/"+filepath.Base(file), names.ReplaceAllString(string(Must(os.ReadFile(file))), `"$1":"example"`))
	}
}

// askWitness gives the release's checkpoint to its witness, as the first of that log.
func (h host) askWitness(args ...string) (status int) {
	address, witness := h.started(append(strings.Fields("witness serve --listen 127.0.0.1:0 --state witness --trust trust.json"), args...)...)
	body := "old 0\n\n" + string(Must(os.ReadFile(filepath.Join(h.home, "checkpoint"))))
	answer, err := http.DefaultClient.Do(Must(http.NewRequestWithContext(h.t.Context(), http.MethodPost, strings.Fields(address)[0]+"/add-checkpoint", strings.NewReader(body))))
	OK(h.t, err)
	OK(h.t, errors.Join(answer.Body.Close(), witness.Process.Signal(os.Interrupt), witness.Wait(), os.Remove(filepath.Join(h.home, "witness", "lock"))))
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
				h := host{t: t, home: t.TempDir()}
				h.dir = filepath.Join(h.home, "ledger")
				OK(t, os.CopyFS(h.home, os.DirFS(release)))
				read := func(name string) string { return string(Must(os.ReadFile(filepath.Join(h.home, name)))) }
				var url string
				switch store {
				case "postgres":
					url = NewPostgres(t, "fsync=off").URL("postgres", "postgres")
					Must(Exec(url, read("postgres.sql")))
					h.write("ledger/keys/postgres", "")
					h.env = []string{"DEEDLOG_DB=" + url}
				case "backup":
					h.write("ledger/ledger.db", read("backup/ledger.db"))
					h.do("recover --nothing-later")
				}
				for _, entry := range Must(os.ReadDir(path)) {
					name := strings.TrimSuffix(entry.Name(), ".jsonl")
					want, got := read("answers/"+entry.Name()), h.do(answers[name]+" --json")
					Equal(t, want != "" && within(jsonLines(want), jsonLines(got)), true, fmt.Sprintf("the %s, %s", name, got))
				}
				h.goesOn(url, read)
			})
		}
	}
}

// goesOn uses all that a released ledger keeps beside its events, and extends its history.
func (h host) goesOn(url string, read func(name string) string) {
	Equal(h.t, h.do("trust"), read("trust.json"), "the trust file")
	h.do("check")
	Equal(h.t, strings.Contains(h.do("reindex"), "No row was wrong"), true, "the derived rows are as this version would make them")
	steps := len(h.steps())
	h.do("import s1.jsonl")
	Equal(h.t, len(h.steps()), steps, "the steps after the same import")
	h.do("disclose 2 --identity vault.key --out again.json")
	h.do("match again.json archive --trust trust.json")
	h.do("token revoke " + read("token"))
	Equal(h.t, h.run("", "erase", "--session", "s1").code, 1, "the exit code of an erasure under the hold")
	Equal(h.t, h.run(eventLine, "append", "--tenant", "old").code, 1, "the exit code of an append to the retired tenant")

	Equal(h.t, h.askWitness(), http.StatusConflict, "the answer of a witness that remembers the log")
	server, _ := h.serving()
	sender := Must(client.New(server, h.token(), client.Options{Spool: filepath.Join(h.home, "spool")}))
	Equal(h.t, Must(sender.SendSpool(h.t.Context())), 1, "the spooled steps that are sent")
	Equal(h.t, h.steps("--session", "s")[0].CallID, "spooled", "the step")

	ledger := Must(deedlog.Open(h.t.Context(), h.dir, deedlog.Options{Postgres: url}))
	OK(h.t, ledger.Observe(h.t.Context(), "default", record.RunOptions{Session: "open"}, record.Observation{Steps: []record.Step{{Kind: record.Other}}, End: "exit"}))
	OK(h.t, ledger.Close())
	h.do("export later --checkpoint checkpoint")
	h.do("verify later --trust trust.json --checkpoint checkpoint")
}
