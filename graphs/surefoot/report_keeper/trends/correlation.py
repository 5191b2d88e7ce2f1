"""Whether two metrics go together. This says nothing of whether one causes the other."""

import math
import statistics
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import timedelta
from decimal import Decimal

from surefoot.report_keeper.records.history import Series
from surefoot.report_keeper.records.kinds import difference, parts_of, unwrapped
from surefoot.report_keeper.trends.figures import Mean, mean

_FEWEST, _FEWEST_TO_JUDGE = 3, 10
_STRENGTHS = ((0.6, "strong"), (0.3, "moderate"), (0, "weak"))


@dataclass(frozen=True)
class Correlation:
    pairs: int
    r: Decimal | None
    """This is Pearson's coefficient. It takes three pairs, in which both values vary."""

    @property
    def reading(self) -> str:
        if self.pairs < _FEWEST_TO_JUDGE:
            return "too few pairs to tell"
        if self.r is None:
            return "one of the two never varies"
        # Within two standard errors of zero, by Fisher's transformation, chance would explain it.
        if abs(self.r) < math.tanh(2 / math.sqrt(self.pairs - 3)):
            return "no clear link"
        strength = next(word for least, word in _STRENGTHS if abs(float(self.r)) >= least)
        return f"{strength}, in {'the same direction' if self.r > 0 else 'opposite directions'}"


@dataclass(frozen=True)
class Relation:
    of_values: Correlation
    of_seconds: Correlation | None
    """If either metric is a pair, this uses its second number."""
    with_change: Correlation | None
    """A level drifts over the years, so its change from the day before is correlated too."""
    halves: tuple[Decimal, Mean, Mean] | None
    """This is a value of the first metric, and the second's mean up to it and above it."""


def relation(one: Series, other: Series, lag: int) -> Relation:
    """Pair each record of `one` with the record of `other` that is `lag` days later."""
    values, shift = dict(zip(other.dates, other.values, strict=True)), timedelta(lag)
    records = zip(one.dates, one.values, strict=True)
    paired = [(on + shift, value) for on, value in records if on + shift in values]
    xs, ys = [value for _, value in paired], [values[on] for on, _ in paired]
    line, other_line = unwrapped(xs), unwrapped(ys)
    seconds = change = None
    if "pair" in (one.kind, other.kind):
        seconds = _correlation(*([parts_of(v)[-1] for v in each] for each in (line, other_line)))
    if other.kind == "level":
        eves = [values.get(on - timedelta(1)) for on, _ in paired]
        known = [(x, y, eve) for x, y, eve in zip(line, ys, eves, strict=True) if eve is not None]
        change = _correlation([x for x, _, _ in known], [difference(y, e) for _, y, e in known])
    return Relation(_correlation(line, other_line), seconds, change, _halves(xs, line, ys))


def _correlation(xs: Sequence[Decimal], ys: Sequence[Decimal]) -> Correlation:
    across, up = list(map(float, xs)), list(map(float, ys))
    if len(xs) < _FEWEST or min(across) == max(across) or min(up) == max(up):
        return Correlation(len(xs), None)
    return Correlation(len(xs), Decimal(f"{statistics.correlation(across, up):.2f}"))


def _halves(
    xs: list[Decimal], line: list[Decimal], ys: list[Decimal]
) -> tuple[Decimal, Mean, Mean] | None:
    """Split at the median, or below it if that is the highest value, as it may be for a habit."""
    highest = max(line, default=0)
    if not (lower := [x for x in line if x < highest]):
        return None
    cut = min(statistics.median_low(line), max(lower))
    low = [y for x, y in zip(line, ys, strict=True) if x <= cut]
    high = [y for x, y in zip(line, ys, strict=True) if x > cut]
    return xs[line.index(cut)], mean(low), mean(high)
