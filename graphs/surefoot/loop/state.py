"""The loop's state. All of it is plain JSON data or LangChain messages."""

import operator
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Annotated, Any, Literal, NotRequired, TypeVar, get_type_hints

from langchain_core.messages import AnyMessage, BaseMessage
from langgraph.channels import DeltaChannel, LastValue
from langgraph.graph import add_messages
from langgraph.managed import RemainingSteps
from langgraph.types import Overwrite
from pydantic import BaseModel, ConfigDict, TypeAdapter, ValidationError, create_model
from typing_extensions import TypedDict

from surefoot.internals.graph import messages_delta_reducer
from surefoot.reliability.errors import Category
from surefoot.reliability.reflection import Progress
from surefoot.reliability.trace import ReasoningStep, reasoning_step

T = TypeVar("T")

StopReason = Literal[
    "completed", "loop", "step_limit", "token_limit", "ungrounded", "truncated", "filtered"
]
Source = Literal["model", "tool", "summary", "reflection", "grounding"]

# Keys of the loop's own, which are left out of a run's output.
TURN = "surefoot_turn"
WINDOW = "surefoot_window"
SETTINGS = "surefoot_settings"
BRIEFING = "surefoot_briefing"


class Fault(TypedDict):
    """One failed attempt, whether or not the turn recovered from it."""

    source: Source
    name: str
    category: Category
    status: int | None
    message: str


class Usage(TypedDict, total=False):
    model_calls: int
    input_tokens: int
    cached_tokens: int
    output_tokens: int


class Turn(TypedDict, total=False):
    """Bookkeeping that starts anew at each turn."""

    steps: int  # replies from the agent's model
    rounds: int  # tool rounds that reflection has seen
    strikes: int  # rounds in trouble
    last_strike: int  # the round of the latest
    note: str | None  # guidance for the next request
    stop: str  # why the next model call is the last: the agents are going in circles
    reply: dict[str, str]  # the name and content of an answer that needs no model
    to_approve: list[str]  # ids of the latest reply's calls that wait for a person
    approved: dict[str, str]  # ids of those that may run, each with a notice if it was edited
    handoffs: int
    task: str  # what the latest handoff asked for, which no cut may take away
    max_run_tokens: int  # in a consultation: its share of what the turn has left
    max_steps: int  # since a handoff: the turn's limit, allowing for the new agent's own
    ended: bool  # a tool ended the run
    unchecked: bool  # the answer is our own statement, which grounding leaves alone
    model: int  # the model that answered last: 0, or the number of a fallback
    ceiling: int  # a budget below the configured one, after the provider reported overflow
    summary_failed: bool


class Window(TypedDict, total=False):
    """How one agent's requests show the thread. It outlasts a turn, as a prefix cache does."""

    start: str  # id of the message that opens the tail
    limit: int  # the budget for which that cut was made
    summary: str
    summarized: str  # id of the first message that the summary does not cover
    withheld: list[str]  # ids of messages that the provider's filter refuses


class Latest(LastValue[T]):
    """Keeps the last value written, even if several tasks of one step write one."""

    def update(self, values: Sequence[T]) -> bool:
        return super().update(values[-1:])


def _merge(old: dict[str, Any], new: dict[str, Any]) -> dict[str, Any]:
    return {**old, **new}


def add_usage(old: Mapping[str, Any], new: Mapping[str, Any]) -> dict[str, int]:
    return {key: old.get(key, 0) + new.get(key, 0) for key in Usage.__annotations__}


def _extend(
    steps: list[ReasoningStep], writes: Sequence[list[ReasoningStep]]
) -> list[ReasoningStep]:
    return [*steps, *(step for write in writes for step in write or ())]


# `add_messages` would store the whole list again at every step, and so would a plain trace. A
# run replays the writes since the older of the two snapshots, so both fall due together: after 60
# turns of one tool round each.
Messages = Annotated[list[AnyMessage], DeltaChannel(messages_delta_reducer, snapshot_frequency=240)]
_Trace = Annotated[list[ReasoningStep], DeltaChannel(_extend, snapshot_frequency=300)]


class AgentState(TypedDict):
    messages: Annotated[Sequence[BaseMessage], add_messages]
    remaining_steps: NotRequired[RemainingSteps]


class Conversation(TypedDict):
    messages: Messages


class ReliableState(Conversation):
    remaining_steps: NotRequired[RemainingSteps]


_KEEP = object()


@dataclass(frozen=True)
class Key:
    annotation: Any
    at_turn_start: Any = _KEEP
    example: Any = None
    """A value that a user's own key of this name must be able to hold."""


Keys = dict[str, Key]

_NO_USAGE = add_usage({}, {})
_FAULT = Fault(source="model", name="", category="permanent", status=None, message="")

TURN_KEYS: Keys = {
    "stop_reason": Key(Annotated[StopReason | None, Latest], None, "completed"),
    "errors": Key(Annotated[list[Fault], operator.add], Overwrite([]), [_FAULT]),
    "usage": Key(Annotated[Usage, add_usage], Overwrite(_NO_USAGE), _NO_USAGE),
}
REFLECTION_KEYS: Keys = {
    "progress": Key(Annotated[Progress | None, Latest], None, "on_track"),
    "loop_detected": Key(Annotated[bool, Latest], False, False),
    "guidance": Key(Annotated[str | None, Latest], None, "text"),
}
GROUNDING_KEYS: Keys = {
    "grounding_score": Key(Annotated[float | None, Latest], None, 0.5),
    "ungrounded_claims": Key(Annotated[list[str], Latest], [], ["text"]),
    "grounding_retries": Key(Annotated[int, Latest], 0, 1),
}
TRACE_KEYS: Keys = {"reasoning_steps": Key(_Trace, example=[reasoning_step("action", "", 1)])}
FEATURE_KEYS = TURN_KEYS | REFLECTION_KEYS | GROUNDING_KEYS | TRACE_KEYS
PRIVATE_KEYS: Keys = {
    TURN: Key(Annotated[dict[str, Any], _merge], Overwrite({})),
    WINDOW: Key(dict[str, Any]),
}
SERVED_KEYS: Keys = {
    SETTINGS: Key(dict[str, Any], at_turn_start=None),
    BRIEFING: Key(dict[str, str], at_turn_start={}),
}
HOOK_KEYS: Keys = {"llm_input_messages": Key(list[AnyMessage])}
STEP_KEYS: Keys = {"remaining_steps": Key(RemainingSteps)}


def turn_start(keys: Keys, state: Any) -> dict[str, Any]:
    """The writes that start a turn. Each is stored, so those that change nothing are left out."""
    fresh = {
        name: key.at_turn_start for name, key in keys.items() if key.at_turn_start is not _KEEP
    }
    held = state if isinstance(state, dict) else {}
    return {name: value for name, value in fresh.items() if held.get(name, _KEEP) != value}


def extend_schema(schema: type[Any], keys: Keys, name: str | None = None) -> type[Any]:
    """A state schema, of the same kind if it is a pydantic model, that also has `keys`."""
    name = name or schema.__name__
    if issubclass(schema, BaseModel):
        fields: dict[str, Any] = {field: (key.annotation, None) for field, key in keys.items()}
        return create_model(name, __base__=schema, **fields)
    hints = get_type_hints(schema, include_extras=True)
    optional = {field: NotRequired[key.annotation] for field, key in keys.items()}
    for field in getattr(schema, "__optional_keys__", ()):
        if getattr(hints[field], "__origin__", None) is not NotRequired:
            hints[field] = NotRequired[hints[field]]
    return TypedDict(name, {**hints, **optional})  # type: ignore[operator,no-any-return]


def check_own_keys(schema: type[Any], keys: Keys) -> None:
    """A custom schema may declare our keys, but not use their names for something else."""
    for name, hint in get_type_hints(schema).items():
        if name in keys:
            adapter = TypeAdapter(list[hint], config=ConfigDict(arbitrary_types_allowed=True))  # type: ignore[valid-type]
            try:
                adapter.validate_python([keys[name].example])
            except ValidationError:
                raise ValueError(
                    f"state_schema has a key {name!r} of type {hint}, but the reliability features "
                    "keep something else under that name. Rename yours."
                ) from None


def read(state: Any, key: str, default: Any = None) -> Any:
    value = state.get(key) if isinstance(state, dict) else getattr(state, key, None)
    return default if value is None else value


def with_messages(state: Any, messages: Sequence[BaseMessage]) -> Any:
    if isinstance(state, BaseModel):
        return state.model_copy(update={"messages": messages})
    return {**state, "messages": messages}
