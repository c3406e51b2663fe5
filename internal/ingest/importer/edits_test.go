package importer

import (
	"context"
	"fmt"
	"log/slog"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/deedlog/deedlog"
	"github.com/deedlog/deedlog/client"
	"github.com/deedlog/deedlog/internal/api/imported"
	"github.com/deedlog/deedlog/internal/format"
	"github.com/deedlog/deedlog/internal/ledger"
	"github.com/deedlog/deedlog/internal/server"
	. "github.com/deedlog/deedlog/internal/testkit"
	"github.com/deedlog/deedlog/internal/testkit/scratch"
	"github.com/deedlog/deedlog/record"
)

func TestMain(m *testing.M) { os.Exit(RunTests(m)) }

// serve returns a function that gives a new write token of an owner its way to the ledger.
func (f *fixture) serve() func(owner string) Target {
	config := server.Defaults()
	config.Log = slog.New(slog.DiscardHandler)
	listener := Must(net.Listen("tcp", "127.0.0.1:0"))
	running, cancel := context.WithCancel(context.WithoutCancel(f.t.Context()))
	done := make(chan error)
	go func() { done <- server.Serve(running, listener, f.engine, config) }()
	f.t.Cleanup(func() {
		cancel()
		OK(f.t, <-done)
	})
	return func(owner string) Target {
		token, _, err := f.ledger.CreateToken(f.t.Context(), "default", owner, record.ScopeWrite)
		OK(f.t, err)
		return Server{Must(client.New("http://"+listener.Addr().String(), token, client.Options{}))}
	}
}

func newPostgresFixture(t *testing.T) *fixture {
	f, url := &fixture{t: t, dir: t.TempDir()}, SharedPostgres(t).Empty()
	OK(t, deedlog.InitPostgres(t.Context(), f.dir, "", url))
	f.ledger = Must(deedlog.Open(t.Context(), f.dir, deedlog.Options{Postgres: url}))
	f.engine = scratch.Engine(t, f.dir, url)
	t.Cleanup(func() { OK(t, f.ledger.Close()) })
	return f
}

// files is a folder's content, by name.
type files map[string]string

func one(lines ...string) files { return files{"a.jsonl": strings.Join(lines, "")} }

func (f *fixture) folder(to Target, content files) Summary {
	dir := f.t.TempDir()
	for name, text := range content {
		OK(f.t, os.WriteFile(filepath.Join(dir, name), []byte(text), 0o600))
	}
	return Must(Import(f.t.Context(), to, []string{dir}, Options{}))
}

func (f *fixture) local() Target { return Must(f.engine.Tenant("default", ledger.Host())) }

// edits lists the records of edits after a seq, with the kinds of the steps that each names.
func (f *fixture) edits(after uint64) string {
	kinds := map[uint64]string{}
	var records []string
	for e, err := range f.ledger.Events(f.t.Context(), "default", record.EventFilter{FromSeq: after + 1, StepsOnly: true}) {
		OK(f.t, err)
		var step format.Step
		if e.Meta != nil {
			OK(f.t, format.Decode(e.Meta, &step))
		}
		kinds[e.Seq] = step.Kind
		if step.Name != editedName {
			continue
		}
		Equal(f.t, len(step.Content), 0, "the content of the record")
		var words []string
		for _, how := range []string{changed, removed, inserted} {
			for _, seq := range format.Attr[[]uint64](step.AllAttrs(), how) {
				words = append(words, how+" "+kinds[seq])
			}
		}
		records = append(records, strings.Join(words, ", "))
	}
	return strings.Join(records, "; ")
}

// folderStates are imported in turn.
type folderStates struct {
	states []files
	want   string // as [fixture.edits] has it
}

const sessionUUID = "0a000000-0000-4000-8000-000000000000"

func swap(text, old, with string) string { return strings.ReplaceAll(text, old, with) }

func transcriptHistories() map[string]folderStates {
	a, think, act, answer, b := user("1", `"a"`), reply("2", "r", 3, thinking), reply("3", "r", 9, call), user("4", result), user("5", `"b"`)
	whole := a + think + act + answer + b
	in := func(session, text string) string { return swap(text, `"sessionId":"s"`, `"sessionId":"`+session+`"`) }
	bySubagent := func(text string) string {
		return swap(text, `"uuid"`, `"isSidechain":true,"agentId":"g","uuid"`)
	}
	ended := swap(answer, `"message"`, `"toolUseResult":{"agentId":"g","status":"completed"},"message"`)
	resumed := swap(answer+b, `"uuid"`, `"version":"2","uuid"`) + in("next", user("6", `"c"`))
	named := sessionUUID + ".jsonl"
	then := func(want string, states ...files) folderStates {
		return folderStates{append([]files{one(whole)}, states...), want}
	}
	return map[string]folderStates{
		"a prompt changed":                 then("changed prompt", one(swap(whole, `"a"`, `"x"`))),
		"a command changed":                then("changed llm_call, changed tool_call", one(swap(whole, "cat ", "ls "))),
		"a line changed twice":             then("changed prompt; changed prompt", one(swap(whole, `"a"`, `"x"`)), one(swap(whole, `"a"`, `"y"`))),
		"an edited file grows":             then("changed prompt", one(swap(whole, `"a"`, `"x"`)), one(swap(whole, `"a"`, `"x"`), user("6", `"c"`))),
		"the first line removed":           then("removed prompt", one(think, act, answer, b)),
		"a result removed":                 then("removed tool_result", one(a, think, act, b)),
		"a reply's line removed":           then("changed llm_call", one(a, act, answer, b)),
		"a line broken":                    then("removed tool_result", one(a, think, act, "{\n", b)),
		"a line inserted":                  then("inserted prompt", one(a, user("9", `"z"`), think, act, answer, b)),
		"a line moved":                     then("inserted prompt", one(b, a, think, act, answer)),
		"cut short":                        then("removed tool_result, removed prompt", one(a, think, act)),
		"cut in a line":                    then("removed prompt", one(whole[:len(whole)-9])),
		"removed beside a backup":          then("removed tool_result", files{"a.jsonl": a + think + act + b, "a.jsonl.bak": whole}),
		"removed behind a subagent's line": then("removed tool_result", one(bySubagent(user("9", `"z"`)), a, think, act, b)),
		"removed before another's title":   then("removed tool_result", one(a, think, act, b, `{"type":"custom-title","sessionId":"z"}`+"\n")),
		"emptied":                          {[]files{{named: in(sessionUUID, a)}, {named: ""}}, "removed prompt"},
		"a subagent's changed":             {[]files{one(bySubagent(a + b)), one(bySubagent(swap(a, `"a"`, `"x"`) + b))}, "changed subagent"},

		"it grows":            {states: []files{one(a), one(a, think), one(a, think, act), one(whole)}},
		"saved on Windows":    then("", one("\ufeff", swap(whole, "\n", "\r\n"))),
		"moved":               then("", files{"b.jsonl": whole}),
		"beside an old copy":  then("", files{"a.jsonl": whole, "old.jsonl": a}),
		"its lines repeated":  then("", one(whole, whole)),
		"forked":              then("", one(in("fork", a+b))),
		"resumed":             then("", one(resumed)),
		"resumed, read first": {states: []files{{"a.jsonl": resumed, "b.jsonl": whole}}},
		"in two files":        {states: []files{{"a.jsonl": a + think + act, "b.jsonl": answer + b}}},
		"a subagent apart":    {states: []files{one(a, ended), one(bySubagent(b), "{\n"), one(a, ended), one(bySubagent(b), "{\n")}},
		"a subagent replays":  then("", one(bySubagent(a+user("7", `"c"`))), one(whole)),
	}
}

func rolloutHistories() map[string]folderStates {
	ls, failed := item(function("c1", "exec_command", `{"cmd":"ls"}`)), item(output("Exit code: 2"))
	start, end := header("")+typed("list"), item(message("assistant", "no"))+used(9, 2)
	whole := start + ls + used(7, 7) + failed + end
	paginated := func(text string) string {
		text = swap(text, `{"type":"user_message","message":"list"}`, `{"type":"item_completed","item":{"type":"UserMessage","content":[{"text":"list"}]}}`)
		return swap(swap(text, `Z","type"`, `Z","ordinal":1,"type"`), `"cwd"`, `"history_mode":"paginated","cwd"`)
	}
	rest := swap(header(`,"history_base":{"thread_id":"`+threadID+`"}`)+typed("list")+swap(ls, "c1", "c2"), "10:00", "11:00")
	then := func(want string, states ...files) folderStates {
		return folderStates{append([]files{one(whole)}, states...), want}
	}
	return map[string]folderStates{
		"a prompt changed":     then("removed prompt, inserted prompt", one(swap(whole, "list", "look"))),
		"an outcome changed":   then("changed tool_result", one(swap(whole, "code: 2", "code: 0"))),
		"a time changed":       then("changed tool_result", one(swap(whole, failed, swap(failed, "10:00", "09:00")))),
		"a count changed":      then("changed llm_call", one(swap(whole, used(9, 2), used(9, 1)))),
		"the header changed":   then("changed other", one(swap(whole, "/srv", "/tmp"))),
		"a result removed":     then("removed tool_result", one(swap(whole, failed, ""))),
		"a prompt inserted":    then("inserted prompt", one(swap(whole, failed, failed+typed("go")))),
		"cut short":            then("removed llm_call", one(swap(whole, end, ""))),
		"migrated and changed": then("changed tool_result", one(paginated(swap(whole, "code: 2", "code: 0")))),
		"migrated, grown, cut": then("removed prompt", one(paginated(whole+typed("go"))), one(paginated(whole+typed("go")+typed("on"))), one(paginated(whole+typed("go")))),

		"it grows":         {states: []files{one(header(""), item(message("user", "list"))), one(start, ls), one(whole)}},
		"saved on Windows": then("", one("\ufeff", swap(whole, "\n", "\r\n"))),
		"migrated":         then("", one(paginated(whole)), one(paginated(whole+typed("go")))),
		"in two files":     then("", one(rest), one(whole), files{"a.jsonl": whole, "b.jsonl": rest}),
		"forked":           then("", one(enveloped("session_meta", `{"id":"fork`+threadID+`","forked_from_id":"p"}`), start)),
	}
}

// play imports each state twice, in a session of the history's own.
func (f *fixture) play(to Target, name string, h folderStates) {
	before := Must(f.ledger.Size(f.t.Context(), "default"))
	id := fmt.Sprintf("%012d", before)
	own := strings.NewReplacer("000000000000", id, `"sessionId":"s"`, `"sessionId":"s`+id+`"`)
	var last Summary
	for _, state := range h.states {
		content := files{}
		for name, text := range state {
			content[own.Replace(name)] = own.Replace(text)
		}
		last = f.folder(to, content)
		again := f.folder(to, content)
		Equal(f.t, again.Steps, 0, name+": the steps of a second import")
		Equal(f.t, about("edited", again), about("edited", last), name+": the warning of a second import")
	}
	Equal(f.t, f.edits(before), h.want, name+": what is recorded")
	Equal(f.t, len(last.Edited) == 1 && about("was edited since its import", last) != "", h.want != "", name+": a warning")
}

func TestEditedFiles(t *testing.T) {
	t.Parallel()
	playAll := func(f *fixture, to Target) {
		for name, h := range transcriptHistories() {
			f.play(to, "a transcript, "+name, h)
		}
		for name, h := range rolloutHistories() {
			f.play(to, "a rollout, "+name, h)
		}
		f.verifies()
	}
	t.Run("SQLite", func(t *testing.T) {
		f := newFixture(t)
		playAll(f, f.local())
	})
	t.Run("a server on PostgreSQL", func(t *testing.T) {
		f := newPostgresFixture(t)
		playAll(f, f.serve()("ana"))
	})
}

func TestRealFilesThatGrowAndAreEdited(t *testing.T) {
	t.Parallel()
	paths := Must(filepath.Glob(filepath.Join(Shared(t, "agents"), "c*-*/*.jsonl")))
	Equal(t, len(paths), 12, "the files")
	for _, path := range paths {
		f := newFixture(t)
		lines := slices.Collect(strings.Lines(string(Must(os.ReadFile(path)))))
		for n := range lines {
			f.folder(f.local(), one(lines[:n+1]...))
		}
		Equal(t, f.edits(0), "", "the edits while "+path+" grows")
		otherTimes := regexp.MustCompile(`"timestamp":"20`).ReplaceAllString(strings.Join(lines, ""), `"timestamp":"19`)
		Equal(t, len(f.folder(f.local(), one(otherTimes)).Edited), 1, "the edited files, with other times in "+path)
	}
}

func TestSharedCasesAreNotEdits(t *testing.T) {
	folders := Must(filepath.Glob(filepath.Join(Shared(t, "cases"), "c*/input")))
	Equal(t, len(folders) >= 10, true, "enough cases")
	for _, folder := range folders {
		f := newFixture(t)
		f.paths(folder)
		for _, path := range Must(filepath.Glob(filepath.Join(folder, "*.jsonl"))) {
			f.paths(path)
		}
		Equal(t, f.edits(0), "", "the edits in "+folder)
	}
}

// The first release recorded nothing between the two files of a thread.
func TestAThreadInTwoFilesFromAnEarlierRelease(t *testing.T) {
	f, folder := newFixture(t), Shared(t, "cases/codex-thread-in-two-files/input")
	for s, err := range Originals([]string{folder}, Options{}) {
		OK(t, err)
		if s.Name != "session_continued" && s.Attrs["replaces"] == nil {
			opts := record.RunOptions{Source: "codex-rollout", Session: strings.Split(s.Key, "/")[0]}
			_, _, err := f.ledger.Record(t.Context(), "default", opts, s)
			OK(t, err)
		}
	}
	Equal(t, fmt.Sprint(f.paths(folder).Kinds), "map[other:1 prompt:1 tool_call:2]", "the new steps, with the shapes of two commands")
	Equal(t, f.edits(0), "", "the edits")
}

func TestErasedStepsAreNotCompared(t *testing.T) {
	f := newFixture(t)
	edited := swap(session, "a.txt", "b.txt")
	f.text(session)
	Equal(t, f.text(edited).Steps, 1, "the steps that the edit adds")
	Must(f.ledger.Erase(t.Context(), "default", record.EraseOptions{Scope: record.Scope{Session: "s"}}))
	for _, text := range []string{session, edited, user("1", `"a"`)} {
		sum := f.text(text)
		Equal(t, sum.Steps+len(sum.Warnings), 0, "the steps and warnings after the erasure")
	}
	f.text(session + user("5", `"b"`))
	before := Must(f.ledger.Size(t.Context(), "default"))
	Equal(t, about("edited", f.text(edited)), fmt.Sprintf("was edited since its import: 1 step removed (event %d). "+
		"The ledger keeps what it had, and notes the edit in a step named transcript_edited.", before-1), "the warning")
}

func TestWhatTheHostImportedIsNoEditForAToken(t *testing.T) {
	f := newFixture(t)
	ana := f.serve()("ana")
	f.folder(f.local(), one(session))
	grown := one(session, user("5", `"b"`))
	for _, want := range []int{1, 0} {
		sum := f.folder(ana, grown)
		Equal(t, fmt.Sprint(sum.Steps, sum.Edited), fmt.Sprint(want, []string{}), "the new steps and edited files")
	}
}

func TestOnlyTheSameSenderCompares(t *testing.T) {
	f := newFixture(t)
	tokenOf := f.serve()
	f.folder(tokenOf("ana"), one(session))
	f.folder(f.local(), one(swap(session, `"s"`, `"host"`)))
	bo := tokenOf("bo")
	for _, id := range []string{"s", "host"} {
		found := Must(bo.FindImported(t.Context(), imported.Keys{Source: "claude-transcript", Session: id, Keys: []string{"1/"}}))
		Equal(t, fmt.Sprint(found.Steps), fmt.Sprint([]imported.Step{{}}), "what another owner finds in "+id)
		outline := Must(bo.OutlineImported(t.Context(), imported.Range{Source: "claude-transcript", Session: id, To: format.MaxSeq}))
		Equal(t, len(outline.Entries), 0, "the steps that another owner is told of in "+id)
	}
	_, err := bo.OutlineImported(t.Context(), imported.Range{Source: "claude-hook", Session: "s", To: format.MaxSeq})
	Refused(t, err, "the source must be")

	edited := one(swap(session, "a.txt", "b.txt"))
	Equal(t, len(f.folder(bo, edited).Edited), 0, "the files that another owner has edited")
	Equal(t, len(f.folder(tokenOf("ana"), edited).Edited), 1, "the files that the owner's new token finds edited")
}

// overtaken lets another import record more, between the reading of a file and its comparison.
type overtaken struct {
	Target
	other func()
}

func (o overtaken) OutlineImported(ctx context.Context, q imported.Range) (imported.Outline, error) {
	o.other()
	return o.Target.OutlineImported(ctx, q)
}

func TestAnotherImportOfAGrowingFileIsNoEdit(t *testing.T) {
	f := newFixture(t)
	f.text(session)
	f.folder(overtaken{f.local(), func() { f.text(session + user("5", `"b"`)) }}, one(session))
	Equal(t, f.outline(), "prompt, llm_call model, tool_call Bash, tool_result Bash error, prompt", "the steps")
}

func TestALongTranscriptCutShort(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	var lines []string
	for i := range 10_500 { // more than a page of the outline
		lines = append(lines, user(fmt.Sprint(i), `"a"`))
	}
	f.folder(f.local(), one(lines...))
	sum := f.folder(f.local(), one(lines[:9000]...))
	Equal(t, strings.Contains(about("edited", sum), "1,500 steps removed"), true, about("edited", sum))
	Equal(t, sum.Steps, 2, "the records")
}

// older is a way to the ledger on which the questions of an import get a server's 404.
type older struct {
	Target
	server Target
}

func (o older) FindImported(ctx context.Context, q imported.Keys) (imported.Found, error) {
	return o.server.FindImported(ctx, q)
}

func TestAnOlderServerStillTakesImports(t *testing.T) {
	f := newFixture(t)
	token, _, err := f.ledger.CreateToken(t.Context(), "default", "ana", record.ScopeWrite)
	OK(t, err)
	noRoute := httptest.NewServer(http.NotFoundHandler())
	defer noRoute.Close()
	sum := f.folder(older{f.local(), Server{Must(client.New(noRoute.URL, token, client.Options{}))}}, one(session))
	Equal(t, sum.Steps, 4, "the steps")
	Equal(t, strings.Contains(sum.Warnings[0], "too old to tell"), true, sum.Warnings[0])
}
