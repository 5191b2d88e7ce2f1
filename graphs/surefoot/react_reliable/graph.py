"""The graph that `langgraph.json` serves as `react-reliable`."""

from functools import partial

from surefoot.policies.role import Role
from surefoot.react_reliable.settings import Settings
from surefoot.serving.served import served_graph
from surefoot.tools.registry import named_tools


def _role(settings: Settings) -> Role:
    return Role(named_tools(settings.tools, settings.timezone))


build = partial(served_graph, role_of=_role)
graph = build("react-reliable", Settings)
