"""Telling one request in other words from a request about something else.

"Acme revenue" and "Acme annual sales" keep their subject. "Oslo weather" and "Rome weather" keep
their wording and change their subject, as a tool that is run over many inputs does.
"""

import json
import re
from collections import Counter
from dataclasses import dataclass
from typing import Any
from urllib.parse import unquote

from surefoot.reliability.grounding.text import normalize
from surefoot.reliability.outcomes import Outcome

_MAX_QUERY_CHARS = 300  # a longer argument is content to write or to run
_STEM_CHARS = 6
# A Chinese character, or a word. A date, a path or an address is one word.
_WORD = re.compile(r"[\u4e00-\u9fff]|(?:[^\W\u4e00-\u9fff]|(?<=\w)[-./:@](?=\w))+")
_FILLER = {"a", "an", "and", "at", "by", "for", "in", "is", "of", "on", "or", "the", "to", "的"}
# These are the names of arguments. A "text" is a query only if its tool searches.
_QUERY = re.compile(r"quer|search|keyword|question|^q$|查询|关键词", re.IGNORECASE)
_TEXT = re.compile(r"text|term|topic|phrase|input|arg", re.IGNORECASE)
_PROGRAM = re.compile(r"command|cmd|sql|script|expression|^code$", re.IGNORECASE)
_REMARK = re.compile(r"description|explanation|reason|thought", re.IGNORECASE)
_FLAG = re.compile(r"(?<!\S)--?[a-zA-Z][\w-]*")
_TERM = re.compile(r"[\u4e00-\u9fff]|[^\W\u4e00-\u9fff]+")
# How well a hit matches depends on the wording, even when the hits are the same.
_SCORE = re.compile(r"""(?:score|relevance|similarity|distance)["']?[:= ] ?0?\.\d+""")
_MIN_HITS_CHARS = 40  # a shorter result is a value, which many inputs may share
_MAX_COMPARED_CHARS = 100_000  # it would hold up the event loop to compare more, word by word
_MIN_DOCUMENT_CHARS = 200  # a shorter result may only acknowledge a write


@dataclass(frozen=True)
class _Query:
    words: set[str]
    names: set[str]
    given: set[str]

    def has_own_subject(self, shared: set[str]) -> bool:
        """Whether the rest of it holds a name, or was all taken from the given text."""
        return bool(self.names - shared) or self.words - shared <= self.given


def is_rewording(earlier: Outcome, later: Outcome, given: str) -> bool:
    """Whether two calls of one tool differ only in the wording of one argument.

    `given` is the lower-case text that the model may be taking its inputs from.
    """
    changed = list(_changes(earlier, later).values())
    if len(changed) != 1 or not all(map(_is_query, changed[0])):
        return False
    one, other = (_read(text, given) for text in changed[0])
    shared = one.words & other.words
    if shared in (one.words, other.words):  # Words were only added, dropped or moved.
        return bool(shared)
    keeps_subject = bool(shared & (one.names | one.given))
    swaps_subject = one.has_own_subject(shared) and other.has_own_subject(shared)
    is_close = 2 * len(shared) >= min(len(one.words), len(other.words))
    return keeps_subject and is_close and not swaps_subject


def is_same_again(earlier: Outcome, later: Outcome, given: str) -> bool:
    """Whether a call asked for the same thing in another way, and got the same result.

    A result that says more needs less likeness between the requests. Any two searches that bring
    the same list of hits were one search, but "ok" or "12 °C" may be right for many inputs.
    """
    changes = {n: pair for n, pair in _changes(earlier, later).items() if not _REMARK.match(n)}
    texts = {name: pair for name, pair in changes.items() if all(map(_is_query, pair))}
    if len(texts) != 1:
        return False
    [(name, (before, after))] = texts.items()
    searches = _QUERY.search(name) or ("search" in later.tool.lower() and _TEXT.search(name))
    size = min(len(earlier.result), len(later.result))
    if searches and size >= _MIN_HITS_CHARS and not later.is_fruitless:
        is_alike = not _is_another_subject(_read(before, given), _read(after, given))
    elif searches or _PROGRAM.search(name) or size >= _MIN_DOCUMENT_CHARS:
        is_alike = len(changes) == 1 and _only_adds_or_drops(before, after)
    else:
        return False
    return is_alike and _differ_only_by(earlier.result, later.result, f"{before} {after}")


def _is_another_subject(one: _Query, other: _Query) -> bool:
    """Whether each has a subject of its own, as in "weather in Oslo" and "weather in Rome"."""
    shared = one.words & other.words
    if shared in (one.words, other.words):
        return False
    if len(one.words) == len(other.words) == 1:
        return True
    if one.names & other.names:
        return all(query.words - shared <= query.names | query.given for query in (one, other))
    return one.has_own_subject(shared) and other.has_own_subject(shared)


def _only_adds_or_drops(before: str, after: str) -> bool:
    """Whether one has all the words of the other. The flags of a command are not words."""
    one, other = (Counter(_WORD.findall(_FLAG.sub("", text).lower())) for text in (before, after))
    return bool(one and other) and (one <= other or other <= one)


def _differ_only_by(one: str, other: str, request: str) -> bool:
    """Whether two results are the same but for their order and their echo of the request."""
    if one == other:
        return True
    if abs(len(one) - len(other)) > 8 * len(request) + len(one) // 20:
        return False
    if len(one) > _MAX_COMPARED_CHARS:
        return False
    return _terms(one) ^ _terms(other) <= _terms(request)


def _terms(text: str) -> set[str]:
    return set(_TERM.findall(_SCORE.sub("", unquote(normalize(text)).lower())))


def _changes(earlier: Outcome, later: Outcome) -> dict[str, tuple[Any, Any]]:
    """The two values of each argument that differs between two calls of one tool."""
    if earlier.tool != later.tool:
        return {}
    before, after = json.loads(earlier.arguments), json.loads(later.arguments)
    if not (isinstance(before, dict) and isinstance(after, dict)):
        return {}
    return {n: (before[n], after[n]) for n in before.keys() & after.keys() if before[n] != after[n]}


def _is_query(value: object) -> bool:
    return isinstance(value, str) and len(value) <= _MAX_QUERY_CHARS


def _read(text: str, given: str) -> _Query:
    words = [word for word in _WORD.findall(text) if word.lower() not in _FILLER]
    names = list(filter(_is_name, words))
    # Chinese has no capitals, and puts its subject first.
    names += (word for word in words[:2] if "\u4e00" <= word <= "\u9fff")
    taken = [word for word in words if word in given]
    return _Query(*(set(map(_stem, part)) for part in (words, names, taken)))


def _stem(word: str) -> str:
    """The same for "report" and "reports", but never for two codes."""
    return word.lower()[:_STEM_CHARS] if word.isalpha() else word.lower()


def _is_name(word: str) -> bool:
    """Whether it has a capital or a digit, or is a path, an address or an identifier."""
    return word != word.lower() or not word.isalpha()
