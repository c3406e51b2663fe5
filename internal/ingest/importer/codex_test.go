package importer

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/klauspost/compress/zstd"

	"github.com/deedlog/deedlog/internal/format"
	. "github.com/deedlog/deedlog/internal/testkit"
	"github.com/deedlog/deedlog/record"
)

const threadID = "01900000-0005-7000-8000-000000000000"

func enveloped(kind, payload string) string {
	return fmt.Sprintf(`{"timestamp":"2026-05-01T10:00:00Z","type":%q,"payload":%s}`+"\n", kind, payload)
}

func header(members string) string {
	return enveloped("session_meta", `{"id":"`+threadID+`","cwd":"/srv"`+members+`}`)
}

func item(payload string) string { return enveloped("response_item", payload) }

func message(role, text string) string {
	return fmt.Sprintf(`{"type":"message","role":%q,"content":[{"type":"input_text","text":%q}]}`, role, text)
}

func typed(text string) string {
	return item(message("user", text)) + enveloped("event_msg", fmt.Sprintf(`{"type":"user_message","message":%q}`, text))
}

func function(id, name, arguments string) string {
	return fmt.Sprintf(`{"type":"function_call","call_id":%q,"name":%q,"arguments":%q}`, id, name, arguments)
}

func output(text string) string {
	return fmt.Sprintf(`{"type":"function_call_output","call_id":"c1","output":%q}`, text)
}

func used(total, last int) string {
	return enveloped("event_msg", fmt.Sprintf(`{"type":"token_count","info":{"total_token_usage":{"output_tokens":%d},"last_token_usage":{"output_tokens":%d}}}`, total, last))
}

var rollout = header("") + typed("list") + item(function("c1", "exec_command", `{"cmd":"ls -l"}`)) + used(7, 7) + used(7, 7) +
	item(output("Exit code: 2\nOutput:\n")) + item(message("assistant", "no")) + used(9, 2)

func (f *fixture) count(filter record.EventFilter) (n int) {
	for _, err := range f.ledger.Events(f.t.Context(), "default", filter) {
		OK(f.t, err)
		n++
	}
	return n
}

func (f *fixture) outputTokens() (n int) {
	for _, s := range f.steps() {
		n += format.Attr[int](s.AllAttrs(), "output_tokens")
	}
	return n
}

func TestRealRollouts(t *testing.T) {
	f := newFixture(t)
	for name, want := range map[string][4]int{
		"tool-call": {1, 1, 1, 1}, "plan-and-patch": {7, 7, 3, 1}, "compaction": {0, 0, 1, 1}, "fork": {0, 0, 3, 2}, "v0.147-paginated": {2, 1, 1, 1},
	} {
		sum := f.paths(Shared(t, "agents/codex-rollouts/"+name+".jsonl"))
		Equal(t, [4]int{sum.Kinds["tool_call"], sum.Kinds["tool_result"], sum.Kinds["prompt"], sum.Sessions}, want, "calls, results, prompts and sessions of "+name)
		Equal(t, sum.Unparsed+len(sum.Failures), 0, "the complaints")
	}
	Equal(t, f.paths(Shared(t, "agents/codex-rollouts")).Steps, 0, "the steps of a second import")
	Equal(t, f.count(record.EventFilter{Path: "hello.py"}), 2, "the patch of hello.py, and its run")
	Equal(t, f.count(record.EventFilter{Command: "printf %s hi > hello.txt && wc -c hello.txt && od -An -tx1 hello.txt"}), 2, "the runs of a command in a script")
	Equal(t, strings.Count(f.outline(), "tool_result exec_command ok")+strings.Count(f.outline(), "tool_result apply_patch ok"), 8, "the calls that went well")
	f.verifies()
}

func TestTheOlderLayoutAndItsMigration(t *testing.T) {
	f := newFixture(t)
	items := []string{
		message("user", "<environment_context>\n<cwd>/srv</cwd></environment_context>"), message("user", "list"), `{"type":"reasoning","summary":[]}`,
		function("c1", "shell", `{"command":["bash","-lc","ls -l"]}`), output(`{"output":"","metadata":{"exit_code":1}}`),
		function("c2", "shell", `{"command":["apply_patch","*** Begin Patch\n*** Update File: a b.go\n*** Move to: c.go\n*** End Patch"]}`),
		message("user", "list"),
	}
	f.text(`{"id":"` + threadID + `","timestamp":"2025-08-01T10:00:00Z","instructions":null}` + "\n" + strings.Join(items, "\n"+`{"record_type":"state"}`+"\n"))
	Equal(t, f.outline(), "other session_meta, other client_input, prompt, llm_call, tool_call shell, tool_result shell error, llm_call, tool_call shell, prompt", "the steps")
	Equal(t, f.commitsTo(4, "command", "ls -l") && f.commitsTo(4, "source", items[3]), true, "the commitments")
	Equal(t, fmt.Sprintf("%q", f.steps()[7].Shared().Paths), `["a b.go" "c.go"]`, "the paths")
	Equal(t, f.count(record.EventFilter{Path: "/srv/c.go", Until: time.Date(2025, 8, 2, 0, 0, 0, 0, time.UTC)}), 1, "the steps by folder and time")

	migrated := header("")
	for _, payload := range items {
		if migrated += item(payload); payload == items[1] {
			migrated += enveloped("event_msg", `{"type":"item_completed","item":{"type":"UserMessage","content":[{"text":"list"}]}}`)
		}
	}
	Equal(t, f.text(migrated).Steps, 0, "the steps that the migrated file adds")
}

func TestCompressedRollouts(t *testing.T) {
	f, folder := newFixture(t), t.TempDir()
	packed := Must(zstd.NewWriter(nil)).EncodeAll([]byte(rollout), nil)
	Equal(t, strings.Contains(strings.Join(f.text(string(packed[:len(packed)/2])).Failures, ""), "cut off or damaged"), true, "a loud failure")
	OK(t, os.WriteFile(filepath.Join(folder, "rollout.jsonl.zst"), packed, 0o600))
	Equal(t, f.paths(folder).Steps, 6, "the steps")
	OK(t, os.WriteFile(filepath.Join(folder, "rollout.jsonl"), []byte(rollout), 0o600))
	Equal(t, f.paths(folder).Steps, 0, "the steps that its plain twin adds")
	Equal(t, f.outputTokens(), 9, "the tokens")

	// The records outlive the files.
	OK(t, os.RemoveAll(folder))
	OK(t, os.Mkdir(folder, 0o700))
	f.paths(folder)
	Equal(t, f.outline(), "other session_meta, prompt, llm_call, tool_call exec_command, tool_result exec_command error, llm_call", "the steps")
	f.verifies()
}

func TestALiveRolloutCutAtAnyByte(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	for n := 3; n <= len(rollout); n++ {
		sum := f.text(rollout[:n])
		Equal(t, sum.Unparsed+len(sum.Failures), 0, "the complaints about "+rollout[:n])
	}
	deeds := slices.DeleteFunc(strings.Split(f.outline(), ", "), func(s string) bool { return strings.HasPrefix(s, "other") })
	Equal(t, strings.Join(deeds, ", "), "prompt, llm_call, tool_call exec_command, tool_result exec_command error, llm_call", "the steps")
	Equal(t, f.outputTokens(), 9, "the tokens")
}

func TestNoPathOfAHugePatchIsLost(t *testing.T) {
	f := newFixture(t)
	var patch strings.Builder
	patch.WriteString("*** Begin Patch\n")
	for i := range 5000 {
		fmt.Fprintf(&patch, "*** Delete File: vendor/example.com/package/%d.go\n", i)
	}
	text := header("") + item(fmt.Sprintf(`{"type":"custom_tool_call","call_id":"c","name":"apply_patch","input":%q}`, patch.String()))
	Equal(t, f.text(text).Kinds["tool_call"], 1, "the calls")
	paths := 0
	for _, s := range f.steps() {
		paths += len(s.Shared().Paths)
	}
	Equal(t, [3]int{paths, f.count(record.EventFilter{Path: "4999.go"}), f.text(text).Steps}, [3]int{5000, 1, 0}, "the paths, the last one's steps, and a second import's")
}

func TestARolloutThatGrowsPastItsUsageRecords(t *testing.T) {
	f := newFixture(t)
	usage := enveloped("token_usage_record", `{"response_id":"r","usage":{"output_tokens":7}}`)
	var text string
	for _, line := range []string{header(""), item(message("assistant", "a")), item(message("assistant", "b")), usage, used(7, 7), ""} {
		text += line
		Equal(t, fmt.Sprint(f.text(text).Edited), "[]", "the edited files after "+line)
	}
	for _, s := range f.steps() {
		if s.Name == "token_usage" {
			Equal(t, format.Attr[string](s.AllAttrs(), "response_id"), "r", "the id that makes the counts one request's")
		}
	}
}

func TestEachFileOfAThreadKeepsItsPrompts(t *testing.T) {
	f := newFixture(t)
	later := func(day, base string) string {
		return strings.ReplaceAll(header(`,"history_base":{"thread_id":"`+base+`"}`)+typed("yes")+typed(day), "05-01", day)
	}
	thread := files{"1.jsonl": header("") + typed("yes"), "2.jsonl": later("05-02", threadID), "3.jsonl": later("05-03", "second")}
	Equal(t, f.folder(f.local(), thread).Kinds["prompt"], 5, "the prompts")
	Equal(t, f.folder(f.local(), thread).Steps, 0, "the steps of a second import")
	Equal(t, f.edits(0), "", "the edits")
}
