"""The settings of `--set KEY=VALUE`."""

from typing import Any

from yaml import MappingNode, Node, ScalarNode
from yaml.resolver import BaseResolver

from surefoot.cli.graphs import settings_of
from surefoot.cli.output import fail
from surefoot.cli.settings.reader import Reader, compose


def read_pairs(pairs: list[str], graph: str, *, check_values: bool) -> dict[str, Any]:
    """A key may be dotted. A value is taken as it is, unless it is a `[list]` or an `{object}`."""
    if not pairs:
        return {}
    root = MappingNode(BaseResolver.DEFAULT_MAPPING_TAG, [])
    for pair in pairs:
        key, equals, text = pair.partition("=")
        if not (equals and key.strip()):
            fail(f"--set {pair}: expected KEY=VALUE")
        *parents, name = key.strip().split(".")
        mapping = root
        for parent in parents:
            mapping = _child(mapping, parent)
        mapping.value.append((_text(name), _value(key, text)))
    reader = Reader()
    settings = reader.read(root, settings_of(graph), check_values=check_values)
    if reader.problems:
        fail(*(f"--set {problem}" for problem in reader.problems))
    return settings


def _child(mapping: MappingNode, name: str) -> MappingNode:
    for key, value in mapping.value:
        if key.value == name and isinstance(value, MappingNode):
            return value
    child = MappingNode(BaseResolver.DEFAULT_MAPPING_TAG, [])
    mapping.value.append((_text(name), child))
    return child


def _value(key: str, text: str) -> Node:
    try:
        return (text[:1] + text[-1:] in ("[]", "{}") and compose(text)) or _text(text)
    except ValueError as error:
        fail(f"--set {key}: {error}")


def _text(text: str) -> ScalarNode:
    return ScalarNode(BaseResolver.DEFAULT_SCALAR_TAG, text)
