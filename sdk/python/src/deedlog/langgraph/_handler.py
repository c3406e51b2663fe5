"""The callbacks by which LangChain tells the recorder what happens.

They are not coroutines: where a blocking tool runs, LangChain logs a coroutine's exception and starts the tool all the
same. An async graph calls them on a thread of its loop's executor.
"""

from collections.abc import Sequence
from typing import Any
from uuid import UUID

from langchain_core.callbacks import BaseCallbackHandler
from langchain_core.documents import Document
from langchain_core.messages import AIMessage, BaseMessage, ToolMessage
from langchain_core.outputs import ChatGeneration, LLMResult
from langgraph.errors import GraphBubbleUp, GraphInterrupt

from .._call import ToolCall
from .._errors import DeedlogError, describe, not_run, status_of, unrecorded
from .._jobs import Job
from .._recording import ModelCall, clear_id, clear_name, subagent, subagent_start
from .._retry import random_id
from .._step import Step
from ._messages import as_content
from ._recorder import Recorder, interrupts_in
from ._tree import Branch, is_node


class Handler(BaseCallbackHandler):
    raise_error = True  # otherwise LangChain only logs that a call was not recorded, and runs the tool

    def __init__(self, recorder: Recorder) -> None:
        self.recorder = recorder
        self._tree = recorder.tree

    def on_chain_start(self, serialized: Any, inputs: Any, *, run_id: UUID, **run: Any) -> None:
        branch = self._add_branch(run_id, run.get("name"), run)
        branch.input = inputs
        branch.is_node = is_node(run.get("tags"))
        if not branch.is_node:
            return
        self.recorder.writer.check()  # an earlier node may have swallowed a failure
        steps = []
        subgraph = self._tree.new_subgraph_of(branch)
        if subgraph is not None:
            steps += subagent_start(str(subgraph.subagent), subgraph.parent.agent if subgraph.parent else None, subgraph.input)
        self._record(*steps, *self.recorder.node_starts(branch, inputs))

    def on_chain_end(self, outputs: Any, *, run_id: UUID, **_: Any) -> None:
        branch = self._tree.remove(run_id)
        if branch is not None and branch.subagent:
            self._record(subagent(branch.subagent, "ended"))
        elif branch is not None and branch.is_node:
            for job in self.recorder.node_ends(branch, outputs):
                job.wait()

    def on_chain_error(self, error: BaseException, *, run_id: UUID, **_: Any) -> None:
        branch = self._tree.remove(run_id)
        if branch is None:
            return
        steps = []
        status = "ended" if isinstance(error, GraphBubbleUp) else status_of(error)
        if isinstance(error, GraphInterrupt):
            status = "paused"
            for interrupt in self.recorder.new_interrupts(interrupts_in(error)):
                steps.append(Step("approval", name="interrupt", status="pending", agent=branch.agent, input=interrupt.value))
        if branch.subagent:
            steps.append(subagent(branch.subagent, status))
        self._record_later(*steps)

    def on_chat_model_start(self, serialized: Any, messages: list[list[BaseMessage]], *, run_id: UUID, **run: Any) -> None:
        self._model_starts(run_id, [as_content(message) for prompt in messages for message in prompt], run)

    def on_llm_start(self, serialized: Any, prompts: list[str], *, run_id: UUID, **run: Any) -> None:
        self._model_starts(run_id, "\n".join(prompts), run)

    def on_llm_end(self, response: LLMResult, *, run_id: UUID, **_: Any) -> None:
        call = self.recorder.model_calls.pop(run_id, None)
        if call is None:
            return
        choices = [choice for choices in response.generations for choice in choices]
        output = [as_content(choice.message) if isinstance(choice, ChatGeneration) else choice.text for choice in choices]
        reply = choices[0].message if choices and isinstance(choices[0], ChatGeneration) else None
        if not isinstance(reply, AIMessage):
            self._record(call.answered(output))
            return
        self.recorder.model_asks(reply.tool_calls)
        if _is_from_cache(reply):
            self._record(Step("other", name="cached_reply", agent=call.agent, input=call.input, output=output))
            return
        self._record(call.answered(output, **_counts_of(reply)), *self._calls_ended_in(reply, call.agent))

    def on_llm_error(self, error: BaseException, *, run_id: UUID, **_: Any) -> None:
        call = self.recorder.model_calls.pop(run_id, None)
        if call is not None:
            self._record_later(call.failed(error))

    def on_tool_start(self, serialized: dict[str, Any], input_str: str, *, run_id: UUID, **run: Any) -> None:
        name = serialized["name"]
        input = input_str if run.get("inputs") is None else run["inputs"]
        branch = self._add_branch(run_id, name, run)
        try:
            branch.call = self.recorder.open_call(name, input, run.get("tool_call_id"), branch.agent, branch.task)
            branch.call.begin(input).wait()
        except DeedlogError as error:
            raise not_run(name, error) from None

    def on_tool_end(self, output: Any, *, run_id: UUID, **_: Any) -> None:
        branch = self._tree.remove(run_id)
        if branch is None or branch.call is None:
            return
        has_failed = isinstance(output, ToolMessage) and output.status == "error"
        content = output.content if isinstance(output, ToolMessage) else output
        _wait_for_result(branch.call, self.recorder.call_returns(branch.call, "error" if has_failed else "ok", content), output, None)

    def on_tool_error(self, error: BaseException, *, run_id: UUID, **_: Any) -> None:
        branch = self._tree.remove(run_id)
        if branch is not None and branch.call is not None:
            _wait_for_result(branch.call, branch.call.end(error, describe(error)), None, error)

    def on_retriever_start(self, serialized: Any, query: str, *, run_id: UUID, **run: Any) -> None:
        self._add_branch(run_id, run.get("name"), run).input = query

    def on_retriever_end(self, documents: Sequence[Document], *, run_id: UUID, **_: Any) -> None:
        self._retriever_ends(run_id, "ok", [document.page_content for document in documents])

    def on_retriever_error(self, error: BaseException, *, run_id: UUID, **_: Any) -> None:
        self._retriever_ends(run_id, status_of(error), describe(error))

    def _add_branch(self, run_id: UUID, name: str | None, run: dict[str, Any]) -> Branch:
        return self._tree.add(run_id, run.get("parent_run_id"), name or "", run.get("metadata"))

    def _model_starts(self, run_id: UUID, input: object, run: dict[str, Any]) -> None:
        self.recorder.writer.check()
        parent = self._tree.get(run.get("parent_run_id"))
        parameters = run.get("invocation_params") or {}
        model = (run.get("metadata") or {}).get("ls_model_name") or parameters.get("model") or parameters.get("model_name")
        self.recorder.model_calls[run_id] = ModelCall(model, parent.agent if parent else None, input)

    def _calls_ended_in(self, reply: AIMessage, agent: str | None) -> list[Step]:
        """Returns the calls that no tool here will run: those that are not valid JSON, and those that the provider ran."""
        steps = []
        for invalid in reply.invalid_tool_calls:
            call = ToolCall(self.recorder, clear_name(invalid["name"]), clear_id(invalid["id"] or random_id()), agent)
            steps += [call.step("tool_call", input=invalid["args"]), call.step("tool_result", status="error", attrs={"not_run": True})]
        for block in reply.content_blocks:
            if block["type"] == "server_tool_call":
                call = ToolCall(self.recorder, clear_name(block.get("name")), clear_id(block.get("id") or random_id()), agent)
                steps.append(call.step("tool_call", input=block.get("args")))
            elif block["type"] == "server_tool_result":
                status = {"success": "ok", "error": "error"}.get(block.get("status", ""))
                call_id = clear_id(block.get("tool_call_id"))
                steps.append(Step("tool_result", call_id=call_id, agent=agent, status=status, attrs={"hosted": True}, output=block))
        return steps

    def _retriever_ends(self, run_id: UUID, status: str, output: object) -> None:
        branch = self._tree.remove(run_id)
        if branch is not None:
            self._record(
                Step("retrieval", name=clear_name(branch.name), agent=branch.agent, status=status, input=branch.input, output=output)
            )

    def _record(self, *steps: Step) -> None:
        self.recorder.recording.add(*steps).wait()

    def _record_later(self, *steps: Step) -> None:
        """Does not put a failure of its own in the place of an error that is on its way up. The next `check` raises that."""
        self.recorder.recording.add(*steps).detach()


def _wait_for_result(call: ToolCall, job: Job[None], output: object, error: BaseException | None) -> None:
    try:
        job.wait()
    except DeedlogError as cause:
        raise unrecorded(call.name, cause, output, error) from None


def _is_from_cache(reply: AIMessage) -> bool:
    """LangChain marks a reply from its own cache, for which no model was called, only by this member."""
    return reply.usage_metadata is not None and reply.usage_metadata.get("total_cost") == 0


def _counts_of(reply: AIMessage) -> dict[str, object]:
    """LangChain counts the cached tokens among the input, for every provider."""
    response_id = reply.response_metadata.get("id")
    attrs: dict[str, object] = {"response_id": clear_id(response_id) if response_id else None}
    usage = reply.usage_metadata
    if usage is not None:
        attrs.update(input_tokens=usage.get("input_tokens"), output_tokens=usage.get("output_tokens"))
        details: dict[str, Any] = dict(usage.get("input_token_details") or {})
        for detail, count in details.items():
            # A service tier may stand in front, as in "priority_cache_read".
            for kind in ("cache_read", "cache_creation"):
                if detail.endswith(kind):
                    attrs[f"{kind}_tokens"] = count
        # Where Anthropic splits what it has cached by its lifetime, LangChain gives 0 as the whole.
        by_lifetime = sum(count or 0 for detail, count in details.items() if detail.startswith("ephemeral_"))
        if by_lifetime:
            attrs["cache_creation_tokens"] = by_lifetime
    return attrs
