"""Looking for support for each detail of an answer."""

import re
from dataclasses import replace

from surefoot.quantities.moments import Moment
from surefoot.quantities.text import has_han
from surefoot.reliability.grounding.claims import Claim, Detail, parse_claim
from surefoot.reliability.grounding.dates import is_on_record
from surefoot.reliability.grounding.evidence import Evidence
from surefoot.reliability.grounding.figures import Figure
from surefoot.reliability.grounding.marks import is_miscopied
from surefoot.reliability.grounding.names import Name, Quotation
from surefoot.reliability.grounding.quantities import Derivations, is_stated
from surefoot.reliability.grounding.schedule import Schedule
from surefoot.reliability.grounding.sentences import split_sentences
from surefoot.reliability.grounding.weekdays import Weekday, fits_calendar
from surefoot.reliability.grounding.words import STEM_CHARS, stem, terms
from surefoot.reliability.grounding.working import shown_by_working

MAX_DERIVATIONS = 200
MAX_NEIGHBOURS = 40
MIN_QUOTED_SHARE = 0.8

_DERIVED_ENDINGS = ("s", "an", "ese", "ish", "ic", "ed", "ing", "tion")
_OMISSION = re.compile(r"\.\.\.|…")


def examine(answer: str, evidence: Evidence) -> list[Claim]:
    """The answer's claims, each with the details that the evidence does not support."""
    claims = [parse_claim(sentence) for sentence in dict.fromkeys(split_sentences(answer))]
    for claim in claims:
        claim.unsupported = [d for d in claim.details if not _is_found(d, claim, evidence)]
    if any(claim.is_refuted for claim in claims):
        _excuse_derived(claims, Derivations(answer, evidence), Schedule(evidence))
    return claims


def _is_found(detail: Detail, claim: Claim, evidence: Evidence) -> bool:
    match detail:
        case Figure():
            is_known = is_stated(detail, claim.plain, evidence)
            return is_known and not is_miscopied(detail, claim.plain, evidence)
        case Weekday():
            return fits_calendar(detail, evidence)
        case Moment():
            return is_on_record(detail, evidence)
        case Name():
            is_known = all(_is_named(word, evidence) for word in detail.words)
            return is_known or _may_be_translated(detail.text, claim, evidence)
        case Quotation():
            is_known = _is_quoted(detail.text, evidence)
            return is_known or _may_be_translated(detail.text, claim, evidence)
        case _:
            return any(detail.occurs_in(block.text) for block in evidence)


def _is_named(word: str, evidence: Evidence) -> bool:
    """Whether the evidence has the word, or one that it may derive from, as Italian from Italy."""
    if has_han(word):
        return evidence.has_phrase(word)
    if any(word in block.words or f"{word}s" in block.words for block in evidence):
        return True
    is_derived = len(word) <= STEM_CHARS or word.endswith(_DERIVED_ENDINGS)
    return is_derived and evidence.has_term(stem(word))


def _is_quoted(words: str, evidence: Evidence) -> bool:
    """Whether the evidence has the words, or so nearly all of them that it is the same passage."""
    if all(evidence.has_phrase(part.strip(" .,!?;:。，")) for part in _OMISSION.split(words)):
        return True
    wanted = terms(words)
    return sum(map(evidence.has_term, wanted)) >= MIN_QUOTED_SHARE * len(wanted)


def _may_be_translated(words: str, claim: Claim, evidence: Evidence) -> bool:
    """Whether the words are in the answer's language, and the newest result in the other one."""
    source = evidence.sample
    chinese = sum(map(has_han, source))
    if has_han(words):
        return not chinese and len(source) > 2
    return 2 * chinese >= len(source) > 0 and not has_han(claim.text)


def _excuse_derived(claims: list[Claim], derivations: Derivations, schedule: Schedule) -> None:
    """Accept what follows from supported details; it then serves as an operand in its turn."""
    figures: list[Figure] = []
    moments: list[Moment] = []
    results: list[Figure] = []  # the last figure of each claim: what a line of a bill comes to
    attempts = 0
    # A result is often given before the figures that it comes from, hence the second pass.
    for claim in claims * 2:
        _excuse_working(claim, figures[-MAX_NEIGHBOURS:])
        unsupported = set(claim.unsupported)
        sound = [detail for detail in claim.details if detail not in unsupported]
        own = [detail for detail in sound if isinstance(detail, Figure)]
        moments += (detail for detail in sound if isinstance(detail, Moment))
        for detail in claim.unsupported[: MAX_DERIVATIONS - attempts]:
            attempts += 1
            if isinstance(detail, Moment):
                if schedule.explain_moment(detail, claim.plain, moments):
                    claim.unsupported.remove(detail)
                    moments.append(detail)
            elif isinstance(detail, Figure):
                nearby = figures[-MAX_NEIGHBOURS:] + own
                alike = [figure for figure in nearby if figure.unit == detail.unit]
                if schedule.explain_figure(detail, claim.plain, moments) or derivations.explain(
                    detail, claim.plain, [own, alike, nearby, results]
                ):
                    claim.unsupported.remove(detail)
                    own.append(detail)
        figures += own
        results += sorted(own, key=lambda figure: figure.start)[-1:]


def _excuse_working(claim: Claim, earlier: list[Figure]) -> None:
    if doubted := [detail for detail in claim.unsupported if isinstance(detail, Figure)]:
        own = [d for d in claim.details if isinstance(d, Figure) and d not in doubted]
        # A position means nothing outside its own sentence.
        supported = [*own, *(replace(figure, start=-2) for figure in earlier)]
        shown = set(shown_by_working(claim.plain, doubted, supported))
        claim.unsupported = [detail for detail in claim.unsupported if detail not in shown]
