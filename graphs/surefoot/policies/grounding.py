"""Grounding: check an answer against the evidence, and object to it if it is unsupported."""

import inspect
import time
from dataclasses import dataclass, replace
from typing import Annotated, Any, ClassVar, Literal, Self, get_args

from langchain_core.messages import BaseMessage, ToolMessage
from pydantic import Field, InstanceOf, field_validator
from pydantic.json_schema import SkipJsonSchema

from surefoot.common.computing import Computation
from surefoot.common.concurrency import DeadlineExceeded
from surefoot.common.schemas import Key, Keys
from surefoot.common.text import plain_text
from surefoot.loop.policy import Objection
from surefoot.loop.state import Latest
from surefoot.loop.step import Step
from surefoot.policies.budget import side_call_limit
from surefoot.policies.evidence import as_told, record_unfinished, start_check, tools_of
from surefoot.policies.option import Chosen, OptionPolicy, feature
from surefoot.policies.side_call import SideCall
from surefoot.policies.trace import milliseconds_since, trace
from surefoot.reliability.actions import ToolFacts
from surefoot.reliability.answer import (
    all_misreports,
    check_figures,
    guidance_for,
    question_in,
    with_misreports,
)
from surefoot.reliability.config import FeatureConfig, SideModel
from surefoot.reliability.deeds import Misreport
from surefoot.reliability.grounding import (
    GroundingResult,
    GroundingStrategy,
    check_structured,
    evidence_of,
    judge_grounding,
)
from surefoot.reliability.grounding.result import DEFAULT_THRESHOLD
from surefoot.reliability.history import calls_of, has_findings

StrategyName = Literal["rules", "llm", "hybrid"]


class GroundingConfig(FeatureConfig):
    """Check answers against the evidence, and send unsupported ones back to the model."""

    enabled: bool = Field(default=True, description="Whether answers are checked.")
    threshold: float = Field(
        default=DEFAULT_THRESHOLD,
        ge=0,
        le=1,
        description="An answer that scores below this is sent back. "
        "So is one with an unsupported figure, date, code or link, whatever its score.",
    )
    max_retries: int = Field(
        default=2,
        ge=0,
        le=10,
        description="How many times in a turn an answer is sent back before it is delivered as is.",
    )
    strategy: StrategyName | SkipJsonSchema[InstanceOf[GroundingStrategy]] = Field(
        default="rules",
        description="rules makes no model call, llm has a model judge each claim, "
        "and hybrid asks a model only about the claims that rules cannot settle.",
    )
    model: SideModel = None

    @field_validator("strategy", mode="before")
    @classmethod
    def _known_strategy(cls, value: object) -> object:
        """Fail once, where the union would fail once for each of its members."""
        if value is None:
            return "rules"
        names = get_args(StrategyName)
        if value in names or (isinstance(value, GroundingStrategy) and not isinstance(value, type)):
            return value
        raise ValueError(f"must be {', '.join(map(repr, names))} or a GroundingStrategy instance")


GROUNDING = feature(
    GroundingConfig, "Check answers against the evidence, and send unsupported ones back.", "ground"
)


@dataclass(frozen=True)
class Grounding(OptionPolicy):
    config: GroundingConfig

    keys: ClassVar[Keys] = {
        "grounding_score": Key(Annotated[float | None, Latest], None, 0.5),
        "ungrounded_claims": Key(Annotated[list[str], Latest], [], ["text"]),
        "grounding_retries": Key(Annotated[int, Latest], 0, 1),
    }

    @classmethod
    def chosen(cls, options: Chosen) -> Self | None:
        return cls(options["grounding"]) if options["grounding"] else None

    async def check_answer(self, step: Step, answer: BaseMessage) -> Objection | None:
        started, tools, check = time.monotonic(), tools_of(step), start_check(step)
        text, told = answer.text, await as_told(step, step.messages[:-1])
        figures = None
        try:
            wrong = await check.run(lambda: all_misreports(text, told, tools))
            if has_findings(told):
                figures = await self._figures(step, check, text, told, list(tools.values()))
        except DeadlineExceeded:
            return _unchecked(step, "the answer")
        if not (figures or wrong) and step.read("grounding_score") is None:
            return None
        return self._verdict(step, text, with_misreports(figures, wrong), wrong, started)

    async def check_response(self, step: Step, response: object) -> Objection | None:
        if not has_findings(step.messages):
            return None
        started, told = time.monotonic(), await as_told(step, step.messages)
        tools = tools_of(step).values()
        try:
            result = await start_check(step).run(
                lambda: check_structured(response, evidence_of(told, tools), question_in(told))
            )
        except DeadlineExceeded:
            return _unchecked(step, "the structured response")
        if not result.should_retry and "grounding_score" not in step.update:
            return None  # the answer's verdict stands, unless that of a first response replaced it
        return self._verdict(step, str(response), result, [], started)

    def _verdict(
        self,
        step: Step,
        draft: str,
        result: GroundingResult,
        wrong: list[Misreport],
        started: float,
    ) -> Objection | None:
        score, claims = float(result.score), list(result.ungrounded_claims)
        step.update.update(grounding_score=score, ungrounded_claims=claims)
        verdict = f"Unsupported: {' | '.join(claims)}" if claims else "No unsupported claims."
        if claims and not step.spec.stream_drafts:  # they quote the draft
            verdict = f"Unsupported claims: {len(claims)}."
        duration = milliseconds_since(started)
        trace(step, "reflection", verdict, grounding_score=score, duration_ms=duration)
        if not result.should_retry:
            return None
        correction = "\n".join(dict.fromkeys(found.correction for found in wrong)).strip()
        retries = step.read("grounding_retries", 0)
        if retries >= self.config.max_retries:
            return Objection("ungrounded", claims, guidance=None, correction=correction)
        guidance = guidance_for(draft, result, wrong)
        if_sent_back: dict[str, Any] = {"grounding_retries": retries + 1}
        if not step.spec.stream_drafts:
            if_sent_back["ungrounded_claims"] = []
        return Objection("ungrounded", claims, guidance, if_sent_back, correction)

    async def _figures(
        self,
        step: Step,
        check: Computation,
        answer: str,
        told: list[BaseMessage],
        tools: list[ToolFacts],
    ) -> GroundingResult:
        config = self.config
        if config.strategy != "rules":
            with SideCall(step, "grounding", config.model) as call:
                if not isinstance(config.strategy, str):
                    result = await _custom(step, config.strategy, answer, call.deadline)
                    too_low = result.score < config.threshold
                    return replace(result, should_retry=result.should_retry or too_low)
                return await judge_grounding(
                    answer,
                    await check.run(lambda: evidence_of(told, tools)),
                    question_in(told),
                    hybrid=config.strategy == "hybrid",
                    threshold=config.threshold,
                    max_chars=int(side_call_limit(step) * 1.4),  # no script that we count is denser
                    ask=call.ask,
                    computation=check,
                )
        return await check.run(lambda: check_figures(answer, told, tools, config.threshold))


def _unchecked(step: Step, what: str) -> Objection:
    """It is delivered, since another try would take as long, but the turn is not `completed`."""
    record_unfinished(step, what)
    step.update.update(grounding_score=None, ungrounded_claims=[])
    return Objection("ungrounded", [], guidance=None)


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
