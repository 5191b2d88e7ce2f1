"""Deciding whether a date or a time is stated in the evidence, whole or in pieces."""

from surefoot.quantities.moments import Day, Moment
from surefoot.quantities.text import pattern
from surefoot.reliability.grounding.evidence import Evidence

_BARE_DAY = pattern(
    r"""(?:day,?\ (?:the\ )?|\bon\ the\ |[本这]个?月\ ?) (\d\d?)
    (?:[日号]|(?:st|nd|rd|th)\b(?!\ (?:floor|of)\b))"""
)


def is_on_record(moment: Moment, evidence: Evidence) -> bool:
    """Whether the evidence has the date or time, in any format."""
    if any(not block.outlines.isdisjoint(moment.readings) for block in evidence):
        return True
    return any(_is_pieced(day, evidence) for day in moment.readings if isinstance(day, Day))


def _is_pieced(day: Day, evidence: Evidence) -> bool:
    """Whether the day comes from one place, and its month or its year from another."""
    is_known = any(Day(0, day.month, day.day) in block.moments for block in evidence) or any(
        Day(0, day.month, 0) in block.outlines and str(day.day) in _BARE_DAY.findall(block.undated)
        for block in evidence.recent
    )
    year = day.year
    return is_known and (
        not year or evidence.has_moment(Day(year, 0, 0)) or evidence.has_number(year, year)
    )
