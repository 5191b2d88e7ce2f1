"""The prebuilt function's `prompt` and `pre_model_hook`, when a feature is on."""

import inspect
from typing import Any

from langchain_core.messages import BaseMessage, SystemMessage
from langchain_core.runnables import Runnable
from langgraph.types import Command

from surefoot.common.schemas import read, with_values
from surefoot.internals.graph import RunnableCallable
from surefoot.loop.request import Request
from surefoot.loop.spec import Prompt
from surefoot.loop.step import Step
from surefoot.loop.turn import shape


def read_prompt(prompt: object) -> Prompt:
    if prompt is None or isinstance(prompt, SystemMessage | Runnable):
        return prompt
    if isinstance(prompt, str):
        return SystemMessage(prompt)
    if inspect.iscoroutinefunction(prompt):
        return RunnableCallable(None, prompt, name="Prompt")
    if callable(prompt):
        return RunnableCallable(prompt, name="Prompt")
    raise ValueError(f"Got unexpected type for `prompt`: {type(prompt)}")


async def run_pre_model_hook(step: Step, hook: Runnable[Any, Any]) -> Any:
    """The user's hook sees the messages that the budget has left."""
    # A prompt that is a function may need what the hook is about to write, so it is counted
    # later, when the agent fits the hook's result to the budget again.
    prompt = step.spec.prompt if isinstance(step.spec.prompt, SystemMessage) else None
    fitted = (await shape(step, Request(step.messages, prompt, step.spec.tool_schemas))).composed
    shown = step.messages if fitted is None else [m for m in fitted if m is not prompt]

    output = await step.invoke(hook, with_values(step.state, messages=list(shown)))
    if read(step.state, "llm_input_messages"):
        step.update["llm_input_messages"] = []  # the last step's, which must not be sent again
    if isinstance(output, Command):
        step.update.pop("llm_input_messages", None)
        return [output, step.update]
    update = dict(output or {})
    if isinstance(update.get("messages"), list) and shown is not step.messages:
        update["messages"] = _as_stored(update["messages"], shown, step.messages)
    return {**step.update, **update}


def _as_stored(
    written: list[Any], shown: list[BaseMessage], thread: list[BaseMessage]
) -> list[Any]:
    """Where a hook writes back what it was shown, the thread keeps its own unclipped messages."""
    stored = {message.id: message for message in thread}
    restored = (stored.get(m.id) if m in shown else m for m in written)
    return [message for message in restored if message is not None]
