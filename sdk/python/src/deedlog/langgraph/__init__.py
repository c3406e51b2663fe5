"""Records the invocations of a LangGraph graph.

graph = deedlog.langgraph.record(builder.compile())
"""

from typing import Any, TypeVar

from langgraph.pregel import Pregel

from .._client import AsyncClient, Client
from .._errors import DeedlogError
from ._graph import recording_class

__all__ = ["record"]

_Graph = TypeVar("_Graph", bound=Pregel[Any, Any, Any, Any])


def record(graph: _Graph, client: Client | AsyncClient | None = None) -> _Graph:
    """Returns a copy of a compiled graph that records each invocation, with its subgraphs.

    A tool runs only once its call is durable, and otherwise the invocation raises `DeedlogError`.
    The client is by default that of DEEDLOG_SERVER and DEEDLOG_TOKEN.
    """
    if not isinstance(graph, Pregel):
        raise DeedlogError("record needs a compiled graph, such as builder.compile() returns")
    recorded = graph.copy()
    recorded.__class__ = recording_class(type(graph), client or Client())
    return recorded
