"""The small tools that every agent in a team has, and those that depend on its place."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

from langchain_core.tools import BaseTool, StructuredTool, ToolException

from surefoot.supervisor.handoff import CallRuntime
from surefoot.supervisor.roster import Member
from surefoot.tools.clock import clock_in

_LONGEST_MAKEFILE = 50_000


def default_tools(
    member: Member, *, supervisor: str | None, introspection: bool, dev: bool
) -> list[BaseTool]:
    """`supervisor` is the name of the agent's supervisor, or its own if it leads the team."""
    tools = [clock_in(member.timezone).model_copy(update={"name": "get_time_date"})]
    if introspection:
        tools += _introspection_tools(member, supervisor)
    if dev and supervisor == member.name:
        tools.append(_tool(read_makefile, handle_tool_error=True))
    return tools


def _introspection_tools(member: Member, supervisor: str | None) -> list[BaseTool]:
    def list_tools_available(runtime: CallRuntime) -> str:
        """Show the user your tools."""
        return _listing(
            [
                f"{t.name}: {t.description.splitlines()[0]}" if t.description else t.name
                for t in runtime.tools
            ],
            "tools",
        )

    def list_subagents_available() -> str:
        """Show the user your agents."""
        return _listing([f"@{m.name}: {m.description}" for m in member.members], "agents")

    def list_intents_available() -> str:
        """Show the user the shortcut phrases."""
        owners = (member, *member.members)
        return _listing(
            [f"{p} ({m.name})" for m in owners for i in m.intents for p in i.phrases], "intents"
        )

    def get_current_active_agent() -> str:
        """The active agent's name."""
        return member.name

    def get_supervisor_agent() -> str:
        """Your supervisor's name."""
        return supervisor or member.name

    listings: list[Callable[..., str]] = [
        list_tools_available,
        list_subagents_available,
        list_intents_available,
    ]
    tools = [_tool(listing, return_direct=True) for listing in listings]
    if supervisor or member.members:
        tools += [_tool(get_current_active_agent), _tool(get_supervisor_agent)]
    return tools


def read_makefile() -> str:
    """The project's Makefile."""
    try:
        with Path("Makefile").open(encoding="utf-8-sig", errors="replace") as file:
            return file.read(_LONGEST_MAKEFILE)
    except OSError as error:
        raise ToolException(f"Error: cannot read the Makefile: {error.strerror}.") from None


def _tool(function: Callable[..., str], **options: Any) -> BaseTool:
    return StructuredTool.from_function(
        function, metadata={"effect": "read", "idempotent": True}, **options
    )


def _listing(lines: list[str], what: str) -> str:
    return "\n".join(f"- {line}" for line in lines) or f"There are no {what}."
