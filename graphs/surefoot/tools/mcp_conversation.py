"""The conversation that a call belongs to, and what its model knows of its kept session.

A result names the session that it came from. So the thread itself shows that a session is missing
after a restart, on another instance, or in a copy of the thread.
"""

from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass
from typing import Any, Self

from langchain_core.messages import BaseMessage, ToolMessage
from langgraph.config import get_config

from surefoot.common.schemas import read
from surefoot.common.users import user_of
from surefoot.internals.graph import runtime_of, state_of_task
from surefoot.internals.mcp import checkpointer_identity
from surefoot.internals.runs import at_exit
from surefoot.internals.tasks import checkpointer_of, graph_namespace

SESSION = "surefoot_mcp_session"
"""This key of a result's artifact maps the server's name to the id of its session."""

_LOST = "The session with the MCP server {} was lost"


class SessionLostError(RuntimeError):
    """It is permanent, so that no retry goes on in a new session before the model has heard."""

    def __init__(self, outcome: str, server: str, reason: str) -> None:
        super().__init__(
            f"{outcome}. {_LOST.format(server)}, because {reason}. All the state that it held is "
            "gone, such as open pages or an open transaction. The next call starts a new, empty "
            "session, so first set up again what you need"
        )


@dataclass
class Conversation:
    key: Hashable
    round: str
    """It is the same for all the calls of one reply."""
    session: str | None
    """The id of the session that the model last heard from, unless it knows that it was lost."""

    @classmethod
    def current(cls, server: str, end: Callable[[Hashable], None]) -> Self:
        """Without a thread the conversation is the run, and `end` gets its key at its end."""
        config = get_config()
        runtime = runtime_of(config)
        assert runtime
        assert runtime.execution_info
        info = runtime.execution_info
        # In one program, two checkpointers may each have a thread called "1".
        place = None if runtime.server_info else checkpointer_identity(config)
        # A server gives a run with no thread the id of a temporary one, but no checkpointer.
        thread = None if runtime.server_info and not checkpointer_of(config) else info.thread_id
        key = (user_of(runtime), place, thread or runtime.control)

        async def leave(*_: Any) -> None:
            end(key)

        if not thread and not graph_namespace(config):
            at_exit(config, leave)
        messages = read(state_of_task({}, config), "messages", [])
        return cls(key, info.checkpoint_id, _last_session(messages, server))


def _last_session(messages: Sequence[BaseMessage], server: str) -> str | None:
    """In the latest round that has both, the news of a loss counts for more than a result."""
    found, lost = None, _LOST.format(server)
    for message in reversed(messages):
        if not isinstance(message, ToolMessage):
            if found:
                break
        elif message.status == "error" and lost in message.text:
            return None
        elif isinstance(message.artifact, dict):
            found = found or message.artifact.get(SESSION, {}).get(server)
    return found
