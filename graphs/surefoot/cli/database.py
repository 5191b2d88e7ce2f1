"""The SQLite database that stands in for a server's threads and store."""

import asyncio
import sqlite3
from collections.abc import Iterable, Iterator
from contextlib import contextmanager

from langgraph.store.base import Op, Result
from langgraph.store.sqlite import SqliteStore

from surefoot.cli.output import fail
from surefoot.environment import read_environment
from surefoot.serving.savers import connect_sqlite, sqlite_place


class _Store(SqliteStore):
    async def abatch(self, ops: Iterable[Op]) -> list[Result]:
        return await asyncio.to_thread(self.batch, ops)


def database_place() -> str:
    return sqlite_place(read_environment().agent_sqlite_path or "data/agent.sqlite")


@contextmanager
def open_store(place: str) -> Iterator[SqliteStore]:
    """The store manages its own transactions, so it cannot share a checkpointer's connection."""
    try:
        with connect_sqlite(place, isolation_level=None) as connection:
            yield _Store(connection)
    except sqlite3.Error as error:
        fail(f"{place}: {error}")
