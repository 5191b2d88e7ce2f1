"""The loop's state. All of it is plain JSON data or LangChain messages."""

import operator
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Annotated, Any, Generic, Literal, NotRequired, TypeVar

from langchain_core.messages import AnyMessage
from langgraph.channels import LastValue
from langgraph.managed import RemainingSteps
from langgraph.types import Overwrite
from typing_extensions import TypedDict

from surefoot.common.schemas import Key, Keys, read
from surefoot.internals.graph import messages_delta_reducer
from surefoot.loop.checkpoints import History
from surefoot.reliability.errors import Category

T = TypeVar("T")

StopReason = Literal[
    "completed",
    "loop",
    "step_limit",
    "token_limit",
    "cost_limit",
    "ungrounded",
    "truncated",
    "filtered",
    "invalid_response",
    "stopped",
]

TURN = "surefoot_turn"
THREAD = "surefoot_window"


@dataclass(frozen=True, eq=False)
class TurnValue(Generic[T]):
    """Something to remember until the turn ends: `step[ROUNDS] += 1`.

    Declare it in the file that owns it. Paused threads hold it under its name, so keep that name.
    The calls of one reply run at once, and if several of them set a value, the last one wins.
    """

    name: str
    default: T

    def read(self, state: Any) -> T:
        value: T = read(state, TURN, {}).get(self.name, self.default)
        return value


@dataclass(frozen=True, eq=False)
class ThreadValue(Generic[T]):
    """The same, but it lasts as long as the thread, and each agent of a team has its own."""

    name: str
    default: T


REPLIES = TurnValue("steps", 0)  # how often the agent's model has replied
MODEL = TurnValue("model", 0)  # the model to ask first: 0, or the number of a fallback
GUIDANCE = TurnValue[str | None]("note", None)  # for the next request alone
HELD_CALLS = TurnValue[Sequence[str]]("to_approve", [])  # ids of calls that wait for `approve`
FIXED_REPLY = TurnValue[Mapping[str, str]]("reply", {})  # an answer that needs no model
TO_ROUTE = TurnValue("to_route", False)  # the source has yet to say which agent answers
OWN_STATEMENT = TurnValue("unchecked", False)  # we wrote the answer, so there is nothing to check
ANSWERED = TurnValue("answered", False)  # the turn is `completed`, if nothing more goes wrong
CHECKED = TurnValue("checked", 0)  # a checksum of the answer that `agent` has checked itself
ENDED = TurnValue("ended", False)  # a tool ended the run
CONSULTED = TurnValue("consulted", False)  # this is a member's part of its supervisor's turn


class Fault(TypedDict):
    """One failed attempt, whether or not the turn recovered from it."""

    source: str
    name: str
    category: Category
    status: int | None
    message: str


class Usage(TypedDict, total=False):
    model_calls: int
    input_tokens: int
    cached_tokens: int
    output_tokens: int
    cost: float
    """US dollars. It is absent if any call went to a model with no price."""


_COUNTS = [key for key in Usage.__annotations__ if key != "cost"]


class Latest(LastValue[T]):
    """Keeps the last value written, even if several tasks of one step write one."""

    def update(self, values: Sequence[T]) -> bool:
        return super().update(values[-1:])


def add_usage(old: Mapping[str, Any], new: Mapping[str, Any]) -> dict[str, Any]:
    total = {key: old.get(key, 0) + new.get(key, 0) for key in _COUNTS}
    if ("cost" in old or "cost" in new) and not (is_unpriced(old) or is_unpriced(new)):
        total["cost"] = round(old.get("cost", 0) + new.get("cost", 0), 12)
    return total


def is_unpriced(usage: Mapping[str, Any]) -> bool:
    return "cost" not in usage and any(usage.values())


def _merge(old: dict[str, Any], new: dict[str, Any]) -> dict[str, Any]:
    return {**old, **new}


class Conversation(TypedDict):
    messages: Annotated[list[AnyMessage], History(messages_delta_reducer)]


class ReliableState(Conversation):
    remaining_steps: NotRequired[RemainingSteps]


_NO_USAGE = add_usage({}, {})
_FAULT = Fault(source="model", name="", category="permanent", status=None, message="")

LOOP_KEYS: Keys = {
    "stop_reason": Key(Annotated[StopReason | None, Latest], None, "completed"),
    "errors": Key(Annotated[list[Fault], operator.add], Overwrite([]), [_FAULT]),
    "usage": Key(Annotated[Usage, add_usage], Overwrite(_NO_USAGE), _NO_USAGE),
    TURN: Key(Annotated[dict[str, Any], _merge], Overwrite({}), private=True),
    THREAD: Key(dict[str, Any], private=True),
}


def steps_left(state: Any) -> int:
    """How many graph steps the recursion limit allows after the current one."""
    return int(read(state, "remaining_steps", 1_000_000)) - 1
