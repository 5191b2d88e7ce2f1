"""The whole check of an answer by rules: its figures against the evidence, and its deeds."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from typing import Any

from langchain_core.messages import BaseMessage, MessageLikeRepresentation

from surefoot.common.text import shorten
from surefoot.reliability.actions import ToolFacts, facts_of
from surefoot.reliability.citations import miscitations
from surefoot.reliability.deeds import Misreport, misreports
from surefoot.reliability.grounding import GroundingResult, retry_guidance
from surefoot.reliability.grounding.echoes import newest_evidence
from surefoot.reliability.grounding.evidence import Evidence
from surefoot.reliability.grounding.result import DEFAULT_THRESHOLD
from surefoot.reliability.grounding.rules import by_rules
from surefoot.reliability.history import (
    as_messages,
    calls_of,
    current_turn,
    evidence_in,
    has_findings,
    without_postscript,
)
from surefoot.reliability.openai_format import from_openai

_MOST_CLAIMS = 8


def check_answer(
    messages: Iterable[MessageLikeRepresentation], tools: Iterable[Any] = ()
) -> GroundingResult:
    """Judge the last message by the loop's rules, with no model call.

    System messages are evidence. `tools` are the agent's, as LangChain tools, schemas in OpenAI's
    format, or names. `should_retry` says whether the loop would send the answer back.
    """
    read = (from_openai(m) if isinstance(m, dict) and "role" in m else m for m in messages)
    return with_misreports(*findings(as_messages(read), tools))


def findings(
    messages: Sequence[BaseMessage], tools: Iterable[Any]
) -> tuple[GroundingResult | None, list[Misreport]]:
    """The verdict on the figures, if the turn had a tool result, and what the answer misreports."""
    if not messages or messages[-1].type == "human":
        raise ValueError("The last message has to be the answer to check.")
    if messages[-1].type == "ai" and calls_of(messages[-1]):
        return None, []  # the turn goes on, so this is no answer yet
    earlier, answer, facts = messages[:-1], without_postscript(messages[-1]).text, facts_of(tools)
    figures = check_figures(answer, earlier, facts.values()) if has_findings(earlier) else None
    return figures, all_misreports(answer, earlier, facts)


def all_misreports(
    answer: str, earlier: Sequence[BaseMessage], tools: Mapping[str, ToolFacts]
) -> list[Misreport]:
    """What an answer gets wrong about the agent's deeds, and about its sources."""
    return [*misreports(answer, earlier, tools), *miscitations(answer, earlier, tools)]


def check_figures(
    answer: str,
    earlier: Sequence[BaseMessage],
    tools: Iterable[Any],
    threshold: float = DEFAULT_THRESHOLD,
) -> GroundingResult:
    evidence = Evidence(newest_evidence(earlier, tools), question_in(earlier))
    return by_rules(answer, evidence, threshold)


def question_in(messages: Sequence[BaseMessage]) -> str:
    return "\n".join(evidence_in(current_turn(messages)[0]))


def with_misreports(figures: GroundingResult | None, wrong: list[Misreport]) -> GroundingResult:
    """However right its figures are, an answer that misreports the agent's work scores 0."""
    figures = figures or GroundingResult(1.0, [], [], should_retry=False)
    if not wrong:
        return figures
    claims = list(dict.fromkeys([*(found.claim for found in wrong), *figures.ungrounded_claims]))
    grounded = [claim for claim in figures.grounded_claims if claim not in claims]
    return GroundingResult(0.0, grounded, claims, should_retry=True)


def guidance_for(draft: str, result: GroundingResult, wrong: list[Misreport]) -> str:
    """The note that the model gets in place of its draft."""
    if not wrong:
        return retry_guidance(draft, result)
    if all(found.kind == "announcement" for found in wrong):
        return (
            f'Your last reply was withheld, because it only announced a step: "{wrong[0].claim}" '
            "A reply with no tool call ends the turn. Make the call now, or give your answer."
        )
    misreported = {found.claim for found in wrong}
    lines = [f'"{shorten(found.claim, 300)}": {found.reason}' for found in wrong]
    lines += [f'"{c}": unsupported' for c in result.ungrounded_claims if c not in misreported]
    if all(found.kind == "citation" for found in wrong):
        return (
            f"{retry_guidance(draft, replace(result, ungrounded_claims=lines))} "
            "Cite for each figure the source that holds it, with its URL."
        )
    return (
        "Your last reply was withheld from the user, because your tool calls do not bear it out:\n"
        + "".join(f"- {line}\n" for line in lines[:_MOST_CLAIMS])
        + "If the work can still be done, call the tool now. Otherwise tell the user plainly, in "
        "their language, what was done and what was not. Do not mention this check."
    )
