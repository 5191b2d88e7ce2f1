"""Giving a task to an assistant on another deployment.

`RemoteGraph` is used for its address and its clients alone. Run as a subgraph, it would send our
thread's id and all of `configurable`, and would answer an interrupt by starting the task again.

    START → open → run → END
                    ↑↓
                    ask

The exchange is a small subgraph, so the team's thread remembers how far it has got. A run that was
started before a crash is found on the remote thread and joined, and is not started twice.
"""

import json
import re
from asyncio import CancelledError
from collections.abc import Awaitable, Callable, Mapping
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cache, partial
from typing import Annotated, Any, TypedDict

from langchain_core.runnables import RunnableConfig
from langgraph.graph import END, START, StateGraph
from langgraph.graph.state import CompiledStateGraph
from langgraph.pregel.remote import RemoteGraph
from langgraph.runtime import Runtime
from langgraph.types import Overwrite, Send, interrupt

from surefoot.common.concurrency import Deadline, Runner, run_blocking
from surefoot.common.messages import read_messages
from surefoot.environment.redaction import hide_keys
from surefoot.internals.graph import RunnableCallable
from surefoot.internals.tasks import checkpointer_of
from surefoot.policies.once import digest
from surefoot.reliability.errors import diagnose, may_have_arrived
from surefoot.reliability.history import current_turn
from surefoot.supervisor.outside.report import reported
from surefoot.supervisor.outside.task import Outcome, Task

_UNFINISHED = ("pending", "running")
_CANCEL_SECONDS = 3
_UUID = re.compile("[0-9a-f-]{36}", re.IGNORECASE)
_SECRET_HEADER = re.compile("key|auth|token|secret|cookie")


@dataclass(frozen=True)
class Client:
    """Requests to the other deployment, all under one deadline."""

    remote: RemoteGraph
    runner: Runner
    deadline: Deadline

    async def ask(self, request: Callable[[Any], Any]) -> Any:
        """The sync client is preferred, since the connections of an async one belong to a loop."""
        next(self.deadline.waits())  # nothing is sent once the time is up
        if self.remote.sync_client is None:
            send = partial(request, self.remote.client)
            return await self.runner.call(None, send, deadline=self.deadline)
        send = partial(request, self.remote.sync_client)
        return await self.runner.call(send, deadline=self.deadline)

    async def latest_run(self, thread: str) -> dict[str, Any]:
        runs = await self.ask(lambda api: api.runs.list(thread, limit=1))
        return dict(runs[0]) if runs else {"run_id": None, "status": None}

    async def cancel(self, thread: str) -> None:
        """It looks the run up, since the reply to the request that started it may be lost."""
        client = replace(self, deadline=Deadline(_CANCEL_SECONDS))
        with suppress(Exception):
            if (run := await client.latest_run(thread))["status"] in _UNFINISHED:
                await client.ask(lambda api: api.runs.cancel(thread, run["run_id"]))

    async def find_assistant(self) -> None:
        """A `RemoteGraph` may name an assistant by its id, or by that of its graph."""
        wanted = self.remote.assistant_id
        if _UUID.fullmatch(wanted):
            await self.ask(lambda api: api.assistants.get(wanted))
        elif not await self.ask(lambda api: api.assistants.search(graph_id=wanted, limit=1)):
            raise LookupError(f"the deployment has no graph called {wanted!r}")

    def describe(self, error: BaseException) -> str:
        return diagnose(error, keys=self._keys).message

    def without_keys(self, data: Any) -> Any:
        return json.loads(hide_keys(json.dumps(data), self._keys))

    @property
    def _keys(self) -> list[str]:
        client = self.remote.sync_client or self.remote.client
        headers = client.http.client.headers.items() if client else ()
        return [value.rpartition(" ")[2] for name, value in headers if _SECRET_HEADER.search(name)]


async def run_remote(
    remote: RemoteGraph, task: Task, runner: Runner, config: RunnableConfig
) -> Outcome:
    graph = await runner.call(_exchange)
    options: dict[str, Any] = {
        "context": _Context(Client(remote, runner, Deadline(task.timeout)), task),
        "durability": "sync" if checkpointer_of(config) else None,
    }
    state: Any = await runner.call(
        partial(graph.invoke, {"run": None}, config, **options),
        partial(graph.ainvoke, {"run": None}, config, **options),
    )
    bookmark = {name: state.get(name) for name in ("conversation", "run")}
    return Outcome(state.get("values", {}), state.get("failure"), state["started"], bookmark)


@dataclass(frozen=True)
class _Context:
    client: Client
    task: Task


class _State(TypedDict, total=False):
    conversation: str
    """With the task's owner, it gives the id of the remote thread."""
    thread: str
    run: str | None
    """The latest run that we know of there."""
    started: bool
    pauses: list[dict[str, Any]]
    answers: Annotated[dict[str, Any], lambda old, new: old | new]
    values: dict[str, Any]
    failure: str


async def _open(_: _State, client: Client, task: Task) -> Mapping[str, Any]:
    """Go on with the remote thread if it is as this branch of ours left it, or else start one."""

    async def opened(conversation: str) -> _State:
        # Callers can write a bookmark, but the digest keeps them to their own conversations.
        thread = digest(task.owner, conversation)
        await client.ask(lambda api: api.threads.create(thread_id=thread, if_exists="do_nothing"))
        return _State(conversation=conversation, thread=thread, started=False)

    try:
        if task.bookmark:
            state = await opened(task.bookmark["conversation"])
            if (await client.latest_run(state["thread"]))["run_id"] == task.bookmark["run"]:
                return {**state, "run": task.bookmark["run"]}
        return await opened(task.message.id or "")
    except Exception as error:
        return {"failure": client.describe(error), "started": False}


async def _run(state: _State, client: Client, task: Task) -> Mapping[str, Any]:
    """Send the task, or the answers to the member's questions, and wait until it ends or pauses."""
    thread, started = state["thread"], state["started"]
    try:
        run = await client.latest_run(thread)
        if is_new := run["run_id"] == state["run"]:
            try:
                run = await client.ask(partial(_start, state, client.remote, task))
            except Exception as error:
                started |= may_have_arrived(error) or (diagnose(error).status or 0) >= 500
                raise
        started = True
        error_of_run = await _wait(client, thread, run)
        snapshot = await client.ask(lambda api: api.threads.get_state(thread))
        if not (is_new or _is_latest(task, snapshot)):  # as for a copy of a paused thread
            raise LookupError("its conversation has moved on since this task")
        update = _after(client.without_keys(snapshot), error_of_run, state, task)
    except Exception as error:
        if started:
            await client.cancel(thread)
        return {"failure": client.describe(error), "started": started, "pauses": []}
    except (CancelledError, KeyboardInterrupt):
        await client.cancel(thread)
        raise
    return {**update, "run": run["run_id"], "started": True, "answers": Overwrite({})}


def _start(state: _State, remote: RemoteGraph, task: Task, api: Any) -> Any:
    """The other deployment is told only the words, and the `RemoteGraph`'s own config."""
    own: Mapping[str, Any] = remote.config or {}
    given: dict[str, Any] = {"command": {"resume": state["answers"]}}
    if not state["answers"]:
        messages = [*(() if state["run"] else task.earlier), task.message]
        given = {
            "input": {
                "messages": [m.model_dump(include={"type", "content", "id"}) for m in messages]
            }
        }
    config = {key: own[key] for key in ("recursion_limit", "tags") if own.get(key)}
    # Each conversation has its own thread, whichever one the `RemoteGraph` names.
    config["configurable"] = {
        k: v for k, v in own.get("configurable", {}).items() if k != "thread_id"
    }
    return api.runs.create(
        state["thread"],
        remote.assistant_id,
        config=config,
        multitask_strategy="reject",
        **given,
    )


async def _wait(client: Client, thread: str, run: Mapping[str, Any]) -> str | None:
    """Wait for the end of a run, and return its error if it has one."""
    while True:
        result = await client.ask(lambda api: api.runs.join(thread, run["run_id"]))
        status = (await client.ask(lambda api: api.runs.get(thread, run["run_id"])))["status"]
        if status not in _UNFINISHED:
            break
        await client.runner.sleep(0.2)  # some servers end a join after a while
    if status not in ("error", "timeout"):
        return None
    error = result.get("__error__") if isinstance(result, dict) else None
    text = ": ".join(map(str, error.values())) if isinstance(error, dict) else error or status
    return client.describe(RuntimeError(text)).removeprefix("RuntimeError: ")


def _is_latest(task: Task, snapshot: dict[str, Any]) -> bool:
    turn = current_turn(read_messages((snapshot["values"] or {}).get("messages", ())))
    return bool(turn) and turn[0].id == task.message.id


def _after(snapshot: dict[str, Any], error: str | None, state: _State, task: Task) -> _State:
    pauses = snapshot.get("interrupts") or [i for t in snapshot["tasks"] for i in t["interrupts"]]
    is_stuck = any(pause["id"] in state["answers"] for pause in pauses)
    # An answer that does not fit the question's schema is not stored, so it can be given again.
    # Aegra does not name the error's class, and would refuse to resume after it.
    if pauses and (is_stuck and "ValidationError" in error if error else not is_stuck):
        return _State(pauses=pauses)
    # A run that failed at once has left the state of the turn before.
    values = snapshot["values"] if not error or _is_latest(task, snapshot) else None
    ended = _State(pauses=[], values=reported(values or {}, task))
    if error or snapshot["next"]:
        ended["failure"] = error or "its run was stopped before it had finished"
    return ended


def _ask(pause: dict[str, Any]) -> _State:
    answer = interrupt(pause["value"], response_schema=pause.get("response_schema"))
    return _State(answers={pause["id"]: answer})


@cache
def _exchange() -> CompiledStateGraph[Any, Any, Any, Any]:
    graph = StateGraph(_State)
    graph.add_node("open", _node(_open))
    graph.add_node("run", _node(_run))
    graph.add_node("ask", _ask)  # type: ignore[call-overload]
    graph.add_edge(START, "open")
    graph.add_conditional_edges("open", lambda state: END if "failure" in state else "run")
    graph.add_conditional_edges("run", lambda state: [Send("ask", p) for p in state["pauses"]])
    graph.add_edge("ask", "run")
    return graph.compile(name="remote")


def _node(work: Callable[[_State, Client, Task], Awaitable[Any]]) -> RunnableCallable:
    async def awaitable(state: _State, runtime: Runtime[_Context]) -> Any:
        return await work(state, runtime.context.client, runtime.context.task)

    def blocking(state: _State, runtime: Runtime[_Context]) -> Any:
        return run_blocking(awaitable(state, runtime))

    return RunnableCallable(blocking, awaitable, trace=False)
