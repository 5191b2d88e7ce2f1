"""A caller's model in the forms that the loop needs, whatever it came wrapped in."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from functools import cache, cached_property, partial
from typing import Any, NamedTuple, Self, TypeGuard

from langchain_core.language_models import BaseChatModel
from langchain_core.runnables import (
    Runnable,
    RunnableBinding,
    RunnableSequence,
    RunnableWithFallbacks,
)
from langchain_core.runnables.base import RunnableBindingBase
from langchain_core.tools import BaseTool
from pydantic import SecretStr

from surefoot.internals.clients import ClientHooks, change_when_configured, reads_responses
from surefoot.providers.health import Health, health_at, health_of
from surefoot.providers.known import UNKNOWN, profile_of
from surefoot.providers.profile import Profile, has_standard_retries, never
from surefoot.providers.sampling import Sampling

AnyRunnable = Runnable[Any, Any]
BindableTool = BaseTool | dict[str, Any]

_TOOL_OPTIONS = ("tools", "tool_choice", "parallel_tool_calls")
_MIXED = replace(UNKNOWN, name="mixed", verbatim=never, reasoning="any", result_images="text")


class Endpoint(NamedTuple):
    """A model that may get a request. `package` is its client's, without `langchain_`."""

    package: str
    url: str
    model: str


@dataclass(frozen=True)
class PreparedModel:
    given: AnyRunnable
    """The caller's model. Requests go through corrected copies of it."""
    bound: AnyRunnable
    """The same, with the agent's tools."""
    name: str
    native: Profile
    health: Health
    loop_retries: bool
    keys: Sequence[str] = field(repr=False)
    form: int = 0
    """How much plainer than `native` its requests are written."""
    sampling: Sampling = field(default_factory=Sampling)
    lacks_tools: bool = False

    @property
    def profile(self) -> Profile:
        return self.native.forms[self.form]

    @property
    def author(self) -> str:
        """What its replies are signed with, so that it alone gets their signatures back."""
        return f"{self.native.name}:{self.name}"

    @cached_property
    def endpoints(self) -> list[Endpoint]:
        """There are several in a chain of LangChain's own fallbacks."""
        parts: list[AnyRunnable] = []
        _rewrite(self.given, lambda part: parts.append(part) or part)  # type: ignore[func-returns-value]
        clients = [_endpoint(part) for part in parts if isinstance(part, BaseChatModel)]
        return clients or [Endpoint("", "", self.name)]

    @cached_property
    def forms(self) -> list[Self]:
        return [replace(self, form=form) for form in range(len(self.native.forms))]

    @cached_property
    def without_tools(self) -> Self:
        """The model as it was given, without the tools that the agent bound to it."""
        return replace(self, bound=self.given, lacks_tools=True)

    @property
    def is_opaque(self) -> bool:
        """Its client is hidden, in a function for instance, so we cannot put our hooks on it."""
        return _chat_model_in(self.given) is None

    @property
    def may_omit_finish(self) -> bool:
        """The caller has said that this model's streams end without a reason."""
        return getattr(_chat_model_in(self.given), "require_finish_signal", None) is False

    def streams(self, handlers: Sequence[object]) -> bool:
        """Whether LangChain will stream a call that has these callback handlers."""
        client = _chat_model_in(self.given)
        if client is None or client.disable_streaming:
            return False
        if "streaming" in client.model_fields_set:
            return bool(getattr(client, "streaming", False))
        return any(hasattr(handler, "tap_output_aiter") for handler in handlers)

    def runnable(self, *, may_call: bool) -> AnyRunnable:
        return self._with_tools if may_call else self._without_calls

    @cached_property
    def bare(self) -> AnyRunnable:
        """The chat model itself, for calls that are not part of the conversation.

        It is without `sampling`, since a limit that suits an answer would cut a summary short.
        """
        client = _chat_model_in(self._corrected(self.bound) if self.sampling else self._with_tools)
        return client or self._corrected(_rewrite(self.given, _unbound))

    @cached_property
    def _with_tools(self) -> AnyRunnable:
        return self._sampled(self._corrected(self.bound))

    @cached_property
    def _without_calls(self) -> AnyRunnable:
        choice = self.profile.no_calls

        def forbid(part: AnyRunnable) -> AnyRunnable:
            return part.bind(tool_choice=choice) if _has_tools(part) else part

        model = _rewrite(self.bound, forbid) if choice else _rewrite(self.given, _unbound)
        return self._sampled(self._corrected(model))

    def _sampled(self, model: AnyRunnable) -> AnyRunnable:
        def sample(part: AnyRunnable) -> AnyRunnable:
            return change_when_configured(self.sampling.applied_to(part), self._sampled)

        return _rewrite(model, sample) if self.sampling else model

    def _corrected(self, model: AnyRunnable) -> AnyRunnable:
        """With copies of its clients, which share the connections of the originals."""

        def correct(part: AnyRunnable) -> AnyRunnable:
            if not isinstance(part, BaseChatModel):
                return change_when_configured(part, self._corrected)
            profile = profile_of(part, {})
            form = profile.forms[min(self.form, len(profile.forms) - 1)]
            hooks = form.hooks or (ClientHooks if reads_responses(part) else None)
            if profile is UNKNOWN and not hooks and not has_standard_retries(part):
                return part  # there is nothing to correct, and it may keep state of its own
            client: Any = part.model_copy()
            if hooks:
                object.__setattr__(client, "__class__", _with_hooks(type(client), hooks))  # type: ignore[arg-type]
                client.on_copy()
            if self.loop_retries:
                profile.leave_retries_to_loop(client)
            corrected: AnyRunnable = client
            return corrected

        return _rewrite(model, correct)


def prepare_model(
    model: AnyRunnable,
    tools: Sequence[BindableTool] = (),
    *,
    loop_retries: bool,
    sampling: Sampling | None = None,
    own_tool: BaseTool | None = None,
) -> PreparedModel:
    """Bind `tools` and find the profile. If the loop does the retrying, the SDK does none.

    `own_tool` is one of the loop's, which a caller who binds the tools does not know about.
    """
    if own_tool and not any(map(_has_tools, _parts(model))):
        tools, own_tool = [*tools, own_tool], None
    bound = _bind_tools(model, tools) if tools else model
    if own_tool:
        bound = _rewrite(bound, partial(_also_bound, own_tool))
    parts = _parts(bound)
    secrets = (value for part in parts for value in vars(part).values())
    keys = [secret.get_secret_value() for secret in secrets if isinstance(secret, SecretStr)]
    options = {k: v for p in parts if isinstance(p, RunnableBinding) for k, v in p.kwargs.items()}
    profiles = {profile_of(part, options) for part in parts if isinstance(part, BaseChatModel)}
    # In a chain of LangChain's own fallbacks, any of the providers may get the request.
    profile = profiles.pop() if len(profiles) == 1 else _MIXED if profiles else UNKNOWN

    client = _chat_model_in(model) or model
    name = _name_of(client)
    url = profile.url(client)
    health = health_at(str(url), name, hash(tuple(keys))) if url else health_of(client)
    prepared = PreparedModel(
        model, bound, name, profile, health, loop_retries, keys, sampling=sampling or Sampling()
    )
    prepared.runnable(may_call=True)  # some SDKs read files when their client is first used
    return prepared


def _name_of(client: AnyRunnable) -> str:
    names = (getattr(client, name, None) for name in ("model_name", "model", "model_id"))
    return next((name for name in names if isinstance(name, str)), type(client).__name__)


def _endpoint(client: BaseChatModel) -> Endpoint:
    packages = (kind.__module__.partition(".")[0] for kind in type(client).__mro__)
    package = next(name for name in packages if name.startswith("langchain_"))
    url = profile_of(client, {}).url(client)
    return Endpoint(package.removeprefix("langchain_"), str(url or ""), _name_of(client))


def _bind_tools(model: AnyRunnable, tools: Sequence[BindableTool]) -> AnyRunnable:
    """The model with `tools` bound. One that has tools already must have the same ones."""
    core = _core(model)
    if not _has_tools(core):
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


def _has_tools(part: AnyRunnable) -> TypeGuard[RunnableBinding[Any, Any]]:
    return isinstance(part, RunnableBinding) and "tools" in part.kwargs


def _also_bound(tool: BaseTool, part: AnyRunnable) -> AnyRunnable:
    if not _has_tools(part):
        return part
    client: Any = part.bound  # it knows its provider's form of a schema
    return part.bind(tools=[*part.kwargs["tools"], *client.bind_tools([tool]).kwargs["tools"]])


def _parts(model: AnyRunnable) -> list[AnyRunnable]:
    parts: list[AnyRunnable] = []
    _rewrite(model, lambda part: parts.append(part) or part)  # type: ignore[func-returns-value]
    return parts


def _chat_model_in(model: AnyRunnable) -> BaseChatModel | None:
    core = _core(model.runnable if isinstance(model, RunnableWithFallbacks) else model)
    while isinstance(core, RunnableBindingBase):
        core = core.bound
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
    if isinstance(model, RunnableBindingBase):  # `with_retry` makes one too
        model = model.model_copy(update={"bound": _rewrite(model.bound, change)})
    return change(model)


def _unbound(part: AnyRunnable) -> AnyRunnable:
    if not isinstance(part, RunnableBinding):
        return part
    kwargs = {name: value for name, value in part.kwargs.items() if name not in _TOOL_OPTIONS}
    return part.model_copy(update={"kwargs": kwargs})


@cache
def _with_hooks(kind: type[Any], hooks: type[ClientHooks]) -> type[Any]:
    if issubclass(kind, hooks):
        return kind
    return type(kind.__name__, (hooks, kind), {"__module__": kind.__module__})
