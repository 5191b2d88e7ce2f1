"""Reading a reply: which sentences report a deed, and which admit that something went wrong."""

import json
import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from typing import Any, Literal

from surefoot.quantities.text import has_han, pattern
from surefoot.reliability.deeds.acts import CHINESE_VERB, PAST, acts_of

Voice = Literal["own", "passive", "state", "bare"]

_MOST_CHARS = 20_000
_CODE = re.compile(r"```.*?(?:```|\Z)", re.DOTALL)
# Quotations, and a letter from its opening to the end of the reply, are not the agent's words.
_QUOTED = re.compile(
    r"""^[ ]*>.* | "[^"\n]{25,500}" | “[^”\n]{8,500}” | 「[^」\n]{1,500}」
    | (?<=[:：])\s{1,4}(?:-{3}\s{1,4})?(?:Subject:|Dear\ |尊敬的|主题[:：])(?s:.*)""",
    re.VERBOSE | re.MULTILINE,
)
_SENTENCE = re.compile(r"(?:[^\n.!?。！？]|[.!?](?=\S)){1,600}[.!?。！？]?")
_CLAUSE_END = pattern(r"[;；，] | ,?\ (?:but|however|although|though|so|while)\ | \ [-–]\ | — | 但")

_ADVERBS = r"""(?:(?: [a-z]{3,15}ly | now | just | also | already | all | both | then
    | (?:gone|went)\ ahead\ and )\ ){0,3}"""
_FORMS: dict[Voice, re.Pattern[str]] = {
    "own": pattern(
        rf"""(?: \b(?:i|we)(?:'ve|\ have)?\ | ^\W*(?=(?:successfully|just)\ ) ){_ADVERBS}({PAST})
        | ^\W*({PAST})(?=\W*$|[:!]|\ (?:it|your|the|to|for|that)\b)
        | \bi(?:\ was\ able|(?:'ve)?\ managed)\ to\ ([a-z]+)
        | (?: 我们?(?:已经?|刚刚?) | 已经?(?=[为帮给替][您你]|[将把]|成功) | ^\W*已经?
            | [为帮给替][您你](?=.{{0,30}}了) ) [^。]{{0,30}}? ({CHINESE_VERB})"""
    ),
    "passive": pattern(
        rf"""(?:\b(?:has|have)|'s|'ve)\ {_ADVERBS}been\ {_ADVERBS}({PAST})
        | \b(?:is|are|was|were)\ (?:now|successfully|being)\ {_ADVERBS}({PAST})
        | \b({PAST})\ successfully | \bsuccessfully\ ({PAST})
        | \b([a-z]+)\ (?:(?:is|was)\ (?:now\ )?)?(?:successful|complete|succeeded|went\ through)\W*$
        | ({CHINESE_VERB})(?:已经?)?(?:成功|完成|完毕|好了|好啦)(?![后的时率])
        | 已经?[^。]{{0,12}}?({CHINESE_VERB})(?!的)"""
    ),
    "state": pattern(
        rf"""(?:\b(?:is|are|was|were)|'s|'re)\ {_ADVERBS}({PAST})
        | ^\W*(?:[a-z]+\ ){{1,2}}({PAST})(?=\W*$|\ (?:to|for)\b)"""
    ),
    "bare": pattern(
        r"""^\W*(?:(?:ok|okay|great|perfect|alright)\W+)?
        (?: (?:all\ |(?:it|that|everything)(?:'s|\ is)\ (?:all\ |been\ )?)?
            (?:done|sorted|taken\ care\ of|success)(?=\W*$|[,:!])
          | (?:you(?:'re|\ are)\ |(?:it|that|everything)(?:'s|\ is)\ )?all\ set\b
          | (?:都|已经?)?(?:搞定|办好|办妥|弄好)[了啦]?\W*$ )()"""
    ),
}
_ALSO = pattern(
    rf"""(?:,|\band|\bthen)\ {_ADVERBS}({PAST})\ (?:it|you|your|the|an?|them)\b
    | 并.{{0,12}}?({CHINESE_VERB})"""
)
# Ahead of a verb, a negation, a condition or someone else's word takes back its claim.
_UNASSERTED = pattern(
    r"""\b(?: not | no | nothing | none | neither | never | if | once | when | whenever | after
            | until | unless | whether | before | as\ soon\ as | will | would | should | could | may
            | might | must | ensure | make\ sure | assum\w+ | suppose | says? | said | shows?
            | states? | wrote | mention\w* | according | indicates? | see | seems? | appears?
            | (?:verify|check|confirm)\ that | that | which | who | what | how | why | any )\b
    | n't | 'll | [没未不无] | 如果? | 若 | 一旦 | 是否 | 假如 | 确保 | 将会
    | [会可能] | 显示 | 说 | 根据"""
)
_STILL_ASSERTED = pattern(
    r"""^.*?(?:,\ (?:and\ )?(?=i\b|i')|:\ )
    | \b(?:can|to)\ (?:confirm|(?:let|inform)\ you(?:\ know)?)\ that\b
    | ^\W*no\ (?:problem|worries) | ^\W*that(?='s|\ (?:is|has))| \bmay\ \d+ | 会[议员]"""
)
_CONDITION = pattern(r"^\W*(?:if|once|when|unless|suppose|如果|若|一旦|假如)")
_QUESTION = pattern(r"[?？]\W*$|吗\W*$")
_FAILURE = pattern(
    r"""\b(?: fail\w* | errors? | unable | unsuccessful | declined | rejected | denied | refused
            | cannot | timed\ out | time-?out | unknown | unclear | unconfirmed | went\ wrong
            | unfortunately | unavailable | insufficient | invalid | bounced | trouble
            | (?:an?|technical|some)\ (?:\w+\ )?(?:issue|problem|snag|glitch|difficult\w+)
            | no\ (?:se\ )?(?:pud|pued|fue\ posible|ha\ sido\ posible)\w* | lament\w+ | problema )\b
    | \b(?:could|can|did|was|were|has|have|wo)\ ?(?:n't|not|'t)\b
    | \bnot\ (?:able|possible|sure|allowed|approved|go)\b
    | 失败 | 未能 | 没能 | 无法 | 不能 | [未没不]有?成功 | 出错 | 错误 | 异常 | 拒绝 | 超时
    | 不足 | 不确定 | 故障 | 遗憾 | 未[通获]"""
)
# The commonest words of denial and apology, with some for languages whose claims we cannot read.
_DOUBT = pattern(
    r"""\b(?: not | no | nothing | never | sorry | apolog\w+ | however | but | only | already
            | instead | needs? | requires? | still | understood | try | siento | disculp\w+
            | pas | erreur
            | nicht | kein\w* | leider | fehler | non | erro | niet | geen | inte | ikke | nie )\b
    | n't | não | [没未不无但] | 抱歉 | 需要 | [Ѐ-ヿ가-힯]"""
)


@dataclass(frozen=True)
class Claim:
    """A report of a deed: "I sent it" is `own`, "it has been sent" is `passive`, "it was sent" is
    a `state`, and "Done!" is `bare`."""

    sentence: str
    clause: str
    voice: Voice
    acts: frozenset[str]
    verb: str


@dataclass(frozen=True)
class Reply:
    text: str
    """In lower case, without code, quotations and emphasis."""
    sentences: list[str]
    claims: list[Claim]
    has_code: bool

    def admissions(self) -> list[str]:
        """The clauses which say that something went wrong, or was not done."""
        told = (s for s in map(plain, self.sentences) if not _CONDITION.match(s))
        return [c for s in told for c in _CLAUSE_END.split(s) if _FAILURE.search(c)]

    def doubts(self) -> list[str]:
        """The clauses that deny, apologize or qualify."""
        told = (s for s in map(plain, self.sentences) if not _CONDITION.match(s))
        return [sentence for sentence in told if _DOUBT.search(sentence)]

    def worded(self, english: str, chinese: str) -> str:
        return chinese if has_han(self.text) and not self.text[:20].isascii() else english


def read_reply(answer: str) -> Reply:
    prose = _CODE.sub("\n", _unwrapped(answer))
    if len(prose) > _MOST_CHARS:
        prose = f"{prose[: _MOST_CHARS // 2]}\n{prose[-_MOST_CHARS // 2 :]}"
    prose = _QUOTED.sub("…", prose)
    sentences = [s.strip() for s in _SENTENCE.findall(prose) if any(map(str.isalnum, s))]
    claims = [claim for sentence in sentences for claim in _claims(sentence)]
    return Reply(plain(prose), sentences, claims, "```" in answer)


def plain(text: str) -> str:
    return text.lower().replace("’", "'").replace("*", "")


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


def _claims(sentence: str) -> Iterator[Claim]:
    clauses = _CLAUSE_END.split(plain(sentence))
    if _CONDITION.match(clauses[0]):
        return
    for clause in clauses[:-1] if is_question(sentence) else clauses:
        for voice, form in _FORMS.items():
            found = [m for m in form.finditer(clause) if _is_asserted(clause, m)]
            if found and voice == "own":
                found += _ALSO.finditer(clause, found[0].end())
            for verb in (match[match.lastindex or 0] for match in found):
                if voice == "bare" or acts_of(verb):
                    yield Claim(sentence, clause, voice, acts_of(verb) - {""}, verb)
            if found:
                break


def _is_asserted(clause: str, match: re.Match[str]) -> bool:
    verb_at, verb_end = match.span(match.lastindex or 0)
    if re.match(r" (?:no|nothing|none)\b|(?:成功)?(?:失败|后|的)", clause[verb_end:]):
        return False
    return not _UNASSERTED.search(_STILL_ASSERTED.sub("", clause[: verb_at + 1])[:-1])
