"""A graph of your own, or an assistant on another deployment, as a member of an `Agent`'s team."""

from collections.abc import Sequence
from typing import Any

from langgraph.graph import StateGraph
from langgraph.pregel import Pregel
from langgraph.pregel.remote import RemoteGraph

from surefoot.supervisor.outside.member import MAX_TIMEOUT, OutsideMember
from surefoot.supervisor.outside.registry import OutsideGraph, usable
from surefoot.supervisor.roster import Intent


class OutsideAgent:
    """Wrap a graph in this to say more about it than its name. `agents` also takes it bare."""

    def __init__(
        self,
        graph: OutsideGraph,
        name: str | None = None,
        description: str = "",
        *,
        intents: Sequence[str | dict[str, Any]] = (),
        timeout: float | None = None,
    ) -> None:
        """The supervisor routes by `description`. `timeout` is in seconds."""
        if isinstance(intents, str):
            raise ValueError("intents: expected a list")
        if timeout is not None and not (
            type(timeout) in (int, float) and 0 < timeout <= MAX_TIMEOUT
        ):
            raise ValueError(f"timeout: expected seconds, up to {MAX_TIMEOUT}, got {timeout!r}")
        self.graph = ready = usable(graph)
        if isinstance(ready, Pregel) and (
            ready.interrupt_before_nodes or ready.interrupt_after_nodes
        ):
            raise ValueError(
                f"the graph {ready.name!r} has a breakpoint, from which an Agent cannot resume. "
                "Call interrupt() in a node, in place of interrupt_before or interrupt_after."
            )
        self.name = name or ready.get_name()
        self.description = description or _tools_of(ready)
        self._member = OutsideMember(
            self.name,
            self.description,
            intents=[Intent.model_validate(intent) for intent in intents],
            load=lambda: ready,
            timeout=timeout,
        )


def wrapped(given: Any) -> Any:
    """Anything but a graph is returned as it is."""
    is_graph = isinstance(given, Pregel | RemoteGraph | StateGraph)
    return OutsideAgent(given) if is_graph else given


def refuse_unnamed(names: Sequence[str]) -> None:
    """One graph may go by LangGraph's default name, but two could not be told apart."""
    if names.count("LangGraph") > 1:
        raise ValueError(
            "several graphs have no name: use compile(name=...), or OutsideAgent(graph, name)"
        )


def _tools_of(graph: OutsideGraph) -> str:
    """A graph has no description, but the names of its tools say something."""
    nodes = graph.nodes.values() if isinstance(graph, Pregel) else ()
    names = [name for node in nodes for name in getattr(node.bound, "tools_by_name", ())]
    return f"An agent with the tools {', '.join(names)}." if names else ""
