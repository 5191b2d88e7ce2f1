"""One run of one node: what it can see, and the update that it builds."""

import logging
from collections.abc import Callable, Collection, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import partial
from operator import attrgetter
from typing import Any, Literal, TypeVar, TypeVarTuple

from langchain_core.messages import BaseMessage, ToolMessage
from langchain_core.runnables import Runnable, RunnableConfig
from langgraph.errors import GraphBubbleUp
from langgraph.runtime import Runtime

from surefoot.common.caching import cached_property
from surefoot.common.concurrency import Deadline, Runner
from surefoot.common.schemas import read
from surefoot.internals.graph import keep_despite_failure
from surefoot.internals.runs import once_a_run
from surefoot.loop.events import Event, RetryEvent
from surefoot.loop.spans import TurnSpan, turn_span
from surefoot.loop.spec import Spec
from surefoot.loop.state import THREAD, TURN, Fault, ThreadValue, TurnValue, Usage, add_usage
from surefoot.providers import PreparedModel
from surefoot.reliability.errors import Failure
from surefoot.reliability.history import as_messages, calls_of, current_turn

logger = logging.getLogger(__name__)

T = TypeVar("T")
Rest = TypeVarTuple("Rest")

_UPDATE = "surefoot_update"


@dataclass
class Step:
    runner: Runner
    spec: Spec
    input: Any
    state: Any
    runtime: Runtime[Any]
    config: RunnableConfig
    nodes: Collection[str] = ()
    """The nodes of the graph, each of which takes a step of its recursion limit."""
    update: dict[str, Any] = field(default_factory=dict)
    streamed: dict[str, BaseMessage] = field(default_factory=dict, init=False)
    """Messages as clients have received them, by id."""
    _turn: tuple[object, Sequence[BaseMessage]] = field(default=(None, ()), init=False)

    @cached_property
    def messages(self) -> list[BaseMessage]:
        return as_messages(read(self.state, "messages", []))  # a custom reducer may leave tuples

    @property
    def turn(self) -> Sequence[BaseMessage]:
        """The user's last message and all that followed it."""
        if self._turn[0] is not self.messages:  # a node may look at other messages for a while
            self._turn = self.messages, current_turn(self.messages)
        return self._turn[1]

    @cached_property
    def span(self) -> TurnSpan | None:
        return turn_span(self.config)

    def read_once(
        self,
        reader: Callable[[Sequence[BaseMessage], *Rest], list[T]],
        messages: Sequence[BaseMessage],
        *rest: *Rest,
    ) -> list[T]:
        """`reader(messages, *rest)`, for a function that takes each tool round by itself.

        The run keeps what it has read of the rounds before the latest, so that a round costs the
        same however many came before it. If one of their messages changes, all are read again,
        as they are if `rest` changes.
        """
        if (kept := once_a_run(self.config, "surefoot_readings", {})) is None:
            return reader(messages, *rest)
        latest = _start_of_latest_round(messages)
        earlier = messages[:latest]
        texts = list(map(attrgetter("content"), earlier))  # a hook may edit a message in place
        found: list[T]
        known, read_from, found = kept.get(reader, (0, None, []))
        if (texts[:known], earlier[:known], rest) != read_from:
            known, found = 0, []
        found = found + reader(earlier[known:], *rest)
        kept[reader] = latest, (texts, earlier, rest), found
        return found + reader(messages[latest:], *rest)

    def read(self, key: str, default: Any = None) -> Any:
        """A key of the state that holds its latest value, as this step has left it so far."""
        return read(self.update if key in self.update else self.state, key, default)

    def __getitem__(self, value: TurnValue[T] | ThreadValue[T]) -> T:
        if isinstance(value, ThreadValue):
            held = self.read(THREAD, {}).get(self.spec.name or "", {})
        elif value.name not in (held := self.update.get(TURN, ())):
            held = read(self.state, TURN, {})
        found: T = held.get(value.name, value.default)
        return found

    def __setitem__(self, value: TurnValue[T] | ThreadValue[T], new: T) -> None:
        if new == self[value]:
            return  # every write is stored, so one that changes nothing is left out
        if isinstance(value, TurnValue):
            self.update.setdefault(TURN, {})[value.name] = new
            return
        agents, name = self.read(THREAD, {}), self.spec.name or ""
        own = {**agents.get(name, {}), value.name: new}
        if new == value.default:
            del own[value.name]
        self.update[THREAD] = {**agents, name: own}

    @property
    def usage(self) -> dict[str, Any]:
        return add_usage(read(self.state, "usage", {}), self.update.get("usage", {}))

    @property
    def errors(self) -> list[Fault]:
        return [*read(self.state, "errors", []), *self.update.get("errors", [])]

    async def models(self) -> list[PreparedModel]:
        """The agent's model, then its fallbacks."""
        model = self.spec.model
        if not isinstance(model, PreparedModel):
            model = await model(self.runner, self.state, self.runtime)
        return [model, *self.spec.fallback_models]

    async def invoke(
        self,
        runnable: Runnable[Any, Any],
        value: Any,
        config: RunnableConfig | None = None,
        deadline: float | Deadline | None = None,
    ) -> Any:
        return await self.runner.call(
            partial(runnable.invoke, value, config or self.config),
            partial(runnable.ainvoke, value, config or self.config),
            deadline=deadline,
        )

    async def spend(self, usage: Usage) -> None:
        self.update["usage"] = add_usage(self.update.get("usage", {}), usage)
        for policy in self.spec.having("on_spend"):
            await policy.on_spend(self, usage)

    def record(self, source: str, name: str, failure: Failure) -> None:
        fault = Fault(
            source=source,
            name=name,
            category=failure.category,
            status=failure.status,
            message=failure.message,
        )
        self.update.setdefault("errors", []).append(fault)
        if self.span:
            self.span.event({"type": "fault", "cause": failure.cause, **fault})

    @contextmanager
    def keeping_costs(self) -> Iterator[None]:
        """If the block fails, the thread still gets the step's `errors` and `usage`."""
        try:
            yield
        except Exception as error:
            if not isinstance(error, GraphBubbleUp):
                costs = {k: v for k, v in self.update.items() if k in ("errors", "usage")}
                keep_despite_failure(self.config, costs)
                vars(error)[_UPDATE] = self.update
            raise

    def emit(self, event: Event) -> None:
        self.runtime.stream_writer(event)
        if self.span:
            self.span.event(event)

    async def wait_to_retry(
        self,
        source: Literal["model", "tool"],
        name: str,
        failure: Failure,
        attempt: int,
        delay: float,
    ) -> None:
        logger.info("Retrying %s %s in %.1f s: %s", source, name, delay, failure.message)
        self.emit(
            RetryEvent(
                type="retry",
                source=source,
                name=name,
                category=failure.category,
                message=failure.message,
                attempt=attempt,
                delay=round(delay, 3),
            )
        )
        await self.runner.sleep(delay)


def _start_of_latest_round(messages: Sequence[BaseMessage]) -> int:
    """No result is parted from its call, even if another reply came between them."""
    answered: set[str | None] = set()
    for at in reversed(range(len(messages))):
        if calls := calls_of(message := messages[at]):
            answered -= {call["id"] for call in calls}
            if not answered:
                return at
        elif isinstance(message, ToolMessage):
            answered.add(message.tool_call_id)
    return 0


def update_before(error: Exception) -> dict[str, Any]:
    """What the step that raised `error` had built by then, which no stream has shown."""
    update: dict[str, Any] = vars(error).get(_UPDATE, {})
    return update
