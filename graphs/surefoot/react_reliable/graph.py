"""The graph that `langgraph.json` serves as `react-reliable`."""

from surefoot.loop.role import Role
from surefoot.loop.served import served_graph
from surefoot.react_reliable.settings import Settings
from surefoot.tools.registry import named_tools

graph = served_graph(
    "react-reliable",
    Settings,
    lambda settings: Role(named_tools(settings.tools, settings.timezone)),
)
