"""Deciding whether the evidence states a figure, in any notation."""

from collections.abc import Iterator
from decimal import Decimal, localcontext

from surefoot.quantities.moments import PartialDate
from surefoot.quantities.text import pattern
from surefoot.reliability.grounding.blocks import has_between
from surefoot.reliability.grounding.evidence import Evidence
from surefoot.reliability.grounding.figures import FLOAT_DIGITS, MAX_NUMBER_CHARS, Figure

_DECLINE = pattern(
    r"""\b(?:f[ae]ll|drop|down|de(?:creas|clin|ficit|bit)|los[ets]|below|less|lower|minus|negative
    |reduc|shr[aiu]nk|owe|overdr|behind|west|south|refund|discount|differen
    |(?:light|few|cheap|slow|fast|short|small|cold|cool|earli)er)
    | [降跌减亏少低负欠轻瘦掉短差] | 零下"""
)
_ORDINAL = pattern(r"(?:st|nd|rd|th)\b | \ ?[日号]")
_THEN_A_YEAR = pattern(r"\.?(?:\ [^\s\d]{2,10}){1,3}\ (\d{4})\b")
_MONTH_AND_DAY = pattern(r"\b(\d\d?)[-/](\d\d?)\b")


def is_figure_stated(figure: Figure, sentence: str, evidence: Evidence) -> bool:
    """Tell whether the evidence has the figure, in any notation and perhaps less rounded."""
    if figure.significant_digits > FLOAT_DIGITS:
        with localcontext(prec=2 * MAX_NUMBER_CHARS):
            exact = figure.value - Decimal(figure.below), figure.value + Decimal(figure.above)
        return any(has_between(block.long_numbers, *exact) for block in evidence)
    ranges = [figure.bounds(factor) for factor in _notations(figure)]
    days = set(_as_date_part(figure, sentence))
    if any(
        any(block.has_number(*ends) for ends in ranges) or (days and days & block.moment_forms)
        for block in evidence
    ):
        return True
    # A table "in millions" has the bare number.
    if len(figure.scale) > 2 or not figure.scale.isascii():
        bare = figure.bounds(10.0**-figure.exponent)
        if evidence.contains(figure.scale) and evidence.has_number(*bare):
            return True
    return evidence.has_number(*figure.bounds(-1)) and _sign_is_in_words(figure, sentence, evidence)


def _notations(figure: Figure) -> Iterator[float]:
    yield 1
    if figure.unit == "percent":
        yield 0.01
    elif figure.scale in ("m", "b", "t") and figure.unit != "money":  # Metres, bytes or tonnes.
        yield 10.0**-figure.exponent


def _as_date_part(figure: Figure, sentence: str) -> Iterator[PartialDate]:
    """Yield the dates that the figure may be part of, as in "2026", "the 25th" or "12/25"."""
    if not figure.text.isdigit():
        return
    is_decade = sentence.startswith("0s", figure.start + 3)  # "The 1990s" are not seconds.
    if len(figure.text) == 4 and (figure.unit in ("", "year") or is_decade):
        yield PartialDate(int(figure.value), 0, 0)
    if _ORDINAL.match(sentence, figure.start + len(figure.text)):
        yield PartialDate(0, 0, int(figure.value))
    year = _THEN_A_YEAR.match(sentence, figure.start + len(figure.text))
    if year and not figure.unit and len(figure.text) <= 2:  # The month may be in any language.
        yield from (PartialDate(int(year[1]), month, int(figure.value)) for month in range(1, 13))
    for pair in _MONTH_AND_DAY.finditer(sentence, max(0, figure.start - 4), figure.start + 6):
        if figure.start in (pair.start(1), pair.start(2)):
            first, second = map(int, pair.groups())
            yield from (PartialDate(0, first, second), PartialDate(0, second, first))


def _sign_is_in_words(figure: Figure, sentence: str, evidence: Evidence) -> bool:
    """Tell whether words such as "fell by 3" on one side account for -3 on the other."""
    if figure.value < 0:
        return figure.unit == "money" or any(b.find_all(_DECLINE) for b in evidence.recent)
    is_payment = figure.unit == "money" and not any(w in sentence for w in ("balance", "余额"))
    return is_payment or _DECLINE.search(sentence) is not None
