"""What a policy can do in a turn. Ours are in `policies/`, one in each file."""

from collections.abc import Awaitable, Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, ClassVar, Literal

from langchain_core.messages import AIMessage, BaseMessage, ToolCall, ToolMessage
from langchain_core.tools import BaseTool

from surefoot.common.schemas import Keys
from surefoot.loop.request import Request
from surefoot.loop.send import Attempt
from surefoot.loop.state import StopReason, Usage
from surefoot.loop.step import Step
from surefoot.reliability.actions import Ending
from surefoot.reliability.errors import Failure
from surefoot.reliability.history import AnyCall
from surefoot.reliability.results import Output, results_in


@dataclass(frozen=True)
class Stop:
    """The next model call is the turn's last, and has no tools. `cause` follows "because"."""

    reason: StopReason
    cause: str
    exhausted: bool = False
    """There is not even room to send an answer back to the model."""
    forbids_call: bool = False
    """There is no room for that last call either, so the answer is `statement`."""

    @property
    def note(self) -> str:
        return (
            f"This turn has to end now, because {self.cause}. No tool is available any more. Give "
            "the best answer that you can from what you have, and say what is still missing."
        )

    @property
    def statement(self) -> str:
        return f"I stopped before I had an answer, because {self.cause}."


@dataclass(frozen=True)
class Objection:
    """Why an answer should not stand. Without `guidance`, it is delivered under `reason`."""

    reason: StopReason
    claims: Sequence[str]
    guidance: str | None
    if_sent_back: Mapping[str, Any] = field(default_factory=dict)
    """An update of the state, which is made only if a limit does not keep the answer in place."""
    correction: str = ""
    """It is added to an answer that is delivered all the same."""


@dataclass(frozen=True)
class CallOutcome:
    """What came of one tool call."""

    outputs: list[Output]
    attempts: int = 0
    is_answer: bool = False
    """The tool has `return_direct`, so its result ends the turn."""
    ending: Ending = "done"
    was_cut_short: bool = False
    """An earlier run started the call, and nobody saw it end."""

    @property
    def results(self) -> list[ToolMessage]:
        return [result for output in self.outputs for result in results_in(output)]


RunCall = Callable[[], Awaitable[CallOutcome]]
Outcome = Literal["finished", "paused", "failed", "cancelled"]


@dataclass(frozen=True)
class End:
    """How a run ended. Unless it `finished`, a later run may go on with the same turn."""

    outcome: Outcome
    error: BaseException | None
    """Why it `failed`."""
    seconds: float
    first: Step
    """The step that `on_start` was given. Its `state` is the one that the run began with."""


class Policy:
    """The hooks, in the order in which a turn reaches them. Override those that you need.

    One object serves many runs at once, so whatever it has to remember goes through the `Step`.
    """

    keys: ClassVar[Keys] = {}
    """The state keys that it adds to the graph."""

    async def on_start(self, step: Step) -> None:
        """Hear that a run begins a turn, or goes on with one. An error here fails the run."""

    def limit(self, step: Step) -> Stop | None:
        """Say whether the coming model call has to be the last."""
        return None

    async def shape(self, step: Step, request: Request) -> Request:
        """Change the request before each attempt. The thread stays as it is."""
        return request

    async def cure(
        self, step: Step, request: Request, shaped: Request, failure: Failure
    ) -> Request | None:
        """`request` was sent as `shaped`, and failed. Return a changed one to try it at once.

        A cure spends no retry, so a policy has to run out of cures by itself.
        """
        return None

    async def on_spend(self, step: Step, usage: Usage) -> None:
        """Hear what a model call used, be it a side call, or one that failed or was cancelled."""

    def on_reply(self, step: Step, shaped: Request, reply: AIMessage, attempt: Attempt) -> None:
        """See each reply that arrives, whether or not it can be used."""

    async def on_accepted(self, step: Step, shaped: Request) -> None:
        """Hear that this request got a usable reply, so that what it took can be remembered."""

    def on_stop(self, step: Step, reason: StopReason) -> None:
        """Hear that the turn has been given a `stop_reason`."""

    async def after_model(self, step: Step, reply: AIMessage) -> AIMessage:
        """Change the reply that is about to be stored, or add its calls to `HELD_CALLS`."""
        return reply

    async def before_tools(self, step: Step, held: list[ToolCall]) -> None:
        """Decide on the held calls. This has a node to itself, so it may `interrupt`."""

    async def around_tool(
        self, step: Step, call: AnyCall, tool: BaseTool | None, run: RunCall
    ) -> CallOutcome:
        """Run one call, or answer it in the tool's place. The first policy is the outermost."""
        return await run()

    async def after_tools(self, step: Step) -> str | None:
        """Look at a finished tool round, and return any guidance for the next request."""
        return None

    async def check_answer(self, step: Step, answer: BaseMessage) -> Objection | None:
        """Judge the answer that would end the turn."""
        return None

    async def after_answer(self, step: Step) -> None:
        """Add to the state, once the answer is not going back to the model."""

    async def check_response(self, step: Step, response: object) -> Objection | None:
        """Judge a structured response."""
        return None

    async def on_end(self, step: Step, end: End) -> None:
        """Hear that the run is over, exactly once, however it ended. An error here is only logged.

        `step` has the final state, with the `usage` and `errors` of a node that failed, and can no
        longer write to it. In a team, the policies are those of the agent that was active last.
        A consulted member has a run of its own, inside its supervisor's.
        """

    @classmethod
    def overrides(cls, hook: str) -> bool:
        return getattr(cls, hook) is not getattr(Policy, hook)


def policies_of(step: Step, hook: str) -> Sequence[Policy]:
    """Those of the agent's policies that have this hook."""
    return step.spec.having(hook)


def set_stop_reason(step: Step, reason: StopReason | None) -> None:
    if reason != step.read("stop_reason"):
        step.update["stop_reason"] = reason
    if reason:
        for policy in policies_of(step, "on_stop"):
            policy.on_stop(step, reason)
