"""What LangGraph does around each node, done in a cheaper way. No result depends on this."""

import asyncio
from collections import defaultdict
from collections.abc import Callable, Collection
from functools import cached_property, partial
from typing import Any

from langchain_core.callbacks import BaseCallbackManager
from langchain_core.runnables import RunnableConfig
from langgraph._internal._config import patch_config
from langgraph._internal._constants import CONF, CONFIG_KEY_READ
from langgraph._internal._runnable import RunnableCallable, RunnableSeq, set_config_context
from langgraph.pregel import Pregel
from langgraph.pregel._algo import local_read
from langgraph.pregel._read import PregelNode


class Route(RunnableCallable):
    """With no async form, it is called in place and not on a pool thread."""

    def __init__(self, choose: Callable[..., Any], ignores: Collection[str] = ()) -> None:
        super().__init__(choose, trace=False)
        self.ignores = ignores
        """Keys that it never reads, which therefore need not be brought up to date for it."""


def lighten_nodes(graph: Pregel[Any, Any, Any, Any]) -> None:
    for node in graph.nodes.values():
        for writer in node.writers:
            branch = getattr(getattr(writer, "func", None), "__self__", None)
            if isinstance(route := getattr(branch, "path", None), Route):
                options: Any = vars(writer)["kwargs"]
                keys, mapper = (options["reader"].keywords[name] for name in ("select", "mapper"))
                keys = keys if mapper else [key for key in keys if key not in route.ignores]
                options["reader"] = partial(_state_after_node, keys=keys, mapper=mapper)
        node.__class__ = LightNode


class LightNode(PregelNode):
    @cached_property
    def node(self) -> Any:
        if type(steps := super().node) is RunnableSeq:
            steps.__class__ = _Steps
        return steps


class _Steps(RunnableSeq):
    """A node's work, writes and route. If nobody listens, it opens no run in the callbacks."""

    def invoke(self, input: Any, config: RunnableConfig | None = None, **kwargs: Any) -> Any:
        if not (own := _unless_heard(config)):
            return super().invoke(input, config, **kwargs)
        with set_config_context(own) as context:
            input = context.run(self.steps[0].invoke, input, own, **kwargs)
        for writer in self.steps[1:]:
            input = writer.invoke(input, own)
        return input

    async def ainvoke(self, input: Any, config: RunnableConfig | None = None, **kwargs: Any) -> Any:
        if not (own := _unless_heard(config)):
            return await super().ainvoke(input, config, **kwargs)
        with set_config_context(own) as context:
            work = self.steps[0].ainvoke(input, own, **kwargs)
            input = await asyncio.create_task(work, context=context)
        for writer in self.steps[1:]:
            input = await writer.ainvoke(input, own)
        return input


def _unless_heard(config: RunnableConfig | None) -> RunnableConfig | None:
    callbacks = (config or {}).get("callbacks")
    is_unheard = isinstance(callbacks, BaseCallbackManager) and not callbacks.handlers
    return patch_config(config, callbacks=callbacks) if is_unheard else None


def _state_after_node(
    config: RunnableConfig, keys: list[str], mapper: Callable[[Any], Any] | None
) -> Any:
    """To show a route its node's writes, LangGraph copies every channel. Only a few need that."""
    scratchpad, shared, managed, task = config[CONF][CONFIG_KEY_READ].args
    channels, written = dict(shared), defaultdict(list)
    for key, value in task.writes:
        if key in keys and key in channels:
            written[key].append(value)
    for key in written:
        channels[key] = channels[key].copy()
        channels[key].update(written[key])
    state = local_read(scratchpad, channels, managed, task, keys)
    return mapper(state) if mapper else state
