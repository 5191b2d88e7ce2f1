"""An `Agent`'s prompt and callbacks."""

import inspect
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

from langchain_core.messages import AnyMessage

from surefoot.supervisor.embedded.events import (
    AIMessageEvent,
    Event,
    ToolResponseEvent,
    ToolUsageEvent,
)

_CALLBACKS = {
    ToolUsageEvent: "on_tool_usage",
    ToolResponseEvent: "on_tool_response",
    AIMessageEvent: "on_ai_message",
}

DEFAULT_PROMPT = (
    "You are a careful assistant. Use your tools rather than guessing, and never invent figures, "
    "dates, names or links. Answer in the user's language."
)


def _ignore(*_: Any) -> None:
    pass


@dataclass
class AgentConfiguration:
    on_tool_usage: Callable[[AnyMessage], object] = _ignore
    on_tool_response: Callable[[AnyMessage], object] = _ignore
    on_ai_message: Callable[[AnyMessage, str], object] = _ignore
    system_prompt: str | Callable[[list[AnyMessage]], str] = DEFAULT_PROMPT

    def get_system_prompt(self, messages: Sequence[AnyMessage]) -> str:
        prompt = self.system_prompt
        return prompt if isinstance(prompt, str) else prompt(list(messages))


def notify_callbacks(configurations: Sequence[AgentConfiguration], event: Event) -> None:
    """Call the callbacks for `event`, each once even if several configurations hold it."""
    name = _CALLBACKS.get(type(event))
    arguments = (
        [event.payload, event.agent_name] if isinstance(event, AIMessageEvent) else [event.payload]
    )
    callbacks = [getattr(configuration, name) for configuration in configurations if name]
    for at, callback in enumerate(callbacks):
        if inspect.iscoroutinefunction(callback):
            raise TypeError(f"{name} has to be a plain function. It may start a task.")
        if callback not in callbacks[:at]:
            callback(*arguments)
