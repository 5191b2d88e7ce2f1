"""The assistant settings that every served graph has.

Any caller can set these, and the platform stores and echoes them. So none of them is a key, a URL
or a path: those come from the deployment's environment alone.
"""

from collections.abc import Callable
from functools import partial
from typing import Annotated, Any

from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    StringConstraints,
    model_validator,
)

from surefoot.environment import Environment
from surefoot.loop.spec import (
    DEFAULT_BUDGET,
    DEFAULT_MAX_STEPS,
    Config,
    Policies,
    read_feature,
    resolve_feature,
)
from surefoot.providers import AnyRunnable
from surefoot.reliability.budget import TokenBudgetConfig
from surefoot.reliability.grounding import GroundingConfig
from surefoot.reliability.policy import ModelName
from surefoot.reliability.reflection import ReflectionConfig
from surefoot.reliability.retry import ErrorHandlingConfig
from surefoot.tools.clock import find_zone
from surefoot.tools.registry import load_registry

_GuardedTool = Annotated[
    str,
    StringConstraints(min_length=1, max_length=100),
    AfterValidator(lambda name: load_registry().guarded(name)),
]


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


def _read_feature(kind: type[Config], given: object) -> Config | bool:
    feature = read_feature(kind, given)
    for name in ("model", "strategy"):
        if not isinstance(getattr(feature, name, None), str | None):
            raise ValueError(f"settings are stored as JSON, so {name} must be a name here")
    return feature


def _feature(kind: type[Any]) -> BeforeValidator:
    return BeforeValidator(partial(_read_feature, kind))


class AgentSettings(BaseModel):
    model_config = ConfigDict(frozen=True)

    model: ModelName | None = Field(
        default=None,
        description="The model as provider:model, from a provider that the deployment has "
        "configured. Unset, it is the deployment's default, such as deepseek:deepseek-flash.",
        json_schema_extra=studio("agent"),
    )
    fallback_models: list[ModelName] = Field(
        default=[],
        max_length=5,
        description="Models to try, in order, when the model has failed for good.",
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
    token_budget: Annotated[
        bool | Annotated[int, Field(ge=1, le=10_000_000)] | TokenBudgetConfig,
        _feature(TokenBudgetConfig),
    ] = Field(
        default=True,
        description="Keep each request within a number of tokens. The graph has a default.",
        json_schema_extra=studio("agent"),
    )
    reflection: Annotated[bool | ReflectionConfig, _feature(ReflectionConfig)] = Field(
        default=True,
        description="Notice loops and runs of failures; guide the model, then stop it.",
        json_schema_extra=studio("reflect"),
    )
    grounding: Annotated[bool | GroundingConfig, _feature(GroundingConfig)] = Field(
        default=True,
        description="Check answers against the evidence, and send unsupported ones back.",
        json_schema_extra=studio("ground"),
    )
    reasoning_trace: bool = Field(
        default=True,
        description="Record thinking, actions, observations and reflections in reasoning_steps.",
        json_schema_extra=studio("agent", "tools", "reflect", "ground"),
    )
    error_handling: Annotated[bool | ErrorHandlingConfig, _feature(ErrorHandlingConfig)] = Field(
        default=True,
        description="Deadlines and retries. A tool's exception becomes a result for the model.",
        json_schema_extra=studio("agent", "tools"),
    )
    max_steps: int = Field(
        default=DEFAULT_MAX_STEPS,
        ge=1,
        le=1000,
        description="Model calls in a turn. The last has no tools, and answers as it can.",
        json_schema_extra=studio("agent"),
    )
    max_run_tokens: int | None = Field(
        default=None,
        ge=1,
        le=1_000_000_000,
        description="Once a turn has used this many tokens, its next call is the last.",
        json_schema_extra=studio("agent"),
    )
    approve_tools: list[_GuardedTool] = Field(
        default=[],
        max_length=128,
        description="Pause before these tools, until a person approves, edits or rejects the call. "
        "In a name, * matches anything.",
        json_schema_extra=studio("approve"),
    )

    def given(self) -> dict[str, Any]:
        """The settings that were set, as opposed to left at their defaults."""
        return {name: getattr(self, name) for name in self.model_fields_set}

    def policies(
        self, environment: Environment, load: Callable[[str, str], AnyRunnable]
    ) -> Policies:
        """`load` takes the name of a setting and the model that it names."""
        defaults = self.feature_defaults(environment)

        def feature(name: str, kind: type[Any]) -> Any:
            given = read_feature(kind, getattr(self, name))
            return resolve_feature(kind, given, partial(load, f"{name}.model"), defaults.get(name))

        return Policies(
            token_budget=feature("token_budget", TokenBudgetConfig),
            reflection=feature("reflection", ReflectionConfig),
            grounding=feature("grounding", GroundingConfig),
            reasoning_trace=self.reasoning_trace,
            error_handling=feature("error_handling", ErrorHandlingConfig),
            max_steps=self.given().get("max_steps", environment.agent_recursion_limit)
            or self.max_steps,
            max_run_tokens=self.max_run_tokens,
            approve_tools=self.approve_tools,
        )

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
