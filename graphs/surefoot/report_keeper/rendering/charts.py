"""What a metric's chart shows, and where it is kept."""

import re
from hashlib import sha256
from zlib import crc32

from surefoot.report_keeper.records.history import Series
from surefoot.report_keeper.records.kinds import parts_of, shown, unwrapped
from surefoot.report_keeper.rendering.words import Words
from surefoot.report_keeper.trends.figures import smoothed

_RECORDS = 90


def chart_path(vertical: str, metric: str) -> str:
    """Name a chart's file. A checksum separates metrics that differ only in punctuation."""
    slug = re.sub(r"\W+", "_", metric)[:40]
    return f"{vertical}/charts/{slug}-{crc32(metric.encode()):08x}.svg"


def redraw(existing: str, series: Series, words: Words) -> str | None:
    """Draw the latest records as SVG, or return `None` if `existing` is already up to date."""
    labels = (words.recorded, words.trend, words.goal)
    used = slice(-_RECORDS - 30, None)  # The trend looks back from the first record shown.
    inputs = (series.name, series.dates[used], list(map(shown, series.values[used])))
    identity = sha256(
        repr((inputs, series.kind, series.goal, series.goal_period, labels)).encode()
    ).hexdigest()[:32]
    if identity in existing:
        return None

    # Matplotlib takes a second to import, and reading records does not need it.
    from surefoot.report_keeper.rendering.plot import Chart, plot

    values = series.values[-_RECORDS:]
    trend = [smoothed(series, index) for index in range(len(series.dates))[-_RECORDS:]]
    goal = [] if series.goal is None or series.goal_period == "week" else [series.goal]
    heights = [float(height) for height in unwrapped([*values, *trend, *goal])]
    chart = Chart(
        title=series.name,
        dates=series.dates[-_RECORDS:],
        values=heights[: len(values)],
        seconds=[float(parts_of(value)[-1]) for value in values] if series.kind == "pair" else [],
        trend=heights[len(values) : 2 * len(values)],
        goal=heights[-1] if goal else None,
        as_bars=series.adds_up,
        as_clock=series.kind == "time_of_day",
        labels=labels,
    )
    return plot(chart, identity)
