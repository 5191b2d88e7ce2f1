"""An assistant's own values, such as a tenant's id: whatever it is given that is no setting."""

import json
import re
from collections.abc import Collection, Mapping
from typing import Any

# What LangGraph and its servers put into `configurable` for themselves.
_PLATFORM = re.compile(
    r"_|x-|(langgraph|langsmith|checkpoint|surefoot)[_-]|(thread|run|graph|assistant|cron)_id$"
)
_SECRET = re.compile(
    r"secret|passw|credential|authorization|cookie|(token|(api|access|private)[_-]?key)$", re.I
)


def own_values(given: Mapping[str, Any], settings: Collection[str]) -> dict[str, Any]:
    return {k: v for k, v in given.items() if k not in settings and not _PLATFORM.match(k)}


def to_keep(values: Mapping[str, Any]) -> dict[str, Any]:
    """Those that a thread may store, and so show: plain JSON, under a name that is no secret's."""
    return {k: v for k, v in values.items() if not _SECRET.search(k) and _is_json(v)}


def _is_json(value: object) -> bool:
    try:
        return bool(json.loads(json.dumps(value, allow_nan=False)) == value)
    except (TypeError, ValueError, RecursionError):
        return False
