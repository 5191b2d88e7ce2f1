"""At most once: a call that may change something does not run twice by accident.

There are three ways to pay twice, and a rule for each. A reply makes one call twice: only the first
runs. A later reply repeats a write: the receipt shows it, and it is refused. The graph itself goes
over a call again, after a crash, a cancellation or a fork: the state knows nothing of that, so each
call is also recorded outside the thread before it runs (`ledger.py`). That record also serves a
user who got no answer, and sends the same words again.
"""

import json
import logging
import uuid
from collections.abc import Iterator, Mapping, Sequence
from contextvars import ContextVar
from dataclasses import dataclass
from functools import partial
from hashlib import sha256
from operator import itemgetter
from time import time

from langchain_core.messages import AIMessage, BaseMessage, ToolCall
from langchain_core.tools import BaseTool

from surefoot.common.records import Record
from surefoot.common.text import plain_text
from surefoot.internals.tasks import checkpointer_of, graph_namespace, was_resumed
from surefoot.loop.policy import CallOutcome, End, RunCall
from surefoot.loop.state import TurnValue
from surefoot.loop.step import Step
from surefoot.loop.tool_call import refuse
from surefoot.policies.ledger import Ledger, records_of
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
from surefoot.reliability.history import AnyCall, calls_in, calls_of, current_turn, pending_calls

logger = logging.getLogger(__name__)

# After this long, the same words are a new request, such as the next day's "Send the reminder".
RESEND_SECONDS = 3600

# The ids of the calls that a person has approved. Each has a notice for the model if it was edited.
APPROVED = TurnValue[Mapping[str, str]]("approved", {})
# The thread in which the turn began. A copy of a paused thread keeps it, and so shares its records.
_ORIGIN = TurnValue("origin", "")
# Once the turn has a write, its message's digest and the request's. They differ if it was resent.
_REQUEST = TurnValue[Mapping[str, str]]("request", {})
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
        tools = [(call["name"], step.spec.tool_named(call["name"])) for call in reply.tool_calls]
        if not step[_ORIGIN] and any(effect_in(step, *tool) != "read" for tool in tools):
            step[_ORIGIN] = thread_of(step) or str(uuid.uuid4())
        if not step[_REQUEST] and any(_needs_its_key(step, *tool) for tool in tools):
            try:
                step[_REQUEST] = await _open_request(step)
            except Exception:
                logger.warning("A request could not be recorded.", exc_info=True)
        return reply

    async def on_end(self, step: Step, end: End) -> None:
        for own, request in step[_REQUEST].items() if end.outcome == "finished" else ():
            # A resent message keeps its record, for a fork that starts before its first write.
            answered = {"request": request, "latest": own}
            record = None if request == own else answered
            await records_of(step, "requests").put(_wording(step), record)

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
                writes = _is_write(step, tool.name, tool)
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


async def _open_request(step: Step) -> dict[str, str]:
    """Record that the request awaits its answer. If the same words still do, this is that request.

    The thread cannot tell, since a crash or a rollback may have left no trace of the first message.
    """
    if not _can_resume(step) or ON_BEHALF in step.turn[0].response_metadata:
        return {}
    records, key = records_of(step, "requests"), _wording(step)
    request = own = _own_request(step, step.messages, step.turn)
    earlier = await records.get(key)
    if earlier and (earlier["latest"] == own or _is_resent(step, earlier)):
        request = earlier["request"]
    await records.put(
        key, {"request": request, "latest": own, "open_until": time() + RESEND_SECONDS}
    )
    return {own: request}


def _is_resent(step: Step, earlier: Record) -> bool:
    """Whether the user has neither had an answer nor said anything else since these same words.

    A cron always sends the same words, and means them anew each time.
    """
    if earlier.get("open_until", 0) < time() or step.config.get("configurable", {}).get("cron_id"):
        return False
    before = step.messages[: -len(step.turn)]
    if before and _own_request(step, before, current_turn(before)) == earlier["latest"]:
        return True  # that turn did not finish, so an answer in it is only a draft
    for message in reversed(before):
        if message.type == "human":
            return plain_text(message.content) == plain_text(step.turn[0].content)
        if message.type == "ai" and not calls_of(message):
            return False
    return True


def _wording(step: Step) -> str:
    return digest(step[_ORIGIN], graph_namespace(step.config), plain_text(step.turn[0].content))


def _own_request(step: Step, messages: Sequence[BaseMessage], turn: Sequence[BaseMessage]) -> str:
    """The same words at the same point of a thread are the same request, whatever their id."""
    question = turn[0]
    at = len(messages) - len(turn) if question.type == "human" else -1
    origin = step[_ORIGIN] or thread_of(step) or uuid.uuid4()
    # A thread that was emptied may well open with the same words again, so there the id counts.
    point = messages[at - 1].id if at > 0 else question.id
    return digest(origin, point or at, plain_text(question.content))


def _is_write(step: Step, name: str, tool: BaseTool | None) -> bool:
    """Whether the tool is marked or named as a write."""
    is_named = tool is not None and _ability(tool).kind == "write"
    return is_named or effect_in(step, name, tool) == "write"


def _needs_its_key(step: Step, name: str, tool: BaseTool | None) -> bool:
    """Besides a write, an idempotent call does, such as the consultation of a member who pays."""
    is_idempotent = tool is not None and effect_of(tool.metadata) is None and is_safe(tool.metadata)
    return is_idempotent or _is_write(step, name, tool)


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
    own = _own_request(step, step.messages, step.turn)
    request = step[_REQUEST].get(own, own)
    place = digest(request, graph_namespace(step.config))
    if on_behalf := step.turn[0].response_metadata.get(ON_BEHALF):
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
