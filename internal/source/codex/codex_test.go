package codex

import (
	"crypto/sha256"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/deedlog/deedlog/internal/source"
	"github.com/deedlog/deedlog/internal/source/sourcetest"
	. "github.com/deedlog/deedlog/internal/testkit"
)

const threadID = "01900000-0005-7000-8000-000000000000"

func enveloped(kind, payload string) string {
	return fmt.Sprintf(`{"timestamp":"2026-05-01T10:00:00Z","type":%q,"payload":%s}`+"\n", kind, payload)
}

func header(members string) string {
	return enveloped("session_meta", `{"id":"`+threadID+`","cwd":"/srv"`+members+`}`)
}

func response(payload string) string { return enveloped("response_item", payload) }
func event(payload string) string    { return enveloped("event_msg", payload) }
func completed(item string) string   { return event(`{"type":"item_completed","item":` + item + `}`) }

func message(role, text string) string {
	return response(fmt.Sprintf(`{"type":"message","role":%q,"content":[{"type":"input_text","text":%q}]}`, role, text))
}

func typed(text string) string {
	return message("user", text) + event(fmt.Sprintf(`{"type":"user_message","message":%q}`, text))
}

func function(name, arguments string) string {
	return response(fmt.Sprintf(`{"type":"function_call","call_id":"c1","name":%q,"arguments":%q}`, name, arguments))
}

func custom(name, input string) string {
	return response(fmt.Sprintf(`{"type":"custom_tool_call","call_id":"c1","name":%q,"input":%q}`, name, input))
}

func output(text string) string {
	return response(fmt.Sprintf(`{"type":"function_call_output","call_id":"c1","output":%q}`, text))
}

func used(total int, last any) string {
	const payload = `{"type":"token_count","info":{"total_token_usage":{"n":%d},"last_token_usage":{"output_tokens":%v}}}`
	return event(fmt.Sprintf(payload, total, last))
}

// turn starts a turn whose id sorts before that of the thread, with "0004", or not, with "0005".
func turn(time string) string {
	return event(`{"type":"task_started","turn_id":"01900000-` + time + `-7000-8000-000000000000"}`)
}

var ls = function("exec_command", `{"cmd":"ls"}`)

// read returns the steps that a ledger would keep of a rollout.
func read(t *testing.T, rollout string) ([]source.Step, source.Report) {
	t.Helper()
	steps, report, err := sourcetest.Read(NewReader, rollout)
	OK(t, err)
	return sourcetest.Recorded(steps), report
}

// stepsAfterHeader reads lines that follow a plain header.
func stepsAfterHeader(t *testing.T, lines string) []source.Step {
	t.Helper()
	steps, _ := read(t, header("")+lines)
	return steps[1:]
}

func TestWhatCountsAsWhat(t *testing.T) {
	fork := header(`,"forked_from_id":"p"`) + enveloped("session_meta", `{"id":"p"}`)
	for _, c := range []struct{ name, rollout, want string }{
		{"equal prompts", header("") + typed("yes") + typed("yes"), "prompt, prompt"},
		{
			"a message that no prompt follows",
			header("") + message("user", "<skill>") + typed("a") + message("user", "a"),
			"other client_input, prompt",
		},
		{
			"what the client says",
			header("") + message("developer", "a") + message("user", " <turn_aborted>") + message("user", "last"),
			"other client_input, other client_input, other client_input",
		},
		{
			"broken and unknown lines",
			header("") + "{broken\n" + enveloped("teleport", `{}`) + completed(`{"type":"Later"}`) + typed("a"),
			"other unparsed_line error, other teleport, other item:Later, prompt",
		},
		{
			"items",
			header("") + completed(`{"type":"UserMessage","content":[{"text":"a"}]}`) + completed(`{"type":"Reasoning"}`),
			"prompt",
		},
		{
			"a tool at the provider",
			header("") + response(`{"type":"web_search_call","status":"completed"}`),
			"llm_call, tool_call web_search ok",
		},
		{
			"two calls of one reply, and one of the next",
			header("") + enveloped("turn_context", `{"model":"m"}`) + ls + ls + output("") + ls,
			"llm_call m, tool_call exec_command, tool_call exec_command, tool_result exec_command, llm_call m, tool_call exec_command",
		},
		{
			"the user's own command",
			header("") + event(`{"type":"exec_command_end","call_id":"u","source":"user_shell","command":["ls"],"exit_code":0}`),
			"other user_shell ok",
		},
		{
			"a fork",
			fork + turn("0004") + typed("a") + ls + used(1, 1) + event(`{"type":"exec_command_end"}`) + output("") +
				turn("0005") + typed("a"),
			"other replayed_prompt, other replayed_llm_call, other replayed_tool_call, other exec_command_end, " +
				"other replayed_tool_result, prompt",
		},
		{
			"a fork whose turns have no ids",
			fork + typed("a") + strings.ReplaceAll(typed("b"), "10:00:00", "10:00:05"),
			"other replayed_prompt, prompt",
		},
	} {
		steps, _ := read(t, c.rollout)
		Equal(t, sourcetest.Outline(steps), "other session_meta, "+c.want, "the steps of "+c.name)
		Equal(t, steps[len(steps)-1].Session, threadID, "the session of "+c.name)
		again, _ := read(t, c.rollout)
		Equal(t, len(sourcetest.Recorded(slices.Concat(steps, again))), len(steps), "the steps after a second reading of "+c.name)
	}
}

// Ledgers hold these keys.
func TestKeysAreFixed(t *testing.T) {
	steps, _ := read(t, header("")+typed("a")+typed("a")+ls+output(""))
	Equal(t, len(steps), 6, "the steps")
	for i, want := range []struct {
		what string
		nth  int
	}{{"other/session_meta/", 1}, {"prompt/a", 1}, {"prompt/a", 2}, {"llm_call/c1", 1}, {"tool_call/c1", 1}, {"tool_result/c1", 1}} {
		key := fmt.Sprintf("%s/%x#%d", threadID, sha256.Sum256([]byte(want.what)), want.nth)
		Equal(t, steps[i].Source+" "+steps[i].Key, "codex-rollout "+key, "the key of "+want.what)
	}
}

func TestASubagentsRolloutJoinsItsParentsSession(t *testing.T) {
	steps, _ := read(t, header(`,"source":{"subagent":{"thread_spawn":{"parent_thread_id":"parent"}}}`)+typed("work"))
	Equal(t, sourcetest.Outline(steps), "subagent started, other subagent_prompt", "the steps")
	for _, s := range steps {
		Equal(t, s.Session+" "+s.Agent, "parent "+threadID, "the session and the agent")
	}
}

func TestAFurtherFileOfAThreadNamesNobody(t *testing.T) {
	steps, _ := read(t, header(`,"history_base":{"thread_id":"`+threadID+`"}`))
	Equal(t, sourcetest.Outline(steps, "cwd"), "other session_continued", "the steps")
	Equal(t, steps[0].Anonymous, true, "whether it is anonymous")
	Equal(t, string(steps[0].Content["source"]), "2026-05-01T10:00:00Z\n", "what it commits to")
	Equal(t, IsHeaderLabel(steps[0].Name), true, "whether it is known as a header")
}

func TestTokens(t *testing.T) {
	for lines, want := range map[string]string{
		ls + used(7, 7) + used(7, 7):            "llm_call output_tokens=7, tool_call exec_command",
		message("assistant", "a") + used(9, 0):  "llm_call",
		used(9, 2):                              "other token_usage output_tokens=2",
		message("assistant", "a") + used(9, -5): "llm_call unreadable=[output_tokens]",
	} {
		Equal(t, sourcetest.Outline(stepsAfterHeader(t, lines), "output_tokens", "unreadable"), want, "the steps of "+lines)
	}
}

func TestTheReport(t *testing.T) {
	dated := func(time string) string {
		return strings.Replace(message("assistant", time), "2026-05-01T10:00:00Z", time, 1)
	}
	_, report := read(t, header("")+dated("2026-06-02 10:00:00")+dated("soon")+used(1, `"many"`)+
		message("user", strings.Repeat("x", sourcetest.MaxLine))+"{}\n"+`{"type":"ev`)
	Equal(t, fmt.Sprintf("%+v", report), fmt.Sprintf("%+v", source.Report{
		Zoneless:   []int{2},
		Unreadable: map[string][]int{"time": {3}, "output_tokens": {4}},
		TooLong:    []int{5},
		Unparsed:   []int{6},
		Unfinished: 7,
	}), "the report")
}

func TestTheOlderLayout(t *testing.T) {
	steps, _ := read(t, `{"id":"`+threadID+`","timestamp":"2025-08-01T10:00:00Z"}
{"record_type":"state"}
{"type":"message","role":"user","content":[{"text":"<environment_context><cwd>/srv</cwd>"}]}
{"type":"message","role":"user","content":[{"text":"list"}]}
`)
	Equal(t, sourcetest.Outline(steps, "cwd"), "other session_meta, other client_input cwd=/srv, prompt cwd=/srv", "the steps")
	Equal(t, steps[2].Time.Format(time.RFC3339), "2025-08-01T10:00:00Z", "the prompt's time")
}

func TestWhichLineStartsARollout(t *testing.T) {
	const dated = `"timestamp":"2025-08-01T10:00:00Z"`
	for line, want := range map[string]bool{
		header(""): true,
		`{"id":"` + threadID + `",` + dated + `}`:            true,
		`{"id":"a",` + dated + `,"instructions":null}`:       true,
		`{"id":"a",` + dated + `,"git":{}}`:                  true,
		`{"id":"a",` + dated + `}`:                           false,
		`{"id":"` + threadID + `",` + dated + `,"level":10}`: false,
		enveloped("session_meta", `{}`):                      false,
		ls:                                                   false,
		"hello":                                              false,
	} {
		Equal(t, IsHeader([]byte(line)), want, "whether it is a header: "+line)
	}
}

func TestTheFormsOfALineBeforeAMigration(t *testing.T) {
	for line, want := range map[string]string{
		`{"timestamp":"t","ordinal":3,"type":"response_item","payload":{}}`: `[{} {"timestamp":"t","type":"response_item","payload":{}}] true`,
		`{"type":"event_msg","payload":{"a":1}}`:                            `[{"a":1}] false`,
		`{"type":"message"}`:                                                "[] true",
		`{broken`:                                                           "[] false",
	} {
		forms, isConversation := BeforeMigration([]byte(line))
		Equal(t, fmt.Sprintf("%s %t", forms, isConversation), want, "the forms of "+line)
	}
}
