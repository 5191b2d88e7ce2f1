"""Who is in a team, and who answers to whom."""

import re
import unicodedata
import zlib
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Annotated, Any

from pydantic import Field, StringConstraints, model_validator

from surefoot.loop.spec import Spec
from surefoot.policies.role import Role
from surefoot.reliability.config import StrictConfig
from surefoot.tools.names import TRANSFER

SUPERVISOR = "supervisor"
MAX_MEMBERS = 32
MAX_DEPTH = 3
NAME_PATTERN = r"[A-Za-z][A-Za-z0-9_-]{0,51}"  # so that transfer_to_<name> is a valid tool name
_MEANINGFUL = re.compile(r"[#%&]|(?<=\d)[.:/-](?=\d)")


def handle(name: str) -> str:
    """The name as providers accept it: `Math_Agent` for "Math Agent"."""
    if re.fullmatch(NAME_PATTERN, name):
        return name
    words = "_".join(re.findall(r"[A-Za-z0-9_-]+", name))
    if name.isascii() and 0 < len(words) <= 52:
        return words
    # The checksum keeps names apart that differ only in what was left out.
    return f"{words[:43] or 'agent'}_{zlib.crc32(name.encode()):08x}"


def transfer_name(name: str) -> str:
    return TRANSFER + handle(name)


def normalized(text: str) -> str:
    """A phrase without case, width, spacing or punctuation."""
    folded = unicodedata.normalize("NFKC", text).casefold()
    meaningful = _MEANINGFUL.sub(lambda sign: f"<{ord(sign[0])}>", folded)
    return "".join(c for c in meaningful if unicodedata.category(c)[0] not in "PZC")


class Intent(StrictConfig):
    """Messages that need no model to be understood. A plain string is one phrase."""

    phrases: list[Annotated[str, StringConstraints(max_length=200)]] = Field(
        min_length=1,
        max_length=100,
        description="Whole messages, matched without regard to case, spacing or punctuation.",
    )
    reply: str | None = Field(
        default=None,
        min_length=1,
        max_length=10_000,
        description="A fixed reply. Without one, the message goes to the member.",
    )

    @model_validator(mode="before")
    @classmethod
    def _from_phrase(cls, given: Any) -> Any:
        return {"phrases": [given]} if isinstance(given, str) else given


@dataclass(frozen=True, eq=False)
class Member:
    name: str
    description: str
    equip: Callable[[Role], Spec]
    """Builds its spec, given what its place in the team adds to its own role."""
    members: Sequence["Member"]
    intents: Sequence[Intent]
    timezone: str
    introspection_tools: bool | None = None
    """With `None`, it has them if its supervisor does."""


class Roster:
    """A checked team. It raises a `ValueError` that says what is wrong with any other."""

    def __init__(self, root: Member) -> None:
        self.root = root
        self.parents: dict[str, Member] = {}
        self.intents: dict[str, tuple[Member, Intent, str]] = {}
        """By normalized phrase. The last item is the phrase as it was written."""
        self._by_name: dict[str, Member] = {}
        self._add(root, depth=0)

    def __iter__(self) -> Iterator[Member]:
        return iter(self._by_name.values())

    def find(self, name: str | None) -> Member | None:
        """By name or handle, in any case. `supervisor` also finds a root with another name."""
        key = _key(str(name)) if name else ""
        return self._by_name.get(key, self.root if key == SUPERVISOR else None)

    def siblings(self, member: Member) -> list[Member]:
        """The other members of its supervisor."""
        parent = self.parents.get(member.name)
        return [other for other in parent.members if other is not member] if parent else []

    def has_introspection_tools(self, member: Member) -> bool:
        if member.introspection_tools is not None:
            return member.introspection_tools
        return member is self.root or self.has_introspection_tools(self.parents[member.name])

    def _add(self, member: Member, depth: int) -> None:
        name = member.name
        if not isinstance(name, str) or not name.strip() or not name.isprintable():
            raise ValueError(f"the name {name!r} is not usable: it takes one line of text")
        if _key(name) in self._by_name:
            raise ValueError(f"the name {name!r} is used twice in the team (case is ignored)")
        if depth > MAX_DEPTH:
            raise ValueError(
                f"{name!r} is {depth} levels below the supervisor; the limit is {MAX_DEPTH}"
            )
        if len(self._by_name) > MAX_MEMBERS:
            raise ValueError(f"the team has more than {MAX_MEMBERS} members, which is the limit")
        self._by_name[_key(name)] = member
        for intent in member.intents:
            for phrase in intent.phrases:
                self._add_phrase(phrase, member, intent)
        for child in member.members:
            self._add(child, depth + 1)
            self.parents[child.name] = member

    def _add_phrase(self, phrase: str, member: Member, intent: Intent) -> None:
        if not (key := normalized(phrase)):
            raise ValueError(f"the phrase {phrase!r} of {member.name!r} has no words")
        owner, other, _ = self.intents.setdefault(key, (member, intent, phrase))
        if owner is not member or other.reply != intent.reply:
            raise ValueError(
                f"the phrase {phrase!r} is in intents of both {owner.name!r} and {member.name!r}"
            )


def _key(name: str) -> str:
    return handle(name.casefold())
