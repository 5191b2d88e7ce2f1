"""Figures as Markdown tables."""

from collections.abc import Iterable, Sequence
from decimal import Decimal

from surefoot.quantities.numbers import plain
from surefoot.report_keeper.notes.blocks import escape_cell
from surefoot.report_keeper.trends.figures import Figures, Mean, Point

NONE = "—"


def table(columns: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    """The first cell of each row is a name, and is escaped. The others are figures."""
    lines = [columns, ["---"] * len(columns), *([escape_cell(row[0]), *row[1:]] for row in rows)]
    return "\n".join(f"| {' | '.join(line)} |" for line in lines)


def number(value: Decimal | None) -> str:
    return NONE if value is None else plain(value).replace("-", "−")


def signed(value: Decimal | None) -> str:
    return f"+{number(value)}" if value and value > 0 else number(value)


def dated(point: Point | None) -> str:
    return f"{number(point.value)} ({point.date})" if point else NONE


def counted(mean: Mean) -> str:
    return f"{number(mean.value)} (n={mean.records})"


def trend_row(name: str, figures: Figures) -> list[str]:
    return [
        name,
        dated(figures.previous),
        signed(figures.change),
        counted(figures.week),
        counted(figures.month),
        number(figures.trend),
        signed(figures.weekly_rate),
    ]
