"""The loop with every policy's nodes and keys, for agents whose options may turn any of them on."""

from typing import Any

from surefoot.common.schemas import Key, Keys, extend_schema, public
from surefoot.loop.graph import add_loop, keys_for, nodes_for
from surefoot.loop.guard import Graph
from surefoot.loop.spec import SpecSource
from surefoot.loop.state import Conversation, ReliableState
from surefoot.policies.options import POLICIES
from surefoot.policies.role import Role
from surefoot.reliability.citations import CITATIONS
from surefoot.serving.extension import NO_EXTENSION, Extension
from surefoot.serving.publishing import PublishedOnly

SETTINGS = "surefoot_settings"
OWN_VALUES = "surefoot_values"


def full_loop(
    source: SpecSource,
    *,
    context_schema: type[Any] | None = None,
    own_keys: Keys | None = None,
    extension: Extension = NO_EXTENSION,
) -> Graph:
    """`own_keys` are further keys, which both the input and the output have."""
    settings = {SETTINGS: Key(dict[str, Any], at_turn_start=None, private=True)}
    settings[OWN_VALUES] = Key(dict[str, Any], private=True)
    keys = keys_for([*POLICIES, Role]) | settings
    added = extension.guarded_keys | extension.open_keys
    if CITATIONS in added:  # the middleware keeps its own
        del keys[CITATIONS]
    if taken := added.keys() & {*keys, *(own_keys or ())}:
        raise ValueError(f"middleware: the graph has its own state key {min(taken)!r}")
    keys, own_keys = keys | extension.guarded_keys, (own_keys or {}) | extension.open_keys
    shown = public(keys | own_keys)
    graph = Graph(
        extend_schema(ReliableState, shown | own_keys, "State"),
        context_schema=context_schema,
        input_schema=extend_schema(Conversation, own_keys, "Input"),
        output_schema=extend_schema(Conversation, shown, "Output"),
    )
    graph.gate = PublishedOnly()
    add_loop(graph, source, nodes_for(POLICIES), keys, stages=extension.stages)
    return graph
