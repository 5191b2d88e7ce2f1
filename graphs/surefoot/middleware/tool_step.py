"""The `tools` node's care for one call, within another agent's tool call."""

from collections.abc import Callable
from functools import partial
from typing import Any

from langchain.agents.middleware.types import ToolCallRequest

from surefoot.common.concurrency import ASYNC
from surefoot.internals.graph import write_state
from surefoot.loop.step import Step
from surefoot.loop.tools import run_call


async def tool_step(
    step: Step, request: ToolCallRequest, handler: Callable[[ToolCallRequest], Any]
) -> Any:
    work = partial(handler, request)
    forms = (None, work) if step.runner is ASYNC else (work, None)
    # A deep agent's own tools run whole subagents and commands, under limits of their own.
    module = getattr(getattr(request.tool, "func", None), "__module__", None) or ""
    unlimited = module.startswith("deepagents.")
    outputs = await run_call(
        step, request, lambda limit: step.runner.call(*forms, deadline=None if unlimited else limit)
    )
    write_state(step.config, step.update)  # not as a `Command`: other middleware expects a result
    return outputs[0] if len(outputs) == 1 else outputs
