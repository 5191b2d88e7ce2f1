"""Keeping keys out of results, errors and logs."""

import re
from collections.abc import Iterable
from typing import Any

from surefoot.common.computing import PIECE_CHARS, in_time
from surefoot.environment.variables import api_keys

REDACTED = "[redacted]"

_CREDENTIAL = re.compile(
    r"\b(?:sk|tvly)-[\w*-]{8,}"
    r"|(?<=Bearer )[\w.~+/=-]{8,}"
    r"|(?:(?<=[?&]key=)|(?<=[_-]key=)|(?<=apikey=)|(?<=token=))[^\s&'\"]{8,}"
    r"|(?<=://)[^\s/:@]{0,200}:[^\s/@]{1,200}(?=@)",
    re.IGNORECASE,
)
_OVERLAP = 500  # no credential takes more to recognise
_SHORTEST_KEY = 8  # anything shorter is a placeholder, and likely an ordinary word


def hide_keys(text: str, more: Iterable[str] = ()) -> str:
    """Replace the environment's API keys, and `more`, wherever they occur."""
    hidden: str = _without(text, [*api_keys(), *more])
    return hidden


def without_keys(value: Any) -> Any:
    """JSON-like data with the environment's API keys hidden in all its texts."""
    return None if value is None else _without(value, api_keys())


def _without(value: Any, keys: list[str]) -> Any:
    if type(value) is list:
        return [_without(item, keys) for item in in_time(value)]
    if type(value) is dict:
        return {name: _without(item, keys) for name, item in value.items()}
    for key in keys if isinstance(value, str) else ():
        if len(key) >= _SHORTEST_KEY:
            value = value.replace(key, REDACTED)
    return value


def redact(text: str, more: Iterable[str] = ()) -> str:
    """For error texts: hide known keys, and also whatever looks like a credential."""
    text, kept, start = hide_keys(text, more), [], 0
    # One search of a huge text would keep every other thread waiting.
    for at in in_time(range(0, len(text), PIECE_CHARS)):
        end = at + PIECE_CHARS
        while found := _CREDENTIAL.search(text, max(at, start), end + _OVERLAP):
            kept.append(text[start : found.start()])
            start = (_CREDENTIAL.match(text, found.start()) or found).end()
    return REDACTED.join([*kept, text[start:]])
