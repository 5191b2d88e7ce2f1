"""Long computations, which must neither hold up the event loop nor go on for ever.

Python cannot stop a thread, and one call into C keeps every other thread waiting. So such work goes
in short steps, over `pieces` of a long text, and calls `check_time` between them.
"""

import math
import re
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from contextvars import ContextVar
from dataclasses import dataclass
from heapq import merge
from itertools import islice
from typing import TypeVar

from surefoot.common.concurrency import ASYNC, DeadlineExceeded, Runner

T = TypeVar("T")

INLINE_SECONDS = 0.025
PIECE_CHARS = 32_000

_SORTED_AT_ONCE = 50_000
_BREAKS = ("\n", "\\n", "。", "},", ". ", '",', ", ", " ", "，", ",")
_NEAR = 12  # a space that is this close to a digit may be inside a date or an amount
_DIGIT = re.compile(r"[0-9]")
_LAST_CLEAR_SPACE = re.compile(rf".* (?<=[^0-9]{{{_NEAR}}})(?=[^0-9]{{{_NEAR}}})", re.DOTALL)


@dataclass
class _Limit:
    seconds: float
    ends_at: float

    def run(self, work: Callable[[], T]) -> T:
        token = _limit.set(self)
        try:
            check_time()
            return work()
        finally:
            _limit.reset(token)


_limit: ContextVar[_Limit | None] = ContextVar("surefoot_time_limit", default=None)


@dataclass
class Computation:
    """Runs functions that may take `seconds` between them, and raises `DeadlineExceeded` after."""

    runner: Runner
    seconds: float = math.inf
    spent: float = 0

    async def run(self, work: Callable[[], T]) -> T:
        """`work` must have no side effects, since it may be started twice.

        Most work is done sooner than a thread could be woken, so it begins on the event loop. If it
        turns out to be long, it begins again on a worker.
        """
        started = time.monotonic()
        limit = _Limit(self.seconds, started + self.seconds - self.spent)
        try:
            if self.runner is not ASYNC:
                return limit.run(work)
            with suppress(DeadlineExceeded):
                inline = min(INLINE_SECONDS, self.seconds)
                return _Limit(inline, started + inline - self.spent).run(work)
            return await self.runner.call(lambda: limit.run(work))
        finally:
            limit.ends_at = 0  # if the run was cancelled, this stops the worker
            self.spent += time.monotonic() - started


def check_time() -> None:
    """Give up if the time of the `Computation` is over. Outside of one, this does nothing."""
    if (limit := _limit.get()) and time.monotonic() > limit.ends_at:
        raise DeadlineExceeded(limit.seconds)


def in_time(items: Iterable[T]) -> Iterator[T]:
    """The items, with `check_time` before each."""
    for item in items:
        check_time()
        yield item


def sorted_in_steps(numbers: Iterable[float]) -> list[float]:
    rest = iter(numbers)
    runs = iter(lambda: sorted(islice(rest, _SORTED_AT_ONCE)), [])
    return list(merge(*in_time(runs)))


def pieces(text: str, size: int = PIECE_CHARS) -> Iterator[str]:
    """Cut a text into parts of at most `size`, each at the end of a line, a sentence or a word."""
    start = 0
    while len(text) - start > size:
        check_time()
        end = _last_break(text, start + size // 2, start + size)
        yield text[start:end]
        start = end
    yield text[start:]


def _last_break(text: str, first: int, last: int) -> int:
    found = ((text.rfind(mark, first, last), mark) for mark in _BREAKS)
    end = next((at + len(mark) for at, mark in found if at >= 0), last)
    is_doubtful = text[end - 1] == " " and _DIGIT.search(text, end - _NEAR, end + _NEAR)
    clear = is_doubtful and _LAST_CLEAR_SPACE.match(text, first, last)
    return clear.end() if clear else end
