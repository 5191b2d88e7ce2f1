"""Building a request, and changing it when the provider refuses it."""

from collections.abc import Sequence
from contextlib import suppress

from langchain_core.messages import BaseMessage, SystemMessage

from surefoot.loop.prompt import apply_prompt
from surefoot.loop.step import Step
from surefoot.loop.view import View
from surefoot.reliability.budget import Fit, TokenBudgetError, prompt_length
from surefoot.reliability.clipping import clip_text
from surefoot.reliability.errors import Cause
from surefoot.reliability.history import question_index
from surefoot.reliability.moderation import suspects
from surefoot.reliability.tokens import text_tokens, tokenizer, total_tokens
from surefoot.text import plain_text

_MOST_HALVINGS = 7


class Request:
    """The prompt, the view of the thread and, last of all, any notes from the loop to the model."""

    def __init__(
        self,
        step: Step,
        view: View,
        notes: Sequence[str] = (),
        schemas: str = "",
        briefing: Sequence[BaseMessage] = (),
    ) -> None:
        self._step = step
        self._view = view
        self._notes = notes
        self._schemas = schemas
        self._briefing = briefing
        self._withheld = set(view.withheld)
        self.restart()

    def restart(self) -> None:
        """Forget what one model made of this request, before it goes to another."""
        self.complaint: str | None = None
        self._view.withheld = set(self._withheld)
        self._suspects: list[set[str]] | None = None
        self._notes_first = False
        self._halvings = self._floor = 0
        self._fit: Fit | None = None

    async def build(self, *, text_results: bool) -> list[BaseMessage]:
        text = "\n\n".join(filter(None, [*self._notes, self.complaint]))
        budget = self._step.policies.token_budget
        if budget is None:
            history = self._view.history(text_results=text_results)
            messages = [*await apply_prompt(self._step, history), *_as_note(text)]
        else:
            await tokenizer.prepare(self._step.runner)
            limit = min(budget.input_limit, self._step.turn.get("ceiling", budget.input_limit))
            note = _as_note(clip_text(text, max(200, limit // 3)))
            messages = await self._within(limit, note, text_results)
            if await self._view.summarize(limit):
                messages = await self._within(limit, note, text_results)
        self._view.save()
        asked = max(question_index(messages), prompt_length(messages))
        messages = [*messages[:asked], *self._briefing, *messages[asked:]]
        return _one_system_message(messages) if self._notes_first else messages

    def amend(self, cause: Cause | None) -> bool:
        """Change the request to cure `cause`, and say whether there was anything left to change."""
        if cause == "overflow":
            return self._shrink()
        if cause == "moderation" and self._step.policies.error_handling:
            if self._suspects is None:
                self._suspects = suspects(self._view.history())
            if self._suspects:
                self._view.withheld = self._withheld | self._suspects.pop(0)
                return True
        if cause == "system_position" and not self._notes_first:
            self._notes_first = True
            return True
        return False

    def _shrink(self) -> bool:
        last = self._fit
        if last is None or last.size <= self._floor:
            return False
        self._halvings += 1
        spare = (last.size - self._floor) // 2 if self._halvings < _MOST_HALVINGS else 0
        self._step.remember(ceiling=self._floor + spare)
        return True

    async def _within(
        self, limit: int, note: list[BaseMessage], text_results: bool
    ) -> list[BaseMessage]:
        budget, view = self._step.policies.token_budget, self._view
        assert budget
        history = view.history(text_results=text_results)
        prompted = await apply_prompt(self._step, history)
        # A prompt may be any function of the state, so its cost is measured, not assumed.
        system = prompted[: max(0, prompt_length(prompted) - prompt_length(history))]
        framing = max(0, total_tokens(prompted) - total_tokens([*system, *history]))
        overhead = framing + text_tokens(self._schemas) + total_tokens(self._briefing)
        offered = [*system, *history] if budget.preserve_system or not view.start else history

        # The question comes before a note, and a note before the summary.
        for summary, kept_note in ((view.summary, note), ([], note)):
            with suppress(TokenBudgetError):
                extra = total_tokens([*summary, *kept_note])
                self._fit = view.fit(offered, limit, overhead + extra)
                break
        else:
            summary, kept_note, extra = [], [], 0
            self._fit = view.fit(offered, limit, overhead)
        self._floor = self._fit.least - extra

        kept = self._fit.messages
        has_system = bool(system and kept) and kept[0] is system[0]
        kept = kept[len(system) :] if has_system else kept
        if summary or self._fit.cut or self._fit.clipped:
            opening = prompt_length(kept)
            prompted = await apply_prompt(self._step, [*kept[:opening], *summary, *kept[opening:]])
        return [*(prompted if has_system else prompted[len(system) :]), *kept_note]


def _as_note(text: str) -> list[BaseMessage]:
    return [SystemMessage(text)] if text else []


def _one_system_message(messages: list[BaseMessage]) -> list[BaseMessage]:
    """For providers that take a system message only at the start."""
    text = "\n\n".join(plain_text(m.content) for m in messages if m.type == "system")
    return [*_as_note(text), *(message for message in messages if message.type != "system")]
