"""How settings and the environment refer to tools."""

from collections.abc import Collection, Iterable
from fnmatch import fnmatchcase

from surefoot.text import did_you_mean

NAME_PATTERN = r"[A-Za-z0-9_-]{1,64}"
"""What every provider accepts."""
SEPARATOR = "__"
"""Between an MCP server's name and that of one of its tools."""


def refers_to(patterns: Iterable[str], tool: str) -> bool:
    """A pattern is a tool's name, its MCP server's, or a name in which * matches anything."""
    return any(fnmatchcase(tool, p) or tool.startswith(p + SEPARATOR) for p in patterns)


def known_tool(name: str, known: Collection[str]) -> str:
    """`name`, if it is among the `known` names and patterns."""
    if not any(fnmatchcase(name, pattern) for pattern in known):
        raise ValueError(
            f"unknown tool {name!r}; allowed: {', '.join(known)}.{did_you_mean(name, known)}"
        )
    return name
