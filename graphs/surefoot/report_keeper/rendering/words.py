"""File names, headings and labels in each language."""

from dataclasses import dataclass
from datetime import date
from typing import Literal

from surefoot.report_keeper.notes.sections import Section

Language = Literal["zh", "en"]


@dataclass(frozen=True)
class Words:
    report: str
    overview: str
    title: str
    headings: dict[Section, str]
    data_columns: tuple[str, ...]
    trend_columns: tuple[str, ...]
    status_columns: tuple[str, ...]
    goal_columns: tuple[str, ...]
    review_columns: tuple[str, ...]
    scope_columns: tuple[str, ...]
    not_reported: str
    replaced: str
    summary: str
    unreadable: str
    recorded: str
    trend: str
    goal: str
    removed: str
    confirmed: str
    not_saved: str
    not_updated: str
    entries: str
    over: str
    met: str
    not_met: str
    a_week: str
    nothing_saved: str
    page_served: str
    page_written: str
    concerns: dict[str, str]

    def report_name(self, on: date) -> str:
        return f"{on}-{self.report}.md"


WORDS: dict[Language, Words] = {
    "zh": Words(
        report="日报",
        overview="整体情况",
        title="整体情况",
        headings={
            "data": "一、真实客观数据展示",
            "trends": "二、趋势对比分析",
            "assessment": "三、状态评估",
            "recommendations": "四、后续建议",
        },
        data_columns=("指标", "数值"),
        trend_columns=("指标", "上次记录", "变化", "7 日均值", "30 日均值", "平滑趋势", "每周变化"),
        status_columns=("指标", "最新记录", "最低", "最高", "连续天数", "最长连续"),
        goal_columns=("指标", "目标", "进度", "预计达成"),
        review_columns=("周期", "均值", "合计", "均值变化"),
        scope_columns=("截至", "领域", "日报"),
        not_reported="未记录",
        replaced="更正记录：",
        summary="总体评估",
        unreadable="无法读取的内容",
        recorded="记录",
        trend="平滑趋势",
        goal="目标",
        removed="已移除 {vertical} {date} 的日报（原内容已留存）：{values}",
        confirmed="已保存，但请核对：",
        not_saved="尚未保存，需要确认：",
        not_updated="已保存，但以下文件未能更新：",
        entries="当日条目：",
        over="超出 {amount}",
        met="已达成",
        not_met="未达成",
        a_week="／周",
        nothing_saved="这条消息的内容未保存。如需记录，请让我保存。",
        page_served="图表和全部日报：在浏览器中打开此部署的 `/reports`。",
        page_written="图表和全部日报：运行 `surefoot reports page`，再打开它生成的文件。",
        concerns={
            "addition": "{name} 的值 {value} 会替换当天的 {other}；若要累加，应写作 +{value}",
            "vertical": "新领域「{name}」与已有的「{other}」相近",
            "metric": "新指标「{name}」与已有的「{other}」相近",
            "unsaid": "{name} 的值 {value} 未出现在你的原话中",
            "jump": "{name} 的值 {value} 与 {date} 的 {other} 相差悬殊",
            "range": "{name} 的值 {value} 超出常理",
            "future": "日期 {date} 在今天（{other}）之后",
        },
    ),
    "en": Words(
        report="report",
        overview="overview",
        title="Overview",
        headings={
            "data": "1. Data",
            "trends": "2. Trend comparison",
            "assessment": "3. Assessment",
            "recommendations": "4. Recommendations",
        },
        data_columns=("Metric", "Value"),
        trend_columns=(
            "Metric",
            "Previous",
            "Change",
            "7-day mean",
            "30-day mean",
            "Trend",
            "Per week",
        ),
        status_columns=("Metric", "Latest", "Minimum", "Maximum", "Streak", "Longest streak"),
        goal_columns=("Metric", "Goal", "Progress", "Projected"),
        review_columns=("Period", "Mean", "Total", "Change in mean"),
        scope_columns=("As of", "Verticals", "Reports"),
        not_reported="not reported",
        replaced="Replaced values:",
        summary="Summary",
        unreadable="Could not be read",
        recorded="Recorded",
        trend="Trend",
        goal="Goal",
        removed="Removed the {vertical} report of {date}, and kept a copy: {values}",
        confirmed="Saved, but please check:",
        not_saved="Not saved until confirmed:",
        not_updated="Saved, but these files could not be updated:",
        entries="Entries:",
        over="{amount} over",
        met="met",
        not_met="not met",
        a_week=" a week",
        nothing_saved="Not saved: nothing was recorded from this message. Ask me to save it.",
        page_served="For charts and every report, open `/reports` on this deployment.",
        page_written="For charts and every report, run `surefoot reports page` and open its file.",
        concerns={
            "addition": "{value} for {name} would replace the day's {other}; +{value} would add",
            "vertical": 'the new vertical "{name}" is close to the existing "{other}"',
            "metric": 'the new metric "{name}" is close to the existing "{other}"',
            "unsaid": "{value} for {name} is not in the words that were given",
            "jump": "{value} for {name} is far from {other} on {date}",
            "range": "{value} for {name} is outside the plausible range",
            "future": "{date} is after today, {other}",
        },
    ),
}
