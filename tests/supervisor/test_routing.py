"""Messages that find their agent with no model call."""

import pytest

from tests.supervisor.support import play
from tests.support import answer

AGENTS = [
    {
        "name": "math",
        "description": "Sums.",
        "intents": [
            "Help me with my sums",
            "算一下",
            {"phrases": ["opening hours"], "reply": "Nine to five."},
        ],
        "agents": [{"name": "math_stats", "description": "Statistics."}],
    }
]


@pytest.mark.parametrize(
    ("content", "name"),
    [
        ("@math 2+2?", "math"),
        ("  @Math, 2+2?", "math"),
        ("＠ｍａｔｈ：二加二", "math"),
        ("@math二加二", "math"),
        ("@math", "math"),
        ("@math_stats mean?", "math_stats"),
        ([{"type": "text", "text": "@math 2+2?"}], "math"),
        ("help me with my SUMS!", "math"),
        ("算一下。", "math"),
        ("help me with my sums#", "supervisor"),
        ("Ask @math for me", "supervisor"),
        ("@ 5 pm, then", "supervisor"),
        ("Do not help me with my sums", "supervisor"),
    ],
    ids=repr,
)
def test_a_message_reaches_its_agent_in_one_call(provider, team, content, name):
    play(provider, **{name: ["Here."]})
    assert team(agents=AGENTS).say(content)["active_agent"] == name


def test_the_supervisor_can_be_called_back(provider, team):
    play(provider, math=["Here."], supervisor=["Back."])
    thread = team()
    thread.say("@math Hi")
    assert thread.say("@Supervisor Hi")["active_agent"] == "supervisor"
    assert [(event["via"], event["target"]) for event in thread.events] == [
        ("mention", "math"),
        ("mention", "supervisor"),
    ]


@pytest.mark.parametrize("text", ["@maths 2+2?", "@数学 二加二"])
def test_an_unknown_name_gets_the_list_of_names(provider, team, text):
    state = team(agents=AGENTS).say(text)
    assert "@supervisor, @math, @math_stats" in answer(state)
    assert (provider.requests, state["stop_reason"]) == ([], "completed")


def test_a_fixed_reply_needs_no_model_and_leaves_the_active_agent(provider, team):
    play(provider, supervisor=["Hello."])
    thread = team(agents=AGENTS)

    reply = thread.say("Opening hours?")["messages"][-1]

    assert (reply.content, reply.name, provider.requests) == ("Nine to five.", "math", [])
    assert thread.on_screen == ("Nine to five." if thread.streamed else "")
    assert answer(thread.say("Hi")) == "Hello."
