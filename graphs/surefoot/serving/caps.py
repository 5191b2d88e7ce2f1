"""The deployment's limits, which hold whatever a caller's settings say."""

from dataclasses import replace

from surefoot.environment import Environment
from surefoot.loop.spec import Policies
from surefoot.reliability.budget import TokenBudgetConfig


def capped(policies: Policies, environment: Environment, prompt_tokens: int) -> Policies:
    """A setting above a cap is lowered to it, and one that is off is turned on."""
    budget = policies.token_budget
    if cap := environment.surefoot_max_token_budget:
        budget = _budget_within(cap, budget or TokenBudgetConfig(max_tokens=cap), prompt_tokens)
    run_tokens = filter(None, [policies.max_run_tokens, environment.surefoot_max_run_tokens])
    return replace(
        policies,
        token_budget=budget,
        max_steps=min(policies.max_steps, environment.surefoot_max_steps or policies.max_steps),
        max_run_tokens=min(run_tokens, default=None),
        approve_tools=(*policies.approve_tools, *environment.surefoot_approve_tools),
    )


def _budget_within(cap: int, budget: TokenBudgetConfig, prompt_tokens: int) -> TokenBudgetConfig:
    if budget.max_tokens + (0 if budget.count_system else prompt_tokens) <= cap:
        return budget
    reserve = min(budget.reserve_for_output, cap // 2)
    return budget.model_copy(
        update={"max_tokens": cap, "reserve_for_output": reserve, "count_system": True}
    )
