"""The overview. Its figures are computed from the records, never from its earlier self."""

from collections.abc import Iterator, Sequence
from datetime import date
from urllib.parse import quote

from surefoot.report_keeper.notes.blocks import escape_cell, escape_prose, find_block, set_block
from surefoot.report_keeper.notes.frontmatter import Frontmatter
from surefoot.report_keeper.records.history import History, Series
from surefoot.report_keeper.rendering import tables
from surefoot.report_keeper.rendering.charts import chart_path
from surefoot.report_keeper.rendering.tables import counted, dated, number, signed, table
from surefoot.report_keeper.rendering.words import Words
from surefoot.report_keeper.trends.reviews import reviews
from surefoot.report_keeper.trends.status import metric_status

_WEEKS, _MONTHS, _PROBLEMS = 4, 3, 50


def write_overview(
    text: str, histories: Sequence[History], summary: str, today: date, words: Words
) -> str:
    """Update the overview's figures in `text`, and its summary if a new one is given."""
    text = text or f"# {words.title}\n"
    top = Frontmatter(text).body
    if text.startswith("# ", top):
        top = text.find("\n", top) + 1 or len(text)
    text = set_block(text, "figures", "\n\n".join(_figures(histories, today, words)), at=top)
    if summary and (figures := find_block(text, "figures")):
        content = f"## {words.summary}\n\n{escape_prose(summary)}"
        text = set_block(text, "summary", content, at=figures.start())
    return text


def show_overview(histories: Sequence[History], today: date, words: Words) -> str:
    """Render the overview for a reply: where each metric stands, its trend and its goal."""
    parts = [f"# {words.title} · {today}"]
    for history in histories:
        if found := list(_status_tables(history, today, words)):
            parts += [f"## {escape_cell(history.vertical)}", *found]
    return "\n\n".join(parts) if parts[1:] else ""


def _figures(histories: Sequence[History], today: date, words: Words) -> Iterator[str]:
    kept = [history for history in histories if history.days]
    scope = (today, len(kept), sum(len(history.days) for history in kept))
    labels = words.scope_columns
    yield table((labels[0], str(today)), zip(labels[1:], map(str, scope[1:]), strict=True))
    for history in kept:
        yield f"## {escape_cell(history.vertical)}"
        yield from _status_tables(history, today, words)
        for series in history.series.values():
            name, chart = escape_cell(series.name), chart_path(history.vertical, series.name)
            yield f"### {name}"
            yield f"![{name}]({_link(chart)})"
            yield _reviews(series.between(date.min, today), words)
    if problems := [problem for history in histories for problem in history.problems]:
        more = [[f"… +{len(problems) - _PROBLEMS}"]] if len(problems) > _PROBLEMS else []
        yield table([words.unreadable], [[problem] for problem in problems[:_PROBLEMS]] + more)


def _status_tables(history: History, today: date, words: Words) -> Iterator[str]:
    statuses, trends, goals = [], [], []
    for name, series in history.series.items():
        if not (now := metric_status(series, today)):
            continue
        points = map(dated, (now.figures.latest, now.minimum, now.maximum))
        statuses.append([name, *points, str(now.streak), str(now.longest_streak)])
        trends.append(tables.trend_row(name, now.figures))
        if goal := now.goal:
            goals.append(tables.goal_row(name, goal, words))
    columns = (words.status_columns, words.trend_columns, words.goal_columns)
    for heads, rows in zip(columns, (statuses, trends, goals), strict=True):
        if rows:
            yield table(heads, rows)


def _reviews(series: Series, words: Words) -> str:
    rows = (
        [review.label, counted(review.mean), number(review.total), signed(review.change)]
        for review in reviews(series, "week", _WEEKS) + reviews(series, "month", _MONTHS)
    )
    return table(words.review_columns, rows)


def _link(path: str) -> str:
    """Escape what Markdown or a URL would misread, but leave Chinese legible."""
    return "".join(character if character.isalnum() else quote(character) for character in path)
