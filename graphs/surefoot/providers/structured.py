"""Asking any model for an answer in the caller's schema."""

from contextlib import suppress
from dataclasses import dataclass
from typing import Any

from langchain_core.language_models import BaseChatModel
from langchain_core.messages import AIMessage, SystemMessage
from langchain_core.runnables import RunnableLambda
from langchain_core.utils.function_calling import convert_to_openai_tool
from pydantic import BaseModel

from surefoot.common.text import json_text, json_values
from surefoot.providers.prepared import AnyRunnable, PreparedModel
from surefoot.providers.profile import Profile
from surefoot.reliability.errors import UnusableReply


@dataclass(frozen=True)
class ResponseFormat:
    schema: Any
    prompt: SystemMessage | None = None

    def ask_of(self, model: PreparedModel) -> AnyRunnable:
        """The client's own way, if it has one. Otherwise the model writes JSON as its text."""
        client, method = model.bare, model.profile.structured
        if not isinstance(client, BaseChatModel):
            raise TypeError(f"response_format needs a chat model, but `model` is a {type(client)}")
        if method != "text":
            options: dict[str, Any] = {} if method == "default" else {"method": method}
            with suppress(NotImplementedError):
                return client.with_structured_output(self.schema, **options)
        return client | RunnableLambda(self._from_text)

    def note(self, profile: Profile) -> str:
        """Some providers cannot force a call or a schema, and then only this note asks for it."""
        if profile.notes == "system":
            return ""
        wanted = self._described()
        return (
            f"Now give that answer as {wanted['name']}. If you have a tool of that name, call it. "
            f"Otherwise reply with only a JSON object that fits: {json_text(wanted['parameters'])}"
        )

    def checked(self, response: Any) -> Any:
        if response is None:
            raise UnusableReply("The reply did not have the structure that was asked for.")
        return response

    def _from_text(self, reply: AIMessage) -> Any:
        found = next((value for value in json_values(reply.text) if isinstance(value, dict)), None)
        if found is None:
            return None
        if isinstance(self.schema, type) and issubclass(self.schema, BaseModel):
            return self.schema.model_validate(found)
        required = self._described()["parameters"].get("required", ())
        return found if all(name in found for name in required) else None

    def _described(self) -> dict[str, Any]:
        schema = self.schema
        named = {"title": "Response", **schema} if isinstance(schema, dict) else schema
        return {"parameters": {}, **convert_to_openai_tool(named)["function"]}
