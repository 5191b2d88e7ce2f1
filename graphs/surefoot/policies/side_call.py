"""Model calls that a policy makes for itself: summaries, reviews and judgements."""

from types import TracebackType
from typing import Self

from langchain_core.messages import BaseMessage
from langchain_core.runnables import Runnable
from langgraph.errors import GraphBubbleUp

from surefoot.common.text import storable
from surefoot.loop.send import Attempt
from surefoot.loop.state import MODEL
from surefoot.loop.step import Step
from surefoot.providers import AnyRunnable, PreparedModel, prepare_model
from surefoot.providers.known import diagnose_model
from surefoot.reliability.replies import unusable
from surefoot.reliability.retry import ErrorHandlingConfig


class SideCall:
    """A block of optional work. If it fails, the fault is recorded and the turn goes on.

    Every policy can do without its call, so the call is made once and not retried.
    """

    def __init__(self, step: Step, source: str, model: str | AnyRunnable | None) -> None:
        self._step = step
        self._source = source
        self._model: PreparedModel | None = None
        if isinstance(model, Runnable):
            self._model = prepare_model(model, loop_retries=True)
        self._has_own_model = self._model is not None
        self.deadline = (step.spec.error_handling or ErrorHandlingConfig()).model_timeout
        self.failed = False

    async def ask(self, messages: list[BaseMessage]) -> str:
        step = self._step
        model = self._model = self._model or (await step.models())[step[MODEL]]
        if not model.health.admits():
            raise ConnectionError("not asked, because the model has failed again and again")
        sendable = [m.model_copy(update={"content": storable(m.content)}) for m in messages]
        attempt = Attempt(step, model, self._source)
        runnable = model.runnable(may_call=False) if self._has_own_model else model.bare
        received = await attempt.send(runnable, sendable, self.deadline, stream=False)
        reply, defect = attempt.settle(received, {}, may_call=False)  # it may quote any call
        if defect:
            raise unusable(defect, reply)
        return str(reply.text.strip())

    def __enter__(self) -> Self:
        return self

    def __exit__(
        self, kind: type | None, error: BaseException | None, traceback: TracebackType | None
    ) -> bool:
        if isinstance(error, Exception) and not isinstance(error, GraphBubbleUp):
            model = self._model
            failure = diagnose_model(error, model.keys if model else (), had_reply=False)
            self._step.record(self._source, model.name if model else "", failure)
            self.failed = True
        return self.failed
