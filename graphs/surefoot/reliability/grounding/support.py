"""Looking for support for each detail of an answer."""

import re

from surefoot.common.computing import in_time
from surefoot.quantities.moments import Moment
from surefoot.quantities.text import has_han
from surefoot.reliability.grounding.claims import Claim, Detail, parse_claim
from surefoot.reliability.grounding.derived_dates import DateDerivations
from surefoot.reliability.grounding.derived_figures import FigureDerivations
from surefoot.reliability.grounding.evidence import Evidence
from surefoot.reliability.grounding.figures import Figure
from surefoot.reliability.grounding.miscopied_figures import Miscopies
from surefoot.reliability.grounding.names import Name, Quotation
from surefoot.reliability.grounding.sentences import split_sentences
from surefoot.reliability.grounding.shown_arithmetic import (
    miscalculated,
    supported_by_shown_arithmetic,
)
from surefoot.reliability.grounding.stated_dates import is_moment_stated
from surefoot.reliability.grounding.stated_figures import is_figure_stated
from surefoot.reliability.grounding.unverified import Unverified
from surefoot.reliability.grounding.weekdays import Weekday, fits_calendar
from surefoot.reliability.grounding.words import STEM_CHARS, stem, terms

MAX_DERIVATIONS = 200
MAX_NEIGHBOURS = 40
MIN_QUOTED_SHARE = 0.8

_DERIVED_ENDINGS = ("s", "an", "ese", "ish", "ic", "ed", "ing", "tion")
_OMISSION = re.compile(r"\.\.\.|…")


def examine(answer: str, evidence: Evidence) -> list[Claim]:
    """Return the answer's claims, each with the details that the evidence does not support."""
    sentences = dict.fromkeys(split_sentences(answer))
    claims = [parse_claim(sentence) for sentence in in_time(sentences)]
    miscopies = Miscopies(evidence)
    for claim in claims:
        details = in_time(claim.details)
        claim.unsupported = [d for d in details if not _is_found(d, claim, evidence, miscopies)]
    if any(claim.is_refuted for claim in claims):
        _accept_derived(claims, FigureDerivations(answer, evidence), DateDerivations(evidence))
    if doubts := [(claim, detail) for claim in claims for detail in claim.unsupported]:
        unverified = Unverified(claims, evidence)
        for claim, detail in in_time(doubts[:MAX_DERIVATIONS]):
            if unverified.includes(detail, claim.plain):
                claim.unverified.append(detail)
    for claim in in_time(claims):
        figures = [detail for detail in claim.details if isinstance(detail, Figure)]
        wrong = list(miscalculated(claim.plain, figures))
        claim.unsupported += (figure for figure in wrong if figure not in claim.unsupported)
        claim.unverified = [detail for detail in claim.unverified if detail not in wrong]
    return claims


def _is_found(detail: Detail, claim: Claim, evidence: Evidence, miscopies: Miscopies) -> bool:
    match detail:
        case Figure():
            is_known = is_figure_stated(detail, claim.plain, evidence)
            return is_known and not miscopies.includes(detail, claim.plain)
        case Weekday():
            return fits_calendar(detail, evidence)
        case Moment():
            return is_moment_stated(detail, evidence)
        case Name():
            is_known = all(_is_named(word, evidence) for word in detail.words)
            return is_known or _may_be_translated(detail.text, claim, evidence)
        case Quotation():
            is_known = _is_quoted(detail.text, evidence)
            return is_known or _may_be_translated(detail.text, claim, evidence)
        case _:
            return any(detail.occurs_in(block) for block in evidence)


def _is_named(word: str, evidence: Evidence) -> bool:
    """Tell whether the evidence has the word or its root, as "Italy" is the root of "Italian"."""
    if has_han(word):
        return evidence.has_phrase(word)
    if any(word in block.words or f"{word}s" in block.words for block in evidence):
        return True
    is_derived = len(word) <= STEM_CHARS or word.endswith(_DERIVED_ENDINGS)
    return is_derived and evidence.has_term(stem(word))


def _is_quoted(words: str, evidence: Evidence) -> bool:
    """Tell whether the evidence has the words, or enough of them to be the same passage."""
    if all(evidence.has_phrase(part.strip(" .,!?;:。，")) for part in _OMISSION.split(words)):
        return True
    wanted = terms(words)
    return sum(map(evidence.has_term, wanted)) >= MIN_QUOTED_SHARE * len(wanted)


def _may_be_translated(words: str, claim: Claim, evidence: Evidence) -> bool:
    """Tell whether the words are in the answer's language while the newest result is not."""
    source = evidence.sample
    chinese = sum(map(has_han, source))
    if has_han(words):
        return not chinese and len(source) > 2
    return 2 * chinese >= len(source) > 0 and not has_han(claim.text)


def _accept_derived(
    claims: list[Claim], figure_derivations: FigureDerivations, date_derivations: DateDerivations
) -> None:
    """Accept each detail that follows from supported ones. It can then support others in turn."""
    figures: list[Figure] = []
    moments: list[Moment] = []
    # This holds each claim's last figure, such as the total of one line of a bill.
    results: list[Figure] = []
    attempts = 0
    # A result is often given before the figures that it comes from, so we make two passes.
    for claim in in_time(claims * 2):
        _accept_shown_arithmetic(claim, figures[-MAX_NEIGHBOURS:])
        unsupported = set(claim.unsupported)
        supported = [detail for detail in claim.details if detail not in unsupported]
        own = [detail for detail in supported if isinstance(detail, Figure)]
        moments += (detail for detail in supported if isinstance(detail, Moment))
        for detail in in_time(claim.unsupported[: MAX_DERIVATIONS - attempts]):
            attempts += 1
            if isinstance(detail, Moment):
                if date_derivations.explain_moment(detail, claim.plain, moments):
                    claim.unsupported.remove(detail)
                    moments.append(detail)
            elif isinstance(detail, Figure):
                nearby = figures[-MAX_NEIGHBOURS:] + own
                alike = [figure for figure in nearby if figure.unit == detail.unit]
                operands = [own, alike, nearby, results]
                is_from_dates = date_derivations.explain_figure(detail, claim.plain, moments)
                if is_from_dates or figure_derivations.explain(detail, claim.plain, operands):
                    claim.unsupported.remove(detail)
                    own.append(detail)
        figures += own
        results += sorted(own, key=lambda figure: figure.start)[-1:]


def _accept_shown_arithmetic(claim: Claim, earlier: list[Figure]) -> None:
    if unsupported := [detail for detail in claim.unsupported if isinstance(detail, Figure)]:
        own = [d for d in claim.details if isinstance(d, Figure) and d not in unsupported]
        shown = set(supported_by_shown_arithmetic(claim.plain, unsupported, own, earlier))
        claim.unsupported = [detail for detail in claim.unsupported if detail not in shown]
