"""Deciding whether a figure was worked out from others, or only happens to match a result.

Enough operands explain any number. So the operations tried are those that the wording points to,
and a match counts only where results lie too far apart for it to be luck.
"""

from bisect import bisect_left, bisect_right
from collections.abc import Callable, Iterator, Sequence
from itertools import accumulate, combinations, permutations

from surefoot.reliability.grounding.figures import Figure
from surefoot.reliability.grounding.text import pattern

MAX_LUCK_WHEN_ANNOUNCED = 0.2
MAX_LUCK_OTHERWISE = 0.01

Operation = Callable[[Sequence[float]], Iterator[float]]


def sums(values: Sequence[float]) -> Iterator[float]:
    """Of any two values, and of any run of neighbours."""
    yield from (a + b for a, b in combinations(values, 2))
    for start in range(len(values) - 2):
        yield from list(accumulate(values[start:]))[2:]


def differences(values: Sequence[float]) -> Iterator[float]:
    return (abs(a - b) for a, b in combinations(values, 2))


def products(values: Sequence[float]) -> Iterator[float]:
    return (a * b for a, b in combinations(values, 2))


def ratios(values: Sequence[float]) -> Iterator[float]:
    return (a / b for a, b in permutations(values, 2) if b)


def means(values: Sequence[float]) -> Iterator[float]:
    for start in range(len(values) - 1):
        totals = enumerate(accumulate(values[start:]), start=1)
        yield from (total / count for count, total in totals if count > 1)


def percentages(values: Sequence[float]) -> Iterator[float]:
    """Shares, changes, and what is left of the whole."""
    for part, whole in permutations(values, 2):
        if whole:
            yield from (100 * part / whole, 100 * (part - whole) / whole)
    yield from (100 - value for value in values if 0 < value < 100)


def portions(values: Sequence[float]) -> Iterator[float]:
    """A percentage of a value, and the value with that taken off or added."""
    for value, percent in permutations(values, 2):
        if 0 < percent < 100:
            part = value * percent / 100
            yield from (part, value - part, value + part)


_SIGNS: list[tuple[str, tuple[Operation, ...]]] = [
    (
        r"""\b(?:total\w*|sum|altogether|together|combined|in\ all|plus|add\w*|comes?\ to)\b
        | \d\ ?\+\ ?\W?\d | [共总合加]|累计""",
        (sums, products),
    ),
    (
        r"""\b(?:differ\w*|more|less|fewer|\w+er\ than|(?:high|low|warm|cool|cold|cheap|old)er|minus
        |left|remain\w*|sav\w+|refund\w*|chang\w+|(?:in|de)creas\w+|rose|fell|grew|drop\w*|gain\w*
        |gap|extra|apart|ago|old|(?:up|down)(?=\ \W?\d|\ by))\b
        | \d\ -\ \W?\d | [差比剩余增减涨跌降省]|[多少高低]了|岁""",
        (differences,),
    ),
    (
        r"\b(?:times|multipl\w+|product|each|twice|double)\b | \d\ ?[x×*]\ ?\W?\d | \bfor\ \d | [乘每] | \d[个件人位晚张份]",
        (products,),
    ),
    (
        r"\b(?:per|each|ratio|divided|times|split|half)\b | \d\ ?[/÷x]\ ?\W?\d | [除每倍均]",
        (ratios,),
    ),
    (r"\b(?:share|percentage|proportion|rate|of)\b | [占率] | 完成|目标", (percentages,)),
    (r"\b(?:average\w*|mean)\b | 均", (means, ratios)),
    (r"\b(?:discount\w*|off|tax|tip|interest)\b | %\ of\b | [折税] | 优惠", (portions,)),
]
_ANNOUNCEMENTS = [(pattern(sign), operations) for sign, operations in _SIGNS]
_ROUTINE: set[Operation] = {sums, differences, products}


def announced_operations(text: str) -> set[Operation]:
    """The operations that the wording of lower-case text points to."""
    return {op for sign, operations in _ANNOUNCEMENTS if sign.search(text) for op in operations}


def plan(figure: Figure, announced: set[Operation]) -> list[tuple[set[Operation], float]]:
    """The sets of operations to try for a figure, each with the chance of luck that it may run."""
    if figure.unit == "percent":
        operations = {percentages} | (announced & {sums, differences, means})
        is_expected = announced or figure.significant_digits >= 3
        return [(operations, MAX_LUCK_WHEN_ANNOUNCED)] if is_expected else []
    attempts = [(announced - {percentages}, MAX_LUCK_WHEN_ANNOUNCED)]
    if figure.significant_digits >= 3 or figure.unit == "money":
        attempts.append((_ROUTINE, MAX_LUCK_OTHERWISE))
    return attempts


def explains(results: Sequence[Sequence[float]], figure: Figure, max_luck: float) -> bool:
    """Whether the sorted lists have the figure, and too few other results near it for luck."""
    low, high = figure.bounds(-1 if figure.value < 0 else 1)

    def count_within(reach: float) -> int:
        return sum(bisect_right(r, high + reach) - bisect_left(r, low - reach) for r in results)

    hits = count_within(0)
    if not hits:
        return False
    width = high - low
    reaches = (5 * width, max(5 * width, high / 2))
    return all((count_within(reach) - hits) * width <= max_luck * 2 * reach for reach in reaches)
