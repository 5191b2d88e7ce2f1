"""The token budget: which part of a conversation goes into a request.

A request is a *tail* of the conversation, behind the few earlier messages that are *pinned*. Under
the strategy `mask`, the older results in the tail are stubs. The start of the tail and the end of
the stubs move only when the request is full, and then far, so that between two moves every request
extends the one before it and the provider's prefix cache holds.
"""

from bisect import bisect_left, bisect_right
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import accumulate
from typing import NamedTuple

from langchain_core.messages import BaseMessage, SystemMessage

from surefoot.reliability.clipping import clip_exchange, clip_message
from surefoot.reliability.history import question_index
from surefoot.reliability.tokens import message_tokens, total_tokens

_SMALLEST_CLIP = 40
# Whatever follows a change in the request is billed again, so a move leaves little behind it.
_KEPT = 0.3  # of the room, by a cut
_KEPT_OF_STUBS = 0.45  # more, since stubs fill the room slowly and so a cut is rare
_CROWDED = 0.65  # of the room: if old messages take this much even as stubs, it is time for a cut


class Trimming(NamedTuple):
    """What a cut spares, and what counts toward the budget."""

    preserve_system: bool
    preserve_opening: bool
    preserve_recent: int
    count_system: bool
    max_tokens: int
    """The budget as the user set it, which an error has to name."""
    recall: str = ""
    """The name of the tool that reads what is left out, if the request has it."""


class TokenBudgetError(ValueError):
    """The question does not fit the budget even with all history left out."""


@dataclass(frozen=True)
class Fit:
    messages: list[BaseMessage]
    size: int
    least: int
    """The size with nothing but the prompt and the question."""
    cut: int = 0
    """Where the tail starts among the given messages."""
    masked: int = 0
    """Where the stubs end among them."""
    clipped: bool = False


def prompt_length(messages: Sequence[BaseMessage]) -> int:
    """How many system messages open the conversation."""
    return next((at for at, m in enumerate(messages) if m.type != "system"), len(messages))


def window(messages: Sequence[BaseMessage], cut: int, rules: Trimming) -> list[BaseMessage]:
    """The tail that starts at `cut`, behind the earlier messages that are pinned."""
    return [*(messages[at] for at in _pinned(messages, cut, rules)), *messages[cut:]]


def fit(
    messages: list[BaseMessage],
    rules: Trimming,
    limit: int,
    overhead: int,
    *,
    prompt_size: int,
    as_stubs: Callable[[], list[BaseMessage]] | None = None,
    count: Callable[[Sequence[BaseMessage]], int] = total_tokens,
) -> Fit:
    """Fit repaired messages into `limit` tokens, of which `overhead` are already spent.

    The first `prompt_size` of them are the system prompt, which is never clipped. `as_stubs` gives
    the same messages with every result masked, and without it none is. `count` may know the
    size of the history, which is all that a request needs unless it is full.
    """
    prompt = messages[:prompt_size]
    question = messages[asked : asked + 1] if (asked := question_index(messages)) >= 0 else []
    essential = [*(prompt if rules.preserve_system else []), *question]
    exempt = set() if rules.count_system else set(map(id, prompt))
    unclipped = set(map(id, [*prompt, *question]))

    def size(request: Sequence[BaseMessage]) -> int:
        counted = [m for m in request if id(m) not in exempt] if exempt else request
        return overhead + total_tokens(counted)

    def clipped(request: Sequence[BaseMessage], cap: int) -> list[BaseMessage]:
        return [m if id(m) in unclipped else clip_message(m, cap, rules.recall) for m in request]

    def sizes(request: Sequence[BaseMessage]) -> list[int]:
        return [0 if id(m) in exempt else message_tokens(m) for m in request]

    least = size(essential)
    if (untouched := size(prompt) + count(messages[prompt_size:])) <= limit:
        return Fit(messages, untouched, least)
    if least > limit:
        raise TokenBudgetError(
            f"The question takes {total_tokens(question)} tokens ({least} with the system "
            f"prompt and tools), but the token budget allows {limit} (max_tokens "
            f"{rules.max_tokens}, less the reserve for output). Shorten the question, or raise "
            "token_budget."
        )

    cap = max(_SMALLEST_CLIP, (limit - size(prompt if rules.preserve_system else [])) // 2)
    capped = clipped(messages, cap)
    if (tokens := size(capped)) <= limit:
        return Fit(capped, tokens, least, clipped=True)
    stubs = as_stubs() if as_stubs else messages
    stubs = [m if id(m) in unclipped else stub for m, stub in zip(messages, stubs, strict=True)]
    lean = clipped(stubs, cap) if as_stubs else capped
    moves = _Moves(messages, sizes(capped), sizes(lean), rules, limit - overhead)
    cut, masked = moves.latest(_KEPT_OF_STUBS if as_stubs else _KEPT)
    kept = window([*stubs[:masked], *messages[masked:]], cut, rules)
    masked = masked if as_stubs else 0
    if (tokens := size(kept)) <= limit:
        return Fit(kept, tokens, least, cut, masked)

    # If even the latest messages are too much, clip them harder, then let them go, oldest first.
    while size(request := clipped(kept, cap)) > limit and cap > _SMALLEST_CLIP:
        cap = int(cap * 0.8)
    while size(request) > limit:
        start = next(at for at, m in enumerate(request) if not any(m is e for e in essential))
        end = next(
            (at for at in range(start + 1, len(request)) if request[at].type != "tool"), None
        )
        exchange = request[start:end]
        # The latest calls have just run. If they vanished, the model would make them all again.
        room = limit - size(request) + total_tokens(exchange)
        request[start:end] = clip_exchange(exchange, room, rules.recall) if end is None else []
    return Fit(request, size(request), least, cut, masked, clipped=True)


class _Moves:
    """Follows the conversation request by request, and moves the cut and the stubs as each fills.

    So the same conversation with more at its end gets the same moves, with nothing remembered.
    """

    def __init__(
        self,
        messages: Sequence[BaseMessage],
        whole: Sequence[int],
        lean: Sequence[int],
        rules: Trimming,
        room: int,
    ) -> None:
        """`whole` are the sizes of the messages, and `lean` their sizes if results are stubs."""
        self._messages, self._rules, self._room, self._sizes = messages, rules, room, whole
        self._whole, self._lean = [0, *accumulate(whole)], [0, *accumulate(lean)]
        # No move parts a call from its result.
        self._starts = [at for at, m in enumerate(messages) if m.type != "tool"]
        self._turns = [at for at in self._starts if messages[at].type == "human"]
        self._cut = self._masked = 0
        self._held = 0  # the size of the messages that are pinned ahead of the cut

    def latest(self, share: float) -> tuple[int, int]:
        """Where the tail starts and where the stubs end, in the request that has every message.

        A cut leaves older messages that take at most this `share` of the room.
        """
        replies = (at for at in self._starts if self._messages[at].type == "ai")
        for end in (*replies, len(self._messages)):
            if self._size(end) > self._room:
                self._move(end, share)
        return self._cut, self._masked

    def _size(self, end: int) -> int:
        stubs = self._lean[self._masked] - self._lean[self._cut]
        return self._held + stubs + self._whole[end] - self._whole[self._masked]

    def _move(self, end: int, share: float) -> None:
        """Mask all that is not recent. If that frees too little, cut as well."""
        whole, lean = self._whole, self._lean
        older = bisect_right(self._starts, end - max(1, self._rules.preserve_recent))
        self._masked = recent = max(self._masked, self._starts[older - 1] if older else 0)
        stays = self._pinned_size(recent)
        room, old = self._room - stays, self._held + lean[recent] - lean[self._cut] - stays
        if self._size(end) <= self._room and old <= _CROWDED * room:
            return
        kept = min(share * room, room - (whole[end] - whole[recent]))
        first = min(recent, max(self._cut, bisect_left(lean, lean[recent] - kept)))
        places = _between(self._starts, first, recent)
        for cut in [*_between(self._turns, first, recent), *places]:  # best is the start of a turn
            self._cut, self._held = cut, self._pinned_size(cut)
            if self._size(end) <= self._room:
                return

    def _pinned_size(self, cut: int) -> int:
        return sum(self._sizes[at] for at in _pinned(self._messages, cut, self._rules))


def _between(places: Sequence[int], first: int, last: int) -> Sequence[int]:
    return places[bisect_left(places, first) : bisect_right(places, last)]


def _pinned(messages: Sequence[BaseMessage], cut: int, rules: Trimming) -> list[int]:
    pinned = {question_index(messages, before=cut + 1)}  # a tail never opens in mid-turn
    kinds = set(map(type, messages[:cut]))  # far quicker than asking each of a long thread
    if rules.preserve_system and any(issubclass(kind, SystemMessage) for kind in kinds):
        pinned.update(at for at in range(cut) if messages[at].type == "system")
    if rules.preserve_opening:
        pinned.update(_opening(messages))
    return [at for at in sorted(pinned) if 0 <= at < cut]


def _opening(messages: Sequence[BaseMessage]) -> list[int]:
    """The first question, and its answer if the conversation has moved on."""
    questions = (at for at, message in enumerate(messages) if message.type == "human")
    first, second = next(questions, -1), next(questions, 0)
    answered = second > 0 and messages[second - 1].type == "ai"
    return [first, second - 1] if answered else [first]
