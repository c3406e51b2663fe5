"""Reads the state from which a run is resumed, for which the SDK has few public members."""

from typing import Any

from agents import Agent, RunContextWrapper, RunState, ToolApprovalItem

from ._items import Ask, as_items, ask_in, call_id_of, is_hosted_result

# A state has no place for data of ours, but keeps its approvals through `to_json`. No model can call a tool of this name.
_SESSION_NOTE = "deedlog session"


def note_session(context: RunContextWrapper[Any], agent: Agent[Any], session: str) -> None:
    """Lets the run that resumes this one, perhaps in another process, find the session that has its calls."""
    context._approvals.pop(_SESSION_NOTE, None)
    context.approve_tool(ToolApprovalItem(agent=agent, raw_item={"call_id": session}, tool_name=_SESSION_NOTE))


def noted_session(state: RunState[Any]) -> str | None:
    note = state._context._approvals.get(_SESSION_NOTE) if state._context else None
    return note.approved[-1] if note and isinstance(note.approved, list) and note.approved else None


def context_of(state: RunState[Any], given: object) -> RunContextWrapper[Any]:
    """Returns the context whose decisions count. One that is given to the runner replaces the state's."""
    if isinstance(given, RunContextWrapper):
        return given
    if given is None and state._context is not None:
        return state._context
    return RunContextWrapper(given)


def agent_of(state: RunState[Any], starting_agent: Agent[Any]) -> Agent[Any]:
    return state._current_agent or starting_agent


def waiting_calls(state: RunState[Any], agent: Agent[Any]) -> list[Ask]:
    """Returns the calls of the model's last reply that have no output yet."""
    if not state._model_responses or not state.get_interruptions():
        return []
    answered: set[str] = set()
    for run_item in state._generated_items:
        [item] = as_items([run_item.raw_item])
        is_hosted_denial = item.get("type") == "mcp_approval_response" and not item.get("approve")
        if run_item.type == "tool_call_output_item" or is_hosted_denial:
            answered.add(call_id_of(item))
        elif run_item.type == "tool_call_item":
            answered.discard(call_id_of(item))  # some providers use an id again
    reply = as_items(state._model_responses[-1].output)
    answered.update(call_id_of(item) for item in reply if is_hosted_result(item))
    asks = [ask_in(item, agent) for item in reply]
    return [ask for ask in asks if ask is not None and ask.id not in answered]
