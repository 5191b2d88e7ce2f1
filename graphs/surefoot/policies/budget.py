"""The token budget: requests show a window of the thread, which moves rarely and in large steps.

`reliability/budget.py` decides where to cut and mask. This policy remembers that, and summarizes
what is behind the cut. It also keeps a request under the `ceiling` that a provider's refusal has
taught. `recall.py` gives the model a way back to what is left out.
"""

from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import lru_cache, partial
from typing import Annotated, Literal, Self

from langchain_core.messages import BaseMessage, MessageLikeRepresentation
from langchain_core.runnables import Runnable
from pydantic import Field, model_validator

from surefoot.common.computing import Computation
from surefoot.loop.events import TrimEvent
from surefoot.loop.request import Request, apply_prompt, as_note
from surefoot.loop.state import ThreadValue, TurnValue
from surefoot.loop.step import Step
from surefoot.policies.option import Chosen, Option, OptionPolicy, as_json, read_feature, setting
from surefoot.policies.recall import has_lone_recall, recall_in, without_lone_recall
from surefoot.policies.side_call import SideCall
from surefoot.reliability.budget import TokenBudgetError, Trimming, fit, prompt_length, window
from surefoot.reliability.clipping import clip_text
from surefoot.reliability.config import FeatureConfig, SideModel
from surefoot.reliability.history import current_turn, repair_history
from surefoot.reliability.masking import masked
from surefoot.reliability.moderation import SUMMARY, WITHHELD
from surefoot.reliability.notices import dropped_notice
from surefoot.reliability.summary import (
    fingerprint,
    summary_limit,
    summary_message,
    summary_request,
)
from surefoot.reliability.tokens import (
    ToolLike,
    count_tokens,
    message_tokens,
    text_tokens,
    tokenizer,
    total_tokens,
)

DEFAULT_BUDGET = 64_000  # wherever the features are on by default
_UNBUDGETED_SIDE_CALL = 16_000
_RECENT_UNDER_A_CEILING = 20  # messages of this turn, which are clipped rather than dropped
_LABEL_TOKENS = 20  # what a profile may add for a message, the context or the note
_SUMMARY_CALLS = 4  # for one request; a longer backlog waits for the next

TASK = TurnValue("task", "")  # trimming may remove a handoff's task, so it is then sent again
_CEILING = TurnValue("ceiling", 0)  # that of the last accepted request, which side calls keep to
_SUMMARY_FAILED = TurnValue("summary_failed", False)
# The window outlasts a turn, as the provider's prefix cache does.
_START = ThreadValue("start", "")  # the id of its first message
_MASKED = ThreadValue("masked", "")  # the id of the first message after the stubs
_START_LIMIT = ThreadValue("limit", 0)  # the budget for which those two were chosen
_SUMMARY = ThreadValue("summary", "")
_SUMMARIZED = ThreadValue("summarized", "")  # the id of the first message that it does not cover
_COVERED = ThreadValue("covered", "")  # the fingerprint of those that it does


class TokenBudgetConfig(FeatureConfig):
    """Keeps each request within a number of tokens. The thread keeps everything."""

    max_tokens: int = Field(
        default=8000,
        ge=1,
        le=10_000_000,
        description="The most tokens for one request and its reply together.",
    )
    reserve_for_output: int = Field(
        default=1000,
        ge=0,
        le=10_000_000,
        description="The part of max_tokens that is left free for the reply, which it does not "
        "limit. Unless you set it, it takes at most half.",
    )
    strategy: Literal["mask", "trim_oldest", "trim_middle", "summarize"] = Field(
        default="trim_oldest",
        description="Replace old tool results with one-line stubs before any message is dropped; "
        "drop the oldest messages; drop those after the opening question and its answer; or "
        "replace the oldest with a summary.",
    )
    preserve_system: bool = Field(
        default=True,
        description="Keep system messages. If false they go like any old message, the prompt too.",
    )
    preserve_recent: int = Field(
        default=2,
        ge=0,
        le=1000,
        description="How many of the latest messages are clipped, rather than dropped, to fit.",
    )
    count_system: bool = Field(
        default=True, description="Count the system prompt toward the budget."
    )
    model: SideModel = None
    recall: bool = Field(
        default=False,
        description="Give the model a tool, recall, that searches and reads whatever was clipped, "
        "masked or dropped.",
    )

    @property
    def input_limit(self) -> int:
        if "reserve_for_output" not in self.model_fields_set:
            return self.max_tokens - min(self.reserve_for_output, self.max_tokens // 2)
        return self.max_tokens - self.reserve_for_output

    @model_validator(mode="after")
    def _leaves_room(self) -> Self:
        if self.input_limit <= 0:
            raise ValueError(
                f"reserve_for_output ({self.reserve_for_output}) must be less than "
                f"max_tokens ({self.max_tokens})"
            )
        return self


_UNLIMITED = TokenBudgetConfig(max_tokens=10_000_000)


def _read(given: object) -> FeatureConfig | None:
    is_number = isinstance(given, int | float) and not isinstance(given, bool)
    fields = {"max_tokens": given} if is_number else given
    return read_feature(TokenBudgetConfig, fields, also="a number of tokens, ")


TOKEN_BUDGET = Option(
    _read,
    Annotated[
        bool | Annotated[int, Field(ge=1, le=10_000_000)] | TokenBudgetConfig,
        as_json(_read),
        setting(
            True, "Keep each request within a number of tokens. The graph has a default.", "agent"
        ),
    ],
    on=DEFAULT_BUDGET,
)


def fit_to_budget(
    messages: Iterable[MessageLikeRepresentation],
    config: TokenBudgetConfig | int | None = None,
    tools: Sequence[ToolLike] = (),
) -> list[BaseMessage]:
    """The conversation, repaired and then trimmed and clipped to fit beside the tools' schemas.

    It makes no model call and adds no tool, so `summarize` acts as `trim_oldest`, and `recall` has
    no effect. It raises a `ValueError` that gives both sizes if the last question cannot fit.
    """
    if not isinstance(config, TokenBudgetConfig):
        config = TokenBudgetConfig() if config is None else TokenBudgetConfig(max_tokens=config)
    overhead, repaired = count_tokens([], tools), repair_history(messages)
    return fit(
        repaired,
        _trimming(config),
        config.input_limit,
        overhead,
        prompt_size=prompt_length(repaired),
        as_stubs=partial(masked, repaired) if config.strategy == "mask" else None,
    ).messages


@dataclass(frozen=True)
class Budget(OptionPolicy):
    config: TokenBudgetConfig | None
    """Without one, a request is left alone unless it has a ceiling."""

    @classmethod
    def chosen(cls, options: Chosen) -> Self:
        config, reply = options["token_budget"], options["max_output_tokens"]
        if config and reply and reply > config.max_tokens - config.input_limit:
            if reply >= config.max_tokens:
                raise ValueError(
                    f"max_output_tokens ({reply}) must be less than token_budget "
                    f"({config.max_tokens}), which holds a request and its reply together"
                )
            config = config.model_copy(update={"reserve_for_output": reply})
        return cls(config)

    def limit_under(self, ceiling: int | None) -> int | None:
        limits = (self.config.input_limit if self.config else None, ceiling)
        return min(filter(None, limits), default=None)

    async def shape(self, step: Step, request: Request) -> Request:
        if (limit := self.limit_under(request.ceiling)) is None:
            return request
        await tokenizer.prepare(step.runner)
        view = _Window(step, request, self.config or _UNLIMITED, limit)
        try:
            shaped = await view.fitted()
        except TokenBudgetError:
            if has_lone_recall(step, request):
                return await self.shape(step, without_lone_recall(step, request))
            if request.ceiling is None:
                raise
            # A ceiling is only an estimate, so the provider gets to judge a longer question.
            return await self.shape(step, replace(request, ceiling=None))
        if not request.guesses and await view.summarize():
            shaped = await view.fitted()
        at_most = shaped.tokens + _LABEL_TOKENS * (len(shaped.composed or ()) + 3)
        if at_most > limit and shaped.model and shaped.profile.notes != "system":
            # Such a profile adds labels and fillers, which matter to a request near its limit.
            given = {id(m): m for m in (*(shaped.composed or ()), *shaped.context)}
            new = [m for m in await shaped.messages(step) if not given.pop(id(m), None)]
            added = total_tokens(new) - total_tokens([*given.values(), *as_note(shaped.note)])
            if shaped.tokens + added > limit:
                with suppress(TokenBudgetError):
                    shaped = await view.fitted(added)
        if not request.guesses:  # a guess may be wrong, so the thread keeps nothing of its cut
            view.save()
        # An agent with no tools of its own gets `recall` only once there is something to recall.
        return without_lone_recall(step, shaped) if view.is_whole else shaped

    async def on_accepted(self, step: Step, shaped: Request) -> None:
        step[_CEILING] = shaped.ceiling or 0
        if SUMMARY in shaped.withheld and step[_SUMMARY]:
            step[_SUMMARY] = WITHHELD  # the provider refuses it, so the next one starts afresh


def side_call_limit(step: Step) -> int:
    """The tokens that a policy's own request may take."""
    budget = step.spec.policy(Budget)
    return (budget and budget.limit_under(step[_CEILING])) or _UNBUDGETED_SIDE_CALL


class _Window:
    """The thread's window, as one request moves it. A history from a hook is only trimmed."""

    def __init__(self, step: Step, request: Request, config: TokenBudgetConfig, limit: int) -> None:
        self._step = step
        self._request = request
        self._config = config
        self._limit = limit
        self._rules = _trimming(config, recall_in(step, request))
        self._start = self._masked = self._summarized = 0
        self._summary = ""
        self._view = 0, request.history
        self.is_whole = True
        # The stored window holds, unless its messages are gone or the budget has grown.
        start, summarized = self._find(step[_START]), self._find(step[_SUMMARIZED])
        if start and summarized and config.strategy == "summarize":
            self._start, self._summarized, self._summary = start, summarized, step[_SUMMARY]
            # A summary must not outlive a message that was removed or edited, so it is written
            # again. So is one of version 0.1.0, which has no fingerprint.
            if step[_COVERED] != fingerprint(request.history[:summarized]):
                self._summarized, self._summary = 0, ""
        elif config.input_limit <= step[_START_LIMIT]:
            self._start = start
            self._masked = self._find(step[_MASKED]) if config.strategy == "mask" else 0
        if self._summary and SUMMARY in request.withheld:
            self._summary = WITHHELD

    async def fitted(self, overhead: int = 0) -> Request:
        step, request, rules = self._step, self._request, self._rules
        history = self._shown(self._masked)
        if request.ceiling:  # it can be very low, and a call that vanished would be made again
            recent = min(len(current_turn(history)), _RECENT_UNDER_A_CEILING)
            rules = rules._replace(preserve_recent=max(rules.preserve_recent, recent))
        composed = await apply_prompt(step, request.prompt, history)
        # A prompt may be any function of the state, so its cost is measured, not assumed.
        system = composed[: max(0, prompt_length(composed) - prompt_length(history))]
        task = as_note(step[TASK])
        overhead += text_tokens(request.sent_schemas) + total_tokens([*request.context, *task])
        if isinstance(request.prompt, Runnable):
            overhead += max(0, total_tokens(composed) - total_tokens([*system, *history]))
        prompt = system if rules.preserve_system or not self._start else []
        messages = [*prompt, *history]

        def as_stubs() -> list[BaseMessage]:
            return [*prompt, *self._shown(len(request.history))]

        # These stand for the messages that were dropped. Room for the notice is always kept.
        summary: list[BaseMessage] = [summary_message(self._summary)] if self._summary else []
        earlier = [*summary, *_notice(rules.recall)]
        note = clip_text(request.note, max(200, self._limit // 3))
        while True:
            extra = total_tokens([*earlier, *as_note(note)])
            try:
                fitting = partial(
                    fit,
                    messages,
                    rules,
                    self._limit,
                    overhead + extra,
                    prompt_size=len(prompt),
                    as_stubs=as_stubs if self._config.strategy == "mask" else None,
                    count=lambda listed: sum(step.read_once(_sizes, listed)),
                )
                fitted = await Computation(step.runner).run(fitting)  # counting may take long
                break
            except TokenBudgetError:  # the question leaves no room for them, or then for the note
                if not extra:
                    raise
                earlier, note = earlier[1:], note if earlier else ""

        tokens, dropped = fitted.size, len(messages) - len(fitted.messages)
        if not (self._start or dropped):
            tokens, extra = tokens - total_tokens(earlier), extra - total_tokens(earlier)
            earlier = []
        if fitted.cut:
            self._start = max(self._start, self._find(messages[fitted.cut].id))
        if fitted.masked:
            self._masked = max(self._masked, self._find(messages[fitted.masked].id))
        if is_changed := fitted.cut or fitted.masked or fitted.clipped:
            step.emit(
                TrimEvent(
                    type="trim",
                    strategy=self._config.strategy,
                    dropped=dropped,
                    clipped=fitted.clipped,
                    tokens=tokens,
                    limit=self._limit,
                )
            )
        self.is_whole = not (self._start or self._masked or is_changed)
        has_system = bool(system and fitted.messages) and fitted.messages[0] is system[0]
        if earlier or is_changed:
            kept = fitted.messages[len(system) :] if has_system else fitted.messages
            opening = prompt_length(kept)
            kept = [*kept[:opening], *earlier, *kept[opening:]]
            composed = await apply_prompt(step, request.prompt, kept)
        return replace(
            request,
            history=self._in_view(),
            composed=composed if has_system else composed[len(system) :],
            context=(*request.context, *task) if self._start else request.context,
            guidance=None,
            complaint=None,
            notes=(note,),
            has_summary=bool(self._summary),
            tokens=tokens,
            least_tokens=fitted.least - extra,
        )

    async def summarize(self) -> bool:
        """Fold what has left the window into the summary, and say whether that changed it.

        After a failure the backlog stays as it is, and the next turn takes it up again.
        """
        step, before = self._step, self._summary
        for _ in range(_SUMMARY_CALLS if self._config.strategy == "summarize" else 0):
            if self._summarized >= self._start or step[_SUMMARY_FAILED]:
                break
            backlog = list(
                map(self._request.sendable, self._request.history[self._summarized : self._start])
            )
            writing = partial(summary_request, self._summary, backlog, self._limit)
            request, taken = await Computation(step.runner).run(writing)
            with SideCall(step, "summary", self._config.model) as call:
                self._summary = clip_text(await call.ask(request), summary_limit(self._limit))
                self._summarized += taken
            step[_SUMMARY_FAILED] = call.failed
        return self._summary != before

    def save(self) -> None:
        step, thread, start = self._step, self._request.history, self._start
        if self._request.of_thread:
            step[_START] = (thread[start].id or "") if start else ""
            step[_MASKED] = (thread[self._masked].id or "") if self._masked else ""
            step[_START_LIMIT] = self._config.input_limit if start or self._masked else 0
            step[_SUMMARY] = self._summary
            step[_SUMMARIZED] = (thread[self._summarized].id or "") if self._summary else ""
            step[_COVERED] = fingerprint(thread[: self._summarized]) if self._summary else ""

    def _in_view(self) -> Sequence[BaseMessage]:
        if self._view[0] != self._start:  # it takes a pass over all that is behind the cut
            self._view = self._start, window(self._request.history, self._start, self._rules)
        return self._view[1]

    def _shown(self, stubs_end: int) -> list[BaseMessage]:
        """The window as the agent sees it, with stubs up to that place in the thread."""
        view = self._in_view()
        if stubs_end > self._start:
            end = len(view) - (len(self._request.history) - stubs_end)
            view = [*masked(view[:end], self._rules.recall), *view[end:]]
        return replace(self._request, history=view).shown(self._step)

    def _find(self, message_id: str | None) -> int:
        """The place of a message in the thread, or 0 if it is not there."""
        thread = self._request.history
        places = range(len(thread) - 1, -1, -1) if message_id and self._request.of_thread else ()
        return next((at for at in places if thread[at].id == message_id), 0)


def _sizes(messages: Sequence[BaseMessage]) -> list[int]:
    return list(map(message_tokens, messages))


@lru_cache(maxsize=8)
def _notice(recall: str) -> tuple[BaseMessage, ...]:
    return as_note(dropped_notice(recall))


def _trimming(config: TokenBudgetConfig, recall: str = "") -> Trimming:
    return Trimming(
        preserve_system=config.preserve_system,
        preserve_opening=config.strategy == "trim_middle",
        preserve_recent=config.preserve_recent,
        count_system=config.count_system,
        max_tokens=config.max_tokens,
        recall=recall,
    )
