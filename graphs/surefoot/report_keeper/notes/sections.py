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
_HEADING = re.compile(r"\n##?[ \t]+(?:[一二三四1-4][、.．][ \t]*)?(.*)")
_TITLE = re.compile("|".join(f"(?P<{name}>{title})" for name, title in _TITLES.items()), re.I)


class Extent(NamedTuple):
    heading: int
    start: int
    end: int


def find_sections(text: str, body: int) -> dict[str, Extent]:
    """A section runs to the next heading of the first or second level."""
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
    match = _TITLE.fullmatch(title.strip())
    return match.lastgroup if match else None
