"""One request to the model, as the policies shape it, and the messages that it becomes."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Self

from langchain_core.messages import BaseMessage, HumanMessage, SystemMessage, convert_to_messages
from langchain_core.prompt_values import PromptValue
from langchain_core.runnables import Runnable

from surefoot.common.schemas import with_values
from surefoot.common.text import plain_text, storable
from surefoot.loop.spec import Prompt
from surefoot.loop.step import Step
from surefoot.providers import AnyRunnable, PreparedModel
from surefoot.providers.known import UNKNOWN
from surefoot.providers.profile import Profile
from surefoot.providers.structured import ResponseFormat
from surefoot.providers.wire import for_provider
from surefoot.reliability.budget import prompt_length
from surefoot.reliability.errors import Failure
from surefoot.reliability.history import question_index, repair_history, without_postscript
from surefoot.reliability.moderation import NOTES, withhold


@dataclass(frozen=True)
class Request:
    """It is sent as the prompt, the history with `context` before its question, and one note."""

    history: Sequence[BaseMessage]
    prompt: Prompt
    schemas: str
    """The tools' schemas as text, which is empty if the agent has none."""
    model: PreparedModel | None = None
    """It is `None` only while a `pre_model_hook` is shown the history."""
    of_thread: bool = True
    """The history is the thread's, and not one that a hook wrote for this request alone."""
    response_format: ResponseFormat | None = None
    is_last: bool = False
    context: tuple[BaseMessage, ...] = ()
    guidance: str | None = None
    """The note opens with this. It may quote the model, so a content filter may refuse it."""
    notes: tuple[str, ...] = ()
    complaint: str | None = None

    # What a cure changes. Nothing of a guess is kept unless a usable reply comes.
    ceiling: int | None = None
    """The most tokens that it may take."""
    withheld: frozenset[str] = frozenset()
    guesses: Mapping[str, Sequence[Mapping[str, Any]]] = field(default_factory=dict)
    """For each kind of failure that it has met, the changes that are still to be tried."""
    unproven: "Request | None" = None
    """The request that the guesses began from, if its failure may have been a passing one."""

    # The last policy may measure the request. For that it composes it, which is then not redone.
    composed: list[BaseMessage] | None = None
    has_summary: bool = False
    tokens: int = 0
    least_tokens: int = 0

    @property
    def profile(self) -> Profile:
        return self.model.profile if self.model else UNKNOWN

    @property
    def may_call(self) -> bool:
        return bool(self.schemas) and not self.is_last

    @property
    def sent_schemas(self) -> str:
        """A last call still carries the tools, if the provider has a way to forbid calling them."""
        return "" if self.is_last and not self.profile.no_calls else self.schemas

    @property
    def note(self) -> str:
        guidance = None if NOTES in self.withheld else self.guidance
        return "\n\n".join(filter(None, [guidance, *self.notes, self.complaint]))

    def last_call(self, note: str) -> Self:
        return replace(self, is_last=True, notes=(*self.notes, note))

    def after(self, failure: Failure) -> Self:
        """The request for the next attempt, which tells the model if its reply was at fault."""
        if failure.cause not in ("unusable_reply", "cut_short", "aborted"):
            return self
        complaint = f"Your last reply was discarded. {failure.message} Try again."
        return replace(self, complaint=complaint)

    def runnable(self) -> AnyRunnable:
        assert self.model
        if self.response_format:
            return self.response_format.ask_of(self.model)
        return self.model.runnable(may_call=not self.is_last)

    def sendable(self, message: BaseMessage) -> BaseMessage:
        if message.id in self.withheld:
            return withhold(message)
        if message.type == "ai":
            message = without_postscript(message)
        content = message.content
        is_blocks = message.type == "tool" and not isinstance(content, str)
        if is_blocks and self.profile.result_images == "text":
            content = plain_text(content)
        if (content := storable(content)) == message.content:
            return message
        return message.model_copy(update={"content": content})

    def shown(self, step: Step) -> list[BaseMessage]:
        """The history, repaired, and as this agent may see it."""
        history = list(map(self.sendable, repair_history(self.history)))
        return step.spec.perspective(history) if step.spec.perspective else history

    async def messages(self, step: Step) -> list[BaseMessage]:
        messages = self.composed or await apply_prompt(step, self.prompt, self.shown(step))
        asked = max(question_index(messages), prompt_length(messages))
        messages = [*messages[:asked], *self.context, *messages[asked:]]
        if step.spec.perspective:
            messages = [HumanMessage(m.content) if m.type == "chat" else m for m in messages]
        assert self.model
        note, has_tools = self.note, bool(self.sent_schemas)
        if self.response_format:
            note = "\n\n".join(filter(None, [self.response_format.note(self.profile), note]))
        return for_provider(messages, note, self.profile, self.model.author, has_tools=has_tools)


async def apply_prompt(step: Step, prompt: Prompt, history: list[BaseMessage]) -> list[BaseMessage]:
    if not isinstance(prompt, Runnable):
        return [prompt, *history] if prompt else history
    value = await step.invoke(prompt, with_values(step.state, messages=list(history)))
    if isinstance(value, PromptValue):
        return value.to_messages()
    return [HumanMessage(value)] if isinstance(value, str) else convert_to_messages(value)


def as_note(text: str) -> tuple[BaseMessage, ...]:
    return (SystemMessage(text),) if text else ()
