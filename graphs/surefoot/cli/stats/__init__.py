"""`surefoot stats`: the records of turns, added up."""
