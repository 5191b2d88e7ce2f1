"""The graph that `langgraph.json` serves as `react-reliable`."""

from surefoot.policies.role import Role
from surefoot.react_reliable.settings import Settings
from surefoot.serving.served import served_graph
from surefoot.tools.registry import named_tools

graph = served_graph(
    "react-reliable",
    Settings,
    lambda settings: Role(named_tools(settings.tools, settings.timezone)),
)
