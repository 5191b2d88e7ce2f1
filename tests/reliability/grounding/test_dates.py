"""Dates, times and durations."""

import pytest

from surefoot.reliability.grounding import check_grounding

CLOCK = "2026-12-25T14:30:05+08:00"
MEETINGS = '[{"ends": "2026-03-02 09:15"}, {"starts": "2026-03-02 11:00"}]'


@pytest.mark.parametrize(
    ("answer", "evidence"),
    [
        ("Today is Friday, December 25, 2026.", CLOCK),
        ("It is the 25th of December.", CLOCK),
        ("It is Dec. 25, at 2:30 p.m. (UTC+8).", CLOCK),
        ("It is 25/12/2026, or 12/25/26.", CLOCK),
        ("It is December 2026.", CLOCK),
        ("The year is 2026, and it is the 25th.", CLOCK),
        ("It is 14:30:05.", CLOCK),
        ("It is 2:30:05 PM.", CLOCK),
        ("It is 2:30.", CLOCK),
        ("It is Fri, 25 Dec 2026, 02:30 PM.", CLOCK),
        ("It is saved for 12/25.", CLOCK),
        (f"It is {CLOCK}.", CLOCK),
        ("It is 12:05 AM.", "2026-01-01T00:05:00Z"),
        ("It is on 2026-03-04.", "It opens on 4 March 2026."),
        ("It runs May 3-5, 2027.", "from 2027-05-03 to 2027-05-05"),
        ("It is open 9-5 pm.", "09:00-17:00"),
        ("It opens at 9 AM.", "opens: 09:00"),
        ("今天是2026年12月25日，星期五。", CLOCK),
        ("今天是二〇二六年十二月二十五日。", CLOCK),
        ("现在是下午2点30分。", CLOCK),
        ("现在是下午两点半。", CLOCK),
        ("现在是下午2:30。", CLOCK),
        ("It is on 2026-12-25.", "会议定于2026年12月25日举行"),
    ],
)
def test_a_date_or_time_is_supported_in_any_format(answer: str, evidence: str) -> None:
    result = check_grounding(answer, [evidence])
    assert (result.score, result.ungrounded_claims) == (1.0, [])


@pytest.mark.parametrize(
    ("answer", "evidence"),
    [
        ("Tomorrow is December 26.", CLOCK),
        ("Next Monday is December 28.", CLOCK),
        ("It arrives in 10 days, on January 4.", f"now {CLOCK}, delivery takes 10 days"),
        ("You have 1 hour and 45 minutes.", MEETINGS),
        ("You have 105 minutes, or 01:45.", MEETINGS),
        ("The trip lasts 9 days.", "2026-06-10 to 2026-06-19"),
        ("明天是12月26日。", CLOCK),
    ],
)
def test_what_follows_from_known_dates_is_supported(answer: str, evidence: str) -> None:
    assert check_grounding(answer, [evidence]).ungrounded_claims == []


@pytest.mark.parametrize(
    "answer",
    [
        "Today is December 24, 2026.",
        "Today is December 25, 2025.",
        "Today is November 25.",
        "Today is Thursday, December 24.",
        "Tomorrow is December 27.",
        "Next Monday is December 29.",
        "It runs December 25-27.",
        "It is 2:30 AM.",
        "It is 3:30 PM.",
        "It is 14:35.",
        "It is 8:00 AM.",
        "今天是2026年12月24日。",
        "现在是上午2点30分。",
        "现在是下午三点。",
    ],
)
def test_an_invented_date_or_time_sends_the_answer_back(answer: str) -> None:
    result = check_grounding(answer, [CLOCK])
    assert (result.ungrounded_claims, result.should_retry) == ([answer], True)


@pytest.mark.parametrize(
    ("answer", "body", "is_supported"),
    [
        ("It is on March 14.", "See you on Saturday 14th.", True),
        ("聚会在3月14日。", "聚会定在本月14号。", True),
        ("It is on April 14.", "See you on Saturday 14th.", False),
        ("It is on March 14.", "See you on the 14th of June.", False),
        ("It is on March 14.", "We are on the 14th floor.", False),
    ],
)
def test_a_bare_day_takes_the_month_of_its_text(answer: str, body: str, is_supported: bool) -> None:
    result = check_grounding(answer, [f"sent: 2026-03-09\n{body}"])
    assert result.should_retry != is_supported
