"""The private names that a kept MCP session needs, of LangGraph and of the MCP SDK."""

import weakref
from collections.abc import Hashable

from langchain_core.runnables import RunnableConfig
from langgraph.checkpoint.serde._msgpack import STRICT_MSGPACK_ENABLED

from surefoot.internals.tasks import checkpointer_of


def checkpointer_identity(config: RunnableConfig) -> Hashable:
    """With strict msgpack each run gets a copy of the checkpointer, which tells us nothing."""
    saver = checkpointer_of(config)
    return weakref.ref(saver) if saver and not STRICT_MSGPACK_ENABLED else None


def next_request_id(client: object) -> int | None:
    """The SDK does not tell a server that a request was cancelled, nor us the id to name."""
    return getattr(client, "_request_id", None)
