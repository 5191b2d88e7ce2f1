"""The conversations to audit, from a file in OpenAI's chat format or from a deployment."""

import gzip
import json
import zlib
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import count
from pathlib import Path
from typing import Any

from langchain_core.messages import BaseMessage

from surefoot.cli.deployment import connected, search_results
from surefoot.cli.output import fail
from surefoot.common.encoding import decode
from surefoot.common.messages import read_messages
from surefoot.reliability.actions import ToolFacts, facts_of
from surefoot.reliability.openai_format import from_openai

MAX_BYTES = 500_000_000
_PAGE = 50


@dataclass(frozen=True)
class Conversation:
    name: str
    messages: Sequence[BaseMessage]
    tools: Mapping[str, ToolFacts]
    writes: Sequence[str] | None = None
    """The names of the tools that change something, if the file lists them."""


@dataclass(frozen=True)
class Unreadable:
    name: str
    cause: str


def in_file(path: Path) -> Iterator[Conversation | Unreadable]:
    """The file is JSON Lines with one conversation a line, or JSON with one or a list of them."""
    text = _text_of(path)
    try:
        whole = json.loads(text)
    except (ValueError, RecursionError) as error:
        lines = [
            (f"line {at}", line) for at, line in enumerate(text.split("\n"), 1) if line.strip()
        ]
        if not lines:
            fail(f"{path} is empty")
        if lines[0][1].strip() in ("[", "{"):
            fail(f"{path} is not valid JSON: {error}")
        return (_read(name, line) for name, line in lines)
    is_one = not isinstance(whole, list) or any(isinstance(m, dict) and "role" in m for m in whole)
    return (_read(f"conversation {at}", c) for at, c in enumerate([whole] if is_one else whole, 1))


def on_deployment(url: str, headers: list[str]) -> Iterator[Conversation | Unreadable]:
    """Every thread that the caller may see and that has messages, from the newest back."""
    with connected(url, headers) as client:
        for offset in count(0, _PAGE):
            threads: list[Any] = search_results(client.threads.search(limit=_PAGE, offset=offset))
            for thread in threads:
                name = f"thread {thread['thread_id']}"
                # Not every server gives the values in a search.
                values = (
                    thread.get("values") or client.threads.get_state(thread["thread_id"])["values"]
                )
                if isinstance(values, dict) and values.get("messages"):
                    yield _read(name, {"messages": values["messages"]})
            if len(threads) < _PAGE:
                return


def read_conversation(name: str, data: Any) -> Conversation:
    data = {"messages": data} if isinstance(data, list) else data
    if not isinstance(data, dict) or not isinstance(data.get("messages"), list):
        raise ValueError('expected a list of messages, or an object with one under "messages"')
    tools = facts_of(data.get("tools") or data.get("functions") or ())
    writes = data.get("writes")
    if writes is not None and not (
        isinstance(writes, list) and all(isinstance(w, str) for w in writes)
    ):
        raise ValueError('"writes" has to be a list of names')
    for tool in tools.values():
        if not (isinstance(tool.description, str) and isinstance(tool.parameters, dict)):
            raise ValueError(f"the tool {tool.name} is not in OpenAI's format")
    return Conversation(name, list(map(_message, data["messages"])), tools, writes)


def _text_of(path: Path) -> str:
    try:
        with (gzip.open if path.suffix == ".gz" else open)(path, "rb") as file:
            data = file.read(MAX_BYTES + 1)
        if len(data) > MAX_BYTES:
            raise ValueError(f"it has more than {MAX_BYTES // 10**6} MB; split it")
        return decode(data)[0]
    except (OSError, ValueError, EOFError, zlib.error) as error:
        fail(f"{path}: {getattr(error, 'strerror', None) or error}")


def _read(name: str, data: Any) -> Conversation | Unreadable:
    try:
        return read_conversation(name, json.loads(data) if isinstance(data, str) else data)
    except json.JSONDecodeError as error:
        return Unreadable(name, f"it is not valid JSON: {error.msg}, at character {error.pos + 1}")
    except KeyError as error:
        return Unreadable(name, f"a message or a call has no {error}")
    except (ValueError, TypeError, AttributeError, RecursionError) as error:
        return Unreadable(name, str(error).partition("\n")[0])


def _message(given: Any) -> BaseMessage:
    if not isinstance(given, dict):
        raise ValueError("a message is not an object")
    is_a_server_s = "role" not in given and "type" in given
    return read_messages([given])[0] if is_a_server_s else from_openai(given)
