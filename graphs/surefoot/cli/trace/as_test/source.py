"""Values as Python source. A thread's text gets into the file only through `literal`."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import MISSING, fields, is_dataclass
from typing import Any

WIDTH = 100
INDENT = " " * 4
_PIECE = 72


def literal(value: Any, column: int = 0) -> str:
    """An expression for JSON data or a step of a script, in a line that is indented to `column`."""
    inner = column + len(INDENT)
    if isinstance(value, str):
        pieces = _pieces(value) if len(_quoted(value)) + column > WIDTH - 8 else [value]
        if len(pieces) == 1:
            return _quoted(value)
        return "(\n" + "".join(f"{' ' * inner}{_quoted(p)}\n" for p in pieces) + " " * column + ")"
    if isinstance(value, float) and not math.isfinite(value):
        return f'float("{value}")'
    if value is None or isinstance(value, bool | int | float):
        return repr(value)
    if isinstance(value, Mapping):
        pairs = [f"{literal(key, inner)}: {literal(item, inner)}" for key, item in value.items()]
        return _enclosed("{", pairs, "}", column)
    if isinstance(value, list | tuple):
        brackets = "()" if isinstance(value, tuple) and len(value) > 1 else "[]"
        return _enclosed(brackets[0], [literal(item, inner) for item in value], brackets[1], column)
    if is_dataclass(value) and type(value).__module__.startswith("surefoot.testing."):
        return _step(value, column)
    return literal(str(value), column)


def equality(expression: str, value: Any, column: int) -> str:
    start = f"assert {expression} {'is' if value is None else '=='} "
    expected = literal(value, column)
    if "\n" not in expected and column + len(start + expected) > WIDTH:
        expected = f"(\n{' ' * column}{INDENT}{expected}\n{' ' * column})"
    return start + expected


def call(function: str, arguments: Sequence[Any], named: Mapping[str, Any], column: int) -> str:
    inner = column + len(INDENT)
    parts = [literal(argument, inner) for argument in arguments]
    parts += [f"{name}={literal(value, inner)}" for name, value in named.items()]
    return _enclosed(f"{function}(", parts, ")", column)


def _step(step: Any, column: int) -> str:
    """Fields at their defaults are left out, and the first ones go without their names."""
    arguments: list[Any] = []
    named = {}
    for at, field in enumerate(fields(step)):
        value = getattr(step, field.name)
        default = field.default if field.default_factory is MISSING else field.default_factory()
        if value == default:
            continue
        if at == len(arguments) and at < 2 and not field.kw_only:
            arguments.append(value)
        else:
            named[field.name] = value
    return call(type(step).__name__, arguments, named, column)


def _enclosed(opening: str, parts: list[str], closing: str, column: int) -> str:
    flat = f"{opening}{', '.join(parts)}{closing}"
    if not parts or ("\n" not in flat and column + len(flat) < WIDTH):
        return flat
    lines = "".join(f"{' ' * column}{INDENT}{part},\n" for part in parts)
    return f"{opening}\n{lines}{' ' * column}{closing}"


def _quoted(text: str) -> str:
    """`repr` escapes all that is not printable, and so whatever could end a line or hide code."""
    quoted = repr(text)
    return quoted if '"' in text or "'" in text else f'"{quoted[1:-1]}"'


def _pieces(text: str) -> list[str]:
    pieces = []
    at = 0
    while at < len(text):
        window = text[at : at + _PIECE]
        is_last = at + _PIECE >= len(text)
        length = window.find("\n") + 1 or (not is_last and window.rfind(" ") + 1) or _PIECE
        pieces.append(window[:length])
        at += length
    return pieces or [""]
