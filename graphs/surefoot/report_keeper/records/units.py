"""The units that a metric can be kept in."""

import re
import unicodedata
from decimal import Decimal

from surefoot.quantities import units
from surefoot.quantities.numbers import rounded_if_long
from surefoot.quantities.text import normalized
from surefoot.quantities.units import Unit

# Adding a unit here changes the meaning of stored names that end in it, such as `steps_day`.
_SYMBOLS = "kg g 斤 lb km m cm mi inch h min s l ml kcal kj pct bpm mmhg"
_OTHERS = "ounce stone milligram foot yard millimeter fluid_ounce gallon celsius fahrenheit"
METRIC_UNITS = {
    spelling: unit
    for unit in map(units.BY_SPELLING.__getitem__, _SYMBOLS.split())
    for spelling in unit.spellings
}
# These are read in values and can be a metric's unit, but are never split off its name.
_OTHER_UNITS = {
    spelling: unit
    for unit in map(units.UNITS.__getitem__, _OTHERS.split())
    for spelling in unit.spellings
} | {
    spelling: units.BY_SPELLING[same]
    for spelling, same in {"c": "°c", "f": "°f", "st": "stone", "floz": "fl oz"}.items()
}


def any_unit(text: str) -> Unit | None:
    spelling = re.sub(r"^(?:degrees?|deg|°) ?(?=[cf])", "", normalized(text))
    return METRIC_UNITS.get(spelling) or _OTHER_UNITS.get(spelling)


def find_unit(text: str) -> Unit | None:
    return METRIC_UNITS.get(unicodedata.normalize("NFKC", text).strip().lower())


def symbol_of(unit: Unit | None) -> str | None:
    return unit.symbol if unit else None


def convert(value: Decimal, source: Unit | None, target: Unit | None) -> Decimal:
    """Convert a value for storing. One without a unit is taken to be in `target` already."""
    if source is None or target is None or source is target:
        return value
    return rounded_if_long(units.convert(value, source, target))
