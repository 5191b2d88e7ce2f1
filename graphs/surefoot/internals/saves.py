"""Where a run's checkpoints are saved. What is saved, and in which order, is as LangGraph has it.

LangGraph saves twice in each step, in the background. A sync run starts a new thread for each save
that has to wait for the one before it, and starting those threads is slow.
"""

import asyncio
from collections.abc import Callable
from concurrent.futures import Executor, Future
from contextlib import suppress
from functools import partial
from typing import Any

from langgraph.checkpoint.memory import InMemorySaver
from langgraph.constants import START
from langgraph.pregel._loop import PregelLoop, SyncPregelLoop

from surefoot.common.concurrency import run_blocking
from surefoot.common.workers import InOrder
from surefoot.internals.nodes import LightNode

_first = PregelLoop._first


def take_over_saves() -> None:
    """A run's first save comes before any of its nodes, so only its class can get there first."""
    PregelLoop._first = _begin  # type: ignore[method-assign,assignment]


def _begin(run: Any, **options: Any) -> Any:
    if isinstance(run.nodes.get(START), LightNode):  # any other graph is left as it is
        if isinstance(run, SyncPregelLoop):
            background = run.submit.__self__  # type: ignore[attr-defined]
            background.executor = _Queued(_saves_of(run), background.executor)
        if type(run.checkpointer) is InMemorySaver:
            run.submit = _InPlace(run).submit
    return _first(run, **options)


def _saves_of(run: Any) -> tuple[Any, Any]:
    return run.checkpointer_put_writes, run._checkpointer_put_after_previous


class _Queued:
    """The saves queue for one of our workers, and the nodes keep the run's own pool."""

    def __init__(self, saves: tuple[Any, Any], pool: Executor) -> None:
        self._saves, self._pool, self._queue = saves, pool, InOrder()

    def submit(self, in_context: Callable[..., Any], job: Any, *args: Any, **options: Any) -> Any:
        work = partial(in_context, job, *args, **options)
        return self._queue.add(work) if job in self._saves else self._pool.submit(work)


class _InPlace:
    """A save to memory cannot block, so it needs no thread or task."""

    def __init__(self, run: Any) -> None:
        self._saves: tuple[Any, ...] = _saves_of(run)
        self._in_background, self._is_sync = run.submit, isinstance(run, SyncPregelLoop)
        self._done: Any = Future() if self._is_sync else asyncio.Future()
        self._done.set_result(None)

    def submit(self, job: Any, *args: Any, **options: Any) -> Any:
        if job in self._saves:
            with suppress(Exception):
                # A checkpoint's first two arguments are the saves to wait for, which are done.
                saving = job(*args) if job is self._saves[0] else job(None, (), *args[2:])
                if not self._is_sync:
                    run_blocking(saving)
                return self._done
            self._saves = ()  # it fails again in the background, where LangGraph reports it
        return self._in_background(job, *args, **options)
