"""Turning a rate for one period into another, as 48 a day is 336 a week."""

from surefoot.quantities.text import pattern
from surefoot.reliability.grounding.blocks import Block

_PERIODS = {
    name: pattern(rf"(?:(\d{{1,3}})[-\ 个]?)?(?:{words})")
    for name, words in {
        "minute": r"minute | 分钟",
        "hour": r"hour | /h | 小时",
        "day": r"(?<![a-z])(?:day|daily|night) | [天晚] | [每/]日 | 日[租均薪]",
        "week": r"week | 周 | 星期",
        "fortnight": r"fortnight",
        "month": r"month | /mo | [个每/]月 | 月[租均薪费]",
        "quarter": r"quarter | 季度",
        "year": r"year | annu | /yr | (?<!\d{4})年",
    }.items()
}
_LENGTHS = {
    ("hour", "minute"): (60,),
    ("day", "hour"): (24,),
    ("week", "hour"): (168,),
    ("week", "day"): (7,),
    ("fortnight", "day"): (14,),
    ("fortnight", "week"): (2,),
    ("month", "day"): (30, 31),
    ("month", "week"): (4,),
    ("quarter", "month"): (3,),
    ("year", "day"): (365,),
    ("year", "week"): (52,),
    ("year", "month"): (12,),
    ("year", "quarter"): (4,),
}


def implied_factors(wording: str, evidence: Block) -> set[float]:
    """Return the factors from any period that is mentioned to one that `wording` asks about."""
    factors: set[float] = set()
    for asked, words in _PERIODS.items():
        counts = {int(count or 1) for count in words.findall(wording)}
        for (long, short), lengths in _LENGTHS.items() if counts else ():
            given = _PERIODS[short if asked == long else long]
            if asked in (long, short) and (given.search(wording) or evidence.find_all(given)):
                power = 1 if asked == long else -1
                factors.update(count * length**power for count in counts for length in lengths)
    return factors
