"""How a policy declares an option, which then works in Python and in assistants' settings."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from functools import partial
from typing import Annotated, Any, Self

from langchain_core.runnables import Runnable
from pydantic import BeforeValidator, Field

from surefoot.loop.policy import Policy
from surefoot.reliability.config import FeatureConfig

Chosen = Mapping[str, Any]
"""Each option's validated value by its name. That of an option which is off is falsy."""


@dataclass(frozen=True)
class Option:
    read: Callable[[Any], Any]
    """Validates what a caller gave. It raises a `ValueError` that says what was expected."""
    setting: Any
    """Its type in an assistant's settings, annotated with a `setting(...)`."""
    on: Any = None
    """The default of `Agent` and of the middleware, where every feature is on."""
    off: Any = None
    """The default of `create_react_agent`."""


class OptionPolicy(Policy):
    @classmethod
    def chosen(cls, options: Chosen) -> Self | None:
        """The policy for an agent with these options, or `None` if they leave it off."""
        return cls()


def setting(default: Any, description: str, *nodes: str, **bounds: Any) -> Any:
    """A field of an assistant's settings, which Studio shows at these `nodes`."""
    hints: dict[str, Any] = {"langgraph_nodes": list(nodes)}
    return Field(default=default, description=description, json_schema_extra=hints, **bounds)


def feature(kind: type[FeatureConfig], description: str, *nodes: str) -> Option:
    """An option that is `False`, `True` or an object of this kind."""
    read = partial(read_feature, kind)
    return Option(
        read, Annotated[bool | kind, as_json(read), setting(True, description, *nodes)], on=True
    )


def read_feature(kind: type[FeatureConfig], given: object, also: str = "") -> FeatureConfig | None:
    """`also` names a further form that the caller accepts, for the error."""
    if given is None or given is False:
        return None
    if given is True or isinstance(given, dict | kind):
        return kind.model_validate({} if given is True else given)
    raise ValueError(
        f"expected false, true, {also}or an object ({kind.__name__}) with any of: "
        f"{', '.join(kind.model_fields)}"
    )


def as_json(read: Callable[[Any], FeatureConfig | None]) -> BeforeValidator:
    """Validates a feature in settings. It fails once, where a union would fail for each member."""

    def validate(given: object) -> object:
        config = read(given)
        for name in ("model", "strategy"):
            if not isinstance(getattr(config, name, None), str | None):
                raise ValueError(f"settings are stored as JSON, so {name} must be a name here")
        return given if isinstance(given, bool) else config

    return BeforeValidator(validate)


def read_count(given: Any) -> Any:
    if given is not None and (type(given) is not int or given < 1):
        raise ValueError(f"expected a whole number of at least 1, got {given!r}")
    return given


def read_list(what: str, given: Any) -> list[Any]:
    if given is not None and (isinstance(given, str | Runnable) or not isinstance(given, Iterable)):
        raise ValueError(f"expected a list of {what}")
    return list(given or ())
