"""The kinds of metric, and how the values of each are combined, averaged, compared and shown.

Every value is a `Decimal`. A time of day and a pair are subclasses, so use `shown`, `average` and
`difference` rather than plain arithmetic wherever a metric may be of any kind.
"""

import cmath
import math
import re
from collections.abc import Sequence
from decimal import Decimal
from typing import Literal, Self

from surefoot.quantities.numbers import plain, rounded

Kind = Literal["level", "total", "peak", "time_of_day", "habit", "rating", "pair"]

_DAY = 24 * 60
_CLOCK = re.compile(r"(\d\d):(\d\d)")


class TimeOfDay(Decimal):
    """Hours since midnight, to the minute: 23.5 is 23:30."""

    @classmethod
    def at(cls, minutes: Decimal | int) -> Self:
        return cls(round(Decimal(round(minutes) % _DAY) / 60, 2))


class Minutes(Decimal):
    """The difference between two times of day."""


class Pair(Decimal):
    """Two numbers that are read together, such as 121/79. It sorts by the first."""

    second: Decimal

    def __new__(cls, first: Decimal, second: Decimal) -> Self:
        pair = super().__new__(cls, first)
        pair.second = second
        return pair

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Pair) and parts_of(self) == parts_of(other)

    def __ne__(self, other: object) -> bool:
        return not self == other

    def __hash__(self) -> int:
        return hash(parts_of(self))


def parts_of(value: Decimal) -> tuple[Decimal, ...]:
    return (Decimal(value), value.second) if isinstance(value, Pair) else (value,)


def shown(value: Decimal) -> str:
    """Print a value as people write it: `71.8`, `23:30`, `121/79` or `40 min`."""
    if type(value) is Decimal:
        return plain(value)
    if isinstance(value, TimeOfDay):
        return "{:02}:{:02}".format(*divmod(round(value * 60), 60))
    return "/".join(map(plain, parts_of(value))) + " min" * isinstance(value, Minutes)


def from_shown(text: str) -> Decimal:
    """Read back a stored value that `shown` printed, or raise a `ValueError`."""
    if clock := _CLOCK.fullmatch(text):
        return TimeOfDay.at(60 * int(clock[1]) + int(clock[2]))
    if not re.fullmatch(r"-?\d{1,15}(\.\d+)?(/\d{1,15}(\.\d+)?)?", text):
        raise ValueError(f"{text[:40]!r} is not a number")
    first, _, second = text.partition("/")
    return Pair(Decimal(first), Decimal(second)) if second else Decimal(first)


def combined(kind: Kind, values: Sequence[Decimal]) -> Decimal:
    """Make a day's value from those of its entries, which are given in order of time."""
    if kind == "total" and len(values) > 1:
        return sum(values, Decimal())
    return max(values) if kind in ("peak", "habit") else values[-1]


def average(values: Sequence[Decimal], weights: Sequence[Decimal] | None = None) -> Decimal:
    """Compute a rounded mean. That of 23:40 and 00:20 is 00:00, and that of pairs is a pair."""

    def mean(numbers: Sequence[Decimal]) -> Decimal:
        if weights is None:
            return sum(numbers, Decimal()) / len(numbers)
        return sum((w * n for w, n in zip(weights, numbers, strict=True)), Decimal()) / sum(weights)

    if isinstance(values[-1], TimeOfDay):
        return TimeOfDay.at(mean(unwrapped(values)))
    if isinstance(values[-1], Pair):
        whole = [at for at, value in enumerate(values) if isinstance(value, Pair)]
        seconds = [parts_of(values[at])[1] for at in whole]
        second = average(seconds, weights and [weights[at] for at in whole])
        return Pair(rounded(mean(values)), second)
    return rounded(mean(values))


def difference(later: Decimal, earlier: Decimal) -> Decimal:
    """Subtract two values. Times of day differ in minutes, the short way round the clock."""
    if isinstance(later, TimeOfDay):
        return Minutes((round(later * 60) - round(earlier * 60) + _DAY // 2) % _DAY - _DAY // 2)
    if isinstance(later, Pair) and isinstance(earlier, Pair):
        return Pair(later - earlier, later.second - earlier.second)
    return later - earlier


def unwrapped(values: Sequence[Decimal]) -> list[Decimal]:
    """Put values on a line, so that they can be ordered, fitted or drawn.

    Times of day become minutes around their circular mean: 23:40 and 00:20 are 1420 and 1460.
    """
    if not values or not isinstance(values[-1], TimeOfDay):
        return list(values)
    minutes = [round(value * 60) for value in values]
    angle = cmath.phase(sum(cmath.rect(1, math.tau * one / _DAY) for one in minutes))
    opposite = round(angle / math.tau * _DAY) % _DAY - _DAY // 2
    return [Decimal(opposite + (one - opposite) % _DAY) for one in minutes]
