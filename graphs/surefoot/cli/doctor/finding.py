"""What a check found."""

from dataclasses import dataclass
from typing import Literal

Code = Literal[
    "model_api_failed",
    "tool_not_called",
    "tool_execution_failed",
    "recursion_limit_exceeded",
    "graph_failed",
]
"""A code names the layer that broke."""


@dataclass(frozen=True)
class Finding:
    text: str
    code: Code | None = None
    warning: bool = False

    @property
    def blocks(self) -> bool:
        """Whether the later checks could only fail for the same reason."""
        return self.code in ("model_api_failed", "graph_failed")
