"""The assistant settings that every served graph has.

Any caller can set these, and the platform stores and echoes them. So none of them is a key, a URL
or a path: those come from the deployment's environment alone.
"""

from typing import TYPE_CHECKING, Annotated, Any

from pydantic import AfterValidator, BaseModel, ConfigDict, Field, create_model, model_validator

from surefoot.environment import Environment
from surefoot.policies.budget import DEFAULT_BUDGET
from surefoot.policies.options import OPTIONS
from surefoot.reliability.config import ModelName
from surefoot.tools.clock import find_zone


def studio(*nodes: str, **hints: Any) -> dict[str, Any]:
    """Tells Studio which nodes a setting belongs to."""
    return {"langgraph_nodes": list(nodes), **hints}


def system_prompt_field(default: str) -> Any:
    return Field(
        default=default,
        max_length=100_000,
        description="The agent's instructions, sent as they are. They never become a message.",
        json_schema_extra=studio("agent", langgraph_type="prompt"),
    )


class _Basics(BaseModel):
    model_config = ConfigDict(frozen=True)

    model: ModelName | None = Field(
        default=None,
        description="The model as provider:model, from a provider that the deployment has "
        "configured. Unset, it is the deployment's default, such as deepseek:deepseek-flash.",
        json_schema_extra=studio("agent"),
    )
    thinking: bool = Field(
        default=True,
        description="DeepSeek's thinking mode. Other providers ignore it.",
        json_schema_extra=studio("agent"),
    )
    system_prompt: str = system_prompt_field("")
    timezone: Annotated[str, AfterValidator(lambda name: find_zone(name).key)] = Field(
        default="UTC",
        max_length=64,
        description="The user's IANA time zone, such as Asia/Shanghai.",
        json_schema_extra=studio("tools"),
    )


if TYPE_CHECKING:
    _WithOptions = _Basics
else:
    _settings = {name: option.setting for name, option in OPTIONS.items()}
    _WithOptions = create_model("_WithOptions", __base__=_Basics, **_settings)


class AgentSettings(_WithOptions):
    def given(self) -> dict[str, Any]:
        """The settings that were set, as opposed to left at their defaults."""
        return {name: getattr(self, name) for name in self.model_fields_set}

    def options(self, environment: Environment) -> dict[str, Any]:
        """The policies' options, as a Python caller would give them."""
        options = {name: getattr(self, name) for name in OPTIONS}
        if environment.agent_recursion_limit and "max_steps" not in self.model_fields_set:
            options["max_steps"] = environment.agent_recursion_limit
        return options

    @classmethod
    def feature_defaults(cls, environment: Environment) -> dict[str, dict[str, Any]]:
        """For each feature, what its fields are in this graph when the settings leave them out."""
        errors: dict[str, Any] = {}
        if environment.deepseek_max_retries is not None:
            errors["max_retries"] = environment.deepseek_max_retries
        if environment.deepseek_timeout_ms is not None:
            errors["model_timeout"] = environment.deepseek_timeout_ms / 1000
        return {"token_budget": {"max_tokens": DEFAULT_BUDGET}, "error_handling": errors}

    @model_validator(mode="before")
    @classmethod
    def _null_means_unset(cls, given: Any) -> Any:
        if not isinstance(given, dict):
            return given
        return {name: value for name, value in given.items() if value is not None}
