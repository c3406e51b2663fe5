"""The outcomes of each type of tool."""

import asyncio

import pytest
from agents import (
    ApplyPatchTool,
    Computer,
    ComputerTool,
    FunctionTool,
    HostedMCPTool,
    LocalShellTool,
    Runner,
    ShellCallOutcome,
    ShellCommandOutput,
    ShellResult,
    ShellTool,
    ToolGuardrailFunctionOutput,
    ToolInputGuardrailTripwireTriggered,
    WebSearchTool,
    function_tool,
    tool_input_guardrail,
)
from agents.mcp import MCPServer
from mcp.types import CallToolResult, TextContent, Tool

import deedlog.openai_agents
from deedlog import DeedlogError
from support.checks import expected_summary
from support.model import call


def run(agent):
    return asyncio.run(Runner.run(agent, "Help"))


def item(kind, call_id, **members):
    return {"type": kind, "id": f"item_{call_id}", "call_id": call_id, "status": "completed", **members}


def shell_call(call_id, command):
    return item("shell_call", call_id, action={"commands": [command]})


LOCAL_CALLS = [
    shell_call("c1", "make"),
    item("local_shell_call", "c2", action={"type": "exec", "command": ["echo", "a b"], "env": {}}),
    item("apply_patch_call", "c3", operation={"type": "delete_file", "path": "a.txt"}),
    item("computer_call", "c4", action={"type": "screenshot"}, pending_safety_checks=[]),
]


def local_tools(ran):
    """Returns tools that only note that they were called."""

    def shell(request):
        ran.append("shell")
        return ShellResult([ShellCommandOutput(stderr="failed", outcome=ShellCallOutcome("exit", 2))])

    class Editor:
        def delete_file(self, operation):
            ran.append("apply_patch")
            raise FileNotFoundError

    members = dict.fromkeys(Computer.__abstractmethods__, lambda self: ran.append("computer") or "aGk=")
    computer = type("Screen", (Computer,), {**members, "environment": "browser", "dimensions": (8, 8)})()
    local_shell = LocalShellTool(lambda request: ran.append("local_shell") or "a b")
    return [ShellTool(shell), local_shell, ApplyPatchTool(Editor()), ComputerTool(computer)]


def test_shells_patches_and_computers(owner, model, agent):
    ran = []
    model.will_say(LOCAL_CALLS, "done")
    run(agent(*local_tools(ran)))
    assert set(ran) == {"shell", "local_shell", "apply_patch", "computer"}
    assert owner.summary() == expected_summary(model, "openai-agents", failed=2)
    calls = owner.ledger.json("calls", "--person", owner.name, "--text")
    assert [(call["tool"], call["outcome"], call.get("exit_code"), call.get("command")) for call in calls] == [
        ("shell", "error", 2, "make"),
        ("local_shell", "ok", None, "echo 'a b'"),
        ("apply_patch", "error", None, None),
        ("computer_use_preview", "ok", None, None),
    ]


def test_none_of_those_runs_once_the_server_is_down(sole_owner, model, agent):
    deedlog.openai_agents.record(sole_owner.client(retry_for=0))
    ran = []
    model.will_say(lambda: sole_owner.ledger.stop() or LOCAL_CALLS)
    with pytest.raises(DeedlogError):
        run(agent(*local_tools(ran)))
    assert ran == []


def test_a_shells_own_callback_decides(owner, model, agent):
    shell = ShellTool(lambda request: "ran", needs_approval=True, on_approval=lambda _, asked: {"approve": asked.call_id == "c2"})
    model.will_say([shell_call("c1", "rm -r build"), shell_call("c2", "ls")], "done")
    run(agent(shell))
    assert owner.outcomes() == [("c1", "shell", "denied"), ("c2", "shell", "ok")]
    assert owner.approvals() == {"c1": ("deny", "config"), "c2": ("allow", "config")}


def test_an_exit_code_is_only_what_the_executor_gives(owner, model, agent):
    outcomes = [ShellCallOutcome("exit"), ShellCallOutcome("exit", 0), ShellCallOutcome("timeout")]
    results = ["make: failed", *(ShellResult([ShellCommandOutput(outcome=outcome)]) for outcome in outcomes)]
    model.will_say([shell_call(f"c{number}", "make") for number in range(4)], "done")
    run(agent(ShellTool(lambda request: results.pop(0))))
    assert [(call["outcome"], call.get("exit_code")) for call in owner.calls()] == [("ok", None), ("ok", None), ("ok", 0), ("error", None)]


def test_a_subclass_and_a_wrapped_tool(owner, model, agent):
    @function_tool
    def crash() -> str:
        raise RuntimeError

    invoke = crash.on_invoke_tool
    crash.on_invoke_tool = lambda context, arguments: invoke(context, arguments)

    class Careful(FunctionTool):
        def __init__(self):
            super().__init__("careful", "Outlives the failure of another tool.", {}, self.invoke)

        async def invoke(self, context, arguments):
            await invoke(context, arguments)
            return "fine"

    model.will_say([call("c1", "careful"), call("c2", "crash")], "done")
    run(agent(Careful(), crash))
    assert owner.outcomes() == [("c1", "careful", "ok"), ("c2", "crash", "error")]


def test_a_time_out_and_bad_arguments_are_errors(owner, model, agent):
    @function_tool(timeout=0.01)
    async def wait(seconds: int) -> str:
        await asyncio.Future()

    model.will_say([call("c1", "wait", seconds=1)], [call("c2", "wait", seconds="soon")], "done")
    result = run(agent(wait))
    assert result.new_items[1].output == "Tool 'wait' timed out after 0.01 seconds."
    assert owner.outcomes() == [("c1", "wait", "error"), ("c2", "wait", "error")]


def test_a_tools_guardrail_denies_its_call(owner, model, agent):
    @tool_input_guardrail
    def no_refunds(data):
        is_first = data.context.tool_call_id == "c1"
        return ToolGuardrailFunctionOutput.reject_content("no") if is_first else ToolGuardrailFunctionOutput.raise_exception()

    @function_tool(tool_input_guardrails=[no_refunds])
    def refund() -> str:
        return "refunded"

    model.will_say([call("c1", "refund")], [call("c2", "refund"), call("h1", "transfer_to_billing")])
    with pytest.raises(ToolInputGuardrailTripwireTriggered):
        run(agent(refund, handoffs=[agent(name="Billing")]))
    assert owner.outcomes() == [("c1", "refund", "denied"), ("c2", "refund", "denied"), ("h1", "transfer_to_billing", "interrupted")]
    assert owner.approvals() == {"c1": ("deny", "guardrail"), "c2": ("deny", "guardrail")}


def test_an_mcp_server_says_that_its_tool_has_failed(owner, model, agent):
    async def list_tools(self, *_):
        return [Tool(name="read", inputSchema={"type": "object"})]

    async def call_tool(self, name, arguments):
        return CallToolResult(content=[TextContent(type="text", text="text")], isError=arguments["path"] == "missing")

    members = {**dict.fromkeys(MCPServer.__abstractmethods__), "name": "files", "list_tools": list_tools, "call_tool": call_tool}
    model.will_say([call("c1", "read", path="a"), call("c2", "read", path="missing")], "done")
    run(agent(mcp_servers=[type("Files", (MCPServer,), members)()]))
    assert owner.outcomes() == [("c1", "read", "ok"), ("c2", "read", "error")]


def test_what_the_provider_has_run_is_recorded_afterwards(owner, model, agent):
    def request(request_id):
        return {"type": "mcp_approval_request", "id": request_id, "server_label": "wiki", "name": "edit", "arguments": "{}"}

    wiki = HostedMCPTool({"type": "mcp", "server_label": "wiki"}, on_approval_request=lambda asked: {"approve": asked.data.id == "r1"})
    search = {"type": "web_search_call", "id": "w1", "status": "completed", "action": {"type": "search", "query": "refunds"}}
    edit = {**request("m1"), "type": "mcp_call", "approval_request_id": "r1", "error": "locked"}
    model.will_say([search, request("r1"), request("r2")], [edit], "done")
    run(agent(WebSearchTool(), wiki))
    assert owner.outcomes() == [("r1", "edit", "error"), ("r2", "edit", "denied"), ("w1", "web_search", "ok")]
    assert owner.summary() == expected_summary(model, "openai-agents", failed=1, denied=1)


def test_hosted_calls_that_are_decided_one_at_a_time(owner, model, agent):
    support = agent(HostedMCPTool({"type": "mcp", "server_label": "wiki"}))
    edit = {"type": "mcp_approval_request", "server_label": "wiki", "name": "edit", "arguments": "{}"}
    model.will_say([{**edit, "id": "mcpr_1"}, {**edit, "id": "mcpr_2"}], "done")
    result = run(support)
    while result.interruptions:
        state = result.to_state()
        state.reject(state.get_interruptions()[0])
        result = asyncio.run(Runner.run(support, state))
    assert owner.outcomes() == [("mcpr_1", "edit", "denied"), ("mcpr_2", "edit", "denied")]
