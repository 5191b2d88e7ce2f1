"""`supervisor`: a team of agents on the one loop, and the `Agent` class over the same graph."""
