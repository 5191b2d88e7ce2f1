"""Long computations leave the event loop and stop, and what they remember is bounded."""

import asyncio
import threading
import tracemalloc
from itertools import count

import pytest

from surefoot.common import caching, computing
from surefoot.common.computing import Computation, in_time, pieces
from surefoot.common.concurrency import ASYNC, BLOCKING, DeadlineExceeded
from surefoot.environment.redaction import redact
from surefoot.reliability.grounding import check_grounding


class Endless:
    def __init__(self):
        self.on_a_worker, self.stopped = threading.Event(), threading.Event()

    def __call__(self):
        is_on_a_worker = threading.current_thread() is not threading.main_thread()
        if is_on_a_worker:
            self.on_a_worker.set()
        try:
            for _ in in_time(count()):
                pass
        finally:
            if is_on_a_worker:
                self.stopped.set()


def test_short_work_needs_no_thread(monkeypatch):
    monkeypatch.setattr(computing, "INLINE_SECONDS", 60)
    assert asyncio.run(Computation(ASYNC).run(threading.get_ident)) == threading.get_ident()


@pytest.mark.parametrize("runner", [ASYNC, BLOCKING])
def test_endless_work_ends_at_the_deadline(runner):
    with pytest.raises(DeadlineExceeded, match=r"0\.1 s"):
        asyncio.run(Computation(runner, 0.1).run(Endless()))


def test_long_work_leaves_the_event_loop_and_stops_when_its_run_is_cancelled():
    work = Endless()

    async def cancel_it():
        task = asyncio.create_task(Computation(ASYNC).run(work))
        assert await asyncio.to_thread(work.on_a_worker.wait, 30)
        task.cancel()

    asyncio.run(cancel_it())
    assert work.stopped.wait(30)


@pytest.mark.parametrize("unit", ["1,234.50 ", "共1,234.50元。", '{"a":1234.50},', "1234.50\n"])
def test_pieces_add_up_to_the_text_and_split_no_number(unit):
    parts = list(pieces(unit * 100, 64))
    assert "".join(parts) == unit * 100
    assert all(len(part) <= 64 and not part.replace(unit, "") for part in parts)


@pytest.mark.parametrize("filler", ["word ", "word, ", "A word. "])
@pytest.mark.parametrize("fact", ["Mar. 5, 2024", "5th of March 2024", "3.5 million"])
def test_no_piece_ends_inside_a_date_or_an_amount(fact, filler):
    for before in range(170, 201):
        text = f"{(filler * 50)[:before]} {fact} {filler * 50}"
        assert any(fact in part for part in pieces(text, 200))


@pytest.mark.parametrize("before", [0, 3, 10, 20, 480, 495, 510])
def test_a_credential_is_hidden_wherever_it_lies_in_a_long_text(before):
    for start in (computing.PIECE_CHARS - before, computing.PIECE_CHARS + before):
        opening = "." * start
        assert redact(f"{opening}Bearer {'k' * 900} end") == f"{opening}Bearer [redacted] end"


def test_a_text_is_read_once_until_newer_ones_take_its_room(monkeypatch):
    monkeypatch.setattr(caching, "MAX_BYTES", 100_000)
    read = []
    length = caching.remembered(lambda text: read.append(text) or len(text))

    assert [length("a" * 1000), length("a" * 999 + "a"), len(read)] == [1000, 1000, 1]
    for number in range(100):
        length(f"{number:1000}")
    assert [length("a" * 1000), len(read)] == [1000, 102]


def test_what_grounding_remembers_stays_within_the_bound(monkeypatch):
    monkeypatch.setattr(caching, "MAX_BYTES", 1_000_000)
    check_grounding("Ann paid $12.50 on May 3.", ["Bob paid 12.75 on 2026-05-04."])
    caching.cache.clear()
    tracemalloc.start()
    try:
        for start in range(0, 20_000, 1000):
            numbers = " ".join(f"{n}.25" for n in range(start, start + 1000))
            check_grounding("Ann paid $12.50 on May 3.", [numbers])
        held = tracemalloc.get_traced_memory()[0]
        caching.cache.clear()
        held -= tracemalloc.get_traced_memory()[0]
    finally:
        tracemalloc.stop()
    assert 100_000 < held < 1_000_000
