"""How a stored assistant differs from its definition."""

from collections.abc import Iterator
from difflib import unified_diff
from typing import Any

from langgraph_sdk.schema import Assistant

from surefoot.cli.assistants.file import Definition, publishing
from surefoot.common.text import json_text

_ABSENT = object()


def differences(stored: Assistant | None, wanted: Definition) -> list[str]:
    """Return the lines of a diff, where `-` marks a removed value and `+` an added one."""
    old = {}
    if stored:
        # A run reads both `configurable` and `context`, so a setting in either one counts.
        configurable = (stored["config"] or {}).get("configurable") or {}
        context: Any = stored["context"] or {}
        old = _fields(stored["graph_id"], stored["description"], {**configurable, **context})
        old |= publishing(stored["metadata"])
    new = _fields(wanted.graph, wanted.description, wanted.settings) | wanted.metadata
    return list(_compare("", old, new))


def _fields(graph: str, description: str | None, settings: dict[str, Any]) -> dict[str, Any]:
    fields = {"graph": graph, "description": description, "settings": settings}
    return {name: value for name, value in fields.items() if value}


def _compare(path: str, old: Any, new: Any) -> Iterator[str]:
    before, after = _parts(old), _parts(new)
    alike = type(old) is type(new) or old is _ABSENT or new is _ABSENT
    if alike and (before or after):
        for part in before | after:
            yield from _compare(path + part, before.get(part, _ABSENT), after.get(part, _ABSENT))
    elif old != new or isinstance(old, bool) != isinstance(new, bool):
        yield from _change(path.removeprefix("."), old, new)


def _parts(value: Any) -> dict[str, Any]:
    """Split an object, or a list of objects, into parts to compare. Other values have no parts."""
    if isinstance(value, dict):
        return {f".{key}": item for key, item in value.items()}
    if isinstance(value, list) and any(isinstance(item, dict) for item in value):
        return {f"[{at}]": item for at, item in enumerate(value)}
    return {}


def _change(path: str, old: Any, new: Any) -> Iterator[str]:
    if isinstance(old, str) and isinstance(new, str) and "\n" in old.strip() + new.strip():
        yield f"~ {path}:"
        lines = list(unified_diff(old.split("\n"), new.split("\n"), n=0, lineterm=""))[2:]
        yield from (f"{line[0]}   {line[1:]}" for line in lines if not line.startswith("@@"))
        return
    for sign, value in (("-", old), ("+", new)):
        if value is not _ABSENT:
            yield f"{sign} {path}: {json_text(value)}"
