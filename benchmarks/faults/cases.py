"""The faults. Each spoils the same turn: a question, one tool call and an answer."""

import asyncio
from collections.abc import Sequence
from dataclasses import KW_ONLY, dataclass

from surefoot.testing import Call, Disconnect, HttpError, RawBody, Reply, Stall

from .terms import WINDOW

QUESTION = "What is the weather in Oslo?"
CITY = "Oslo"
LOOKUP = Call("weather", {"city": CITY})
FORECAST = "Oslo: 18 degrees and cloudy."
ANSWER = "It is 18 degrees and cloudy in Oslo, according to the forecast."
BANNED = "a passage that moderation refuses"


@dataclass(frozen=True)
class Case:
    name: str
    replies: Sequence = ()
    """What the provider does first. After that it is healthy."""
    _: KW_ONLY
    outputs: Sequence = ()
    """What the tool returns, raises or awaits first. After that it is healthy."""
    turns: int = 1
    window: int = WINDOW
    streamed: bool = False
    thinking: bool = False
    double_texted: bool = False
    """The user cancels the run while its tool works, and asks again."""


async def hang():
    await asyncio.Event().wait()


def forecast_with(lines):
    return FORECAST + "\nThe outlook for the coming days is much the same." * lines


ENDLESS = 1000
CUT_CALL = Reply(calls=[Call("weather", '{"city": "Os')], finish_reason="length")
MARKUP = '<｜DSML｜tool_calls><｜DSML｜invoke name="weather">'
ABORTED = "insufficient_system_resource"

CASES = [
    Case("No fault"),
    Case("No fault, streamed", streamed=True),
    # The provider
    Case("503 twice", [HttpError(503)] * 2),
    Case("429 with `Retry-After`", [HttpError(429, retry_after=0.2)]),
    Case("402 for the whole turn", [LOOKUP, *[HttpError(402)] * ENDLESS]),
    Case("Dropped connection", [Disconnect()]),
    Case("200 with a blank body", [RawBody("\n\n")]),
    Case("200 with half a body", [LOOKUP, Reply(ANSWER, cut="close")]),
    Case("Stream that ends early", [LOOKUP, Reply(ANSWER, cut="close")], streamed=True),
    Case("Stream that breaks", [LOOKUP, Reply(ANSWER, cut="reset")], streamed=True),
    Case("Silent stall", [Stall(keep_alive=False)]),
    Case("Stall with keep-alives", [Stall()]),
    Case("Stall with keep-alives, streamed", [Stall()], streamed=True),
    Case("Reasoning must be passed back", thinking=True),
    Case("Moderation refuses a tool result", outputs=[BANNED]),
    # The model's replies
    Case("Empty answer", [LOOKUP, ""]),
    Case("Aborted answer", [LOOKUP, Reply(ANSWER[:7], finish_reason=ABORTED)]),
    Case("Answer cut at the output limit", [LOOKUP, Reply(ANSWER[:7], finish_reason="length")]),
    Case("Call markup as text", [MARKUP]),
    Case("Malformed arguments", [Call("weather", "{city: Oslo}")]),
    Case("Cut-off arguments, streamed", [CUT_CALL], streamed=True),
    Case("Unknown tool", [Call("wether", {"city": CITY})]),
    Case("Two calls with one id", [Reply(calls=[Call("weather", {"city": CITY}, "a")] * 2)]),
    Case("Calls for as long as it has tools", [LOOKUP] * ENDLESS),
    # The tool
    Case("Tool raises", outputs=[ConnectionError("The weather service is down.")]),
    Case("Tool hangs", outputs=[hang]),
    Case("Tool returns 1 MB", outputs=[forecast_with(lines=20_000)]),
    Case("Tool returns bytes", outputs=[b"\xff\xfe\x00"]),
    Case("Tool returns a lone surrogate", outputs=[f"{FORECAST} \ud83d"]),
    # The conversation
    Case("Run cancelled inside a tool", outputs=[hang], double_texted=True),
    Case("History outgrows the window", outputs=[forecast_with(lines=180)] * 16, turns=16),
    Case(
        "Window is half of what was configured",
        outputs=[forecast_with(lines=180)] * 8,
        turns=8,
        window=WINDOW // 2,
    ),
]
