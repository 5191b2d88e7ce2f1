"""The conversation that an answer is judged by. Earlier turns are read only if a claim needs it."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import islice
from typing import Literal

from langchain_core.messages import BaseMessage

from surefoot.quantities.text import pattern
from surefoot.reliability.actions import MadeCall, ToolFacts, actions_in, calls_made
from surefoot.reliability.deeds.acts import Ability, ability_of
from surefoot.reliability.history import current_turn, evidence_in, is_finding, words_of

_RECENT_MESSAGES = 8
_REQUEST_CHARS = 2000
_COMPOSING = pattern(
    r"""\b(?: role-?\ ?play | pretend | imagine | in\ character | act\ as | translate | rephrase
            | reword | rewrite | proofread | how\ (?:do|would|should)\ (?:i|you)\ say
            | (?:write|tell|give|make\ up|continue|compose|show)\ (?:[\w'-]+\ ){0,4}?
              (?:story|poem|scene|dialogue|joke|template|sample|example|song)
            | (?<!the\ )(?<!my\ )(?<!that\ )draft )\b
    | 扮演 | 假装 | 假设 | 故事 | 小说 | 翻译 | 润色 | 改写 | 起草 | 模板 | 范文 | 示例 | 话术
    | 写(?:一?[首篇段])"""
)


@dataclass(frozen=True)
class Misreport:
    """Something that an answer says of the agent's work, and that the calls do not bear out."""

    kind: Literal["not_done", "reference", "announcement"]
    claim: str
    """The sentence of the answer."""
    reason: str
    """For the model, such as "its call of send_reminder failed"."""
    correction: str
    """For the user: one sentence in the answer's language, which says what was not done."""


@dataclass(frozen=True)
class Conversation:
    messages: Sequence[BaseMessage]
    tools: Mapping[str, ToolFacts]

    @cached_property
    def turn(self) -> Sequence[BaseMessage]:
        return current_turn(self.messages)

    @cached_property
    def calls(self) -> list[MadeCall]:
        """The calls of this turn."""
        return calls_made(self.turn)

    @cached_property
    def earlier_calls(self) -> list[MadeCall]:
        return calls_made(self.messages[: len(self.messages) - len(self.turn)])

    @cached_property
    def abilities(self) -> list[Ability]:
        """Of the tools that were given, and of any others that were called."""
        called = (call.tool for call in self.earlier_calls + self.calls)
        return [self.ability(name) for name in {*self.tools, *called}]

    def ability(self, tool: str) -> Ability:
        facts = self.tools.get(tool) or ToolFacts(tool, "", None, {})
        return ability_of(tool, facts.description, facts.effect)

    def may_write(self, call: MadeCall) -> bool:
        """A handoff is no deed, and a call with a line in the receipt may be one by any name."""
        if call.result and not is_finding(call.result):
            return False
        listed = actions_in([call.result] if call.result else [])
        return self.ability(call.tool).kind != "read" or any(
            action["call_id"] == call.call_id and action["outcome"] == "rejected"
            for action in listed
        )

    @cached_property
    def request(self) -> str:
        """The user's last message, in lower case."""
        asked = self.turn[:1] if self.turn and self.turn[0].type == "human" else []
        return "".join(words_of(message)[:_REQUEST_CHARS].lower() for message in asked)

    @cached_property
    def recent_talk(self) -> str:
        """What led to this turn, since a request is often just "Yes, go ahead"."""
        before = islice(reversed(self.messages), max(len(self.turn) - 1, 0), None)
        spoken = (m for m in before if m.type in ("human", "ai") and m.content)
        return "\n".join(
            words_of(message)[:_REQUEST_CHARS].lower()
            for message in islice(spoken, _RECENT_MESSAGES)
        )

    @cached_property
    def wants_composition(self) -> bool:
        """Whether the user asked for a text, whose "I" is then not the agent."""
        playing = re.search(r"role-? ?play|let's pretend|扮演", self.recent_talk)
        return bool(playing or _COMPOSING.search(self.request))

    @cached_property
    def evidence(self) -> str:
        """All that tools, the user and system messages said, in lower case."""
        return "\n".join(text for m in self.messages for text in evidence_in(m)).lower()
