"""What each tool call of a turn came to: something, nothing, or a failure."""

import json
import re
from collections.abc import Sequence
from typing import NamedTuple

from langchain_core.messages import BaseMessage, ToolMessage

from surefoot.reliability.failures import found_nothing, has_failed
from surefoot.reliability.history import calls_of

# Fields that differ in every response of an API, whatever it found.
_BOOKKEEPING = re.compile(
    r"""["'](?:response_time|request_id|trace_id|latency\w*|took(?:_ms)?)["']: ?[^,}]*"""
)


class Outcome(NamedTuple):
    """A call, with its arguments as JSON, and its result. Equal outcomes are exact repeats."""

    tool: str
    arguments: str
    result: str
    failed: bool

    @property
    def is_fruitless(self) -> bool:
        """Whether it failed, or opens by saying that nothing was found."""
        return self.failed or found_nothing(self.result)


def read_rounds(turn: Sequence[BaseMessage]) -> list[list[Outcome]]:
    """The outcomes of each reply's calls."""
    rounds: list[list[Outcome]] = []
    calls = {}
    for message in turn:
        if made := calls_of(message):
            calls = {call["id"]: call for call in made}
            rounds.append([])
        elif isinstance(message, ToolMessage) and (call := calls.get(message.tool_call_id)):
            failed = has_failed(message)
            arguments = json.dumps(call["args"], sort_keys=True, default=str)
            # Two screenshots read alike as text, so blocks are compared whole.
            substance = _BOOKKEEPING.sub("", str(message.content))
            rounds[-1].append(Outcome(call["name"] or "", arguments, substance, failed))
    return [outcomes for outcomes in rounds if outcomes]
