"""One tool call: through the policies, under a deadline, and retried if that is safe."""

import asyncio
from dataclasses import replace
from functools import partial
from typing import Any

from langchain_core.messages import ToolMessage
from langchain_core.tools import BaseTool
from langgraph.errors import GraphBubbleUp, is_invalid_resume

from surefoot.common.concurrency import ASYNC, Deadline, tool_deadline
from surefoot.common.text import shorten, storable
from surefoot.internals.graph import ToolAttempt
from surefoot.loop.policy import CallOutcome, RunCall, policies_of, set_stop_reason
from surefoot.loop.state import ENDED
from surefoot.loop.step import Step
from surefoot.reliability.abilities import ability_of
from surefoot.reliability.actions import OUTCOME_UNKNOWN, effect_of, ending_of
from surefoot.reliability.errors import Failure, diagnose, may_have_arrived
from surefoot.reliability.history import EVIDENCE, AnyCall, pending_calls
from surefoot.reliability.replies import refusal_text
from surefoot.reliability.results import (
    CANCELLED,
    ends_run,
    failure_text,
    make_storable,
    outputs_of,
    results_in,
)
from surefoot.reliability.retry import Retries


async def answer_call(
    step: Step, call: AnyCall, tool: BaseTool | None = None, attempt: ToolAttempt | None = None
) -> list[Any]:
    """The call's results and commands. A malformed call has no `attempt`, and is refused."""
    run: RunCall = partial(_run, step, call, tool, attempt)
    for policy in reversed(policies_of(step, "around_tool")):
        run = partial(policy.around_tool, step, call, tool, run)
    outcome = await _in_span(step, call, run)
    if outcome.is_answer or ends_run(outcome.outputs):
        step[ENDED] = True
        set_stop_reason(step, "completed")
    return outcome.outputs


async def _in_span(step: Step, call: AnyCall, run: RunCall) -> CallOutcome:
    if step.span is None:
        return await run()
    with step.span.tool(step.config, step.spec.name, _known_name(step, call), call["id"]) as facts:
        outcome = await run()
        facts |= {"surefoot.outcome": outcome.ending, "surefoot.attempts": outcome.attempts}
        if any(result.status == "error" for result in outcome.results):
            facts["error.type"] = "tool_error"
        return outcome


def _known_name(step: Step, call: AnyCall) -> str:
    """A name that the model made up is text of the model's."""
    tool = step.spec.tool_named(call["name"])
    return tool.name if tool else "unknown"


def refuse(step: Step, call: AnyCall, text: str) -> CallOutcome:
    """Answer a call without running it. The text has to say that it is an error."""
    step.record("tool", call["name"] or "", Failure("permanent", text))
    result = _error(call, text)
    result.response_metadata[EVIDENCE] = []  # it may quote the model's own arguments
    return CallOutcome([result], ending="refused")


async def _run(
    step: Step, call: AnyCall, tool: BaseTool | None, attempt: ToolAttempt | None
) -> CallOutcome:
    if attempt is None:
        assert call["type"] == "invalid_tool_call"
        return refuse(step, call, refusal_text(call))
    name, config = call["name"] or "", step.spec.error_handling
    metadata = (tool and tool.metadata) or {}
    retries, may_have_written = Retries.for_tool(config, metadata), False
    while True:
        attempts = retries.used + 1
        deadline = None if retries.deadline is None else Deadline(retries.deadline)
        token = tool_deadline.set(deadline)
        try:
            output = await attempt(deadline)
            break
        except BaseException as error:
            if config is None or (failure := _failure_of(step, error)) is None:
                raise
        finally:
            tool_deadline.reset(token)
        step.record("tool", name, failure)
        text = failure_text(name, failure, attempts)
        if (delay := retries.delay_after(failure)) is None:
            if may_have_written and OUTCOME_UNKNOWN not in text:
                text += f" An earlier attempt may have taken effect, so the {OUTCOME_UNKNOWN}."
            result = _error(call, text)
            return CallOutcome([result], attempts, ending=ending_of([result]))
        may_have_written |= OUTCOME_UNKNOWN in text and effect_of(metadata) != "read"
        await step.wait_to_retry("tool", name, failure, attempts, delay)

    outputs = outputs_of(output, call)
    results = [result for item in outputs for result in results_in(item)]
    for result in results:
        await make_storable(result, step.config, step.runner)
        if result.status == "error":
            step.record("tool", name, Failure("permanent", shorten(result.text, 1000)))

    # A failure is no answer, so it goes back to the model whatever `return_direct` says.
    is_answer = bool(tool and tool.return_direct) and all(r.status != "error" for r in results)
    if is_answer and step.spec.direct_only_alone:
        is_answer = len(pending_calls(step.messages)) == 1
    ability = ability_of(name, tool.description, effect_of(tool.metadata)) if tool else None
    return CallOutcome(outputs, attempts, is_answer, ending_of(results, ability))


def _failure_of(step: Step, error: BaseException) -> Failure | None:
    """What to tell the model, or `None` if the error is the run's own: a pause, or its end."""
    if isinstance(error, BaseExceptionGroup):
        failures = []
        for part in error.exceptions:
            if (failure := _failure_of(step, part)) is None:
                raise part  # LangGraph would not know it inside a group
            failures.append(failure)
        # A timeout's outcome is unknown, and a permanent failure rules out a retry.
        order = ["timeout", "permanent", "rate_limit", "transient"]
        worst = min(failures, key=lambda failure: order.index(failure.category))
        return replace(worst, message=shorten("; ".join(f.message for f in failures), 1000))
    if isinstance(error, asyncio.CancelledError):
        task = asyncio.current_task() if step.runner is ASYNC else None
        return None if task and task.cancelling() else CANCELLED
    if isinstance(error, GraphBubbleUp) or is_invalid_resume(error):
        return None
    if not isinstance(error, Exception | SystemExit):
        return None
    failure = diagnose(error)
    if failure.category != "timeout" and may_have_arrived(error):  # a timeout's advice says so
        return replace(failure, message=f"{failure.message}, so the {OUTCOME_UNKNOWN}")
    return failure


def _error(call: AnyCall, text: str) -> ToolMessage:
    return ToolMessage(storable(text), tool_call_id=call["id"], name=call["name"], status="error")
