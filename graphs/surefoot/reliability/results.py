"""What a tool returned, be it a result or a `Command`, and what the model is told about it."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from langchain_core.messages import BaseMessage, RemoveMessage, ToolMessage, convert_to_messages
from langchain_core.runnables import RunnableConfig
from langgraph.graph import END
from langgraph.graph.message import REMOVE_ALL_MESSAGES
from langgraph.types import Command

from surefoot.common.computing import Computation
from surefoot.common.concurrency import Runner
from surefoot.common.text import plain_text, shorten, storable
from surefoot.environment.redaction import redact, without_keys
from surefoot.internals.graph import can_checkpoint, writes_of
from surefoot.reliability.errors import Category, Failure
from surefoot.reliability.history import AnyCall
from surefoot.reliability.oversize import clipped_artifact, clipped_content, is_oversized

Output = ToolMessage | Command[Any]

# The loop goes to the model by itself. A command that also went there would get a second answer.
_ON_THE_WAY = ("reflect", "pre_model_hook", "agent")

_ADVICE: dict[Category, str] = {
    "timeout": "The tool may still be running, so the outcome is unknown. Do not assume that it "
    "failed, and check before you repeat anything that has side effects.",
    "rate_limit": "The service is limiting requests. Use another way, or tell the user.",
    "transient": "The fault may pass. Try again only if that is safe, or use another way.",
    "permanent": "Correct the arguments, use another way, or tell the user.",
}
CANCELLED = Failure("transient", "a task inside it was cancelled, so the outcome is unknown")


def failure_text(tool: str, failure: Failure, attempts: int) -> str:
    what = "timed out" if failure.category == "timeout" else "failed"
    times = f" after {attempts} attempts" if attempts > 1 else ""
    return f"Error: {tool} {what}{times} ({failure.message}). {_ADVICE[failure.category]}"


def _readable(result: ToolMessage) -> str | list[Any]:
    """A result's content: within the limit, encodable and without keys.

    Providers are not sent a result's status, so the text of a failure has to say that it is one.
    """
    content = without_keys(result.content)  # first, since clipping might cut a key in two
    if result.status == "error":
        text = redact(plain_text(content))
        content = text if text[:5].lower() == "error" else f"Error: {text}"
    readable: str | list[Any] = storable(clipped_content(content))
    return readable


def outputs_of(returned: Output | list[Output], call: AnyCall) -> list[Output]:
    """Whatever `ToolNode` lets a tool return, in one form, and with a result for the call.

    In that form a command's update is a dict, and its `messages` are a list of message objects.
    """
    given = returned if isinstance(returned, list) else [returned]
    outputs = [part for output in given for part in _in_plain_form(output)]
    commands = [output for output in outputs if isinstance(output, Command)]
    results = [result for output in outputs for result in results_in(output)]
    if len(results) == 1 and not commands:
        results[0].tool_call_id = call["id"] or ""  # the tool may have made one up
    if own := [result for result in results if result.tool_call_id == call["id"]]:
        own[0].name = own[0].name or call["name"]
        return outputs

    written = [item for c in commands for _, value in writes_of(c) for item in _listed(value)]
    clears = any(isinstance(m, RemoveMessage) and m.id == REMOVE_ALL_MESSAGES for m in written)
    if clears or any(command.graph for command in commands):
        return outputs  # the call is left behind with this graph, or with the conversation
    for item in written:  # a `ToolNode` with its own `messages_key` has it under that key
        if isinstance(item, ToolMessage) and item.tool_call_id == call["id"]:
            return [*outputs, item]
    text = "The tool ended the run." if ends_run(outputs) else "The tool ran, and gave no result."
    return [*outputs, ToolMessage(text, tool_call_id=call["id"], name=call["name"])]


def _in_plain_form(output: Output) -> list[Output]:
    if not isinstance(output, Command):
        return [output]
    updates: list[dict[str, Any]] = [{}]
    for key, value in writes_of(output):
        if key in updates[-1]:  # pairs may repeat a key, and its reducer has to see each value
            updates.append({})
        if key == "messages" and isinstance(value, list | tuple | BaseMessage):
            value = convert_to_messages(_listed(value))
        if key != "messages" or value is not None:
            updates[-1][key] = value
    goto = output.goto
    if output.graph is None:
        goto = [to for to in _listed(goto) if getattr(to, "node", to) not in _ON_THE_WAY]
    first, *others = updates
    return [
        replace(output, update=first, goto=goto),
        *(Command(graph=output.graph, update=update) for update in others),
    ]


def _listed(value: Any) -> Sequence[Any]:
    return value if isinstance(value, list | tuple) else [value]


def results_in(output: Output) -> list[ToolMessage]:
    if isinstance(output, ToolMessage):
        return [output]
    messages = output.update.get("messages") if isinstance(output.update, dict) else None
    return [message for message in _listed(messages) if isinstance(message, ToolMessage)]


def ends_run(outputs: Sequence[Output]) -> bool:
    return any(isinstance(o, Command) and not o.graph and END in _listed(o.goto) for o in outputs)


def add_notice(result: ToolMessage, notice: str) -> None:
    content = result.content
    result.content = (
        f"{content}\n{notice}"
        if isinstance(content, str)
        else [*content, {"type": "text", "text": notice}]
    )


async def make_storable(result: ToolMessage, config: RunnableConfig, runner: Runner) -> None:
    """Bring a result within the limit. What this run's checkpointer cannot hold becomes text."""
    stored = await Computation(runner).run(lambda: _as_stored(result, config))
    result.content, result.artifact, result.additional_kwargs = stored


def _as_stored(
    result: ToolMessage, config: RunnableConfig
) -> tuple[str | list[Any], Any, dict[str, Any]]:
    content, artifact = _readable(result), clipped_artifact(without_keys(result.artifact))
    extras = {} if is_oversized(result.additional_kwargs) else result.additional_kwargs
    if isinstance(content, str) and artifact is None and not extras:
        return content, artifact, extras
    if can_checkpoint([content, artifact, extras], config):
        return content, artifact, extras
    described = None if artifact is None else shorten(ascii(artifact), 10_000)
    return storable(plain_text(content)), described, {}
