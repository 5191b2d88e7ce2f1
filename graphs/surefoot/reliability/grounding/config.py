"""Settings of the grounding policy."""

from typing import Literal, get_args

from pydantic import Field, InstanceOf, field_validator
from pydantic.json_schema import SkipJsonSchema

from surefoot.reliability.grounding.result import GroundingStrategy
from surefoot.reliability.policy import PolicyConfig, SideModel

DEFAULT_THRESHOLD = 0.7

StrategyName = Literal["rules", "llm", "hybrid"]


class GroundingConfig(PolicyConfig):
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
