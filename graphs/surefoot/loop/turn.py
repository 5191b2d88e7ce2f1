"""The path of a turn: what each node does, and then where the turn goes after it.

    START → agent → tools → reflect → agent → … → ground → END
              └→ approve → tools                     └→ agent   (the answer is sent back)

`create_react_agent` may add hooks around `agent`, and a structured response before the end.
`graph.py` makes a LangGraph graph of all this, and resets the state when a turn begins.

The nodes know no policy by name. Each asks the agent's policies in turn, through the hooks in
`policy.py`.
"""

from collections import deque
from collections.abc import Collection, Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, cast
from zlib import crc32

from langchain_core.messages import (
    AIMessage,
    BaseMessage,
    RemoveMessage,
    ToolMessage,
    convert_to_messages,
)
from langgraph.errors import GraphBubbleUp
from langgraph.graph import END
from langgraph.types import Command, Overwrite

from surefoot.common.schemas import read
from surefoot.internals.graph import calls_of_task, messages_key_of, run_tools
from surefoot.loop import display
from surefoot.loop.events import FallbackEvent
from surefoot.loop.policy import Objection, Stop, policies_of, set_stop_reason
from surefoot.loop.request import Request
from surefoot.loop.send import Attempt
from surefoot.loop.state import (
    CHECKED,
    ENDED,
    FIXED_REPLY,
    GUIDANCE,
    HELD_CALLS,
    MODEL,
    OWN_STATEMENT,
    REPLIES,
    StopReason,
    steps_left,
)
from surefoot.loop.step import Step
from surefoot.loop.tool_call import answer_call
from surefoot.providers import PreparedModel
from surefoot.providers.structured import ResponseFormat
from surefoot.reliability.errors import Failure, ModelRequestError, final_error
from surefoot.reliability.history import (
    calls_of,
    own_message,
    pending_calls,
    with_correction,
    without_postscript,
)
from surefoot.reliability.replies import CALL_IN_TEXT, filtered_answer, unusable
from surefoot.reliability.retry import Retries
from surefoot.reliability.tokens import schema_text

STRUCTURED = "generate_structured_response"
MISFIT = "The structured response did not fit its schema."


async def agent(step: Step) -> None:
    """Store one usable reply from the model, or an answer that says why there is none."""
    if fixed := step[FIXED_REPLY]:
        given = own_message(AIMessage(fixed["content"], name=fixed["name"]))
        step.update.update(messages=[given], stop_reason="completed")
        return
    reply: BaseMessage | None = await _next_reply(step)
    # Streams show all that a node stores, so a hidden draft cannot wait for `ground`.
    while not step.spec.stream_drafts and "ground" in step.nodes and reply and not calls_of(reply):
        thread = step.messages
        step.messages = [*thread, reply]
        with step.keeping_costs():
            reply = await _checked(step)
        step.messages = thread
        if reply:
            step[CHECKED] = _checksum(reply)
            break
        reply = await _next_reply(step)
    step.update["messages"] = [*step.update.get("messages", ()), reply]


async def _next_reply(step: Step) -> BaseMessage:
    relayed = step.spec.relay(step) if step.spec.relay else None
    from_hook = convert_to_messages(step.read("llm_input_messages", []))
    request = Request(
        history=from_hook or step.messages,
        of_thread=not from_hook,
        prompt=step.spec.prompt,
        schemas=step.spec.tool_schemas,
        guidance=step[GUIDANCE],
    )
    with step.keeping_costs():
        reply, stop_reason = relayed or await ask(step, request)

    reply.name = step.spec.name
    step[GUIDANCE], step[HELD_CALLS] = None, []
    set_stop_reason(step, stop_reason)
    for policy in policies_of(step, "after_model"):
        reply = await policy.after_model(step, reply)
    return cast(BaseMessage, reply)


async def ask(step: Step, original: Request) -> tuple[Any, StopReason | None]:
    """Ask until a reply can be used: the agent's model first, and then each fallback.

    `request` is `original` as the failures so far have changed it. `shaped` is what the policies
    make of that for one attempt. The reply comes with a stop reason if it would end the turn.
    """
    stop: Stop | None = None  # once it is set, every further attempt is for a last answer
    cut_off: AIMessage | None = None  # an incomplete answer is better than none
    attempts = last_answers = 0
    is_shown = not (original.response_format and original.response_format.follows_answer)

    for model, has_fallback in _in_turn(step, await step.models()):
        request = replace(original, model=model)
        retries = Retries.for_model(step.spec.error_handling)
        while True:
            if not request.response_format:
                reached = list(_limits_reached(step))
                stop = stop or next(iter(reached), None)
                if stop and any(limit.forbids_call for limit in reached):
                    return _without_a_reply(step, stop, cut_off)
            shaped = await shape(step, request.last_call(stop.note) if stop else request)
            runnable, messages = shaped.runnable(), await shaped.messages(step)
            attempt = Attempt(step, shaped.model or model)
            attempts += 1
            try:
                reply = await attempt.send(runnable, messages, retries.deadline, stream=is_shown)
                reply = await _accept(step, shaped, attempt, reply)
            except GraphBubbleUp:
                raise
            except Exception as raised:
                error = raised
            else:
                if request.response_format or calls_of(reply):
                    return reply, None
                return reply, stop.reason if stop else "completed"

            failure = attempt.failure or attempt.diagnose(error)
            step.record("model", model.name, failure)
            cut_off = attempt.partial_answer or cut_off
            last_answers += bool(stop and attempt.reply)
            final = last_answers > 1 or not retries.allow(failure)  # a limit allows one more try
            cured = await _cure(step, request, shaped, replace(failure, final=final))
            if failure.cause == "filtered" and attempt.reply and not cured:
                return filtered_answer(attempt.reply), "filtered"  # no other model may undo that
            attempt.retract()
            if not cured and (final or (has_fallback and model.health.is_open)):
                break
            request = (cured or request).after(failure)
            delay = 0 if cured else retries.delay_after(failure, attempt.others_were_answered)
            await step.wait_to_retry("model", model.name, failure, attempts, delay or 0)
            if has_fallback and model.health.is_open:
                break  # other runs have found it dead in the meantime

    if stop:
        return _without_a_reply(step, stop, cut_off)
    if cut_off:  # it needs a new id, because the stream has retracted the old one
        return own_message(cut_off), "truncated"
    raise final_error(error, failure, attempts, model.keys, as_it_is=step.spec.raw_errors)


def _without_a_reply(step: Step, stop: Stop, cut_off: AIMessage | None) -> tuple[Any, StopReason]:
    step[OWN_STATEMENT] = cut_off is None
    return own_message(cut_off or AIMessage(stop.statement)), stop.reason


def _in_turn(step: Step, models: list[PreparedModel]) -> Iterator[tuple[PreparedModel, bool]]:
    """Each model, and whether another could take over from it.

    The one that answered last in this turn is first, and one that is down goes to the back.
    """
    queue = deque([*range(step[MODEL], len(models)), *range(step[MODEL])])
    put_back: set[int] = set()
    while queue:
        number = queue.popleft()
        has_fallback = any(other not in put_back for other in queue)
        if has_fallback and not models[number].health.admits():
            put_back.add(number)
            queue.append(number)
            continue
        if number != step[MODEL]:
            failed = models[step[MODEL]].name
            step.emit(FallbackEvent(type="fallback", failed=failed, model=models[number].name))
            step[MODEL] = number
        yield models[number], has_fallback


async def _accept(step: Step, shaped: Request, attempt: Attempt, reply: Any) -> Any:
    """The reply as it is stored. It raises `UnusableReply` for one that has to be asked again."""
    if shaped.response_format:
        attempt.require_finish()
        reply = shaped.response_format.checked(reply)
    else:
        tools, was_told = step.spec.tools_by_name, CALL_IN_TEXT in shaped.note
        reply, defect = attempt.settle(reply, tools, may_call=shaped.may_call, was_told=was_told)
        step[REPLIES] += 1
        for policy in policies_of(step, "on_reply"):
            policy.on_reply(step, shaped, reply, attempt)
        # Without error handling nothing is asked again, and a poor answer is better than an error.
        lenient = not (step.spec.error_handling or shaped.is_last)
        if defect and not (lenient and defect in ("empty", "markup", "runaway")):
            raise unusable(defect, reply)
    for policy in policies_of(step, "on_accepted"):
        await policy.on_accepted(step, shaped)
    return reply


def _limits_reached(step: Step) -> Iterator[Stop]:
    return (stop for policy in policies_of(step, "limit") if (stop := policy.limit(step)))


async def shape(step: Step, request: Request) -> Request:
    for policy in policies_of(step, "shape"):
        request = await policy.shape(step, request)
    return request


async def _cure(step: Step, request: Request, shaped: Request, failure: Failure) -> Request | None:
    """A changed request that the provider may accept, if some policy knows of one."""
    for policy in policies_of(step, "cure"):
        if cured := await policy.cure(step, request, shaped, failure):
            return cured
    return None


async def approve(step: Step) -> None:
    """Let the policies decide on the calls that they held, before any call of the reply runs."""
    waiting = pending_calls(step.messages)
    held = [c for c in waiting if c["id"] in step[HELD_CALLS] and c["type"] != "invalid_tool_call"]
    for policy in policies_of(step, "before_tools"):
        await policy.before_tools(step, held)
    step[HELD_CALLS] = []


async def tools(step: Step) -> list[Any] | None:
    """Give each call exactly one result that the model can read and act on."""
    calls = calls_of_task(step.input) or pending_calls(step.messages)
    malformed = [call for call in calls if call["type"] == "invalid_tool_call"]
    messages = [result for call in malformed for result in await answer_call(step, call)]
    commands: list[Command[Any]] = []
    if len(malformed) < len(calls):
        guard = partial(answer_call, step)
        output = await run_tools(step.spec.tools, step.input, guard, step.runner, step.config)
        for item in output if isinstance(output, list) else [output]:
            if isinstance(item, Command):
                commands.append(item)
            else:
                messages.extend(item["messages"])
    if messages:
        step.update["messages"] = messages
    if (key := messages_key_of(step.spec.tools)) != "messages":  # a caller's own `ToolNode`
        written = [message for command in commands for message in read(command.update, key, [])]
        step.update[key] = [message for message in messages if message not in written]
    return [*commands, step.update] if commands else None


async def reflect(step: Step) -> None:
    """Let the policies look at the tool round, and pass their guidance to the next request."""
    notes = [
        note
        for policy in policies_of(step, "after_tools")
        if (note := await policy.after_tools(step))
    ]
    if notes:
        step[GUIDANCE] = "\n\n".join(notes)


async def ground(step: Step) -> None:
    """Let the policies check the answer. At the first objection, it goes back to the model."""
    if not step.messages or (last := step.messages[-1]).type != "ai":
        return
    if step[CHECKED] != _checksum(last) and (kept := await _checked(step)) is not last:
        step.update["messages"] = _in_place_of_answer(step, kept)
    if step.read("stop_reason"):
        for policy in policies_of(step, "after_answer"):
            await policy.after_answer(step)


async def _checked(step: Step) -> BaseMessage | None:
    """The last message as it is delivered, or `None` if it goes back."""
    last = step.messages[-1]
    if step[OWN_STATEMENT]:
        return last
    answer = without_postscript(last)
    for policy in policies_of(step, "check_answer"):
        if objection := await policy.check_answer(step, answer):
            break
    else:
        return last

    if _goes_back(step, objection):
        step.update["stop_reason"], step[GUIDANCE] = None, objection.guidance
        display.retract(step, last.id or "", "ungrounded", objection.claims)
        return None
    if not objection.correction:
        return last
    display.append(step, last, f"\n\n{objection.correction}")
    return with_correction(last, objection.correction)


def _checksum(message: BaseMessage) -> int:
    """A `post_model_hook` may change an answer that was checked, and then it is checked again."""
    return crc32(ascii((message.id, message.text)).encode())


def _goes_back(step: Step, objection: Objection) -> bool:
    """Whether the model gets another try. If not, the turn is no longer `completed`."""
    if step.read("stop_reason", "completed") != "completed":
        return False  # a turn that stopped for another reason keeps that reason
    if not objection.guidance or any(stop.exhausted for stop in _limits_reached(step)):
        set_stop_reason(step, objection.reason)
        return False
    step.update.update(objection.if_sent_back)
    return True


def _in_place_of_answer(step: Step, message: BaseMessage | None) -> Any:
    """A reducer that gives no ids, such as `operator.add`, can neither replace nor remove."""
    *earlier, answer = step.messages
    if step.messages[0].id and answer.id:
        return [message or RemoveMessage(id=answer.id)]
    return Overwrite([*earlier, message] if message else earlier)


async def structured_response(step: Step, wanted: ResponseFormat, *, may_ask: bool = True) -> None:
    """Ask once more after the answer, for the same thing in the caller's schema.

    A response that does not fit the schema goes back once, and is never stored.
    """
    schemas = schema_text([wanted.schema])
    request = Request(step.messages, wanted.prompt, schemas, response_format=wanted)
    response = wanted.given_in(step.messages[-1].text) if wanted.follows_answer else None
    guidance, may_repair = None, True
    with step.keeping_costs():
        while True:
            if response is None and may_ask:
                with suppress(*([ModelRequestError] if wanted.follows_answer else [])):
                    response, _ = await ask(step, replace(request, guidance=guidance))
            if response is None:
                break
            if guidance := wanted.complaint(response):
                failure = Failure("permanent", MISFIT)
                step.record("model", (await step.models())[step[MODEL]].name, failure)
                may_ask, may_repair = may_ask and may_repair, False
            elif not (guidance := await check_response(step, response)):
                break
            response = None
    if response is None and step.read("stop_reason") == "completed":
        set_stop_reason(step, "invalid_response")
    step.update["structured_response"] = response


async def check_response(step: Step, response: object) -> str | None:
    """Let the policies check a structured response. Return guidance if it goes back."""
    for policy in policies_of(step, "check_response"):
        if objection := await policy.check_response(step, response):
            return objection.guidance if _goes_back(step, objection) else None
    return None


@dataclass(frozen=True)
class Routes:
    """Where a turn goes next, in a graph that has these `nodes`. It skips those that it lacks."""

    nodes: Collection[str]

    def after(self, node: str, state: Any) -> str:
        if node in ("agent", "tools") and ENDED.read(state):
            return END
        match node:
            case "pre_model_hook":
                return "agent"
            case "agent" if "post_model_hook" in self.nodes:
                return "post_model_hook"
            case "agent" | "post_model_hook" | "approve":
                return self._after_reply(state, may_hold=node != "approve")
            case "tools":
                return self.to_reflection
            case "ground":
                return self.to_model if GUIDANCE.read(state) else self.to_end
        return self.to_model

    def _after_reply(self, state: Any, *, may_hold: bool) -> str:
        messages = read(state, "messages")
        if "tools" in self.nodes and pending_calls(messages):
            is_held = may_hold and "approve" in self.nodes and HELD_CALLS.read(state)
            return "approve" if is_held else "tools"
        if "tools" in self.nodes and isinstance(messages[-1], ToolMessage):
            return self.to_reflection  # a hook answered the calls, or all were rejected
        needed = 2 if STRUCTURED in self.nodes else 1  # steps of the recursion limit
        return self.to_grounding if steps_left(state) >= needed else self.to_end

    @property
    def to_model(self) -> str:
        return "pre_model_hook" if "pre_model_hook" in self.nodes else "agent"

    @property
    def to_reflection(self) -> str:
        return "reflect" if "reflect" in self.nodes else self.to_model

    @property
    def to_grounding(self) -> str:
        return "ground" if "ground" in self.nodes else self.to_end

    @property
    def to_end(self) -> str:
        return STRUCTURED if STRUCTURED in self.nodes else END
