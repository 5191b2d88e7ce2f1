"""The limit on the size of a tool's result, which every later step has to load and save."""

from dataclasses import is_dataclass
from sys import getsizeof
from typing import Any

from pydantic import BaseModel

from surefoot.common.computing import check_time, in_time
from surefoot.common.text import attachments_in, plain_text

MAX_RESULT_CHARS = 5_000_000
"""This applies to a result's text, and again to its artifact."""
MAX_ATTACHMENT_CHARS = 20_000_000
"""This applies to its images, sounds and files together, as they are encoded."""

_CLIPPED = (
    "\n[… This result had {total:,} characters, and at most {limit:,} are stored. The middle was "
    "clipped, and is lost. Ask the tool for less to see it. …]\n"
)
_LEFT_OUT = "[{what} was left out, because it is over the limit of {limit:,} characters.]"


def clipped_text(text: str, limit: int) -> str:
    """Keep the start and the end, where conclusions and error messages tend to be."""
    if len(text) <= limit:
        return text
    notice = _CLIPPED.format(total=len(text), limit=limit)
    tail = limit // 4
    return text[: limit - tail - len(notice)] + notice + text[-tail:]


def clipped_content(content: str | list[Any]) -> str | list[Any]:
    """Blocks that are too much become one text, followed by the attachments that fit."""
    if isinstance(content, str):
        return clipped_text(content, MAX_RESULT_CHARS)
    blocks, room = [], MAX_ATTACHMENT_CHARS
    for block in in_time(content):
        size = _size(block, room) if attachments_in([block]) else 0
        if size > room:
            notice = _LEFT_OUT.format(what="An attachment", limit=MAX_ATTACHMENT_CHARS)
            block, size = {"type": "text", "text": notice}, 0
        blocks.append(block)
        room -= size
    others = [block for block in blocks if not attachments_in([block])]
    if not is_oversized(others):
        return blocks
    text = {"type": "text", "text": clipped_text(plain_text(others), MAX_RESULT_CHARS)}
    return [text, *(block for block in blocks if attachments_in([block]))]


def clipped_artifact(artifact: Any) -> Any:
    """Part of an object would pass for the whole, so only a text is clipped."""
    if isinstance(artifact, str):
        return clipped_text(artifact, MAX_RESULT_CHARS)
    if is_oversized(artifact):
        return _LEFT_OUT.format(what="The artifact", limit=MAX_RESULT_CHARS)
    return artifact


def is_oversized(value: Any) -> bool:
    return _size(value, MAX_RESULT_CHARS) > MAX_RESULT_CHARS


def _size(value: Any, limit: int) -> int:
    """Roughly the characters that it takes to store, counted until they pass `limit`."""
    size, waiting = 0, [value]
    while waiting and size <= limit:
        item = waiting.pop()
        if isinstance(item, BaseModel) or is_dataclass(item):
            item = getattr(item, "__dict__", item)
        if isinstance(item, dict | list | tuple | set):
            check_time()
            size += len(item)
            waiting += item.values() if isinstance(item, dict) else item
        elif isinstance(item, str | bytes):
            size += len(item)
        else:  # An array or a table reports all that it holds.
            size += 4 if item is None or isinstance(item, int | float) else getsizeof(item)
    return size
