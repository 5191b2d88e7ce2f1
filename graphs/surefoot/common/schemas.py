"""Adding keys to a graph's state and reading them, whether it is a dict or a pydantic model."""

from dataclasses import dataclass
from typing import Any, NotRequired, get_type_hints

from langgraph.types import Overwrite
from pydantic import BaseModel, ConfigDict, TypeAdapter, ValidationError, create_model
from typing_extensions import TypedDict

_KEEP = object()


@dataclass(frozen=True)
class Key:
    annotation: Any
    at_turn_start: Any = _KEEP
    example: Any = None
    """A value that a user's own key of this name must be able to hold."""
    private: bool = False
    """The nodes see it, but a run's input and output do not have it."""


Keys = dict[str, Key]


def public(keys: Keys) -> Keys:
    return {name: key for name, key in keys.items() if not key.private}


def turn_start(keys: Keys, state: Any) -> dict[str, Any]:
    """The writes that start a turn. Each is stored, so those that change nothing are left out."""
    fresh = {
        name: key.at_turn_start for name, key in keys.items() if key.at_turn_start is not _KEEP
    }
    held = state if isinstance(state, dict) else {}
    return {
        name: write
        for name, write in fresh.items()
        if held.get(name, _KEEP) != (write.value if isinstance(write, Overwrite) else write)
    }


def emptied(state: Any, key: str) -> dict[str, Any]:
    """The write that clears a key, if it is set. A pydantic model's key gets its default."""
    field = type(state).model_fields[key] if isinstance(state, BaseModel) else None
    if read(state, key) is None or (field and field.is_required()):
        return {}
    return {key: field.get_default(call_default_factory=True) if field else None}


def extend_schema(schema: type[Any], keys: Keys, name: str | None = None) -> type[Any]:
    """A state schema, of the same kind if it is a pydantic model, that also has `keys`."""
    name = name or schema.__name__
    if issubclass(schema, BaseModel):
        fields: dict[str, Any] = {field: (key.annotation, None) for field, key in keys.items()}
        return create_model(name, __base__=schema, **fields)
    hints = get_type_hints(schema, include_extras=True)
    optional = {field: NotRequired[key.annotation] for field, key in keys.items()}
    for field in getattr(schema, "__optional_keys__", ()):
        if getattr(hints[field], "__origin__", None) is not NotRequired:
            hints[field] = NotRequired[hints[field]]
    return TypedDict(name, {**hints, **optional})  # type: ignore[operator,no-any-return]


def check_own_keys(schema: type[Any], keys: Keys) -> None:
    """A custom schema may declare our keys, but not use their names for something else."""
    for name, hint in get_type_hints(schema).items():
        if name in keys:
            adapter = TypeAdapter(list[hint], config=ConfigDict(arbitrary_types_allowed=True))  # type: ignore[valid-type]
            try:
                adapter.validate_python([keys[name].example])
            except ValidationError:
                raise ValueError(
                    f"state_schema has a key {name!r} of type {hint}, but the reliability features "
                    "keep something else under that name. Rename yours."
                ) from None


def read(state: Any, key: str, default: Any = None) -> Any:
    value = state.get(key) if isinstance(state, dict) else getattr(state, key, None)
    return default if value is None else value


def with_values(state: Any, **values: Any) -> Any:
    """A copy of the state, be it a dict or a pydantic model, in which these keys differ."""
    return state.model_copy(update=values) if isinstance(state, BaseModel) else {**state, **values}
