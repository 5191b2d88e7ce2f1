"""The graph that `langgraph.json` serves as `report-keeper`."""

from functools import partial

from surefoot.policies.role import Role
from surefoot.report_keeper.role import keeper_role
from surefoot.report_keeper.settings import Settings
from surefoot.serving.served import served_graph


def _role(settings: Settings) -> Role:
    return keeper_role(
        timezone=settings.timezone,
        language=settings.language,
        metrics=settings.metrics,
        day_starts_at=settings.day_starts_at,
    )


build = partial(served_graph, role_of=_role)
graph = build("report-keeper", Settings)
