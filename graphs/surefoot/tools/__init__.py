"""The tools that Surefoot ships."""

from surefoot.tools.arithmetic import calculator
from surefoot.tools.clock import get_current_time
from surefoot.tools.search import read_page, web_search

__all__ = ["calculator", "get_current_time", "read_page", "web_search"]
