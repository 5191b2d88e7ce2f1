"""Days of the week: which date a sentence gives one to, and whether the calendar agrees."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import date

from surefoot.quantities.dates import CHINESE_WEEKDAY, WEEKDAYS
from surefoot.quantities.moments import Moment, PartialDate
from surefoot.quantities.text import pattern
from surefoot.reliability.grounding.blocks import Block, has_between
from surefoot.reliability.grounding.evidence import Evidence

# A date without a year borrows the year of a date in the evidence within this many days.
NEAR_DAYS = 31

_NUMBERS = {name: n for names in (WEEKDAYS, "一二三四五六日") for n, name in enumerate(names)}
_NUMBERS["天"] = 6
_WEEKDAY = pattern(rf"\b({'|'.join(WEEKDAYS)})\b | {CHINESE_WEEKDAY}")
_IN_A_SERIES = pattern(r"(?:day\ ?(?:[-/&,]|,?\ (?:to|and|or|through))\ ?|每|every\ )$")
_BEFORE_DATE = pattern(r"[\ ,，(*]{0,4}(?:the\ )?")
_AFTER_DATE = pattern(r"[\ ,，(*]{0,4}(?:(?:is|was|will\ be|falls\ on)\ (?:a\ )?|是)?\*{0,2}")
_ENDS_PHRASE = pattern(r"\*{0,2}(?:[.,，。)!;]|$)")
# The gap after "it's" is where a time of day has been taken out.
_PRESENT = pattern(
    r"""(?: \b(?:today|(?P<next>tomorrow)|(?P<last>(?<!before\ )yesterday))
        \ (?:is|was|will\ be)\ (?:a\ )?
      | (?:今|(?P<next_>明)|(?P<last_>昨))[天日]是?
      | (?:^it(?:'s|\ is)(?:\ now|\ currently)?|现在是(?:[上下]午|[早晚]上)?)
        [\ *]{4,20}+(?:on\ |(?P<pause>[,，(])\ ?)?
    )\*{0,2}$"""
)


@dataclass(frozen=True)
class Weekday:
    """A weekday that an answer gives to one of `dates`, or else to today plus `shift` days.

    `number` counts from Monday as 0.
    """

    text: str
    start: int
    number: int
    dates: tuple[PartialDate, ...] = ()
    shift: int = 0


def named_weekdays(text: str) -> set[int]:
    return {_NUMBERS[english or chinese] for english, chinese in _WEEKDAY.findall(text)}


def find_weekdays(sentence: str, undated: str, moments: Sequence[Moment]) -> Iterator[Weekday]:
    """Yield the weekdays that the sentence ties to a date.

    `undated` is the lower-case sentence with its dates and times blanked out.
    """
    for match in _WEEKDAY.finditer(sentence):
        start, end = match.span()
        if _IN_A_SERIES.search(sentence, max(0, start - 16), start):
            continue
        number = _NUMBERS[match[1] or match[2]]
        beside = [moment for moment in moments if _is_beside(moment, sentence, start, end)]
        if dates := tuple(
            r for moment in beside for r in moment.readings if isinstance(r, PartialDate)
        ):
            first, last = min(start, beside[0].start), max(end, beside[-1].end)
            yield Weekday(sentence[first:last], first, number, dates)
        elif present := _PRESENT.search(undated, max(0, start - 50), start):
            if present["pause"] and not _ENDS_PHRASE.match(sentence, end):
                continue
            shift = {"next": 1, "last": -1}.get((present.lastgroup or "")[:4], 0)
            if not sentence.endswith("after ", 0, present.start()):
                yield Weekday(match[0], start, number, shift=shift)


def _is_beside(moment: Moment, sentence: str, start: int, end: int) -> bool:
    if moment.start >= end:
        return _BEFORE_DATE.fullmatch(sentence, end, moment.start) is not None
    link = _AFTER_DATE.fullmatch(sentence, moment.end, start)
    # After a comma or a bracket, the weekday may belong to the next clause.
    return bool(link and (set(link[0]).isdisjoint(",，(") or _ENDS_PHRASE.match(sentence, end)))


def fits_calendar(weekday: Weekday, evidence: Evidence) -> bool:
    """Tell whether the weekday agrees with the evidence, in which any date may be today's."""
    if weekday.dates:
        possible = {number for day in weekday.dates for number in _weekdays_of(day, evidence)}
        return not possible or weekday.number in possible or evidence.has_phrase(weekday.text)
    meant = {weekday.number, (weekday.number - weekday.shift) % 7}
    known: set[int] = set()
    for block in evidence:
        known |= block.days_of_week | {_NUMBERS["".join(n)] for n in block.find_all(_WEEKDAY)}
        if known & meant:
            return True
    return not known


def _weekdays_of(day: PartialDate, evidence: Evidence) -> set[int]:
    if day.year:
        return {exact.weekday()} if (exact := day.as_date()) else set()
    if any(day in block.moments for block in evidence):  # The evidence gives no year either.
        return set()
    years = {year + shift for block in evidence for year in block.years for shift in (-1, 0, 1)}
    dates = filter(None, (day._replace(year=year).as_date() for year in years))
    return {exact.weekday() for exact in dates if any(_is_near(exact, b) for b in evidence)}


def _is_near(day: date, block: Block) -> bool:
    return has_between(block.day_numbers, day.toordinal() - NEAR_DAYS, day.toordinal() + NEAR_DAYS)
