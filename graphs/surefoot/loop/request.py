"""One request to the model, as the policies shape it, and the messages that it becomes."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, Self

from langchain_core.messages import BaseMessage, HumanMessage, SystemMessage, convert_to_messages
from langchain_core.prompt_values import PromptValue
from langchain_core.runnables import Runnable

from surefoot.common.schemas import with_messages
from surefoot.common.text import plain_text, storable
from surefoot.loop.spec import Prompt
from surefoot.loop.step import Step
from surefoot.providers import AnyRunnable, PreparedModel, chat_model_in
from surefoot.reliability.budget import prompt_length
from surefoot.reliability.errors import Failure, UnusableReply
from surefoot.reliability.history import question_index, repair_history, without_postscript
from surefoot.reliability.moderation import NOTES, withhold

_NOT_IN_A_NAME = re.compile(r"[\s<|\\/>]")  # OpenAI refuses these in a message's name


@dataclass(frozen=True)
class ResponseFormat:
    schema: Any
    prompt: SystemMessage | None = None

    def checked(self, response: Any) -> Any:
        if response is None:
            raise UnusableReply("The reply did not have the structure that was asked for.")
        return response


@dataclass(frozen=True)
class Request:
    """It is sent as the prompt, the history with `context` before its question, and one note."""

    history: Sequence[BaseMessage]
    prompt: Prompt
    schemas: str
    """The tools' schemas as text, which is empty if no tool may be called."""
    of_thread: bool = True
    """The history is the thread's, and not one that a hook wrote for this request alone."""
    response_format: ResponseFormat | None = None
    is_last: bool = False
    context: tuple[BaseMessage, ...] = ()
    guidance: str | None = None
    """The note opens with this. It may quote the model, so a content filter may refuse it."""
    notes: tuple[str, ...] = ()
    complaint: str | None = None

    # What the model that is being asked needs.
    text_results: bool = False
    one_system_message: bool = False
    withheld: frozenset[str] = frozenset()
    failures: tuple[Failure, ...] = ()

    # The last policy may measure the request. For that it composes it, which is then not redone.
    composed: list[BaseMessage] | None = None
    has_summary: bool = False
    tokens: int = 0
    least_tokens: int = 0

    @property
    def note(self) -> str:
        guidance = None if NOTES in self.withheld else self.guidance
        return "\n\n".join(filter(None, [guidance, *self.notes, self.complaint]))

    def last_call(self, note: str) -> Self:
        return replace(self, is_last=True, schemas="", notes=(*self.notes, note))

    def after(self, failure: Failure) -> Self:
        """The request for the next attempt, which tells the model if its reply was at fault."""
        complaint = self.complaint
        if failure.cause in ("unusable_reply", "aborted"):
            complaint = f"Your last reply was discarded. {failure.message} Try again."
        return replace(self, failures=(*self.failures, failure), complaint=complaint)

    def runnable(self, model: PreparedModel) -> AnyRunnable:
        if not self.response_format:
            return model.without_tools if self.is_last else model.with_tools
        if (chat_model := chat_model_in(model.bare)) is None:
            kind = type(model.bare)
            raise TypeError(f"response_format needs a chat model, but `model` is a {kind}")
        return chat_model.with_structured_output(self.response_format.schema)

    def sendable(self, message: BaseMessage) -> BaseMessage:
        if message.type == "ai" and message.name and _NOT_IN_A_NAME.search(message.name):
            message = message.model_copy(update={"name": _NOT_IN_A_NAME.sub("_", message.name)})
        if message.id in self.withheld:
            return withhold(message)
        message = without_postscript(message)
        as_text = self.text_results and message.type == "tool"
        content = storable(plain_text(message.content) if as_text else message.content)
        if content == message.content:
            return message
        return message.model_copy(update={"content": content})

    def shown(self, step: Step) -> list[BaseMessage]:
        """The history, repaired, and as this agent may see it."""
        history = list(map(self.sendable, repair_history(self.history)))
        return step.spec.perspective(history) if step.spec.perspective else history

    async def messages(self, step: Step) -> list[BaseMessage]:
        messages = self.composed or await apply_prompt(step, self.prompt, self.shown(step))
        asked = max(question_index(messages), prompt_length(messages))
        messages = [*messages[:asked], *self.context, *messages[asked:], *as_note(self.note)]
        if step.spec.perspective:
            messages = [HumanMessage(m.content) if m.type == "chat" else m for m in messages]
        if self.one_system_message:
            text = "\n\n".join(plain_text(m.content) for m in messages if m.type == "system")
            messages = [*as_note(text), *(m for m in messages if m.type != "system")]
        return messages


async def apply_prompt(step: Step, prompt: Prompt, history: list[BaseMessage]) -> list[BaseMessage]:
    if not isinstance(prompt, Runnable):
        return [prompt, *history] if prompt else history
    value = await step.invoke(prompt, with_messages(step.state, list(history)))
    if isinstance(value, PromptValue):
        return value.to_messages()
    return [HumanMessage(value)] if isinstance(value, str) else convert_to_messages(value)


def as_note(text: str) -> tuple[BaseMessage, ...]:
    return (SystemMessage(text),) if text else ()
