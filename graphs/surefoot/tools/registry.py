"""The tools that an assistant's settings can name."""

from collections.abc import Callable, Iterable

from langchain_core.tools import BaseTool

from surefoot.tools.arithmetic import calculator
from surefoot.tools.clock import clock_in
from surefoot.tools.search import web_search

# Each is made for the assistant's time zone.
_TOOLS: dict[str, Callable[[str], BaseTool]] = {
    "get_current_time": clock_in,
    "calculator": lambda _: calculator,
    "web_search": lambda _: web_search,
}

TOOL_NAMES = tuple(_TOOLS)


def known_tool(name: str) -> str:
    if name not in _TOOLS:
        raise ValueError(f"unknown tool {name!r}; allowed: {', '.join(_TOOLS)}")
    return name


def named_tools(names: Iterable[str], timezone: str) -> list[BaseTool]:
    return [_TOOLS[name](timezone) for name in dict.fromkeys(names)]
