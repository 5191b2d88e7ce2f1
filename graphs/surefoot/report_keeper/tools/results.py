"""How the keeper's tools are made, and how they put figures to the model."""

import json
from collections.abc import Callable, Iterable
from datetime import date
from decimal import Decimal
from functools import cached_property, wraps
from typing import Any, ParamSpec, TypeVar

from langchain_core.tools import BaseTool, StructuredTool, ToolException

from surefoot.reliability.actions import Effect
from surefoot.report_keeper.records.kinds import shown
from surefoot.report_keeper.records.limits import RecordError
from surefoot.report_keeper.trends.figures import Figures, Point
from surefoot.report_keeper.trends.goals import Goal

P = ParamSpec("P")
T = TypeVar("T")
Json = dict[str, Any]
Result = tuple[Json, Json | None]
"""A tool returns what the model reads, and a receipt that code reads."""


class _BriefTool(StructuredTool):
    """The model is not shown that optional arguments are empty by default, or may be null."""

    @cached_property
    def tool_call_schema(self) -> Json:
        full: Any = super().tool_call_schema
        schema: Json = full.model_json_schema()
        for argument in schema["properties"].values():
            argument.pop("default", None)
            argument.pop("title", None)
            options = [one for one in argument.get("anyOf", ()) if one != {"type": "null"}]
            if len(options) == 1:
                del argument["anyOf"]
                argument |= options[0]
        return schema


def keeper_tool(function: Callable[P, Result], effect: Effect = "read") -> BaseTool:
    """Make a tool that is safe to repeat. It blocks, so the loop runs it in a thread."""

    @wraps(function)
    def run(*args: P.args, **kwargs: P.kwargs) -> tuple[str, Json | None]:
        try:
            content, receipt = function(*args, **kwargs)
        except RecordError as error:
            raise ToolException(f"Error: {error}.") from None
        return as_json(content), receipt

    return _BriefTool.from_function(
        run,
        description=" ".join((function.__doc__ or "").split()),
        response_format="content_and_artifact",
        handle_tool_error=True,
        metadata={"effect": effect, "idempotent": True, "checks_arguments": True},
    )


def as_json(content: object) -> str:
    return json.dumps(content, ensure_ascii=False, separators=(",", ":"), default=_encoded)


def fitting_in(room: int, items: Iterable[T]) -> list[T]:
    """Return the first items, as many as fit in `room` characters of JSON."""
    kept = []
    for item in items:
        if (room := room - len(as_json(item)) - 1) < 0:
            break
        kept.append(item)
    return kept


def non_empty(**fields: object) -> Json:
    """Drop the fields that are `None` or empty. A zero is kept."""
    return {name: value for name, value in fields.items() if value not in (None, "", [], {})}


def point_json(point: Point | None) -> Json | None:
    return point._asdict() if point else None


def figures_json(figures: Figures) -> Json:
    return non_empty(
        latest=point_json(figures.latest),
        previous=point_json(figures.previous),
        change=figures.change,
        mean_7_days=figures.week._asdict(),
        mean_30_days=figures.month._asdict(),
        trend=figures.trend,
        weekly_rate=figures.weekly_rate,
    )


def goal_json(goal: Goal) -> Json:
    progress = non_empty(target=goal.target, percent=goal.percent, projected=goal.projected)
    if (goal.type, goal.period) == ("target", "day") and goal.percent is not None:
        return progress
    return progress | non_empty(
        type=goal.type, per=goal.period, value=goal.value, met=goal.met, over=goal.over
    )


def _encoded(value: date | Decimal) -> str | float:
    if isinstance(value, date):
        return value.isoformat()
    if type(value) is not Decimal:
        return shown(value)
    # A float prints as the shortest digits that give it back, which are the decimal's own.
    return int(value) if value == int(value) else float(value)
