"""The token budget: which part of a conversation goes into a request.

A request is a *tail* of the conversation, behind the few earlier messages that are *pinned*. The
start of the tail moves in steps of half the budget, so that between two cuts every request extends
the one before it and the provider's prefix cache holds.
"""

from bisect import bisect_left
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import accumulate
from typing import NamedTuple

from langchain_core.messages import BaseMessage

from surefoot.reliability.clipping import clip_exchange, clip_message
from surefoot.reliability.history import question_index
from surefoot.reliability.tokens import message_tokens, total_tokens

_SMALLEST_CLIP = 40


class Trimming(NamedTuple):
    """What a cut spares, and what counts toward the budget."""

    preserve_system: bool
    preserve_opening: bool
    preserve_recent: int
    count_system: bool
    max_tokens: int
    """The budget as the user set it, which an error has to name."""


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
    clipped: bool = False


def prompt_length(messages: Sequence[BaseMessage]) -> int:
    """How many system messages open the conversation."""
    return next((at for at, m in enumerate(messages) if m.type != "system"), len(messages))


def window(messages: Sequence[BaseMessage], cut: int, rules: Trimming) -> list[BaseMessage]:
    """The tail that starts at `cut`, behind the earlier messages that are pinned."""
    pinned = {question_index(messages, before=cut + 1)}  # a tail never opens in mid-turn
    if rules.preserve_system:
        pinned.update(at for at in range(cut) if messages[at].type == "system")
    if rules.preserve_opening:
        pinned.update(_opening(messages))
    return [*(messages[at] for at in sorted(pinned) if 0 <= at < cut), *messages[cut:]]


def fit(
    messages: list[BaseMessage],
    rules: Trimming,
    limit: int,
    overhead: int,
    *,
    prompt_size: int,
) -> Fit:
    """Fit repaired messages into `limit` tokens, of which `overhead` are already spent.

    The first `prompt_size` of them are the system prompt, which is never clipped.
    """
    prompt = messages[:prompt_size]
    exempt = [] if rules.count_system else prompt
    question = messages[asked : asked + 1] if (asked := question_index(messages)) >= 0 else []
    essential = [*(prompt if rules.preserve_system else []), *question]

    def size(request: Sequence[BaseMessage]) -> int:
        return (
            overhead + total_tokens(request) - total_tokens(m for m in exempt if _among(m, request))
        )

    def clipped(request: Sequence[BaseMessage], cap: int) -> list[BaseMessage]:
        return [m if _among(m, [*prompt, *question]) else clip_message(m, cap) for m in request]

    least = size(essential)
    if (untouched := size(messages)) <= limit:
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
    sizes = [0 if _among(m, exempt) else message_tokens(m) for m in capped]
    cut = 0
    for cut in _cuts(messages, sizes, cap, limit - overhead, rules.preserve_recent):
        if size(request := window(capped, cut, rules)) <= limit:
            whole = window(messages, cut, rules)
            if size(whole) <= limit:
                return Fit(whole, size(whole), least, cut)
            return Fit(request, size(request), least, cut, clipped=True)

    # Even the latest messages are too much. Clip them harder, then let them go, oldest first.
    kept = window(messages, cut, rules)
    while size(request := clipped(kept, cap)) > limit and cap > _SMALLEST_CLIP:
        cap = int(cap * 0.8)
    while size(request) > limit:
        start = next(at for at, m in enumerate(request) if not _among(m, essential))
        end = next(
            (at for at in range(start + 1, len(request)) if request[at].type != "tool"), None
        )
        exchange = request[start:end]
        # The latest calls have just run. If they vanished, the model would make them all again.
        rest = size(request) - total_tokens(exchange)
        request[start:end] = clip_exchange(exchange, limit - rest) if end is None else []
    return Fit(request, size(request), least, cut, clipped=True)


def _cuts(
    messages: Sequence[BaseMessage], sizes: Sequence[int], step: int, room: int, recent: int
) -> Iterator[int]:
    """The places to try for the start of the tail, in order. None parts a call from its result."""
    starts = [at for at, m in enumerate(messages) if m.type != "tool"]
    latest = max((at for at in starts if at <= len(messages) - max(1, recent)), default=0)
    turns = [at for at in starts if messages[at].type == "human" and at <= latest]
    before = [0, *accumulate(sizes)]

    places = {0, latest, *turns[-1:]}
    for mark in range(step, before[latest], step):
        reached = bisect_left(before, mark)
        among = turns if turns and reached <= turns[-1] else starts
        places.add(among[bisect_left(among, reached)])
    return (at for at in sorted(places) if at == latest or before[-1] - before[at] <= room)


def _opening(messages: Sequence[BaseMessage]) -> list[int]:
    """The first question, and its answer if the conversation has moved on."""
    questions = (at for at, message in enumerate(messages) if message.type == "human")
    first, second = next(questions, -1), next(questions, 0)
    answered = second > 0 and messages[second - 1].type == "ai"
    return [first, second - 1] if answered else [first]


def _among(message: BaseMessage, messages: Sequence[BaseMessage]) -> bool:
    return any(message is other for other in messages)
