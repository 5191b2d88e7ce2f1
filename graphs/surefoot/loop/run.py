"""Telling the policies when a run starts and ends. A turn is one run, unless it pauses or fails."""

import logging
import time
from dataclasses import dataclass, field, replace
from typing import Any

from langgraph.errors import GraphBubbleUp, ParentCommand

from surefoot.common.concurrency import Runner
from surefoot.internals.runs import at_exit, latest_state, once_a_run, task_of
from surefoot.loop.policy import End, Outcome, policies_of
from surefoot.loop.step import Step

logger = logging.getLogger(__name__)


async def join_run(step: Step) -> None:
    """Call this before a step does its work. A run's first step calls `on_start`."""
    new = _Run(step, step)
    run: _Run | None = once_a_run(step.config, "surefoot_run", new)
    if run is None:
        return
    run.last, run.updates[task_of(step.config)] = step, step.update
    if run is new:
        at_exit(step.config, run.end)
        for policy in policies_of(step, "on_start"):
            await policy.on_start(step)


@dataclass
class _Run:
    first: Step
    last: Step
    started: float = field(default_factory=time.monotonic)
    updates: dict[str, dict[str, Any]] = field(default_factory=dict)

    async def end(self, runner: Runner, error: BaseException | None) -> None:
        outcome, seconds = _outcome(error), time.monotonic() - self.started
        end = End(outcome, error if outcome == "failed" else None, seconds, self.first)
        for policy in policies_of(self.last, "on_end"):
            try:
                state = latest_state(self.last.config, self.updates)
                await policy.on_end(replace(self.last, runner=runner, state=state, update={}), end)
            except Exception:
                logger.warning("%s failed as a run ended.", type(policy).__name__, exc_info=True)
        del self.first, self.last  # they refer to the run, which would wait for the collector


def _outcome(error: BaseException | None) -> Outcome:
    if error is None or isinstance(error, ParentCommand):
        return "finished"
    if isinstance(error, GraphBubbleUp):
        return "paused"
    return "failed" if isinstance(error, Exception) else "cancelled"
