"""Which sources an answer cites, and whether they hold what it takes from them."""

from surefoot.reliability.citations.check import citations_in, miscitations
from surefoot.reliability.citations.marks import may_cite
from surefoot.reliability.citations.sources import CITATIONS, Citation

__all__ = ["CITATIONS", "Citation", "citations_in", "may_cite", "miscitations"]
