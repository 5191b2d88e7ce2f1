"""The `tools` node: every call gets exactly one result that the model can read and act on."""

import time
from functools import partial
from typing import Any

from langchain_core.messages import InvalidToolCall, ToolCall, ToolMessage
from langgraph.errors import GraphBubbleUp, is_invalid_resume
from langgraph.graph import END
from langgraph.prebuilt.tool_node import ToolCallRequest
from langgraph.types import Command

from surefoot.common.text import plain_text, shorten
from surefoot.internals.graph import ToolAttempt, call_of_prebuilt_task, guard_tools
from surefoot.loop.approve import needs_approval
from surefoot.loop.step import Step
from surefoot.loop.tool_output import (
    add_notice,
    make_storable,
    results_in,
    targets,
    without_shortcut,
)
from surefoot.reliability.errors import Failure, diagnose
from surefoot.reliability.history import AnyCall, current_turn, pending_calls
from surefoot.reliability.replies import refusal_text
from surefoot.reliability.results import failure_text
from surefoot.reliability.retry import Retries


async def tools(step: Step) -> list[Any] | None:
    calls = _calls(step)
    messages = [refuse(step, call) for call in calls if call["type"] == "invalid_tool_call"]
    commands: list[Command[Any]] = []
    if len(messages) < len(calls):
        output = await step.invoke(
            guard_tools(step.spec.tools, partial(run_call, step)), step.input
        )
        for item in output if isinstance(output, list) else [output]:
            if isinstance(item, Command):
                commands.append(item)
            else:
                messages.extend(item["messages"])
    if messages:
        step.update["messages"] = messages
    return [*commands, step.update] if commands else None


def _calls(step: Step) -> list[AnyCall]:
    """This task's calls: those that it was sent, or with `version="v1"` all that are waiting."""
    if isinstance(step.input, list):
        return step.input
    if call := call_of_prebuilt_task(step.input):
        return [call]  # a task that the prebuilt agent left in the thread
    return pending_calls(step.messages)


def refuse(step: Step, call: InvalidToolCall) -> ToolMessage:
    result = ToolMessage(
        refusal_text(call), tool_call_id=call["id"], name=call["name"], status="error"
    )
    step.record("tool", call["name"] or "", Failure("permanent", result.text))
    _observe(step, result, duration_ms=0, attempts=0)
    return result


async def run_call(step: Step, request: ToolCallRequest, attempt: ToolAttempt) -> list[Any]:
    call, started = request.tool_call, time.monotonic()
    approval = step.turn.get("approved", {}).get(call["id"] or "")
    if approval is None and needs_approval(step, call):  # it did not come by way of `approve`
        refusal = Failure("permanent", "it needs approval, and was not run")
        output, attempts, recorded = _failure(call, refusal, 0), 0, False
    else:
        output, attempts, recorded = await _attempts(step, request, attempt)
    outputs = list(map(without_shortcut, output if isinstance(output, list) else [output]))

    results = [result for item in outputs for result in results_in(item)]
    ends_run = any(END in targets(item) for item in outputs)
    if ends_run and not results:
        results = [
            ToolMessage("The tool ended the run.", tool_call_id=call["id"], name=call["name"])
        ]
        outputs += results
    for result in results:
        make_storable(result, step.config)
        if approval and not (request.tool and request.tool.return_direct):
            add_notice(result, approval)
        if result.status == "error" and not recorded:
            step.record("tool", call["name"], Failure("permanent", shorten(result.text, 1000)))
        _observe(step, result, round((time.monotonic() - started) * 1000), attempts)

    if ends_run or _returns_direct(step, request, results):
        step.remember(ended=True)
        step.update["stop_reason"] = "completed"
        if step.policies.reflection:
            step.update["progress"] = "completed"
    return outputs


def _returns_direct(step: Step, request: ToolCallRequest, results: list[ToolMessage]) -> bool:
    """A failure is no answer, so it goes back to the model."""
    spec = step.spec
    failed = any(result.status == "error" for result in results)
    if failed or not (request.tool and request.tool.return_direct):
        return False
    if spec.postscript and spec.postscript(current_turn(step.messages)):
        return False  # only an answer can carry it
    return not spec.direct_only_alone or len(pending_calls(step.messages)) == 1


async def _attempts(
    step: Step, request: ToolCallRequest, attempt: ToolAttempt
) -> tuple[Any, int, bool]:
    """The tool's output, the attempts that it took, and whether it is a failure on record."""
    config, call = step.policies.error_handling, request.tool_call
    if config is None:
        return await attempt(None), 1, False
    retries = Retries.for_tool(config, (request.tool and request.tool.metadata) or {})
    while True:
        attempts = retries.used + 1
        try:
            return await attempt(retries.deadline), attempts, False
        except (Exception, SystemExit) as error:
            if isinstance(error, GraphBubbleUp) or is_invalid_resume(error):
                raise
            failure = diagnose(error)
        step.record("tool", call["name"], failure)
        delay = retries.delay_after(failure)
        if delay is None:
            return _failure(call, failure, attempts), attempts, True
        await step.wait_to_retry("tool", call["name"], failure, attempts, delay)


def _failure(call: ToolCall, failure: Failure, attempts: int) -> ToolMessage:
    text = failure_text(call["name"], failure, attempts)
    return ToolMessage(text, tool_call_id=call["id"], name=call["name"], status="error")


def _observe(step: Step, result: ToolMessage, duration_ms: int, attempts: int) -> None:
    step.trace(
        "observation",
        plain_text(result.content),
        tool=result.name,
        tool_call_id=result.tool_call_id,
        status=result.status,
        duration_ms=duration_ms,
        attempts=attempts,
    )
