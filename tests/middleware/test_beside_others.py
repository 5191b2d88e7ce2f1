"""The middleware among its agent's other parts. `tests/loop` plays the faults through it."""

import pytest
from deepagents import create_deep_agent
from langchain.agents import create_agent
from langchain.agents.middleware import AgentMiddleware, HumanInTheLoopMiddleware, dynamic_prompt
from langchain.agents.structured_output import ToolStrategy
from langgraph.checkpoint.memory import InMemorySaver
from pydantic import BaseModel

from surefoot import ErrorHandlingConfig
from surefoot.middleware import ReliabilityMiddleware
from surefoot.testing import Call, HttpError, Reply
from tests.support import FAST, answer, results, weather

OSLO = Call("weather", {"city": "Oslo"})


class Forecast(BaseModel):
    degrees: int


@pytest.fixture
def build(provider, open_thread):
    def build(*others, tools=(weather,), create=create_agent, **options):
        middleware = [*others, ReliabilityMiddleware(error_handling=FAST)]
        model = "deepseek:deepseek-flash"
        saver = InMemorySaver()
        return open_thread(
            create(model, tools, middleware=middleware, checkpointer=saver, **options)
        )

    return build


def test_the_output_has_the_features_keys_and_none_of_the_loop_s_own(provider, build):
    provider.add(OSLO, "It is 31 degrees.", "It is 18 degrees.")
    thread = build(name="scout")

    state = thread.graph.invoke({"messages": "Oslo?"}, thread.config)

    assert (answer(state), state["grounding_retries"]) == ("It is 18 degrees.", 1)
    assert {m.name for m in state["messages"] if m.type == "ai"} == {"scout"}
    assert not [key for key in state if key.startswith("surefoot")]
    assert list(thread.graph.get_input_jsonschema()["properties"]) == ["messages"]


@pytest.mark.parametrize("tools", [[], [weather]])
def test_structured_output_survives_faults(provider, build, tools):
    provider.add(
        HttpError(503),
        Reply(calls=[Call("Forecast", {"degrees": 1})], finish_reason="length"),
        Call("Forecast", {"degrees": "warm"}, id="same"),
        Call("Forecast", {"degrees": 18}, id="same"),
    )

    state = build(tools=tools, response_format=ToolStrategy(Forecast)).say("Oslo?")

    assert (state["structured_response"], state["stop_reason"]) == (
        Forecast(degrees=18),
        "completed",
    )


def test_a_prompt_from_earlier_middleware_is_evidence(provider, build):
    provider.add(OSLO, "It is 18 degrees, and the record is 35.6.")
    thread = build(dynamic_prompt(lambda request: "The record is 35.6 degrees."))

    assert thread.say("Oslo?")["ungrounded_claims"] == []
    assert provider.requests[0]["messages"][0]["content"] == "The record is 35.6 degrees."


def test_langchain_s_approvals_work_beside_it(provider, build):
    provider.add(OSLO, "Cloudy.")
    thread = build(HumanInTheLoopMiddleware({"weather": True}))
    thread.say("Oslo?")

    edit = {"type": "edit", "edited_action": {"name": "weather", "args": {"city": "Bergen"}}}
    state = thread.decide(edit)

    assert "Bergen: 18 degrees" in results(state)[0].content
    assert state["usage"]["model_calls"] == 2


def test_earlier_middleware_gets_a_tool_s_result_as_a_message(provider, build):
    class Shouting(AgentMiddleware):
        def wrap_tool_call(self, request, handler):
            result = handler(request)
            return result.model_copy(update={"content": result.content.upper()})

        async def awrap_tool_call(self, request, handler):
            result = await handler(request)
            return self.wrap_tool_call(request, lambda _: result)

    provider.add(OSLO, "Cloudy.")

    state = build(Shouting()).say("Oslo?")

    assert results(state)[0].content.startswith("OSLO")
    assert "observation" in [step["type"] for step in state["reasoning_steps"]]


def test_a_deep_agent_s_subagent_may_outlast_a_tool_s_deadline(provider):
    task = Call("task", {"subagent_type": "general-purpose", "description": "Oslo?"})
    provider.add(task, Reply("Cloudy.", delay=0.3), "Cloudy.")
    middleware = ReliabilityMiddleware(error_handling=ErrorHandlingConfig(tool_timeout=0.05))
    agent = create_deep_agent("deepseek:deepseek-flash", middleware=[middleware])

    assert results(agent.invoke({"messages": "Oslo?"}))[0].content == "Cloudy."


def test_a_deep_agent_and_its_subagent_survive_faults(provider, build):
    scout = {
        "name": "scout",
        "description": "Looks up the weather.",
        "system_prompt": "Look it up.",
        "middleware": [ReliabilityMiddleware(error_handling=FAST)],
    }
    task = Call("task", {"subagent_type": "scout", "description": "Oslo?"})
    provider.add(HttpError(503), Reply(calls=[task]), "", OSLO, "18 degrees.", "31.", "It is 18.")

    state = build(create=create_deep_agent, subagents=[scout]).say("Oslo?")

    assert (answer(state), state["stop_reason"]) == ("It is 18.", "completed")
    assert (state["usage"]["model_calls"], len(state["errors"])) == (6, 2)
