"""Records what an AI agent does in a deedlog server.

    @deedlog.tool
    def refund(order: int) -> str: ...

    with deedlog.Client().open_run(session="s1") as run:
        run.add(deedlog.Step("prompt", input="Refund order 7"))
        refund(7)  # is durable in the ledger first, or does not run

`deedlog.openai_agents` and `deedlog.langgraph` record those frameworks. The manual is docs/reference/python.md.
"""

from ._client import AsyncClient, Client
from ._errors import DeedlogError, UnrecordedResultError
from ._invocation import Details, call_id
from ._reading import Capsule
from ._recording import context
from ._replies import Receipt
from ._run import AsyncRun, Run
from ._step import Event, Step
from ._tool import tool

__all__ = [
    "AsyncClient",
    "AsyncRun",
    "Capsule",
    "Client",
    "DeedlogError",
    "Details",
    "Event",
    "Receipt",
    "Run",
    "Step",
    "UnrecordedResultError",
    "call_id",
    "context",
    "tool",
]
