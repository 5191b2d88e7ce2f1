"""Rewriting English number words and Chinese numerals as digits."""

import re
from collections.abc import Iterable, Set

from surefoot.quantities.text import has_han, pattern
from surefoot.quantities.units import unit_at

_ONES = "zero one two three four five six seven eight nine ten eleven twelve thirteen fourteen"
_TEENS = "fifteen sixteen seventeen eighteen nineteen"
_TENS = "twenty thirty forty fifty sixty seventy eighty ninety"
_VALUES = {
    **{word: value for value, word in enumerate(f"{_ONES} {_TEENS}".split())},
    **{word: value * 10 for value, word in enumerate(_TENS.split(), start=2)},
    **{digit: value for value, digit in enumerate("零一二三四五六七八九")},
    "〇": 0,
    "两": 2,
}
_MULTIPLIERS = {"十": 10, "百": 100, "千": 1000, "hundred": 100, "dozen": 12}
# These words and suffixes multiply a number by a power of ten, as in "3k" and "1.2万".
SCALE_EXPONENTS = {
    **dict.fromkeys(("k", "thousand", "千"), 3),
    **dict.fromkeys(("w", "万"), 4),
    **dict.fromkeys(("m", "mn", "million", "百万"), 6),
    **dict.fromkeys(("b", "bn", "billion"), 9),
    **dict.fromkeys(("t", "trillion", "万亿"), 12),
    "千万": 7,
    "亿": 8,
}
# 千 is a thousand, except where it begins a unit such as 千克.
THOUSAND = r"千(?![米克瓦卡焦])"
_GROUPS = {w: 10 ** SCALE_EXPONENTS[w] for w in ("万", "亿", "thousand", "million", "billion")}

# `to_digits` leaves these words alone when no unit shows that they are quantities.
SMALL_NUMBER_WORDS = {
    **{word: value for word, value in _VALUES.items() if value <= 2 or not word.isascii()},
    **{"十": 10, "a": 1, "an": 1, "once": 1, "twice": 2},
}
LARGE_WORDS = frozenset(filter(str.isascii, (*_MULTIPLIERS, *_GROUPS)))
_NUMBER_WORDS = LARGE_WORDS.union(filter(str.isascii, _VALUES))

_BELOW_100 = rf"""(?: (?:{"|".join(_TENS.split())}) (?:[-\ ](?:{"|".join(_ONES.split()[1:10])})\b)?
    | {"|".join(f"{_ONES} {_TEENS}".split())} )\b"""
_BIG = r"(?:[-\ ](?:hundred|dozen|thousand|million|billion)\b){1,2}"
_ENGLISH = pattern(
    rf"\b(?:{_BELOW_100}|a(?={_BIG})) (?:{_BIG} (?:\ (?:and\ )?{_BELOW_100})?){{0,6}}"
)
_PAST_THE_HOUR = pattern(
    r"""\b(?:(?:a\ )?(?P<part>half|quarter)|(?P<minutes>[1-5]?\d)(?:\ minutes)?(?=\ past))
    \ (?:past|(?<=quarter\ )(?P<to>to))\ (?P<hour>1[0-2]|[1-9]|one|two)\b"""
)
_DIGITS = "零〇一二两三四五六七八九"
_CHINESE = pattern(
    rf"""(?P<percent>百分之)?
    (?P<whole> [{_DIGITS}十][{_DIGITS}十百千万亿]{{0,24}}
      | (?<![\d.])\d{{1,4}}[万亿](?:\d{{1,4}}[千万]{{1,2}}){{1,2}}
      | (?<=百分之)\d{{1,3}}(?:\.\d{{1,9}})? )
    (?:点(?P<decimals>[{_DIGITS}]{{1,9}}+)(?![十分刻点些]))?"""
)
_MEASURE = pattern(
    r"[个位名人次件条家本张份项台辆只篇笔单种场座层页票例封月号日点倍岁] | 分(?!之) | 多"
)
_IDIOM = pattern(r"十分(?!钟) | [一两]点(?![钟半整零]|[一二三四五]?十|[一三]刻)")
_MINUTES_FOLLOW = pattern(rf"点(?:[钟半整]|[{_DIGITS}十]{{2,3}}分|[一三]刻)")
_AFTER_THE_HOUR = pattern(rf"[\d{_DIGITS}十][点时]")
_LOOKS_DATED = pattern(r"(?:[月午上晨]|零下)$")
_NOT_A_QUANTITY = pattern(r"(?:[第周几数]|星期|礼拜)$")


def to_digits(text: str) -> str:
    """Rewrite the quantities in lower-case text; "the best one" and 四川 are not quantities."""

    def rewrite(match: re.Match[str]) -> str:
        value = _read_english(match[0])
        unit = unit_at(match.string, match.end())
        return str(value) if value > 2 or (value != 1 and unit) else match[0]

    return _PAST_THE_HOUR.sub(_as_clock, _ENGLISH.sub(rewrite, chinese_to_digits(text)))


def _as_clock(match: re.Match[str]) -> str:
    hour = _VALUES.get(match["hour"]) or int(match["hour"])
    if match["to"]:
        return f"{hour - 1 or 12}:45"
    minutes = {"half": 30, "quarter": 15}.get(match["part"]) or int(match["minutes"])
    return f"{hour}:{minutes:02}"


def chinese_to_digits(text: str) -> str:
    def rewrite(match: re.Match[str]) -> str:
        if not _is_quantity(match):
            return match[0]
        decimals = f".{_spell(match['decimals'])}" if match["decimals"] else ""
        return _read(match["whole"]) + decimals + ("%" if match["percent"] else "")

    return _CHINESE.sub(rewrite, text) if has_han(text) else text


def spelled_numbers(text: str, words: Set[str]) -> set[str]:
    """Return, in digits, the Chinese numerals and those English ones that use any of `words`."""
    numbers = set()
    if has_han(text):
        numbers = {_read(whole) for whole in {match["whole"] for match in _CHINESE.finditer(text)}}
    if present := words & _NUMBER_WORDS:
        sentences = text.split(".")
        likely = {sentence for word in present for sentence in sentences if word in sentence}
        numbers.update(str(_read_english(n)) for n in set(_ENGLISH.findall("\n".join(likely))))
    return numbers


def _read_english(number: str) -> int:
    return _add_up(word for word in re.split("[- ]", number) if word not in ("a", "and"))


def _is_quantity(match: re.Match[str]) -> bool:
    text, whole = match.string, match["whole"]
    before = text[max(0, match.start() - 2) : match.start()]
    if match["percent"] or match["decimals"]:
        return True
    if _NOT_A_QUANTITY.search(before):
        return False
    if _LOOKS_DATED.search(before) and text.startswith(tuple("日号点度"), match.end()):
        return True
    if _AFTER_THE_HOUR.match(before) and text.startswith(("分", "刻"), match.end()):
        return True
    if _IDIOM.match(text, match.start()):
        return False
    if len(whole) > 1 and any(char in "十百千万亿" for char in whole):
        return True
    if len(whole) == 2:  # 两三天 is a guess, and 五一 a holiday.
        return False
    if _MINUTES_FOLLOW.match(text, match.end()):
        return True
    if text.startswith("月", match.end()) or (whole != "一" and unit_at(text, match.end())):
        return True
    return whole not in "一二两" and _MEASURE.match(text, match.end()) is not None


def _read(numeral: str) -> str:
    if numeral.isascii():
        return numeral
    if all(char in _VALUES for char in numeral):
        return _spell(numeral)
    parts = re.findall(r"[0-9]+|.", numeral)
    total = _add_up(parts)
    # Speech drops the last unit: 两万五 is 25,000.
    if (
        len(parts) > 2
        and parts[-1] in _VALUES
        and (unit := (_MULTIPLIERS | _GROUPS).get(parts[-2]))
    ):
        total += _VALUES[parts[-1]] * (unit // 10 - 1)
    return str(total)


def _spell(digits: str) -> str:
    return "".join(str(_VALUES[digit]) for digit in digits)


def _add_up(parts: Iterable[str]) -> int:
    total = group = pending = 0
    for part in parts:
        if part in _MULTIPLIERS:
            group, pending = group + (pending or 1) * _MULTIPLIERS[part], 0
        elif part in _GROUPS:
            size, group = _GROUPS[part], group + pending
            total = total + group * size if total > size else (total + group or 1) * size
            group = pending = 0
        else:
            pending += _VALUES[part] if part in _VALUES else int(part)
    return total + group + pending
