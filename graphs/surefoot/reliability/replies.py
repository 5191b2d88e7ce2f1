"""Judging a model's reply, and making its calls safe to run."""

import json
import re
import uuid
from collections.abc import Sequence
from typing import Any, Literal

from langchain_core.messages import AIMessage, InvalidToolCall, ToolCall, ToolCallChunk

from surefoot.common.text import json_text, shorten, storable
from surefoot.reliability.errors import UnusableReply
from surefoot.reliability.history import AnyCall, calls_of, usable_id, with_calls

Defect = Literal["aborted", "empty", "filtered", "forbidden_call", "markup", "truncated"]

# What the model is told when it is asked again.
COMPLAINTS: dict[Defect, str] = {
    "aborted": "The reply was aborted by the provider before it was complete.",
    "empty": "The reply was empty: it had no answer and no tool call.",
    "filtered": "The reply was stopped by the provider's content filter.",
    "forbidden_call": "The reply called a tool, but only an answer in plain text is allowed now.",
    "markup": "The reply had tool-call markup in its text, so no tool ran. A tool is called "
    "through the tool-calling interface, and an answer holds no such markup.",
    "truncated": "The reply was cut off at the output limit. It has to be complete, and shorter.",
}
_FILTERED = "I cannot give this answer, because the provider's content filter stopped it."

_FINISH_KEYS = ("finish_reason", "stop_reason", "stopReason", "done_reason")
_FINISHES: dict[str, Defect] = {
    "length": "truncated",
    "max_tokens": "truncated",
    "max_output_tokens": "truncated",
    "content_filter": "filtered",
    "refusal": "filtered",
    "safety": "filtered",
    "aborted": "aborted",
    "insufficient_system_resource": "aborted",
}
_MARKUP = re.compile(
    r"<\s{0,3}/?[｜|]{1,3}\s{0,3}DSML\s{0,3}[｜|]|<invoke\s{1,3}name=|<｜tool▁call|<tool_call>\s*[\[{<]"
)
_NOTHING = re.compile(
    r"(\s*<think>((?!</think>).)*+</think>)?[\s\u200b-\u200d\u2060\ufeff]*", re.DOTALL
)
_CODE = re.compile(r"```.*?```|`[^`\n]*`", re.DOTALL)


def find_defect(reply: AIMessage, *, may_call: bool) -> Defect | None:
    """Why the reply cannot be used as it is, if there is a reason."""
    finish = _finish(reply)
    if finish in ("filtered", "aborted"):
        return finish
    if calls_of(reply):
        return None if may_call else "forbidden_call"
    if _leaks_markup(reply.text):
        return "markup"
    if finish or not _NOTHING.fullmatch(reply.text):
        return finish
    has_media = any(block["type"] in ("image", "audio", "file") for block in reply.content_blocks)
    return None if has_media else "empty"


def unusable(defect: Defect, *, final: bool = False) -> UnusableReply:
    """The error for a reply with this defect. If it is `final`, the model is not asked again."""
    return UnusableReply(
        COMPLAINTS[defect], "aborted" if defect == "aborted" else "unusable_reply", final=final
    )


def filtered_answer(reply: AIMessage) -> AIMessage:
    """What is kept of a reply that a content filter stopped: any text, and none of its calls."""
    return with_calls(reply, []).model_copy(update={"content": reply.text or _FILTERED})


def settle_reply(reply: AIMessage, streamed: Sequence[ToolCallChunk], taken: set[str]) -> AIMessage:
    """The reply as it may be stored: encodable, and with a distinct id for each call.

    Calls whose arguments are malformed or cut off end up in `invalid_tool_calls`. LangChain
    completes streamed JSON on its own, so they are read again from the `streamed` text.
    """
    calls = calls_of(reply)
    if streamed and len(streamed) == len(calls):
        parsed = [read_call(chunk["name"], chunk["args"], chunk["id"]) for chunk in streamed]
        calls = parsed if any(call["type"] == "invalid_tool_call" for call in parsed) else calls
    if calls and _finish(reply) and isinstance(arguments := calls[-1]["args"], dict):
        raw = json_text(arguments) if arguments else ""
        calls[-1] = _invalid(calls[-1]["name"], raw, calls[-1]["id"], "the reply was cut off")

    valid: list[ToolCall] = []
    invalid: list[InvalidToolCall] = []
    taken = set(taken)
    for call in storable(calls):
        if not usable_id(call["id"], taken):
            call["id"] = f"call_{uuid.uuid4().hex[:24]}"
        taken.add(call["id"])
        (valid if isinstance(call["args"], dict) else invalid).append(call)

    if (valid, invalid) != (reply.tool_calls, reply.invalid_tool_calls):
        reply = with_calls(reply, valid, invalid)
    content = storable(reply.content)
    if calls and isinstance(content, str) and (leak := _MARKUP.search(content)):
        content = content[: leak.start()]  # left in the history, it would be imitated
    metadata = dict(reply.response_metadata)
    if invalid:
        metadata["tool_call_parse_failures"] = [
            {"id": call["id"], "name": call["name"], "raw": call["args"], "error": _problem(call)}
            for call in invalid
        ]
    extras = storable(reply.additional_kwargs)
    return reply.model_copy(
        update={"content": content, "additional_kwargs": extras, "response_metadata": metadata}
    )


def read_call(name: str | None, arguments: str | None, call_id: str | None) -> AnyCall:
    """Parse a call strictly. No arguments at all are `{}`; anything else must be an object."""
    try:
        parsed: Any = json.loads(arguments or "{}", strict=False)
    except (ValueError, RecursionError) as error:
        return _invalid(name, arguments, call_id, f"they are not valid JSON: {error}")
    if not isinstance(parsed, dict):
        return _invalid(name, arguments, call_id, "they are not a JSON object")
    return ToolCall(type="tool_call", name=name or "", args=parsed, id=call_id)


def refusal_text(call: InvalidToolCall) -> str:
    """The result for a call that is not run."""
    return (
        f"Error: the call was not run, because its arguments could not be parsed "
        f"({_problem(call)}). Received: {shorten(call['args'] or '(nothing)', 300)}\n"
        "Call it again with one complete JSON object."
    )


def _problem(call: InvalidToolCall) -> str:
    # Parsed again for a short reason, since LangChain's own repeats all the arguments.
    again = read_call(call["name"], call["args"], call["id"])
    return shorten(str(again.get("error") or call.get("error") or "they are malformed"), 200)


def _invalid(name: str | None, raw: str | None, call_id: str | None, why: str) -> InvalidToolCall:
    return InvalidToolCall(type="invalid_tool_call", name=name, args=raw, id=call_id, error=why)


def _finish(reply: AIMessage) -> Defect | None:
    metadata = reply.response_metadata
    reason = next((metadata[key] for key in _FINISH_KEYS if metadata.get(key)), None)
    reason = reason or (metadata.get("incomplete_details") or {}).get("reason")
    return _FINISHES.get(str(reason).lower())


def _leaks_markup(text: str) -> bool:
    """Markup that an answer quotes as code is no leak, unless the code is all there is."""
    if not _MARKUP.search(text):
        return False
    prose = _CODE.sub("", text)
    return not prose.strip() or bool(_MARKUP.search(prose))
