"""Recovery: changing a request that a provider refuses, and remembering what worked.

Where the cause is known, such as overflow, only the matching change is tried. Where it is not, the
request is made plainer and smaller in a few steps. Deadlines, retries and fallback models are the
loop's own work, but their options are here.
"""

import re
from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import partial
from typing import Annotated, Any

from surefoot.common.text import attachments_in
from surefoot.loop.request import Request
from surefoot.loop.state import GUIDANCE, ThreadValue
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
from surefoot.reliability.retry import ErrorHandlingConfig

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
# worked by chance, so the ceiling holds only `until` the thread has that many messages.
_LEARNED = ThreadValue[Mapping[str, Mapping[str, int]]]("learned", {})
_MESSAGES_UNDER_A_CEILING = 40  # on top of twice the thread's length

# Parts of the history's tokens to try. A guess takes larger steps, and leaves something of it.
_HALVINGS = (2, 4, 8, 16, 32, 64)
_GUESSED_SHRINKS = (2, 4, 16, 64)
_LEAST_HISTORY = 250
_HINTS_AT_SIZE = re.compile(r"length|too (long|large|big|many)|token|size|exceed", re.IGNORECASE)
_NOT_ABOUT_THE_REQUEST = (403, 404, 405, 407, 429, 501)

Change = Mapping[str, Any]
"""Fields of a `Request`."""


class Recovery(OptionPolicy):
    async def shape(self, step: Step, request: Request) -> Request:
        if withheld := step[_WITHHELD]:
            request = replace(request, withheld=request.withheld.union(withheld))
        if request.guesses or not request.model:
            return request
        if not (learned := step[_LEARNED].get(request.model.author)):
            return request
        forms, holds = request.model.forms, len(step.messages) < learned.get("until", 0)
        model = forms[min(learned.get("form", 0), len(forms) - 1)]
        return replace(request, model=model, ceiling=learned["ceiling"] if holds else None)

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
        return replace(request, guesses={**request.guesses, kind: changes[1:]}, **changes[0])

    def on_accepted(self, step: Step, shaped: Request) -> None:
        if not shaped.guesses or not shaped.model:
            return
        step[_WITHHELD] = sorted(shaped.withheld - {NOTES, SUMMARY})
        author = shaped.model.author
        learned = {**step[_LEARNED].get(author, {}), "form": shaped.model.form}
        if (ceiling := shaped.ceiling) and ceiling != learned.get("ceiling"):
            if "overflow" not in shaped.guesses:
                # A cut goes well below its ceiling. Being wrong again would be slow, so this keeps
                # close to the size that is known to work.
                ceiling = max(shaped.tokens, (shaped.least_tokens + ceiling) // 2)
            learned["ceiling"] = ceiling
        if ceiling:
            learned["until"] = 2 * len(step.messages) + _MESSAGES_UNDER_A_CEILING
        if any(learned.values()):
            step[_LEARNED] = {**step[_LEARNED], author: learned}


def _kind_of(step: Step, shaped: Request, failure: Failure) -> str | None:
    """Which list of changes suits this failure. Most passing failures have none."""
    cause, handles_errors = failure.cause, step.spec.error_handling is not None
    if cause == "shape" or (cause == "overflow" and (handles_errors or shaped.tokens)):
        return cause
    if not handles_errors:
        return None
    if cause in ("moderation", "filtered"):
        return cause
    if cause is None and failure.category == "permanent":
        return None if failure.status in _NOT_ABOUT_THE_REQUEST else "refused"
    # What goes on through every retry may be this request's fault after all.
    if not failure.final:
        return None
    if cause is None and failure.status == 500:
        return "refused"
    if cause == "unusable_reply" and shaped.response_format:
        return "shape"
    return "cut_short" if cause in ("cut_short", "aborted") else None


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
    if kind != "refused":
        return smaller

    plainer = await _plainer(step, shaped)
    transcript = [change for change in plainer if change["model"].profile.as_transcript]
    likely = [*plainer[: len(plainer) - len(transcript)], *without(*likely_suspects(history, ours))]
    changes = [*smaller, *likely] if _HINTS_AT_SIZE.search(failure.message) else [*likely, *smaller]
    changes += transcript
    if plainer and smaller:
        changes.append({**plainer[-1], **smaller[-1]})
    if failure.category == "permanent":  # an outage that ends just now must not cost the history
        results = earlier_turns(history, "tool")
        changes += without(results, results | earlier_turns(history, "human", "ai"))
    return changes


async def _plainer(step: Step, shaped: Request) -> list[Change]:
    """The profile's plainer forms, but for those in which this request would be the same."""
    assert shaped.model
    changes: list[Change] = []
    has_attachments = any(m.type == "tool" and attachments_in(m.content) for m in shaped.history)
    before = None
    for model in shaped.model.forms[shaped.model.form :]:
        request, profile = replace(shaped, model=model), model.profile
        how = (profile.hooks, has_attachments and profile.result_images)
        sent = (await request.messages(step), how, shaped.response_format and profile.structured)
        if before is not None and sent != before:
            changes.append({"model": model})
        before = sent
    return changes


async def _smaller(step: Step, shaped: Request, *, is_guess: bool) -> list[Change]:
    """Ceilings that shrink the part of the request that is not the prompt, tools or question."""
    assert shaped.model
    known = step[_LEARNED].get(shaped.model.author, {}).get("ceiling", 0)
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
