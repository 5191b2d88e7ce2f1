"""The private parts of LangGraph's and LangChain's streams: who listens, and how to reach them."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any
from uuid import uuid4

from langchain_core.callbacks import BaseCallbackManager
from langchain_core.language_models._compat_bridge import message_to_events
from langchain_core.messages import BaseMessage
from langchain_core.runnables import RunnableConfig
from langchain_core.runnables.config import var_child_runnable_config
from langchain_core.tracers.event_stream import _AstreamEventsCallbackHandler
from langchain_core.tracers.log_stream import LogStreamCallbackHandler
from langgraph.pregel._io import read_channels
from langgraph.pregel._messages import StreamMessagesHandlerV2, graph_namespace

from surefoot.internals.graph import _run_of


@contextmanager
def without_events(config: RunnableConfig) -> Iterator[None]:
    """Keep a call out of `astream_events` and `astream_log`, which ignore the `nostream` tag.

    It changes the callbacks of `config`, which must be the call's own copy.
    """
    callbacks = config["callbacks"]
    assert isinstance(callbacks, BaseCallbackManager)
    for handler in list(callbacks.handlers):
        if isinstance(handler, _AstreamEventsCallbackHandler | LogStreamCallbackHandler):
            callbacks.remove_handler(handler)
    token = var_child_runnable_config.set(config)  # a bound model adds the handlers found there
    try:
        yield
    finally:
        var_child_runnable_config.reset(token)


def send_values(config: RunnableConfig, without: str, last: BaseMessage | None) -> None:
    """On a v3 stream, show the state with `last` as its last message. Nothing is stored."""
    for handler in _v3_streams(config):
        run = _run_of(config)
        values = read_channels(run.channels, run.output_keys) if run else None
        if isinstance(values, dict) and "messages" in values:
            others = [m for m in values["messages"] if getattr(m, "id", None) != without]
            values["messages"] = [*others, last] if last else others
            handler.stream((graph_namespace(config["metadata"]), "values", values))


def send_message(config: RunnableConfig, message: BaseMessage) -> None:
    """On a v3 stream, send a message as a model would. The server drops those that come whole."""
    for handler in _v3_streams(config):
        handler.seen.add(message.id or "")
        metadata = {**config["metadata"], "run_id": str(uuid4())}
        for event in message_to_events(message):
            handler.stream((graph_namespace(metadata), "messages", (event, metadata)))


def _v3_streams(config: RunnableConfig) -> Iterator[StreamMessagesHandlerV2]:
    callbacks: Any = config.get("callbacks") or ()
    handlers = getattr(callbacks, "handlers", callbacks)
    return (handler for handler in handlers if isinstance(handler, StreamMessagesHandlerV2))
