"""Converts YAML nodes to the data of a pydantic model, and collects every problem with its line.

The schema says what a scalar is, not YAML's own guess: `no` is false for a switch and a word in a
list of phrases, and `7:30` is never 450.
"""

import json
import re
import unicodedata
from dataclasses import dataclass
from functools import cache
from typing import Any

import yaml
from pydantic import BaseModel, ValidationError
from pydantic_core import ErrorDetails
from yaml import MappingNode, Node, ScalarNode, SequenceNode

from surefoot.cli.output import fail
from surefoot.cli.settings.shape import Shape
from surefoot.common.text import did_you_mean
from surefoot.environment import PROVIDER_VARIABLES, provider_of

Path = tuple[str | int, ...]

_MAX_VALUES = 100_000  # aliases let a few lines stand for billions
_MAX_DEPTH = 40
_TYPO = 0.75  # a name this much like a setting's is not taken for an assistant's own value
_BOOLEANS = {"true": True, "yes": True, "on": True, "false": False, "no": False, "off": False}
_INTEGER = re.compile(r"[-+]?\d{1,18}(_\d{3}){0,4}", re.ASCII)
_DECIMAL = re.compile(r"[-+]?(\d+\.?\d*|\.\d+)([eE][-+]?\d{1,2})?", re.ASCII)
_JSON_SCALAR = re.compile(r"true|false|null|-?(0|[1-9]\d{0,17})(\.\d+)?", re.ASCII)
_LOOK_ALIKE = re.compile("[\u00a0\u3000：]")
_PLAIN_TAGS = {f"tag:yaml.org,2002:{kind}" for kind in ("str", "seq", "map")}


@dataclass(frozen=True)
class Problem:
    line: int
    path: Path
    text: str

    def __str__(self) -> str:
        place = "".join(f"[{p}]" if isinstance(p, int) else f".{p}" for p in self.path)
        return f"{place.removeprefix('.')}: {self.text}" if place else self.text


def compose(text: str) -> Node | None:
    """Parse YAML into nodes, or raise a `ValueError` that names the line."""
    try:
        node: Node | None = yaml.compose(text, yaml.BaseLoader)
    except yaml.MarkedYAMLError as error:
        line = error.problem_mark.line + 1 if error.problem_mark else 1
        cause = ", ".join(filter(None, (error.context, error.problem)))
        if look_alike := _LOOK_ALIKE.search("".join(text.split("\n")[max(0, line - 2) : line])):
            cause += (
                f"; this line or the one before has a {unicodedata.name(look_alike[0]).lower()}"
            )
        raise ValueError(f"line {line} is not valid YAML: {cause}") from None
    except yaml.YAMLError as error:
        raise ValueError(f"not valid YAML: {str(error).splitlines()[0]}") from None
    except RecursionError:
        raise ValueError("the YAML is nested too deeply") from None
    return node


class Reader:
    def __init__(self) -> None:
        self.problems: list[Problem] = []
        self._lines: dict[Path, int] = {}
        self._shapes: dict[Path, Shape] = {}
        self._value_count = 0

    def read(
        self, node: Node, model: type[BaseModel], path: Path = (), *, check_values: bool = True
    ) -> dict[str, Any]:
        """Return the data as it was written. A field of type `Any` keeps its YAML node."""
        data = self._value(node, _shape_of(model), path)
        if not isinstance(data, dict):
            self.complain(path, "expected `key: value` lines")
            return {}
        try:
            if check_values:
                model.model_validate(data)
        except ValidationError as invalid:
            known = {problem.path for problem in self.problems}
            for error in invalid.errors():
                place, text = self._explain(error, path)
                if place not in known:
                    self.complain(place, text)
        return data

    def complain(self, path: Path, text: str) -> None:
        nearest = next((path[:n] for n in range(len(path), 0, -1) if path[:n] in self._lines), ())
        self.problems.append(Problem(self._lines.get(nearest, 1), path, text))

    def _value(self, node: Node, shape: Shape, path: Path) -> Any:
        self._check_size(len(path))
        self._lines.setdefault(path, node.start_mark.line + 1 if node.start_mark else 1)
        self._shapes[path] = shape
        if not shape.types:
            return node
        if node.tag not in _PLAIN_TAGS:
            self.complain(path, f"the tag {node.tag} means nothing here")
        if isinstance(node, MappingNode):
            return self._mapping(node, shape, path) if "object" in shape.types else {}
        if isinstance(node, SequenceNode):
            items = enumerate(node.value if "array" in shape.types else ())
            return [self._value(item, shape.of_item(), (*path, at)) for at, item in items]
        assert isinstance(node, ScalarNode)
        return _as_json(node) if shape.is_any else self._scalar(node, shape.types, path)

    def _mapping(self, node: MappingNode, shape: Shape, path: Path) -> dict[str, Any]:
        data, fields = {}, shape.fields
        for name, (line, value) in self._pairs(node, path, len(path)).items():
            self._lines[*path, name] = line
            is_own_value = shape.is_open and not _is_like_a_setting(name, fields)
            if fields and name not in fields and not is_own_value:
                hint = did_you_mean(name, fields) or f" Allowed: {', '.join(fields)}."
                self.complain((*path, name), f"unknown key.{hint}")
            else:
                data[name] = self._value(value, shape.of_key(name), (*path, name))
        return data

    def _pairs(self, node: MappingNode, path: Path, depth: int) -> dict[str, tuple[int, Node]]:
        """Return each key's line and value, including the keys that `<<` merges in."""
        own: dict[str, tuple[int, Node]] = {}
        merged: dict[str, tuple[int, Node]] = {}
        for key, value in node.value:
            self._check_size(depth)
            line = key.start_mark.line + 1 if key.start_mark else 1
            if not isinstance(key, ScalarNode):
                self.problems.append(Problem(line, path, "a key must be text"))
            elif key.value == "<<":
                for source in value.value if isinstance(value, SequenceNode) else [value]:
                    if isinstance(source, MappingNode):
                        merged = self._pairs(source, path, depth + 1) | merged
                    else:
                        self.problems.append(Problem(line, path, "<< takes an alias of a mapping"))
            elif key.value in own:
                self.problems.append(Problem(line, (*path, key.value), "given twice"))
            else:
                own[key.value] = line, value
        return merged | own

    def _scalar(self, node: ScalarNode, types: set[str], path: Path) -> Any:
        text: str = node.value
        if node.style and {"string", "number"} <= types:
            return text  # where both would do, quotes tell "007" from 7
        if node.style is None and text in ("~", "null", "Null", "NULL"):
            return None
        if node.style is None and not text:
            if types == {"object"}:
                return {}
            self.complain(path, "has no value; give one, or remove it")
        elif "boolean" in types and text.lower() in _BOOLEANS:
            return _BOOLEANS[text.lower()]
        elif types & {"integer", "number"} and _INTEGER.fullmatch(text):
            return int(text)
        elif types & {"integer", "number"} and _DECIMAL.fullmatch(text):
            return float(text)
        elif types - {"null"} == {"array"}:
            self.complain(path, "expected a list, such as [a, b]")
        elif _names_a_model(path) and (problem := _model_problem(text.strip())):
            self.complain(path, problem)
        return text

    def _explain(self, error: ErrorDetails, path: Path) -> tuple[Path, str]:
        for part in error["loc"]:  # the location also names union members, which are skipped
            if (*path, part) in self._shapes:
                path = (*path, part)
        if error["type"] == "missing":
            return (*path, error["loc"][-1]), "is required"
        text = error["msg"].removeprefix("Value error, ").replace("Input should", "should")
        choices = self._shapes[path].choices if "you mean" not in text else []
        hint = did_you_mean(str(error["input"]), choices)
        return path, f"{text.rstrip('.')}.{hint}" if hint else text

    def _check_size(self, depth: int) -> None:
        self._value_count += 1
        if self._value_count > _MAX_VALUES or depth > _MAX_DEPTH:
            fail("the YAML is too large or too deep once its aliases are expanded")


def _is_like_a_setting(name: str, settings: list[str]) -> bool:
    """It is misspelt, or lacks some of a setting's words, as `prompt` and `max_tokens` do."""
    words = name.lower().split("_")
    shortened = (s.split("_") for s in settings)
    return bool(did_you_mean(name, settings, _TYPO)) or any(
        set(words) < set(whole) and words[-1] == whole[-1] for whole in shortened
    )


def _as_json(node: ScalarNode) -> Any:
    """Where no schema gives a type, a scalar is text unless JSON reads it: `007` and `no` are."""
    if node.style is None and _JSON_SCALAR.fullmatch(node.value):
        return json.loads(node.value)
    return node.value


def _names_a_model(path: Path) -> bool:
    return path[-1:] == ("model",) or path[-2:-1] == ("fallback_models",)


def _model_problem(name: str) -> str | None:
    """Catch a misspelt provider. Other unknown ones pass, since the deployment may have them."""
    if not (provider := provider_of(name)):
        return "expected provider:model"
    hint = provider not in PROVIDER_VARIABLES and did_you_mean(provider, PROVIDER_VARIABLES, 0.82)
    return f"unknown provider {provider!r}.{hint}" if hint else None


@cache
def _shape_of(model: type[BaseModel]) -> Shape:
    schema = model.model_json_schema()
    return Shape(schema, schema.get("$defs", {}))
