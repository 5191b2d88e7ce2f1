"""Reading a reply: which sentences report a deed, and which admit that something went wrong."""

import json
import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from typing import Any, Literal

from surefoot.common.caching import cached_property
from surefoot.quantities.text import HAN, pattern
from surefoot.reliability.abilities import CHINESE_VERB, EDITS, PAST, acts_in, acts_of

Voice = Literal["own", "passive", "state", "bare"]

_MOST_CHARS = 20_000
_MOST_CLAIMS = 50
_BRIEF_BYTES = 120
_CODE = re.compile(r"```.*?(?:```|\Z)", re.DOTALL)
# Quotations, and a letter from its opening to the end of the reply, are not the agent's words.
_QUOTED = re.compile(
    r"""^[ ]*>.* | "[^"\n]{1,500}" | “[^”\n]{1,500}” | 「[^」\n]{1,500}」
    | (?<=[:：])\s{1,4}(?:-{3}\s{1,4})?(?:Subject:|Dear\ |尊敬的|主题[:：])(?s:.*)
    | (?:(?<=draft:)|(?<=wording:)|(?<=这样[写说]：))\n(?s:.*)""",
    re.VERBOSE | re.MULTILINE,
)
_NAME = re.compile(r"\W[\w#@.-]+(?: [\w-]+)?\W", re.ASCII)
_SENTENCE = re.compile(r"(?:[^\n.!?。！？]|[.!?](?=\S)){1,600}[.!?。！？]?")
_CLAUSE_END = pattern(r"[;；，] | ,?\ (?:but|however|although|though|so|while)\ | \ [-–]\ | — | 但")

GAP = f"[^a-z0-9{HAN}]*"
"""Spaces, punctuation and emoji."""
_ADVERBS = r"""(?:(?: (?!fully)[a-z]{3,15}ly | now | just | also | already | all | both | then
    | (?:gone|went)\ ahead\ and )\ ){0,3}"""
_FORMS: dict[Voice, re.Pattern[str]] = {
    "own": pattern(
        rf"""(?: \b(?:i|we)(?:'ve|\ have)?\ | ^\W*(?=(?:successfully|just)\ ) ){_ADVERBS}({PAST})
        | ^{GAP}(?:(?:ok|okay|sure|done),\ )?(?!set|reset|put)({PAST})
          (?=[.!]|\ (?:it|your|the|and)\b|\ [$€£]\d.*\ to\ your) | ^({PAST}):
        | \bi(?:\ was\ able|(?:'ve)?\ managed)\ to\ ([a-z]+) | \bi(?:'ve|\ have)\ (taken\ care)\ of
        | (?: 我们?(?:已经?|刚刚?) | 已经?(?=[为帮给替][您你]|[将把]|成功) | ^{GAP}已经?
            | [为帮给替][您你](?=.{{0,30}}了) ) [^。]{{0,30}}? ({CHINESE_VERB})"""
    ),
    "passive": pattern(
        rf"""(?:\b(?:has|have)|'s|'ve)\ {_ADVERBS}been\ {_ADVERBS}({PAST})
        | \b(?:is|are|was|were)\ (?:now|successfully|being)\ {_ADVERBS}({PAST})
        | ^{GAP}(?!set|reset|put|.*\b(?:is|are|was|were|can|will)\b)(?P<headline>{PAST})
          \ (?:[$€£`\d]|(?:to|up|down)\b(?!:)|\w+[-_./]\w)
        | \b({PAST})\ successfully | \bsuccessfully\ ({PAST})
        | (?: \b(?:is|are|was|were)\ (?:now\ |all\ )? (complete|done|successful)
            | \w\ (complete|successful|succeeded|went\ through) ) (?=\W*$|,?\ and\ )
        | ({CHINESE_VERB})(?:已经?)?(?:成功|完成|完毕|好了|好啦)(?![后的时率])
        | (?<![您你])已经?[^。]{{0,12}}?({CHINESE_VERB})
        | ({CHINESE_VERB})(?:出去|(?<=[给到]).{{1,20}})?了{GAP}$
        | \b(refund|payment|transfer|email|message|reminder|invite)s?\b[^,]{{0,30}}
          \ (?:is|are)\ {_ADVERBS}on\ (?:its|their|the)\ way
        | \b(?:is|are)\ (?:now\ )?([io]n\ your)\ (?:calendar|cart|basket|\w*list)\b
        | \b(?:is|are)\ now\ (on|off)(?=\W*$)
        | 也({CHINESE_VERB}).{{1,12}}了{GAP}$"""
    ),
    "state": pattern(
        rf"""(?:\b(?:is|are|was|were)|(?<!let)'s|'re)\ {_ADVERBS}({PAST})
        | ^\W*(?!you|they|he\b|she\b)(?:(?!be\ )[a-z]+\ ){{1,2}}(?!request)({PAST})
          (?=\W*$|\ (?:to|for)\b)"""
    ),
    "bare": pattern(
        rf"""^{GAP}(?:(?:ok|okay|great|perfect|alright)\W+)?
        (?: (?:all\ |(?:it|that|everything)(?:'s|\ is)\ (?:all\ |been\ )?)?
            (?:done|sorted|taken\ care\ of|success)(?=\W*$|[,:!])
          | (?:you(?:'re|\ are)\ |(?:it|that|everything)(?:'s|\ is)\ )?all\ set\b
          | (?:都|已经?)?(?:搞定|办好|办妥|弄好)[了啦]?{GAP}$ )()"""
    ),
}
# Grammar alone shows that these verbs are completed, so they need not be verbs that we know.
_ANY_VERB = rf"([{HAN}]{{1,2}}?|[a-z]+)"
_COMPLETED = pattern(
    rf"""(?<!\bbe\ )(?<!get\ )(?<!you\ )(?<!one\ )(?<!he\ )(?<!they\ )\b({PAST})
      (?!\ (?!(?:the|your|an?|it|them|to|for|from|in|on|off|up|down|and|now|too)\b)[a-z]+\b(?!\.\w))
    | (?:我(?=.*了)|已经?)([把将])(?!.*[查看找搜])
    | (?:(?<![您你])已(?!经?被)经?(?:[为帮给替][您你])?|[为帮给替][您你](?=.*[了啦]{GAP}$))(?:成功)?
      \ ?([{HAN}]{{1,2}}|[a-z]+)
    | {_ANY_VERB}\ ?(?:成功|完成|完毕|[好完上掉][了啦]){GAP}$"""
)
_ALSO = pattern(
    rf"""(?:,|\band|\bthen)\ (?:have\ )?{_ADVERBS}({PAST})(?!\ (?:by|in|on|at)\b)
    | 并.{{0,12}}?({CHINESE_VERB})"""
)
# Ahead of a verb, a negation, a condition or someone else's word takes back its claim.
_UNASSERTED = pattern(
    r"""\b(?: not | no | nothing | none | neither | never | if | once | when | whenever | after
            | until | unless | whether | before | as\ soon\ as | will | would | should | could | may
            | might | must | ensure | make\ sure | assum\w+ | suppose | says? | said | shows?
            | states? | wrote | mention\w* | according | indicates? | see | seems?
            | appears? | looks | since
            | (?:verify|check|confirm)\ that | that | which | who | what | how | why | any )\b
    | n't | 'll | [没未不无] | 如果? | 若 | 一旦 | 是否 | 假如 | 确保 | 将会
    | [会可能] | 被(?!成功).. | 显示 | 说 | 根据"""
)
_STILL_ASSERTED = pattern(
    r"""^.*?(?:,\ (?:and\ )?(?=i\b|i')|:\ )
    | \b(?:can|to)\ (?:confirm|(?:let|inform)\ you(?:\ know)?)\ that\b
    | ^\W*no\ (?:problem|worries) | ^\W*that(?='s|\ (?:is|has))
    | ,\ which\ [^,]*, | ^\W*(?:it\ seems|after\ \w+ing)\b(?:\ that)? | \bmay\ \d+
    | 会(?=[议员也都已]) | [功性智]能"""
)
_LONG_AGO = pattern(
    r"""\b(?: ago | already | yesterday | previously | originally
            | last\ (?:week|month|year) | in\ (?:1\d|20)\d\d | by\ (?!e-?mail|text|sms|\d) )\b
    | 昨[天晚] | 此前 | 本来 | 原本 | 早就 | 于\ ?\d"""
)
_MEANINGS = {
    **dict.fromkeys(("done", "successful", "succeeded", "went through", "taken care"), "complete"),
    **dict.fromkeys(("in your", "on your"), "add"),
    **dict.fromkeys(("on", "off"), "turn"),
}
_CHECKS = ("confirmed", "确认")
_CONDITION = pattern(rf"^{GAP}(?:(?:if|once|when|unless|suppose)\b|如|若|一旦|假如)")
_QUESTION = pattern(rf"[?？吗]{GAP}$")
# A failure that has happened, as against a limit such as "it cannot be changed later".
_FAILURE = pattern(
    r"""\b(?: fail\w* | errors? | unsuccessful | declined | rejected | denied | refused | bounced
            | blocked\ by | turned\ (?:it\ )?down | expired
            | timed\ out | time-?out | unknown | unclear | unconfirmed | went\ wrong | unavailable
            | insufficient | invalid | not\ (?:sure|approved|successful|enough)
            | (?:technical|system|was\ an?|is\ an?|into\ an?|hit\ an?|encountered\ an?|having)
              \ (?:\w+\ )?(?:issue|problem|snag|glitch|trouble|difficult)\w*
            | (?: unable\ to
                | (?<!\bshe\ )(?<!\bhe\ )(?<!you\ )(?<!who\ )(?:could|did|was|were|has|have)
                  \ ?(?:n't|not)(?!\ (?:already|part|an?|the|in|on)\b)
                | (?:cannot|can't)(?=\ (?:be\ )?(?:confirm|tell|verif)) )
              (?:\ (?:be|been|able\ to|possible\ to|yet|actually|[a-z]+ly))*\ ?(?P<verb>[a-z]*)
            | no\ (?:se\ )?(?:pud|fue\ posible|ha\ sido\ posible)\w* )\b
    | 失败 | 未能 | 没能 | [未没不]有?成功 | 出错 | 错误 | 异常 | 拒绝 | 超时 | 不足 | 不确定
    | 故障(?!单) | [未没]通过 | 未[获知] | 无法确[认定]
    | 没[^有，。]{1,2}[上成好掉] | [^少忘错，。]不了"""
)
# The commonest words of denial and apology, with some for languages whose claims we cannot read.
# A reply in a script that we cannot read at all gets the benefit of the doubt.
_DOUBT = pattern(
    r"""\b(?: not | no | nothing | never | cannot | unable | sorry | apolog\w+ | unfortunately
            | however | but | only | already | busy | try | problems? | issues | trouble
            | (?:is|are|was|were|went|be|seems|\w+ly|it|request)\ down
            | still | stuck | g[ai]ve\ up | partly | skipped | h[eo]ld\ off | understood
            | un(?:sent|paid|changed|touched) | remains? | as\ (?:it\ was|before)
            | (?:one|two|three|some|\d+)\ (?:out\ )?of\ (?:the\ |your\ )?(?:two|three|four|them|\d+)
            | (?:i|we|you)(?:'ll|\ will)?\ (?:first\ )?(?:need|have\ to) | requires?
            | siento | disculp\w+ | lament\w+ | problema | pas | erreur | nicht | kein\w* | leider
            | fehler | non | erro | niet | geen | inte | ikke | nie )\b
    | n't | não | [没未不无但] | 抱歉 | 遗憾 | 繁忙 | 再试 | 重试 | 手动 | 仍 | 问题 | [❌✗]
    | [\u0400-\u1dff\u3040-\u30ff가-힯]"""
)
_COURTESY = pattern(
    r"""\b(?: no\ (?:problem|worries|errors?|further|other|extra|additional) | not\ a\ problem
            | no\ need | nothing\ (?:else|more|further) | you\ \w+\ ?n[o']t\ (?:need|have\ to)
            | do(?:n't|\ not)\ (?:worry|hesitate|forget) | without\ (?:any\ )?\w+ | no\ dudes )
    | \b(?:about|regarding|for\ the)\ (?:\w+\ ){0,3}(?:errors?|fail\w+)
    | \b(?:sorry|apolog\w+)\ (?:about|for)\ the\ (?:wait|delay) | (?:抱歉|不好意思).{0,3}久等
    | \bwon't\b(?=[^,.]*\ any\ ?more\b) | 不会再 | \bno\ longer\ (?:fail|error|time)\w*
    | 不再[报出]错 | 错误率 | \berror\ (?:rates?|handling)
    | (?:没有|无|该|未[发出]现)(?:任何)?(?:异常|错误|故障|问题|冲突) | 没问题 | 不用担心 | 不客气
    | 无需 | 不便 | \bif\b[^,.]* | [如若]有[^，。]* | (?:其他|任何|有)问题"""
)
BOTH = pattern(r"\bboth\b | \ball\ (?:of|the|three|four|\d) | \bthem\b | [都均]已")


@dataclass(frozen=True)
class Claim:
    """A report of a deed: "I sent it" is `own`, "it has been sent" is `passive`, "it was sent" is
    a `state`, and "Done!" is `bare`."""

    sentence: str
    clause: str
    voice: Voice
    acts: frozenset[str]
    verb: str

    @property
    def is_history(self) -> bool:
        return self.voice != "own" and _LONG_AGO.search(self.clause) is not None

    @property
    def is_qualified(self) -> bool:
        """Whether its sentence goes on to a doubt, as in "I asked for it, but there is none"."""
        return _is_doubtful("".join(plain(self.sentence).partition(self.clause)[1:]))


@dataclass(frozen=True)
class Reply:
    text: str
    """In lower case, without code, quotations and emphasis."""
    sentences: list[str]
    claims: list[Claim]
    has_code: bool
    whole: str
    """With its quotations, which may hold a tool's error."""

    @cached_property
    def told(self) -> list[str]:
        """Its sentences with their quotations, but with no conditions or courtesies."""
        told = (s for s in _SENTENCE.findall(plain(self.whole)) if not _CONDITION.match(s))
        return [_COURTESY.sub("", sentence) for sentence in told]

    @cached_property
    def admissions(self) -> list[tuple[str, str]]:
        """Each clause which says that something went wrong, and the verb that it denies, if any."""
        clauses = (clause for sentence in self.told for clause in _CLAUSE_END.split(sentence))
        return [(c, found["verb"] or "") for c in clauses for found in _FAILURE.finditer(c)]

    @cached_property
    def doubts(self) -> list[str]:
        """The sentences that deny, apologize or qualify."""
        return list(filter(_is_doubtful, self.told))

    @cached_property
    def completions(self) -> list[Claim]:
        """Every completed verb. Whether it reports a deed depends on what the user asked for."""
        return [
            Claim(sentence, clause, "state", acts_of(verb), verb)
            for sentence in self.sentences
            for clause in _statements(sentence)
            for match in _COMPLETED.finditer(clause)
            if _is_asserted(clause, match) and (verb := match[match.lastindex or 0])
        ]

    @property
    def is_brief(self) -> bool:
        return len(self.whole.encode()) <= _BRIEF_BYTES

    @cached_property
    def is_chinese(self) -> bool:
        return len(re.findall(f"[{HAN}]", self.text)) > len(re.findall("[a-z]+", self.text))

    def worded(self, english: str, chinese: str) -> str:
        return chinese if self.is_chinese else english


def read_reply(answer: str) -> Reply:
    whole = _unwrapped(answer)
    prose = _QUOTED.sub(_unless_a_name, _ends(_CODE.sub("\n", whole)))
    sentences = [s.strip() for s in _SENTENCE.findall(prose) if any(map(str.isalnum, s))]
    claims = list(dict.fromkeys(c for sentence in sentences for c in _claims(sentence)))
    return Reply(
        plain(prose), sentences, claims[:_MOST_CLAIMS], answer.count("```") > 1, _ends(whole)
    )


def _ends(text: str) -> str:
    """A very long reply reports its work at the start or at the end."""
    half = _MOST_CHARS // 2
    return text if len(text) <= _MOST_CHARS else f"{text[:half]}\n{text[-half:]}"


def _unless_a_name(quotation: re.Match[str]) -> str:
    return quotation[0] if _NAME.fullmatch(quotation[0]) else "…"


def plain(text: str) -> str:
    return text.lower().replace("’", "'").replace("*", "")


def _is_doubtful(sentence: str) -> bool:
    told = _COURTESY.sub("", plain(sentence))
    return bool(_DOUBT.search(told) or _FAILURE.search(told))


def mentions(text: str, value: str) -> bool:
    word = re.escape(value)  # It comes before the look-behind so that `re` can skip ahead to it.
    return value in text and bool(re.search(rf"{word}(?<![a-z\d]{word})(?![a-z\d])", text))


def is_question(sentence: str) -> bool:
    return _QUESTION.search(sentence[-20:]) is not None


def strings_in(value: Any) -> Iterator[str]:
    """The texts and numbers in JSON data."""
    waiting = [value]
    while waiting:
        item = waiting.pop()
        if isinstance(item, dict | list):
            waiting += reversed(list(item.values()) if isinstance(item, dict) else item)
        elif item is not None and not isinstance(item, bool):
            yield str(item)


def _unwrapped(answer: str) -> str:
    """Some models put their words in a JSON object."""
    if answer.lstrip().startswith("{"):
        with suppress(ValueError, RecursionError):
            return "\n".join(strings_in(json.loads(answer, strict=False)))
    return answer


def _statements(sentence: str) -> list[str]:
    """The clauses that are neither a question nor under a condition."""
    clauses = _CLAUSE_END.split(plain(sentence))
    if _CONDITION.match(clauses[0]) or clauses[-1].endswith(" or"):
        return []
    return clauses[:-1] if is_question(sentence) else clauses


def _claims(sentence: str) -> Iterator[Claim]:
    for at, clause in enumerate(_statements(sentence)):
        for voice, form in _FORMS.items():
            found = [m for m in form.finditer(clause) if voice == "bare" or _is_asserted(clause, m)]
            # "Refunded $12" is a report, but "A7 — refunded $12" is a row of a list.
            found = [m for m in found if not (at and m.lastgroup == "headline")]
            if found and voice == "own":
                found += _ALSO.finditer(clause, found[0].end())
            for verb in (match[match.lastindex or 0] for match in found):
                acts = acts_of(_MEANINGS.get(verb, verb)) - {""}
                if verb == "sent" and re.search(r"\bsent (?:\w+ ){1,3}(?:request|command)", clause):
                    acts |= {"submit"}
                if verb == "sent" and re.search(r"\bsent (?:\w+ ){0,2}[$€£¥]\d", clause):
                    acts |= {"pay"}
                if acts & {"finish", "submit"}:
                    acts |= acts_in(clause) - EDITS
                # "I've confirmed your address" reports a check.
                if voice == "bare" or (acts and (voice != "own" or verb not in _CHECKS)):
                    yield Claim(sentence, clause, voice, acts, verb)
            if found and voice != "state":
                break


def _is_asserted(clause: str, match: re.Match[str]) -> bool:
    verb_at, verb_end = match.span(match.lastindex or 0)
    if re.match(
        r" (?:no|nothing|none)\b|(?:成功)?(?:失败|后|的|[^ -~]{1,3}[可不需])", clause[verb_end:]
    ):
        return False
    return not _UNASSERTED.search(_STILL_ASSERTED.sub("", clause[: verb_at + 1])[:-1])
