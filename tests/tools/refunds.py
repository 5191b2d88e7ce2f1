"""A payment that notes whom it ran as, in a file, where a test in another process can read it."""

from pathlib import Path

from langchain_core.tools import tool
from langgraph.prebuilt import ToolRuntime


@tool
def pay_back(book: str, amount: int, runtime: ToolRuntime) -> str:
    """Pay an amount back to the signed-in user."""
    with Path(book).open("a", encoding="utf-8") as lines:
        lines.write(f"{runtime.server_info.user.identity} {amount}\n")
    return "Paid."
