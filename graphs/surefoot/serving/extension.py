"""What a deployment adds to a served graph. `build_graph` makes it, and ours have none."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from langchain_core.tools import BaseTool

from surefoot.common.schemas import Keys
from surefoot.loop.spec import WrapModel
from surefoot.loop.stages import Stages


@dataclass(frozen=True, eq=False)
class Extension:
    tools: Sequence[BaseTool] = ()
    """In a team, these are the supervisor's alone. All the rest is for every agent."""
    shared_tools: Sequence[BaseTool] = ()
    stages: Stages = field(default_factory=Stages)
    wrap_model: WrapModel | None = None
    tool_wrappers: Mapping[str, Any] = field(default_factory=dict)
    """Arguments of `ToolNode`."""
    guarded_keys: Keys = field(default_factory=dict)
    """Keys of the state that no caller can write."""
    open_keys: Keys = field(default_factory=dict)
    transformers: Sequence[Any] = ()


NO_EXTENSION = Extension()
