"""A tool that reads an assistant's own values."""

from langchain_core.tools import tool
from langgraph.prebuilt import ToolRuntime


@tool
def whereabouts(runtime: ToolRuntime) -> str:
    """Name the tenant and the branch."""
    places = (runtime.context, runtime.config["configurable"])
    return " ".join(f"{place.get('tenant')}/{place.get('branch')}" for place in places)
