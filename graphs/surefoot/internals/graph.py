"""The private parts of LangGraph that the loop needs, and of the tools that it runs."""

from collections.abc import Awaitable, Callable, Mapping, Sequence
from copy import copy
from functools import partial
from typing import Any

from langchain_core.messages import ToolCall
from langchain_core.runnables import RunnableConfig
from langchain_core.tools import BaseTool
from langgraph._internal._constants import (
    CONF,
    CONFIG_KEY_CALL,
    CONFIG_KEY_CHECKPOINTER,
    CONFIG_KEY_READ_STATE,
    CONFIG_KEY_RUNTIME,
    ERROR,
    NULL_TASK_ID,
    OVERWRITE,
)
from langgraph._internal._runnable import RunnableCallable, coerce_to_runnable
from langgraph.channels.binop import _get_overwrite
from langgraph.prebuilt import ToolNode
from langgraph.prebuilt.tool_node import ToolRuntime, _configs_for_tool_calls
from langgraph.pregel._messages import _messages_delta_reducer as messages_delta_reducer
from langgraph.pregel._write import ChannelWrite, ChannelWriteEntry
from langgraph.runtime import Runtime
from langgraph.types import Command, Overwrite

from surefoot.common.concurrency import (
    ASYNC,
    BLOCKING,
    Deadline,
    Runner,
    run_blocking,
    running_loop,
)

__all__ = [
    "RunnableCallable",
    "ToolAttempt",
    "agent_name",
    "calls_of_task",
    "can_checkpoint",
    "coerce_to_runnable",
    "is_deep_agent_tool",
    "is_overwrite",
    "is_retry",
    "keep_despite_failure",
    "messages_delta_reducer",
    "messages_key_of",
    "reducer_of",
    "run_tools",
    "runtime_of",
    "state_of_task",
    "tasks_of_node",
    "with_runtime",
    "with_tool",
    "write_state",
    "writes_of",
]

ToolAttempt = Callable[[Deadline | None], Awaitable[Any]]
"""Runs a tool call once, within a deadline."""


def write_state(config: RunnableConfig, update: Mapping[str, Any]) -> None:
    """Update the state where nothing can be returned, as on an edge, which costs no step."""
    entries = [
        # A checkpointer stores this spelling many times faster than the class.
        ChannelWriteEntry(key, {OVERWRITE: value.value} if isinstance(value, Overwrite) else value)
        for key, value in update.items()
    ]
    ChannelWrite.do_write(config, entries)


def keep_despite_failure(config: RunnableConfig, update: Mapping[str, Any]) -> None:
    """Store an update from a node that is about to raise.

    LangGraph takes a node that wrote anything for finished, and would not run it again. So this is
    stored as a caller's `Command(update=...)` is: the state shows it, and a retry starts from it.
    """
    if run := _run_of(config):
        run.put_writes(NULL_TASK_ID, list(update.items()))


def is_retry(config: RunnableConfig) -> bool:
    """Whether this step starts a run that follows a failure, an edit or a past checkpoint.

    A run that goes on from a pause is no retry.
    """
    run = _run_of(config)
    if run is None or (isinstance(run.input, Command) and run.input.resume is not None):
        return False
    has_failed = any(channel == ERROR for _, channel, _ in run.checkpoint_pending_writes)
    return has_failed or run.is_replaying or run.checkpoint_metadata.get("source") == "update"


def tasks_of_node(node: str, config: RunnableConfig) -> int:
    """How many tasks run that node in this step."""
    run = _run_of(config)
    return sum(task.name == node for task in list(run.tasks.values())) if run else 1


def reducer_of(config: RunnableConfig, key: str) -> object:
    """The reducer that a key has in the running graph, whichever schema gave it."""
    return getattr(_run_of(config).channels.get(key), "operator", None)


def _run_of(config: RunnableConfig) -> Any:
    """The `PregelLoop` that runs this node."""
    scheduling = getattr(config[CONF].get(CONFIG_KEY_CALL), "keywords", {})
    return getattr(scheduling.get("schedule_task"), "__self__", None)


def writes_of(command: Command[Any]) -> Sequence[tuple[str, Any]]:
    """Its update as keys and values, be that a dict, pairs, a dataclass or a pydantic model."""
    return command._update_as_tuples()


def is_overwrite(value: Any) -> bool:
    return _get_overwrite(value)[0]


def messages_key_of(node: ToolNode) -> str:
    return node._messages_key


def runtime_of(config: RunnableConfig) -> Runtime[Any] | None:
    """`None` on an edge that `update_state` follows, outside any run."""
    runtime: Runtime[Any] | None = config[CONF].get(CONFIG_KEY_RUNTIME)
    return runtime


def with_runtime(
    config: RunnableConfig, runtime: Runtime[Any], values: Mapping[str, Any]
) -> RunnableConfig:
    """A config from which tools and subgraphs get this runtime, and these configurable values."""
    return {**config, "configurable": {**config[CONF], **values, CONFIG_KEY_RUNTIME: runtime}}


def calls_of_task(node_input: Any) -> list[Any]:
    """The calls that a `tools` task was sent, by our loop or, in an older thread, LangGraph's."""
    if isinstance(node_input, dict) and node_input.get("__type") == "tool_call_with_context":
        return [node_input["tool_call"]]
    return node_input if isinstance(node_input, list) else []


def state_of_task(node_input: Any, config: RunnableConfig) -> Any:
    """The graph's state, also in a task that a `Send` gave some other input."""
    read = config[CONF].get(CONFIG_KEY_READ_STATE)
    return read() if read else node_input


def agent_name(config: RunnableConfig) -> str | None:
    """The `name` that was given to LangChain's `create_agent`."""
    return config.get("metadata", {}).get("lc_agent_name")


def is_deep_agent_tool(tool: BaseTool | None) -> bool:
    module = getattr(getattr(tool, "func", None), "__module__", None) or ""
    return module.startswith("deepagents.")


def can_checkpoint(value: object, config: RunnableConfig) -> bool:
    if serde := getattr(config[CONF].get(CONFIG_KEY_CHECKPOINTER), "serde", None):
        try:
            serde.dumps_typed(value)
        except Exception:
            return False
    return True


def with_tool(node: ToolNode, tool: BaseTool) -> ToolNode:
    """A twin of `node` that has one more tool."""
    twin = copy(node)
    twin.func, twin.afunc = twin._func, twin._afunc
    twin._tools_by_name = {**node._tools_by_name, tool.name: tool}
    twin._injected_args = {**node._injected_args, **ToolNode([tool])._injected_args}
    return twin


async def run_tools(
    node: ToolNode,
    given: Any,
    guard: Callable[[ToolCall, BaseTool | None, ToolAttempt], Awaitable[Any]],
    runner: Runner,
    config: RunnableConfig,
) -> Any:
    """Invoke `node`, but make each call through `guard`, around the node's own wrappers."""

    async def guarded(runner: Runner, call: ToolCall, runtime: Any) -> Any:
        tool = node.tools_by_name.get(call["name"])
        blocking: Callable[[], Any] | None = partial(node._run_one, call, "tool_calls", runtime)
        awaitable: Callable[[], Any] | None = partial(node._arun_one, call, "tool_calls", runtime)
        # LangChain would run a sync tool in the loop's shared pool, where a hang holds a worker.
        if node._awrap_tool_call is None and (node._wrap_tool_call or _is_sync(tool)):
            awaitable = None
        elif _is_async_only(tool):
            blocking = None
        return await guard(
            call, tool, lambda deadline: runner.call(blocking, awaitable, deadline=deadline)
        )

    twin = copy(node)
    twin._messages_key = "messages"
    calls, form = twin._parse_input(given)
    # One call needs no thread or task of its own, unless it could meet the caller's event loop.
    if len(calls) == 1 and type(node) is ToolNode and (runner is ASYNC or not running_loop()):
        output = await guarded(runner, calls[0], _tool_runtime(node, given, calls[0], config))
        return twin._combine_tool_outputs([output], form)

    twin.func, twin.afunc = twin._func, twin._afunc
    twin._handle_tool_errors = False  # `node` has had its say by the time the twin sees an error
    twin._wrap_tool_call = lambda r, _: run_blocking(guarded(BLOCKING, r.tool_call, r.runtime))
    twin._awrap_tool_call = lambda r, _: guarded(ASYNC, r.tool_call, r.runtime)
    return await runner.call(
        partial(twin.invoke, given, config), partial(twin.ainvoke, given, config)
    )


def _tool_runtime(node: ToolNode, given: Any, call: ToolCall, config: RunnableConfig) -> Any:
    """As `ToolNode` makes it."""
    runtime, [own] = config[CONF][CONFIG_KEY_RUNTIME], _configs_for_tool_calls(config, [call])
    return ToolRuntime(
        state=node._extract_state(given, own),
        tool_call_id=call["id"],
        config=own,
        context=runtime.context,
        store=runtime.store,
        stream_writer=runtime.stream_writer,
        tools=list(node.tools_by_name.values()),
        execution_info=runtime.execution_info,
        server_info=runtime.server_info,
    )


def _is_sync(tool: BaseTool | None) -> bool:
    if hasattr(tool, "coroutine"):
        return getattr(tool, "coroutine") is None  # noqa: B009
    return tool is not None and type(tool)._arun is BaseTool._arun


def _is_async_only(tool: BaseTool | None) -> bool:
    return getattr(tool, "func", ...) is None and not _is_sync(tool)
