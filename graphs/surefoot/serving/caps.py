"""The deployment's limits, which hold whatever a caller's settings say."""

from typing import Any

from surefoot.environment import Environment
from surefoot.policies.budget import TokenBudgetConfig
from surefoot.policies.option import Chosen


def capped(options: Chosen, environment: Environment, prompt_tokens: int) -> Chosen:
    """A setting above a cap is lowered to it, and one that is off is turned on."""
    limited: dict[str, Any] = {**options}
    if cap := environment.surefoot_max_token_budget:
        budget = options["token_budget"] or TokenBudgetConfig(max_tokens=cap, recall=True)
        limited["token_budget"] = _budget_within(cap, budget, prompt_tokens)
        if (options["max_output_tokens"] or 0) >= cap:
            limited["max_output_tokens"] = cap // 2
    for name, most in (
        ("max_run_cost", environment.surefoot_max_run_cost),
        ("max_steps", environment.surefoot_max_steps),
        ("max_run_tokens", environment.surefoot_max_run_tokens),
    ):
        limited[name] = min(filter(None, [options[name], most]), default=None)
    limited["allowance"] = environment.surefoot_daily_allowance
    limited["step_cap"] = environment.surefoot_max_steps
    limited["approve_tools"] = [*options["approve_tools"], *environment.surefoot_approve_tools]
    return limited


def _budget_within(cap: int, budget: TokenBudgetConfig, prompt_tokens: int) -> TokenBudgetConfig:
    if budget.max_tokens + (0 if budget.count_system else prompt_tokens) <= cap:
        return budget
    reserve = min(budget.reserve_for_output, cap // 2)
    return budget.model_copy(
        update={"max_tokens": cap, "reserve_for_output": reserve, "count_system": True}
    )
