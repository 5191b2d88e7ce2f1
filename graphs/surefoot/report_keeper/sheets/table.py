"""Finding the table in a CSV file: its separator, its header and what each column is."""

import csv
import io
import re
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice

from surefoot.quantities.clock import find_clock
from surefoot.quantities.text import normalized
from surefoot.report_keeper.records.limits import RecordError, quoted
from surefoot.report_keeper.records.names import fold, split_name, with_unit
from surefoot.report_keeper.records.units import find_unit
from surefoot.report_keeper.records.values import is_blank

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
    "unit": re.compile(r"units?|单位"),
    "person": re.compile(r"user(name|id)?|member|person|profile|(家庭)?成员|用户名?|姓名|昵称"),
}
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
    header: list[str]
    roles: dict[str, int]
    """This maps `date`, and each other role that the header names, to its column."""
    rows: list[Row]

    @property
    def is_long(self) -> bool:
        return {"metric", "value"} <= self.roles.keys()


def find_table(text: str) -> Table:
    """The header is the first row with a date column, by the separator that gives it most cells."""
    headers = [(separator, _header(text, separator)) for separator in _SEPARATORS]
    found = [(separator, row) for separator, row in headers if row]
    if not found:
        raise RecordError(
            f"none of the first {_HEADER_WITHIN} rows is a header: name a column date or 日期"
        )
    separator, header = max(found, key=lambda pair: len(pair[1].cells))
    rows = [
        row
        for row in _rows(text, separator)
        if row.line > header.line and row.cells != header.cells and not _is_comment_or_total(row)
    ]
    roles, titles = _roles(header), header.cells
    if rows and (named := _with_units(titles, rows[0])) != titles:
        titles, rows = named, rows[1:]
    if not all(_could_be_a_time_of_day(row[roles.get("time")]) for row in rows):
        del roles["time"]  # The column says how long something took.
    if any(row[roles.get("unit")][:1].isdigit() for row in rows):
        del roles["unit"]  # The column is an amount, such as units of alcohol or insulin.
    return Table(separator, titles, roles, rows)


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


def _header(text: str, separator: str) -> Row | None:
    """Find the header row. A title such as `Date:,2026-10-14` is not one, as it has one name."""
    try:
        for row in islice(_rows(text, separator), _HEADER_WITHIN):
            names = [cell for cell in row.cells if any(map(str.isalpha, cell))]
            if len(names) > 1 and any(_role(cell) in ("date", "time") for cell in names):
                return row
    except RecordError:  # The quotes belong to another separator.
        return None
    return None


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


def _role(cell: str) -> str | None:
    name = fold(re.sub(r"[(（][^()（）]*[)）]$", "", cell[:100]))
    return next((role for role, pattern in _ROLES.items() if pattern.fullmatch(name)), None)


def _roles(header: Row) -> dict[str, int]:
    roles: dict[str, int] = {}
    has_date = any(_role(cell) == "date" and fold(cell) != "day" for cell in header.cells)
    for column, cell in enumerate(header.cells):
        # Beside a date, this is the day of the week or of a programme.
        if has_date and fold(cell) == "day":
            continue
        is_duration = _role(cell) == "time" and re.search(r"[(（](h|min|s|分钟|小时)[)）]", cell)
        if not (role := _role(cell)) or is_duration:
            continue
        if roles.setdefault(role, column) != column and role != "person":
            raise RecordError(f"line {header.line}: {quoted(cell)} is a second {role} column")
    if "date" not in roles and "time" in roles:
        roles["date"] = roles.pop("time")
    if "date" not in roles:
        raise RecordError(f"line {header.line}: name a column date or 日期")
    return roles


def _is_comment_or_total(row: Row) -> bool:
    """Tell whether the row is a comment or a row of totals."""
    first = next(cell for cell in row.cells if cell)
    is_label = first.startswith("#") or _TOTALS.fullmatch(first.rstrip(":："))
    return bool(is_label) and not any(re.search(r"\d[-/年.]\d+[-/月.]\d", c) for c in row.cells[1:])
