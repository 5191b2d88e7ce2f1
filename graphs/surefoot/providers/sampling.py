"""`temperature` and `max_output_tokens`, under the names that each client has for them."""

import logging
import re
from dataclasses import dataclass
from functools import lru_cache
from typing import Any

from langchain_core.language_models import BaseChatModel
from langchain_core.runnables import Runnable, RunnableBinding

from surefoot.providers.known import profile_of

logger = logging.getLogger(__name__)

_TEMPERATURE = ("temperature",)
_LIMIT = ("max_tokens", "max_output_tokens", "num_predict", "max_new_tokens")
_LIMIT_ALIAS = "max_completion_tokens"
_REASONS_BY_DEFAULT = re.compile(r"o\d|gpt-5(?!.*chat)")


@dataclass(frozen=True)
class Sampling:
    temperature: float | None = None
    max_output_tokens: int | None = None

    def __bool__(self) -> bool:
        return self.temperature is not None or self.max_output_tokens is not None

    def applied_to(self, part: Runnable[Any, Any]) -> Runnable[Any, Any]:
        """One part of a model, with these values in place of its own. The original is unchanged."""
        if not self:
            return part
        if isinstance(part, RunnableBinding):  # what is bound would win over the client's fields
            ours = _TEMPERATURE if self.temperature is not None else ()
            replaced = (*ours, *((*_LIMIT, _LIMIT_ALIAS) if self.max_output_tokens else ()))
            kwargs = {name: value for name, value in part.kwargs.items() if name not in replaced}
            if isinstance(part.bound, BaseChatModel):
                kwargs |= self._without_a_field(part.bound)
            return part.model_copy(update={"kwargs": kwargs})
        if not isinstance(part, BaseChatModel):
            return part
        client = self.in_fields_of(part)
        return client.bind(**others) if (others := self._without_a_field(part)) else client

    def in_fields_of(self, client: BaseChatModel) -> BaseChatModel:
        profile, changes = profile_of(client, {}), dict[str, Any]()
        if self.temperature is not None and _field(client, _TEMPERATURE) and _takes_one(client):
            changes["temperature"] = min(self.temperature, profile.max_temperature)
        if self.max_output_tokens and (name := _field(client, _LIMIT)):
            changes[name] = self.max_output_tokens
            if profile.output_limit_in_body:
                body = getattr(client, "extra_body", None) or {}
                changes |= {name: None, "extra_body": {**body, name: self.max_output_tokens}}
        return client.model_copy(update=changes) if changes else client

    def _without_a_field(self, client: BaseChatModel) -> dict[str, Any]:
        """A client with no field for a value gets it with each call, under its standard name."""
        values = {_TEMPERATURE: self.temperature, _LIMIT: self.max_output_tokens}
        return {n[0]: v for n, v in values.items() if v is not None and not _field(client, n)}


def _field(client: BaseChatModel, names: tuple[str, ...]) -> str | None:
    return next((name for name in names if name in type(client).model_fields), None)


def _takes_one(client: Any) -> bool:
    """Some models refuse a request with a temperature, and one of them may be the fallback."""
    name = str(getattr(client, "model_name", None) or getattr(client, "model", ""))
    thinking, reasoning = getattr(client, "thinking", None), getattr(client, "reasoning", None)
    effort = reasoning.get("effort") if isinstance(reasoning, dict) else None
    effort = effort or getattr(client, "reasoning_effort", None)
    if (
        (client.profile or {}).get("temperature") is False
        or (isinstance(thinking, dict) and thinking.get("type") != "disabled")
        or (_REASONS_BY_DEFAULT.match(name) and effort != "none")
    ):
        _warn_once(name)
        return False
    return True


@lru_cache(maxsize=64)
def _warn_once(model: str) -> None:
    logger.warning("%s takes no temperature, so its requests are sent without one.", model)
