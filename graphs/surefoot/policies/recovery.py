"""Recovery: changing a request that the provider refuses, so that it can be sent again.

Deadlines, retries and fallback models are the loop's own work, but their options are here.
"""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from typing import Annotated

from langchain_core.messages import AIMessage

from surefoot.loop.request import Request
from surefoot.loop.send import Attempt
from surefoot.loop.state import ThreadValue
from surefoot.loop.step import Step
from surefoot.policies.option import Option, OptionPolicy, feature, read_list, setting
from surefoot.reliability.config import ModelName
from surefoot.reliability.errors import Failure
from surefoot.reliability.history import repair_history
from surefoot.reliability.moderation import NOTES, SUMMARY, attachment_suspects, suspects
from surefoot.reliability.retry import ErrorHandlingConfig

ERROR_HANDLING = feature(
    ErrorHandlingConfig,
    "Deadlines and retries. A tool's exception becomes a result for the model.",
    *("agent", "tools"),
)
FALLBACK_MODELS = Option(
    partial(read_list, "models"),
    Annotated[
        list[ModelName],
        setting(
            [],
            "Models to try, in order, when the model has failed for good.",
            "agent",
            max_length=5,
        ),
    ],
)

_WITHHELD = ThreadValue[Sequence[str]]("withheld", [])  # ids of messages that a provider refuses


class Recovery(OptionPolicy):
    async def shape(self, step: Step, request: Request) -> Request:
        known = step[_WITHHELD]
        return replace(request, withheld=request.withheld.union(known)) if known else request

    async def cure(
        self, step: Step, request: Request, shaped: Request, failure: Failure
    ) -> Request | None:
        if failure.cause == "system_position":
            return None if request.one_system_message else replace(request, one_system_message=True)
        if step.spec.error_handling is None or failure.cause == "overflow":
            return None
        history = list(map(shaped.sendable, repair_history(shaped.history)))
        if failure.cause == "moderation":
            ours = [NOTES] * bool(request.guidance) + [SUMMARY] * shaped.has_summary
            tried = sum(earlier.cause == "moderation" for earlier in request.failures)
            guesses = suspects(history, ours)[tried:]
        elif failure.status in (400, 422) and not request.withheld:
            guesses = attachment_suspects(history)
        else:
            return None
        return replace(request, withheld=frozenset(guesses[0])) if guesses else None

    def on_reply(self, step: Step, shaped: Request, reply: AIMessage, attempt: Attempt) -> None:
        """What had to be left out to get this reply stays out of later requests."""
        step[_WITHHELD] = sorted(shaped.withheld - {NOTES, SUMMARY})
