"""What LangChain's tracers, such as LangSmith's, know of a run and of a model."""

from collections.abc import Mapping
from contextlib import suppress
from typing import Any

from langchain_core.runnables import RunnableConfig

from surefoot.internals.graph import _run_of


def graph_runs(config: RunnableConfig) -> list[Any]:
    """Each tracer's record of the run of the graph that this node is in."""
    manager = getattr(_run_of(config), "manager", None)
    return _runs(manager, manager.run_id) if manager else []


def node_runs(config: RunnableConfig) -> list[Any]:
    """Each tracer's record of the node's own run."""
    callbacks = config.get("callbacks")
    return _runs(callbacks, getattr(callbacks, "parent_run_id", None))


def _runs(callbacks: Any, run_id: object) -> list[Any]:
    maps = [h.run_map for h in getattr(callbacks, "handlers", ()) if hasattr(h, "run_map")]
    runs = {id(run): run for held in maps if hasattr(run := held.get(str(run_id)), "add_event")}
    return list(runs.values())


def model_parameters(model: Any) -> Mapping[str, Any]:
    """What a chat model tells LangSmith about itself. Any other runnable tells nothing."""
    with suppress(Exception):
        return dict(model._get_ls_params())
    return {}
