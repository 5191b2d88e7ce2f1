"""Reading digits that have separators, and rounding and printing exact decimals."""

import re
from decimal import ROUND_HALF_UP, Decimal
from functools import lru_cache
from typing import Literal

DecimalMark = Literal[".", ","]

_GROUPED = re.compile(r"[1-9]\d{0,2}([.,'’ ])\d{3}(?:\1\d{3})*")


def read_digits(digits: str, mark: DecimalMark | None = None) -> list[Decimal]:
    """Return what the digits can mean: nothing, one number or, for "8,500", both 8500 and 8.5.

    Passing the writer's decimal `mark` leaves at most one meaning.
    """
    if (grouped := _GROUPED.fullmatch(digits)) and grouped[1] != mark:
        separator = grouped[1]
        thousands = Decimal(digits.replace(separator, ""))
        if mark or separator not in ".," or digits.count(separator) > 1:
            return [thousands]
        if separator == ",":
            return [thousands, Decimal(digits.replace(",", "."))]
    whole, point, fraction = digits.rpartition(max(".,", key=digits.rfind))
    if not point:
        whole, fraction = fraction, "0"
    if (grouped := _GROUPED.fullmatch(whole)) and grouped[1] != point:
        whole = whole.replace(grouped[1], "")
    return [Decimal(f"{whole}.{fraction}")] if (whole + fraction).isdecimal() else []


def possible_numbers(digits: str) -> list[Decimal]:
    """Return all that digits in running text may mean. A comma there may also separate a list."""
    candidates = dict.fromkeys((digits, *digits.split(",")))
    return [value for candidate in candidates for value in read_digits(candidate)]


@lru_cache(maxsize=16_384)
def plain(value: Decimal) -> str:
    """Print a number without an exponent, trailing zeros or a negative zero."""
    return format(value.normalize(), "f") if value else "0"


def rounded(value: Decimal) -> Decimal:
    """Round to two decimals. A value below 1 keeps three digits, so that it does not become 0."""
    places = min(9, max(2, 2 - value.adjusted()))
    return value.quantize(Decimal(1).scaleb(-places), ROUND_HALF_UP)


def rounded_if_long(value: Decimal) -> Decimal:
    """Keep a value that has at most four decimals exactly, and round any other."""
    return value if value == round(value, 4) else rounded(value)
