"""At most once: a call that may change something does not run twice by accident.

There are three ways to pay twice, and a rule for each. A reply makes one call twice: only the first
runs. A later reply repeats a write: the receipt shows it, and it is refused. The graph itself goes
over a call again, after a crash, a cancellation or a fork: the state knows nothing of that, so each
call is also recorded outside the thread before it runs (`ledger.py`).
"""

import uuid
from collections.abc import Iterator, Mapping
from contextvars import ContextVar
from dataclasses import dataclass
from hashlib import sha256

from langchain_core.messages import AIMessage
from langchain_core.tools import BaseTool

from surefoot.common.text import plain_text
from surefoot.internals.tasks import graph_namespace, was_resumed
from surefoot.loop.policy import CallOutcome, RunCall
from surefoot.loop.state import TurnValue
from surefoot.loop.step import Step
from surefoot.loop.tool_call import refuse
from surefoot.policies.ledger import Ledger
from surefoot.policies.option import OptionPolicy
from surefoot.policies.receipt import effect_in, receipt_of
from surefoot.reliability.actions import (
    ON_BEHALF,
    Action,
    facts_about,
    identity,
    is_safe,
    last_success,
    writes_before,
)
from surefoot.reliability.history import AnyCall, current_turn, pending_calls, question_index

# The ids of the calls that a person has approved. Each has a notice for the model if it was edited.
APPROVED = TurnValue[Mapping[str, str]]("approved", {})
# The thread in which the turn began. A copy of a paused thread keeps it, and so shares its records.
_ORIGIN = TurnValue("origin", "")
_HEARD_AT = TurnValue("heard_at", 0)  # the receipt's length when the user last answered a tool


@dataclass(frozen=True)
class Scope:
    """Digests of the request that a call serves and of the call, and the writes made so far."""

    request: str
    call: str
    writes: list[Action]


current_scope: ContextVar[Scope | None] = ContextVar("surefoot_scope", default=None)


def idempotency_key() -> str:
    """Inside a tool, a key for services that take one. It is a UUID.

    It stays the same when the call is retried, resumed after a crash or made again in a fork, and
    when the model repeats a call that failed. Another call, turn or thread has another key.
    """
    if (scope := current_scope.get()) is None:
        raise RuntimeError(
            "idempotency_key() works only inside a tool that a Surefoot agent is running, "
            "with at least one of its features on."
        )
    return scope.call


class AtMostOnce(OptionPolicy):
    """It is always on, and innermost, so it records only calls that are about to run."""

    async def after_model(self, step: Step, reply: AIMessage) -> AIMessage:
        tools = ((call["name"], step.spec.tool_named(call["name"])) for call in reply.tool_calls)
        if not step[_ORIGIN] and any(effect_in(step, *tool) != "read" for tool in tools):
            step[_ORIGIN] = _thread(step) or str(uuid.uuid4())
        return reply

    async def around_tool(
        self, step: Step, call: AnyCall, tool: BaseTool | None, run: RunCall
    ) -> CallOutcome:
        if tool is None or not isinstance(call["args"], dict):
            return await run()
        if refusal := _refusal(step, call, tool):
            return refuse(step, call, refusal)
        scope = _scope(step, call, tool)
        token = current_scope.set(scope)
        try:
            if is_safe(tool.metadata) or not _thread(step):  # with no thread nothing can resume
                outcome = await run()
            else:
                outcome = await Ledger(step, call, scope.call).run_once(run)
        finally:
            current_scope.reset(token)
        if was_resumed(step.config):
            step[_HEARD_AT] = len(receipt_of(step))
        return outcome


async def recorded(step: Step, call: AnyCall) -> CallOutcome | None:
    """What came of this call when it ran before, in a run that the thread has since forgotten."""
    scope = _scope(step, call, step.spec.tool_named(call["name"]), is_approved=True)
    return await Ledger(step, call, scope.call).earlier() if _thread(step) else None


def _is_duplicate(step: Step, call: AnyCall) -> bool:
    """Whether the same call waits ahead of it. One that a person has rejected waits no more."""
    twins = [c for c in pending_calls(step.messages) if c["name"] == call["name"]]
    own = next((c for c in twins if c["id"] == call["id"]), None)
    if own is None or own is twins[0]:
        return False
    wanted = _identity(step, own["name"], own["args"])
    return own is not next(c for c in twins if _identity(step, c["name"], c["args"]) == wanted)


def _refusal(step: Step, call: AnyCall, tool: BaseTool) -> str | None:
    if effect_in(step, tool.name, tool) != "read" and _is_duplicate(step, call):
        return (
            "Error: not run, because it is a duplicate. Your reply made this same call more than "
            "once, and only the first counts. Go by the result of that one."
        )
    earlier = _earlier_write(step, call)
    if earlier is None or _may_repeat(step, call, earlier):
        return None
    # Setting a value, then another, and then the first again is no repeat.
    is_in_force = earlier["outcome"] == "done" and earlier is next(_effective(step))
    if is_safe(tool.metadata) and not is_in_force:
        return None
    if earlier["outcome"] == "done":
        return (
            "Error: not run again, because this same call has already succeeded in this turn. "
            "It is done, once. Tell the user so, and repeat it only if they ask for that."
        )
    return (
        "Error: not run again, because this same call was made earlier in this turn, and its "
        "outcome is unknown. Check with another tool whether it took effect, or ask the user."
    )


def _earlier_write(step: Step, call: AnyCall) -> Action | None:
    wanted = _identity(step, call["name"], call["args"])
    same = (a for a in _effective(step) if _identity(step, a["tool"], a["args"]) == wanted)
    return next(same, None)


def _effective(step: Step) -> Iterator[Action]:
    """The turn's writes that took effect, or may have, from the latest back."""
    return (
        action for action in reversed(_writes(step)) if action["outcome"] in ("done", "unknown")
    )


def _writes(step: Step) -> list[Action]:
    """For a consulted member, its supervisor's come first."""
    return [*writes_before(current_turn(step.messages)[0]), *receipt_of(step)]


def _may_repeat(step: Step, call: AnyCall, earlier: Action) -> bool:
    """It takes a new approval, or an answer that the user has given to a tool's `interrupt`."""
    receipt = receipt_of(step)
    if call["id"] in step[APPROVED] and all(a["call_id"] != call["id"] for a in receipt):
        return True
    return any(action is earlier for action in receipt[: step[_HEARD_AT]])


def _scope(step: Step, call: AnyCall, tool: BaseTool | None, *, is_approved: bool = False) -> Scope:
    """A call is known by what it asks for and why, since a model that is asked again gives new ids.

    A deliberate repeat differs from the call that it follows by having that call's id in its key.
    """
    at = question_index(step.messages)
    question = step.messages[max(0, at)]
    origin = step[_ORIGIN] or _thread(step) or uuid.uuid4()
    request = digest(origin, question.id or at, plain_text(question.content))
    place = digest(request, graph_namespace(step.config))
    if on_behalf := question.response_metadata.get(ON_BEHALF):
        request, place = on_behalf["request"], on_behalf["call"]
    if effect_in(step, call["name"], tool) == "write":
        place, earlier = request, _earlier_write(step, call)
        is_new = earlier and (is_approved or _may_repeat(step, call, earlier))
        follows = earlier["call_id"] if earlier and is_new else None
    else:  # It may well be a read, so two agents that serve one request each get their own result.
        follows = last_success(current_turn(step.messages), call)
    key = digest(place, _identity(step, call["name"], call["args"]), follows)
    return Scope(request, key, _writes(step))


def _thread(step: Step) -> str | None:
    info = step.runtime.execution_info
    return str(info.thread_id) if info and info.thread_id is not None else None


def _identity(step: Step, name: str | None, arguments: object) -> str:
    tool = step.spec.tool_named(name)
    return identity(name, arguments, facts_about(tool) if tool else None)


def digest(*parts: object) -> str:
    return str(uuid.UUID(bytes=sha256(ascii(parts).encode()).digest()[:16], version=4))
