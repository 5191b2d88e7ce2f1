"""How settings and the environment refer to tools."""

from collections.abc import Collection, Iterable
from fnmatch import fnmatchcase

from surefoot.common.text import did_you_mean

SEPARATOR = "__"
"""This joins an MCP server's name to the name of one of its tools, as in `docs__search`."""
FRESH_UNTIL = "fresh_until"
"""This key of a tool's metadata says when, on the monotonic clock, to look the tool up again."""

# These tools belong to the graphs. A deployment may require approval for them, but may not
# register tools of the same names.
REPORTS = "reports"
TRANSFER = "transfer_to_"
KEEPER_TOOLS = (
    "save_daily_report",
    "remove_record",
    "save_overview",
    "list_verticals",
    "read_reports",
)
TEAM_TOOLS = (
    f"{TRANSFER}*",
    "consult",
    "request_help",
    "get_time_date",
    "list_tools_available",
    "list_subagents_available",
    "list_intents_available",
    "get_current_active_agent",
    "get_supervisor_agent",
    "read_makefile",
)
RESERVED = (REPORTS, *KEEPER_TOOLS, *TEAM_TOOLS)


def refers_to(patterns: Iterable[str], tool: str) -> bool:
    """A pattern is a name, in which * matches anything, or an MCP server's name, or `reports`."""
    group = REPORTS if tool in KEEPER_TOOLS else tool.partition(SEPARATOR)[0]
    return any(pattern == group or fnmatchcase(tool, pattern) for pattern in patterns)


def known_tool(name: str, known: Collection[str]) -> str:
    """Return `name`, or raise a `ValueError` if it matches none of the `known` patterns."""
    if not any(fnmatchcase(name, pattern) for pattern in known):
        raise ValueError(
            f"unknown tool {name!r}; allowed: {', '.join(known)}.{did_you_mean(name, known)}"
        )
    return name
