"""Deciding whether a figure that the evidence does not state was worked out from it."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import replace
from functools import cache
from itertools import chain

from surefoot.common.caching import cached_property
from surefoot.quantities.moments import TimeOfDay
from surefoot.quantities.text import pattern
from surefoot.quantities.units import UNITS, compounds
from surefoot.reliability.grounding import arithmetic
from surefoot.reliability.grounding.arithmetic import MAX_CHANCE_WHEN_CUED, Operation, explains
from surefoot.reliability.grounding.blocks import Block
from surefoot.reliability.grounding.conversions import Conversions
from surefoot.reliability.grounding.counts import (
    columns,
    enumeration_sizes,
    list_sizes,
    record_counts,
)
from surefoot.reliability.grounding.evidence import Evidence
from surefoot.reliability.grounding.figures import FLOAT_DIGITS, Figure, token_values
from surefoot.reliability.grounding.rates import implied_factors

MAX_POOLS = 6
MAX_OPERANDS = 20
MAX_STATED_OPERANDS = 12

_COUNTED = pattern(r"\*{0,2}(?:\ ?[^\W\d]|\ ?[^\x00-\x7f]|\))")
_IN_CENTS = pattern(r"(?<![a-z])cents\b")
_COUNTING = pattern(r"\b(?:how\ many|number\ of|count|total)\b | 几 | 多少[个条项人] | 数量")


class FigureDerivations:
    """Explains the figures of one answer as counts, conversions or results of arithmetic."""

    def __init__(self, answer: str, evidence: Evidence) -> None:
        self._answer = answer
        self._evidence = evidence
        self._results: dict[tuple[tuple[float, ...], Operation], list[float]] = {}
        self._conversions = Conversions(evidence)
        self._cued = cache(arithmetic.cued_operations)

    def explain(self, figure: Figure, sentence: str, operands: Sequence[Sequence[Figure]]) -> bool:
        """Tell whether the figure follows from known numbers.

        `operands` holds groups of the answer's supported figures, and the first group is those
        of this sentence.
        """
        if figure.significant_digits > FLOAT_DIGITS:
            return False
        if self._is_count(figure, sentence):
            return True
        if _restates(figure, chain(*operands)):
            return True
        stated = [tuple(float(f.value) for f in group[-MAX_STATED_OPERANDS:]) for group in operands]
        pools = [pool for pool in dict.fromkeys((*stated, *self._evidence_pools)) if pool]
        if self._conversions.explain(figure, pools) or self._is_compound(figure, sentence, pools):
            return True
        if self._is_rate_for_another_period(figure, sentence, pools):
            return True
        if (
            figure.unit == "money"
            and self._evidence.at_hand.find_all(_IN_CENTS)
            and self._evidence.has_number(*figure.bounds(100))
        ):
            return True
        in_sentence = self._cued(sentence)
        cued = in_sentence | self._cued(self._evidence.wording)
        attempts = arithmetic.plan(figure, cued)
        # Results are compared without their sign, so they would wrongly accept a flipped one.
        if any(-float(figure.value) in values for values in self._operands[1:]) and figure.value:
            cued = in_sentence & {arithmetic.differences, arithmetic.percentages}
            attempts = arithmetic.plan(figure, cued)[:1] if cued else []
        # A small round figure too often equals some total minus some part by chance.
        parts = set(chain(*stated)) if figure.significant_digits >= 3 else set()
        for operations, max_chance in attempts:
            if explains([self._aggregates(operations, parts)], figure, max_chance):
                return True
            for pool in pools:
                if explains([self._apply(op, pool) for op in operations], figure, max_chance):
                    return True
        return arithmetic.products in cued and self._is_multiple(figure, stated[0])

    def _is_rate_for_another_period(
        self, figure: Figure, sentence: str, pools: list[tuple[float, ...]]
    ) -> bool:
        # The unit of "14 hours" is no period that a rate is for.
        unit = UNITS.get(figure.unit)
        if unit and unit.dimension in ("time", "calendar"):
            sentence = sentence.replace(unit.name, "")
        wording = f"{sentence}\n{self._evidence.wording}"
        factors = implied_factors(wording, self._evidence.at_hand)
        results = (sorted(value * factor for value in pool for factor in factors) for pool in pools)
        return any(explains([values], figure, MAX_CHANCE_WHEN_CUED / 4) for values in results)

    def _is_compound(self, figure: Figure, sentence: str, pools: list[tuple[float, ...]]) -> bool:
        """Tell whether the figure is part of an amount such as "2 h 15 min" that is known whole."""
        for span, total, unit in compounds(sentence):
            if figure.start in span:
                whole = replace(figure, value=total, below=0.5, above=0.5, unit=unit.name, scale="")
                return (
                    self._evidence.has_number(*whole.bounds())
                    or self._evidence.has_moment(TimeOfDay(int(total)))
                    or self._conversions.explain(whole, pools)
                )
        return False

    def _is_multiple(self, figure: Figure, factors: tuple[float, ...]) -> bool:
        """Tell whether the figure is a number in its sentence times one in the evidence."""
        multiples = {a * b for a in factors for values in self._operands for b in values}
        return explains([sorted(multiples)], figure, MAX_CHANCE_WHEN_CUED / 2)

    def _is_count(self, figure: Figure, sentence: str) -> bool:
        if figure.unit not in ("", "day") or not figure.text.isdigit():
            return False
        if not (
            _COUNTED.match(sentence, figure.start + len(figure.text))
            or _COUNTING.search(sentence)
            or self._evidence.question.find_all(_COUNTING)
        ):
            return False
        count = int(figure.value)
        return count in self._counts or count in enumeration_sizes(sentence)

    def _apply(self, operation: Operation, pool: tuple[float, ...]) -> list[float]:
        if (pool, operation) not in self._results:
            self._results[pool, operation] = sorted(set(map(abs, operation(pool))))
        return self._results[pool, operation]

    def _aggregates(self, operations: set[Operation], parts: set[float]) -> list[float]:
        """Return the total and the mean of each column, and each total minus each of `parts`."""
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
        """Return the numbers of the question, and then those of each recent text."""
        return [_read_operands(b) for b in (self._evidence.question, *self._evidence.recent)]

    @cached_property
    def _columns(self) -> list[list[float]]:
        blocks = self._evidence.recent
        across = columns("\n".join(block.undated for block in blocks))
        within = [column for block in blocks for column in columns(block.undated)]
        return [*within, *across, *(values for values in self._operands[1:] if len(values) > 1)]

    @cached_property
    def _evidence_pools(self) -> list[tuple[float, ...]]:
        """Group the evidence's numbers into the small pools that an answer may have worked with.

        Each column is a pool. So are the question's numbers, alone and with those of the newest
        result, the newest two, and so on.
        """
        pools = [tuple(column) for column in self._columns]
        values: list[float] = []
        for operands in self._operands:
            values += operands
            pools.append(tuple(values))
        return [pool for pool in dict.fromkeys(pools) if len(pool) <= MAX_OPERANDS][-MAX_POOLS:]


def _restates(figure: Figure, supported: Iterable[Figure]) -> bool:
    """Tell whether the figure repeats a result from elsewhere in the answer, in its notation."""
    return figure.unit in [other.unit for other in supported if other.text == figure.text]


def _read_operands(block: Block) -> list[float]:
    """Return a text's numbers if they are few.

    0 and 1 are left out, because adding or multiplying by them would explain every near miss.
    """
    tokens = block.tokens if len(block.tokens) <= 2 * MAX_OPERANDS else []
    values = (value for token in tokens for value in token_values(token)[:1])
    return [value for value in values if value not in (0, 1) and math.isfinite(value)]
