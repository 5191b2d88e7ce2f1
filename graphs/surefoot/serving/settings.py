"""The assistant settings that every served graph has.

Any caller can set these, and the platform stores and echoes them. So none of them is a key, a URL
or a path: those come from the deployment's environment alone.
"""

from typing import TYPE_CHECKING, Annotated, Any, Self

from pydantic import (
    AfterValidator,
    BaseModel,
    ConfigDict,
    Field,
    GetJsonSchemaHandler,
    create_model,
    model_validator,
)

from surefoot.environment import Environment, read_environment
from surefoot.policies.budget import DEFAULT_BUDGET
from surefoot.policies.limits import DEFAULT_MAX_STEPS
from surefoot.policies.options import OPTIONS
from surefoot.reliability.config import ModelName
from surefoot.reliability.retry import ErrorHandlingConfig
from surefoot.serving.schema import OpenProperties, offer_models, offer_tools, show_defaults
from surefoot.tools.clock import find_zone
from surefoot.tools.registry import tool_names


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
    model_config = ConfigDict(frozen=True, extra="allow")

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
        own = self.model_extra or {}
        return {name: getattr(self, name) for name in self.model_fields_set} | own

    def with_values(self, values: dict[str, Any]) -> Self:
        """A copy that also has an assistant's own values."""
        return self.model_copy(update=values) if values else self

    def get(self, name: str, default: Any = None) -> Any:
        """Tools get this object as `runtime.context`, and may read it as they would a dict."""
        return self[name] if name in self else default  # noqa: SIM401

    def __getitem__(self, name: str) -> Any:
        return (
            getattr(self, name)
            if name in type(self).model_fields
            else (self.model_extra or {})[name]
        )

    def __contains__(self, name: str) -> bool:
        return name in type(self).model_fields or name in (self.model_extra or {})

    @classmethod
    def added_fields(cls) -> set[str]:
        """The fields that a deployment's own class has added to the graph's."""
        ours = (k for k in cls.__mro__ if k.__module__.startswith("surefoot."))
        return set(cls.model_fields).difference(getattr(next(ours), "model_fields", ()))

    def options(self, environment: Environment) -> dict[str, Any]:
        """The policies' options, as a Python caller would give them."""
        options = {name: getattr(self, name) for name in OPTIONS}
        if "max_steps" not in self.model_fields_set and options["max_steps"] == DEFAULT_MAX_STEPS:
            options["max_steps"] = environment.agent_recursion_limit or DEFAULT_MAX_STEPS
        # A timeout that is set also cuts a stream that flows, and a form sends the default back.
        handling, usual = options["error_handling"], ErrorHandlingConfig().model_timeout
        if (
            getattr(handling, "model_timeout", None) == usual
            and not environment.deepseek_timeout_ms
        ):
            options["error_handling"] = handling.model_dump(
                exclude_unset=True, exclude={"model_timeout"}
            )
        return options

    @classmethod
    def tools_to_approve(cls) -> list[str]:
        """The tools that this graph can have, which its schema offers for `approve_tools`."""
        return tool_names()

    @classmethod
    def feature_defaults(cls, environment: Environment) -> dict[str, dict[str, Any]]:
        """For each feature, what its fields are in this graph when the settings leave them out."""
        errors: dict[str, Any] = {}
        if environment.deepseek_max_retries is not None:
            errors["max_retries"] = environment.deepseek_max_retries
        if environment.deepseek_timeout_ms is not None:
            errors["model_timeout"] = environment.deepseek_timeout_ms / 1000
        budget = {"max_tokens": DEFAULT_BUDGET, "recall": True}
        return {"token_budget": budget, "error_handling": errors}

    @classmethod
    def __get_pydantic_json_schema__(cls, core: Any, handler: GetJsonSchemaHandler) -> Any:
        schema, environment = handler(core), read_environment()
        fields = handler.resolve_ref_schema(schema)["properties"]
        show_defaults(fields, cls.feature_defaults(environment), handler.resolve_ref_schema)
        if fields["max_steps"].get("default") == DEFAULT_MAX_STEPS:
            fields["max_steps"]["default"] = environment.agent_recursion_limit or DEFAULT_MAX_STEPS
        for name in ("model", "fallback_models"):
            offer_models(fields[name], environment)
        offer_tools(fields["approve_tools"], cls.tools_to_approve(), handler.resolve_ref_schema)
        return schema

    @classmethod
    def model_json_schema(cls, *args: Any, **kwargs: Any) -> dict[str, Any]:
        schema = super().model_json_schema(*args, **kwargs)
        if "properties" in schema:
            schema["properties"] = OpenProperties(schema["properties"])
        return schema

    @model_validator(mode="before")
    @classmethod
    def _reserve_is_part_of_this_graph_s_budget(cls, given: Any) -> Any:
        """Alone, it would be checked against the smaller default of `TokenBudgetConfig`."""
        budget = given.get("token_budget") if isinstance(given, dict) else None
        if not isinstance(budget, dict) or "reserve_for_output" not in budget:
            return given
        size = cls.feature_defaults(read_environment())["token_budget"]["max_tokens"]
        return {**given, "token_budget": {"max_tokens": size, **budget}}

    @model_validator(mode="before")
    @classmethod
    def _null_means_unset(cls, given: Any) -> Any:
        if not isinstance(given, dict):
            return given
        return {name: value for name, value in given.items() if value is not None}
