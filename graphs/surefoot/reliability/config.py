"""What all objects in settings have in common."""

from typing import Annotated, Any, dataclass_transform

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


class StrictConfig(BaseModel):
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


@dataclass_transform(kw_only_default=False, field_specifiers=(Field,))
class FeatureConfig(StrictConfig):
    """A feature's settings, which can also be given by position, as to a dataclass.

    The order of the fields is therefore part of the API, and a new field goes last.
    """

    def __init__(self, /, *values: Any, **named: Any) -> None:
        kind, fields = type(self).__name__, type(self).model_fields
        if len(values) > len(fields):
            raise TypeError(f"{kind} takes at most {len(fields)} values: {', '.join(fields)}")
        by_position = dict(zip(fields, values, strict=False))
        if twice := by_position.keys() & named.keys():
            raise TypeError(f"{kind} got multiple values for {min(twice)!r}")
        super().__init__(**by_position, **named)

    # Otherwise pydantic would validate settings by way of this method, and so twice.
    __init__.__pydantic_base_init__ = True  # type: ignore[attr-defined]
