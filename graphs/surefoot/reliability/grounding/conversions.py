"""Deciding whether a figure is a known number in another unit, as 71.8 kg is 143.6 斤."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import replace
from decimal import Decimal

from surefoot.common.caching import cached_property
from surefoot.quantities.text import any_of, pattern
from surefoot.quantities.units import (
    BY_SPELLING,
    CONVERTIBLE,
    UNITS,
    Unit,
    compounds,
    convert,
    unit_at,
)
from surefoot.reliability.grounding.arithmetic import MAX_CHANCE_WHEN_CUED, explains
from surefoot.reliability.grounding.evidence import RECENT_CHARS, Evidence
from surefoot.reliability.grounding.figures import Figure, token_values

# People write "MB" for a power of 1,000 or of 1,024, so these units have no fixed size.
_BYTE_FACTORS = [base**-power for base in (1000.0, 1024.0) for power in (1, 2, 3)]
_REGIONAL = {"jin", "tonne", "ounce", "stone", "yard", "gallon", "fluid_ounce"}

_NUMBER = pattern(r"(?:(?<!\w)-)?\d(?<![\d.,]\d)\d{0,14}+(?:[.,]\d{1,15}+){0,4}+")
_KEY_UNITS = (s for u in UNITS.values() if u.dimension in CONVERTIBLE for s in u.spellings)
_KEY_ENDING = pattern(rf"""_({any_of(_KEY_UNITS)})["']?[:=]\ ?["']?$""")


class Conversions:
    """Explains the figures of one answer as conversions.

    A number that the evidence writes with a unit, as in "143.6 斤" or `"run_km": 5`, converts
    from that unit alone. A bare number may be in any unit of the figure's dimension.
    """

    def __init__(self, evidence: Evidence) -> None:
        self._evidence = evidence
        self._results: dict[tuple[tuple[float, ...], Unit, int], list[float]] = {}

    def explain(self, figure: Figure, pools: Sequence[tuple[float, ...]]) -> bool:
        """Each of the `pools` is a small group of known numbers, which is tried by itself."""
        if figure.scale == "m" and not figure.unit:  # "1.78m" may be metres instead of millions.
            value, below, above = figure.value.scaleb(-6), figure.below / 1e6, figure.above / 1e6
            figure = replace(figure, value=value, below=below, above=above, unit="meter")
        target = UNITS.get(figure.unit)
        if not target or target.dimension not in (*CONVERTIBLE, "data"):
            return False
        sign = -1 if figure.value < 0 else 1
        candidates = (self._converted(pool, target, sign) for pool in (*pools, self._with_units))
        return any(explains([c], figure, MAX_CHANCE_WHEN_CUED / 2) for c in candidates if c)

    def _converted(self, pool: tuple[float, ...], target: Unit, sign: int) -> list[float]:
        if (key := (pool, target, sign)) not in self._results:
            self._results[key] = sorted(sign * r for v in pool for r in self._as(target, v))
        return self._results[key]

    def _as(self, target: Unit, value: float) -> list[float]:
        if target.dimension == "data":
            return [value * factor for factor in _BYTE_FACTORS]
        return [
            float(convert(Decimal(repr(value)), source, target))
            for source in self._units_of(value)
            if source is not target and source.dimension == target.dimension
        ]

    def _units_of(self, value: float) -> Iterable[Unit]:
        written = self._written_units.get(value, {None})
        return self._guesses if None in written else filter(None, written)

    @cached_property
    def _guesses(self) -> list[Unit]:
        """A bare number is not taken for a regional unit that the evidence never mentions."""
        mentions = self._evidence.contains
        return [
            unit for unit in UNITS.values() if unit.name not in _REGIONAL or mentions(unit.symbol)
        ]

    @cached_property
    def _written_units(self) -> dict[float, set[Unit | None]]:
        """Map each recent number to the units that it is written with. `None` is a bare mention."""
        found: dict[float, set[Unit | None]] = defaultdict(set)
        for block in (self._evidence.question, *self._evidence.recent):
            text = block.undated[:RECENT_CHARS]
            for number in _NUMBER.finditer(text):
                key = _KEY_ENDING.search(text, max(0, number.start() - 16), number.start())
                unit = unit_at(text, number.end()) or (BY_SPELLING[key[1]] if key else None)
                for value in token_values(number[0])[:1]:
                    found[value].add(unit if unit and unit.dimension in CONVERTIBLE else None)
            for _, total, unit in compounds(text):
                found[float(total)].add(unit)
        return found

    @cached_property
    def _with_units(self) -> tuple[float, ...]:
        """List the numbers that always have a unit. They count even in a long text."""
        return tuple(value for value, units in self._written_units.items() if None not in units)
