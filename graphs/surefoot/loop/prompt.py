"""Putting the agent's prompt around the conversation."""

import inspect
from typing import Any

from langchain_core.messages import BaseMessage, HumanMessage, SystemMessage, convert_to_messages
from langchain_core.prompt_values import PromptValue
from langchain_core.runnables import Runnable

from surefoot.internals.graph import RunnableCallable
from surefoot.loop.state import with_messages
from surefoot.loop.step import Step


def read_prompt(prompt: object) -> SystemMessage | Runnable[Any, Any] | None:
    """A fixed system message, or a runnable from the state to the model's input."""
    if prompt is None or isinstance(prompt, SystemMessage | Runnable):
        return prompt
    if isinstance(prompt, str):
        return SystemMessage(prompt)
    if inspect.iscoroutinefunction(prompt):
        return RunnableCallable(None, prompt, name="Prompt")
    if callable(prompt):
        return RunnableCallable(prompt, name="Prompt")
    raise ValueError(f"Got unexpected type for `prompt`: {type(prompt)}")


async def apply_prompt(step: Step, history: list[BaseMessage]) -> list[BaseMessage]:
    prompt = step.spec.prompt
    if not isinstance(prompt, Runnable):
        return [prompt, *history] if prompt else history
    value = await step.invoke(prompt, with_messages(step.state, list(history)))
    if isinstance(value, PromptValue):
        return value.to_messages()
    return [HumanMessage(value)] if isinstance(value, str) else convert_to_messages(value)
