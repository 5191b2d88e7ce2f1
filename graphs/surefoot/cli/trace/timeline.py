"""One turn as a list of things that happened.

The messages give the order. Where the turn has a reasoning trace, that adds times, discarded
replies, guidance and checks.
"""

import ast
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any

from langchain_core.messages import AIMessage, BaseMessage, ToolMessage

from surefoot.cli.describing import describe_action, describe_tokens, describe_usage
from surefoot.cli.output import counted
from surefoot.cli.trace.turns import RecordedTurn
from surefoot.common.text import plain_text, reasoning_text
from surefoot.policies.trace import ReasoningStep
from surefoot.reliability.history import HANDOFF, calls_of, describe_call


@dataclass(frozen=True)
class Entry:
    label: str
    text: str
    at: str | None = None


class Timeline:
    def __init__(self, turn: RecordedTurn) -> None:
        self._turn = turn
        self._steps_shown = 0
        self._unshown_faults = dict(enumerate(turn.values.get("errors") or ()))
        self._speaker: str | None = None
        self._step_positions = {
            (step["type"], step["metadata"].get("tool_call_id")): at
            for at, step in enumerate(turn.steps)
        }

    def __iter__(self) -> Iterator[Entry]:
        for message in self._turn.messages:
            if isinstance(message, AIMessage):
                yield from self._reply(message)
            elif isinstance(message, ToolMessage):
                yield from self._result(message)
            else:
                label = "user" if message.type == "human" else message.type
                yield Entry(label, plain_text(message.content), self._turn.started_at)
        yield from self._steps_until(len(self._turn.steps))
        yield from self._untimed_entries()
        for action in self._turn.values.get("actions") or ():
            yield Entry("action", describe_action(action))
        yield Entry("stopped", self.ending())
        yield Entry("usage", describe_usage(self._turn.values.get("usage") or {}))

    def _reply(self, message: AIMessage) -> Iterator[Entry]:
        calls, steps = calls_of(message), self._turn.steps
        is_answer = message is self._turn.messages[-1] and not calls
        position = self._step_positions.get(("action", calls[0]["id"])) if calls else None
        until = len(steps) if is_answer else self._steps_shown if position is None else position
        traced = list(self._steps_until(until))
        if message.name and message.name != self._speaker:
            yield Entry("agent", message.name)
            self._speaker = message.name
        yield from traced
        if not any(entry.label == "model" for entry in traced):
            yield from _untraced_reply(message)
        for call in calls:
            yield Entry("call", describe_call(call), self._time("action", call["id"]))
        if not calls:
            yield Entry("answer", message.text)

    def _result(self, message: ToolMessage) -> Iterator[Entry]:
        if (decided := self._step_positions.get(("reflection", message.tool_call_id))) is not None:
            yield from self._steps_until(decided + 1)
        position = self._step_positions.get(("observation", message.tool_call_id))
        metadata = {} if position is None else self._turn.steps[position]["metadata"]
        at = self._time("observation", message.tool_call_id)
        if handoff := message.response_metadata.get(HANDOFF):
            yield Entry("handoff", f"from {self._speaker} to {handoff['target']}", at)
            self._speaker = handoff["target"]
            return
        failed, text = message.status == "error", plain_text(message.content)
        source = ("tool", message.name)
        own = [at for at, f in self._unshown_faults.items() if (f["source"], f["name"]) == source]
        retries = max(0, metadata.get("attempts", 1) - 1)
        faults = [self._unshown_faults.pop(number) for number in own[: retries + failed]]
        for fault in faults[:retries]:  # the result's own text reports the last fault
            yield Entry("retry", _describe_fault(fault))
        took = f" ({_seconds(metadata)})" if metadata else ""
        yield Entry("failure" if failed else "result", f"{message.name}{took}: {text}", at)

    def _steps_until(self, position: int) -> Iterator[Entry]:
        steps = self._turn.steps[self._steps_shown : position]
        self._steps_shown = max(self._steps_shown, position)
        for step in steps:
            yield from self._faults_until(step["metadata"].get("errors_before", 0))
            yield from _step_entries(step)

    def _faults_until(self, count: int) -> Iterator[Entry]:
        """Yield those of the turn's first `count` faults that have not been shown yet."""
        for at in [at for at in self._unshown_faults if at < count]:
            fault = self._unshown_faults.pop(at)
            retried = fault["source"] in ("model", "tool") and fault["category"] != "permanent"
            yield Entry("retry" if retried else "fault", _describe_fault(fault))

    def _untimed_entries(self) -> Iterator[Entry]:
        """Yield what the state records for the turn as a whole, which has no timestamps."""
        values = self._turn.values
        yield from self._faults_until(len(values.get("errors") or ()))
        if self._turn.steps:
            return
        if values.get("guidance"):
            yield Entry("guidance", values["guidance"])
        if values.get("grounding_retries"):
            yield Entry("check", f"{counted(values['grounding_retries'], 'draft')} sent back")
        if values.get("ungrounded_claims"):
            yield Entry("check", f"Unsupported: {' | '.join(values['ungrounded_claims'])}")

    def ending(self) -> str:
        if reason := self._turn.values.get("stop_reason"):
            return str(reason)
        last = self._turn.last
        if last.interrupts:
            return "waiting for a decision"
        if last.failure and "CancelledError" not in last.failure:
            return f"failed: {_readable_error(last.failure)}"
        return "unfinished: cancelled, or still running"

    def _time(self, kind: Any, call_id: str | None) -> str | None:
        position = self._step_positions.get((kind, call_id))
        return None if position is None else self._turn.steps[position]["timestamp"]


def _step_entries(step: ReasoningStep) -> Iterator[Entry]:
    """Describe a reasoning step that has no message of its own."""
    metadata, at = step["metadata"], step["timestamp"]
    if step["type"] == "thinking":
        figures = f"{metadata.get('model')} ({_seconds(metadata)}): {describe_tokens(metadata)}"
        yield Entry("model", figures, at)
        if step["content"]:
            yield Entry("thinking", step["content"])
    elif "decision" in metadata:
        yield Entry("decision", step["content"], at)
    elif step["type"] == "reflection" and "grounding_score" in metadata:
        yield Entry("check", step["content"], at)
    elif step["type"] == "reflection" and step["content"] != metadata.get("progress"):
        yield Entry("guidance", f"({metadata.get('progress')}) {step['content']}", at)


def _untraced_reply(message: BaseMessage) -> Iterator[Entry]:
    if usage := getattr(message, "usage_metadata", None):
        cached = usage.get("input_token_details", {}).get("cache_read", 0)
        tokens = describe_tokens({**usage, "cached_tokens": cached})
        yield Entry("model", f"{message.response_metadata.get('model_name', 'model')}: {tokens}")
    if reasoning := reasoning_text(message):
        yield Entry("thinking", reasoning)


def _describe_fault(fault: Mapping[str, Any]) -> str:
    status = f", HTTP {fault['status']}" if fault["status"] else ""
    return f"{fault['source']} {fault['name']} ({fault['category']}{status}): {fault['message']}"


def _readable_error(error: str) -> str:
    """A checkpoint keeps an exception as its `repr`. Turn that into `Type: message`."""
    kind, _, arguments = error.partition("(")
    try:
        return f"{kind}: {ast.literal_eval(f'({arguments}')}"
    except (SyntaxError, ValueError):
        return error


def _seconds(metadata: Mapping[str, Any]) -> str:
    return f"{metadata.get('duration_ms', 0) / 1000:.1f} s"
