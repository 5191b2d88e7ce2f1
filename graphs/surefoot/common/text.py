"""Making text safe to send, store and show."""

import json
import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from difflib import get_close_matches
from itertools import islice
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from langchain_core.messages import BaseMessage

TOOL_NAME = re.compile(r"[a-zA-Z0-9_-]{1,64}")
"""What every provider accepts."""
_ATTACHMENTS = ("image", "image_url", "audio", "input_audio", "video", "file", "document")
CALL_BLOCKS = ("tool_call", "invalid_tool_call", "tool_use", "function_call")
_UNSPOKEN = ("reasoning", "reasoning_content", "thinking", "redacted_thinking", *CALL_BLOCKS)

# Lone surrogates cannot be encoded, and PostgreSQL's JSON refuses NUL.
_UNSTORABLE = re.compile("[\x00\ud800-\udfff]")
_MOST_JSON_STARTS = 200


def storable(value: Any) -> Any:
    """JSON-like data with whatever a request or a checkpoint could not hold replaced."""
    if isinstance(value, str):
        return value if value.isascii() and "\0" not in value else _UNSTORABLE.sub("\ufffd", value)
    if isinstance(value, list):
        return [storable(item) for item in value]
    if isinstance(value, dict):
        return {storable(key): storable(item) for key, item in value.items()}
    if isinstance(value, int) and value.bit_length() > 63:
        return str(value)
    return value


def shorten(text: str, limit: int) -> str:
    return text if len(text) <= limit else text[: limit - 1] + "…"


def json_text(value: Any) -> str:
    """JSON to be read, by a person or a model."""
    return json.dumps(value, ensure_ascii=False, default=str)


def with_name_characters(name: str) -> str:
    """With `_` for each character that a tool's name cannot have."""
    return re.sub(r"[^a-zA-Z0-9_-]", "_", name)


def did_you_mean(name: str, known: Iterable[str], cutoff: float = 0.6) -> str:
    """A sentence to append to an error about an unknown name, or nothing if none is close."""
    close = get_close_matches(name[:200].lower(), list(known), n=1, cutoff=cutoff)
    return f" Did you mean {close[0]!r}?" if close else ""


def plain_text(content: str | list[Any]) -> str:
    """Message content as one string, with a notice in place of each image, sound or file.

    A model's reasoning and calls are no part of what it says, so their blocks are left out.
    """
    if isinstance(content, str):
        return content
    with suppress(KeyError, TypeError):  # a result may have thousands of blocks, all of them text
        if {block["type"] for block in content} == {"text"}:
            return "\n".join([block["text"] for block in content])
    said = (b for b in content if isinstance(b, str) or b.get("type") not in _UNSPOKEN)
    return "\n".join(map(_block_text, said))


def attachments_in(content: str | list[Any]) -> int:
    blocks = content if isinstance(content, list) else ()
    return sum(isinstance(block, dict) and block.get("type") in _ATTACHMENTS for block in blocks)


def reasoning_text(message: "BaseMessage") -> str:
    """The model's own reasoning, wherever its client keeps it."""
    reasoning = message.additional_kwargs.get("reasoning_content")
    if not reasoning and isinstance(message.content, list):
        blocks = message.content_blocks
        reasoning = "".join(b.get("reasoning", "") for b in blocks if b["type"] == "reasoning")
    return str(reasoning or "")


def json_values(reply: str) -> Iterator[Any]:
    """The JSON objects and arrays in a model's reply, whatever prose or fences surround them."""
    text = reply.rpartition("</think>")[2]
    for start in islice(re.finditer(r"[\[{]", text), _MOST_JSON_STARTS):
        with suppress(ValueError, RecursionError):
            yield json.JSONDecoder().raw_decode(text, start.start())[0]


def _block_text(block: Any) -> str:
    if isinstance(block, str):
        return block
    kind = block.get("type")
    if isinstance(block.get("text"), str):
        return str(block["text"])
    if kind in _ATTACHMENTS:
        return f"[{kind} content omitted]"
    return json_text(block)
