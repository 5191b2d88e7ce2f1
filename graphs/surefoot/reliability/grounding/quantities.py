"""Deciding whether a figure is supported: stated in the evidence, or worked out from it."""

import math
from collections.abc import Iterator, Sequence
from decimal import Decimal
from functools import cache, cached_property
from itertools import chain

from surefoot.quantities.moments import Day
from surefoot.quantities.text import pattern
from surefoot.reliability.grounding import arithmetic
from surefoot.reliability.grounding.arithmetic import MAX_LUCK_WHEN_ANNOUNCED, Operation, explains
from surefoot.reliability.grounding.blocks import Block
from surefoot.reliability.grounding.conversions import Conversions
from surefoot.reliability.grounding.evidence import Evidence
from surefoot.reliability.grounding.figures import FLOAT_DIGITS, Figure, token_values
from surefoot.reliability.grounding.tallies import (
    columns,
    enumeration_sizes,
    list_sizes,
    record_counts,
)

MAX_POOLS = 6
MAX_OPERANDS = 20
MAX_STATED_OPERANDS = 12

_DECLINE = pattern(
    r"""\b(?:f[ae]ll|drop|down|de(?:creas|clin|ficit|bit)|los[ets]|below|less|lower|minus|negative
    |reduc|shr[aiu]nk|owe|overdr|behind|west|south|refund|discount|differen
    |(?:light|few|cheap|slow|fast|short|small|cold|cool|earli)er)
    | [降跌减亏少低负欠轻瘦掉短差] | 零下"""
)
_ORDINAL = pattern(r"(?:st|nd|rd|th)\b | \ ?[日号]")
_MONTH_AND_DAY = pattern(r"\b(\d\d?)[-/](\d\d?)\b")
_COUNTED = pattern(r"\*{0,2}(?:\ ?[^\W\d]|\ ?[^\x00-\x7f]|\))")
_COUNTING = pattern(r"\b(?:how\ many|number\ of|count|total)\b | 几 | 多少[个条项人] | 数量")


def is_stated(figure: Figure, sentence: str, evidence: Evidence) -> bool:
    """Whether the evidence has the figure, in any notation and perhaps less rounded."""
    if figure.significant_digits > FLOAT_DIGITS:
        return any(
            -Decimal(figure.below) <= value - figure.value <= Decimal(figure.above)
            for block in evidence
            for value in block.long_numbers
        )
    ranges = [figure.bounds(factor) for factor in _notations(figure)]
    days = set(_as_date_part(figure, sentence))
    if any(
        any(block.has_number(*ends) for ends in ranges) or (days and days & block.outlines)
        for block in evidence
    ):
        return True
    # A table "in millions" has the bare number.
    if len(figure.scale) > 2 or not figure.scale.isascii():
        bare = figure.bounds(10.0**-figure.exponent)
        if evidence.has_phrase(figure.scale) and evidence.has_number(*bare):
            return True
    return evidence.has_number(*figure.bounds(-1)) and _sign_is_in_words(figure, sentence, evidence)


def _notations(figure: Figure) -> Iterator[float]:
    yield 1
    if figure.unit == "percent":
        yield 0.01
    elif figure.scale in ("m", "b") and figure.unit != "money":  # Metres and bytes, perhaps.
        yield 10.0**-figure.exponent


def _as_date_part(figure: Figure, sentence: str) -> Iterator[Day]:
    """The dates that the figure may belong to: "2026", "the 25th", "12/25"."""
    if not figure.text.isdigit():
        return
    is_decade = sentence.startswith("0s", figure.start + 3)  # "The 1990s" are not seconds.
    if len(figure.text) == 4 and (figure.unit in ("", "year") or is_decade):
        yield Day(int(figure.value), 0, 0)
    if _ORDINAL.match(sentence, figure.start + len(figure.text)):
        yield Day(0, 0, int(figure.value))
    for pair in _MONTH_AND_DAY.finditer(sentence, max(0, figure.start - 4), figure.start + 6):
        if figure.start in (pair.start(1), pair.start(2)):
            first, second = map(int, pair.groups())
            yield from (Day(0, first, second), Day(0, second, first))


def _sign_is_in_words(figure: Figure, sentence: str, evidence: Evidence) -> bool:
    """Whether "fell by 3" on one side can account for -3 on the other."""
    if figure.value < 0:
        return figure.unit == "money" or any(_DECLINE.search(b.text) for b in evidence.recent)
    is_payment = figure.unit == "money" and not any(w in sentence for w in ("balance", "余额"))
    return is_payment or _DECLINE.search(sentence) is not None


class Derivations:
    """Explains the figures of one answer as counts, conversions or results of arithmetic."""

    def __init__(self, answer: str, evidence: Evidence) -> None:
        self._answer = answer
        self._evidence = evidence
        self._results: dict[tuple[tuple[float, ...], Operation], list[float]] = {}
        self._conversions = Conversions(evidence)
        self._announced = cache(arithmetic.announced_operations)

    def explain(self, figure: Figure, sentence: str, operands: Sequence[Sequence[Figure]]) -> bool:
        """`operands` are groups of the answer's supported figures, first those of this sentence."""
        if figure.significant_digits > FLOAT_DIGITS:
            return False
        if self._is_count(figure, sentence):
            return True
        if any(_restates(figure, other) for group in operands for other in group):
            return True
        stated = [tuple(float(f.value) for f in group[-MAX_STATED_OPERANDS:]) for group in operands]
        pools = [pool for pool in dict.fromkeys((*stated, *self._evidence_pools)) if pool]
        if self._conversions.explain(figure, pools):
            return True
        worded = self._announced(sentence)
        announced = worded | self._announced(self._evidence.question.text)
        attempts = arithmetic.plan(figure, announced)
        # Results are compared without their sign, so they would excuse one that was flipped.
        if any(-float(figure.value) in values for values in self._operands[1:]) and figure.value:
            announced = worded & {arithmetic.differences, arithmetic.percentages}
            attempts = arithmetic.plan(figure, announced)[:1] if announced else []
        # A small round figure is what something leaves of some total far too often.
        parts = set(chain(*stated)) if figure.significant_digits >= 3 else set()
        for operations, max_luck in attempts:
            if explains([self._aggregates(operations, parts)], figure, max_luck):
                return True
            for pool in pools:
                if explains([self._apply(op, pool) for op in operations], figure, max_luck):
                    return True
        return arithmetic.products in announced and self._is_multiple(figure, stated[0])

    def _is_multiple(self, figure: Figure, factors: tuple[float, ...]) -> bool:
        """Whether it is a number of its own sentence times one of the evidence: "$60 for 3"."""
        multiples = {a * b for a in factors for values in self._operands for b in values}
        return explains([sorted(multiples)], figure, MAX_LUCK_WHEN_ANNOUNCED / 2)

    def _is_count(self, figure: Figure, sentence: str) -> bool:
        if figure.unit not in ("", "day") or not figure.text.isdigit():
            return False
        if not (
            _COUNTED.match(sentence, figure.start + len(figure.text))
            or _COUNTING.search(sentence)
            or _COUNTING.search(self._evidence.question.text)
        ):
            return False
        count = int(figure.value)
        return count in self._counts or count in enumeration_sizes(sentence)

    def _apply(self, operation: Operation, pool: tuple[float, ...]) -> list[float]:
        if (pool, operation) not in self._results:
            self._results[pool, operation] = sorted(set(map(abs, operation(pool))))
        return self._results[pool, operation]

    def _aggregates(self, operations: set[Operation], parts: set[float]) -> list[float]:
        """The total and mean of each column, and what each part leaves of a total."""
        totals = [(abs(sum(column)), len(column)) for column in self._columns]
        results = [total for total, _ in totals if arithmetic.sums in operations]
        results += [total / size for total, size in totals if arithmetic.means in operations]
        if arithmetic.differences in operations:
            results += {total - part for total, _ in totals for part in parts}
        return sorted(results)

    @cached_property
    def _counts(self) -> set[int]:
        in_results = (record_counts(block.text) for block in self._evidence.recent)
        return list_sizes(self._answer).union(*in_results)

    @cached_property
    def _operands(self) -> list[list[float]]:
        """Those of the question, then those of each recent text."""
        return [_read_operands(b) for b in (self._evidence.question, *self._evidence.recent)]

    @cached_property
    def _columns(self) -> list[list[float]]:
        blocks = self._evidence.recent
        across = columns("\n".join(block.undated for block in blocks))
        within = [column for block in blocks for column in columns(block.undated)]
        return [*within, *across, *(values for values in self._operands[1:] if len(values) > 1)]

    @cached_property
    def _evidence_pools(self) -> list[tuple[float, ...]]:
        """The question's numbers with those of ever more results, and each column by itself."""
        pools = [tuple(column) for column in self._columns]
        values: list[float] = []
        for operands in self._operands:
            values += operands
            pools.append(tuple(values))
        return [pool for pool in dict.fromkeys(pools) if len(pool) <= MAX_OPERANDS][-MAX_POOLS:]


def _restates(figure: Figure, supported: Figure) -> bool:
    """Whether it repeats a result from elsewhere in the answer, in the same notation."""
    return (figure.text, figure.unit) == (supported.text, supported.unit)


def _read_operands(block: Block) -> list[float]:
    """A text's numbers if they are few, but for a stray 1: it would excuse every near miss."""
    tokens = block.tokens if len(block.tokens) <= 2 * MAX_OPERANDS else []
    values = (value for token in tokens for value in token_values(token)[:1])
    return [value for value in values if value not in (0, 1) and math.isfinite(value)]
