"""Reflection: whether a turn is getting anywhere, and what to tell the model if it is not.

A loop is repetition without new results. The same tool over new inputs is no loop, and neither is
the same call when its result keeps changing. Rewording a search that finds nothing is no exact
loop, nor is rewording one that keeps finding the same, but the turn is stuck all the same.
"""

from collections.abc import Container, Sequence
from dataclasses import dataclass
from itertools import chain, takewhile
from typing import Literal

from langchain_core.messages import BaseMessage

from surefoot.common.text import plain_text
from surefoot.reliability.history import calls_of
from surefoot.reliability.outcomes import Outcome
from surefoot.reliability.rewording import is_rewording, is_same_again

Progress = Literal["on_track", "stuck", "blocked", "completed"]

_LONG_TURN = 6
_COMPARED_CALLS = 12  # a result is compared with those of this many earlier calls
_WAY_OUT = (
    "Take a different approach, or answer now with what you have and say what is still missing."
)

OnStuck = Literal["warn", "guidance", "terminate"]


@dataclass(frozen=True)
class Assessment:
    progress: Progress = "on_track"
    loop_detected: bool = False
    guidance: str | None = None
    doubtful: bool = False
    """The rules found nothing wrong, but saw enough to make a second opinion worth its cost."""
    waiting: bool = False
    """The latest round only polled, so there is nothing to judge."""

    @property
    def in_trouble(self) -> bool:
        return self.progress in ("stuck", "blocked")


def assess_turn(
    turn: Sequence[BaseMessage], rounds: list[list[Outcome]], limit: int, polling: Container[str]
) -> Assessment:
    """Judge the last of the `rounds`. It takes `limit` repeats or failures to be in trouble.

    The tools named in `polling` are there to be asked again, so only their failures count.
    """
    if turn and turn[-1].type == "ai" and not calls_of(turn[-1]):
        return Assessment("completed")
    rounds = _without_waiting(rounds, polling) if polling else rounds
    if not rounds:
        return Assessment()
    if not rounds[-1]:
        return Assessment(waiting=True)

    stale, failing = _streaks(rounds)
    if stale:
        seen = {outcome: sum(outcome in other for other in rounds) for outcome in rounds[-1]}
        if seen[repeated := min(seen, key=seen.__getitem__)] >= limit:
            guidance = (
                f"You have called {repeated.tool} {seen[repeated]} times with the same arguments "
                f"and got the same result. Do not repeat that call. {_WAY_OUT}"
            )
            return Assessment("stuck", True, guidance)
    if stale >= limit or (stale > 1 and _is_long_cycle(rounds, limit)):
        guidance = (
            f"You are going in circles: your last {stale} rounds of tool calls only repeated "
            f"earlier ones, with the same results. {_WAY_OUT}"
        )
        return Assessment("stuck", True, guidance)
    if failing >= limit:
        guidance = (
            f"Your last {failing} rounds of tool calls failed. "
            f"More variations are unlikely to help. {_WAY_OUT}"
        )
        return Assessment("blocked", False, guidance)
    rounds, question = list(filter(None, rounds)), plain_text(turn[0].content)
    if _is_rewording_in_vain(rounds, limit, question):
        guidance = (
            "Your tool calls keep finding nothing, and you are only rewording the request. "
            f"Other words are unlikely to help. {_WAY_OUT}"
        )
        return Assessment("stuck", False, guidance)
    if _is_getting_the_same(rounds, limit, question):
        guidance = (
            "You are rewording one request, and it keeps bringing results that you already have. "
            f"Other words are unlikely to help. {_WAY_OUT}"
        )
        return Assessment("stuck", False, guidance)
    same_results = len(rounds) > 1 and _results(rounds[-1]) == _results(rounds[-2])
    return Assessment(doubtful=bool(stale or failing or same_results or len(rounds) >= _LONG_TURN))


def _streaks(rounds: Sequence[list[Outcome]]) -> tuple[int, int]:
    """How many of the last rounds brought nothing new, and how many failed with no new success."""
    if any(not o.failed and o not in chain(*rounds[:-1]) for o in rounds[-1]):
        return 0, 0  # the usual round, which is a new success
    backwards = range(len(rounds))[::-1]
    first_seen = {outcome: at for at in backwards for outcome in rounds[at]}

    def new(at: int) -> list[Outcome]:
        return [outcome for outcome in rounds[at] if first_seen[outcome] == at]

    def is_stale(at: int) -> bool:
        return bool(rounds[at]) and not new(at)

    def is_failing(at: int) -> bool:
        return any(o.failed for o in rounds[at]) and all(o.failed for o in new(at))

    return len([*takewhile(is_stale, backwards)]), len([*takewhile(is_failing, backwards)])


def _without_waiting(rounds: list[list[Outcome]], polling: Container[str]) -> list[list[Outcome]]:
    """Leave out each poll that worked, and the failures of that tool which came before it."""
    recovered: set[str] = set()
    kept = []
    for outcomes in reversed(rounds):
        for outcome in outcomes:
            if outcome.tool in polling and not outcome.failed:
                recovered.add(outcome.tool)
        kept.append([o for o in outcomes if o.tool not in recovered] if recovered else outcomes)
    return kept[::-1]


def _results(outcomes: Sequence[Outcome]) -> set[str]:
    return {outcome.result for outcome in outcomes}


def _is_long_cycle(rounds: Sequence[list[Outcome]], limit: int) -> bool:
    """Whether a long sequence has begun again, in order. It is called out one round sooner."""
    length = max(2, limit - 1)
    starts = range(len(rounds) - length - 2 * limit)
    return any(rounds[start : start + length] == rounds[-length:] for start in starts)


def _is_rewording_in_vain(rounds: Sequence[list[Outcome]], limit: int, question: str) -> bool:
    """Whether recent rounds, one aside, found nothing, and the latest only rewords the others."""
    if len(rounds) < limit or not _is_fruitless(rounds[-1]):
        return False
    # A request that runs at last, and finds nothing, has got further than those that failed.
    has_run = not any(outcome.failed for outcome in rounds[-1])
    earlier = list(filter(_is_fruitless, rounds[-limit - 1 : -1]))
    if has_run and all(outcome.failed for outcome in chain(*earlier)):
        return False
    if len(earlier) + 1 < limit:
        return False
    found = (o.result for outcomes in rounds for o in outcomes if not o.is_fruitless)
    given = "\n".join([question, *found]).lower()
    return all(any(is_rewording(old, new, given) for old in chain(*earlier)) for new in rounds[-1])


def _is_getting_the_same(rounds: Sequence[list[Outcome]], limit: int, question: str) -> bool:
    """Whether the latest round, and half of the recent ones, only got known results again."""
    if len(rounds) <= limit:
        return False
    given = question.lower()

    def is_in_vain(at: int) -> bool:
        earlier = list(chain(*rounds[:at][-_COMPARED_CALLS:]))[-_COMPARED_CALLS:]
        return all(
            new in earlier or any(is_same_again(old, new, given) for old in reversed(earlier))
            for new in rounds[at]
        )

    *recent, latest = range(len(rounds))[-2 * limit :]
    in_vain = [latest, *filter(is_in_vain, recent)] if is_in_vain(latest) else []
    # Exact repeats add to the count, but by themselves they are for the rules on loops to judge.
    return len(in_vain) >= limit and any(rounds[at] not in rounds[:at] for at in in_vain)


def _is_fruitless(outcomes: Sequence[Outcome]) -> bool:
    return all(outcome.is_fruitless for outcome in outcomes)
