"""Keeping keys out of results, errors and logs."""

import re
from collections.abc import Iterable
from typing import Any

from surefoot.environment.variables import api_keys

REDACTED = "[redacted]"

_CREDENTIAL = re.compile(
    r"\b(?:sk|tvly)-[\w*-]{8,}"
    r"|(?<=Bearer )[\w.~+/=-]{8,}"
    r"|(?:(?<=[?&]key=)|(?<=[_-]key=)|(?<=apikey=)|(?<=token=))[^\s&'\"]{8,}"
    r"|(?<=://)[^\s/:@]{0,200}:[^\s/@]{1,200}(?=@)",
    re.IGNORECASE,
)
_SHORTEST_KEY = 8  # anything shorter is a placeholder, and likely an ordinary word


def hide_keys(text: str, more: Iterable[str] = ()) -> str:
    """Replace the environment's API keys, and `more`, wherever they occur."""
    for key in (*api_keys(), *more):
        if len(key) >= _SHORTEST_KEY:
            text = text.replace(key, REDACTED)
    return text


def without_keys(value: Any) -> Any:
    """JSON-like data with the environment's API keys hidden in all its texts."""
    if type(value) is list:
        return [without_keys(item) for item in value]
    if type(value) is dict:
        return {name: without_keys(item) for name, item in value.items()}
    return hide_keys(value) if isinstance(value, str) else value


def redact(text: str, more: Iterable[str] = ()) -> str:
    """For error texts: hide known keys, and also whatever looks like a credential."""
    return _CREDENTIAL.sub(REDACTED, hide_keys(text, more))
