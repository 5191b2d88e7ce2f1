"""The `tools` node's care for one call, within another agent's tool call."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any

from langchain.agents.middleware.types import ToolCallRequest
from langchain_core.messages import ToolMessage
from langgraph.types import Command

from surefoot.concurrency import ASYNC
from surefoot.loop.step import Step
from surefoot.loop.tools import run_call


async def tool_step(
    step: Step, request: ToolCallRequest, handler: Callable[[ToolCallRequest], Any]
) -> Any:
    """One result or one `Command` where that is possible, since other middleware expects it."""
    work = partial(handler, request)
    forms = (None, work) if step.runner is ASYNC else (work, None)
    outputs = await run_call(step, request, lambda limit: step.runner.call(*forms, deadline=limit))
    output, update = outputs[0], step.update
    if len(outputs) > 1:
        return [*outputs, Command(update=update)]
    if not update:
        return output
    if isinstance(output, ToolMessage):
        return Command(update={"messages": [output], **update})
    if output.graph is not None or not isinstance(output.update, dict):
        return output
    for key in update.keys() & output.update.keys() & {"errors", "reasoning_steps"}:
        update[key] = [*output.update[key], *update[key]]  # a subagent's come first
    return replace(output, update={**output.update, **update})
