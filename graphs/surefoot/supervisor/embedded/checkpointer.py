"""Where an `Agent` keeps its threads: PostgreSQL, SQLite or memory."""

import atexit
import sqlite3
import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any

from langgraph.checkpoint.base import BaseCheckpointSaver
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.checkpoint.sqlite import SqliteSaver

from surefoot.environment import read_environment
from surefoot.supervisor.embedded.threaded import ThreadedSaver

_lock = threading.Lock()
_shared: dict[str, BaseCheckpointSaver[Any]] = {}
_connections = ExitStack()


class _SqliteSaver(ThreadedSaver, SqliteSaver):
    pass


def create_checkpointer() -> BaseCheckpointSaver[Any]:
    """PostgreSQL if `POSTGRES_URL` is set, SQLite if `AGENT_SQLITE_PATH` is, else memory.

    A database is opened once for the process, and serves sync and async callers. One that cannot
    be opened is a `RuntimeError`: falling back to memory would lose threads without a word.
    """
    environment = read_environment()
    url = environment.postgres_url.get_secret_value() if environment.postgres_url else None
    place = url or environment.agent_sqlite_path
    if place is None:
        return InMemorySaver()
    with _lock:
        if place not in _shared:
            _shared[place] = _open_postgres(place) if url else _open_sqlite(place)
        return _shared[place]


@atexit.register
def close_shared_checkpointer() -> None:
    """Close the databases that `create_checkpointer` opened. Its next call opens them anew."""
    with _lock:
        _shared.clear()
        _connections.close()


def _open_postgres(url: str) -> BaseCheckpointSaver[Any]:
    try:
        from surefoot.supervisor.embedded.postgres import open_saver
    except ImportError as missing:
        raise RuntimeError(
            "POSTGRES_URL is set, which needs Surefoot's `postgres` extra."
        ) from missing
    return _connections.enter_context(open_saver(url))


def _open_sqlite(place: str) -> BaseCheckpointSaver[Any]:
    return _connections.enter_context(open_sqlite(place))


@contextmanager
def open_sqlite(place: str) -> Iterator[SqliteSaver]:
    """A saver for sync and async callers, in `:memory:` or in a file, which is made if need be."""
    with ExitStack() as stack:
        try:
            if place != ":memory:":
                place = str(path := Path(place).expanduser())
                path.parent.mkdir(parents=True, exist_ok=True)
            connection = sqlite3.connect(place, timeout=30, check_same_thread=False)
            stack.callback(connection.close)
            saver = _SqliteSaver(connection)
            saver.setup()
        except (OSError, sqlite3.Error) as error:
            raise RuntimeError(f"AGENT_SQLITE_PATH: cannot open {place}: {error}") from error
        yield saver
