"""A served graph: static, with its spec derived from each run's settings."""

import json
from collections.abc import Callable, Mapping
from functools import lru_cache, partial
from typing import Any, Generic, TypeVar

from langchain_core.language_models import BaseChatModel
from langchain_core.messages import SystemMessage
from langchain_core.runnables import RunnableConfig
from langgraph.graph import StateGraph
from langgraph.graph.state import CompiledStateGraph
from langgraph.prebuilt import ToolNode
from langgraph.runtime import Runtime
from typing_extensions import TypedDict

from surefoot.concurrency import Runner, running_loop
from surefoot.environment import Environment, read_environment
from surefoot.loop import state as states
from surefoot.loop.graph import add_reliable_loop
from surefoot.loop.role import Role
from surefoot.loop.settings import AgentSettings
from surefoot.loop.spec import Policies, Spec, read_feature, resolve_feature
from surefoot.models import load_configured_model, prepare_model
from surefoot.reliability.budget import TokenBudgetConfig
from surefoot.reliability.grounding import GroundingConfig
from surefoot.reliability.reflection import ReflectionConfig
from surefoot.reliability.retry import ErrorHandlingConfig

Settings = TypeVar("Settings", bound=AgentSettings)

_KEYS = states.TURN_KEYS | states.REFLECTION_KEYS | states.GROUNDING_KEYS | states.TRACE_KEYS
_PRIVATE_KEYS = states.PRIVATE_KEYS | {
    states.SETTINGS: states.Key(dict[str, Any], at_turn_start=None),
    states.BRIEFING: states.Key(dict[str, str], at_turn_start={}),
}


class Input(TypedDict):
    messages: states.Messages


def served_graph(
    name: str, settings: type[Settings], role_of: Callable[[Settings], Role]
) -> CompiledStateGraph[Any, Any, Any, Any]:
    """Compile the loop with every feature's nodes, and with no checkpointer: the server has one."""
    graph = StateGraph(
        states.extend_schema(states.ReliableState, _KEYS, "State"),
        context_schema=settings,
        input_schema=Input,
        output_schema=states.extend_schema(Input, _KEYS, "Output"),
    )
    add_reliable_loop(graph, SettingsSpec(settings, role_of), _KEYS | _PRIVATE_KEYS)
    return graph.compile(name=name)


class SettingsSpec(Generic[Settings]):
    """Keeps a turn's settings in its state, because a run that resumes it does not carry them."""

    def __init__(self, settings: type[Settings], role_of: Callable[[Settings], Role]) -> None:
        self._settings = settings
        self._role_of = role_of
        self._cached_spec = lru_cache(maxsize=128)(self._spec)

    def begin_turn(self, runtime: Runtime[Any], config: RunnableConfig) -> dict[str, Any]:
        return {states.SETTINGS: self._given(runtime, config)}

    async def current(
        self, runner: Runner, state: Any, runtime: Runtime[Any], config: RunnableConfig
    ) -> Spec:
        given = states.read(state, states.SETTINGS)
        text = json.dumps(self._given(runtime, config) if given is None else given)
        # On a thread, since building a client takes 100 ms and reads files.
        return await runner.call(
            partial(self._cached_spec, text, read_environment(), running_loop())
        )

    def _given(self, runtime: Runtime[Any], config: RunnableConfig) -> dict[str, Any]:
        """The settings that the caller gave, validated. `context` wins over `configurable`."""
        context = runtime.context
        if isinstance(context, AgentSettings):
            context = {name: getattr(context, name) for name in context.model_fields_set}
        given = {
            **config.get("configurable", {}),
            **(context if isinstance(context, Mapping) else {}),
        }
        known = {name: given[name] for name in self._settings.model_fields if name in given}
        return self._settings.model_validate(known).model_dump(mode="json", exclude_unset=True)

    def _spec(self, given: str, environment: Environment, event_loop: object) -> Spec:
        settings = self._settings.model_validate_json(given)
        role = self._role_of(settings)

        def load(setting: str, name: str | None) -> BaseChatModel:
            return _model(setting, name, settings.thinking, environment, event_loop)

        def prepare(setting: str, name: str | None) -> Any:
            return prepare_model(load(setting, name), role.tools, loop_retries=True)

        return Spec(
            model=prepare("model", settings.model),
            fallback_models=[prepare("fallback_models", name) for name in settings.fallback_models],
            tools=ToolNode(role.tools),
            briefing=role.briefing,
            postscript=role.postscript,
            prompt=SystemMessage(settings.system_prompt) if settings.system_prompt else None,
            policies=_policies(settings, environment, load),
        )


@lru_cache(maxsize=32)
def _model(
    setting: str, name: str | None, thinking: bool, environment: Environment, event_loop: object
) -> BaseChatModel:
    """A client is kept while the environment is unchanged, for the loop that its sockets are on."""
    return load_configured_model(name, setting=setting, thinking=thinking)


def _policies(
    settings: AgentSettings, environment: Environment, load: Callable[[str, str], BaseChatModel]
) -> Policies:
    defaults = settings.feature_defaults(environment)

    def feature(name: str, kind: type[Any]) -> Any:
        given = read_feature(kind, getattr(settings, name))
        return resolve_feature(kind, given, partial(load, f"{name}.model"), defaults.get(name))

    default_steps = (
        None if "max_steps" in settings.model_fields_set else environment.agent_recursion_limit
    )
    return Policies(
        token_budget=feature("token_budget", TokenBudgetConfig),
        reflection=feature("reflection", ReflectionConfig),
        grounding=feature("grounding", GroundingConfig),
        reasoning_trace=settings.reasoning_trace,
        error_handling=feature("error_handling", ErrorHandlingConfig),
        max_steps=default_steps or settings.max_steps,
        max_run_tokens=settings.max_run_tokens,
    )
