"""Deciding whether the evidence states an amount, or the amount follows from those that it states.

A long thread holds hundreds of numbers, and some sum of them gives any amount. So we calculate
only with numbers that are plainly prices, quantities or percentages, and accept a result only
where it is unlikely to match by chance.
"""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from decimal import Decimal
from functools import cached_property
from itertools import chain, combinations, islice, product
from math import isfinite

from surefoot.quantities.numerals import to_digits
from surefoot.quantities.text import blank, pattern
from surefoot.reliability.grounding.arithmetic import differences, explains, sums
from surefoot.reliability.grounding.blocks import Block
from surefoot.reliability.grounding.figures import Figure, find_figures
from surefoot.reliability.grounding.identifiers import take_identifiers
from surefoot.reliability.grounding.links import take_links
from surefoot.reliability.sources.kinds import STREET, Value, role_of, words_of

MAX_CHANCE = 0.1
MAX_OPERANDS = 40
MAX_FACTORS = 6
MAX_READ_CHARS = 60_000

_FIELD = pattern(r"""([a-z_\u4e00-\u9fff]{1,40})["']?\ ?[:=]\ ?["']?$""")
_NOUN = pattern(
    r"""\ ?(?:x\b|[×个件人位晚张份])
    | \ (?:[a-z]{5,}\ )?(?!(?:was|has|towards|across|thanks)\b)(?:[a-z]+[^\Wsiu]s|people)\b"""
)
_ONE = pattern(r"\b(?:one|a)(?=\ (?:dollar|euro|buck)\b) | 一(?=元|块钱)")
_CURRENCY = pattern(r"\ ?(?:bucks|quid|cents?|pence|pesos|soles|rupees|francs|credits|[块元])")
_CENTS = pattern(r"\ ?(?:cents?|pence)\b")
_NAMED_BY = pattern(
    r"""\b(?:room|suite|apt|flight|account|invoice|booking|page|status|http|error|zip
    |version)\.?:?\ $"""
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
    others: list[float] = field(default_factory=list)
    columns: dict[str, list[float]] = field(default_factory=lambda: defaultdict(list))


class Amounts:
    """The evidence, for values that may be worked out from it."""

    def __init__(self, texts: Sequence[Block], arguments: Sequence[Value]) -> None:
        self._texts = texts[::-1]
        self._arguments = arguments
        self._results: dict[tuple[bool, float], list[list[float]]] = {}

    def has(self, value: Value) -> bool:
        amount, is_money = value.number, value.kind == "money"
        readings = [amount / 100, amount] if value.in_cents else [amount]
        if any(self._is_stated(reading, is_money=is_money) for reading in readings):
            return True
        # Tools count in cents without saying so. But 2000 for $20 may as well be a slip.
        unmarked = amount / 100 if amount.is_integer() else amount * 100
        has_cents = not amount.is_integer() or amount % 100
        if is_money and has_cents and round(unmarked, 2) in self._prices:
            return True
        return any(self._follows(reading, is_money=is_money) for reading in readings)

    def _is_stated(self, amount: float, *, is_money: bool) -> bool:
        if round(amount, 2) in (self._possible_money if is_money else self._all_numbers):
            return True
        # Only the ends of a very long text are read in advance.
        for block in self._texts:
            if len(block.text) > MAX_READ_CHARS:
                for text, start, end in islice(block.mentions(amount, amount), 50):
                    near = _read(Block(text[max(0, start - 50) : end + 30]))
                    if amount in (*near.prices, *near.bare) or not is_money:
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
        by_text = [n.prices if is_money else [*n.bare, *n.quantities, *n.others] for n in read]
        if is_money and not any(by_text):
            by_text = [n.bare for n in read]
        operands = _first(chain(*by_text), MAX_OPERANDS)
        own = [value.number for value in self._arguments if value.kind == "count"]
        counts = _first(chain(own, *(n.quantities for n in read)), MAX_FACTORS + 1)
        counts = [count for count in counts if count != 1]
        rates = _first(chain(*(n.percentages for n in read)), MAX_FACTORS)
        columns = [c for n in read for name, c in n.columns.items() if _adds_up(name, is_money)]
        totals = [*map(sum, columns), *chain(*map(_bill, read))] if is_money else map(sum, columns)
        totals = _first(totals, MAX_OPERANDS)

        yield totals
        for pool in (*islice(filter(None, by_text), MAX_FACTORS), operands):
            if len(pool) <= MAX_OPERANDS:
                yield chain(sums(pool), differences(pool))
        bases = [*operands, *totals]
        yield (price * count for price, count in product(operands, counts))
        parts = [(base, base * rate / 100) for base, rate in product(bases, rates)]
        yield (r for base, part in parts for r in _rounded(part, base - part, base + part))
        if any(_DIVIDED.search(block.text[:MAX_READ_CHARS]) for block in self._texts):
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
        return [_read(block) for block in self._texts]

    @cached_property
    def _prices(self) -> set[float]:
        return {round(price, 2) for numbers in self._numbers for price in numbers.prices}

    @cached_property
    def _possible_money(self) -> set[float]:
        return self._prices | {round(bare, 2) for n in self._numbers for bare in n.bare}

    @cached_property
    def _all_numbers(self) -> set[float]:
        rest = chain(*((*n.quantities, *n.percentages, *n.others) for n in self._numbers))
        shares = (rate / 100 for n in self._numbers for rate in n.percentages)
        return self._possible_money | {round(number, 2) for number in chain(rest, shares)}


def _read(block: Block) -> _Numbers:
    whole = block.text
    if len(whole) > MAX_READ_CHARS:
        whole = f"{whole[: MAX_READ_CHARS // 2]}\n{whole[-MAX_READ_CHARS // 2 :]}"
    numbers = _Numbers()
    numbers.percentages += (share for words, share in _SHARES.items() if words.search(whole))
    numbers.percentages += (
        float(f"{_digit(a)}{_digit(b)}") for a, b in _CHINESE_DISCOUNT.findall(whole)
    )
    numbers.quantities += [2] if _TWICE.search(whole) else []
    text = _SPOKEN_CENTS.sub(lambda m: f"${m[1]}.{m[2]:0>2}", _ONE.sub("1", to_digits(whole)))
    text = _SPOKEN_JIAO.sub(lambda m: f"¥{m[1]}.{_digit(m[2])}{_digit(m[3])}", text)
    text = STREET.sub(blank, take_identifiers(take_links(Block(text).undated)[1])[1])
    for figure in find_figures(text):
        if (number := abs(float(figure.value))) and isfinite(number):
            _file(number, figure, text, numbers)
    return numbers


def _file(number: float, figure: Figure, text: str, numbers: _Numbers) -> None:
    """Add a number to the list for what it measures."""
    before, end = text[max(0, figure.start - 48) : figure.start], figure.start + len(figure.text)
    name = found[1] if (found := _FIELD.search(before)) else ""
    role, words = role_of(name), words_of(name)
    if name:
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
    elif role in ("code", "phone", "postal", "option") or _NAMED_BY.search(before):
        numbers.others.append(number)
    elif figure.value.as_tuple().exponent == -2:
        numbers.prices.append(number)
    else:
        numbers.bare.append(number)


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


def _first(numbers: Iterable[float], most: int) -> list[float]:
    return list(islice(dict.fromkeys(numbers), most))


def _rounded(*amounts: float) -> Iterator[float]:
    """Yield each amount rounded both ways, since half of 46.25 is 23.12 or 23.13."""
    return (amount + nudge for amount in amounts for nudge in (-0.004, 0.004))


def _cents(amount: float) -> int:
    return round(amount * 100) if isfinite(amount * 100) else 0
