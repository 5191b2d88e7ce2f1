"""Getting a usable reply: retries, amended requests and fallback models."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Generic, TypeVar

from langchain_core.runnables import Runnable
from langgraph.errors import GraphBubbleUp

from surefoot.environment.redaction import redact
from surefoot.loop.attempt import Attempt
from surefoot.loop.events import FallbackEvent, RetractEvent
from surefoot.loop.request import Request
from surefoot.loop.step import Step
from surefoot.providers import PreparedModel
from surefoot.reliability.errors import Failure, UnusableReply, diagnose, request_error
from surefoot.reliability.retry import Retries

T = TypeVar("T")


class ModelsFailed(Exception):
    """Every model failed. `error` is what to raise if the caller has nothing to fall back on."""

    def __init__(self, error: Exception) -> None:
        self.error = error


@dataclass
class ModelCall(Generic[T]):
    step: Step
    request: Request
    form: Callable[[PreparedModel], Runnable[Any, Any]]
    """Which form of the model to call, asked before each attempt."""
    accept: Callable[[Any, Attempt, PreparedModel], T]
    """Turns a reply into the result, or raises `UnusableReply`."""
    _attempts: int = 0

    async def result(self) -> T:
        """Try each model in turn, starting with the one that answered last in this turn."""
        step = self.step
        models = await step.models()
        first = step.turn.get("model", 0)
        order = [*range(first, len(models)), *range(first)]
        for number, successor in zip(order, [*order[1:], None], strict=True):
            try:
                result = await self._from(models[number])
            except ModelsFailed:
                if successor is None:
                    raise
                failed, model = models[number].name, models[successor].name
                step.emit(FallbackEvent(type="fallback", failed=failed, model=model))
                step.remember(model=successor)
                self.request.restart()
            else:
                break
        return result

    async def _from(self, model: PreparedModel) -> T:
        step = self.step
        retries = Retries.for_model(step.policies.error_handling)
        while True:
            runnable = self.form(model)
            messages = await self.request.build(text_results=model.takes_only_text_results)
            attempt = Attempt(step)
            self._attempts += 1
            try:
                reply = await attempt.send(runnable, messages, retries.deadline)
                return self.accept(reply, attempt, model)
            except GraphBubbleUp:
                raise
            except Exception as raised:
                error = raised

            failure = diagnose(error, from_model=True, keys=model.keys)
            step.record("model", model.name, failure)
            if attempt.message_id:
                step.emit(
                    RetractEvent(
                        type="retract", message_id=attempt.message_id, reason="failed", claims=[]
                    )
                )
            delay = 0 if await self.request.amend(failure) else retries.delay_after(failure)
            if failure.cause in ("unusable_reply", "aborted"):
                self.request.complaint = (
                    f"Your last reply was discarded. {failure.message} Try again."
                )
            if delay is None:
                raise ModelsFailed(self._error(error, failure, model))
            await step.wait_to_retry("model", model.name, failure, self._attempts, delay)

    def _error(self, error: Exception, failure: Failure, model: PreparedModel) -> Exception:
        named = request_error(failure, self._attempts)
        # A server logs the whole chain of causes, and some providers quote the key they refuse.
        if any(redact(str(cause), model.keys) != str(cause) for cause in _chain(error)):
            return named
        named.__cause__ = error
        return (
            error if self.step.spec.raw_errors and not isinstance(error, UnusableReply) else named
        )


def _chain(error: BaseException | None) -> list[BaseException]:
    chain: list[BaseException] = []
    while error is not None and error not in chain:
        chain.append(error)
        error = error.__cause__ or error.__context__
    return chain
