"""Reading values from CSV: long, as `export` writes it, or wide, with a column for each metric."""

import re
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field
from datetime import date
from typing import NamedTuple

from surefoot.common.encoding import NotText, decode
from surefoot.quantities.dates import DateOrder
from surefoot.quantities.numbers import DecimalMark
from surefoot.report_keeper.records.limits import MAX_SHEET_BYTES, RecordError, quoted
from surefoot.report_keeper.records.names import checked_name, split_name, with_unit
from surefoot.report_keeper.records.units import METRIC_UNITS
from surefoot.report_keeper.records.values import Measurement, NotANumber, is_blank, read_value
from surefoot.report_keeper.sheets import conventions
from surefoot.report_keeper.sheets.export import unescape_formula
from surefoot.report_keeper.sheets.table import Row, Table, find_table

_SUFFIXED = re.compile(r".*_\w+")
_SWALLOWED_ROW = re.compile(r"\n\d+[-/.]\d+[-/.]\d+[^\n]{0,12}[,;\t|]")
_ROW_NUMBER = re.compile(r"#|id|no\.?|index|day|序号|编号|unnamed: \d+", re.IGNORECASE)
# A scale writes 0 for what it could not measure, such as body fat through socks.
_NEVER_ZERO = re.compile(
    r"(body)?(weight|height|fat(rate|mass)?|waterrate)|bmi|bmr|(muscle|bone)(mass|rate)|heartrate"
    r"|体重|身高|体脂率?|脂肪率|肌肉[量率]|骨量|水分率?|心率|基础代谢率?"
)
_ZERO = re.compile(r"0(?:[.,]0+)? ?\D*")


@dataclass(frozen=True)
class Options:
    vertical: str | None = None
    """Rows that name no vertical go to this one."""
    date_order: DateOrder | None = None
    decimal: DecimalMark | None = None
    encoding: str | None = None


class Reading(NamedTuple):
    line: int
    vertical: str
    date: date
    time: int | None
    measurement: Measurement


@dataclass
class Sheet:
    readings: list[Reading] = field(default_factory=list)
    problems: list[str] = field(default_factory=list)
    """Each problem names a value that cannot be imported."""
    notices: list[str] = field(default_factory=list)
    """Each notice names something that was passed over because it is not a value."""


def read_sheet(data: bytes, options: Options) -> Sheet:
    table = find_table(_text(data, options.encoding))
    if "vertical" not in table.roles and not options.vertical:
        raise RecordError("it has no vertical column; name one with --vertical")
    sheet, roles = Sheet(), table.roles
    dates = conventions.read_dates((row[roles["date"]] for row in table.rows), options.date_order)
    rows = list(_dated_rows(table, dates, sheet))
    if len(people := sorted({row[roles.get("person")] for row in rows} - {""})) > 1:
        names = ", ".join(map(quoted, people[:5]))
        raise RecordError(f"it holds more than one person ({names}); keep one person's rows")
    cells = list(_long_cells(table, rows) if table.is_long else _wide_cells(table, rows, sheet))

    columns = defaultdict(list)
    for _, name, text in cells:
        columns[name].append(text)
    overall = conventions.decimal_mark(text for _, _, text in cells)
    marks = {name: conventions.decimal_mark(texts) or overall for name, texts in columns.items()}
    for row, name, text in cells:
        mark = options.decimal or marks[name]
        try:
            if measurement := _measure(name, text, mark, table.separator):
                vertical = unescape_formula(row[roles.get("vertical")]) or options.vertical or ""
                written = row[roles["date"]]
                time = conventions.seconds_into_day(f"{written} {row[roles.get('time')]}")
                sheet.readings.append(
                    Reading(row.line, vertical, dates[written], time, measurement)
                )
        except RecordError as error:
            sheet.problems.append(f"line {row.line}, {quoted(name)}: {error}")
    return sheet


def _text(data: bytes, encoding: str | None) -> str:
    if len(data) > MAX_SHEET_BYTES:
        raise RecordError(f"it is over the limit of {MAX_SHEET_BYTES // 2**20} MiB; split it")
    if data.startswith((b"PK\x03\x04", b"\xd0\xcf\x11\xe0")):
        raise RecordError("it is a workbook or an archive; save it as CSV")
    try:
        return data.decode(encoding) if encoding else decode(data)[0]
    except NotText as error:
        raise RecordError(str(error)) from None
    except (LookupError, UnicodeError) as error:
        raise RecordError(f"it cannot be read as {encoding}: {error}") from None


def _dated_rows(table: Table, dates: dict[str, date], sheet: Sheet) -> Iterator[Row]:
    for row in table.rows:
        written, filled = row[table.roles["date"]], [cell for cell in row.cells if cell]
        if any(row.cells[len(table.header) :]):
            cause = f"it has more cells than the header; quote any that hold {table.separator!r}"
        elif any(_SWALLOWED_ROW.search(cell) for cell in filled):
            cause = "a quote that is not closed takes in the lines after it"
        elif written in dates:
            yield row
            continue
        elif not any(cell[0].isdigit() for cell in filled):
            sheet.notices.append(f"line {row.line} has no date or value, and was passed over")
            continue
        else:
            cause = f"{quoted(written)} is not a real date" if written else "it has no date"
        sheet.problems.append(f"line {row.line}: {cause}")


def _long_cells(table: Table, rows: list[Row]) -> Iterator[tuple[Row, str, str]]:
    metric, value, unit = (table.roles.get(role) for role in ("metric", "value", "unit"))
    for row in rows:
        yield row, unescape_formula(row[metric]), _in_unit(row[value], row[unit])


def _wide_cells(table: Table, rows: list[Row], sheet: Sheet) -> Iterator[tuple[Row, str, str]]:
    metrics = dict(_metric_columns(table, rows, sheet))
    with_units = _described_by_unit_column(table, metrics)
    for column, name in metrics.items():
        filled, parts = [row for row in rows if row[column]], split_name(name)
        if _NEVER_ZERO.fullmatch(parts.folded) and parts.unit is not METRIC_UNITS["g"]:
            measured = [row for row in filled if not _ZERO.fullmatch(row[column])]
            if zeros := len(filled) - len(measured):
                sheet.notices.append(f"{quoted(name)} is 0 in {zeros} rows: taken as not measured")
            filled = measured
        unit = table.roles["unit"] if column == with_units else None
        yield from ((row, name, _in_unit(row[column], row[unit])) for row in filled)


def _metric_columns(table: Table, rows: list[Row], sheet: Sheet) -> Iterator[tuple[int, str]]:
    taken = {table.roles.get(role) for role in ("date", "time", "vertical", "unit", "person")}
    for column, title in enumerate(table.header):
        name = " ".join(unescape_formula(title).split())
        cells = [row[column] for row in rows if row[column]]
        if column in taken or not cells:
            continue
        if not name or _ROW_NUMBER.fullmatch(name) or _is_text(name, cells):
            sheet.notices.append(
                f"column {column + 1}, {quoted(name)}, is no metric, and was passed over"
            )
        elif (unit := split_name(name).unit) and not _SUFFIXED.fullmatch(name):
            yield column, with_unit(split_name(name).stem, unit)
        else:
            yield column, name


def _described_by_unit_column(table: Table, metrics: dict[int, str]) -> int | None:
    """Find the one metric that the unit column describes.

    It has no unit of its own, and is preferably to the left of that column.
    """
    if (units := table.roles.get("unit")) is None or not any(row[units] for row in table.rows):
        return None
    bare = [column for column, name in metrics.items() if not split_name(name).unit]
    candidates = [column for column in bare if column < units] or bare
    if len(candidates) > 1:
        names = " or ".join(quoted(metrics[column]) for column in candidates[:5])
        raise RecordError(f"its unit column could describe {names}; move it to follow its metric")
    return next(iter(candidates), None)


def _in_unit(value: str, unit: str) -> str:
    return value if is_blank(value) else f"{value} {unit}".strip()


def _is_text(name: str, cells: list[str]) -> bool:
    """Tell whether a column holds notes, in which a stray number is not a measurement either."""
    words = numbers = 0
    for cell in cells:
        try:
            numbers += read_value(name, cell, ".") is not None
        except NotANumber:
            words += 1
        except RecordError:
            numbers += 1
    return words > numbers and not split_name(name).unit


def _measure(name: str, text: str, mark: DecimalMark | None, separator: str) -> Measurement | None:
    # Where commas part the cells, a point is a decimal point. Elsewhere it may mark thousands.
    if not mark and conventions.could_be_thousands(text) and (separator != "," or "," in text):
        raise RecordError(f"{quoted(text)} is ambiguous; pass --decimal . or --decimal ,")
    return read_value(checked_name(name, "metric"), text, mark) if text else None
