"""The rules strategy: a score and a verdict with no model call."""

from surefoot.reliability.grounding.claims import Claim
from surefoot.reliability.grounding.evidence import Evidence
from surefoot.reliability.grounding.result import DEFAULT_THRESHOLD, GroundingResult
from surefoot.reliability.grounding.support import examine

# A sentence with nothing to check dilutes an unsupported one only a little.
UNCHECKED_WEIGHT = 0.25
# New wording and unverified details are only weak signs of invention, and so are unknown names
# unless half of the answer rests on them. Together they leave a score above the default threshold.
MAX_DOUBT = 0.29
FREE_WORDS = 6
HALF_PENALTY_WORDS = 25


def check_grounding(
    answer: str, evidence: list[str], question: str = "", *, threshold: float = DEFAULT_THRESHOLD
) -> GroundingResult:
    """Check an answer's figures, dates, links, names and quotations against the evidence.

    The evidence is ordered oldest to newest, and the question counts as part of it.
    """
    return by_rules(answer, Evidence(reversed(evidence), question), threshold)


def by_rules(
    answer: str, evidence: Evidence, threshold: float = DEFAULT_THRESHOLD
) -> GroundingResult:
    return assess(examine(answer, evidence), evidence, threshold)


def assess(claims: list[Claim], evidence: Evidence, threshold: float) -> GroundingResult:
    """Turn examined claims into a verdict."""
    grounded = [claim.excerpt for claim in claims if claim.details and not claim.unsupported]
    ungrounded = [claim.excerpt for claim in claims if claim.unsupported]
    weight = sum(1 if claim.details else UNCHECKED_WEIGHT for claim in claims)
    is_refuted = any(claim.is_refuted for claim in claims)
    supported_share = 1 - len(ungrounded) / weight if ungrounded else 1.0
    new_words = evidence.count_new_words({t for c in claims for t in c.terms}, ignoring=FREE_WORDS)
    new_wording = new_words / (new_words + HALF_PENALTY_WORDS)
    if is_refuted or sum(bool(claim.suspect) for claim in claims) >= weight / 2 > 0:
        score = supported_share * (1 - MAX_DOUBT * new_wording)
    else:
        score = 1 - MAX_DOUBT * (1 - supported_share * (1 - new_wording))
    score = round(score, 4)
    return GroundingResult(score, grounded, ungrounded, is_refuted or score < threshold)
