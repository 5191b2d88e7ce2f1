"""Recovery: changing a request that a provider refuses, and remembering what worked.

Where the cause is known, such as overflow, only the matching change is tried. Where it is not, the
request is made plainer and smaller in a few steps. Deadlines, retries and fallback models are the
loop's own work, but their options are here.
"""

import re
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import partial
from typing import Annotated, Any

from surefoot.common.text import attachments_in
from surefoot.loop.request import Request
from surefoot.loop.send import Attempt
from surefoot.loop.state import GUIDANCE, MODEL, ThreadValue
from surefoot.loop.step import Step
from surefoot.loop.turn import shape
from surefoot.policies.option import Option, OptionPolicy, feature, read_list, setting
from surefoot.reliability.config import ModelName
from surefoot.reliability.errors import Failure
from surefoot.reliability.history import repair_history
from surefoot.reliability.moderation import (
    NOTES,
    SUMMARY,
    earlier_turns,
    filtered_turns,
    likely_suspects,
    suspects,
)
from surefoot.reliability.retry import ErrorHandlingConfig, Retries

ERROR_HANDLING = feature(
    ErrorHandlingConfig,
    "Deadlines and retries. A tool's exception becomes a result for the model.",
    *("agent", "tools"),
)
FALLBACK_MODELS = Option(
    partial(read_list, "models"),
    Annotated[
        list[ModelName],
        setting(
            [],
            "Models to try, in order, when the model has failed for good.",
            "agent",
            max_length=5,
        ),
    ],
)

_WITHHELD = ThreadValue[Sequence[str]]("withheld", [])  # ids of messages that a provider refuses
# For each model, what made it accept a request: a plainer `form`, or a `ceiling`. A guess may have
# worked by chance, so it holds only `until` the thread has that many messages.
_LEARNED = ThreadValue[Mapping[str, Mapping[str, int]]]("learned", {})
_MESSAGES_FOR_A_GUESS = 40  # on top of twice the thread's length

# Parts of the history's tokens to try. A guess takes larger steps, and leaves something of it.
_HALVINGS = (2, 4, 8, 16, 32, 64)
_GUESSED_SHRINKS = (2, 4, 16, 64)
_LEAST_HISTORY = 250
_HINTS_AT_SIZE = re.compile(r"length|too (long|large|big|many)|token|size|exceed", re.IGNORECASE)
_CERTAIN = ("overflow", "moderation", "shape", "unusable_reply")
_OVERLOADS = (503, 529)

Change = Mapping[str, Any]
"""Fields of a `Request`."""


class Recovery(OptionPolicy):
    async def shape(self, step: Step, request: Request) -> Request:
        if withheld := step[_WITHHELD]:
            request = replace(request, withheld=request.withheld.union(withheld))
        if request.guesses or not request.model:
            return request
        learned = _learned(step, request)
        if len(step.messages) >= learned.get("until", 0):
            return request
        model = request.model.forms[min(learned["form"], len(request.model.forms) - 1)]
        return replace(request, model=model, ceiling=learned.get("ceiling"))

    async def cure(
        self, step: Step, request: Request, shaped: Request, failure: Failure
    ) -> Request | None:
        if (kind := _kind_of(step, shaped, failure)) is None:
            return None
        if (changes := request.guesses.get(kind)) is None:
            # Each change starts from what was sent, which may have cured an earlier failure.
            sent = {"model": shaped.model, "ceiling": shaped.ceiling, "withheld": request.withheld}
            changes = [{**sent, **c} for c in await _changes(step, shaped, failure, kind)]
        if kind == "overflow":  # a cut may have gone far below its ceiling, and the next ones too
            changes = [c for c in changes if not shaped.tokens or c["ceiling"] < shaped.tokens]
        if not changes:
            return None
        guesses, unproven = {**request.guesses, kind: changes[1:]}, request.unproven
        may_pass = failure.category != "permanent" and failure.cause not in _CERTAIN
        if may_pass and not request.guesses:
            unproven = shaped
        return replace(request, guesses=guesses, unproven=unproven, **changes[0])

    async def on_accepted(self, step: Step, shaped: Request) -> None:
        if not shaped.guesses or not shaped.model:
            return
        if shaped.unproven and await _works_now(step, shaped.unproven):
            return  # the fault has passed, and the guess had no part in that
        step[_WITHHELD] = sorted(shaped.withheld - {NOTES, SUMMARY})
        learned = {"form": shaped.model.form}
        if ceiling := shaped.ceiling:
            is_new = ceiling != _learned(step, shaped).get("ceiling")
            if is_new and "overflow" not in shaped.guesses:
                # A cut goes well below its ceiling. Being wrong again would be slow, so this keeps
                # close to the size that is known to work.
                ceiling = max(shaped.tokens, (shaped.least_tokens + ceiling) // 2)
            learned["ceiling"] = ceiling
        if any(learned.values()):
            learned["until"] = 2 * len(step.messages) + _MESSAGES_FOR_A_GUESS
            step[_LEARNED] = {**step[_LEARNED], _subject(shaped): learned}


def withheld_in(step: Step) -> frozenset[str]:
    """The ids of the messages that this agent's provider must not be sent."""
    return frozenset(step[_WITHHELD])


def _subject(request: Request) -> str:
    """A model may refuse a structured response and take everything else."""
    assert request.model
    return request.model.author + (" (structured)" if request.response_format else "")


def _learned(step: Step, request: Request) -> Mapping[str, int]:
    assert request.model
    return step[_LEARNED].get(_subject(request)) or step[_LEARNED].get(request.model.author, {})


async def _works_now(step: Step, request: Request) -> bool:
    """Send it once more, unseen, and throw the reply away."""
    assert request.model
    attempt = Attempt(step, request.model, "recovery")
    deadline = Retries.for_model(step.spec.error_handling).deadline
    with suppress(Exception):
        messages = await request.messages(step)
        reply = await attempt.send(request.runnable(), messages, deadline, stream=False)
        if request.response_format:
            return reply is not None
        return attempt.settle(reply, step.spec.tools_by_name, may_call=request.may_call)[1] is None
    return False


def _kind_of(step: Step, shaped: Request, failure: Failure) -> str | None:
    """Which list of changes suits this failure. Most passing failures have none.

    A request is `refused` if the status blames it. An `unexplained` failure is seldom its fault.
    """
    cause, handles_errors = failure.cause, step.spec.error_handling is not None
    if cause == "shape" or (cause == "overflow" and (handles_errors or shaped.tokens)):
        return cause
    if not handles_errors:
        return None
    if cause in ("moderation", "filtered"):
        return cause
    if cause is None and failure.category == "permanent":
        return "unexplained" if failure.status in (403, 404, 405, 407, 501) else "refused"
    if cause == "unusable_reply":
        return "shape" if failure.final and shaped.response_format else None
    # What goes on through every retry may be this request's fault after all. But it is more likely
    # an outage, so a fallback model has its turn first.
    has_fallback = step[MODEL] < len(step.spec.fallback_models)
    if not failure.final or has_fallback or cause in ("key", "quota"):
        return None
    if failure.category == "rate_limit":
        return "unexplained" if "too large" in failure.message.lower() else None
    if failure.category == "timeout" or failure.status in _OVERLOADS:
        return None
    return "refused" if failure.status == 500 else "unexplained"


async def _changes(step: Step, shaped: Request, failure: Failure, kind: str) -> list[Change]:
    """What to try, in order. The likeliest and the least costly to the user come first."""
    history = list(map(shaped.sendable, repair_history(shaped.history)))
    ours = [NOTES] * bool(step[GUIDANCE]) + [SUMMARY] * shaped.has_summary

    def without(*guesses: set[str]) -> list[Change]:
        return [{"withheld": shaped.withheld | ids} for ids in guesses if ids - shaped.withheld]

    if kind == "moderation":
        return without(*suspects(history, ours))
    if kind == "filtered":
        return without(filtered_turns(history))
    if kind == "shape":
        return await _plainer(step, shaped)
    smaller = await _smaller(step, shaped, is_guess=kind != "overflow")
    if kind == "overflow":
        return smaller

    plainer, hints_at_size = await _plainer(step, shaped), _HINTS_AT_SIZE.search(failure.message)
    if kind == "unexplained":
        may_be_size = hints_at_size or failure.category != "permanent"
        without_images = plainer[:1] if _has_images(shaped) else []
        likely = [*without_images, *without(*likely_suspects(history, []))]
        return [*likely, *smaller] if may_be_size else likely
    transcript = [change for change in plainer if change["model"].profile.as_transcript]
    likely = [*plainer[: len(plainer) - len(transcript)], *without(*likely_suspects(history, ours))]
    changes = [*smaller, *likely] if hints_at_size else [*likely, *smaller]
    changes += transcript
    if plainer and smaller:
        changes.append({**plainer[-1], **smaller[-1]})
    if failure.category == "permanent":  # an outage must not cost one answer all its history
        results = earlier_turns(history, "tool")
        changes += without(results, results | earlier_turns(history, "human", "ai"))
    return changes


async def _plainer(step: Step, shaped: Request) -> list[Change]:
    """The profile's plainer forms, but for those in which this request would be the same."""
    assert shaped.model
    changes: list[Change] = []
    before = None
    for model in shaped.model.forms[shaped.model.form :]:
        request, profile = replace(shaped, model=model), model.profile
        how = (profile.hooks, _has_images(shaped) and profile.result_images)
        sent = (await request.messages(step), how, shaped.response_format and profile.structured)
        if before is not None and sent != before:
            changes.append({"model": model})
        before = sent
    return changes


def _has_images(request: Request) -> bool:
    return any(m.type == "tool" and attachments_in(m.content) for m in request.history)


async def _smaller(step: Step, shaped: Request, *, is_guess: bool) -> list[Change]:
    """Ceilings that shrink the part of the request that is not the prompt, tools or question."""
    known = _learned(step, shaped).get("ceiling", 0)
    if not shaped.tokens:  # no budget has measured it
        shaped = await shape(step, replace(shaped, ceiling=10**9, guesses={"measure": []}))
    least, history = shaped.least_tokens, shaped.tokens - shaped.least_tokens
    if is_guess:
        parts = [history // part for part in _GUESSED_SHRINKS if history // 2 >= _LEAST_HISTORY]
        ceilings = [least + max(part, _LEAST_HISTORY) for part in parts]
    else:
        ceilings = [*(least + history // part for part in _HALVINGS), least]
    if least < known < shaped.tokens:
        ceilings = [known, *(ceiling for ceiling in ceilings if ceiling < known)]
    return [{"ceiling": max(1, c)} for c in dict.fromkeys(ceilings) if c < shaped.tokens]
