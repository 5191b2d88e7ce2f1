"""Reading a call's arguments by its tool's schema.

Weak models send `"[1, 2]"` for a list, or `depot_name` for `depot`. The first has only one meaning,
so it is decoded. The second is refused, because the tool would ignore it and use its default.
"""

import ast
import json
import weakref
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import Any, get_args

from langchain_core.tools import BaseTool, Tool
from langchain_core.utils.function_calling import convert_to_openai_tool
from langchain_core.utils.pydantic import get_fields, is_basemodel_subclass

from surefoot.common.text import did_you_mean, shorten

Schema = dict[str, Any]

UNKNOWN_ARGUMENT = "Error: the call was not run, because of an unknown argument."
_WRAPPERS = ("arguments", "args", "parameters", "params", "input", "properties", "kwargs")
_TYPES: dict[str, list[type]] = {
    "null": [type(None)],
    "boolean": [bool],
    "integer": [int],
    "number": [int, float],
    "string": [str],
    "array": [list],
    "object": [dict],
}
_DEEPEST = 32
_PARAMETERS: dict[int, tuple[Any, "Parameters"]] = {}


@dataclass(frozen=True)
class Parameters:
    """What a tool takes."""

    schema: Schema
    """The JSON schema that the model is shown."""
    other_names: frozenset[str] = frozenset()
    """Aliases and injected arguments. They are accepted, but a refusal never lists them."""
    takes_any_name: bool = False
    drops_nested_names: bool = False
    """Pydantic drops an unknown name in a nested object too. Any other tool gets to see it."""

    def decode(self, tool_name: str, arguments: dict[str, Any]) -> dict[str, Any]:
        """The arguments out of any wrapper, with each wrongly encoded value decoded."""
        if len(arguments) <= 2 and (key := next((k for k in _WRAPPERS if k in arguments), None)):
            inner = arguments[key]
            inner = _parse(inner) if isinstance(inner, str) else inner
            outer = set(self._unknown_here(arguments, self._choices(self.schema), top=True))
            is_wrapper = outer == arguments.keys() and outer <= {key, "name"}
            is_wrapper = is_wrapper and arguments.get("name", tool_name) == tool_name
            if is_wrapper and isinstance(inner, dict) and not self.refusal(inner):
                arguments = inner
        decoded: dict[str, Any] = self._decode(arguments, self.schema, 0)
        return decoded

    def refusal(self, arguments: dict[str, Any]) -> str | None:
        """The result for a call with unknown arguments, or `None` if it has none."""
        problems = list(self._unknown(arguments, self.schema, "", 0))
        if not problems:
            return None
        return " ".join([UNKNOWN_ARGUMENT, *problems[:3], "Call it again with the right names."])

    def lacks(self, path: Sequence[str]) -> str | None:
        """Why no call can have a value at this path, in which * is an item of a list."""
        choices = self._choices(self.schema)
        for depth, name in enumerate(path):
            key, kind = (0, list[Any]()) if name == "*" else (name, dict[str, Any]())
            fitting = [choice for choice in choices if _allows(choice, kind)]
            if not depth and self.schema.get("properties") == {} and not self.takes_any_name:
                return "It takes no arguments."
            if not (parts := [part for choice in fitting for part in _schemas_at(choice, key)]):
                known = [known for choice in choices for known in choice.get("properties") or ()]
                known += ["*" for choice in choices if choice.get("type") == "array"]
                place = ".".join(path[:depth]) or "It"
                return f"{place} has: {', '.join(known) or 'no parts'}.{did_you_mean(name, known)}"
            choices = self._choices({"anyOf": parts})
        return None

    def _decode(self, value: Any, schema: Any, depth: int) -> Any:
        if depth > _DEEPEST or not isinstance(value, str | list | dict):
            return value
        choices = self._choices(schema)
        if isinstance(value, str) and not any(_allows(choice, value) for choice in choices):
            parsed = _parse(value)
            if isinstance(parsed, float) and parsed.is_integer() and abs(parsed) < 2**53:
                parsed = int(parsed)  # In a JSON schema, 3.0 is an integer.
            if not isinstance(parsed, str) and any(_allows(choice, parsed) for choice in choices):
                value = parsed
        if not isinstance(value, list | dict):
            return value
        parts = [(k, self._decode(v, part, depth + 1)) for k, v, part in _parts(value, choices)]
        return dict(parts) if isinstance(value, dict) else [item for _, item in parts]

    def _unknown(self, value: Any, schema: Any, path: str, depth: int) -> Iterator[str]:
        if depth > _DEEPEST or not isinstance(value, list | dict):
            return
        choices = self._choices(schema)
        if isinstance(value, dict) and (unknown := self._unknown_here(value, choices, not depth)):
            known = list({name: None for c in choices for name in c.get("properties") or ()})
            names = shorten(", ".join(map(repr, unknown)), 200)
            yield (
                f"{path.lstrip('.') or 'The tool'} does not take {names}. It takes: "
                f"{', '.join(known)}.{did_you_mean(unknown[0], known)}"
            )
        for key, item, part in _parts(value, choices):
            step = f"[{key}]" if isinstance(key, int) else f".{shorten(key, 60)}"
            yield from self._unknown(item, part, path + step, depth + 1)

    def _unknown_here(self, value: dict[str, Any], choices: list[Schema], top: bool) -> list[str]:
        objects = [choice for choice in choices if _allows(choice, value)]
        open_by_default = not (top or self.drops_nested_names)
        if (self.takes_any_name and top) or not objects:
            return []
        if any(_is_open(choice, open_by_default) for choice in objects):
            return []
        known = self.other_names.union(*(choice["properties"] for choice in objects))
        return [name for name in value if name not in known]

    def _choices(self, schema: Any, seen: tuple[str, ...] = ()) -> list[Schema]:
        """The plain schemas of which a value has to fit one. `{}` stands for any value.

        `allOf` is read like `anyOf`, which errs on the side of leaving a call alone.
        """
        if not isinstance(schema, dict):
            return [{}]
        if isinstance(reference := schema.get("$ref"), str):
            target: Any = self.schema if reference[:1] == "#" and reference not in seen else None
            for key in reference.split("/")[1:]:
                target = target.get(key) if isinstance(target, dict) else None
            branches, seen = [target], (*seen, reference)
        else:
            branches = [b for key in ("anyOf", "oneOf", "allOf") for b in schema.get(key) or ()]
        if not branches:
            return [schema]
        own = schema.get("properties") or {}
        return [
            {**schema, **choice, "properties": {**(choice.get("properties") or {}), **own}}
            for branch in branches
            for choice in self._choices(branch, seen)
        ]


def parameters_of(tool: BaseTool) -> Parameters:
    """The tool's parameters, which are worked out once for as long as the tool lives."""
    if isinstance(tool.args_schema, dict):
        return Parameters(tool.args_schema)
    cached = _PARAMETERS.get(id(tool))  # A tool is not hashable, so its id is the key.
    if cached and cached[0] is tool.args_schema:
        return cached[1]
    model = tool.get_input_schema()
    models = _models_in(model, [])
    aliased = {name for nested in models for name in _aliases(nested)}
    renames = any(map(_may_rename, models))
    parameters = Parameters(
        convert_to_openai_tool(tool)["function"].get("parameters", {}),
        other_names=frozenset({*get_fields(model), *aliased}),
        takes_any_name=(isinstance(tool, Tool) and not tool.args_schema)
        or "kwargs" in get_fields(model)
        or getattr(model, "model_config", {}).get("extra") == "allow"
        or _may_rename(model),
        drops_nested_names=not renames,
    )
    _PARAMETERS[id(tool)] = (tool.args_schema, parameters)
    weakref.finalize(tool, _PARAMETERS.pop, id(tool), None)
    return parameters


def encoded_twice(raw: str | None) -> dict[str, Any] | None:
    """The arguments, if `raw` is a whole JSON string that holds a whole JSON object."""
    with suppress(ValueError, RecursionError):
        value, layers = raw, 0
        while isinstance(value, str):
            value, layers = json.loads(value, strict=False), layers + 1
        if layers > 1 and isinstance(value, dict):
            return value
    return None


def _parse(text: str) -> Any:
    """The value that a text spells in JSON or in Python, or else the text itself."""
    looks_python = text.startswith(("[", "{")) or text in ("True", "False", "None")
    for read in (json.loads, ast.literal_eval) if looks_python else (json.loads,):
        with suppress(ValueError, SyntaxError, TypeError, RecursionError, MemoryError):
            value = read(text)
            if json.loads(json.dumps(value, allow_nan=False)) == value:  # A tuple is not JSON.
                return value
    return text


def _allows(schema: Schema, value: Any) -> bool:
    """Whether the value is of a type that the schema takes. Its contents are not looked at."""
    if schema.get("enum") or "const" in schema:
        members = schema.get("enum") or [schema["const"]]
        if any(type(member) is type(value) and member == value for member in members):
            return True
        if not schema.get("type") or isinstance(value, str):
            return False
    if value is None and schema.get("nullable"):
        return True
    kinds = schema.get("type")
    kinds = kinds if isinstance(kinds, list) else [kinds]
    return any(type(value) in _TYPES.get(str(kind), [type(value)]) for kind in kinds)


def _is_open(schema: Schema, by_default: bool) -> bool:
    """Whether an object may have names that its schema does not list."""
    if not schema.get("properties") or schema.get("patternProperties"):
        return True
    return schema.get("additionalProperties", by_default) is not False


def _parts(value: Any, choices: list[Schema]) -> Iterator[tuple[Any, Any, Schema]]:
    """Each key or position of an object or a list, with its value and the schema for that."""
    fitting = [choice for choice in choices if _allows(choice, value)]
    for key, item in value.items() if isinstance(value, dict) else enumerate(value):
        distinct = {id(part): part for choice in fitting for part in _schemas_at(choice, key)}
        yield key, item, {"anyOf": list(distinct.values())}


def _schemas_at(schema: Schema, key: str | int) -> list[Any]:
    if isinstance(key, int):
        first = schema.get("prefixItems") or schema.get("items")
        return [first[key] if isinstance(first, list) and key < len(first) else schema.get("items")]
    if key in (schema.get("properties") or {}):
        return [schema["properties"][key]]
    if schema.get("patternProperties"):
        return [{}]
    return [schema.get("additionalProperties")] if _is_open(schema, False) else []


def _models_in(annotation: Any, found: list[Any]) -> list[Any]:
    """Add the pydantic models that a type is built from to those already `found`."""
    inner = get_args(annotation)
    if not inner and is_basemodel_subclass(annotation) and annotation not in found:
        found.append(annotation)
        inner = tuple(field.annotation for field in get_fields(annotation).values())
    for part in inner:
        _models_in(part, found)
    return found


def _aliases(model: Any) -> Iterator[str]:
    """All the names of each field that has more than one."""
    for name, field in get_fields(model).items():
        alias = getattr(field, "validation_alias", None) or field.alias
        if alias and alias != name:
            yield name
            for choice in getattr(alias, "choices", [alias]):
                yield getattr(choice, "path", [choice])[0]


def _may_rename(model: Any) -> bool:
    """A validator that sees the raw input may take names that no schema shows."""
    decorators = getattr(model, "__pydantic_decorators__", None)
    validators = decorators.model_validators.values() if decorators else ()
    return any(validator.info.mode != "after" for validator in validators)
