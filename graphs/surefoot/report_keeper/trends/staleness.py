"""Which records a report's figures come from, and so which reports a change makes stale."""

from bisect import bisect_left, bisect_right
from collections.abc import Iterable
from datetime import date, timedelta
from decimal import Decimal
from functools import lru_cache
from itertools import accumulate
from zlib import crc32

from surefoot.report_keeper.records.history import History
from surefoot.report_keeper.records.kinds import shown
from surefoot.report_keeper.trends.figures import WINDOW_DAYS

_LOOK_BACK = timedelta(WINDOW_DAYS - 1)


def stamps(history: History) -> dict[date, str]:
    """Compute each day's stamp, which is a checksum of every record that its figures use.

    A report carries its stamp. If the stamp no longer matches, the report is stale, whether a
    save, a hand edit or a crash between two writes left it so.
    """
    own, previous = dict.fromkeys(history.days, 0), dict.fromkeys(history.days, 0)
    days = {on: b"%d " % on.toordinal() for on in history.days}
    for series in history.series.values():
        name, last = crc32(series.name.encode()), 0
        for on, value in zip(series.dates, series.values, strict=True):
            previous[on] += last
            last = crc32(days[on] + _printed(value), name)
            own[on] += last
    dates, sums = list(own), [0, *accumulate(own.values())]
    return {
        on: f"{(sums[end] - sums[bisect_left(dates, on - _LOOK_BACK)] + previous[on]) % 2**32:08x}"
        for end, on in enumerate(dates, 1)
    }


@lru_cache(maxsize=8192, typed=True)
def _printed(value: Decimal) -> bytes:
    return shown(value).encode()


def dependents(history: History, changed: Iterable[date]) -> set[date]:
    """Return the days whose figures may use a record of one of the `changed` days."""
    dates, found = list(history.days), set()
    for on in changed:
        found.update(dates[bisect_left(dates, on) : bisect_right(dates, on + _LOOK_BACK)])
        for series in history.series.values():
            following = bisect_right(series.dates, on)
            found.update(series.dates[following : following + 1])
    return found
