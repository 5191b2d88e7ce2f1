"""Reading times of day, such as "7:30 pm" and "晚上7点半", and durations, such as "7h 30min"."""

import re
from collections.abc import Iterator
from decimal import Decimal
from typing import NamedTuple

from surefoot.quantities.text import any_of, pattern
from surefoot.quantities.units import HOURS, MINUTES, SECONDS, Unit

MERIDIEM = r"[ap]\.?m\b"

# An hour follows a point only if minutes follow it, as in "14.10.2026.07:30".
CLOCK = pattern(
    rf"""(?P<hour>\d(?<!\d\d)(?:(?<!\.\d)|(?=\d?:\d\d))\d?)
    (?: (?=:\d|(?:\.\d\d)?\ ?{MERIDIEM}|\ o'clock)
        (?:[:.](?P<minute>\d\d?)(?!\d)
           (?::(?P<second>\d\d)(?:\.\d{{1,9}})?(?:z|[-+]\d\d:?\d\d(?![:\d]))?)?)?
        (?:\ ?(?P<meridiem>{MERIDIEM}))?
      | \ ?[点时]
        (?:\ ?(?P<minute_zh>半|[13]刻|\d\d?(?!\d))\ ?分?(?:\ ?(?P<second_zh>\d\d?)\ ?秒)?)? )"""
)
_PARTS_OF_AN_HOUR = {"半": 30, "1刻": 15, "3刻": 45}
CHINESE_MERIDIEMS = {
    **dict.fromkeys(("上午", "早上", "凌晨", "早晨"), "a"),
    **dict.fromkeys(("下午", "晚上", "傍晚", "今晚"), "p"),
}

STOPWATCH = re.compile(r"(?<![\d:])(\d{1,3}):([0-5]\d)(?::([0-5]\d))?(?!\d)")
_HOUR, _MINUTE = any_of(HOURS.spellings), any_of((*MINUTES.spellings, "m", "分"))
_SPELLED_DURATION = re.compile(
    rf"(?:(\d+) ?{_HOUR} ?)?(?:(\d+) ?{_MINUTE} ?)?(?:(\d+) ?{any_of(SECONDS.spellings)})?"
)
_HOURS_AND_MINUTES = re.compile(rf"(\d+) ?{_HOUR} ?([0-5]\d)")
_SIXTIETHS = {
    HOURS: re.compile(rf"(?<!\d)(\d{{1,2}}) ?(?:[:点]|{_HOUR})(?: and)? ?(\d\d?)(?!\d)"),
    MINUTES: re.compile(rf"(?<!\d)(\d{{1,3}}) ?(?:[:']|{_MINUTE}) ?(\d\d?)(?!\d)"),
}


class ClockTime(NamedTuple):
    """A time as it was written. It need not exist: "45:30" has an `hour` of 45."""

    hour: int
    """After "pm" or 下午, the hour is already on the 24-hour clock."""
    minute: int
    second: int | None
    may_be_pm: bool
    """Nothing shows which half of the day is meant, as in "7:30" but not "07:30"."""

    @property
    def minutes_into_day(self) -> int:
        return 60 * self.hour + self.minute


def read_clock(match: re.Match[str]) -> ClockTime:
    """Read a match of `CLOCK` in lower-case text."""
    hour, minute = int(match["hour"]), match["minute"] or match["minute_zh"] or "0"
    second = match["second"] or match["second_zh"]
    before = match.string[max(0, match.start() - 3) : match.start()].rstrip()
    meridiem = (match["meridiem"] or CHINESE_MERIDIEMS.get(before[-2:], ""))[:1]
    fits_12_hours = 0 < hour <= 12
    if meridiem and fits_12_hours:
        hour = hour % 12 + (12 if meridiem == "p" else 0)
    return ClockTime(
        hour,
        _PARTS_OF_AN_HOUR.get(minute) or int(minute),
        int(second) if second else None,
        may_be_pm=fits_12_hours and not (meridiem or second or match["hour"].startswith("0")),
    )


def find_clock(text: str) -> ClockTime | None:
    """Read the first time in lower-case text."""
    match = CLOCK.search(text)
    return read_clock(match) if match else None


def in_seconds(hours: str | None, minutes: str | None, seconds: str | None = None) -> Decimal:
    return Decimal(3600 * int(hours or 0) + 60 * int(minutes or 0) + int(seconds or 0))


def read_duration(text: str) -> Decimal | None:
    """Return the seconds in a text that is one duration in parts, such as "7h 30min" or "7h30"."""
    match = _SPELLED_DURATION.fullmatch(text) or _HOURS_AND_MINUTES.fullmatch(text)
    return in_seconds(*match.groups()) if match and match.groups().count(None) < 2 else None


def possible_durations(text: str) -> Iterator[tuple[Decimal, Unit]]:
    """Yield each duration in parts that running text may hold. "5:30" is hours or minutes."""
    for unit, form in _SIXTIETHS.items():
        yield from ((int(whole) + Decimal(part) / 60, unit) for whole, part in form.findall(text))
    yield from ((in_seconds(*parts) / 60, MINUTES) for parts in STOPWATCH.findall(text) if parts[2])
