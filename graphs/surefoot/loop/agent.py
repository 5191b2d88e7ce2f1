"""The `agent` node: one usable reply from the model, or a named reason why there is none."""

import uuid
from dataclasses import dataclass

from langchain_core.messages import AIMessage, convert_to_messages

from surefoot.loop.additions import briefing, with_postscript
from surefoot.loop.attempt import Attempt
from surefoot.loop.limits import GraphSteps, Limit, reached_limit
from surefoot.loop.model_call import ModelCall, ModelsFailed
from surefoot.loop.request import Request
from surefoot.loop.state import StopReason, read
from surefoot.loop.step import Step
from surefoot.loop.view import View
from surefoot.models import PreparedModel
from surefoot.reliability.errors import Failure, UnusableReply
from surefoot.reliability.history import calls_of, current_turn, with_calls
from surefoot.reliability.replies import COMPLAINTS, find_defect, settle_reply
from surefoot.reliability.trace import describe_call
from surefoot.text import reasoning_text

_FILTERED = "I cannot give this answer, because the provider's content filter stopped it."
_OWN_ID = "surefoot-"  # opens the id of a message that no model has streamed
_TOLERATED = ("empty", "markup")  # when error handling is off


async def agent(step: Step, graph_steps: GraphSteps) -> None:
    limit = reached_limit(step, graph_steps)
    reply, stop_reason = await _reply(step, limit)
    reply.name = step.spec.name
    if stop_reason:
        reply = with_postscript(step, reply, streamed=not (reply.id or "").startswith(_OWN_ID))
    for call in calls_of(reply):
        step.trace("action", describe_call(call), tool=call["name"], tool_call_id=call["id"])
    if step.turn.get("note"):
        step.remember(note=None)
    step.update["messages"] = [reply]
    if stop_reason != read(step.state, "stop_reason"):
        step.update["stop_reason"] = stop_reason
    if stop_reason == "completed" and step.policies.reflection:
        step.update["progress"] = "completed"


async def _reply(step: Step, limit: Limit | None) -> tuple[AIMessage, StopReason | None]:
    from_hook = convert_to_messages(read(step.state, "llm_input_messages", []))
    notes = [step.turn.get("note") or "", limit.note if limit else ""]
    schemas = "" if limit else step.spec.tool_schemas
    reader = _Reader(step, may_call=bool(schemas), limit=limit)
    call = ModelCall(
        step,
        Request(step, View(step, from_hook or None), notes, schemas, await briefing(step)),
        form=lambda model: model.without_tools if limit else model.with_tools,
        accept=reader.accept,
        most_complaints=1 if limit else None,
    )
    try:
        return await call.result()
    except ModelsFailed as failed:
        error = failed.error
    # Under a new id, since the stream has retracted the old one.
    if reader.cut_off:
        return reader.cut_off.model_copy(
            update={"id": _new_id()}
        ), limit.reason if limit else "truncated"
    if limit:
        step.remember(unchecked=True)
        return AIMessage(limit.statement, id=_new_id()), limit.reason
    raise error


@dataclass
class _Reader:
    """Judges each reply that the model gives for one step."""

    step: Step
    may_call: bool
    limit: Limit | None
    cut_off: AIMessage | None = None
    """The latest incomplete answer, which is better than none."""

    def accept(
        self, received: AIMessage, attempt: Attempt, model: PreparedModel
    ) -> tuple[AIMessage, StopReason | None]:
        step = self.step
        taken = {call["id"] or "" for m in current_turn(step.messages) for call in calls_of(m)}
        reply = settle_reply(received, attempt.streamed_calls, taken)
        defect = find_defect(reply, may_call=self.may_call)
        step.remember(steps=step.turn.get("steps", 0) + 1)
        step.trace(
            "thinking",
            reasoning_text(reply) or reply.text,
            model=model.name,
            duration_ms=attempt.duration_ms,
            **{key: value for key, value in (attempt.usage or {}).items() if key != "model_calls"},
        )

        if defect == "filtered":  # the provider's decision, which asking again should not undo
            step.record("model", model.name, Failure("permanent", COMPLAINTS[defect]))
            return with_calls(reply, []).model_copy(
                update={"content": reply.text or _FILTERED}
            ), defect
        if defect == "truncated" and reply.text.strip():
            self.cut_off = reply
        if defect and (step.policies.error_handling or self.limit or defect not in _TOLERATED):
            raise UnusableReply(COMPLAINTS[defect], overloaded=defect == "aborted")
        if calls_of(reply):
            return reply, None
        return reply, self.limit.reason if self.limit else "completed"


def _new_id() -> str:
    return f"{_OWN_ID}{uuid.uuid4()}"
