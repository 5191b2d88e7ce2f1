"""The `get_current_time` tool."""

import json
from datetime import datetime
from typing import Annotated
from zoneinfo import ZoneInfo, ZoneInfoNotFoundError

from langchain_core.tools import BaseTool, StructuredTool, ToolException

_WEEKDAYS = ("Monday", "Tuesday", "Wednesday", "Thursday", "Friday", "Saturday", "Sunday")


def find_zone(name: str) -> ZoneInfo:
    try:
        return ZoneInfo(name.strip())
    except (ZoneInfoNotFoundError, ValueError, OSError, TypeError):
        raise ValueError(
            f"unknown time zone {name[:64]!r}; allowed are IANA names such as UTC, Asia/Shanghai "
            "and America/New_York"
        ) from None


def clock_in(default_zone: str) -> BaseTool:
    """Make the clock tool for a user who lives in `default_zone`."""

    def get_current_time(
        timezone: Annotated[str | None, "An IANA name. Omit it for the user's own zone."] = None,
    ) -> str:
        """The current date and time, in ISO 8601."""
        try:
            zone = find_zone(timezone or default_zone)
        except ValueError as unknown:
            raise ToolException(f"Error: {unknown}.") from None
        now = datetime.now(zone)
        time = now.isoformat(timespec="seconds")
        return json.dumps({"time": time, "timezone": zone.key, "weekday": _WEEKDAYS[now.weekday()]})

    return StructuredTool.from_function(
        get_current_time, handle_tool_error=True, metadata={"effect": "read", "idempotent": True}
    )


get_current_time = clock_in("UTC")
