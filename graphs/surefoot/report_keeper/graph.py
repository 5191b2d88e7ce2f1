"""The graph that `langgraph.json` serves as `report-keeper`."""

from surefoot.report_keeper.role import keeper_role
from surefoot.report_keeper.settings import Settings
from surefoot.serving.served import served_graph

graph = served_graph(
    "report-keeper",
    Settings,
    lambda settings: keeper_role(
        timezone=settings.timezone, language=settings.language, metrics=settings.metrics
    ),
)
