"""The tools that a member's settings can name: the registry's, and the report keeper's."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

from surefoot.policies.role import Role
from surefoot.report_keeper.prompt import SYSTEM_PROMPT as KEEPER_RULES
from surefoot.report_keeper.records.metrics import MetricSettings
from surefoot.report_keeper.rendering.words import Language
from surefoot.report_keeper.role import keeper_postscript, keeper_role
from surefoot.tools.names import KEEPER_TOOLS, REPORTS
from surefoot.tools.registry import named_tools, tool_names
from surefoot.tools.search import HOW_TO_CITE

_KEEPER_NAMES = (REPORTS, *KEEPER_TOOLS)


def member_tool_names() -> list[str]:
    return [*tool_names(), *_KEEPER_NAMES]


def keeps_reports(names: Sequence[str]) -> bool:
    return any(name in _KEEPER_NAMES for name in names)


def role_with(
    names: Sequence[str],
    timezone: str,
    language: Language,
    metrics: Mapping[str, MetricSettings],
    day_starts_at: int,
) -> Role:
    """Any of the keeper's tools brings its briefing and its rules along."""
    role = Role(named_tools([name for name in names if name not in _KEEPER_NAMES], timezone))
    if "web_search" in names or "read_page" in names:
        role = replace(role, instructions=HOW_TO_CITE)
    if not keeps_reports(names):
        return role
    keeper = keeper_role(
        timezone=timezone, language=language, metrics=metrics, day_starts_at=day_starts_at
    )
    tools = [tool for tool in keeper.tools if REPORTS in names or tool.name in names]
    # A member is also asked things that are no records, so a turn without a save is not remarked.
    postscript = keeper_postscript(language)
    return role.joined(
        replace(keeper, tools=tools, instructions=KEEPER_RULES, postscript=postscript)
    )
