"""Telling one request in other words from a request about something else.

"Acme revenue" and "Acme annual sales" keep their subject. "Oslo weather" and "Rome weather" keep
their wording and change their subject, as a tool that is run over many inputs does.
"""

import json
import re
from dataclasses import dataclass

from surefoot.reliability.outcomes import Outcome

_MAX_QUERY_CHARS = 300  # a longer argument is content to write or to run
_STEM_CHARS = 6
# A Chinese character, or a word. A date, a path or an address is one word.
_WORD = re.compile(r"[\u4e00-\u9fff]|(?:[^\W\u4e00-\u9fff]|(?<=\w)[-./:@](?=\w))+")
_FILLER = {"a", "an", "and", "at", "by", "for", "in", "is", "of", "on", "or", "the", "to", "的"}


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
    before, after = json.loads(earlier.arguments), json.loads(later.arguments)
    if earlier.tool != later.tool or not (isinstance(before, dict) and isinstance(after, dict)):
        return False
    changed = [
        (before[name], after[name])
        for name in before.keys() & after.keys()
        if before[name] != after[name]
    ]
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
