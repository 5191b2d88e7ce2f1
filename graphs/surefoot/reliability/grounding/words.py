"""The words of a text, reduced so that different forms of one word compare equal."""

import re
import string
import unicodedata

from surefoot.quantities.text import HAN, has_han, non_ascii

STEM_CHARS = 5

_NOT_LETTERS = (string.punctuation + string.digits).encode()
_SPACES = bytes.maketrans(_NOT_LETTERS, b" " * len(_NOT_LETTERS))
_ACCENTED = re.compile("[\u00c0-\u036f\u1e00-\u1eff]")
_ACCENT = re.compile("[\u0300-\u036f]")
HAN_PAIR = re.compile(f"(?=([{HAN}]{{2}}))")

_COMMON = """
a about above according after again all also although am an and another any anything are as at
based be because been before being below between both but by can could did do does done down
during each either else even every few following for from further had has have he hello help her
here hi him his how however i if in including into is it its just know let like may me might more
most much must my need no nor not now of off ok okay on once one only or other our out over overall
own per please provide provided same she should since so some sorry still such sure than thank
thanks that the their them then there therefore these they this those though through to too two
under until up upon us very was we well were what when where whether which while who whom why will
with within without would yes yet you your additionally finally first second third next last
"""
COMMON_WORDS = frozenset(_COMMON.split())


def latin_words(text: str) -> set[str]:
    """Return the distinct Latin-script words of lower-case text, without their accents."""
    if not text.isascii():
        for letter in set(_ACCENTED.findall(non_ascii(text))):
            text = text.replace(letter, _ACCENT.sub("", unicodedata.normalize("NFD", letter)))
    return set(text.encode("ascii", "replace").translate(_SPACES).decode().split())


def stem(word: str) -> str:
    """Cut a word to a crude stem, which is the same for "cities" and "city"."""
    return word.removesuffix("ing").removesuffix("ed").rstrip("seiy")[:STEM_CHARS] or word


def terms(text: str) -> set[str]:
    """Return what carries a lower-case text's meaning: stems, and pairs of Chinese characters."""
    stems = {stem(word) for word in latin_words(text) - COMMON_WORDS if len(word) > 2}
    return stems.union(HAN_PAIR.findall(text)) if has_han(text) else stems
