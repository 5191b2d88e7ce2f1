"""One tool call: through the policies, under a deadline, and retried if that is safe."""

from functools import partial
from typing import Any

from langchain_core.messages import ToolMessage
from langchain_core.tools import BaseTool
from langgraph.errors import GraphBubbleUp, is_invalid_resume
from langgraph.graph import END

from surefoot.common.text import shorten, storable
from surefoot.internals.graph import ToolAttempt
from surefoot.loop.policy import CallOutcome, RunCall, policies_of, set_stop_reason
from surefoot.loop.state import ENDED
from surefoot.loop.step import Step
from surefoot.reliability.errors import Failure, diagnose
from surefoot.reliability.history import AnyCall, pending_calls
from surefoot.reliability.replies import refusal_text
from surefoot.reliability.results import (
    failure_text,
    make_storable,
    results_in,
    targets,
    without_shortcut,
)
from surefoot.reliability.retry import Retries


async def answer_call(
    step: Step, call: AnyCall, tool: BaseTool | None = None, attempt: ToolAttempt | None = None
) -> list[Any]:
    """The call's results and commands. A malformed call has no `attempt`, and is refused."""
    run: RunCall = partial(_run, step, call, tool, attempt)
    for policy in reversed(policies_of(step)):
        if policy.overrides("around_tool"):
            run = partial(policy.around_tool, step, call, tool, run)
    outcome = await run()
    if outcome.is_answer or any(END in targets(output) for output in outcome.outputs):
        step[ENDED] = True
        set_stop_reason(step, "completed")
    return outcome.outputs


def refuse(step: Step, call: AnyCall, text: str) -> CallOutcome:
    """Answer a call without running it. The text has to say that it is an error."""
    step.record("tool", call["name"] or "", Failure("permanent", text))
    return CallOutcome([_error(call, text)])


async def _run(
    step: Step, call: AnyCall, tool: BaseTool | None, attempt: ToolAttempt | None
) -> CallOutcome:
    if attempt is None:
        assert call["type"] == "invalid_tool_call"
        return refuse(step, call, refusal_text(call))
    name, config = call["name"] or "", step.spec.error_handling
    retries = Retries.for_tool(config, (tool and tool.metadata) or {})
    while True:
        attempts = retries.used + 1
        try:
            output = await attempt(retries.deadline)
            break
        except (Exception, SystemExit) as error:
            if config is None or isinstance(error, GraphBubbleUp) or is_invalid_resume(error):
                raise
            failure = diagnose(error)
        step.record("tool", name, failure)
        if (delay := retries.delay_after(failure)) is None:
            return CallOutcome([_error(call, failure_text(name, failure, attempts))], attempts)
        await step.wait_to_retry("tool", name, failure, attempts, delay)

    outputs = list(map(without_shortcut, output if isinstance(output, list) else [output]))
    results = [result for item in outputs for result in results_in(item)]
    if not results and any(END in targets(item) for item in outputs):
        outputs.append(ToolMessage("The tool ended the run.", tool_call_id=call["id"], name=name))
    for result in results:
        make_storable(result, step.config)
        if result.status == "error":
            step.record("tool", name, Failure("permanent", shorten(result.text, 1000)))

    # A failure is no answer, so it goes back to the model whatever `return_direct` says.
    is_answer = bool(tool and tool.return_direct) and all(r.status != "error" for r in results)
    if is_answer and step.spec.direct_only_alone:
        is_answer = len(pending_calls(step.messages)) == 1
    return CallOutcome(outputs, attempts, is_answer)


def _error(call: AnyCall, text: str) -> ToolMessage:
    return ToolMessage(storable(text), tool_call_id=call["id"], name=call["name"], status="error")
