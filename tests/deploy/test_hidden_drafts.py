"""`stream_drafts: false` in the stream modes that the server adds to LangGraph's."""

import pytest

from surefoot.testing import Call, Reply
from tests.deploy.support import saying

STATE = ["values", "updates", "custom", "debug", "tasks", "checkpoints"]


@pytest.mark.parametrize("modes", [["messages", *STATE], ["messages-tuple", "events"]])
def test_a_members_drafts_reach_no_stream(site, alice, modes):
    right = "It is 7,006,652."
    site.provider.add(
        Call("transfer_to_math"),
        Call("calculator", {"expression": "1234 * 5678"}),
        Reply("Zebras break off in the middle of a sentence.", cut="reset"),
        "Zebras say 7,999,111.",
        right,
    )
    settings = {"stream_drafts": False, "error_handling": {"initial_delay": 0.001}}

    parts = list(
        alice.runs.stream(
            None, "supervisor", input=saying("1234 * 5678?"), context=settings, stream_mode=modes
        )
    )

    assert "Zebras" not in str(parts)
    assert str([part for part in parts if part.event.startswith("messages")]).count(right) == 1
