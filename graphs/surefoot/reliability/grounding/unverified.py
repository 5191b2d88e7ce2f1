"""Telling what the rules merely cannot verify from what is wrong.

An answer goes back for a detail that the evidence contradicts, or that only a tool could know.
An example, a gloss, an estimate, a count or the model's own sum is neither, so it is only listed.
Among a few numbers the rules can try every sum, so there a figure gets less benefit of the doubt.
"""

from collections.abc import Iterator
from itertools import islice, product

from surefoot.common.caching import cached_property
from surefoot.quantities.moments import DateOrTime, Moment, TimeOfDay
from surefoot.quantities.text import pattern
from surefoot.reliability.grounding import arithmetic
from surefoot.reliability.grounding.blocks import has_between
from surefoot.reliability.grounding.claims import Claim, Detail
from surefoot.reliability.grounding.derived_dates import MAX_REFERENCES
from surefoot.reliability.grounding.evidence import Evidence
from surefoot.reliability.grounding.figures import Figure
from surefoot.reliability.grounding.names import Name

MANY_NUMBERS = 25
# An answer with this many words of its own is advice or a plan, more than a report of results.
MANY_NEW_WORDS = 60
MAX_COUNT = 50
QUANTITIES = range(1, 10)
MAX_FIGURES = 200
REACH = 60

# What follows these words is an example, or something that was looked for in vain.
_NOT_A_FACT = pattern(
    r"""(?: \be\.g\.?,? | \bshould\ look\ like | [(,]\ ?for\ (?:example|instance),? | \bformat\b
    | 例如 | 比如 | 格式 ) [^.,;)。，]{0,16}$
    | (?: (?:n't|not|unable\ to)\ (?:find|locate) | \bno\ (?:results?|match(?:es)?)\ for
    | 没有?找到 | 未找到 | 找不到 ) (?:(?!\ (?:but|so|and|because)\ )[^.,;:()—。，]){0,40}$"""
)
_NEXT_DAY = pattern(
    r"\b(?:day\ (?:after|before)|(?:next|following|previous)\ day|overnight|arriv\w+)\b"
)
_DURATIONS = ("minute", "hour", "day", "week", "month", "year")
_GLOSSED = pattern(r"[a-z]\*{0,2}\ \(([a-z]{2,5})\)")
_ESTIMATE = pattern(
    r"\b(?:estimat\w+|typical\w*|usual\w*|generally)\b | ~ | [$€£¥]\d+-\W?\d | 预计 | 通常 | 一般"
)
_COUNTED = pattern(r"\*{0,2}(?:\ [a-z]{3}|\ ?[个条项位名次])")
_SHOWN = pattern(r"= | \d\S?\ [+×]\ ")
_LABEL = pattern(r"([a-z]{3,})(?:\ (?:is|was|of|be|to))?[^a-z\d]{0,8}$")


class Unverified:
    """Decides which of one answer's unsupported details may well be right."""

    def __init__(self, claims: list[Claim], evidence: Evidence) -> None:
        self._claims = claims
        self._evidence = evidence
        stated = ((d, c) for c in claims for d in c.details if isinstance(d, Figure))
        figures = list(islice(stated, MAX_FIGURES))
        self._by_unit: dict[str, set[int]] = {}
        for figure, _ in figures:
            self._by_unit.setdefault(figure.unit, set()).add(_whole(figure))
        self._known = {abs(float(f.value)) for f, claim in figures if f not in claim.unsupported}

    def includes(self, detail: Detail, sentence: str) -> bool:
        if _NOT_A_FACT.search(sentence, max(0, detail.start - REACH), detail.start):
            return True
        match detail:
            case Name():  # A sentence with "Oslo (OSL)" spells out the codes of the evidence.
                codes = _GLOSSED.findall(sentence)
                return any(code in block.words for code in codes for block in self._evidence)
            case Moment():
                return any(self._may_be_planned(reading, sentence) for reading in detail.readings)
            case Figure():
                return self._is_the_models_own(detail, sentence)
            case _:
                return False

    def _may_be_planned(self, moment: DateOrTime, sentence: str) -> bool:
        """Tell whether it is a round hour in a plan, or the day that follows a night's journey."""
        if isinstance(moment, TimeOfDay):
            return moment.minutes % 30 == 0 and self._is_advice
        days = (moment._replace(day=moment.day + shift) for shift in (-1, 1))
        is_cued = _NEXT_DAY.search(sentence) and self._has_many_numbers
        return bool(is_cued) and any(map(self._evidence.has_moment, days))

    def _is_the_models_own(self, figure: Figure, sentence: str) -> bool:
        """Tell whether the model may have estimated, counted or calculated the figure."""
        is_round = figure.significant_digits <= 2
        if is_round and figure.unit != "money" and self._is_advice:
            return True
        if (
            self._has_many_numbers
            and (not is_round or figure.value > 100)
            and self._adds_up(figure)
        ):
            return True
        if self._has_rival(figure, sentence) or _SHOWN.search(sentence):
            return False
        if self._has_many_numbers:
            if figure.significant_digits <= 3 and _ESTIMATE.search(sentence):
                return True
            if not figure.unit and figure.text.isdigit():
                end = figure.start + len(figure.text)
                return figure.value <= MAX_COUNT and bool(_COUNTED.match(sentence, end))
            if figure.unit in _DURATIONS:
                return sum(len(block.moments) for block in self._evidence.recent) > MAX_REFERENCES
        elif figure.unit != "money" or figure.significant_digits < 3:
            return False
        steps = self._other_operands(figure, arithmetic.cued_operations(sentence))
        return any(has_between(self._evidence.numbers, *ends) for ends in steps)

    @cached_property
    def _has_many_numbers(self) -> bool:
        return len(self._evidence.numbers) >= MANY_NUMBERS

    @cached_property
    def _is_advice(self) -> bool:
        terms = {term for claim in self._claims for term in claim.terms}
        return self._evidence.count_new_words(terms, ignoring=MANY_NEW_WORDS) > 0

    def _adds_up(self, figure: Figure) -> bool:
        """Tell whether it is a part or the total of a sum whose other figures are in the answer.

        A miscopied figure would spoil such a sum.
        """
        value = _whole(figure)
        others = self._by_unit.get(figure.unit, set()) - {value, 0}
        return not others.isdisjoint([*map(value.__add__, others), *map(value.__sub__, others)])

    def _has_rival(self, figure: Figure, sentence: str) -> bool:
        """Tell whether the evidence has one value for this label, which the answer omits."""
        label = _LABEL.search(sentence, max(0, figure.start - REACH), figure.start)
        if not label:
            return False
        field = pattern(
            rf"""{label[1]}(?:\ is|["']?[:=])\ ?["']?[$€£¥]?(\d+(?:\.\d+)?)(?![,\d]\d)"""
        )
        values = map(float, self._evidence.at_hand.find_all(field))
        first = next(values, None)
        return first is not None and first not in self._known and all(v == first for v in values)

    def _other_operands(
        self, figure: Figure, cued: set[arithmetic.Operation]
    ) -> Iterator[tuple[float, float]]:
        """Yield the ranges in which a number would lead to the figure, with one that is known."""
        low, high = figure.bounds(-1 if figure.value < 0 else 1)
        if figure.unit == "percent" and (cued or not self._evidence.at_hand.contains("%")):
            shares = [(low, high), (100 + low, 100 + high), (100 - high, 100 - low)]
            yield from ((100 * a / b, 100 * a / c) for a in self._known for c, b in shares if c > 0)
        elif figure.unit in ("money", "") and cued:
            # A total for several people is a multiple of a sum or of a difference.
            is_whole = self._has_many_numbers and figure.value % 1 == 0
            for n, a in product(QUANTITIES if is_whole else [1], (0, *self._known)):
                yield from ((low / n + a, high / n + a), (low / n - a, high / n - a))
            yield from ((a - high, a - low) for a in self._known)
            if arithmetic.differences in cued and self._has_many_numbers:
                yield from ((low + a, high + a) for a in self._evidence.numbers[:MAX_FIGURES])


def _whole(figure: Figure) -> int:
    """Return its size in very small units, since integers add exactly and quickly."""
    return int(abs(figure.value).scaleb(12))
