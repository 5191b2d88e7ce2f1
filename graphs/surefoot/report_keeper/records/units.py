"""Units of measure, and conversion within a dimension."""

import unicodedata
from dataclasses import dataclass
from decimal import ROUND_HALF_UP, Decimal


@dataclass(frozen=True, eq=False)
class Unit:
    symbol: str
    dimension: str
    size: Decimal


# For each dimension, a unit's size and its spellings. The first spelling is its symbol.
_TABLE = {
    "mass": {
        "1": "kg kgs kilo kilos kilogram kilograms 公斤 千克",
        "0.001": "g gram grams 克",
        "0.5": "斤 jin 市斤",
        "0.45359237": "lb lbs pound pounds 磅",
    },
    "length": {
        "1000": "km kms kilometer kilometers kilometre kilometres 公里 千米",
        "1": "m meter meters metre metres 米",
        "0.01": "cm 厘米 公分",
        "1609.344": "mi mile miles 英里",
        "0.0254": "inch inches 英寸",
    },
    "time": {
        "3600": "h hr hrs hour hours 小时 个小时 钟头 个钟头",
        "60": "min mins minute minutes 分钟",
        "1": "s sec secs second seconds 秒",
    },
    "volume": {"1000": "l liter liters litre litres 升", "1": "ml 毫升"},
    "energy": {"4.184": "kcal cal calories 千卡 大卡 卡路里 卡", "1": "kj 千焦"},
    "share": {"1": "pct % percent"},
    "pulse": {"1": "bpm 次/分"},
    "pressure": {"1": "mmhg"},
}


def _by_spelling() -> dict[str, Unit]:
    units: dict[str, Unit] = {}
    for dimension, sizes in _TABLE.items():
        for size, spellings in sizes.items():
            words = spellings.split()
            units |= dict.fromkeys(words, Unit(words[0], dimension, Decimal(size)))
    return units


UNITS = _by_spelling()
HOURS, MINUTES, KILOGRAMS, KILOMETRES = UNITS["h"], UNITS["min"], UNITS["kg"], UNITS["km"]


def find_unit(text: str) -> Unit | None:
    return UNITS.get(unicodedata.normalize("NFKC", text).strip().lower())


def convert(value: Decimal, source: Unit | None, target: Unit | None) -> Decimal:
    """Exact where four decimals hold the result. A bare number is taken to be in `target`."""
    if source is None or target is None or source is target:
        return value
    return tidy(value * source.size / target.size)


def tidy(value: Decimal) -> Decimal:
    """A quotient as it is if four decimals hold it, and otherwise `rounded`."""
    return value if value == round(value, 4) else rounded(value)


def rounded(value: Decimal) -> Decimal:
    """To two decimals, or below 1 to three digits, so that a small value does not become zero."""
    places = min(9, max(2, 2 - value.adjusted()))
    return value.quantize(Decimal(1).scaleb(-places), ROUND_HALF_UP)
