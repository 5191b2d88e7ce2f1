import pytest
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.store.memory import InMemoryStore

from surefoot.supervisor.graph import graph


@pytest.fixture
def team(open_thread):
    """Opens a thread on the served graph, with these settings for each of its runs."""

    def team(**settings):
        served = graph.copy({"checkpointer": InMemorySaver(), "store": InMemoryStore()})
        return open_thread(served, context={"error_handling": {"initial_delay": 0.001}, **settings})

    return team
