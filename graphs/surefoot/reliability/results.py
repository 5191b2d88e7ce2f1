"""What a tool returned, be it a result or a `Command`, and what the model is told about it."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from langchain_core.messages import ToolMessage, convert_to_messages
from langchain_core.runnables import RunnableConfig
from langgraph.types import Command

from surefoot.common.text import plain_text, shorten, storable
from surefoot.environment.redaction import redact, without_keys
from surefoot.internals.graph import can_checkpoint
from surefoot.reliability.errors import Category, Failure

Output = ToolMessage | Command[Any]

_ADVICE: dict[Category, str] = {
    "timeout": "The tool may still be running, so the outcome is unknown. Do not assume that it "
    "failed, and check before you repeat anything that has side effects.",
    "rate_limit": "The service is limiting requests. Use another way, or tell the user.",
    "transient": "The fault may pass. Try again only if that is safe, or use another way.",
    "permanent": "Correct the arguments, use another way, or tell the user.",
}


def failure_text(tool: str, failure: Failure, attempts: int) -> str:
    what = "timed out" if failure.category == "timeout" else "failed"
    times = f" after {attempts} attempts" if attempts > 1 else ""
    return f"Error: {tool} {what}{times} ({failure.message}). {_ADVICE[failure.category]}"


def _readable(result: ToolMessage) -> str | list[Any]:
    """A result's content, encodable and without keys.

    Providers are not sent a result's status, so the text of a failure has to say that it is one.
    """
    content: str | list[Any] = without_keys(storable(result.content))
    if result.status != "error":
        return content
    text = redact(plain_text(content))
    return text if text.lower().startswith("error") else f"Error: {text}"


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
    result.content, result.artifact = _readable(result), without_keys(result.artifact)
    has_extras = result.artifact is not None or result.additional_kwargs
    if (has_extras or isinstance(result.content, list)) and not can_checkpoint(result, config):
        result.content, result.additional_kwargs = storable(plain_text(result.content)), {}
        if result.artifact is not None:
            result.artifact = shorten(ascii(result.artifact), 10_000)
