"""Each test runs a real graph against the scripted model, and reads the account of a real server."""

import asyncio
import threading
from concurrent.futures import ThreadPoolExecutor
from typing import Annotated, TypedDict

import pytest
from langchain_core.caches import InMemoryCache
from langchain_core.callbacks import BaseCallbackHandler
from langchain_core.documents import Document
from langchain_core.language_models import GenericFakeChatModel
from langchain_core.messages import AIMessage
from langchain_core.retrievers import BaseRetriever
from langchain_core.tools import InjectedToolArg, tool
from langchain_openai import ChatOpenAI
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.func import entrypoint, task
from langgraph.graph import START, MessagesState, StateGraph
from langgraph.prebuilt import ToolNode
from langgraph.types import Command, RetryPolicy
from openai import BadRequestError

import deedlog
from deedlog import DeedlogError, UnrecordedResultError
from deedlog.langgraph import record
from support.checks import check_example, expected_summary
from support.model import FAILURE, call
from support.proxy import PASS

CLIENT = "langgraph"
HELP = {"messages": [("user", "Help")]}


async def read(chunks):
    return [chunk async for chunk in chunks]


WAYS = {
    "invoke": lambda graph, input: graph.invoke(input),
    "ainvoke": lambda graph, input: asyncio.run(graph.ainvoke(input)),
    "stream": lambda graph, input: list(graph.stream(input, stream_mode="messages")),
    "astream": lambda graph, input: asyncio.run(read(graph.astream(input, stream_mode="messages"))),
    "astream_events": lambda graph, input: asyncio.run(read(graph.astream_events(input))),
    "batch": lambda graph, input: graph.with_config(tags=["copied"]).batch([input]),
}
every_way = pytest.mark.parametrize("run", WAYS.values(), ids=WAYS)
both_ways = pytest.mark.parametrize("run", [WAYS["invoke"], WAYS["ainvoke"]], ids=["invoke", "ainvoke"])


@tool
def find(order: str) -> str:
    """Finds an order."""
    if order == "missing":
        raise LookupError("no such order")
    return f"found {order}"


def one_node(node, state=MessagesState, **options):
    return StateGraph(state).add_node("only", node, **options).add_edge(START, "only").compile()


def test_the_example(sole_owner, model):
    check_example("langgraph_refund.py", CLIENT, sole_owner, model)


@every_way
def test_the_account_is_what_the_model_served(owner, proxy, model, agent, run):
    model.will_say([call("c1", "find", order="hidden-order"), call("c2", "find", order="missing")], "hidden-answer")
    with deedlog.context(user="cy"):
        assert "hidden-answer" in str(run(record(agent(find), owner.client(proxy.url)), {"messages": "hidden-prompt"}))

    assert owner.summary() == expected_summary(model, CLIENT, failed=1)
    assert owner.outcomes() == [("c1", "find", "ok"), ("c2", "find", "error")]
    assert {call["on_behalf_of"] for call in owner.calls()} == {"cy"}
    rows = [(row["kind"], row.get("name")) for row in owner.timeline()]
    assert rows == [("prompt", None), ("llm_call", "gpt-4.1"), ("tool_call", "find"), ("tool_call", "find"), ("llm_call", "gpt-4.1")]
    assert owner.content("prompt", "input") == ["hidden-prompt"]
    assert sorted(owner.content("tool_result", "output")) == ["LookupError: no such order", "found hidden-order"]
    assert owner.ends() == ["closed"]
    assert not any(map(proxy.has_seen, ["hidden-order", "hidden-answer", "hidden-prompt", "no such order"]))


def test_history_is_not_counted_again_and_an_id_may_come_again(owner, model, agent):
    model.will_say([call("c1", "find", order="A")], [call("c1", "find", order="A")], "one", "two", "three")
    graph = record(agent(find, checkpointer=InMemorySaver()), owner.client()).with_config(configurable={"thread_id": owner.name})
    graph.invoke({"messages": [("system", "Be brief"), ("user", "first")]})
    history = graph.invoke({"messages": [{"role": "user", "content": "second"}]})["messages"]
    graph.invoke({"messages": [*history, ("user", "third")]})
    assert owner.summary() == expected_summary(model, CLIENT, prompts=3)
    assert owner.content("prompt", "input") == ["first", "second", "third"]
    assert {run["session"] for run in owner.runs()} == {owner.name}


def test_calls_that_overlap_and_share_an_id_keep_apart(owner, model, agent):
    both = threading.Barrier(2, timeout=30)

    @tool
    def meet() -> int:
        """Waits for the other call."""
        return both.wait()

    model.will_say([call("c1", "meet"), call("c1", "meet")], "done")
    record(agent(meet), owner.client()).invoke(HELP)
    assert owner.outcomes() == [("c1", "meet", "ok"), ("c1#2", "meet", "ok")]


def test_invocations_at_the_same_time_keep_apart(owner, model, agent):
    model.will_say(*["done"] * 5)
    record(agent(), owner.client()).batch([HELP] * 5)
    assert owner.summary() == expected_summary(model, CLIENT, sessions=5, prompts=5)


def test_other_callbacks_are_kept_and_cannot_displace_the_record(owner, model, chat):
    seen = []

    class Other(BaseCallbackHandler):
        def on_llm_end(self, response, **_):
            seen.append("model")

        def on_tool_end(self, output, **_):
            seen.append("tool")

    def node(state):
        chat.invoke("Help")
        find.invoke({"order": "A"}, {"callbacks": [Other()]})

    model.will_say("one", "two")
    graph = one_node(node)
    record(graph, owner.client()).invoke(HELP, {"callbacks": [Other()]})
    assert seen == ["model", "tool"]
    assert owner.summary() == expected_summary(model, CLIENT, tool_calls=1)
    graph.invoke(HELP)  # the graph that was given is not recorded
    assert len(owner.runs()) == 1


def test_what_the_reader_of_a_stream_does_is_not_the_graphs(owner, model, agent):
    model.will_say([call("c1", "find", order="A")])
    client = owner.client()
    for _ in record(agent(find), client).stream(HELP):
        find.invoke({"order": "B"})
        break
    client.close()
    assert (owner.summary(), owner.ends()) == (expected_summary(model, CLIENT, tool_calls=0), ["interrupted"])


@both_ways
def test_subgraphs_as_nodes_and_within_tools(owner, model, agent, run):
    client = owner.client()
    clerk = record(agent(find, name="clerk"), client)  # which adds no second record

    @tool
    def ask_clerk(question: str) -> str:
        """Asks."""
        return clerk.invoke({"messages": [("user", question)]})["messages"][-1].content

    model.will_say([call("c1", "ask_clerk", question="Find A")], [call("c2", "find", order="A")], "found", "done")
    run(record(one_node(agent(ask_clerk)), client), HELP)
    assert owner.summary() == expected_summary(model, CLIENT)
    assert [(call["call_id"], call["agent"], call["outcome"]) for call in owner.calls()] == [("c1", "only", "ok"), ("c2", "clerk", "ok")]
    subagents = [(row["name"], row["outcome"], row["depth"]) for row in owner.timeline() if row["kind"] == "subagent"]
    assert subagents == [("only", "started", 1), ("clerk", "started", 2), ("clerk", "ended", 2), ("only", "ended", 1)]


def test_a_recorded_subgraph_on_a_plain_thread_is_recorded_once(owner, model, agent):
    clerk = record(agent(find), owner.client())

    def node(state, config):
        with ThreadPoolExecutor() as pool:
            return pool.submit(clerk.invoke, state, config).result()

    model.will_say([call("c1", "find", order="A")], "done")
    record(one_node(node), owner.client()).invoke(HELP)
    assert owner.summary() == expected_summary(model, CLIENT)


def test_work_that_outlasts_the_invocation_is_recorded(owner, model, chat, agent):
    client = owner.client()
    has_ended = asyncio.Event()
    tasks = []

    @tool
    async def slow() -> str:
        """Is running when the invocation ends."""
        await has_ended.wait()
        await chat.ainvoke("Sum it up")
        await find.ainvoke({"order": "A"})
        await record(agent(find), client).ainvoke(HELP, {"configurable": {"thread_id": owner.name}})
        return "done"

    async def node(state):
        tasks.append(asyncio.create_task(slow.ainvoke({})))

    async def main():
        await record(one_node(node), client).ainvoke(HELP)
        has_ended.set()
        await tasks[0]

    model.will_say("summed up", [call("c1", "find", order="B")], "done")
    asyncio.run(main())
    client.close()
    assert [(call["tool"], call["outcome"]) for call in owner.calls()] == [("slow", "ok"), ("find", "ok"), ("find", "ok")]
    assert owner.summary() == expected_summary(model, CLIENT, sessions=2, prompts=2, tool_calls=3)
    assert set(owner.ends()) == {"closed"}


def test_a_handoff_by_command(owner, model, agent):
    @tool
    def transfer() -> Command:
        """Hands off."""
        return Command(goto="billing", graph=Command.PARENT)

    builder = StateGraph(MessagesState).add_node("triage", agent(transfer)).add_node("billing", agent(find)).add_edge(START, "triage")
    model.will_say([call("h1", "transfer")], [call("c1", "find", order="A")], "done")
    record(builder.compile(), owner.client()).invoke(HELP)
    assert owner.summary() == expected_summary(model, CLIENT)
    assert [(call["agent"], call["outcome"]) for call in owner.calls()] == [("triage", "ok"), ("billing", "ok")]
    assert [row["outcome"] for row in owner.timeline() if row["kind"] == "subagent"] == ["started", "ended"] * 2


def test_the_functional_api(owner, model, chat):
    @task
    def use(ask):
        return find.invoke(ask)

    @entrypoint()
    def workflow(question):
        return [use(ask).result().content for ask in chat.invoke(question).tool_calls]

    model.will_say([call("c1", "find", order="A")])
    assert record(workflow, owner.client()).invoke("Help") == ["found A"]
    assert owner.summary() == expected_summary(model, CLIENT)
    assert [row["kind"] for row in owner.timeline()] == ["prompt", "llm_call", "tool_call"]


def test_a_node_that_calls_tools_and_functions_itself(owner, model, agent):
    @deedlog.tool
    def refund(order, cents=100):
        return "refunded"

    functions = {
        "find": lambda arguments: find.invoke(arguments["order"].lower()),
        "refund": lambda arguments: refund(**arguments),
        "plain": lambda arguments: "did it",
    }

    def node(state):
        asks = reversed(state["messages"][-1].tool_calls)
        return {"messages": [{"role": "tool", "content": functions[ask["name"]](ask["args"]), "tool_call_id": ask["id"]} for ask in asks]}

    model.will_say(
        [call("c1", "find", order="A"), call("c2", "refund", order="A"), call("c3", "plain"), call("c4", "refund", order="B")], "done"
    )
    record(agent(node=node), owner.client()).invoke(HELP)
    assert owner.outcomes() == [("c1", "find", "ok"), ("c2", "refund", "ok"), ("c3", "plain", "unknown"), ("c4", "refund", "ok")]
    assert [call["call_id"] for call in owner.calls() if call["tool"] == "refund"] == ["c4", "c2"]
    assert owner.summary() == expected_summary(model, CLIENT)


@both_ways
def test_a_decorated_tool_keeps_its_schema_and_is_counted_once(owner, model, agent, run):
    def shell(line: str, timeout: int = 5) -> str:
        """Runs a command."""
        return "ran"

    decorated = tool(deedlog.tool(details=lambda line, timeout: deedlog.Details(command=line))(shell))
    assert decorated.tool_call_schema.model_json_schema() == tool(shell).tool_call_schema.model_json_schema()
    model.will_say([call("c1", "shell", line="ls -l")], "done")
    run(record(agent(decorated), owner.client()), HELP)
    calls = owner.ledger.json("calls", "--person", owner.name, "--text")
    assert [(call["call_id"], call["outcome"], call["command"]) for call in calls] == [("c1", "ok", "ls -l")]


def test_what_the_framework_injects_may_change_while_a_call_is_recorded(owner, proxy):
    shared = {"notes": []}
    proxy.rule = lambda request: shared["notes"].append("from another tool") or PASS

    @tool
    @deedlog.tool(details=lambda line, state: deedlog.Details(command=line))
    def shell(line: str, state: Annotated[dict, InjectedToolArg]) -> None:
        """Runs a command."""

    record(one_node(lambda _: shell.invoke({"line": "ls", "state": shared})), owner.client(proxy.url)).invoke(HELP)
    assert [(call["tool"], call["outcome"]) for call in owner.calls()] == [("shell", "ok")]


def test_calls_that_cannot_run_are_errors(owner, model, agent):
    not_json = {**call("c3", "find"), "arguments": "{oops"}
    model.will_say([call("c1", "curl -u ana:secret"), call("c2", "find", wrong=1), not_json], "done")
    record(agent(find), owner.client()).invoke(HELP)
    assert owner.outcomes() == [("c1", "…", "error"), ("c2", "find", "error"), ("c3", "find", "error")]
    assert owner.summary() == expected_summary(model, CLIENT, failed=3)


def test_a_node_that_is_retried_has_called_its_tool_twice(owner):
    orders = ["A", "missing"]

    def node(state):
        find.invoke({"type": "tool_call", "id": "c1", "name": "find", "args": {"order": orders.pop()}})

    retry = RetryPolicy(initial_interval=0, jitter=False, retry_on=LookupError)
    record(one_node(node, retry_policy=retry), owner.client()).invoke(HELP)
    assert [call["outcome"] for call in owner.calls()] == ["error", "ok"]


def test_a_state_without_messages_a_retriever_and_a_providers_tool(owner, model):
    class State(TypedDict):
        question: str

    class Manual(BaseRetriever):
        def _get_relevant_documents(self, query):
            return [Document("Refunds take a day.")]

    def node(state):
        Manual().invoke(state["question"])
        ChatOpenAI(model="gpt-4.1", base_url=model.url, api_key="made-up", use_responses_api=True).invoke("Search")

    model.will_say([{"type": "web_search_call", "id": "w1", "status": "completed", "action": {"type": "search", "query": "refunds"}}])
    record(one_node(node, State), owner.client()).invoke({"question": "How long?"})
    assert owner.summary() == expected_summary(model, CLIENT)
    assert owner.outcomes() == [("w1", "web_search", "ok")]
    assert owner.content("prompt", "input") == ['{"question":"How long?"}']
    assert owner.content("retrieval", "output") == ['["Refunds take a day."]']


@pytest.mark.parametrize("whole", [0, 30])
def test_cached_tokens_that_are_split_by_their_lifetime(owner, whole):
    details = {"cache_read": 5, "cache_creation": whole, "ephemeral_5m_input_tokens": 10, "ephemeral_1h_input_tokens": 20}
    usage = {"input_tokens": 100, "output_tokens": 1, "total_tokens": 101, "input_token_details": details}
    chat = GenericFakeChatModel(messages=iter([AIMessage("done", usage_metadata=usage)]))
    record(one_node(lambda state: {"messages": [chat.invoke("Help")]}), owner.client()).invoke(HELP)
    summary = owner.summary()
    assert (summary["input_tokens"], summary["cache_read_tokens"], summary["cache_creation_tokens"]) == (100, 5, 30)


def test_a_reply_from_langchains_cache_is_no_model_call(owner, model, chat):
    chat.cache = InMemoryCache()
    model.will_say("once")
    record(one_node(lambda state: {"messages": [chat.invoke("Help"), chat.invoke("Help")]}), owner.client()).invoke(HELP)
    assert owner.summary() == expected_summary(model, CLIENT)
    assert owner.timeline()[-1]["name"] == "cached_reply"


@both_ways
def test_a_model_that_fails(owner, model, agent, run):
    model.will_say(FAILURE)
    with pytest.raises(BadRequestError):
        run(record(agent(), owner.client()), HELP)
    assert owner.summary() == expected_summary(model, CLIENT)
    assert (owner.timeline()[-1]["outcome"], owner.ends()) == ("error", ["error"])


def test_a_cancelled_invocation(owner, model, agent):
    client = owner.client()
    started = asyncio.Event()

    @tool
    async def wait() -> str:
        """Waits."""
        started.set()
        await asyncio.Future()

    async def cancel():
        invocation = asyncio.create_task(record(agent(wait), client).ainvoke(HELP))
        await started.wait()
        invocation.cancel()
        await asyncio.wait([invocation])

    model.will_say([call("c1", "wait")])
    asyncio.run(cancel())
    client.close()
    assert (owner.outcomes(), owner.ends()) == ([("c1", "wait", "interrupted")], ["interrupted"])


def refund_tools(ran):
    @tool
    def refund() -> str:
        """Refunds."""
        ran.append("refund")
        return "refunded"

    @tool
    async def refund_later() -> str:
        """Refunds."""
        ran.append("refund_later")
        return "refunded"

    return refund, refund_later


@every_way
def test_no_tool_runs_once_the_server_is_down(sole_owner, model, agent, run):
    """The server goes after the model's reply is recorded, and the node turns each error into a message for the model."""
    ran = []
    refund, refund_later = refund_tools(ran)

    def stop_server(request, execute):
        sole_owner.ledger.stop()
        return execute(request)

    async def stop_server_async(request, execute):
        sole_owner.ledger.stop()
        return await execute(request)

    node = ToolNode([refund, refund_later], handle_tool_errors=True, wrap_tool_call=stop_server, awrap_tool_call=stop_server_async)
    model.will_say([call("c1", "refund"), call("c2", "refund_later")])
    graph = record(agent(node=node), sole_owner.client(retry_for=0.05))
    for _ in range(2):  # the second time, the model is not even asked
        with pytest.raises(DeedlogError) as failure:
            run(graph, HELP)
        assert failure.value.code == "unavailable"
    assert (ran, model.served["model_calls"]) == ([], 1)


@both_ways
def test_a_failure_that_the_last_node_swallows_is_still_raised(owner, proxy, run):
    ran = []

    def node(state):
        with pytest.raises(DeedlogError, match="did not run"):
            refund_tools(ran)[0].invoke({})

    proxy.refuse("tool_call")
    with pytest.raises(DeedlogError):
        run(record(one_node(node), owner.client(proxy.url, retry_for=0)), HELP)
    assert ran == []


def test_a_lost_result_ends_the_invocation(owner, proxy, model, agent):
    proxy.refuse("tool_result")
    model.will_say([call("c1", "find", order="A")])
    with pytest.raises(UnrecordedResultError) as failure:
        record(agent(node=ToolNode([find])), owner.client(proxy.url, retry_for=0)).invoke(HELP)
    assert (failure.value.output.content, model.served["model_calls"]) == ("found A", 1)
