"""What a person can say about a metric, and what is assumed when they do not."""

import re
from collections.abc import Mapping
from decimal import Decimal
from functools import lru_cache
from typing import Annotated, Any, Literal

from pydantic import AfterValidator, BaseModel, ConfigDict, Field, model_validator

from surefoot.quantities.units import Unit
from surefoot.report_keeper.records.kinds import Kind
from surefoot.report_keeper.records.names import guessed_unit, split_name
from surefoot.report_keeper.records.units import METRIC_UNITS, any_unit, convert

Aggregation = Literal["level", "total"]
GoalType = Literal["at_least", "at_most", "target"]
GoalPeriod = Literal["day", "week"]

PACE = re.compile(r"pace|配速", re.IGNORECASE)

_GOAL = ("goal", "second_goal", "goal_type", "goal_period")
_TIMES_OF_DAY = re.compile(
    r"bed.?time$|(?:wake|waking|woke|rise)(?:.?up)?(?:.?(?:time|at))?$(?<!awake)|lights.?out"
    r"|sleep.?(?:start|end|onset)$|(?:start|end).?time|[_ ]at$|clock.?(?:in|out)"
    r"|(?:入睡|起床|就寝|上床|醒来|[上下]班)(?:时间|时刻|点)?$",
    re.IGNORECASE,
)
_NOT_A_TIME = re.compile(r"awake|[a-z]rise|spend|weekend", re.IGNORECASE)
_PAIRS = re.compile(r"(?:blood.?pressure|bp|血压)", re.IGNORECASE)
_PEAKS = re.compile(r"(?<![a-z])(?:max|maximum|peak|highest|1rm)(?![a-z])|最[大高]", re.IGNORECASE)
_RATINGS = re.compile(r"mood|rating|energy|stress|quality|pain\b|心情|情绪|评分|精力|质量", re.I)
_HABITS = re.compile(r"habit|done$|floss|meditat|stretch|^gym$|打卡|冥想|拉伸", re.IGNORECASE)
_LEVEL_UNITS = {"kg", "斤", "lb", "cm", "inch", "pct", "bpm", "mmhg", "stone", "°c", "°f"}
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
    if unit := any_unit(spelling):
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
    kind: Kind | None = Field(
        default=None,
        description="How its values are combined, compared and drawn. Unset, it follows from the "
        "name, the unit and the first value.",
    )
    aggregation: Aggregation | None = Field(
        default=None, description="Another way to set `kind` to level or total."
    )
    goal: float | None = Field(
        default=None, gt=-1e12, lt=1e12, description="The level to reach, or the total for a day."
    )
    second_goal: float | None = Field(
        default=None, gt=-1e12, lt=1e12, description="The goal for a pair's second number."
    )
    goal_type: GoalType | None = Field(
        default=None,
        description="Unset, it is at_least for a total or a habit, at_most for a time of day or "
        "a pair, and otherwise target.",
    )
    goal_period: GoalPeriod | None = Field(
        default=None, description="Whether the goal is for each day, as when unset, or each week."
    )
    start: float | None = Field(
        default=None,
        gt=-1e12,
        lt=1e12,
        description="The level that progress counts from. Unset, it is the first record, or "
        "zero for a total.",
    )

    @model_validator(mode="before")
    @classmethod
    def _short_forms(cls, given: Any) -> Any:
        """Take `{"at_most": 2000, "per": "week"}`, by itself or as the goal."""
        if not isinstance(given, dict):
            return given
        fields = dict(given)
        if isinstance(fields.get("goal"), dict):
            fields |= fields.pop("goal")
        for goal_type in fields.keys() & {"at_least", "at_most", "target"}:
            fields |= {"goal": fields.pop(goal_type), "goal_type": goal_type}
        for short in fields.keys() & {"per", "period"}:
            fields["goal_period"] = fields.pop(short)
        return fields

    def under(self, top: "MetricSettings", *, can_clear: bool = False) -> "MetricSettings":
        """Lay `top` over these settings. A goal is replaced as a whole, and follows the unit."""
        fields = self.model_dump(exclude_unset=True)
        old, new = any_unit(self.unit or ""), any_unit(top.unit or "")
        if old and new and old.dimension == new.dimension:
            for key in ("goal", "start"):
                if fields.get(key) is not None:
                    fields[key] = float(convert(Decimal(str(fields[key])), old, new))
        if top.goal is not None or (can_clear and "goal" in top.model_fields_set):
            fields = {k: v for k, v in fields.items() if k not in _GOAL} | {"goal": None}
        fields |= top.model_dump(exclude_none=True, exclude={"aggregation"})
        if kind := top.kind or top.aggregation:
            fields["kind"] = kind
        return MetricSettings(**fields)


Layer = Literal["found", "chosen"]


class Definitions(BaseModel):
    """The kinds, units and goals that are stored with a vertical, by metric name."""

    model_config = ConfigDict(frozen=True)

    found: Mapping[str, MetricSettings] = {}
    """These came from values, names and an assistant's settings, and yield to its settings."""
    chosen: Mapping[str, MetricSettings] = {}
    """The person set these, so they overrule the rest."""

    def with_layer(self, layer: Layer, metrics: Mapping[str, MetricSettings]) -> "Definitions":
        merged = dict(getattr(self, layer))
        for name, settings in metrics.items():
            merged[name] = merged.get(name, MetricSettings()).under(settings, can_clear=True)
        return self.model_copy(update={layer: merged})


Preferences = tuple[tuple[str, MetricSettings], ...]
"""These are the settings by metric name, in a form that can be hashed."""


@lru_cache(maxsize=8192)
def suggested_kind(name: str, unit: Unit | None) -> Kind | None:
    """Guess a kind from a name and a unit, if they give any hint."""
    stem = split_name(name).stem
    # Earlier releases kept a bedtime as hours, under a name such as `bedtime_h`.
    may_be_a_time = (not unit or unit.symbol == "h") and not _NOT_A_TIME.search(stem)
    if may_be_a_time and _TIMES_OF_DAY.search(stem):
        return "time_of_day"
    if _PAIRS.fullmatch(stem):
        return "pair"
    if _PEAKS.search(stem) and "vo2" not in stem.lower():
        return "peak"
    if not unit and _RATINGS.search(stem):
        return "rating"
    if PACE.search(stem) or _LEVELS.search(stem):
        return "level"
    if unit:
        return "level" if unit.symbol in _LEVEL_UNITS else "total"
    return "total" if _TOTALS.search(stem) else "habit" if _HABITS.search(stem) else None


def usual_kind(name: str) -> Kind:
    return suggested_kind(name, guessed_unit(name)) or "level"
