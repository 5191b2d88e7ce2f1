"""How a thread's growing lists are stored, so that deleting old checkpoints loses none of them.

`add_messages` stores the whole conversation again at every step. Here a step stores only what it
adds, and the list is rebuilt from the chain of checkpoints back to the last *snapshot*, which holds
all of it. By default the checkpoint at which a run stops is a snapshot, so it needs no other. With
`SUREFOOT_CHECKPOINTS=compact`, few are. In both modes, a run on a broken chain fails.
"""

import logging
import marshal
import zlib
from asyncio import CancelledError
from collections.abc import AsyncIterator, Iterable, Mapping
from contextlib import asynccontextmanager, suppress
from functools import lru_cache
from importlib import import_module
from itertools import pairwise
from typing import Any

from langchain_core.runnables import RunnableConfig
from langgraph.checkpoint.base import CheckpointTuple
from pydantic_core import PydanticSerializationError, from_json, to_json

from surefoot.common.concurrency import Runner
from surefoot.environment import checkpoint_mode
from surefoot.internals.checkpoints import (
    SnapshotChannel,
    add_snapshots,
    channels_of,
    is_breakpoint,
    saves_only_on_exit,
    stored_checkpoints,
)
from surefoot.internals.graph import runtime_of
from surefoot.internals.runs import once_a_run

logger = logging.getLogger(__name__)

_COMPACT_WRITES = 240  # between snapshots, which is 60 turns of one tool round each
_PACKED = "surefoot_packed"
_FEWEST_PACKED, _RECORDS_IN_A_BLOCK, _RECORDS_IN_A_PIECE = 100, 300, 75

_BROKEN_CHAIN = (
    "Part of this thread's history is missing, so the run was stopped before it asked the model. "
    "Its messages are rebuilt from earlier checkpoints, and some of those are gone: a run was "
    "deleted, or the thread was pruned. Restore them from a backup, run from a checkpoint before "
    "the gap, or start a new thread. To go on with what is left, update the thread's state with "
    '{"messages": {"__overwrite__": [the messages to keep]}}. To prevent this, leave '
    "SUREFOOT_CHECKPOINTS unset, and prune no thread in the middle of a run."
)


class HistoryMissing(RuntimeError):
    """Aegra streams an error's class and not its message, so this one has a name that tells."""


class History(SnapshotChannel):
    """The channel of `messages`."""

    def wants_snapshot(self) -> bool:
        # A snapshot of a list that may have lost its start would hide the loss for good.
        return not self.unanchored and self.is_due()

    def is_due(self) -> bool:
        return checkpoint_mode() != "compact" or self.overdue or self.replayed >= _COMPACT_WRITES


class PackedHistory(History):
    """A list of JSON records, which a snapshot holds in compressed blocks once it is long.

    Uncompressed, the trace would add more than half to the room that the messages take.
    """

    _loaded: Mapping[int, tuple[list[Any], Any]] = {}
    """Each stored block and its records, by position, so that it is not compressed again."""

    def wants_snapshot(self) -> bool:
        return self.is_due()  # the check of `messages` stands for both

    def pack(self) -> list[Any]:
        if len(self.value) < _FEWEST_PACKED:
            return super().pack()
        # The end goes in smaller pieces, since its last one is packed again at every turn.
        size, stored = len(self.value), []
        rest = size - size % _RECORDS_IN_A_BLOCK
        starts = [*range(0, rest, _RECORDS_IN_A_BLOCK), *range(rest, size, _RECORDS_IN_A_PIECE)]
        for start, end in pairwise([*starts, size]):
            records = self.value[start:end]
            loaded, block = self._loaded.get(start, ([], None))
            stored += [block] if loaded == records else _packed(records)
        return stored

    def unpack(self, stored: list[Any]) -> list[Any]:
        records: list[Any] = []
        self._loaded = loaded = {}
        for item in stored:
            if isinstance(item, dict) and isinstance(item.get(_PACKED), bytes):
                found = marshal.loads(_marshalled(item[_PACKED]))
                loaded[len(records)] = found, item
                records += found
            else:
                records.append(item)
        return records


def _packed(records: list[Any]) -> list[Any]:
    """One block, unless JSON would change a caller's record."""
    with suppress(TypeError, ValueError, PydanticSerializationError):
        if from_json(text := to_json(records)) == records:
            return [{_PACKED: _compressed(text, is_full=len(records) == _RECORDS_IN_A_BLOCK)}]
    return records


def _compressed(text: bytes, *, is_full: bool) -> Any:
    """bz2 is smaller and slower. So it gets a full block, which is packed once and stored often."""
    with suppress(ImportError):  # Python can be built without it
        if is_full:
            return import_module("bz2").compress(text, 1)
    return zlib.compress(text)


@lru_cache(maxsize=128)  # each turn of a thread loads the same blocks
def _marshalled(block: bytes) -> bytes:
    """The records in the form that loads fastest. Callers may change them, so each gets its own."""
    text = (import_module("bz2") if block.startswith(b"BZh") else zlib).decompress(block)
    return marshal.dumps(from_json(text))


@asynccontextmanager
async def whole_history(runner: Runner, config: RunnableConfig) -> AsyncIterator[None]:
    """Around a node's work, which starts only if no message is missing.

    If it fails, pauses or is cancelled, the run stops at a checkpoint that is saved already.
    """
    progress = once_a_run(config, "surefoot_history", {"checked": False}) or {}
    if not progress.get("checked"):
        await _check_and_plan(runner, config)
        progress["checked"] = True
    try:
        yield
    except (Exception, CancelledError, KeyboardInterrupt):
        try:
            await add_snapshots(runner, config)
        except Exception:  # the caller needs to hear why the run stopped, and the chain is whole
            logger.warning("The unfinished turn's last checkpoint has no snapshot", exc_info=True)
        raise


async def _check_and_plan(runner: Runner, config: RunnableConfig) -> None:
    channels = channels_of(config)
    messages = channels.get("messages")
    if messages and messages.unanchored:
        # This is asked once in a thread's life, since its next stop is a snapshot.
        if messages.first_task not in _first_writers(await stored_checkpoints(runner, config)):
            raise HistoryMissing(_BROKEN_CHAIN)
        messages.unanchored = False
    # The lists take their snapshots together, so that all are whole if the messages are.
    due = any(channel.wants_snapshot() for channel in channels.values())
    for channel in channels.values():
        channel.overdue, channel.saved_once = due, saves_only_on_exit(config)


def _first_writers(checkpoints: Iterable[CheckpointTuple]) -> set[str]:
    """The tasks that wrote the thread's very first messages, if its start is still there."""
    writers: set[str] = set()
    still_empty: set[str] = set()
    for stored in checkpoints:
        if stored.parent_config:
            is_early = stored.parent_config["configurable"]["checkpoint_id"] in still_empty
        else:  # pruning may take a checkpoint's parent away, and so make it look like the first
            is_early = stored.metadata["step"] < (
                0 if stored.metadata.get("source") == "loop" else 1
            )
        if is_early:
            tasks = {task for task, key, _ in stored.pending_writes or () if key == "messages"}
            writers |= tasks
            if not tasks:
                still_empty.add(stored.checkpoint["id"])
    return writers


def mark_step(config: RunnableConfig, target: str) -> None:
    """From a route to `target`: say whether the run stops here, where LangGraph cannot tell."""
    is_update = runtime_of(config) is None
    may_stop = is_update or target == "approve" or is_breakpoint(config, target)
    if may_stop or target == "tools":
        for channel in channels_of(config).values():
            channel.ending = "stops" if may_stop else "goes on"
