"""Bringing a deployment's assistants into line with a file."""

from collections import Counter
from pathlib import Path

from langgraph_sdk.client import SyncLangGraphClient
from langgraph_sdk.schema import Assistant

from surefoot.cli.assistants.difference import differences
from surefoot.cli.assistants.file import Definition, publishing, read_file
from surefoot.cli.assistants.finding import list_assistants, with_name
from surefoot.cli.deployment import connected
from surefoot.cli.graphs import settings_of
from surefoot.cli.output import counted, fail, write
from surefoot.environment import read_environment

_COLOURS = {"+": "green", "-": "red"}
_UNSET = {"published": False, "open_settings": None}  # an update cannot remove a key


def apply_file(path: Path, url: str | None, headers: list[str], *, dry_run: bool) -> None:
    """Without a `url`, the file is only validated."""
    read_environment()  # fails first, so that a bad variable is not blamed on the file
    definitions = read_file(path)
    for wanted in definitions:
        if own := [n for n in wanted.settings if n not in settings_of(wanted.graph).model_fields]:
            write(f"{wanted.name}: not settings, so passed only to tools: {', '.join(own)}")
    if url is None:
        write(f"{path}: {counted(len(definitions), 'valid assistant')}")
        return
    done: Counter[str] = Counter()
    with connected(url, headers) as client:
        existing = list_assistants(client)
        for wanted, stored in [(d, with_name(existing, d.name)) for d in definitions]:
            lines = differences(stored, wanted)
            kind = "new" if stored is None else "changed" if lines else "unchanged"
            write(f"{wanted.name}: {kind}")
            for line in lines:
                write(f"  {line}", _COLOURS.get(line[0]))
            if lines and not dry_run:
                stored = _save(client, stored, wanted)
            if stored:
                write(f"  id {stored['assistant_id']}, version {stored['version']}")
            done[kind] += 1
    counts = ", ".join(f"{done[kind]} {kind}" for kind in ("new", "changed", "unchanged"))
    write(f"Assistants: {counts}.{' Dry run: nothing was written.' if dry_run else ''}")


def _save(client: SyncLangGraphClient, stored: Assistant | None, wanted: Definition) -> Assistant:
    if stored is None:  # the server picks the id, so two users' files never claim the same one
        return client.assistants.create(
            wanted.graph,
            context=wanted.settings,
            metadata=wanted.metadata,
            name=wanted.name,
            description=wanted.description,
        )
    # The server mirrors the context in `configurable`, and keeps the old copy unless it gets a new
    # one. The SDK's `update` cannot clear a description.
    changes = {
        "graph_id": wanted.graph,
        "name": wanted.name,
        "description": wanted.description,
        "config": {**(stored["config"] or {}), "configurable": {}},
        "context": wanted.settings,
        "metadata": {key: _UNSET[key] for key in publishing(stored["metadata"])} | wanted.metadata,
    }
    saved: Assistant = client.http.patch(f"/assistants/{stored['assistant_id']}", json=changes)
    if left := differences(saved, wanted):
        fail(f"{wanted.name}: the deployment stored something else; still to do: {' '.join(left)}")
    return saved
