"""A pooled PostgreSQL checkpointer and store, which outlive a restart of the database."""

import time
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from typing import Any

import psycopg
from langgraph.checkpoint.postgres import PostgresSaver
from langgraph.store.postgres import PostgresStore
from psycopg.conninfo import conninfo_to_dict
from psycopg.rows import dict_row
from psycopg_pool import ConnectionPool

from surefoot.environment.redaction import REDACTED
from surefoot.serving.savers import ThreadedSaver

_SETUP_LOCK = 0x53757265  # any number that all our processes agree on
_WAIT = 10


class _Saver(ThreadedSaver, PostgresSaver):
    pass


@contextmanager
def open_database(url: str) -> Iterator[tuple[PostgresSaver, PostgresStore]]:
    options = {
        "autocommit": True,
        "prepare_threshold": None,
        "row_factory": dict_row,
        **_set_up(url),
    }

    def check(connection: Any) -> None:
        try:
            ConnectionPool.check_connection(connection)
        except psycopg.Error:
            pool.check()  # after a restart they are all dead, and the pool would back off for each
            raise

    pool: ConnectionPool[Any] = ConnectionPool(
        kwargs=options, min_size=1, max_size=10, timeout=_WAIT, check=check, open=False
    )
    with pool:
        saver = _Saver(pool)
        saver.lock = nullcontext()  # type: ignore[assignment]  # each call has its own connection
        yield saver, PostgresStore(pool)


def _set_up(url: str) -> dict[str, Any]:
    """Create the tables, and return the URL's parameters. No error holds the password."""
    try:
        parameters: dict[str, Any] = {"connect_timeout": _WAIT, **conninfo_to_dict(url)}
    except psycopg.Error:
        parameters = {}
    # With an unescaped @ or / in the password, parts of it are read as the host, port or database.
    if not parameters or any("@" in str(parameters.get(key)) for key in ("host", "port", "dbname")):
        raise RuntimeError(
            "POSTGRES_URL is not a valid connection string. It takes the form "
            "postgresql://user:password@host:5432/database, with @, / and % in the password "
            "percent-encoded."
        )
    try:
        with psycopg.connect(**parameters, autocommit=True, row_factory=dict_row) as connection:
            # Polled, because waiting for the lock would block the holder's CREATE INDEX.
            while not any(
                connection.execute("SELECT pg_try_advisory_lock(%s)", [_SETUP_LOCK])
                .fetchall()[0]
                .values()
            ):
                time.sleep(0.05)
            PostgresSaver(connection).setup()
            PostgresStore(connection).setup()
        return parameters
    except psycopg.Error as error:
        cause = " ".join(str(error).split())
    if password := parameters.get("password"):
        cause = cause.replace(password, REDACTED)
    raise RuntimeError(f"POSTGRES_URL: cannot use the database: {cause}")
