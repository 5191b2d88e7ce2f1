"""What the loop knows about one provider. The defaults are for one that it has never seen."""

import inspect
import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, Literal

from langchain_core.messages import AIMessage

from surefoot.internals.clients import ClientHooks
from surefoot.reliability.errors import Meaning
from surefoot.reliability.replies import Defect


def never(reply: AIMessage) -> bool:
    return False


# Changes to a profile, for a server that refuses a request and does not say why in words we know.
PLAIN: Mapping[str, Any] = {
    "notes": "joined",
    "verbatim": never,
    "reasoning": "none",
    "call_id": re.compile("[a-zA-Z0-9]{9}"),  # the narrowest shape that any server asks for
    "result_images": "text",
    "only_basics": True,
}
TRANSCRIPT: Mapping[str, Any] = {"reasoning": "none", "as_transcript": True, "structured": "text"}


def has_standard_retries(client: Any) -> bool:
    """In a caller's own class, `max_retries` may mean anything, such as the number of attempts."""
    defined_in = (k for k in type(client).__mro__ if "max_retries" in inspect.get_annotations(k))
    return any(kind.__module__.startswith("langchain_") for kind in defined_in)


def _without_retries(client: Any) -> None:
    if has_standard_retries(client):
        client.max_retries = 0


@dataclass(frozen=True, eq=False)
class Profile:
    name: str
    origin: str | None = ""
    """What its client writes into a reply as `model_provider`."""

    # How a request is written.
    notes: Literal["system", "user", "joined"] = "joined"
    """A note is a system message, a user's message, or text that is joined to the last message.
    With either of the last two, users and answers are also made to alternate."""
    verbatim: Callable[[AIMessage], bool] = lambda reply: True
    """Whether one of the model's own replies goes back as it came, with its signatures. Any other
    reply is reduced to its text and its calls."""
    reasoning: Literal["own", "any", "always", "none"] = "none"
    """Whose `reasoning_content` a reduced reply keeps. With `always`, one is made up if need be."""
    call_id: re.Pattern[str] = re.compile("[a-zA-Z0-9_-]{1,40}")
    """An id from another model is rewritten unless it has this shape."""
    result_images: Literal["inline", "moved", "text"] = "inline"
    """A tool's image stays in its result, moves to a user's message, or becomes a placeholder."""
    no_calls: Any = None
    """The `tool_choice` that forbids calls, which keeps the cached prefix. Else the tools go."""
    needs_tools: bool = False
    """It refuses earlier calls in a request that defines no tools."""
    structured: Literal["default", "function_calling", "text"] = "default"
    max_temperature: float = 2
    output_limit_in_body: bool = False
    """The server knows `max_tokens`, which its client would rename to `max_completion_tokens`."""
    only_basics: bool = False
    """Messages have no names, and the model's own ids are rewritten too."""
    as_transcript: bool = False
    """There are only users' messages and answers. The prompt, calls and results are text."""
    plainer: Sequence[Mapping[str, Any]] = (PLAIN, TRANSCRIPT)
    """The changes to try, each on top of the one before it."""

    # How its answers are read.
    streams_end_with: Literal["reason", "reason or usage"] | None = None
    """Without this, a stream counts as cut only once the model has been seen to give a reason."""
    finishes: Mapping[str, Defect] = field(default_factory=dict)
    """Its finish reasons, in lower case, beyond the common ones."""
    errors: Mapping[str, Meaning] = field(default_factory=dict)
    """Patterns, which are looked for in an error's codes and then in its message."""

    # Its LangChain client.
    hooks: type[ClientHooks] | None = None
    """What the client lacks: caching, for one."""
    leave_retries_to_loop: Callable[[Any], None] = _without_retries
    """Changes a shallow copy of the caller's client."""
    url: Callable[[Any], object] = lambda client: getattr(client, "base_url", None)

    @cached_property
    def forms(self) -> list["Profile"]:
        """This profile, and then each plainer one."""
        forms = [self]
        for changes in self.plainer:
            forms.append(replace(forms[-1], **changes))
        return forms
