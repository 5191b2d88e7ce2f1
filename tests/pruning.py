"""Deleting checkpoints from each kind of checkpointer, as a server or a retention job does."""

from langgraph.checkpoint.memory import InMemorySaver
from langgraph.checkpoint.sqlite import SqliteSaver

_UNUSED_BLOBS = """
DELETE FROM checkpoint_blobs b WHERE thread_id = %s AND NOT EXISTS (
    SELECT FROM checkpoints c WHERE (c.thread_id, c.checkpoint_ns) = (b.thread_id, b.checkpoint_ns)
    AND c.checkpoint -> 'channel_versions' ->> b.channel = b.version)
"""


def ids(saver, config):
    """Of the thread's checkpoints, the oldest first."""
    root = {"configurable": {**config["configurable"], "checkpoint_ns": ""}}
    return sorted(stored.checkpoint["id"] for stored in saver.list(root))


def prune(saver, config):
    delete(saver, config, ids(saver, config)[:-1])


def delete(saver, config, doomed):
    thread = config["configurable"]["thread_id"]
    if isinstance(saver, InMemorySaver):
        for checkpoint in doomed:
            del saver.storage[thread][""][checkpoint]
            saver.writes.pop((thread, "", checkpoint), None)
        return
    sqlite = isinstance(saver, SqliteSaver)
    with saver.cursor() if sqlite else saver._cursor() as cursor:
        for table in ("checkpoints", "writes" if sqlite else "checkpoint_writes"):
            query = f"DELETE FROM {table} WHERE checkpoint_id = {'?' if sqlite else '%s'}"
            cursor.executemany(query, [(checkpoint,) for checkpoint in doomed])
        if not sqlite:
            cursor.execute(_UNUSED_BLOBS, (thread,))
