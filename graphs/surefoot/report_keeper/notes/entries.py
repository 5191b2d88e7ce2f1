"""A day's entries in its report's frontmatter, under a key that code owns."""

import json
import re
from dataclasses import replace

from pydantic import BaseModel, ValidationError
from yaml import MappingNode, Node, SequenceNode

from surefoot.common.encoding import newline_of
from surefoot.report_keeper.notes.fields import top_level
from surefoot.report_keeper.notes.frontmatter import Frontmatter, pairs_of
from surefoot.report_keeper.records.days import Day
from surefoot.report_keeper.records.limits import RecordError
from surefoot.report_keeper.records.stored_forms import StoredEntry, entry_data

_KEY = "surefoot"
_NOT_IN_YAML = re.compile("[\x7f-\x9f\u2028\u2029\ufeff\ufffe\uffff]")
_DEPTH = 6  # An alias can make YAML endless.


class _Log(BaseModel):
    entries: list[StoredEntry] = []
    removed: list[list[StoredEntry]] = []
    keys: list[str] = []


def with_entries(day: Day, front: Frontmatter) -> Day:
    if not (found := top_level(front, _KEY)):
        return day
    try:
        log = _Log.model_validate(_data(found[1], _DEPTH, set()) or {})
    except ValidationError as invalid:
        error = invalid.errors()[0]
        raise RecordError(f"{'.'.join(map(str, (_KEY, *error['loc'])))}: {error['msg']}") from None
    return replace(
        day,
        entries=tuple(one.entry() for one in log.entries),
        removed=tuple(tuple(one.entry() for one in group) for group in log.removed),
        keys=tuple(log.keys),
    )


def set_entries(text: str, day: Day) -> str:
    """Write the day's entries, one a line, into a note that has frontmatter."""
    lists: dict[str, list[object]] = {
        "entries": [entry_data(entry) for entry in day.entries],
        "removed": [[entry_data(entry) for entry in group] for group in day.removed],
        "keys": list(day.keys),
    }
    lines = []
    for name, items in lists.items():
        if items:
            lines += [f"  {name}:", *(f"    - {_as_yaml(item)}" for item in items)]
    front = Frontmatter(text)
    start = end = front.end
    if found := top_level(front, _KEY):
        start = front.span(found[0])[0]
        end = text.index("\n", len(text[: front.span(found[1])[1]].rstrip())) + 1
    written = "".join(line + newline_of(text) for line in [f"{_KEY}:", *lines]) if lines else ""
    text = text[:start] + written + text[end:]
    Frontmatter(text)  # This raises if the note could not be read again.
    return text


def _as_yaml(item: object) -> str:
    text = json.dumps(item, ensure_ascii=False)
    return _NOT_IN_YAML.sub(lambda match: f"\\u{ord(match[0]):04x}", text)


def _data(node: Node, depth: int, seen: set[int]) -> object:
    if not isinstance(node, MappingNode | SequenceNode):
        return node.value
    if not depth or id(node) in seen:
        raise RecordError(f"{_KEY} is nested too deeply, or uses an alias")
    seen.add(id(node))
    if isinstance(node, MappingNode):
        return {key.value: _data(value, depth - 1, seen) for key, value in pairs_of(node)}
    return [_data(item, depth - 1, seen) for item in node.value]
