"""Letting the calls of one reply, which run at once, set the same key. The last call wins."""

from collections.abc import Sequence
from copy import copy
from typing import Any

from langgraph.channels import (
    BaseChannel,
    BinaryOperatorAggregate,
    EphemeralValue,
    LastValue,
    UntrackedValue,
)

from surefoot.internals.graph import is_overwrite
from surefoot.loop.state import Latest

Channel = BaseChannel[Any, Any, Any]


class _Reduced(BinaryOperatorAggregate[Any]):
    """A key with a reducer takes any number of values, but LangGraph allows one `Overwrite`."""

    def update(self, values: Sequence[Any]) -> bool:
        return super().update([value for value in values if is_overwrite(value)][-1:] or values)


def last_write_wins(channel: Channel) -> Channel:
    """The same channel, but one that does not end the run if it gets two values in one step."""
    if type(channel) is LastValue:
        return Latest(channel.typ, channel.key)
    if type(channel) is BinaryOperatorAggregate:
        reduced = _Reduced(channel.typ, channel.operator)
        reduced.key = channel.key
        return reduced
    if isinstance(channel, EphemeralValue | UntrackedValue):
        channel = copy(channel)
        channel.guard = False
    return channel
