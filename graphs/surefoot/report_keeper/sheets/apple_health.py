"""Turning Apple Health's samples into each day's values, and its workouts into entries.

An export holds millions of samples in no useful order, so they wait in a temporary database on
disk, and come back sorted by metric and day.
"""

import re
import sqlite3
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from contextlib import closing
from datetime import date, datetime, timedelta
from decimal import Decimal
from functools import lru_cache
from itertools import groupby
from operator import itemgetter
from typing import Literal, NamedTuple

from surefoot.quantities import units
from surefoot.quantities.dates import YEARS
from surefoot.quantities.numbers import rounded
from surefoot.quantities.units import UNITS, Unit
from surefoot.report_keeper.records.kinds import Kind, Pair
from surefoot.report_keeper.records.limits import RecordError, quoted
from surefoot.report_keeper.records.names import guessed_unit, with_unit
from surefoot.report_keeper.records.units import any_unit, find_unit
from surefoot.report_keeper.sheets.apple_file import Record
from surefoot.report_keeper.sheets.layouts import is_titled
from surefoot.report_keeper.sheets.sheet import Item, Options, Sheet, Value

# `hours` is the time that the samples cover.
Rule = Literal["sum", "hours", "latest", "mean", "highest"]

_METRICS: dict[Rule, dict[str, str]] = {
    "sum": {
        "StepCount": "steps",
        "DistanceWalkingRunning": "distance",
        "DistanceCycling": "cycling_distance",
        "DistanceSwimming": "swimming_distance",
        "FlightsClimbed": "floors",
        "ActiveEnergyBurned": "active_energy",
        "BasalEnergyBurned": "resting_energy",
        "AppleExerciseTime": "exercise",
        "AppleStandTime": "standing",
        "TimeInDaylight": "daylight",
        "DietaryEnergyConsumed": "food",
        "DietaryProtein": "protein",
        "DietaryCarbohydrates": "carbohydrates",
        "DietaryFatTotal": "dietary_fat",
        "DietaryWater": "water",
        "DietaryCaffeine": "caffeine",
    },
    "hours": {"SleepAnalysis": "sleep_h", "InBed": "in_bed_h", "MindfulSession": "mindful_h"},
    "latest": {
        "BodyMass": "weight",
        "BodyMassIndex": "bmi",
        "BodyFatPercentage": "body_fat",
        "LeanBodyMass": "lean_mass",
        "Height": "height",
        "WaistCircumference": "waist",
        "BodyTemperature": "temperature",
        "RestingHeartRate": "resting_hr",
        "WalkingHeartRateAverage": "walking_avg_hr",
        "VO2Max": "vo2_max",
        "BloodPressureSystolic": "blood_pressure",
        "BloodPressureDiastolic": "diastolic",
    },
    "mean": {
        "HeartRate": "avg_hr",
        "HeartRateVariabilitySDNN": "hrv_ms",
        "RespiratoryRate": "respiratory_rate",
        "OxygenSaturation": "blood_oxygen",
        "BloodGlucose": "blood_glucose",
    },
    "highest": {"HeartRate": "max_hr"},
}
_TYPES = {kind for metrics in _METRICS.values() for kind in metrics}
_KINDS: dict[Rule, Kind] = {"sum": "total", "hours": "total", "highest": "peak"}
_PREFIX = re.compile(r"HK\w+?TypeIdentifier|HKWorkoutActivityType|HKDataType")
_WORKOUT_VALUES = ("duration", "totalDistance", "totalEnergyBurned")
_DAY = 86_400
_EPOCH = date(1970, 1, 1).toordinal()
_LONGEST_SAMPLE = timedelta(31)
_NIGHT_STARTS = timedelta(hours=18)
_MOST_NAMED = 500
_MOST_WORKOUTS = 100_000


class _Sample(NamedTuple):
    type: str
    day: int
    rank: int
    """Where sources overlap, the lowest rank counts."""
    source: str
    start: int
    end: int
    value: float
    line: int


def read_records(records: Iterable[Record], options: Options) -> Sheet:
    if not options.vertical:
        raise RecordError("name the vertical that it goes to with --vertical")
    reader = _Reader(options)
    try:
        with closing(sqlite3.connect("")) as database:  # An empty name is a temporary file.
            database.execute(f"CREATE TABLE samples ({', '.join(_Sample._fields)})")
            marks = ", ".join("?" * len(_Sample._fields))
            database.executemany(f"INSERT INTO samples VALUES ({marks})", reader.samples(records))
            rows = database.execute("SELECT * FROM samples ORDER BY 1, 2, 3, 4, 5, 6, 7")
            return reader.finish(map(_Sample._make, rows))
    except sqlite3.OperationalError as error:
        raise RecordError(f"its samples cannot be sorted ({error}); check TMPDIR") from None


class _Reader:
    def __init__(self, options: Options) -> None:
        self.options, self.vertical = options, options.vertical or ""
        self.sheet = Sheet(apps=["Apple Health"])
        self.units: dict[str, str] = {}
        self.seen: Counter[str] = Counter()
        self.workouts: list[tuple[_Sample, Item]] = []
        if options.date_column or options.split or options.kinds or options.units or options.only:
            raise RecordError("Apple Health's types take only --skip and --rename")

    def samples(self, records: Iterable[Record]) -> Iterator[_Sample]:
        for line, record in records:
            activity = record.get("workoutActivityType")
            kind = "Workout" if activity else _short(record.get("type", "")[:100])
            if kind == "SleepAnalysis" and record.get("value", "").endswith("InBed"):
                kind = "InBed"
            is_read = (kind in _TYPES or activity) and not _is_among(kind, self.options.skip)
            is_named = is_read or kind in self.seen or len(self.seen) < _MOST_NAMED
            self.seen[kind if is_named else "other types"] += 1
            try:
                if is_read:
                    yield from self._samples(kind, line, record)
            except (KeyError, ValueError, ArithmeticError, TypeError) as error:
                cause = f"it has no {error}" if isinstance(error, KeyError) else str(error)[:100]
                if len(self.sheet.problems) < _MOST_NAMED:
                    self.sheet.problems.append(f"line {line}, {kind}: {cause}")

    def _samples(self, kind: str, line: int, record: dict[str, str]) -> Iterator[_Sample]:
        start = datetime.fromisoformat(record["startDate"])
        end = datetime.fromisoformat(record.get("endDate") or record["startDate"])
        if zone := self.options.timezone:
            start = start.astimezone(zone)
        if start.year not in YEARS or not timedelta() <= end - start <= _LONGEST_SAMPLE:
            raise RecordError(f"{start} to {end} is not a likely span of time")
        source = record.get("sourceName", "")[:100]
        device = f"{source} {record.get('device', '')}".lower()
        rank = 0 if "watch" in device else 1 if "phone" in device else 2
        first, last, day = int(start.timestamp()), int(end.timestamp()), start.toordinal()
        if kind == "Workout":
            sample = _Sample(kind, day, rank, source, first, last, 0, line)
            self._add_workout(sample, start, record)
        elif kind in _METRICS["hours"]:
            if kind != "MindfulSession":  # A night belongs to the day on which it ends.
                day = (start + timedelta(1) - _NIGHT_STARTS).toordinal()
            hours = 0 if record.get("value", "").endswith("Awake") else (last - first) / 3600
            yield _Sample(kind, day, rank, source, first, last, hours, line)
        elif kind in _METRICS["sum"] and last > first:
            # A sample that spans midnight is shared between its days.
            rate = self._amount(kind, record) / (last - first)
            midnight = first - _seconds(start) + _DAY
            while first < last:
                until = min(last, midnight)
                yield _Sample(kind, day, rank, source, first, until, rate * (until - first), line)
                first, midnight, day = until, midnight + _DAY, day + 1
        else:
            yield _Sample(kind, day, rank, source, first, last, self._amount(kind, record), line)

    def _amount(self, kind: str, record: dict[str, str]) -> float:
        """Read a sample's value in the unit of the first sample of its type."""
        amount, said = _number(record["value"]), record.get("unit", "")[:40]
        if said != (usual := self.units.setdefault(kind, said)):
            source, target = _unit(said), _unit(usual)
            if not source or not target or source.dimension != target.dimension:
                raise RecordError(f"{quoted(said)} cannot be converted to {quoted(usual)}")
            return float(units.convert(Decimal(amount), source, target))
        return amount * 100 if said == "%" and amount <= 1 else amount

    def _add_workout(self, sample: _Sample, start: datetime, record: dict[str, str]) -> None:
        if len(self.workouts) >= _MOST_WORKOUTS:
            raise RecordError(f"an import holds at most {_MOST_WORKOUTS:,} workouts")
        activity = re.sub(r"(?<=[a-z])(?=[A-Z])", " ", _short(record["workoutActivityType"][:70]))
        record = {"duration": str((sample.end - sample.start) / 60), "durationUnit": "min"} | record
        values = []
        for key in _WORKOUT_VALUES:
            if amount := _number(record.get(key) or "0"):
                stem = "workout" if key == "totalEnergyBurned" else activity.lower()
                unit = _unit(record.get(f"{key}Unit", ""))
                values.append(_value("Workout", stem.replace(" ", "_"), amount, unit, "total"))
        item = Item(sample.line, self.vertical, start.date(), tuple(values), _seconds(start))
        self.workouts.append((sample, item._replace(note=activity, is_event=True)))

    def finish(self, samples: Iterable[_Sample]) -> Sheet:
        sheet, rename = self.sheet, self.options.rename
        for wanted in self.options.columns:
            if not any(is_titled(kind, _short(wanted)) for kind in self.seen):
                raise RecordError(f"it has no type {quoted(wanted)}; it has {', '.join(self.seen)}")
        days: dict[int, dict[str, Value]] = defaultdict(dict)
        lines: dict[int, int] = {}
        overlaps: Counter[str] = Counter()
        for (kind, day), own in groupby(samples, itemgetter(0, 1)):
            figures, line = _figures(kind, own, overlaps)
            lines.setdefault(day, line)
            new = next((rename[title] for title in rename if is_titled(kind, _short(title))), None)
            for rule, amount in figures.items():
                name, said = _METRICS[rule][kind], self.units.get(kind, "")
                if kind == "BloodGlucose":
                    name += "_mmol_L" if said.startswith("mmol") else "_mg_dL"
                own_name = new if new and rule != "highest" else name
                unit = guessed_unit(name) or _unit(said)
                amount = round(amount) if said == "count" and rule == "sum" else amount
                days[day][name] = _value(kind, own_name, amount, unit, _KINDS.get(rule, "level"))
        for day, values in sorted(days.items()):
            high, low = values.pop("blood_pressure", None), values.pop("diastolic", None)
            if high and low:
                pair = Pair(high.amount, low.amount)
                name = high.name.removesuffix("_mmhg")
                values[name] = Value(high.column, name, pair, None, "pair", "app")
                sheet.columns[low.column] = f"joined with {quoted(high.column)}"
            elif high or low:
                sheet.notices.append(f"line {lines[day]}: a pressure lacks a number; passed over")
            on = date.fromordinal(day)
            sheet.items.append(Item(lines[day], self.vertical, on, tuple(values.values())))
        sheet.items += _distinct_workouts(self.workouts, overlaps)
        for kind, count in self.seen.items():
            why = "as asked" if _is_among(kind, self.options.skip) else "as a type that is not read"
            is_read = (kind in _TYPES or kind == "Workout") and why != "as asked"
            sheet.columns.setdefault(kind, "" if is_read else f"{count:,} skipped, {why}")
        sheet.notices += [
            f"{kind}: {count:,} records overlap others, and that time counts once"
            for kind, count in overlaps.items()
        ]
        return sheet


def _figures(
    kind: str, samples: Iterator[_Sample], overlaps: Counter[str]
) -> tuple[dict[Rule, float], int]:
    """Work out one type's figures for one day, and return them with a line that it is on."""
    if kind in _METRICS["sum"] or kind in _METRICS["hours"]:
        rule: Rule = "sum" if kind in _METRICS["sum"] else "hours"
        total, line = _counted_once(samples, overlaps, is_time=rule == "hours")
        return {rule: total}, line
    latest = next(samples)
    total, count, highest = latest.value, 1, latest.value
    for sample in samples:
        total, count, highest = total + sample.value, count + 1, max(highest, sample.value)
        latest = sample if sample.start > latest.start else latest
    figures: dict[Rule, float] = {"latest": latest.value, "mean": total / count, "highest": highest}
    return {rule: x for rule, x in figures.items() if kind in _METRICS[rule]}, latest.line


def _counted_once(
    samples: Iterable[_Sample], overlaps: Counter[str], *, is_time: bool
) -> tuple[float, int]:
    """Add up a day. A sample counts for the share of its time that no better source covers."""
    total, line, previous = 0.0, 0, None
    seconds = covered = bytearray(4 * _DAY)  # This spans the day in any time zone, and its night.
    for sample in samples:
        if not is_time and (not previous or previous.source != sample.source):
            covered = seconds.copy()
        origin = (sample.day - _EPOCH - 1) * _DAY
        start = max(0, sample.start - origin)
        end = min(len(seconds), max(start + 1, sample.end - origin))
        share = covered.count(0, start, end) / (end - start)
        if previous and sample.end > sample.start and sample[:-1] == previous[:-1]:
            share = 0
        seconds[start:end] = b"\1" * (end - start)
        if share < 1:
            overlaps[sample.type] += 1
        total, line, previous = total + share * sample.value, sample.line, sample
    return total, line


def _distinct_workouts(workouts: list[tuple[_Sample, Item]], overlaps: Counter[str]) -> list[Item]:
    """Leave out each workout of which a better source covers more than half."""
    kept: dict[int, list[_Sample]] = defaultdict(list)
    items = []
    for one, item in sorted(workouts, key=lambda pair: pair[0]):
        near = (other for day in (one.day - 1, one.day) for other in kept[day])
        shared = (min(one.end, other.end) - max(one.start, other.start) for other in near)
        if any(2 * seconds > one.end - one.start for seconds in shared):
            overlaps["Workout"] += 1
        else:
            kept[one.day].append(one)
            items.append(item)
    return items


def _value(column: str, name: str, amount: float, unit: Unit | None, kind: Kind) -> Value:
    exact, own = Decimal(f"{amount:.9f}"), guessed_unit(name)
    if unit and unit.name == "yard":  # A name cannot end in yards.
        exact, unit = units.convert(exact, unit, UNITS["meter"]), UNITS["meter"]
    if own and unit and own.dimension == unit.dimension:
        exact, unit = units.convert(exact, unit, own), None
    elif unit and find_unit(unit.symbol):
        name, unit = with_unit(name, unit), None
    return Value(column, name, rounded(exact), unit, kind, "app")


def _number(text: str) -> float:
    if not abs(amount := float(text)) < 1e9:
        raise RecordError(f"{quoted(text)} is out of range")
    return amount


def _seconds(moment: datetime) -> int:
    return 3600 * moment.hour + 60 * moment.minute + moment.second


def _unit(spelling: str) -> Unit | None:
    return any_unit(spelling.removesuffix("_us").replace("_", " "))


@lru_cache(maxsize=1024)
def _short(identifier: str) -> str:
    return _PREFIX.sub("", identifier)


@lru_cache(maxsize=1024)
def _is_among(kind: str, titles: tuple[str, ...]) -> bool:
    return any(is_titled(kind, _short(title)) for title in titles)
