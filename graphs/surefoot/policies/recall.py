"""Recall: a tool with which the model searches or reads whatever the budget has left out.

It reads the thread, so nothing is stored for it. `reliability/recall.py` writes its answers.
"""

import re
from collections.abc import Iterable, Sequence
from contextvars import ContextVar
from dataclasses import dataclass, replace
from functools import cache
from itertools import count
from typing import Any, Self

from langchain_core.messages import AIMessage
from langchain_core.tools import BaseTool, StructuredTool, ToolException
from pydantic import BaseModel, ConfigDict

from surefoot.loop.policy import CallOutcome, RunCall
from surefoot.loop.request import Request
from surefoot.loop.send import Attempt
from surefoot.loop.state import ThreadValue, TurnValue
from surefoot.loop.step import Step
from surefoot.policies.option import Chosen, OptionPolicy
from surefoot.policies.recovery import withheld_in
from surefoot.reliability.actions import facts_of
from surefoot.reliability.errors import Failure
from surefoot.reliability.history import EVIDENCE, AnyCall, repair_history
from surefoot.reliability.notices import RECALLED
from surefoot.reliability.recall import Memory
from surefoot.reliability.tokens import text_tokens

RECALL = "recall"
_DESCRIPTION = "Search or read what was clipped or left out of this conversation."
_MOST_TOKENS = 8000
_SHARE = 0.4  # of the room for history; the budget clips a message that takes more than half

_ROOM = TurnValue("recall_room", 1000)  # the tokens for each result of the latest reply
_TAKE_NO_TOOLS = ThreadValue[Sequence[str]]("take_no_tools", [])  # models that have said so
_ABOUT_TOOLS = re.compile("tool|function", re.IGNORECASE)


@dataclass
class _Call:
    step: Step
    tool: str
    evidence: tuple[str, ...] = ()


_call: ContextVar[_Call] = ContextVar("recall")


@dataclass(frozen=True)
class Recall(OptionPolicy):
    input_limit: int

    @classmethod
    def chosen(cls, options: Chosen) -> Self | None:
        budget = options["token_budget"]
        return cls(budget.input_limit) if budget and budget.recall else None

    async def shape(self, step: Step, request: Request) -> Request:
        # A cure starts from the model of the request that failed, which may have had no tools.
        if (model := request.model) and (model.lacks_tools or model.author in step[_TAKE_NO_TOOLS]):
            return without_lone_recall(step, request)
        return request

    async def cure(
        self, step: Step, request: Request, shaped: Request, failure: Failure
    ) -> Request | None:
        """An agent that was given no tools may have a model that cannot take any."""
        is_refusal = failure.status and not failure.cause and _ABOUT_TOOLS.search(failure.message)
        if not (is_refusal and shaped.model and has_lone_recall(step, shaped)):
            return None
        step[_TAKE_NO_TOOLS] = [*step[_TAKE_NO_TOOLS], shaped.model.author]
        return request

    def on_reply(self, step: Step, shaped: Request, reply: AIMessage, attempt: Attempt) -> None:
        """Size the results so that the next request holds them whole."""
        if any(is_recall(step.spec.tool_named(call["name"])) for call in reply.tool_calls):
            room = min(self.input_limit, shaped.ceiling or self.input_limit) - shaped.least_tokens
            share = min(_SHARE, 2 * _SHARE / len(reply.tool_calls))
            step[_ROOM] = min(_MOST_TOKENS, max(1, int(room * share)))

    async def around_tool(
        self, step: Step, call: AnyCall, tool: BaseTool | None, run: RunCall
    ) -> CallOutcome:
        if not (tool and is_recall(tool)):
            return await run()
        token = _call.set(made := _Call(step, tool.name))
        try:
            outcome = await run()
        finally:
            _call.reset(token)
        for result in outcome.results:
            result.response_metadata[RECALLED] = True
            result.response_metadata.setdefault(EVIDENCE, list(made.evidence))
        return outcome


def recall_for(options: Chosen, others: Iterable[Any]) -> BaseTool | None:
    return recall_beside(others) if Recall.chosen(options) else None


def recall_beside(others: Iterable[Any]) -> BaseTool:
    """The tool, under a name that none of the agent's other tools has."""
    taken = facts_of(others)
    names = (RECALL + "_conversation" * n for n in count())
    return _named(next(name for name in names if name not in taken))


def is_recall(tool: object) -> bool:
    return getattr(tool, "func", None) is _recall


def recall_in(step: Step, request: Request) -> str:
    """The tool's name if this request carries it, so that no notice offers what is not there."""
    if not step.spec.policy(Recall) or not request.sent_schemas or request.response_format:
        return ""
    return next((name for name, tool in step.spec.tools_by_name.items() if is_recall(tool)), "")


def has_lone_recall(step: Step, request: Request) -> bool:
    """Whether this request carries the tool for an agent that was given none."""
    if not (request.schemas and request.model) or step.spec.provider_tools:
        return False  # under the middleware it is one of those, which the other agent binds
    return all(map(is_recall, step.spec.tools_by_name.values()))


def without_lone_recall(step: Step, request: Request) -> Request:
    if not (request.model and has_lone_recall(step, request)):
        return request
    saved = text_tokens(request.sent_schemas) if request.tokens else 0
    return replace(
        request,
        schemas="",
        model=request.model.without_tools,
        tokens=request.tokens - saved,
        least_tokens=request.least_tokens - saved,
    )


class _Arguments(BaseModel):
    model_config = ConfigDict(coerce_numbers_to_str=True)

    query: str = ""
    offset: int = 0


@cache
def _named(name: str) -> BaseTool:
    return StructuredTool(
        name=name,
        description=_DESCRIPTION,
        args_schema=_Arguments,
        func=_recall,  # as it is not async, it runs off the event loop
        metadata={"effect": "read", "max_retries": 0},
    )


def _recall(query: str = "", offset: int = 0) -> str:
    if (call := _call.get(None)) is None:
        raise ToolException("recall works only within its agent's own run")
    step = call.step
    request = Request((), None, "", withheld=withheld_in(step))
    # The reply that makes this call has no results yet, and only repeats the query.
    replies = [at for at, message in enumerate(step.messages) if message.type == "ai"]
    history = list(map(request.sendable, repair_history(step.messages[: max(replies, default=0)])))
    memory = Memory(history, step.spec.perspective, call.tool, step[_ROOM])
    recalled = memory.recall(query[:300], max(0, offset))
    call.evidence = tuple(recalled.evidence)
    return recalled.text
