"""The four sections of a report, in either language."""

import re
from typing import Literal, NamedTuple

Section = Literal["data", "trends", "assessment", "recommendations"]

_TITLES: dict[Section, str] = {
    "data": r"(?:真实客观)?数据(?:展示)?|(?:raw )?data",
    "trends": r"趋势.{0,6}|.{0,6}对比(?:分析)?|trends?(?: comparison)?",
    "assessment": r".{0,6}评估|(?:status )?assessment",
    "recommendations": r".{0,6}建议|(?:follow-up )?recommendations",
}
_HEADING = re.compile(r"^##?[ \t]+(?:[一二三四1-4][、.．][ \t]*)?(.*)\n?", re.MULTILINE)
_TITLE = re.compile("|".join(f"(?P<{name}>{title})" for name, title in _TITLES.items()), re.I)


class Extent(NamedTuple):
    heading: int
    start: int
    end: int


def find_sections(text: str, body: int) -> dict[str, Extent]:
    headings = list(_HEADING.finditer(text, body))
    ends = [*(heading.start() for heading in headings[1:]), len(text)]
    found: dict[str, Extent] = {}
    for heading, end in zip(headings, ends, strict=False):
        if (title := _TITLE.fullmatch(heading[1].strip())) and title.lastgroup:
            found.setdefault(title.lastgroup, Extent(heading.start(), heading.end(), end))
    return found
