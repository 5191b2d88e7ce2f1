"""Finding words in what was written about each day, in English or Chinese."""

import re
import unicodedata
from bisect import bisect_left
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from datetime import date
from weakref import WeakKeyDictionary

from surefoot.common.text import shorten
from surefoot.quantities.text import HAN, has_han
from surefoot.report_keeper.questions.periods import Span
from surefoot.report_keeper.records.days import Day
from surefoot.report_keeper.records.history import History
from surefoot.report_keeper.records.limits import RecordError, quoted

_MOST_WORDS, _LEAD = 12, 60
_OR = re.compile(r"[|,、;]| or |或者?")
_WORD = re.compile(rf"[{HAN}]+|[^\W_{HAN}]+(?:[-.'][^\W_{HAN}]+)*[+#]*|[^\w\s\x00-\u25ff。]")
# A question's words for what something is, which the person's notes may well leave out.
_FILLER = re.compile(r"(?<![a-z-])(?:projects?|the|my|on|about|with|and)(?![a-z-])|项目|关于")
_HEADING = re.compile(r"#+ |.*[:：]\s*$")
_FOLDED: WeakKeyDictionary[History, dict[date, str]] = WeakKeyDictionary()

Word = re.Pattern[str]


@dataclass(frozen=True)
class Search:
    words: dict[str, Word]
    days: dict[History, list[date]]
    matched: str
    """This says how the words were matched: all and whole, or else more loosely."""
    days_by_word: dict[str, int]

    def mentions(self, text: str) -> bool:
        return self._position(text) is not None

    def passages(self, day: Day, limit: int) -> Iterator[str]:
        """Yield each passage that has a word, cut to `limit` characters around that word."""
        for entry in day.entries:
            if (at := self._position(entry.note)) is not None:
                yield str(entry).removesuffix(entry.note) + _around(entry.note, at, limit)
        for prose in (day.text, day.assessment, day.recommendations):
            for passage in _passages(prose, self.mentions):
                yield _around(passage, self._position(passage) or 0, limit)

    def _position(self, text: str) -> int | None:
        folded = _fold(text)
        starts = [match.start() for word in self.words.values() if (match := word.search(folded))]
        if not starts or len(folded) == len(text):
            return min(starts, default=None)
        return bisect_left(range(len(text)), min(starts), key=lambda at: len(_fold(text[:at])))


def search(text: str, histories: Sequence[History], span: Span) -> Search:
    """Find the days that have all the words, or those of any one alternative in "a | b".

    If there are none, a word may be part of a longer one, and then any one word will do.
    """
    choices = [_WORD.findall(_FILLER.sub(" ", one)) or _WORD.findall(one) for one in _split(text)]
    words = list(dict.fromkeys(word for choice in choices for word in choice))
    if not 0 < len(words) <= _MOST_WORDS:
        raise RecordError(f"the text {quoted(text)} must have from 1 to {_MOST_WORDS} words")
    texts = {
        (history, on): prose
        for history in histories
        for on, prose in _folded(history).items()
        if span.first <= on <= span.last
    }
    having = {word: [day for day, prose in texts.items() if word in prose] for word in words}
    whole = {word: _whole(word) for word in words}
    partial = {word: re.compile(re.escape(word)) for word in words}
    for matched, patterns, groups in (
        ("whole words", whole, choices),
        ("parts of words", partial, choices),
        ("only some of the words", whole, [[word] for word in words]),
    ):
        hits = {w: {day for day in having[w] if patterns[w].search(texts[day])} for w in words}
        found = set().union(*(set.intersection(*map(hits.__getitem__, g)) for g in groups if g))
        if found:
            days = {h: sorted(on for where, on in found if where is h) for h in histories}
            return Search(patterns, days, matched, {w: _count(hits[w]) for w in words})
    return Search(whole, {}, "nothing", {})


def _split(text: str) -> list[str]:
    return _OR.split(_fold(text[:200]))


def _count(days: Iterable[tuple[History, date]]) -> int:
    return len({on for _, on in days})


def _fold(text: str) -> str:
    return unicodedata.normalize("NFKC", text).casefold()


def _folded(history: History) -> dict[date, str]:
    if (texts := _FOLDED.get(history)) is None:
        every = ((on, day.prose) for on, day in history.days.items())
        texts = _FOLDED[history] = {on: _fold(prose) for on, prose in every if prose}
    return texts


def _whole(word: str) -> Word:
    """Match "run" in "runs" and "running" but not in "brunch". Chinese has no such edges."""
    if has_han(word) or not word[0].isalnum():
        return re.compile(re.escape(word))
    letter = rf"[^\W_{HAN}]"
    ending = rf"(?:e?[sd]|{re.escape(word[-1])}?(?:ed|ing))?" if len(word) > 2 else ""
    return re.compile(rf"(?<!{letter}){re.escape(word)}{ending}(?!{letter})")


def _passages(prose: str, mentions: Callable[[str], bool]) -> Iterator[str]:
    """Yield each line that mentions a word, with the lines that belong under it."""
    lines = [line for line in prose.splitlines() if line.strip()]
    end = 0
    for start, line in enumerate(lines):
        if start >= end and mentions(line):
            end = start + 1
            while end < len(lines) and _is_under(line, lines[end - 1], lines[end]):
                end += 1
            yield "\n".join(lines[start:end]).strip()


def _is_under(first: str, previous: str, line: str) -> bool:
    def level(heading: str) -> int:
        return len(heading) - len(heading.lstrip("#")) if re.match("#+ ", heading) else 7

    if _HEADING.match(first):
        return level(line) > level(first) or (level(first) == 7 and not _HEADING.match(line))
    is_deeper = len(line) - len(line.lstrip()) > len(first) - len(first.lstrip())
    is_wrapped = previous.rstrip()[-1] not in ".!?。！？" and line[0].islower()
    return is_deeper or is_wrapped


def _around(text: str, at: int, limit: int) -> str:
    start = min(max(0, at - _LEAD), max(0, len(text) - limit))
    return "…" * bool(start) + shorten(text[start:], limit)
