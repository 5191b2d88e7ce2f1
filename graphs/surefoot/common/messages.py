"""Messages as a server, or a graph with no reducer, hands them over."""

from collections.abc import Iterable, Mapping
from typing import Any

from langchain_core.messages import BaseMessage, convert_to_messages, messages_from_dict


def read_messages(items: Iterable[Any]) -> list[BaseMessage]:
    return [item if isinstance(item, BaseMessage) else _from_json(item) for item in items]


def _from_json(item: Any) -> BaseMessage:
    if not isinstance(item, Mapping) or item.get("type") in (None, "user", "assistant"):
        return convert_to_messages([item])[0]
    # In a thread's state, the dev server moves these among the additional arguments.
    extra = item.get("additional_kwargs") or {}
    moved = {key: extra[key] for key in ("usage_metadata", "invalid_tool_calls") if extra.get(key)}
    return messages_from_dict([{"type": item["type"], "data": {**item, **moved}}])[0]
