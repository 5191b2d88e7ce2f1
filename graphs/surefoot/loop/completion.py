"""When the thread is told that a turn is `completed`: only once its answer has passed every check.

An answer is stored before `ground` checks it, and a run can be cancelled, fail or be killed in
between. So until the last edge, the nodes hand `completed` to one another as `ANSWERED`, which
callers do not read. Any other reason is stored at once, because no check takes it back.
"""

from collections.abc import Collection
from dataclasses import dataclass
from typing import Any

from langgraph.graph import END

from surefoot.common.schemas import read
from surefoot.loop.stages import Work
from surefoot.loop.state import ANSWERED, TURN
from surefoot.loop.step import Step
from surefoot.loop.turn import STRUCTURED, Routes


@dataclass(frozen=True)
class Completion:
    routes: Routes
    after_agent: Collection[str]
    """A deployment's nodes that run once the turn is over."""

    def around(self, node: str, work: Work) -> Work:
        """`work`, for which `stop_reason` reads and writes as if `completed` were stored."""
        if node == "tools" or node in self.after_agent or self.routes.to_grounding == END:
            return work

        async def provisionally(step: Step) -> Any:
            if step[ANSWERED] and not step.read("stop_reason"):
                step.update["stop_reason"] = "completed"
            try:
                result = await work(step)
            except BaseException:
                step.update.pop("stop_reason", None)
                raise
            step[ANSWERED] = step.read("stop_reason") == "completed"
            if step[ANSWERED] and node != STRUCTURED:  # that one has no edge to store it
                step.update.pop("stop_reason", None)
            return result

        return provisionally

    def on_edge(self, node: str, target: str, state: Any) -> dict[str, Any]:
        """What the edge from `node` to `target` has to store."""
        reason, checks = read(state, "stop_reason"), (self.routes.to_grounding, self.routes.to_end)
        if node == "post_model_hook" and target in checks and reason in (None, "completed"):
            # The hook has let the answer stand, or has answered in the model's place.
            if target != END:
                return {"stop_reason": None, TURN: {ANSWERED.name: True}}
            return {} if reason else {"stop_reason": "completed"}
        is_shown = target in (END, "post_model_hook") or target in self.after_agent
        is_due = is_shown and not reason and ANSWERED.read(state)
        return {"stop_reason": "completed"} if is_due else {}
