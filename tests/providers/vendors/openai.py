"""What OpenAI's two APIs share: the key, the errors, and the rules for tools and schemas."""

import re
from typing import ClassVar

from tests.providers.vendors.steps import Error
from tests.providers.vendors.vendor import Vendor

REFUSAL = "I cannot help with that."


class OpenAI(Vendor):
    provider = "openai"
    unset = ("OPENAI_API_BASE",)
    failures: ClassVar = {
        "overflow": Error(
            400,
            "This model's maximum context length is {limit} tokens. However, your messages "
            "resulted in {tokens} tokens. Please reduce the length of the messages.",
            code="context_length_exceeded",
        ),
        "bad_key": Error(401, "Incorrect API key provided.", code="invalid_api_key"),
        "quota": Error(
            429,
            "You exceeded your current quota, please check your plan and billing details.",
            code="insufficient_quota",
        ),
        "rate_limit": Error(
            429, "Rate limit reached on tokens per min (TPM).", code="rate_limit_exceeded"
        ),
        "overloaded": Error(
            503,
            "Our servers are currently overloaded. Please try again later.",
            code="server_is_overloaded",
        ),
    }

    @property
    def env(self):
        return {"OPENAI_API_KEY": self.api_key, "OPENAI_BASE_URL": f"{self.url}/v1"}

    @property
    def options(self):
        return {**super().options, "base_url": f"{self.url}/v1"}

    def _error_body(self, error):
        kind = "invalid_request_error" if error.status < 500 else "server_error"
        if error.status == 429:
            kind = "insufficient_quota" if error.code == "insufficient_quota" else "tokens"
        code = error.code
        return {"error": {"message": error.message, "type": kind, "param": None, "code": code}}

    def _read_options(self, request, output_format):
        """Chat nests a tool and a schema one level deeper than Responses does."""
        tools = [tool.get("function", tool) for tool in request.get("tools") or ()]
        request.tools = {tool["name"]: tool for tool in tools}
        choice = request.get("tool_choice") or "auto"
        if isinstance(choice, dict):
            request.forced_tool, choice = choice.get("function", choice)["name"], "any"
        request.tool_choice = "any" if choice == "required" else choice
        request.wants_json = output_format.get("type") in ("json_object", "json_schema")
        request.caching = any(key.startswith("prompt_cache") for key in request)

    def _option_violations(self, request, output_format):
        if "tool_choice" in request and not request.tools:
            yield (
                "Invalid value for 'tool_choice': 'tool_choice' is only allowed when 'tools' are "
                "specified."
            )
        for at, name in enumerate(request.tools):
            if not re.fullmatch(r"[a-zA-Z0-9_-]+", name):
                yield f"Invalid 'tools[{at}].name': string does not match pattern."
        if output_format.get("type") == "json_object" and "json" not in request.text.lower():
            yield (
                "'messages' must contain the word 'json' in some form, to use 'response_format' "
                "of type 'json_object'."
            )
        described = output_format.get("json_schema", output_format)
        if described.get("strict"):
            for problem in _not_strict(described["schema"]):
                yield f"Invalid schema for response_format '{described['name']}': {problem}"


def too_long(place, text, limit):
    if len(text) > limit:
        yield (
            f"Invalid '{place}': string too long. Expected a string with maximum length {limit}, "
            f"but got a string with length {len(text)} instead."
        )


def _not_strict(schema):
    properties = schema.get("properties", {})
    if schema.get("type") == "object" and schema.get("additionalProperties") is not False:
        yield "'additionalProperties' is required to be supplied and to be false."
    if properties.keys() - set(schema.get("required", ())):
        yield (
            "'required' is required to be supplied and to be an array including every key in "
            "properties."
        )
    for inner in (*properties.values(), *schema.get("$defs", {}).values()):
        yield from _not_strict(inner)
