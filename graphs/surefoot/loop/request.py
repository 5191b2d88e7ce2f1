"""Building a request, and changing it when the provider refuses it."""

from collections.abc import Sequence
from contextlib import suppress

from langchain_core.messages import BaseMessage, HumanMessage, SystemMessage
from langchain_core.runnables import Runnable

from surefoot.common.text import plain_text
from surefoot.loop.prompt import apply_prompt
from surefoot.loop.step import Step
from surefoot.loop.view import View
from surefoot.reliability.budget import Fit, TokenBudgetError, prompt_length
from surefoot.reliability.clipping import clip_text
from surefoot.reliability.errors import Failure
from surefoot.reliability.history import question_index
from surefoot.reliability.moderation import NOTES, SUMMARY, attachment_suspects, suspects
from surefoot.reliability.tokens import text_tokens, tokenizer, total_tokens

_MOST_HALVINGS = 7


class Request:
    """The prompt, the view of the thread and, last of all, any notes from the loop to the model."""

    def __init__(
        self, step: Step, view: View, schemas: str = "", briefing: Sequence[BaseMessage] = ()
    ) -> None:
        self.schemas = schemas
        self.guidance: str | None = None
        self.instruction: str | None = None
        self._step = step
        self._view = view
        self._briefing = briefing
        self._task = _as_note(step.turn.get("task", ""))  # repeated once a cut may have taken it
        self._withheld = set(view.withheld)
        self.restart()

    def restart(self) -> None:
        """Forget what one model made of this request, before it goes to another."""
        self.complaint: str | None = None
        self._view.withheld = set(self._withheld)
        self._suspects: list[set[str]] | None = None
        self._notes_first = self._text_results = False
        self._halvings = self._size = self._floor = 0

    async def build(self, *, text_results: bool) -> list[BaseMessage]:
        self._text_results = text_results
        guidance = None if NOTES in self._view.withheld else self.guidance
        notes = "\n\n".join(filter(None, [guidance, self.instruction, self.complaint]))
        limit = self._step.input_limit
        if limit is None:
            messages = [*await apply_prompt(self._step, self._history()), *_as_note(notes)]
        else:
            await tokenizer.prepare(self._step.runner)
            note = _as_note(clip_text(notes, max(200, limit // 3)))
            messages = await self._within(limit, note)
            if await self._view.summarize(limit):
                messages = await self._within(limit, note)
        self._view.save()
        task = self._task if self._view.start else []
        asked = max(question_index(messages), prompt_length(messages))
        messages = [*messages[:asked], *self._briefing, *task, *messages[asked:]]
        if self._step.spec.perspective:
            messages = [HumanMessage(m.content) if m.type == "chat" else m for m in messages]
        return _one_system_message(messages) if self._notes_first else messages

    async def amend(self, failure: Failure) -> bool:
        """Change the request to cure a refusal, and say whether there was anything to change."""
        recovers = self._step.policies.error_handling is not None
        if failure.cause == "overflow":
            return (recovers or self._step.budget is not None) and await self._shrink()
        if failure.cause == "system_position":
            changed, self._notes_first = not self._notes_first, True
            return changed
        if recovers and (failure.cause == "moderation" or failure.status in (400, 422)):
            return self._withhold_more(moderated=failure.cause == "moderation")
        return False

    def _history(self) -> list[BaseMessage]:
        history = self._view.history(text_results=self._text_results)
        return self._step.spec.perspective(history) if self._step.spec.perspective else history

    def _withhold_more(self, *, moderated: bool) -> bool:
        if self._suspects is None:
            history = self._view.history()
            ours = [
                name
                for name, used in ((NOTES, self.guidance), (SUMMARY, self._view.summary))
                if used
            ]
            self._suspects = suspects(history, ours) if moderated else attachment_suspects(history)
        if not self._suspects:
            return False
        self._view.withheld = self._withheld | self._suspects.pop(0)
        return True

    async def _shrink(self) -> bool:
        """Halve the part of the request that is not the prompt, the tools or the question."""
        if self._step.budget is None:
            self._step.remember(ceiling=10**9)  # this brings in a budget, to measure the request by
            await self.build(text_results=self._text_results)
        if self._size <= self._floor:
            return False
        self._halvings += 1
        spare = (self._size - self._floor) // 2 if self._halvings < _MOST_HALVINGS else 0
        self._step.remember(ceiling=self._floor + spare)
        return True

    async def _within(self, limit: int, note: list[BaseMessage]) -> list[BaseMessage]:
        history = self._history()
        prompted = await apply_prompt(self._step, history)
        # A prompt may be any function of the state, so its cost is measured, not assumed.
        system = prompted[: max(0, prompt_length(prompted) - prompt_length(history))]
        framing = 0
        if isinstance(self._step.spec.prompt, Runnable):
            framing = max(0, total_tokens(prompted) - total_tokens([*system, *history]))
        overhead = (
            framing + text_tokens(self.schemas) + total_tokens([*self._briefing, *self._task])
        )

        fitted, summary, note = self._fit(system, history, limit, overhead, note)
        has_system = bool(system and fitted.messages) and fitted.messages[0] is system[0]
        if summary or fitted.cut or fitted.clipped:
            kept = fitted.messages[len(system) :] if has_system else fitted.messages
            opening = prompt_length(kept)
            prompted = await apply_prompt(self._step, [*kept[:opening], *summary, *kept[opening:]])
        return [*(prompted if has_system else prompted[len(system) :]), *note]

    def _fit(
        self,
        system: list[BaseMessage],
        history: list[BaseMessage],
        limit: int,
        overhead: int,
        note: list[BaseMessage],
    ) -> tuple[Fit, list[BaseMessage], list[BaseMessage]]:
        """The fit, with the summary and the note if the question leaves room for them."""
        for summary, kept_note in ((self._view.summary, note), ([], note)):
            with suppress(TokenBudgetError):
                extra = total_tokens([*summary, *kept_note])
                fitted = self._view.fit(system, history, limit, overhead + extra)
                break
        else:
            summary, kept_note, extra = [], [], 0
            fitted = self._view.fit(system, history, limit, overhead)
        self._size, self._floor = fitted.size, fitted.least - extra
        return fitted, summary, kept_note


def _as_note(text: str) -> list[BaseMessage]:
    return [SystemMessage(text)] if text else []


def _one_system_message(messages: list[BaseMessage]) -> list[BaseMessage]:
    """For providers that take a system message only at the start."""
    text = "\n\n".join(plain_text(m.content) for m in messages if m.type == "system")
    return [*_as_note(text), *(message for message in messages if message.type != "system")]
