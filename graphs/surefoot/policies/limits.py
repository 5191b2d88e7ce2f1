"""Limits: the model calls, tokens and dollars that a turn may use, and the recursion limit."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from decimal import Decimal
from functools import partial
from math import inf
from typing import Annotated, Any, Self

from langchain_core.runnables import Runnable

from surefoot.common.schemas import read
from surefoot.loop.policy import Stop
from surefoot.loop.request import Request
from surefoot.loop.spec import Spec
from surefoot.loop.state import REPLIES, TURN, TurnValue, is_unpriced, steps_left
from surefoot.loop.step import Step
from surefoot.loop.turn import STRUCTURED
from surefoot.policies.option import Chosen, Option, OptionPolicy, read_count, setting
from surefoot.providers import PreparedModel, prepare_model
from surefoot.providers.prices import load_prices, require_price

DEFAULT_MAX_STEPS = 40

# Other policies and a team's tools may set these, for the rest of the turn.
STUCK = TurnValue("stop", "")  # why the agents are getting nowhere, which ends the turn as `loop`
TURN_MAX_STEPS = TurnValue("max_steps", 0)  # after a handoff, it allows for the new agent's own
TURN_MAX_TOKENS = TurnValue("max_run_tokens", 0)  # a consultation's share of what the turn has left
TURN_MAX_COST = TurnValue("max_run_cost", 0.0)  # likewise, in dollars
TURN_STEP_CAP = TurnValue("step_cap", 0)  # likewise, its share of the deployment's cap on steps
_CONSULTED = "steps_of:"  # and a call's id, since consultations that run at once each add their own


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


def _read_dollars(given: Any) -> float | None:
    is_number = isinstance(given, int | float | Decimal) and not isinstance(given, bool)
    if given is not None and not (is_number and 0 < float(given) < inf):
        raise ValueError(f"expected US dollars as a number above 0, got {given!r}")
    return None if given is None else float(given)


MAX_RUN_COST = Option(
    _read_dollars,
    Annotated[
        float | None,
        setting(
            None,
            "Once a turn has cost this many US dollars, its next call is the last.",
            "agent",
            gt=0,
            le=1_000_000,
        ),
    ],
)


@dataclass(frozen=True)
class Limits(OptionPolicy):
    max_steps: int
    max_run_tokens: int | None
    step_cap: int | None = None
    """The deployment's limit. Unlike `max_steps`, it also counts the steps of consulted agents."""
    max_run_cost: float | None = None
    has_allowance: bool = False
    side_models: Sequence[PreparedModel] = ()
    """Those that the features name, which need a price too if dollars are limited."""

    @classmethod
    def chosen(cls, options: Chosen) -> Self:
        max_steps = options["max_steps"] or DEFAULT_MAX_STEPS
        named = (getattr(value, "model", None) for value in options.values())
        return cls(
            max_steps,
            options["max_run_tokens"],
            options.get("step_cap"),
            options["max_run_cost"],
            options.get("allowance") is not None,
            [prepare_model(m, loop_retries=True) for m in named if isinstance(m, Runnable)],
        )

    async def shape(self, step: Step, request: Request) -> Request:
        is_capped = step[TURN_MAX_COST] or self.max_run_cost
        if is_capped or self.has_allowance:
            await load_prices(step.runner)
            for model in (request.model, *step.spec.fallback_models, *self.side_models):
                if model:
                    require_price(model, "max_run_cost" if is_capped else "The daily allowance")
        return request

    def steps_under_cap(self, state: Any) -> int | None:
        """How many more replies the whole team may get in this turn, if there is a cap."""
        cap = TURN_STEP_CAP.read(state) or self.step_cap
        return None if cap is None else cap - team_steps(state)

    def limit(self, step: Step) -> Stop | None:
        max_steps = step[TURN_MAX_STEPS] or self.max_steps
        max_tokens = step[TURN_MAX_TOKENS] or self.max_run_tokens
        out_of_tokens = max_tokens is not None and tokens_in(step.usage) >= max_tokens
        out_of_money = _cost_reached(step, step[TURN_MAX_COST] or self.max_run_cost)
        # Each node takes a step of the recursion limit. This is what one more answer would leave.
        answer = _count(step, "pre_model_hook", "agent", "post_model_hook")
        answer += _count(step, "before_model", "after_model")
        ending = _count(step, "post_model_hook", "after_model", "ground", STRUCTURED, "after_agent")
        spare = steps_left(step.state) - answer - ending
        exhausted = step[REPLIES] >= max_steps or out_of_tokens or bool(out_of_money) or spare < 0
        left = self.steps_under_cap(
            {TURN: {**read(step.state, TURN, {}), REPLIES.name: step[REPLIES]}}
        )
        at_cap = left is not None and left <= 0
        stop = partial(Stop, exhausted=exhausted or at_cap, forbids_call=at_cap)

        if cause := step[STUCK]:
            return stop("loop", cause)
        if step[REPLIES] + 1 >= max_steps:
            return stop("step_limit", f"the limit of {max_steps} model calls was reached")
        if left is not None and left <= 1:
            return stop(
                "step_limit", f"the team's limit of {self.step_cap} model calls was reached"
            )
        if out_of_tokens:
            return stop("token_limit", f"the limit of {max_tokens} tokens was reached")
        if out_of_money:
            return stop("cost_limit", out_of_money)
        if spare < _count(step, "approve", "tools", "reflect"):
            return stop("step_limit", "the graph's recursion limit was reached")
        return None


def _cost_reached(step: Step, most: float | None) -> str | None:
    if most is None:
        return None
    if is_unpriced(usage := step.usage):  # such as by a member that has no cap, before a handoff
        return "the turn has a limit on its cost, and part of that cost is unknown"
    # The amount is the operator's business, and this text may reach the user.
    return "the limit on its cost was reached" if usage.get("cost", 0) >= most else None


def limits_of(spec: Spec) -> Limits:
    limits = spec.policy(Limits)
    assert limits, "every agent has limits"
    return limits


def team_steps(state: Any) -> int:
    """The replies of this turn, with those of the agents that it has consulted."""
    values = read(state, TURN, {})
    return REPLIES.read(state) + sum(values[name] for name in values if name.startswith(_CONSULTED))


def consulted_steps(state: Any, call_id: str | None, steps: int) -> dict[str, Any]:
    """The update that counts a consultation's steps toward the turn."""
    name = f"{_CONSULTED}{call_id}"
    return {TURN: {name: read(state, TURN, {}).get(name, 0) + steps}}


def tokens_in(usage: Mapping[str, int]) -> int:
    return usage["input_tokens"] + usage["output_tokens"]


def _count(step: Step, *nodes: str) -> int:
    """A middleware's node is named after it and its hook, as in `Redaction.after_model`."""
    return sum(node.rpartition(".")[2] in nodes for node in step.nodes)
