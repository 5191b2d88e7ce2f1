"""Judging a model's reply, and making its calls safe to run."""

import json
import re
import uuid
from collections.abc import Collection, Mapping, Sequence
from typing import Any, Literal

from langchain_core.messages import AIMessage, InvalidToolCall, ToolCall, ToolCallChunk

from surefoot.common.text import CALL_BLOCKS, json_text, reasoning_text, shorten, storable
from surefoot.reliability.errors import BAD_CALL, Cause, UnusableReply
from surefoot.reliability.history import FILTERED, AnyCall, calls_of, usable_id, with_calls
from surefoot.reliability.markup import WrittenCall, split_thinking, written_call
from surefoot.reliability.repetition import is_runaway
from surefoot.reliability.tokens import message_tokens

Defect = Literal[
    "aborted",
    "bad_call",
    "empty",
    "filtered",
    "forbidden_call",
    "markup",
    "overflowed",
    "runaway",
    "truncated",
    "unfinished",
]

CALL_IN_TEXT = (
    "The reply had tool-call markup or a written call in its text, so no tool ran, and the user "
    "cannot run it. Make the call yourself, with nothing around it, in exactly the format that you "
    "were given for calls. If no tool is needed, answer without it."
)
# What the model is told when it is asked again, and how the loop treats that failure.
_COMPLAINTS: dict[Defect, tuple[str, Cause]] = {
    "aborted": ("The reply was aborted by the provider before it was complete.", "aborted"),
    "bad_call": (BAD_CALL, "unusable_reply"),
    "empty": ("The reply was empty: it had no answer and no tool call.", "cut_short"),
    "filtered": ("The reply was stopped by the provider's content filter.", "filtered"),
    "forbidden_call": (
        "The reply called a tool, but only an answer in plain text is allowed now.",
        "unusable_reply",
    ),
    "markup": (CALL_IN_TEXT, "unusable_reply"),
    "overflowed": ("The reply ran into the end of the model's context window.", "overflow"),
    "runaway": ("The reply repeated itself over and over. Say each thing once.", "unusable_reply"),
    "truncated": (
        "The reply was cut off at the output limit. It has to be complete, and shorter.",
        "unusable_reply",
    ),
    "unfinished": ("The reply ended for a reason that does not mean it is complete.", "aborted"),
}
PARTLY_ANSWERED: tuple[Defect, ...] = ("overflowed", "truncated", "unfinished")
"""Such a reply's text is delivered, as `truncated`, if no better one can be had."""
_FILTERED = "I cannot give this answer, because the provider's content filter stopped it."
_FEW_TOKENS = 256

_FINISH_KEYS = (
    "finish_reason",
    "finishReason",
    "stop_reason",
    "stopReason",
    "done_reason",
    "completionReason",
)
# Some servers give the reason in two chunks, and LangChain then joins the two.
_SUCCESS = re.compile(
    r"(stop(ped|_sequence|_word|_token|_criteria)?|end(_of)?(_turn|_text|_sequence)?|eo[st](_token)?"
    r"|(tool|function)_(calls?|use)|completed?|finish(ed)?|done|success|normal|ok)+"
)
_FINISHES: dict[str, Defect] = {
    **dict.fromkeys(("length", "max_tokens", "max_output_tokens", "model_length"), "truncated"),
    **dict.fromkeys(("content_filter", "refusal", "safety", "sensitive"), "filtered"),
    **dict.fromkeys(("abort", "aborted", "error"), "aborted"),
    "context_exceeded": "overflowed",
}
NO_ANSWER = "(That turn ended without an answer.)"
"""Stands for a missing answer in a request. A model may copy it, which is no answer either."""
_NOTHING = re.compile(rf"(?:[\s\u200b-\u200d\u2060\ufeff]|<\|\w+\|>|</s>|{re.escape(NO_ANSWER)})*+")


def finish_reason(reply: AIMessage) -> str:
    """The provider's own word for why the reply ended, as in `end_turn`, or nothing."""
    metadata = reply.response_metadata
    reason = (metadata.get("incomplete_details") or {}).get("reason")
    reason = reason or next((metadata[key] for key in _FINISH_KEYS if metadata.get(key)), "")
    if not reason:
        is_cut = metadata.get("status") == "incomplete" or metadata.get("done") is False
        return "incomplete" if is_cut else ""
    words = re.sub(r"(?<=[a-z])(?=[A-Z])|[-. ]", "_", str(getattr(reason, "name", reason)))
    return words.lower().removeprefix("finish_reason_")


def finish_defect(reply: AIMessage, finishes: Mapping[str, Defect]) -> Defect | None:
    """What the finish reason says is wrong. A word that we do not know is not taken for success."""
    if _refusal(reply) or _prompt_block(reply):
        return "filtered"
    reason = finish_reason(reply)
    normalized = str(reply.response_metadata.get("normalized_finish_reason") or "")
    if defect := finishes.get(reason) or _FINISHES.get(normalized) or _FINISHES.get(reason):
        return defect
    is_success = not reason or _SUCCESS.fullmatch(reason) or normalized == "stop"
    return None if is_success else "unfinished"


def find_defect(
    reply: AIMessage,
    finish: Defect | None,
    tools: Collection[str],
    question: str,
    *,
    may_call: bool,
) -> Defect | None:
    """Why a settled reply cannot be used as it is, if there is a reason."""
    if finish not in (None, "truncated"):
        return finish
    if calls_of(reply):
        return None if may_call else "forbidden_call"
    if written_call(text := reply.text, tools, question) is not None:
        return "markup"
    if is_runaway(text):
        return "runaway"
    if finish or not _NOTHING.fullmatch(text):
        return finish
    has_media = any(block["type"] in ("image", "audio", "file") for block in reply.content_blocks)
    return None if has_media else "empty"


def unusable(defect: Defect, reply: AIMessage | None = None) -> UnusableReply:
    complaint, cause = _COMPLAINTS[defect]
    if reply and defect in ("filtered", "unfinished"):
        stated = _refusal(reply) or _prompt_block(reply) or finish_reason(reply)
        complaint += f" The provider said: {storable(shorten(stated, 200)).rstrip('.')}."
    if reply and defect == "truncated" and _output_tokens(reply) < _FEW_TOKENS:
        cause = "cut_short"  # few output limits are that low, so the request may have left no room
    return UnusableReply(complaint, cause)


def filtered_answer(reply: AIMessage) -> AIMessage:
    """What is kept of a reply that a content filter stopped: any text, and none of its calls."""
    content = reply.text or _refusal(reply) or _FILTERED
    metadata = {**reply.response_metadata, FILTERED: True}
    return with_calls(reply, []).model_copy(
        update={"content": content, "response_metadata": metadata}
    )


def without_inline_thinking(reply: AIMessage) -> AIMessage:
    """The same reply if its text has no thinking. Otherwise the thinking becomes its reasoning."""
    thinking, answer = split_thinking(text := reply.text)
    if answer == text:
        return reply
    extras = {**reply.additional_kwargs, "reasoning_content": reasoning_text(reply) or thinking}
    content: str | list[Any] = answer
    if isinstance(reply.content, list):  # its other blocks may be signed, and have to stay
        others = [b for b in reply.content if isinstance(b, dict) and b.get("type") != "text"]
        at = next((n for n, b in enumerate(others) if b.get("type") in CALL_BLOCKS), len(others))
        content = [*others[:at], *[{"type": "text", "text": answer}] * bool(answer), *others[at:]]
    return reply.model_copy(update={"content": content, "additional_kwargs": extras})


def with_call_made(reply: AIMessage, written: WrittenCall) -> AIMessage:
    call = ToolCall(type="tool_call", name=written.name, args=written.arguments, id=None)
    return with_calls(reply, [call]).model_copy(update={"content": ""})


def settle_reply(
    reply: AIMessage, streamed: Sequence[ToolCallChunk], taken: set[str], *, is_cut: bool
) -> AIMessage:
    """The reply as it may be stored: encodable, and with a distinct id for each call.

    Calls whose arguments are malformed or cut off end up in `invalid_tool_calls`. LangChain
    completes streamed JSON on its own, so they are read again from the `streamed` text.
    """
    calls = calls_of(reply)
    if streamed and len(streamed) == len(calls):
        parsed = [read_call(chunk["name"], chunk["args"], chunk["id"]) for chunk in streamed]
        calls = parsed if any(call["type"] == "invalid_tool_call" for call in parsed) else calls
    if calls and is_cut and isinstance(arguments := calls[-1]["args"], dict):
        raw = json_text(arguments) if arguments else ""
        calls[-1] = _invalid(calls[-1]["name"], raw, calls[-1]["id"], "the reply was cut off")

    valid: list[ToolCall] = []
    invalid: list[InvalidToolCall] = []
    taken = set(taken)
    for call in storable(calls):
        if not usable_id(call["id"], taken):
            call["id"] = uuid.uuid4().hex[:9]  # a shape that every server takes
        taken.add(call["id"])
        (valid if isinstance(call["args"], dict) else invalid).append(call)

    if (valid, invalid) != (reply.tool_calls, reply.invalid_tool_calls):
        reply = with_calls(reply, valid, invalid)
    content = storable(reply.content)
    if calls and content and isinstance(content, str):
        # If the call's markup stayed in the history, the model would imitate it.
        content = content[: written_call(content, [call["name"] or "" for call in calls])]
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


def _refusal(reply: AIMessage) -> str:
    """The model's words, if it declined through OpenAI's field for that."""
    parts: list[Any] = [reply.additional_kwargs]
    if isinstance(reply.content, list):
        parts += [block.get("value", block) for block in reply.content if isinstance(block, dict)]
    refusals = (part.get("refusal") for part in parts if isinstance(part, dict))
    return next((words for words in refusals if isinstance(words, str) and words), "")


def _prompt_block(reply: AIMessage) -> str:
    """Why Gemini blocked the prompt, if it did. It then sends a reply with nothing in it."""
    return str((reply.response_metadata.get("prompt_feedback") or {}).get("block_reason") or "")


def _output_tokens(reply: AIMessage) -> int:
    usage = reply.usage_metadata
    return usage["output_tokens"] if usage else message_tokens(reply)
