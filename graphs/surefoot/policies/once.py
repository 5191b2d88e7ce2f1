"""At most once: a call that may change something does not run twice by accident.

There are three ways to pay twice, and a rule for each. A reply makes one call twice: only the first
runs. A later reply repeats a write: the receipt shows it, and it is refused. The graph itself goes
over a call again, after a crash, a cancellation or a fork: the state knows nothing of that, so each
call is also recorded outside the thread before it runs (`ledger.py`).
"""

import json
import uuid
from collections.abc import Iterator, Mapping
from contextvars import ContextVar
from dataclasses import dataclass
from functools import partial
from hashlib import sha256
from operator import itemgetter

from langchain_core.messages import AIMessage, ToolCall
from langchain_core.tools import BaseTool

from surefoot.common.text import plain_text
from surefoot.internals.tasks import checkpointer_of, graph_namespace, was_resumed
from surefoot.loop.policy import CallOutcome, RunCall
from surefoot.loop.state import TurnValue
from surefoot.loop.step import Step
from surefoot.loop.tool_call import refuse
from surefoot.policies.ledger import Ledger
from surefoot.policies.option import OptionPolicy
from surefoot.policies.receipt import effect_in, receipt_of
from surefoot.reliability.abilities import Ability, ability_of
from surefoot.reliability.actions import (
    ON_BEHALF,
    Action,
    calls_made,
    differ,
    effect_of,
    facts_about,
    identity,
    is_safe,
    last_success,
    writes_before,
)
from surefoot.reliability.history import AnyCall, calls_in, pending_calls

# The ids of the calls that a person has approved. Each has a notice for the model if it was edited.
APPROVED = TurnValue[Mapping[str, str]]("approved", {})
# The thread in which the turn began. A copy of a paused thread keeps it, and so shares its records.
_ORIGIN = TurnValue("origin", "")
# The receipt's length when the user last answered a tool's `interrupt`.
_HEARD_AT = TurnValue[int | None]("heard_at", None)

_DUPLICATE = (
    "Error: not run, because it is a duplicate. Your reply made this same call more than once, and "
    "only one counts. Go by the result of that one."
)
_SUCCEEDED = (
    "Error: not run again, because this same call has already succeeded in this turn. It is done, "
    "once. Tell the user so, and repeat it only if they ask for that."
)
_MAY_HAVE_SUCCEEDED = (
    "Error: not run again, because this same call was made earlier in this turn, and its outcome "
    "is unknown. Check with another tool whether it took effect, or ask the user."
)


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
            step[_ORIGIN] = thread_of(step) or str(uuid.uuid4())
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
            if is_safe(tool.metadata) or not _can_resume(step):
                outcome = await run()
            else:
                writes = (
                    effect_in(step, tool.name, tool) == "write" or _ability(tool).kind == "write"
                )
                outcome = await Ledger(step, call, scope.call, writes).run_once(run)
        finally:
            current_scope.reset(token)
        if was_resumed(step.config):
            step[_HEARD_AT] = len(receipt_of(step))
        return outcome


async def recorded(step: Step, call: AnyCall) -> CallOutcome | None:
    """What came of this call when it ran before, in a run that the thread has since forgotten."""
    scope = _scope(step, call, step.spec.tool_named(call["name"]), is_approved=True)
    return (
        await Ledger(step, call, scope.call, writes=True).earlier() if _can_resume(step) else None
    )


def occasion_of(step: Step, tool: str | None) -> tuple[str, str]:
    """Digests of the request and of the tool's writes so far. With a write's arguments, these are
    all that its key depends on."""
    request = _scope(step, ToolCall(name=tool or "", args={}, id=None), None).request
    writes = [action for action in _effective(step) if action["tool"] == tool]
    return request, digest(json.dumps(writes, sort_keys=True, default=repr))


def _is_duplicate(step: Step, call: AnyCall, tool: BaseTool) -> bool:
    """Whether the same call also waits to run, and goes first. A rejected one waits no more."""
    twins = [c for c in pending_calls(step.messages) if c["name"] == call["name"]]
    if tool.return_direct:
        twins.reverse()  # the last result is the answer
    own = next((c for c in twins if c["id"] == call["id"]), None)
    if own is None or own is twins[0]:
        return False
    wanted = _identity(step, own["name"], own["args"])
    return own is not next(c for c in twins if _identity(step, c["name"], c["args"]) == wanted)


def _refusal(step: Step, call: AnyCall, tool: BaseTool) -> str | None:
    effect = effect_in(step, tool.name, tool)
    if effect != "read" and _is_duplicate(step, call, tool):
        return _DUPLICATE
    if earlier := _earlier_write(step, call):
        # Setting a value, then another, and then the first again is no repeat.
        is_in_force = earlier["outcome"] == "done" and earlier is next(_effective(step))
        if _may_repeat(step, call, earlier) or (is_safe(tool.metadata) and not is_in_force):
            return None
        return _SUCCEEDED if earlier["outcome"] == "done" else _MAY_HAVE_SUCCEEDED
    # Nobody has marked it, but a second payment would be too dear to wait for that.
    if effect is None and _is_named_as_payment(tool) and step[_HEARD_AT] is None:
        asked = _identity(step, call["name"], call["args"])
        made = (c for c in calls_made(step.turn) if c.outcome == "done")
        if any(_identity(step, c.tool, c.args) == asked for c in made):
            return _SUCCEEDED
    return None


def _is_named_as_payment(tool: BaseTool) -> bool:
    ability = _ability(tool)
    return ability.kind == "write" and bool(ability.acts & {"pay", "refund", "book"})


def _earlier_write(step: Step, call: AnyCall) -> Action | None:
    name, arguments = call["name"], call["args"]
    alike = (a for a in _effective(step) if a["tool"] == name and not differ(a["args"], arguments))
    identity_of = partial(_identity, step, name)
    return next((a for a in alike if identity_of(a["args"]) == identity_of(arguments)), None)


def _effective(step: Step) -> Iterator[Action]:
    """The turn's writes that took effect, or may have, from the latest back."""
    return (
        action for action in reversed(_writes(step)) if action["outcome"] in ("done", "unknown")
    )


def _writes(step: Step) -> list[Action]:
    """For a consulted member, its supervisor's come first."""
    return [*writes_before(step.turn[0]), *receipt_of(step)]


def _may_repeat(step: Step, call: AnyCall, earlier: Action) -> bool:
    """It takes a new approval, or an answer that the user has given to a tool's `interrupt`."""
    receipt = receipt_of(step)
    if call["id"] in step[APPROVED] and all(a["call_id"] != call["id"] for a in receipt):
        return True
    return any(action is earlier for action in receipt[: step[_HEARD_AT] or 0])


def _scope(step: Step, call: AnyCall, tool: BaseTool | None, *, is_approved: bool = False) -> Scope:
    """A call is known by what it asks for and why, since a model that is asked again gives new ids.

    A deliberate repeat differs from the call that it follows by having that call's id in its key.
    """
    question = step.turn[0]
    at = len(step.messages) - len(step.turn) if question.type == "human" else -1
    origin = step[_ORIGIN] or thread_of(step) or uuid.uuid4()
    # The same words at the same point are the same request, as when a client sends one again.
    point = step.messages[at - 1].id if at > 0 else question.id
    request = digest(origin, point or at, plain_text(question.content))
    place = digest(request, graph_namespace(step.config))
    if on_behalf := question.response_metadata.get(ON_BEHALF):
        request, place = on_behalf["request"], on_behalf["call"]
    if effect_in(step, call["name"], tool) == "write":
        place, earlier = request, _earlier_write(step, call)
        is_new = earlier and (is_approved or _may_repeat(step, call, earlier))
        follows = earlier["call_id"] if earlier and is_new else None
    else:  # It may well be a read, so two agents that serve one request each get their own result.
        made = step.read_once(calls_in, step.turn)
        others = made[:-1] if made and made[-1]["id"] == call["id"] else made
        is_repeat = call["args"] in map(itemgetter("args"), others)
        follows = last_success(step.turn, call) if is_repeat else None
    key = digest(place, _identity(step, call["name"], call["args"]), follows)
    return Scope(request, key, _writes(step))


def _ability(tool: BaseTool) -> Ability:
    return ability_of(tool.name, tool.description, effect_of(tool.metadata))


def _can_resume(step: Step) -> bool:
    return checkpointer_of(step.config) is not None


def thread_of(step: Step) -> str | None:
    info = step.runtime.execution_info
    return str(info.thread_id) if info and info.thread_id is not None else None


def _identity(step: Step, name: str | None, arguments: object) -> str:
    tool = step.spec.tool_named(name)
    return identity(name, arguments, facts_about(tool) if tool else None)


def digest(*parts: object) -> str:
    return str(uuid.UUID(bytes=sha256(ascii(parts).encode()).digest()[:16], version=4))
