"""Nodes that a deployment adds around the turn and around each model call, and the way through.

    START → before_agent → before_model → agent → after_model → … → after_agent → END

After a tool round, `before_model` comes ahead of `reflect`, which may show the results to a model.
"""

from collections.abc import Awaitable, Callable, Mapping
from dataclasses import dataclass, field
from typing import Any

from langgraph.graph import END, START

from surefoot.loop.state import ANSWERED, TurnValue
from surefoot.loop.step import Step
from surefoot.loop.turn import Routes

Work = Callable[[Step], Awaitable[Any]]

JUMP = TurnValue("jump", "")  # where the last of these nodes sends the turn: model, tools or end
REFLECTS = TurnValue("reflects", False)  # `before_model` was entered on the way to `reflect`


@dataclass(frozen=True)
class Stages:
    """Each stage has its nodes by name, in the order in which they run."""

    before_agent: Mapping[str, Work] = field(default_factory=dict)
    before_model: Mapping[str, Work] = field(default_factory=dict)
    after_model: Mapping[str, Work] = field(default_factory=dict)
    after_agent: Mapping[str, Work] = field(default_factory=dict)

    @property
    def nodes(self) -> dict[str, Work]:
        return {**self.before_agent, **self.before_model, **self.after_model, **self.after_agent}

    def after(self, node: str, state: Any, routes: Routes) -> tuple[str, bool]:
        """The next node, and whether `reflect` has been put off until `before_model` has run."""
        if node in self.nodes and (jump := JUMP.read(state)):
            if jump == "model":
                return self._towards("agent")
            is_answered = node in self.after_model and ANSWERED.read(state)
            if jump == "tools" or is_answered:  # neither approvals nor checks can be jumped over
                return self._towards(routes.after("agent", state))
            return (END, False) if node in self.after_agent else self._towards(END)
        if following := self._following(node):
            return following, node in self.before_model and REFLECTS.read(state)
        if node in self.before_model:
            return "reflect" if REFLECTS.read(state) else "agent", False
        if node in self.after_agent or node == "reflect":
            return "agent" if node == "reflect" else END, False
        return self._towards(routes.after("agent" if node in self.after_model else node, state))

    def targets(self, node: str) -> list[str]:
        """Every node that `after` may choose."""
        if following := self._following(node):
            usual = [following]
        elif node in self.before_model:
            usual = ["reflect", "agent"]
        elif node in self.after_agent or node == "reflect":
            usual = ["agent" if node == "reflect" else END]
        else:
            usual = [self._towards(to)[0] for to in _TARGETS.get(node, _AFTER_A_REPLY)]
        jumps = [self._towards(to)[0] for to in _AFTER_A_REPLY] if node in self.nodes else []
        return list(dict.fromkeys([*usual, *jumps, *([END] if node in self.after_agent else [])]))

    def _following(self, node: str) -> str | None:
        for chain in (
            [START, *self.before_agent],
            [*self.before_model],
            ["agent", *self.after_model],
            [*self.after_agent],
        ):
            if node in chain[:-1]:
                return chain[chain.index(node) + 1]
        return None

    def _towards(self, target: str) -> tuple[str, bool]:
        if target in ("agent", "reflect") and self.before_model:
            return next(iter(self.before_model)), target == "reflect"
        return next(iter(self.after_agent), END) if target == END else target, False


_AFTER_A_REPLY = ("agent", "approve", "tools", "reflect", "ground", END)
_TARGETS = {
    START: ("agent",),
    "approve": ("tools", "reflect"),
    "tools": ("reflect", END),
    "ground": ("agent", END),
}
