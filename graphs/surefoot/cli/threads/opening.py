"""Opens the local or remote thread that a command's options name."""

import uuid
from collections.abc import Iterator
from contextlib import contextmanager

from surefoot.cli.options import is_remote
from surefoot.cli.threads.thread import Thread


@contextmanager
def open_thread(
    name: str | None,
    url: str | None,
    headers: list[str],
    *,
    graph: str | None = None,
    assistant: str | None = None,
    create: bool = False,
) -> Iterator[Thread]:
    """Each branch imports only what it needs, because a remote thread needs no LangGraph."""
    if is_remote(url, headers):
        from surefoot.cli.deployment import connected
        from surefoot.cli.threads.remote import RemoteThread

        with connected(url or "", headers) as client:
            yield RemoteThread(client, name, graph, assistant)
    else:
        from surefoot.cli.threads.local import open_local

        with open_local(name or uuid.uuid4().hex[:12], graph, create=create) as thread:
            yield thread
