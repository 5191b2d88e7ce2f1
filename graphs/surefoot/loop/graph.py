"""The nodes and routes of `turn.py`, put together as a LangGraph graph."""

from collections.abc import Sequence
from functools import partial
from typing import Any, Literal

from langchain_core.messages import AnyMessage
from langchain_core.runnables import Runnable, RunnableConfig
from langgraph.graph import END, START
from langgraph.runtime import Runtime
from langgraph.types import Send

from surefoot.common.concurrency import ASYNC, BLOCKING, Runner, run_blocking
from surefoot.common.schemas import Key, Keys, emptied, extend_schema, read, turn_start
from surefoot.internals.graph import (
    RunnableCallable,
    calls_of_task,
    is_retry,
    runtime_of,
    state_of_task,
    tasks_of_node,
    write_state,
)
from surefoot.internals.nodes import Route
from surefoot.loop import display, turn
from surefoot.loop.channels import last_write_wins
from surefoot.loop.checkpoints import mark_step, whole_history
from surefoot.loop.completion import Completion, told_of_answer
from surefoot.loop.guard import Graph
from surefoot.loop.policy import Policy
from surefoot.loop.run import join_run
from surefoot.loop.spans import turn_span
from surefoot.loop.spec import NotTheModelsFault, SpecSource
from surefoot.loop.stages import REFLECTS, Stages, Work
from surefoot.loop.state import ENDED, LOOP_KEYS, MODEL, TO_ROUTE, TURN
from surefoot.loop.step import Step
from surefoot.loop.turn import STRUCTURED, Routes
from surefoot.providers.structured import ResponseFormat
from surefoot.reliability.history import pending_calls

Version = Literal["v1", "v2"]


def keys_for(policies: Sequence[type[Policy]]) -> Keys:
    return LOOP_KEYS | {name: key for policy in policies for name, key in policy.keys.items()}


def nodes_for(policies: Sequence[type[Policy]], *, has_tools: bool = True) -> dict[str, Work]:
    """An agent has `approve`, `reflect` or `ground` only if a policy has the hook that it calls."""

    def needed(hook: str) -> bool:
        return has_tools and any(policy.overrides(hook) for policy in policies)

    wanted: dict[Work, bool] = {
        turn.agent: True,
        turn.approve: needed("before_tools"),
        turn.tools: has_tools,
        turn.reflect: needed("after_tools"),
        turn.ground: needed("check_answer") or any(p.overrides("after_answer") for p in policies),
    }
    return {node.__name__: node for node in wanted if wanted[node]}


def add_loop(
    graph: Graph,
    source: SpecSource,
    nodes: dict[str, Work],
    keys: Keys,
    *,
    response_format: ResponseFormat | None = None,
    post_model_hook: Any = None,
    version: Version = "v2",
    stages: Stages | None = None,
) -> None:
    """Add `nodes` and the edges between them. They see `keys`, which no caller can write."""
    graph.guarded = keys
    stages = stages if stages and stages.nodes else None
    nodes = {**nodes, **(stages.nodes if stages else {})}
    if response_format:
        nodes = {**nodes, STRUCTURED: partial(turn.structured_response, wanted=response_format)}
    if "pre_model_hook" in nodes:
        keys = {**keys, "llm_input_messages": Key(list[AnyMessage])}
    routes = Routes([*nodes, *([] if post_model_hook is None else ["post_model_hook"])])
    completion = Completion(routes, stages.after_agent if stages else ())
    schema = extend_schema(graph.state_schema, keys, "LoopState")
    for name, work in nodes.items():
        after_end = name == "tools" or bool(stages and name in stages.after_agent)
        node = _node(name, completion.around(name, work), source, routes, after_end)
        graph.add_node(name, node, input_schema=schema)
    if post_model_hook is not None:
        graph.add_node("post_model_hook", told_of_answer(post_model_hook), input_schema=schema)
    graph.channels = {key: last_write_wins(channel) for key, channel in graph.channels.items()}

    def begin_turn(state: Any, config: RunnableConfig) -> str:
        turn_span(config)  # before the settings are read, which may fail
        runtime, fresh = runtime_of(config), turn_start(keys, state)
        begun = source.begin_turn(state, runtime, config) if runtime else {}
        if response_format or "structured_response" in keys:  # this turn may end without one
            fresh |= emptied(state, "structured_response")
        write_state(config, {**fresh, **begun})
        target = stages.after(START, state, routes)[0] if stages else routes.to_model
        mark_step(config, target)
        return target

    def branch(node: str, *targets: str) -> None:
        def route(state: Any, config: RunnableConfig) -> str | list[Send]:
            if stages:
                target, reflects = stages.after(node, state, routes)
                if target in stages.before_model and reflects != REFLECTS.read(state):
                    write_state(config, {TURN: {REFLECTS.name: reflects}})
            else:
                target = routes.after(node, state)
            mark_step(config, target)
            if update := completion.on_edge(node, target, state):
                write_state(config, update)
            # In v1 one task runs all the calls, unless another node may have answered some.
            if target == "tools" and (version == "v2" or node != "agent"):
                # Each task reads the state itself, so that no checkpoint holds a copy of it.
                return [Send("tools", [call]) for call in pending_calls(read(state, "messages"))]
            return target

        if node == START or node in routes.nodes:
            ignored = keys.keys() - {TURN, "stop_reason"}
            path = Route(begin_turn) if node == START else Route(route, ignored)
            present = [t for t in dict.fromkeys(targets) if t == END or t in routes.nodes]
            graph.add_conditional_edges(node, path, present)

    if stages:
        for name in (START, *nodes):
            branch(name, *stages.targets(name))
        return
    after_reply = ("approve", "tools", routes.to_grounding, routes.to_end)
    branch(START, routes.to_model)
    branch("agent", *(after_reply if post_model_hook is None else ["post_model_hook"]), END)
    branch("post_model_hook", *after_reply, routes.to_reflection)
    branch("approve", "tools", routes.to_reflection)
    branch("tools", routes.to_reflection, END)
    branch("ground", routes.to_model, routes.to_end)
    for name in nodes.keys() & {"pre_model_hook", "reflect"}:
        graph.add_edge(name, routes.after(name, {}))


def _node(
    name: str, work: Work, source: SpecSource, routes: Routes, runs_after_end: bool
) -> Runnable[Any, Any]:
    """A node that does `work` under the current spec, for sync and async callers alike."""

    async def run(runner: Runner, given: Any, runtime: Runtime[Any], config: RunnableConfig) -> Any:
        turn_span(config)
        state = state_of_task(given, config)
        if not runs_after_end and ENDED.read(state):
            return None  # a tool ended the run, but its sibling's edge led here
        if name == "tools" and not calls_of_task(given) and tasks_of_node(name, config) > 1:
            return None  # a `goto` led here, but each call already has a task of its own
        async with whole_history(runner, config):
            changed = source.retry_turn(state, runtime, config) if is_retry(config) else {}
            state = {**state, **changed} if changed else state
            runtime, config = source.for_tools(state, runtime, config)
            if name == "agent" and TO_ROUTE.read(state):
                routed = await source.route_turn(runner, state, runtime, config)
                state, changed = {**state, **routed}, {**changed, **routed}
            spec = await source.current(runner, state, runtime, config)
            step = Step(runner, spec, given, state, runtime, config, routes.nodes, changed)
            if changed:
                step[MODEL] = 0  # the turn may have got as far as a fallback
            await join_run(step)
            try:
                result = await work(step)
            except NotTheModelsFault as carried:
                raise carried.args[0] from None
            if name != "tools":
                display.show_as_stored(step, step.update.get("messages"))
            return result or step.update or None

    def blocking(given: Any, runtime: Runtime[Any], config: RunnableConfig) -> Any:
        return run_blocking(run(BLOCKING, given, runtime, config))

    async def awaitable(given: Any, runtime: Runtime[Any], config: RunnableConfig) -> Any:
        return await run(ASYNC, given, runtime, config)

    return RunnableCallable(blocking, awaitable, name=name, trace=False)
