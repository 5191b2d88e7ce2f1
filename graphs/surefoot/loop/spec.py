"""What the loop has to know about the agent that it is running, and where it gets that."""

import time
from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass, field
from functools import cache, cached_property
from math import inf
from typing import Any, Protocol, TypeVar

from langchain_core.messages import AIMessage, BaseMessage, SystemMessage
from langchain_core.runnables import Runnable, RunnableConfig
from langchain_core.tools import BaseTool
from langgraph.errors import GraphBubbleUp
from langgraph.prebuilt import ToolNode
from langgraph.runtime import Runtime

from surefoot.common.concurrency import Runner
from surefoot.providers import PreparedModel
from surefoot.providers.sampling import Sampling
from surefoot.reliability.retry import ErrorHandlingConfig
from surefoot.reliability.tokens import ToolLike, schema_text
from surefoot.tools.names import FRESH_UNTIL

T = TypeVar("T")

DynamicModel = Callable[[Runner, Any, Runtime[Any]], Awaitable[PreparedModel]]
Prompt = SystemMessage | Runnable[Any, Any] | None
"""A fixed system message, or a runnable from the state to the model's input."""
WrapModel = Callable[[Any, PreparedModel, Runnable[Any, Any]], Runnable[Any, Any]]
"""Given the `Step`, a model and what would be sent to it, it returns what to call instead."""


class NotTheModelsFault(GraphBubbleUp):
    """Carries an error of a `WrapModel` past the retries and fallbacks. Its node raises that."""


@dataclass(frozen=True)
class Spec:
    model: PreparedModel | DynamicModel
    tools: ToolNode
    policies: Sequence[Any]
    """Each is a `Policy`. That class is defined on top of this one, so it cannot be named here."""
    error_handling: ErrorHandlingConfig | None = None
    fallback_models: Sequence[PreparedModel] = ()
    sampling: Sampling = field(default_factory=Sampling)
    """The prepared models have it already. It is here for one that comes with each request."""
    prompt: Prompt = None
    provider_tools: Sequence[ToolLike] = ()
    """Tools that are in each request, but not for this loop to run."""
    name: str | None = None
    perspective: Callable[[list[BaseMessage]], list[BaseMessage]] | None = None
    """Rewrites a repaired history for this agent. A `ChatMessage` in it is sent as the user's, but
    is never taken for the question."""
    direct_only_alone: bool = False
    """A `return_direct` tool ends the run only if its reply made no other call."""
    wrap_model: WrapModel | None = None
    raw_errors: bool = False
    """Raise the provider's own exception in place of a `ModelRequestError`."""
    stream_drafts: bool = True
    """If not, a reply reaches no stream until it has been accepted and checked."""
    relay: Callable[[Any], tuple[AIMessage, Any] | None] | None = None
    """Given the `Step`, it may return a reply and its stop reason, and then no model is asked."""

    def policy(self, kind: type[T]) -> T | None:
        found: T | None = self._policies_by_kind.get(kind)
        return found

    @cached_property
    def having(self) -> Callable[[str], Sequence[Any]]:
        """Given the name of a hook, the policies that have it."""
        policies = self.policies
        return cache(lambda hook: [policy for policy in policies if policy.overrides(hook)])

    @cached_property
    def _policies_by_kind(self) -> dict[type, Any]:
        return {kind: policy for policy in self.policies[::-1] for kind in type(policy).__mro__}

    @cached_property
    def tools_by_name(self) -> dict[str, BaseTool]:
        others = {tool.name: tool for tool in self.provider_tools if isinstance(tool, BaseTool)}
        return {**others, **self.tools.tools_by_name}

    def tool_named(self, name: str | None) -> BaseTool | None:
        return self.tools_by_name.get(name or "")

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
        return {}

    async def route_turn(
        self, runner: Runner, state: Any, runtime: Runtime[Any], config: RunnableConfig
    ) -> dict[str, Any]:
        """What to change before the first model call, if `begin_turn` set `TO_ROUTE`.

        Unlike that, it may wait, and it sees the question as a deployment's middleware has left it.
        """
        return {}

    def retry_turn(
        self, state: Any, runtime: Runtime[Any], config: RunnableConfig
    ) -> dict[str, Any]:
        """What to change of that, for a run that tries the turn again."""
        return {}

    def for_tools(
        self, state: Any, runtime: Runtime[Any], config: RunnableConfig
    ) -> tuple[Runtime[Any], RunnableConfig]:
        """The runtime and the config, as the turn's tools and hooks are to see them."""
        return runtime, config

    async def current(
        self, runner: Runner, state: Any, runtime: Runtime[Any], config: RunnableConfig
    ) -> Spec: ...


class FixedSpec(SpecSource):
    """One spec, built at first use and off the event loop, since a client takes 100 ms.

    It is built again when the list of an MCP server's tools is due to be checked.
    """

    def __init__(self, build: Callable[[], Spec]) -> None:
        self._build = build
        self._spec: Spec | None = None

    def get(self) -> Spec:
        self._spec = self._spec or self._build()
        return self._spec

    async def current(
        self, runner: Runner, state: Any, runtime: Runtime[Any], config: RunnableConfig
    ) -> Spec:
        if self._spec is None or self._spec.fresh_until < time.monotonic():
            self._spec = await runner.call(self._build)
        return self._spec
