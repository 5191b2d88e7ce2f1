"""Finding the tables in a CSV file: the separator, each header, and the columns with a role."""

import csv
import io
import re
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice

from surefoot.quantities.clock import find_clock
from surefoot.quantities.dates import date_readings
from surefoot.quantities.text import normalized
from surefoot.report_keeper.records.limits import RecordError, quoted
from surefoot.report_keeper.records.names import fold, split_name, with_unit
from surefoot.report_keeper.records.units import any_unit, find_unit
from surefoot.report_keeper.records.values import is_blank
from surefoot.report_keeper.sheets import layouts
from surefoot.report_keeper.sheets.layouts import Layout, is_titled
from surefoot.report_keeper.sheets.sheet import Options

_SEPARATORS = ",;\t|，；"
_HEADER_WITHIN = 50
_ROLES = {
    "date": re.compile(
        r"(measure(ment|d)?|record(ed)?|entry|start)?(date(time|&time|/time)?|day|datum|fecha)"
        r"|timestamp|(测量|记录|称重)?日期(时间)?"
    ),
    "time": re.compile(
        r"(measure(ment|d)?|record(ed)?)?time(ofmeasurement)?|(测量|记录|称重)?时间|uhrzeit"
    ),
    "vertical": re.compile(r"vertical|领域"),
    "metric": re.compile(r"metric|指标"),
    "value": re.compile(r"value|数?值"),
    "kind": re.compile(r"kind"),
    "unit": re.compile(r"units?|单位"),
    "person": re.compile(r"user(name|id)?|member|person|profile|(家庭)?成员|用户名?|姓名|昵称"),
}
_UNIT_OF_FILE = re.compile(r"#? ?(?:units?|单位) ?[:：] ?(.+)", re.IGNORECASE)
_TOTALS = re.compile(r"(grand |sub)?totals?\b.*|sum|average|mean|合计|总计|小计|平均值?", re.I)


@dataclass(frozen=True)
class Row:
    line: int
    cells: list[str]

    def __getitem__(self, column: int | None) -> str:
        return self.cells[column] if column is not None and column < len(self.cells) else ""


@dataclass(frozen=True)
class Table:
    separator: str
    layout: Layout
    header: list[str]
    roles: dict[str, int]
    """This maps `date`, and each other role that the header names, to its column."""
    rows: list[Row]
    unit: str
    """A line above the header, such as `#Units: lb`, gave this."""


def find_tables(text: str, options: Options, notices: list[str]) -> list[Table]:
    """A header is a row with a date column. The separator gives the first header most cells."""
    headers = [(separator, _first_header(text, separator, options)) for separator in _SEPARATORS]
    found = [(separator, row) for separator, row in headers if row]
    if not found:
        wanted = f"has the column {quoted(options.date_column)}" if options.date_column else ""
        raise RecordError(
            f"none of the first {_HEADER_WITHIN} rows {wanted or 'is a header'}: "
            "name a column date or 日期, or pass --date-column with its title"
        )
    separator, first = max(found, key=lambda pair: len(pair[1].cells))
    unit, parts = "", [(first, list[Row]())]
    for section in _sections(_rows(text, separator)):
        if section[0].line > first.line and _is_about_something_else(section, options):
            title = quoted(section[0].cells[0])
            notices.append(f"line {section[0].line}: {title} has no dates, and was passed over")
            continue
        for at, row in enumerate(section):
            if row.line <= first.line:
                said = _UNIT_OF_FILE.fullmatch(" ".join(row.cells).strip())
                unit = said[1] if said and any_unit(said[1]) else unit
            elif row.cells == parts[-1][0].cells or _is_comment_or_total(row):
                continue
            elif not any(c[:1].isdigit() for c in row.cells) and _is_header(row, options):
                parts.append((row, []))
            elif at or not _is_title(row):
                parts[-1][1].append(row)
    return [_table(header, rows, separator, unit, options) for header, rows in parts]


def _table(header: Row, rows: list[Row], separator: str, unit: str, options: Options) -> Table:
    titles = _titles(header)
    layout = layouts.layout_of(titles, options.app)
    is_open = layout is layouts.GENERAL and not options.app
    if is_open and layouts.looks_like_loop(titles, [row.cells for row in rows]):
        layout = layouts.LOOP
    roles = _roles(header.line, titles, layout, options)
    if rows and (named := _with_units(titles, rows[0])) != titles:
        titles, rows = named, rows[1:]
    if "time" in roles and not layout.time and _holds_durations(rows, roles):
        del roles["time"]
    if any(row[roles.get("unit")][:1].isdigit() for row in rows):
        del roles["unit"]  # The column is an amount, such as units of alcohol or insulin.
    return Table(separator, layout, titles, roles, rows, unit)


def _sections(rows: Iterator[Row]) -> Iterator[list[Row]]:
    """Part the rows at each title that follows an empty line."""
    section: list[Row] = []
    for row in rows:
        if section and row.line > section[-1].line + 1 and _is_title(row):
            yield section
            section = []
        section.append(row)
    yield section


def _is_title(row: Row) -> bool:
    return not any(row.cells[1:]) and row[0][:1].isalpha() and not date_readings(row[0])


def _is_about_something_else(section: list[Row], options: Options) -> bool:
    return not any(
        _is_header(row, options) or row[0][:1].isdigit() or any(map(date_readings, row.cells))
        for row in section
    )


def _holds_durations(rows: list[Row], roles: dict[str, int]) -> bool:
    """Tell whether the time column says how long something took, rather than when it was."""
    for row in rows:
        cell, stamp = row[roles["time"]], find_clock(normalized(row[roles["date"]]))
        time = find_clock(normalized(cell))
        differs = stamp and time and stamp.minutes_into_day not in (0, time.minutes_into_day)
        if differs or not _could_be_a_time_of_day(cell):
            return True
    return False


def _with_units(titles: list[str], row: Row) -> list[str]:
    """Add units to the titles if `row`, the one below them, is a row of units."""
    if any(character.isdigit() for cell in row.cells for character in cell):
        return titles
    units = (find_unit(row[column].strip("()（）[]")) for column in range(len(titles)))
    return [
        title if split_name(title).unit else with_unit(title, unit)
        for title, unit in zip(titles, units, strict=True)
    ]


def _could_be_a_time_of_day(cell: str) -> bool:
    if time := find_clock(normalized(cell)):
        return time.hour <= 24
    return is_blank(cell) or not re.fullmatch(
        r"[1-9]\d{0,2}(?:[.,]\d+)? ?(?:h|min|s|分钟|小时)?", cell
    )


def _first_header(text: str, separator: str, options: Options) -> Row | None:
    try:
        rows = islice(_rows(text, separator), _HEADER_WITHIN)
        return next((row for row in rows if _is_header(row, options)), None)
    except RecordError:  # The quotes belong to another separator.
        return None


def _is_header(row: Row, options: Options) -> bool:
    """A title such as `Date:,2026-10-14` is no header, because it has only one name."""
    if row[0][:1].isdigit() and date_readings(row[0]):
        return False
    names = [cell for cell in _titles(row) if any(map(str.isalpha, cell))]
    return len(names) > 1 and (
        any(is_titled(cell, options.date_column or "") for cell in names)
        or any(role_of(cell) in ("date", "time") for cell in names)
        or layouts.layout_of(names, options.app) is not layouts.GENERAL
    )


def _titles(header: Row) -> list[str]:
    """Some apps write their header as a comment, as in `#date;weight`."""
    bare = header[0].lstrip("# ")
    return [bare if role_of(bare) else header[0], *header.cells[1:]]


def _rows(text: str, separator: str) -> Iterator[Row]:
    reader = csv.reader(io.StringIO(text, newline=""), delimiter=separator, skipinitialspace=True)
    line = 1
    try:
        for cells in reader:
            if any(stripped := [_cell_text(cell) for cell in cells]):
                yield Row(line, stripped)
            line = reader.line_num + 1
    except csv.Error as error:
        raise RecordError(f"line {line} is not CSV: {error}") from None


def _cell_text(cell: str) -> str:
    """Strip a cell's padding, and the `="…"` that keeps a spreadsheet from reformatting it."""
    cell = cell.strip().strip("\ufeff\u200b\x1a")
    return cell[2:-1] if cell.startswith('="') and cell.endswith('"') else cell


def role_of(cell: str) -> str | None:
    name = fold(re.sub(r"[(（][^()（）]*[)）]$", "", cell[:100]))
    return next((role for role, pattern in _ROLES.items() if pattern.fullmatch(name)), None)


def _roles(line: int, titles: list[str], layout: Layout, options: Options) -> dict[str, int]:
    """Options come first, then the layout, then what the titles say."""
    stated: dict[str, int] = {}
    for purpose, wanted in (
        *(("date", options.date_column), ("date", layout.date), ("time", layout.time)),
        *(("split", options.split), ("split", layout.split), ("year", layout.year)),
    ):
        for column, title in enumerate(titles):
            if is_titled(title, wanted or ""):
                stated.setdefault(purpose, column)
    as_metrics = [*options.rename, *options.kinds, *options.units]
    as_metrics += [title for title in layout.metrics if "*" not in title]
    has_date = any(role_of(cell) == "date" and fold(cell) != "day" for cell in titles)
    roles = dict(stated)
    for column, cell in enumerate(titles):
        role = role_of(cell)
        if not role or role in stated or column in stated.values():
            continue
        # Beside a date, a day is that of the week or of a programme.
        is_other = (has_date and fold(cell) == "day") or (
            role == "time" and re.search(r"[(（](h|min|s|分钟|小时)[)）]", cell)
        )
        taken = options.skip if role in ("date", "value") else (*options.skip, *as_metrics)
        if is_other or any(is_titled(cell, wanted) for wanted in taken):
            continue
        if roles.setdefault(role, column) != column and role != "person":
            option = "--date-column" if role == "date" else "--skip"
            raise RecordError(
                f"line {line}: {quoted(cell)} is a second {role} column; choose with {option}"
            )
    if "date" not in roles and "time" in roles:
        roles["date"] = roles.pop("time")
    if "date" not in roles:
        raise RecordError(f"line {line}: name a column date or 日期, or pass --date-column")
    if {"metric", "value"} <= roles.keys():
        roles.setdefault("split", roles["metric"])
    else:
        roles.pop("kind", None)
    roles.pop("metric", None)
    return roles


def _is_comment_or_total(row: Row) -> bool:
    """Tell whether the row is a comment or a row of totals."""
    first = next(cell for cell in row.cells if cell)
    is_label = first.startswith("#") or _TOTALS.fullmatch(first.rstrip(":："))
    return bool(is_label) and not any(re.search(r"\d[-/年.]\d+[-/月.]\d", c) for c in row.cells[1:])
