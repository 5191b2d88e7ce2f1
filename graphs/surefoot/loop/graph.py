"""The loop's graph: which nodes it has, and the edges between them."""

from collections.abc import Callable, Mapping
from functools import partial
from typing import Any, Literal

from langchain_core.runnables import RunnableConfig
from langgraph.graph import END, START, StateGraph

from surefoot.internals.graph import (
    RunnableCallable,
    coerce_to_runnable,
    runtime_of,
    write_state,
)
from surefoot.loop.agent import agent
from surefoot.loop.approve import approve
from surefoot.loop.ground import ground
from surefoot.loop.hooks import pre_model_hook
from surefoot.loop.reflect import reflect
from surefoot.loop.routes import STRUCTURED, Routes
from surefoot.loop.spec import SpecSource
from surefoot.loop.state import (
    FEATURE_KEYS,
    HOOK_KEYS,
    PRIVATE_KEYS,
    SERVED_KEYS,
    SETTINGS,
    Conversation,
    Keys,
    ReliableState,
    extend_schema,
    turn_start,
)
from surefoot.loop.step import step_node
from surefoot.loop.structured import ResponseFormat, structured_response
from surefoot.loop.tools import tools

Graph = StateGraph[Any, Any, Any, Any]
Version = Literal["v1", "v2"]


def full_loop(
    source: SpecSource, *, context_schema: type[Any] | None = None, own_keys: Keys | None = None
) -> Graph:
    """The loop with every feature's nodes, for a spec that may turn any of them on.

    `own_keys` are further keys, which both the input and the output have.
    """
    keys = {**FEATURE_KEYS, **(own_keys or {})}
    graph = StateGraph(
        extend_schema(ReliableState, keys, "State"),
        context_schema=context_schema,
        input_schema=extend_schema(Conversation, own_keys or {}, "Input"),
        output_schema=extend_schema(Conversation, keys, "Output"),
    )
    add_reliable_loop(graph, source, {**keys, **PRIVATE_KEYS, **SERVED_KEYS})
    return graph


def add_reliable_loop(
    graph: Graph,
    source: SpecSource,
    keys: Keys,
    *,
    has_tools: bool = True,
    hooks: Mapping[str, Any] | None = None,
    response_format: ResponseFormat | None = None,
    version: Version = "v2",
) -> None:
    """Add the loop for the features whose state `keys` are given, private keys included."""
    hooks = hooks or {}
    wanted = {
        "agent": True,
        "approve": SETTINGS in keys,
        "tools": has_tools,
        "reflect": has_tools and "progress" in keys,
        "ground": has_tools and "grounding_score" in keys,
        STRUCTURED: response_format is not None,
    }
    routes = Routes([*(name for name in wanted if wanted[name]), *hooks], version)
    work: dict[str, Callable[..., Any]] = {
        "agent": partial(agent, graph_steps=routes.graph_steps),
        "approve": approve,
        "tools": tools,
        "reflect": reflect,
        "ground": partial(ground, graph_steps=routes.graph_steps),
        STRUCTURED: partial(structured_response, response_format=response_format),  # type: ignore[arg-type]
    }
    if "pre_model_hook" in hooks:
        hook = coerce_to_runnable(hooks["pre_model_hook"], name="hook", trace=False)
        work["pre_model_hook"] = partial(pre_model_hook, hook=hook)
        keys = {**keys, **HOOK_KEYS}

    # The nodes see the private keys. The graph's own schema, and so its output, does not.
    state = extend_schema(graph.state_schema, keys, "LoopState")
    for name in routes.nodes:
        if name == "post_model_hook":
            graph.add_node(name, hooks[name], input_schema=state)
        else:
            graph.add_node(name, step_node(work[name], source, name), input_schema=state)

    def begin_turn(state: Any, config: RunnableConfig) -> str:
        runtime, fresh = runtime_of(config), turn_start(keys, state)
        write_state(
            config, {**fresh, **(source.begin_turn(state, runtime, config) if runtime else {})}
        )
        return routes.to_model

    branch(graph, START, begin_turn, routes.to_model)
    after_reply = [*(["tools"] if has_tools else []), routes.to_grounding, routes.to_end]
    if "pre_model_hook" in hooks:
        graph.add_edge("pre_model_hook", "agent")
    if "post_model_hook" in hooks:
        branch(graph, "agent", routes.after_agent, "post_model_hook", END)
        branch(graph, "post_model_hook", routes.after_hook, *after_reply, routes.to_reflection)
    else:
        approval = ["approve"] if wanted["approve"] else []
        branch(graph, "agent", routes.after_agent, *approval, *after_reply, END)
    if wanted["approve"]:
        branch(graph, "approve", routes.after_reply, "tools", routes.to_reflection)
    if has_tools:
        branch(graph, "tools", routes.after_tools, routes.to_reflection, END)
    if wanted["reflect"]:
        graph.add_edge("reflect", routes.to_model)
    if wanted["ground"]:
        branch(graph, "ground", routes.after_ground, routes.to_model, routes.to_end)


def branch(graph: Graph, source: str, route: Callable[..., Any], *targets: str) -> None:
    # As a runnable with no async form, a route is called in place and not on a pool thread.
    graph.add_conditional_edges(
        source, RunnableCallable(route, trace=False), list(dict.fromkeys(targets))
    )
