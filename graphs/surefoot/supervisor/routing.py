"""Where a user's message goes with no model call: mentions and intents."""

import re
import unicodedata
from dataclasses import dataclass
from typing import Literal

from surefoot.supervisor.roster import Member, Roster, normalized

_AT = r"[\s\ufeff\u200b]*@"
# An ASCII name ends where Chinese begins, since that needs no space: "@math算一下".
_MENTION = re.compile(_AT + r"([A-Za-z][A-Za-z0-9_-]*|[^\W\d]{1,20})")
_LONGEST_INTENT = 1000


@dataclass(frozen=True)
class Routing:
    member: Member
    via: Literal["mention", "intent"]
    reply: str | None = None
    """A fixed reply in the member's name. It leaves the active agent as it is."""


def route(text: str, roster: Roster) -> Routing | None:
    opening = unicodedata.normalize("NFKC", text[:200])
    if member := _mentioned_in_full(opening, roster):
        return Routing(member, "mention")
    if mention := _MENTION.match(opening):
        name = mention[1]
        if member := roster.find(name) or roster.find(name.rstrip("-_")):
            return Routing(member, "mention")
        names = ", ".join(f"@{member.name}" for member in roster)
        return Routing(
            roster.root, "mention", f"There is no agent called @{name}. You can ask: {names}."
        )
    if len(text) <= _LONGEST_INTENT and (found := roster.intents.get(normalized(text))):
        return Routing(found[0], "intent", found[1].reply)
    return None


def _mentioned_in_full(opening: str, roster: Roster) -> Member | None:
    """An `Agent`'s name may have several words, as in "@Math Agent". The longest one wins."""
    for member in sorted(roster, key=lambda member: -len(member.name)):
        name = re.escape(unicodedata.normalize("NFKC", member.name))
        if re.match(f"{_AT}{name}(?![A-Za-z0-9_-])", opening, re.IGNORECASE):
            return member
    return None
