"""The tools that a member's settings can name: the registry's, and the report keeper's."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

from surefoot.loop.role import Role
from surefoot.report_keeper.prompt import SYSTEM_PROMPT as KEEPER_RULES
from surefoot.report_keeper.records.metrics import MetricSettings
from surefoot.report_keeper.role import keeper_role
from surefoot.tools.registry import TOOL_NAMES, named_tools

REPORTS = "reports"
"""Stands for all of the keeper's tools."""

_KEEPER_TOOLS = [t.name for t in keeper_role(timezone="UTC").tools if t.name not in TOOL_NAMES]
MEMBER_TOOL_NAMES = (*TOOL_NAMES, REPORTS, *_KEEPER_TOOLS)


def known_member_tool(name: str) -> str:
    if name not in MEMBER_TOOL_NAMES:
        raise ValueError(f"unknown tool {name!r}; allowed: {', '.join(MEMBER_TOOL_NAMES)}")
    return name


def keeps_reports(names: Sequence[str]) -> bool:
    return any(name not in TOOL_NAMES for name in names)


def role_with(
    names: Sequence[str], timezone: str, language: str, metrics: Mapping[str, MetricSettings]
) -> Role:
    """Any of the keeper's tools brings its briefing and its rules along."""
    role = Role(named_tools((name for name in names if name in TOOL_NAMES), timezone))
    if not keeps_reports(names):
        return role
    keeper = keeper_role(timezone=timezone, language=language, metrics=metrics)
    tools = [tool for tool in keeper.tools if REPORTS in names or tool.name in names]
    return role.joined(replace(keeper, tools=tools, instructions=KEEPER_RULES))
