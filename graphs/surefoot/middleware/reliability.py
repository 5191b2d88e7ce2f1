"""The middleware's arguments, state and hooks."""

from collections.abc import Awaitable, Callable, Sequence
from dataclasses import replace
from typing import Annotated, Any, get_args, get_origin

from langchain.agents.middleware.types import (
    AgentMiddleware,
    AgentState,
    ExtendedModelResponse,
    ModelRequest,
    ModelResponse,
    OmitFromInput,
    PrivateStateAttr,
    ToolCallRequest,
)
from langchain_core.language_models import BaseChatModel
from langgraph.config import get_config
from langgraph.prebuilt import ToolNode
from langgraph.runtime import Runtime, get_runtime

from surefoot.common.concurrency import ASYNC, BLOCKING, Runner, run_blocking
from surefoot.loop.arguments import read_fallbacks, read_policies, state_keys
from surefoot.loop.spec import DEFAULT_BUDGET, Spec
from surefoot.loop.state import PRIVATE_KEYS, Keys, extend_schema, turn_start
from surefoot.loop.step import Step
from surefoot.middleware.model_step import ModelStep
from surefoot.middleware.tool_step import tool_step
from surefoot.reliability.budget import TokenBudgetConfig
from surefoot.reliability.grounding import GroundingConfig
from surefoot.reliability.reflection import ReflectionConfig
from surefoot.reliability.retry import ErrorHandlingConfig


class ReliabilityMiddleware(AgentMiddleware[Any, Any, Any]):
    """Runs the nodes of Surefoot's loop inside another agent's model and tool calls.

    The arguments are those of `create_react_agent`, but each feature is on until you turn it off.
    They are one middleware because they work together: an overflow shrinks the budget, and
    guidance has to fit in it. List it last, so that it sees each request as it will be sent.
    """

    def __init__(
        self,
        *,
        token_budget: TokenBudgetConfig | int | None = DEFAULT_BUDGET,
        reflection: ReflectionConfig | bool | None = True,
        grounding: GroundingConfig | bool | None = True,
        reasoning_trace: bool = True,
        error_handling: ErrorHandlingConfig | bool | None = True,
        max_steps: int | None = None,
        max_run_tokens: int | None = None,
        fallback_models: Sequence[str | BaseChatModel] | None = None,
    ) -> None:
        policies = read_policies(
            token_budget,
            reflection,
            grounding,
            reasoning_trace,
            error_handling,
            max_steps,
            max_run_tokens,
        )
        retries = policies.error_handling is not None
        self._spec = Spec(
            model=_no_model,
            fallback_models=read_fallbacks(fallback_models, (), retries),
            tools=ToolNode([]),
            policies=policies,
            direct_only_alone=True,
            raw_errors=not retries and not fallback_models,
        )
        self._keys = {
            **_marked(state_keys(policies), OmitFromInput),
            **_marked(PRIVATE_KEYS, PrivateStateAttr),
        }
        self.state_schema = extend_schema(AgentState, self._keys, "ReliabilityState")

    def before_agent(self, state: Any, runtime: Runtime[Any]) -> dict[str, Any]:
        return turn_start(self._keys, state)

    async def abefore_agent(self, state: Any, runtime: Runtime[Any]) -> dict[str, Any]:
        return self.before_agent(state, runtime)

    def wrap_model_call(
        self, request: ModelRequest[Any], handler: Callable[[ModelRequest[Any]], ModelResponse[Any]]
    ) -> ExtendedModelResponse[Any]:
        return run_blocking(ModelStep(self._step(BLOCKING, request.state), request, handler).run())

    async def awrap_model_call(
        self,
        request: ModelRequest[Any],
        handler: Callable[[ModelRequest[Any]], Awaitable[ModelResponse[Any]]],
    ) -> ExtendedModelResponse[Any]:
        return await ModelStep(self._step(ASYNC, request.state), request, handler).run()

    def wrap_tool_call(
        self, request: ToolCallRequest, handler: Callable[[ToolCallRequest], Any]
    ) -> Any:
        return run_blocking(tool_step(self._step(BLOCKING, request.state), request, handler))

    async def awrap_tool_call(
        self, request: ToolCallRequest, handler: Callable[[ToolCallRequest], Awaitable[Any]]
    ) -> Any:
        return await tool_step(self._step(ASYNC, request.state), request, handler)

    def _step(self, runner: Runner, state: Any) -> Step:
        return Step(runner, self._spec, state, state, get_runtime(), get_config())


async def _no_model(*_: Any) -> Any:
    raise AssertionError("the model comes with each request")


def _marked(keys: Keys, mark: object) -> Keys:
    """The mark goes first, since LangGraph takes the last annotation for the reducer."""

    def marked(annotation: Any) -> Any:
        kind, *rest = get_args(annotation) if get_origin(annotation) is Annotated else [annotation]
        return Annotated[(kind, mark, *rest)]

    return {name: replace(key, annotation=marked(key.annotation)) for name, key in keys.items()}
