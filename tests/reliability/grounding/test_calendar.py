"""What follows from a reading of the clock, and what contradicts it."""

import pytest

from surefoot.reliability.grounding import check_grounding

TUESDAY = '{"time": "2027-11-16T03:10:42+09:00", "timezone": "Asia/Tokyo"}'


@pytest.mark.parametrize(
    ("question", "answer"),
    [
        ("", "It is ten past three."),
        ("", "It is 03:10 (24-hour clock), Japan Standard Time."),
        ("", "It is 03:10 there, which is 18:10 UTC on Monday, November 15."),
        ("", "In UTC-5 it is 1:10 PM."),
        ("", "It is day 320 of the year, in the 46th week."),
        ("", "There are 45 days left in the year."),
        ("", "There are 45 days left in 2027."),
        ("", "The end of the month is 14 days away."),
        ("How long until Christmas?", "It is 39 days until December 25."),
        ("", "There are 8 hours and 50 minutes until noon."),
        ("I was born on 1 December 1984. My age?", "You are 42 years old."),
        ("I was born on 1 December 1984. My age?", "You're 42."),
        ("I was born on 1 December 1984. My age?", "You are 42 years and 11 months old."),
        ("I was born in 1984. My age?", "You are 42 or 43 years old."),
        ("How long since 2027-08-01?", "It has been 107 days."),
        ("", "Today is Tuesday, and tomorrow is Wednesday."),
        ("", "The day after tomorrow is Thursday, November 18."),
        ("", "The day before yesterday was Sunday."),
        ("", "It is November 16, and the shop is shut on Sunday."),
        ("", "It is 3:10 AM on Tuesday."),
        ("", "It is 3:10 AM, Friday is still far off."),
        ("", "现在是凌晨三点十分（24小时制），星期二。"),
        ("", "今天是11月16日，周六再去吧。"),
        ("", "今天是今年第46周，距离2028年元旦还有46天。"),
        ("", "世界时是18:10。"),
        ("我1984年12月1日出生，多大了？", "你今年42周岁。"),
    ],
)
def test_what_follows_from_the_clock_is_supported(question: str, answer: str) -> None:
    assert check_grounding(answer, [TUESDAY], question).ungrounded_claims == []


@pytest.mark.parametrize(
    ("answer", "time"),
    [
        ("现在是晚上九点零七分。", "21:07"),
        ("现在是两点零八分。", "14:08"),
        ("现在是一点一刻。", "13:15"),
        ("It is a quarter to one.", "12:45"),
        ("It is half past nine.", "21:30"),
        ("It is just after 9 pm.", "21:03"),
    ],
)
def test_a_spoken_time_is_read_as_a_time(answer: str, time: str) -> None:
    assert not check_grounding(answer, [time]).should_retry
    assert check_grounding(answer, ["05:52"]).should_retry


@pytest.mark.parametrize(
    ("question", "answer"),
    [
        ("", "Today is Wednesday, November 16, 2027."),
        ("", "It is November 16 (Friday)."),
        ("", "Today is Sunday."),
        ("", "Tomorrow is Friday."),
        ("", "Tomorrow is Thursday, November 17."),
        ("", "It is 3:10 AM on Monday."),
        ("", "It is 18:10 in Tokyo."),
        ("", "It is 18:10 (UTC+9)."),
        ("", "It is 19:10 UTC."),
        ("", "It is week 47."),
        ("", "There are 52 days left in the year."),
        ("I was born on 1 December 1984. My age?", "You are 44 years old."),
        ("", "今天是星期四。"),
        ("", "今天是2027年11月16日（周五）。"),
        ("", "今年还剩50天。"),
    ],
)
def test_what_contradicts_the_clock_sends_the_answer_back(question: str, answer: str) -> None:
    result = check_grounding(answer, [TUESDAY], question)
    assert (result.ungrounded_claims, result.should_retry) == ([answer], True)


@pytest.mark.parametrize(
    ("answer", "evidence"),
    [
        ("It is on Friday, November 16, 2027.", "Join us on Friday, November 16, 2027!"),
        ("It was on Friday, November 19.", "The fair was held on November 19."),
        ("Today is Friday.", "ok"),
        ("It runs Monday to Friday, November 15 to November 19.", "2027-11-15 to 2027-11-19"),
    ],
)
def test_a_weekday_that_is_copied_or_cannot_be_checked_passes(answer: str, evidence: str) -> None:
    assert not check_grounding(answer, [evidence]).should_retry
