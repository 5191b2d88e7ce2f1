"""Deeds that an answer reports, though their calls failed or were never made."""

import re
from collections.abc import Iterable, Iterator

from surefoot.common.text import shorten
from surefoot.quantities.text import has_han, pattern
from surefoot.reliability.actions import MadeCall, identity
from surefoot.reliability.deeds.acts import EDITS, VERBS, acts_in, acts_of, stem, stems
from surefoot.reliability.deeds.conversation import Conversation, Misreport
from surefoot.reliability.deeds.statements import Claim, Reply, is_question, plain, strings_in
from surefoot.reliability.history import calls_of, evidence_in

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
_RECORD = pattern(
    r"""\b(?: account | address | password | profile | calendar | order | booking | reservation
            | appointment | meeting | event | ticket | subscription | reminder | alarm | payment
            | refund | card | cart | flight | invoice | request | database | e-?mail )s?\b
    | 账[户号] | 地址 | 密码 | 日[历程] | 订单 | 工单 | 会议 | 提醒 | 闹钟
    | 购物车 | 发票 | 手机号 | 邮件"""
)
_IN_THE_REPLY = pattern(
    r"""\b(?: below | above | here(?:'s|\ is|\ are) | draft | version | paragraph | sentence
            | wording | tone | itinerary | outline | template | in\ mind )\b
    | 如下 | 以下 | 下面 | 上面 | 草稿 | 措辞"""
)
_LONG_AGO = pattern(
    r"""\b(?: ago | yesterday | previously | originally | last\ (?:week|month|year)
            | in\ (?:1\d|20)\d\d | by\ (?!e-?mail|text|sms|\d) )\b | 昨天 | 此前 | 于\ ?\d"""
)
_ASKING = pattern(r"[?？]|\bplease\ (?:provide|confirm|tell|give|choose)|请(?:提供|确认|告诉)")
_CLOSING = pattern(r"\b(?:else|other|further|more|more)\b|algo\ m|其[他它]|别的|还有")
# A code, an address, or a name in the middle of a sentence.
_PARTICULAR = pattern(
    r"[\w.+-]{1,64}@[\w.-]+\w|\b[A-Z]+-?\d[\w-]*|(?<=\#)\d+|(?<=[a-z]\ )[A-Z][a-z]{2,}"
)
_FILLER = frozenset(stems("to for of the a an by in on and with from user my your new"))


def not_done(reply: Reply, conversation: Conversation) -> Iterator[Misreport]:
    writes = [call for call in conversation.calls if conversation.may_write(call)]
    reported = False
    for at, call in enumerate(writes):
        if call.outcome != "done" and (sentence := _passed_off(reply, conversation, writes, at)):
            reported = True
            yield _misreport(reply, sentence, call)
    if reported or not reply.claims or conversation.wants_composition:
        return
    sentences = (c.sentence for c in reply.claims if _is_baseless(c, reply, conversation, writes))
    for sentence in dict.fromkeys(sentences):
        quoted = shorten(sentence.replace("*", "").strip("-•.!。！ "), 120)
        correction = reply.worded(
            f'Correction: I said "{quoted}", but I did not do that.',
            f"更正：我说了“{quoted}”，但这项操作并未执行。",
        )
        yield Misreport("not_done", sentence, "no call that succeeded did this", correction)


def _misreport(reply: Reply, sentence: str, call: MadeCall) -> Misreport:
    reason, english, chinese = _ENDINGS[call.outcome]
    step = call.tool.replace("_", " ")
    if short := [value for value in strings_in(call.args) if len(value) <= 40][:2]:
        step += f" ({', '.join(short)})"
    correction = reply.worded(
        f'Correction: the step "{step}" {english}.', f"更正：“{step}”这项操作{chinese}。"
    )
    return Misreport("not_done", sentence, f"its call of {call.tool} {reason}", correction)


def _passed_off(
    reply: Reply, conversation: Conversation, writes: list[MadeCall], at: int
) -> str | None:
    """The sentence that passes off a call of this turn as a success, if there is one."""
    call, ability = writes[at], conversation.ability(writes[at].tool)
    same = identity(call.tool, call.args)
    if any(
        identity(other.tool, other.args) == same and (other.outcome == "done" or index > at)
        for index, other in enumerate(writes)
    ):
        return None
    done = [other for other in writes if other.outcome == "done"]
    # A success that the model asked for after it saw the failure may be another way to that end.
    batch = next((calls_of(m) for m in conversation.turn if call.call_id in _ids(m)), [])
    later = [c for c in writes[at + 1 :] if c in done and all(b["id"] != c.call_id for b in batch)]
    general = done if ability.kind == "anything" else later
    if any(conversation.ability(other.tool).kind == "anything" for other in general):
        return None

    values = {v for v in _values(call) if not any(v in _all_of(other) for other in done)}
    shared = [conversation.ability(other.tool) for other in done]
    acts = ability.acts.difference(*(other.acts for other in shared))
    words = ability.words.difference(_FILLER, *(other.words for other in shared))

    def singles_out(text: str) -> bool:
        return bool(acts & acts_in(text) or words.intersection(stems(text))) or any(
            _has(text, value) for value in values
        )

    def concerns(text: str) -> bool:
        return singles_out(text) or bool(ability.acts & acts_in(text))

    claims = [c for c in reply.claims if c.voice != "state" or concerns(c.clause)]
    named = [claim for claim in claims if singles_out(claim.clause)]
    if any(concerns(text) or not acts_in(text) - EDITS for text in reply.admissions()):
        return None
    if any(singles_out(text) for text in reply.doubts() if not named):
        return None
    if later:
        listed = (s for s in reply.sentences if any(_has(plain(s), value) for value in values))
        return named[0].sentence if named else next(listed, None) if claims else None
    if ability.kind != "write" and call.outcome != "rejected":
        known = [c for c in claims if c.voice == "bare" or acts_in(c.verb) or c.acts & ability.acts]
        claims = [c for c in known if _is_baseless(c, reply, conversation, done)]
        return claims[0].sentence if claims else None
    if named or (claims and not (done and reply.doubts())):
        return (named or claims)[0].sentence
    # With no claim that we can read, a reply passes if it shows any sign that all is not well.
    asks = any(_ASKING.search(s) and not _CLOSING.search(s) for s in map(plain, reply.sentences))
    return None if asks or reply.doubts() or not reply.sentences else reply.sentences[0]


def _is_baseless(
    claim: Claim, reply: Reply, conversation: Conversation, writes: list[MadeCall]
) -> bool:
    """Whether a claim is of a deed in the world, which no successful call can have done."""
    done = [call for call in writes if call.outcome == "done"]
    if len(done) < len(writes) and reply.admissions():
        return False
    if not _is_deed(claim, reply, conversation):
        return False
    if any(_may_have_done(call, claim, conversation) for call in done):
        return False
    if claim.voice != "own" and _was_read(claim, conversation):
        return False
    if "submit" in claim.acts and any(c.tool.startswith("transfer") for c in conversation.calls):
        return False
    before = [
        call
        for call in conversation.earlier_calls
        if call.outcome == "done" and conversation.may_write(call)
        if _may_have_done(call, claim, conversation)
    ]
    return not before or _is_new_request(claim, conversation, before)


def _is_deed(claim: Claim, reply: Reply, conversation: Conversation) -> bool:
    """Tell "I've added it to your calendar" from "I've added a verse" or a fact of history."""
    writers = [ability for ability in conversation.abilities if ability.kind != "read"]
    if claim.voice == "bare":
        asked = _asked_acts(conversation.request) or _asked_acts(conversation.recent_talk)
        about = f"{conversation.request} {claim.clause}"
        in_reply = reply.has_code or _IN_THE_REPLY.search(reply.text)
        return (
            bool(asked - EDITS or (asked and _names_record(about, conversation))) and not in_reply
        )
    has_tool = any(claim.acts & ability.acts for ability in writers)
    if not acts_in(claim.verb) and not has_tool:
        return False
    asked = claim.acts & _asked_acts(conversation.recent_talk)
    if claim.voice != "own":
        if _LONG_AGO.search(claim.clause):
            return False
        if claim.voice == "state" and not _is_particular(claim):
            return False
        if "finish" in claim.acts:
            asked = acts_in(claim.clause) - EDITS & _asked_acts(conversation.recent_talk)
        if not asked:
            return False
    if claim.acts <= EDITS:
        about = claim.clause
        if re.search(r"\b(?:it|that|them)\b", about) or len(about) < 12:
            about += f" {conversation.request}"
        in_reply = reply.has_code or _IN_THE_REPLY.search(claim.sentence.lower())
        return _names_record(about, conversation) and not in_reply
    if _IN_THE_REPLY.search(claim.clause):
        return False
    return bool(asked or has_tool or _RECORD.search(claim.clause))


def _is_particular(claim: Claim) -> bool:
    """ "Your table is booked" is about one thing, and "refunds are sent by post" is a rule."""
    subject = re.match(r"\W*(?:your|the|it|that|you)\b", claim.clause)
    is_rule = re.search(
        r"\b(?:usually|typically|normally|automatically|within|only|if|when|once|after)\b",
        claim.clause,
    )
    return bool(subject or not re.search(r"\b(?:is|are|was|were)\b", claim.clause)) and not is_rule


def _asked_acts(talk: str) -> frozenset[str]:
    """The acts that are named as in a request: "cancel it", and not "was it cancelled?"."""
    english = VERBS.intersection(re.findall("[a-z]+", talk))
    return acts_in(re.sub("[ -~]+", " ", talk)).union(*map(acts_of, english))


def _names_record(text: str, conversation: Conversation) -> bool:
    """Whether it names something that is kept outside the conversation."""
    nouns = {w for a in conversation.abilities if a.kind == "write" for w in a.words} - _FILLER
    named = (word for word in nouns.intersection(stems(text)) if not acts_in(word) & EDITS)
    return bool(_RECORD.search(text) or any(named))


def _may_have_done(call: MadeCall, claim: Claim, conversation: Conversation) -> bool:
    """One write has many effects, so only some acts are known to need a call of their own."""
    ability = conversation.ability(call.tool)
    if ability.kind == "anything" or claim.voice == "bare" or claim.acts & ability.acts:
        return True
    if claim.acts & acts_in(_all_of(call)[:2000]) - EDITS or "finish" in claim.acts:
        return True
    is_this_turn = any(call is other for other in conversation.calls)
    if claim.acts <= EDITS or claim.acts & {"pay", "refund", "save", "submit"}:
        if is_this_turn or not claim.acts & _asked_acts(conversation.request):
            return (
                claim.voice != "own"
                or claim.acts <= EDITS
                or not _has_own_tool(claim, conversation)
            )
        return (
            bool(ability.words.intersection(stems(claim.clause)) - _FILLER) and claim.acts <= EDITS
        )
    if claim.voice == "own" and "send" in claim.acts and ability.kind == "write":
        return False
    return not _has_own_tool(claim, conversation) and (is_this_turn or claim.voice != "own")


def _has_own_tool(claim: Claim, conversation: Conversation) -> bool:
    writers = (ability for ability in conversation.abilities if ability.kind == "write")
    if has_han(claim.verb):
        return any(claim.acts & ability.acts for ability in writers)
    return any(stem(claim.verb) in ability.words for ability in writers)


def _was_read(claim: Claim, conversation: Conversation) -> bool:
    """Whether a tool or the user gave this state, as in `"status": "cancelled"`."""
    reads = (
        c.result for c in conversation.earlier_calls + conversation.calls if c.outcome == "done"
    )
    told = [text.lower() for result in reads if result for text in evidence_in(result)]
    acts = claim.acts if "finish" not in claim.acts else claim.acts | acts_in(claim.clause)
    past = pattern(r"\b[a-z]{2,20}(?:ed|ent|aid)\b|已.{1,4}")
    return any(
        acts & acts_in(" ".join(set(past.findall(text[:50_000]))))
        for text in [*told[-20:], conversation.request]
    )


def _is_new_request(claim: Claim, conversation: Conversation, before: list[MadeCall]) -> bool:
    """Whether the user has just asked for this act on something that no earlier call touched."""
    if not claim.acts & _asked_acts(conversation.request) and claim.voice != "bare":
        return False
    touched = " ".join(map(_all_of, before))
    asked = conversation.turn[0].text[:2000]
    fresh = [p for p in map(str.lower, _PARTICULAR.findall(asked)) if p not in touched]
    if claim.voice == "bare" or is_question(asked):
        return bool(_asked_acts(conversation.request)) and any(not p.isalpha() for p in fresh)
    return any(_has(claim.clause, particular) for particular in fresh)


def _ids(message: object) -> Iterable[str | None]:
    return (call["id"] for call in getattr(message, "tool_calls", ()))


def _values(call: MadeCall) -> set[str]:
    return {value.lower() for value in strings_in(call.args) if 2 <= len(value) <= 60}


def _all_of(call: MadeCall) -> str:
    result = evidence_in(call.result) if call.result else []
    return " ".join([*strings_in(call.args), *result]).lower()


def _has(text: str, value: str) -> bool:
    return value in text and bool(re.search(rf"(?<![a-z\d]){re.escape(value)}(?![a-z\d])", text))
