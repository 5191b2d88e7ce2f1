"""The review of one call by approvers other than the user.

Nothing that a caller can put in a thread counts as their decision. The turn files a request with
each approver (`reliability/inbox.py`), and looks for their decisions whenever it is resumed. So the
tool runs in the user's own run, as that user.
"""

import json
import logging
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import Any

from langchain_core.messages import ToolCall
from langgraph.store.base import GetOp, Op, PutOp, SearchOp

from surefoot.common.records import Record, StoredRecords, namespace_of
from surefoot.common.text import storable
from surefoot.common.users import user_of
from surefoot.loop.step import Step
from surefoot.policies.approval_rules import ApprovalRule
from surefoot.policies.ledger import KEPT_SECONDS
from surefoot.policies.once import digest, occasion_of, thread_of
from surefoot.reliability.arguments import parameters_of
from surefoot.reliability.decisions import Decision
from surefoot.reliability.history import AnyCall
from surefoot.reliability.inbox import decisions_of, read_decision, requests_to

logger = logging.getLogger(__name__)

_DROPPED_AT_ONCE = 100


@dataclass(frozen=True)
class Verdict:
    decision: Decision
    by: Sequence[str]


def fingerprint(step: Step, call: AnyCall) -> str:
    """What an approval is for: exactly this call, at this point of this request.

    It settles the call's key in the ledger, so one approval cannot pay twice, even in a fork.
    """
    arguments = json.dumps(call["args"], sort_keys=True, default=repr)
    return digest(user_of(step.runtime), *occasion_of(step, call["name"]), call["name"], arguments)


def covering(rules: Sequence[ApprovalRule], call: AnyCall) -> list[ApprovalRule]:
    return [rule for rule in rules if rule.approvers and rule.covers(call["name"], call["args"])]


def approvers_of(step: Step, rules: Sequence[ApprovalRule]) -> list[str]:
    """Nobody approves their own call."""
    return sorted({name for rule in rules for name in rule.approvers} - {user_of(step.runtime)})


def question(rules: Sequence[ApprovalRule], call: AnyCall) -> str:
    descriptions = dict.fromkeys(rule.description for rule in rules if rule.description)
    return " ".join(descriptions) or f"Run {call['name']}?"


async def review(
    step: Step, rules: Sequence[ApprovalRule], call: ToolCall, *, is_withdrawn: bool
) -> Verdict | None:
    """The approvers' verdict, or `None` while there is none.

    An edit counts as its author's approval of the new call, which other rules may cover.
    """
    key, edit = fingerprint(step, call), None
    while True:
        applying = covering(rules, call)
        key = digest(key, step.spec.name, sorted({rule.model_dump_json() for rule in applying}))
        request = _Request(step, key, call, applying, edit.by if edit else ())
        verdict = await request.verdict(is_withdrawn=is_withdrawn)
        if verdict is None or verdict.decision["type"] == "reject":
            return verdict
        if verdict.decision["type"] == "approve":
            return edit or verdict
        edit, call = verdict, {**call, "args": verdict.decision["edited_action"]["args"]}
        key = digest(key, fingerprint(step, call))


async def drop_stale_requests(step: Step, rules: Sequence[ApprovalRule]) -> None:
    """A new message drops the calls that waited, so nobody needs to decide them any more."""
    if not (approvers := approvers_of(step, rules)) or step.runtime.store is None:
        return
    ours = {"thread": thread_of(step) or ""}
    if not step.spec.perspective:  # outside a team, other agents in the thread have their own turns
        ours["agent"] = step.spec.name or ""
    searches = [SearchOp(requests_to(name), ours, _DROPPED_AT_ONCE) for name in approvers]
    turn, _ = occasion_of(step, None)
    try:
        found = [item for items in await _batch(step, searches) for item in items]
        for key in {item.key for item in found if item.value["turn"] != turn}:
            await _close(step, key, approvers)
    except Exception:
        logger.warning("Old requests for approval could not be removed.", exc_info=True)


@dataclass(frozen=True)
class _Request:
    step: Step
    key: str
    call: ToolCall
    rules: Sequence[ApprovalRule]
    approved_by: Sequence[str]

    async def verdict(self, *, is_withdrawn: bool) -> Verdict | None:
        """The first verdict is final. It is kept with the user's records, which they cannot change.

        It is older than the ledger's record of the call, so it also expires first.
        """
        rules = [rule for rule in self.rules if not set(rule.approvers) & set(self.approved_by)]
        if not rules:
            return Verdict({"type": "approve"}, self.approved_by)
        if not all(approvers_of(self.step, [rule]) for rule in rules):
            why = "It needs an approver other than the user, and there is none."
            return Verdict({"type": "reject", "message": why}, ())
        verdicts = _records(self.step, namespace_of("verdicts", user_of(self.step.runtime)))
        if kept := await verdicts.get(self.key):
            return Verdict(kept["decision"], kept["by"])
        approvers = approvers_of(self.step, rules)
        if verdict := _verdict(rules, {name: await self._ask(name) for name in approvers}):
            await verdicts.put(self.key, {"decision": verdict.decision, "by": verdict.by})
        if verdict or is_withdrawn:
            await _close(self.step, self.key, approvers)
        return verdict

    async def _ask(self, approver: str) -> Decision | None:
        """File the request if they do not have it, and otherwise read their decision."""
        inbox, decisions = _records(self.step, requests_to(approver)), decisions_of(approver)
        if await inbox.get(self.key):
            (item,) = await _batch(self.step, [GetOp(decisions, self.key)])
            if item is None:
                return None
            with suppress(ValueError):
                decision: Decision = storable(read_decision(self.call["name"], item.value))
                return decision
        # What is there is malformed, or answers a request that has expired. They are asked anew.
        await _batch(self.step, [PutOp(decisions, self.key, None)])
        await inbox.put(self.key, self._record())
        return None

    def _record(self) -> Record:
        tool = self.step.spec.tool_named(self.call["name"])
        listed = parameters_of(tool).schema.get("properties", {}) if tool else {}
        return {
            "id": self.key,
            "tool": self.call["name"],
            "args": self.call["args"],
            "takes": list({**listed, **self.call["args"]}),
            "description": question(self.rules, self.call),
            "user": user_of(self.step.runtime),
            "agent": self.step.spec.name or "",
            "thread": thread_of(self.step) or "",
            "turn": occasion_of(self.step, None)[0],
            "asked_at": datetime.now(UTC).isoformat(timespec="seconds"),
        }


def _verdict(rules: Sequence[ApprovalRule], said: dict[str, Decision | None]) -> Verdict | None:
    """A rejection wins over an edit, and that over approvals, of which each rule needs one."""
    for kind in ("reject", "edit"):
        for name, decision in said.items():
            if decision and decision["type"] == kind:
                return Verdict(decision, [name])
    agreed = [name for name, decision in said.items() if decision]
    is_enough = all(set(rule.approvers) & set(agreed) for rule in rules)
    return Verdict({"type": "approve"}, agreed) if is_enough else None


async def _close(step: Step, key: str, approvers: Sequence[str]) -> None:
    places = [place(name) for name in approvers for place in (requests_to, decisions_of)]
    await _batch(step, [PutOp(place, key, None) for place in places])


def _records(step: Step, namespace: tuple[str, ...]) -> StoredRecords:
    if step.runtime.store is None:
        raise ValueError("approve_tools: a rule with approvers needs a store for their decisions")
    return StoredRecords(step.runner, step.runtime.store, namespace, KEPT_SECONDS)


async def _batch(step: Step, ops: Sequence[Op]) -> list[Any]:
    return await _records(step, ()).batch(ops)
