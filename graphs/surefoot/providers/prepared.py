"""A caller's model in the forms that the loop needs, whatever it came wrapped in."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import cache, partial
from typing import Any

from langchain_core.language_models import BaseChatModel
from langchain_core.runnables import (
    Runnable,
    RunnableBinding,
    RunnableSequence,
    RunnableWithFallbacks,
)
from langchain_core.tools import BaseTool
from langchain_deepseek import ChatDeepSeek
from langchain_openai.chat_models.base import BaseChatOpenAI
from pydantic import SecretStr

from surefoot.internals.clients import ClientHooks, change_when_configured, reads_responses
from surefoot.providers.deepseek import DeepSeek
from surefoot.providers.strict import StrictCalls

AnyRunnable = Runnable[Any, Any]
BindableTool = BaseTool | dict[str, Any]

_TOOL_OPTIONS = ("tools", "tool_choice", "parallel_tool_calls")


@dataclass(frozen=True)
class PreparedModel:
    with_tools: AnyRunnable
    without_tools: AnyRunnable
    bare: AnyRunnable
    """The chat model itself, for calls that are not part of the conversation."""
    keys: Sequence[str] = field(repr=False)

    @property
    def name(self) -> str:
        name = getattr(self.bare, "model_name", None) or getattr(self.bare, "model", None)
        return name if isinstance(name, str) else type(self.bare).__name__

    @property
    def takes_only_text_results(self) -> bool:
        return isinstance(self.bare, BaseChatOpenAI) and not self.bare.use_responses_api


def prepare_model(
    model: AnyRunnable, tools: Sequence[BindableTool] = (), *, loop_retries: bool
) -> PreparedModel:
    """Bind `tools` and correct the client. If the loop does the retrying, the SDK does none."""
    keys: list[str] = []

    def correct(part: AnyRunnable) -> AnyRunnable:
        keys.extend(v.get_secret_value() for v in vars(part).values() if isinstance(v, SecretStr))
        return _corrected(part, loop_retries)

    model = _rewrite(model, correct)
    later = partial(_rewrite, change=partial(_corrected, loop_retries=loop_retries))
    return PreparedModel(
        with_tools=change_when_configured(_bind_tools(model, tools) if tools else model, later),
        without_tools=change_when_configured(_rewrite(model, _unbound), later),
        bare=chat_model_in(model) or model,
        keys=keys,
    )


def _bind_tools(model: AnyRunnable, tools: Sequence[BindableTool]) -> AnyRunnable:
    """The model with `tools` bound. One that has tools already must have the same ones."""
    core = _core(model)
    if not isinstance(core, RunnableBinding) or "tools" not in core.kwargs:
        return model.bind_tools(list(tools))  # type: ignore[attr-defined,no-any-return]
    bound = core.kwargs["tools"]
    names = {tool.name for tool in tools if isinstance(tool, BaseTool)}
    if len(bound) != len(tools):
        raise ValueError(
            "Number of tools in the model.bind_tools() and tools passed to create_react_agent "
            f"must match: the model has {len(bound)}, and {len(tools)} were passed."
        )
    if missing := names - {tool.get("function", tool).get("name") for tool in bound}:
        raise ValueError(f"Missing tools '{missing}' in the model.bind_tools()")
    return model


def chat_model_in(model: AnyRunnable) -> BaseChatModel | None:
    core = _core(model.runnable if isinstance(model, RunnableWithFallbacks) else model)
    core = core.bound if isinstance(core, RunnableBinding) else core
    return core if isinstance(core, BaseChatModel) else None


def _core(model: AnyRunnable) -> AnyRunnable:
    steps = model.steps if isinstance(model, RunnableSequence) else ()
    return next((s for s in steps if isinstance(s, RunnableBinding | BaseChatModel)), model)


def _rewrite(model: AnyRunnable, change: Callable[[AnyRunnable], AnyRunnable]) -> AnyRunnable:
    if isinstance(model, RunnableSequence):
        return RunnableSequence(*(_rewrite(step, change) for step in model.steps), name=model.name)
    if isinstance(model, RunnableWithFallbacks):
        others = [_rewrite(other, change) for other in model.fallbacks]
        return model.model_copy(
            update={"runnable": _rewrite(model.runnable, change), "fallbacks": others}
        )
    if isinstance(model, RunnableBinding):
        model = model.model_copy(update={"bound": _rewrite(model.bound, change)})
    return change(model)


def _unbound(part: AnyRunnable) -> AnyRunnable:
    if not isinstance(part, RunnableBinding):
        return part
    kwargs = {name: value for name, value in part.kwargs.items() if name not in _TOOL_OPTIONS}
    return part.model_copy(update={"kwargs": kwargs})


def _corrected(part: AnyRunnable, loop_retries: bool) -> AnyRunnable:
    """A copy that shares the original's connections."""
    if not isinstance(part, BaseChatModel) or not reads_responses(part):
        return part
    model = part.model_copy()
    if type(model) is ChatDeepSeek:
        object.__setattr__(model, "__class__", DeepSeek)
        model.stream_usage = True
    hooks = StrictCalls if isinstance(model, BaseChatOpenAI) else ClientHooks
    object.__setattr__(model, "__class__", _with_hooks(type(model), hooks))
    if loop_retries and isinstance(model, BaseChatOpenAI):
        model.require_finish_signal = model.require_finish_signal is not False
        if "stream_chunk_timeout" not in model.model_fields_set:
            model.stream_chunk_timeout = None  # it would cut our longer deadlines short
        if model.root_client is not None and model.root_client.max_retries:
            model.root_client = model.root_client.with_options(max_retries=0)
            model.client = model.root_client.chat.completions
        if model.root_async_client is not None and model.root_async_client.max_retries:
            model.root_async_client = model.root_async_client.with_options(max_retries=0)
            model.async_client = model.root_async_client.chat.completions
    return model


@cache
def _with_hooks(kind: type[Any], hooks: type[ClientHooks]) -> type[Any]:
    if issubclass(kind, hooks):
        return kind
    return type(kind.__name__, (hooks, kind), {"__module__": kind.__module__})
