"""The four sections of a report, in either language."""

import re
from functools import lru_cache
from typing import Literal, NamedTuple

Section = Literal["data", "trends", "assessment", "recommendations"]

_TITLES: dict[Section, str] = {
    "data": r"(?:真实客观)?数据(?:展示)?|(?:raw )?data",
    "trends": r"趋势.{0,6}|.{0,6}对比(?:分析)?|trends?(?: comparison)?",
    "assessment": r".{0,6}评估|(?:status )?assessment",
    "recommendations": r".{0,6}建议|(?:follow-up )?recommendations",
}
# If a heading has the section's number, one keyword is enough to recognise a reworded title.
_NUMBERED: dict[Section, str] = {
    "data": r"[一1][、.．].*(?:数据|data).*",
    "trends": r"[二2][、.．].*(?:趋势|对比|变化|trend).*",
    "assessment": r"[三3][、.．].*(?:评估|评价|状态|assessment).*",
    "recommendations": r"[四4][、.．].*(?:建议|recommendation).*",
}
_HEADING = re.compile(r"\n##?[ \t]+(.*)")
_NUMBER = re.compile(r"^[一二三四1-4][、.．][ \t]*")


class Extent(NamedTuple):
    heading: int
    start: int
    end: int


def find_sections(text: str, body: int) -> dict[str, Extent]:
    """Find each section, which runs to the next heading of the first or second level."""
    found: dict[str, Extent] = {}
    end = len(text)
    # The line break in front lets the search skip ahead, and cancels out in the positions.
    for heading in reversed(list(_HEADING.finditer(f"\n{text}", body))):
        if section := _section_of(heading[1]):
            found[section] = Extent(heading.start(), min(heading.end(), end), end)
        end = heading.start()
    return found


@lru_cache(maxsize=64)
def _section_of(title: str) -> str | None:
    title = title.strip()[:80]
    for patterns, text in ((_NUMBERED, title), (_TITLES, _NUMBER.sub("", title))):
        for section, pattern in patterns.items():
            if re.fullmatch(pattern, text, re.IGNORECASE):
                return section
    return None
