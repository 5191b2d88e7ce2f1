"""Where embeddings misjudge a short request, and what its words say instead.

A model puts "don't refund my order" closer to "refund my order" than "I'd like a refund" is. It
makes too little of the words that change a request, and too much of those that make it polite.
"""

import re
import unicodedata

from surefoot.quantities.text import has_han

_QUALIFIERS = {
    "negation": r"""not no never without cannot \w+n't dont doesnt didnt cant wont isnt nothing
        nunca sin não sem pas jamais sans nicht kein\w* nie ohne non
        不 没 别 无 未 勿 沒 別 無""",
    "reversal": r"""off out down\w* un(?!til|der|i|[ade]?s?\b)\w+ disa\w+
        discon\w+ deact\w+ 关闭 关掉 解除 解锁 解绑""",
    "ending": r"stop\w* cancel\w* end terminate 取消 停止 撤销",
    "trouble": r"wrong incorrect fail\w* errors? problems? trouble issues? broken 失败 错 问题",
    "cause": r"why who 为什么 为啥 为何 谁",
    "place": r"where 哪",
    "time": r"when how\slong 什么时候 多久 几点",
    "condition": r"if unless should whether 如果 要是 是否",
    "past": r"""did was were has had been already yesterday ago
        (?:i|you|we|they|someone|is|are)\s(?:\w+\s){0,2}\w+[^\We]ed 已经 昨天 刚才""",
    "several": r"and or but also then plus except 并 和 然后 再 还有 而且 或 但 另外 顺便",
}
_COURTESY = re.compile(
    r"\b(?:(?:hi|hello|hey)(?: there)?|please|thanks|thank you|good (?:morning|afternoon))\b"
    r"|[你您]好|谢谢|请问|麻烦你?"
)
_REQUEST = re.compile(
    r"""^(?: (?: (?:can|could|would|will)\ you | (?:can|could|may|how\ (?:do|can))\ i
               | i(?:'d\ like|\ would\ like|\ want|\ need)(?:\ you)?\ to
               | help\ me(?:\ to)? | let\ me | tell\ me(?:\ how\ to)? )\ +
           | 请 | 可以 | [帮给]我 | 我(?:想要?|要|需要) )+""",
    re.VERBOSE,
)
_BREAK = re.compile(r"[.!?](?=\s)|[,;。、\n]")


def _any_word(words: str) -> re.Pattern[str]:
    """Chinese has no spaces between words."""
    forms = (w if has_han(w) else rf"\b{w}\b" for w in words.split())
    return re.compile("|".join(forms))


_PATTERNS = {kind: _any_word(words) for kind, words in _QUALIFIERS.items()}


def bare(text: str) -> str:
    """The request without its politeness: "book a table" for "Hi, I'd like to book a table." """
    folded = unicodedata.normalize("NFKC", text).casefold().replace("’", "'")
    words = re.sub(" +", " ", _COURTESY.sub("", folded)).strip(" \t\r\n,.!?。")
    return _REQUEST.sub("", words)


def qualifiers(text: str) -> frozenset[str]:
    """The kinds of word in a text that change a request, and the numbers in it."""
    text = bare(text)
    kinds = {kind for kind, pattern in _PATTERNS.items() if pattern.search(text)}
    if _BREAK.search(text):
        kinds.add("several")
    return frozenset({*kinds, *re.findall(r"\d+", text)})
