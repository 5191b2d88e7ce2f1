"""One run of one node: what it can see, and the update that it builds."""

import logging
from collections.abc import Awaitable, Callable, Coroutine
from dataclasses import dataclass, field
from functools import cached_property, partial
from typing import Any, Literal, Unpack

from langchain_core.messages import BaseMessage
from langchain_core.runnables import Runnable, RunnableConfig
from langgraph.runtime import Runtime

from surefoot.common.concurrency import ASYNC, BLOCKING, Runner, run_blocking
from surefoot.internals.graph import RunnableCallable, state_of_task
from surefoot.loop.events import Event, RetryEvent
from surefoot.loop.spec import Policies, Spec, SpecSource
from surefoot.loop.state import TURN, Fault, Source, Turn, Usage, add_usage, read
from surefoot.providers import PreparedModel
from surefoot.reliability.budget import TokenBudgetConfig
from surefoot.reliability.errors import Failure
from surefoot.reliability.history import as_messages
from surefoot.reliability.trace import StepType, reasoning_step

logger = logging.getLogger(__name__)

_OPEN_BUDGET = TokenBudgetConfig(max_tokens=10_000_000)

NodeBody = Callable[[Runner, Any, Runtime[Any], RunnableConfig], Coroutine[Any, Any, Any]]


@dataclass
class Step:
    runner: Runner
    spec: Spec
    input: Any
    state: Any
    runtime: Runtime[Any]
    config: RunnableConfig
    update: dict[str, Any] = field(default_factory=dict)

    @property
    def policies(self) -> Policies:
        return self.spec.policies

    @property
    def budget(self) -> TokenBudgetConfig | None:
        """The configured budget. Once the provider has reported overflow, there always is one."""
        return self.policies.token_budget or (_OPEN_BUDGET if "ceiling" in self.turn else None)

    @property
    def input_limit(self) -> int | None:
        if self.budget is None:
            return None
        return min(self.budget.input_limit, self.turn.get("ceiling", self.budget.input_limit))

    @cached_property
    def messages(self) -> list[BaseMessage]:
        return as_messages(read(self.state, "messages", []))  # a custom reducer may leave tuples

    @property
    def turn(self) -> Turn:
        turn: Turn = {**read(self.state, TURN, {}), **self.update.get(TURN, {})}  # type: ignore[typeddict-item]
        return turn

    @property
    def tokens_used(self) -> int:
        usage = add_usage(read(self.state, "usage", {}), self.update.get("usage", {}))
        return usage["input_tokens"] + usage["output_tokens"]

    @property
    def fault_count(self) -> int:
        return len(read(self.state, "errors", [])) + len(self.update.get("errors", []))

    async def models(self) -> list[PreparedModel]:
        """The agent's model, then its fallbacks."""
        model = self.spec.model
        if not isinstance(model, PreparedModel):
            model = await model(self.runner, self.state, self.runtime)
        return [model, *self.spec.fallback_models]

    async def invoke(self, runnable: Runnable[Any, Any], value: Any) -> Any:
        return await invoke(self.runner, runnable, value, self.config)

    def remember(self, **changes: Unpack[Turn]) -> None:
        self.update.setdefault(TURN, {}).update(changes)

    def spend(self, usage: Usage) -> None:
        self.update["usage"] = add_usage(self.update.get("usage", {}), usage)

    def record(self, source: Source, name: str, failure: Failure) -> None:
        fault = Fault(
            source=source,
            name=name,
            category=failure.category,
            status=failure.status,
            message=failure.message,
        )
        self.update.setdefault("errors", []).append(fault)

    def trace(self, kind: StepType, content: str, **metadata: Any) -> None:
        if self.policies.reasoning_trace:
            step = reasoning_step(kind, content, self.turn.get("steps", 1), **metadata)
            self.update.setdefault("reasoning_steps", []).append(step)

    def emit(self, event: Event) -> None:
        self.runtime.stream_writer(event)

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


async def invoke(
    runner: Runner,
    runnable: Runnable[Any, Any],
    value: Any,
    config: RunnableConfig,
    deadline: float | None = None,
) -> Any:
    return await runner.call(
        partial(runnable.invoke, value, config),
        partial(runnable.ainvoke, value, config),
        deadline=deadline,
    )


def dual_node(body: NodeBody, name: str, *, trace: bool = False) -> Runnable[Any, Any]:
    """A node that runs one body for both sync and async callers."""

    def blocking(node_input: Any, runtime: Runtime[Any], config: RunnableConfig) -> Any:
        return run_blocking(body(BLOCKING, node_input, runtime, config))

    async def awaitable(node_input: Any, runtime: Runtime[Any], config: RunnableConfig) -> Any:
        return await body(ASYNC, node_input, runtime, config)

    return RunnableCallable(blocking, awaitable, name=name, trace=trace)


def step_node(
    work: Callable[[Step], Awaitable[Any]], source: SpecSource, name: str
) -> Runnable[Any, Any]:
    """A node that does `work` under the current spec, and returns its result or `step.update`."""

    async def body(
        runner: Runner, node_input: Any, runtime: Runtime[Any], config: RunnableConfig
    ) -> Any:
        state = state_of_task(node_input, config)
        if name != "tools" and read(state, TURN, {}).get("ended"):
            return None  # a tool ended the run, but its sibling's edge led here
        spec = await source.current(runner, state, runtime, config)
        step = Step(runner, spec, node_input, state, runtime, config)
        return await work(step) or step.update or None

    return dual_node(body, name)
