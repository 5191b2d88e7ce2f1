"""What a metric's chart shows, and where it is kept."""

import re
from hashlib import sha256
from zlib import crc32

from surefoot.report_keeper.records.history import Series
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
    inputs = (series.name, series.dates[used], [float(v) for v in series.values[used]])
    identity = sha256(repr((inputs, series.settings, labels)).encode()).hexdigest()[:32]
    if identity in existing:
        return None

    # Matplotlib takes a second to import, and reading records does not need it.
    from surefoot.report_keeper.rendering.plot import Chart, plot

    shown = range(len(series.dates))[-_RECORDS:]
    chart = Chart(
        title=series.name,
        dates=series.dates[-_RECORDS:],
        values=[float(value) for value in series.values[-_RECORDS:]],
        trend=[float(smoothed(series, index)) for index in shown],
        goal=series.settings.goal,
        from_zero=series.aggregation == "total",
        labels=labels,
    )
    return plot(chart, identity)
