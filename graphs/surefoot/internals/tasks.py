"""What LangGraph knows about the running task, and keeps under private names."""

from typing import Any

from langchain_core.runnables import RunnableConfig
from langgraph._internal._constants import (
    CONF,
    CONFIG_KEY_CHECKPOINT_NS,
    CONFIG_KEY_CHECKPOINTER,
    CONFIG_KEY_SCRATCHPAD,
    NS_SEP,
)


def checkpointer_of(config: RunnableConfig) -> Any:
    return config[CONF].get(CONFIG_KEY_CHECKPOINTER)


def task_namespace(config: RunnableConfig) -> str:
    """Unique to the task, and the same when it runs again after a pause or a crash."""
    return str(config[CONF].get(CONFIG_KEY_CHECKPOINT_NS, ""))


def graph_namespace(config: RunnableConfig) -> str:
    """Empty in the top graph. In a subgraph, it differs each time that the subgraph is entered."""
    return task_namespace(config).rpartition(NS_SEP)[0]


def was_resumed(config: RunnableConfig) -> bool:
    """Whether an `interrupt` in this task has had its answer."""
    return bool(getattr(config[CONF].get(CONFIG_KEY_SCRATCHPAD), "resume", None))
