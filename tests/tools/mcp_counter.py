"""A real MCP server with a counter for each session: on stdio, or on the port that is given."""

import os
import sys
from collections import Counter

import anyio
from mcp.server.fastmcp import Context, FastMCP

server = FastMCP("docs", port=int(sys.argv[1]) if sys.argv[1:] else 0, log_level="CRITICAL")
counts = Counter()


@server.tool()
def add(context: Context, n: int = 1) -> str:
    """Add to the counter."""
    counts[context.session] += n
    return str(counts[context.session])


@server.tool(annotations={"readOnlyHint": True})
def crash() -> str:
    """Die."""
    os._exit(1)


@server.tool()
async def wait(mark: str) -> str:
    """Wait until the call is cancelled."""
    await anyio.Path(mark).write_text("waiting")
    try:
        await anyio.sleep_forever()
    finally:
        with anyio.CancelScope(shield=True):
            await anyio.Path(mark).write_text("cancelled")


server.run(os.environ["TRANSPORT"] if sys.argv[1:] else "stdio")
