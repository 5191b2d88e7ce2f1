"""Limits: the model calls and tokens that a turn may use, and the graph's recursion limit."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Annotated, Self

from surefoot.loop.policy import Stop
from surefoot.loop.spec import Spec
from surefoot.loop.state import REPLIES, TurnValue, steps_left
from surefoot.loop.step import Step
from surefoot.loop.turn import STRUCTURED
from surefoot.policies.option import Chosen, Option, OptionPolicy, read_count, setting

DEFAULT_MAX_STEPS = 40

# Other policies and a team's tools may set these, for the rest of the turn.
STUCK = TurnValue("stop", "")  # why the agents are getting nowhere, which ends the turn as `loop`
TURN_MAX_STEPS = TurnValue("max_steps", 0)  # after a handoff, it allows for the new agent's own
TURN_MAX_TOKENS = TurnValue("max_run_tokens", 0)  # a consultation's share of what the turn has left


MAX_STEPS = Option(
    read_count,
    Annotated[
        int,
        setting(
            DEFAULT_MAX_STEPS,
            "Model calls in a turn. The last has no tools, and answers as it can.",
            "agent",
            ge=1,
            le=1000,
        ),
    ],
)
MAX_RUN_TOKENS = Option(
    read_count,
    Annotated[
        int | None,
        setting(
            None,
            "Once a turn has used this many tokens, its next call is the last.",
            "agent",
            ge=1,
            le=1_000_000_000,
        ),
    ],
)


@dataclass(frozen=True)
class Limits(OptionPolicy):
    max_steps: int
    max_run_tokens: int | None

    @classmethod
    def chosen(cls, options: Chosen) -> Self:
        return cls(options["max_steps"] or DEFAULT_MAX_STEPS, options["max_run_tokens"])

    def limit(self, step: Step) -> Stop | None:
        max_steps = step[TURN_MAX_STEPS] or self.max_steps
        max_tokens = step[TURN_MAX_TOKENS] or self.max_run_tokens
        out_of_tokens = max_tokens is not None and tokens_in(step.usage) >= max_tokens
        # Each node takes a step of the recursion limit. This is what one more answer would leave.
        answer = _count(step, "pre_model_hook", "agent", "post_model_hook")
        ending = _count(step, "post_model_hook", "ground", STRUCTURED)
        spare = steps_left(step.state) - answer - ending
        exhausted = step[REPLIES] >= max_steps or out_of_tokens or spare < 0

        if cause := step[STUCK]:
            return Stop("loop", cause, exhausted)
        if step[REPLIES] + 1 >= max_steps:
            return Stop(
                "step_limit", f"the limit of {max_steps} model calls was reached", exhausted
            )
        if out_of_tokens:
            return Stop("token_limit", f"the limit of {max_tokens} tokens was reached", exhausted)
        if spare < _count(step, "approve", "tools", "reflect"):
            return Stop("step_limit", "the graph's recursion limit was reached", exhausted)
        return None


def limits_of(spec: Spec) -> Limits:
    limits = spec.policy(Limits)
    assert limits, "every agent has limits"
    return limits


def tokens_in(usage: Mapping[str, int]) -> int:
    return usage["input_tokens"] + usage["output_tokens"]


def _count(step: Step, *nodes: str) -> int:
    return sum(node in step.nodes for node in nodes)
