"""What a write leaves in its result's artifact, and the text that the reply gets from it."""

from collections.abc import Sequence
from typing import Any, NotRequired

from langchain_core.messages import BaseMessage, ToolMessage
from typing_extensions import TypedDict

from surefoot.reliability.history import question_index
from surefoot.report_keeper.notes.blocks import escape_cell
from surefoot.report_keeper.rendering.words import Words
from surefoot.report_keeper.tools.plausibility import Concern, describe
from surefoot.report_keeper.tools.unsaved import is_unsaved_in_silence

KEY = "daily_report"
OVERVIEW = "overview"


class Receipt(TypedDict):
    vertical: str
    date: str
    doubts: list[Concern]
    """Threads store the concerns under this name."""
    report: NotRequired[str]
    """The report is absent if concerns kept it from being saved."""
    warnings: NotRequired[list[str]]


def receipts_in(messages: Sequence[BaseMessage]) -> list[Receipt]:
    return _attached(messages, KEY)


def _attached(messages: Sequence[BaseMessage], key: str) -> list[Any]:
    artifacts = (message.artifact for message in messages if isinstance(message, ToolMessage))
    return [found[key] for found in artifacts if isinstance(found, dict) and key in found]


def already_raised(messages: Sequence[BaseMessage], vertical: str, on: str) -> list[Concern]:
    """Return a day's concerns from this turn and the last, as the model may have asked since."""
    last_turn = question_index(messages, max(0, question_index(messages)))
    return [
        concern
        for receipt in receipts_in(messages[max(0, last_turn) :])
        if (receipt["vertical"], receipt["date"]) == (vertical, on)
        for concern in receipt["doubts"]
    ]


def postscript(words: Words, turn: Sequence[BaseMessage], *, expects_records: bool = False) -> str:
    """Write the text that follows a reply: each day as last saved, the overview, and warnings."""
    receipts, overview = receipts_in(turn), _attached(turn, OVERVIEW)[-1:]
    if expects_records and not receipts and is_unsaved_in_silence(turn):
        return "\n\n".join(filter(None, (*overview, f"> ⚠ {words.nothing_saved}")))
    saved = [receipt for receipt in receipts if "report" in receipt]
    reports = {(receipt["vertical"], receipt["date"]): receipt["report"] for receipt in saved}
    held = {
        (receipt["vertical"], receipt["date"]): receipt
        for at, receipt in enumerate(receipts)
        if "report" not in receipt and not any(_is_saved_by(r, receipt) for r in receipts[at:])
    }

    def notice(heading: str, lines: list[str]) -> str:
        items = "".join(f"\n> - {escape_cell(line)}" for line in dict.fromkeys(lines))
        return f"> ⚠ {heading}{items}" if lines else ""

    notices = (
        notice(words.confirmed, [describe(c, words) for r in saved for c in r["doubts"]]),
        notice(words.not_saved, [describe(c, words) for r in held.values() for c in r["doubts"]]),
        notice(words.not_updated, [warning for r in saved for warning in r.get("warnings", ())]),
    )
    return "\n\n".join(filter(None, (*reports.values(), *overview, *notices)))


def _is_saved_by(later: Receipt, held: Receipt) -> bool:
    """Tell whether `later` saved what `held` did not, perhaps with a corrected vertical or date."""
    kinds = {concern["kind"] for concern in held["doubts"]}
    same_vertical = later["vertical"] == held["vertical"] or "vertical" in kinds
    same_date = later["date"] == held["date"] or "future" in kinds
    return "report" in later and same_vertical and same_date
