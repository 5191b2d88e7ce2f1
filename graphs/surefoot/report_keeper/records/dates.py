"""Reading a date as people write it."""

import re
from contextlib import suppress
from datetime import date
from typing import Literal, get_args

from surefoot.report_keeper.records.limits import RecordError, quoted
from surefoot.report_keeper.records.values import normalized

DateOrder = Literal["ymd", "dmy", "mdy"]
ORDERS: tuple[DateOrder, ...] = get_args(DateOrder)

TIME = re.compile(r"(上午|下午)? ?(?<!\d)(\d{1,2}):(\d\d)(?::(\d\d))?(?:\.\d+)? ?([ap]m)?")

_YEARS = range(1900, 2200)
_MONTHS = ("jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec")
_NOISE = re.compile(
    rf"t?{TIME.pattern}.*|\b(mon|tue|wed|thu|fri|sat|sun)[a-z]*|(星期|周)[一二三四五六日天]"
    r"|(?<=\d)(st|nd|rd|th)\b|[\[\]()']"
)
_NUMERIC = re.compile(r"(\d{1,4}) ?([-/._ 年]) ?(\d{1,2}) ?[-/._ 月] ?(\d{1,4}) ?[日号]?")
_COMPACT = re.compile(r"(\d{4})(\d\d)(\d\d)")
_MONTH = re.compile(rf"({'|'.join(_MONTHS)})[a-z]*")


def date_readings(text: str) -> dict[DateOrder, date]:
    """The real date that `text` is to a reader of each order. Most texts are the same to all."""
    written = _NOISE.sub("", normalized(text[:80])).strip(" ,.")
    if match := _COMPACT.fullmatch(written):
        return _real(dict.fromkeys(ORDERS, match.groups()))
    if match := _NUMERIC.fullmatch(written):
        first, separator, second, third = match.groups()
        if len(first) == 4 or separator == "年":
            return _real(dict.fromkeys(ORDERS, (first, second, third)))
        readings: dict[DateOrder, tuple[str, ...]] = {
            "dmy": (third, second, first),
            "mdy": (third, first, second),
        }
        if len(third) == 2 and separator != ".":
            readings["ymd"] = (first, second, third)
        return _real(readings)
    month, numbers = _MONTH.search(written), re.findall(r"\d+", written)
    if month and len(numbers) == 2:
        day, year = sorted(numbers, key=len)
        return _real(dict.fromkeys(ORDERS, (year, str(_MONTHS.index(month[1]) + 1), day)))
    return {}


def read_date(text: str) -> date:
    dates = set(date_readings(text).values())
    if len(dates) != 1:
        cause = "is ambiguous" if dates else f"is not a real date from {_YEARS[0]} to {_YEARS[-1]}"
        raise RecordError(f"{quoted(text)} {cause}; write it as YYYY-MM-DD")
    return dates.pop()


def _real(readings: dict[DateOrder, tuple[str, ...]]) -> dict[DateOrder, date]:
    dates = {}
    for order, (year, month, day) in readings.items():
        with suppress(ValueError, OverflowError):
            number = int(year) + (0 if len(year) != 2 else 2000 if int(year) < 69 else 1900)
            if number in _YEARS:
                dates[order] = date(number, int(month), int(day))
    return dates
