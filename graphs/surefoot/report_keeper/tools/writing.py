"""The tools that change records."""

import datetime
from dataclasses import replace
from typing import Annotated, Any

from langchain_core.messages import convert_to_messages
from langchain_core.tools import BaseTool

from surefoot.policies.once import current_scope, idempotency_key
from surefoot.reliability.actions import DECLINED
from surefoot.report_keeper.drafts import (
    checked_prose,
    draft,
    read_goal,
    read_kind,
    removing,
    undoing,
)
from surefoot.report_keeper.journal import Journal
from surefoot.report_keeper.notes.blocks import escape_cell
from surefoot.report_keeper.options import KeeperOptions, ToolRun
from surefoot.report_keeper.records.days import Change, Day
from surefoot.report_keeper.records.history import History
from surefoot.report_keeper.records.kinds import shown
from surefoot.report_keeper.records.limits import RecordError
from surefoot.report_keeper.records.metrics import MetricSettings
from surefoot.report_keeper.rendering.report import show_report
from surefoot.report_keeper.rendering.words import WORDS
from surefoot.report_keeper.tools.arguments import Date, Goals, Kinds, Metrics, Prose, read_day
from surefoot.report_keeper.tools.plausibility import Concern, describe, find_concerns
from surefoot.report_keeper.tools.receipts import KEY, Receipt, already_raised
from surefoot.report_keeper.tools.results import (
    Result,
    figures_json,
    goal_json,
    keeper_tool,
    non_empty,
)
from surefoot.report_keeper.tools.stated_values import StatedValues
from surefoot.report_keeper.trends.figures import figures_at
from surefoot.report_keeper.trends.status import metric_status

_FIGURES_SHOWN = 12
_NOTHING: dict[str, Any] = {}


def writing_tools(options: KeeperOptions) -> list[BaseTool]:
    def save_daily_report(
        vertical: str,
        date: Date,
        runtime: ToolRun,
        metrics: Metrics = _NOTHING,
        note: Annotated[Prose, "The person's own remark"] = "",
        time: Annotated[Prose, "HH:MM, if said"] = "",
        assessment: Prose = "",
        recommendations: Prose = "",
        goals: Goals = _NOTHING,
        kinds: Kinds = _NOTHING,
    ) -> Result:
        """Save or correct a day's values, notes or goals."""
        with options.journal(runtime).held() as journal:
            on = read_day(date, options.today())
            history = stored = _writable(journal, vertical, on)

            def previewed(metrics: dict[str, MetricSettings]) -> History:
                """Skip the store if nothing is defined, as a read's cost grows with the years."""
                return journal.preview(vertical, metrics) if metrics else stored

            chosen = dict(read_kind(history, *pair) for pair in kinds.items())
            history = previewed(chosen)
            for name, goal in (read_goal(history, *pair) for pair in goals.items()):
                chosen[name] = chosen.get(name, MetricSettings()).under(goal, can_clear=True)
            history = previewed(chosen)
            change, found = draft(history, on, metrics, note, time)
            change = replace(
                change,
                assessment=checked_prose(assessment),
                recommendations=checked_prose(recommendations),
                key=_call_key() if change.adds else "",
            )
            if change == Change(on) and not (chosen or note.strip() or (time and metrics)):
                raise RecordError("there is nothing to save: give a value, a note or a goal")

            messages = convert_to_messages(runtime.state["messages"])
            stated = StatedValues(messages)
            quoted = {k: v for k, v in metrics.items() if isinstance(v, str) and stated.quotes(v)}
            said = _names(draft(history, on, quoted).change)
            judged = previewed(found | chosen)
            verticals, today = journal.store.verticals(), options.now().date()
            concerns = list(find_concerns(change, judged, verticals, stated, today, said))
            raised = already_raised(messages, history.vertical, str(on))
            if all(concern in raised for concern in concerns) or _has(history, change):
                if chosen:
                    journal.define(vertical, chosen)
                content, receipt = _save(journal, history, [change], concerns, found)
                defined = {name: one.model_dump(exclude_none=True) for name, one in chosen.items()}
                return content | non_empty(defined=defined), receipt
            content = {
                "saved": False,
                "doubts": [describe(concern, WORDS["en"]) for concern in concerns],
                "next": "Correct the call, ask the person, or repeat it unchanged to confirm it.",
            }
            held = Receipt(vertical=history.vertical, date=str(on), doubts=concerns)
            return content, {KEY: held, DECLINED: True}

    def remove_record(
        vertical: str,
        date: Date,
        runtime: ToolRun,
        metric: str | None = None,
        entry: Annotated[int | None, "Its number; -1 is the last"] = None,
        move_to: Annotated[str | None, "A date"] = None,
        undo: bool = False,
    ) -> Result:
        """Remove or move a metric, an entry, or else the whole day. undo restores a removal."""
        journal, on = options.journal(runtime), read_day(date, options.today())
        history, key = _writable(journal, vertical, on), _call_key()
        day = history.days.get(on)
        target = read_day(move_to, options.today()) if move_to else None
        if target:
            _writable(journal, vertical, target)
            if target == on or target > options.now().date():
                raise RecordError(f"cannot move to {target}: give another day, up to today")
        if _has(history, Change(on if day else target or on, key=key)):
            return _save(journal, history, [Change(target or on)], [])
        if undo:
            changes = undoing(history, on, journal.store.removed_day(history.vertical, on), key)
        else:
            changes = removing(history, on, metric, entry, target, key)
        if not changes:
            left = list(day.values) if day else []
            reason = "nothing to restore" if undo else "no such record"
            return non_empty(removed=False, reason=reason, metrics_that_day=left), {DECLINED: True}
        return _save(journal, history, changes, [])

    def save_overview(
        runtime: ToolRun, summary: Annotated[str, "Empty keeps the last"] = ""
    ) -> Result:
        """Give the overview a new summary, or rebuild it after hand edits."""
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


def _call_key() -> str:
    """Return a key that a second run of this call shares. Outside an agent, there is none."""
    scope = current_scope.get()
    return idempotency_key().replace("-", "")[-12:] if scope else ""


def _has(history: History, change: Change) -> bool:
    return change.key in history.days.get(change.date, Day()).keys


def _names(change: Change) -> list[str]:
    return [*change.values, *(name for entry in change.adds for name in entry.values)]


def _save(
    journal: Journal,
    before: History,
    changes: list[Change],
    concerns: list[Concern],
    found: dict[str, MetricSettings] | None = None,
) -> Result:
    """Make the changes, and report on the day of the first."""
    vertical, on, words = before.vertical, changes[0].date, journal.renderer.words
    old = before.days.get(on, Day())
    after, warnings = journal.save(vertical, *changes, found=found)

    if day := after.days.get(on):
        report = show_report(after, on, words)
        figures = {}
        for series in map(after.metric, _names(changes[0])[:_FIGURES_SHOWN]):
            if (index := series.index(on)) is not None:
                now = metric_status(series, on) if series.goal is not None else None
                goal = non_empty(goal=now and now.goal and goal_json(now.goal))
                figures[series.name] = figures_json(figures_at(series, index)) | goal
        numbered = list(enumerate(after.entries(on), 1))[-_FIGURES_SHOWN:] if day.entries else []
        content = non_empty(
            saved=True,
            figures=figures,
            replaced=list(day.replaced[len(old.replaced) :]),
            entries=[f"{number}. {str(entry)[:100]}" for number, entry in numbered],
        )
    elif changes[0].removes_day:
        values = ", ".join(f"{name} {shown(value)}" for name, value in old.values.items())
        report = escape_cell(words.removed.format(vertical=vertical, date=on, values=values))
        content = non_empty(removed=True, values=old.values)
    else:  # Only goals or kinds were given.
        report, content = "", {"saved": True}
    receipt = Receipt(
        vertical=vertical, date=str(on), doubts=concerns, report=report, warnings=warnings
    )
    return content | non_empty(vertical=vertical, date=on, warnings=warnings[:5]), {KEY: receipt}
