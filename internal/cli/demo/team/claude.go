package team

import (
	"fmt"
	"net/http"
	"strconv"
	"time"
)

// explorer is the type of every subagent.
const explorer = "Explore"

// claudeCode logs the details of tools, and not the text of prompts.
type claudeCode struct{ s *session }

func (claudeCode) service() string { return "claude-code" }

func (cc claudeCode) log(name string, attrs object) {
	s := cc.s
	attrs["session.id"], attrs["prompt.id"], attrs["event.sequence"] = s.id, s.turn, len(s.logEvents)
	if s.agent != "" {
		attrs["agent_id"] = s.agent
	}
	s.log(name, attrs)
}

func (cc claudeCode) prompt(text string) {
	cc.log("user_prompt", object{"prompt": "<REDACTED>", "prompt_length": len(text)})
}

func (cc claudeCode) modelCall(took time.Duration, fresh, output int) {
	s := cc.s
	requestID, input := s.newID("req_01"), s.between(2, 12)
	usage := object{
		"input_tokens": input, "output_tokens": output, "cache_read_input_tokens": s.context, "cache_creation_input_tokens": fresh,
	}
	s.relay(took, &exchange{
		provider: "anthropic", path: "/v1/messages", requestID: requestID,
		header: http.Header{
			"User-Agent":               {"claude-cli/" + s.person.version + " (external, cli)"},
			"X-Claude-Code-Session-Id": {s.id},
			"X-Claude-Code-Agent-Id":   {s.agent},
		},
		request: object{"model": s.model, "messages": s.history[s.agent]},
		reply:   object{"model": s.model, "content": []object{}, "usage": usage},
	})
	cc.log("api_request", object{
		"model":                 s.model,
		"request_id":            requestID,
		"duration_ms":           took.Milliseconds(),
		"input_tokens":          input,
		"output_tokens":         output,
		"cache_read_tokens":     s.context,
		"cache_creation_tokens": fresh,
	})
}

func (cc claudeCode) read(file string) {
	cc.s.do(call{tool: "Read", input: object{"file_path": cc.s.absolute(file)}, output: madeUpText(file)})
}

func (cc claudeCode) search(pattern string) {
	cc.s.do(call{tool: "Grep", input: object{"pattern": pattern}, output: fmt.Sprintf("Found %d files", cc.s.between(2, 9))})
}

func (cc claudeCode) edit(file, before, after string) {
	s := cc.s
	input := object{"file_path": s.absolute(file), "old_string": before, "new_string": after}
	s.do(call{tool: "Edit", input: input, output: "The file has been updated."})
	s.noteEdit(file)
}

func toolUse(c call) []object {
	return []object{{"type": "tool_use", "id": c.id, "name": c.tool, "input": c.input}}
}

func (cc claudeCode) askFor(c call) { cc.s.lastExchange().reply["content"] = toolUse(c) }

// tellModel puts what came of a call into the next request.
func (cc claudeCode) tellModel(c call, text string) {
	result := object{"type": "tool_result", "tool_use_id": c.id, "content": text, "is_error": c.exitCode != 0 || c.isDenied()}
	cc.s.history[cc.s.agent] = []object{{"role": "assistant", "content": toolUse(c)}, {"role": "user", "content": []object{result}}}
}

func (cc claudeCode) call(c call) {
	c.id = cc.s.newID("toolu_01")
	cc.decide(c)
	switch c.decision {
	case refused:
		cc.tellModel(c, "The user doesn't want to proceed with this tool use. The tool use was rejected.")
	case forbidden:
		cc.tellModel(c, fmt.Sprintf("Permission to use %s with command %s has been denied.", c.tool, c.input["command"]))
	default:
		cc.s.pass(c.took)
		cc.finish(c, claudeResponse(c))
	}
}

func (cc claudeCode) decide(c call) {
	cc.s.begin(c)
	attrs := claudeCallAttrs(c)
	attrs["decision"], attrs["source"] = "accept", claudeDecider(c.decision)
	if c.isDenied() {
		attrs["decision"] = "reject"
	}
	cc.log("tool_decision", attrs)
}

func (cc claudeCode) finish(c call, response any) {
	took := c.took.Milliseconds()
	if c.exitCode == 0 {
		cc.s.toolHook("PostToolUse", c, object{"tool_response": response, "duration_ms": took})
		cc.tellModel(c, c.output)
	} else {
		failure := fmt.Sprintf("Exit code %d\n%s", c.exitCode, c.output)
		cc.s.toolHook("PostToolUseFailure", c, object{"error": failure, "duration_ms": took})
		cc.tellModel(c, failure)
	}
	attrs := claudeCallAttrs(c)
	attrs["success"], attrs["duration_ms"] = strconv.FormatBool(c.exitCode == 0), took
	attrs["decision_type"], attrs["decision_source"] = "accept", claudeDecider(c.decision)
	cc.log("tool_result", attrs)
}

// delegate has a subagent do some work, with a small model and a context of its own.
func (cc claudeCode) delegate(task, report string, work func()) {
	s := cc.s
	s.think()
	c := call{id: s.newID("toolu_01"), tool: "Agent", input: object{"subagent_type": explorer, "prompt": task}}
	cc.decide(c)

	began, model, context := s.now, s.model, s.context
	agent := fmt.Sprintf("a%016x", s.random.Uint64())
	s.agent, s.model, s.context = agent, haiku, 9000
	s.hook("SubagentStart", nil)
	work()
	s.think()
	s.hook("SubagentStop", object{"last_assistant_message": report})
	s.agent, s.model, s.context = "", model, context

	c.took, c.output = s.now.Sub(began), report
	cc.finish(c, object{"status": "completed", "agentId": agent, "content": textBlocks(report)})
}

func claudeDecider(d decision) string {
	switch d {
	case approved:
		return "user_temporary"
	case refused:
		return "user_reject"
	}
	return "config"
}

func claudeCallAttrs(c call) object {
	attrs := object{"tool_name": c.tool, "tool_use_id": c.id}
	switch {
	case c.tool == shell:
		attrs["tool_parameters"] = string(encode(object{"full_command": c.input["command"]}))
	case c.isMCP():
		server, tool := c.serverAndTool()
		attrs["tool_name"] = "mcp_tool"
		attrs["tool_parameters"] = string(encode(object{"mcp_server_name": server, "mcp_tool_name": tool}))
	}
	return attrs
}

func claudeResponse(c call) any {
	switch {
	case c.tool == shell:
		return object{"stdout": c.output, "stderr": "", "interrupted": false}
	case c.isMCP():
		return textBlocks(c.output)
	}
	return object{"content": c.output}
}

func textBlocks(text string) []object { return []object{{"type": "text", "text": text}} }

func madeUpText(file string) string { return "(the made-up text of " + file + ")" }
