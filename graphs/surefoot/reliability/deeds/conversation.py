"""The conversation that an answer is judged by. Earlier turns are read only if a claim needs it."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import islice
from typing import Literal

from langchain_core.messages import BaseMessage

from surefoot.common.caching import cached_property
from surefoot.common.computing import in_time, pieces
from surefoot.quantities.text import pattern
from surefoot.reliability.abilities import EDITS, Ability, ability_of, requested_acts
from surefoot.reliability.actions import MadeCall, ToolFacts, calls_made
from surefoot.reliability.deeds.statements import plain
from surefoot.reliability.failures import has_failed
from surefoot.reliability.history import current_turn, evidence_in, is_finding, words_of

_RECENT_MESSAGES = 8
_REQUEST_CHARS = 2000
_REWORDING = pattern(
    r"""\b(?: translate | rephrase | reword | rewrite | proofread | paraphrase | grammar | typos?
            | (?:past|present|future)\ tense | what\ does\ .{1,200}\ mean
            | how\ (?:do|would|should)\ (?:i|you)\ say
            | (?:shorten|polish|simplify|summari[sz]e|correct|improve)\ (?:this|the\ following)
            | make\ (?:this|it|the\ following)\ (?:\w+\ )?(?:more|less|sound|\w+er)\b[^:]*(?=:) )\b
    | 翻译 | 润色 | 改写 | 改得 | 怎么说 | 什么意思"""
)
_COMPOSING = pattern(
    r"""\b(?: role-?\ ?play | pretend | imagine | in\ character | act\ as
            | (?:write|tell|give|make\ up|continue|compose|show)\ (?:[\w'-]+\ ){0,4}?
              (?:story|poem|scene|dialogue|joke|template|sample|example|song|message|e-?mail|letter)
            | (?<!the\ )(?<!my\ )(?<!that\ )draft )\b
    | 扮演 | 假装 | 假设 | 故事 | 小说 | 起草 | 模板 | 范文 | 示例 | 话术 | 写一?[首篇段封条]"""
)
_WRITING = pattern(
    r"""^\W*(?:please\ |(?:can|could)\ you\ |help\ me\ )?
      (?:write|suggest|word)\ (?!to\b|back|down|it\b|this|that)
    | (?:^|[帮给替]我)[写想拟](?![入进到下要])"""
)
# An English command opens with its verb. A Chinese one does so too, or has a word of request.
_COMMAND = pattern(
    r"""(?:^|[.!,]\ )(?:(?: please | now | ok | just | also | then | (?:can|could|would)\ you
                          | i(?:\ want|\ need|'d\ like)(?:\ you)?\ to )\ ){0,3}
      (?P<verb>[a-z]+)\ (?!me\ (?:on|about)\b|[a-z]+ed\b(?!\ \w+s\b)|(?:\w+\ )?(?:is|was|has)\b)
    | (?:[把帮]|请(?!问)|麻烦)[^，。]* | [^，。]{1,12}一下
    | ^(?!.*了$)(?:[^，。]{1,20}[成到为给]|[^ -~我](?=.))"""
)
# The reply itself meets a question, or an order to think or to talk in another way.
_WITHIN_THE_TALK = pattern(
    r"""\b(?: from\ now | remember | forget | tone | your\ (?:answers?|repl\w+|style|name)
            | (?:to|in)\ (?:[a-z]{2,}(?:ish|ese)|french|german|metric) | topic | over
            | summar\w+ )\b
    | ^(?!.*(?:you|帮)).*[吗？?] | 了[没吗] | [查看找搜算讲说]
    | [记忘][住得掉一着] | [理了]解 | 以后 | 叫我 | 语气 | 回答 | 话题
    | [中英日][文语] | 总结"""
)
_STATE = pattern(r"\b[a-z]{2,20}(?:ed|ent|aid|ete)\b | 已.{1,4} | ..成功")
_TOLD_BY_THE_USER = pattern(
    r"\b(?:i|i've|have|been|was|were|got)\ (?:just\ |already\ )?\w+ | 已.{1,4}"
)
_DONE_BY_THE_USER = pattern(r"(?<![帮给替为])我([^，。要想帮请]{1,10}?)[了过]")
_INQUIRY = pattern(
    r"""^\W*(?:how|what|why|when|where|who|which|explain|describe|should|(?:can|may|do)\ i)\b
    | \bi\ (?:may|might)\b | \bstatus\b.*\? | 怎[么样] | 如何 | 什么 | 政策 | 是否"""
)


@dataclass(frozen=True)
class Misreport:
    """Something that an answer says of the agent's work, and that the calls do not bear out."""

    kind: Literal["not_done", "reference", "announcement", "citation"]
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
        return list(map(self._by_its_mark, calls_made(self.turn)))

    @cached_property
    def writes(self) -> list[MadeCall]:
        """The calls of this turn that may have changed something."""
        return list(filter(self.may_write, self.calls))

    @cached_property
    def earlier_calls(self) -> list[MadeCall]:
        earlier = self.messages[: len(self.messages) - len(self.turn)]
        return list(map(self._by_its_mark, calls_made(earlier)))

    def _by_its_mark(self, call: MadeCall) -> MadeCall:
        """ "Not found" is a failure of any write, also one whose name does not say that it is."""
        result, tool = call.result, self.ability(call.tool)
        is_own = result and result.tool_call_id == call.call_id and call.outcome == "done"
        if result and is_own and tool.kind == "write" and has_failed(result, tool):
            return replace(call, outcome="failed")
        return call

    @cached_property
    def abilities(self) -> list[Ability]:
        """Of the tools that were given, or failing that, of those that were called."""
        names = self.tools or {call.tool for call in self.earlier_calls + self.calls}
        return [self.ability(name) for name in names]

    def ability(self, tool: str) -> Ability:
        facts = self.tools.get(tool) or ToolFacts(tool, "", None, {})
        return ability_of(tool, facts.description, facts.effect)

    def may_write(self, call: MadeCall) -> bool:
        """A handoff is no deed. A rejected call is a write, unless it is marked as a read."""
        if call.result and not is_finding(call.result):
            return False
        if call.tool in self.tools and self.tools[call.tool].effect == "read":
            return False
        return self.ability(call.tool).kind != "read" or call.outcome == "rejected"

    @cached_property
    def request(self) -> str:
        """The user's last message, in lower case."""
        asked = self.turn[:1] if self.turn and self.turn[0].type == "human" else []
        return "".join(plain(words_of(message)[:_REQUEST_CHARS]) for message in asked)

    @cached_property
    def recent_talk(self) -> str:
        """What led to this turn, since a request is often just "Yes, go ahead"."""
        before = islice(reversed(self.messages), max(len(self.turn) - 1, 0), None)
        spoken = (m for m in before if m.type in ("human", "ai") and m.content)
        return "\n".join(
            plain(words_of(message)[:_REQUEST_CHARS])
            for message in islice(spoken, _RECENT_MESSAGES)
        )

    @cached_property
    def asked(self) -> frozenset[str]:
        """The acts that the user's last message asks for. "How do I cancel?" asks for none."""
        sentences = re.split(r"[.?!\n。？！]", self.request)
        return requested_acts(" ".join(s for s in sentences if not _INQUIRY.search(s)))

    @property
    def is_inquiry(self) -> bool:
        return not self.asked and _INQUIRY.search(self.request) is not None

    @cached_property
    def asked_lately(self) -> frozenset[str]:
        """The acts under discussion, unless the user has only asked for information."""
        return frozenset() if self.is_inquiry else requested_acts(self.recent_talk)

    @cached_property
    def command(self) -> str:
        """The words with which the user has just ordered something outside the talk, if any."""
        start = len(self.messages) - len(self.turn)
        match self.messages[max(start - 2, 0) : start]:
            # "Remove the hat" may revise a list or a proposal that exists only in the last reply.
            case [asked, said] if asked.type == "human" and re.search(r"[?？\n]|.{99}", said.text):
                return ""
        if self.is_inquiry or _WITHIN_THE_TALK.search(self.request):
            return ""
        return " ".join(found["verb"] or found[0] for found in _COMMAND.finditer(self.request))

    @cached_property
    def wants_composition(self) -> bool:
        """Whether the user asked for a text, whose "I" is then not the agent."""
        playing = re.search(r"role-? ?play|let's pretend|扮演", self.recent_talk)
        if playing or _COMPOSING.search(self.request) or _REWORDING.search(self.request):
            return True
        # To an agent that can write files, "write a test" asks for more than a text.
        return bool(_WRITING.search(self.request) and self.asked <= EDITS) and not any(
            a.kind == "anything" or (a.kind == "write" and a.acts & EDITS and "fil" in a.words)
            for a in self.abilities
        )

    @property
    def wants_rewording(self) -> bool:
        """Whether the user gave a text to put in other words, and did not ask to have it sent."""
        is_to_be_sent = re.search(r"(?:and|then) (?:send|e-?mail)|[并再后]发", self.request)
        return bool(_REWORDING.search(self.request)) and not is_to_be_sent

    @cached_property
    def states(self) -> str:
        """Words such as "cancelled" in the latest results, or in what the user has just said."""
        calls = self.earlier_calls + self.calls
        results = [call.result for call in calls if call.result and call.outcome == "done"]
        told = [text[:50_000].lower() for result in results[-20:] for text in evidence_in(result)]
        told += _TOLD_BY_THE_USER.findall(self.request)
        states = {state for text in in_time(told) for state in _STATE.findall(text)}
        return " ".join(states.union(_DONE_BY_THE_USER.findall(self.request)))

    @cached_property
    def evidence(self) -> list[str]:
        """All that tools, the user and system messages said, in lower-case pieces, newest first."""
        texts = (text for message in reversed(self.messages) for text in evidence_in(message))
        return [piece.lower() for text in texts for piece in pieces(text)]
