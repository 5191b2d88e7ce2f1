"""The `agent` node: one usable reply from the model, or a named reason why there is none."""

import uuid
from typing import Any

from langchain_core.messages import AIMessage, convert_to_messages
from langchain_core.runnables import Runnable

from surefoot.common.text import reasoning_text
from surefoot.loop.additions import briefing, with_postscript
from surefoot.loop.approve import needs_approval
from surefoot.loop.attempt import Attempt
from surefoot.loop.limits import GraphSteps, Limit, reached_limit
from surefoot.loop.model_call import ModelCall, ModelsFailed
from surefoot.loop.request import Request
from surefoot.loop.state import StopReason, read
from surefoot.loop.step import Step
from surefoot.loop.view import View
from surefoot.providers import PreparedModel
from surefoot.reliability.errors import Cause, Failure, UnusableReply
from surefoot.reliability.history import calls_of, current_turn, with_calls
from surefoot.reliability.replies import COMPLAINTS, find_defect, settle_reply
from surefoot.reliability.trace import describe_call

_FILTERED = "I cannot give this answer, because the provider's content filter stopped it."
_OWN_ID = "surefoot-"  # opens the id of a message that no model has streamed
_TOLERATED = ("empty", "markup")  # when error handling is off

Outcome = tuple[AIMessage, StopReason | None]


async def agent(step: Step, graph_steps: GraphSteps) -> None:
    if fixed := step.turn.get("reply"):
        reply = _renamed(AIMessage(fixed["content"], name=fixed["name"]))
        step.update.update(messages=[reply], stop_reason="completed")
        return
    from_hook = convert_to_messages(read(step.state, "llm_input_messages", []))
    request = Request(step, View(step, from_hook or None), briefing=await briefing(step))
    request.guidance = step.turn.get("note")
    reply, stop_reason = await _Asking(step, request, graph_steps).outcome()

    reply.name = step.spec.name
    if stop_reason:
        reply = with_postscript(step, reply, streamed=not (reply.id or "").startswith(_OWN_ID))
    for call in calls_of(reply):
        step.trace("action", describe_call(call), tool=call["name"], tool_call_id=call["id"])
    if guarded := [call["id"] or "" for call in calls_of(reply) if needs_approval(step, call)]:
        step.remember(to_approve=guarded)
    if request.guidance:
        step.remember(note=None)
    step.update["messages"] = [reply]
    if stop_reason != read(step.state, "stop_reason"):
        step.update["stop_reason"] = stop_reason
    if stop_reason == "completed" and step.policies.reflection:
        step.update["progress"] = "completed"


class _Asking:
    """Asks until a reply can be used. Any attempt may turn out to be the turn's last."""

    def __init__(self, step: Step, request: Request, graph_steps: GraphSteps) -> None:
        self._step = step
        self._request = request
        self._graph_steps = graph_steps
        self._limit: Limit | None = None
        self._replies_at_limit = 0
        self._cut_off: AIMessage | None = None  # an incomplete answer is better than none

    async def outcome(self) -> Outcome:
        try:
            return await ModelCall(self._step, self._request, self._prepare, self._accept).result()
        except ModelsFailed as failed:
            error = failed.error
        limit = self._limit
        if self._cut_off:  # under a new id, since the stream has retracted the old one
            return _renamed(self._cut_off), limit.reason if limit else "truncated"
        if limit:
            self._step.remember(unchecked=True)
            return _renamed(AIMessage(limit.statement)), limit.reason
        raise error

    def _prepare(self, model: PreparedModel) -> Runnable[Any, Any]:
        self._limit = limit = self._limit or reached_limit(self._step, self._graph_steps)
        self._request.instruction = limit.note if limit else None
        self._request.schemas = "" if limit else self._step.spec.tool_schemas
        return model.without_tools if limit else model.with_tools

    def _accept(self, received: AIMessage, attempt: Attempt, model: PreparedModel) -> Outcome:
        step, limit = self._step, self._limit
        taken = {call["id"] or "" for m in current_turn(step.messages) for call in calls_of(m)}
        reply = settle_reply(received, attempt.streamed_calls, taken)
        if any(message.id == reply.id for message in step.messages):
            reply = _renamed(reply)  # it would replace the earlier message
        defect = find_defect(reply, may_call=bool(self._request.schemas))
        self._replies_at_limit += limit is not None
        step.remember(steps=step.turn.get("steps", 0) + 1)
        step.trace(
            "thinking",
            reasoning_text(reply) or reply.text,
            model=model.name,
            duration_ms=attempt.duration_ms,
            **({"errors_before": step.fault_count} if step.fault_count else {}),
            **{key: value for key, value in (attempt.usage or {}).items() if key != "model_calls"},
        )

        if defect == "filtered":  # the provider's decision, which asking again should not undo
            step.record("model", model.name, Failure("permanent", COMPLAINTS[defect]))
            content = reply.text or _FILTERED
            return with_calls(reply, []).model_copy(update={"content": content}), defect
        if defect == "truncated" and reply.text.strip():
            self._cut_off = reply
        if defect and (step.policies.error_handling or limit or defect not in _TOLERATED):
            cause: Cause = "aborted" if defect == "aborted" else "unusable_reply"
            raise UnusableReply(COMPLAINTS[defect], cause, final=self._replies_at_limit > 1)
        if calls_of(reply):
            return reply, None
        return reply, limit.reason if limit else "completed"


def _renamed(message: AIMessage) -> AIMessage:
    return message.model_copy(update={"id": f"{_OWN_ID}{uuid.uuid4()}"})
