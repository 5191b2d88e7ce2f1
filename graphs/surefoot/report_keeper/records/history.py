"""A vertical's days as one series for each metric, each in one unit."""

from bisect import bisect_left, bisect_right
from collections import defaultdict
from dataclasses import dataclass
from datetime import date
from decimal import Decimal
from functools import lru_cache

from surefoot.quantities.numbers import plain
from surefoot.report_keeper.records.days import StoredVertical
from surefoot.report_keeper.records.limits import RecordError
from surefoot.report_keeper.records.metrics import (
    Aggregation,
    MetricSettings,
    Preferences,
    usual_aggregation,
)
from surefoot.report_keeper.records.names import same_metric, split_name, with_unit
from surefoot.report_keeper.records.units import METRIC_UNITS, convert
from surefoot.report_keeper.records.values import Measurement


@dataclass(frozen=True, eq=False)
class Series:
    name: str
    dates: list[date]
    values: list[Decimal]
    settings: MetricSettings

    @property
    def aggregation(self) -> Aggregation:
        return self.settings.aggregation or usual_aggregation(self.name)

    def span(self, first: date, last: date) -> slice:
        """Return the slice of the records from `first` to `last`, both included."""
        return slice(bisect_left(self.dates, first), bisect_right(self.dates, last))

    def between(self, first: date, last: date) -> "Series":
        span = self.span(first, last)
        return Series(self.name, self.dates[span], self.values[span], self.settings)

    def index(self, on: date) -> int | None:
        at = bisect_left(self.dates, on)
        return at if at < len(self.dates) and self.dates[at] == on else None


class History:
    def __init__(self, stored: StoredVertical, preferences: Preferences) -> None:
        self.vertical = stored.vertical
        self.days = {on: stored.days[on] for on in sorted(stored.days)}
        self.problems = list(stored.problems)
        self.blocked = stored.blocked
        self._preferences = preferences

        spellings: dict[str, dict[date, Decimal]] = defaultdict(dict)
        for on, day in self.days.items():
            for name, value in day.values.items():
                spellings[name][on] = value
        merged = (self._merge({n: spellings[n] for n in names}) for names in _metrics(spellings))
        self.series = {one.name: one for one in sorted(merged, key=_by_name) if one.dates}

    def named(self, name: str) -> list[Series]:
        """Find the metric that `name` refers to. A name without a unit may fit several."""
        wanted = split_name(name)
        same_stem = [
            one for one in self.series.values() if split_name(one.name).folded == wanted.folded
        ]
        exact = [one for one in same_stem if split_name(one.name).identity == wanted.identity]
        return exact if exact or wanted.unit else same_stem

    def own_name(self, name: str) -> str:
        """Return the name under which this vertical keeps, or would keep, the metric `name`."""
        known = [one.name for one in self.named(name)]
        if len(known) > 1:
            raise RecordError(f"{name} needs a unit: it could be {' or '.join(known)}")
        return known[0] if known else self._preferred(name)[0]

    def is_total(self, name: str) -> bool:
        """Tell whether a day's amounts add up. This also works for a metric with no record yet."""
        series = self.series.get(name) or Series(name, [], [], self._preferred(name)[1])
        return series.aggregation == "total"

    def in_own_unit(self, measurement: Measurement) -> Measurement:
        name = self.own_name(measurement.name)
        value = convert(measurement.value, split_name(measurement.name).unit, split_name(name).unit)
        return Measurement(name, value)

    def _preferred(self, name: str) -> tuple[str, MetricSettings]:
        """Return the name in the unit that the settings ask for, and those settings."""
        parts = split_name(name)
        for key, settings in self._preferences:
            unit = METRIC_UNITS[settings.unit] if settings.unit else split_name(key).unit
            fits = not (unit and parts.unit) or unit.dimension == parts.unit.dimension
            if split_name(key).folded == parts.folded and fits:
                return with_unit(name, unit), settings
        return name, MetricSettings()

    def _merge(self, spellings: dict[str, dict[date, Decimal]]) -> Series:
        usual = max(spellings, key=lambda n: (split_name(n).unit is not None, len(spellings[n])))
        name, settings = self._preferred(usual)
        if spellings.keys() == {name}:  # Usually there is nothing to convert or compare.
            return Series(name, list(spellings[name]), list(spellings[name].values()), settings)
        points: dict[date, Decimal] = {}
        disputed = set()
        for spelling, values in spellings.items():
            source, target = (
                split_name(spelling).unit or split_name(usual).unit,
                split_name(name).unit,
            )
            for on, written in values.items():
                value = convert(written, source, target)
                if points.setdefault(on, value) != value:
                    disputed.add(on)
                    self.problems.append(
                        f"{self.vertical}/{on}: {name} is given as both {plain(points[on])} and "
                        f"{plain(value)}"
                    )
        dates = sorted(points.keys() - disputed)
        return Series(name, dates, [points[on] for on in dates], settings)


@lru_cache(maxsize=32)
def history_of(stored: StoredVertical, preferences: Preferences) -> History:
    return History(stored, preferences)


def _by_name(series: Series) -> str:
    return series.name.casefold()


def _metrics(spellings: dict[str, dict[date, Decimal]]) -> list[list[str]]:
    """Group the spellings by metric.

    `weight` joins `weight_kg` if that is the only metric with the same stem and a unit.
    """
    groups: dict[tuple[str, str | None], list[str]] = defaultdict(list)
    for name in spellings:
        groups[split_name(name).identity].append(name)
    for bare in [identity for identity in groups if identity[1] is None]:
        same_stem = [
            names for key, names in groups.items() if key[1] and same_metric(names[0], groups[bare])
        ]
        if len(same_stem) == 1:
            same_stem[0].extend(groups.pop(bare))
    return list(groups.values())
