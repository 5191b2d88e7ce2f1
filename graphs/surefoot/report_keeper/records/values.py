"""Reading a value or a date as people write it."""

import re
from datetime import date
from decimal import Decimal
from functools import lru_cache
from typing import NamedTuple

from surefoot.quantities.clock import (
    CHINESE_MERIDIEMS,
    CLOCK,
    STOPWATCH,
    in_seconds,
    read_clock,
    read_duration,
)
from surefoot.quantities.dates import YEARS, date_readings
from surefoot.quantities.numbers import DecimalMark, plain, read_digits
from surefoot.quantities.numerals import SCALE_EXPONENTS, THOUSAND, to_digits
from surefoot.quantities.text import any_of, normalized
from surefoot.quantities.units import HOURS, MINUTES, SECONDS, UNITS, Unit, compounds
from surefoot.report_keeper.records.kinds import Kind, Pair, TimeOfDay
from surefoot.report_keeper.records.limits import RecordError, quoted
from surefoot.report_keeper.records.metrics import PACE, suggested_kind
from surefoot.report_keeper.records.names import (
    as_meant,
    fold,
    guessed_unit,
    is_ratio,
    with_unit,
)
from surefoot.report_keeper.records.units import any_unit, convert, find_unit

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
_YES = re.compile(r"y(?:es)?|true|done|x|[✓✔✅☑]\ufe0f?|是|已?完成|做了|已?打卡")
_NO = re.compile(r"no?|false|not done|missed|skipped|[✗✘❌]|否|没有?|没做|未完成")
_TWO_NUMBERS = re.compile(r"\+?(\d{1,3}(?:\.\d+)?) ?(/|over|out of) ?(\d{1,3}(?:\.\d+)?) ?(mmhg)?")
_TIME_OF_DAY = re.compile(
    rf"(?:at |昨晚|半夜|夜里|中午|{any_of(CHINESE_MERIDIEMS)})? ?(?=\d)(?P<clock>.*?)[钟整]?"
)
_NAMED_TIMES = {"midnight": 0, "午夜": 0, "noon": 720, "正午": 720}
_NIGHT = re.compile(r"bed|lights|sleep.?(?:start|onset)|入睡|就寝|上床|[晚夜]", re.IGNORECASE)
_IN_WORDS = [
    (re.compile(pattern), digits)
    for pattern, digits in {
        r"两(?=个?半|个|[小公斤杯次万千])": "2",
        r"^(\d)万(\d)(?=步?$)": r"\1.\2万",
        r"一(?=个?半?(?:小时|钟头)|个半|公里)|\b(?:an?|one) (?=hour|mile|kilo|lit)": "1",
        r"([一二三四五六七八九十]+)(?=个半)": r"\1个",
        r"(\d+) ?(?:个+半| and a half ?)": r"\1.5",
        r"(\d+) ?([^\d\s.点]+?) ?(?:半|and a half)$": r"\1.5\2",
        r"^(?:半个?|half (?:an? |1)?)": "0.5",
        r"^(\d+) ?(公斤|斤|米|度)(\d\d?)$": r"\1.\3\2",
        r"^(\d+) ?(?:st|stone) ?(\d\d?)$": r"\1 st \2 lb",
        r"^(\d) ?(?:ft|['’′]) ?(\d\d?)(?:[\"”]|′′|'')?$": r"\1 ft \2 in",
    }.items()
]
# A short ending may be no unit at all, which a value in one of these dimensions shows.
_SHORT_ENDING = re.compile(r"[_ ](?:hr|min|[a-z])$", re.IGNORECASE)
_TELLING = ("pulse", "pressure", "temperature", "share")
_LENGTH = re.compile(
    r"dist|height|elev|alti|ascent|descent|climb|depth|length|jump|throw|距|高|长度|深|爬升|海拔|里程",
    re.IGNORECASE,
)
_TRAVEL = re.compile(
    r"run|\bran\b|jog|sprint|sw[ia]m|walk|hik|\brow|ride|bik|cycl|[跑泳走骑]", re.I
)
_KEPT_IN = {"mass": "kg", "length": "m", "volume": "ml"}
_SMALL_KEPT_IN = {"oz": "g", "mg": "g", "mm": "cm"}


class NotANumber(RecordError):
    """The value is text, as opposed to a number that is ambiguous or out of range."""


class Measurement(NamedTuple):
    name: str
    """The name ends in the unit that `value` is in, if it has one."""
    value: Decimal


def is_blank(text: str) -> bool:
    return bool(_BLANK.fullmatch(normalized(text)))


class Reading(NamedTuple):
    name: str
    value: Decimal
    kind: Kind | None = None
    """This is set if the form of the value shows a kind, as "yes" and "121/79" do."""
    unit: Unit | None = None
    """This is set if the value is in a unit that neither the name nor the caller gave."""


def read_value(name: str, text: str, mark: DecimalMark | None = None) -> Measurement | None:
    """Read a value of the metric `name`, or return `None` for a blank.

    `mark` is the writer's decimal mark, which settles what `8,500` and `8.500` mean.
    """
    reading = read_as(name, text, mark)
    return reading and Measurement(reading.name, reading.value)


@lru_cache(maxsize=16_384)
def read_as(
    name: str,
    text: str,
    mark: DecimalMark | None = None,
    *,
    kind: Kind | None = None,
    unit: Unit | None = None,
    may_overrule: bool = False,
) -> Reading | None:
    """Read a value of a metric whose `kind` and `unit`, if not given, are guessed from its name.

    With `may_overrule`, a value such as "57 bpm" can show that the name's ending is no unit.
    """
    if len(text) > _LONGEST:
        raise NotANumber(f"{quoted(text)} is not a number")
    if is_blank(text):
        return None
    written, own = normalized(text), unit or guessed_unit(name)
    if special := _of_its_kind(name, written, kind, own):
        return special
    if PACE.search(name):
        written = _as_clock(name, written)
    try:
        value, said = _duration(name, written, own) or _quantity(name, written, mark, own)
    except NotANumber:
        if not (spoken := _spoken(name, written, mark, own)):
            raise
        value, said = spoken
    if said is MINUTES and is_ratio(name):  # A name such as `pace_min_per_km` already has its unit.
        said = None
    if abs(value) >= _LARGEST:
        raise RecordError(f"{quoted(text)} is too large: a value has at most 12 whole digits")
    if own and said and own.dimension != said.dimension:
        is_telling = said.dimension in _TELLING or (said is MINUTES and name.endswith("_m"))
        if may_overrule and is_telling and _SHORT_ENDING.search(name):
            return Reading(name, value, unit=said)
        raise RecordError(f"{quoted(text)} cannot be converted to {own.symbol}")
    if said and not own and said.dimension == "temperature":
        return Reading(name, value, unit=said)
    if said and not own:
        symbol = _SMALL_KEPT_IN.get(said.symbol) or _KEPT_IN.get(said.dimension, "")
        own = find_unit(said.symbol) or find_unit(symbol)
        name = with_unit(name, own)
    return Reading(name, Decimal(plain(round(convert(value, said, own), 9))))


def _of_its_kind(name: str, text: str, known: Kind | None, own: Unit | None) -> Reading | None:
    """Read a habit, a pair, a rating out of some number, or a time of day."""
    kind = known or suggested_kind(name, own)
    if not own and (_YES.fullmatch(text) or _NO.fullmatch(text)):
        return Reading(name, Decimal(bool(_YES.fullmatch(text))), "habit")
    if (two := _TWO_NUMBERS.fullmatch(text)) and (not own or own.dimension == "pressure"):
        first, second = Decimal(two[1]), Decimal(two[3])
        if kind != "pair" and first <= second and second in (5, 10, 100):
            return Reading(name, first, "rating")
        if kind == "pair" or first > second:
            return Reading(name, Pair(first, second), "pair")
    if own and own is not HOURS and kind != "time_of_day":
        return None
    time = _time_of_day(name, text, is_expected=kind == "time_of_day")
    if time is None and known == "time_of_day":
        if not re.fullmatch(r"(?:1?\d|2[0-3])(?:\.\d+)?", text):
            raise NotANumber(f"{quoted(text)} is not a time of day")
        time = TimeOfDay.at(Decimal(text) * 60)
    if time is None or (own and kind != "time_of_day"):
        return None
    return Reading(name, time, "time_of_day")


def _time_of_day(name: str, text: str, *, is_expected: bool) -> TimeOfDay | None:
    """Read a time. Unless one is expected, "7:30" is left to be read as a duration."""
    if text in _NAMED_TIMES:
        return TimeOfDay.at(_NAMED_TIMES[text])
    if not is_expected and not re.search(r"[ap]\.?m|点", text):
        return None
    text = to_digits(re.sub(r"([ap])\.m\.?$", r"\1m", text))
    whole = _TIME_OF_DAY.fullmatch(text)
    match = whole and CLOCK.fullmatch(text, *whole.span("clock"))
    if not match or (clock := read_clock(match)).hour > 24 or clock.minute > 59:
        return None
    minutes, before = clock.minutes_into_day, text[: match.start()]
    if clock.hour == 12 and re.search("[晚夜]", before):
        minutes -= 720  # 晚上12点 is midnight.
    elif clock.may_be_pm and (
        (clock.hour >= 7 and _NIGHT.search(name + before)) or ("中午" in before and clock.hour < 3)
    ):
        minutes += 720
    return TimeOfDay.at(minutes)


def _spoken(
    name: str, text: str, mark: DecimalMark | None, own: Unit | None
) -> tuple[Decimal, Unit | None] | None:
    """Read an amount in words or in two units, such as "7个半小时" or "12 st 8 lb"."""
    text = text.lstrip("+ ")
    for pattern, digits in _IN_WORDS:
        text = to_digits(pattern.sub(digits, text))
    for span, value, unit in compounds(text):
        if len(span) == len(text):
            return value, unit
    try:
        value, said = _duration(name, text, own) or _quantity(name, text, mark, own)
    except NotANumber:
        return None
    return (value, said) if said or own or text.endswith(tuple("度步次杯页万")) else None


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


def _quantity(
    name: str, text: str, mark: DecimalMark | None, own: Unit | None
) -> tuple[Decimal, Unit | None]:
    match = _NUMBER.fullmatch(text)
    if not match:
        raise NotANumber(f"{quoted(text)} is not a number")
    word = match["word"].strip()
    unit = as_meant(any_unit(word), name, own)
    if unit and not own and not find_unit(word) and unit.dimension != "temperature":
        unit = None if _only_counts(word, name) else unit
    if not own and word == "m":
        unit = _metres_or_minutes(name, text, _number(match["digits"], mark))
    elif own and own.dimension == "time" and word in ("m", "分"):
        unit = MINUTES
    elif (own and own.dimension == "pulse" and word == "次") or (
        own and own.dimension == "temperature" and word in ("度", "°", "degrees")
    ):
        unit = own
    if word and not unit and (own or not _only_counts(word, name)):
        raise NotANumber(f"{quoted(text)} is not a number in a known unit")
    value = _number(match["digits"], mark) * Decimal(f"{match['sign']}1{match['exponent'] or ''}")
    if match["scale"] == "k" and not word and own and own.dimension == "length":
        return value, UNITS["kilometer"]
    return value * 10 ** SCALE_EXPONENTS.get(match["scale"], 0), unit


def _metres_or_minutes(name: str, text: str, number: Decimal) -> Unit:
    """Read `yoga: 25m` as minutes, and `elevation: 25m` or `swim: 800m` as metres."""
    if _LENGTH.search(name) or (_TRAVEL.search(name) and number >= 200):
        return UNITS["meter"]
    if _TRAVEL.search(name) and number >= 50 and number % 25 == 0:
        raise RecordError(f"{quoted(text)} is ambiguous: write {number} min or {number} meters")
    return MINUTES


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


def _duration(name: str, text: str, own: Unit | None) -> tuple[Decimal, Unit] | None:
    """Read a duration such as `7:30`, `0:25:10` or `7h 30min`, in the metric's unit of time."""
    text = text.lstrip("+ ")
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
