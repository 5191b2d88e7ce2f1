"""Finding a note's values: under `metrics`, as top-level keys, and inline as `key:: value`."""

import re
from collections.abc import Iterator
from typing import Literal, NamedTuple

from yaml import MappingNode, Node, ScalarNode

from surefoot.report_keeper.notes.frontmatter import Frontmatter, pairs_of
from surefoot.report_keeper.records.limits import RecordError

# These keys describe the note, although their values may look like numbers.
_NOT_A_METRIC = re.compile(
    r"date|vertical|metrics|日期|时间|标题|title|tags?|alias(es)?|id|uid|version|order|time|"
    r"year|quarter|month|week|day|zip|phone|.*[_ -](id|at)|"
    r"((date|time|file|last)[_ -]?)?(created|updated|modified)([_ -]?(at|on|date|time))?",
    re.IGNORECASE,
)
_IN_CHINESE = {("date", "日期", ScalarNode), ("metrics", "指标", MappingNode)}
_CODE = re.compile(r"^ {0,3}(```|~~~)(?s:.*?)(?:^ {0,3}\1|\Z)|`[^`\n]+`", re.MULTILINE)
_INLINE = re.compile(
    r"""[\[(](?P<key>[^\[\]():：\n]{1,80}+)[:：]{2}[ \t]*+(?P<value>[^\[\]()\n]{0,200}+)[\])]
      | ^[ \t>]*+(?:(?:[-*+]|\d++[.)])[ ](?:\[.\][ ])?)?
        (?P<line_key>[^\[\]:：\n|]{1,80}+)[:：]{2}[ \t]*+
        (?P<line_value>[^\r\n]*?)(?=[ ](?:\#|<!--|%%)|\r?$)""",
    re.MULTILINE | re.VERBOSE,
)


class Field(NamedTuple):
    place: Literal["metrics", "top", "inline"]
    key: str
    text: str
    span: tuple[int, int]
    """These are the start and the end of the value in the note's text."""

    @property
    def starts_with_a_number(self) -> bool:
        return bool(re.match(r"(?:大?约|about|[~≈])? ?[-+]?\d", self.text))


def top_level(front: Frontmatter, name: str) -> tuple[ScalarNode, Node] | None:
    """Find a top-level key by its English name, or else by its Chinese one."""
    found = [(key, value) for key, value in front.pairs if key.value.strip().lower() == name] or [
        (key, value) for key, value in front.pairs if (name, key.value, type(value)) in _IN_CHINESE
    ]
    if len(found) > 1:
        raise RecordError(f"the key {name} is repeated")
    return found[0] if found else None


def find_fields(text: str, front: Frontmatter) -> Iterator[Field]:
    def field(place: Literal["metrics", "top"], key: ScalarNode, value: Node) -> Field:
        start, end = front.span(value)
        written = value.value if isinstance(value, ScalarNode) else text[start:end]
        return Field(place, key.value.removesuffix(":").strip(), written.strip(), (start, end))

    _, metrics = top_level(front, "metrics") or (None, None)
    if isinstance(metrics, MappingNode):
        start, end = front.span(metrics)
        if metrics.flow_style and re.search(r"\d,\d+\s*[,}]", text[start:end]):
            raise RecordError("a comma between digits is ambiguous inside { }; write a point")
        yield from (field("metrics", key, value) for key, value in pairs_of(metrics))
    elif metrics is not None and metrics.value not in ("", "~", "null", []):
        raise RecordError("metrics is not a list of indented `name: value` lines")

    for key, value in front.pairs:
        if isinstance(value, ScalarNode) and not _NOT_A_METRIC.fullmatch(key.value.rstrip(": ")):
            yield field("top", key, value)
    inline = _inline_fields(text, front.body)
    yield from (found for found in inline if not _NOT_A_METRIC.fullmatch(found.key))


def _inline_fields(text: str, body: int) -> Iterator[Field]:
    if "::" not in text and "：：" not in text:
        return
    prose = _CODE.sub(lambda code: re.sub(r"[^\n]", "|", code[0]), text[body:])
    for match in _INLINE.finditer(prose):
        prefix = "" if match["key"] else "line_"
        value, start = match[f"{prefix}value"].rstrip(), body + match.start(f"{prefix}value")
        key = match[f"{prefix}key"].strip().strip("*_")
        yield Field("inline", key, value, (start, start + len(value)))
