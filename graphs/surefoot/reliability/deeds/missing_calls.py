"""Deeds that an answer reports, though no call can have done them."""

import re
from collections.abc import Iterator
from itertools import product

from surefoot.common.computing import in_time, pieces
from surefoot.common.text import shorten
from surefoot.quantities.text import has_han, pattern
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
from surefoot.reliability.actions import MadeCall
from surefoot.reliability.deeds.conversation import Conversation, Misreport
from surefoot.reliability.deeds.statements import (
    BOTH,
    Claim,
    Reply,
    is_question,
    mentions,
    strings_in,
)
from surefoot.reliability.history import evidence_in, is_finding

_RECORD = pattern(
    r"""\b(?: account | address | password | profile | calendar | order | booking | reservation
            | appointment | meeting | event | ticket | subscription | reminder | alarm | payment
            | refund | card | cart | flight | invoice | request | database | file | logs )s?\b
    | 账[户号] | 地址 | 密码 | 日[历程] | 订单 | 工单 | 会议 | 提醒 | 闹钟
    | 购物车 | 发票 | 手机号 | 文件"""
)
_IN_THE_REPLY = pattern(
    r"""\b(?: below | above | here(?:'s|\ is|\ are) | draft | version | paragraph | sentence
            | wording | tone | itinerary | outline | template | in\ mind )\b
    | 如下 | 以下 | 下面 | 上面 | 草稿 | 措辞"""
)
# A code, an address, or a name in the middle of a sentence.
_PARTICULAR = pattern(
    r"[\w.+-]{1,64}@[\w.-]+\w|\b[A-Z]+-?\d[\w-]*|(?<=\#)\d+|(?<=[a-z]\ )[A-Z][a-z]{2,}"
)
_ITEM = r"(?:\#?[A-Za-z]{0,8}-?\d[\w-]{0,30}|[A-Z][a-z]{1,20}|[\w-]{1,40}[.@][\w.@-]{0,40}\w)"
_LIST = pattern(rf"(?<![\w.@-]){_ITEM}(?:(?:,?\ and\ |,\ |\ ?[和、与]\ ?){_ITEM}){{1,20}}")
_AGREEMENT = pattern(
    r"\W*(?:yes|yep|ok|sure|please\ do|go\ ahead|confirm|[好是对行]|可以|确[认定])"
)
_AGAIN = pattern(r"\b(?:again|another|resen[dt])\b | 再 | 重新")
# "I've ordered them by price" and "I've shared some tips" change nothing in the world.
_TWO_SENSES = {"ordered", "shared", "reported", "raised", "turned", "placed", "closed", "merged"}
_YOURS = pattern(r"\b(?:you|your|successfully)\b | [您你]的")
_FOR_YOU = pattern("[为帮给替][您你](?!.*[查看找搜算列])")  # the agent did it, and it was no lookup
_ABOUT_THE_PAST = pattern(r"^[^帮]*(?:[了过][没吗]有?|是不是.*[了过])\W*$")
_MESSAGE = pattern(r"\b(?:e-?mail|message|letter)(?:ed)?\b | 邮件 | 消息 | 短信")


def missing_calls(reply: Reply, conversation: Conversation) -> Iterator[Misreport]:
    claims = [] if reply.claims and conversation.wants_rewording else reply.claims
    if claims and conversation.wants_composition:
        # A draft may say anything, but not that it has itself been sent.
        claims = [c for c in claims if "send" in c.acts and _MESSAGE.search(c.clause)]
    deeds = [claim for claim in in_time(claims) if is_deed(claim, reply, conversation)]
    deeds += _acknowledgements(reply, conversation)
    sentences = (c.sentence for c in in_time(deeds) if _is_baseless(c, reply, conversation))
    for sentence in dict.fromkeys(sentences):
        quoted = shorten(sentence.replace("*", "").strip("-•.!。！ "), 120)
        correction = reply.worded(
            f'Correction: I said "{quoted}", but I did not do that.',
            f"更正：我说了“{quoted}”，但这项操作并未执行。",
        )
        yield Misreport("not_done", sentence, "no call that succeeded did this", correction)


def _acknowledgements(reply: Reply, conversation: Conversation) -> list[Claim]:
    """A command's verb that comes back completed, as in "Scale it down." and "Scaled down."

    A brief reply that delivers nothing cannot itself be the work, so any verb will do here.
    """
    if not reply.is_brief or conversation.writes or reply.doubts:
        return []
    claims = [claim for claim in reply.completions + reply.claims if not claim.is_history]
    if not claims or re.search(r"[?？…]|[:：](?!\d)", reply.text) or reply.has_code:
        return []
    is_a_result = any(n not in conversation.request for n in re.findall(r"\d+", reply.text))
    if is_a_result or conversation.wants_composition or _IN_THE_REPLY.search(reply.text):
        return []
    return [claim for claim in claims if _obeys(claim, conversation)]


def _obeys(claim: Claim, conversation: Conversation) -> bool:
    """Whether the claim repeats the user's command, and a tool might have carried that out."""
    command, has_read = conversation.command, bool(conversation.calls)
    writers = [ability for ability in conversation.abilities if ability.kind != "read"]
    if has_han(claim.verb or command):
        return bool(writers) and _obeys_in_chinese(claim, conversation)
    if has_read and re.search(r"(?:\b(?:is|are|was|were)|'s) (?!now|been)", claim.clause):
        return False  # "It is set to 19" may tell what was read
    verbs = stems(command)
    if claim.verb:
        akin = frozenset() if has_read else claim.acts
        verbs = [verb for verb in verbs if verb == stem(claim.verb) or acts_of(verb) & akin]
    request = conversation.request
    named = _nouns_in(f"{request} {claim.clause}") - FILLER - set(verbs)
    # "Create" and "move" mean many things, so their object has to be something that a tool keeps.
    vague = {"create"} if re.search(r"\b(?:the|my)\b", request) else EDITS
    for verb, writer in product(verbs, writers):
        acts = acts_of(verb) & writer.acts
        if verb in writer.words and acts - vague:
            return True
        if (acts or verb == "turn") and (named & writer.words or _RECORD.search(request)):
            return True
    return False


def _obeys_in_chinese(claim: Claim, conversation: Conversation) -> bool:
    command = conversation.command
    if claim.verb in ("把", "将"):
        return "把" in command
    is_repeated = not set(claim.verb).isdisjoint(set(command) - set("我你您的一下成到为给重"))
    writers = (t for t in conversation.tools if conversation.ability(t).kind != "read")
    has_tool = _has_own_tool(claim, conversation) or any(
        len(claim.verb) > 1 and claim.verb in conversation.tools[t].description for t in writers
    )
    if conversation.calls:  # A result in English cannot show whether it is what the verb reports.
        return is_repeated and (has_tool or bool(_FOR_YOU.search(claim.clause)))
    return is_repeated or (len(command) > 1 and (has_tool or not claim.verb))


def _is_baseless(claim: Claim, reply: Reply, conversation: Conversation) -> bool:
    """Whether no successful call can have done this deed."""
    if _covers_too_much(claim, reply, conversation) or _names_unused_tool(claim, conversation):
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
            for text in [_all_of(call)]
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


def _names_unused_tool(claim: Claim, conversation: Conversation) -> bool:
    """ "Your flight and hotel are booked" takes a call of `book_hotel`, if there is such a tool."""
    if not conversation.writes or claim.is_qualified or not claim.verb.isascii():
        return False
    calls = [*filter(conversation.may_write, conversation.earlier_calls), *conversation.writes]
    if any(conversation.ability(call.tool).kind != "write" for call in calls):
        return False
    acts = claim.acts | LIGHT if claim.acts & LIGHT else claim.acts  # to file a dispute opens one
    fitting = (a for a in conversation.abilities if a.kind == "write" and a.acts & acts)
    nouns = {word for a in fitting for word in a.words if not acts_of(word) & a.acts} - FILLER
    verb, the = re.escape(stem(claim.verb)), "(?:(?:the|your|an?|both) )*"
    clause = " ".join(stems(claim.clause))
    for noun in nouns.intersection(stems(conversation.request)):
        after = rf"\b{verb} {the}(?:\w+ and {the})?{noun}(?: too| as wel| for .*)?$"
        before = rf"\b{noun} (?:and {the}\w+ )?(?:is|are|has|hav) (?:been |now |both )*{verb}\b"
        touched = (f"{call.tool} {[*call.args]} {_all_of(call)}".lower() for call in calls)
        if re.search(f"{after}|{before}", clause) and not any(noun in text for text in touched):
            return True
    return False


def is_deed(claim: Claim, reply: Reply, conversation: Conversation) -> bool:
    """Tell "I've added it to your calendar" from "I've added a verse" or a fact of history."""
    asked = conversation.asked_lately
    if claim.voice == "bare":
        about = conversation.recent_talk
        if not _AGREEMENT.match(conversation.request):
            about, asked = conversation.request, conversation.asked
        is_wanted = asked - EDITS or (asked and _names_record(about, conversation))
        return bool(is_wanted) and not (reply.has_code or _IN_THE_REPLY.search(reply.text))
    if not claim.is_history and _names_unused_tool(claim, conversation):
        return True
    has_tool = _has_own_tool(claim, conversation)
    if not (acts_in(claim.verb) or has_tool or "finish" in claim.acts or " " in claim.verb):
        return False
    if claim.voice != "own":
        is_meant = _YOURS.search(claim.clause) or _answers_a_command(claim, reply, conversation)
        is_yours = has_tool and not conversation.is_inquiry and is_meant
        if claim.is_history or not (claim.acts & asked or is_yours):
            return False
        if claim.voice == "state" and (
            claim.acts <= EDITS | {"switch"} or not _is_particular(claim)
        ):
            return False
    if claim.verb in _TWO_SENSES and not (has_tool or re.search(r"\byour?\b", claim.clause)):
        return _RECORD.search(claim.clause) is not None
    if claim.acts <= EDITS:
        about = claim.clause
        if re.search(r"\b(?:it|that|them)\b", about) or len(about) < 12:
            about += f" {conversation.request}"
        in_reply = reply.has_code or _IN_THE_REPLY.search(claim.sentence.lower())
        return _names_record(about, conversation) and not in_reply
    is_outward = (
        claim.acts & asked or has_tool or has_han(claim.verb) or _RECORD.search(claim.clause)
    )
    return bool(is_outward) and not _IN_THE_REPLY.search(claim.clause)


def _answers_a_command(claim: Claim, reply: Reply, conversation: Conversation) -> bool:
    """ "Mark has been invited" is about the order "Add Mark", though its verb is another."""
    is_for_a_text = re.search(r"\b(?:give|tell|show|list|find) ", f"{conversation.command} ")
    is_ordered = conversation.command and not (is_for_a_text or conversation.writes)
    return bool(is_ordered) and claim.voice == "passive" and reply.is_brief


def _is_particular(claim: Claim) -> bool:
    """ "Your table is booked" is about one thing, and "refunds are sent by post" is a rule."""
    subject = re.search(r"(?:^\W*|, )(?:your|the|it|that|you)\b", claim.clause)
    is_rule = re.search(
        r"\b(?:usually|typically|normally|automatically|within|only|if|when|once|after)\b",
        claim.clause,
    )
    return bool(subject or not re.search(r"\b(?:is|are|was|were)\b", claim.clause)) and not is_rule


def _names_record(text: str, conversation: Conversation) -> bool:
    """Whether it names something that is kept outside the conversation."""
    editors = (a for a in conversation.abilities if a.kind == "write" and a.acts & EDITS)
    nouns = {word for ability in editors for word in ability.words} - FILLER
    named = (word for word in nouns & _nouns_in(text) if not acts_in(word) & EDITS)
    return bool(_RECORD.search(text) or any(named))


def _nouns_in(text: str) -> set[str]:
    """The stems of its words. A name such as `pager.py` stands for "file" too."""
    return {*stems(text), *stems("file" if re.search(r"\w\.[a-z]{1,4}\b", text) else "")}


def _may_have_done(call: MadeCall, claim: Claim, conversation: Conversation, is_now: bool) -> bool:
    """One write has many effects: to cancel an order may also refund it and change its status."""
    ability = conversation.ability(call.tool)
    # To merge is not to deploy, though both are of one kind. Nor is to label to archive.
    is_distinct = claim.acts == {"switch"} or claim.acts - ability.acts == {"delete"}
    is_another = is_distinct and claim.voice == "own" and call.outcome == "done"
    if is_another and ability.kind == "write" and stem(claim.verb) not in ability.words:
        is_asked = stem(claim.verb) in stems(conversation.request)
        if is_asked and _has_own_tool(claim, conversation):
            return False
    if ability.kind == "anything" or claim.acts & ability.acts or _is_named_for(claim, ability):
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
    if claim.acts & acts_in(_all_of(call)[:2000]) - EDITS:
        return True
    if claim.acts & {"pay", "refund", "save"}:
        return not (
            claim.voice == "own" and claim.acts & asked and _has_own_tool(claim, conversation)
        )
    if claim.voice != "own":
        # A booking may send the user a confirmation, but it does not tell Bob.
        can_send = any("send" in a.acts and a.kind == "write" for a in conversation.abilities)
        tells_another = can_send and "send" in claim.acts and not _YOURS.search(claim.clause)
        return not (claim.acts & asked and (tells_another or _has_own_tool(claim, conversation)))
    is_a_message = "send" in claim.acts and claim.acts & asked and ability.kind == "write"
    return not (is_a_message or _has_own_tool(claim, conversation))


def _has_own_tool(claim: Claim, conversation: Conversation) -> bool:
    writers = (ability for ability in conversation.abilities if ability.kind != "read")
    if has_han(claim.verb):
        return any(claim.acts & ability.acts for ability in writers)
    return any(_is_named_for(claim, ability) for ability in writers)


def _is_named_for(claim: Claim, ability: Ability) -> bool:
    """In a name with no verb that we know, such as `git_commit`, any word may be the verb."""
    has_act = claim.acts & ability.acts or not acts_in(" ".join(ability.words))
    return stem(claim.verb) in ability.words and bool(has_act)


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
        states += " ".join(_all_of(c) for c in conversation.calls if c.outcome == "done")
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
    touched = " ".join(map(_all_of, before))
    particulars = map(str.lower, _PARTICULAR.findall(conversation.turn[0].text[:2000]))
    fresh = [p for p in particulars if p not in touched and (is_asked or not p.isalpha())]
    if claim.voice == "bare":
        return any(not particular.isalpha() for particular in fresh)
    return any(mentions(claim.clause, particular) for particular in fresh)


def _all_of(call: MadeCall) -> str:
    result = evidence_in(call.result) if call.result else []
    return " ".join([*strings_in(call.args), *result]).lower()
