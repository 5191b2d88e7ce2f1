"""A thread's turns. The state has only the latest one's figures, so the rest come from history."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from itertools import chain
from typing import Any

from langchain_core.messages import BaseMessage

from surefoot.cli.threads.thread import Snapshot, Thread
from surefoot.common.messages import read_messages
from surefoot.policies.trace import ReasoningStep


@dataclass(frozen=True)
class RecordedTurn:
    number: int
    started_at: str | None
    messages: list[BaseMessage]
    steps: list[ReasoningStep]
    values: Mapping[str, Any]
    """The state at the end of the turn."""
    last: Snapshot
    """The checkpoint at which the turn stopped. It explains a turn that has no stop reason."""
    start: Snapshot
    end: Snapshot


def latest_turns(thread: Thread, count: int) -> Iterator[RecordedTurn]:
    """Yield up to `count` turns, newest first, reading one checkpoint for each."""
    latest = end = thread.state()
    for start in chain(thread.turn_starts(count), [Snapshot()]):
        if not _leads_to(start, end):
            continue
        # The next turn's start has this turn's values, but not the task in which it broke off.
        broke_off = end is not latest and not end.values.get("stop_reason")
        yield RecordedTurn(
            number=sum(_field(message, "type") == "human" for message in _raw_messages(end)),
            started_at=start.created_at,
            messages=read_messages(_raw_messages(end)[len(_raw_messages(start)) :]),
            steps=_steps(end)[len(_steps(start)) :],
            values=end.values,
            last=thread.state(end.parent) if broke_off and end.parent else end,
            start=start,
            end=end,
        )
        end, count = start, count - 1
        if count == 0 or not _raw_messages(end):
            return


def checkpoints_of(thread: Thread, turn: RecordedTurn) -> list[Snapshot]:
    """The turn's checkpoints in order, as far back as they are still kept."""
    found, earlier = [turn.end], len(_raw_messages(turn.start))
    while parent := found[-1].parent:
        if len(_raw_messages(checkpoint := thread.state(parent))) <= earlier:
            break
        found.append(checkpoint)
    return found[::-1]


def _leads_to(start: Snapshot, end: Snapshot) -> bool:
    """A start does not lead to `end` if it is on another branch, or its message was refused."""
    before, after = _raw_messages(start), _raw_messages(end)
    return len(before) < len(after) and (
        not before or _field(before[-1], "id") == _field(after[len(before) - 1], "id")
    )


def _raw_messages(state: Snapshot) -> list[Any]:
    """Return the messages unconverted, because each checkpoint has the whole conversation."""
    return state.values.get("messages") or []


def _field(message: Any, name: str) -> Any:
    return message[name] if isinstance(message, dict) else getattr(message, name)


def _steps(state: Snapshot) -> list[ReasoningStep]:
    return state.values.get("reasoning_steps") or []
