"""What the servers, the owner rules and the users of the store have to agree on about users."""

from hashlib import sha256
from typing import Any

SERVER = "system"
"""Whom the servers name as the creator of each graph's default assistant."""

OWN_RECORDS = "surefoot"
"""This part of a user's namespace is the loop's. The user may read it, but not change it."""

TURNS = (OWN_RECORDS, "turns")
"""The records of turns are under this, then their day or `UNFINISHED`, then a `user_label`."""
UNFINISHED = "unfinished"
MOST_RECORD_DAYS = 400


def user_of(runtime: Any) -> str | None:
    """The user whom the server authenticated. Settings cannot name one."""
    user = runtime.server_info.user if runtime.server_info else None
    return None if user is None else user.identity


def user_namespace(user: str) -> tuple[str, ...]:
    """A user's own part of the store. Its labels cannot hold a full stop."""
    return ("users", user.replace("%", "%25").replace(".", "%2E"))


def user_label(user: str | None) -> str:
    """Names a user in a namespace that is not their own. No label is the start of another."""
    return sha256(repr(user).encode()).hexdigest()[:32]
