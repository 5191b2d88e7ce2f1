"""Grounding, sheets and the keeper's check of the person's words all read a time in one way."""

from datetime import date
from decimal import Decimal

import pytest
from langchain_core.messages import HumanMessage

from surefoot.quantities.units import MINUTES
from surefoot.reliability.grounding import check_grounding
from surefoot.report_keeper.sheets.reader import Options, read_sheet
from surefoot.report_keeper.tools.stated_values import StatedValues


@pytest.mark.parametrize(
    ("written", "hour", "minute"),
    [
        ("19:30", 19, 30),
        ("07:05:00", 7, 5),
        ("7:30 PM", 19, 30),
        ("7.30pm", 19, 30),
        ("7 p.m.", 19, 0),
        ("12:15 am", 0, 15),
        ("下午7:30", 19, 30),
        ("晚上7点半", 19, 30),
        ("早上7点1刻", 7, 15),
        ("19时05分", 19, 5),
    ],
)
def test_every_reader_takes_a_time_for_the_same_minute(written, hour, minute):
    minutes = 60 * hour + minute
    other_half = f"{hour % 12 or 12}:{minute:02} {'pm' if hour < 12 else 'am'}"

    assert not check_grounding(f"It was at {hour:02}:{minute:02}.", [written]).should_retry
    assert check_grounding(f"It was at {other_half}.", [written]).should_retry

    sheet = read_sheet(
        f"date,weight_kg\n2026-10-14 {written},70\n".encode(), Options("health"), lambda *_: None
    )
    assert [(r.date, r.time) for r in sheet.items] == [(date(2026, 10, 14), 60 * minutes)]

    words = StatedValues([HumanMessage(f"I worked from {written} until 23:59.")])
    assert words.states(Decimal(24 * 60 - 1 - minutes), MINUTES)
