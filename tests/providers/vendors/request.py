"""A request as the model would see it, in the same shape for every vendor."""

import json
from dataclasses import dataclass


@dataclass(frozen=True)
class Message:
    role: str
    """One of system, user, assistant and tool."""
    text: str = ""
    calls: tuple[tuple[str, str], ...] = ()
    """The name and the JSON arguments of each tool call."""
    images: int = 0
    reasoning: str = ""

    def __str__(self):
        calls = "".join(name + arguments for name, arguments in self.calls)
        return f"\n<{self.role}>{self.reasoning}{self.text}{'<image>' * self.images}{calls}"


class Request(dict):
    """The raw body, as a dict. Its attributes say what reaches the model."""

    def __init__(self, path, headers):
        self.path = path
        self.headers = headers
        self.messages: list[Message] = []
        """What is left, in order, after the server has dropped and moved messages."""
        self.tools: dict[str, dict] = {}
        """The definitions in the prompt by name, whether or not the model may call them."""
        self.tool_choice = "auto"
        """One of auto, none and any. The last means that the model must call a tool."""
        self.forced_tool: str | None = None
        self.wants_json = False
        self.caching = False
        """Whether the request asks for caching. Some vendors cache without being asked."""
        self.streamed = False
        self.cached_tokens = 0
        self.rejection: str | None = None

    @property
    def roles(self):
        return [message.role for message in self.messages]

    @property
    def text(self):
        return "\n".join(message.text for message in self.messages)

    @property
    def images(self):
        return sum(message.images for message in self.messages)

    @property
    def tools_callable(self):
        return bool(self.tools) and self.tool_choice != "none"

    @property
    def prompt(self):
        """The tools and the messages as one text, in the order in which a cache reads them."""
        return json.dumps(self.tools) + "".join(map(str, self.messages))

    @property
    def tokens(self):
        return count(self.prompt)

    def extends(self, earlier):
        """Whether this request only adds to an earlier one, and so keeps its cached prefix."""
        return self.prompt.startswith(earlier.prompt)


def count(text):
    """One token for every four bytes."""
    return len(text.encode("utf-8", "replace")) // 4


def hoisted(messages):
    """The messages, with every system message joined into one at the start."""
    system = "\n\n".join(message.text for message in messages if message.role == "system")
    others = [message for message in messages if message.role != "system"]
    return [Message("system", system), *others] if system else others


def blocks(content):
    """Content as a list of blocks, where the API also takes a plain string."""
    return [{"type": "text", "text": content}] if isinstance(content, str) else content or []


def joined(parts, key="text"):
    return "\n".join(part[key] for part in parts if part.get(key))


def as_json(value):
    return json.dumps(value, ensure_ascii=False)
