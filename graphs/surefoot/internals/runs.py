"""The run that a node is part of, and the moment at which LangGraph leaves it."""

from collections import defaultdict
from collections.abc import Callable, Coroutine, Mapping
from contextlib import AsyncExitStack
from typing import Any

from langchain_core.runnables import RunnableConfig
from langgraph._internal._constants import CONF, CONFIG_KEY_TASK_ID, ERROR, INTERRUPT
from langgraph.errors import GraphDrained, GraphRecursionError
from langgraph.types import Command

from surefoot.common.concurrency import ASYNC, BLOCKING, Runner, run_blocking
from surefoot.internals.graph import _run_of

AtExit = Callable[[Runner, BaseException | None], Coroutine[Any, Any, None]]


def once_a_run(config: RunnableConfig, name: str, value: Any) -> Any:
    """The value that the run's first caller gave under this name. Outside a run it is `None`."""
    run = _run_of(config)
    return None if run is None else vars(run).setdefault(name, value)


def at_exit(config: RunnableConfig, callback: AtExit) -> None:
    """Call back as the run stops, with the error that stops it. Its store is still open then."""
    run = _run_of(config)

    async def leave(runner: Runner, error: BaseException | None) -> None:
        # LangGraph raises these two only after it has left the run.
        late = {"out_of_steps": GraphRecursionError, "draining": GraphDrained}.get(run.status)
        await callback(runner, error or (late() if late else None))

    if isinstance(run.stack, AsyncExitStack):
        run.stack.push_async_exit(lambda _, error, __: leave(ASYNC, error))
    else:
        run.stack.push(lambda _, error, __: run_blocking(leave(BLOCKING, error)))


def answers_a_pause(config: RunnableConfig) -> bool:
    """Whether the run does nothing but answer an `interrupt` that was waiting."""
    run = _run_of(config)
    if not isinstance(run.input, Command) or run.input.resume is None or run.input.goto:
        return False
    return any(channel == INTERRUPT for _, channel, _ in run.checkpoint_pending_writes)


def replayed_pause(config: RunnableConfig) -> str | None:
    """The id of the pause that the run answers, if the caller named the checkpoint to run from."""
    run = _run_of(config)
    pauses = (task for task, channel, _ in run.checkpoint_pending_writes if channel == INTERRUPT)
    return min(pauses, default=None) if run.is_replaying else None


def has_new_input(config: RunnableConfig) -> bool:
    return not isinstance(_run_of(config).input, Command | None)


def task_of(config: RunnableConfig) -> str:
    return str(config[CONF].get(CONFIG_KEY_TASK_ID))


def latest_state(config: RunnableConfig, unfinished: Mapping[str, Any]) -> dict[str, Any]:
    """The run's state, with what the tasks of a step that was cut short have done so far.

    `unfinished` has updates by task. One counts if that task has not ended in the ordinary way.
    """
    run, writes, state = _run_of(config), defaultdict(list), {}
    for task in run.tasks.values():
        if task.config["metadata"]["langgraph_step"] == run.step:
            has_ended = task.writes and not any(k in (ERROR, INTERRUPT) for k, _ in task.writes)
            for key, value in task.writes if has_ended else unfinished.get(task.id, {}).items():
                writes[key].append(value)
    for key, channel in run.channels.items():
        if key in writes and not key.startswith(("__", "branch:")):
            channel = channel.copy()
            channel.update(writes[key])
        if channel.is_available():
            state[key] = channel.get()
    return state
