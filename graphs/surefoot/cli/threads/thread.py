"""What `chat` and `trace` need of a thread, wherever it is kept."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, Protocol

from langchain_core.messages import BaseMessage

from surefoot.cli.graphs import DEFAULT_GRAPH
from surefoot.cli.output import CommandError, fail
from surefoot.common.messages import read_messages

Watcher = Callable[[str, Any], None]
"""A watcher takes a stream's mode (`messages`, `updates` or `custom`) and one of its items."""


class RunFailed(CommandError):
    """The run ended in an error. The thread can take another message."""


@dataclass(frozen=True)
class Snapshot:
    """A thread's state at one checkpoint."""

    values: Mapping[str, Any] = field(default_factory=dict)
    interrupts: Mapping[str, Any] = field(default_factory=dict)
    """What each waiting interrupt asks, by its id."""
    failure: str | None = None
    created_at: str | None = None
    parent: str | None = None
    """The id of the checkpoint before it."""

    @cached_property
    def messages(self) -> list[BaseMessage]:
        return read_messages(self.values.get("messages", ()))


@dataclass(frozen=True)
class Run:
    """A run sends a new message, or else the answers to the waiting interrupts by their ids."""

    message: str | None = None
    answers: Mapping[str, Any] | None = None
    settings: Mapping[str, Any] = field(default_factory=dict)
    with_tokens: bool = False

    @property
    def input(self) -> dict[str, Any] | None:
        return None if self.answers else {"messages": [{"role": "user", "content": self.message}]}


class Thread(Protocol):
    name: str
    place: str
    is_remote: bool
    is_kept: bool
    exists: bool
    graph: str

    def state(self, checkpoint: str | None = None) -> Snapshot: ...

    def turn_starts(self, page: int) -> Iterator[Snapshot]:
        """Yield the state before each turn, newest first. The caller reads about `page` of them."""

    def run(self, run: Run, watch: Watcher) -> None:
        """Stream the run. Raise `RunFailed` if it fails, or cancel it on `KeyboardInterrupt`."""


def graph_of_thread(name: str, own: str | None, wanted: str | None) -> str:
    """A thread stays with its graph, because another graph would lack its pending tools."""
    if own and wanted and own != wanted:
        fail(f"thread {name} belongs to {own}; give another --thread for {wanted}")
    return own or wanted or DEFAULT_GRAPH
