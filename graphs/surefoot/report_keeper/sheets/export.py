"""Writing records as CSV, one value a row."""

import csv
import re
from collections.abc import Iterable
from typing import TextIO

from surefoot.report_keeper.records.history import History
from surefoot.report_keeper.records.kinds import shown

# A spreadsheet runs a cell that starts with one of these, unless an apostrophe comes first.
_FORMULA = re.compile(r"'*[-=+@\t\r＝＋－＠]")


def write_csv(histories: Iterable[History], output: TextIO) -> None:
    rows = sorted(
        (on, history.vertical, name, value)
        for history in histories
        for name, series in history.series.items()
        for on, value in zip(series.dates, series.values, strict=True)
    )
    writer = csv.writer(output, lineterminator="\n")
    writer.writerow(("date", "vertical", "metric", "value"))
    writer.writerows(
        (on, _escape_formula(v), _escape_formula(name), shown(x)) for on, v, name, x in rows
    )


def unescape_formula(cell: str) -> str:
    return cell.removeprefix("'") if _FORMULA.match(cell) else cell


def _escape_formula(name: str) -> str:
    return f"'{name}" if _FORMULA.match(name) else name
