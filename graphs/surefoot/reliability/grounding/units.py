"""The units that a figure can carry, and the conversions between them."""

from collections.abc import Iterable

from surefoot.reliability.grounding.text import pattern

_SPELLINGS = {
    "percent": r"% | per\ ?cent(?:age\ points?)? | 个百分点",
    "money": r"dollars? | euros? | yuan | yen | cents? | usd | eur | gbp | cny | rmb | [€$£] "
    r"| [美欧日港]?元 | 块 | 英镑",
    "fahrenheit": r"(?:°\ ?|degrees\ )f(?:ahrenheit)? | 华氏度",
    "celsius": r"(?:°\ ?|degrees\ )c(?:elsius)? | 摄氏度",
    "degree": r"° | degrees? | 度",
    "second": r"sec(?:ond)?s? | 秒",
    "minute": r"min(?:ute)?s? | 分钟",
    "hour": r"h(?:ou)?rs? | h | 个?小时",
    "day": r"(?:business\ |working\ )?days? | nights? | [天晚] | 个工作日",
    "week": r"weeks? | 周(?!岁) | 个?星期",
    "month": r"months? | 个月",
    "year": r"years? | 年 | 周?岁",
    "kilometre": r"km | kph | kilomet(?:er|re)s? | 公里 | 千米",
    "mile": r"miles? | mph | 英里",
    "metre": r"met(?:er|re)s? | 米",
    "foot": r"feet | foot | ft | 英尺",
    "kilogram": r"kg | kilo(?:gram)?s? | 公斤 | 千克",
    "pound": r"lbs? | pounds? | 磅",
    "bytes": r"[kmgt]i?b",
    "other": r"[cm]m | m?g | ml | grams? | inch(?:es)? | lit(?:er|re)s? | stars? "
    r"| [厘毫]米 | [克斤吨升]",
}
UNIT = pattern(
    rf"[-\ ]?(?:{'|'.join(f'(?P<{unit}>{words})' for unit, words in _SPELLINGS.items())})(?![a-z])"
)

MINUTES = {"second": 1 / 60, "minute": 1, "hour": 60, "day": 1440, "week": 10080}

# What a value in some other unit is multiplied by to give this one.
_FACTORS = {
    "second": (60, 1e-3),
    "minute": (60, 1 / 60),
    "hour": (24, 1 / 60, 1 / 3600),
    "day": (7, 1 / 24),
    "week": (1 / 7,),
    "month": (12,),
    "year": (1 / 12,),
    "kilometre": (1.609344, 1e-3),
    "mile": (1 / 1.609344,),
    "metre": (0.3048, 1e3),
    "foot": (1 / 0.3048,),
    "kilogram": (0.45359237, 1e-3),
    "pound": (1 / 0.45359237,),
    "bytes": tuple(base**-power for base in (1000.0, 1024.0) for power in (1, 2, 3)),
}


def convert(values: Iterable[float], unit: str) -> list[float]:
    """What the values come to in the unit, from each unit that they may have been in."""
    if unit == "fahrenheit":
        return [value * 1.8 + 32 for value in values]
    if unit == "celsius":
        return [celsius for value in values for celsius in ((value - 32) / 1.8, value - 273.15)]
    return [value * factor for value in values for factor in _FACTORS.get(unit, ())]
