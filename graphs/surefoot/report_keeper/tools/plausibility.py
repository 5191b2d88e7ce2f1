"""Finding implausible parts of a save, which the model must look at again before it is made.

A concern is, for example, a value that the person never said, or a weight that has doubled.
"""

import re
from bisect import bisect_left
from collections.abc import Collection, Iterable, Iterator
from datetime import date
from decimal import Decimal
from difflib import SequenceMatcher
from typing import Literal

from typing_extensions import TypedDict

from surefoot.quantities.units import HOURS
from surefoot.report_keeper.records.days import Change
from surefoot.report_keeper.records.history import History, Series
from surefoot.report_keeper.records.kinds import TimeOfDay, parts_of, shown
from surefoot.report_keeper.records.names import fold, split_name
from surefoot.report_keeper.records.units import METRIC_UNITS, convert
from surefoot.report_keeper.rendering.words import Words
from surefoot.report_keeper.tools.stated_values import StatedValues

Kind = Literal["vertical", "metric", "unsaid", "jump", "range", "future", "addition"]

_ALIKE = 0.8
_SYNONYMS = [
    set(group.split())
    for group in (
        "运动 健身 锻炼 运动健身 fitness exercise workout sport sports training",
        "健康 身体 health body",
        "工作 上班 work job",
        "学习 study learning",
        "饮食 diet food nutrition",
        "睡眠 睡觉 sleep",
        "体重 weight bodyweight",
        "体脂 体脂率 bodyfat",
        "跑步 跑步距离 跑量 run running rundistance",
        "步数 steps stepcount",
    )
]
# These words make another measure of the same thing, as sleep quality is to sleep.
_ANOTHER_MEASURE = re.compile(
    r"quality|score|rating|pace|speed|goal|deep|light|rem|max|resting|sessions"
    r"|质量|评分|得分|配速|速度|心率|目标|次数|最大|最高|最低|静息|深度?|浅度?"
)
_BODY = re.compile(r"weight|height|waist|hip|chest|muscle|体重|身高|围|肌", re.IGNORECASE)
_BODY_WEIGHT = {"体重", "weight", "bodyweight"}
_BODY_UNITS = {"kg", "斤", "lb", "cm", "inch"}
_BODY_JUMP, _ANY_JUMP, _RECENT = Decimal("1.25"), 5, 30
_EXTRA_DIGIT_JUMP, _ENOUGH_RECORDS = 9, 7
_SMALL_SCALE = 10  # On a scale of 1 to 10, as for mood or cups of tea, any move is plausible.


class Concern(TypedDict, total=False):
    kind: Kind
    name: str
    value: str
    other: str
    date: str


def describe(concern: Concern, words: Words) -> str:
    return words.concerns[concern["kind"]].format_map(concern)


def find_concerns(
    change: Change,
    history: History,
    verticals: list[str],
    stated: StatedValues,
    today: date,
    said: Collection[str] = (),
) -> Iterator[Concern]:
    """`said` names the metrics whose values were passed in the person's very words."""
    if change.date > today:
        yield Concern(kind="future", date=str(change.date), other=str(today))
    if history.vertical not in verticals and (other := _lookalike(history.vertical, verticals)):
        yield Concern(kind="vertical", name=history.vertical, other=other)
    added = {name: value for entry in change.adds for name, value in entry.values.items()}
    given = {**change.values, **added}
    for name, value in given.items():
        if value is None:
            continue
        series, text = history.metric(name), shown(value)
        if not series.dates and (other := _lookalike_metric(name, history.series.keys() - given)):
            yield Concern(kind="metric", name=name, other=other)
        if isinstance(value, TimeOfDay):  # "Half past eleven" has too many forms to check.
            continue
        parts = parts_of(value)
        if name not in said and not all(_is_stated(series, p, change.date, stated) for p in parts):
            yield Concern(kind="unsaid", name=name, value=text)
        so_far = series.values[series.span(change.date, change.date)]
        replaces_total = series.kind == "total" and name not in added and any(so_far)
        if replaces_total and stated.says_another(value, series.unit):
            yield Concern(kind="addition", name=name, value=text, other=shown(so_far[0]))
        if series.dates and (at := _jumps_from(series, change.date, value)) is not None:
            known, on = shown(series.values[at]), str(series.dates[at])
            yield Concern(kind="jump", name=name, value=text, other=known, date=on)
        elif _is_out_of_range(series, value):
            yield Concern(kind="range", name=name, value=text)


def _lookalike(name: str, others: Iterable[str]) -> str | None:
    return next((other for other in others if _alike(fold(name), fold(other))), None)


def _lookalike_metric(name: str, others: Iterable[str]) -> str | None:
    new = split_name(name)
    for other in sorted(others):
        old = split_name(other)
        comparable = not (new.unit and old.unit) or new.unit.dimension == old.unit.dimension
        measures = {frozenset(_ANOTHER_MEASURE.findall(one.folded)) for one in (new, old)}
        is_narrower = len(measures) == 2 and frozenset() in measures
        if comparable and not is_narrower and _alike(new.folded, old.folded):
            return other
    return None


def _alike(one: str, other: str) -> bool:
    if re.findall(r"\d+", one) != re.findall(r"\d+", other):
        return False  # Names with different numbers differ on purpose.
    shorter, longer = sorted((one, other), key=len)
    return (
        (len(shorter.encode()) > 2 and shorter in longer)
        or sorted(one) == sorted(other)
        or any({one, other} <= group for group in _SYNONYMS)
        or SequenceMatcher(None, one, other).ratio() >= _ALIKE
    )


def _is_stated(series: Series, value: Decimal, on: date, stated: StatedValues) -> bool:
    name, unit = series.name, series.unit
    so_far = next(iter(series.values[series.span(on, on)]), None)
    if value == so_far or stated.states(value, unit):
        return True
    if value == 1 and not unit and stated.mentions(name):  # A habit that was kept is saved as 1.
        return True
    return series.kind == "total" and stated.adds_up_to(value, unit, so_far or Decimal())


def _jumps_from(series: Series, on: date, value: Decimal) -> int | None:
    """Return the index of a record that `value` is implausibly far from, if there is one."""
    at, unit = bisect_left(series.dates, on), series.unit
    if series.adds_up:  # A day's total may fall short by any amount.
        around = range(len(series.dates))[max(0, at - _RECENT) : at + _RECENT]
        best = max(around, key=series.values.__getitem__)
        limit = _ANY_JUMP if len(around) >= _ENOUGH_RECORDS else _EXTRA_DIGIT_JUMP
        is_far = value > limit * series.values[best] > 0
        return best if is_far and (unit or value > _SMALL_SCALE) else None

    nearby = range(len(series.dates))[max(0, at - 1) : at + 2]
    # Another day's record comes first, since the day's own may be the mistake being corrected.
    nearest = min(nearby, key=lambda i: (series.dates[i] == on, abs(series.dates[i] - on)))
    low, high = sorted((abs(value), abs(series.values[nearest])))
    if unit:
        is_body = unit.symbol in _BODY_UNITS and _BODY.search(series.name)
        return nearest if high > (_BODY_JUMP if is_body else _ANY_JUMP) * low else None
    return nearest if high > _ANY_JUMP * low and high > _SMALL_SCALE else None


def _is_out_of_range(series: Series, value: Decimal) -> bool:
    unit = series.unit
    if unit is None or unit.dimension == "temperature":
        return False
    if unit.dimension == "time":
        return not 0 <= convert(value, unit, HOURS) <= 24
    if unit.dimension == "mass" and split_name(series.name).folded in _BODY_WEIGHT:
        return not 0 < convert(value, unit, METRIC_UNITS["kg"]) <= 400
    return abs(value) > 100 if unit is METRIC_UNITS["pct"] else value < 0
