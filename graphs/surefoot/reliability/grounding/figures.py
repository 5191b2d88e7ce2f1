"""Reading numbers: exactly as an answer states them, and generously from the evidence."""

import re
from dataclasses import dataclass
from decimal import Decimal

from surefoot.common.caching import cached_property
from surefoot.quantities.numerals import SCALE_EXPONENTS, THOUSAND
from surefoot.quantities.text import blank, pattern
from surefoot.quantities.units import unit_at

MAX_NUMBER_CHARS = 120
FLOAT_DIGITS = 14

_SUPERSCRIPTS = str.maketrans("⁰¹²³⁴⁵⁶⁷⁸⁹⁻", "0123456789-")
_DIGITS = r"\d++(?:[.,]\d++)*+"
_POWER = r"e[-+]?\d{1,3}\b | \ ?[x×*]\ ?10(?:\^\{?[-+]?\d{1,3}\}?|⁻?[⁰¹²³⁴⁵⁶⁷⁸⁹]{1,3})"
_SCALE = rf"""[kmbt]\b | \ ?(?:(?:thousand|[mb]illion|trillion|[mb]n)\b
    | [多余]?(?:万亿|[百千]万|[万亿]|{THOUSAND}))"""
_NUMBER = pattern(
    rf"""(?=[-\d.$€£¥零负]|\b[mnuegcr])
    (?P<minus>(?<![\w%)°-])(?<!\d\ )-|minus\ |negative\ |零下|负)?
    (?P<currency>[$€£¥]\ ?-?|\b(?:usd|eur|gbp|cny|rmb)\ ?)?
    (?P<digits>{_DIGITS}|(?<![\w.)])\.\d++) (?P<power>{_POWER})? (?P<scale>{_SCALE})?"""
)
# `_TOKEN` matches the same numbers as `_NUMBER`, but it opens with one character class, which lets
# `re` skip ahead many times faster.
_TOKEN = pattern(
    rf"""[-\d.零负]
    (?: (?<=\d)(?:(?<![a-z\d]\d)|(?=\d\d|\d?\b))
      | (?<=-)(?<![\w%)°-]-)[$€£¥]?\d | (?<=\.)(?<![\w.)]\.)\d | (?<=零)下\d | (?<=负)\d )
    \d*+(?:[.,]\d++)*+ (?:{_POWER})? (?:{_SCALE}|\ ?%|\ percent)?"""
)
_MID_NUMBER = pattern(r"(?<=\d) | (?<=\d[.,]) | (?<=[^\w%)°-]-) | (?<=^-)")
_GROUPED = pattern(r"[1-9]\d{0,2}(?:(?:,\d\d)*,\d{3})+(?:\.\d+)?")
_DECIMAL_COMMA = pattern(r"\d{1,3}(?:\.\d{3})+(?:,\d+)? | \d+,(?:\d{1,2}|\d{4,}) | 0,\d+")

_NOT_A_CLAIM = pattern(
    r"""\b(?:step|task|option|part|passage|source|document|item|point|result|section|example
          |question|note|method|tip|choice|phase)s?
        \ \#?1?\d(?:(?:,\ |,?\ and\ |\ &\ |-)\d\d?){0,9}\b(?![.,]\d|\ ?[%°])
    | (?:步骤|方案|选项|来源)\ ?\d\d?(?!\d) | 第\ ?\d\d?\ ?[步点条个部项]
    | [\[【](?:\^|citation:)?\d\d?(?:[,，、-]\ ?\d\d?){0,9}(?:†[^】\]]{0,60})?[\]】]
    | (?:(?<=\ )|^)\(?\d\)\  | ^\|\ ?\d\d?\ ?\|(?=\ ?[^\d\ ])
    | \b(?:12|24)(?:[-\ ]?(?:hour|hr?)\ (?:clock|format|time|notation)|-hour(?=\))|\ ?小时制)
    | \b24/7\b | (?<=\d)(?:/|\ out\ of\ |\ stars\ out\ of\ )(?:5|10|100)(?:\.0)?\b(?![.,]\d)
    | (?<!\*)[×*]\ ?100\b(?![.,]\d)"""
)
_ABOUT = pattern(
    r"""(?: \b(?:about|around|roughly|approx\w*\.?|nearly|almost|close\ to|some|under|less\ than)
    | [~≈约近] | 大概 | 将近 | 不到
    | (?P<floor>\b(?:over|more\ than|above|at\ least|exceed(?:s|ed|ing)?|topped)
      | 超过? | 逾 | 突破) )[\ *为是有]{0,3}$"""
)
# Both figures of "5 or 6 days" have the unit.
_BEFORE_UNIT = pattern(r"[多余] | (?:或|\ or\ )\d++(?:\.\d++)?")
_OR_SO = pattern(r"(?P<floor>[+多余]|(?<=\d{3}0)s\b) | .{0,2}(?:左右|上下) | \ or\ so")


@dataclass(frozen=True)
class Figure:
    """A number in an answer, with the range of values that it honestly stands for."""

    text: str
    start: int
    value: Decimal
    below: float
    above: float
    unit: str
    """This is a name in `UNITS`, or empty. Every currency counts as "money"."""
    scale: str

    @cached_property
    def significant_digits(self) -> int:
        return len("".join(map(str, self.value.as_tuple().digits)).strip("0"))

    def bounds(self, factor: float = 1) -> tuple[float, float]:
        value = float(self.value)
        slack = abs(value) * 1e-15
        ends = (value - self.below - slack) * factor, (value + self.above + slack) * factor
        return min(ends), max(ends)

    @property
    def exponent(self) -> int:
        return SCALE_EXPONENTS.get(self.scale, 0)


def find_figures(text: str) -> list[Figure]:
    """Find the numbers that lower-case text claims, leaving out numbering and citations."""
    text = _NOT_A_CLAIM.sub(blank, text)
    return [figure for match in _NUMBER.finditer(text) for figure in _figures(match)]


def _figures(match: re.Match[str]) -> list[Figure]:
    text, start, end = match.string, match.start(), match.end()
    gap = _BEFORE_UNIT.match(text, end)
    unit = unit_at(text, gap.end() if gap else end)
    is_money = match["currency"] or (unit and unit.dimension == "money")
    unit_name = "money" if is_money else unit.name if unit else ""
    hedge = _ABOUT.search(text, max(0, start - 20), start) or _OR_SO.match(text, end)
    is_floor = bool(hedge and hedge["floor"]) or any(c in "多余" for c in match["scale"] or "")
    figures = []
    for digits in _readings(match["digits"])[0]:
        value = _value(match, digits)
        margin = _margin(value, hedged=bool(hedge) or is_floor, grouped="," in match["digits"])
        below, above = (0.0, 2 * margin) if is_floor else (margin, margin)
        figures.append(Figure(match[0], start, value, below, above, unit_name, _scale(match)))
    return figures


def _margin(value: Decimal, *, hedged: bool, grouped: bool) -> float:
    """Return how far rounding may have moved the value.

    That is half of its last significant digit, but never a large part of the value.
    """
    _, digits, exponent = value.as_tuple()
    written = "".join(map(str, digits))
    size = abs(float(value))
    last_digit = float(f"0.5e{exponent}")
    last_nonzero = last_digit * 10.0 ** (len(written) - len(written.rstrip("0")))
    if not size:
        return last_digit
    if hedged:
        return min(last_nonzero if int(exponent) >= 0 else last_digit, 0.15 * size)
    # "1,900" may be a rounded figure, but "1900" may be a year.
    is_round = (grouped or size >= 10_000) and int(exponent) >= 0 and written.endswith("00")
    return max(min(last_digit, 0.1 * size), min(last_nonzero, 0.03 * size) if is_round else 0)


def number_tokens(text: str) -> list[str]:
    """Return the numbers in lower-case evidence, in order and as written."""
    return _TOKEN.findall(text)


def is_whole_token(text: str, start: int, token: str) -> bool:
    """Tell whether the token at `start` is a number by itself, and not part of a longer one."""
    match = _TOKEN.match(text, start)
    return bool(match and match[0] == token and not _MID_NUMBER.match(text, start))


def read_token(token: str) -> list[Decimal]:
    """Return every value that a token may mean, likeliest first. "120,340" is one number or two."""
    match = _NUMBER.match(token)
    if not match:
        return []
    likely, possible = _readings(match["digits"])
    values = [_value(match, digits) for digits in likely] + list(map(Decimal, possible))
    if token.endswith(("%", "percent")):
        values += [value / 100 for value in values]
    # These may mean metres, bytes and tonnes, not millions and so on.
    elif match["scale"] in ("m", "b", "t"):
        values += map(Decimal, likely)
    return values


def token_values(token: str) -> list[float]:
    """Return `read_token`'s values as floats, with a shortcut for plain numbers."""
    try:
        return [float(token)]
    except ValueError:
        return list(map(float, read_token(token)))


def _readings(digits: str) -> tuple[list[str], list[str]]:
    """Return the likeliest readings of digits with separators, and then the other possible ones."""
    parts = [part for part in digits.split(",") if part.count(".") < 2]
    parts = [part[:MAX_NUMBER_CHARS] for part in parts]
    if len(digits) > MAX_NUMBER_CHARS or parts == [digits]:
        return parts, []
    if _GROUPED.fullmatch(digits):
        return [digits.replace(",", "")], parts
    if _DECIMAL_COMMA.fullmatch(digits):
        return [digits.replace(".", "").replace(",", ".")], parts
    return parts, []


def _scale(match: re.Match[str]) -> str:
    return (match["scale"] or "").lstrip(" 多余")


def _value(match: re.Match[str], digits: str) -> Decimal:
    exponent = SCALE_EXPONENTS.get(_scale(match), 0)
    if power := match["power"]:
        written = power[1:] if power[0] == "e" else power.split("10", 1)[1]
        exponent += int(written.translate(_SUPERSCRIPTS).strip("^{}"))
    negative = match["minus"] or (match["currency"] or "").endswith("-")
    return Decimal(f"{'-' if negative else ''}{digits}e{exponent}")
