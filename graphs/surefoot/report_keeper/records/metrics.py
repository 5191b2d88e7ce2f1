"""What a person can say about a metric, and what is assumed when they do not."""

import re
from typing import Annotated, Literal

from pydantic import AfterValidator, BaseModel, ConfigDict, Field

from surefoot.report_keeper.records.names import split_name
from surefoot.report_keeper.records.units import METRIC_UNITS, find_unit
from surefoot.report_keeper.records.values import PACE

Aggregation = Literal["level", "total"]

_LEVEL_UNITS = {"kg", "斤", "lb", "cm", "inch", "pct", "bpm", "mmhg"}
_LEVELS = re.compile(
    r"height|(?<![a-z])(?:rate|wake)|bmr|average|avg|speed|score|bedtime"
    r"|身高|率|代谢|平均|入睡|起床|速度|步频|步幅|指数|分数|度数",
    re.IGNORECASE,
)
_TOTALS = re.compile(
    r"(?<![a-z])(step|pr|commit|page|word|rep|set|task|meeting|review|count|cup|session|bug|"
    r"ticket|pomodoro|calorie|push.?up|pull.?up|squat|spend|spent|expense)s?(?![a-z])"
    r"|步|数|次|页|杯|任务|会议|提交|番茄|俯卧撑|深蹲|引体|支出|花费",
    re.IGNORECASE,
)


def _symbol(spelling: str) -> str:
    if unit := find_unit(spelling):
        return unit.symbol
    symbols = dict.fromkeys(unit.symbol for unit in METRIC_UNITS.values())
    raise ValueError(f"unknown unit {spelling[:20]!r}; allowed: {', '.join(symbols)}")


class MetricSettings(BaseModel):
    """One metric. Its goal and start are in its unit."""

    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)

    unit: Annotated[str, AfterValidator(_symbol)] | None = Field(
        default=None,
        description="The unit to keep it in, such as kg, lb, km or h. Unset, it is the unit in "
        "the metric's name, or that of most of its records.",
    )
    aggregation: Aggregation | None = Field(
        default=None,
        description="A level, like weight, is averaged. A total, like steps, also adds up. "
        "Unset, it follows from the name and unit.",
    )
    goal: float | None = Field(
        default=None, gt=-1e12, lt=1e12, description="The level to reach, or the total for a day."
    )
    start: float | None = Field(
        default=None,
        gt=-1e12,
        lt=1e12,
        description="The level that progress counts from. Unset, it is the first record, or "
        "zero for a total.",
    )


Preferences = tuple[tuple[str, MetricSettings], ...]
"""These are the settings by metric name, in a form that can be hashed."""


def usual_aggregation(name: str) -> Aggregation:
    parts = split_name(name)
    if PACE.search(parts.stem) or _LEVELS.search(parts.stem):
        return "level"
    if parts.unit:
        return "level" if parts.unit.symbol in _LEVEL_UNITS else "total"
    return "total" if _TOTALS.search(parts.stem) else "level"
