"""The limits of a turn, and what is said when one is reached."""

from dataclasses import dataclass

from surefoot.loop.state import StopReason, read
from surefoot.loop.step import Step


@dataclass(frozen=True)
class GraphSteps:
    """How many of the recursion limit's steps each part of a turn takes in this graph."""

    asking: int
    """A model call with its hooks."""
    tools: int
    """A tool round with its approval and reflection."""
    ending: int
    """From the model's last reply to the end."""


@dataclass(frozen=True)
class Limit:
    reason: StopReason
    cause: str

    @property
    def note(self) -> str:
        return (
            f"This turn has to end now, because {self.cause}. No tool is available any more. Give "
            "the best answer that you can from what you have, and say what is still missing."
        )

    @property
    def statement(self) -> str:
        return f"I stopped before I had an answer, because {self.cause}."


def reached_limit(step: Step, graph_steps: GraphSteps) -> Limit | None:
    """Why the model call that is about to be made must be the turn's last, if it must."""
    if cause := step.turn.get("stop"):
        return Limit("loop", cause)
    if step.turn.get("steps", 0) + 1 >= _max_steps(step):
        return Limit("step_limit", f"the limit of {_max_steps(step)} model calls was reached")
    if _out_of_tokens(step):
        return Limit("token_limit", f"the limit of {_max_tokens(step)} tokens was reached")
    if steps_left(step.state) < graph_steps.tools + graph_steps.asking + graph_steps.ending:
        return Limit("step_limit", "the graph's recursion limit was reached")
    return None


def may_ask_again(step: Step, graph_steps: GraphSteps) -> bool:
    """Whether there is room to send an answer back to the model."""
    return (
        step.turn.get("steps", 0) < _max_steps(step)
        and not _out_of_tokens(step)
        and steps_left(step.state) >= graph_steps.asking + graph_steps.ending
    )


def steps_left(state: object) -> int:
    """The graph steps that may follow the current one."""
    return int(read(state, "remaining_steps", 1_000_000)) - 1


def _max_steps(step: Step) -> int:
    return step.turn.get("max_steps", step.policies.max_steps)


def _max_tokens(step: Step) -> int | None:
    return step.turn.get("max_run_tokens", step.policies.max_run_tokens)


def _out_of_tokens(step: Step) -> bool:
    limit = _max_tokens(step)
    return limit is not None and step.tokens_used >= limit
