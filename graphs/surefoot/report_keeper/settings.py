"""The assistant settings of `report-keeper`."""

from typing import Annotated, Any

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, StringConstraints

from surefoot.environment import Environment
from surefoot.report_keeper.prompt import SYSTEM_PROMPT
from surefoot.report_keeper.records.limits import MAX_METRICS_A_DAY, MAX_NAME_CHARS
from surefoot.report_keeper.records.metrics import MetricSettings
from surefoot.report_keeper.rendering.words import Language
from surefoot.serving.settings import AgentSettings, studio, system_prompt_field
from surefoot.tools.names import KEEPER_TOOLS

_Name = Annotated[str, StringConstraints(min_length=1, max_length=MAX_NAME_CHARS)]

DAY_STARTS_AT = 4


def _as_hour(given: object) -> object:
    return given.removesuffix(":00") if isinstance(given, str) else given


class RecordSettings(BaseModel):
    """How records are kept, by this graph or by a member of a team."""

    model_config = ConfigDict(frozen=True)

    language: Language = Field(
        default="zh",
        description="The language of new files' names and headings. Both are always read.",
        json_schema_extra=studio("agent", "tools"),
    )
    day_starts_at: Annotated[int, BeforeValidator(_as_hour)] = Field(
        default=DAY_STARTS_AT,
        ge=0,
        le=12,
        description='The hour at which a new day starts. Before it, "today" is the day that is '
        "ending.",
        json_schema_extra=studio("agent", "tools"),
    )
    metrics: dict[_Name, MetricSettings] = Field(
        default={},
        max_length=MAX_METRICS_A_DAY,
        description="A unit, a kind and a goal for any metric, by name, such as "
        '{"weight_kg": {"goal": 70}}.',
        json_schema_extra=studio("agent", "tools"),
    )


class Settings(AgentSettings, RecordSettings):
    """Settings of an assistant, or of one run."""

    system_prompt: str = system_prompt_field(SYSTEM_PROMPT)

    @classmethod
    def tools_to_approve(cls) -> list[str]:
        return list(KEEPER_TOOLS)

    @classmethod
    def feature_defaults(cls, environment: Environment) -> dict[str, dict[str, Any]]:
        shared = super().feature_defaults(environment)
        history = environment.agent_history_max_tokens or 8000
        errors = {"max_retries": 2, "retry_timeouts": False, **shared["error_handling"]}
        budget = {**shared["token_budget"], "max_tokens": history, "count_system": False}
        return {**shared, "token_budget": budget, "error_handling": errors}
