"""`Agent`: the supervisor graph as a class, for use in one's own application."""
