"""`build_graph`: a served graph with a deployment's own settings, tools and middleware."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from importlib import import_module
from typing import Any, Literal, cast, get_args

from langchain.agents.middleware import AgentMiddleware
from langchain_core.tools import BaseTool
from langgraph.graph.state import CompiledStateGraph
from langgraph.prebuilt import ToolNode
from pydantic import BaseModel, create_model

from surefoot.common.text import TOOL_NAME
from surefoot.serving.middleware import extension_of
from surefoot.tools.names import RESERVED, refers_to
from surefoot.tools.registry import allow_approval_of

Base = Literal["react-reliable", "report-keeper", "supervisor"]


def build_graph(
    base: Base = "react-reliable",
    *,
    name: str | None = None,
    settings: type[BaseModel] | None = None,
    tools: Sequence[BaseTool | Callable[..., Any]] = (),
    middleware: Sequence[AgentMiddleware[Any, Any, Any]] = (),
) -> CompiledStateGraph[Any, Any, Any, Any]:
    """One of Surefoot's graphs with your additions, to name in `langgraph.json`.

    The fields of `settings` are added to the graph's own, or change their defaults. Tools read them
    from `runtime.context`. `tools` are always on, beside those that the settings choose.
    `middleware` is LangChain's, in the order in which `create_agent` takes it.
    """
    if base not in get_args(Base):
        raise ValueError(f"base: expected one of {', '.join(get_args(Base))}, got {base!r}")
    own = list(ToolNode(tools).tools_by_name.values())
    extension = replace(extension_of(middleware), tools=own)
    names = [tool.name for tool in (*own, *extension.shared_tools)]
    for tool in names:
        if not TOOL_NAME.fullmatch(tool) or refers_to(RESERVED, tool) or names.count(tool) > 1:
            raise ValueError(f"tools: the name {tool!r} is taken, or is one that providers refuse")
    allow_approval_of(names)

    module = import_module(f"surefoot.{base.replace('-', '_')}.graph")
    graph: CompiledStateGraph[Any, Any, Any, Any] = module.build(
        name or base, _joined(settings, module.Settings, names), extension=extension
    )
    return graph


def _joined(own: Any, stock: Any, tools: list[str]) -> type[BaseModel]:
    if own is not None and not (isinstance(own, type) and issubclass(own, BaseModel)):
        raise TypeError(f"settings: expected a pydantic model class, got {own!r}")
    bases = (own or stock,) if own is None or issubclass(own, stock) else (own, stock)
    joined: Any = create_model(bases[0].__name__, __base__=bases, __module__=bases[0].__module__)
    joined.tools_to_approve = staticmethod(lambda: [*tools, *stock.tools_to_approve()])
    return cast(type[BaseModel], joined)
