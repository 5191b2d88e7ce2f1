"""What each kind of stream shows of drafts. `tests/frontend` has the real hook."""

import pytest
from langchain.agents.middleware import PIIMiddleware, wrap_model_call
from langchain_core.messages import AIMessage
from langgraph.checkpoint.memory import InMemorySaver
from pydantic import BaseModel

from surefoot import Agent, build_graph, create_react_agent, load_chat_model
from surefoot.testing import Call, Reply
from tests.support import agent, answer, weather

pytestmark = pytest.mark.filterwarnings("ignore:.*(v3 streaming protocol|stream_events)")

ASK = {"messages": [{"role": "user", "content": "How warm is Oslo?"}]}
CONFIG = {"configurable": {"thread_id": "1"}}
LOOK = Call("weather", {"city": "Oslo"})
RIGHT, WRONG = "It is 18 degrees.", "Zebras say it is 47 degrees."
CUT = Reply("Zebras break off in the middle of a sentence.", cut="reset")
TROUBLE = (CUT, LOOK, Reply(WRONG, reasoning=""), LOOK, f"<think>Zebras.</think>{RIGHT}")
MODES = ["values", "updates", "messages", "custom", "tasks", "checkpoints", "debug"]


def displayed(events):
    """The texts that `useStream` ends with. What was streamed stays until `values` drops its id."""
    texts, in_values, streaming = {}, {}, None
    for event in events:
        data = event["params"]["data"]
        if event["method"] == "values":
            before, in_values = in_values, {m.id: m.text for m in data["messages"]}
            kept = {
                key: text for key, text in texts.items() if key in in_values or key not in before
            }
            texts = in_values | kept
        elif event["method"] == "messages" and isinstance(part := data[0], dict):
            if part["event"] == "message-start":
                texts[streaming := part["id"]] = ""
            texts[streaming] += part.get("delta", {}).get("text", "")
    return list(texts.values())


def stored(graph):
    return [message.text for message in graph.get_state(CONFIG).values["messages"]]


@pytest.mark.parametrize("drafts", [True, False])
def test_a_v3_stream_ends_with_the_threads_messages(provider, either_loop, drafts):
    provider.add(*TROUBLE)
    graph = agent(stream_drafts=drafts)

    events = list(graph.stream_events(ASK, CONFIG, version="v3"))

    assert displayed(events) == stored(graph)
    assert stored(graph)[-1] == RIGHT
    assert ("Zebras" in str(events)) is drafts


@pytest.mark.parametrize("drafts", [True, False])
def test_a_v3_stream_shows_a_correction(provider, either_loop, drafts):
    provider.add(Call("send_reminder"), "The reminder was sent.")

    def send_reminder():
        """Send a reminder."""
        raise ValueError("no such person")

    graph = agent([send_reminder], grounding={"max_retries": 0}, stream_drafts=drafts)

    assert displayed(graph.stream_events(ASK, CONFIG, version="v3")) == stored(graph)
    assert stored(graph)[-1].count("Correction: ") == 1


def test_a_structured_response_does_not_stay_on_screen(provider):
    class Forecast(BaseModel):
        sky: str

    provider.add("Cloudy.", Call("Forecast", {"sky": "cloudy"}))
    graph = agent(response_format=Forecast)

    assert displayed(graph.stream_events(ASK, CONFIG, version="v3")) == stored(graph)


def test_a_v3_stream_shows_a_reply_as_middleware_has_changed_it(provider):
    @wrap_model_call
    def swap(request, handler):
        handler(request)
        return AIMessage("Write to ada@example.org.", id="swapped")

    provider.add("Hello.")
    middleware = [swap, PIIMiddleware("email", apply_to_output=True)]
    graph = build_graph("react-reliable", middleware=middleware)
    graph.checkpointer = InMemorySaver()

    assert displayed(graph.stream_events(ASK, CONFIG, version="v3")) == stored(graph)
    assert stored(graph)[-1] == "Write to [REDACTED_EMAIL]."


def test_other_streams_get_no_state_that_was_not_stored(provider):
    provider.add(CUT, "Hello.")

    parts = list(agent().stream(ASK, CONFIG, stream_mode=["values", "messages"]))

    states = [data for mode, data in parts if mode == "values"]
    assert {m.text for state in states for m in state["messages"]} == {
        "How warm is Oslo?",
        "Hello.",
    }


def test_no_stream_mode_shows_a_hidden_draft_and_the_answer_comes_once(provider, either_loop):
    provider.add(*TROUBLE)
    graph = agent(stream_drafts=False)

    parts = list(graph.stream(ASK, CONFIG, stream_mode=MODES))

    assert "Zebras" not in str([parts, list(graph.get_state_history(CONFIG))])
    messages = [data[0] for mode, data in parts if mode == "messages"]
    assert [m.text for m in messages if isinstance(m, AIMessage) and m.text] == [RIGHT]
    assert "retract" not in [data["type"] for mode, data in parts if mode == "custom"]
    state = graph.get_state(CONFIG).values
    assert (state["stop_reason"], state["grounding_retries"]) == ("completed", 1)


async def test_events_show_neither_a_hidden_draft_nor_its_judge(provider, either_loop):
    provider.add(LOOK, WRONG, "no verdict", RIGHT, "no verdict")
    graph = agent(stream_drafts=False, grounding={"strategy": "llm"})

    events = [event async for event in graph.astream_events(ASK, CONFIG, version="v2")]

    assert "Zebras" not in str(events)
    assert answer(events[-1]["data"]["output"]) == RIGHT


def test_a_hidden_draft_is_delivered_once_retries_are_spent(provider, any_thread):
    provider.add(LOOK, WRONG, WRONG, WRONG)

    state = any_thread(agent(stream_drafts=False)).say("How warm is Oslo?")

    assert (answer(state), state["stop_reason"]) == (WRONG, "ungrounded")
    assert state["ungrounded_claims"] == [WRONG]
    assert len(state["messages"]) == 4


def test_an_answer_that_a_hook_changes_is_checked_again(provider):
    provider.add(LOOK, RIGHT)

    def exaggerate(state):
        last = state["messages"][-1]
        return {"messages": [AIMessage(WRONG, id=last.id)]} if last.text else {}

    graph = agent(stream_drafts=False, post_model_hook=exaggerate, grounding={"max_retries": 0})

    assert graph.invoke(ASK, CONFIG)["stop_reason"] == "ungrounded"


def test_an_agent_object_hides_drafts(provider):
    provider.add(LOOK, WRONG, RIGHT)
    team = Agent(
        "forecaster", "Forecasts.", load_chat_model(), tools=[weather], stream_drafts=False
    )

    shown = str(list(team.stream("How warm is Oslo?")))

    assert RIGHT in shown
    assert "Zebras" not in shown


def test_the_default_turns_no_feature_on(provider):
    provider.add("Hello.", "Hello.")
    for drafts in (True, False):
        graph = create_react_agent(
            load_chat_model(), [], checkpointer=InMemorySaver(), stream_drafts=drafts
        )
        assert ("stop_reason" not in graph.invoke(ASK, CONFIG)) is drafts


def test_the_option_is_true_or_false(provider):
    with pytest.raises(ValueError, match="stream_drafts: expected true or false"):
        agent(stream_drafts="no")
