"""Deciding whether a figure was worked out from others, or only happens to match a result.

With enough operands, some operation gives any number. So we try only the operations that the
wording cues, as "in total" cues a sum. A match counts only if the results lie so far apart that
it is unlikely to be chance.
"""

import math
import re
from bisect import bisect_left, bisect_right
from collections.abc import Callable, Iterator, Sequence
from itertools import accumulate, combinations, permutations

from surefoot.quantities.text import pattern
from surefoot.reliability.grounding.figures import Figure

MAX_CHANCE_WHEN_CUED = 0.2
MAX_CHANCE_OTHERWISE = 0.01

Operation = Callable[[Sequence[float]], Iterator[float]]


def sums(values: Sequence[float]) -> Iterator[float]:
    """Yield the sum of any two values, and of any run of neighbours."""
    yield from (a + b for a, b in combinations(values, 2))
    for start in range(len(values) - 2):
        yield from list(accumulate(values[start:]))[2:]


def differences(values: Sequence[float]) -> Iterator[float]:
    return (abs(a - b) for a, b in combinations(values, 2))


def products(values: Sequence[float]) -> Iterator[float]:
    """Yield the product of any two values, and of all of them if there are three or four."""
    yield from (a * b for a, b in combinations(values, 2))
    if len(values) in (3, 4):
        yield math.prod(values)


def ratios(values: Sequence[float]) -> Iterator[float]:
    return (a / b for a, b in permutations(values, 2) if b)


def means(values: Sequence[float]) -> Iterator[float]:
    for start in range(len(values) - 1):
        totals = enumerate(accumulate(values[start:]), start=1)
        yield from (total / count for count, total in totals if count > 1)


def percentages(values: Sequence[float]) -> Iterator[float]:
    """Yield each value as a share of another, as a change from it, and as the rest of 100%."""
    for part, whole in permutations(values, 2):
        if whole:
            yield from (100 * part / whole, 100 * (part - whole) / whole)
    yield from (100 - value for value in values if 0 < value < 100)


def portions(values: Sequence[float]) -> Iterator[float]:
    """Yield a percentage of each value, and the value with that part taken off or added."""
    for value, percent in permutations(values, 2):
        if 0 < percent < 100:
            part = value * percent / 100
            yield from (part, value - part, value + part)


_ADDING = pattern(
    r"""\b(?:total\w*|sum|altogether|together|combined|in\ all|plus|adds?\ up|comes?\ to
      |owe|pay)\b
    | [\d\ ]\+\ ?\W?\d | [一总]共 | 共[^同享] | [总合累]计 | 总[额数和价量分时] | 加[上起]"""
)
_SUBTRACTING = pattern(
    r"""\b(?:differ\w*|minus|left|remain\w*|sav(?:e|es|ings?)|refund\w*|chang\w+
      |(?:in|de)creas\w+|rose|fell|grew|drop\w*|gain\w*|lost|gap|extra|apart|ago|years\ old)\b
    | \d\S{0,3}\ (?:[a-z]+\ )?(?:more|less|fewer|above|below|over|under|short|[a-z]+er\ than
      |(?:high|low|warm|cool|cold|cheap|old|long)er)\b
    | \b(?:up|down|[a-z]+er)\ by\b | \b(?:up|down)\ \W?\d | \d\ -\ \W?\d
    | [差剩涨跌省岁] | 增[加长] | 减[少去轻] | 下降 | 上升 | 提[高升] | [多少高低降][了出]
    | 比[^较，。]{1,12}[多少高低贵]"""
)
_MULTIPLYING = pattern(
    r"""\b(?:times|multipl\w+|product\ of|each|twice|double)\b | \bfor\ \d | [\d\ ][x×*]\ ?\W?\d
    | [乘每] | \d[个件人位晚张份]"""
)
_DIVIDING = pattern(
    r"""\b(?:per|each|ratio|divided|times|split|half)\b | [\d\ ][/÷]\ ?\W?\d | \dx\b
    | 除以 | [每倍均]"""
)
_AVERAGING = pattern(r"\b(?:average\w*|mean)\b | 均")
_SHARING = pattern(
    r"\b(?:share|percentage|proportion|rate|margin|out\ of)\b | %\ of\b | [占率] | 完成|目标"
)
_APPORTIONING = pattern(r"\b(?:discount\w*|off|tax|tip|interest)\b | %\ of\b | [折税] | 优惠")
_CUES: dict[re.Pattern[str], set[Operation]] = {
    _ADDING: {sums, products},
    _SUBTRACTING: {differences},
    _MULTIPLYING: {products},
    _DIVIDING: {ratios},
    _AVERAGING: {means, ratios},
    _SHARING: {percentages},
    _APPORTIONING: {portions},
}
_COMMON_OPERATIONS: set[Operation] = {sums, differences, products}


def cued_operations(text: str) -> set[Operation]:
    """Return the operations that the wording of lower-case text points to."""
    return set().union(*(ops for sign, ops in _CUES.items() if sign.search(text)))


def plan(figure: Figure, cued: set[Operation]) -> list[tuple[set[Operation], float]]:
    """List the sets of operations to try, each with the highest tolerable chance of a fluke."""
    if figure.unit == "percent":
        operations = {percentages} | (cued & {sums, differences, means})
        is_expected = cued or figure.significant_digits >= 3
        return [(operations, MAX_CHANCE_WHEN_CUED)] if is_expected else []
    operations = cued - {percentages}
    attempts = [(operations, MAX_CHANCE_WHEN_CUED)] if operations else []
    if figure.significant_digits >= 3:
        attempts.append((_COMMON_OPERATIONS, MAX_CHANCE_OTHERWISE))
    return attempts


def explains(results: Sequence[Sequence[float]], figure: Figure, max_chance: float) -> bool:
    """Tell whether the sorted `results` have the figure, and too few near it for a fluke."""
    low, high = figure.bounds(-1 if figure.value < 0 else 1)

    def count_within(reach: float) -> int:
        return sum(bisect_right(r, high + reach) - bisect_left(r, low - reach) for r in results)

    hits = count_within(0)
    if not hits:
        return False
    width = high - low
    reaches = (5 * width, max(5 * width, high / 2))
    return all((count_within(reach) - hits) * width <= max_chance * 2 * reach for reach in reaches)
