"""What an agent was told and which tools it has, for the policies that check its work."""

from collections.abc import Sequence
from dataclasses import replace

from langchain_core.messages import BaseMessage, SystemMessage, convert_to_messages
from langchain_core.runnables import Runnable

from surefoot.common.computing import Computation
from surefoot.loop.request import apply_prompt
from surefoot.loop.step import Step
from surefoot.policies.recall import is_recall
from surefoot.policies.receipt import effect_in
from surefoot.policies.role import briefing_of
from surefoot.reliability.actions import ToolFacts, facts_of
from surefoot.reliability.errors import Failure
from surefoot.reliability.history import current_turn, evidence_in, question_index

CHECK_SECONDS = 30.0


def start_check(step: Step) -> Computation:
    """All that one check computes goes through this, and so stays off the event loop if long."""
    return Computation(step.runner, CHECK_SECONDS)


def record_unfinished(step: Step, what: str) -> None:
    message = f"the check of {what} did not finish within {CHECK_SECONDS:g} s"
    step.record("grounding", "rules", Failure("timeout", message))


async def as_told(step: Step, thread: Sequence[BaseMessage]) -> list[BaseMessage]:
    """The thread, and ahead of its question whatever the prompt, a hook or a briefing added.

    The model's own summary is no part of it.
    """
    shown = convert_to_messages(step.read("llm_input_messages", []))
    prompt = step.spec.prompt
    known = thread if shown else current_turn(thread) if isinstance(prompt, Runnable) else []
    context = await apply_prompt(step, prompt, shown or list(known))
    added = dict.fromkeys(t for m in (*context, *briefing_of(step)) for t in evidence_in(m))
    for text in (text for message in known for text in evidence_in(message)):
        added.pop(text, None)
    asked = max(0, question_index(thread))
    return [*thread[:asked], *map(SystemMessage, added), *thread[asked:]]


def tools_of(step: Step) -> dict[str, ToolFacts]:
    spec = step.spec
    tools = [*spec.provider_tools, *spec.tools.tools_by_name.values()]
    if all(map(is_recall, tools)):
        return {}  # an agent that can only recall is still one that only talks
    facts = facts_of(tools)
    return {
        # A read that waits for approval is on the receipt, but there is no deed to misreport.
        name: replace(tool, effect=tool.effect or effect_in(step, name, spec.tool_named(name)))
        for name, tool in facts.items()
    }
