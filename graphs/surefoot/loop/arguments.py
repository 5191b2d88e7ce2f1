"""The reliability arguments of a Python caller, as the loop takes them."""

from collections.abc import Sequence
from typing import Any

from langchain_core.runnables import Runnable
from pydantic import ValidationError

from surefoot.loop import state as states
from surefoot.loop.spec import (
    DEFAULT_MAX_STEPS,
    Config,
    Policies,
    read_feature,
    resolve_feature,
)
from surefoot.providers import AnyRunnable, PreparedModel, load_chat_model, prepare_model
from surefoot.reliability.budget import TokenBudgetConfig
from surefoot.reliability.grounding import GroundingConfig
from surefoot.reliability.reflection import ReflectionConfig
from surefoot.reliability.retry import ErrorHandlingConfig


def read_policies(
    token_budget: TokenBudgetConfig | int | None,
    reflection: ReflectionConfig | bool | None,
    grounding: GroundingConfig | bool | None,
    reasoning_trace: bool,
    error_handling: ErrorHandlingConfig | bool | None,
    max_steps: int | None,
    max_run_tokens: int | None,
) -> Policies:
    """Validate a Python caller's reliability arguments."""
    return Policies(
        token_budget=_feature("token_budget", TokenBudgetConfig, token_budget),
        reflection=_feature("reflection", ReflectionConfig, reflection),
        grounding=_feature("grounding", GroundingConfig, grounding),
        reasoning_trace=bool(reasoning_trace),
        error_handling=_feature("error_handling", ErrorHandlingConfig, error_handling),
        max_steps=_positive("max_steps", max_steps) or DEFAULT_MAX_STEPS,
        max_run_tokens=_positive("max_run_tokens", max_run_tokens),
    )


def read_fallbacks(
    given: Sequence[str | AnyRunnable] | None, tools: Sequence[Any], loop_retries: bool
) -> list[PreparedModel]:
    if isinstance(given, str | Runnable):
        raise ValueError("fallback_models: expected a list of models")
    return [read_model(model, tools, loop_retries) for model in given or ()]


def _feature(argument: str, kind: type[Config], given: object) -> Config | None:
    try:
        feature = read_feature(kind, False if given is None else given)
    except ValidationError:
        raise
    except ValueError as wrong_form:
        raise ValueError(f"{argument}: {wrong_form}") from None
    return resolve_feature(kind, feature, load_chat_model)


def _positive(argument: str, given: int | None) -> int | None:
    if given is not None and (type(given) is not int or given < 1):
        raise ValueError(f"{argument}: expected a whole number of at least 1, got {given!r}")
    return given


def state_keys(policies: Policies) -> states.Keys:
    return {
        **states.TURN_KEYS,
        **(states.REFLECTION_KEYS if policies.reflection else {}),
        **(states.GROUNDING_KEYS if policies.grounding else {}),
        **(states.TRACE_KEYS if policies.reasoning_trace else {}),
    }


def read_model(model: str | AnyRunnable, tools: Sequence[Any], loop_retries: bool) -> PreparedModel:
    loaded = load_chat_model(model) if isinstance(model, str) else model
    return prepare_model(loaded, tools, loop_retries=loop_retries)
