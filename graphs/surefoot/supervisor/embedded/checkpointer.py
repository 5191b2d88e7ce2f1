"""Where an `Agent` keeps its threads: PostgreSQL, SQLite or memory."""

import atexit
import threading
from collections.abc import Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager
from typing import Any

from langgraph.checkpoint.base import BaseCheckpointSaver
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.store.base import BaseStore

from surefoot.environment import read_environment
from surefoot.serving.savers import open_sqlite, open_sqlite_store

_Database = tuple[BaseCheckpointSaver[Any], BaseStore]

_lock = threading.Lock()
_shared: dict[str, BaseCheckpointSaver[Any]] = {}
_stores: dict[int, BaseStore] = {}  # by the id of the shared checkpointer on the same database
_connections = ExitStack()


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
            opening = _open_postgres if url else _open_sqlite
            saver, store = _connections.enter_context(opening(place))
            _shared[place], _stores[id(saver)] = saver, store
        return _shared[place]


def store_beside(checkpointer: BaseCheckpointSaver[Any]) -> BaseStore | None:
    """A store in the same database, if we opened that. The records of calls go there."""
    return _stores.get(id(checkpointer))


@atexit.register
def close_shared_checkpointer() -> None:
    """Close the databases that `create_checkpointer` opened. Its next call opens them anew."""
    with _lock:
        _shared.clear()
        _stores.clear()
        _connections.close()


@contextmanager
def _open_sqlite(place: str) -> Iterator[_Database]:
    with open_sqlite(place) as saver, open_sqlite_store(place) as store:
        yield saver, store


def _open_postgres(url: str) -> AbstractContextManager[_Database]:
    try:
        from surefoot.supervisor.embedded.postgres import open_database
    except ImportError as missing:
        raise RuntimeError(
            "POSTGRES_URL is set, which needs Surefoot's `postgres` extra."
        ) from missing
    return open_database(url)
