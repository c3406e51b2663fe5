"""Each test runs the real SDK against the scripted model, and reads the account of a real server."""

import asyncio
import json

import agents
import pytest
from agents import (
    GuardrailFunctionOutput,
    InputGuardrailTripwireTriggered,
    MaxTurnsExceeded,
    ModelBehaviorError,
    ModelSettings,
    RunConfig,
    RunHooks,
    Runner,
    RunState,
    SQLiteSession,
    UserError,
    function_tool,
    input_guardrail,
)
from agents.run import set_default_agent_runner
from openai import BadRequestError

import deedlog
import deedlog.openai_agents
from deedlog import DeedlogError, UnrecordedResultError
from support import PACKAGE
from support.checks import check_example, expected_summary
from support.model import FAILURE, call

CLIENT = "openai-agents"


def blocking(agent, input, **options):
    return Runner.run_sync(agent, input, **options)


def awaited(agent, input, **options):
    return asyncio.run(Runner.run(agent, input, **options))


def streamed(agent, input, **options):
    async def read():
        result = Runner.run_streamed(agent, input, **options)
        assert [event async for event in result.stream_events()]
        return result

    return asyncio.run(read())


each_way = pytest.mark.parametrize("run", [awaited, streamed])


@function_tool
def find(order: str) -> str:
    if order == "missing":
        raise LookupError("no such order")
    return f"found {order}"


def refund_tool(ran, **options):
    @function_tool(**options)
    def refund(order: str) -> str:
        ran.append(order)
        return "refunded"

    return refund


def test_the_example(sole_owner, model):
    check_example("openai_agents_refund.py", CLIENT, sole_owner, model)


@pytest.mark.parametrize("chat", [False, True], ids=["responses", "chat"])
@pytest.mark.parametrize("run", [blocking, awaited, streamed])
def test_the_account_is_what_the_model_served(owner, proxy, model, agent, run, chat):
    deedlog.openai_agents.record(owner.client(proxy.url))
    model.will_say([call("c1", "find", order="hidden-order"), call("c2", "find", order="missing")], "hidden-answer")
    support = agent(find, chat=chat, instructions="hidden-instructions", model_settings=ModelSettings(include_usage=True))
    with deedlog.context(user="cy"):
        assert run(support, "hidden-prompt").final_output == "hidden-answer"

    assert owner.summary() == expected_summary(model, CLIENT, failed=1)
    assert owner.outcomes() == [("c1", "find", "ok"), ("c2", "find", "error")]
    assert {call["on_behalf_of"] for call in owner.calls()} == {"cy"}
    rows = [(row["kind"], row.get("name")) for row in owner.timeline()]
    assert rows == [("prompt", None), ("llm_call", "gpt-4.1"), ("tool_call", "find"), ("tool_call", "find"), ("llm_call", "gpt-4.1")]
    assert owner.content("prompt", "input") == ["hidden-prompt"]
    assert sorted(owner.content("tool_result", "output")) == ["LookupError: no such order", "found hidden-order"]
    assert owner.ends() == ["closed"]
    assert not any(map(proxy.has_seen, ["hidden-order", "hidden-answer", "hidden-prompt", "hidden-instructions", "no such order"]))


def test_history_is_not_counted_again(owner, model, agent):
    model.will_say([call("c1", "find", order="A")], "one", [call("c1", "find", order="B")], "two")
    config = RunConfig(group_id=owner.name)
    first = awaited(agent(find), "first", run_config=config)
    awaited(agent(find), [*first.to_input_list(), {"role": "user", "content": "second"}], run_config=config)
    assert owner.summary() == expected_summary(model, CLIENT, prompts=2)
    assert owner.content("prompt", "input") == ["first", "second"]


@pytest.mark.parametrize(("given", "listed"), [("c1", "c1"), ("", "no-id")])
def test_calls_of_one_reply_that_share_an_id_keep_apart(owner, model, agent, given, listed):
    model.will_say([call(given, "find", order="A"), call(given, "find", order="missing")], "done")
    awaited(agent(find, chat=True), "Help")
    assert owner.outcomes() == [(listed, "find", "ok"), (f"{listed}#2", "find", "error")]


def test_the_session_is_the_sdks_or_the_callers(owner, model, agent):
    model.will_say("one", "two", "three")
    memory = SQLiteSession(owner.name)
    awaited(agent(), "first", session=memory)
    awaited(agent(), "second", session=memory)
    with deedlog.context(session=f"{owner.name}-own"):
        awaited(agent(), "third", session=memory)
    assert [run["session"] for run in owner.runs()] == [owner.name, owner.name, f"{owner.name}-own"]
    assert owner.summary() == expected_summary(model, CLIENT, sessions=2, prompts=3)


def test_runs_at_the_same_time_keep_apart(owner, model, agent):
    model.will_say(*["done"] * 5)

    async def run_all():
        await asyncio.gather(*[Runner.run(agent(), f"prompt {number}") for number in range(5)])

    asyncio.run(run_all())
    assert owner.summary() == expected_summary(model, CLIENT, sessions=5, prompts=5)


@each_way
def test_a_resumed_run_has_each_call_once_with_its_decision(owner, model, agent, run):
    ran = []
    support = agent(find, refund_tool(ran, needs_approval=True))
    model.will_say([call("c1", "refund", order="A"), call("c2", "refund", order="B"), call("c3", "find", order="C")], "done")

    def resume(result, decide):
        saved = json.dumps(result.to_state().to_json())
        deedlog.openai_agents.record(owner.client())  # as another process would
        state = asyncio.run(RunState.from_json(support, json.loads(saved)))
        decide(state, state.get_interruptions()[0])
        return run(support, state)

    paused = run(support, "Refund both")
    assert owner.outcomes() == [("c1", "refund", "unknown"), ("c2", "refund", "unknown"), ("c3", "find", "ok")]
    with deedlog.context(approver="bo"):
        paused = resume(paused, RunState.approve)
    assert resume(paused, RunState.reject).final_output == "done"

    assert ran == ["A"]
    assert owner.summary() == expected_summary(model, CLIENT, denied=1)
    assert owner.outcomes() == [("c1", "refund", "ok"), ("c2", "refund", "denied"), ("c3", "find", "ok")]
    assert owner.approvals() == {"c1": ("allow", "bo"), "c2": ("deny", "caller")}
    assert owner.ends() == ["paused", "paused", "closed"]


@pytest.mark.parametrize(("allowed", "decision", "outcome"), [(True, "allow", "ok"), (False, "deny", "denied")])
def test_a_standing_decision_is_not_the_approvers(owner, model, agent, allowed, decision, outcome):
    support = agent(refund_tool([], needs_approval=True))
    model.will_say([call("c1", "refund", order="A")], [call("c2", "refund", order="B")], "done")
    state = awaited(support, "Refund").to_state()
    (state.approve if allowed else state.reject)(state.get_interruptions()[0], True)
    with deedlog.context(approver="bo"):
        awaited(support, state)
    assert owner.approvals() == {"c1": (decision, "bo"), "c2": (decision, "config")}
    assert owner.outcomes() == [("c1", "refund", outcome), ("c2", "refund", outcome)]


def test_a_state_that_is_resumed_again_has_run_its_call_again(owner, model, agent):
    ran = []
    support = agent(refund_tool(ran, needs_approval=True))
    model.will_say([call("c1", "refund", order="A")], "done", "done")
    saved = awaited(support, "Refund").to_state().to_json()
    for approver in ("bo", "di"):
        state = asyncio.run(RunState.from_json(support, saved))
        state.approve(state.get_interruptions()[0])
        with deedlog.context(approver=approver):
            awaited(support, state)
    assert ran == ["A", "A"]
    assert [(call["outcome"], call["approval"]["by"]) for call in owner.calls()] == [("ok", "bo"), ("ok", "di")]


def test_a_state_from_before_the_recording_has_its_calls_recorded(owner, model, agent):
    support = agent(refund_tool([], needs_approval=True))
    model.will_say([call("c1", "refund", order="A")], "done")
    set_default_agent_runner(None)
    state = awaited(support, "Refund").to_state()
    state.approve(state.get_interruptions()[0])
    deedlog.openai_agents.record(owner.client())
    awaited(support, state)
    assert owner.content("tool_call", "input") == ['{"order": "A"}']
    assert owner.outcomes() == [("c1", "refund", "ok")]


@each_way
def test_handoffs_and_agents_as_tools(owner, model, agent, run):
    clerk = agent(find, name="Clerk")
    billing = agent(clerk.as_tool("ask_clerk", "Asks"), name="Billing")
    model.will_say(
        [call("h1", "transfer_to_billing"), call("h2", "transfer_to_sales")],
        [call("c1", "ask_clerk", input="Find A")],
        [call("c2", "find", order="A")],
        "found",
        "done",
    )
    run(agent(handoffs=[billing, agent(name="Sales")]), "Help")
    assert owner.summary() == expected_summary(model, CLIENT, failed=1)
    assert [(call["call_id"], call.get("agent"), call["outcome"]) for call in owner.calls()] == [
        ("h1", None, "ok"),
        ("h2", None, "error"),
        ("c1", "Billing", "ok"),
        ("c2", "Clerk", "ok"),
    ]
    subagents = [(row["name"], row["outcome"], row["depth"]) for row in owner.timeline() if row["kind"] == "subagent"]
    assert subagents == [("Billing", "handoff", 1), ("Clerk", "started", 2), ("Clerk", "ended", 2)]
    assert owner.ends() == ["closed"]


@each_way
@pytest.mark.parametrize(("decide", "outcome"), [(RunState.approve, "ok"), (RunState.reject, "denied")])
def test_an_approval_within_an_agent_that_is_a_tool(owner, model, agent, run, decide, outcome):
    clerk = agent(refund_tool([], needs_approval=True), name="Clerk")
    support = agent(clerk.as_tool("ask_clerk", "Asks"))
    # The SDK keeps a paused agent's result for the whole process, under its call's id and arguments.
    model.will_say([call("c1", "ask_clerk", input=owner.name)], [call("c2", "refund", order="A")], "handled", "done")
    saved = run(support, "Help").to_state().to_json()
    assert owner.outcomes() == [("c1", "ask_clerk", "unknown"), ("c2", "refund", "unknown")]
    state = asyncio.run(RunState.from_json(support, saved))
    decide(state, state.get_interruptions()[0])
    assert run(support, state).final_output == "done"
    assert owner.outcomes() == [("c1", "ask_clerk", "ok"), ("c2", "refund", outcome)]
    assert owner.summary() == expected_summary(model, CLIENT, denied=int(outcome == "denied"))


@each_way
def test_a_model_that_fails(owner, model, agent, run):
    model.will_say(FAILURE)
    with pytest.raises(BadRequestError):
        run(agent(), "Help")
    assert owner.summary() == expected_summary(model, CLIENT)
    assert (owner.timeline()[-1]["outcome"], owner.ends()) == ("error", ["error"])


def test_a_tool_that_does_not_exist_keeps_its_text_out_of_the_record(owner, model, agent):
    model.will_say([call("c1", "curl -u ana:secret")])
    with pytest.raises(ModelBehaviorError):
        awaited(agent(), "Help")
    assert owner.outcomes() == [("c1", "…", "error")]


@each_way
def test_too_many_turns(owner, model, agent, run):
    model.will_say([call("c1", "find", order="A")])
    with pytest.raises(MaxTurnsExceeded):
        run(agent(find), "Help", max_turns=1)
    assert (owner.summary(), owner.ends()) == (expected_summary(model, CLIENT), ["error"])


@each_way
def test_a_guardrail_that_asks_a_model_and_trips(owner, model, agent, run):
    @input_guardrail(run_in_parallel=False)
    async def on_topic(context, _, input):
        await Runner.run(agent(name="Judge"), input)
        return GuardrailFunctionOutput(None, tripwire_triggered=True)

    model.will_say("off topic")
    with pytest.raises(InputGuardrailTripwireTriggered):
        run(agent(input_guardrails=[on_topic]), "Help")
    assert owner.summary() == expected_summary(model, CLIENT)
    assert [(row["name"], row["outcome"]) for row in owner.timeline() if row["kind"] == "guardrail"] == [("on_topic", "denied")]


def test_a_tool_that_ends_the_run_interrupts_the_one_beside_it(owner, model, agent):
    started = asyncio.Event()

    @function_tool(failure_error_function=None)
    async def crash() -> str:
        await started.wait()
        raise RuntimeError

    @function_tool
    async def wait() -> str:
        started.set()
        await asyncio.Future()

    model.will_say([call("c1", "crash"), call("c2", "wait")])
    with pytest.raises(UserError):
        awaited(agent(crash, wait), "Help")
    assert owner.outcomes() == [("c1", "crash", "error"), ("c2", "wait", "interrupted")]


@pytest.mark.parametrize("streams", [False, True])
def test_a_cancelled_run(owner, model, agent, streams):
    client = owner.client()
    deedlog.openai_agents.record(client)
    started = asyncio.Event()

    @function_tool
    async def wait() -> str:
        started.set()
        await asyncio.Future()

    async def cancel():
        run = Runner.run_streamed(agent(wait), "Help") if streams else asyncio.create_task(Runner.run(agent(wait), "Help"))
        await started.wait()
        run.cancel()
        await asyncio.wait([run.run_loop_task if streams else run])

    model.will_say([call("c1", "wait")])
    asyncio.run(cancel())
    client.close()
    assert (owner.outcomes(), owner.ends()) == ([("c1", "wait", "interrupted")], ["interrupted"])


def test_the_callers_hooks_are_still_called(model, agent):
    called = []

    def noting(name):
        async def hook(*_, **__):
            called.append(name)

        return hook

    names = [name for name in dir(RunHooks.__origin__) if name.startswith("on_")]
    hooks = type("Hooks", (RunHooks.__origin__,), {name: noting(name) for name in names})()
    model.will_say([call("h1", "transfer_to_billing")], [call("c1", "find", order="A")], "done")
    awaited(agent(handoffs=[agent(find, name="Billing")]), "Help", hooks=hooks)
    assert set(called) == set(names)


def test_a_decorated_tool_keeps_its_schema_and_is_counted_once(owner, model, agent):
    @deedlog.tool
    def audit(line: str) -> None:
        pass

    def shell(line: str, timeout: int = 5) -> str:
        """Runs a command.

        Args:
            line: The command.
        """
        audit(line)
        return "ran"

    tool = function_tool(deedlog.tool(details=lambda line, timeout: deedlog.Details(command=line, attrs={"program": "ls"}))(shell))
    assert (tool.description, tool.params_json_schema) == ("Runs a command.", function_tool(shell).params_json_schema)
    model.will_say([call("c1", "shell", line="ls -l", timeout=1)], "done")
    awaited(agent(tool), "List")
    assert [(call["tool"], call["outcome"]) for call in owner.calls()] == [("shell", "ok"), ("audit", "ok")]
    [found] = owner.ledger.json("calls", "--person", owner.name, "--program", "ls", "--text")
    assert (found["call_id"], found["command"]) == ("c1", "ls -l")


@pytest.mark.parametrize("run", [blocking, awaited, streamed])
def test_no_tool_runs_once_the_server_is_down(sole_owner, model, agent, run):
    deedlog.openai_agents.record(sole_owner.client(retry_for=0.05))
    ran = []
    model.will_say(lambda: sole_owner.ledger.stop() or [call("c1", "refund", order="A")])
    for _ in range(2):  # the second time, the model is not even asked
        with pytest.raises(DeedlogError) as failure:
            run(agent(refund_tool(ran)), "Refund")
        assert failure.value.code == "unavailable"
    assert (ran, model.served["model_calls"]) == ([], 1)


@each_way
def test_an_approved_tool_does_not_run_while_the_server_is_down(sole_owner, model, agent, run):
    deedlog.openai_agents.record(sole_owner.client(retry_for=0))
    ran = []
    support = agent(refund_tool(ran, needs_approval=True))
    model.will_say([call("c1", "refund", order="A")])
    state = run(support, "Refund").to_state()
    state.approve(state.get_interruptions()[0])
    sole_owner.ledger.stop()
    with pytest.raises(DeedlogError):
        run(support, state)
    assert ran == []


@each_way
def test_a_lost_result_ends_the_run_so_that_the_model_cannot_repeat_the_call(owner, proxy, model, agent, run):
    deedlog.openai_agents.record(owner.client(proxy.url, retry_for=0))
    proxy.refuse("tool_result")
    model.will_say([call("c1", "find", order="A")])
    with pytest.raises(UnrecordedResultError) as failure:
        run(agent(find), "Help")
    assert (failure.value.output, model.served["model_calls"]) == ("found A", 1)


def test_a_failure_that_an_agent_as_a_tool_swallows_still_ends_the_run(owner, proxy, model, agent):
    deedlog.openai_agents.record(owner.client(proxy.url, retry_for=0))
    proxy.refuse('"c2"')
    ran = []
    model.will_say([call("c1", "ask_clerk", input="Refund A")], [call("c2", "refund", order="A")])
    with pytest.raises(DeedlogError):
        awaited(agent(agent(refund_tool(ran), name="Clerk").as_tool("ask_clerk", "Asks")), "Help")
    assert (ran, model.served["model_calls"]) == ([], 2)


def test_a_background_task_is_recorded_after_the_run_has_ended(owner, model, agent):
    client = owner.client()
    deedlog.openai_agents.record(client)
    has_ended = asyncio.Event()
    tasks = []

    async def later():
        await has_ended.wait()
        deedlog.tool(lambda: "sent", name="notify")()

    @function_tool
    async def start() -> None:
        tasks.append(asyncio.create_task(later()))

    async def main():
        await Runner.run(agent(start), "Help")
        has_ended.set()
        await tasks[0]

    model.will_say([call("c1", "start")], "done")
    asyncio.run(main())
    client.close()
    assert owner.summary() == expected_summary(model, CLIENT, tool_calls=2)
    assert ([call["outcome"] for call in owner.calls()], owner.ends()) == (["ok", "ok"], ["closed"] * 3)


def test_another_version_of_the_sdk_is_refused(owner, monkeypatch):
    pin = f"openai-agents=={agents.__version__}"
    assert f'"{pin}"' in (PACKAGE / "pyproject.toml").read_text()
    monkeypatch.setattr(agents, "__version__", "0.11.0")
    with pytest.raises(DeedlogError, match=f"cannot record openai-agents 0.11.0; install {pin}"):
        deedlog.openai_agents.record(owner.client())
