"""A real MCP server: on stdio, or on the loopback port that is its argument."""

import os
import sys
from pathlib import Path

from mcp.server.fastmcp import Context, FastMCP

server = FastMCP("docs", port=int(sys.argv[1]) if sys.argv[1:] else 0, log_level="CRITICAL")


def crash_once(mark):
    first = not Path(mark).exists()
    with Path(mark).open("a") as file:
        file.write("ran\n")
    if first:
        os._exit(1)
    return "recovered"


for name, hints in {
    "read": {"readOnlyHint": True},
    "put": {"idempotentHint": True},
    "send": None,
}.items():
    server.tool(name, description="Dies the first time.", annotations=hints)(crash_once)


@server.tool("pages.search", annotations={"readOnlyHint": True})
def search(query: str) -> str:
    """Search the pages."""
    if not query:
        raise ValueError("the query is empty")
    return f"{query}：共 4217 页"


@server.tool()
def whoami(context: Context) -> str:
    """The caller's team."""
    request = context.request_context.request
    return request.headers["x-team"] if request else os.environ["TEAM"]


server.run(os.environ.get("TRANSPORT", "streamable-http") if sys.argv[1:] else "stdio")
