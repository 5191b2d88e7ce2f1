"""Writing records as CSV, one value a row."""

import csv
import re
from collections.abc import Iterable
from typing import TextIO

from surefoot.report_keeper.records.history import History
from surefoot.report_keeper.records.kinds import shown
from surefoot.report_keeper.records.units import symbol_of

# A spreadsheet runs a cell that starts with one of these, unless an apostrophe comes first.
_FORMULA = re.compile(r"'*[-=+@\t\r＝＋－＠]")


def write_csv(histories: Iterable[History], output: TextIO, *, with_kinds: bool = False) -> None:
    rows = sorted(
        (on, history.vertical, name, shown(value), series.kind, symbol_of(series.unit) or "")
        for history in histories
        for name, series in history.series.items()
        for on, value in zip(series.dates, series.values, strict=True)
    )
    writer, width = csv.writer(output, lineterminator="\n"), 6 if with_kinds else 4
    writer.writerow(("date", "vertical", "metric", "value", "kind", "unit")[:width])
    writer.writerows(
        (on, _escape_formula(vertical), _escape_formula(name), *rest)[:width]
        for on, vertical, name, *rest in rows
    )


def unescape_formula(cell: str) -> str:
    return cell.removeprefix("'") if _FORMULA.match(cell) else cell


def _escape_formula(name: str) -> str:
    return f"'{name}" if _FORMULA.match(name) else name
