"""Taking an answer apart into claims, and each claim into the details that rules can check."""

import re
from dataclasses import dataclass, field

from surefoot.quantities.moments import Moment, take_moments
from surefoot.quantities.numerals import to_digits
from surefoot.quantities.text import blank, pattern
from surefoot.reliability.grounding.calendar_facts import ZONE
from surefoot.reliability.grounding.figures import Figure, find_figures
from surefoot.reliability.grounding.identifiers import Identifier, take_identifiers
from surefoot.reliability.grounding.links import Link, take_links
from surefoot.reliability.grounding.names import Name, Quotation, find_names, find_quotations
from surefoot.reliability.grounding.non_assertions import find_non_assertion
from surefoot.reliability.grounding.shown_arithmetic import without_latex
from surefoot.reliability.grounding.text import clip, normalize
from surefoot.reliability.grounding.weekdays import Weekday, find_weekdays
from surefoot.reliability.grounding.words import latin_words, terms

Detail = Figure | Moment | Weekday | Identifier | Link | Name | Quotation

_DIGIT = pattern(r"\d")
_JSON_KEY = pattern(r'"[a-z]\w*_[a-z]+":')


@dataclass
class Claim:
    """A sentence of an answer. `plain` is its lower-case form, with numbers in digits."""

    text: str
    plain: str
    terms: set[str]
    details: list[Detail]
    unsupported: list[Detail] = field(default_factory=list)
    unverified: list[Detail] = field(default_factory=list)
    """These are the `unsupported` details that may well be right."""

    @property
    def has_exact_details(self) -> bool:
        """Tell whether the claim has a figure, a date, a code or a link."""
        return any(map(_is_exact, self.details))

    @property
    def is_refuted(self) -> bool:
        """Tell whether an exact detail is wrong or invented. No paraphrase accounts for one."""
        return any(map(_is_exact, self.suspect))

    @property
    def suspect(self) -> list[Detail]:
        return [detail for detail in self.unsupported if detail not in self.unverified]

    @property
    def excerpt(self) -> str:
        """Return the sentence as written, or the part of a very long one that matters."""
        if not self.unsupported:
            return clip(self.text)
        detail = max(self.unsupported, key=_is_exact)
        # `detail.start` is a position in the plain form, which is seldom longer than the original.
        found = self.text.lower().find(detail.text.lower(), max(0, detail.start - 20))
        return clip(self.text, around=found if found >= 0 else detail.start)


def parse_claim(sentence: str) -> Claim:
    """Find a sentence's details.

    Each reader blanks out what it takes, so that the digits of a link or a date are not also
    read as figures.
    """
    cased = normalize(without_latex(sentence))
    links, unlinked = take_links(cased.lower())
    plain = _JSON_KEY.sub(_as_label, to_digits(unlinked))
    phrases: list[Detail] = [*find_names(cased), *find_quotations(cased)]
    details = [*links, *_asserted(_exact_details(plain), plain), *_asserted(phrases, unlinked)]
    return Claim(sentence, plain, terms(unlinked), details)


def _as_label(key: re.Match[str]) -> str:
    """Read a key such as "price_difference" as words. The model chose it, so it is no code."""
    return re.sub(r"[\d_]", " ", key[0])


def _exact_details(plain: str) -> list[Detail]:
    if not _DIGIT.search(plain):
        return [*find_weekdays(plain, plain, [])]
    moments, undated = take_moments(ZONE.sub(blank, plain), latin_words(plain))
    identifiers, rest = take_identifiers(undated)
    return [*moments, *find_weekdays(plain, undated, moments), *identifiers, *find_figures(rest)]


def _asserted(details: list[Detail], sentence: str) -> list[Detail]:
    skipped = find_non_assertion(sentence) if details else range(0)
    return [detail for detail in details if detail.start not in skipped or _is_presupposed(detail)]


def _is_presupposed(detail: Detail) -> bool:
    """Tell whether even a question asserts the detail, as "Shall I refund $54.20?" does."""
    if isinstance(detail, Figure):
        return "." in detail.text or detail.significant_digits > (
            2 if detail.unit == "money" else 4
        )
    return isinstance(detail, Identifier) and not detail.is_term


def _is_exact(detail: Detail) -> bool:
    if isinstance(detail, Identifier):
        return not detail.is_term
    return not isinstance(detail, Name | Quotation)
