package otlp

import (
	"fmt"
	"strings"
	"testing"

	"github.com/deedlog/deedlog/internal/source"
	"github.com/deedlog/deedlog/internal/source/sourcetest"
	. "github.com/deedlog/deedlog/internal/testkit"
)

func geminiEvent(pairs string) source.Step {
	return ofService(geminiService, logs(ids+","+spaced("session.id=s event.name="+pairs)))
}

func TestGeminiEvents(t *testing.T) {
	const (
		call   = "gemini_cli.tool_call function_name=run_shell_command "
		ran    = call + `success=true function_args={"command":"ls"} `
		shell  = "tool_result run_shell_command"
		counts = "input_token_count=100 output_token_count=10 cached_content_token_count=40 thoughts_token_count=5 tool_token_count=1"
	)
	for pairs, want := range map[string]string{
		"gemini_cli.user_prompt prompt=p":           "prompt",
		"gemini_cli.api_request model=m":            "other gemini_cli.api_request",
		"gemini_cli.api_error model=m":              "llm_call m error",
		"gemini_cli.api_response model=m " + counts: "llm_call m ok input_tokens=101 output_tokens=15 cache_read_tokens=40",
		"gemini_cli.agent.start agent_name=helper":  "subagent helper started",
		"gemini_cli.agent.finish agent_name=helper": "subagent helper ended",

		inferenceEvent + " gen_ai.usage.input_tokens=100": "other " + inferenceEvent,

		ran + "decision=accept duration_ms=7": shell + " ok program=ls decision=allow duration_ms=7",
		ran + `metadata={"exitCode":2}`:       shell + " error program=ls exit_code=2",
		ran + `metadata={"pid":9}`:            shell + " program=ls",
		call + "success=true":                 shell,

		call + "success=false":                 shell + " interrupted",
		call + "success=false error=broken":    shell + " error",
		call + "success=false decision=reject": shell + " denied decision=deny decided_by=user_reject",

		call + "success=false error_type=policy_violation":                                  shell + " denied decision=deny decided_by=config",
		call + "success=false error_type=policy_violation error=Tool~execution~blocked:~no": shell + " denied decision=deny decided_by=hook",

		call + `function_args={"command":"ls","dir_path":"sub"}`:    shell + " program=ls",
		call + `function_args={"command":"ls","dir_path":"/p/sub"}`: shell + " program=ls cwd=/p/sub",

		`gemini_cli.tool_call function_name=list_directory success=true function_args={"dir_path":"/p"}`: "tool_result list_directory ok paths=[/p]",
		`gemini_cli.tool_call function_name=invoke_agent success=true metadata={"agentId":"a"}`:          "tool_result invoke_agent ok subagent=a",
	} {
		s := geminiEvent(pairs)
		got := outline(s, "input_tokens", "output_tokens", "cache_read_tokens", "program", "exit_code", "cwd", "paths", "subagent",
			"decision", "decided_by", "duration_ms")
		Equal(t, got, want, pairs)
		Equal(t, [3]string{s.Source, s.Session, s.CallID}, [3]string{source.GeminiTelemetry, "s", ""}, "the place and the id of "+pairs)
	}
}

func TestAGeminiSubagentIsKnownByItsTurns(t *testing.T) {
	for promptID, want := range map[string]string{"a#0": "a", "a#12": "a", "s": "", "s########3": "", "": ""} {
		Equal(t, geminiEvent("gemini_cli.api_response prompt_id="+promptID).Agent, want, "the agent of "+promptID)
	}
}

func TestWhereGeminisTelemetryGoes(t *testing.T) {
	const (
		trace = "0102030405060708090a0b0c0d0e0f10"
		call  = "gen_ai.tool.name=t gen_ai.tool.call_id=t__c gen_ai.agent.name=gemini-cli gen_ai.operation.name="
	)
	place := func(s source.Step) string {
		return fmt.Sprintf("%s %s id=%s agent=%s final=%v was=%s", s.Source, s.Session, s.CallID, s.Agent, s.Final, s.Was)
	}
	for request, want := range map[string]string{
		spans(ids + "," + spaced(call+"tool_call gen_ai.conversation.id=s")):    "otlp s id=c agent= final=false was=",
		spans(ids + "," + spaced(call+"tool_call")):                             "otlp " + trace + " id=c agent= final=true was=other",
		spans(ids + "," + spaced(call+"execute_tool gen_ai.conversation.id=s")): "otlp " + trace + " id=c agent= final=true was=tool_call",
		logs(ids + "," + spaced("event.name=gemini_cli.user_prompt")):           "otlp " + trace + " id= agent= final=false was=other",
	} {
		Equal(t, place(ofService("renamed", request)), want, request)
	}
	Equal(t, geminiEvent("gemini_cli.config").Attrs["trace_id"], any(trace), "the trace of a record in a session")
}

const (
	dumpedResource = `"resource": {"_rawAttributes": [["host.name", null], ["host.name", "h"], ["host.name", "later"], ["service.name", "gemini-cli"]]}`
	dumpedSpan     = `{
  "_spanContext": {"traceId": "0102030405060708090a0b0c0d0e0f10", "spanId": "0102030405060708"},
  "attributes": {"gen_ai.operation.name": "llm_call", "gen_ai.request.model": "m", "gen_ai.conversation.id": "s"},
  "events": [{"name": "exception", "time": [1, 0], "attributes": {"exception.type": "Error"}}],
  "startTime": [1780000000, 0], "endTime": [1780000000, 7000000], "status": {"code": 2},
  ` + dumpedResource + `
}
`
	dumpedRecord = `{
  "hrTime": [1780000000, 5000000], "hrTimeObserved": "[Circular]",
  ` + dumpedResource + `,
  "attributes": {
    "session.id": "s", "event.name": "gemini_cli.tool_call", "function_name": "read_file", "success": true, "duration_ms": 3
  },
  "_body": "Tool call"
}
`
	dumpedMetrics = "{\n  " + dumpedResource + ",\n  \"scopeMetrics\": []\n}\n"
)

func readFile(t *testing.T, text string) ([]source.Step, source.Report) {
	t.Helper()
	Equal(t, IsJSON([]byte(text)), true, "whether the file is taken for telemetry")
	steps, report, err := sourcetest.Read(func(emit func(source.Step) error) source.FileReader { return NewFile(emit) }, text)
	OK(t, err)
	return sourcetest.Recorded(steps), report
}

func TestGeminisOwnFile(t *testing.T) {
	const read = "tool_result read_file ok duration_ms=3 host=h"
	whole := dumpedMetrics + dumpedSpan + dumpedRecord + dumpedRecord
	steps, report := readFile(t, whole)
	Equal(t, sourcetest.Outline(steps, "duration_ms", "host"), "llm_call m error duration_ms=7 host=h, "+read+", "+read, "the steps")
	Equal(t, steps[1].Time.UnixMilli(), 1780000000005, "the time of a record")
	Equal(t, [2]string{steps[0].Session, steps[1].Session}, [2]string{"s", "s"}, "the sessions")
	Equal(t, [2]int{len(report.Refused), report.Unfinished}, [2]int{}, "the refusals and the unfinished line")

	early, report := readFile(t, whole[:len(whole)-20])
	Equal(t, [2]int{len(early), report.Unfinished}, [2]int{2, 20}, "the steps and the unfinished line of a file that is being written")
	Equal(t, early[1].Key, steps[1].Key, "a key once the file has grown")

	steps, report = readFile(t, strings.Replace(dumpedSpan, `"code": 2`, `"code": `, 1)+dumpedRecord)
	Equal(t, sourcetest.Outline(steps), "tool_result read_file ok", "the steps after a broken object")
	Equal(t, strings.HasPrefix(report.Refused[0], "the object at line 1 was not recorded"), true, report.Refused[0])

	_, report = readFile(t, strings.Replace(dumpedRecord, `"Tool call"`, strings.Repeat("[", 101)+strings.Repeat("]", 101), 1))
	Has(t, report.Refused[0], "over the limit of 100")
}
