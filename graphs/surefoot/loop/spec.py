"""What the loop has to know about the agent that it is running."""

import time
from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from math import inf
from typing import Any, Protocol, TypeVar

from langchain_core.messages import BaseMessage, SystemMessage
from langchain_core.runnables import Runnable, RunnableConfig
from langgraph.prebuilt import ToolNode
from langgraph.runtime import Runtime

from surefoot.common.concurrency import Runner
from surefoot.loop.role import Briefing, Postscript
from surefoot.providers import PreparedModel
from surefoot.reliability.budget import TokenBudgetConfig
from surefoot.reliability.grounding import GroundingConfig
from surefoot.reliability.reflection import ReflectionConfig
from surefoot.reliability.retry import ErrorHandlingConfig
from surefoot.reliability.tokens import ToolLike, schema_text
from surefoot.tools.names import FRESH_UNTIL

DEFAULT_MAX_STEPS = 40
DEFAULT_BUDGET = 64_000
"""Where the features are on by default."""

Config = TypeVar(
    "Config", TokenBudgetConfig, ReflectionConfig, GroundingConfig, ErrorHandlingConfig
)
DynamicModel = Callable[[Runner, Any, Runtime[Any]], Awaitable[PreparedModel]]


@dataclass(frozen=True)
class Policies:
    """The reliability settings. A feature that is off is `None`, and its `model` is loaded."""

    token_budget: TokenBudgetConfig | None = None
    reflection: ReflectionConfig | None = None
    grounding: GroundingConfig | None = None
    reasoning_trace: bool = False
    error_handling: ErrorHandlingConfig | None = None
    max_steps: int = DEFAULT_MAX_STEPS
    max_run_tokens: int | None = None
    approve_tools: Sequence[str] = ()


@dataclass(frozen=True)
class Spec:
    model: PreparedModel | DynamicModel
    tools: ToolNode
    policies: Policies
    prompt: SystemMessage | Runnable[Any, Any] | None = None
    fallback_models: Sequence[PreparedModel] = ()
    provider_tools: Sequence[ToolLike] = ()
    """Tools that are in each request, but not for this loop to run."""
    name: str | None = None
    briefing: Briefing | None = None
    postscript: Postscript | None = None
    perspective: Callable[[list[BaseMessage]], list[BaseMessage]] | None = None
    """Rewrites a repaired history for this agent. A `ChatMessage` in it is sent as the user's, but
    is never taken for the question."""
    direct_only_alone: bool = False
    """A `return_direct` tool ends the run only if its reply made no other call."""
    raw_errors: bool = False
    """Raise the provider's own exception in place of a `ModelRequestError`."""

    @cached_property
    def tool_schemas(self) -> str:
        return schema_text([*self.tools.tools_by_name.values(), *self.provider_tools])

    @cached_property
    def fresh_until(self) -> float:
        tools = self.tools.tools_by_name.values()
        return min(((t.metadata or {}).get(FRESH_UNTIL, inf) for t in tools), default=inf)


class SpecSource(Protocol):
    """Where the loop gets its spec: a constant, an assistant's settings, or a team."""

    def begin_turn(
        self, state: Any, runtime: Runtime[Any], config: RunnableConfig
    ) -> dict[str, Any]:
        """What to keep in the state for the turn that is starting."""

    async def current(
        self, runner: Runner, state: Any, runtime: Runtime[Any], config: RunnableConfig
    ) -> Spec: ...


class FixedSpec:
    """One spec, built at first use and off the event loop, since a client takes 100 ms.

    It is built again when the list of an MCP server's tools is due to be checked.
    """

    def __init__(self, build: Callable[[], Spec]) -> None:
        self._build = build
        self._spec: Spec | None = None

    def get(self) -> Spec:
        self._spec = self._spec or self._build()
        return self._spec

    def begin_turn(
        self, state: Any, runtime: Runtime[Any], config: RunnableConfig
    ) -> dict[str, Any]:
        return {}

    async def current(
        self, runner: Runner, state: Any, runtime: Runtime[Any], config: RunnableConfig
    ) -> Spec:
        if self._spec is None or self._spec.fresh_until < time.monotonic():
            self._spec = await runner.call(self._build)
        return self._spec


def read_feature(kind: type[Config], given: object) -> Config | bool:
    """Validate a feature given as `False`, `True`, an object, or for the budget a number."""
    if isinstance(given, bool | kind):
        return given
    if isinstance(given, dict):
        return kind.model_validate(given)
    if kind is TokenBudgetConfig and isinstance(given, int | float):
        return kind.model_validate({"max_tokens": given})
    number = "a number of tokens, " if kind is TokenBudgetConfig else ""
    raise ValueError(
        f"expected false, true, {number}or an object ({kind.__name__}) with any of: "
        f"{', '.join(kind.model_fields)}"
    )


def resolve_feature(
    kind: type[Config],
    given: Config | bool,
    load: Callable[[str], Runnable[Any, Any]],
    defaults: dict[str, Any] | None = None,
) -> Config | None:
    """The feature as `Policies` holds it. What was given wins over `defaults`, field by field."""
    if given is False:
        return None
    chosen = (
        {} if given is True else {name: getattr(given, name) for name in given.model_fields_set}
    )
    if not chosen.get("enabled", True):
        return None
    if isinstance(chosen.get("model"), str):
        chosen["model"] = load(chosen["model"])
    return kind.model_validate({**(defaults or {}), **chosen})
