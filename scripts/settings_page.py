"""Writes the tables of docs/settings.md from the graphs' schemas: `make docs`."""

import json
from collections.abc import Collection, Iterator
from pathlib import Path
from typing import Any

from surefoot.cli.graphs import GRAPH_NAMES, settings_of
from surefoot.environment import Environment
from surefoot.serving.settings import AgentSettings

PAGE = Path(__file__).parents[1] / "docs" / "settings.md"
MARK = "<!-- The rest is written by `make docs`, from the schemas. -->\n"
_WORDS = {"integer": "whole number", "string": "text", "boolean": "`true`, `false`"}
_LONGEST_DEFAULT = 60
_LARGEST_BOUND = 10**15  # a larger one is the limit of a number's type, and tells a reader nothing

Schema = dict[str, Any]


def page() -> str:
    introduction = PAGE.read_text(encoding="utf-8").partition(MARK)[0]
    return f"{introduction}{MARK}\n" + "\n\n".join(_sections()) + "\n"


def _sections() -> Iterator[str]:
    shared = AgentSettings.model_json_schema()["properties"]
    shared["system_prompt"]["default"] = ...
    yield f"## Every graph\n\n{_table(shared)}"
    objects: dict[str, Schema] = {}
    for name in GRAPH_NAMES:
        settings = settings_of(name)
        schema = settings.model_json_schema()
        objects |= schema["$defs"]
        own = {key: field for key, field in schema["properties"].items() if key not in shared}
        defaults = ", ".join(
            f"`{feature}.{key}` is `{json.dumps(value)}`"
            for feature, fields in settings.feature_defaults(Environment.model_construct()).items()
            for key, value in fields.items()
        )
        yield f"## `{name}`\n\n{_table(own)}\n\nOn this graph, by default, {defaults}."
    yield "## Objects"
    for name, schema in objects.items():
        fields = schema["properties"]
        if shared.keys() <= fields.keys():
            fields = {key: field for key, field in fields.items() if key not in shared}
            schema["description"] += " It also takes those of [every graph](#every-graph)."
        summary = " ".join(schema["description"].split())
        yield f"### {name}\n\n{summary}\n\n{_table(fields, schema.get('required', []))}"


def _table(fields: dict[str, Schema], required: Collection[str] = ()) -> str:
    rows = [
        f"| `{name}` | {_takes(field)} | {'required' if name in required else _default(field)} "
        f"| {field['description'].replace('*', '`*`')} |"
        for name, field in fields.items()
    ]
    return "\n".join(["| Setting | Takes | Default | Meaning |", "|---|---|---|---|", *rows])


def _default(field: Schema) -> str:
    value = field.get("default")
    if value is ... or len(json.dumps(value)) > _LONGEST_DEFAULT:
        return "the graph's"
    return "unset" if value is None else f"`{json.dumps(value)}`"


def _takes(field: Schema) -> str:
    if "anyOf" in field:
        return ", ".join(_takes(one) for one in field["anyOf"] if one.get("type") != "null")
    if "$ref" in field:
        name = field["$ref"].rpartition("/")[2]
        return f"[{name}](#{name.lower()})"
    if "enum" in field:
        return ", ".join(f"`{value}`" for value in field["enum"])
    if field["type"] == "array":
        return f"list of up to {field['maxItems']}: {_takes(field['items'])}"
    if field.get("additionalProperties") is True:
        return "object"
    if field["type"] == "object":
        return f"map of up to {field['maxProperties']}: {_takes(field['additionalProperties'])}"
    bounds = {
        "minimum": "from",
        "exclusiveMinimum": "over",
        "maximum": "up to",
        "exclusiveMaximum": "and under",
    }
    limits = [
        f" {word} {field[key]:,.0f}"
        for key, word in bounds.items()
        if key in field and abs(field[key]) <= _LARGEST_BOUND
    ]
    length = f" of up to {field['maxLength']:,} characters" if "maxLength" in field else ""
    return f"{_WORDS.get(field['type'], field['type'])}{''.join(limits)}{length}"


if __name__ == "__main__":
    PAGE.write_text(page(), encoding="utf-8")
