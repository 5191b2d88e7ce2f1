"""Finding the names and quotations in a sentence."""

import re
from collections.abc import Iterator
from dataclasses import dataclass

from surefoot.quantities.dates import MONTH_WORDS, SHORT_WEEKDAYS, WEEKDAYS
from surefoot.quantities.text import HAN, has_han, pattern
from surefoot.reliability.grounding.words import COMMON_WORDS, latin_words

_CAPITALIZED = r"[A-ZÀ-Þ][A-Za-zÀ-ɏ]{0,40}+"
_RUN = pattern(rf"(?<![\wÀ-ɏ'-]){_CAPITALIZED}(?:[-\ ]{_CAPITALIZED}){{0,8}}+(?!\w)")
_OPENING = pattern(r"""(?:^|[:|.!?>("\[—]|\ -)[^\w\u4e00-\u9fff]{0,8}$""")
_VERB = pattern(r"\*{0,2}\ (?:is|was|has|had|will|said|says|won|wrote|leads|[a-z]+ed)\b")
# Headings and the labels of fields are capitalized without being names.
_LABEL = pattern(
    r"""^\#.* | ^\*\*[^*]{1,80}\*\*:?$ | ^\W{0,4}[A-Z][^\s:]{0,30}(?:\ [^\s:]{1,30}){0,4}:
    | \*\*[^*:]{1,60}(?::\*\*|\*\*:)"""
)
# Greetings, holidays and time zones are common knowledge.
_COMMON_KNOWLEDGE = pattern(
    rf"""\b(?: (?:Happy|Merry)(?:\ {_CAPITALIZED}(?:'s)?){{1,3}}(?=\ ?(?:[!,]|$)|\ (?:to|and)\b)
    | Good\ (?:Morning|Afternoon|Evening|Night|Luck|Friday) | (?:Best|Kind|Warm)\ (?:Regards|Wishes)
    | (?:Lunar\ |Chinese\ )?New\ Year(?:'s)?(?:\ Day|\ Eve)?
    | (?:Christmas|Easter|Thanksgiving|Halloween|Hanukkah|Ramadan|Diwali)(?:\ Day|\ Eve)?
    | (?:Boxing|Labou?r|National|Independence|Memorial|(?:Valentine|Mother|Father)'s)\ Day
    | (?:Spring|Mid-Autumn|Dragon\ Boat|Lantern)\ Festival
    | (?:{_CAPITALIZED}\ ){{1,2}}(?:Standard|Daylight|Summer|Mean|Universal|European)\ Time
    | (?:Eastern|Central|Mountain|Pacific|Beijing)\ Time )\b"""
)
_GENERIC = {
    *COMMON_WORDS,
    *MONTH_WORDS,
    *WEEKDAYS,
    *SHORT_WEEKDAYS,
    *("celsius", "fahrenheit", "mrs", "prof", "time", "standard", "daylight"),
}

_SURNAMES = (
    "王李张刘陈杨黄赵吴周徐孙马朱胡郭何林罗郑梁谢宋唐许韩冯邓曹彭曾肖田董袁潘蒋蔡杜叶苏魏吕丁沈"
)
_NAME_CHAR = rf"(?![的了是在和与及或由为有该这那此本贵各某家个所们么])[{HAN}]"
_PERSON = rf"[{_SURNAMES}](?:{_NAME_CHAR}){{1,2}}"
# Its many Chinese ranges make this pattern slow to compile, so that waits for a Chinese answer.
_CHINESE_NAME = rf"""
    (?:[人者长理官师席裁任O]是|[人者长理官师席裁任O]为|名叫|名为)\ ?({_PERSON})(?![{HAN}])
    | 由({_PERSON}?)(?=负责|担任|创|撰写|执导|提出|主持)
    | [人者长理官师席裁任授记员家O]\ ?(?!周[一二三四五六日末]|曾[经多公]|马上|许多)({_PERSON}?)
      (?=[还也则曾]?(?:表示|说(?!明)|称|指出|认为|介绍|强调|透露))
    | ({_PERSON}?)(?=先生|女士|教授|博士|医生|律师)
    | [是在于由为自](?!当地|本地|附近|相关|正规|其他|任何)
      ((?:{_NAME_CHAR}){{2,6}}?)(?=公司|大学|集团|银行|医院|研究院|酒店)"""
# One lower-case word in quotes is a term being mentioned, such as the name of a tool.
_TERM = pattern(r'"[a-z_]+[.,]?"')
# What the agent itself wrote is in the arguments of its calls, and so not in the evidence.
_OWN_WORDS = pattern(
    r"""\bI(?:'ve|\ have)?\ (?:\w+\ )?(?:sent|posted|replied|wrote|written|searched|created|added)\b
    | [我已][经为你您]{0,3}(?:发送|回复|搜索|创建|添加)"""
)
_QUOTATION = re.compile(r'(?<![A-Za-z0-9])"([^"]{2,600})"(?!\s?:)|《([^》]{1,100})》')


@dataclass(frozen=True)
class Name:
    """A proper name, and the words of it that the evidence must have."""

    text: str
    start: int
    words: frozenset[str]


@dataclass(frozen=True)
class Quotation:
    """Words that an answer presents as someone else's."""

    text: str
    start: int


def find_quotations(sentence: str) -> list[Quotation]:
    if sentence.startswith(("{", "[{")) or re.match(r'"[^"]{1,60}":', sentence):
        return []  # JSON quotes everything.
    if _OWN_WORDS.search(sentence):
        return []
    return [
        Quotation((match[1] or match[2]).lower(), match.start())
        for match in _QUOTATION.finditer(sentence)
        if not _TERM.fullmatch(match[0])
    ]


def find_names(sentence: str) -> list[Name]:
    names = list(_latin_names(_COMMON_KNOWLEDGE.sub(_hide, _LABEL.sub(_blank_label, sentence))))
    if has_han(sentence):
        for match in pattern(_CHINESE_NAME).finditer(sentence):
            name = next(filter(None, match.groups()))
            names.append(Name(name, match.start(), frozenset([name])))
    return names


def _blank_label(match: re.Match[str]) -> str:
    return ":".rjust(len(match[0]))


def _hide(match: re.Match[str]) -> str:
    return "x" * len(match[0])


def _is_abbreviation(word: str) -> bool:
    """Recognise words such as GDP, GPUs or YoY, which are mostly terms that need no source."""
    capitals = sum(map(str.isupper, word))
    return len(word) <= 2 or word[:-1].isupper() or (len(word) <= 4 and capitals > 1)


def _latin_names(sentence: str) -> Iterator[Name]:
    for match in _RUN.finditer(sentence):
        words = re.split("[- ]", match[0])
        opens = _OPENING.search(sentence, max(0, match.start() - 10), match.start())
        is_subject = len(words) > 1 and _VERB.match(sentence, match.end())
        if opens and not (is_subject and not words[0].endswith(("ing", "ly"))):
            del words[0]
        spelled = " ".join(word for word in words if not _is_abbreviation(word))
        if distinctive := latin_words(spelled.lower()) - _GENERIC:
            yield Name(match[0], match.start(), frozenset(distinctive))
