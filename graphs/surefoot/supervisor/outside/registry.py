"""The graphs that `SUREFOOT_AGENTS` names. Each is loaded when it is first needed."""

from functools import lru_cache
from typing import Any

import httpx
from langgraph.graph import StateGraph
from langgraph.graph.state import CompiledStateGraph
from langgraph.pregel import Pregel
from langgraph.pregel.remote import RemoteGraph
from langgraph_sdk.client import SyncLangGraphClient

from surefoot.common.concurrency import ASYNC, Deadline
from surefoot.common.text import did_you_mean
from surefoot.environment import read_environment
from surefoot.environment.redaction import redact
from surefoot.environment.variables import agent_key
from surefoot.supervisor.outside.remote import Client
from surefoot.tools.imported import resolve_path

OutsideGraph = Pregel[Any, Any, Any, Any] | RemoteGraph

_CHECK_SECONDS = 10


def graph_names() -> list[str]:
    return [name for name, _ in read_environment().surefoot_agents]


def known_graph(name: str) -> str:
    if name not in (names := graph_names()):
        has = f"it has {', '.join(names)}" if names else "it is not set"
        # The value is not quoted, since it may be a URL with a key in it.
        raise ValueError(f"expected a name from SUREFOOT_AGENTS; {has}.{did_you_mean(name, names)}")
    return name


def named_graph(name: str) -> OutsideGraph:
    """This may import a module, so do not call it on the event loop."""
    place = dict(read_environment().surefoot_agents)[known_graph(name)]
    if "://" in place:
        return _remote(place, agent_key(name))
    try:
        return usable(resolve_path(place))
    except Exception as error:
        cause = redact(f"{type(error).__name__}: {error}")
    raise ValueError(f"SUREFOOT_AGENTS: cannot load {name} ({cause})")


def usable(given: Any) -> OutsideGraph:
    """The graph, ready to run within a team. An `Agent` stands for its graph."""
    graph = given.compile() if isinstance(given, StateGraph) else getattr(given, "graph", given)
    if isinstance(graph, RemoteGraph):
        if not (graph.client or graph.sync_client):
            raise ValueError(f"the RemoteGraph {graph.name!r} has neither a url nor a client")
        return graph
    if not isinstance(graph, Pregel):
        raise TypeError(f"expected a compiled graph or a RemoteGraph, not {type(given).__name__}")
    if isinstance(graph, CompiledStateGraph) and "messages" not in graph.channels:
        raise ValueError(
            f"the graph {graph.name!r} has no `messages` in its state, where a member gets its "
            "task and leaves its answer"
        )
    # The team's checkpointer keeps its progress, apart for each consultation.
    return graph if graph.checkpointer is None else graph.copy({"checkpointer": None})


async def check_graph(name: str) -> str | None:
    """Its problem, if it has one. Nothing is run."""
    try:
        graph = await ASYNC.call(lambda: named_graph(name))
    except ValueError as error:
        return str(error)
    if isinstance(graph, RemoteGraph):
        client = Client(graph, ASYNC, Deadline(_CHECK_SECONDS))
        try:
            await client.find_assistant()
        except Exception as error:
            return client.describe(error)
    return None


@lru_cache(maxsize=64)
def _remote(place: str, key: str | None) -> RemoteGraph:
    """The SDK's own client would spend eight seconds on a server that is down."""
    url, _, assistant = place.rpartition("/assistants/")
    http = httpx.Client(
        base_url=url,
        headers={"x-api-key": key} if key else {},
        transport=httpx.HTTPTransport(retries=2),  # of connecting only, so nothing is sent twice
        timeout=httpx.Timeout(300, connect=5),
    )
    return RemoteGraph(assistant, sync_client=SyncLangGraphClient(http))
