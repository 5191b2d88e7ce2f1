"""What a request says where something is left out of it, so that the model can get it back.

Each function takes the name of the recall tool, and says nothing if the model has no such tool.
"""

from zlib import crc32

from langchain_core.messages import BaseMessage

RECALLED = "recalled"
"""This key of `response_metadata` marks a result of the recall tool, which only quotes others."""


def label_of(message: BaseMessage) -> str:
    """A short name for a message, which stays the same when others are added or removed."""
    identity = message.id or f"{getattr(message, 'tool_call_id', '')} {message.content}"
    return f"m{crc32(identity.encode(errors='replace')) >> 4:07x}"


def how_to_read(message: BaseMessage, recall: str) -> str:
    if not recall or RECALLED in message.response_metadata:
        return ""
    return f'; {recall}(query="{label_of(message)}") reads it'


def how_to_read_on(message: BaseMessage, recall: str) -> str:
    """The caller fills in `{offset}`."""
    if not recall or RECALLED in message.response_metadata:
        return ""
    call = f'{recall}(query="{label_of(message)}", offset={{offset}})'
    return f"; {call} reads on{how_to_search(recall)}"


def how_to_search(recall: str) -> str:
    return recall and f'; {recall}(query="some words") searches them'


def dropped_notice(recall: str) -> str:
    return recall and (
        f"[Earlier messages are left out to fit the token budget{how_to_search(recall)}; "
        f'{recall}(query="") lists them.]'
    )
