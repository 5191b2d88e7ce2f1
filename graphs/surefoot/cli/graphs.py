"""The three graphs and their settings, by name. Each is imported when it is asked for."""

from importlib import import_module
from typing import TYPE_CHECKING, Any, get_args

from surefoot.cli.options import GraphName
from surefoot.cli.output import fail

if TYPE_CHECKING:
    from langgraph.graph.state import CompiledStateGraph

    from surefoot.serving.settings import AgentSettings

DEFAULT_GRAPH: GraphName = "react-reliable"
GRAPH_NAMES: tuple[str, ...] = get_args(GraphName)


def load_graph(name: str, **parts: Any) -> "CompiledStateGraph[Any, Any, Any, Any]":
    """Return a copy of the graph with the `checkpointer` and `store` that a server would supply."""
    graph: CompiledStateGraph[Any, Any, Any, Any] = _module(name, "graph").graph
    return graph.copy(parts)


def settings_of(name: str) -> "type[AgentSettings]":
    settings: type[AgentSettings] = _module(name, "settings").Settings
    return settings


def _module(graph: str, module: str) -> Any:
    if graph not in GRAPH_NAMES:
        fail(f"{graph} is not one of Surefoot's graphs")
    return import_module(f"surefoot.{graph.replace('-', '_')}.{module}")
