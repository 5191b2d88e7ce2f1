"""The scenes of the demo. In each one, the scripted model makes a different mistake."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import UTC, datetime

from surefoot.testing import Call, HttpError, Reply
from surefoot.testing.provider import ScriptStep


@dataclass(frozen=True)
class Scene:
    title: str
    question: str
    script: Sequence[ScriptStep]
    stop_reason: str = "completed"
    graph: str = "react-reliable"


def _save(weight: float) -> ScriptStep:
    def call(_: object) -> Call:
        today = datetime.now(UTC).date().isoformat()
        metrics = {"weight_kg": weight, "run_km": 5}
        return Call("save_daily_report", {"vertical": "fitness", "date": today, "metrics": metrics})

    return call


_SEARCH = Call("web_search", {"query": "ferry timetable 1931"})
SCENES = (
    Scene(
        "The provider fails twice, then sends broken arguments",
        "What is 1234 * 5678?",
        [
            HttpError(503, "Server overloaded"),
            Reply("Let me work that out for you.", cut="reset"),
            Call("calculator", '{"expression": "1234 * 56'),
            Call("calculator", {"expression": "1234 * 5678"}),
            "1234 * 5678 is 7,006,652.",
        ],
    ),
    Scene(
        "The model invents a figure",
        "What is 17.5% of 2,480?",
        [Call("calculator", {"expression": "2480 * 17.5%"}), "It is 461.", "It is 434."],
    ),
    Scene(
        "The model loops, and ignores guidance",
        "When did the first ferry leave in 1931?",
        [*[_SEARCH] * 5, "I could not find that timetable."],
        stop_reason="loop",
    ),
    Scene(
        "The model drops a decimal point",
        "Today I weigh 71.8 kg and ran 5 km.",
        [_save(718), _save(71.8), "Saved."],
        graph="report-keeper",
    ),
    Scene(
        "The supervisor hands over to two agents at once",
        "What is 2 to the power of 40?",
        [
            Reply(
                calls=[
                    Call("transfer_to_math", {"task": "2 ** 40"}),
                    Call("transfer_to_researcher"),
                ]
            ),
            Call("calculator", {"expression": "2 ** 40"}),
            "It is 1,099,511,627,776.",
        ],
        graph="supervisor",
    ),
)
