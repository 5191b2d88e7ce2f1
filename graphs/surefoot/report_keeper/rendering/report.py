"""A daily report: a new one, or one that exists with only our parts brought up to date."""

from collections.abc import Sequence
from datetime import date

from surefoot.report_keeper.notes.blocks import (
    escape_cell,
    escape_prose,
    find_block,
    insert_paragraph,
    set_block,
)
from surefoot.report_keeper.notes.entries import set_entries
from surefoot.report_keeper.notes.frontmatter import Frontmatter
from surefoot.report_keeper.notes.reader import read_note
from surefoot.report_keeper.notes.sections import Extent, Section, find_sections
from surefoot.report_keeper.notes.writer import set_values
from surefoot.report_keeper.records.days import Change, Day
from surefoot.report_keeper.records.history import History
from surefoot.report_keeper.records.names import is_one_metric, same_metric
from surefoot.report_keeper.rendering.tables import NONE, goal_row, number, table, trend_row
from surefoot.report_keeper.rendering.words import Words
from surefoot.report_keeper.trends.figures import figures_at, window
from surefoot.report_keeper.trends.status import metric_status


def write_report(
    text: str,
    history: History,
    change: Change,
    words: Words,
    stamp: str,
    elsewhere: Sequence[str] = (),
) -> str:
    """Make `change` in a report's text, with figures from a `history` that already includes it.

    `elsewhere` names the metrics that another note of the day holds, which are not copied here.
    """
    on, day = change.date, history.days[change.date]
    prose: dict[Section, str] = {}
    is_new = not text.strip()
    if change != Change(on) or is_new:
        before = Day() if is_new else read_note(text, on).day
        gone = (
            name
            for name in before.values
            if name not in day.values and not any(is_one_metric(name, n) for n in day.values)
        )
        values = {
            **dict.fromkeys(gone),
            **{name: v for name, v in day.values.items() if before.values.get(name) != v},
            **change.values,
        }
        values = {
            name: value
            for name, value in values.items()
            if same_metric(name, before.values) or not same_metric(name, elsewhere)
        }
        is_logged = (day.entries, day.removed, day.keys) == (
            before.entries,
            before.removed,
            before.keys,
        )
        if values or not is_logged or is_new:
            text = set_values(text, history.vertical, on, values)
        if not is_logged:
            text = set_entries(text, day)
        if added := day.text if is_new else "" if change.text in before.text else change.text:
            at = _place_for("data", text, Frontmatter(text).body, words)
            text = insert_paragraph(text, at, escape_prose(added))
        prose = {
            "assessment": _extended(text, "assessment", before.assessment, day.assessment),
            "recommendations": _extended(
                text, "recommendations", before.recommendations, day.recommendations
            ),
        }
    body = Frontmatter(text).body
    for section, heading in words.headings.items():
        if section not in find_sections(text, body) and not find_block(text, section):
            text = insert_paragraph(text, _place_for(section, text, body, words), f"## {heading}")

    for name, section, content in _blocks(history, on, prose, words):
        extent = find_sections(text, body).get(section, Extent(0, len(text), len(text)))
        at = extent.start if name in ("data", "trends") else extent.end
        text = set_block(text, name, content, at=at, stamp=stamp if name == "trends" else "")
    if not day.entries and find_block(text, "entries"):
        text = set_block(text, "entries", f"{words.entries} {NONE}", at=0)
    return text


def _extended(text: str, name: str, old: str, new: str) -> str:
    """Return a block of prose with what is new added to it, or nothing if nothing is new."""
    if not (added := new.removeprefix(old).strip()):
        return ""
    block = find_block(text, name)
    kept = block["content"].replace("\r\n", "\n").strip() if block else ""
    return f"{kept}\n\n{escape_prose(added)}".lstrip()


def show_report(history: History, on: date, words: Words) -> str:
    """Render the report for a reply, without frontmatter, markers or empty sections."""
    day = history.days[on]
    prose: dict[Section, str] = {
        "assessment": escape_prose(day.assessment),
        "recommendations": escape_prose(day.recommendations),
    }
    parts = [f"# {escape_cell(history.vertical)} · {on}"]
    for name, section, content in _blocks(history, on, prose, words):
        parts += [f"## {words.headings[section]}", content] if name == section else [content]
        if name == "trends" and (goals := _goal_rows(history, on, words)):
            parts.append(table(words.goal_columns, goals))
    return "\n\n".join(parts)


def _goal_rows(history: History, on: date, words: Words) -> list[list[str]]:
    recorded = (
        s for s in history.series.values() if s.goal is not None and s.index(on) is not None
    )
    statuses = ((series.name, metric_status(series, on)) for series in recorded)
    return [goal_row(name, now.goal, words) for name, now in statuses if now and now.goal]


def _place_for(section: Section, text: str, body: int, words: Words) -> int:
    """Return where to insert a missing section, which is ahead of those that follow it."""
    order, found = list(words.headings), find_sections(text, body)
    later = (found[name].heading for name in order[order.index(section) :] if name in found)
    return min(later, default=len(text))


def _blocks(
    history: History, on: date, prose: dict[Section, str], words: Words
) -> list[tuple[str, Section, str]]:
    data, missing, trends = [], [], []
    for name, series in history.series.items():
        if (index := series.index(on)) is not None:
            data.append([name, number(series.values[index])])
            trends.append(trend_row(name, figures_at(series, index)))
        elif series.dates[window(series, on)]:
            missing.append([name, words.not_reported])
    log = "\n".join(f"- {escape_cell(line)}" for line in history.days[on].replaced)
    entries = history.entries(on) if history.days[on].entries else []
    items = "\n".join(f"{n}. {escape_cell(str(entry))}" for n, entry in enumerate(entries, 1))
    blocks: list[tuple[str, Section, str]] = [
        ("data", "data", table(words.data_columns, data + missing)),
        ("entries", "data", items and f"{words.entries}\n\n{items}"),
        ("replaced", "data", log and f"{words.replaced}\n\n{log}"),
        ("trends", "trends", table(words.trend_columns, trends)),
        *((section, section, content) for section, content in prose.items()),
    ]
    return [block for block in blocks if block[2]]
