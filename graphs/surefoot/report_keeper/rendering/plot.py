"""Drawing a chart with Matplotlib. Text stays text, so the viewer's fonts show any script."""

import io
import math
import threading
import warnings
from dataclasses import dataclass
from datetime import date
from functools import cache
from typing import Any

import matplotlib
from matplotlib.backends.backend_svg import FigureCanvasSVG
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

_STYLE: Any = {
    "svg.fonttype": "none",
    "svg.hashsalt": "surefoot",
    "text.parse_math": False,
    "text.usetex": False,
    "font.family": "sans-serif",
    "font.sans-serif": ["DejaVu Sans", "Helvetica", "Arial"],
    "font.size": 9,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.formatter.useoffset": False,
    "axes.formatter.limits": (-6, 9),
}
_COLOURS = ("#6c9bc9", "#c8551b", "#3c8c50")
_DATE_TICKS = 4

_drawing = threading.Lock()  # Matplotlib's settings are global.


@dataclass(frozen=True)
class Chart:
    title: str
    dates: list[date]
    values: list[float]
    seconds: list[float]
    """These are the second numbers of pairs."""
    trend: list[float]
    goal: float | None
    as_bars: bool
    as_clock: bool
    """The heights are minutes since a midnight."""
    labels: tuple[str, str, str]


class _ChartFigure:
    """One figure serves every chart, since building its axes costs more than drawing them."""

    def __init__(self) -> None:
        figure = Figure(figsize=(7, 2.6))
        self._canvas = FigureCanvasSVG(figure)
        self._axes = axes = figure.add_axes((0.1, 0.12, 0.84, 0.72))
        axes.grid(axis="y", color="#e6e6e6")
        axes.yaxis.set_major_locator(MaxNLocator(4, steps=[1, 2, 5, 10]))
        axes.set_title("", y=1)  # A fixed position saves one pass of layout.
        axes.xaxis.set_label_coords(0, 0)
        axes.yaxis.set_label_coords(0, 0)
        (self._values,) = axes.plot([], [], "o", color=_COLOURS[0], markersize=3.5, clip_on=False)
        (self._bars,) = axes.plot([], [], color=_COLOURS[0], linewidth=3, solid_capstyle="butt")
        self._numbers = axes.yaxis.get_major_formatter()
        (self._trend,) = axes.plot([], [], color=_COLOURS[1], linewidth=1.8)
        (self._goal,) = axes.plot([], [], "--", color=_COLOURS[2], linewidth=1.2)
        self._title = figure.text(0.1, 0.9, "", size=12)
        self._keys = [
            figure.text(0.6 + 0.12 * at, 0.9, "", color=colour)
            for at, colour in enumerate(_COLOURS)
        ]

    def draw(self, chart: Chart, identity: str) -> str:
        days = [on.toordinal() for on in chart.dates]
        goal = [] if chart.goal is None else [chart.goal] * 2
        margin = max(0.5, (days[-1] - days[0]) / 50)
        left, right = days[0] - margin, days[-1] + margin
        self._values.set_data(days + days[: len(chart.seconds)], chart.values + chart.seconds)
        bars = list(zip(days, chart.values, strict=True)) if chart.as_bars else []
        self._bars.set_data(
            [day for day, _ in bars for _ in range(3)],
            [height for _, value in bars for height in (0, value, math.nan)],
        )
        self._axes.yaxis.set_major_formatter(_clock if chart.as_clock else self._numbers)
        self._trend.set_data(days, chart.trend)
        self._goal.set_data([left, right][: len(goal)], goal)

        heights = [*chart.values, *chart.seconds, *chart.trend, *goal, *[0.0] * chart.as_bars]
        low, high = min(heights), max(heights)
        room = (high - low) / 12 or abs(high) / 50 or 1
        self._axes.set_ylim(0 if chart.as_bars and low == 0 else low - room, high + room)
        steps = range(_DATE_TICKS)
        ticks = sorted({days[0] + (days[-1] - days[0]) * step // steps[-1] for step in steps})
        self._axes.set_xticks(ticks, [str(date.fromordinal(tick)) for tick in ticks])
        self._axes.set_xlim(left, right)

        self._title.set_text(chart.title if len(chart.title) <= 20 else chart.title[:19] + "…")
        for key, symbol, label in zip(self._keys, "●—┄", chart.labels, strict=True):
            key.set_text(f"{symbol} {label}")
        self._keys[-1].set_visible(bool(goal))

        svg = io.StringIO()
        metadata = {"Title": chart.title, "Identifier": identity, "Date": None, "Creator": None}
        self._canvas.print_svg(svg, metadata=metadata)  # type: ignore[no-untyped-call]
        return svg.getvalue()


def _clock(minutes: float, _position: float) -> str:
    return "{:02}:{:02}".format(*divmod(round(minutes) % 1440, 60))


_shared_figure = cache(_ChartFigure)


def plot(chart: Chart, identity: str) -> str:
    with _drawing, matplotlib.rc_context(_STYLE), warnings.catch_warnings():
        # Matplotlib's own font has no Chinese, but here it only measures the text.
        warnings.filterwarnings("ignore", r"Glyph \d+ .*missing|Matplotlib currently does not")
        return _shared_figure().draw(chart, identity)
