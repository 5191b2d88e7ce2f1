"""Noticing that a model has fallen into a loop, and writes the same thing over and over."""

import re
from collections.abc import Iterator

_PROBE = 64
_LONGEST_UNIT = 2000
# Rows, code and logs repeat for good reasons. These are the signs of them.
_DATA = re.compile(
    r"[|\t{}]|\w ?=|</|[;)\]]\n|\],|\S[,;][^\s\d\u4e00-\u9fff]|\d:\d|\n *[-*+] |\n  |\",|',"
    r"|\b(?:DEBUG|INFO|WARN|WARNING|ERROR)\b"
)
# A sentence may hold a time or a quotation, or be an item of a list, and still be no data.
_WORDS = re.compile(r'(?:[^\W\d_]+[",]* "?){3}|[\u4e00-\u9fff]{6}')
_RECORD = re.compile(r'[|\t{}=]|</|":|\b(?:DEBUG|INFO|WARN|WARNING|ERROR)\b')
_NUMBERING = re.compile(r"^ *\d+[.)] ", re.MULTILINE)
_SENTENCE_END = re.compile(r"[.!?](?!\S)|[。！？]")
_SENTENCE = re.compile(r"[^.!?。！？\n]+[.!?。！？]?")


def is_runaway(text: str) -> bool:
    """Whether the text repeats itself far more than any writer would. It takes linear time."""
    for number, part in enumerate(text.split("```")):
        is_code = number % 2 == 1
        part = part if is_code else _NUMBERING.sub("", part)
        if any(_is_too_often(unit, times, is_code) for unit, times in _repeats(part)):
            return True
        if not is_code and _circles(part):
            return True
    return False


def _repeats(text: str) -> Iterator[tuple[str, int]]:
    """Each piece of text that follows itself at once, and how many times it stands in a row."""
    start = 0
    while start + _PROBE < len(text):
        again = text.find(text[start : start + _PROBE], start + 1, start + _LONGEST_UNIT)
        if again < 0:
            start += _PROBE
            continue
        unit, times = text[start:again], 1
        while text.startswith(unit, start + times * len(unit)):
            times += 1
        yield unit, times
        start += max((times - 1) * len(unit), _PROBE)


def _is_too_often(unit: str, times: int, is_code: bool) -> bool:
    length = times * len(unit)
    if times < 8:
        return False
    if is_code or _is_data(unit * 2):
        is_prose = not is_code and _WORDS.search(unit) and not _RECORD.search(unit)
        return times >= (40 if is_prose else 2000)
    if not re.search(r"[^\W_]", unit) or (unit.isascii() and unit.isalnum()):
        return length >= 400  # Rules, padding and encoded bytes are shorter than this.
    # A longer unit needs fewer repeats: a word about 60, a sentence 20 and a paragraph 8.
    return times * length >= 15_000


def _is_data(text: str) -> bool:
    has_figures = re.search(r"\d|\b(?:null|None|NaN|true|false|N/A)\b", text)
    return bool(_DATA.search(text) or (has_figures and not _SENTENCE_END.search(text)))


def _circles(text: str) -> bool:
    """Whether a long text is made of a few sentences, in whatever order."""
    prose = "\n".join(line for line in text.splitlines() if not _is_data(f"\n{line}"))
    sentences = [s.strip() for s in _SENTENCE.findall(prose)]
    whole = sum(len(s) >= 8 and s[-1] in ".!?。！？" for s in sentences)
    return whole >= 60 and len(set(sentences)) * 12 <= whole
