"""Which of an answer's claims report a deed in the world, and not a text or a fact of history."""

import re
from itertools import product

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
from surefoot.reliability.deeds.conversation import Conversation
from surefoot.reliability.deeds.statements import Claim, Reply, strings_in
from surefoot.reliability.history import evidence_in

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
_AGREEMENT = pattern(
    r"\W*(?:yes|yep|ok|sure|please\ do|go\ ahead|confirm|[好是对行]|可以|确[认定])"
)
# "I've ordered them by price" and "I've shared some tips" change nothing in the world.
_TWO_SENSES = {"ordered", "shared", "reported", "raised", "turned", "placed", "closed", "merged"}
YOURS = pattern(r"\b(?:you|your|successfully)\b | [您你]的")
_FOR_YOU = pattern("[为帮给替][您你](?!.*[查看找搜算列])")  # the agent did it, and it was no lookup


def is_deed(claim: Claim, reply: Reply, conversation: Conversation) -> bool:
    """Tell "I've added it to your calendar" from "I've added a verse" or a fact of history."""
    asked = conversation.asked_lately
    if claim.voice == "bare":
        about = conversation.recent_talk
        if not _AGREEMENT.match(conversation.request):
            about, asked = conversation.request, conversation.asked
        is_wanted = asked - EDITS or (asked and _names_record(about, conversation))
        return bool(is_wanted) and not (reply.has_code or _IN_THE_REPLY.search(reply.text))
    if not claim.is_history and names_unused_tool(claim, conversation):
        return True
    has_tool = has_own_tool(claim, conversation)
    if not (acts_in(claim.verb) or has_tool or "finish" in claim.acts or " " in claim.verb):
        return False
    if claim.voice != "own":
        is_meant = YOURS.search(claim.clause) or _answers_a_command(claim, reply, conversation)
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


def acknowledgements(reply: Reply, conversation: Conversation) -> list[Claim]:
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
    has_tool = has_own_tool(claim, conversation) or any(
        len(claim.verb) > 1 and claim.verb in conversation.tools[t].description for t in writers
    )
    if conversation.calls:  # A result in English cannot show whether it is what the verb reports.
        return is_repeated and (has_tool or bool(_FOR_YOU.search(claim.clause)))
    return is_repeated or (len(command) > 1 and (has_tool or not claim.verb))


def names_unused_tool(claim: Claim, conversation: Conversation) -> bool:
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
        touched = (f"{call.tool} {[*call.args]} {all_of(call)}".lower() for call in calls)
        if re.search(f"{after}|{before}", clause) and not any(noun in text for text in touched):
            return True
    return False


def has_own_tool(claim: Claim, conversation: Conversation) -> bool:
    writers = (ability for ability in conversation.abilities if ability.kind != "read")
    if has_han(claim.verb):
        return any(claim.acts & ability.acts for ability in writers)
    return any(is_named_for(claim, ability) for ability in writers)


def is_named_for(claim: Claim, ability: Ability) -> bool:
    """In a name with no verb that we know, such as `git_commit`, any word may be the verb."""
    has_act = claim.acts & ability.acts or not acts_in(" ".join(ability.words))
    return stem(claim.verb) in ability.words and bool(has_act)


def all_of(call: MadeCall) -> str:
    result = evidence_in(call.result) if call.result else []
    return " ".join([*strings_in(call.args), *result]).lower()
