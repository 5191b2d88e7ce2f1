"""`AgentSharedState`: which thread an `Agent` is on, and a view of that thread's state."""

import uuid
from collections.abc import Callable
from typing import Any

from langgraph.graph import MessagesState

from surefoot.environment import read_environment
from surefoot.reliability.history import HANDOFF, current_turn
from surefoot.supervisor.handoff import ACTIVE


class ABIAgentState(MessagesState):
    """A state for a graph of your own around an `Agent`, whose own threads hold no prompt."""

    system_prompt: str


class AgentSharedState:
    """The active agent lives in the thread. One that is set here takes over at the next turn."""

    def __init__(
        self,
        thread_id: str | int | None = None,
        current_active_agent: str | None = None,
        supervisor_agent: str | None = None,
        requesting_help: bool = False,
    ) -> None:
        default = read_environment().agent_thread_id or uuid.uuid4()
        self._thread_id = str(default if thread_id is None else thread_id)
        self._read_thread: Callable[[str], dict[str, Any]] = lambda _: {}
        self._changes: dict[str, str | None] = {}
        self._help: bool | None = None
        self.supervisor_agent = supervisor_agent
        if current_active_agent is not None:
            self.set_current_active_agent(current_active_agent)
        if requesting_help:
            self.set_requesting_help(True)

    def set_thread_id(self, thread_id: str | int) -> None:
        self._thread_id, self._changes, self._help = str(thread_id), {}, None

    def set_current_active_agent(self, name: str | None) -> None:
        """`None` returns control to the head of the team."""
        self._changes = {ACTIVE: name}

    def set_supervisor_agent(self, name: str | None) -> None:
        self.supervisor_agent = name

    def set_requesting_help(self, requesting: bool) -> None:
        """Asking for help gives the next turn to the supervisor."""
        self._help = requesting
        if requesting:
            self.set_current_active_agent(self.supervisor_agent)

    def get_thread_id(self) -> str:
        return self._thread_id

    def get_current_active_agent(self) -> str | None:
        name: str | None = (self._changes or self._read_thread(self._thread_id)).get(ACTIVE)
        return name

    def get_supervisor_agent(self) -> str | None:
        return self.supervisor_agent

    def get_requesting_help(self) -> bool:
        """Whether the latest handoff of the thread's last turn was a request for help."""
        if self._help is not None:
            return self._help
        turn = current_turn(self._read_thread(self._thread_id).get("messages", []))
        handoffs = [made for message in turn if (made := message.response_metadata.get(HANDOFF))]
        return bool(handoffs) and handoffs[-1]["via"] == "help"

    thread_id = property(get_thread_id, set_thread_id)
    current_active_agent = property(get_current_active_agent, set_current_active_agent)
    requesting_help = property(get_requesting_help, set_requesting_help)

    def _view(self, read_thread: Callable[[str], dict[str, Any]]) -> None:
        self._read_thread = read_thread

    def _take_changes(self) -> dict[str, str | None]:
        changes, self._changes, self._help = self._changes, {}, None
        return changes
