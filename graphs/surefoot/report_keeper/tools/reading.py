"""The tools that read records. Their results are bounded, however much is stored."""

from typing import Annotated

from langchain_core.tools import BaseTool
from pydantic import BeforeValidator

from surefoot.report_keeper.options import KeeperOptions, ToolRun
from surefoot.report_keeper.questions.answer import answer
from surefoot.report_keeper.questions.metrics import name_list
from surefoot.report_keeper.questions.question import read_question
from surefoot.report_keeper.records.history import History
from surefoot.report_keeper.records.limits import RecordError
from surefoot.report_keeper.rendering.overview import show_overview
from surefoot.report_keeper.tools.arguments import Phrase, unless_blank
from surefoot.report_keeper.tools.receipts import OVERVIEW
from surefoot.report_keeper.tools.results import Json, Result, fitting_in, keeper_tool, non_empty
from surefoot.report_keeper.trends.reviews import Period

_FOR_VERTICALS, _FOR_PROBLEMS = 4000, 800
_LONGEST_LAG = 366
_OR_NONE = BeforeValidator(unless_blank)


def reading_tools(options: KeeperOptions) -> list[BaseTool]:
    def list_verticals(runtime: ToolRun) -> Result:
        """The verticals, their metrics and their dates."""
        histories = options.journal(runtime).histories()
        verticals = fitting_in(_FOR_VERTICALS, map(_outline, histories))
        rest = [history.vertical for history in histories[len(verticals) :]]
        left_out = non_empty(left_out=len(rest) or None, left_out_names=rest and name_list(rest))
        return {"verticals": verticals} | left_out | _problems(histories), None

    def read_reports(
        runtime: ToolRun,
        vertical: Phrase = "",
        start: Annotated[Phrase, 'YYYY-MM-DD, or a whole period: "2026-03", "this week"'] = "",
        end: Phrase = "",
        metric: Phrase = "",
        where: Annotated[Phrase, 'Count and find days: "steps > 8000", "run >= 10 km"'] = "",
        text: Annotated[Phrase, "Words to find in notes"] = "",
        versus: Annotated[
            Phrase, 'A period to compare, "last week", or a metric to correlate'
        ] = "",
        lag_days: Annotated[int | None, "1 if versus is the next day's", _OR_NONE] = None,
        review: Annotated[Period | None, _OR_NONE] = None,
        overview: Annotated[bool | None, "Show the person their overview", _OR_NONE] = None,
    ) -> Result:
        """Answer any question about the records. Every argument is optional."""
        if abs(lag := lag_days or 0) > _LONGEST_LAG:
            raise RecordError(f"lag_days is at most {_LONGEST_LAG}")
        journal = options.journal(runtime)
        question = read_question(
            journal,
            vertical=vertical,
            start=start,
            end=end,
            metric=metric,
            where=where,
            text=text,
            versus=versus,
        )
        found = answer(question, review, lag) | _problems(question.histories)
        if not overview:
            return found, None
        words = journal.renderer.words
        if shown := show_overview(question.histories, question.today, words):
            shown += f"\n\n{words.page_served if runtime.server_info else words.page_written}"
        found["overview"] = "Code attaches it to your reply, so do not repeat its figures."
        return found, {OVERVIEW: shown}

    return [keeper_tool(tool) for tool in (list_verticals, read_reports)]


def _outline(history: History) -> Json:
    return non_empty(
        name=history.vertical,
        reports=len(history.days),
        first=min(history.days, default=None),
        last=max(history.days, default=None),
        metrics=name_list(list(history.series)),
    )


def _problems(histories: list[History]) -> Json:
    problems = [problem for history in histories for problem in history.problems]
    shown = fitting_in(_FOR_PROBLEMS, reversed(problems))
    return non_empty(unreadable=shown, more_unreadable=len(problems) - len(shown) or None)
