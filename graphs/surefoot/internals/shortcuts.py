"""Work that LangGraph does at every step, done in a cheaper way. No result depends on these."""

import asyncio
from collections import defaultdict
from collections.abc import Callable
from concurrent.futures import Future
from copy import copy
from functools import partial
from typing import Any

from langchain_core.callbacks import BaseCallbackManager
from langchain_core.runnables import RunnableConfig
from langchain_core.runnables.config import get_executor_for_config
from langgraph._internal._config import patch_config
from langgraph._internal._constants import CONF, CONFIG_KEY_READ
from langgraph._internal._runnable import RunnableSeq, set_config_context
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.pregel import Pregel
from langgraph.pregel._algo import local_read
from langgraph.pregel._executor import BackgroundExecutor

from surefoot.internals.graph import _run_of


def lighten_nodes(graph: Pregel[Any, Any, Any, Any]) -> None:
    for node in graph.nodes.values():
        for writer in node.writers:
            if reader := (options := getattr(writer, "kwargs", {})).get("reader"):
                keys, mapper = reader.keywords["select"], reader.keywords["mapper"]
                options["reader"] = partial(_state_after_node, keys=keys, mapper=mapper)
        if type(node.node) is RunnableSeq:
            node.node.__class__ = _Node


class _Node(RunnableSeq):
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
        if key in channels:
            written[key].append(value)
    for key in written.keys() & keys:
        channels[key] = channels[key].copy()
        channels[key].update(written[key])
    state = local_read(scratchpad, channels, managed, task, keys)
    return mapper(state) if mapper else state


def save_on_one_thread(config: RunnableConfig) -> None:
    """A sync run starts a thread for each save that has to wait for the one before it.

    Here they queue for the thread that the run has already, and its nodes get a pool of their own.
    A save to memory cannot block, so it needs no thread at all.
    """
    run = _run_of(config)
    if not (run and isinstance(nodes := run.submit.__self__, BackgroundExecutor)):
        return
    saves: Any = copy(nodes)  # the two share the jobs that the run waits for as it exits
    run.submit = saves.submit
    if type(run.checkpointer) is InMemorySaver and run.cache is None:
        saves.executor = _InPlace()
    else:
        saves.executor._max_workers = 1
        nodes.executor = nodes.stack.enter_context(get_executor_for_config(run.config))


class _InPlace:
    def submit(self, work: Callable[..., Any], *args: Any) -> Future[Any]:
        future: Future[Any] = Future()
        try:
            future.set_result(work(*args))
        except Exception as error:
            future.set_exception(error)
        return future
