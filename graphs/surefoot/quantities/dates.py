"""The names of months and weekdays, and reading a text that is one date, such as a CSV cell."""

import re
from contextlib import suppress
from datetime import date
from typing import Literal, get_args

from surefoot.quantities.clock import CHINESE_MERIDIEMS, CLOCK
from surefoot.quantities.text import any_of, normalized

DateOrder = Literal["ymd", "dmy", "mdy"]
ORDERS: tuple[DateOrder, ...] = get_args(DateOrder)

YEARS = range(1900, 2200)
_MONTHS = (
    *("january", "february", "march", "april", "may", "june", "july"),
    *("august", "september", "october", "november", "december"),
)
MONTH_NUMBERS = {name[:3]: number for number, name in enumerate(_MONTHS, start=1)}
MONTH_WORDS = (*_MONTHS, "sept", *MONTH_NUMBERS)
WEEKDAYS = ("monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday")
SHORT_WEEKDAYS = tuple(name[:3] for name in WEEKDAYS)
CHINESE_WEEKDAY = r"(?:周|星期|礼拜)([一二三四五六日天])"

_BEFORE_TIME = re.compile(rf"t?{any_of(CHINESE_MERIDIEMS)}? ?$")
_DECORATION = re.compile(
    rf"\b{any_of(SHORT_WEEKDAYS)}[a-z]*|{CHINESE_WEEKDAY}|(?<=\d)(st|nd|rd|th)\b|[\[\]()']"
)
_NUMERIC = re.compile(r"(\d{1,4}) ?([-/._ 年]) ?(\d{1,2}) ?[-/._ 月] ?(\d{1,4}) ?[日号]?")
_COMPACT = re.compile(r"(\d{4})(\d\d)(\d\d)")
_MONTH = re.compile(rf"({'|'.join(MONTH_NUMBERS)})[a-z]*")


def date_readings(text: str) -> dict[DateOrder, date]:
    """Return the date that `text` means in each order of its parts, where that date exists.

    "03/04/2026" differs between `dmy` and `mdy`. Most texts mean the same in every order.
    """
    written = normalized(text[:80])
    if time := CLOCK.search(written):
        written = _BEFORE_TIME.sub("", written[: time.start()])
    written = _DECORATION.sub("", written).strip(" ,.")
    if match := _COMPACT.fullmatch(written):
        return _existing(dict.fromkeys(ORDERS, match.groups()))
    if match := _NUMERIC.fullmatch(written):
        first, separator, second, third = match.groups()
        if len(first) == 4 or separator == "年":
            return _existing(dict.fromkeys(ORDERS, (first, second, third)))
        readings: dict[DateOrder, tuple[str, ...]] = {
            "dmy": (third, second, first),
            "mdy": (third, first, second),
        }
        if len(third) == 2 and separator != ".":
            readings["ymd"] = (first, second, third)
        return _existing(readings)
    month, numbers = _MONTH.search(written), re.findall(r"\d+", written)
    if month and len(numbers) == 2:
        day, year = sorted(numbers, key=len)
        return _existing(dict.fromkeys(ORDERS, (year, str(MONTH_NUMBERS[month[1]]), day)))
    return {}


def _existing(readings: dict[DateOrder, tuple[str, ...]]) -> dict[DateOrder, date]:
    dates = {}
    for order, (year, month, day) in readings.items():
        with suppress(ValueError, OverflowError):
            number = int(year) + (0 if len(year) != 2 else 2000 if int(year) < 69 else 1900)
            if number in YEARS:
                dates[order] = date(number, int(month), int(day))
    return dates
