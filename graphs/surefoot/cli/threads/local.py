"""A thread in SQLite, whose graph runs in this process."""

import asyncio
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any

from langchain_core.runnables import RunnableConfig
from langgraph.checkpoint.sqlite import SqliteSaver
from langgraph.store.sqlite import SqliteStore
from langgraph.types import Command, StateSnapshot, StreamMode

from surefoot.cli.database import database_place, open_store
from surefoot.cli.graphs import load_graph
from surefoot.cli.output import error_text, fail
from surefoot.cli.threads.thread import Run, RunFailed, Snapshot, Watcher, graph_of_thread
from surefoot.environment.redaction import redact
from surefoot.serving.savers import open_sqlite


@contextmanager
def open_local(name: str, graph: str | None, *, create: bool) -> Iterator["LocalThread"]:
    place = database_place()
    if not create and not Path(place).is_file():
        fail(f"there is no database at {place}; set AGENT_SQLITE_PATH, or give --url")
    with ExitStack() as stack:
        try:
            saver = stack.enter_context(open_sqlite(place))
        except RuntimeError as error:
            fail(str(error))
        store = stack.enter_context(open_store(place))
        yield LocalThread(name, graph, place, saver, store, stack.enter_context(asyncio.Runner()))


class LocalThread:
    is_remote = False

    def __init__(
        self,
        name: str,
        graph: str | None,
        place: str,
        saver: SqliteSaver,
        store: SqliteStore,
        runner: asyncio.Runner,
    ) -> None:
        self.name = name
        self.place = f"database {place}"
        self.is_kept = place != ":memory:"
        latest = saver.get_tuple(self._config())
        self.exists = latest is not None
        own = dict(latest.metadata).get("graph_id") if latest else None
        self.graph = graph_of_thread(name, str(own) if own else None, graph)
        self._compiled = load_graph(self.graph, checkpointer=saver, store=store)
        self._runner = runner

    def state(self, checkpoint: str | None = None) -> Snapshot:
        return _snapshot(self._compiled.get_state(self._config(checkpoint)))

    def turn_starts(self, page: int) -> Iterator[Snapshot]:
        # Each state is rebuilt only when it is asked for, so there is no need for pages.
        history = self._compiled.get_state_history(self._config(), filter={"source": "input"})
        return map(_snapshot, history)

    def run(self, run: Run, watch: Watcher) -> None:
        # The run is async so that Ctrl-C cancels a model call. A sync run would wait for its end.
        self._runner.run(self._stream(run, watch))

    async def _stream(self, run: Run, watch: Watcher) -> None:
        modes: list[StreamMode] = ["updates", "custom"]
        parts: Any = self._compiled.astream(
            run.input or Command(resume=run.answers),
            {**self._config(), "metadata": {"graph_id": self.graph}},
            context=dict(run.settings),
            stream_mode=[*modes, "messages"] if run.with_tokens else modes,
        )
        try:
            async for mode, item in parts:
                watch(mode, item)
        except Exception as error:
            raise RunFailed(redact(error_text(error))) from error
        finally:
            await parts.aclose()

    def _config(self, checkpoint: str | None = None) -> RunnableConfig:
        at = {"checkpoint_id": checkpoint} if checkpoint else {}
        return {"configurable": {"thread_id": self.name, "checkpoint_ns": "", **at}}


def _snapshot(state: StateSnapshot) -> Snapshot:
    return Snapshot(
        state.values,
        {interrupt.id: interrupt.value for interrupt in state.interrupts},
        next((str(task.error) for task in state.tasks if task.error), None),
        state.created_at,
        state.parent_config["configurable"]["checkpoint_id"] if state.parent_config else None,
    )
