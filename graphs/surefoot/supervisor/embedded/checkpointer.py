"""Where an `Agent` keeps its threads: PostgreSQL, SQLite or memory."""

import atexit
import threading
from contextlib import AbstractContextManager, ExitStack
from typing import Any

from langgraph.checkpoint.base import BaseCheckpointSaver
from langgraph.checkpoint.memory import InMemorySaver

from surefoot.environment import read_environment
from surefoot.serving.savers import open_sqlite

_lock = threading.Lock()
_shared: dict[str, BaseCheckpointSaver[Any]] = {}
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
            opening = _open_postgres if url else open_sqlite
            _shared[place] = _connections.enter_context(opening(place))
        return _shared[place]


@atexit.register
def close_shared_checkpointer() -> None:
    """Close the databases that `create_checkpointer` opened. Its next call opens them anew."""
    with _lock:
        _shared.clear()
        _connections.close()


def _open_postgres(url: str) -> AbstractContextManager[BaseCheckpointSaver[Any]]:
    try:
        from surefoot.supervisor.embedded.postgres import open_saver
    except ImportError as missing:
        raise RuntimeError(
            "POSTGRES_URL is set, which needs Surefoot's `postgres` extra."
        ) from missing
    return open_saver(url)
