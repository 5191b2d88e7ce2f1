"""The tools that settings can name: ours, and those that the deployment registers."""

import asyncio
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from typing import TYPE_CHECKING, Any

from langchain_core.tools import BaseTool
from pydantic import GetCoreSchemaHandler
from pydantic_core import core_schema

from surefoot.common.text import TOOL_NAME
from surefoot.environment import read_environment
from surefoot.tools.arithmetic import calculator
from surefoot.tools.clock import clock_in
from surefoot.tools.imported import import_tools
from surefoot.tools.mcp_file import read_servers
from surefoot.tools.names import RESERVED, SEPARATOR, known_tool, refers_to
from surefoot.tools.search import read_page, web_search

if TYPE_CHECKING:
    from surefoot.tools.mcp_server import McpServer

# Each function makes its tool for the assistant's time zone.
_BUILT_IN: dict[str, Callable[[str], BaseTool]] = {
    "get_current_time": clock_in,
    "calculator": lambda _: calculator,
    "web_search": lambda _: web_search,
    "read_page": lambda _: read_page,
}
# A deployment may have had a `read_page` before we did, so its own takes the place of ours.
_TAKEN = [*(name for name in _BUILT_IN if name != "read_page"), *RESERVED]

# Approvals may name these. No setting can choose them, since each belongs to its own graph.
_OF_BUILT_GRAPHS: dict[str, None] = {}


@dataclass(frozen=True)
class Registry:
    imported: dict[str, BaseTool]
    servers: dict[str, "McpServer"]

    @property
    def names(self) -> list[str]:
        """All the names, with a pattern for each MCP server, since only it knows its tools."""
        patterns = (f"{server}{SEPARATOR}*" for server in self.servers)
        return list(dict.fromkeys([*_BUILT_IN, *self.imported, *self.servers, *patterns]))

    def guarded(self, name: str) -> str:
        """Check a name in a list of tools to approve, where a typo would leave a tool unguarded."""
        return (
            name if "*" in name else known_tool(name, [*self.names, *_OF_BUILT_GRAPHS, *RESERVED])
        )

    def refuse_typos(self, names: Sequence[str]) -> None:
        """Check names against the tools that MCP servers have listed so far, with no request."""
        for name in names:
            if server := self.server_of(name):
                server.refuse_typo(name)

    def server_of(self, name: str) -> "McpServer | None":
        return self.servers.get(name.partition(SEPARATOR)[0])


def load_registry() -> Registry:
    """The first call reads files, so a served graph makes it before there is an event loop."""
    environment = read_environment()
    registry = _load(environment.surefoot_tools, environment.surefoot_mcp_config)
    try:
        for name in environment.surefoot_approve_tools:
            registry.guarded(name)
    except ValueError as unknown:
        raise ValueError(f"SUREFOOT_APPROVE_TOOLS: {unknown}") from None
    return registry


def allow_approval_of(names: Sequence[str]) -> None:
    _OF_BUILT_GRAPHS.update(dict.fromkeys(names))


def tool_names() -> list[str]:
    return load_registry().names


def named_tools(names: Sequence[str], timezone: str) -> list[BaseTool]:
    """Look up tools. This may wait for an MCP server, so do not call it on the event loop."""
    registry = load_registry()
    for server in filter(None, map(registry.server_of, names)):
        server.refresh()  # this does not wait, so the servers are all asked at once
    tools: list[BaseTool] = []
    for name in names:
        if name in registry.imported:
            tools.append(registry.imported[name])
        elif found := registry.server_of(name):
            tools += found.tools(name)
        else:
            tools.append(_BUILT_IN[name](timezone))
    return list({tool.name: tool for tool in tools}.values())


async def check_registry() -> list[tuple[str, str | None]]:
    """Describe each source of tools, with its problem if it has one."""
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
    if taken := [name for name in servers if refers_to(_TAKEN, name)]:
        raise ValueError(f"SUREFOOT_MCP_CONFIG: the name {taken[0]!r} is taken")
    imported: dict[str, BaseTool] = {}
    for path in dict.fromkeys(paths):
        for tool in import_tools(path):
            name = tool.name
            if not TOOL_NAME.fullmatch(name):
                raise ValueError(
                    f"SUREFOOT_TOOLS: {path} has a tool called {name!r}, but providers take up to "
                    "64 ASCII letters, digits, _ or -"
                )
            repeated = imported.setdefault(name, tool) is not tool
            if repeated or refers_to([*_TAKEN, *servers], name):
                raise ValueError(f"SUREFOOT_TOOLS: the name of {name!r} in {path} is taken")
    return Registry(imported, servers)


def _servers(file: Path) -> dict[str, "McpServer"]:
    entries = read_servers(file)
    try:
        from surefoot.tools.mcp_server import McpServer
    except ImportError as missing:
        raise ValueError(
            "SUREFOOT_MCP_CONFIG needs langchain-mcp-adapters, which Surefoot's `mcp` extra "
            f"installs: {missing}"
        ) from missing
    return {name: McpServer(name, entry) for name, entry in entries.items()}
