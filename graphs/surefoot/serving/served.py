"""A served graph: static, with its spec derived from each turn's settings."""

import json
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from functools import lru_cache
from typing import Any, Generic, TypeVar

from langchain_core.language_models import BaseChatModel
from langchain_core.messages import SystemMessage
from langchain_core.runnables import RunnableConfig
from langgraph.graph.state import CompiledStateGraph
from langgraph.prebuilt import ToolNode
from langgraph.runtime import Runtime
from pydantic import BaseModel

from surefoot.common.concurrency import Runner, running_loop
from surefoot.common.schemas import read
from surefoot.environment import Environment, clients_version, read_environment
from surefoot.internals.graph import with_runtime
from surefoot.loop.spec import FixedSpec, Spec, SpecSource
from surefoot.policies.approval_rules import tools_under
from surefoot.policies.options import read_options, spec_for
from surefoot.policies.role import Role
from surefoot.providers import load_configured_model
from surefoot.reliability.tokens import text_tokens
from surefoot.serving.caps import capped
from surefoot.serving.extension import NO_EXTENSION, Extension
from surefoot.serving.graph import OWN_VALUES, SETTINGS, full_loop
from surefoot.serving.own_values import own_values, to_keep
from surefoot.serving.packages import require_packages
from surefoot.serving.settings import AgentSettings
from surefoot.tools.registry import load_registry

Settings = TypeVar("Settings", bound=AgentSettings)

_MODEL_SETTINGS = ("model", "fallback_models", "thinking")


def served_graph(
    name: str,
    settings: type[Settings],
    role_of: Callable[[Settings], Role],
    extension: Extension = NO_EXTENSION,
) -> CompiledStateGraph[Any, Any, Any, Any]:
    """One agent, compiled with no checkpointer: the server has one."""

    def source_of(given: Settings, deployment: Deployment) -> SpecSource:
        return FixedSpec(
            lambda: deployment.spec(given, Role(extension.tools).joined(role_of(given)))
        )

    source = FromSettings(settings, source_of, extension)
    graph = full_loop(source, context_schema=settings, extension=extension)
    return graph.compile(name=name, transformers=extension.transformers)


@dataclass(frozen=True)
class Deployment:
    """What settings are read against. Clients are kept for as long as it stays the same."""

    environment: Environment
    clients_version: int
    event_loop: object
    """An async client's connections belong to one loop."""
    extension: Extension = field(default=NO_EXTENSION, compare=False)

    def spec(self, settings: AgentSettings, role: Role, name: str | None = None) -> Spec:
        def load(setting: str, model: str | None) -> BaseChatModel:
            return _model(setting, model, settings.thinking, self)

        role = Role(self.extension.shared_tools).joined(role)
        environment, prompt = self.environment, role.prompt_after(settings.system_prompt)
        defaults = settings.feature_defaults(environment)
        options = read_options(settings.options(environment), load, defaults)
        options = capped(options, environment, text_tokens(prompt))
        load_registry().refuse_typos(tools_under(options["approve_tools"]))
        return spec_for(
            options,
            load("model", settings.model),
            ToolNode(role.tools, **self.extension.tool_wrappers),
            wrap_model=self.extension.wrap_model,
            own_policies=[role],
            own_clients=True,
            name=name,
            prompt=SystemMessage(prompt) if prompt else None,
        )


@lru_cache(maxsize=32)
def _model(setting: str, name: str | None, thinking: bool, _: Deployment) -> BaseChatModel:
    return load_configured_model(name, setting=setting, thinking=thinking)


class FromSettings(SpecSource, Generic[Settings]):
    """Keeps a turn's settings in its state, because a run that resumes it does not carry them."""

    def __init__(
        self,
        settings: type[Settings],
        source_of: Callable[[Settings, Deployment], SpecSource],
        extension: Extension = NO_EXTENSION,
    ) -> None:
        # These run as the graph is built, so that a fault in them stops the server at its start.
        require_packages(read_environment())
        load_registry()
        self._settings, self._extension = settings, extension
        self._validated = lru_cache(maxsize=128)(settings.model_validate_json)
        self._cached_source = lru_cache(maxsize=128)(
            lambda given, deployment: source_of(self._validated(given), deployment)
        )

    def begin_turn(
        self, state: Any, runtime: Runtime[Any], config: RunnableConfig
    ) -> dict[str, Any]:
        given = self._given(runtime, config)
        begun = {SETTINGS: given, **self._source(given).begin_turn(state, runtime, config)}
        values = to_keep(
            own_values(_as_passed(runtime, config, self._settings), self._settings.model_fields)
        )
        # The edge from START does not see private keys, so it cannot tell that nothing has changed.
        return {**begun, OWN_VALUES: values}

    async def route_turn(
        self, runner: Runner, state: Any, runtime: Runtime[Any], config: RunnableConfig
    ) -> dict[str, Any]:
        return await self._source(read(state, SETTINGS)).route_turn(runner, state, runtime, config)

    def retry_turn(
        self, state: Any, runtime: Runtime[Any], config: RunnableConfig
    ) -> dict[str, Any]:
        """A retry may choose other models. The rest stays, and so do the turn's approvals."""
        if (stored := read(state, SETTINGS)) is None:
            return {}
        settings = _with_models(stored, self._given(runtime, config))
        return {} if settings == stored else {SETTINGS: settings}

    def for_tools(
        self, state: Any, runtime: Runtime[Any], config: RunnableConfig
    ) -> tuple[Runtime[Any], RunnableConfig]:
        """Both have the turn's settings and values, however they came and whoever resumes it."""
        stored, fields = read(state, SETTINGS), self._settings.model_fields
        given = self._given(runtime, config) if stored is None else stored
        values = own_values(_as_passed(runtime, config, self._settings), fields) | read(
            state, OWN_VALUES, {}
        )
        context = self._validated(json.dumps(given)).with_values(values)
        if runtime.context is None or isinstance(runtime.context, Mapping | AgentSettings):
            runtime = replace(runtime, context=context)  # an object of the caller's own stays
        added = {n: getattr(context, n) for n in self._settings.added_fields()}
        return runtime, with_runtime(config, runtime, added | values)

    async def current(
        self, runner: Runner, state: Any, runtime: Runtime[Any], config: RunnableConfig
    ) -> Spec:
        stored = read(state, SETTINGS)
        source = self._source(self._given(runtime, config) if stored is None else stored)
        return await source.current(runner, state, runtime, config)

    def _source(self, given: dict[str, Any]) -> SpecSource:
        return self._cached_source(
            json.dumps(given),
            Deployment(read_environment(), clients_version(), running_loop(), self._extension),
        )

    def _given(self, runtime: Runtime[Any], config: RunnableConfig) -> dict[str, Any]:
        """The settings that the caller gave, validated."""
        given = _as_passed(runtime, config, self._settings)
        known = {name: given[name] for name in self._settings.model_fields if name in given}
        return self._settings.model_validate(known).model_dump(mode="json", exclude_unset=True)


def _as_passed(
    runtime: Runtime[Any], config: RunnableConfig, settings: type[Any]
) -> dict[str, Any]:
    """`context` wins over `configurable`."""
    context = runtime.context
    if isinstance(context, AgentSettings):
        context = context.given()
    elif isinstance(context, BaseModel) and issubclass(settings, type(context)):
        context = context.model_dump(exclude_unset=True)  # the deployment's own class
    return {**config.get("configurable", {}), **(context if isinstance(context, Mapping) else {})}


def _with_models(stored: dict[str, Any], given: dict[str, Any]) -> dict[str, Any]:
    """`stored`, with the models that `given` names for the agent and for its members."""
    settings = stored | {name: given[name] for name in _MODEL_SETTINGS if name in given}
    if "agents" in stored:
        members = {member["name"]: member for member in given.get("agents", ())}
        settings["agents"] = [_with_models(m, members.get(m["name"], {})) for m in stored["agents"]]
    return settings
