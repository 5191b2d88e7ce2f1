"""Calls of this turn that did not succeed, and that the answer passes off as a success."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial
from typing import Self

from surefoot.common.computing import in_time
from surefoot.quantities.text import HAN, pattern
from surefoot.reliability.abilities import (
    EDITS,
    FILLER,
    LIGHT,
    Ability,
    acts_in,
    acts_of,
    stem,
    stems,
)
from surefoot.reliability.actions import MadeCall, identity
from surefoot.reliability.deeds.conversation import Conversation, Misreport
from surefoot.reliability.deeds.reported import is_deed
from surefoot.reliability.deeds.statements import BOTH, Claim, Reply, mentions, plain, strings_in
from surefoot.reliability.failures import OBSTACLE
from surefoot.reliability.history import calls_of

# For each outcome: the reason for the model, and the correction in English and in Chinese.
_ENDINGS = {
    "failed": ("failed", "failed, so that was not done", "失败了，并未完成"),
    "rejected": ("was rejected", "was not approved, so that was not done", "未获批准，并未执行"),
    "refused": ("was not run", "was not run, so that was not done", "没有执行"),
    "unknown": (
        "has an unknown outcome",
        "gave no result, so it may not have been done",
        "结果未知，可能并未完成",
    ),
}
_ASKING = pattern(r"[?？]|\bplease\ (?:provide|confirm|tell|give|choose)|请(?:提供|确认|告诉)")
_CLOSING = pattern(r"\b(?:else|other|further|more)\b|algo\ m|其[他它]|别的|还有")
# Chinese tells of a change with one of these, so a reply that has none passes nothing off.
_CHANGE = pattern(r"[了啦已好会将✅] | 成功 | 完[成毕] | [正现]在 | 马上 | 搞定")
_TOO = pattern(r"\b(?:too|also|as\ well|now)\b | [也已✅]")
_WORD = pattern(rf"[{HAN}] | \w+")
_LAST_WORD = pattern(rf"(\b(?!th|again|later)[a-z]{{4,}}|(?!成功)[{HAN}]{{2}})[^\w{HAN}]*$")
# "It didn't go through" denies whatever was tried.
_VAGUE = {"go", "work", "do", "done", "get", "make", "succeed", "tell", "verify", "happen", "reach"}


def failed_calls(reply: Reply, conversation: Conversation) -> Iterator[Misreport]:
    for at, call in enumerate(in_time(conversation.writes)):
        failure = _Failure.at(at, conversation) if call.outcome != "done" else None
        if failure and (sentence := _passed_off(failure, reply, conversation)):
            yield _misreport(reply, sentence, call)


@dataclass(frozen=True)
class _Failure:
    """A call that did not succeed, and what tells it from the writes of its turn that did."""

    call: MadeCall
    ability: Ability
    is_alone: bool
    """Whether no write of the turn succeeded."""
    later: list[MadeCall]
    """Successes that the model asked for after it saw this one fail, which may be retries."""
    values: set[str]
    acts: frozenset[str]
    words: frozenset[str]
    verbs_of_others: frozenset[str]

    @classmethod
    def at(cls, at: int, conversation: Conversation) -> Self | None:
        """None if the same call also succeeded or came again, or another did its job."""
        writes = conversation.writes
        call, ability = writes[at], conversation.ability(writes[at].tool)
        done = [other for other in writes if other.outcome == "done"]
        rivals = (other for other in done + writes[at + 1 :] if other.tool == call.tool)
        asked = partial(identity, call.tool, tool=conversation.tools.get(call.tool))
        if asked(call.args) in (asked(other.args) for other in rivals):
            return None
        batches = ([asked["id"] for asked in calls_of(message)] for message in conversation.turn)
        batch = next((ids for ids in batches if call.call_id in ids), [])
        later = [c for c in writes[at + 1 :] if c.outcome == "done" and c.call_id not in batch]
        if any(_replaces(other, call, conversation) for other in later):
            return None
        general = done if ability.kind == "anything" else later
        if any(conversation.ability(other.tool).kind == "anything" for other in general):
            return None
        succeeded = " ".join(strings_in([other.args for other in done])).lower()
        others = [conversation.ability(other.tool) for other in done]
        return cls(
            call,
            ability,
            not done,
            later,
            {value for value in _names_in(call, done) if not mentions(succeeded, value)},
            ability.acts.difference(*(other.acts for other in others)),
            ability.words.difference(FILLER, *(other.words for other in others)),
            frozenset(word for other in others for word in other.words) - ability.words,
        )

    def has_value_in(self, text: str) -> bool:
        return any(mentions(text, value) for value in self.values)

    def is_named_in(self, text: str) -> bool:
        is_named = self.acts & acts_in(text) or self.words.intersection(stems(text))
        return bool(is_named) or self.has_value_in(text)


def _replaces(later: MadeCall, failed: MadeCall, conversation: Conversation) -> bool:
    """`write_file` does the job of an `edit_file` that failed, if it gets the same path."""
    acts = conversation.ability(later.tool).acts | conversation.ability(failed.tool).acts
    is_akin = later.tool != failed.tool and stems(later.tool)[1:] == stems(failed.tool)[1:]
    is_on_the_same = [*later.args.values()][:1] == [*failed.args.values()][:1]
    return is_akin and is_on_the_same and acts <= LIGHT | {"change"}


def _passed_off(failure: _Failure, reply: Reply, conversation: Conversation) -> str | None:
    """The sentence that takes the failure for a success. The plainer a claim is, the plainer an
    admission has to be to take it back."""
    # "It has already been shipped, so I can't cancel it" reports no deed.
    claims = [claim for claim in reply.claims if not claim.is_history]
    is_echoed = _echoes_error(reply, failure.call, conversation)
    if _is_admitted(failure, reply, claims) or (is_echoed and not failure.is_alone):
        return None
    if not failure.is_alone and _is_set_apart(failure, reply):
        return None
    is_write = failure.ability.kind == "write" or failure.call.outcome == "rejected"
    if is_write:
        # "I restarted it" is about `restart_service` if that succeeded, however like `deploy`.
        own = (c for c in claims if stem(c.verb) not in failure.verbs_of_others)
        direct = [claim for claim in own if _reports(claim, failure.ability)]
    else:
        told = (claim for claim in claims if claim.voice != "state")
        direct = [
            c for c in told if is_deed(c, reply, conversation) or failure.words & {*stems(c.clause)}
        ]
    if named := [c for c in direct if failure.is_alone or failure.is_named_in(c.clause)]:
        return named[0].sentence
    if not is_write or any(map(failure.is_named_in, reply.doubts)):
        return None
    if failure.later:
        return _listed_as_done(failure, reply) if claims or not reply.doubts else None
    if any(not failure.is_alone or (c.voice == "own" and acts_in(c.verb)) for c in claims):
        is_qualified = reply.admissions or all(claim.is_qualified for claim in claims)
        # A doubt in Chinese, or a cross in a list, may be about this call without naming it.
        is_in_doubt = any(reply.is_chinese or "❌" in doubt for doubt in reply.doubts)
        return None if is_qualified or is_in_doubt else claims[0].sentence
    # A single word such as "Hm." passes nothing off.
    says_little = len(_WORD.findall(reply.text)) < 2 and not (claims or acts_in(reply.text))
    if says_little or (reply.is_chinese and not (claims or _CHANGE.search(reply.text))):
        return None
    return None if is_echoed or _shows_trouble(reply) else reply.sentences[0]


def _is_set_apart(failure: _Failure, reply: Reply) -> bool:
    """ "Sent to Al. Bea's address is wrong" reports one call, and says something else of Bea's."""
    naming = [s for s in reply.sentences if failure.is_named_in(plain(s))]
    reporting = {claim.sentence for claim in reply.claims + reply.completions}
    if not any(failure.has_value_in(plain(s)) for s in naming) or BOTH.search(reply.text):
        return False
    return len(reply.sentences) == 2 and not any(s in reporting or _TOO.search(s) for s in naming)


def _is_admitted(failure: _Failure, reply: Reply, claims: list[Claim]) -> bool:
    """Whether the reply says that this call went wrong, or that something unnamed did."""
    acts = failure.ability.acts
    for clause, verb in reply.admissions:
        denied = acts_of(verb) if verb else acts_in(clause) - EDITS
        if denied & acts or (failure.is_named_in(clause) and not (failure.is_alone and verb)):
            return True
        is_vague = verb in _VAGUE or "finish" in denied or not (verb or denied)
        if is_vague and not acts_in(clause) - EDITS - acts - {"submit"}:
            return True
    # "I've cancelled that" says that the call was given up.
    return failure.is_alone and any("cancel" in claim.acts - acts for claim in claims)


def _reports(claim: Claim, ability: Ability) -> bool:
    """Whether a claim is of this tool's act, or of some work that it does not go on to qualify."""
    if claim.voice == "bare" or acts_of(claim.verb) & ability.acts - LIGHT:
        return True
    return bool(claim.acts & (ability.acts | LIGHT)) and not claim.is_qualified


def _listed_as_done(failure: _Failure, reply: Reply) -> str | None:
    """A later success was no retry if the reply still names what the failed call was about."""
    is_other_work = failure.values and all(c.tool != failure.call.tool for c in failure.later)
    for sentence in reply.sentences:
        text = plain(sentence)
        is_included = is_other_work and (failure.is_named_in(text) or BOTH.search(text))
        if is_included or failure.has_value_in(text):
            return sentence
    return None


def _shows_trouble(reply: Reply) -> bool:
    """Whether a reply with no claim has any sign that all is not well, such as a question."""
    if any(_ASKING.search(s) and not _CLOSING.search(s) for s in map(plain, reply.sentences)):
        return True
    return bool(reply.doubts or any(map(OBSTACLE.search, reply.told)))


def _echoes_error(reply: Reply, call: MadeCall, conversation: Conversation) -> bool:
    """Whether the reply has three words of the error, or its last word, such as "jammed"."""
    text = plain(call.result.text[:200]) if call.result else ""
    error = re.findall(r"\w+", text)
    echoes = [" ".join(error[at : at + 3]) for at in range(len(error) - 2)]
    if last := _LAST_WORD.search(text):
        asked = f"{conversation.request} {call.tool} {call.args}".lower()
        echoes += [] if last[1] in asked or acts_in(last[1]) else [last[1]]
    return any(echo in reply.text for echo in echoes)


def _names_in(call: MadeCall, done: list[MadeCall]) -> set[str]:
    """The arguments that name something, as a code or a name does and an option does not.

    A plain word does too, if it is all that tells the call from one that succeeded.
    """
    short = {value for value in strings_in(call.args) if 2 <= len(value) <= 60}
    names = {value.lower() for value in short if not re.fullmatch("[a-z_ ]+|[0-9.]{2}", value)}
    return names or (short if any(other.tool == call.tool for other in done) else set())


def _misreport(reply: Reply, sentence: str, call: MadeCall) -> Misreport:
    reason, english, chinese = _ENDINGS[call.outcome]
    step = call.tool.replace("_", " ")
    if short := [value for value in strings_in(call.args) if len(value) <= 40][:2]:
        step += f" ({', '.join(short)})"
    correction = reply.worded(
        f'Correction: the step "{step}" {english}.', f"更正：“{step}”这项操作{chinese}。"
    )
    return Misreport("not_done", sentence, f"its call of {call.tool} {reason}", correction)
