"""Deciding whether a date or a time is stated in the evidence, whole or in pieces."""

from surefoot.common.caching import remembered
from surefoot.quantities.moments import Moment, PartialDate
from surefoot.quantities.text import pattern
from surefoot.reliability.grounding.evidence import Evidence

_BARE_DAY = pattern(
    r"""(?:day,?\ (?:the\ )?|\bon\ the\ |[本这]个?月\ ?) (\d\d?)
    (?:[日号]|(?:st|nd|rd|th)\b(?!\ (?:floor|of)\b))"""
)
_bare_days = remembered(_BARE_DAY.findall)


def is_moment_stated(moment: Moment, evidence: Evidence) -> bool:
    """Tell whether the evidence has the date or time, in any format."""
    if any(not block.moment_forms.isdisjoint(moment.readings) for block in evidence):
        return True
    return any(
        _is_stated_in_parts(day, evidence)
        for day in moment.readings
        if isinstance(day, PartialDate)
    )


def _is_stated_in_parts(day: PartialDate, evidence: Evidence) -> bool:
    """Tell whether the evidence has the day in one place, and its month or year in another."""
    is_known = any(
        PartialDate(0, day.month, day.day) in block.moments for block in evidence
    ) or any(
        PartialDate(0, day.month, 0) in block.moment_forms
        and str(day.day) in _bare_days(block.undated)
        for block in evidence.recent
    )
    year = day.year
    return is_known and (
        not year or evidence.has_moment(PartialDate(year, 0, 0)) or evidence.has_number(year, year)
    )
