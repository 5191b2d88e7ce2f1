"""The one table of units: how each is spelled, and how it converts to others.

The sizes come from Pint. After adding a unit, run `python scripts/unit_sizes.py`.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from decimal import Decimal

from surefoot.quantities.sizes import SIZES, ZEROS
from surefoot.quantities.text import any_of, pattern

# The table maps each dimension to its units, by Pint's name for them. A unit's first spelling is
# its symbol. Spellings after a semicolon count only behind a number in running text: "60 mph"
# converts as miles do, but a metric named `speed_mph` is not a distance.
_TABLE = {
    "mass": {
        "kilogram": "kg, kgs, kilo, kilos, kilogram, kilograms, 公斤, 千克",
        "gram": "g, gram, grams, 克",
        "jin": "斤, jin, 市斤",
        "pound": "lb, lbs, pound, pounds, 磅",
        "milligram": "mg, 毫克",
        "tonne": "吨; tonne, tonnes",
        "ounce": "oz, ounce, ounces, 盎司",
        "stone": "stone",
    },
    "length": {
        "kilometer": "km, kms, kilometer, kilometers, kilometre, kilometres, 公里, 千米; kph",
        "meter": "m, meter, meters, metre, metres, 米",
        "centimeter": "cm, 厘米, 公分",
        "mile": "mi, mile, miles, 英里; mph",
        "inch": "inch, inches, 英寸; in",
        "millimeter": "mm, 毫米",
        "foot": "ft, foot, feet, 英尺",
        "yard": "yd, yard, yards",
    },
    "time": {
        "hour": "h, hr, hrs, hour, hours, 小时, 个小时, 钟头, 个钟头",
        "minute": "min, mins, minute, minutes, 分钟",
        "second": "s, sec, secs, second, seconds, 秒",
        "millisecond": "ms, 毫秒",
        "day": "day, days, 天; business day, business days, working day, working days, night, "
        "nights, 晚, 个工作日",
        "week": "week, weeks, 周, 星期, 个星期",
    },
    # Months differ in length, so they convert to years but not to days.
    "calendar": {"month": "month, months, 个月", "year": "year, years, 年; 岁, 周岁"},
    "volume": {
        "liter": "l, liter, liters, litre, litres, 升",
        "milliliter": "ml, 毫升",
        "gallon": "gal, gallon, gallons, 加仑",
        "fluid_ounce": "fl oz",
    },
    "energy": {
        "kilocalorie": "kcal, cal, calories, 千卡, 大卡, 卡路里, 卡",
        "kilojoule": "kj, 千焦",
    },
    "temperature": {
        "celsius": "°c, celsius, 摄氏度; ° c, °celsius, ° celsius, degrees c, degrees celsius, _c",
        "fahrenheit": "°f, fahrenheit, 华氏度; ° f, °fahrenheit, ° fahrenheit, degrees f, "
        "degrees fahrenheit, _f",
        "kelvin": "kelvin",
    },
    # No fixed factor converts the units from here on. Yuan and yen share a sign, so they are one.
    "money": {
        "dollar": "$, dollar, dollars, usd, cad, aud, hkd, 美元, 港元, 加元, 澳元",
        "euro": "€, euro, euros, eur, 欧元",
        "sterling": "£, gbp, 英镑",
        "yuan": "¥, yuan, yen, cny, rmb, jpy, 元, 日元, 人民币",
    },
    "unnamed currency": {"money": "cent, cents, 块"},
    "unnamed scale": {"degree": "°, degree, degrees, 度"},
    "share": {
        "percent": "pct, %, percent; per cent, percentage point, percentage points, 个百分点"
    },
    "data": {"bytes": "kb, mb, gb, tb, kib, mib, gib, tib"},
    "pulse": {"bpm": "bpm, 次/分"},
    "pressure": {"mmhg": "mmhg"},
    "rating": {"star": "star, stars"},
}
CONVERTIBLE = ("mass", "length", "time", "calendar", "volume", "energy", "temperature")


@dataclass(frozen=True, eq=False)
class Unit:
    name: str
    dimension: str
    spellings: tuple[str, ...]
    prose_spellings: tuple[str, ...]
    """These include `spellings`."""

    @property
    def symbol(self) -> str:
        return self.spellings[0]


def _unit(name: str, dimension: str, row: str) -> Unit:
    anywhere, in_prose = row.partition(";")[0], row.replace(";", ",")
    return Unit(name, dimension, tuple(anywhere.split(", ")), tuple(in_prose.split(", ")))


UNITS = {
    name: _unit(name, dimension, row)
    for dimension, rows in _TABLE.items()
    for name, row in rows.items()
}
BY_SPELLING = {spelling: unit for unit in UNITS.values() for spelling in unit.prose_spellings}
HOURS, MINUTES, SECONDS = UNITS["hour"], UNITS["minute"], UNITS["second"]

# "In" means inches in "70 in." and "70 in (177.8 cm)", but not in "70 in total".
_NOT_INCHES = r"in[-\ ](?![(=≈]|(?:tall|long|wide|high|deep|is|or|and)\b)"
UNIT_AFTER_NUMBER = pattern(rf"[-\ ]?(?!{_NOT_INCHES})({any_of(BY_SPELLING)})(?![a-z])")
_SMALLER = {
    "foot": "inch",
    "stone": "pound",
    "pound": "ounce",
    "hour": "minute",
    "minute": "second",
}
_COMPOUND = pattern(
    rf"""(\d(?<![\d.]\d)\d{{0,3}})\ ?({any_of(BY_SPELLING)}|st|')(?:,?\ and)?\ ?
    (\d\d?(?:\.\d\d?)?)\ ?({any_of(BY_SPELLING)}|")"""
)


def unit_at(text: str, position: int) -> Unit | None:
    """Read the unit, if any, behind a number that ends at `position` in lower-case text."""
    match = UNIT_AFTER_NUMBER.match(text, position)
    return BY_SPELLING[match[1]] if match else None


def compounds(text: str) -> Iterator[tuple[range, Decimal, Unit]]:
    """Find amounts in two units, such as "5 ft 10 in", and give each in the smaller one."""
    for match in _COMPOUND.finditer(text):
        large = BY_SPELLING.get(match[2]) or UNITS["foot" if match[2] == "'" else "stone"]
        if large.name in _SMALLER:
            small = UNITS[_SMALLER[large.name]]
            if match[4] in (*small.prose_spellings, small.symbol[0], '"'):
                total = convert(Decimal(match[1]), large, small) + Decimal(match[3])
                yield range(*match.span()), round(total, 6), small


def convert(value: Decimal, source: Unit, target: Unit) -> Decimal:
    """Convert between two units of one dimension, without rounding."""
    if source is target:
        return value
    offset = ZEROS.get(source.name, 0) - ZEROS.get(target.name, 0)
    return (value * SIZES[source.name] + offset) / SIZES[target.name]
