"""Which thread saves a sync run's checkpoints. What is saved, and in which order, does not change.

LangGraph saves twice in each step, in the background. A sync run starts a new thread for each save
that has to wait for the one before it, and starting those takes a tenth of a short turn's CPU.
"""

from collections.abc import Callable
from concurrent.futures import Executor
from functools import partial
from typing import Any

from langgraph.constants import START
from langgraph.pregel._loop import SyncPregelLoop

from surefoot.common.workers import InOrder
from surefoot.internals.nodes import LightNode

_first = SyncPregelLoop._first


def take_over_saves() -> None:
    """A run's first save comes before any of its nodes, so only its class can get there first."""
    SyncPregelLoop._first = _begin  # type: ignore[method-assign,assignment]


def _begin(run: Any, **options: Any) -> Any:
    if isinstance(run.nodes.get(START), LightNode):  # any other graph is left as it is
        background = run.submit.__self__
        saves = run.checkpointer_put_writes, run._checkpointer_put_after_previous
        background.executor = _Queued(saves, background.executor)
    return _first(run, **options)


class _Queued:
    """The saves queue for one of our workers, and the nodes keep the run's own pool."""

    def __init__(self, saves: tuple[Any, Any], pool: Executor) -> None:
        self._saves, self._pool, self._queue = saves, pool, InOrder()

    def submit(self, in_context: Callable[..., Any], job: Any, *args: Any, **options: Any) -> Any:
        work = partial(in_context, job, *args, **options)
        return self._queue.add(work) if job in self._saves else self._pool.submit(work)
