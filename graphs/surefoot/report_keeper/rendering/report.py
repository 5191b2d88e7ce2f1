"""A daily report: a new one, or one that exists with only our parts brought up to date."""

from datetime import date

from surefoot.report_keeper.notes.blocks import (
    escape_cell,
    escape_prose,
    find_block,
    insert_paragraph,
    set_block,
)
from surefoot.report_keeper.notes.frontmatter import Frontmatter
from surefoot.report_keeper.notes.sections import Extent, Section, find_sections
from surefoot.report_keeper.notes.writer import set_values
from surefoot.report_keeper.records.days import Change
from surefoot.report_keeper.records.history import History
from surefoot.report_keeper.rendering.tables import number, table, trend_row
from surefoot.report_keeper.rendering.words import Words
from surefoot.report_keeper.trends.figures import figures_at, window


def write_report(text: str, history: History, change: Change, words: Words, stamp: str) -> str:
    """Make `change` in a report's text, with figures from a `history` that already includes it."""
    if change.values or not text.strip():
        text = set_values(text, history.vertical, change.date, change.values)
    body = Frontmatter(text).body
    for section, heading in words.headings.items():
        if section not in find_sections(text, body) and not find_block(text, section):
            text = insert_paragraph(text, _place_for(section, text, body, words), f"## {heading}")

    for name, section, content in _blocks(history, change, words):
        extent = find_sections(text, body).get(section, Extent(0, len(text), len(text)))
        at = extent.start if name in ("data", "trends") else extent.end
        text = set_block(text, name, content, at=at, stamp=stamp if name == "trends" else "")
    return text


def show_report(history: History, on: date, words: Words) -> str:
    """Render the report for a reply, without frontmatter, markers or empty sections."""
    day = history.days[on]
    whole = Change(on, assessment=day.assessment, recommendations=day.recommendations)
    parts = [f"# {escape_cell(history.vertical)} · {on}"]
    for name, section, content in _blocks(history, whole, words):
        parts += [f"## {words.headings[section]}", content] if name == section else [content]
    return "\n\n".join(parts)


def _place_for(section: Section, text: str, body: int, words: Words) -> int:
    """Return where to insert a missing section, which is ahead of those that follow it."""
    order, found = list(words.headings), find_sections(text, body)
    later = (found[name].heading for name in order[order.index(section) :] if name in found)
    return min(later, default=len(text))


def _blocks(history: History, change: Change, words: Words) -> list[tuple[str, Section, str]]:
    data, missing, trends = [], [], []
    for name, series in history.series.items():
        if (index := series.index(change.date)) is not None:
            data.append([name, number(series.values[index])])
            trends.append(trend_row(name, figures_at(series, index)))
        elif series.dates[window(series, change.date)]:
            missing.append([name, words.not_reported])
    log = "\n".join(f"- {escape_cell(line)}" for line in history.days[change.date].replaced)
    blocks: list[tuple[str, Section, str]] = [
        ("data", "data", table(words.data_columns, data + missing)),
        ("replaced", "data", log and f"{words.replaced}\n\n{log}"),
        ("trends", "trends", table(words.trend_columns, trends)),
        ("assessment", "assessment", escape_prose(change.assessment)),
        ("recommendations", "recommendations", escape_prose(change.recommendations)),
    ]
    return [block for block in blocks if block[2]]
