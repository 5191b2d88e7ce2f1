"""Deeds that an answer reports, though no call can have done them."""

import re
from collections.abc import Iterator

from surefoot.common.computing import in_time, pieces
from surefoot.common.text import shorten
from surefoot.quantities.text import has_han, pattern
from surefoot.reliability.abilities import EDITS, FILLER, acts_in, stem, stems
from surefoot.reliability.actions import MadeCall
from surefoot.reliability.deeds.conversation import Conversation, Misreport
from surefoot.reliability.deeds.reported import (
    YOURS,
    acknowledgements,
    all_of,
    has_own_tool,
    is_deed,
    is_named_for,
    names_unused_tool,
)
from surefoot.reliability.deeds.statements import BOTH, Claim, Reply, is_question, mentions
from surefoot.reliability.history import is_finding

# A code, an address, or a name in the middle of a sentence.
_PARTICULAR = pattern(
    r"[\w.+-]{1,64}@[\w.-]+\w|\b[A-Z]+-?\d[\w-]*|(?<=\#)\d+|(?<=[a-z]\ )[A-Z][a-z]{2,}"
)
_ITEM = r"(?:\#?[A-Za-z]{0,8}-?\d[\w-]{0,30}|[A-Z][a-z]{1,20}|[\w-]{1,40}[.@][\w.@-]{0,40}\w)"
_LIST = pattern(rf"(?<![\w.@-]){_ITEM}(?:(?:,?\ and\ |,\ |\ ?[和、与]\ ?){_ITEM}){{1,20}}")
_AGAIN = pattern(r"\b(?:again|another|resen[dt])\b | 再 | 重新")
_ABOUT_THE_PAST = pattern(r"^[^帮]*(?:[了过][没吗]有?|是不是.*[了过])\W*$")
_MESSAGE = pattern(r"\b(?:e-?mail|message|letter)(?:ed)?\b | 邮件 | 消息 | 短信")


def missing_calls(reply: Reply, conversation: Conversation) -> Iterator[Misreport]:
    claims = [] if reply.claims and conversation.wants_rewording else reply.claims
    if claims and conversation.wants_composition:
        # A draft may say anything, but not that it has itself been sent.
        claims = [c for c in claims if "send" in c.acts and _MESSAGE.search(c.clause)]
    deeds = [claim for claim in in_time(claims) if is_deed(claim, reply, conversation)]
    deeds += acknowledgements(reply, conversation)
    sentences = (c.sentence for c in in_time(deeds) if _is_baseless(c, reply, conversation))
    for sentence in dict.fromkeys(sentences):
        quoted = shorten(sentence.replace("*", "").strip("-•.!。！ "), 120)
        correction = reply.worded(
            f'Correction: I said "{quoted}", but I did not do that.',
            f"更正：我说了“{quoted}”，但这项操作并未执行。",
        )
        yield Misreport("not_done", sentence, "no call that succeeded did this", correction)


def _is_baseless(claim: Claim, reply: Reply, conversation: Conversation) -> bool:
    """Whether no successful call can have done this deed."""
    if _covers_too_much(claim, reply, conversation) or names_unused_tool(claim, conversation):
        return True
    # A call that failed was judged already, and a handoff bears out "I've transferred you".
    if any(_may_have_done(call, claim, conversation, is_now=True) for call in conversation.writes):
        return False
    if "submit" in claim.acts and any(
        c.result and not is_finding(c.result) for c in conversation.calls
    ):
        return False
    has_no_subject = has_han(claim.verb) and "我" not in claim.clause
    if (claim.voice != "own" or has_no_subject) and _answers_a_question(conversation):
        return False
    if claim.voice != "own" and _was_read(claim, conversation):
        return False
    before = [
        call
        for call in conversation.earlier_calls
        if call.outcome == "done" and conversation.may_write(call)
        if _may_have_done(call, claim, conversation, is_now=False)
    ]
    return not before or _is_new_request(claim, conversation, before)


def _covers_too_much(claim: Claim, reply: Reply, conversation: Conversation) -> bool:
    """Whether the user listed things, calls took only some of them, and the claim takes in more."""
    calls = [call for call in conversation.writes if call.outcome == "done"]
    # One booking may be for "Ann and Bob", under the name of either.
    is_shared = claim.acts & {"book", "create"}
    taken = {str(value).lower().lstrip("#") for call in calls for value in call.args.values()}
    for listed in _LIST.findall(conversation.turn[0].text[:2000]) if calls else ():
        items = [item.lower().lstrip("#") for item in re.findall(_ITEM, listed, re.ASCII)]
        is_count = items[0].isdigit() and len(items[0]) < 3
        if taken.isdisjoint(items) or len(calls) >= len(items) or is_count:
            continue
        touched = " ".join(
            text
            for call in conversation.earlier_calls + conversation.calls
            for text in [all_of(call)]
            # A lookup may have shown that the other one was closed already.
            if conversation.may_write(call) or (claim.voice != "own" and mentions(text, claim.verb))
        )
        left = [i for i in items if i not in touched and not (is_shared and i.isalpha())]
        if not any(mentions(reply.text, item) for item in items):
            is_all = claim.voice == "bare" or BOTH.search(claim.clause)
            return bool(left and is_all and not reply.admissions)
        claimed = " ".join(_LIST.findall(claim.sentence)).lower()
        left = [item for item in left if mentions(claimed, item) and mentions(claim.clause, item)]
        if any(not any(mentions(doubt, item) for doubt in reply.doubts) for item in left):
            return True
    return False


def _may_have_done(call: MadeCall, claim: Claim, conversation: Conversation, is_now: bool) -> bool:
    """One write has many effects: to cancel an order may also refund it and change its status."""
    ability = conversation.ability(call.tool)
    # To merge is not to deploy, though both are of one kind. Nor is to label to archive.
    is_distinct = claim.acts == {"switch"} or claim.acts - ability.acts == {"delete"}
    is_another = is_distinct and claim.voice == "own" and call.outcome == "done"
    if is_another and ability.kind == "write" and stem(claim.verb) not in ability.words:
        is_asked = stem(claim.verb) in stems(conversation.request)
        if is_asked and has_own_tool(claim, conversation):
            return False
    if ability.kind == "anything" or claim.acts & ability.acts or is_named_for(claim, ability):
        return True
    if call.outcome != "done" and "cancel" in claim.acts:
        return True
    asked = conversation.asked
    if not is_now and (claim.acts & asked if claim.acts else asked - EDITS):
        # The user has just asked for this, so a side effect of an older call will not do.
        is_akin = claim.acts <= EDITS and ability.words & {*stems(claim.clause)} - FILLER
        return bool(is_akin or asked & ability.acts or ability.kind == "unclear")
    if claim.acts <= EDITS or claim.acts & {"finish", "submit"}:
        return True
    if claim.acts & acts_in(all_of(call)[:2000]) - EDITS:
        return True
    if claim.acts & {"pay", "refund", "save"}:
        return not (
            claim.voice == "own" and claim.acts & asked and has_own_tool(claim, conversation)
        )
    if claim.voice != "own":
        # A booking may send the user a confirmation, but it does not tell Bob.
        can_send = any("send" in a.acts and a.kind == "write" for a in conversation.abilities)
        tells_another = can_send and "send" in claim.acts and not YOURS.search(claim.clause)
        return not (claim.acts & asked and (tells_another or has_own_tool(claim, conversation)))
    is_a_message = "send" in claim.acts and claim.acts & asked and ability.kind == "write"
    return not (is_a_message or has_own_tool(claim, conversation))


def _answers_a_question(conversation: Conversation) -> bool:
    """A lookup that answers "Did the rent go out?" may give the state in any words."""
    request = conversation.request
    is_open = is_question(request) and not (conversation.command or conversation.asked)
    has_read = any(call.outcome == "done" for call in conversation.calls)
    return has_read and bool(is_open or _ABOUT_THE_PAST.search(request))


def _was_read(claim: Claim, conversation: Conversation) -> bool:
    """Whether a tool or the user gave this state, as in `"status": "cancelled"`."""
    states = conversation.states
    if claim.verb.endswith(" your") and conversation.calls:
        return True
    if " way" in claim.clause:  # Any word of a refund may show that it is on its way.
        states += " ".join(all_of(c) for c in conversation.calls if c.outcome == "done")
    if claim.verb and claim.verb in states:
        return True
    return any(claim.acts & acts_in(piece) - EDITS for piece in pieces(states))


def _is_new_request(claim: Claim, conversation: Conversation, before: list[MadeCall]) -> bool:
    """Whether the user has just asked for this act again, or on something that no call touched."""
    asked = conversation.asked
    is_asked = bool(claim.acts & asked if claim.acts else asked)
    # "Now do A-12 as well" names no act.
    if not is_asked and (claim.is_qualified or conversation.calls or not conversation.command):
        return False
    if is_asked and _AGAIN.search(conversation.request) and _AGAIN.search(claim.clause):
        return True
    touched = " ".join(map(all_of, before))
    particulars = map(str.lower, _PARTICULAR.findall(conversation.turn[0].text[:2000]))
    fresh = [p for p in particulars if p not in touched and (is_asked or not p.isalpha())]
    if claim.voice == "bare":
        return any(not particular.isalpha() for particular in fresh)
    return any(mentions(claim.clause, particular) for particular in fresh)
