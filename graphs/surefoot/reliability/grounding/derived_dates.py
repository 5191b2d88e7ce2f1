"""Deciding whether a date, a time or a duration follows from those in the evidence."""

from collections.abc import Iterator, Sequence
from datetime import date
from decimal import Decimal
from itertools import combinations

from surefoot.common.caching import cached_property
from surefoot.quantities.moments import DateOrTime, Moment, PartialDate, TimeOfDay
from surefoot.quantities.numerals import to_digits
from surefoot.quantities.text import pattern
from surefoot.quantities.units import MINUTES, UNITS, convert, unit_at
from surefoot.reliability.grounding import calendar_facts
from surefoot.reliability.grounding.arithmetic import MAX_CHANCE_WHEN_CUED, explains
from surefoot.reliability.grounding.evidence import Evidence
from surefoot.reliability.grounding.figures import Figure
from surefoot.reliability.grounding.weekdays import named_weekdays

MAX_REFERENCES = 12
MAX_WORDING_CHARS = 2000
_MINUTES_IN = {
    name: float(convert(Decimal(1), UNITS[name], MINUTES))
    for name in ("second", "minute", "hour", "day", "week")
}
DAY = _MINUTES_IN["day"]
_KINDS: dict[int, type[DateOrTime]] = {2: TimeOfDay, 3: PartialDate}
_LEAP_YEAR = 2000
_YEAR_ENDS = ((1, 1), (12, 31))

_RELATIVE = [
    (pattern(r"\b(?:tomorrow|next\ day) | 明[天日早晚] | 次日"), DAY),
    (pattern(r"\b(?:yesterday|last\ night) | 昨[天日晚]"), -DAY),
    (pattern(r"\bafter\ tomorrow | 后天"), 2 * DAY),
    (pattern(r"\bbefore\ yesterday | 前天"), -2 * DAY),
    (pattern(r"\b(?:next|a|one)\ week | [下一]周"), 7 * DAY),
    (pattern(r"\b(?:last|a|one)\ week | [上一]周"), -7 * DAY),
    (pattern(r"\bhalf\ an\ hour | 半个?小时"), 30),
    (pattern(r"\b(?:an|one)\ hour | 一个?小时"), 60),
]
_OTHER_WEEK = pattern(r"\b(?:next|last)\ [a-z]+day | [下上]个?(?:周|星期)")
_TODAY = pattern(r"\b(?:today|tomorrow|yesterday|now|date)\b | [今明昨]天 | 现在")
_AGE = pattern(r"\b(?:aged?|you\ are|you're)\ \*{0,2}\d+\*{0,2}(?:[.,!]|$)")
_COUNT = pattern(r"\d++(?:\.\d++)?")
_STOPWATCH = pattern(r"0?[0-5]:\d\d(?::\d\d)?")
_YEAR = pattern(r"\b(?:19|20)\d\d\b")
_ROUGHLY = pattern(
    r"""\b(?:about|around|roughly|nearly|almost|approximately
      |(?:just|shortly)\ (?:after|before|past))\b
    | 左右 | 约 | 刚过 | 点多"""
)


class DateDerivations:
    """Explains one answer's dates, times and durations from reference points in the evidence."""

    def __init__(self, evidence: Evidence) -> None:
        self._evidence = evidence

    def explain_moment(self, moment: Moment, sentence: str, known: Sequence[Moment]) -> bool:
        """Tell whether the moment is a known one, moved as the wording says, as by "in 3 days"."""
        if self._is_elapsed_time(moment, known):
            return True
        wording = self._wording(sentence)
        implied = {
            *self._named_moments(wording),
            *calendar_facts.in_named_zones(sentence, self._evidence.at_hand),
        }
        implied |= {day._replace(year=0) for day in implied if isinstance(day, PartialDate)}
        if not implied.isdisjoint(moment.readings):
            return True
        shifts = _shifts(sentence) | self._shifts_in_evidence
        for reading in moment.readings:
            for reference in (*_readings(known), *self._references):
                gap = _minutes_between(reference, reading)
                if gap is None or gap == 0:
                    continue
                if isinstance(reading, TimeOfDay):
                    is_near = abs(gap) <= 5 and _ROUGHLY.search(sentence)
                    if is_near or any((gap - shift) % DAY == 0 for shift in shifts):
                        return True
                elif gap in shifts or _is_named_weekday(reference, gap, wording):
                    return True
        return False

    def explain_figure(self, figure: Figure, sentence: str, known: Sequence[Moment]) -> bool:
        """Tell whether the figure is a week's number, a holiday's year, an age or a duration."""
        if figure.unit == "money":
            return False
        named_moments = self._named_moments(self._wording(sentence))
        if calendar_facts.is_position_in_year(figure, sentence, self._dates) or any(
            isinstance(day, PartialDate) and figure.text == str(day.year) for day in named_moments
        ):
            return True
        if figure.unit in ("year", "month") or (not figure.unit and _AGE.search(sentence)):
            return figure.value in self._ages(figure.unit or "year")
        groups = [_readings(known), self._references]
        groups += ([reference, named] for reference in self._references for named in named_moments)
        return figure.unit in _MINUTES_IN and self._is_duration(figure, sentence, groups)

    def _ages(self, unit: str) -> set[int]:
        """Return the possible ages.

        A year of birth gives two, since the birthday may not have come.
        """
        years = self._evidence.question.tokens if unit == "year" else []
        born = [date(int(y), *day) for y in filter(_YEAR.fullmatch, years) for day in _YEAR_ENDS]
        groups = [self._dates, *([day, today] for day in born for today in self._dates)]
        return {age for dates in groups for age in calendar_facts.whole_periods(dates, unit)}

    def _is_duration(self, figure: Figure, sentence: str, groups: list[list[DateOrTime]]) -> bool:
        """Tell whether the figure is the gap between two moments of a group, or a part of it."""
        is_split = {"hour", "minute"} <= {unit for _, unit in _durations(sentence)}
        for gaps in map(_gaps, groups):
            lengths = {gap / _MINUTES_IN[figure.unit] for gap in gaps}
            if is_split:
                lengths |= {gap // 60 if figure.unit == "hour" else gap % 60 for gap in gaps}
            # People may count both the first day and the last.
            if figure.unit == "day" and len(gaps) == 1:
                lengths |= {length + 1 for length in lengths}
            if explains([sorted(lengths)], figure, 2 * MAX_CHANCE_WHEN_CUED):
                return True
        return False

    def _is_elapsed_time(self, moment: Moment, known: Sequence[Moment]) -> bool:
        """Tell whether the moment is really a duration written like a time, such as "2:15"."""
        reading = moment.readings[0]
        if not (isinstance(reading, TimeOfDay) and _STOPWATCH.fullmatch(moment.text)):
            return False
        return reading.minutes in _gaps(_readings(known)) | _gaps(self._references)

    @cached_property
    def _references(self) -> list[DateOrTime]:
        references: list[DateOrTime] = []
        for block in (self._evidence.question, *self._evidence.recent):
            if len(references) + len(block.moments) <= MAX_REFERENCES:
                references += (_KINDS[len(plain)](*plain) for plain in block.moments)
        return references

    @cached_property
    def _dates(self) -> list[date]:
        return [
            exact
            for day in self._references
            if isinstance(day, PartialDate) and (exact := day.as_date())
        ]

    def _wording(self, sentence: str) -> str:
        return f"{sentence}\n{self._evidence.wording}"

    def _named_moments(self, wording: str) -> list[DateOrTime]:
        return calendar_facts.named_moments(wording, max(self._dates)) if self._dates else []

    @cached_property
    def _shifts_in_evidence(self) -> set[float]:
        blocks = (self._evidence.question, *self._evidence.recent[:1])
        return {shift for block in blocks for shift in _shifts(block.text)}


def _readings(moments: Sequence[Moment]) -> list[DateOrTime]:
    return [moment.readings[0] for moment in moments[-MAX_REFERENCES:]]


def _gaps(readings: Sequence[DateOrTime]) -> set[float]:
    return {abs(gap) for pair in combinations(readings, 2) if (gap := _minutes_between(*pair))}


def _durations(text: str) -> Iterator[tuple[float, str]]:
    for count in _COUNT.finditer(text):
        unit = unit_at(text, count.end())
        if unit and unit.name in _MINUTES_IN:
            yield float(count[0]), unit.name


def _shifts(text: str) -> set[float]:
    """Return the distances in time that the text speaks of, in minutes."""
    text = to_digits(text[:MAX_WORDING_CHARS])
    lengths = [count * _MINUTES_IN[unit] for count, unit in _durations(text)]
    shifts = {sign * length for length in (*lengths, sum(lengths)) for sign in (1, -1)}
    return shifts.union(shift for words, shift in _RELATIVE if words.search(text))


def _minutes_between(first: DateOrTime, second: DateOrTime) -> float | None:
    if isinstance(first, TimeOfDay) and isinstance(second, TimeOfDay):
        return second.minutes - first.minutes
    if isinstance(first, PartialDate) and isinstance(second, PartialDate):
        year = first.year or second.year or _LEAP_YEAR
        try:
            start = date(first.year or year, first.month, first.day)
            days = (date(second.year or year, second.month, second.day) - start).days
            if days < -300 and not second.year:  # Seen from December, "January 2" is ahead.
                days = (date(year + 1, second.month, second.day) - start).days
        except ValueError:
            return None
        return days * DAY
    return None


def _is_named_weekday(reference: DateOrTime, gap: float, wording: str) -> bool:
    """Tell whether the gap leads from the reference date to a weekday that the wording names."""
    if not (isinstance(reference, PartialDate) and reference.year and abs(gap) < 14 * DAY):
        return False
    weekday = (date(*reference).weekday() + int(gap // DAY)) % 7
    is_in_reach = _OTHER_WEEK.search(wording) or (abs(gap) < 7 * DAY and not _TODAY.search(wording))
    return bool(is_in_reach and weekday in named_weekdays(wording))
