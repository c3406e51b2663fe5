package otlp

import (
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/deedlog/deedlog/internal/source"
	"github.com/deedlog/deedlog/internal/source/sourcetest"
	. "github.com/deedlog/deedlog/internal/testkit"
	"github.com/deedlog/deedlog/record"
)

// spaced is [attributes] for values in which a ~ stands for a space.
func spaced(pairs string) string { return strings.ReplaceAll(attributes(pairs), "~", " ") }

// spanOf returns the step of a span, which may have further members.
func spanOf(name, pairs string, members ...string) source.Step {
	return stepsOf(spans(strings.Join(append(members, ids, fmt.Sprintf(`"name":%q`, name), spaced(pairs)), ",")))[0]
}

func withEvent(name, pairs string) string {
	return fmt.Sprintf(`"events":[{"name":%q,%s}]`, name, spaced(pairs))
}

// ofService returns the step of a request with one span or record, as a service sent it.
func ofService(service, request string) source.Step {
	resource := `{"resource":{` + attributes("service.name="+service) + `},"scope`
	return stepsOf(strings.Replace(request, `{"scope`, resource, 1))[0]
}

// outline also says what the first release made of the step, if that was wrong.
func outline(s source.Step, attrs ...string) string {
	text := sourcetest.Outline([]source.Step{s}, attrs...)
	if s.Was != "" {
		text += ", was " + string(s.Was)
	}
	return text
}

func TestTheKindOfASpan(t *testing.T) {
	const used = "gen_ai.request.model=m gen_ai.usage.input_tokens=7 "
	for _, c := range []struct{ name, pairs, want string }{
		{"openai.response", used, "llm_call m ok, was other"},
		{"call_llm", used, "llm_call m ok, was other"},
		{"agent.llm_request", used, "llm_call m ok, was other"},
		{"x", used + "gen_ai.operation.name=decide", "llm_call m ok, was other"},
		{"x", "gen_ai.request.model=m gen_ai.system=openai error.type=429", "llm_call m error, was other"},
		{"x", "gen_ai.request.model=m gen_ai.operation.name=chat.streaming_completions", "llm_call m ok, was other"},
		{"litellm_request", "gen_ai.request.model=m llm.request.type=acompletion", "llm_call m ok, was other"},
		{"x", `mlflow.spanType="CHAT_MODEL" mlflow.llm.model="m"`, "llm_call m ok, was other"},
		{"x", "langfuse.observation.type=generation langfuse.observation.model.name=m", "llm_call m ok, was other"},
		{"x", "openinference.span.kind=LLM llm.response.model_name=m", "llm_call m ok, was llm_call"},
		{"x", used + "langfuse.observation.type=span gen_ai.operation.name=chat", "llm_call m ok"},

		{"x", "gen_ai.request.model=m", "other span ok"},
		{"POST", "gen_ai.request.model=m gen_ai.system=openai error.type=429 http.request.method=POST", "other POST error"},
		{"Strands Agent", used, "other span ok"},
		{"invoke_agent chat", used, "other invoke_agent ok"},
		{"ai.generateText", used, "other ai.generateText ok"},
		{"raw_gen_ai_request", used, "other raw_gen_ai_request ok"},
		{"x", used + "gen_ai.operation.name=invoke_swarm", "other span ok"},
		{"x", used + "gen_ai.operation.name=chat logfire.span_type=pending_span", "other span ok, was llm_call"},
		{"x", "langsmith.span.kind=prompt gen_ai.operation.name=chat", "other prompt ok, was llm_call"},
		{"docs", "langsmith.span.kind=retriever gen_ai.operation.name=embeddings", "retrieval docs ok, was llm_call"},

		{"x", "tool.name=t", "tool_call t ok, was other"},
		{"tools/call push", "", "tool_call push ok, was other"},
		{"search", `mlflow.spanType="TOOL"`, "tool_call search ok, was other"},
		{"x", "logfire.msg_template=Function:~{name} name=t", "tool_call t ok, was other"},
		{"x", "openinference.span.kind=TOOL tool.name=(merged~tools)", "tool_call (merged tools) ok wrapper=true, was tool_call"},
	} {
		Equal(t, outline(spanOf(c.name, c.pairs), "wrapper"), c.want, c.name+" with "+c.pairs)
	}
}

func TestTheOutcomeOfATool(t *testing.T) {
	const (
		result = "gen_ai.tool.call.result="
		adk    = "gcp.vertex.agent.tool_response="
	)
	for pairs, want := range map[string]string{
		result + `{"content":[],"isError":true}`:                       "error",
		result + `{"content":[],"isError":false}`:                      "ok",
		result + `{"result":{"is_error":true}}`:                        "error",
		result + `{"isError":true,"content":[{"te`:                     "error",
		result + `{'content':~[],~'isError':~True}`:                    "error",
		result + `meta=None~content=[]~isError=True`:                   "error",
		result + `{"type":"error-text","value":"x"}`:                   "error",
		result + `An~error~occurred~while~running~the~tool.~Please`:    "error",
		`output.value={"data":{"tool_call_id":"c","status":"error"}}`:  "error",
		result + `{"build":7,"status":"error","error":"a~test~fails"}`: "ok",
		result + `{"rows":[{"isError":true}]}`:                         "ok",
		adk + `{"status":"error","error_message":"x"}`:                 "error",
		adk + `{"error":"x"}`:                                          "error",
		adk + `{"error":null}`:                                         "ok",
		"gen_ai.tool.status=error":                                     "error",
		"gen_ai.tool.success=false":                                    "error",
		"langfuse.observation.level=ERROR":                             "error",
		"error.type=asyncio.exceptions.CancelledError":                 "interrupted",
		"error.type=denied":                                            "denied",
		adk + `{"error":"This~tool~call~is~rejected."}`:                "denied",
		result + `"Tool~execution~was~not~approved."`:                  "denied",
		result + `{"type":"execution-denied"}`:                         "denied",
		"pydantic_ai.tool.deferral.name=ApprovalRequired":              "",

		adk + `{"error":"This~tool~call~requires~confirmation,~please~approve~or~reject."} error.type=TOOL_ERROR`: "",
	} {
		s := spanOf("x", "gen_ai.tool.name=t "+pairs)
		Equal(t, s.Status, want, pairs)
		Equal(t, s.Was != "", want != "ok", "whether the first release misread "+pairs)
	}
}

func TestExceptions(t *testing.T) {
	const tool, model = "gen_ai.tool.name=t", "gen_ai.operation.name=chat"
	failure := withEvent("exception", "exception.type=ValueError")
	for _, c := range []struct{ pairs, members, want string }{
		{tool, failure, "error"},
		{tool, failure + `,"status":{"code":1}`, "ok"},
		{tool, withEvent("exception", "exception.type=langgraph.errors.GraphInterrupt") + `,"status":{"code":2}`, ""},
		{tool, `"status":{"code":2,"message":"GraphInterrupt((Interrupt(value=1),))"}`, ""},
		{model, failure, "error"},
		{model + " gen_ai.usage.output_tokens=1", failure, "ok"},
	} {
		Equal(t, spanOf("x", c.pairs, c.members).Status, c.want, c.pairs+" with "+c.members)
	}
}

func TestUsage(t *testing.T) {
	const (
		base   = "gen_ai.usage.input_tokens=100 gen_ai.usage.output_tokens=10 "
		read   = base + "gen_ai.usage.cache_read.input_tokens=40 "
		vercel = read + "ai.model.provider=anthropic.messages "
	)
	for pairs, want := range map[string]string{
		read + "gen_ai.usage.cache_write.input_tokens=5":              "100 10 40 5",
		base + "gen_ai.usage.cache_write_input_tokens=5":              "100 10 - 5",
		base + "gen_ai.usage.details.cache_read_tokens=40":            "100 10 40 -",
		base + "gen_ai.usage.input_token_details={'cache_read':~40}":  "100 10 40 -",
		"gen_ai.response.prompt_tokens=100":                           "100 - - -",
		`mlflow.chat.tokenUsage={"input_tokens":9,"output_tokens":1}`: "9 1 - -",

		read + "gen_ai.usage.total_tokens=110":                         "100 10 40 -",
		read + "gen_ai.usage.total_tokens=150":                         "100 10 40 - apart",
		base + "gen_ai.usage.cache_read_input_tokens=900":              "100 10 900 - apart",
		vercel + "ai.usage.totalTokens=110":                            "100 10 40 - apart",
		vercel + "ai.usage.inputTokenDetails.noCacheTokens=60":         "100 10 40 -",
		vercel + "ai.request.headers.user-agent=ai/6.0.57":             "100 10 40 -",
		read + "ai.model.provider=openai.chat":                         "100 10 40 -",
		base + "gen_ai.usage.reasoning.output_tokens=4":                "100 10 - -",
		base + "gen_ai.usage.experimental.reasoning_tokens=4":          "100 14 - -",
		base + "gen_ai.usage.reasoning_tokens=30":                      "100 40 - -",
		base + "ai.usage.reasoningTokens=4 ai.usage.totalTokens=114":   "100 14 - -",
		vercel + "ai.usage.reasoningTokens=4 ai.usage.totalTokens=110": "100 10 40 - apart",

		vercel + `ai.response.providerMetadata={"anthropic":{"cacheCreationInputTokens":5}}`:                     "100 10 40 5 apart",
		`langfuse.observation.usage_details={"input":60,"output":6,"input_cache_read":40,"output_reasoning":4}`:  "60 10 40 - apart",
		base + `gcp.vertex.agent.llm_response={"content":{},"usage_metadata":{"cached_content_token_count":40}}`: "100 10 40 -",
	} {
		s := spanOf("x", "gen_ai.operation.name=chat "+pairs)
		var got []string
		for _, attr := range tokenCounts {
			got = append(got, strings.Replace(fmt.Sprint(s.Attrs[attr]), "<nil>", "-", 1))
		}
		if s.Attrs["input_excludes_cache"] == true {
			got = append(got, "apart")
		}
		Equal(t, strings.Join(got, " "), want, pairs)
	}
}

func TestIDs(t *testing.T) {
	const chat = "gen_ai.operation.name=chat gen_ai.request.model=m "
	for pairs, want := range map[string]string{
		chat + "gen_ai.response.id=r":                           "llm_call m ok response_id=r",
		chat + "gen_ai.response.id=__fake_id__":                 "llm_call m ok",
		chat + `output.value={"id":"r","model":"m","usage":{}}`: "llm_call m ok response_id=r",
		chat + `output.value={"id":"a~customer"}`:               "llm_call m ok",
		`metadata={"thread_id":"c"}`:                            "other span ok conversation=c",
		"langsmith.trace.session_id=project":                    "other span ok",
	} {
		Equal(t, outline(spanOf("x", pairs), "response_id", "conversation"), want, pairs)
	}
	for _, pairs := range []string{"langfuse.user.id=u", `metadata={"user_id":"u"}`, "llm.user=None metadata.user_api_key_user_id=u"} {
		s := spanOf("x", pairs)
		Equal(t, s.User+" "+string(s.Was), "u other", pairs)
	}
	Equal(t, spanOf("x", "gen_ai.tool.name=t gen_ai.tool.call.id=<not~specified>").CallID, "", "the id for ADK's placeholder")
	s := ofService("app langfuse.session.id=c langfuse.user.id=u", logs(`"eventName":"x"`))
	Equal(t, fmt.Sprint(s.Session, " ", s.Attrs["conversation"], " ", s.User), "logs c u", "a record's session, conversation and user")
}

func TestClaudeCodeEvents(t *testing.T) {
	const (
		result = "event.name=tool_result tool_name=Bash success=false "
		mcp    = "event.name=tool_decision decision=accept tool_name=mcp_tool "
	)
	for pairs, want := range map[string]string{
		"event.name=user_prompt prompt=<task-notification>": "other user_prompt author=program, was prompt",
		"event.name=api_request model=m request_id=r":       "llm_call m ok request_id=r",
		"event.name=api_error model=m attempt=3":            "llm_call m error attempt=3",
		"event.name=api_retries_exhausted model=m":          "other api_retries_exhausted",
		result + "error_type=ShellError":                    "tool_result Bash error",
		result + "error_type=AbortError":                    "tool_result Bash interrupted, was tool_result",
		result + "decision=reject source=user_reject":       "tool_result Bash denied decided_by=user_reject, was tool_result",
		mcp: "approval mcp_tool approved",
		mcp + `tool_parameters={"mcp_server_name":"my.calc","mcp_tool_name":"add"}`: "approval mcp__my_calc__add approved, was approval",
	} {
		s := ofService("claude-code", logs(spaced("session.id=s agent_id=a "+pairs)))
		Equal(t, outline(s, "request_id", "attempt", "decided_by", "author"), want, pairs)
		Equal(t, s.Agent, "a", "the subagent")
	}
}

func TestClaudeCodeSpans(t *testing.T) {
	const request = "model=m gen_ai.request.model=m input_tokens=7 cache_read_tokens=2 success=true request_id=r gen_ai.response.id=r"
	for _, c := range []struct{ name, pairs, want string }{
		{"interaction", "gen_ai.operation.name=invoke_agent", "prompt stand_in=true, was other"},
		{"interaction", "user_prompt=<task-notification>", "other claude_code.interaction ok"},
		{"llm_request", request, "llm_call m ok input_tokens=7 input_excludes_cache=true request_id=r, was other"},
		{"llm_request", "model=m success=false", "llm_call m error, was other"},
		{"tool", "gen_ai.tool.name=add tool_name=mcp__calc__add tool_use_id=c", "c tool_call mcp__calc__add, was tool_call"},
		{"tool.blocked_on_user", "decision=reject source=config", "approval denied decided_by=config, was other"},
		{"tool.blocked_on_user", "decision=unknown source=unknown", "other claude_code.tool.blocked_on_user ok"},
		{"tool.execution", "tool_use_id=c success=true", "c tool_result ok, was other"},
		{"tool.execution", "tool_use_id=c success=false error.type=tool_error", "c tool_result error, was other"},
		{"tool.execution", "tool_use_id=c success=false", "c tool_result interrupted, was other"},
		{"mcp.rpc", "mcp.method.name=tools/call", "other claude_code.mcp.rpc ok, was tool_call"},
	} {
		s := spanOf(claudePrefix+c.name, "session.id=s gen_ai.conversation.id=subagent "+c.pairs)
		got := outline(s, "stand_in", "input_tokens", "input_excludes_cache", "request_id", "response_id", "decided_by")
		Equal(t, strings.TrimSpace(s.CallID+" "+got), c.want, c.name+" with "+c.pairs)
		Equal(t, s.Attrs["conversation"], "s", "the conversation")
	}
}

func TestGeminiAndCopilotSpans(t *testing.T) {
	const (
		operation = "gen_ai.operation.name="
		call      = operation + "tool_call gen_ai.tool.name=t gen_ai.tool.call_id=c "
		bash      = operation + "execute_tool gen_ai.tool.name=bash "
		hashed    = "github.copilot.tool.parameters.mcp_server_name_hash=31"
	)
	typed := withEvent("github.copilot.user.message", "github.copilot.user.message.source=user")
	for _, c := range []struct{ service, members, want string }{
		{geminiService, spaced(operation + "llm_call gen_ai.request.model=m"), "llm_call m ok stand_in=true, was other"},
		{geminiService, spaced(operation + "schedule_tool_calls"), "other schedule_tool_calls ok"},
		{geminiService, spaced(operation + "user_prompt"), "prompt stand_in=true, was other"},
		{geminiService, spaced(call), "tool_call t stand_in=true, was other"},
		{geminiService, spaced(call + `gen_ai.output.messages={"status":"error"}`), "tool_call t error stand_in=true, was other"},
		{copilotService, spaced(bash + "process.exit.code=0"), "tool_call bash ok"},
		{copilotService, spaced(operation + "execute_tool gen_ai.tool.name=31/7e " + hashed), "tool_call mcp_tool ok, was tool_call"},
		{copilotService, spaced(operation + "execute_tool gen_ai.tool.name=calc-add " + hashed), "tool_call calc-add ok"},
		{copilotService, spaced(bash + "process.exit.code=2"), "tool_call bash error, was tool_call"},
		{copilotService, spaced(operation+"invoke_agent") + "," + typed, "prompt stand_in=true, was other"},
		{copilotService, spaced(operation+"invoke_agent") + `,"parentSpanId":"0102030405060709",` + typed, "other invoke_agent ok"},
	} {
		Equal(t, outline(ofService(c.service, spans(ids+","+c.members)), "stand_in"), c.want, c.members)
	}
}

func TestInferenceRecords(t *testing.T) {
	for pairs, want := range map[string]string{
		"gen_ai.response.id=r": "llm_call m ok parent_id=0102030405060708 response_id=r, was other",
		"error.type=timeout":   "llm_call m error parent_id=0102030405060708, was other",
		"":                     "other " + inferenceEvent + " parent_id=0102030405060708",
		"gen_ai.operation.name=invoke_agent gen_ai.usage.input_tokens=7": "other " + inferenceEvent + " parent_id=0102030405060708",
	} {
		s := stepsOf(logs(ids + "," + attributes("event.name="+inferenceEvent+" gen_ai.request.model=m "+pairs)))[0]
		Equal(t, outline(s, "parent_id", "response_id"), want, pairs)
	}
}

func TestAResultMayBeAMap(t *testing.T) {
	const result = `{"key":"gen_ai.tool.call.result","value":{"kvlistValue":{"values":[{"key":"isError","value":{"boolValue":true}}]}}}`
	Equal(t, stepsOf(spans(ids + `,"name":"tools/call push","attributes":[` + result + `]`))[0].Status, "error", "the status")
}

func sharedSteps(t *testing.T, name string) []source.Step {
	text := Must(os.ReadFile(Shared(t, name)))
	newReader := func(emit func(source.Step) error) source.FileReader { return NewFile(emit) }
	steps, report, err := sourcetest.Read(newReader, string(text))
	OK(t, err)
	Equal(t, len(report.Refused), 0, "the refusals in "+name)
	return steps
}

func TestReportedCases(t *testing.T) {
	for name, want := range map[string]string{
		"adk-merged-tools":      "other invoke_agent ok, tool_call x ok, tool_call y ok, tool_call (merged tools) ok wrapper=true",
		"input-token-meaning":   "llm_call model-o ok cache_read_tokens=900",
		"openllmetry-responses": "llm_call model-o ok response_id=resp_1",
		"tool-iserror":          "tool_call push error",

		"cache-aliases": "llm_call model-o ok cache_read_tokens=1, llm_call LLM ok cache_read_tokens=10 input_excludes_cache=true, " +
			"llm_call model-o ok cache_read_tokens=100",
	} {
		steps := sharedSteps(t, "cases/otlp-"+name+"/input/trace.json")
		Equal(t, sourcetest.Outline(steps, "wrapper", "cache_read_tokens", "input_excludes_cache", "response_id"), want, name)
	}
}

func TestRealTraces(t *testing.T) {
	for name, want := range map[string]string{
		"rag-agent.array.json":            "1 model steps, 0 tool steps, 0 not ok",
		"smolagents.array.json":           "6 model steps, 0 tool steps, 0 not ok",
		"tempo-kagent-batches.json":       "6 model steps, 1 tool steps, 0 not ok",   // two requests, each in three layers
		"vercel-ai-legacy.requests.jsonl": "30 model steps, 12 tool steps, 0 not ok", // 9 are embeddings that name no kind
	} {
		count := map[record.Kind]int{}
		failed := 0
		for _, s := range sharedSteps(t, "agents/otlp/"+name) {
			count[s.Kind]++
			if s.Status != "ok" {
				failed++
			}
		}
		got := fmt.Sprintf("%d model steps, %d tool steps, %d not ok", count[record.LLMCall], count[record.ToolCall], failed)
		Equal(t, got, want, name)
	}
}

func TestClaudeCodesDetailsGiveACommandItsShape(t *testing.T) {
	for _, event := range []string{"tool_decision", "tool_result"} {
		pairs := "session.id=s tool_name=Bash event.name=" + event + ` tool_parameters={"full_command":"ls;rm\u0020x"}`
		s := ofService("claude-code", logs(spaced(pairs)))
		Equal(t, string(s.Content["command"]), "ls;rm x", "the command of a "+event)
		Equal(t, fmt.Sprint(s.Attrs["paths"]), "[x]", "its paths")
	}
}
