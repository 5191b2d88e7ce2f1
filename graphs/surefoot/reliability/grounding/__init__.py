"""Grounding: is an answer supported by the evidence that the model was given?"""

from surefoot.reliability.grounding.echoes import evidence_of
from surefoot.reliability.grounding.guidance import retry_guidance
from surefoot.reliability.grounding.judge import judge_grounding
from surefoot.reliability.grounding.result import GroundingResult, GroundingStrategy
from surefoot.reliability.grounding.rules import check_grounding
from surefoot.reliability.grounding.structured import check_structured

__all__ = [
    "GroundingResult",
    "GroundingStrategy",
    "check_grounding",
    "check_structured",
    "evidence_of",
    "judge_grounding",
    "retry_guidance",
]
