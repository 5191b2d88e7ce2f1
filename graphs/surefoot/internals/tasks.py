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


def graph_namespace(config: RunnableConfig) -> str:
    """Empty in the top graph. In a subgraph, it differs each time that the subgraph is entered."""
    return str(config[CONF].get(CONFIG_KEY_CHECKPOINT_NS, "")).rpartition(NS_SEP)[0]


def was_resumed(config: RunnableConfig) -> bool:
    """Whether an `interrupt` in this task has had its answer."""
    return bool(getattr(config[CONF].get(CONFIG_KEY_SCRATCHPAD), "resume", None))
