"""Looking for a code, a phone number or an address in the evidence, in any format."""

import re
from collections.abc import Iterator, Sequence
from pathlib import PurePath

from surefoot.common.caching import remembered
from surefoot.common.computing import PIECE_CHARS, in_time, pieces
from surefoot.quantities.text import HAN, normalized, pattern
from surefoot.reliability.grounding.blocks import Block
from surefoot.reliability.grounding.links import Link, take_links
from surefoot.reliability.sources.kinds import Value, words_of

_SEPARATORS = " -_.()/#+:@"
_WITHOUT_SEPARATORS = str.maketrans("", "", _SEPARATORS)
_TOKEN = pattern(r"\w++(?:[-.@+]\w++)*+")
_TOKEN_OF_ANY_SCRIPT = re.compile(r"[^\W_][\w.-]*")
_PREFIXED = pattern(r"\#?(?P<prefix>[a-z]++(?:[-_][a-z]++)*+)[-_]?(?P<digits>\d{3,})")
_PART = re.compile(rf"\d+|[{HAN}]{{1,2}}|[^\W\d_{HAN}]+")
_NATIONAL_DIGITS = 8
_NO_COUNTRY = "".join(rf"(?<!\+\d{{{n}}}[-\ .])(?<!\+\d{{{n}}}\ \()" for n in (1, 2, 3))
_ADDRESS_CHARS = 40
# These words are often shortened, spelled out or added when an address is written down.
_ADDRESS_WORDS = pattern(
    r"""[a-z]{1,2} | street|ave(?:nue)?|road|drive|lane|blvd|boulevard|court|place|square|highway
    | suite|ste|apt|apartment|unit|floor|flat|room|building|north|south|east|west|usa"""
)


class References:
    """The evidence, for values that must be copied from it."""

    def __init__(self, texts: Sequence[Block]) -> None:
        self._texts = texts
        self._pieces = [block.text for block in reversed(texts)]
        if max(map(len, self._pieces), default=0) > PIECE_CHARS:
            self._pieces = [piece for text in self._pieces for piece in pieces(text)]

    def has(self, value: Value) -> bool:
        text = normalized(value.text)
        if value.kind == "link":
            links = take_links(text)[0]
            return all(self._has_link(link) for link in links)
        if text.isdigit() and len(text) <= 2:
            return self._has_small_number(int(text))
        if self._has_token(text) or self._has_code(text):
            return True
        if value.kind == "postal":
            return self._has_address(text)
        if value.kind == "name":  # A path may have been put together from a folder and a name.
            return all(map(self._has_code, _TOKEN_OF_ANY_SCRIPT.findall(PurePath(text).name)))
        if value.kind == "phone" or text.startswith("+"):
            return self._has_phone(text)
        return self._has_without_prefix(text, value.name)

    def _with(self, part: str) -> Iterator[str]:
        """Yield the pieces of the evidence that have these characters, however separated."""
        return (piece for piece in in_time(self._pieces) if part in _unseparated(piece))

    def _has_token(self, token: str) -> bool:
        return any(token in _TOKEN.findall(p) for p in in_time(self._pieces) if token in p)

    def _has_link(self, link: Link) -> bool:
        return self._has_token(link.text) or any(map(link.occurs_in, self._texts))

    def _has_small_number(self, number: int) -> bool:
        """Look for a number by itself, since any date or time would hold one so small."""
        return any(block.has_number(number, number) for block in reversed(self._texts))

    def _has_code(self, code: str, *, not_after: Sequence[str] = ()) -> bool:
        """Look for these letters and digits, however separated, but not in a longer code."""
        bare = code.translate(_WITHOUT_SEPARATORS)
        if not bare or not (likely := list(self._with(bare))):
            return False
        if bare.isdigit() and len(bare) < 7:  # 46.25 is not the code 4625.
            edges: tuple[tuple[str, ...], str]
            gap, edges = "", ((r"\d", r"\d\."), r"(?!\.?\d)")
            bare = code.strip(_SEPARATORS)
        else:
            gap = f"[{re.escape(_SEPARATORS)}]{{0,3}}"
            # Digits alone may have a label in front, as "tel4155550132" has.
            more = r"\d" if bare.isdigit() else r"[a-z\d]"
            edges = (more,), rf"(?!{more}|-\d)"
        first, *others = map(re.escape, bare)
        # The guards follow the first character, which lets `re` skip ahead to it.
        guards = "".join(f"(?<!{before}{first})" for before in (*edges[0], *not_after))
        wanted = first + guards + "".join(gap + other for other in others) + edges[1]
        return any(re.search(wanted, piece) for piece in in_time(likely))

    def _has_without_prefix(self, code: str, name: str) -> bool:
        """Accept "ORD-1182" for "order 1182", but not for "INV-1182" or "$1182"."""
        match = _PREFIXED.fullmatch(code)
        if not match:
            return False
        others = ("[a-z]", "[a-z][-_]", "[$€£¥]", r"\d[-.,]")
        is_named = len(match["digits"]) > 3 or any(
            self._has_code(word + match["digits"]) for word in words_of(name)
        )
        return is_named and self._has_code(match["digits"], not_after=others)

    def _has_phone(self, phone: str) -> bool:
        """Accept a number whose country code or leading zero was added or dropped."""
        digits = "".join(filter(str.isdigit, phone.replace("(0)", "")))
        has_country = phone.startswith(("+", "00")) or (len(digits) == 11 and digits[0] == "1")
        digits = digits.lstrip("0")
        cuts = range(4 if phone.startswith(("+", "00")) else 2 if has_country else 1)
        nationals = [digits[cut:] for cut in cuts if len(digits) - cut >= _NATIONAL_DIGITS - 1]
        for national in nationals:
            # With a country code of its own, the evidence must have the same one.
            code = digits.removesuffix(national)
            country = code or r"\d{1,3}"
            body = r"[-\ .()]{0,3}".join(national)
            start = rf"(?:(?:\+|00){country}[-\ .(]{{0,2}}|(?<![\d+]){_NO_COUNTRY})"
            wanted = rf"{start}(?:0[)\ ]{{0,2}})?{body}(?!\d)"
            if any(pattern(wanted).search(piece) for piece in self._with(national)):
                return True
        return False

    def _has_address(self, address: str) -> bool:
        """Look for each line's numbers near its words. A line with no number may be well known."""
        lines = [_PART.findall(line) for line in re.split(r"[,\n]", address)]
        numbered = [parts for parts in lines if any(map(str.isdigit, parts))]
        return all(map(self._has_line, numbered or lines[:1]))

    def _has_line(self, parts: list[str]) -> bool:
        numbers = [part for part in parts if part.isdigit()]
        words = [p for p in parts if not p.isdigit() and not _ADDRESS_WORDS.fullmatch(p)]
        if not numbers:
            return all(any(word in piece for piece in self._pieces) for word in words)
        reach = _ADDRESS_CHARS + 2 * sum(map(len, parts))
        anchor = max(numbers, key=len)
        alone = re.compile(rf"{anchor}(?<!\d{anchor})(?!\d)")
        for found in (found for piece in in_time(self._pieces) for found in alone.finditer(piece)):
            near = found.string[max(0, found.start() - reach) : found.end() + reach]
            missing = [word for word in words if word not in near]
            # Chinese has no spaces, and a city's name is often added in front.
            allowed = sum(not word.isascii() for word in words) // 2
            if len(missing) <= allowed and set(numbers) <= set(re.findall(r"\d+", near)):
                return True
        return False


@remembered
def _unseparated(text: str) -> str:
    return text.translate(_WITHOUT_SEPARATORS)
