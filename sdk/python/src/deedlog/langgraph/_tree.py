"""Follows LangChain's tree of runs, to tell in which subgraph and task each one is."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any
from uuid import UUID

from .._recording import clear_name
from ._call import GraphCall


@dataclass
class Branch:
    """A graph, a node, a tool or any other runnable that is under way."""

    name: str
    parent: "Branch | None"
    task: str
    input: object = field(default=None, repr=False)
    is_node: bool = False
    subagent: str | None = None
    """Its name, once it is found to be a subgraph."""
    call: GraphCall | None = None

    @property
    def agent(self) -> str | None:
        return self.subagent or (self.parent.agent if self.parent else None)

    def name_as_subagent(self) -> str:
        """A graph that has no name goes by that of the node or the tool that runs it."""
        return clear_name(self.parent.name if self.name == "LangGraph" and self.parent else self.name)


class Tree:
    def __init__(self) -> None:
        self._branches: dict[UUID, Branch] = {}
        self._root: Branch | None = None

    def get(self, run_id: UUID | None) -> Branch | None:
        return self._branches.get(run_id) if run_id else None

    def add(self, run_id: UUID, parent_id: UUID | None, name: str, metadata: Mapping[str, Any] | None) -> Branch:
        branch = Branch(name, self.get(parent_id), task_of(metadata))
        self._branches[run_id] = branch
        self._root = self._root or branch
        return branch

    def remove(self, run_id: UUID) -> Branch | None:
        return self._branches.pop(run_id, None)

    def new_subgraph_of(self, node: Branch) -> Branch | None:
        """Returns the graph of a node, if that is a subgraph and this is the first node that shows it."""
        graph = node.parent
        if graph is None or graph is self._root or graph.subagent is not None:
            return None
        graph.subagent = graph.name_as_subagent()
        return graph


def task_of(metadata: Mapping[str, Any] | None) -> str:
    return str((metadata or {}).get("langgraph_checkpoint_ns", ""))


def is_node(tags: Sequence[str] | None) -> bool:
    """Only a node's own run has this tag. The `@task` of the functional API has none."""
    return any(tag.startswith("graph:step:") for tag in tags or ())
