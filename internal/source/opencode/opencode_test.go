package opencode

import (
	"database/sql"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/deedlog/deedlog/internal/source"
	"github.com/deedlog/deedlog/internal/source/sourcetest"
	. "github.com/deedlog/deedlog/internal/testkit"
)

const start = 1780394400000

// idAt returns an id as OpenCode makes it, some milliseconds after the start.
func idAt(prefix string, ms int) string {
	return fmt.Sprintf("%s_%09x001", prefix, (start+int64(ms))%(1<<36))
}

// A fixture is a database that stays open, as it does while OpenCode runs.
type fixture struct {
	t    *testing.T
	path string
	db   *sql.DB
}

func newFixture(t *testing.T) *fixture {
	f := &fixture{t: t, path: filepath.Join(t.TempDir(), "opencode.db")}
	f.db = Must(sql.Open("sqlite", f.path))
	f.db.SetMaxOpenConns(1)
	t.Cleanup(func() { OK(t, f.db.Close()) })
	f.exec(`PRAGMA journal_mode = WAL; PRAGMA synchronous = OFF;
		CREATE TABLE session (id PRIMARY KEY, parent_id, directory, version, time_created);
		CREATE TABLE message (id PRIMARY KEY, session_id, data);
		CREATE TABLE part (id PRIMARY KEY, message_id, time_created, data);
		CREATE TABLE event (id, aggregate_id, seq INTEGER PRIMARY KEY, type, data);
		CREATE TABLE credential (id, data)`)
	f.session("ses_a", nil, 0)
	return f
}

func (f *fixture) exec(statement string, args ...any) {
	f.t.Helper()
	_, err := f.db.ExecContext(f.t.Context(), statement, args...)
	OK(f.t, err)
}

func (f *fixture) session(id string, parent any, ms int) {
	f.exec(`INSERT INTO session VALUES (?, ?, '/w', '1.2.3', ?)`, id, parent, start+int64(ms))
}

// message writes one whose id is from a time, or writes it again.
func (f *fixture) message(session string, ms int, data string, parts ...string) {
	f.exec(`REPLACE INTO message VALUES (?, ?, ?)`, idAt("msg", ms), session, data)
	for i, part := range parts {
		f.exec(`REPLACE INTO part VALUES (?, ?, ?, ?)`, idAt("prt", ms+i), idAt("msg", ms), start+int64(ms+i), part)
	}
}

func collect(read func(emit func(source.Step) error) (source.Report, error)) (steps []source.Step, report source.Report, err error) {
	report, err = read(func(s source.Step) error {
		steps = append(steps, s)
		return nil
	})
	return steps, report, err
}

func readDatabase(t *testing.T, path string) ([]source.Step, source.Report, error) {
	return collect(func(emit func(source.Step) error) (source.Report, error) {
		return ReadDatabase(t.Context(), path, emit)
	})
}

// steps returns those after the first session's start.
func (f *fixture) steps() []source.Step {
	f.t.Helper()
	steps, report, err := readDatabase(f.t, f.path)
	OK(f.t, err)
	Equal(f.t, len(report.Unparsed)+len(report.Unknown)+len(report.Unreadable), 0, "the records that were not understood")
	Equal(f.t, len(sourcetest.Recorded(steps)), len(steps), "the number of keys")
	Equal(f.t, sourcetest.Outline(steps[:1], "client_version"), "other session_start client_version=1.2.3", "the first step")
	return steps[1:]
}

func user(ms int) string {
	return fmt.Sprintf(`{"role":"user","agent":"explore","time":{"created":%d}}`, start+int64(ms))
}

const counted = `"tokens":{"input":100,"output":10,"reasoning":5,"cache":{"read":40,"write":2}}`

func replied(ms int) string {
	return fmt.Sprintf(`{"role":"assistant","modelID":"m",%s,"time":{"created":%d,"completed":%[2]d}}`, counted, start+int64(ms))
}

func replying(ms int) string {
	return fmt.Sprintf(`{"role":"assistant","modelID":"m","parentID":%q,"time":{"created":%d}}`, idAt("msg", 10), start+int64(ms))
}

const (
	typed     = `{"type":"text","text":"tidy up"}`
	stepStart = `{"type":"step-start"}`
	exited    = `"status":"completed","output":"","metadata":{"exit":0}`
)

func bash(state string) string {
	return fmt.Sprintf(`{"type":"tool","tool":"bash","callID":"c","state":{%s,"input":{"command":"rm a","workdir":"d"},`+
		`"time":{"start":%d,"end":%d}}}`, state, start+800, start+900)
}

func (f *fixture) turn() {
	f.message("ses_a", 10, user(10), typed)
	f.message("ses_a", 20, replied(20), stepStart, bash(exited))
}

const aTurn = "prompt, llm_call m ok, tool_call bash, tool_result bash ok"

func TestATurn(t *testing.T) {
	f := newFixture(t)
	f.turn()
	steps := f.steps()
	Equal(t, sourcetest.Outline(steps, "prompt_id", "input_tokens", "output_tokens", "cache_read_tokens", "cache_creation_tokens", "paths"),
		"prompt prompt_id="+idAt("msg", 10)+", llm_call m ok input_tokens=100 output_tokens=15 cache_read_tokens=40 cache_creation_tokens=2, "+
			"tool_call bash paths=[a], tool_result bash ok", "the steps")
	call, result := steps[2], steps[3]
	Equal(t, fmt.Sprintln(call.Session, call.CallID, call.Attrs["cwd"], call.Time.UnixMilli()-start, result.CallID, result.Time.UnixMilli()-start),
		"ses_a c /w/d 21 c 900\n", "the call and its result")
}

func TestOutcomes(t *testing.T) {
	failed := func(reason string) string { return fmt.Sprintf(`"status":"error","error":%q`, reason) }
	f := newFixture(t)
	for state, want := range map[string]string{
		`"status":"completed","metadata":{"exit":2}`:                                        "error exit_code=2",
		`"status":"completed","metadata":{"exit":null},"output":"User aborted the command"`: "interrupted",
		`"status":"completed","metadata":{"exit":null},"output":"it took too long"`:         "error",
		`"status":"completed","metadata":{"exit":2.0}`:                                      "error exit_code=2",
		`"status":"completed"`:                                                 "",
		failed("no such file"):                                                 "error",
		failed("Tool execution aborted"):                                       "interrupted",
		failed("Error: " + source.Blocked):                                     "denied decided_by=hook",
		failed("deedlog did not record this tool call"):                        "denied decided_by=hook",
		failed("The user rejected permission to use this specific tool call."): "denied decided_by=user_reject",
		failed("The user has specified a rule which prevents you from using this specific tool call."): "denied decided_by=config",
	} {
		f.message("ses_a", 20, replied(20), bash(state))
		Equal(t, sourcetest.Outline(f.steps()[2:], "exit_code", "decided_by"), strings.TrimSpace("tool_result bash "+want), state)
	}
}

func TestWhatIsUnfinishedIsLeftForLater(t *testing.T) {
	f := newFixture(t)
	f.message("ses_a", 10, user(10))
	f.message("ses_a", 20, replying(20), stepStart, bash(`"status":"pending"`))
	Equal(t, sourcetest.Outline(f.steps()), "", "the steps while the model writes")
	f.message("ses_a", 20, replying(20), stepStart, bash(`"status":"running"`))
	running := f.steps()
	Equal(t, sourcetest.Outline(running), "tool_call bash", "the steps while the tool runs")
	f.message("ses_a", 30, replied(30))
	Equal(t, sourcetest.Outline(f.steps()), "tool_call bash, llm_call m, llm_call m ok", "the steps after a crash")
	f.turn()
	Equal(t, f.steps()[2].Key, running[0].Key, "the key of the call once it has ended")
}

func TestWhatIsNoPromptOrNoRequest(t *testing.T) {
	f := newFixture(t)
	f.message("ses_a", 10, user(10), `{"type":"text","synthetic":true,"text":`+beforeUsersShell+`}`)
	f.message("ses_a", 20, replying(20), bash(exited))
	f.message("ses_a", 30, user(30), `{"type":"compaction","auto":true,"overflow":true}`)
	f.message("ses_a", 40, replied(40))
	f.message("ses_a", 50, user(50), typed)
	f.message("ses_a", 60, user(60), `{"type":"text","text":"Continue","synthetic":true}`)
	f.message("ses_a", 70, user(70), `{"type":"text","text":"a file","synthetic":true}`, typed)
	Equal(t, sourcetest.Outline(f.steps(), "program"),
		"other user_shell program=rm, other compaction, llm_call m ok, other client_input, other client_input, prompt", "the steps")
}

func TestAReplyOfSeveralRequests(t *testing.T) {
	f := newFixture(t)
	f.message("ses_a", 20, replied(20), `{"type":"step-finish","tokens":{"input":7}}`, `{"type":"step-finish",`+counted+`}`)
	Equal(t, sourcetest.Outline(f.steps(), "input_tokens"), "llm_call m ok input_tokens=7, llm_call m ok input_tokens=100", "the steps")
}

func TestSubagentsAreFiledUnderTheRoot(t *testing.T) {
	f := newFixture(t)
	f.session("ses_0", "ses_b", 200)
	f.session("ses_b", "ses_a", 100)
	f.session("ses_loop", "ses_loop", 300)
	f.message("ses_a", 10, user(10), typed)
	f.message("ses_b", 110, user(110), typed)
	f.message("ses_0", 210, user(210), typed)
	var list []string
	for _, s := range f.steps() {
		list = append(list, strings.TrimSpace(sourcetest.Outline([]source.Step{s})+" "+s.Session+" "+s.Agent))
	}
	Equal(t, strings.Join(list, ", "), "prompt ses_a, subagent explore started ses_a ses_b, other subagent_prompt ses_a ses_b, "+
		"subagent explore started ses_a ses_0, other subagent_prompt ses_a ses_0", "the steps")
}

func TestAForksCopiesAreNotCounted(t *testing.T) {
	f := newFixture(t)
	f.turn()
	f.session("ses_fork", nil, 100)
	f.message("ses_fork", 110, user(10), typed)
	f.message("ses_fork", 120, replied(20), bash(exited))
	f.message("ses_fork", 130, user(130), typed)
	f.message("ses_fork", 90, user(90), typed) // after the clock was set back
	Equal(t, sourcetest.Outline(f.steps()), aTurn+", other session_start, other replayed_prompt, other replayed_llm_call, "+
		"other replayed_tool_call, other replayed_tool_result, prompt, prompt", "the steps")
}

func TestRevertedCallsAreReadFromTheLog(t *testing.T) {
	f := newFixture(t)
	f.turn()
	before := f.steps()
	f.exec(`INSERT INTO event (aggregate_id, type, data) SELECT 'ses_a', 'message.part.updated.1',
		json_object('part', json_set(replace(data, 'completed', 'running'), '$.id', id, '$.messageID', message_id)) FROM part;
		INSERT INTO event (aggregate_id, type, data) SELECT 'ses_a', 'message.part.updated.1',
		json_object('part', json_set(data, '$.id', id, '$.messageID', message_id)) FROM part;
		INSERT INTO event (aggregate_id, type, data) SELECT 'ses_a', 'message.updated.1',
		json_object('info', json_set(replace(data, '"input":100,"output":10', '"output":10,"input":100'), '$.id', id)) FROM message`)
	f.exec(`INSERT INTO event (id, aggregate_id, type, data)
		SELECT ?, 'ses_a', 'message.removed.1', json_object('messageID', id) FROM message`, idAt("evt", 5000))
	f.exec(`DELETE FROM message; DELETE FROM part`)
	after := f.steps()
	Equal(t, sourcetest.Outline(after), strings.Replace(aTurn, ", ", ", other thread_rolled_back, ", 1), "the steps")
	Equal(t, after[1].Time.UnixMilli()-start, 5000, "the time of the revert")
	sameLines(t, append(after[:1], after[2:]...), before)
}

func sameLines(t *testing.T, got, want []source.Step) {
	t.Helper()
	Equal(t, sourcetest.Outline(got), sourcetest.Outline(want), "the steps")
	for i, s := range got {
		Equal(t, s.Key+string(s.Content["source"]), want[i].Key+string(want[i].Content["source"]), "the key and the source")
	}
}

func TestTheFormerFilesGiveTheSameSteps(t *testing.T) {
	dir := t.TempDir()
	for name, content := range map[string]string{
		"session/project/ses_a":                           `{"id":"ses_a","directory":"/w","version":"0.9.1"}`,
		"message/ses_a/" + idAt("msg", 10):                user(10),
		"message/ses_a/" + idAt("msg", 20):                replied(20),
		"part/" + idAt("msg", 10) + "/" + idAt("prt", 10): typed,
		"part/" + idAt("msg", 20) + "/" + idAt("prt", 21): bash(exited),
	} {
		indented, path := jsontext.Value(content), filepath.Join(dir, name+".json")
		OK(t, indented.Indent())
		OK(t, os.MkdirAll(filepath.Dir(path), 0o700))
		OK(t, os.WriteFile(path, indented, 0o600))
	}
	Equal(t, [2]bool{IsStorage(dir), IsStorage(filepath.Dir(dir))}, [2]bool{true, false}, "whether it, and its parent, are known")
	steps, _, err := collect(func(emit func(source.Step) error) (source.Report, error) { return ReadStorage(dir, emit) })
	OK(t, err)
	Equal(t, sourcetest.Outline(steps[:1], "cwd", "client_version"), "other session_start cwd=/w client_version=0.9.1", "the first step")
	f := newFixture(t)
	f.turn()
	sameLines(t, steps[1:], f.steps())
}

func TestRecordsThatAreNotUnderstood(t *testing.T) {
	f := newFixture(t)
	f.message("ses_a", 10, `{"role":`, bash(exited))
	f.message("ses_a", 20, `{"role":"user","time":{"created":"soon"}}`, typed, "\x00", `{"type":"novelty"}`, bash(`"status":"paused"`))
	steps, report, err := readDatabase(t, f.path)
	OK(t, err)
	Equal(t, sourcetest.Outline(steps[1:]), "other unparsed_line error, tool_call bash, tool_result bash ok, "+
		"prompt, other unparsed_line error, other novelty, tool_call bash", "the steps")
	Equal(t, fmt.Sprint(len(report.Unparsed), report.Unknown, len(report.Unreadable["time"]) > 0), "2 map[novelty:1 tool.paused:1] true", "the report")
}
