"""The tools that a member's settings can name: the registry's, and the report keeper's."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

from surefoot.loop.role import Role
from surefoot.report_keeper.prompt import SYSTEM_PROMPT as KEEPER_RULES
from surefoot.report_keeper.records.metrics import MetricSettings
from surefoot.report_keeper.role import keeper_role, keeper_tool_names
from surefoot.supervisor.consultation import CONSULT
from surefoot.supervisor.default_tools import DEFAULT_TOOL_NAMES
from surefoot.tools.names import refers_to
from surefoot.tools.registry import named_tools, tool_names

REPORTS = "reports"
"""Stands for all of the keeper's tools."""

_KEEPER_TOOLS = [
    name for name in keeper_tool_names() if name not in ("get_current_time", "calculator")
]
_TEAM_TOOLS = [CONSULT, "request_help", "transfer_to_*"]


def member_tool_names() -> list[str]:
    registered, reserved = tool_names(), [REPORTS, *_KEEPER_TOOLS]
    if taken := [name for name in registered if refers_to([*reserved, *_TEAM_TOOLS], name)]:
        raise ValueError(f"The deployment registers {taken[0]!r}, but teams need that name.")
    return [*registered, *reserved]


def approvable_tools() -> list[str]:
    return [*tool_names(), *_KEEPER_TOOLS, *_TEAM_TOOLS, *DEFAULT_TOOL_NAMES]


def keeps_reports(names: Sequence[str]) -> bool:
    return any(name == REPORTS or name in _KEEPER_TOOLS for name in names)


def role_with(
    names: Sequence[str], timezone: str, language: str, metrics: Mapping[str, MetricSettings]
) -> Role:
    """Any of the keeper's tools brings its briefing and its rules along."""
    role = Role(named_tools([name for name in names if not keeps_reports([name])], timezone))
    if not keeps_reports(names):
        return role
    keeper = keeper_role(timezone=timezone, language=language, metrics=metrics)
    tools = [tool for tool in keeper.tools if REPORTS in names or tool.name in names]
    return role.joined(replace(keeper, tools=tools, instructions=KEEPER_RULES))
