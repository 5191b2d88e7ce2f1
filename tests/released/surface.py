"""All that a program can depend on, one fact a line. Run it to add new lines to `surface.txt`."""

import dataclasses
import inspect
import json
from importlib import import_module
from pathlib import Path
from typing import get_args, is_typeddict

import typer
from pydantic import BaseModel

from surefoot.cli import app
from surefoot.cli.graphs import GRAPH_NAMES, load_graph
from surefoot.environment import Environment
from surefoot.loop import events, state

FILE = Path(__file__).with_name("surface.txt")
MODULES = ("surefoot", "surefoot.middleware", "surefoot.testing", "surefoot.tools")
PROSE = ("description", "title", "examples")


def surface():
    lines = [*python_api(), *commands(typer.main.get_command(app), "surefoot")]
    lines += [f"variable {name.upper()}" for name in Environment.model_fields]
    lines += [f"stop_reason {reason}" for reason in get_args(state.StopReason)]
    for event in get_args(events.Event):
        lines += [f"event {event.__name__}.{field}" for field in event.__annotations__]
    for name in GRAPH_NAMES:
        graph = load_graph(name)
        lines += [f"{name} input {key}" for key in graph.get_input_jsonschema()["properties"]]
        lines += [f"{name} output {key}" for key in graph.get_output_jsonschema()["properties"]]
        schema = graph.get_context_jsonschema()
        for owner, part in {name: schema, **schema["$defs"]}.items():
            for key, field in part["properties"].items():
                for form in forms(shape(field)):
                    lines.append(f"setting {owner}.{key} {json.dumps(form, sort_keys=True)}")
    return sorted(set(lines))


def forms(field):
    """A list that takes several kinds of item still takes each, so it may gain a kind."""
    kinds = field.get("items", {}).get("anyOf")
    return [{**field, "items": kind} for kind in kinds] if kinds else [field]


def shape(field):
    if isinstance(field, list):
        return list(map(shape, field))
    if not isinstance(field, dict):
        return field
    prose = (*PROSE, "default") if field.get("langgraph_type") == "prompt" else PROSE
    return {k: shape(v) for k, v in field.items() if k not in prose and "langgraph" not in k}


def python_api():
    for module in map(import_module, MODULES):
        for name in module.__all__:
            value, path = getattr(module, name), f"{module.__name__}.{name}"
            yield f"python {path}"
            if inspect.isfunction(value):
                yield from parameters(path, value)
            elif inspect.isclass(value):
                yield from members(path, value)
            else:
                yield from (f"python {path} argument {argument}" for argument in value.args)


def members(path, kind):
    if issubclass(kind, BaseModel) or is_typeddict(kind):
        fields = kind.__annotations__ if is_typeddict(kind) else kind.model_fields
        yield from (f"python {path}.{field}" for field in fields)
        return
    if dataclasses.is_dataclass(kind):
        yield from (f"python {path}.{field.name}" for field in dataclasses.fields(kind))
    for base in kind.__mro__:
        for name, member in vars(base).items() if base.__module__.startswith("surefoot") else ():
            is_protocol = name == "__init__" and getattr(kind, "_is_protocol", False)
            if (name == "__init__" and not is_protocol) or not name.startswith("_"):
                yield f"python {path}.{name}"
                if inspect.isfunction(member) and member is getattr(kind, name):
                    yield from parameters(f"{path}.{name}", member)


def parameters(path, function):
    for at, given in enumerate(inspect.signature(function).parameters.values()):
        positional = given.kind in (given.POSITIONAL_ONLY, given.POSITIONAL_OR_KEYWORD)
        plain = isinstance(given.default, str | int | float | tuple | None)
        default = "" if given.default is given.empty else f"={given.default!r}" if plain else "=…"
        if given.name != "self":
            yield f"python {path}({at if positional else '*'}: {given.name}{default})"


def commands(command, path):
    yield f"command {path}"
    for option in command.params:
        yield from (f"command {path} {flag}" for flag in option.opts)
    for name, child in getattr(command, "commands", {}).items():
        yield from commands(child, f"{path} {name}")


if __name__ == "__main__":
    lines = {*FILE.read_text(encoding="utf-8").splitlines(), *surface()}
    FILE.write_text("\n".join(sorted(lines)) + "\n", encoding="utf-8")
