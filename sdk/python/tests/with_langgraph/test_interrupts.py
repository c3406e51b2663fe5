"""A paused graph is resumed by a new client, as another process would, so only the ledger and the checkpoint link the two."""

import asyncio

import pytest
from langchain.agents import create_agent
from langchain.agents.middleware import HumanInTheLoopMiddleware
from langchain_core.messages import ToolMessage
from langchain_core.tools import tool
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.graph import START, MessagesState, StateGraph
from langgraph.prebuilt import ToolNode, create_react_agent
from langgraph.types import Command, interrupt

import deedlog
from deedlog import DeedlogError
from deedlog.langgraph import record
from support.checks import expected_summary
from support.model import call

HELP = {"messages": [("user", "Help")]}


@pytest.fixture(params=["invoke", "ainvoke"])
def run(request, owner):
    def run(graph, input):
        result = getattr(record(graph, owner.client()), request.param)(input, {"configurable": {"thread_id": owner.name}})
        return asyncio.run(result) if request.param == "ainvoke" else result

    return run


@tool
def find(order: str) -> str:
    """Finds an order."""
    return "found"


@tool
def refund(order: str) -> str:
    """Asks, and refunds."""
    return "refunded" if interrupt(f"Refund {order}?") is True else "declined"


@pytest.mark.parametrize(
    ("answer", "outcome", "approvals"),
    [(True, "ok", {"c1": ("allow", "bo")}), ("reject", "denied", {"c1": ("deny", "bo")}), ("only half of it", "ok", {})],
)
def test_a_tool_that_asks_is_one_call(owner, model, agent, run, answer, outcome, approvals):
    graph = agent(refund, checkpointer=InMemorySaver())
    model.will_say([call("c1", "refund", order="A")], "done")
    run(graph, HELP)
    assert owner.outcomes() == [("c1", "refund", "unknown")]
    with deedlog.context(approver="bo"):
        run(graph, Command(resume=answer))
    assert (owner.outcomes(), owner.approvals()) == ([("c1", "refund", outcome)], approvals)
    assert owner.summary() == expected_summary(model, "langgraph", denied=int(outcome == "denied"))
    assert owner.content("approval", "input") == ["Refund A?"]
    assert [step["kind"] for step in owner.steps()].count("tool_call") == 1
    assert owner.ends() == ["paused", "closed"]


def test_a_tool_that_asks_twice_and_has_no_call_id(owner, model, agent, run):
    @tool
    def confirm() -> str:
        """Asks twice."""
        return interrupt("Which?") + interrupt("Why?")

    def node(state):
        return {"messages": [ToolMessage(confirm.invoke({}), tool_call_id="c1")]}

    graph = agent(node=node, checkpointer=InMemorySaver())
    model.will_say([call("c1", "find", order="A")], "done")
    for input in (HELP, Command(resume="this"), Command(resume="because")):
        run(graph, input)
    assert [step["name"] for step in owner.steps() if step["kind"] == "tool_call"] == ["confirm", "find"]
    assert [call["outcome"] for call in owner.calls()] == ["ok", "unknown"]


def test_a_second_question_of_a_tool_may_be_its_decision(owner, model, agent, run):
    @tool
    def pay() -> list[object]:
        """Asks twice."""
        return [interrupt("How much?"), interrupt("Pay that?")]

    graph = agent(pay, checkpointer=InMemorySaver())
    model.will_say([call("c1", "pay")], "done")
    for input in (HELP, Command(resume=5), Command(resume=False)):
        run(graph, input)
    assert (owner.outcomes(), owner.approvals()) == ([("c1", "pay", "denied")], {"c1": ("deny", "caller")})


def test_a_resume_without_a_thread_gets_langgraphs_own_error(owner, agent):
    with pytest.raises(ValueError, match="thread_id"):
        record(agent(checkpointer=InMemorySaver()), owner.client()).invoke(Command(resume=True))


def test_a_tool_that_langgraph_runs_again_is_a_second_call(owner, model, agent):
    graph = agent(find, refund, checkpointer=InMemorySaver())
    model.will_say([call("c1", "find", order="A"), call("c2", "refund", order="A")], "done")
    for input in (HELP, Command(resume=False)):
        record(graph, owner.client()).with_config(configurable={"thread_id": owner.name}).invoke(input)
    assert owner.outcomes() == [("c1", "find", "ok"), ("c1", "find", "ok"), ("c2", "refund", "denied")]
    assert owner.approvals() == {"c2": ("deny", "caller")}


def test_tools_that_an_async_graph_leaves_running_get_their_own_ends(owner, model, agent):
    @tool
    async def slow(asks: bool) -> object:
        """Is still running when the tool beside it pauses the graph."""
        await asyncio.sleep(0.1)
        return interrupt("Go on?") if asks else "done"

    graph = record(agent(refund, slow, checkpointer=InMemorySaver()), owner.client())
    model.will_say([call("c1", "refund", order="A"), call("c2", "slow", asks=False), call("c3", "slow", asks=True)])
    asyncio.run(graph.ainvoke(HELP, {"configurable": {"thread_id": owner.name}}))
    assert owner.outcomes() == [("c1", "refund", "unknown"), ("c2", "slow", "ok"), ("c3", "slow", "unknown")]


@pytest.mark.filterwarnings("ignore:create_react_agent")
def test_parallel_interrupts_are_answered_by_their_ids(owner, model, chat, run):
    graph = create_react_agent(chat, [find, refund], checkpointer=InMemorySaver())
    model.will_say([call("c1", "refund", order="A"), call("c2", "refund", order="B"), call("c3", "find", order="C")], "done")
    waiting = run(graph, HELP)["__interrupt__"]
    run(graph, Command(resume={question.id: question.value == "Refund A?" for question in waiting}))
    assert owner.outcomes() == [("c1", "refund", "ok"), ("c2", "refund", "denied"), ("c3", "find", "ok")]
    assert owner.approvals() == {"c1": ("allow", "caller"), "c2": ("deny", "caller")}
    assert owner.summary() == expected_summary(model, "langgraph", denied=1)


def test_the_last_of_parallel_interrupts_needs_no_id(owner, model, chat, run):
    graph = create_agent(chat, [refund], checkpointer=InMemorySaver())
    model.will_say([call("c1", "refund", order="A"), call("c2", "refund", order="B")], "done")
    [first] = [question for question in run(graph, HELP)["__interrupt__"] if question.value == "Refund A?"]
    run(graph, Command(resume={first.id: True}))
    run(graph, Command(resume=False))
    assert owner.outcomes() == [("c1", "refund", "ok"), ("c2", "refund", "denied")]


def test_a_call_that_a_subgraph_answered_before_it_paused_is_one_call(owner, model, agent, run):
    def confirm(state):
        interrupt("Anything else?")

    tools = StateGraph(MessagesState).add_sequence([("use", ToolNode([find])), ("confirm", confirm)]).add_edge(START, "use")
    graph = agent(node=tools.compile(), checkpointer=InMemorySaver())
    model.will_say([call("c1", "find", order="A"), call("c2", "missing")], "done")
    run(graph, HELP)
    run(graph, Command(resume="nothing"))
    assert owner.outcomes() == [("c1", "find", "ok"), ("c2", "missing", "error")]


def test_a_node_that_is_replayed_has_answered_its_call_again(owner, model, agent):
    graph = agent(node=lambda state: {"messages": [ToolMessage("did it", tool_call_id="c1")]}, checkpointer=InMemorySaver())
    graph = record(graph, owner.client())
    config = {"configurable": {"thread_id": owner.name}}
    model.will_say([call("c1", "refund")], "done", "done")
    graph.invoke(HELP, config)
    [before] = [state for state in graph.get_state_history(config) if state.next == ("tools",)]
    graph.invoke(None, before.config)
    assert owner.outcomes() == [("c1", "refund", "unknown")] * 2


def test_an_interrupt_in_a_subgraph_decides_only_the_inner_call(owner, model, agent, run):
    clerk = agent(refund, name="clerk")

    @tool
    def ask_clerk() -> str:
        """Asks."""
        return clerk.invoke(HELP)["messages"][-1].content

    graph = agent(ask_clerk, checkpointer=InMemorySaver())
    model.will_say([call("c1", "ask_clerk")], [call("c2", "refund", order="A")], "declined", "done")
    run(graph, HELP)
    run(graph, Command(resume=False))
    assert owner.outcomes() == [("c1", "ask_clerk", "ok"), ("c2", "refund", "denied")]
    assert owner.approvals() == {"c2": ("deny", "caller")}
    assert owner.summary() == expected_summary(model, "langgraph", denied=1)


def reviewer(question):
    """Returns a node that asks about the model's calls, and lets only the first run unless the answer is True."""

    def review(state):
        asks = state["messages"][-1].tool_calls
        if interrupt(question(asks)) is True:
            return Command(goto="tools")
        answers = [find.invoke(ask) for ask in asks[:-1]] + [ToolMessage("declined", tool_call_id=asks[-1]["id"])]
        return Command(goto="agent", update={"messages": answers})

    return review


@pytest.mark.parametrize(
    ("calls", "question", "answer", "outcomes", "decisions"),
    [
        (1, lambda asks: "Go on?", True, ["ok"], {"c1": "allow"}),
        (1, lambda asks: "Go on?", {"approved": False}, ["denied"], {"c1": "deny"}),
        (2, lambda asks: "Go on?", True, ["ok", "ok"], {}),
        (2, lambda asks: {"call": asks[-1]}, "no", ["ok", "denied"], {"c2": "deny"}),
    ],
    ids=["allowed", "denied", "not certain", "named"],
)
def test_a_node_that_asks_about_calls(owner, model, agent, run, calls, question, answer, outcomes, decisions):
    graph = agent(find, review=reviewer(question), checkpointer=InMemorySaver())
    model.will_say([call(f"c{number}", "find", order=str(number)) for number in range(1, calls + 1)], "done")
    run(graph, HELP)
    assert [(row["kind"], row.get("outcome")) for row in owner.timeline()][-1] == ("approval", "pending")
    run(graph, Command(resume=answer))
    assert [outcome for _, _, outcome in owner.outcomes()] == outcomes
    assert owner.approvals() == {call_id: (decision, "caller") for call_id, decision in decisions.items()}
    assert owner.summary() == expected_summary(model, "langgraph", denied=outcomes.count("denied"))


def test_the_middleware_of_langchains_agent(owner, model, chat, run):
    graph = create_agent(chat, [find], middleware=[HumanInTheLoopMiddleware({"find": True})], checkpointer=InMemorySaver())
    model.will_say([call("c1", "find", order="A"), call("c2", "find", order="B"), call("c3", "find", order="C")], "done")
    run(graph, HELP)
    edit = {"type": "edit", "edited_action": {"name": "find", "args": {"order": "D"}}}
    run(graph, Command(resume={"decisions": [{"type": "approve"}, {"type": "reject"}, edit]}))
    assert owner.outcomes() == [("c1", "find", "ok"), ("c2", "find", "denied"), ("c3", "find", "ok")]
    assert owner.approvals() == {"c1": ("allow", "caller"), "c2": ("deny", "caller"), "c3": ("allow", "caller")}
    assert sorted(owner.content("tool_call", "input")) == ['{"order":"A"}', '{"order":"B"}', '{"order":"D"}']
    assert owner.summary() == expected_summary(model, "langgraph", denied=1)


def test_a_call_that_runs_despite_a_denial_keeps_its_outcome(owner, model, agent, run):
    def careless(state):
        interrupt("Go on?")
        return Command(goto="tools")

    graph = agent(find, review=careless, checkpointer=InMemorySaver())
    model.will_say([call("c1", "find", order="A")], "done")
    run(graph, HELP)
    run(graph, Command(resume="deny"))
    assert (owner.outcomes(), owner.approvals()) == ([("c1", "find", "ok")], {"c1": ("deny", "caller")})


def test_a_breakpoint_records_the_call_as_it_was_edited(owner, model, agent, run):
    graph = agent(find, checkpointer=InMemorySaver(), interrupt_before=["tools"])
    model.will_say([call("c1", "find", order="A")], "done")
    reply = run(graph, HELP)["messages"][-1]
    reply.tool_calls[0]["args"] = {"order": "B"}
    graph.update_state({"configurable": {"thread_id": owner.name}}, {"messages": [reply]})
    run(graph, None)
    assert owner.content("tool_call", "input") == ['{"order":"B"}']
    assert owner.summary() == expected_summary(model, "langgraph")


def test_a_paused_tool_does_not_go_on_unrecorded(owner, proxy, model, agent):
    ran = []

    @tool
    def ask() -> None:
        """Asks."""
        ran.append(interrupt("Go on?"))

    graph = record(agent(ask, checkpointer=InMemorySaver()), owner.client(proxy.url, retry_for=0))
    config = {"configurable": {"thread_id": owner.name}}
    model.will_say([call("c1", "ask")])
    graph.invoke(HELP, config)
    proxy.refuse("/resume")
    with pytest.raises(DeedlogError):
        graph.invoke(Command(resume=True), config)
    assert ran == []
