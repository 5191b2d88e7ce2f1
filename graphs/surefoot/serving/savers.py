"""Checkpointers and stores for use without a server, by sync and async callers alike."""

import sqlite3
from asyncio import to_thread
from collections.abc import AsyncIterator, Iterable, Iterator
from contextlib import AbstractContextManager, ExitStack, closing, contextmanager
from pathlib import Path
from typing import Any

from langgraph.checkpoint.base import BaseCheckpointSaver, CheckpointTuple
from langgraph.checkpoint.sqlite import SqliteSaver
from langgraph.store.base import BaseStore, Op, Result
from langgraph.store.sqlite import SqliteStore


class ThreadedSaver(BaseCheckpointSaver[str]):
    """LangGraph's own async savers belong to one event loop, and an `Agent` may meet several."""

    async def aget_tuple(self, *args: Any, **kwargs: Any) -> CheckpointTuple | None:
        return await to_thread(self.get_tuple, *args, **kwargs)

    async def alist(self, *args: Any, **kwargs: Any) -> AsyncIterator[CheckpointTuple]:
        for found in await to_thread(lambda: list(self.list(*args, **kwargs))):
            yield found

    async def aput(self, *args: Any, **kwargs: Any) -> Any:
        return await to_thread(self.put, *args, **kwargs)

    async def aput_writes(self, *args: Any, **kwargs: Any) -> None:
        await to_thread(self.put_writes, *args, **kwargs)

    async def adelete_thread(self, *args: Any, **kwargs: Any) -> None:
        await to_thread(self.delete_thread, *args, **kwargs)

    async def aget_delta_channel_history(self, **kwargs: Any) -> Any:
        return await to_thread(self.get_delta_channel_history, **kwargs)


class ThreadedStore(BaseStore):
    async def abatch(self, ops: Iterable[Op]) -> list[Result]:
        return await to_thread(self.batch, ops)


class _SqliteStore(ThreadedStore, SqliteStore):
    pass


class _SqliteSaver(ThreadedSaver, SqliteSaver):
    pass


def sqlite_place(given: str) -> str:
    return given if given == ":memory:" else str(Path(given).expanduser().absolute())


def connect_sqlite(place: str, **options: Any) -> AbstractContextManager[sqlite3.Connection]:
    return closing(sqlite3.connect(place, timeout=30, check_same_thread=False, **options))


@contextmanager
def open_sqlite(place: str) -> Iterator[SqliteSaver]:
    """In `:memory:` or in a file, which is made if need be."""
    place = sqlite_place(place)
    with ExitStack() as stack:
        try:
            Path(place).parent.mkdir(parents=True, exist_ok=True)
            saver = _SqliteSaver(stack.enter_context(connect_sqlite(place)))
            saver.setup()
        except (OSError, sqlite3.Error) as error:
            raise RuntimeError(f"AGENT_SQLITE_PATH: cannot open {place}: {error}") from error
        yield saver


@contextmanager
def open_sqlite_store(place: str) -> Iterator[SqliteStore]:
    """The store manages its own transactions, so it cannot share a checkpointer's connection."""
    with connect_sqlite(sqlite_place(place), isolation_level=None) as connection:
        yield _SqliteStore(connection)
