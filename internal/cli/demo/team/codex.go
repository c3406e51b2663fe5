package team

import (
	"fmt"
	"net/http"
	"strconv"
	"time"
)

// codex reads and searches with its shell, and edits with patches.
type codex struct{ s *session }

const patcher = "apply_patch"

func (codex) service() string { return "codex_cli_rs" }

func (cx codex) log(name string, attrs object) {
	attrs["conversation.id"], attrs["model"] = cx.s.id, cx.s.model
	cx.s.log("codex."+name, attrs)
}

func (cx codex) prompt(text string) {
	cx.log("user_prompt", object{"prompt": "[REDACTED]", "prompt_length": len(text)})
}

func (cx codex) modelCall(took time.Duration, fresh, output int) {
	s := cx.s
	usage := object{"input_tokens": s.context + fresh, "output_tokens": output, "input_tokens_details": object{"cached_tokens": s.context}}
	s.relay(took, &exchange{
		provider: "openai", path: "/v1/responses",
		header:  http.Header{"User-Agent": {cx.service() + "/" + s.person.version}, "Session-Id": {s.id}},
		request: object{"model": s.model, "input": s.history[s.agent]},
		reply:   object{"model": s.model, "output": []object{}, "usage": usage},
	})
	cx.log("sse_event", object{
		"event.kind":         "response.completed",
		"input_token_count":  cx.s.context + fresh,
		"cached_token_count": cx.s.context,
		"output_token_count": output,
	})
}

func (cx codex) read(file string) { cx.s.do(command("sed -n 1,240p "+file, madeUpText(file))) }

func (cx codex) search(pattern string) {
	cx.s.do(command("rg -n "+pattern, fmt.Sprintf("(%d made-up matches)", cx.s.between(2, 30))))
}

func (cx codex) edit(file, before, after string) {
	patch := fmt.Sprintf("*** Begin Patch\n*** Update File: %s\n@@\n-%s\n+%s\n*** End Patch\n", file, before, after)
	cx.s.do(call{tool: patcher, input: object{"command": patch}, output: "Success. Updated the following files:\nM " + file})
	cx.s.noteEdit(file)
}

func (cx codex) askFor(c call) { cx.s.lastExchange().reply["output"] = []object{codexItem(c)} }

// codexItem is a call as the model writes it.
func codexItem(c call) object {
	if c.tool == patcher {
		return object{"type": "custom_tool_call", "call_id": c.id, "name": patcher, "input": codexArguments(c)}
	}
	named := codexCallAttrs(c)
	return object{
		"type": "function_call", "call_id": c.id, "name": named["tool_name"], "namespace": named["tool_namespace"],
		"arguments": codexArguments(c),
	}
}

func (cx codex) call(c call) {
	s := cx.s
	c.id = s.newID("call_")
	s.begin(c)
	decided := codexCallAttrs(c)
	decided["decision"], decided["source"] = "approved", "Config"
	if c.decision == approved || c.decision == refused {
		decided["source"] = "User"
	}
	if c.isDenied() {
		decided["decision"] = "denied"
	}
	cx.log("tool_decision", decided)

	result := codexCallAttrs(c)
	result["arguments"], result["success"] = codexArguments(c), strconv.FormatBool(!c.isDenied())
	switch c.decision {
	case refused:
		result["output"] = "rejected by user"
	case forbidden:
		result["output"] = "rejected by configuration"
	default:
		s.pass(c.took)
		toHook, toModel := codexOutputs(c)
		s.toolHook("PostToolUse", c, object{"tool_response": toHook})
		result["output"], result["duration_ms"] = toModel, c.took.Milliseconds()
	}
	cx.log("tool_result", result)
	item := codexItem(c)
	s.history[s.agent] = []object{item, {"type": fmt.Sprint(item["type"], "_output"), "call_id": c.id, "output": result["output"]}}
}

func codexCallAttrs(c call) object {
	attrs := object{"call_id": c.id, "tool_name": c.tool}
	switch {
	case c.tool == shell:
		attrs["tool_name"] = "exec_command"
	case c.isMCP():
		server, tool := c.serverAndTool()
		attrs["tool_namespace"], attrs["tool_name"], attrs["mcp_server"] = "mcp__"+server, tool, server
	}
	return attrs
}

func codexArguments(c call) any {
	switch c.tool {
	case shell:
		return string(encode(object{"cmd": c.input["command"]}))
	case patcher:
		return c.input["command"]
	}
	return string(encode(c.input))
}

// codexOutputs returns what the hook is told of a call, and what the model is. Only the model learns a command's exit code.
func codexOutputs(c call) (toHook any, toModel string) {
	switch c.tool {
	case shell:
		return c.output, fmt.Sprintf("Wall time: %.4f seconds\nProcess exited with code %d\nOutput:\n%s", c.took.Seconds(), c.exitCode, c.output)
	case patcher:
		text := "Exit code: 0\nWall time: 0 seconds\nOutput:\n" + c.output
		return text, text
	}
	return object{"content": textBlocks(c.output)}, c.output
}
