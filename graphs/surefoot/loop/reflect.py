"""The `reflect` node: after each tool round, notice trouble and escalate if it goes on."""

import logging
import time

from surefoot.loop.events import GuidanceEvent
from surefoot.loop.side_call import SideCall
from surefoot.loop.state import read
from surefoot.loop.step import Step
from surefoot.reliability.history import current_turn
from surefoot.reliability.reflection import Action, Assessment, ReflectionConfig, assess_progress
from surefoot.reliability.review import read_review, review_request

logger = logging.getLogger(__name__)

_WARNINGS = 2  # guidance is given this often, and the next strike ends the turn
_FORGIVEN_AFTER = 4  # rounds without trouble


async def reflect(step: Step) -> None:
    config = step.policies.reflection
    if config is None:
        return
    started = time.monotonic()
    rounds = step.turn.get("rounds", 0) + 1
    step.remember(rounds=rounds)
    recent = rounds - step.turn.get("last_strike", 0) <= _FORGIVEN_AFTER
    strikes = step.turn.get("strikes", 0) if recent else 0

    assessment = await _assess(
        step, config, due=bool(strikes) or rounds % config.assess_progress_every == 0
    )
    if assessment.progress != read(step.state, "progress"):
        step.update["progress"] = assessment.progress
    if assessment.loop_detected:
        step.update["loop_detected"] = True
    if assessment.in_trouble:
        step.remember(strikes=strikes + 1, last_strike=rounds)
    if assessment.guidance:
        _act(step, assessment, _action(config, assessment, strikes))
    step.trace(
        "reflection",
        assessment.guidance or assessment.progress,
        progress=assessment.progress,
        duration_ms=round((time.monotonic() - started) * 1000),
    )


async def _assess(step: Step, config: ReflectionConfig, *, due: bool) -> Assessment:
    by_rules = assess_progress(current_turn(step.messages), config)
    if by_rules.loop_detected:
        return by_rules
    if not due:
        return Assessment()
    if config.mode == "llm" or (config.mode == "hybrid" and by_rules.doubtful):
        with SideCall(step, "reflection", config.model) as call:
            return read_review(await call.ask(review_request(step.messages, call.input_limit)))
    return by_rules


def _action(config: ReflectionConfig, assessment: Assessment, earlier_strikes: int) -> Action:
    if config.on_stuck == "warn":
        return "warn"
    ends = config.on_stuck == "terminate" or earlier_strikes >= _WARNINGS
    return "terminate" if ends and assessment.in_trouble else "guidance"


def _act(step: Step, assessment: Assessment, action: Action) -> None:
    guidance = assessment.guidance or ""
    step.update["guidance"] = guidance
    if action == "terminate":
        step.remember(stop="the tool calls were making no progress")
    elif action == "guidance":
        step.remember(note=guidance)
    elif assessment.in_trouble:
        logger.warning("The agent is %s: %s", assessment.progress, guidance)
    step.emit(
        GuidanceEvent(
            type="guidance",
            progress=assessment.progress,
            loop_detected=assessment.loop_detected,
            guidance=guidance,
            action=action,
        )
    )
