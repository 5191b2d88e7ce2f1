"""Sources: does each identifier, address and amount of a write come from the evidence?"""

from surefoot.reliability.sources.check import unsourced
from surefoot.reliability.sources.proposals import agreed_answers, evidence_for_write

__all__ = ["agreed_answers", "evidence_for_write", "unsourced"]
