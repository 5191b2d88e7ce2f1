"""A YAML file of assistants."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from pydantic import BaseModel, Field
from yaml import Node

from surefoot.cli.graphs import GRAPH_NAMES, settings_of
from surefoot.cli.options import GraphName
from surefoot.cli.output import fail, one_line
from surefoot.cli.running import read_text
from surefoot.cli.settings.reader import Reader, compose


class _File(BaseModel):
    assistants: list[Any] = Field(min_length=1)


class _Entry(BaseModel):
    name: str = Field(pattern=r"\S", max_length=200)
    graph: GraphName
    description: str = ""
    published: bool = False
    open_settings: list[str] | None = None
    settings: Any = None


@dataclass(frozen=True)
class Definition:
    """One assistant as the file defines it. It is matched to a stored one by its name."""

    name: str
    graph: str
    description: str
    settings: dict[str, Any]
    published: bool = False
    open_settings: list[str] | None = None
    """Unset, it is the deployment's default."""

    @property
    def metadata(self) -> dict[str, Any]:
        return publishing({"published": self.published, "open_settings": self.open_settings})


def publishing(metadata: Mapping[str, Any] | None) -> dict[str, Any]:
    """The part of an assistant's metadata that a file sets, less what is at its default."""
    given = metadata or {}
    fields: dict[str, Any] = {"published": True} if given.get("published") is True else {}
    if given.get("open_settings") is not None:
        fields["open_settings"] = given["open_settings"]
    return fields


def read_file(path: Path) -> list[Definition]:
    """Return the file's assistants, or raise a `CommandError` that lists every problem."""
    text, _ = read_text(path)
    reader = Reader()
    try:
        root = compose(text) or fail("it is empty")
        nodes = reader.read(root, _File).get("assistants")
        definitions = _definitions(reader, nodes if isinstance(nodes, list) else [])
    except ValueError as error:
        fail(f"{path}: {error}")
    if problems := sorted(dict.fromkeys(reader.problems), key=lambda problem: problem.line):
        fail(*(f"{path}:{problem.line}: {problem}" for problem in problems))
    return definitions


def _definitions(reader: Reader, nodes: list[Node]) -> list[Definition]:
    definitions: dict[str, Definition] = {}
    for number, node in enumerate(nodes):
        path = ("assistants", number)
        entry = reader.read(node, _Entry, path)
        name, graph = one_line(str(entry.get("name", ""))), entry.get("graph")
        if name and name in definitions:
            reader.complain((*path, "name"), f"another assistant is named {name!r}")
        if name in GRAPH_NAMES:  # /mcp would have two tools of that name, and serve neither
            reader.complain((*path, "name"), f"{name!r} is the name of the graph's own assistant")
        settings = {}
        if graph in GRAPH_NAMES and "settings" in entry:
            settings = reader.read(entry["settings"], settings_of(graph), (*path, "settings"))
        definitions[name] = Definition(
            name,
            str(graph),
            entry.get("description", ""),
            settings,
            entry.get("published", False),
            entry.get("open_settings"),
        )
    return list(definitions.values())
