"""A deployment's Python tools, from their import paths."""

import pkgutil
import sys
from functools import cache
from importlib.util import module_from_spec, spec_from_file_location
from pathlib import Path
from types import ModuleType

from langchain_core.tools import BaseTool, tool

from surefoot.environment.redaction import redact


def import_tools(path: str) -> list[BaseTool]:
    """`module:name` or `file.py:name` is a tool, a function with a docstring, or a list of them."""
    try:
        found = resolve_path(path)
        return [_as_tool(item) for item in (found if isinstance(found, list | tuple) else [found])]
    except Exception as error:
        cause = redact(f"{type(error).__name__}: {error}")
        raise ValueError(f"SUREFOOT_TOOLS: cannot load {path} ({cause})") from error


def resolve_path(path: str) -> object:
    module, _, name = path.rpartition(":")
    if not module:
        raise ValueError("expected module:name or file.py:name")
    if module.endswith(".py"):
        return getattr(_run_file(Path(module).expanduser().resolve()), name)
    if (folder := str(Path.cwd())) not in sys.path:
        sys.path.append(folder)  # the dev server does this, but a console script does not
    return pkgutil.resolve_name(path)


@cache
def _run_file(file: Path) -> ModuleType:
    spec = spec_from_file_location(f"surefoot_tools_{file.stem}_{hash(file):x}", file)
    assert spec is not None
    assert spec.loader is not None
    sys.modules[spec.name] = module = module_from_spec(spec)  # pydantic looks up types there
    spec.loader.exec_module(module)
    return module


def _as_tool(item: object) -> BaseTool:
    if isinstance(item, BaseTool):
        return item
    if callable(item) and not isinstance(item, type):
        return tool(item)
    raise TypeError(f"expected a tool, a function or a list of them, not {type(item).__name__}")
