"""Making the settings' JSON schema say what this deployment really offers, and really does."""

from collections.abc import Callable, Iterable, Mapping
from typing import Any

from surefoot.common.concurrency import running_loop
from surefoot.environment import Environment
from surefoot.policies.budget import TokenBudgetConfig

Schema = dict[str, Any]


def show_defaults(
    fields: Schema, defaults: Mapping[str, Mapping[str, Any]], resolve: Callable[[Schema], Schema]
) -> None:
    """Write a graph's `defaults` into its features' objects, from which a form takes them."""
    for feature, values in defaults.items():
        shown = dict(values)
        if feature == "token_budget":
            budget = TokenBudgetConfig(**values)
            shown["reserve_for_output"] = budget.max_tokens - budget.input_limit
        for option in fields[feature].get("anyOf", [fields[feature]]):
            inner = resolve(option).get("properties", {})
            for name in inner.keys() & shown.keys():
                inner[name]["default"] = shown[name]


def is_default(value: object, field: Schema, definitions: Mapping[str, Schema]) -> bool:
    """Whether a form that nobody has touched may send this value. It spells out objects."""
    for option in field.get("anyOf", ()):
        if "$ref" in option and isinstance(value, dict):
            inner = definitions[option["$ref"].rpartition("/")[2]]["properties"]
            return all(
                k in inner and is_default(v, inner[k], definitions) for k, v in value.items()
            )
    return value == field.get("default")


def offer_models(field: Schema, environment: Environment) -> None:
    """A closed list is an `enum`. Beside a pattern, the names can only be `examples`."""
    if allowed := environment.surefoot_allowed_models:
        names = list(dict.fromkeys([environment.default_model, *allowed]))
        exact = [name for name in names if not set(name) & set("*?[")]
        for option in field.get("anyOf", [field.get("items", field)]):
            if option.get("type") == "string":
                option["enum" if exact == names else "examples"] = exact


def offer_tools(field: Schema, names: Iterable[str], resolve: Callable[[Schema], Schema]) -> None:
    """They are only `examples`, since patterns and the tools of MCP servers are accepted too."""
    exact = [name for name in dict.fromkeys(names) if "*" not in name]
    items = field.get("items", {})
    for option in map(resolve, items.get("anyOf", [items])):
        option.get("properties", {}).get("tool", option)["examples"] = exact


class OpenProperties(dict[str, Any]):
    """A schema's `properties`, for settings that also take an assistant's own values.

    The LangGraph server and Aegra drop from a run's context each name that is not `in` these,
    whatever `additionalProperties` says. They ask on their event loop, and there every name is.
    """

    def __contains__(self, name: object) -> bool:
        return super().__contains__(name) or running_loop() is not None
