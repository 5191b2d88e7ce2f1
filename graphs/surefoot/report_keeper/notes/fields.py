"""Finding a note's values: in its properties, and in its text as fields, tags and checkboxes."""

import re
from collections import Counter
from collections.abc import Iterator
from typing import Literal, NamedTuple

from yaml import MappingNode, Node, ScalarNode, SequenceNode

from surefoot.report_keeper.notes.frontmatter import Frontmatter, pairs_of
from surefoot.report_keeper.records.limits import MAX_NAME_CHARS, RecordError
from surefoot.report_keeper.records.metrics import usual_kind
from surefoot.report_keeper.records.units import any_unit

# These keys describe the note, although their values may look like numbers.
_NOT_A_METRIC = re.compile(
    r"date|vertical|metrics|日期|时间|标题|title|tags?|alias(es)?|id|uid|version|order|time|"
    r"year|quarter|month|week|day|zip|phone|.*[_ -](id|at)|"
    r"((date|time|file|last)[_ -]?)?(created|updated|modified)([_ -]?(at|on|date|time))?|"
    r"surefoot|(banner|dg|obsidian|excalidraw|kanban|sr|journal)[_-].*|css.?class(es)?|"
    r"publish(ed)?|draft|share|private|public|pinned|starred|favou?rite|archived?|toc|comments|"
    r"locked|hidden|template|location|coordinates|position|lat(itude)?|lon(gitude)?|lng",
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
_TAG = re.compile(r"(?<!\S)#([^\W\d][\w/-]{0,63})[:：](-?\d(?:[\w%°/:]|[.,](?=\d))*)")
_BOX_OR_LABEL = re.compile(
    r"""^[ \t>]*+(?: (?:[-*+]|\d++[.)])[ ]\[(?P<mark>[ xX])\][ ](?P<task>[^\r\n]*)
                  | (?P<label>(?:\#{1,6}[ ]|\*\*|\[!)[^\r\n]*|[^-*+\r\n]{1,30}[:：](?=[ \r]*$)))""",
    re.MULTILINE | re.VERBOSE,
)
_HABIT_LIST = re.compile(r"habit|routine|tracker|习惯|打卡", re.IGNORECASE)
_BESIDE_A_HABIT = re.compile(r"#\S+|✅ ?[\d-]+|\[\[[^\]|]*\||[^\w\s'-]")
# Such a key says little by itself, so `sleep: {hours: 7}` is named `sleep_hours`.
_NEEDS_ITS_PARENT = re.compile(
    r"value|amount|total|count|score|rating|quality|level|duration|distance|start|end|done|"
    r"morning|evening|时长|距离|质量|评分|次数",
    re.IGNORECASE,
)

Place = Literal["metrics", "top", "inline", "tag", "checkbox"]


class Field(NamedTuple):
    place: Place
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

    nested: list[tuple[str, Field]] = []
    for key, value in front.pairs:
        if value is metrics or _NOT_A_METRIC.fullmatch(key.value.rstrip(": ")):
            continue
        if isinstance(value, ScalarNode):
            yield field("top", key, value)
        elif isinstance(value, SequenceNode):
            if items := [item.value for item in value.value if isinstance(item, ScalarNode)]:
                # A list is never a value, but one of numbers is named if its key is a metric.
                yield field("top", key, value)._replace(text="; ".join(items) + ";")
        elif isinstance(value, MappingNode):
            inner = (p for p in value.value if all(isinstance(node, ScalarNode) for node in p))
            nested += [(key.value, field("top", *pair)) for pair in inner]
    uses = Counter([one.key for _, one in nested] + [key.value for key, _ in front.pairs])
    for parent, one in nested:
        if uses[one.key] > 1 or _NEEDS_ITS_PARENT.fullmatch(one.key) or any_unit(one.key):
            yield one._replace(key=f"{parent}_{one.key}")
        elif not _NOT_A_METRIC.fullmatch(one.key):
            yield one
    in_text = _text_fields(text, front.body)
    yield from (found for found in in_text if not _NOT_A_METRIC.fullmatch(found.key))


def _text_fields(text: str, body: int) -> Iterator[Field]:
    prose = text[body:]
    if "`" in prose or "~~~" in prose:
        prose = _CODE.sub(lambda code: re.sub(r"[^\n]", "|", code[0]), prose)
    if "::" in prose or "：：" in prose:
        yield from _inline_fields(prose, body)
    if re.search(r"#\w", prose):
        for tag in _TAG.finditer(prose):
            span = (body + tag.start(2), body + tag.end(2))
            yield Field("tag", tag[1].replace("/", "_"), tag[2], span)
    if "] " in prose:
        yield from _habit_boxes(prose, body)


def _habit_boxes(prose: str, body: int) -> Iterator[Field]:
    """Yield the checkboxes that are habits. The rest are things to do, and stay text."""
    is_habit_list = False
    for line in _BOX_OR_LABEL.finditer(prose):
        if line["label"]:
            is_habit_list = bool(_HABIT_LIST.search(line["label"]))
        elif not (_INLINE.search(line["task"]) or _TAG.search(line["task"])):
            tagged = re.search(r"#(?:habits?|习惯)(?:/(\w+))?", line["task"], re.IGNORECASE)
            words = _BESIDE_A_HABIT.sub("", line["task"]).split()
            name, at = " ".join(words) or (tagged and tagged[1]) or "", body + line.start("mark")
            is_known = len(words) == 1 and usual_kind(name) == "habit"
            if 0 < len(name) <= MAX_NAME_CHARS and (is_habit_list or tagged or is_known):
                yield Field("checkbox", name, "no" if line["mark"] == " " else "yes", (at, at + 1))


def _inline_fields(prose: str, body: int) -> Iterator[Field]:
    for match in _INLINE.finditer(prose):
        prefix = "" if match["key"] else "line_"
        value, start = match[f"{prefix}value"].rstrip(), body + match.start(f"{prefix}value")
        key = match[f"{prefix}key"].strip().strip("*_")
        yield Field("inline", key, value, (start, start + len(value)))
