"""Deciding whether the evidence states an amount, or the amount follows from those that it states.

A long thread holds hundreds of numbers, and some sum of them gives any amount. So we calculate
only with numbers that are plainly prices, quantities or percentages, and accept a result only
where it is unlikely to match by chance.
"""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from decimal import Decimal
from itertools import chain, combinations, islice, product
from math import isfinite
from typing import TypeVar

from surefoot.common.caching import cached_property, remembered
from surefoot.common.computing import in_time, pieces
from surefoot.quantities.numerals import to_digits
from surefoot.quantities.sizes import SIZES
from surefoot.quantities.text import blank, pattern
from surefoot.quantities.units import BY_SPELLING, UNITS, Unit, convert
from surefoot.reliability.grounding.arithmetic import differences, explains, sums
from surefoot.reliability.grounding.blocks import Block
from surefoot.reliability.grounding.counts import record_counts
from surefoot.reliability.grounding.figures import Figure, find_figures
from surefoot.reliability.grounding.identifiers import take_identifiers
from surefoot.reliability.grounding.links import take_links
from surefoot.reliability.sources.kinds import SMALL_COUNT, STREET, Role, Value, role_of, words_of

T = TypeVar("T")

PLACES = 9
MAX_CHANCE = 0.1
MAX_OPERANDS = 40
MAX_FACTORS = 6
MAX_MEASURES = 200
MAX_MENTIONS = 20
MAX_READ_CHARS = 80_000
SHORT_TEXT_CHARS = 300

_FIELD = pattern(r"""(\b(?:[a-z]+\ )?[a-z_]++|[\u4e00-\u9fff]++)["']?\ ?[:=]\ ?["']?$""")
_NOUN = pattern(
    r"""\ ?(?:x\b|[×个件人位晚张份])
    | \ (?:[a-z]{5,}\ )?(?!(?:was|has|towards|across|thanks)\b)(?:[a-z]+[^\Wsiu]s|people)\b"""
)
_ONE = pattern(r"\b(?:one|a)(?=\ (?:dollar|euro|buck)\b) | 一(?=元|块钱)")
_DIGITS = pattern(r"\d+(?:,\d{3})*(?:\.\d+)?")
_MAY_BE_A_RATE = pattern(r"discount|tip|tax")
_PHONE = pattern(r"(?<![\d.])\d{3}[-.\ ]\d{3,4}[-.\ ]\d{4}\b")
_SPACED_THOUSANDS = pattern(r"(?<![\d.,])\d{1,3}(?:\ \d{3})+\b")
_ROW = pattern(r"(?m)^[^\s,]*(?:,[^\s,][^,\n]*)+$")
_NEXT_WORD = pattern(r"\ ?([a-z]+)")
_OUTER_FIELD = pattern(r"""([a-z_]{1,40})["']?:\ ?[\[{][^\[\]{}]*$""")
_IN_CENTS = pattern(r"\b(?:cents?|pence|minor|smallest)\b | 单位.?分")
_CURRENCY = pattern(r"\ ?(?:bucks|quid|cents?|pence|pesos|soles|rupees|francs|credits|[块元])")
_CENTS = pattern(r"\ ?(?:cents?|pence)\b")
_NAMED_BY = pattern(
    r"""\b(?:room|suite|apt|flight|account|invoice|booking|page|status|http|error|zip
    |version)\.?:?\ $ | [a-z]-$ | (?:订单|房间|账户|工单)号?\ ?$"""
)
_SHARES = {
    pattern(r"\b(?:half|halves)\b | 一半 | 对半 | 减半 | 平分"): 50.0,
    pattern(r"\b(?:a|1|one)[-\ ]third\b | 三分之一"): 100 / 3,
    pattern(r"\b(?:a|1|one)[-\ ]quarter\b | 四分之一"): 25.0,
}
_CHINESE_DISCOUNT = pattern(r"([1-9一二三四五六七八九])\.?([1-9一二三四五六七八九])?折")
_TWICE = pattern(r"\b(?:twice|double|both|two)\b | 两 | 双倍")
_DIVIDED = pattern(
    r"\b(?:split|divid\w+|evenly|equal(?:ly)?|share|instal+ments)\b | 平[分摊] | 均[分摊]"
)
_SPOKEN_CENTS = pattern(
    r"(\d+)(?:\ (?:dollars?|euros?|pounds?)\ (?:and\ )?(\d\d?)\ (?:cents?|pence)\b)"
)
_SPOKEN_JIAO = pattern(
    r"(\d+)[块元]([1-9一二三四五六七八九])(?:[毛角]([1-9一二三四五六七八九])?|(?![\d个件]))"
)


@dataclass
class _Numbers:
    """The numbers of one text, in order, by what they measure."""

    bare: list[float] = field(default_factory=list)
    prices: list[float] = field(default_factory=list)
    quantities: list[float] = field(default_factory=list)
    percentages: list[float] = field(default_factory=list)
    unknown: list[float] = field(default_factory=list)
    others: list[float] = field(default_factory=list)
    measures: list[tuple[float, str, Unit | None]] = field(default_factory=list)
    """These are numbers again, each with the word that says what it measures, and any unit."""
    sizes: set[int] = field(default_factory=set)
    """These are the lengths of the text's lists, such as that of a booking's passengers."""
    columns: dict[str, list[float]] = field(default_factory=lambda: defaultdict(list))


class Amounts:
    """The evidence, for values that may be worked out from it."""

    def __init__(self, texts: Sequence[Block], arguments: Sequence[Value]) -> None:
        # Reading is slow, so a long thread has only its newest and its shortest texts read whole.
        self._texts: list[str] = []
        self._unread: list[str] = []
        room = MAX_READ_CHARS
        for text in (block.text for block in reversed(texts)):
            fits = len(text) <= max(room, SHORT_TEXT_CHARS)
            (self._texts if fits else self._unread).append(text)
            room -= len(text) if fits else 0
        self._arguments = arguments
        self._results: dict[tuple[bool, float], list[list[float]]] = {}

    def has(self, value: Value) -> bool:
        amount, is_money = value.number, value.kind == "money"
        if _MAY_BE_A_RATE.search(value.name.lower()) and amount in self._rates:
            return True
        readings = _readings(value)
        if any(self._is_stated(reading, is_money=is_money) for reading in readings):
            return True
        if self._is_measured(value):
            return True
        # Tools count in cents without saying so. But 2000 for $20 may as well be a slip.
        unmarked = amount / 100 if amount.is_integer() else amount * 100
        has_cents = not amount.is_integer() or amount % 100
        if is_money and has_cents and round(unmarked, PLACES) in self._prices:
            return True
        return any(self._follows(reading, is_money=is_money) for reading in readings)

    def _is_stated(self, amount: float, *, is_money: bool) -> bool:
        """Most amounts are written in digits, and then only the texts that have those are read."""
        digits = _last_digits(amount)
        likely = map(_read, in_time(text for text in self._texts if digits in text))
        if any(amount in numbers.prices or amount in numbers.bare for numbers in likely):
            return True
        nearby = map(_read, self._unread_numbers.get(amount, [])[:MAX_MENTIONS])
        if any(amount in (*near.prices, *near.bare) or not is_money for near in nearby):
            return True
        return round(amount, PLACES) in (self._possible_money if is_money else self._all_numbers)

    def _is_measured(self, value: Value) -> bool:
        """Accept an `amount` of 450 for "450 points" if the call is about points, or converts."""
        amount = value.number
        about = {*words_of(value.about), *self._words_of_call}
        units = [BY_SPELLING[word] for word in about if len(word) > 1 and word in BY_SPELLING]
        places = len(value.text.partition(".")[2])
        for number, word, unit in self._measures:
            if number == amount and word in about:
                return True
            for target in units:
                if unit and unit.dimension == target.dimension and target.name in SIZES:
                    converted = float(convert(Decimal(number), unit, target))
                    if abs(converted - amount) <= 0.5 / 10**places:
                        return True
        return False

    def _follows(self, amount: float, *, is_money: bool) -> bool:
        """Tell whether some way of calculating gives the amount, and few others as round."""
        step = next((s for s in (10, 1) if amount % s == 0), 0.01)
        if (is_money, step) not in self._results:
            self._results[is_money, step] = [
                sorted({cents / 100 for r in results if (cents := _cents(r)) % _cents(step) == 0})
                for results in self._calculations(is_money=is_money)
            ]
        figure = Figure("", 0, Decimal(f"{amount:.2f}"), step / 2, step / 2, "", "")
        return any(explains([r], figure, MAX_CHANCE) for r in self._results[is_money, step])

    def _calculations(self, *, is_money: bool) -> Iterator[Iterable[float]]:
        """Yield the results of each way of calculating."""
        read = self._numbers
        by_text = [[*n.prices] if is_money else [*n.bare, *n.quantities, *n.others] for n in read]
        if is_money:
            # In "I paid $200 and used 50", only the first amount has a sign.
            has_signs = any(by_text)
            for pool, numbers, text in zip(by_text, read, self._texts, strict=True):
                if not has_signs or (pool and len(text) <= SHORT_TEXT_CHARS):
                    pool += numbers.bare
        operands = _first(chain(*by_text), MAX_OPERANDS)
        own = [value.number for value in self._arguments if value.kind == "count"]
        counts = _first(chain(own, *(n.quantities for n in read)), MAX_FACTORS + 1)
        counts = [count for count in counts if count != 1]
        rates = _first(chain(*(n.percentages for n in read)), MAX_FACTORS)
        columns = [c for n in read for name, c in n.columns.items() if _adds_up(name, is_money)]
        columns = [column for column in columns if len(column) > 1]
        totals = [*map(sum, columns), *chain(*map(_bill, read))] if is_money else map(sum, columns)
        totals = _first(totals, MAX_OPERANDS)

        yield totals
        for pool in (*islice(filter(None, by_text), MAX_FACTORS), operands):
            if len(pool) <= MAX_OPERANDS:
                yield chain(sums(pool), differences(pool))
        bases = [*operands, *totals]
        yield (price * count for price, count in product(operands, counts))
        sizes = {size for n in read for size in n.sizes if 1 < size <= SMALL_COUNT}
        yield (price * size for price, size in product(operands, sizes))
        parts = [(base, base * rate / 100) for base, rate in product(bases, rates)]
        yield (r for base, part in parts for r in _rounded(part, base - part, base + part))
        if any(map(_DIVIDED.search, self._texts)):
            yield (r for base, count in product(bases, counts) for r in _rounded(base / count))
        # One more step, such as a fee on top. It has too many results for a round amount.
        if len(operands) <= MAX_OPERANDS // 2:
            first = [
                *totals,
                *(a * b for a, b in product(operands, counts)),
                *(p for _, p in parts),
            ]
            yield chain(
                (abs(a + sign * b) for a, b, sign in product(first, operands, (1, -1))),
                (
                    abs(a - b) * count
                    for (a, b), count in product(combinations(operands, 2), counts)
                ),
                map(sum, combinations(operands, 3)),
            )

    @cached_property
    def _numbers(self) -> list[_Numbers]:
        return list(map(_read, in_time(self._texts)))

    @cached_property
    def _unread_numbers(self) -> dict[float, list[str]]:
        """Map the call's amounts to the words around them in the texts that were not read."""
        wanted = {r for value in self._arguments if value.is_amount for r in _readings(value)}
        digits = set(map(_last_digits, wanted))
        likely = (text for text in in_time(self._unread) if any(map(text.__contains__, digits)))
        places = defaultdict(list)
        for text in (piece for whole in likely for piece in pieces(whole)):
            for match in _DIGITS.finditer(text):
                if (number := float(match[0].replace(",", ""))) in wanted:
                    places[number].append(text[max(0, match.start() - 50) : match.end() + 30])
        return places

    @cached_property
    def _measures(self) -> list[tuple[float, str, Unit | None]]:
        return _first(chain(*(numbers.measures for numbers in self._numbers)), MAX_MEASURES)

    @cached_property
    def _words_of_call(self) -> set[str]:
        """Return the arguments that are one word, since one may be the unit of another."""
        return {v.text.lower().removesuffix("s") for v in self._arguments if v.text.isalpha()}

    @cached_property
    def _prices(self) -> set[float]:
        return {round(price, PLACES) for numbers in self._numbers for price in numbers.prices}

    @cached_property
    def _possible_money(self) -> set[float]:
        return self._prices | {round(bare, PLACES) for n in self._numbers for bare in n.bare}

    @cached_property
    def _all_numbers(self) -> set[float]:
        rest = chain(*((*n.quantities, *n.others) for n in self._numbers))
        return self._possible_money | self._rates | {round(number, PLACES) for number in rest}

    @cached_property
    def _rates(self) -> set[float]:
        rates = chain(*(numbers.percentages for numbers in self._numbers))
        return {round(form, PLACES) for rate in rates for form in (rate, rate / 100)}


def _last_digits(amount: float) -> str:
    """Return digits of its whole part that no separator divides, if a float holds them exactly."""
    return str(int(amount))[-3:] if amount < 1e15 else ""


def _readings(value: Value) -> list[float]:
    return [value.number / 100, value.number] if _IN_CENTS.search(value.about) else [value.number]


@remembered
def _read(whole: str) -> _Numbers:
    numbers = _Numbers(sizes=record_counts(whole) if whole.startswith(("{", "[")) else set())
    numbers.percentages += (share for words, share in _SHARES.items() if words.search(whole))
    numbers.percentages += (
        float(f"{_digit(a)}{_digit(b)}") for a, b in _CHINESE_DISCOUNT.findall(whole)
    )
    numbers.quantities += [2] if _TWICE.search(whole) else []
    text = _SPOKEN_CENTS.sub(lambda m: f"${m[1]}.{m[2]:0>2}", _ONE.sub("1", to_digits(whole)))
    text = _SPOKEN_JIAO.sub(lambda m: f"¥{m[1]}.{_digit(m[2])}{_digit(m[3])}", text)
    text = STREET.sub(
        blank, take_identifiers(take_links(Block(_PHONE.sub(blank, text)).undated)[1])[1]
    )
    if len(_ROW.findall(text)) > 1 and '":' not in text:  # In a CSV file, "7,40" is two numbers.
        text = _ROW.sub(lambda row: row[0].replace(",", " ; "), text)
    numbers.bare += (float(n.replace(" ", "")) for n in _SPACED_THOUSANDS.findall(text))
    for figure in in_time(find_figures(text)):
        if (number := abs(float(figure.value))) and isfinite(number):
            _file(number, figure, text, numbers)
    # Beside a "total", a whole number under a name that we do not know is likely no money.
    if any(role_of(name) == "money" for name in numbers.columns):
        numbers.others += numbers.unknown
    else:
        numbers.bare += numbers.unknown
    return numbers


def _file(number: float, figure: Figure, text: str, numbers: _Numbers) -> None:
    """Add a number to the list for what it measures."""
    before, end = text[max(0, figure.start - 48) : figure.start], figure.start + len(figure.text)
    name = found[1] if (found := _FIELD.search(before)) else ""
    role, words = role_of(name), words_of(name)
    # In {"prices": {"economy": 120}}, it is the outer name that says what 120 is.
    if role is None and (outer := _outer_role(text, figure.start)):
        role = outer
    elif name:
        numbers.columns[name].append(number)
    if figure.unit == "percent" or {"percent", "pct", "percentage", "rate"} & set(words[-1:]):
        is_fraction = number < 1 and figure.unit != "percent"
        numbers.percentages.append(number * 100 if is_fraction else number)
        numbers.prices += [number] if words[-1:] == ("rate",) and number >= 1 else []
    elif "cent" in words or _CENTS.match(text, end):
        numbers.prices += (number / 100, number)
    elif figure.unit == "money" or role == "money" or _CURRENCY.match(text, end):
        numbers.prices.append(number)
    elif role == "count" or figure.unit or (not name and _NOUN.match(text, end)):
        numbers.quantities.append(number)
        word = found[1].removesuffix("s") if (found := _NEXT_WORD.match(text, end)) else ""
        numbers.measures.append((number, word, UNITS.get(figure.unit)))
    elif role in ("code", "phone", "postal", "option") or _NAMED_BY.search(before):
        numbers.others.append(number)
    elif figure.value.as_tuple().exponent == -2:
        numbers.prices.append(number)
    elif words and figure.text.isdigit():
        numbers.unknown.append(number)
        numbers.measures.append((number, words[-1], None))
    else:
        numbers.bare.append(number)
        numbers.quantities += [number] if text.startswith(" of ", end) else []


def _outer_role(text: str, at: int) -> Role | None:
    """Return "money" or "count" for a number within a flat object of prices or of counts."""
    start = max(0, at - 120)
    opening = max(text.rfind("{", start, at), text.rfind("[", start, at))
    outer = _OUTER_FIELD.search(text, max(0, opening - 44), at) if opening > 0 else None
    return role if outer and (role := role_of(outer[1])) in ("money", "count") else None


def _digit(digit: str | None) -> int:
    return "一二三四五六七八九".find(digit) + 1 or int(digit) if digit else 0


def _adds_up(name: str, is_money: bool) -> bool:
    return role_of(name) in (("money", None) if is_money else ("count", None))


def _bill(numbers: _Numbers) -> Iterator[float]:
    """Yield the total of a text's prices, each times its quantity."""
    prices = [c for name, c in numbers.columns.items() if role_of(name) == "money"]
    counts = [c for name, c in numbers.columns.items() if role_of(name) == "count"]
    for each, many in product([*prices, numbers.prices], [*counts, numbers.quantities]):
        if len(each) == len(many):
            yield sum(a * b for a, b in zip(each, many, strict=True))


def _first(numbers: Iterable[T], most: int) -> list[T]:
    return list(islice(dict.fromkeys(numbers), most))


def _rounded(*amounts: float) -> Iterator[float]:
    """Yield each amount rounded both ways, since half of 46.25 is 23.12 or 23.13."""
    return (amount + nudge for amount in amounts for nudge in (-0.004, 0.004))


def _cents(amount: float) -> int:
    return round(amount * 100) if isfinite(amount * 100) else 0
