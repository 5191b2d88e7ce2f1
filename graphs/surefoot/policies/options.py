"""Every option and every policy, listed once. All the entry points take theirs from here."""

import inspect
from collections.abc import Callable, Mapping, Sequence
from functools import partial
from typing import Annotated, Any, TypedDict, TypeVar, get_args, get_type_hints

from langchain_core.runnables import Runnable
from langgraph.prebuilt import ToolNode
from pydantic import ValidationError

from surefoot.internals.graph import with_tool
from surefoot.loop.policy import Policy
from surefoot.loop.spec import DynamicModel, Spec
from surefoot.policies import (
    approvals,
    budget,
    grounding,
    limits,
    output,
    recovery,
    reflection,
    trace,
)
from surefoot.policies.allowance import Allowance
from surefoot.policies.arguments import Arguments
from surefoot.policies.citations import Citations
from surefoot.policies.drafts import STREAM_DRAFTS
from surefoot.policies.once import AtMostOnce
from surefoot.policies.option import Chosen, Option, OptionPolicy
from surefoot.policies.recall import Recall, recall_for
from surefoot.policies.receipt import Receipt
from surefoot.policies.sources import Sources
from surefoot.policies.turn_record import TurnRecord
from surefoot.providers import AnyRunnable, load_chat_model, prepare_model
from surefoot.reliability.actions import effect_of
from surefoot.reliability.config import FeatureConfig
from surefoot.reliability.retry import ErrorHandlingConfig

Function = TypeVar("Function", bound=Callable[..., Any])


class SharedOptions(TypedDict, total=False):
    """All but `response_format`, which `create_react_agent` has in LangGraph's own form."""

    token_budget: Annotated[budget.TokenBudgetConfig | int | None, budget.TOKEN_BUDGET]
    reflection: Annotated[reflection.ReflectionConfig | bool | None, reflection.REFLECTION]
    grounding: Annotated[grounding.GroundingConfig | bool | None, grounding.GROUNDING]
    reasoning_trace: Annotated[bool, trace.REASONING_TRACE]
    error_handling: Annotated[ErrorHandlingConfig | bool | None, recovery.ERROR_HANDLING]
    max_steps: Annotated[int | None, limits.MAX_STEPS]
    max_run_tokens: Annotated[int | None, limits.MAX_RUN_TOKENS]
    max_run_cost: Annotated[float | None, limits.MAX_RUN_COST]
    fallback_models: Annotated[Sequence[str | AnyRunnable] | None, recovery.FALLBACK_MODELS]
    approve_tools: Annotated[Sequence[str | dict[str, Any]] | None, approvals.APPROVE_TOOLS]
    approve_unsourced: Annotated[bool, approvals.APPROVE_UNSOURCED]
    stream_drafts: Annotated[bool, STREAM_DRAFTS]
    temperature: Annotated[float | None, output.TEMPERATURE]
    max_output_tokens: Annotated[int | None, output.MAX_OUTPUT_TOKENS]


class Options(SharedOptions, total=False):
    response_format: Annotated[dict[str, Any] | type[Any] | None, output.RESPONSE_FORMAT]


# The loop asks them in this order. The budget is last, because it measures the finished request.
POLICIES: list[type[OptionPolicy]] = [
    limits.Limits,
    Allowance,
    TurnRecord,
    reflection.Reflection,
    grounding.Grounding,
    Citations,
    output.StructuredResponse,
    trace.Trace,
    Receipt,
    Arguments,
    Sources,
    approvals.Approvals,
    AtMostOnce,
    Recall,
    recovery.Recovery,
    budget.Budget,
]

_HINTS = {name: get_args(h) for name, h in get_type_hints(Options, include_extras=True).items()}
OPTIONS: dict[str, Option] = {name: option for name, (_, option) in _HINTS.items()}
ALL_ON = {name: option.on for name, option in OPTIONS.items()}
ALL_OFF = {name: option.off for name, option in OPTIONS.items()}


def takes_options(
    defaults: Mapping[str, Any], also: str | None = None
) -> Callable[[Function], Function]:
    """Spell out a function's `**options` for `help` and `inspect`. It may `also` take others."""

    def spell_out(function: Function) -> Function:
        signature, new = inspect.signature(function), inspect.Parameter
        *parameters, _ = signature.parameters.values()
        for name, (hint, _) in _HINTS.items():
            if name in signature.parameters:
                continue
            parameters.append(new(name, new.KEYWORD_ONLY, default=defaults[name], annotation=hint))
        parameters += [new(also, new.VAR_KEYWORD)] if also else []
        function.__signature__ = signature.replace(parameters=parameters)  # type: ignore[attr-defined]
        return function

    return spell_out


def read_options(
    given: Mapping[str, Any],
    load: Callable[[str, str], AnyRunnable] = lambda _, model: load_chat_model(model),
    feature_defaults: Mapping[str, dict[str, Any]] | None = None,
) -> Chosen:
    """Validate the options, and `load` each model that one names, given the option's name too.

    `feature_defaults` has, for a feature, the values of the fields that the caller leaves out.
    """
    if unknown := given.keys() - OPTIONS.keys():
        raise TypeError(f"got unexpected keyword arguments: {', '.join(sorted(unknown))}")
    chosen = {}
    for name, option in OPTIONS.items():
        try:
            value = option.read(given.get(name))
        except ValidationError:
            raise
        except ValueError as wrong_form:
            raise ValueError(f"{name}: {wrong_form}") from None
        if isinstance(value, FeatureConfig):
            defaults = (feature_defaults or {}).get(name, {})
            value = _completed(value, defaults, partial(load, f"{name}.model"))
        chosen[name] = value
    chosen["fallback_models"] = [
        load("fallback_models", m) if isinstance(m, str) else m for m in chosen["fallback_models"]
    ]
    return chosen


def _completed(
    config: FeatureConfig, defaults: dict[str, Any], load: Callable[[str], AnyRunnable]
) -> FeatureConfig | None:
    fields = {name: getattr(config, name) for name in config.model_fields_set}
    if not fields.get("enabled", True):
        return None
    if isinstance(fields.get("model"), str):
        fields["model"] = load(fields["model"])
    return config.model_validate({**defaults, **fields})


def spec_for(
    options: Chosen,
    model: AnyRunnable | DynamicModel,
    tools: ToolNode,
    *,
    provider_tools: Sequence[dict[str, Any]] = (),
    own_policies: Sequence[Policy] = (),
    own_clients: bool = False,
    **fields: Any,
) -> Spec:
    """An agent with these options. `fields` are further ones of its `Spec`.

    Without error handling a caller's client keeps its retries and timeouts. `own_clients` never do.
    """
    for tool in tools.tools_by_name.values():
        effect_of(tool.metadata)  # a misspelt mark would leave a write unguarded
    given: list[Any] = [*tools.tools_by_name.values(), *provider_tools]
    recall = recall_for(options, given)
    prepare = partial(
        prepare_model,
        tools=given,
        own_tool=recall,
        loop_retries=own_clients or options["error_handling"] is not None,
        sampling=output.sampling_of(options),
    )
    return Spec(
        model=prepare(model) if isinstance(model, Runnable) else model,
        fallback_models=list(map(prepare, options["fallback_models"])),
        sampling=output.sampling_of(options),
        tools=with_tool(tools, recall) if recall else tools,
        provider_tools=provider_tools,
        error_handling=options["error_handling"],
        stream_drafts=options["stream_drafts"],
        policies=[*own_policies, *filter(None, (kind.chosen(options) for kind in POLICIES))],
        **fields,
    )
