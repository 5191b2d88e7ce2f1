"""The tools that settings can name: ours, and those that the deployment registers."""

import asyncio
import re
from collections.abc import Callable, Collection, Iterable, Sequence
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from typing import TYPE_CHECKING, Any

from langchain_core.tools import BaseTool
from pydantic import GetCoreSchemaHandler
from pydantic_core import core_schema

from surefoot.environment import read_environment
from surefoot.tools.arithmetic import calculator
from surefoot.tools.clock import clock_in
from surefoot.tools.imported import import_tools
from surefoot.tools.mcp_file import read_servers
from surefoot.tools.names import NAME_PATTERN, SEPARATOR, known_tool
from surefoot.tools.search import web_search

if TYPE_CHECKING:
    from surefoot.tools.mcp_server import McpServer

FRESH_UNTIL = "fresh_until"
"""In a tool's metadata: when, on the monotonic clock, to ask for it again."""

# Each is made for the assistant's time zone.
_OURS: dict[str, Callable[[str], BaseTool]] = {
    "get_current_time": clock_in,
    "calculator": lambda _: calculator,
    "web_search": lambda _: web_search,
}


@dataclass(frozen=True)
class Registry:
    imported: dict[str, BaseTool]
    servers: dict[str, "McpServer"]

    def server_of(self, name: str) -> "McpServer | None":
        return None if name in self.imported else self.servers.get(name.partition(SEPARATOR)[0])


def load_registry() -> Registry:
    """It reads files the first time, so a graph's module calls it before there is an event loop."""
    environment = read_environment()
    return _load(environment.surefoot_tools, environment.surefoot_mcp_config)


def tool_names() -> list[str]:
    """With a pattern for each MCP server's tools, which only the server knows."""
    registry = load_registry()
    patterns = (f"{server}{SEPARATOR}*" for server in registry.servers)
    return [*_OURS, *registry.imported, *registry.servers, *patterns]


def named_tools(names: Sequence[str], timezone: str) -> list[BaseTool]:
    """It may wait for an MCP server, so it is not for the event loop."""
    if _OURS.keys() >= set(names):
        return [_OURS[name](timezone) for name in dict.fromkeys(names)]
    registry = load_registry()
    for server in filter(None, map(registry.server_of, names)):
        server.refresh()  # all at once
    tools: list[BaseTool] = []
    for name in names:
        if name in _OURS:
            tools.append(_OURS[name](timezone))
        elif found := registry.server_of(name):
            tools += found.tools(name)
        else:
            tools.append(registry.imported[name])
    return list({tool.name: tool for tool in tools}.values())


def check_server_names(names: Iterable[str], tools: Collection[BaseTool]) -> None:
    """Raise if a name is of an MCP server that some of `tools` come from, and it has none such."""
    used = {tool.name.partition(SEPARATOR)[0] for tool in tools if SEPARATOR in tool.name}
    named_tools([n for n in names if n.partition(SEPARATOR)[0] in used and "*" not in n], "UTC")


async def check_registry() -> list[tuple[str, str | None]]:
    """What is registered, each with what is wrong with it, if anything is."""
    registry = await asyncio.to_thread(load_registry)
    tools = await asyncio.to_thread(named_tools, list(registry.servers), "UTC")
    checks: list[tuple[str, str | None]] = []
    if registry.imported:
        checks.append((f"Python tools: {', '.join(registry.imported)}", None))
    for name, server in registry.servers.items():
        own = ", ".join(t.name for t in tools if t.name.startswith(name + SEPARATOR))
        checks.append((f"MCP server {name}{own and ': '}{own}", server.problem))
    return checks


@dataclass(frozen=True)
class OneOf:
    """Annotates a setting as one of the tool names that this deployment has."""

    names: Callable[[], Collection[str]]

    def __get_pydantic_core_schema__(self, source: Any, handler: GetCoreSchemaHandler) -> Any:
        return core_schema.no_info_after_validator_function(
            lambda name: known_tool(name, self.names()), handler(source)
        )

    def __get_pydantic_json_schema__(self, *_: Any) -> dict[str, Any]:
        names = self.names()
        exact = [name for name in names if "*" not in name]
        return {"type": "string", "enum" if len(exact) == len(names) else "examples": exact}


@lru_cache(maxsize=8)
def _load(paths: tuple[str, ...], mcp_file: Path | None) -> Registry:
    servers = _servers(mcp_file) if mcp_file else {}
    if taken := servers.keys() & _OURS.keys():
        raise ValueError(f"SUREFOOT_MCP_CONFIG: {taken.pop()!r} is the name of a tool already")
    imported: dict[str, BaseTool] = {}
    for path in dict.fromkeys(paths):
        for tool in import_tools(path):
            name = tool.name
            if not re.fullmatch(NAME_PATTERN, name):
                raise ValueError(
                    f"SUREFOOT_TOOLS: {path} has a tool called {name!r}, but providers take up to "
                    "64 ASCII letters, digits, _ or -"
                )
            is_a_server_s = name.partition(SEPARATOR)[0] in servers
            if name in _OURS or is_a_server_s or imported.setdefault(name, tool) is not tool:
                raise ValueError(f"SUREFOOT_TOOLS: the name of {name!r} in {path} is taken")
    return Registry(imported, servers)


def _servers(file: Path) -> dict[str, "McpServer"]:
    entries = read_servers(file)
    try:
        from surefoot.tools.mcp_server import McpServer
    except ImportError as missing:
        raise ValueError("SUREFOOT_MCP_CONFIG needs Surefoot's `mcp` extra.") from missing
    return {name: McpServer(name, entry) for name, entry in entries.items()}
