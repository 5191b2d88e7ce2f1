"""Reflection: after each tool round, notice trouble, and escalate if it goes on."""

import logging
import time
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Annotated, Any, ClassVar, Literal, Self

from langchain_core.messages import MessageLikeRepresentation, convert_to_messages
from pydantic import Field

from surefoot.common.schemas import Key, Keys
from surefoot.loop.events import GuidanceEvent
from surefoot.loop.state import Latest, StopReason, TurnValue
from surefoot.loop.step import Step
from surefoot.policies.budget import side_call_limit
from surefoot.policies.limits import STUCK
from surefoot.policies.option import Chosen, OptionPolicy, feature
from surefoot.policies.side_call import SideCall
from surefoot.policies.trace import milliseconds_since, trace
from surefoot.reliability.actions import facts_of
from surefoot.reliability.config import FeatureConfig, SideModel
from surefoot.reliability.history import current_turn
from surefoot.reliability.outcomes import read_rounds
from surefoot.reliability.reflection import Assessment, OnStuck, Progress, assess_turn
from surefoot.reliability.review import read_review, review_request

logger = logging.getLogger(__name__)

_WARNINGS = 2  # guidance is given this often, and the next strike ends the turn
_FORGIVEN_AFTER = 4  # after this many rounds without trouble, the strikes are forgotten

_ROUNDS = TurnValue("rounds", 0)
_STRIKES = TurnValue("strikes", 0)  # how many rounds were in trouble
_LAST_STRIKE = TurnValue("last_strike", 0)  # the number of the latest such round


class ReflectionConfig(FeatureConfig):
    """Notices loops and runs of failures, and steers or stops the agent."""

    enabled: bool = Field(default=True, description="Turn reflection on.")
    mode: Literal["heuristic", "llm", "hybrid"] = Field(
        default="heuristic",
        description="Judge progress by rules, by asking a model, or by rules and then a model "
        "when they are in doubt. Rules catch exact loops in every mode.",
    )
    detect_loops_after: int = Field(
        default=3,
        ge=2,
        le=100,
        description="How many repeats without a new result, or failed or fruitless rounds in a "
        "row, it takes.",
    )
    assess_progress_every: int = Field(
        default=2,
        ge=1,
        le=100,
        description="Tool rounds between assessments. Exact loops are looked for at every round.",
    )
    on_stuck: OnStuck = Field(
        default="guidance",
        description="Only report it; guide the model and end the turn if it goes on regardless; "
        "or end the turn at once.",
    )
    model: SideModel = None


REFLECTION = feature(
    ReflectionConfig, "Notice loops and runs of failures; guide the model, then stop it.", "reflect"
)


def assess_progress(
    messages: Iterable[MessageLikeRepresentation],
    config: ReflectionConfig | None = None,
    tools: Iterable[Any] = (),
) -> Assessment:
    """Judge the latest tool round of the current turn, by rules alone.

    Pass the agent's `tools` if any of them has `metadata={"polls": True}`.
    """
    turn = current_turn(convert_to_messages(messages))
    limit = (config or ReflectionConfig()).detect_loops_after
    return assess_turn(turn, read_rounds(turn), limit, _polling(tools))


def _polling(tools: Iterable[Any]) -> set[str]:
    def metadata(tool: Any) -> Any:
        if isinstance(tool, Mapping):
            return {**tool, **tool.get("function", {})}.get("metadata")
        return getattr(tool, "metadata", None)

    return set(facts_of(tool for tool in tools if (metadata(tool) or {}).get("polls")))


@dataclass(frozen=True)
class Reflection(OptionPolicy):
    config: ReflectionConfig

    keys: ClassVar[Keys] = {
        "progress": Key(Annotated[Progress | None, Latest], None, "on_track"),
        "loop_detected": Key(Annotated[bool, Latest], False, False),
        "guidance": Key(Annotated[str | None, Latest], None, "text"),
    }

    @classmethod
    def chosen(cls, options: Chosen) -> Self | None:
        return cls(options["reflection"]) if options["reflection"] else None

    async def after_tools(self, step: Step) -> str | None:
        started = time.monotonic()
        step[_ROUNDS] = rounds = step[_ROUNDS] + 1
        strikes = step[_STRIKES] if rounds - step[_LAST_STRIKE] <= _FORGIVEN_AFTER else 0
        due = bool(strikes) or rounds % self.config.assess_progress_every == 0
        assessment = await self._assess(step, due=due)

        progress, guidance = assessment.progress, assessment.guidance
        if progress != step.read("progress"):
            step.update["progress"] = progress
        if assessment.loop_detected:
            step.update["loop_detected"] = True
        if assessment.in_trouble:
            step[_STRIKES], step[_LAST_STRIKE] = strikes + 1, rounds
        duration = milliseconds_since(started)
        trace(step, "reflection", guidance or progress, progress=progress, duration_ms=duration)
        if not guidance:
            return None

        action = self._action(assessment, strikes)
        step.update["guidance"] = guidance
        step.emit(
            GuidanceEvent(
                type="guidance",
                progress=progress,
                loop_detected=assessment.loop_detected,
                guidance=guidance,
                action=action,
            )
        )
        if action == "terminate":
            step[STUCK] = "the tool calls were making no progress"
        elif action == "warn" and assessment.in_trouble:
            logger.warning("The agent is %s: %s", progress, guidance)
        return guidance if action == "guidance" else None

    def on_stop(self, step: Step, reason: StopReason) -> None:
        if reason == "completed":
            step.update["progress"] = "completed"

    async def _assess(self, step: Step, *, due: bool) -> Assessment:
        config = self.config
        polling = _polling(step.spec.tools_by_name.values())
        rounds = step.read_once(read_rounds, step.turn)
        by_rules = assess_turn(step.turn, rounds, config.detect_loops_after, polling)
        if by_rules.loop_detected or by_rules.waiting:
            return by_rules
        if not due:
            return Assessment()
        if config.mode == "llm" or (config.mode == "hybrid" and by_rules.doubtful):
            with SideCall(step, "reflection", config.model) as call:
                request = review_request(step.messages, side_call_limit(step))
                return read_review(await call.ask(request))
        return by_rules

    def _action(self, assessment: Assessment, earlier_strikes: int) -> OnStuck:
        if self.config.on_stuck == "warn":
            return "warn"
        ends = self.config.on_stuck == "terminate" or earlier_strikes >= _WARNINGS
        return "terminate" if ends and assessment.in_trouble else "guidance"
