"""Reading a value or a date as people write it."""

import re
from datetime import date
from decimal import Decimal
from functools import lru_cache
from typing import NamedTuple

from surefoot.quantities.clock import STOPWATCH, in_seconds, read_duration
from surefoot.quantities.dates import YEARS, date_readings
from surefoot.quantities.numbers import DecimalMark, plain, read_digits
from surefoot.quantities.numerals import SCALE_EXPONENTS, THOUSAND
from surefoot.quantities.text import normalized
from surefoot.quantities.units import HOURS, MINUTES, SECONDS, UNITS, Unit
from surefoot.report_keeper.records.limits import RecordError, quoted
from surefoot.report_keeper.records.names import fold, is_ratio, split_name, with_unit
from surefoot.report_keeper.records.units import convert, find_unit

PACE = re.compile(r"pace|配速", re.IGNORECASE)

_LONGEST = 64
_LARGEST = Decimal(10) ** 12
_BLANK = re.compile(
    r"[-–—~/?]*|null|none|n/?a|not (reported|recorded)|无|未(记录|提供|报告|上报|测量?)"
)
_NUMBER = re.compile(
    r"(?P<sign>[-+]?) ?(?P<digits>[.,]?\d(?:[\d.,'’ ]*\d)?)\.?(?P<exponent>e[-+]?\d{1,2})?"
    rf" ?(?P<scale>万|{THOUSAND}|k(?![a-z]))? ?(?P<word>\D*)"
)
_STOPWATCH_AND_UNIT = re.compile(rf"{STOPWATCH.pattern} ?(\D*)")
_PRIMES = re.compile(r"(?<=\d)['’′](\d\d)(?:[\"”]|['’′]{2})?")
_MILE = re.compile(r"(?<![a-z])mi(?:le)?(?![a-z])|英里", re.IGNORECASE)
_COUNTER = re.compile(
    r"[步次个页分件杯组篇字题元岁度]|(step|time|rep|set|page|point|cup|word|count)s?"
    r"|°[cf]?|mmol/l|mg/dl"
)


class NotANumber(RecordError):
    """The value is text, as opposed to a number that is ambiguous or out of range."""


class Measurement(NamedTuple):
    name: str
    """The name ends in the unit that `value` is in, if it has one."""
    value: Decimal


def is_blank(text: str) -> bool:
    return bool(_BLANK.fullmatch(normalized(text)))


@lru_cache(maxsize=16_384)
def read_value(name: str, text: str, mark: DecimalMark | None = None) -> Measurement | None:
    """Read a value of the metric `name`, or return `None` for a blank.

    `mark` is the writer's decimal mark, which settles what `8,500` and `8.500` mean.
    """
    if len(text) > _LONGEST:
        raise NotANumber(f"{quoted(text)} is not a number")
    if is_blank(text):
        return None
    written = normalized(text)
    if PACE.search(name):
        written = _as_clock(name, written)
    value, unit = _duration(name, written) or _quantity(name, written, mark)
    if unit is MINUTES and is_ratio(name):  # A name such as `pace_min_per_km` already has its unit.
        unit = None
    if abs(value) >= _LARGEST:
        raise RecordError(f"{quoted(text)} is too large: a value has at most 12 whole digits")
    own = split_name(name).unit
    if own and unit and own.dimension != unit.dimension:
        raise RecordError(f"{quoted(text)} cannot be converted to {own.symbol}")
    value = Decimal(plain(round(convert(value, unit, own), 9)))
    return Measurement(with_unit(name, own or unit), value)


def read_date(text: str) -> date:
    dates = set(date_readings(text).values())
    if len(dates) != 1:
        cause = "is ambiguous" if dates else f"is not a real date from {YEARS[0]} to {YEARS[-1]}"
        raise RecordError(f"{quoted(text)} {cause}; write it as YYYY-MM-DD")
    return dates.pop()


def _number(digits: str, mark: DecimalMark | None) -> Decimal:
    values = read_digits(digits, mark)
    if not values:
        raise NotANumber(f"{quoted(digits)} is not a number")
    if len(values) > 1:
        raise RecordError(f"{quoted(digits)} is ambiguous: write {' or '.join(map(plain, values))}")
    return values[0]


def _quantity(name: str, text: str, mark: DecimalMark | None) -> tuple[Decimal, Unit | None]:
    match = _NUMBER.fullmatch(text)
    if not match:
        raise NotANumber(f"{quoted(text)} is not a number")
    word, own = match["word"].strip(), split_name(name).unit
    unit = find_unit(word)
    if own and own.dimension == "time" and word in ("m", "分"):
        unit = MINUTES
    elif own and own.dimension == "pulse" and word == "次":
        unit = own
    if word and not unit and (own or not _only_counts(word, name)):
        raise NotANumber(f"{quoted(text)} is not a number in a known unit")
    value = _number(match["digits"], mark) * Decimal(f"{match['sign']}1{match['exponent'] or ''}")
    if match["scale"] == "k" and not word and own and own.dimension == "length":
        return value, UNITS["kilometer"]
    return value * 10 ** SCALE_EXPONENTS.get(match["scale"], 0), unit


def _only_counts(word: str, name: str) -> bool:
    """Tell whether the word after a number only repeats what is counted, as in `prs: 3 PRs`."""
    spellings = (fold(word.replace("/", slash)) for slash in ("/", "", "per"))
    repeats = len(word) > 1 and any(spelling in fold(name) for spelling in spellings)
    return repeats or bool(_COUNTER.fullmatch(word))


def _as_clock(name: str, pace: str) -> str:
    """Rewrite a pace such as `5'30"/km` as `5:30`.

    A pace over a different distance than the name's keeps its ending, and so is refused later.
    """
    distance = r"(?:mi|mile|英里)" if _MILE.search(name) else r"(?:km|公里)"
    return _PRIMES.sub(r":\1", re.sub(rf" ?(?:/|per |每) ?{distance}$", "", pace))


def _duration(name: str, text: str) -> tuple[Decimal, Unit] | None:
    """Read a duration such as `7:30`, `0:25:10` or `7h 30min`, in the metric's unit of time."""
    own = split_name(name).unit
    target = own if own and own.dimension == "time" else MINUTES if PACE.search(name) else HOURS
    if clock := _STOPWATCH_AND_UNIT.fullmatch(text):
        parts, stated = clock.groups()[:3], find_unit(clock[4])
        in_hours = own is HOURS or (target is HOURS and int(clock[1]) <= 24)
        if clock[4] and stated not in (HOURS, MINUTES):
            return None
        if not clock[3] and (stated is MINUTES or PACE.search(name)):
            parts = ("0", clock[1], clock[2])
        elif not clock[3] and not stated and not in_hours:
            raise RecordError(f"{quoted(text)} is ambiguous: write {text} h or {text} min")
        seconds: Decimal | None = in_seconds(*parts)
    else:
        seconds = read_duration(text)
    return None if seconds is None else (convert(seconds, SECONDS, target), target)
