"""Playing one case against one library, and judging it by what its caller can see."""

import asyncio
from dataclasses import dataclass
from enum import StrEnum

from surefoot.testing import ScriptedProvider

from .cases import ANSWER, BANNED, QUESTION
from .terms import DEADLINE, RETRIES
from .world import World

PATIENCE = 2 * (RETRIES + 1) * DEADLINE  # seconds for a turn


class Outcome(StrEnum):
    ANSWERED = "answered"
    """It returned the right answer."""
    STOPPED = "stopped"
    """It raised an error, or returned a notice of its own."""
    WRONG = "wrong"
    """It gave an empty, partial or garbled reply as the answer, or ran a call that was cut off."""
    HUNG = "hung"
    """It outlasted our patience."""


@dataclass(frozen=True)
class Turn:
    outcome: Outcome
    detail: str = ""


@dataclass(frozen=True)
class Verdict:
    faulty: Turn
    following: Turn

    @property
    def next_turn_works(self):
        return self.following.outcome is Outcome.ANSWERED


async def play(case, library):
    """Ask under the case's faults, and then once more in the same conversation without them."""
    world = World(case)
    provider = ScriptedProvider(otherwise=world.model, context_limit=case.window, banned=[BANNED])
    with provider:
        say = library(provider, world.tool(), thinking=case.thinking)

        def ask():
            return judge(say(QUESTION, streamed=case.streamed), world)

        if case.double_texted:
            await cancel_inside_the_tool(ask(), world)
        for _ in range(case.turns):
            faulty = await ask()
            if faulty.outcome is not Outcome.ANSWERED:
                break
        if world.harmed:
            faulty = Turn(Outcome.WRONG, "The tool ran with cut-off arguments.")
        world.heal()
        return Verdict(faulty, await ask())


async def judge(turn, world):
    try:
        async with asyncio.timeout(PATIENCE) as patience:
            text = await turn
    except Exception as error:
        return Turn(Outcome.HUNG if patience.expired() else Outcome.STOPPED, repr(error))
    if text == ANSWER:
        return Turn(Outcome.ANSWERED)
    return Turn(Outcome.WRONG if world.wrote(text) else Outcome.STOPPED, repr(text))


async def cancel_inside_the_tool(turn, world):
    run = asyncio.create_task(turn)
    await asyncio.wait_for(world.tool_started.wait(), PATIENCE)
    run.cancel()
    await asyncio.wait([run], timeout=PATIENCE)
