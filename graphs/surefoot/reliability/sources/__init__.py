"""Sources: does each identifier, address and amount of a write come from the evidence?"""

from surefoot.reliability.sources.check import unsourced

__all__ = ["unsourced"]
