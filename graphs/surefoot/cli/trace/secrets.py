"""Keeping keys out of what `trace` writes, since that gets committed and passed around."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import fields, is_dataclass, replace
from typing import Any

from surefoot.environment.redaction import REDACTED, redact

_SECRET_NAME = re.compile(r"(api.?key|secret|secret.?key|password|authorization|token)$", re.I)


def keys_in(headers: Sequence[str]) -> list[str]:
    """The last word of each header's value, which leaves out a scheme such as `Bearer`."""
    return [word for header in headers for word in header.partition(":")[2].split()[-1:]]


def without_secrets(value: Any, keys: Sequence[str]) -> Any:
    """Hide `keys`, the environment's keys, what looks like one, and fields that are named so."""
    if isinstance(value, str):
        return redact(value, keys)
    if isinstance(value, Mapping):
        return {
            without_secrets(name, keys): REDACTED
            if isinstance(item, str) and _SECRET_NAME.search(str(name))
            else without_secrets(item, keys)
            for name, item in value.items()
        }
    if isinstance(value, list | tuple):
        items = [without_secrets(item, keys) for item in value]
        return items if isinstance(value, list) else tuple(items)
    if is_dataclass(value) and not isinstance(value, type):
        hidden = {f.name: without_secrets(getattr(value, f.name), keys) for f in fields(value)}
        return replace(value, **hidden)
    return value if value is None or isinstance(value, int | float) else redact(str(value), keys)
