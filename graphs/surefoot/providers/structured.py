"""Asking any model for an answer in the caller's schema."""

import json
import re
from contextlib import suppress
from dataclasses import dataclass
from itertools import islice
from typing import Any, NoReturn

import jsonschema_rs
from langchain_core.language_models import BaseChatModel
from langchain_core.messages import AIMessage, SystemMessage
from langchain_core.runnables import RunnableLambda
from langchain_core.utils.function_calling import convert_to_openai_tool
from pydantic import BaseModel

from surefoot.common.text import json_text, json_values, shorten
from surefoot.providers.prepared import AnyRunnable, PreparedModel
from surefoot.providers.profile import Profile
from surefoot.reliability.errors import UnusableReply

_LONGEST_SCHEMA = 100_000
_MOST_PROBLEMS = 10


@dataclass(frozen=True)
class ResponseFormat:
    schema: Any
    prompt: SystemMessage | None = None
    follows_answer: bool = False
    """It has no node of its own. So it is not streamed, and a failure leaves the answer alone."""

    def ask_of(self, model: PreparedModel) -> AnyRunnable:
        """The client's own way, if it has one. Otherwise the model writes JSON as its text."""
        client, method = model.bare, model.profile.structured
        if not isinstance(client, BaseChatModel):
            raise TypeError(f"response_format needs a chat model, but `model` is a {type(client)}")
        client = model.sampling.in_fields_of(client)
        if method != "text":
            options: dict[str, Any] = {} if method == "default" else {"method": method}
            with suppress(NotImplementedError):
                return self._natively(client, options)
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

    def given_in(self, answer: str) -> Any:
        """The response, if the answer is one already."""
        return None

    def complaint(self, response: Any) -> str | None:
        """What to tell the model if the response does not fit. A class has checked its own."""
        return None

    def _natively(self, client: BaseChatModel, options: dict[str, Any]) -> AnyRunnable:
        return client.with_structured_output(self.schema, **options)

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


@dataclass(frozen=True)
class JsonFormat(ResponseFormat):
    """A JSON schema, to which no client holds a reply. Whatever comes is validated here."""

    def __post_init__(self) -> None:
        _validator(self.schema)

    def given_in(self, answer: str) -> Any:
        with suppress(ValueError, RecursionError):
            if not self.complaint(value := json.loads(answer)):
                return value
        return None

    def complaint(self, response: Any) -> str | None:
        if not (problems := self._problems(response)):
            return None
        return (
            f"Your structured response does not fit its schema: {'; '.join(problems)}. You gave: "
            f"{shorten(json_text(response), 2000)}\nGive it again, corrected."
        )

    def _problems(self, response: Any) -> list[str]:
        if not isinstance(response, dict):
            return ["it is not a JSON object"]
        try:
            json.dumps(response, allow_nan=False)
            errors = islice(_validator(self.schema).iter_errors(response), _MOST_PROBLEMS)
            return [_at(error.instance_path, error.message) for error in errors]
        except ValueError as error:
            return [str(error)]

    def _natively(self, client: BaseChatModel, options: dict[str, Any]) -> AnyRunnable:
        # The title becomes a tool's name, and LangChain sends nothing without `properties`.
        name = re.sub(r"[^\w-]", "_", self.schema.get("title", ""), flags=re.ASCII)[:64]
        named = {"properties": {}, **self.schema, "title": name.strip("_") or "Response"}
        return client.with_structured_output(named, include_raw=True, **options) | self._found

    def _found(self, output: Any) -> Any:
        return self._from_text(output["raw"]) if output["parsed"] is None else output["parsed"]

    def _from_text(self, reply: AIMessage) -> Any:
        values = [*(call["args"] for call in reply.tool_calls), *json_values(reply.text)]
        prose = (reply.text or "no JSON") if self.follows_answer else None
        return next((value for value in values if isinstance(value, dict)), prose)


def json_schema_of(given: object) -> dict[str, Any]:
    """The schema itself, also out of the wrappers in which OpenAI and Anthropic take one."""
    if isinstance(given, type) and issubclass(given, BaseModel):
        return given.model_json_schema()
    if not isinstance(given, dict):
        raise ValueError(f"expected a JSON schema, got {type(given).__name__}")
    if "properties" not in given:
        for key in ("json_schema", "function", "schema", "parameters", "input_schema"):
            if isinstance(inner := given.get(key), dict):
                names = {"title": given.get("name"), "description": given.get("description")}
                return {**json_schema_of(inner), **{k: v for k, v in names.items() if v}}
    return given


def _validator(schema: dict[str, Any]) -> Any:
    try:
        if len(json.dumps(schema)) > _LONGEST_SCHEMA:
            raise ValueError(f"it is longer than {_LONGEST_SCHEMA:,} characters")
        validator = jsonschema_rs.validator_for(schema, retriever=_never_fetch)
    except jsonschema_rs.ValidationError as error:
        problem = _at(error.instance_path, error.message)
        raise ValueError(f"not a valid JSON schema: {problem}") from None
    except (ValueError, TypeError, jsonschema_rs.ReferencingError) as error:  # type: ignore[misc]
        raise ValueError(f"not a valid JSON schema: {error}") from None
    if schema.get("type", "object") != "object":
        raise ValueError('the JSON schema must have "type": "object". Put a list in a property')
    return validator


def _never_fetch(uri: str) -> NoReturn:
    raise ValueError("a $ref may point only into the schema itself, as #/$defs/name does")


def _at(path: list[str | int], problem: str) -> str:
    return ": ".join(filter(None, [".".join(map(str, path)), shorten(problem, 300)]))
