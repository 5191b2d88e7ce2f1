"""Helpers for searching text that mixes English and Chinese."""

import re
import unicodedata
from collections.abc import Iterable

HAN = "\u4e00-\u9fff"

_HAN = re.compile(f"[{HAN}]")
_ASCII = bytes(range(128))


def pattern(source: str) -> re.Pattern[str]:
    """Compile a verbose pattern in which a Chinese character ends a word, as a space does."""
    return re.compile(source, re.ASCII | re.VERBOSE)


def any_of(words: Iterable[str]) -> str:
    """Build a pattern that matches any of the words, and prefers the longest."""
    return f"(?:{'|'.join(map(re.escape, sorted(words, key=len, reverse=True)))})"


def normalized(text: str) -> str:
    """Bring a typed value to lower case, with ASCII digits and signs for full-width ones."""
    return unicodedata.normalize("NFKC", text).replace("−", "-").replace("。", ".").strip().lower()


def non_ascii(text: str) -> str:
    """Return the characters outside ASCII. In English they are few, and quick to search."""
    encoded = text.encode(errors="surrogatepass")
    return encoded.translate(None, _ASCII).decode(errors="surrogatepass")


def has_han(text: str) -> bool:
    return not text.isascii() and _HAN.search(non_ascii(text)) is not None


def blank(match: re.Match[str]) -> str:
    """Replace a match with spaces, which hides it from later patterns and keeps all positions."""
    return " " * len(match[0])
