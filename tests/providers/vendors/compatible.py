"""Servers that speak OpenAI's chat protocol, and the quirks of their chat templates."""

import re
from dataclasses import dataclass
from typing import Literal

from tests.providers.vendors.openai_chat import OpenAIChat
from tests.providers.vendors.request import hoisted
from tests.providers.vendors.steps import Error
from tests.providers.vendors.vendor import new_id

_OVERFLOW = {
    "vllm": "The decoder prompt (length {tokens}) is longer than the maximum model length of "
    "{limit}. Make sure that `max_model_len` is no smaller than the number of text tokens.",
    "llama.cpp": "request ({tokens} tokens) exceeds the available context size ({limit} tokens), "
    "try increasing it",
}
_FIELDS = {"role", "content", "name", "tool_calls", "tool_call_id"}


@dataclass(frozen=True)
class Quirks:
    server: Literal["vllm", "llama.cpp"] = "vllm"
    """A template's exception is a 400 from vLLM, and a 500 from llama.cpp."""
    later_system: Literal["keep", "drop", "hoist"] = "keep"
    later_system_error: str | None = None
    """What the template raises for a system message that is not the first message."""
    alternation_error: str | None = None
    """What it raises unless users and plain answers alternate. Calls and results do not count."""
    user_after_tool: bool = True
    nine_character_ids: bool = False
    wants_reasoning: bool = False
    """A message with tool calls must bring back its `reasoning_content`."""
    unknown_fields: bool = True
    """Whether a message may have other fields than OpenAI's, such as `reasoning_content`."""
    reports_finish: bool = True


SERVERS = {
    "gpt-oss": {"later_system": "drop"},
    "hoisting": {"later_system": "hoist"},
    "qwen-3.5": {
        "server": "llama.cpp",
        "later_system_error": "System message must be at the beginning.",
    },
    "gemma-3": {
        "alternation_error": "Conversation roles must alternate user/assistant/user/assistant/..."
    },
    "ministral-3": {
        "server": "llama.cpp",
        "later_system_error": "Only user, assistant and tool roles are supported, got system.",
        "alternation_error": "After the optional system message, conversation roles must "
        "alternate user and assistant roles except for tool calls and results.",
    },
    "mistral": {"nine_character_ids": True, "user_after_tool": False},
    "kimi": {"wants_reasoning": True},
    "groq": {"unknown_fields": False},
    "no-finish-reason": {"reports_finish": False},
}


class Compatible(OpenAIChat):
    """Applies OpenAI's rules, and also takes any field of `Quirks` as a keyword."""

    name = "local-model"

    def __init__(self, *steps, **options):
        quirks = {key: options.pop(key) for key in Quirks.__annotations__ if key in options}
        super().__init__(*steps, **options)
        self.quirks = Quirks(**quirks)
        self.failures = {**self.failures, "overflow": Error(400, _OVERFLOW[self.quirks.server])}

    def _read(self, request):
        super()._read(request)
        if self.quirks.later_system == "hoist":
            request.messages = hoisted(request.messages)
        elif self.quirks.later_system == "drop":
            request.messages[1:] = [m for m in request.messages[1:] if m.role != "system"]

    def _violations(self, request):
        yield from super()._violations(request)
        quirks, messages = self.quirks, request["messages"]
        for at, message in enumerate(messages):
            role, calls = message["role"], message.get("tool_calls") or ()
            if not quirks.unknown_fields and (unknown := message.keys() - _FIELDS):
                yield (
                    f"'messages.{at}' : for 'role:{role}' the following must be satisfied"
                    f"[('messages.{at}' : property '{min(unknown)}' is unsupported)]"
                )
            if quirks.wants_reasoning and calls and not message.get("reasoning_content"):
                yield (
                    "thinking is enabled but reasoning_content is missing in assistant tool call "
                    f"message at index {at}"
                )
            for call in calls if quirks.nine_character_ids else ():
                if not re.fullmatch("[a-zA-Z0-9]{9}", call["id"]):
                    yield (
                        f"Tool call id was {call['id']} but must be a-z, A-Z, 0-9, with a length "
                        "of 9."
                    )
            after_tool = at and messages[at - 1]["role"] == "tool"
            if not quirks.user_after_tool and after_tool and role in ("user", "system"):
                yield f"Unexpected role '{role}' after role 'tool'"
        for message in self._template_errors(request.messages):
            yield Error(500 if quirks.server == "llama.cpp" else 400, message)

    def _template_errors(self, messages):
        turns = messages[1:] if messages[0].role == "system" else messages
        if self.quirks.later_system_error and any(turn.role == "system" for turn in turns):
            yield self.quirks.later_system_error
        roles = [turn.role for turn in turns if turn.role != "tool" and not turn.calls]
        alternate = all((role == "user") == (at % 2 == 0) for at, role in enumerate(roles))
        if self.quirks.alternation_error and not alternate:
            yield self.quirks.alternation_error

    def _call_id(self):
        return new_id(length=9) if self.quirks.nine_character_ids else super()._call_id()

    def _sends_reasoning(self, request):
        return True

    def _choice(self, request, reply):
        choice = super()._choice(request, reply)
        return choice if self.quirks.reports_finish else {**choice, "finish_reason": None}

    def _error_body(self, error):
        """These servers repeat the status as the code, where OpenAI has a word."""
        body = super()._error_body(error)
        return {"error": {**body["error"], "code": error.code or error.status}}
