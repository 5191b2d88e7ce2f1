"""Figures as Markdown tables."""

from collections.abc import Iterable, Sequence
from decimal import Decimal

from surefoot.report_keeper.notes.blocks import escape_cell
from surefoot.report_keeper.records.kinds import Pair, parts_of, shown
from surefoot.report_keeper.rendering.words import Words
from surefoot.report_keeper.trends.figures import Figures, Mean, Point
from surefoot.report_keeper.trends.goals import Goal

NONE = "—"
_GOAL_SIGNS = {"at_least": "≥ ", "at_most": "≤ ", "target": ""}


def table(columns: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    """The first cell of each row is a name, and is escaped. The others are figures."""
    lines = [columns, ["---"] * len(columns), *([escape_cell(row[0]), *row[1:]] for row in rows)]
    return "\n".join(f"| {' | '.join(line)} |" for line in lines)


def number(value: Decimal | None) -> str:
    return NONE if value is None else shown(value).replace("-", "−")


def signed(value: Decimal | None) -> str:
    if isinstance(value, Pair):
        return "/".join(map(signed, parts_of(value)))
    return f"+{number(value)}" if value and value > 0 else number(value)


def dated(point: Point | None) -> str:
    return f"{number(point.value)} ({point.date})" if point else NONE


def counted(mean: Mean) -> str:
    return f"{number(mean.value)} (n={mean.records})"


def goal_row(name: str, goal: Goal, words: Words) -> list[str]:
    target = _GOAL_SIGNS[goal.type] + number(goal.target)
    if goal.over is not None:
        progress = words.over.format(amount=number(goal.over))
    elif goal.percent is not None:
        progress = f"{number(goal.percent)}%"
    else:
        progress = words.met if goal.met else words.not_met
    period = words.a_week if goal.period == "week" else ""
    return [name, target + period, progress, str(goal.projected or NONE)]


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
