"""The reasoning trace: a short record of each thing that the agent did."""

import time
from collections.abc import Sequence
from datetime import UTC, datetime
from typing import Annotated, Any, ClassVar, Literal, Self

from langchain_core.messages import AIMessage, BaseMessage, ToolMessage
from langchain_core.tools import BaseTool
from langgraph.types import Overwrite
from typing_extensions import TypedDict

from surefoot.common.schemas import Key, Keys, read
from surefoot.common.text import plain_text, reasoning_text, shorten, storable
from surefoot.loop.checkpoints import PackedHistory
from surefoot.loop.policy import CallOutcome, RunCall
from surefoot.loop.request import Request
from surefoot.loop.send import Attempt
from surefoot.loop.state import REPLIES
from surefoot.loop.step import Step
from surefoot.policies.option import Chosen, Option, OptionPolicy, setting
from surefoot.reliability.history import AnyCall, calls_of, describe_call

StepType = Literal["thinking", "action", "observation", "reflection"]

_CONTENT_LIMIT = 500

REASONING_TRACE = Option(
    bool,
    Annotated[
        bool,
        setting(
            True,
            "Record thinking, actions, observations and reflections in reasoning_steps.",
            *("agent", "tools", "reflect", "ground"),
        ),
    ],
    on=True,
    off=False,
)


class ReasoningStep(TypedDict):
    """One entry of `reasoning_steps`. `iteration` counts the model's replies in the turn."""

    type: StepType
    content: str
    timestamp: str
    iteration: int
    metadata: dict[str, Any]


def add_reasoning_steps(
    existing: Sequence[ReasoningStep] | None, new: Sequence[ReasoningStep] | None
) -> list[ReasoningStep]:
    """A reducer for `reasoning_steps` in a state of your own. It appends the new steps."""
    return [*(existing or ()), *(new or ())]


def _add_writes(
    steps: list[ReasoningStep], writes: Sequence[list[ReasoningStep]]
) -> list[ReasoningStep]:
    return add_reasoning_steps(steps, [step for write in writes for step in write or ()])


def _entry(kind: StepType, content: str, iteration: int, **metadata: Any) -> ReasoningStep:
    if len(content) > _CONTENT_LIMIT:
        metadata["clipped_from"] = len(content)
    return ReasoningStep(
        type=kind,
        content=storable(shorten(content, _CONTENT_LIMIT)),
        timestamp=datetime.now(UTC).isoformat(timespec="milliseconds"),
        iteration=iteration,
        metadata=metadata,
    )


class Trace(OptionPolicy):
    keys: ClassVar[Keys] = {
        "reasoning_steps": Key(
            Annotated[list[ReasoningStep], PackedHistory(_add_writes)],
            example=[_entry("action", "", 1)],
        )
    }

    @classmethod
    def chosen(cls, options: Chosen) -> Self | None:
        return cls() if options["reasoning_trace"] else None

    def on_reply(self, step: Step, shaped: Request, reply: AIMessage, attempt: Attempt) -> None:
        errors = len(step.errors)
        trace(
            step,
            "thinking",
            # Streams show the trace, and this reply may yet be discarded.
            (reasoning_text(reply) or reply.text) if step.spec.stream_drafts else "",
            model=attempt.model.name,
            duration_ms=attempt.duration_ms,
            **({"errors_before": errors} if errors else {}),
            **{
                key: value for key, value in (attempt.usage or {}).items() if key.endswith("tokens")
            },
        )

    async def after_model(self, step: Step, reply: AIMessage) -> AIMessage:
        for call in calls_of(reply):
            trace(step, "action", describe_call(call), tool=call["name"], tool_call_id=call["id"])
        return reply

    async def around_tool(
        self, step: Step, call: AnyCall, tool: BaseTool | None, run: RunCall
    ) -> CallOutcome:
        started = time.monotonic()
        outcome = await run()
        for result in outcome.results:
            trace(
                step,
                "observation",
                plain_text(result.content),
                tool=result.name,
                tool_call_id=result.tool_call_id,
                status=result.status,
                duration_ms=milliseconds_since(started),
                attempts=outcome.attempts,
            )
        return outcome


def trace(step: Step, kind: StepType, content: str, **metadata: Any) -> None:
    """Add an entry, if this agent keeps a trace. Other policies record their verdicts with it."""
    if step.spec.policy(Trace):
        entry = _entry(kind, content, step[REPLIES] or 1, **metadata)
        step.update.setdefault("reasoning_steps", []).append(entry)


def retell(step: Step, rewritten: Sequence[BaseMessage]) -> None:
    """A hook has changed the text of these messages, perhaps to redact it. Our copies follow."""
    if not rewritten:
        return
    entries = [*read(step.state, "reasoning_steps", []), *step.update.get("reasoning_steps", [])]
    errors, replies = step.errors, [m.id for m in step.messages if m.type == "ai"]
    for message in rewritten:
        if isinstance(message, ToolMessage):
            marks = [(e["type"], e["metadata"].get("tool_call_id")) for e in entries]
            places = [
                at for at, m in enumerate(marks) if m == ("observation", message.tool_call_id)
            ]
            if message.status == "error":
                text = shorten(message.text, _CONTENT_LIMIT)
                errors = [
                    {**e, "message": text} if e["name"] == message.name else e for e in errors
                ]
        elif message.id in replies:
            message.additional_kwargs.pop("reasoning_content", None)  # it says what was taken out
            thoughts = [at for at, entry in enumerate(entries) if entry["type"] == "thinking"]
            places = thoughts[::-1][replies[::-1].index(message.id) :]
        else:
            continue
        for at in places[-1:] if message.type == "tool" else places[:1]:
            content = storable(shorten(plain_text(message.content), _CONTENT_LIMIT))
            entries[at] = {**entries[at], "content": content}
            step.update["reasoning_steps"] = Overwrite(entries)
    if errors != step.errors:
        step.update["errors"] = Overwrite(errors)


def milliseconds_since(started: float) -> int:
    return round((time.monotonic() - started) * 1000)
