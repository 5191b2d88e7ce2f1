"""Sources: a write goes back to the model if nobody gave its identifier, address or amount."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cache
from typing import Self

from langchain_core.messages import AIMessage, BaseMessage, ToolCall
from langchain_core.tools import BaseTool

from surefoot.common.concurrency import DeadlineExceeded
from surefoot.common.text import shorten
from surefoot.internals.runs import once_a_run
from surefoot.loop.policy import CallOutcome, RunCall
from surefoot.loop.state import TurnValue
from surefoot.loop.step import Step
from surefoot.loop.tool_call import refuse
from surefoot.policies.approval_rules import ApprovalRule, as_rules
from surefoot.policies.evidence import as_told, record_unfinished, start_check, tools_of
from surefoot.policies.option import Chosen, OptionPolicy
from surefoot.policies.receipt import UNSOURCED, effect_in, receipt_of
from surefoot.reliability.abilities import ability_of
from surefoot.reliability.actions import ToolFacts
from surefoot.reliability.grounding import evidence_of
from surefoot.reliability.grounding.blocks import Block
from surefoot.reliability.history import AnyCall
from surefoot.reliability.sources import agreed_answers, unsourced

_MOST_NAMED = 10
_REMEDY = TurnValue("remedy", "")  # in the middleware, only the model's step knows the tools


@dataclass(frozen=True)
class Sources(OptionPolicy):
    rules: list[ApprovalRule]
    """A person sees each call that these cover, and so vouches for its arguments."""

    @classmethod
    def chosen(cls, options: Chosen) -> Self | None:
        is_on = options["grounding"] or options["approve_unsourced"]
        return cls(as_rules(options["approve_tools"])) if is_on else None

    async def after_model(self, step: Step, reply: AIMessage) -> AIMessage:
        found: dict[str, dict[str, str]] = {}
        if writes := [call for call in reply.tool_calls if self._checks(step, call)]:
            tools, told = tools_of(step), await as_told(step, step.messages)
            try:
                found = await start_check(step).run(lambda: _unsourced(step, writes, told, tools))
            except DeadlineExceeded:
                record_unfinished(step, "a write's arguments")
                found = _unsourced(step, writes, [], tools)  # no source was found for any of them
            step[_REMEDY] = _remedy(tools.values()) if found else ""
        step[UNSOURCED] = found
        return reply

    async def around_tool(
        self, step: Step, call: AnyCall, tool: BaseTool | None, run: RunCall
    ) -> CallOutcome:
        if not step[UNSOURCED].get(call["id"] or "") or is_insisted_on(step, call):
            return await run()
        why = f"nothing in this conversation gives {named(step, call)}"
        return refuse(step, call, f"Error: not run, because {why}. Do not guess. {step[_REMEDY]}")

    def _checks(self, step: Step, call: AnyCall) -> bool:
        tool = step.spec.tool_named(call["name"])
        if tool is None or (tool.metadata or {}).get("checks_arguments"):
            return False
        is_seen = any(rule.covers(tool.name, call["args"]) for rule in self.rules)
        return effect_in(step, tool.name, tool) == "write" and not is_seen


def _unsourced(
    step: Step, writes: list[ToolCall], told: list[BaseMessage], tools: dict[str, ToolFacts]
) -> dict[str, dict[str, str]]:
    """The run keeps the evidence and its indexes, so each write reads only what is new."""
    texts = step.read_once(evidence_of, told, list(tools.values()))
    distinct = reversed(dict.fromkeys(reversed(texts)))  # a text keeps its newest place
    evidence = [*agreed_answers(told), *distinct]
    as_block = once_a_run(step.config, "surefoot_blocks", cache(Block)) or Block
    found = {
        c["id"] or "": unsourced(c["args"], evidence, tools[c["name"]], as_block) for c in writes
    }
    return {call_id: values for call_id, values in found.items() if values}


def _remedy(tools: Iterable[ToolFacts]) -> str:
    """A weak model asks the user at once, unless it is told which tools could know."""
    reads = [t.name for t in tools if ability_of(t.name, t.description, t.effect).kind == "read"]
    if not reads:
        return "Ask the user for the right value."
    return (
        f"Call a tool that may know the right value now ({', '.join(reads[:_MOST_NAMED])}), and "
        "use the value from its result in place of yours. Ask the user only if no tool knows it."
    )


def is_insisted_on(step: Step, call: AnyCall) -> bool:
    """Whether the call has values with no source, and the model was told so of each of them."""
    values = set(step[UNSOURCED].get(call["id"] or "", {}).values())
    earlier = (action for action in receipt_of(step) if action["tool"] == call["name"])
    return bool(values) and values <= {v for a in earlier for v in a.get("unsourced", {}).values()}


def named(step: Step, call: AnyCall) -> str:
    """Such as "amount=100"."""
    values = list(step[UNSOURCED][call["id"] or ""].items())[:_MOST_NAMED]
    return ", ".join(f"{path}={shorten(value, 100)}" for path, value in values)
