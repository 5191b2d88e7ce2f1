"""The exports of other apps, each described as data for the one reader."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from fnmatch import fnmatchcase
from functools import lru_cache

from surefoot.report_keeper.records.kinds import Kind
from surefoot.report_keeper.records.names import fold


@dataclass(frozen=True)
class Metric:
    """A metric that a column gives. Two columns that give one total add up, or else make a pair."""

    name: str = "{title}"
    """`{title}` is the column's title, and `{group}` is the row's cell in the split column."""
    kind: Kind | None = None
    unit: str = ""
    """The cells are in this unit, whatever the title says."""
    codes: Mapping[str, str] = field(default_factory=dict)
    """Each maps a cell to the value that it stands for. An empty value was not recorded."""
    divisor: int = 1
    in_other_units: str = ""
    """The groups that match this pattern are not in the unit of the others."""


@dataclass(frozen=True)
class Layout:
    app: str
    has: tuple[str, ...]
    """A header with all of these titles is in this layout. In any title, `*` is a wildcard."""
    metrics: Mapping[str, Metric | tuple[Metric, ...]] = field(default_factory=dict)
    """A column that is not here is read as in any other sheet."""
    date: str = ""
    year: str = ""
    time: str = ""
    split: str = ""
    notes: tuple[str, ...] = ()
    skip: tuple[str, ...] = ()
    lists_events: bool = False
    zero_is_blank: bool = False


def _total(name: str = "{title}", unit: str = "") -> Metric:
    return Metric(name, "total", unit)


_PRESSURE = Metric("blood_pressure", "pair")
_MOODS = {"rad": "5", "good": "4", "meh": "3", "bad": "2", "awful": "1"}
# Loop writes 1 on a day of rest that the habit's schedule allows, and 3 on a skipped day.
_LOOP_UNKNOWN = {"-1": "", "unknown": "", "3": "", "skip": "", "no": "0"}
_LOOP_CODES = _LOOP_UNKNOWN | {"2": "1", "yes_manual": "1", "1": "0", "yes_auto": "0"}
LOOP_HABIT = Metric(kind="habit", codes=_LOOP_CODES)
LOOP_AMOUNT = Metric(kind="total", codes=_LOOP_UNKNOWN, divisor=1000)

_DAYLIO = Layout(
    "Daylio",
    ("full_date", "mood", "activities"),
    {"mood": Metric(kind="rating", codes=_MOODS)},
    date="full_date",
    notes=("activities", "note_title", "note", "scales"),
    skip=("*",),
    lists_events=True,
)
GENERAL = Layout("", ())
LOOP = Layout("Loop", ())  # Its titles are the person's own habits, so see `looks_like_loop`.
APPLE_HEALTH = Layout("Apple Health", ("type", "sourceName", "startDate"), date="startDate")
LAYOUTS = (
    APPLE_HEALTH,
    Layout(
        "Garmin",
        ("Activity Type", "Date", "Title", "Time"),
        {
            "Distance": Metric("{group}_distance", "total", in_other_units="swim|track|rowing"),
            "Calories": _total("calories_kcal"),
            "Time": Metric("time_h", "total", "min", codes={"--:--:--": ""}),
            "Avg HR": Metric("{group}_avg_hr", "level"),
            "Max HR": Metric("max_hr", "peak"),
            "Total Ascent": _total("ascent"),
            "Elev Gain": _total("ascent"),
            "Steps": _total("{group}_steps"),
        },
        split="Activity Type",
        notes=("Title",),
        skip=("*",),
        lists_events=True,
        zero_is_blank=True,
    ),
    Layout("Fitbit", ("Date", "Weight", "BMI", "Fat"), {"Fat": Metric("body_fat_pct", "level")}),
    Layout("Fitbit", ("Date", "Calories In"), {"Calories In": _total("{title}_kcal")}),
    Layout(
        "Fitbit",
        ("Date", "Calories Burned", "Steps", "Floors"),
        {
            "*Calories*": _total("{title}_kcal"),
            "Minutes *": _total("{title}_min"),
            **dict.fromkeys(("Steps", "Distance", "Floors"), _total()),
        },
    ),
    Layout(
        "Fitbit",
        ("Start Time", "End Time", "Minutes Asleep"),
        {
            "Minutes Asleep": _total("sleep_h", "min"),
            "Time in Bed": _total("in_bed_h", "min"),
            "Minutes *": _total("{title}_min"),
            "Number of Awakenings": _total("awakenings"),
        },
        date="End Time",
        lists_events=True,
    ),
    Layout("Withings", ("Date", "Weight", "Fat mass", "Hydration"), notes=("Comments",)),
    Layout(
        "Withings",
        ("Date", "Heart rate", "Systolic", "Diastolic", "Comments"),
        {"Systolic": _PRESSURE, "Diastolic": _PRESSURE, "Heart rate": Metric(unit="bpm")},
        notes=("Comments",),
    ),
    Layout(
        "Withings",
        ("from", "to", "light", "deep"),
        {
            **dict.fromkeys(
                ("light", "deep", "rem"), (_total("sleep_h"), _total("{title}_sleep_h"))
            ),
            "awake": _total("awake_min"),
            "wake up": _total("awakenings"),
            "Average heart rate": Metric("sleep_avg_hr", "level"),
        },
        date="to",
        notes=("Notes",),
        skip=("*",),
        lists_events=True,
    ),
    Layout(
        "Google Fit",
        ("Date", "Move Minutes count"),
        {
            "Step count": _total("steps"),
            "Move Minutes count": _total("move_min"),
            "Distance": _total("distance_km"),
            "Heart *": _total(),
            "Average weight": Metric("weight", "level"),
            "* duration": _total("{title}_min"),
        },
        skip=("*latitude*", "*longitude*", "Max weight", "Min weight"),
    ),
    Layout(
        "Renpho",
        ("Weight", "Subcutaneous Fat*", "Visceral Fat"),
        {"Metabolic Age": Metric(kind="level")},
        notes=("Remarks",),
        skip=("No.", "Optimal*", "Target*", "Body Type"),
        zero_is_blank=True,
    ),
    Layout(
        "Libra",
        ("date", "weight", "weight trend"),
        {"weight": Metric(kind="level", unit="{file}")},
        notes=("log", "comment"),
        skip=("* trend",),
    ),
    Layout(
        "MyFitnessPal",
        ("Date", "Meal", "Calories", "Carbohydrates"),
        {
            "Calories": _total("calories_kcal"),
            **dict.fromkeys(("* Fat", "Fiber", "Sugar"), _total(unit="g")),
            "*": _total(),
        },
        notes=("Meal", "Note", "Food*"),
        lists_events=True,
    ),
    Layout(
        "MyFitnessPal",
        ("Date", "Exercise", "Exercise Calories"),
        {
            "Exercise Calories": _total("exercise_kcal"),
            "Exercise Minutes": _total("exercise_min"),
            "Steps": _total(),
        },
        notes=("Exercise", "Note"),
        skip=("*",),
        lists_events=True,
    ),
    _DAYLIO,
    replace(_DAYLIO, has=("year", "weekday", "mood", "activities"), date="date", year="year"),
    Layout(
        "HabitBull",
        ("HabitName", "CalendarDate", "Value"),
        {"Value": Metric("{group}", "habit")},
        date="CalendarDate",
        split="HabitName",
        notes=("CommentText",),
        skip=("*",),
    ),
    Layout(
        "Toggl",
        ("Project", "Description", "Start date", "Start time", "Duration"),
        {"Duration": (_total("time_h"), _total("{group}_h"))},
        date="Start date",
        time="Start time",
        split="Project",
        notes=("Client", "Task", "Description", "Tags"),
        skip=("*(decimal)", "*"),
        lists_events=True,
    ),
)


def stem_of(title: str) -> str:
    """Take the brackets off the end of a title such as `Weight (kg)`."""
    return re.sub(r"\s*[(（\[][^()（）\[\]]*[)）\]]$", "", title[:200]) or title


@lru_cache(maxsize=8192)
def is_titled(title: str, wanted: str) -> bool:
    """Compare titles whatever their case and spacing. `wanted` may leave out the brackets."""
    spellings, pattern = (fold(title), fold(stem_of(title))), fold(wanted)
    is_wild = "*" in pattern and any(fnmatchcase(one, pattern) for one in spellings)
    return bool(pattern) and (pattern in spellings or is_wild)


def layout_of(titles: Sequence[str], app: str | None) -> Layout:
    """Recognise a header. `app` allows only that app's layouts, so "none" allows none."""
    for layout in LAYOUTS:
        is_allowed = not app or fold(app) == fold(layout.app)
        if is_allowed and all(any(is_titled(t, wanted) for t in titles) for wanted in layout.has):
            return layout
    return LOOP if app and fold(app) == "loop" else GENERAL


def loop_metric(cells: Sequence[str]) -> Metric:
    is_habit = {cell.lower() for cell in cells} <= {"0", *_LOOP_CODES}
    return LOOP_HABIT if is_habit else LOOP_AMOUNT


def looks_like_loop(titles: Sequence[str], rows: Sequence[Sequence[str]]) -> bool:
    """Recognise Loop by its codes. It also ends each line with a comma, and starts from today."""
    cells = {cell.lower() for row in rows for cell in row[1:] if cell}
    if fold(titles[0]) != "date" or not all(c in _LOOP_CODES or c.isdecimal() for c in cells):
        return False
    if cells & {"yes_manual", "yes_auto"}:
        return True
    has_its_shape = not titles[-1] and bool(rows) and rows[0][0] >= rows[-1][0]
    if has_its_shape and (cells & {"-1", "unknown"} or cells == {"0", "2"}):
        return True
    return cells == {"-1", "0", "2"} and all(stem_of(title) == title for title in titles)
