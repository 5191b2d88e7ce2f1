import json
from datetime import UTC, datetime, timedelta

import pytest

from surefoot.tools import get_current_time


@pytest.mark.parametrize(("arguments", "hours"), [({}, 0), ({"timezone": "Asia/Kolkata"}, 5.5)])
def test_the_time_is_iso_8601_in_the_zone_asked_for(arguments, hours):
    before = datetime.now(UTC).replace(microsecond=0)

    told = json.loads(get_current_time.invoke(arguments))

    time = datetime.fromisoformat(told["time"])
    assert before <= time <= datetime.now(UTC)
    assert (time.utcoffset(), told["weekday"]) == (timedelta(hours=hours), f"{time:%A}")


@pytest.mark.parametrize(
    "zone", ["Mars/Olympus", "Asia", "../UTC", "x" * 5000, "a\0b"], ids=lambda zone: repr(zone[:12])
)
def test_an_unknown_zone_is_an_error_with_examples(zone):
    assert "Asia/Shanghai" in get_current_time.invoke({"timezone": zone})
