"""The `ground` node: check an answer against the evidence, and send it back if it fails."""

import inspect
import time
from dataclasses import replace
from typing import Any

from langchain_core.messages import BaseMessage, RemoveMessage, ToolMessage, convert_to_messages
from langgraph.types import Overwrite

from surefoot.common.text import plain_text
from surefoot.loop.additions import briefing, without_postscript
from surefoot.loop.events import RetractEvent
from surefoot.loop.limits import GraphSteps, may_ask_again
from surefoot.loop.prompt import apply_prompt
from surefoot.loop.side_call import SideCall
from surefoot.loop.state import read
from surefoot.loop.step import Step
from surefoot.reliability.grounding import (
    GroundingConfig,
    GroundingResult,
    GroundingStrategy,
    check_grounding,
    judge_grounding,
    retry_guidance,
)
from surefoot.reliability.history import calls_of, current_turn, evidence_in, is_finding


async def ground(step: Step, graph_steps: GraphSteps) -> None:
    config, turn = step.policies.grounding, current_turn(step.messages)
    used_tools = any(map(is_finding, turn))
    if config is None or not used_tools or turn[-1].type != "ai" or step.turn.get("unchecked"):
        return
    draft, started = without_postscript(turn[-1]), time.monotonic()
    result = await _check(step, config, draft.text)
    claims = list(result.ungrounded_claims)
    step.update.update(grounding_score=float(result.score), ungrounded_claims=claims)
    step.trace(
        "reflection",
        f"Unsupported: {' | '.join(claims)}" if claims else "No unsupported claims.",
        grounding_score=float(result.score),
        duration_ms=round((time.monotonic() - started) * 1000),
    )
    if not result.should_retry or read(step.state, "stop_reason", "completed") != "completed":
        return  # a turn that stopped for another reason keeps that reason

    retries = read(step.state, "grounding_retries", 0)
    if retries >= config.max_retries or not may_ask_again(step, graph_steps):
        step.update["stop_reason"] = "ungrounded"
        return
    step.update.update(
        messages=_without_draft(step.messages), grounding_retries=retries + 1, stop_reason=None
    )
    step.remember(note=retry_guidance(draft.text, result))
    step.emit(
        RetractEvent(type="retract", message_id=draft.id or "", reason="ungrounded", claims=claims)
    )


async def _check(step: Step, config: GroundingConfig, answer: str) -> GroundingResult:
    evidence = await _evidence(step)
    question = "\n".join(evidence_in(current_turn(step.messages)[0]))
    if config.strategy != "rules":
        with SideCall(step, "grounding", config.model) as call:
            if not isinstance(config.strategy, str):
                result = await _custom(step, config.strategy, answer, call.deadline)
                return replace(
                    result, should_retry=result.should_retry or result.score < config.threshold
                )
            return await judge_grounding(
                answer,
                evidence,
                question,
                hybrid=config.strategy == "hybrid",
                threshold=config.threshold,
                max_chars=int(call.input_limit * 1.4),  # no script that we count is denser
                ask=call.ask,
            )
    return check_grounding(answer, evidence, question, threshold=config.threshold)


async def _evidence(step: Step) -> list[str]:
    """All that the model was told, and nothing that it said: not even its own summary."""
    thread = step.messages[:-1]
    shown = convert_to_messages(read(step.state, "llm_input_messages", []))
    context = await apply_prompt(step, shown or list(current_turn(thread)))
    told = (*thread, *context, *await briefing(step))
    return list(dict.fromkeys(text for message in told for text in evidence_in(message)))


async def _custom(
    step: Step, strategy: GroundingStrategy, answer: str, deadline: float
) -> GroundingResult:
    arguments = {call["id"]: call["args"] for m in step.messages for call in calls_of(m)}
    outputs: list[dict[str, Any]] = [
        {
            "name": message.name,
            "args": arguments.get(message.tool_call_id),
            "content": plain_text(message.content),
            "status": message.status,
            "tool_call_id": message.tool_call_id,
        }
        for message in step.messages
        if isinstance(message, ToolMessage)
    ]

    async def validate() -> GroundingResult:
        result = strategy.validate(answer, outputs)
        return await result if inspect.isawaitable(result) else result

    return await step.runner.call(None, validate, deadline=deadline)


def _without_draft(messages: list[BaseMessage]) -> Any:
    # A reducer that gives no ids, such as `operator.add`, knows nothing of removal either.
    by_id = messages[0].id and messages[-1].id
    return [RemoveMessage(id=by_id)] if by_id else Overwrite(messages[:-1])
