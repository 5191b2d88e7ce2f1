"""The tools that change records."""

import datetime
from typing import Annotated

from langchain_core.messages import convert_to_messages
from langchain_core.tools import BaseTool

from surefoot.quantities.numbers import plain
from surefoot.reliability.actions import DECLINED
from surefoot.report_keeper.journal import Journal, checked_prose, draft_change
from surefoot.report_keeper.notes.blocks import escape_cell
from surefoot.report_keeper.options import KeeperOptions, ToolRun
from surefoot.report_keeper.records.days import Change, Day, changed
from surefoot.report_keeper.records.history import History
from surefoot.report_keeper.records.limits import RecordError
from surefoot.report_keeper.rendering.report import show_report
from surefoot.report_keeper.rendering.words import WORDS
from surefoot.report_keeper.tools.arguments import Date, Metrics, Prose, read_day
from surefoot.report_keeper.tools.plausibility import Concern, describe, find_concerns
from surefoot.report_keeper.tools.receipts import KEY, Receipt, already_raised
from surefoot.report_keeper.tools.results import Result, figures_json, keeper_tool, non_empty
from surefoot.report_keeper.tools.stated_values import StatedValues
from surefoot.report_keeper.trends.figures import figures_at

_FIGURES_SHOWN = 12


def writing_tools(options: KeeperOptions) -> list[BaseTool]:
    def save_daily_report(
        vertical: str,
        date: Date,
        metrics: Metrics,
        runtime: ToolRun,
        assessment: Prose = "",
        recommendations: Prose = "",
    ) -> Result:
        """Save or correct one day of one vertical. It merges by metric into that day's report,
        keeps what it replaces, and rebuilds the overview."""
        journal, on = options.journal(runtime), read_day(date, options.today())
        history = _writable(journal, vertical, on)
        change = draft_change(history, on, metrics, assessment, recommendations)
        if change == Change(on):
            raise RecordError("there is nothing to save: give a value or an assessment")

        messages = convert_to_messages(runtime.state["messages"])
        verticals, today = journal.store.verticals(), journal.renderer.today
        concerns = list(find_concerns(change, history, verticals, StatedValues(messages), today))
        raised = already_raised(messages, history.vertical, str(on))
        if all(concern in raised for concern in concerns):
            return _save(journal, history, change, concerns)
        content = {
            "saved": False,
            "doubts": [describe(concern, WORDS["en"]) for concern in concerns],
            "next": "Correct the call, ask the person, or repeat it unchanged to confirm it.",
        }
        receipt = Receipt(vertical=history.vertical, date=str(on), doubts=concerns)
        return content, {KEY: receipt, DECLINED: True}

    def remove_record(
        vertical: str,
        date: Date,
        runtime: ToolRun,
        metric: Annotated[str | None, "Omit it to remove the whole day."] = None,
    ) -> Result:
        """Remove one value, or a day's report. What is removed is kept."""
        journal, on = options.journal(runtime), read_day(date, options.today())
        history = _writable(journal, vertical, on)
        day = history.days.get(on)
        values = {} if metric is None else {history.own_name(metric): None}
        change = Change(on, values, removes_day=metric is None)
        if changed(day, change) == day:
            left = list(day.values) if day else []
            content = non_empty(removed=False, reason="no such record", metrics_that_day=left)
            return content, {DECLINED: True}
        return _save(journal, history, change, [])

    def save_overview(
        runtime: ToolRun,
        summary: Annotated[str, "Your judgement across all verticals. Empty keeps the last."] = "",
    ) -> Result:
        """Rebuild the overview from the records. Every save does so already: call this to give it
        a new summary, or after the person has edited files."""
        journal = options.journal(runtime)
        text = checked_prose(summary)
        # The summary is dated, because it stays while the figures below it change.
        warnings = journal.refresh(text and f"{text}\n\n*{journal.renderer.today}*")
        return non_empty(saved=f"{journal.renderer.words.overview}.md", warnings=warnings[:5]), None

    return [
        keeper_tool(save_daily_report, "write"),
        keeper_tool(remove_record, "write"),
        keeper_tool(save_overview, "write"),
    ]


def _writable(journal: Journal, vertical: str, on: datetime.date) -> History:
    history = journal.history(vertical)
    if cause := history.blocked.get(on):
        raise RecordError(f"{cause}. Nothing was changed: the person has to fix that file first")
    return history


def _save(journal: Journal, before: History, change: Change, concerns: list[Concern]) -> Result:
    vertical, on, words = before.vertical, change.date, journal.renderer.words
    old = before.days.get(on, Day())
    after, warnings = journal.save(vertical, change)

    if day := after.days.get(on):
        report = show_report(after, on, words)
        figures = {
            name: figures_json(figures_at(series, index))
            for name in list(change.values)[:_FIGURES_SHOWN]
            if (series := after.series.get(name)) and (index := series.index(on)) is not None
        }
        replaced = list(day.replaced[len(old.replaced) :])
        content = non_empty(saved=True, figures=figures, replaced=replaced)
    else:
        values = ", ".join(f"{name} {plain(value)}" for name, value in old.values.items())
        report = escape_cell(words.removed.format(vertical=vertical, date=on, values=values))
        content = non_empty(removed=True, values=old.values)
    receipt = Receipt(
        vertical=vertical, date=str(on), doubts=concerns, report=report, warnings=warnings
    )
    return content | non_empty(vertical=vertical, date=on, warnings=warnings[:5]), {KEY: receipt}
