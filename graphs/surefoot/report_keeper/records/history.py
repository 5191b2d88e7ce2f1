"""A vertical's days as one series for each metric, each in one unit."""

from bisect import bisect_left, bisect_right
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, replace
from datetime import date
from decimal import Decimal
from functools import cached_property, lru_cache

from surefoot.quantities.units import Unit
from surefoot.report_keeper.records.days import Day, Entry, StoredVertical
from surefoot.report_keeper.records.kinds import Kind, Pair, TimeOfDay, shown
from surefoot.report_keeper.records.limits import RecordError
from surefoot.report_keeper.records.metrics import (
    GoalPeriod,
    GoalType,
    MetricSettings,
    Preferences,
    suggested_kind,
)
from surefoot.report_keeper.records.names import guessed_unit, same_metric, split_name, with_unit
from surefoot.report_keeper.records.units import METRIC_UNITS, any_unit, convert
from surefoot.report_keeper.records.values import Measurement

_USUAL_GOALS: dict[Kind, GoalType] = {
    "total": "at_least",
    "habit": "at_least",
    "time_of_day": "at_most",
    "pair": "at_most",
}


@dataclass(frozen=True, eq=False)
class Series:
    """One metric's value for each day that has one, oldest first."""

    name: str
    dates: list[date]
    values: list[Decimal]
    settings: MetricSettings

    @cached_property
    def unit(self) -> Unit | None:
        return any_unit(self.settings.unit) if self.settings.unit else guessed_unit(self.name)

    @cached_property
    def kind(self) -> Kind:
        if self.settings.kind:
            return self.settings.kind
        latest = self.values[-1] if self.values else None
        if isinstance(latest, Pair | TimeOfDay):
            return "pair" if isinstance(latest, Pair) else "time_of_day"
        guess = suggested_kind(self.name, self.unit) or "level"
        if guess == "habit" and not set(self.values) <= {0, 1}:
            return "total"
        is_no_time = guess == "time_of_day" and not all(0 <= v <= 24 for v in self.values)
        return "level" if is_no_time or (guess == "pair" and self.values) else guess

    @property
    def adds_up(self) -> bool:
        """Tell whether a sum over days means something. A habit's is the days that it was kept."""
        return self.kind in ("total", "habit")

    @cached_property
    def goal(self) -> Decimal | None:
        if self.settings.goal is None:
            return None
        goal, second = Decimal(str(self.settings.goal)), self.settings.second_goal
        if self.kind == "time_of_day":
            return TimeOfDay.at(goal * 60)
        return goal if second is None else Pair(goal, Decimal(str(second)))

    @property
    def goal_type(self) -> GoalType:
        goal, start = self.settings.goal, self.settings.start
        if self.adds_up and goal is not None and start is not None and start > goal:
            return self.settings.goal_type or "at_most"
        return self.settings.goal_type or _USUAL_GOALS.get(self.kind, "target")

    @property
    def goal_period(self) -> GoalPeriod:
        return self.settings.goal_period or "day"

    def span(self, first: date, last: date) -> slice:
        """Return the slice of the records from `first` to `last`, both included."""
        return slice(bisect_left(self.dates, first), bisect_right(self.dates, last))

    def between(self, first: date, last: date) -> "Series":
        span = self.span(first, last)
        settings = self.settings.model_copy(update={"kind": self.kind})
        return Series(self.name, self.dates[span], self.values[span], settings)

    def index(self, on: date) -> int | None:
        at = bisect_left(self.dates, on)
        return at if at < len(self.dates) and self.dates[at] == on else None


class History:
    def __init__(self, stored: StoredVertical, preferences: Preferences) -> None:
        self.vertical = stored.vertical
        self.days = {on: stored.days[on] for on in sorted(stored.days)}
        self.problems = list(stored.problems)
        self.blocked = stored.blocked
        self.definitions = stored.definitions
        self._preferences = preferences

        spellings: dict[str, dict[date, Decimal]] = defaultdict(dict)
        for on, day in self.days.items():
            for name, value in day.values.items():
                spellings[name][on] = value
        merged = (self._merge({n: spellings[n] for n in names}) for names in _metrics(spellings))
        self.series = {one.name: _typed(one) for one in sorted(merged, key=_by_name) if one.dates}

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

    def metric(self, name: str) -> Series:
        """Return a metric by its own name. One with no record yet is empty, but has a kind."""
        return self.series.get(name) or Series(name, [], [], self.settings_of(name))

    def kinds_of(self, names: Iterable[str]) -> dict[str, Kind]:
        return {name: next(iter(self.named(name)), self.metric(name)).kind for name in names}

    def is_total(self, name: str) -> bool:
        return self.metric(name).kind == "total"

    def entries(self, on: date) -> list[Entry]:
        """List a day's entries. A value that was given for the whole day counts as one."""
        day = self.days.get(on, Day())
        whole = day.itemized(self.kinds_of(day.values), reversed(list(day.values)))
        return list(whole.itemized(self.kinds_of(day.values)).entries)

    def settings_of(self, name: str, *, with_chosen: bool = True) -> MetricSettings:
        """Lay the assistant's settings over what was found, and the person's choices over both."""
        settings = MetricSettings()
        # What was found under the metric's present name overrules an earlier spelling.
        spellings = sorted(self.definitions.found.items(), key=lambda p: (p[0] == name, p[0]))
        for found in _fitting(name, spellings):
            settings = settings.under(found)
        for preferred in _fitting(name, self._preferences)[:1]:
            settings = settings.under(preferred)
        for chosen in _fitting(name, self.definitions.chosen.items()) if with_chosen else ():
            settings = settings.under(chosen, can_clear=True)
        return settings

    def has_chosen_kind(self, name: str) -> bool:
        layers = (*self._preferences, *self.definitions.chosen.items())
        return any(one.kind or one.aggregation for one in _fitting(name, layers))

    def has_chosen_unit(self, name: str) -> bool:
        layers = (*self._preferences, *self.definitions.chosen.items())
        return any(one.unit for one in _fitting(name, layers))

    def in_own_unit(self, measurement: Measurement) -> Measurement:
        name = self.own_name(measurement.name)
        value = convert(measurement.value, split_name(measurement.name).unit, split_name(name).unit)
        return Measurement(name, value)

    def _preferred(self, name: str) -> tuple[str, MetricSettings]:
        """Return the name in the unit that the settings ask for, and those settings."""
        settings, ending = self.settings_of(name), split_name(name).unit
        unit = METRIC_UNITS.get(settings.unit or "")
        fits = unit and (ending.dimension == unit.dimension if ending else not guessed_unit(name))
        return with_unit(name, unit) if fits else name, settings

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
                        f"{self.vertical}/{on}: {name} is given as both {shown(points[on])} and "
                        f"{shown(value)}"
                    )
        dates = sorted(points.keys() - disputed)
        return Series(name, dates, [points[on] for on in dates], settings)


@lru_cache(maxsize=32)
def history_of(stored: StoredVertical, preferences: Preferences) -> History:
    return History(stored, preferences)


def _fitting(name: str, among: Iterable[tuple[str, MetricSettings]]) -> list[MetricSettings]:
    """Return the settings that are for this metric, each with the unit that its key ends in."""
    parts, found = split_name(name), []
    for key, settings in among:
        if (other := split_name(key)).folded != parts.folded:
            continue
        unit = other.unit or any_unit(settings.unit or "")
        if not (unit and parts.unit) or unit.dimension == parts.unit.dimension:
            symbol = settings.unit or (other.unit and other.unit.symbol)
            found.append(settings.model_copy(update={"unit": symbol}))
    return found


def _typed(series: Series) -> Series:
    """Make a time of day of each value that was stored as a number of hours."""
    if series.kind != "time_of_day":
        return series
    values = [v if isinstance(v, TimeOfDay) else TimeOfDay.at(v * 60) for v in series.values]
    return replace(series, values=list(values))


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
