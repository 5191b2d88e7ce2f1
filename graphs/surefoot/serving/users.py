"""What the servers, the owner rules and the report keeper have to agree on about users."""

SERVER = "system"
"""Whom the servers name as the creator of each graph's default assistant."""


def user_namespace(user: str) -> tuple[str, ...]:
    """A user's own part of the store. Its labels cannot hold a full stop."""
    return ("users", user.replace("%", "%25").replace(".", "%2E"))
