"""The SQLite database that stands in for a server's threads and store."""

import sqlite3
from collections.abc import Iterator
from contextlib import contextmanager

from langgraph.store.sqlite import SqliteStore

from surefoot.cli.output import fail
from surefoot.environment import read_environment
from surefoot.serving.savers import open_sqlite_store, sqlite_place


def database_place() -> str:
    return sqlite_place(read_environment().agent_sqlite_path or "data/agent.sqlite")


@contextmanager
def open_store(place: str) -> Iterator[SqliteStore]:
    try:
        with open_sqlite_store(place) as store:
            yield store
    except sqlite3.Error as error:
        fail(f"{place}: {error}")
