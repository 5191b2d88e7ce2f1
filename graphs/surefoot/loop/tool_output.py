"""Reading what a tool returned, be it a result or a `Command`."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from langchain_core.messages import ToolMessage, convert_to_messages
from langchain_core.runnables import RunnableConfig
from langgraph.types import Command

from surefoot.common.text import plain_text, shorten, storable
from surefoot.environment.redaction import without_keys
from surefoot.internals.graph import can_checkpoint
from surefoot.reliability.results import readable_result

Output = ToolMessage | Command[Any]


def results_in(output: Output) -> list[ToolMessage]:
    if isinstance(output, ToolMessage):
        return [output]
    if not isinstance(output.update, dict) or not isinstance(output.update.get("messages"), list):
        return []
    output.update["messages"] = messages = convert_to_messages(output.update["messages"])
    return [message for message in messages if isinstance(message, ToolMessage)]


def targets(output: Output) -> Sequence[Any]:
    """Where in this graph the output asks to go."""
    if not isinstance(output, Command) or output.graph is not None:
        return []
    return output.goto if isinstance(output.goto, list | tuple) else [output.goto]


def without_shortcut(output: Output) -> Output:
    """The loop goes to the model anyway, by way of `reflect`. Going twice would answer twice."""
    if not isinstance(output, Command) or not targets(output):
        return output
    others = [target for target in targets(output) if target not in ("agent", "pre_model_hook")]
    return replace(output, goto=others)


def add_notice(result: ToolMessage, notice: str) -> None:
    content = result.content
    result.content = (
        f"{content}\n{notice}"
        if isinstance(content, str)
        else [*content, {"type": "text", "text": notice}]
    )


def make_storable(result: ToolMessage, config: RunnableConfig) -> None:
    """Whatever this run's checkpointer cannot hold becomes text."""
    result.content, result.artifact = readable_result(result), without_keys(result.artifact)
    has_extras = result.artifact is not None or result.additional_kwargs
    if (has_extras or isinstance(result.content, list)) and not can_checkpoint(result, config):
        result.content, result.additional_kwargs = storable(plain_text(result.content)), {}
        if result.artifact is not None:
            result.artifact = shorten(ascii(result.artifact), 10_000)
