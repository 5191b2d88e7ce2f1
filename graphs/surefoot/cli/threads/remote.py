"""A thread on a deployment."""

import uuid
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

from langgraph_sdk.client import SyncLangGraphClient
from langgraph_sdk.errors import ConflictError, NotFoundError
from langgraph_sdk.schema import RunCreateMetadata, StreamMode

from surefoot.cli.assistants.finding import find_assistant
from surefoot.cli.deployment import is_uuid, search_results
from surefoot.cli.graphs import DEFAULT_GRAPH
from surefoot.cli.output import fail
from surefoot.cli.threads.thread import Run, RunFailed, Snapshot, Watcher, graph_of_thread

# A server's thread ids are UUIDs that all its users share, so a name is kept in the metadata.
_NAME_KEY = "surefoot_name"
_MAX_HISTORY = 1000  # the API returns no more checkpoints in one request


class RemoteThread:
    """The thread with this name or id. If there is none, the first run creates it."""

    is_remote = is_kept = True

    def __init__(
        self,
        client: SyncLangGraphClient,
        name: str | None,
        graph: str | None = None,
        assistant: str | None = None,
    ) -> None:
        self._client = client
        self.place = f"deployment {client.http.client.base_url.netloc.decode()}"
        found = self._find(name) if name else None
        self.exists = found is not None
        self._id = found["thread_id"] if found else str(uuid.uuid4())
        self.name = name or self._id

        own = (found and found["metadata"]) or {}
        self._assistant = own.get("assistant_id") or graph or DEFAULT_GRAPH
        self._reuses_assistant = not assistant and "assistant_id" in own
        if assistant:
            chosen = find_assistant(client, assistant)
            self._assistant, graph = chosen["assistant_id"], chosen["graph_id"]
        self.graph = graph_of_thread(self.name, own.get("graph_id"), graph)

    def state(self, checkpoint: str | None = None) -> Snapshot:
        if not self.exists:
            return Snapshot()
        return _snapshot(self._client.threads.get_state(self._id, checkpoint_id=checkpoint))

    def turn_starts(self, page: int) -> Iterator[Snapshot]:
        # The limit grows for each page, because the dev server refuses the SDK's `before`.
        seen, limit = 0, min(page, _MAX_HISTORY)
        while True:
            states = self._client.threads.get_history(
                self._id, limit=limit, metadata={"source": "input"}
            )
            yield from map(_snapshot, states[seen:])
            if len(states) < limit or limit == _MAX_HISTORY:
                return
            seen, limit = limit, min(2 * limit, _MAX_HISTORY)

    def run(self, run: Run, watch: Watcher) -> None:
        if self._reuses_assistant:
            self._check_assistant()
        if not self.exists:
            metadata = {} if self.name == self._id else {_NAME_KEY: self.name}
            self._client.threads.create(thread_id=self._id, metadata=metadata)
            self.exists = True
        modes: list[StreamMode] = ["updates", "custom"]
        started: list[RunCreateMetadata] = []
        parts = self._client.runs.stream(
            self._id,
            self._assistant,
            input=run.input,
            command={"resume": run.answers} if run.answers else None,
            context=dict(run.settings) or None,
            stream_mode=[*modes, "messages-tuple"] if run.with_tokens else modes,
            multitask_strategy="reject",
            on_disconnect="cancel",
            on_run_created=started.append,
        )
        try:
            for part in parts:
                if part.event == "error":
                    raise RunFailed(part.data.get("message") or part.data.get("error"))
                watch(part.event, part.data)
        except ConflictError:
            raise RunFailed("another run is using this thread; wait for it to end") from None
        except KeyboardInterrupt:
            for created in started:
                with suppress(NotFoundError, ConflictError):  # our disconnecting has cancelled it
                    self._client.runs.cancel(self._id, created["run_id"])
                self._client.runs.join(self._id, created["run_id"])
            raise

    def _check_assistant(self) -> None:
        """The thread's last assistant may have been deleted, or moved to another graph."""
        with suppress(NotFoundError):
            if self._client.assistants.get(self._assistant)["graph_id"] == self.graph:
                return
        fail(f"this thread's assistant no longer serves {self.graph}; name another in --assistant")

    def _find(self, name: str) -> Any:
        if not is_uuid(name):
            named = self._client.threads.search(
                metadata={_NAME_KEY: name}, limit=1, select=["thread_id", "metadata"]
            )
            return next(iter(search_results(named)), None)
        try:
            return self._client.threads.get(name)
        except NotFoundError:
            fail(f"there is no thread {name} on {self.place}, or it is another user's")


def _snapshot(state: Any) -> Snapshot:
    return Snapshot(
        state["values"] or {},
        {interrupt["id"]: interrupt["value"] for interrupt in state.get("interrupts") or ()},
        next((str(task["error"]) for task in state["tasks"] if task.get("error")), None),
        state["created_at"],
        (state.get("parent_checkpoint") or {}).get("checkpoint_id"),
    )
