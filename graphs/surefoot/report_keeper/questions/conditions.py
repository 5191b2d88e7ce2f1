"""Conditions on a metric's values, such as "steps > 8000", "at least 6 miles" or "before 23:00"."""

import operator
import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from datetime import date
from decimal import Decimal

from surefoot.quantities.text import normalized
from surefoot.report_keeper.questions.metrics import Metric, find_metrics, no_such_metric
from surefoot.report_keeper.questions.periods import Span
from surefoot.report_keeper.records.history import History, Series
from surefoot.report_keeper.records.kinds import Pair, difference, parts_of, shown
from surefoot.report_keeper.records.limits import RecordError, quoted
from surefoot.report_keeper.records.values import read_as
from surefoot.report_keeper.trends.goals import goal_test

_LONGEST = 300
_WORDS = {
    ">=": r">=|=>|≥|\b(?:at least|not? (?:less than|fewer than|under|below)|or more|gte"
    r"|greater than or equal to)\b|至少|不[少低小早]于|大于等于|以上|\+$",
    "<=": r"<=|=<|≤|\b(?:at most|not? (?:more than|over|above)|or less|lte|less than or equal to)\b"
    r"|[最至]多|不超过|不[大高多晚]于|小于等于|以内",
    "!=": r"!=|<>|≠|不等于",
    ">": r">|\b(?:over|above|after|(?:more|greater|later) than|gt)\b|超过|[大高多晚]于|[之以]后",
    "<": r"<|\b(?:under|below|before|(?:less|fewer|earlier) than|lt)\b|[小低少早]于|以下|[之以]前"
    r"|不[到足满]",
    "=": r"==?|\b(?:exactly|equals|is(?! [a-z]+ ))\b|等于",
}
_SIGNS = dict(zip("abcdef", _WORDS, strict=True))
_SIGN = re.compile("|".join(f"(?P<{group}>{_WORDS[sign]})" for group, sign in _SIGNS.items()))
_HOLDS: dict[str, Callable[[Decimal, int], bool]] = {
    ">=": operator.ge,
    "<=": operator.le,
    "!=": operator.ne,
    ">": operator.gt,
    "<": operator.lt,
    "=": operator.eq,
}
_AND = re.compile(r" and |&&?|;|, |并?且")
_OR = re.compile(r" or (?!more|less|equal)|\|\||或")
_BETWEEN = re.compile(r"\bbetween (.+?) and ")
_GOAL = re.compile(r"(.*?) ?(?:goal[ _](met|missed)|(met|missed)[ _]goal|(未?达标))")
_EXAMPLE = 'write it as "steps > 8000", "run >= 10 km and gym = yes" or "steps goal met"'


@dataclass(frozen=True)
class Condition:
    metric: Metric
    wording: str
    """This says how the condition was read, in the metric's own unit."""
    holds: Callable[[Decimal], bool]

    def days(self, span: Span) -> set[date]:
        part = self.metric.series.between(*span)
        return {on for on, value in zip(part.dates, part.values, strict=True) if self.holds(value)}


def read_conditions(
    text: str, subjects: Sequence[Metric], histories: Sequence[History]
) -> list[Condition]:
    """Read conditions that must all hold. One without a name is about the metric named before."""
    if len(text) > _LONGEST:
        raise RecordError(f"where is over {_LONGEST} characters long")
    if len(_SIGN.findall(text := normalized(text))) > 1 and _OR.search(text):
        raise RecordError('conditions can be joined only by "and"; ask for each alternative alone')
    conditions: list[Condition] = []
    for clause in _AND.split(_BETWEEN.sub(r">= \1 and <= ", text)):
        if clause.strip():
            conditions.append(_condition(clause.strip(), subjects, histories))
            subjects = [conditions[-1].metric]
    return conditions


def _condition(clause: str, subjects: Sequence[Metric], histories: Sequence[History]) -> Condition:
    name, sign, amount = _parts(clause, histories)
    if name and name != "value":
        # A name that two verticals have means the one in the vertical that was asked about.
        near = list(dict.fromkeys(one.history for one in subjects))
        subjects = find_metrics(near, name) or find_metrics(histories, name)
        if not subjects:
            raise no_such_metric(histories, name)
    readable, error = [], RecordError(f"{quoted(clause)} names no metric")
    for metric in subjects:
        try:
            wording, holds = _test(metric.series, sign, amount)
            readable.append(Condition(metric, f"{metric.series.name} {wording}", holds))
        except RecordError as unreadable:
            error = unreadable
    if not readable:
        raise RecordError(f"{error}; {_EXAMPLE}")
    if len(readable) > 1:
        choices = " or ".join(str(one.metric) for one in readable[:6])
        raise RecordError(f"{quoted(clause)} could be about {choices}; begin it with one of those")
    return readable[0]


def _parts(clause: str, histories: Sequence[History]) -> tuple[str, str, str]:
    """Split a clause into a metric's name, a sign and an amount, any of which may be empty."""
    if find_metrics(histories, clause):
        return clause, "!=", "0"
    if goal := _GOAL.fullmatch(clause):
        return goal[1], "goal", "met" if {"met", "达标"} & set(goal.groups()[1:]) else "missed"
    # The last sign is taken, because a name such as `time after work` may hold one.
    *_, found = None, *_SIGN.finditer(clause)
    sign = _SIGNS[found.lastgroup or ""] if found else ""
    name, amount = (clause[: found.start()], clause[found.end() :]) if found else (clause, "")
    if not amount.strip():
        digit = re.search(r"(?<![\w.])-?\d|(?<![\x00-\x7f])\d", name)
        at = digit.start() if digit else 0
        name, amount = name[:at], name[at:]
    name, amount = name.strip().removesuffix(" is"), amount.strip()
    if not name and find_metrics(histories, counted := amount.rpartition(" ")[2]):
        name = counted  # as in "over 8000 steps"
    return name, sign, amount


def _test(series: Series, sign: str, amount: str) -> tuple[str, Callable[[Decimal], bool]]:
    if sign == "goal":
        if series.goal is None or series.goal_period != "day":
            raise RecordError(f"{series.name} has no daily goal")
        meets = goal_test(series)
        return f"goal {amount}", lambda value: meets(value) == (amount == "met")
    limit = _amount(series, amount)
    # A run of 10.2 km is a time that one ran 10 km.
    sign = sign or (">=" if series.kind in ("total", "peak") and limit else "=")
    holds, wording = _HOLDS[sign], f"{sign} {shown(limit)}"
    if series.kind not in ("pair", "time_of_day"):
        return wording, lambda value: holds(value - limit, 0)
    # A pair is high if either number is, and low only if both are.
    join = any if sign in (">", ">=", "!=") else all
    if isinstance(limit, Pair):
        wording += " (either number)" if join is any else " (both numbers)"
    return wording, lambda value: join(holds(g, 0) for g in parts_of(difference(value, limit)))


def _amount(series: Series, text: str) -> Decimal:
    if series.kind == "time_of_day" and text.isdigit():
        text += ":00"
    text = re.sub(r"(?<=\d),(?=\d{3}(?!\d))", "", text)
    reading = read_as(series.name, text, ".", kind=series.kind, unit=series.unit)
    if reading and reading.name != series.name and not series.unit:
        raise RecordError(
            f"{series.name} is kept without a unit, so {quoted(text)} cannot be converted: give a "
            "bare number and say so, or ask for the unit and save it in kinds"
        )
    if not reading or reading.name != series.name:
        raise RecordError(f"{quoted(text)} is not a value of {series.name}")
    if reading.kind in ("pair", "time_of_day") and reading.kind != series.kind:
        raise RecordError(f"{series.name} holds single numbers, unlike {quoted(text)}")
    return reading.value
