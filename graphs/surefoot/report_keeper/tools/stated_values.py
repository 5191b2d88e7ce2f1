"""Finding the quantities in a person's words, to check the model's values against them."""

import re
from collections.abc import Iterator, Sequence
from decimal import Decimal
from itertools import combinations, pairwise
from typing import NamedTuple

from langchain_core.messages import BaseMessage

from surefoot.quantities.clock import CLOCK, possible_durations, read_clock
from surefoot.quantities.moments import without_full_dates
from surefoot.quantities.numbers import possible_numbers
from surefoot.quantities.numerals import SCALE_EXPONENTS, SMALL_NUMBER_WORDS, to_digits
from surefoot.quantities.text import any_of, normalized
from surefoot.quantities.units import MINUTES, UNITS, Unit, compounds, convert
from surefoot.reliability.history import USER_WORDS, evidence_in
from surefoot.report_keeper.records.names import fold
from surefoot.report_keeper.records.units import METRIC_UNITS, any_unit

_MESSAGES = 10
_CHARACTERS = 100_000
_MOST_TO_ADD = 12
_NAME_PREFIX_CHARS = 5
_WHOLE_FROM = 500  # From here on, a conversion may be rounded to a whole number.

_SCALES = ("万", "千", "k", "w")
_SUFFIX = any_of((*METRIC_UNITS, *_SCALES))
_NUMBER = re.compile(rf"(?<!\d)(\d{{1,12}}(?:[.,]\d{{1,9}}){{0,4}}) ?(?:({_SUFFIX})(?![a-z了饭]))?")
_OTHER_UNIT = re.compile(
    r"(?<![\d.])(\d{1,9}(?:\.\d{1,9})?) ?(°? ?[cf]|(?:fl )?oz|ounces?|st|stone|ft|feet)(?![a-z])"
)
_SETS = re.compile(
    r"(?<![\d.])(\d{1,3}) ?(?:[x×*]|组\D{0,6}|(?:sets|rounds)\D{0,6}) ?(\d{1,4})(?!\.?\d)"
)
_IDIOMS = [
    (re.compile(pattern), digits)
    for pattern, digits in {
        r"\bquarter of an hour": "15 min ",
        r"\b(?:an?|one) (?=hour|mile|kilo|lit)|一(?=个?半?(?:小时|钟头)|公里)": "1 ",
        r"两(?=个半)|\ba couple(?: of)?\b": "2 ",
        r"[1一]刻钟": "15 min ",
        r"[3三]刻钟": "45 min ",
        r"(?<![\w.])\.(?=\d)": "0.",
        r"(?<!\d)(\d{1,9}) ?(?:个半|and a half )": r"\1.5 ",
        r"(?<!\d)(\d{1,9}) ?(hours?|miles?|小时|公里|公斤|斤) ?(?:半|and a half)": r"\1.5 \2",
        r"(?<!\d)(\d{1,9}) ?(公斤|斤|米)(\d\d?)(?![\d.])": r"\1.\3 \2",
        r"(?<![\d.])(\d{1,4})([万w千])(\d)(?![\d.千百])": r"\1.\3\2",
        r"(?<!\d)(\d{1,9}) ?(?:点|point) ?(\d)": r"\1.\2",
        r"半个?|\bhalf (?:an? |1 )?": "0.5 ",
        r"没|未|休息|\b(?:no|none|not|skipped|rest)\b|n't": " 0 ",
    }.items()
]
_ANOTHER = re.compile(r"\banother\b|\d \w* ?more\b(?! than)|\ba second\b|\+ ?\d|[又再]")
_IN_ALL = re.compile(r"total|in all|altogether|actually|[共改]|总计|其实")
_MEAL = re.compile(
    r"breakfast|lunch|dinner|supper|snack|dessert|[早午中晚][饭餐]|加餐|零食|夜宵|宵夜"
)
_WORD = re.compile(r"[a-z]+|\w")


class _Quantity(NamedTuple):
    value: Decimal
    unit: Unit | None


class StatedValues:
    """The quantities in the person's last few messages.

    The search errs toward finding a number, because a false alarm costs the person a model call.
    """

    def __init__(self, messages: Sequence[BaseMessage]) -> None:
        texts: list[str] = []
        for message in messages:
            if message.type == "human":
                texts.append("\n".join(evidence_in(message)))
            elif texts and USER_WORDS in message.response_metadata:
                texts[-1] += f"\n{message.response_metadata[USER_WORDS]}"
        texts = texts[-_MESSAGES:]
        self._each = [list(dict.fromkeys(_quantities(text[-_CHARACTERS:]))) for text in texts]
        latest = "".join(texts[-1:])[-_CHARACTERS:].lower()
        self._says_another = bool(_ANOTHER.search(latest)) and not _IN_ALL.search(latest)
        self._names_a_meal = bool(_MEAL.search(latest)) and not _IN_ALL.search(latest)
        self._latest = fold("".join(texts[-1:])[-_CHARACTERS:])

    def mentions(self, name: str) -> bool:
        """Tell whether the latest message has the start of the name, such as "medit"."""
        return fold(name)[:_NAME_PREFIX_CHARS] in self._latest

    def quotes(self, text: str) -> bool:
        """Tell whether a value with a unit, such as "12 st 8 lb", is in the latest message."""
        words = fold(text).lstrip("+")
        has_unit = re.search(r"[^\d.,]", words)
        return bool(has_unit and re.search(rf"(?<![\d.]){re.escape(words)}", self._latest))

    def says_another(self, value: Decimal, unit: Unit | None) -> bool:
        """Tell whether the latest message gives this amount as one more: "another 3 km", a meal."""
        amounts = _amounts_in(unit, self._each[-1]) if self._each else []
        is_food = self._names_a_meal and unit and unit.dimension in ("energy", "mass")
        return bool(self._says_another or is_food) and any(
            _close(value, amount) for amount in amounts
        )

    def states(self, value: Decimal, unit: Unit | None) -> bool:
        return any(
            _close(abs(value), one) for said in self._each for one in _amounts_in(unit, said)
        )

    def adds_up_to(self, value: Decimal, unit: Unit | None, so_far: Decimal) -> bool:
        """Tell whether up to three amounts in a message, with or without `so_far`, make `value`."""
        for said in self._each:
            amounts = _amounts_in(unit, said)[:_MOST_TO_ADD]
            sums = (
                sum(some, Decimal()) for n in (1, 2, 3) for some in combinations(amounts * 2, n)
            )
            if any(_close(value, total) or _close(value, so_far + total) for total in sums):
                return True
        return False


def _amounts_in(unit: Unit | None, quantities: list[_Quantity]) -> list[Decimal]:
    """Convert the quantities to `unit`, so that neither 143.6 斤 nor 143.6 km supports 143.6 kg."""
    amounts = []
    for value, said in quantities:
        if unit is None or said is None:
            amounts.append(value)
        elif said.dimension == unit.dimension:
            amounts.append(convert(value, said, unit))
    return amounts


def _close(value: Decimal, amount: Decimal) -> bool:
    """Compare the two, allowing for rounding if a conversion left a long fraction."""
    places = max(0 if value >= _WHOLE_FROM else 1, -int(value.as_tuple().exponent))
    is_long = amount != round(amount, 3)
    return value == amount or (is_long and abs(value - amount) <= Decimal(10) ** -places / 2)


def _quantities(original: str) -> Iterator[_Quantity]:
    # A Chinese full stop between digits may end a sentence or be a mistyped point, so we read it
    # both ways.
    stops = dict.fromkeys((original, original.replace("。", " ")))
    lower = without_full_dates(normalized("\n".join(stops)))
    text = idiomatic = to_digits(lower)
    for pattern, digits in _IDIOMS:
        idiomatic = pattern.sub(digits, idiomatic)
    for digits, word in _NUMBER.findall(f"{text}\n{idiomatic}"):
        unit = METRIC_UNITS.get(word)
        for value in possible_numbers(digits):
            yield _Quantity(value, unit)
            if word in _SCALES:
                yield _Quantity(value * 10 ** SCALE_EXPONENTS[word], None)
            elif word == "m":
                yield _Quantity(value, MINUTES)
    yield from (_Quantity(*duration) for duration in possible_durations(text))
    yield from (_Quantity(value, unit) for _, value, unit in compounds(text))
    for digits, word in _OTHER_UNIT.findall(text):
        meanings = [any_unit(word), *[UNITS["fluid_ounce"]] * word.startswith("o")]
        yield from (_Quantity(Decimal(digits), unit) for unit in meanings)
    yield from _intervals(text)
    yield from (_Quantity(Decimal(sets) * int(each), None) for sets, each in _SETS.findall(text))
    small = (SMALL_NUMBER_WORDS.get(word) for word in _WORD.findall(text))
    yield from (_Quantity(Decimal(value), None) for value in small if value is not None)


def _intervals(text: str) -> Iterator[_Quantity]:
    """Yield the gap from each time of day to the next, on both a 12-hour and a 24-hour clock."""
    times = [read_clock(match).minutes_into_day for match in CLOCK.finditer(text)]
    for start, end in pairwise(times):
        yield from (_Quantity(Decimal((end - start) % (60 * hours)), MINUTES) for hours in (12, 24))
