"""An `Agent`'s own model, tools and prompt, and the spec that they make in a team."""

import logging
import warnings
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Self

from langchain_core.messages import BaseMessage, SystemMessage
from langchain_core.runnables import Runnable
from langchain_core.tools import BaseTool
from langgraph.prebuilt import ToolNode

from surefoot.compat.hooks import read_prompt
from surefoot.loop.spec import Spec
from surefoot.policies.option import Chosen
from surefoot.policies.options import read_options, spec_for
from surefoot.policies.role import Role
from surefoot.providers import AnyRunnable, load_chat_model
from surefoot.reliability.history import HANDOFF
from surefoot.supervisor.consultation import CONSULT
from surefoot.supervisor.embedded.configuration import AgentConfiguration
from surefoot.supervisor.handoff import TO_SIBLING
from surefoot.tools import get_current_time

logger = logging.getLogger(__name__)


@dataclass(frozen=True)
class Equipment:
    name: str
    model: AnyRunnable
    tools: Sequence[BaseTool]
    native_tools: Sequence[dict[str, Any]]
    configuration: AgentConfiguration
    options: Chosen
    can_bind: bool

    @classmethod
    def check(
        cls,
        name: str,
        model: Any,
        tools: Sequence[Any],
        native_tools: Sequence[dict[str, Any]],
        configuration: AgentConfiguration,
        options: Mapping[str, Any],
    ) -> Self:
        chosen, model = read_options(options), _chat_model(model)
        if not (can_bind := _can_bind(model)):
            warning = (
                f"The model of {name!r} cannot bind tools, so it has no tools and no handoffs."
            )
            logger.warning(warning)
            warnings.warn(warning, stacklevel=3)
        own = list(ToolNode(tools).tools_by_name.values())
        chosen = {**chosen, "fallback_models": list(map(_chat_model, chosen["fallback_models"]))}
        return cls(name, model, own, list(native_tools), configuration, chosen, can_bind)

    def spec(self, guards: Chosen, place: Role) -> Spec:
        """`guards` are the options in which its supervisors have a say."""
        needed = (t for t in place.tools if TO_SIBLING not in (t.metadata or ()))
        reserved = {t.name for t in needed if t.name == CONSULT or HANDOFF in (t.metadata or ())}
        if clash := reserved & {tool.name for tool in self.tools}:
            raise ValueError(
                f"{self.name!r} has a tool named {min(clash)!r}, which its team needs."
            )
        role = Role(self.tools).joined(place)
        tools, native = (role.tools, self.native_tools) if self.can_bind else ([], [])
        options = {**self.options, **guards}
        if not self.can_bind and (budget := options["token_budget"]):
            options["token_budget"] = budget.model_copy(update={"recall": False})

        def prompt(state: dict[str, Any]) -> list[BaseMessage]:
            text = role.prompt_after(self.configuration.get_system_prompt(state["messages"]))
            return [*([SystemMessage(text)] if text else []), *state["messages"]]

        return spec_for(
            options,
            self.model,
            ToolNode(tools),
            provider_tools=native,
            own_policies=[role],
            name=self.name,
            prompt=read_prompt(prompt),
        )


def _chat_model(given: Any) -> AnyRunnable:
    if isinstance(given, str):
        return load_chat_model(given)
    model = given if isinstance(given, Runnable) else getattr(given, "model", None)
    if not isinstance(model, Runnable):
        raise TypeError(
            f"chat_model: expected a chat model or a provider:model name, got {type(given)}"
        )
    return model


def _can_bind(model: Any) -> bool:
    try:
        model.bind_tools([get_current_time])
    except (NotImplementedError, AttributeError):
        return False
    return True
