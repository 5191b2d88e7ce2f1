"""Running a compiled graph as a subgraph, so that the team's thread keeps its progress."""

import threading
from dataclasses import replace
from typing import Any

from langchain_core.runnables import RunnableConfig
from langgraph.errors import GraphBubbleUp, ParentCommand, is_invalid_resume
from langgraph.graph.state import CompiledStateGraph
from langgraph.pregel import Pregel
from pydantic import PydanticUserError

from surefoot.common.concurrency import Runner
from surefoot.internals.graph import runtime_of, with_runtime
from surefoot.reliability.errors import diagnose
from surefoot.serving.settings import AgentSettings
from surefoot.supervisor.outside.report import reported
from surefoot.supervisor.outside.task import Outcome, Task

Graph = Pregel[Any, Any, Any, Any]


async def run_graph(graph: Graph, task: Task, runner: Runner, config: RunnableConfig) -> Outcome:
    start = {"messages": [*task.earlier, task.message]}
    state: dict[str, Any] = {}
    given_up, failure = threading.Event(), None

    def follow() -> None:
        parts: Any = graph.stream(start, config, context=context, stream_mode=["values", "updates"])
        for mode, values in parts:
            state.update(values if mode == "values" and isinstance(values, dict) else {})
            if given_up.is_set():  # a thread cannot be cancelled, but it need not take another step
                return

    async def afollow() -> None:
        async for values in graph.astream(start, config, context=context, stream_mode="values"):
            state.update(values if isinstance(values, dict) else {})

    try:
        config, context = _apart(graph, config)
        await runner.call(None if _is_async(graph) else follow, afollow, deadline=task.timeout)
    except ParentCommand:
        failure = "it tried to go to a node of the graph around it"
    except Exception as error:
        if isinstance(error, GraphBubbleUp) or is_invalid_resume(error):
            raise
        failure = diagnose(error).message
    finally:
        given_up.set()
    # A state graph streams its input before its first node, but an entrypoint only its result.
    started = bool(state) or not isinstance(graph, CompiledStateGraph)
    return Outcome(reported(dict(state), task), failure, started)


def _is_async(graph: object) -> bool:
    """Whether one of its nodes or tools, at any depth, has only an async form."""
    nodes = graph.nodes.values() if isinstance(graph, Pregel) else ()
    parts = [p for n in nodes for p in (n.bound, *getattr(n.bound, "tools_by_name", {}).values())]
    return any(getattr(part, "func", ...) is None or _is_async(part) for part in parts)


def _apart(graph: Graph, config: RunnableConfig) -> tuple[RunnableConfig, Any]:
    """The config and the context of the run. The team's settings are not the member's.

    It does get the user, and the values that an assistant or a caller has added for its tools.
    """
    runtime = runtime_of(config)
    assert runtime, "a tool runs within a graph"
    context, ours = runtime.context, set[str]()
    if isinstance(settings := context, AgentSettings):
        ours = type(settings).model_fields.keys() - settings.added_fields()
        added = {name: value for name, value in settings if name not in ours}
        context = _fitted(added, graph)
    elif context is None:
        context = _fitted({}, graph)  # its defaults, as a server would give it
    store = runtime.store if graph.store is None else graph.store
    config = with_runtime(config, replace(runtime, context=None, store=store), {})
    config["configurable"] = {k: v for k, v in config["configurable"].items() if k not in ours}
    config.pop("recursion_limit", None)  # the graph may have its own
    return config, context


def _fitted(values: dict[str, Any], graph: Graph) -> dict[str, Any] | None:
    """Those that the graph's `context_schema` takes, unless it needs others."""
    try:
        schema = graph.get_context_jsonschema()
    except PydanticUserError:  # it holds objects, which no JSON value can stand for
        return None
    if schema is None:
        return values or None
    if not values.keys() >= set(schema.get("required", ())):
        return None
    takes_any = schema.get("additionalProperties")
    return {k: v for k, v in values.items() if takes_any or k in schema.get("properties", {})}
