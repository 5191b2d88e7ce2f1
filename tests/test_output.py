"""`temperature`, `max_output_tokens` and `response_format`, through every way to make an agent."""

import json

import pytest
from langchain.agents import create_agent
from langgraph.checkpoint.memory import InMemorySaver

from surefoot import Agent, create_react_agent, load_chat_model
from surefoot.cli.graphs import GRAPH_NAMES, load_graph
from surefoot.middleware import ReliabilityMiddleware
from surefoot.testing import Call, HttpError
from tests.support import answer, last, size_of, weather

MODEL = "deepseek:deepseek-flash"
TOTAL = {"type": "object", "properties": {"total": {"type": "integer"}}, "required": ["total"]}
SUM = Call("calculator", {"expression": "1200 + 34"})
ENTRIES = [*GRAPH_NAMES, "function", "class", "middleware"]


def run(entry, question="Go.", **options):
    start = {"messages": [("user", question)]}
    if entry in GRAPH_NAMES:
        return load_graph(entry).invoke(start, context=options)
    if entry == "function":
        return create_react_agent(MODEL, [weather], **{"grounding": True, **options}).invoke(start)
    if entry == "class":
        graph = Agent("a", "Helps.", MODEL, **options).graph
        return graph.invoke(start, {"configurable": {"thread_id": "1"}})
    middleware = [ReliabilityMiddleware(**options)]
    return create_agent(load_chat_model(), [weather], middleware=middleware).invoke(start)


def total(value):
    return Call("Response", {"total": value})


@pytest.mark.parametrize("entry", ENTRIES)
def test_sampling_reaches_the_model_and_its_fallback(provider, entry):
    provider.add(HttpError(402), "Hello.")

    run(entry, temperature=0, max_output_tokens=300, fallback_models=["deepseek:deepseek-v4-pro"])

    assert [(r["temperature"], r["max_tokens"]) for r in provider.requests] == [(0, 300)] * 2


def test_a_temperature_of_zero_is_an_option_too_and_wins_over_a_bound_one(provider):
    provider.add("Hello.", "Hello.")
    model = load_chat_model().bind(temperature=1)

    create_react_agent(model, [], temperature=0).invoke({"messages": "Hi"})
    model.invoke("Hi")

    assert [request["temperature"] for request in provider.requests] == [0, 1]


def test_the_budget_leaves_room_for_the_longest_reply(provider):
    provider.add("Hello.")
    history = [("user", "abc " * 200), ("assistant", "abc " * 200)] * 20
    settings = {"token_budget": 6000, "max_output_tokens": 4000}

    load_graph("react-reliable").invoke({"messages": [*history, ("user", "Hi")]}, context=settings)

    assert size_of(provider.requests[0]) <= 2000
    with pytest.raises(ValueError, match=r"max_output_tokens \(6000\) must be less than token_b"):
        run("react-reliable", token_budget=6000, max_output_tokens=6000)


@pytest.mark.parametrize("entry", ENTRIES)
def test_a_response_that_does_not_fit_is_repaired_once(provider, entry):
    provider.add("Five.", total("five"), total(5), "Five.", total("five"), Call("Response", {}))

    repaired, invalid = (run(entry, "What comes after 4?", response_format=TOTAL) for _ in range(2))

    assert (repaired["structured_response"], repaired["stop_reason"]) == ({"total": 5}, "completed")
    assert 'total: "five" is not of type "integer"' in last(provider.requests[2])["content"]
    assert (invalid["structured_response"], invalid["stop_reason"]) == (None, "invalid_response")
    assert (answer(invalid), len(provider.requests)) == ("Five.", 6)


def test_a_response_is_grounded_is_not_streamed_and_lasts_one_turn(provider, streamed_thread):
    provider.add(SUM, "It is 1234.", total(9876), json.dumps({"total": 1234}), "Hello.")
    thread = streamed_thread(load_graph("react-reliable", checkpointer=InMemorySaver()))

    state = thread.say("Add.", context={"response_format": TOTAL})

    assert (state["structured_response"], state["grounding_retries"]) == ({"total": 1234}, 1)
    assert thread.on_screen == "It is 1234."
    assert thread.say("Hi")["structured_response"] is None


def test_an_answer_that_fits_already_costs_no_second_call(provider):
    provider.add('{"total": 5}')
    assert run("react-reliable", response_format=TOTAL)["structured_response"] == {"total": 5}


def test_a_provider_s_failure_leaves_the_answer_but_the_turn_is_not_completed(provider):
    provider.add("Five.", HttpError(402))
    state = run("react-reliable", response_format=TOTAL)
    assert (answer(state), state["stop_reason"]) == ("Five.", "invalid_response")


def test_the_member_who_answers_gives_the_response_and_a_consulted_one_does_not(provider):
    consult = Call("consult", {"agent": "math", "task": "Say 5."})
    provider.add(consult, "5.", "5.", total(5), "5.", total(5))
    lead = Agent("a", "Leads.", MODEL, agents=[Agent("b", "Adds.", MODEL)], response_format=TOTAL)

    state = run("supervisor", "Say 5.", response_format=TOTAL, temperature=0.5)
    lead.invoke("@b say 5")

    assert state["structured_response"] == lead.structured_response == {"total": 5}
    assert [request["temperature"] for request in provider.requests[:4]] == [0.5] * 4


@pytest.mark.parametrize("entry", ["react-reliable", "function", "class"])
def test_a_bad_schema_is_named_and_nothing_is_fetched(provider, entry, tmp_path):
    (file := tmp_path / "schema.json").write_text("{}")
    for schema, problem in [
        ({"type": "objct"}, "objct"),
        ({"type": "array"}, "Put a list in a property"),
        ({"properties": {"a": {"$ref": "#/$defs/a"}}}, "does not exist"),
        ({"properties": {"a": {"$ref": f"{provider.url}/a.json"}}}, "only into the schema"),
        ({"properties": {"a": {"$ref": file.as_uri()}}}, "only into the schema"),
    ]:
        with pytest.raises(ValueError, match=f"(?s)response_format.*{problem}"):
            run(entry, response_format=schema)
    assert provider.requests == []
