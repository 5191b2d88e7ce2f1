"""A thread, in a local SQLite database or on a deployment."""
