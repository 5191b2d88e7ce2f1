"""A `DeltaChannel` that chooses which checkpoints hold its whole list, and knows how it was loaded.

LangGraph's own takes such a snapshot every so many writes, wherever in a run that falls.
"""

import sys
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any, Literal, Self

from langchain_core.runnables import RunnableConfig
from langgraph._internal._constants import (
    CONF,
    CONFIG_KEY_CHECKPOINT_MAP,
    CONFIG_KEY_CHECKPOINTER,
    CONFIG_KEY_DURABILITY,
    CONFIG_KEY_READ,
    NS_SEP,
)
from langgraph._internal._typing import MISSING
from langgraph.channels import DeltaChannel
from langgraph.checkpoint.base import CheckpointTuple, PendingWrite
from langgraph.checkpoint.serde.types import _DeltaSnapshot
from langgraph.pregel._checkpoint import copy_checkpoint

from surefoot.common.concurrency import Runner
from surefoot.internals.graph import _run_of, is_overwrite

Ending = Literal["stops", "goes on"]

_WAITS = (0.005, 0.02, 0.1, 0.3, 0.6, 1, 0)


class SnapshotChannel(DeltaChannel[Any]):
    """Stores its whole list in the checkpoint at which a run stops, if `wants_snapshot` says so.

    LangGraph loads a new instance for each run. After each step it calls `update`, then `finish`
    if no edge leads on, and then `checkpoint`.
    """

    replayed = 0
    """How many writes it took to rebuild the list."""
    unanchored = False
    """The list was rebuilt from no snapshot: its thread has had none yet, or has lost it."""
    first_task: str | None = None
    """The task that made the oldest of those writes."""
    overdue = False
    """A reason to take a snapshot even where they are meant to be rare."""
    saved_once = False
    """The run saves a checkpoint only as it exits, which may be after any step."""
    ending: Ending | None = None
    """What the route knows of the present step. `finish` misses a pause, and overlooks a `Send`."""

    _has_snapshot = False
    _ended: Ending | None = None

    def __init__(
        self, reducer: Callable[[Any, Sequence[Any]], Any], typ: Any = None, **_: Any
    ) -> None:
        super().__init__(reducer, typ, snapshot_frequency=sys.maxsize)

    def wants_snapshot(self) -> bool:
        raise NotImplementedError

    def pack(self) -> list[Any]:
        """The list as a snapshot holds it."""
        return list(self.value)

    def unpack(self, stored: list[Any]) -> list[Any]:
        return stored

    def from_checkpoint(self, checkpoint: Any) -> Self:
        loaded = super().from_checkpoint(checkpoint)
        loaded.value = loaded.unpack(loaded.value)
        loaded._has_snapshot = checkpoint is not MISSING and checkpoint is not None
        loaded.overdue = not loaded._has_snapshot
        return loaded

    def copy(self) -> Self:
        # A route updates a copy, which would index the messages by id and then throw that away.
        if self._idx is not None and self._idx.index is None and self.is_available():
            super().update([[]])
        return super().copy()

    def replay_writes(self, writes: Sequence[PendingWrite]) -> None:
        super().replay_writes(writes)
        self.replayed, self.unanchored = len(writes), not self._has_snapshot
        self.first_task = writes[0][0] if writes else None

    def update(self, values: Sequence[Any]) -> bool:
        if self.unanchored and any(map(is_overwrite, values)):
            self.unanchored = False
        self._ended, self.ending = self.ending, None
        # A checkpointer stores a value only if its channel says that it has changed.
        return super().update(values) or self._takes_snapshot()

    def finish(self) -> bool:
        self._ended = self._ended or "stops"
        return self._takes_snapshot()

    def checkpoint(self) -> Any:
        return _DeltaSnapshot(self.pack()) if self._takes_snapshot() else MISSING

    def _takes_snapshot(self) -> bool:
        return (self._ended == "stops" or self.saved_once) and self.wants_snapshot()


def channels_of(config: RunnableConfig) -> dict[str, SnapshotChannel]:
    """The instances that the present run, or `update_state`, is about to save."""
    channels = config[CONF][CONFIG_KEY_READ].args[1]
    # `isinstance` is slow with an abstract class, and this is asked at every step.
    return {key: found for key, found in channels.items() if hasattr(found, "wants_snapshot")}


def saves_only_on_exit(config: RunnableConfig) -> bool:
    return config[CONF].get(CONFIG_KEY_DURABILITY) == "exit"


def is_breakpoint(config: RunnableConfig, target: str) -> bool:
    """Whether `interrupt_after` names the present node, or `interrupt_before` the next one."""
    run = _run_of(config)
    return run is not None and any(
        nodes == "*" or node in (nodes or ())
        for node, nodes in (
            (config["metadata"]["langgraph_node"], run.interrupt_after),
            (target, run.interrupt_before),
        )
    )


async def stored_checkpoints(runner: Runner, config: RunnableConfig) -> list[CheckpointTuple]:
    """Every checkpoint of the graph that this node belongs to, the oldest first."""
    saver, graph = config[CONF][CONFIG_KEY_CHECKPOINTER], _address(config)

    async def alist() -> list[CheckpointTuple]:
        return [found async for found in saver.alist({CONF: graph})]

    stored = await runner.call(lambda: list(saver.list({CONF: graph})), alist)
    return sorted(stored, key=lambda found: found.checkpoint["id"])


async def add_snapshots(runner: Runner, config: RunnableConfig) -> None:
    """Save the checkpoint that this node started from again, with the snapshots that it lacks."""
    saver, graph = config[CONF].get(CONFIG_KEY_CHECKPOINTER), _address(config)
    wanted = {key: found for key, found in channels_of(config).items() if found.wants_snapshot()}
    if not saver or not wanted or saves_only_on_exit(config):
        return
    own_id = config[CONF][CONFIG_KEY_CHECKPOINT_MAP][graph["checkpoint_ns"]]
    own = {CONF: {**graph, "checkpoint_id": own_id}}
    for wait in _WAITS:  # LangGraph saves it in the background, and may not have done so yet
        if stored := await runner.call(
            partial(saver.get_tuple, own), partial(saver.aget_tuple, own)
        ):
            break
        await runner.sleep(wait)
    else:
        return

    checkpoint = copy_checkpoint(stored.checkpoint)
    values, versions = checkpoint["channel_values"], checkpoint["channel_versions"]
    new = {
        key: saver.get_next_version(versions[key], None)
        for key in wanted
        if key in versions and key not in values
    }
    if new:
        versions.update(new)
        values.update({key: _DeltaSnapshot(wanted[key].pack()) for key in new})
        parent = stored.parent_config or {CONF: {**graph, "checkpoint_id": None}}
        put = (parent, checkpoint, stored.metadata, new)
        await runner.call(partial(saver.put, *put), partial(saver.aput, *put))


def _address(config: RunnableConfig) -> dict[str, Any]:
    """Where the node's graph keeps its checkpoints. The node's own namespace is one level below."""
    namespace = config[CONF]["checkpoint_ns"].rpartition(NS_SEP)[0]
    return {"thread_id": config[CONF].get("thread_id"), "checkpoint_ns": namespace}
