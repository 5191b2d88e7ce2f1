"""What the model, the tools and the approver did in one turn, read back from its checkpoints.

A rejected draft leaves the conversation, and the reasoning trace clips it. But the checkpoint that
follows the reply has all of it, and the checkpoints also say which faults came before which reply.
"""

import json
import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace
from itertools import takewhile
from typing import Any

from langchain_core.messages import AIMessage, BaseMessage, ToolCall, ToolMessage

from surefoot.cli.threads.thread import Snapshot
from surefoot.cli.trace.as_test.faults import LOST, model_fault
from surefoot.cli.trace.turns import RecordedTurn
from surefoot.common.text import plain_text, reasoning_text
from surefoot.providers.known import finish_of
from surefoot.providers.wire import WRITTEN_BY
from surefoot.reliability.actions import ACTIONS
from surefoot.reliability.history import (
    HANDOFF,
    OWN_ID,
    USER_WORDS,
    calls_of,
    without_postscript,
)
from surefoot.supervisor.consultation import CONSULT
from surefoot.testing import Call, Reply
from surefoot.testing.replay import Raises, Result

Faults = list[Mapping[str, Any]]
_EDIT_NOTICE = re.compile(r"\n\[[A-Z][a-z ]+ changed this call's arguments to .*, on purpose\.\]$")


@dataclass
class Recording:
    turn: RecordedTurn
    given: list[BaseMessage]
    """The messages that started the turn."""
    script: list[Any] = field(default_factory=list)
    replies: list[AIMessage] = field(default_factory=list)
    drafts: list[str] = field(default_factory=list)
    attempts: dict[str, list[Result | Raises | str]] = field(default_factory=dict)
    """What each attempt at a call gave, by the call's id."""
    resumptions: list[list[dict[str, Any]] | None] = field(default_factory=list)
    """The decisions with which each later run went on, or `None` if it followed a failure."""
    held: list[ToolCall] = field(default_factory=list)
    faults: list[tuple[str, str]] = field(default_factory=list)
    added: int = 0
    """How many messages the turn added, drafts included."""
    notes: list[str] = field(default_factory=list)

    @property
    def results(self) -> list[ToolMessage]:
        return [m for m in self.turn.messages[len(self.given) :] if isinstance(m, ToolMessage)]


def record(turn: RecordedTurn, checkpoints: list[Snapshot], *, with_tokens: bool) -> Recording:
    asked = max((at for at, m in enumerate(turn.messages) if m.type == "human"), default=-1)
    recording = Recording(turn, turn.messages[: asked + 1])
    reader = _Reader(recording, with_tokens)
    for checkpoint in checkpoints:
        reader.read(checkpoint)
    reader.finish()
    return recording


class _Reader:
    def __init__(self, recording: Recording, with_tokens: bool) -> None:
        self._recording = recording
        self._turn = turn = recording.turn
        self._with_tokens = with_tokens
        self._earlier = len(turn.start.messages) + len(recording.given)
        self._kept = {message.id: message for message in turn.messages}
        self._seen: set[str | None] = set()
        self._faults_read = 0
        self._paused: set[str] = set()
        self._traced = {(s["type"], s["metadata"].get("tool_call_id")): s for s in turn.steps}

    def read(self, checkpoint: Snapshot) -> None:
        new = [m for m in checkpoint.messages[self._earlier :] if m.id not in self._seen]
        faults = list(checkpoint.values.get("errors") or ())[self._faults_read :]
        self._seen.update(message.id for message in new)
        self._faults_read += len(faults)
        results = [message for message in new if isinstance(message, ToolMessage)]
        # The model faults of a step that ran tools are those of a member that was consulted.
        if not results or len(results) < len(new):
            for fault in faults:
                if fault["source"] == "model":
                    self._recording.script.append(model_fault(fault))
                    self._recording.faults.append(("model", fault["category"]))
        of_tools = [fault for fault in faults if fault["source"] == "tool"]
        for message in new:
            if isinstance(message, AIMessage):
                self._reply(message)
            elif isinstance(message, ToolMessage):
                results.remove(message)
                self._result(message, of_tools, [r for r in results if r.name == message.name])
        for pause in checkpoint.interrupts.values():
            self._pause(pause)
        has_failed = "ModelRequestError" in (checkpoint.failure or "")
        if has_failed and checkpoint.created_at != self._turn.last.created_at:
            self._recording.resumptions.append(None)

    def finish(self) -> None:
        recording, values = self._recording, self._turn.values
        recording.added = len(self._seen)
        if not recording.resumptions:
            self._decisions_from_trace()
        if (response := values.get("structured_response")) is not None:
            if not _is_given_in(self._turn.messages[-1].text, response):
                recording.script.append(json.dumps(response, ensure_ascii=False, default=str))
        elif (missing := (values.get("grounding_retries") or 0) - len(recording.drafts)) > 0:
            self._drafts_from_trace(missing)

    def _reply(self, message: AIMessage) -> None:
        recording, text = self._recording, without_postscript(message).text
        script = recording.script
        if (message.id or "").startswith(OWN_ID) and WRITTEN_BY not in message.response_metadata:
            recording.replies += [message] * bool(message.tool_calls)  # it may need approval
            return  # the loop wrote it, and will again
        if finish_of(message) and not calls_of(message):
            # No better reply could be had, so this one is both a fault and the answer.
            lost = [at for at, s in enumerate(script) if getattr(s, "content", "") == LOST]
            if lost:
                script[lost[-1]] = replace(script[lost[-1]], content=text)
                return
        calls = [Call(c["name"] or "", c["args"] or {}, c["id"]) for c in calls_of(message)]
        reply = Reply(text, calls or ())
        if self._with_tokens and (usage := message.usage_metadata):
            cached = usage.get("input_token_details", {}).get("cache_read", 0)
            tokens = (usage["input_tokens"], cached, usage["output_tokens"])
            script.append(replace(reply, tokens=tokens, reasoning=reasoning_text(message)))
        else:
            script.append(
                text if not calls else calls[0] if len(calls) == 1 and not text else reply
            )
        recording.replies.append(message)
        if message.id not in self._kept:
            recording.drafts.append(message.text)

    def _result(self, result: ToolMessage, faults: Faults, later: list[ToolMessage]) -> None:
        """Take this call's own out of its step's `faults`. `later` calls are of the same tool."""
        failed, text = result.status == "error", plain_text(result.content)
        own = [fault for fault in faults if fault["name"] == result.name]
        # Calls that ran at once leave their faults in any order, but a result quotes its last one.
        if quoted := [fault for fault in own if failed and fault["message"] in text]:
            retried = [f for f in own if f["category"] != "permanent" and f is not quoted[-1]]
            own = [*retried[: _failures_in(result) - 1], quoted[-1]]
        elif traced := self._traced.get(("observation", result.tool_call_id)):
            own = own[: max(0, traced["metadata"].get("attempts", 1) - 1) + failed]
        elif failed:
            own = own[: _failures_in(result)]
        else:  # with no trace, nothing says which of the calls that succeeded was retried
            spare = own[: max(0, len(own) - sum(map(_failures_in, later)))]
            own = list(takewhile(lambda fault: fault["category"] != "permanent", spare))
            own = own[: -(-len(own) // (1 + sum(r.status != "error" for r in later)))]
        for fault in own:
            faults.remove(fault)
        self._recording.faults += [("tool", fault["category"]) for fault in own]
        if HANDOFF in result.response_metadata or USER_WORDS in result.response_metadata:
            return
        attempts: list[Any] = [Raises(f["category"], f["message"], f["status"]) for f in own]
        if not (failed and own and f"({own[-1]['message']}). " in text):
            attempts[len(attempts) - failed :] = [_returned(result)]
        self._recording.attempts[result.tool_call_id] = attempts

    def _pause(self, request: Any) -> None:
        """A tool's own `interrupt` is left out, since its result is known."""
        if not (isinstance(request, dict) and self._recording.replies):
            return
        calls, held = list(self._recording.replies[-1].tool_calls), []
        for asked in request.get("action_requests", ()):
            same = (c for c in calls if (c["name"], c["args"]) == (asked["name"], asked["args"]))
            if call := next(same, None):
                held.append(calls.pop(calls.index(call)))
        # The user and an approver may each have had a pause. The replay has one for both.
        made = self._recording.replies[-1].tool_calls
        self._decided([c for c in made if c in held or ("reflection", c["id"]) in self._traced])

    def _decisions_from_trace(self) -> None:
        for reply in self._recording.replies:
            self._decided([c for c in reply.tool_calls if ("reflection", c["id"]) in self._traced])

    def _decided(self, held: list[Any]) -> None:
        self._recording.held += held
        decisions = list(self._decisions(held))
        if decisions and held[0]["id"] not in self._paused:
            self._paused.add(held[0]["id"])
            self._recording.resumptions.append(decisions)

    def _decisions(self, held: list[Any]) -> Iterator[dict[str, Any]]:
        results = {result.tool_call_id: result for result in self._recording.results}
        if not any(c["id"] in results or ("reflection", c["id"]) in self._traced for c in held):
            return  # nobody has decided
        ran = {c["id"]: c["args"] for message in self._turn.messages for c in calls_of(message)}
        for call in held:
            metadata = results[call["id"]].response_metadata if call["id"] in results else {}
            if USER_WORDS in metadata:
                yield {"type": "reject", "message": metadata[USER_WORDS] or None}
            elif ran[call["id"]] != call["args"]:
                edited = {"name": call["name"], "args": ran[call["id"]]}
                yield {"type": "edit", "edited_action": edited}
            else:
                yield {"type": "approve"}

    def _drafts_from_trace(self, missing: int) -> None:
        verdicts = [step["content"] for step in self._turn.steps]
        claims = [
            v.removeprefix("Unsupported: ") for v in verdicts if v.startswith("Unsupported: ")
        ]
        drafts = [text.replace(" | ", " ") for text in claims[:missing]]
        self._recording.script[-1:-1] = drafts
        self._recording.drafts += drafts
        self._recording.notes.append(
            "The checkpoints that held this turn's rejected drafts are gone. "
            + (
                "Each draft here is only its unsupported claims, which the trace clips to 500 "
                "characters."
                if drafts
                else "There is no reasoning trace either, so the drafts are left out."
            )
        )


def _failures_in(result: ToolMessage) -> int:
    tries = re.match(r"Error: \S+ [a-z ]+ after (\d+) attempts", result.text)
    return int(tries[1]) if tries else int(result.status == "error")


def _is_given_in(answer: str, response: Any) -> bool:
    """Then the loop did not have to ask for the structured response."""
    try:
        return bool(json.loads(answer) == response)
    except (ValueError, RecursionError):
        return False


def _returned(result: ToolMessage) -> Result | str:
    """The result as the tool gave it, without what the loop will add again."""
    content, metadata = result.content, dict(result.response_metadata)
    if isinstance(content, str):
        content = _EDIT_NOTICE.sub("", content)
    actions = metadata.pop(ACTIONS, ())
    others = [a for a in actions if a["call_id"] != result.tool_call_id]
    if result.name == CONSULT:  # an outside member that gave no answer is itself on the receipt
        others += [a for a in actions if a not in others and a["outcome"] == "unknown"][:1]
    if others:
        metadata[ACTIONS] = others
    artifact, failed = result.artifact, result.status == "error"
    if isinstance(content, str) and not (failed or metadata or artifact):
        return content
    return Result(content, failed=failed, artifact=artifact, metadata=metadata)
