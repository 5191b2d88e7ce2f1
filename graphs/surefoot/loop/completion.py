"""When the thread is told that a turn is `completed`: only once its answer has passed every check.

An answer is stored before `ground` checks it, and a run can be cancelled, fail or be killed in
between. So until the last edge, the nodes hand `completed` to one another as `ANSWERED`, which
callers do not read. Any other reason is stored at once, because no check takes it back.
"""

from collections.abc import Collection
from dataclasses import dataclass
from typing import Any

from langchain_core.runnables import Runnable, RunnableConfig
from langgraph.graph import END

from surefoot.common.schemas import read, with_values
from surefoot.internals.graph import RunnableCallable, coerce_to_runnable
from surefoot.loop.stages import Work
from surefoot.loop.state import ANSWERED, TURN
from surefoot.loop.step import Step
from surefoot.loop.turn import STRUCTURED, Routes

_HOOK = "post_model_hook"


@dataclass(frozen=True)
class Completion:
    routes: Routes
    after_agent: Collection[str]
    """A deployment's nodes that run once the turn is over."""

    def around(self, node: str, work: Work) -> Work:
        """`work`, for which `stop_reason` reads and writes as if `completed` were stored."""
        if node == "tools":
            return work

        async def provisionally(step: Step) -> Any:
            stored = read(step.state, "stop_reason")
            step.state = _as_if_stored(step.state)
            try:
                result = await work(step)
            except BaseException:
                step.update.pop("stop_reason", None)
                raise
            step[ANSWERED] = step.read("stop_reason") == "completed"
            if step[ANSWERED] and node == STRUCTURED:  # it has no edge to store it
                step.update["stop_reason"] = "completed"
            elif step[ANSWERED] and node not in self.after_agent:
                step.update.pop("stop_reason", None)
                if stored not in (None, "completed"):
                    step.update["stop_reason"] = None
            return result

        return provisionally

    def on_edge(self, node: str, target: str, state: Any) -> dict[str, Any]:
        """What the edge from `node` to `target` has to store."""
        reason, was_answered = read(state, "stop_reason"), ANSWERED.read(state)
        if node != _HOOK:
            is_due = was_answered and not reason and (target == END or target in self.after_agent)
            return {"stop_reason": "completed"} if is_due else {}
        # The hook has let the answer stand, has answered in the model's place, or has added a call.
        is_answered = target in (self.routes.to_grounding, self.routes.to_end)
        if is_answered and reason not in (None, "completed"):
            return {}
        due = "completed" if target == END else None
        update: dict[str, Any] = {} if reason == due else {"stop_reason": due}
        return update | (
            {} if is_answered == was_answered else {TURN: {ANSWERED.name: is_answered}}
        )


def told_of_answer(hook: Any) -> Runnable[Any, Any]:
    """A `post_model_hook` that sees `completed`. The thread does not, since the hook may pause."""
    inner = coerce_to_runnable(hook, name=_HOOK, trace=False)

    def blocking(state: Any, config: RunnableConfig) -> Any:
        return inner.invoke(_as_if_stored(state), config)

    async def awaitable(state: Any, config: RunnableConfig) -> Any:
        return await inner.ainvoke(_as_if_stored(state), config)

    return RunnableCallable(blocking, awaitable, name=_HOOK, trace=False, recurse=False)


def _as_if_stored(state: Any) -> Any:
    if not ANSWERED.read(state) or read(state, "stop_reason"):
        return state
    return with_values(state, stop_reason="completed")
