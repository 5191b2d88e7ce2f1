"""Finding the table in a CSV file: its separator, its header and what each column is."""

import csv
import io
import re
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice

from surefoot.report_keeper.records.limits import RecordError, quoted
from surefoot.report_keeper.records.names import fold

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
    "unit": re.compile(r"unit|单位"),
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
    """The column of the date, and of whichever of the other roles the header names."""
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
        if row.line > header.line and row.cells != header.cells and not _is_aside(row)
    ]
    return Table(separator, header.cells, _roles(header), rows)


def _header(text: str, separator: str) -> Row | None:
    """A title such as `Date:,2026-10-14` is not one, as its other cell is no name."""
    try:
        for row in islice(_rows(text, separator), _HEADER_WITHIN):
            names = [cell for cell in row.cells if any(map(str.isalpha, cell))]
            if len(names) > 1 and any(_role(cell) in ("date", "time") for cell in names):
                return row
    except RecordError:  # the quotes belong to another separator
        return None
    return None


def _rows(text: str, separator: str) -> Iterator[Row]:
    reader = csv.reader(io.StringIO(text, newline=""), delimiter=separator, skipinitialspace=True)
    line = 1
    try:
        for cells in reader:
            if any(stripped := [_bare(cell) for cell in cells]):
                yield Row(line, stripped)
            line = reader.line_num + 1
    except csv.Error as error:
        raise RecordError(f"line {line} is not CSV: {error}") from None


def _bare(cell: str) -> str:
    """Without padding, or the `="…"` that keeps a spreadsheet from reformatting it."""
    cell = cell.strip().strip("\ufeff\u200b\x1a")
    return cell[2:-1] if cell.startswith('="') and cell.endswith('"') else cell


def _role(cell: str) -> str | None:
    name = fold(re.sub(r"[(（][^()（）]*[)）]$", "", cell[:100]))
    return next((role for role, pattern in _ROLES.items() if pattern.fullmatch(name)), None)


def _roles(header: Row) -> dict[str, int]:
    roles: dict[str, int] = {}
    for column, cell in enumerate(header.cells):
        is_duration = _role(cell) == "time" and re.search(r"[(（](h|min|s|分钟|小时)[)）]", cell)
        if (role := _role(cell)) and not is_duration and roles.setdefault(role, column) != column:
            raise RecordError(f"line {header.line}: {quoted(cell)} is a second {role} column")
    if "date" not in roles and "time" in roles:
        roles["date"] = roles.pop("time")
    if "date" not in roles:
        raise RecordError(f"line {header.line}: name a column date or 日期")
    return roles


def _is_aside(row: Row) -> bool:
    """A comment, or a row of totals."""
    first = next(cell for cell in row.cells if cell)
    is_label = first.startswith("#") or _TOTALS.fullmatch(first.rstrip(":："))
    return bool(is_label) and not any(re.search(r"\d[-/年.]\d+[-/月.]\d", c) for c in row.cells[1:])
