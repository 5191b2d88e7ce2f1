"""The receipt: each write of the turn with its outcome, in `actions` and on the stream."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Annotated, ClassVar, Self

from langchain_core.messages import ToolMessage
from langchain_core.tools import BaseTool
from langgraph.types import Overwrite

from surefoot.common.schemas import Key, Keys, read
from surefoot.loop.events import ActionEvent
from surefoot.loop.policy import CallOutcome, Policy, RunCall
from surefoot.loop.state import TurnValue
from surefoot.loop.step import Step
from surefoot.policies.approval_rules import tools_under
from surefoot.policies.option import Chosen, OptionPolicy
from surefoot.reliability.actions import ACTIONS, Action, Effect, Ending, actions_in, effect_of
from surefoot.reliability.history import AnyCall
from surefoot.tools.names import refers_to

# For each call of the latest reply that has any, the arguments that no evidence holds.
UNSOURCED = TurnValue[dict[str, dict[str, str]]]("unsourced", {})


def add_actions(earlier: list[Action], new: list[Action]) -> list[Action]:
    return [*earlier, *new]


_KEY = Key(Annotated[list[Action], add_actions], Overwrite([]), [])


@dataclass(frozen=True)
class Receipt(OptionPolicy):
    """It is always on, and outside the policies that may refuse a call, so it sees those too."""

    guarded: Sequence[str]

    keys: ClassVar[Keys] = {ACTIONS: _KEY}

    @classmethod
    def chosen(cls, options: Chosen) -> Self:
        return cls(tools_under(options["approve_tools"]))

    async def around_tool(
        self, step: Step, call: AnyCall, tool: BaseTool | None, run: RunCall
    ) -> CallOutcome:
        outcome = await run()
        for action in (reported := actions_in(outcome.results)):  # of a member that it consulted
            _add(step, action)
        if any((a["tool"], a["call_id"]) == (call["name"], call["id"]) for a in reported):
            return outcome  # an outside member that gave no answer has listed this call itself
        # A tool with no mark may have written, which matters only if nobody knows how it ended.
        if effect_in(step, call["name"], tool) == "write" or outcome.was_cut_short:
            add_action(step, call, outcome.ending, outcome.results)
        return outcome


class ReceiptAside(Receipt):
    keys: ClassVar[Keys] = {"surefoot_actions": replace(_KEY, private=True)}


def aside(policy: Policy) -> Policy:
    """The policy for a caller's own state schema, in which `actions` is something else."""
    return ReceiptAside(policy.guarded) if isinstance(policy, Receipt) else policy


def effect_in(step: Step, name: str | None, tool: BaseTool | None) -> Effect | None:
    """What the tool does for this agent. One that needs approval writes, however it is marked."""
    if refers_to(_policy(step).guarded, name or ""):
        return "write"
    return effect_of(tool.metadata) if tool else None


def receipt_of(step: Step) -> list[Action]:
    """The writes of this turn's earlier rounds."""
    actions: list[Action] = read(step.state, next(iter(_policy(step).keys)), [])
    return actions


def add_action(step: Step, call: AnyCall, ending: Ending, results: Sequence[ToolMessage]) -> None:
    """The call's result carries a copy, so that the thread keeps the receipts of earlier turns."""
    action = Action(
        tool=call["name"] or "",
        args=call["args"] if isinstance(call["args"], dict) else {},
        call_id=call["id"] or "",
        outcome=ending,
    )
    if unsourced := step[UNSOURCED].get(action["call_id"]):
        action["unsourced"] = dict(unsourced)
    _add(step, action)
    for result in results:
        if result.tool_call_id == call["id"]:
            others = result.response_metadata.get(ACTIONS, ())
            result.response_metadata = {**result.response_metadata, ACTIONS: [*others, action]}


def _add(step: Step, action: Action) -> None:
    step.update.setdefault(next(iter(_policy(step).keys)), []).append(action)
    step.emit(ActionEvent(type="action", **action))


def _policy(step: Step) -> Receipt:
    receipt = step.spec.policy(Receipt)
    assert receipt, "every agent keeps a receipt"
    return receipt
