"""`citations`: the sources that the turn's answer cites. Grounding checks them."""

from functools import partial
from typing import Annotated, ClassVar

from langchain_core.messages import AIMessage, BaseMessage
from langchain_core.runnables import RunnableConfig

from surefoot.common.concurrency import DeadlineExceeded
from surefoot.common.schemas import Key, Keys
from surefoot.internals.graph import reducer_of
from surefoot.loop.step import Step
from surefoot.policies.evidence import record_unfinished, start_check
from surefoot.policies.option import Chosen, OptionPolicy
from surefoot.reliability.citations import CITATIONS, Citation, citations_in, may_cite
from surefoot.reliability.history import without_postscript


def _latest(_: list[Citation], new: list[Citation]) -> list[Citation]:
    return new


def has_our_citations(config: RunnableConfig) -> bool:
    """A state schema of the caller's may use that name, and then the key is the caller's."""
    return reducer_of(config, CITATIONS) is _latest


class Citations(OptionPolicy):
    """It is always on, and lists an answer's sources once the answer has been checked."""

    keys: ClassVar[Keys] = {CITATIONS: Key(Annotated[list[Citation], _latest], [], [])}

    @classmethod
    def chosen(cls, options: Chosen) -> OptionPolicy:  # type: ignore[override]
        return cls() if options["grounding"] else _Unchecked()

    async def after_answer(self, step: Step) -> None:
        await _list(step, step.messages[-1])


class _Unchecked(OptionPolicy):
    """Without grounding every answer stands, so the graph needs no further node for this."""

    keys = Citations.keys

    async def after_model(self, step: Step, reply: AIMessage) -> AIMessage:
        if step.read("stop_reason"):
            await _list(step, reply)
        return reply


async def _list(step: Step, answer: BaseMessage) -> None:
    text = without_postscript(answer).text
    if may_cite(text) and has_our_citations(step.config):
        try:
            cited = await start_check(step).run(partial(citations_in, text, step.messages))
        except DeadlineExceeded:
            record_unfinished(step, "the citations")
            return
        if cited != step.read(CITATIONS, []):
            step.update[CITATIONS] = cited
