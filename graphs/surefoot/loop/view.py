"""The part of a thread that requests show, kept within the token budget."""

from collections.abc import Sequence

from langchain_core.messages import BaseMessage

from surefoot.common.text import plain_text, storable
from surefoot.loop.additions import without_postscript
from surefoot.loop.events import TrimEvent
from surefoot.loop.side_call import SideCall
from surefoot.loop.state import WINDOW, Window, read
from surefoot.loop.step import Step
from surefoot.reliability.budget import Fit, TokenBudgetConfig, fit, window
from surefoot.reliability.clipping import clip_text
from surefoot.reliability.history import repair_history
from surefoot.reliability.moderation import NOTES, SUMMARY, WITHHELD, withhold
from surefoot.reliability.summary import summary_limit, summary_message, summary_request

_SUMMARY_CALLS = 4  # in one step; a longer backlog waits for the next


class View:
    """Moves the thread's stored `Window`. Given a hook's own `messages`, it only trims those."""

    def __init__(self, step: Step, messages: Sequence[BaseMessage] | None = None) -> None:
        self._step = step
        self._messages = step.messages if messages is None else messages
        self._of_thread = messages is None
        self._stored: Window = read(step.state, WINDOW, {}).get(step.spec.name or "", {})
        self._summary_calls = 0
        self.withheld = set(self._stored.get("withheld", ()))
        self.start = self._summarized = 0
        self._summary = ""
        if self._budget and self._of_thread:
            self._restore(self._budget)

    @property
    def _budget(self) -> TokenBudgetConfig | None:
        return self._step.budget

    @property
    def summary(self) -> list[BaseMessage]:
        return [summary_message(self._shown_summary)] if self._summary else []

    @property
    def _shown_summary(self) -> str:
        return WITHHELD if SUMMARY in self.withheld else self._summary

    def history(self, *, text_results: bool = False) -> list[BaseMessage]:
        """The messages in view, repaired."""
        messages = self._messages
        if self._budget and self.start:
            messages = window(messages, self.start, self._budget)
        return [self._sendable(message, text_results) for message in repair_history(messages)]

    def fit(
        self, prompt: list[BaseMessage], history: list[BaseMessage], limit: int, overhead: int
    ) -> Fit:
        """Fit the prompt and `history()`, and keep the cut for the requests to come."""
        assert self._budget
        if self.start and not self._budget.preserve_system:
            prompt = []
        messages = [*prompt, *history]
        fitted = fit(messages, self._budget, limit, overhead, prompt_size=len(prompt))
        if fitted.cut and self._of_thread:
            self.start = max(self.start, self._find(messages[fitted.cut].id) or 0)
        if fitted.cut or fitted.clipped:
            self._step.emit(
                TrimEvent(
                    type="trim",
                    strategy=self._budget.strategy,
                    dropped=len(messages) - len(fitted.messages),
                    clipped=fitted.clipped,
                    tokens=fitted.size,
                    limit=limit,
                )
            )
        return fitted

    async def summarize(self, limit: int) -> bool:
        """Fold what has left the view into the summary, and say whether that changed.

        After a failure the backlog stays as it is, and the next turn takes it up again.
        """
        step, before = self._step, self._summary
        if not self._budget or self._budget.strategy != "summarize":
            return False
        while self._summarized < self.start and self._summary_calls < _SUMMARY_CALLS:
            if step.turn.get("summary_failed"):
                break
            self._summary_calls += 1
            backlog = [
                self._sendable(m, True) for m in self._messages[self._summarized : self.start]
            ]
            request, taken = summary_request(self._summary, backlog, limit)
            with SideCall(step, "summary", self._budget.model) as call:
                self._summary = clip_text(await call.ask(request), summary_limit(limit))
                self._summarized += taken
            if call.failed:
                step.remember(summary_failed=True)
        return self._summary != before

    def save(self) -> None:
        stored = Window(**self._stored) if not (self._budget and self._of_thread) else Window()
        if self._budget and self.start:
            stored["start"] = self._messages[self.start].id or ""
            stored["limit"] = self._budget.input_limit
        if self._summary:
            stored["summary"] = self._shown_summary
            stored["summarized"] = self._messages[self._summarized].id or ""
        if withheld := self.withheld - {NOTES, SUMMARY}:
            stored["withheld"] = sorted(withheld)
        if stored != self._stored:
            windows = read(self._step.state, WINDOW, {})
            self._step.update[WINDOW] = {**windows, self._step.spec.name or "": stored}

    def _restore(self, budget: TokenBudgetConfig) -> None:
        """Take up the stored window, unless its messages are gone or the budget has grown."""
        start = self._find(self._stored.get("start"))
        summarized = self._find(self._stored.get("summarized"))
        if start and summarized and budget.strategy == "summarize":
            self.start, self._summarized, self._summary = start, summarized, self._stored["summary"]
        elif start and budget.input_limit <= self._stored["limit"]:
            self.start = start

    def _find(self, message_id: str | None) -> int | None:
        places = range(len(self._messages) - 1, -1, -1) if message_id else ()
        return next((at for at in places if self._messages[at].id == message_id), None)

    def _sendable(self, message: BaseMessage, text_results: bool) -> BaseMessage:
        if message.id in self.withheld:
            return withhold(message)
        message = without_postscript(message)
        as_text = text_results and message.type == "tool"
        content = storable(plain_text(message.content) if as_text else message.content)
        if content == message.content:
            return message
        return message.model_copy(update={"content": content})
