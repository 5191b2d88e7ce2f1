"""Deciding what each column of a table is: by an option, by the app's layout, or by its cells."""

import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from typing import TypeVar

from surefoot.quantities.dates import CHINESE_WEEKDAY, SHORT_WEEKDAYS, WEEKDAYS, date_readings
from surefoot.quantities.text import any_of
from surefoot.quantities.units import BY_SPELLING, Unit
from surefoot.report_keeper.records.limits import RecordError, quoted
from surefoot.report_keeper.records.names import guessed_unit, split_name, with_unit
from surefoot.report_keeper.records.units import any_unit
from surefoot.report_keeper.records.values import NotANumber, read_value
from surefoot.report_keeper.sheets import layouts
from surefoot.report_keeper.sheets.export import unescape_formula
from surefoot.report_keeper.sheets.layouts import Metric, is_titled, stem_of
from surefoot.report_keeper.sheets.sheet import Basis, Options, Sheet
from surefoot.report_keeper.sheets.table import Row, Table

T = TypeVar("T")

_SUFFIXED = re.compile(r".*_\w+")
_ROW_NUMBER = re.compile(r"#|id|no\.?|index|day|序号|编号|unnamed: \d+", re.IGNORECASE)
_WEEKDAY = re.compile(f"{any_of((*WEEKDAYS, *SHORT_WEEKDAYS))}|{CHINESE_WEEKDAY}", re.IGNORECASE)
_USES = {
    "date": "the date",
    "year": "the year",
    "time": "the time of day",
    "vertical": "the vertical",
    "split": "names the metrics",
    "kind": "the kind",
    "unit": "the unit",
    "person": "the person",
}


@dataclass(frozen=True)
class Source:
    """One metric, and the column that it is read from."""

    column: int
    title: str
    metric: Metric
    basis: Basis
    unit: Unit | None = None
    """The cells are in this unit, unless they say otherwise."""
    takes_unit_column: bool = False


def choose_columns(
    table: Table, rows: list[Row], options: Options, sheet: Sheet
) -> tuple[list[Source], list[int]]:
    """Return the metrics and the columns of notes, and record each column's use in `sheet`."""
    uses = {column: _USES[role] for role, column in table.roles.items() if role in _USES}
    sources: list[Source] = []
    notes = []
    for column, written in enumerate(table.header):
        title = " ".join(unescape_formula(written).split())
        cells = [row[column] for row in rows if row[column]]
        use = uses.get(column) or (_use(table, title, cells, options) if cells else "empty")
        if use == "a note":
            notes.append(column)
        elif not use:
            sources += _sources(table, column, title, cells, options)
        if title or cells:
            label = title or f"column {column + 1}"
            sheet.columns[label] = use and (sheet.columns.get(label) or use)
    return _with_unit_column(table, sources), notes


def _lookup(title: str, by_title: Mapping[str, T]) -> T | None:
    return next((found for wanted, found in by_title.items() if is_titled(title, wanted)), None)


def _among(title: str, titles: Iterable[str]) -> bool:
    return any(is_titled(title, wanted) for wanted in titles)


def _use(table: Table, title: str, cells: list[str], options: Options) -> str:
    """Say what a column is, or return nothing if it is a metric."""
    layout = table.layout
    if _among(title, options.skip):
        return "skipped, as asked"
    if _among(title, (*options.rename, *options.kinds, *options.units)):
        return ""
    if _among(title, layout.notes):
        return "a note"
    is_listed = _among(title, layout.metrics)
    if _among(title, (wanted for wanted in layout.skip if wanted != "*" or not is_listed)):
        return f"skipped in {layout.app}'s layout; --rename or --kind reads it"
    if is_listed or (title and layout is layouts.LOOP):
        return ""
    if not title or _ROW_NUMBER.fullmatch(title):
        return "skipped, as no metric" + "; --rename reads it" * bool(title)
    if not _is_text(title, cells, options):
        return ""
    if all(_WEEKDAY.fullmatch(cell) or date_readings(cell) for cell in cells):
        return "skipped, as another date; --date-column chooses it"
    return "a note"


def _sources(
    table: Table, column: int, title: str, cells: list[str], options: Options
) -> list[Source]:
    layout = table.layout
    listed = (
        layouts.loop_metric(cells) if layout is layouts.LOOP else _lookup(title, layout.metrics)
    )
    name, kind = _lookup(title, options.rename), _lookup(title, options.kinds)
    metrics = listed if isinstance(listed, tuple) else (listed or Metric(),)
    sources: list[Source] = []
    for metric in metrics:
        said = metric.unit.replace("{file}", table.unit)
        unit = _lookup(title, options.units) or any_unit(said)
        template = metric.name
        if name and not sources:
            template = f"{{group}}_{name}" if template.startswith("{group}_") else name
        if "split" in table.roles and not listed:
            is_long = column == table.roles.get("value") and not name
            template = "{group}" if is_long else f"{{group}}_{template}"
        if template.endswith("{title}") and not unit:
            template = template.replace("{title}", _name(title))
        elif "{title}" in template or not template.endswith("{group}"):
            in_brackets = title.removeprefix(stem := stem_of(title)).strip(" ()（）[]").lower()
            unit = unit or guessed_unit(title) or BY_SPELLING.get(in_brackets)
            template = template.replace("{title}", stem)
        metric = replace(metric, name=template, kind=kind or metric.kind)
        basis: Basis = "option" if kind else "app" if metric.kind else "cells"
        sources.append(Source(column, title, metric, basis, unit))
    return sources


def _name(title: str) -> str:
    parts = split_name(title)
    is_spelled_out = parts.unit and not _SUFFIXED.fullmatch(title)
    return with_unit(parts.stem, parts.unit) if is_spelled_out else title


def _with_unit_column(table: Table, sources: list[Source]) -> list[Source]:
    """Find the one metric that the unit column, or a unit above the header, describes.

    It has no unit of its own, and is preferably to the left of that column.
    """
    units = table.roles.get("unit")
    if not any(row[units] for row in table.rows) and (not table.unit or table.layout.app):
        return sources
    bare = [one for one in sources if not one.unit and not split_name(one.metric.name).unit]
    values = [one for one in bare if one.column == table.roles.get("value")]
    candidates = values or [one for one in bare if one.column < (units or 0)] or bare
    if len(candidates) > 1:
        if units is None:
            return sources
        names = " or ".join(quoted(one.title) for one in candidates[:5])
        raise RecordError(
            f"its unit column could describe {names}; move it to follow its metric, or pass "
            f"--skip {quoted(table.header[units])} and --unit COLUMN=UNIT"
        )
    return [replace(one, takes_unit_column=one in candidates) for one in sources]


def _is_text(name: str, cells: list[str], options: Options) -> bool:
    """Tell whether a column holds notes, in which a stray number is not a measurement either."""
    words = numbers = 0
    for cell in cells:
        try:
            numbers += read_value(name, options.values.get(cell.lower(), cell), ".") is not None
        except NotANumber:
            words += 1
        except RecordError:
            numbers += 1
    return words > numbers and not split_name(name).unit
