"""What the settings of all policies have in common."""

from typing import Annotated, Any

from langchain_core.runnables import Runnable
from pydantic import BaseModel, ConfigDict, Field, InstanceOf, StringConstraints, model_validator
from pydantic.json_schema import SkipJsonSchema

ModelName = Annotated[str, StringConstraints(strip_whitespace=True, min_length=1, max_length=200)]

SideModel = Annotated[
    ModelName | SkipJsonSchema[InstanceOf[Runnable]] | None,  # type: ignore[type-arg]
    Field(
        description="The model for this feature's own calls, as provider:model. "
        "Unset, it is the agent's model."
    ),
]


class PolicyConfig(BaseModel):
    """Immutable, and strict about typos: it also validates assistants' settings."""

    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)

    @model_validator(mode="before")
    @classmethod
    def _names_the_fields(cls, given: Any) -> Any:
        """Pydantic refuses an unknown field without saying which ones there are."""
        if isinstance(given, dict) and (unknown := given.keys() - cls.model_fields.keys()):
            raise ValueError(
                f"unknown field {', '.join(sorted(map(repr, unknown)))}; "
                f"allowed: {', '.join(cls.model_fields)}"
            )
        return given
