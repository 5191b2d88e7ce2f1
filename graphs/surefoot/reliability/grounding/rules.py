"""The rules strategy: a score and a verdict with no model call."""

from surefoot.quantities.text import has_han
from surefoot.reliability.grounding.claims import Claim
from surefoot.reliability.grounding.evidence import Evidence
from surefoot.reliability.grounding.result import DEFAULT_THRESHOLD, GroundingResult
from surefoot.reliability.grounding.support import examine

# A sentence with nothing to check dilutes an unsupported one only a little.
UNCHECKED_WEIGHT = 0.25
# Words that the evidence lacks are only a weak sign of invention. The first few cost nothing, and
# the largest penalty still leaves a score above the default threshold.
FREE_WORDS = 6
HALF_PENALTY_WORDS = 25
MAX_WORDING_PENALTY = 0.29


def check_grounding(
    answer: str, evidence: list[str], question: str = "", *, threshold: float = DEFAULT_THRESHOLD
) -> GroundingResult:
    """Check an answer's figures, dates, links, names and quotations against the evidence.

    The evidence is ordered oldest to newest, and the question counts as part of it.
    """
    sources = Evidence(evidence, question)
    return assess(examine(answer, sources), sources, threshold)


def assess(claims: list[Claim], evidence: Evidence, threshold: float) -> GroundingResult:
    """Turn examined claims into a verdict."""
    grounded = [claim.excerpt for claim in claims if claim.details and not claim.unsupported]
    ungrounded = [claim.excerpt for claim in claims if claim.unsupported]
    weight = sum(1 if claim.details else UNCHECKED_WEIGHT for claim in claims)
    supported_share = 1 - len(ungrounded) / weight if ungrounded else 1.0
    score = round(supported_share * (1 - _wording_penalty(claims, evidence)), 4)
    should_retry = score < threshold or any(claim.is_refuted for claim in claims)
    return GroundingResult(score, grounded, ungrounded, should_retry)


def _wording_penalty(claims: list[Claim], evidence: Evidence) -> float:
    unseen = {term for claim in claims for term in claim.terms}
    for block in evidence:
        if _size(unseen) <= FREE_WORDS:
            break
        unseen = {
            term for term in unseen if term not in (block.text if has_han(term) else block.stems)
        }
    excess = max(0, _size(unseen) - FREE_WORDS)
    return MAX_WORDING_PENALTY * excess / (excess + HALF_PENALTY_WORDS)


def _size(terms: set[str]) -> float:
    """Count the terms in words. One new Chinese word makes three new pairs of characters."""
    return sum(1 / 3 if has_han(term) else 1 for term in terms)
