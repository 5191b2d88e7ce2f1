"""How a sheet writes dates and decimals. Its own cells decide, and nothing is guessed."""

import re
from collections.abc import Iterable
from contextlib import suppress
from datetime import date, datetime, timedelta
from zoneinfo import ZoneInfo

from surefoot.quantities.clock import find_clock
from surefoot.quantities.dates import ORDERS, DateOrder, date_readings
from surefoot.quantities.numbers import DecimalMark
from surefoot.quantities.text import normalized
from surefoot.report_keeper.records.limits import RecordError, quoted

_SERIAL = re.compile(r"([2-6]\d{4})(?:[.,]\d+)?")
_SERIAL_EPOCH = date(1899, 12, 30)
_DIGITS = re.compile(r"\d[\d.,]*\d")
_EITHER = re.compile(r"[1-9]\d{0,2}[.,]\d{3}")


def read_dates(cells: Iterable[str], order: DateOrder | None) -> dict[str, date]:
    """Read the date in each cell that holds one. One order of day and month must fit them all."""
    readings = {cell: found for cell in dict.fromkeys(cells) if (found := _readings(cell))}
    fitting = [one for one in ORDERS if all(one in found for found in readings.values())]
    orders = [order] if order else fitting or list(ORDERS)
    dates = {}
    for cell, found in readings.items():
        options = {found[one] for one in orders if one in found}
        if len(options) > 1:
            raise RecordError(
                f"the date {quoted(cell)} could be {' or '.join(map(str, sorted(options)))}; "
                f"pass --date-order {' or '.join(one for one in orders if one in found)}"
            )
        if options:
            dates[cell] = options.pop()
    return dates


def in_zone(cell: str, zone: ZoneInfo | None) -> str:
    """Rewrite a timestamp that has a UTC offset as the local time in `zone`."""
    with suppress(ValueError, OverflowError):
        if zone and (moment := datetime.fromisoformat(cell)).tzinfo:
            return f"{moment.astimezone(zone):%Y-%m-%d %H:%M:%S}"
    return cell


def seconds_into_day(text: str) -> int | None:
    time = find_clock(normalized(text))
    return 60 * time.minutes_into_day + (time.second or 0) if time else None


def decimal_mark(cells: Iterable[str]) -> DecimalMark | None:
    """Return the decimal mark that the unambiguous numbers among `cells` agree on, if any."""
    marks: set[DecimalMark] = set()
    for cell in set(cells):
        match = _DIGITS.search(normalized(cell))
        if match and not match[0].isdecimal() and not _EITHER.fullmatch(match[0]):
            last = max(".,", key=match[0].rfind)
            is_decimal = match[0].count(last) == 1
            marks.add("." if (last == ".") == is_decimal else ",")
    return marks.pop() if len(marks) == 1 else None


def could_be_thousands(cell: str) -> bool:
    match = _DIGITS.search(normalized(cell))
    return bool(match and _EITHER.fullmatch(match[0]))


def _readings(cell: str) -> dict[DateOrder, date]:
    if serial := _SERIAL.fullmatch(cell):  # Spreadsheets store a date as a count of days.
        return dict.fromkeys(ORDERS, _SERIAL_EPOCH + timedelta(int(serial[1])))
    return date_readings(cell)
